//! What simulated threads share: permits, locks, lanes and the CPU.

use super::{Id, Sim, State};
use crate::workload::Nanos;

impl Sim<'_> {
    pub(super) fn acquire(&mut self, id: Id, resource: usize, lease: Option<Nanos>) -> bool {
        let (permits, meter) = &mut self.resources[resource];
        let granted = permits.acquire(&id, lease, self.now);
        if granted {
            meter.waited(self.threads[id].frame().cursor.task, Nanos::ZERO, false);
            self.permit_moved(resource, None);
        } else {
            let timeout = self.program.resources[resource].timeout.unwrap_or(Nanos::NEVER);
            let state = State::Acquiring { resource: resource as u32, since: self.now };
            self.suspend(id, state, self.now + timeout);
        }
        granted
    }

    /// A permit was taken or given back, and may have gone to a waiter.
    pub(super) fn permit_moved(&mut self, resource: usize, to: Option<Id>) {
        if let Some(waiter) = to {
            self.record_wait(waiter, false);
            self.wake(waiter);
        }
        let (permits, meter) = &mut self.resources[resource];
        meter.held(self.now, permits.held());
        for (lane, clock) in self.program.lanes.iter().zip(&mut self.lanes) {
            if lane.crowded_by.contains(&resource) {
                let share = self.program.share(lane, |held| self.resources[held].0.held());
                clock.set_share(self.now, share);
            }
        }
        self.plan_shared();
    }

    pub(super) fn record_wait(&mut self, id: Id, timed_out: bool) {
        if let State::Acquiring { resource, since } = self.threads[id].state {
            let task = self.threads[id].frame().cursor.task;
            self.resources[resource as usize].1.waited(task, self.now - since, timed_out);
        }
    }

    fn leases(&self) -> impl Iterator<Item = Nanos> {
        let locks = &self.resources[self.program.workload.resources.len()..];
        locks.iter().map(|(lock, _)| lock.expiry())
    }

    #[inline]
    pub(super) fn plan_shared(&mut self) {
        let others = self.lanes.iter().map(|lane| lane.next_finish()).chain(self.leases());
        self.next_shared = others.fold(self.cpu.next_event(), Nanos::min);
    }

    /// Handles the event of the CPU, a lane or a lease that is due now.
    pub(super) fn share(&mut self) {
        let now = self.now;
        let finished = if self.cpu.next_event() <= now {
            self.cpu.step(now)
        } else if let Some(lane) = self.lanes.iter_mut().find(|lane| lane.next_finish() <= now) {
            lane.finish_first()
        } else {
            let expired = self.leases().position(|expiry| expiry <= now);
            if let Some(lock) = expired.map(|lock| lock + self.program.workload.resources.len()) {
                let next = self.resources[lock].0.expire(now);
                self.permit_moved(lock, next);
            }
            None
        };
        self.plan_shared();
        match (finished, self.cpu.throttled_until(now)) {
            (Some(id), None) => self.drive(id),
            (Some(id), Some(period_end)) => self.pause(id, State::Ready, period_end - now),
            (None, _) => {}
        }
    }
}
