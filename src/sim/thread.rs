//! A simulated thread.

use crate::measure::Runner;
use crate::policy::{Context, Return};
use crate::workload::{Cursor, Nanos, Task, Ticket};

pub type Id = usize;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum State {
    /// About to go on: starting, waking, starting another thread, or held by the quota.
    Ready,
    Computing,
    Sleeping,
    /// A worker with no task, a submitter with nothing to send, or a vacant slot.
    Idle,
    Acquiring {
        resource: u32,
        since: Nanos,
    },
    Joining,
    /// Blocked by a full pool.
    Submitting {
        pool: u32,
    },
}

/// A task that a thread has begun.
pub struct Frame {
    pub cursor: Cursor,
    pub start: Nanos,
    pub runner: Runner,
    pub wrong_context: bool,
    /// The thread's context before the task.
    pub outer_context: Context,
    /// The join that it waits in, and until when.
    pub join: Option<(Ticket, Nanos)>,
}

pub struct Thread {
    pub current: Option<Frame>,
    /// The tasks that it has set aside, to run one as the caller or to help while it waits.
    pub beneath: Vec<Frame>,
    /// None for a submitter or a vacant slot.
    pub pool: Option<usize>,
    pub state: State,
    /// Names the one timer that may resume it.
    pub serial: u32,
    /// When its wait gives up.
    pub deadline: Nanos,
    /// Its earliest alarm in the agenda.
    pub alarm: Nanos,
    pub context: Context,
    /// What a worker will tell its pool when it next asks for work.
    pub returning: Return,
    pub first_task: Option<Task>,
    /// A submitter has run a task or been blocked since it was last free.
    pub stalled: bool,
}

impl Thread {
    pub fn submitter() -> Self {
        Self {
            current: None,
            beneath: Vec::new(),
            pool: None,
            state: State::Idle,
            serial: 0,
            deadline: Nanos::NEVER,
            alarm: Nanos::NEVER,
            context: Context::EMPTY,
            returning: Return::Finished,
            first_task: None,
            stalled: false,
        }
    }

    #[inline(always)]
    pub fn frame(&mut self) -> &mut Frame {
        self.current.as_mut().expect("only a thread with a task has effects")
    }
}
