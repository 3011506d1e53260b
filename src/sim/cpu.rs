//! The machine's cores, shared evenly by the tasks that compute, under a container's quota.

use super::scheduler::TaskId;
use crate::measure::Window;
use crate::plan::Machine;
use crate::policy::SharedClock;
use crate::workload::{Nanos, Total};

pub struct Cpu {
    clock: SharedClock<TaskId>,
    cores: u32,
    /// The cores at work since `at`.
    working: f64,
    at: Nanos,
    next_finish: Nanos,
    /// The CPU time of one period, and what is left of it, in nanoseconds.
    budget: f64,
    left: f64,
    /// `NEVER` with no quota.
    period_end: Nanos,
    throttled: bool,
    window: Window,
    used: f64,
    throttled_time: Nanos,
    pub runnable_peak: u64,
}

impl Cpu {
    pub fn new(machine: &Machine, window: Window) -> Self {
        let budget = machine.quota.unwrap_or(f64::INFINITY) * Machine::QUOTA_PERIOD.as_f64();
        Self {
            clock: SharedClock::new(&[]),
            cores: machine.cores,
            working: 0.0,
            at: Nanos::ZERO,
            next_finish: Nanos::NEVER,
            budget,
            left: budget,
            period_end: machine.quota.map_or(Nanos::NEVER, |_| Machine::QUOTA_PERIOD),
            throttled: false,
            window,
            used: 0.0,
            throttled_time: Nanos::ZERO,
            runnable_peak: 0,
        }
    }

    pub fn throttled_until(&self, now: Nanos) -> Option<Nanos> {
        (self.throttled && now < self.period_end).then_some(self.period_end)
    }

    pub fn compute(&mut self, now: Nanos, work: Nanos, id: TaskId) -> u32 {
        self.account(now);
        let job = self.clock.add(now, work, id);
        self.reshare(now);
        job
    }

    pub fn withdraw(&mut self, now: Nanos, job: u32) {
        self.account(now);
        self.clock.withdraw(job);
        self.reshare(now);
    }

    /// When a task finishes, the budget runs out, or a new period begins.
    pub fn next_event(&self) -> Nanos {
        if self.throttled {
            self.next_finish.min(self.period_end)
        } else if self.period_end == Nanos::NEVER || self.working == 0.0 {
            self.next_finish
        } else {
            let spent = self.at + Nanos((self.left / self.working).ceil() as u64);
            self.next_finish.min(self.period_end).min(spent)
        }
    }

    /// Handles [`Self::next_event`], and returns the task that finished, if one did.
    pub fn step(&mut self, now: Nanos) -> Option<TaskId> {
        self.account(now);
        let finished = if self.next_finish <= now { self.clock.finish_first() } else { None };
        self.throttled |= finished.is_none() && self.left < 1.0;
        self.reshare(now);
        finished
    }

    #[inline(always)]
    fn account(&mut self, now: Nanos) {
        let (measured, before) = (self.window.overlap(self.at, now), self.at);
        self.used += self.working * measured.since(Nanos::ZERO);
        self.at = now;
        if now >= self.window.start {
            self.runnable_peak = self.runnable_peak.max(self.clock.jobs() as u64);
        }
        if self.period_end == Nanos::NEVER {
            return;
        }
        self.left -= self.working * now.since(before);
        if self.throttled {
            self.throttled_time += measured;
        }
        if now >= self.period_end {
            let period = Machine::QUOTA_PERIOD;
            self.period_end = period.times(now.0 / period.0 + 1);
            (self.left, self.throttled) = (self.budget, false);
        }
    }

    #[inline(always)]
    fn reshare(&mut self, now: Nanos) {
        let runnable = self.clock.jobs() as u32;
        self.working = if self.throttled { 0 } else { runnable.min(self.cores) }.into();
        self.clock.set_share(now, self.working / f64::from(runnable.max(1)));
        self.next_finish = self.clock.next_finish();
    }

    /// The CPU time used, and the time spent throttled, inside the window.
    pub fn totals(&mut self, now: Nanos) -> (Total, Nanos) {
        self.account(now);
        (Total(self.used.round_ties_even() as u128), self.throttled_time)
    }
}
