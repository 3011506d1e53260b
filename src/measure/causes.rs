//! Where tasks' time went, kept by their latency so that the slowest can be told apart.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::histogram::cell;
use super::stopwatch::{Cause, Spent, slot};
use crate::workload::Nanos;

/// Each doubling of the latency has 2^BITS bands, which are then about 4% wide.
const BITS: u32 = 4;

/// Tasks of about the same latency: how many, their latencies, and their time by cause.
/// The times are sums in nanoseconds, and sleep is left out.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Band(u64, u128, Vec<u128>);

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Causes(BTreeMap<u16, Band>);

/// The mean nanoseconds of some tasks.
#[derive(Clone, Debug, Default)]
pub struct Breakdown {
    pub latency: f64,
    spent: Vec<f64>,
}

/// The same as [`Causes`], but quick to add to.
#[derive(Clone, Debug, Default)]
pub(super) struct CauseCounter {
    /// By band: the tasks, their latencies and their first waits.
    plain: Vec<(u64, u128, u128)>,
    spent: Vec<Spent<u128>>,
}

fn add_each(sums: &mut Vec<u128>, times: impl ExactSizeIterator<Item = u128>) {
    if sums.len() < times.len() {
        std::hint::cold_path();
        sums.resize(times.len(), 0);
    }
    sums.iter_mut().zip(times).for_each(|(sum, time)| *sum = sum.saturating_add(time));
}

impl CauseCounter {
    /// Every task is added, with its latency and its wait for its first turn.
    pub fn add(&mut self, tasks: impl Iterator<Item = (Nanos, Nanos)>) {
        for (latency, wait) in tasks {
            let sums = slot(&mut self.plain, cell(latency.0, BITS));
            *sums = (sums.0 + 1, sums.1 + u128::from(latency.0), sums.2 + u128::from(wait.0));
        }
    }

    /// One that did more than sleep adds its stopwatch's times too.
    pub fn add_spent(&mut self, latency: Nanos, spent: &Spent<Nanos>) {
        let sums = slot(&mut self.spent, cell(latency.0, BITS));
        sums.common.iter_mut().zip(spent.common).for_each(|(sum, it)| *sum += u128::from(it.0));
        add_each(&mut sums.resources, spent.resources.iter().map(|time| time.0.into()));
    }

    /// A task that is one call may not start its stopwatch, and has no sleep to be left over.
    pub fn empty_into(&mut self, causes: &mut Causes, is_one_call: bool) {
        let Self { plain, mut spent } = std::mem::take(self);
        for (index, (tasks, latency, wait)) in plain.into_iter().enumerate().filter(|it| it.1.0 > 0)
        {
            let Spent { common, resources } = slot(&mut spent, index);
            let mut band = Band(tasks, latency, [&common[..], resources].concat());
            // Most causes have no part in most tasks, and a saved result has many bands.
            while band.2.pop_if(|time| *time == 0).is_some() {}
            *slot(&mut band.2, Cause::Queue.index()) += wait;
            if is_one_call {
                let rest = latency.saturating_sub(band.2.iter().sum());
                *slot(&mut band.2, Cause::Call.index()) += rest;
            }
            causes.0.entry(index as u16).or_default().merge(&band);
        }
    }
}

impl Band {
    fn merge(&mut self, other: &Self) {
        (self.0, self.1) = (self.0.saturating_add(other.0), self.1.saturating_add(other.1));
        add_each(&mut self.2, other.2.iter().copied());
    }
}

impl Causes {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn merge(&mut self, other: &Self) {
        other.0.iter().for_each(|(index, band)| self.0.entry(*index).or_default().merge(band));
    }

    pub fn tasks(&self) -> f64 {
        self.0.values().map(|band| band.0 as f64).sum()
    }

    /// Joins the bands of the quickest nine tenths, which no tail has.
    pub(super) fn pack(&mut self) {
        let (most, mut quick) = (0.9 * self.tasks(), Band::default());
        while let Some(first) = self.0.first_entry()
            && (quick.0 + first.get().0) as f64 <= most
        {
            quick.merge(&first.remove());
        }
        if quick.0 > 0 {
            self.0.insert(0, quick);
        }
    }

    pub fn mean(&self) -> Breakdown {
        self.slowest(1.0)
    }

    /// Of about the slowest 1%.
    pub fn tail(&self) -> Breakdown {
        self.slowest(0.01)
    }

    fn slowest(&self, share: f64) -> Breakdown {
        let (wanted, mut mean) = ((share * self.tasks()).max(1.0), Breakdown::default());
        let mut left = wanted;
        for Band(tasks, latency, spent) in self.0.values().rev().filter(|band| band.0 > 0) {
            let taken = left.min(*tasks as f64);
            let weight = taken / *tasks as f64 / wanted;
            mean.latency += *latency as f64 * weight;
            for (index, time) in spent.iter().enumerate() {
                *slot(&mut mean.spent, index) += *time as f64 * weight;
            }
            left -= taken;
        }
        mean
    }
}

impl Breakdown {
    pub fn of(&self, cause: Cause) -> Nanos {
        Nanos::round(match cause {
            Cause::Sleep => (self.latency - self.spent.iter().sum::<f64>()).max(0.0),
            _ => self.spent.get(cause.index()).copied().unwrap_or(0.0),
        })
    }

    pub fn share(&self, cause: Cause) -> f64 {
        if self.latency > 0.0 { (self.of(cause).as_f64() / self.latency).min(1.0) } else { 0.0 }
    }
}
