//! The counts and times of a group of tasks.

use serde::{Deserialize, Serialize};

use super::{Fine, Histogram, Reading, histogram};
use crate::plan::{Outcome, Statistic};
use crate::workload::Nanos;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    /// Counted as tasks fall due, apart from their outcomes, so that the two check each other.
    pub offered: u64,
    pub completed: u64,
    pub failed: u64,
    pub timed_out: u64,
    pub rejected: u64,
    pub discarded: u64,
    pub abandoned: u64,
    /// Completions in this stretch of time, whenever they were due.
    pub completions: u64,
}

impl Counts {
    pub fn get(mut self, outcome: Outcome) -> u64 {
        *self.of(outcome)
    }

    #[inline(always)]
    pub(super) fn of(&mut self, outcome: Outcome) -> &mut u64 {
        match outcome {
            Outcome::Completed => &mut self.completed,
            Outcome::Failed => &mut self.failed,
            Outcome::TimedOut => &mut self.timed_out,
            Outcome::Rejected => &mut self.rejected,
            Outcome::Discarded => &mut self.discarded,
            Outcome::Abandoned => &mut self.abandoned,
        }
    }

    /// The tasks that have ended in any way but completing.
    pub fn failures(self) -> u64 {
        Outcome::ALL[1..].iter().map(|&outcome| self.get(outcome)).sum()
    }

    pub fn turned_away(self) -> u64 {
        self.rejected + self.discarded
    }

    pub fn lost(self) -> u64 {
        self.offered.saturating_sub(self.completed)
    }

    pub fn merge(&mut self, other: Self) {
        self.offered += other.offered;
        self.completions += other.completions;
        for outcome in Outcome::ALL {
            *self.of(outcome) += other.get(outcome);
        }
    }
}

/// The times of one phase of the tasks' lives.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Timing<const DIGITS: u8 = 3> {
    pub finished: Histogram<DIGITS>,
    /// The last ages of tasks that never got to the end of the phase.
    #[serde(default, skip_serializing_if = "Histogram::is_empty")]
    pub unfinished: Histogram<DIGITS>,
}

impl<const DIGITS: u8> Timing<DIGITS> {
    #[inline(always)]
    pub(super) fn record(&mut self, times: impl Iterator<Item = Nanos>, finished: bool) {
        (if finished { &mut self.finished } else { &mut self.unfinished }).record_all(times);
    }

    pub fn merge(&mut self, other: &Self) {
        self.finished.merge(&other.finished);
        self.unfinished.merge(&other.unfinished);
    }

    pub(super) fn pack(&mut self) {
        self.finished.pack();
        self.unfinished.pack();
    }

    /// Every task, with the unfinished at their last ages.
    pub fn all(&self) -> Histogram<DIGITS> {
        let mut all = self.finished.clone();
        all.merge(&self.unfinished);
        all
    }

    /// The figure, which is a lower bound if it would be higher had the unfinished taken longer.
    pub fn read(&self, statistic: Statistic) -> Reading {
        let read = |histogram: &Histogram<DIGITS>| match statistic {
            Statistic::Mean => histogram.mean(),
            Statistic::Percentile(share) => histogram.percentile(share),
            Statistic::Max => histogram.max(),
        };
        if self.unfinished.is_empty() {
            return read(&self.finished).map_or(Reading::Missing, Reading::Time);
        }
        match (read(&self.all()), self.at_worst(statistic)) {
            (Some(low), Some(high)) if high <= low => Reading::Time(high),
            (low, _) => low.map_or(Reading::Missing, Reading::AtLeast),
        }
    }

    /// The figure if every unfinished task were infinitely slow; none if it is then infinite.
    pub fn at_worst(&self, statistic: Statistic) -> Option<Nanos> {
        let count = self.finished.len() + self.unfinished.len();
        match statistic {
            Statistic::Percentile(share) => self.finished.at_rank(histogram::rank(share, count)),
            _ if !self.unfinished.is_empty() => None,
            Statistic::Mean => self.finished.mean(),
            Statistic::Max => self.finished.max(),
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Tally {
    pub counts: Counts,
    pub latency: Timing,
    pub wait: Timing,
    pub service: Timing,
    /// Those that had not ended when the load did, the warm-up's too.
    pub backlog: u64,
    pub caller_ran: u64,
    pub context_errors: u64,
    /// The service given to tasks after their callers had given up.
    pub expired_work: Fine,
}

impl Tally {
    pub fn merge(&mut self, other: &Self) {
        self.counts.merge(other.counts);
        self.latency.merge(&other.latency);
        self.wait.merge(&other.wait);
        self.service.merge(&other.service);
        self.backlog += other.backlog;
        self.caller_ran += other.caller_ran;
        self.context_errors += other.context_errors;
        self.expired_work.merge(&other.expired_work);
    }

    pub(super) fn timings(&mut self) -> [&mut Timing; 3] {
        [&mut self.latency, &mut self.wait, &mut self.service]
    }

    pub(super) fn pack(&mut self) {
        self.timings().into_iter().for_each(Timing::pack);
        self.expired_work.pack();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_percentile_that_an_unfinished_task_could_raise_is_a_lower_bound() {
        let mut timing = Timing::<3>::default();
        timing.record((1..=9).map(Nanos), true);
        timing.record([Nanos(7)].into_iter(), false);
        assert_eq!(timing.read(Statistic::P50), Reading::Time(Nanos(5)));
        assert_eq!(timing.read(Statistic::P90), Reading::AtLeast(Nanos(8)));
        assert_eq!(timing.at_worst(Statistic::P90), Some(Nanos(9)));
        assert_eq!(timing.at_worst(Statistic::P99), None);
        assert_eq!(timing.read(Statistic::Mean), Reading::AtLeast(Nanos(5)));
    }
}
