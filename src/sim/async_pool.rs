//! A simulated `virtual` or `tokio` pool: the tasks that it lets in, and their turns on its threads.

use slab::Slab;

use super::scheduler::{Actor, Scheduler, TaskId, ThreadId};
use super::tokio::{Origin, Tokio};
use crate::policy::{Admission, Assignment, Executor, Return, Rules, RunQueue, RunQueues};
use crate::workload::{Nanos, Task};

/// What a worker does next.
#[repr(u8)]
pub enum Job {
    New(Task),
    /// A task that gave up its thread can go on.
    Woken(TaskId),
}

/// A job while it waits for a thread, small enough to pass from queue to queue in a register.
#[derive(Clone, Copy)]
enum Turn {
    /// Its key among the new tasks.
    First(u32),
    Later(u32),
}

enum Runtime {
    Virtual {
        queues: RunQueues<Turn>,
        /// By slot, the queue that each carrier last took from.
        last: Vec<RunQueue>,
        idle: Vec<ThreadId>,
    },
    Tokio(Tokio<Turn>),
}

pub struct AsyncPool {
    pub limit: Executor<Task, Actor>,
    runtime: Runtime,
    /// Tasks that are let in, and have not yet had a thread.
    new_tasks: Slab<Task>,
    queue_peak: usize,
}

impl AsyncPool {
    pub fn new(rules: Rules, is_tokio: bool) -> Self {
        let runtime = match is_tokio {
            true => Runtime::Tokio(Tokio::new()),
            false => Runtime::Virtual { queues: <_>::default(), last: vec![], idle: vec![] },
        };
        Self {
            limit: Executor::new(rules.for_task_limit()),
            runtime,
            new_tasks: Slab::new(),
            queue_peak: 0,
        }
    }

    pub fn is_tokio(&self) -> bool {
        matches!(self.runtime, Runtime::Tokio(_))
    }

    /// It takes the next slot.
    pub fn add_carrier(&mut self, thread: ThreadId) {
        match &mut self.runtime {
            Runtime::Virtual { last, .. } => last.push(RunQueue::New),
            Runtime::Tokio(tokio) => tokio.add_worker(thread),
        }
    }

    /// A task that is let in needs nothing more of its submitter, like one that is queued.
    #[inline(never)]
    pub fn submit(
        &mut self,
        scheduler: &mut Scheduler,
        task: Task,
        origin: Origin,
    ) -> Admission<Task, Actor> {
        let mut admission = self.limit.submit(task, Nanos::ZERO);
        if matches!(admission, Admission::Start) {
            self.push(scheduler, Job::New(task), origin);
            admission = Admission::Queued(None);
        }
        self.queue_peak = self.queue_peak.max(self.queued());
        admission
    }

    #[inline(always)]
    pub fn push(&mut self, scheduler: &mut Scheduler, job: Job, origin: Origin) {
        let (queue, turn) = match job {
            Job::New(task) => (RunQueue::New, Turn::First(self.new_tasks.insert(task) as u32)),
            Job::Woken(id) => (RunQueue::Woken, Turn::Later(id as u32)),
        };
        match &mut self.runtime {
            Runtime::Virtual { queues, idle, .. } => {
                queues.push(queue, turn);
                if let Some(carrier) = idle.pop() {
                    scheduler.wake_thread(carrier);
                }
            }
            Runtime::Tokio(tokio) => tokio.push(scheduler, turn, origin),
        }
    }

    /// A carrier's next job. With none, it is idle.
    #[inline(always)]
    pub fn next(&mut self, scheduler: &mut Scheduler, id: ThreadId) -> Option<Job> {
        Some(match self.next_turn(scheduler, id)? {
            Turn::First(key) => Job::New(self.new_tasks.remove(key as usize)),
            Turn::Later(id) => Job::Woken(id as TaskId),
        })
    }

    #[inline(never)]
    fn next_turn(&mut self, scheduler: &mut Scheduler, id: ThreadId) -> Option<Turn> {
        let slot = scheduler.threads[id].slot;
        // Its last task has ended, which makes room for another.
        if std::mem::take(&mut scheduler.threads[id].has_place)
            && let Assignment::Run(task, unblocked) =
                self.limit.next(&Actor::Thread(id), Return::Finished)
        {
            self.push(scheduler, Job::New(task), Origin::Worker(slot));
            unblocked.into_iter().for_each(|submitter| scheduler.wake(submitter));
        }
        let turn = match &mut self.runtime {
            Runtime::Virtual { queues, last, idle } => {
                let turn = queues.pop(&mut last[slot]);
                if turn.is_none() {
                    idle.push(id);
                }
                turn
            }
            Runtime::Tokio(tokio) => tokio.next(scheduler, slot),
        };
        scheduler.threads[id].has_place = turn.is_some();
        turn
    }

    pub fn queued(&self) -> usize {
        self.limit.queued() + self.new_tasks.len()
    }

    pub fn take_queue_peak(&mut self) -> usize {
        let length = self.queued();
        std::mem::replace(&mut self.queue_peak, length)
    }
}
