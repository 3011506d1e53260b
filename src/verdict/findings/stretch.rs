//! Parts of a run's timeline, added up.

use super::Evidence;
use crate::measure::words::number;
use crate::measure::{Counts, Interval, Timing};
use crate::workload::{Nanos, Stage};

/// The intervals that lie wholly in some stretch of time.
#[derive(Default)]
pub struct Stretch {
    pub counts: Counts,
    pub seconds: f64,
    pub busy: f64,
    pub thread_seconds: f64,
    /// How much longer the candidate's queue was at its end than at its start.
    pub queue_growth: f64,
}

impl Stretch {
    fn ended(&self) -> f64 {
        (self.counts.completed + self.counts.failures()) as f64
    }

    /// How many more requests arrived than ended.
    pub fn growth(&self) -> f64 {
        self.counts.offered as f64 - self.ended()
    }

    pub fn loss(&self) -> f64 {
        1.0 - self.counts.completed as f64 / self.ended().max(1.0)
    }

    pub fn rates(&self) -> String {
        let rate = |tasks: u64| number(tasks as f64 / self.seconds);
        let (arrived, served) = (self.counts.offered, self.counts.completions + self.counts.failed);
        let in_time = if self.counts.timed_out > 0 { " in time" } else { "" };
        format!("arrived at {}/s and finished{in_time} at {}/s", rate(arrived), rate(served))
    }
}

impl Evidence<'_> {
    fn intervals(&self, from: Nanos, to: Nanos) -> impl Iterator<Item = &Interval> {
        let width = self.run.timeline.width;
        let is_inside = move |start: Nanos| start >= from && start + width <= to.max(width);
        self.run.timeline.iter().filter(move |(start, _)| is_inside(*start)).map(|(_, each)| each)
    }

    pub(super) fn stretch(&self, from: Nanos, to: Nanos) -> Stretch {
        let (mut stretch, mut first_queue) = (Stretch::default(), None);
        for interval in self.intervals(from, to) {
            stretch.counts.merge(interval.counts);
            stretch.seconds += interval.covered.as_secs();
            stretch.busy += interval.busy.as_secs();
            stretch.thread_seconds += f64::from(interval.threads) * interval.covered.as_secs();
            stretch.queue_growth =
                interval.queued as f64 - *first_queue.get_or_insert(interval.queued as f64);
        }
        stretch
    }

    pub(super) fn latency_between(&self, from: Nanos, to: Nanos) -> Timing<2> {
        let mut latency = Timing::default();
        self.intervals(from, to).for_each(|interval| latency.merge(&interval.latency));
        latency
    }

    /// Each stage with its start and end, as far as the load ran and the pool was up.
    pub(super) fn stages(&self) -> Vec<(&Stage, Nanos, Nanos)> {
        let mut start = Nanos::ZERO;
        let stages = self.plan.workload.stages().iter().map(|stage| {
            let end = start + stage.duration;
            (stage, std::mem::replace(&mut start, end), end.min(self.serving_end()))
        });
        stages.filter(|(_, start, end)| start < end).collect()
    }

    pub(super) fn serving_end(&self) -> Nanos {
        let load = Nanos::round(self.run.load.as_f64() / self.repeats);
        load.min(self.plan.shutdown_at.unwrap_or(Nanos::NEVER))
    }
}
