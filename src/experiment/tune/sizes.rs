//! The sizes of one search. A point is a value for each of them, in order.

use super::keys::Key;
use super::own_size::OwnSize;
use crate::experiment::halt::Halt;
use crate::experiment::searcher::Searcher;
use crate::experiment::trial::Trial;
use crate::plan::{Part, Pool, limits};
use crate::policy::PoolId;
use crate::profile::Profile;
use crate::workload::{Load, Stage, Workload};

/// What a later size is multiplied by, in looking for one with which an earlier size passes.
const STEPS: [f64; 6] = [4.0, 2.0, 1.3, 0.77, 0.5, 0.25];
const ROUNDS: usize = 4;

pub(super) struct Sizes<'a> {
    pub searcher: &'a Searcher<'a>,
    pub pool: &'a Pool,
    /// With none, it is the pool's own size that varies.
    pub keys: &'a [Key],
    /// The multiple of the load that has the headroom.
    pub factor: f64,
}

impl Sizes<'_> {
    pub fn count(&self) -> usize {
        self.keys.len().max(1)
    }

    pub fn part(&self, index: usize) -> Part {
        let own = if self.pool.kind.is_async() { Part::Places } else { Part::Pool };
        self.keys.get(index).map_or(own(PoolId::CANDIDATE), |key| key.part)
    }

    pub fn is_queue(&self, index: usize) -> bool {
        self.keys.get(index).is_some_and(|key| key.name == "queue")
    }

    /// Whether `least_needed` is likely to be within a few of the answer.
    pub fn has_close_guess(&self, index: usize) -> bool {
        matches!(self.searcher.plan.workload.load, Load::Trace(_)) && !self.is_queue(index)
    }

    /// Of the size that follows these values.
    pub fn bounds(&self, before: &[u32]) -> (u32, u32) {
        let (least, most) = match self.keys.get(before.len()) {
            Some(key) => key.bounds(self.searcher, self.pool, self.keys, before),
            None => OwnSize::new(self.searcher, self.pool).bounds(),
        };
        let adds_processes =
            self.searcher.plan.workload.has_commands() && !self.is_queue(before.len());
        (least, if adds_processes { most.min(limits::PROCESSES).max(least) } else { most })
    }

    /// The nearest point that is valid.
    pub fn clamped(&self, mut point: Vec<u32>) -> Vec<u32> {
        for index in 0..point.len() {
            let (least, most) = self.bounds(&point[..index]);
            point[index] = point[index].min(most).max(least);
        }
        point
    }

    /// Just more than the load keeps busy as it ends, or a trace while it is busy.
    pub fn least_needed(&self, index: usize) -> u32 {
        let plan = self.searcher.plan;
        let replayed = busy_rate(&plan.workload).map(|rate| Stage { rate, ..<_>::default() });
        let Some(stage) = plan.workload.stages().last().or(replayed.as_ref()) else { return 1 };
        let seconds = match self.part(index) {
            Part::Places(_) if replayed.is_some() => plan.workload.mean_demand().work(),
            Part::Places(_) => plan.workload.mean_demand_in(stage).work(),
            part => plan.seconds_of(self.pool, part, stage),
        };
        let busy = stage.rate * self.factor * seconds;
        if busy.is_finite() { (busy as u32).saturating_add(1) } else { 1 }
    }

    pub fn settings(&self, point: &[u32]) -> Vec<String> {
        self.keys.iter().zip(point).map(|(key, value)| format!("{}={value}", key.path)).collect()
    }

    pub fn profile(&self, point: &[u32]) -> Result<Profile, Halt> {
        if self.keys.is_empty() {
            return OwnSize::new(self.searcher, self.pool).profile(point[0]);
        }
        let draft = self.searcher.draft.only(std::slice::from_ref(&self.pool.name));
        let mut profile = draft.with(&self.settings(point))?.profile()?;
        profile.validate(self.searcher.around)?;
        Ok(profile)
    }

    pub fn judge(&self, point: &[u32]) -> Result<Trial, Halt> {
        self.searcher.try_one(&self.profile(point)?, self.factor)
    }

    /// The point with the sizes from this one on as good as short runs can find. More can be
    /// worse, so it tries less as well: of all of them together, and of each alone.
    pub fn improved(&self, mut best: Vec<u32>, from: usize) -> Result<Vec<u32>, Halt> {
        let later = from..best.len();
        if later.is_empty() {
            return Ok(best);
        }
        let distance = |point: &[u32]| {
            self.searcher
                .try_briefly(&self.profile(point)?, self.factor)
                .map(|trial| trial.distance())
        };
        let (mut least, mut seen) = (distance(&best)?, vec![best.clone()]);
        let alone = later.clone().filter(|_| later.len() > 1).map(|index| index..index + 1);
        for _ in 0..ROUNDS {
            let before = best.clone();
            for moved in [later.clone()].into_iter().chain(alone.clone()) {
                let origin = best.clone();
                for step in STEPS {
                    let mut point = origin.clone();
                    point[moved.clone()].iter_mut().for_each(|size| *size = stepped(*size, step));
                    let point = self.clamped(point);
                    if !seen.contains(&point) {
                        seen.push(point.clone());
                        let own = distance(&point)?;
                        if own < least - 0.002 {
                            (least, best) = (own, point);
                        }
                    }
                }
            }
            if best == before {
                break;
            }
        }
        Ok(best)
    }
}

/// The rate of a trace in its busiest stretches, but for brief spikes, which gates may allow.
fn busy_rate(workload: &Workload) -> Option<f64> {
    let Load::Trace(replay) = &workload.load else { return None };
    let (length, time) = ((replay.rows().len() / 100).max(1_000), workload.mean_demand().time);
    let mut rates = Vec::from_iter(replay.rows().chunks_exact(length).map(|rows| {
        length as f64 / ((replay.due(&rows[length - 1]) - replay.due(&rows[0])).as_secs()).max(time)
    }));
    rates.sort_by(|a, b| b.total_cmp(a));
    rates.get(rates.len() / 20).copied().or(workload.replayed_rate())
}

fn stepped(size: u32, step: f64) -> u32 {
    if step > 1.0 {
        (f64::from(size.max(1)) * step).ceil() as u32
    } else {
        (f64::from(size) * step) as u32
    }
}
