//! What real threads share: permits, locks, lanes and counters.

use std::sync::atomic::Ordering;

use super::effects::Step;
use super::pools::{Waiter, lock};
use super::seat::Seat;
use super::shared::Resource;
use crate::policy::Cause;
use crate::workload::{Exit, Nanos, Task};

impl Seat {
    /// Only the sleeper that finishes first keeps the time. It wakes those that are done, and then
    /// the next first.
    pub(super) fn sleep_in(&self, lane: usize, time: Nanos) -> Step {
        let lane = &self.shared.lanes[lane];
        let mut clock = lock(lane);
        self.waiter.reset();
        clock.add(self.now(), time, self.waiter.clone());
        loop {
            let first = clock.first().cloned();
            while clock.next_finish() <= self.now()
                && let Some(done) = clock.finish_first()
            {
                done.signal();
                done.unpark();
            }
            let is_cut = self.is_interrupted() && !self.waiter.is_signalled();
            if is_cut {
                clock.cancel(|sleeper| *sleeper == self.waiter);
            }
            clock.first().filter(|&new| Some(new) != first.as_ref()).inspect(|new| new.unpark());
            if is_cut || self.waiter.is_signalled() {
                return if is_cut { Err(Exit::Interrupted) } else { Ok(()) };
            }
            let is_first = clock.first() == Some(&self.waiter);
            let deadline = if is_first { clock.next_finish() } else { Nanos::NEVER };
            drop(clock);
            self.park(deadline);
            clock = lock(lane);
        }
    }

    pub(super) fn acquire(&self, task: Task, index: usize, lease: Option<Nanos>) -> Step {
        let (shared, since) = (&*self.shared, self.now());
        if let (Some(store), Some(lease)) = (&shared.store, lease) {
            let token = store.token();
            let mut pause = Nanos::micros(100);
            while !self.remote(|| store.try_lock(index, token, lease))? {
                self.progress(|| self.sleep(pause))?;
                pause = pause.times(2).min(Nanos::millis(5));
            }
            self.held.borrow_mut().push((index, token));
            let meter = &mut lock(&shared.resources[index]).1;
            meter.waited(task, self.now() - since, false);
            meter.held(self.now(), 1);
            return Ok(());
        }
        let deadline = since + shared.program.resources[index].timeout.unwrap_or(Nanos::NEVER);
        let mut resource = lock(&shared.resources[index]);
        self.waiter.reset();
        let at_once = resource.0.acquire(&self.waiter, lease, since);
        let is_granted = || at_once || self.waiter.is_signalled();
        while !is_granted() && !self.is_interrupted() && self.now() < deadline {
            let until = deadline.min(resource.0.expiry());
            drop(resource);
            self.waiting(task, Cause::Permit { resource: index }, until, || {
                self.await_signal(until)
            });
            resource = lock(&shared.resources[index]);
            if let Some(next) = resource.0.expire(self.now()) {
                next.signal();
                next.unpark();
            }
        }
        let (granted, now) = (is_granted(), self.now());
        resource.1.waited(
            task,
            if at_once { Nanos::ZERO } else { now - since },
            !granted && now >= deadline,
        );
        if !granted {
            resource.0.withdraw(&self.waiter);
            return Err(if now >= deadline { Exit::Failed } else { Exit::Interrupted });
        }
        self.held.borrow_mut().push((index, 0));
        self.holders_changed(index, &mut resource);
        Ok(())
    }

    pub(super) fn release(&self, index: usize) {
        let shared = &*self.shared;
        let token = self.held.borrow_mut().pop().map_or(0, |(_, token)| token);
        let is_lock = shared.program.locked_counter(index).is_some();
        if let (Some(store), true) = (&shared.store, is_lock) {
            lock(&shared.resources[index]).1.held(self.now(), 0);
            _ = self.remote(|| store.unlock(index, token));
            return;
        }
        let (mut resource, now) = (lock(&shared.resources[index]), self.now());
        let next =
            if is_lock { resource.0.unlock(&self.waiter, now) } else { resource.0.release(now) };
        self.holders_changed(index, &mut resource);
        Waiter::release(next.as_ref(), resource);
    }

    fn holders_changed(&self, index: usize, (permits, meter): &mut Resource) {
        let shared = &*self.shared;
        meter.held(self.now(), permits.held());
        if shared.holders[index].swap(permits.held(), Ordering::Relaxed) == permits.held() {
            return;
        }
        for (lane, clock) in shared.program.lanes.iter().zip(&shared.lanes) {
            if lane.crowded_by.contains(&index) {
                let mut clock = lock(clock);
                let holders = |resource: usize| shared.holders[resource].load(Ordering::Relaxed);
                let before = clock.next_finish();
                clock.set_share(self.now(), shared.program.share(lane, holders));
                clock.first().filter(|_| clock.next_finish() < before).inspect(|w| w.unpark());
            }
        }
    }

    /// Writes a value that was read earlier, or else adds one in a single step.
    pub(super) fn increment(&self, counter: usize, value: Option<u64>) -> Step {
        let (finished, local) = &self.shared.counters[counter];
        match (&self.shared.store, value) {
            (Some(store), _) => self.remote(|| store.increment(counter, value))?,
            (None, Some(value)) => local.store(value, Ordering::SeqCst),
            (None, None) => _ = local.fetch_add(1, Ordering::SeqCst),
        }
        finished.fetch_add(1, Ordering::Relaxed);
        Ok(())
    }
}
