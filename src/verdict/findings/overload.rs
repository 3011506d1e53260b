//! Findings about a pool that falls behind, and about one that stays there.

use super::{Evidence, Seen};
use crate::measure::words::{number, percent};
use crate::measure::{Counts, Timing};
use crate::plan::{Statistic, limits};
use crate::workload::{Load, Nanos, Stage};

/// The intervals of the timeline that lie wholly in some stretch, added up.
#[derive(Default)]
struct Stretch {
    counts: Counts,
    latency: Timing<2>,
    seconds: f64,
    busy: f64,
    thread_seconds: f64,
}

impl Stretch {
    fn ended(&self) -> f64 {
        (self.counts.completed + self.counts.failures()) as f64
    }

    fn growth(&self) -> f64 {
        self.counts.offered as f64 - self.ended()
    }

    fn is_shedding(&self) -> bool {
        let shed = (self.counts.rejected + self.counts.discarded) as f64;
        let share = shed / self.counts.offered as f64;
        share >= 0.02 && shed >= 5.0 && self.busy >= 0.9 * self.thread_seconds
    }

    fn loss(&self) -> f64 {
        1.0 - self.counts.completed as f64 / self.ended().max(1.0)
    }

    fn rates(&self) -> String {
        let rate = |tasks: f64| number(tasks / self.seconds);
        let served = self.counts.completions + self.counts.failed;
        let in_time = if self.counts.timed_out > 0 { " in time" } else { "" };
        format!(
            "arrived at {}/s and finished{in_time} at {}/s",
            rate(self.counts.offered as f64),
            rate(served as f64)
        )
    }
}

impl Evidence<'_> {
    fn stretch(&self, from: Nanos, to: Nanos, with_latency: bool) -> Stretch {
        let (timeline, mut stretch) = (&self.run.timeline, Stretch::default());
        let to = to.max(timeline.width);
        let inside =
            timeline.iter().filter(|(start, _)| *start >= from && *start + timeline.width <= to);
        for (_, interval) in inside {
            stretch.counts.merge(interval.counts);
            stretch.seconds += interval.covered.as_secs();
            stretch.busy += interval.busy.as_secs();
            stretch.thread_seconds += f64::from(interval.threads) * interval.covered.as_secs();
            if with_latency {
                stretch.latency.merge(&interval.latency);
            }
        }
        stretch
    }

    /// Each stage with its start and end, as far as the load ran and the pool was up.
    fn stages(&self) -> Vec<(&Stage, Nanos, Nanos)> {
        let mut start = Nanos::ZERO;
        let stages = self.plan.workload.stages().iter().map(|stage| {
            let end = start + stage.duration;
            (stage, std::mem::replace(&mut start, end), end.min(self.serving_end()))
        });
        stages.filter(|(_, start, end)| start < end).collect()
    }

    fn serving_end(&self) -> Nanos {
        let load = Nanos::round(self.run.load.as_f64() / self.repeats);
        load.min(self.plan.shutdown_at.unwrap_or(Nanos::NEVER))
    }

    /// Whether a backlog that grew by `growth` in this stretch shows more than chance.
    fn has_fallen_behind(&self, stretch: &Stretch, growth: f64, rate: f64) -> bool {
        let offered = stretch.counts.offered as f64 / self.repeats;
        let excess = growth / self.repeats - self.concurrency(rate);
        let is_saturated = stretch.busy >= 0.99 * stretch.thread_seconds;
        excess > (2.0 * offered.sqrt()).max(10.0)
            || is_saturated && excess > (0.03 * offered).max(10.0)
    }

    pub(super) fn overloaded(&self) -> Seen {
        if self.run.queue_peak >= limits::QUEUED as u64 / 3
            && !matches!(self.plan.workload.load, Load::Burst)
        {
            let seen =
                format!("The queue grew to {} tasks, with no sign of an end.", self.run.queue_peak);
            return Some((seen, self.overload_advice()));
        }
        if !matches!(self.plan.workload.load, Load::Open { .. } | Load::Trace(_))
            || self.run.deadlock.is_some()
        {
            return None;
        }
        let stages = self.stages();
        let mut staged = stages.iter().zip(1..).filter(|_| stages.len() > 1);
        let in_a_stage = |(&(stage, from, to), number): (&(&Stage, Nanos, Nanos), u32)| {
            let stretch = self.stretch(from, to, false);
            let seen = self.overload_in(&stretch, stretch.growth(), stage.rate)?;
            let advice = match stage.slow.is_empty() {
                true => self.overload_advice(),
                false => "a timeout on the slow call, or a side pool for it".into(),
            };
            Some((format!("In stage {number}, work {seen}."), advice))
        };
        staged.find_map(in_a_stage).or_else(|| {
            let whole = self.stretch(Nanos::ZERO, self.serving_end(), false);
            let is_cut_off = self.plan.shutdown_at.is_some();
            let backlog = if is_cut_off { whole.growth() } else { self.run.backlog as f64 };
            let rate = stages.last().map_or(self.peak_rate(), |(stage, ..)| stage.rate);
            let seen = self.overload_in(&whole, backlog, rate)?;
            Some((format!("Work {seen}."), self.overload_advice()))
        })
    }

    fn overload_in(&self, stretch: &Stretch, growth: f64, rate: f64) -> Option<String> {
        if self.has_fallen_behind(stretch, growth, rate) {
            let backlog = growth / self.repeats;
            Some(format!("{}; the backlog grew to {backlog:.0} tasks", stretch.rates()))
        } else {
            stretch.is_shedding().then(|| stretch.rates() + "; the pool turned the rest away")
        }
    }

    fn overload_advice(&self) -> String {
        let is_limited_elsewhere =
            self.cpu_bound().or(self.throttled()).or(self.resource_bound()).is_some();
        match self.threads_wanted() {
            Some(wanted) if wanted > self.run.threads.peak && !is_limited_elsewhere => {
                format!("about {wanted} threads; `poolbench tune` finds the fewest that do")
            }
            _ if self.run.queue_peak > 0 && self.run.queue_peak < self.pool.rules.queue.into() => {
                "less load, or a bounded queue so that the excess is refused at once".into()
            }
            _ => "less load; `poolbench capacity` finds what the pool can take".into(),
        }
    }

    pub(super) fn no_recovery(&self) -> Seen {
        let stages = self.stages();
        let (first, _, calm_end) = *stages.first()?;
        let is_normal = |stage: &Stage| {
            stage.slow.is_empty()
                && stage.rate <= 1.05 * first.rate
                && stage.weights == first.weights
        };
        let last_trouble = stages.iter().rposition(|(stage, ..)| !is_normal(stage))?;
        let ((_, restored, _), (.., end)) = (*stages.get(last_trouble + 1)?, *stages.last()?);
        let before = self.stretch(Nanos::ZERO, calm_end, true);
        let tail = Nanos((end - restored).0 / 4).max(self.run.timeline.width.times(2));
        let after = self.stretch((end - tail).max(restored), end, true);
        let was_healthy = is_normal(first)
            && before.loss() < 0.1
            && !self.has_fallen_behind(&before, before.growth(), first.rate);
        let usual = before.latency.read(Statistic::P99).time()?;
        let median = after.latency.read(Statistic::P50).time();
        let state = if !was_healthy || after.counts.offered < 5 {
            return None;
        } else if after.loss() > before.loss() + 0.2 {
            format!("{} of the tasks were still being lost", percent(after.loss()))
        } else {
            let median = median.filter(|median| *median > usual.times(3) + Nanos::millis(10))?;
            format!("the median latency was still {median}, where the p99 had been {usual}")
        };
        let retries =
            if self.plan.workload.retries > 0 { " Retries keep the load up." } else { "" };
        let seen = format!(
            "The load was back to normal at {restored}, and {} later {state}.{retries}",
            end - restored
        );
        Some((seen, self.max_wait_advice()))
    }
}
