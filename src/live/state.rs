//! The parts that all the threads of one run share. Each part has its own locks and its own file.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex, MutexGuard};

use crossbeam_utils::CachePadded;

use super::activity::Activity;
use super::backend::{Backend, Waiter};
use super::calibration::Calibration;
use super::callers::Callers;
use super::calls::Calls;
use super::clock::Clock;
use super::counters::Counters;
use super::error::Fault;
use super::group::ThreadGroup;
use super::joins::SharedJoins;
use super::recorders::Recorders;
use super::resources::Resources;
use super::suspended::Suspended;
use super::task_count::TaskCount;
use super::threads::Threads;
use crate::measure::{Census, Recorder};
use crate::policy::{Ending, Fate, PoolId, Rules, ShutdownSchedule};
use crate::workload::{Nanos, Program, Task};

pub struct LivePool {
    pub rules: Rules,
    pub shutdown: ShutdownSchedule,
    pub backend: Box<dyn Backend>,
    pub workers: Arc<ThreadGroup>,
    pub suspended: Suspended,
    pub task_count: TaskCount,
    pub is_tokio: bool,
    /// Its queue is at the limit of what is kept in memory, as the watchdog last saw it.
    pub is_flooded: AtomicBool,
}

pub struct RunState {
    pub program: Arc<Program>,
    pub clock: Clock,
    pub calibration: Calibration,
    pub pools: Vec<LivePool>,
    pub routes: Vec<PoolId>,
    pub submitters: Arc<ThreadGroup>,
    pub threads: Arc<Threads>,
    pub fault: Arc<Fault>,
    pub callers: CachePadded<Callers>,
    pub joins: SharedJoins,
    pub resources: Resources,
    pub counters: Counters,
    pub recorders: Recorders,
    pub census: Mutex<Census>,
    pub computing: TaskCount,
    pub activity: Activity,
    pub calls: Calls,
}

impl LivePool {
    /// Has its waiting tasks look at its state.
    pub fn wake_all(&self) {
        self.workers.wake_all();
        self.suspended.wake_all();
    }
}

impl RunState {
    /// Ends a task that never ran.
    pub fn drop_task(&self, recorder: usize, task: Task, fate: Fate, now: Nanos) {
        drop(self.end(recorder, None, Ending::without_running(task, fate, now, &self.program)));
    }

    /// Every task ends here. Whoever waits for it hears first, so that once the recorders have
    /// seen every task end, nothing more can follow from them. Returns its recorder, still locked.
    /// `awake` is the calling thread, if it looks at its own tasks' waits before it sleeps.
    #[inline(always)]
    pub fn end(
        &self,
        recorder: usize,
        awake: Option<&Waiter>,
        ending: Ending,
    ) -> MutexGuard<'_, Recorder> {
        let given_up = match ending.task.ticket() {
            None => false,
            Some(ticket) if ending.task.is_child() => {
                let parent = self.joins.child_ended(ticket, ending.answer().succeeded);
                if let Some(parent) = parent.filter(|parent| Some(parent) != awake) {
                    parent.note_woken(ending.at);
                    parent.wake();
                }
                false
            }
            Some(ticket) => self.callers.answer(ticket, &ending),
        };
        let mut recorder = self.recorders.at(recorder);
        recorder.end(ending, given_up);
        recorder
    }
}
