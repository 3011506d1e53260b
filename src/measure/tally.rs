//! The counts and times of a group of tasks.

use serde::{Deserialize, Serialize};

use super::histogram::Fine;
use super::timing::Timing;
use crate::plan::Outcome;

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

/// Counts saturate, since those of a saved result can be anything.
pub(super) fn add(total: &mut u64, more: u64) {
    *total = total.saturating_add(more);
}

pub fn sum(counts: impl IntoIterator<Item = u64>) -> u64 {
    counts.into_iter().fold(0, u64::saturating_add)
}

impl Counts {
    pub fn get(mut self, outcome: Outcome) -> u64 {
        *self.of(outcome)
    }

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
        sum(Outcome::ALL[1..].iter().map(|&outcome| self.get(outcome)))
    }

    pub fn turned_away(self) -> u64 {
        sum([self.rejected, self.discarded])
    }

    pub fn lost(self) -> u64 {
        self.offered.saturating_sub(self.completed)
    }

    pub fn merge(&mut self, other: Self) {
        add(&mut self.offered, other.offered);
        add(&mut self.completions, other.completions);
        for outcome in Outcome::ALL {
            add(self.of(outcome), other.get(outcome));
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
    /// Tasks that waited so long for a thread or a permit that the percentiles miss them.
    #[serde(default, skip_serializing_if = "is_zero")]
    pub starved: u64,
    pub caller_ran: u64,
    pub context_errors: u64,
    /// The service given to tasks after their callers had given up.
    pub expired_work: Fine,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

impl Tally {
    pub fn merge(&mut self, other: &Self) {
        self.counts.merge(other.counts);
        self.latency.merge(&other.latency);
        self.wait.merge(&other.wait);
        self.service.merge(&other.service);
        add(&mut self.backlog, other.backlog);
        add(&mut self.starved, other.starved);
        add(&mut self.caller_ran, other.caller_ran);
        add(&mut self.context_errors, other.context_errors);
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
