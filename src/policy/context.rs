//! How a request's thread-local context reaches the thread that runs its task.

use crate::workload::Task;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Propagation {
    /// Copied at submit, and put back after the task.
    Propagate,
    /// Copied once, when the thread is created.
    Inherit,
    None,
}

/// The request that a thread believes it is working for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Context(u64);

impl Context {
    pub const EMPTY: Self = Self(u64::MAX);

    #[inline]
    pub fn of(task: Task) -> Self {
        Self(task.request())
    }

    /// The task as a thread with this context submits it.
    #[inline]
    pub fn attach_to(self, task: Task) -> Task {
        task.carrying_context(self == Self::of(task))
    }
}

impl Propagation {
    /// The context of a new worker.
    pub fn at_thread_start(self, creator: Context) -> Context {
        if self == Self::Inherit { creator } else { Context::EMPTY }
    }

    /// The context of a thread while it runs a task.
    #[inline]
    pub fn during(self, task: Task, thread: Context) -> Context {
        match self {
            Self::Propagate if task.carries_context() => Context::of(task),
            Self::Propagate => Context::EMPTY,
            Self::Inherit | Self::None => thread,
        }
    }
}
