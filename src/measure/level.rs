//! Quantities that rise and fall, followed exactly rather than sampled.

use super::{Fine, ResourceUse};
use crate::workload::{Nanos, Resource, Task, Workload};

/// The measured time. When a count or a trace ends the load, it lasts to the end of the run.
#[derive(Clone, Copy, Debug)]
pub struct Window {
    pub start: Nanos,
    pub end: Nanos,
}

impl Window {
    pub fn of(workload: &Workload) -> Self {
        let end = if workload.is_counted() { Nanos::NEVER } else { workload.deadline() };
        Self { start: workload.warmup, end }
    }

    #[inline]
    pub fn overlap(self, from: Nanos, to: Nanos) -> Nanos {
        to.min(self.end) - from.max(self.start)
    }
}

#[derive(Clone, Debug)]
pub struct Level {
    window: Window,
    pub(super) value: u64,
    pub(super) since: Nanos,
    /// The value times the seconds that it held, inside the window.
    pub(super) seconds: f64,
    /// From the start of the window on.
    pub(super) peak: u64,
}

impl Level {
    pub fn new(window: Window) -> Self {
        Self { window, value: 0, since: Nanos::ZERO, seconds: 0.0, peak: 0 }
    }

    pub fn value(&self) -> u64 {
        self.value
    }

    #[inline]
    pub fn set(&mut self, now: Nanos, value: u64) {
        self.seconds += self.value as f64 * self.window.overlap(self.since, now).as_secs();
        if now >= self.window.start {
            self.peak = self.peak.max(self.value).max(value);
        }
        (self.value, self.since) = (value, now.max(self.since));
    }

    /// Its integral over the window in value-seconds, and its peak.
    pub fn totals(&mut self, end: Nanos) -> (f64, u64) {
        self.set(end, self.value);
        (self.seconds, self.peak)
    }
}

/// How much a resource is used and waited for.
#[derive(Debug)]
pub struct ResourceMeter {
    held: Level,
    wait: Fine,
    timeouts: u64,
}

impl ResourceMeter {
    pub fn new(window: Window) -> Self {
        Self { held: Level::new(window), wait: Fine::default(), timeouts: 0 }
    }

    pub fn held(&mut self, now: Nanos, permits: u32) {
        self.held.set(now, permits.into());
    }

    /// The run ends now, however long its threads take to give their permits back.
    pub fn stop(&mut self, now: Nanos) {
        self.held.window.end = self.held.window.end.min(now);
    }

    /// A wait has ended, whether or not with a permit.
    pub fn waited(&mut self, task: Task, time: Nanos, timed_out: bool) {
        if task.is_measured() {
            self.wait.record(time);
            self.timeouts += u64::from(timed_out);
        }
    }

    pub fn finish(&mut self, resource: &Resource, end: Nanos) -> ResourceUse {
        ResourceUse {
            name: resource.name.clone(),
            permits: resource.permits,
            held_seconds: self.held.totals(end).0,
            wait: std::mem::take(&mut self.wait),
            timeouts: self.timeouts,
        }
    }
}
