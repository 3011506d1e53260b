//! What a run asks of a pool, and what the pool may ask of the run in turn.

use std::io;
use std::task::Waker;

use super::waiter::Waiter;
use crate::policy::{Context, Fate, PoolState, Refusal};
use crate::workload::{Nanos, Task};

/// A pool. Every task that it accepts goes to a [`Worker`], or comes back from `close`.
pub trait Backend: Send + Sync {
    /// Starts the threads that are there before the first task.
    fn open(&self) -> io::Result<()> {
        Ok(())
    }

    /// `submitter` is signalled when a task that found the pool full has gone in.
    fn submit(&self, task: Task, context: Context, submitter: &Waiter) -> Submission;

    /// Takes a blocked submitter out of line. Gives its task back, unless that has gone in.
    fn unblock(&self, _submitter: &Waiter) -> Option<Task> {
        None
    }

    /// Removes the oldest queued task if it is no longer wanted, where that makes room for another.
    fn take_oldest_if(&self, _is_unwanted: &dyn Fn(Task) -> bool) -> Option<Task> {
        None
    }

    /// Starts the threads that `grow_every` allows by now.
    fn grow(&self, _now: Nanos) {}

    /// When it may allow another.
    fn next_growth(&self) -> Nanos {
        Nanos::NEVER
    }

    /// Called after a run of submissions from outside, when the queue is at its longest.
    fn note_queue(&self) {}

    /// The queue's length, and its longest since the last call.
    fn queue_lengths(&self) -> (usize, usize);

    /// Called again and again from the shutdown on. It admits no more, lets its workers go once
    /// their work is done, and gives up any task that will not run in this state.
    fn close(&self, pool_state: PoolState, give_up: &mut dyn FnMut(Task, Fate));
}

/// What is left to the submitter of a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Submission {
    Accepted,
    /// It was accepted, and the submitter spent time on starting a thread.
    Started,
    CallerRuns,
    /// The submitter is in line, and waits for its signal.
    Full,
    /// This task, which may be an older one, must be ended.
    Dropped(Task, Refusal),
}

/// A task of a pool where tasks give up their thread.
pub enum Job {
    New(Task),
    /// The run keeps it under this key.
    Suspended(usize),
}

pub type WorkerBody = Box<dyn FnOnce(Box<dyn Worker>) + Send>;

/// Makes one pool's workers. `creator` is the context of whoever caused the thread.
pub trait Spawner: Send + Sync {
    /// Starts a thread, and says whether the machine allowed it.
    fn start(&self, creator: Context, body: WorkerBody) -> bool;

    /// Makes a worker of the calling thread, which a library started.
    fn adopt(&self, creator: Context) -> Option<Box<dyn Worker>>;

    /// Ends a task that a library accepted, and then dropped unrun.
    fn reject(&self, task: Task);

    /// A name for such a thread.
    fn next_name(&self) -> String;

    /// The stack that each needs in bytes, and how many the machine has room for.
    fn stack_and_room(&self) -> (usize, usize);
}

/// A pool's thread. It stops counting as one when it is dropped.
pub trait Worker: Send {
    fn waiter(&self) -> &Waiter;

    /// Runs a task to its end.
    fn run(&self, task: Task, local: Option<&dyn LocalQueue>);

    /// Runs a task until it gives up the thread, and returns the longest that it will wait.
    /// None once it has ended.
    fn poll(&self, job: &mut Job, waker: &Waker) -> Option<Nanos>;

    /// Sleeps until its waiter is signalled, or for this long.
    fn rest(&self, time: Nanos);

    /// Stops counting now. Called under the pool's lock, so that its successor is not counted first.
    fn retire(&self);
}

/// A stealing pool as one of its own workers sees it.
pub trait LocalQueue {
    fn push(&self, task: Task, context: Context) -> Submission;

    /// For a worker in a join: runs one other task, and says whether there was one.
    fn help(&self) -> bool;

    /// Sleeps until there may be a task to help with, or its thread is woken, or for this long.
    /// Says whether it was given one, with which it must then help.
    fn await_task(&self, time: Nanos) -> bool;
}
