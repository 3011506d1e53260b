//! The JDK-like pool: the policy under one mutex. Threads are woken and started outside it.

use std::collections::VecDeque;

use super::sync::{Mutex, MutexGuard};
use super::waiter::{Waiter, lock};
use crate::policy::{Admission, Assignment, Executor, Refusal, Return, Rules};
use crate::workload::Nanos;

pub struct ThreadPool<T>(Mutex<Executor<T, Waiter>>);

impl<T: Copy> ThreadPool<T> {
    pub fn new(rules: Rules) -> Self {
        Self(Mutex::new(Executor::new(rules)))
    }

    /// A thread that finds the lock taken keeps away for a few microseconds. Asking again at once
    /// would pull the policy's memory from core to core for every task, which costs far more.
    #[inline(always)]
    fn lock(&self) -> MutexGuard<'_, Executor<T, Waiter>> {
        self.0.try_lock().unwrap_or_else(|_| self.lock_later())
    }

    #[inline(never)]
    fn lock_later(&self) -> MutexGuard<'_, Executor<T, Waiter>> {
        let try_after = |pauses| {
            (0..pauses).for_each(|_| std::hint::spin_loop());
            self.0.try_lock().ok()
        };
        [128, 256, 256].into_iter().find_map(try_after).unwrap_or_else(|| lock(&self.0))
    }

    pub fn prestart(&self) -> bool {
        self.lock().prestart()
    }

    /// Any worker to wake is woken. After `Full`, the submitter is in line and waits for its signal.
    #[inline]
    pub fn submit(&self, task: T, submitter: &Waiter) -> Admission<T, Waiter> {
        let mut executor = self.lock();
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
        self.lock().unblock(submitter)
    }

    pub fn start_failed(&self, had_task: bool) {
        self.lock().start_failed(had_task);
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
        let mut executor = self.lock();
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
                    executor = self.lock();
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
        let mut executor = self.lock();
        let (idle, refused) = executor.shut_down();
        let woken = || idle.iter().chain(refused.iter().map(|(submitter, ..)| submitter));
        woken().for_each(Waiter::signal);
        drop(executor);
        woken().for_each(Waiter::unpark);
        refused.into_iter().map(|(_, task, refusal)| (task, refusal)).collect()
    }

    pub fn take_queue(&self) -> VecDeque<T> {
        self.lock().take_queue()
    }

    /// The queue's length, and its longest since the last call.
    pub fn queue_lengths(&self) -> (usize, usize) {
        let mut executor = self.lock();
        (executor.queued(), executor.take_queue_peak())
    }
}
