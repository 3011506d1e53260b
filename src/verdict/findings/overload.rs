//! The finding that work arrives faster than it finishes.

use super::stretch::Stretch;
use super::{Evidence, Seen};
use crate::measure::ClassTally;
use crate::measure::words::percent;
use crate::plan::limits;
use crate::workload::{Load, Nanos, Stage};

/// The most by which chance alone puts a pool behind, over this many arrivals.
fn by_chance(arrivals: f64) -> f64 {
    (2.0 * arrivals.sqrt()).max(10.0)
}

impl Evidence<'_> {
    pub(super) fn overloaded(&self) -> Seen {
        let seen = self.overload()?;
        Some((seen, self.overload_advice()))
    }

    pub(super) fn overload(&self) -> Option<String> {
        if self.run.deadlock.is_some() {
            return None;
        }
        match self.plan.workload.load {
            Load::Burst => None,
            _ if self.run.queue_peak >= limits::QUEUED as u64 / 3 => Some(format!(
                "The queue grew to {} tasks, with no sign of an end.",
                self.run.queue_peak
            )),
            // A closed loop waits for its requests, but not for what they leave behind.
            Load::Closed { .. } => self.among_children(),
            _ => self
                .in_a_stage()
                .or_else(|| self.at_the_end())
                .or_else(|| self.in_a_trace())
                .or_else(|| self.among_children()),
        }
    }

    fn in_a_stage(&self) -> Option<String> {
        let stages = self.stages();
        stages.iter().zip(1..).filter(|_| stages.len() > 1).find_map(
            |(&(stage, from, to), number)| {
                let stretch = self.stretch(from, to);
                let seen = self.judge(&stretch, stretch.growth(), Some(stage))?;
                Some(format!("In stage {number}, work {seen}."))
            },
        )
    }

    fn at_the_end(&self) -> Option<String> {
        let whole = self.stretch(Nanos::ZERO, self.serving_end());
        let requests = self.run.classes.iter().filter(|class| !class.child);
        let backlog = match self.plan.shutdown_at {
            Some(_) => whole.growth(),
            None => requests.map(|class| class.tally.backlog as f64).sum(),
        };
        let last = self.stages().last().map(|(stage, ..)| *stage);
        Some(format!("Work {}.", self.judge(&whole, backlog, last)?))
    }

    /// A trace has no stages, so this looks at the climb to its longest queue. That stretch is
    /// picked for being the worst, and is held to twice the usual bar.
    fn in_a_trace(&self) -> Option<String> {
        let Load::Trace(_) = self.plan.workload.load else { return None };
        let timeline = &self.run.timeline;
        let (top, peak) =
            timeline.iter().max_by_key(|(start, each)| (each.queued, std::cmp::Reverse(*start)))?;
        let calm =
            timeline.iter().filter(|(start, each)| *start < top && each.queued <= peak.queued / 10);
        let from = calm.last().map_or(Nanos::ZERO, |(start, _)| start);
        let stretch = self.stretch(from, top + timeline.width);
        let is_spike =
            peak.queued as f64 > 2.0 * by_chance(stretch.counts.offered as f64 / self.repeats);
        is_spike.then(|| {
            format!(
                "From {from}, work {}; the queue grew to {} tasks.",
                stretch.rates(),
                peak.queued
            )
        })
    }

    fn among_children(&self) -> Option<String> {
        let children =
            self.run.classes.iter().filter(|class| class.child && self.plan.shutdown_at.is_none());
        children.filter(|class| class.tally.counts.offered > 0).find_map(
            |ClassTally { name, tally, .. }| {
                let offered = tally.counts.offered as f64;
                let in_service =
                    offered / self.run.load.as_secs() * tally.service.finished.mean()?.as_secs();
                let (backlog, shed) =
                    (tally.backlog as f64 / self.repeats, tally.counts.turned_away() as f64);
                // Children also fall due in the drain, while their parents finish.
                let is_waiting = tally.wait.all().mean() > tally.service.finished.max();
                let effect =
                    if backlog - in_service > by_chance(offered / self.repeats) && is_waiting {
                        format!("their backlog grew to {backlog:.0}")
                    } else if shed >= (0.25 * offered).max(5.0) {
                        format!("{} of them were turned away", percent(shed / offered))
                    } else {
                        return None;
                    };
                Some(format!("`{name}` tasks were submitted faster than they finished; {effect}."))
            },
        )
    }

    /// Whether a backlog that grew by `growth` in this stretch shows more than chance.
    pub(super) fn has_fallen_behind(
        &self,
        stretch: &Stretch,
        growth: f64,
        stage: Option<&Stage>,
    ) -> bool {
        let offered = stretch.counts.offered as f64 / self.repeats;
        let in_service =
            stage.map_or_else(|| self.peak_concurrency(), |stage| self.concurrency(stage));
        let excess = growth / self.repeats - in_service;
        let is_saturated = stretch.busy >= 0.99 * stretch.thread_seconds;
        excess.max(stretch.queue_growth.min(growth / self.repeats)) > by_chance(offered)
            || is_saturated && excess > (0.03 * offered).max(10.0)
    }

    fn judge(&self, stretch: &Stretch, growth: f64, stage: Option<&Stage>) -> Option<String> {
        let shed = stretch.counts.turned_away() as f64;
        let share = shed / stretch.counts.offered as f64;
        // What the workers would have needed for all of it. A short queue loses some even below that.
        let needs_more = stretch.busy >= (1.0 - share) * stretch.thread_seconds;
        if self.has_fallen_behind(stretch, growth, stage) {
            Some(format!(
                "{}; the backlog grew to {:.0} tasks",
                stretch.rates(),
                growth / self.repeats
            ))
        } else {
            let is_shedding = shed >= 5.0 && (share >= 0.25 || share >= 0.02 && needs_more);
            is_shedding.then(|| stretch.rates() + "; the pool turned the rest away")
        }
    }

    /// A side pool whose tasks wait far longer than they run, or are turned away.
    fn crowded_side_pool(&self) -> Option<&str> {
        let routes = self.plan.routes(self.pool);
        let is_crowded = |ClassTally { tally, .. }: &ClassTally| {
            tally.wait.all().mean() > tally.service.finished.mean().map(|service| service.times(2))
                || 10 * tally.counts.turned_away() > tally.counts.offered
        };
        let mut crowded =
            self.run.classes.iter().enumerate().filter(|(_, class)| is_crowded(class));
        let side = crowded.find_map(|(slot, _)| routes[slot / 2].checked_sub(1))?;
        Some(&self.plan.side_pools[side].name)
    }

    fn overload_advice(&self) -> String {
        let is_short_of_cpu = self.cpu_bound().or(self.throttled()).is_some();
        let is_slowed = self.plan.workload.stages().iter().any(|stage| !stage.slow.is_empty());
        if let Some(side) = self.crowded_side_pool().filter(|_| !is_short_of_cpu) {
            return format!("more threads in the side pool `{side}`");
        }
        match (self.saturated_resource(), self.threads_wanted()) {
            (Some(resource), _) => format!("more permits for `{}`, or less load", resource.name),
            _ if is_slowed => "a timeout on the slow call, or a side pool for it".into(),
            (_, Some(wanted)) if wanted > self.run.threads.peak && !is_short_of_cpu => {
                format!("about {wanted} threads; `poolbench tune` finds the fewest that do")
            }
            _ if self.run.queue_peak > 0 && self.run.queue_peak < self.pool.rules.queue.into() => {
                "less load, or a bounded queue so that the excess is refused at once".into()
            }
            _ => "less load; `poolbench capacity` finds what the pool can take".into(),
        }
    }
}
