//! The simulated submitters: which request is sent next, when, and by which thread.

use std::collections::VecDeque;

use super::scheduler::{Actor, Scheduler, State, Thread, ThreadId};
use crate::measure::{Gauge, ListUse, Recorder, Window};
use crate::plan::{Plan, Via, limits};
use crate::workload::{Caller, Nanos, Task};

/// What `via = "redis"` puts before the submitters.
struct List {
    tasks: VecDeque<Task>,
    depth: Gauge,
}

pub struct Submitters {
    pub caller: Caller,
    /// When a submitter last came back from running a task or from being blocked.
    pub stall_ended: Nanos,
    free_submitters: Vec<ThreadId>,
    list: Option<List>,
    /// They still take requests from the list.
    pub is_consuming: bool,
}

impl Submitters {
    pub fn new(plan: &Plan, caller: Caller, scheduler: &mut Scheduler) -> Self {
        let submitters = (0..plan.submitters).map(|_| scheduler.add_thread(Thread::SUBMITTER));
        let depth = Gauge::new(Window::of(&plan.workload));
        Self {
            caller,
            stall_ended: Nanos::ZERO,
            free_submitters: submitters.collect(),
            list: (plan.via == Via::Redis).then(|| List { tasks: VecDeque::new(), depth }),
            is_consuming: true,
        }
    }

    pub fn listed(&self) -> usize {
        self.list.as_ref().map_or(0, |list| list.tasks.len())
    }

    fn can_submit(&self, is_flooded: bool) -> bool {
        !self.free_submitters.is_empty() && !is_flooded
    }

    fn can_consume(&self, list: &List, is_flooded: bool) -> bool {
        !list.tasks.is_empty() && self.can_submit(is_flooded) && self.is_consuming
    }

    /// When [`Self::take`] next has something to do, which may be overdue.
    pub fn next_send(&self, now: Nanos, is_flooded: bool) -> Nanos {
        match &self.list {
            None if self.can_submit(is_flooded) => self.caller.next_due(),
            Some(list) if self.can_consume(list, is_flooded) => now,
            Some(list) if list.tasks.len() < limits::QUEUED => self.caller.next_due(),
            _ => Nanos::NEVER,
        }
    }

    /// A request to submit now. Behind a list, this may only push one instead.
    pub fn take(&mut self, now: Nanos, is_flooded: bool, recorder: &mut Recorder) -> Option<Task> {
        if self.list.is_some() {
            return self.take_from_list(now, is_flooded, recorder);
        }
        let task = self.caller.poll(now)?;
        recorder.offer(task);
        recorder.stall(task, self.stall_ended);
        Some(task)
    }

    #[cold]
    fn take_from_list(
        &mut self,
        now: Nanos,
        is_flooded: bool,
        recorder: &mut Recorder,
    ) -> Option<Task> {
        let consumes = self.can_consume(self.list.as_ref()?, is_flooded);
        let list = self.list.as_mut()?;
        if !consumes {
            list.tasks.extend(self.caller.poll(now).inspect(|&task| recorder.offer(task)));
        }
        let popped = list.tasks.pop_front_if(|_| consumes);
        list.depth.set(now, list.tasks.len() as u64);
        popped
    }

    /// The thread that submits the next request.
    pub fn submitter(&self) -> ThreadId {
        self.free_submitters[self.free_submitters.len() - 1]
    }

    pub fn occupy_submitter(&mut self) {
        self.free_submitters.pop();
    }

    pub fn free_submitter(&mut self, scheduler: &mut Scheduler, id: ThreadId) {
        *scheduler.state(Actor::Thread(id)) = State::Idle;
        self.free_submitters.push(id);
        if std::mem::take(&mut scheduler.threads[id].stalled) {
            self.stall_ended = scheduler.now;
        }
    }

    /// After the run: the use of the list, and the tasks that are still in it.
    pub fn take_list(&mut self, end: Nanos) -> Option<(ListUse, VecDeque<Task>)> {
        let List { tasks, mut depth } = self.list.take()?;
        self.stall_ended = Nanos::ZERO;
        let (seconds, peak) = depth.totals(end);
        Some((ListUse { peak, seconds, left: tasks.len() as u64 }, tasks))
    }
}
