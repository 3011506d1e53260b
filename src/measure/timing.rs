//! The times of one phase of tasks' lives, read so that lost work never looks fast.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::histogram::{self, Histogram};
use crate::plan::Statistic;
use crate::workload::{Exit, Nanos};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reading {
    Count(u64),
    Number(f64),
    Time(Nanos),
    /// A time that unfinished tasks make a lower bound.
    AtLeast(Nanos),
    /// The figure does not exist, as a percentile of no tasks.
    Missing,
}

impl Reading {
    /// In the unit of its column.
    pub fn value(self) -> Option<f64> {
        match self {
            Self::Count(count) => Some(count as f64),
            Self::Number(number) => Some(number),
            Self::Time(time) | Self::AtLeast(time) => Some(time.as_millis()),
            Self::Missing => None,
        }
    }

    pub fn time(self) -> Option<Nanos> {
        match self {
            Self::Time(time) | Self::AtLeast(time) => Some(time),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Timing<const DIGITS: u8 = 3> {
    pub finished: Histogram<DIGITS>,
    /// Tasks that failed are kept apart, so that a fast failure lowers no figure.
    #[serde(default, skip_serializing_if = "Histogram::is_empty")]
    pub failed: Histogram<DIGITS>,
    /// The last ages of tasks that never got to the end of the phase.
    #[serde(default, skip_serializing_if = "Histogram::is_empty")]
    pub unfinished: Histogram<DIGITS>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub leftover: Option<Leftover>,
}

/// The warm-up's tasks that outlasted the load. They enter only the maximum.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Leftover {
    #[serde(rename = "max_ns")]
    pub max: Nanos,
    pub finished: bool,
}

/// Whether a picture of some times has the failed tasks in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Failures {
    None,
    Included,
    LeftOut,
}

impl<const DIGITS: u8> Timing<DIGITS> {
    /// Where the time of a task goes that left the phase in this way.
    pub(super) fn of(&mut self, exit: Exit) -> &mut Histogram<DIGITS> {
        match exit {
            Exit::Returned => &mut self.finished,
            Exit::Failed => &mut self.failed,
            Exit::Interrupted => &mut self.unfinished,
        }
    }

    pub(super) fn add_leftover(&mut self, new: Leftover) {
        let old = self.leftover.unwrap_or(new);
        self.leftover =
            Some(Leftover { max: old.max.max(new.max), finished: old.finished && new.finished });
    }

    pub fn merge(&mut self, other: &Self) {
        self.finished.merge(&other.finished);
        self.failed.merge(&other.failed);
        self.unfinished.merge(&other.unfinished);
        other.leftover.into_iter().for_each(|leftover| self.add_leftover(leftover));
    }

    pub(super) fn pack(&mut self) {
        [&mut self.finished, &mut self.failed, &mut self.unfinished]
            .into_iter()
            .for_each(Histogram::pack);
    }

    pub(super) fn open(&mut self) {
        [&mut self.finished, &mut self.failed].into_iter().for_each(Histogram::open);
    }

    /// In nanoseconds, over every task.
    pub fn sum(&self) -> f64 {
        self.finished.sum() + self.failed.sum() + self.unfinished.sum()
    }

    /// The tasks that got to the end: without the failures, and with them if there are any.
    fn ended(&self) -> impl Iterator<Item = Cow<'_, Histogram<DIGITS>>> {
        let has_others = !self.finished.is_empty() || !self.unfinished.is_empty();
        let with = (!self.failed.is_empty()).then(|| self.finished.with(&self.failed));
        has_others.then_some(Cow::Borrowed(&self.finished)).into_iter().chain(with)
    }

    /// For charts and exports: the set with the larger mean, and the unfinished at their last ages.
    pub fn shown(&self) -> (Histogram<DIGITS>, Failures) {
        let (without, failures) = (self.finished.with(&self.unfinished), self.failures());
        let failed = if failures == Failures::Included { &self.failed } else { &<_>::default() };
        (without.with(failed).into_owned(), failures)
    }

    /// Whether the set with the larger mean is the one with the failures.
    pub fn failures(&self) -> Failures {
        match self.failed.mean() {
            None => Failures::None,
            failed if failed < self.finished.with(&self.unfinished).mean() => Failures::LeftOut,
            _ => Failures::Included,
        }
    }

    /// The larger of the figures with and without the failures. It is a lower bound if it would be
    /// higher had the unfinished taken longer.
    pub fn read(&self, statistic: Statistic) -> Reading {
        let so_far = self.ended().filter_map(|ended| {
            let all = ended.with(&self.unfinished);
            match statistic {
                Statistic::Mean => all.mean(),
                Statistic::Percentile(share) => all.percentile(share),
                Statistic::Max => all.max(),
            }
        });
        let leftover = self.leftover.filter(|_| statistic == Statistic::Max);
        match so_far.chain(leftover.map(|leftover| leftover.max)).max() {
            None => Reading::Missing,
            Some(low) => match self.at_worst(statistic) {
                Some(high) if high <= low => Reading::Time(high),
                _ => Reading::AtLeast(low),
            },
        }
    }

    /// The figure if every unfinished task were infinitely slow; none if it is then infinite.
    pub fn at_worst(&self, statistic: Statistic) -> Option<Nanos> {
        let figures = self.ended().map(|ended| match statistic {
            Statistic::Percentile(share) => ended
                .at_rank(histogram::rank(share, ended.len().saturating_add(self.unfinished.len()))),
            _ if !self.unfinished.is_empty() => None,
            Statistic::Mean => ended.mean(),
            Statistic::Max => ended.max(),
        });
        let leftover = self.leftover.filter(|_| statistic == Statistic::Max);
        let leftover = leftover.map(|leftover| leftover.finished.then_some(leftover.max));
        figures.chain(leftover).collect::<Option<Vec<_>>>()?.into_iter().max()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_percentile_that_an_unfinished_task_could_raise_is_a_lower_bound() {
        let mut timing = Timing::<3>::default();
        (1..=9).for_each(|time| timing.finished.record(Nanos(time)));
        timing.unfinished.record(Nanos(7));
        assert_eq!(timing.read(Statistic::P50), Reading::Time(Nanos(5)));
        assert_eq!(timing.read(Statistic::P90), Reading::AtLeast(Nanos(8)));
        assert_eq!(timing.at_worst(Statistic::P90), Some(Nanos(9)));
        assert_eq!(timing.at_worst(Statistic::P99), None);
        assert_eq!(timing.read(Statistic::Mean), Reading::AtLeast(Nanos(5)));
    }
}
