//! The JDK-like pool: the policy under one mutex. Threads are woken and started outside it.

use std::collections::VecDeque;

use super::sync::Mutex;
use super::waiter::{Waiter, lock};
use crate::policy::{Admission, Assignment, Executor, Refusal, Return, Rules};
use crate::workload::Nanos;

pub struct ThreadPool<T>(Mutex<Executor<T, Waiter>>);

impl<T: Copy> ThreadPool<T> {
    pub fn new(rules: Rules) -> Self {
        Self(Mutex::new(Executor::new(rules)))
    }

    pub fn prestart(&self) -> bool {
        lock(&self.0).prestart()
    }

    /// Any worker to wake is woken. After `Full`, the submitter is in line and waits for its signal.
    #[inline]
    pub fn submit(&self, task: T, submitter: &Waiter) -> Admission<T, Waiter> {
        let mut executor = lock(&self.0);
        let admission = executor.submit(task);
        match &admission {
            Admission::Queued(worker) => Waiter::release(worker.as_ref(), executor),
            Admission::Full => {
                submitter.reset();
                executor.block(submitter.clone(), task);
            }
            _ => {}
        }
        admission
    }

    /// Takes a blocked submitter out of line. Gives its task back, unless that has gone in.
    pub fn unblock(&self, submitter: &Waiter) -> Option<T> {
        lock(&self.0).unblock(submitter)
    }

    pub fn start_failed(&self, had_task: bool) {
        lock(&self.0).start_failed(had_task);
    }

    /// A worker's next task, or none when it must exit.
    ///
    /// `rest` returns once the worker is signalled or the time is up. `retire` runs under the
    /// lock, so that no count of threads sees a worker's replacement before its exit.
    #[inline]
    pub fn next(
        &self,
        worker: &Waiter,
        mut why: Return,
        rest: impl Fn(Nanos),
        retire: impl FnOnce(),
    ) -> Option<T> {
        let mut executor = lock(&self.0);
        loop {
            match executor.next(worker, why) {
                Assignment::Run(task, unblocked) => {
                    Waiter::release(unblocked.as_ref(), executor);
                    return Some(task);
                }
                Assignment::Idle(keep_alive) => {
                    worker.reset();
                    drop(executor);
                    rest(keep_alive);
                    executor = lock(&self.0);
                    why = if worker.is_signalled() { Return::Woken } else { Return::Expired };
                }
                Assignment::Exit => {
                    retire();
                    return None;
                }
            }
        }
    }

    /// Returns the tasks of blocked submitters, which are refused.
    pub fn shut_down(&self) -> Vec<(T, Refusal)> {
        let mut executor = lock(&self.0);
        let (idle, refused) = executor.shut_down();
        let woken = || idle.iter().chain(refused.iter().map(|(submitter, ..)| submitter));
        woken().for_each(Waiter::signal);
        drop(executor);
        woken().for_each(Waiter::unpark);
        refused.into_iter().map(|(_, task, refusal)| (task, refusal)).collect()
    }

    pub fn take_queue(&self) -> VecDeque<T> {
        lock(&self.0).take_queue()
    }

    /// The queue's length, and its longest since the last call.
    pub fn queue_lengths(&self) -> (usize, usize) {
        let mut executor = lock(&self.0);
        (executor.queued(), executor.take_queue_peak())
    }
}
