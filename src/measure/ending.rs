//! What an engine says of a task when it ends.

use crate::policy::Refusal;
use crate::workload::{Answer, Exit, Nanos, Task};

/// How a task left the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Ran {
        exit: Exit,
        runner: Runner,
        wrong_context: bool,
    },
    Refused(Refusal),
    /// A pool took it and never started it.
    LeftQueued,
    /// It fell due and never reached a pool.
    Unsent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runner {
    /// One of the candidate's workers, as its outermost task.
    Candidate,
    /// A side pool's worker, or a worker that helps while it waits.
    Other,
    /// The thread that submitted it.
    Caller,
}

#[derive(Clone, Copy, Debug)]
pub struct Ending {
    pub task: Task,
    pub fate: Fate,
    /// For a task that never ran, the same as `at`.
    pub start: Nanos,
    pub at: Nanos,
}

impl Ending {
    pub fn without_running(task: Task, fate: Fate, at: Nanos) -> Self {
        Self { task, fate, start: at, at }
    }

    /// What whoever waits for the task is told.
    #[inline]
    pub fn answer(&self) -> Answer {
        let succeeded = matches!(self.fate, Fate::Ran { exit: Exit::Returned, .. });
        Answer { succeeded, ran: self.at > self.start }
    }
}
