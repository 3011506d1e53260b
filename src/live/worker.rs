//! The life of a worker in each of our two pools.

use std::sync::{Arc, Mutex};

use crossbeam_utils::Backoff;

use super::pools::{Local, StealingPool, ThreadPool, lock};
use super::seat::Seat;
use super::shared::{Backend, Shared};
use crate::policy::Return;
use crate::workload::{Nanos, Task};

impl Seat {
    /// An idle worker needs no interrupt: every shutdown signals it.
    fn rest(&self, keep_alive: Nanos) {
        let deadline =
            if keep_alive == Nanos::NEVER { keep_alive } else { self.now() + keep_alive };
        while !self.waiter.is_signalled() && self.park(deadline) {}
    }

    fn serve(&self, index: usize, pool: &ThreadPool<Task>, first: Option<Task>) {
        let next = |why| pool.next(&self.waiter, why, |time| self.rest(time), || self.retire());
        let mut task = first.or_else(|| next(Return::Woken));
        while let Some(current) = task {
            self.run(index, current, self.role());
            task = next(Return::Finished);
        }
    }

    fn steal(&self, pool: &StealingPool<Task>) {
        /// Below this, taking tasks one at a time would cost as much as running them.
        const TINY: Nanos = Nanos(500);
        // A worker in a join takes from the deques, so requests must then stay out of them.
        let has_joins = self.shared.plan.workload.has_joins();
        let (mut in_bulk, backoff) = (false, Backoff::new());
        loop {
            let task = match &*self.local.borrow() {
                Some(local) => pool.find(local, in_bulk),
                None => return,
            };
            if let Some(task) = task {
                if in_bulk {
                    self.defer()
                } else {
                    self.catch_up()
                }
                in_bulk = self.run_queued(task) < TINY && !has_joins;
                backoff.reset();
                continue;
            }
            self.catch_up();
            if in_bulk && !backoff.is_completed() {
                backoff.snooze();
            } else {
                let (local, rest) = (&mut self.local.borrow_mut(), || self.rest(Nanos::NEVER));
                if !pool.idle(&self.waiter, local, rest, || self.retire()) {
                    return;
                }
            }
        }
    }
}

/// Starts a worker that our JDK-like pool has just counted, or takes the count back.
pub fn start_worker(shared: &Arc<Shared>, index: usize, first: Option<Task>) -> bool {
    let started = shared.start_worker(index, move |seat| {
        if let Backend::Ours(pool) = &seat.shared.pools[index].backend {
            seat.serve(index, pool, first);
        }
    });
    if !started && let Backend::Ours(pool) = &shared.pools[index].backend {
        pool.start_failed(first.is_some());
    }
    started
}

#[cold]
pub fn start_thief(
    shared: &Arc<Shared>,
    index: usize,
    pool: &StealingPool<Task>,
    local: Local<Task>,
) {
    // A thread that is refused must leave its deque behind.
    let parcel = Arc::new(Mutex::new(Some(local)));
    let delivered = parcel.clone();
    let started = shared.start_worker(index, move |seat| {
        seat.local.replace(lock(&delivered).take());
        if let Backend::Stealing(pool) = &seat.shared.pools[index].backend {
            seat.steal(pool);
        }
    });
    if !started && let Some(local) = lock(&parcel).take() {
        pool.start_failed(local);
    }
}
