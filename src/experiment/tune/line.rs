//! Finds the least value of one size that passes, given the sizes before it.

use std::collections::BTreeMap;

use super::sizes::Sizes;
use crate::experiment::confirmation::{Confirmation, Rigour};
use crate::experiment::halt::Halt;
use crate::experiment::trial::Trial;
use crate::measure::Figures;
use crate::plan::{Metric, Part};

pub(super) struct Line<'a> {
    sizes: &'a Sizes<'a>,
    index: usize,
    bounds: (u32, u32),
    /// The later sizes are the best that it knows.
    point: Vec<u32>,
    /// For each value, its point with a trial that failed, or else the one with headroom.
    pub tried: BTreeMap<u32, (Vec<u32>, Trial)>,
    pub fresh_seeds: u32,
}

impl<'a> Line<'a> {
    pub fn new(sizes: &'a Sizes, index: usize, point: Vec<u32>) -> Self {
        let bounds = sizes.bounds(&point[..index]);
        Self { sizes, index, bounds, point, tried: BTreeMap::new(), fresh_seeds: 0 }
    }

    /// It must pass on the plan's seed and on fresh ones.
    pub fn find_least(&mut self) -> Result<Option<u32>, Halt> {
        let ((least, most), known) = (self.bounds, self.point[self.index]);
        let found =
            if self.index > 0 && self.passes(known)? { Some(known) } else { self.find_any()? };
        let Some(high) = found else { return Ok(None) };
        let high = self.bisect(least, high, Self::passes)?;
        let up = |&value: &u32| (value < most).then(|| (value + 1 + (value - high) / 4).min(most));
        // The line before this one confirmed the value that it left.
        let values = std::iter::successors(Some(high), up).take(24);
        let values = values.take_while(|value| self.index == 0 || high > known || *value < known);
        for value in Vec::from_iter(values.chain((self.index > 0).then_some(known))) {
            if self.is_confirmed(value)? {
                let value = self.bisect(high.min(value), value, Self::is_confirmed)?;
                return self.passes(value.saturating_add(1).min(most)).map(|_| Some(value));
            }
        }
        Ok(None)
    }

    /// The least value that holds, from `least` or the last that failed, up to one that does.
    fn bisect(
        &mut self,
        least: u32,
        mut high: u32,
        holds: fn(&mut Self, u32) -> Result<bool, Halt>,
    ) -> Result<u32, Halt> {
        let failed = self.tried.range(..high).rfind(|(_, (_, trial))| !trial.passed());
        let mut low = failed.map_or(least, |(value, _)| least.max(value + 1));
        while low < high {
            let middle = low.midpoint(high);
            if holds(self, middle)? { high = middle } else { low = middle + 1 }
        }
        Ok(high)
    }

    fn passes(&mut self, value: u32) -> Result<bool, Halt> {
        if !self.tried.contains_key(&value) {
            let mut point = self.point.clone();
            point[self.index] = value;
            point = self.sizes.clamped(point);
            let mut trial = self.sizes.judge(&point)?;
            if !trial.passed() && !trial.short_parts.contains(&self.sizes.part(self.index)) {
                let better = self.sizes.improved(point.clone(), self.index + 1)?;
                if better != point {
                    (trial, point) = (self.sizes.judge(&better)?, better);
                    self.point.clone_from(&point);
                }
            }
            self.tried.insert(value, (point, trial));
        }
        Ok(self.tried[&value].1.passed())
    }

    /// The later sizes may be only just enough, so a failure gets one more try with the best.
    fn is_confirmed(&mut self, value: u32) -> Result<bool, Halt> {
        if !self.passes(value)? {
            return Ok(false);
        }
        let point = self.tried[&value].0.clone();
        let Some(failure) = self.doubt(&point)? else { return Ok(true) };
        let better = self.sizes.improved(point.clone(), self.index + 1)?;
        let mut outcome = (point, failure);
        if better != outcome.0 && self.doubt(&better)?.is_none() {
            outcome = (better.clone(), self.sizes.judge(&better)?);
        }
        self.tried.insert(value, outcome);
        Ok(self.tried[&value].1.passed())
    }

    /// A trial on a fresh seed that fails, with headroom or without.
    fn doubt(&mut self, point: &[u32]) -> Result<Option<Trial>, Halt> {
        let (Sizes { searcher, factor, .. }, profile) = (self.sizes, self.sizes.profile(point)?);
        let with_headroom = (*factor > 1.0).then_some((*factor, Rigour::Usual));
        for (turn, (factor, rigour)) in
            with_headroom.into_iter().chain([(1.0, Rigour::Strict)]).enumerate()
        {
            match searcher.confirm(&profile, factor, rigour)? {
                Confirmation::Fails(trial) => return Ok(Some(*trial)),
                Confirmation::Holds { seeds } if turn == 0 => self.fresh_seeds = seeds,
                Confirmation::Holds { .. } => {}
            }
        }
        Ok(None)
    }

    /// Any value that passes. More can be worse, so it climbs in small steps, then looks below,
    /// and last closes in on the value that came nearest.
    fn find_any(&mut self) -> Result<Option<u32>, Halt> {
        let (least, most) = self.bounds;
        let start = self.sizes.least_needed(self.index).min(most).max(least);
        if self.sizes.has_close_guess(self.index)
            && let Some(value) = self.near(start)?
        {
            return Ok(Some(value));
        }
        let up = |&value: &u32| (value < most).then(|| (value + 1 + value / 4).min(most));
        for value in std::iter::successors(Some(start), up) {
            if self.passes(value)? {
                return Ok(Some(value));
            } else if self.is_past_helping(value) {
                break;
            }
        }
        let down =
            |&value: &u32| (value > least).then(|| (value / 3 * 2 + value % 3 / 2).max(least));
        for value in std::iter::successors(Some(start), down) {
            if self.passes(value)? {
                return Ok(Some(value));
            }
        }
        while let Some(value) = self.beside_nearest() {
            if self.passes(value)? {
                return Ok(Some(value));
            }
        }
        Ok(None)
    }

    /// The least value that passes, of a few next to a guess. That spares a bisection from afar.
    fn near(&mut self, guess: u32) -> Result<Option<u32>, Halt> {
        let (least, most) = self.bounds;
        if self.passes(guess)? {
            let mut lowest = guess;
            for value in [1, 3, 7].map(|step| guess.saturating_sub(step).max(least)) {
                if !self.passes(value)? {
                    break;
                }
                lowest = value;
            }
            return Ok(Some(lowest));
        }
        if self.tried[&guess].1.is_hopeless() {
            return Ok(None);
        }
        for value in [1, 3].map(|step| guess.saturating_add(step).min(most)) {
            if self.passes(value)? {
                return Ok(Some(value));
            }
        }
        Ok(None)
    }

    /// Whether the trial shows that a still higher value would change nothing.
    fn is_past_helping(&self, value: u32) -> bool {
        let (part, (_, trial)) = (self.sizes.part(self.index), &self.tried[&value]);
        let run = trial.entry.total();
        let measured = part.pool().map_or(part, Part::Pool);
        let figures = Figures::by_part(run).into_iter().find(|(_, it)| it.part == measured);
        let read =
            |metric| figures.as_ref().and_then(|(_, it)| it.read(metric).value()).unwrap_or(0.0);
        let is_queue = self.sizes.is_queue(self.index);
        let peak = match part {
            _ if is_queue => read(Metric::QueuePeak),
            Part::Pool(_) | Part::Places(_) => read(Metric::TasksPeak),
            _ => read(Metric::UsedPeak),
        };
        // A whole step of the climb below it, since a nearer value would show too little gain.
        let before = self.tried.range(..value - value.saturating_sub(1) / 5).next_back();
        let before = before.map(|(_, (_, trial))| trial.distance());
        // Threads that stay idle still help a gate on `busy`.
        let is_gaining = before.is_none_or(|before| trial.distance() < 0.99 * before);
        // A worker that steals has any number of tasks under way.
        let is_idle = matches!(part, Part::Pool(_))
            && read(Metric::Refused) == 0.0
            && read(Metric::BusyPercent) < 25.0
            && read(Metric::QueuePeak).max(16.0) < value.into();
        let is_other = |short: &Part| {
            (*short != part || is_queue)
                && (self.index + 1..self.sizes.count())
                    .all(|later| self.sizes.part(later) != *short)
        };
        !is_gaining && (peak < value.into() || is_idle) || trial.short_parts.iter().any(is_other)
    }

    /// The value that came nearest to passing. Of those that did about as well, the smallest.
    pub fn nearest(&self) -> Option<u32> {
        let trials = self.tried.iter().map(|(value, (_, trial))| (*value, trial));
        let least = trials.clone().map(|(_, trial)| trial.distance()).reduce(f64::min)?;
        match trials.clone().find(|(_, trial)| trial.distance() <= least + 0.002)? {
            // When all are overloaded, the largest shows what the limit really is.
            (_, trial) if trial.is_overloaded() => self.tried.keys().next_back().copied(),
            (value, _) => Some(value),
        }
    }

    /// The middle of a gap on either side of the nearest value.
    fn beside_nearest(&self) -> Option<u32> {
        let best = self.nearest().filter(|best| self.tried[best].1.distance() < 2.0)?;
        let below = self.tried.range(..best).next_back().map(|(value, _)| *value);
        let above = self.tried.range(best..).nth(1).map(|(value, _)| *value);
        let widest = below.into_iter().chain(above).max_by_key(|other| other.abs_diff(best))?;
        (widest.abs_diff(best) > 1).then(|| widest.midpoint(best))
    }
}
