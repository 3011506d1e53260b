//! What the searches share: one pool tried under a multiple of the load.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::ops::RangeInclusive;

use super::edge::Edge;
use super::halt::Halt;
use super::runner::{Job, Runner};
use super::shortening::shortened;
use super::trial::Trial;
use crate::measure::{Entry, Search};
use crate::plan::{Engine, Plan, Pool, limits};
use crate::profile::values::{Factor, Lasting, Tasks, Time};
use crate::profile::{Draft, Profile, Surroundings, written};
use crate::workload::{Load, Nanos};

/// Enough that a p99 near its limit is seldom misjudged, with room for chance in the arrivals.
pub(super) const TASKS: f64 = 505_000.0;
/// Enough to show that a setting is far from passing.
const BRIEF_TASKS: f64 = 40_000.0;
const MOST_IN_A_BURST: f64 = 2e6;
/// Where tasks give up their thread, nothing may stop a search short of poolbench's own limit on
/// waiting tasks, which must not pass for the pool's. So it tries no load with more than these,
/// and no more clients.
const UNDER_WAY: f64 = 100_000.0;
const REMEMBERED: usize = 16;

pub struct Searcher<'a> {
    pub runner: &'a Runner<'a>,
    pub around: &'a Surroundings,
    pub draft: &'a Draft,
    /// The profile as the user wrote it. A search keeps what that sets.
    pub given: &'a Profile,
    /// The same with its defaults filled in. Each probe is an edit of it.
    pub profile: &'a Profile,
    pub plan: &'a Plan,
    /// It tries no greater multiple of the load.
    pub max_scale: f64,
    pub latest: Latest,
}

/// The last simulated trials on the plan's own seed, since searches come back to them.
#[derive(Default)]
pub struct Latest(RefCell<VecDeque<(Profile, Trial)>>);

pub struct Found {
    /// One for each size that was varied.
    pub searches: Vec<Search>,
    /// The run at its answer, if it has one.
    pub entry: Option<Entry>,
    /// That of the run at its answer, or else of the probe that shows its obstacle.
    pub profile: Profile,
}

impl Found {
    /// The profile of all these searches: each one's pool, and what their loads have in common.
    pub fn shared_profile(all: &[Self]) -> Option<serde_json::Value> {
        let mut shared = all.first()?.profile.clone();
        let mut load = written(&shared.load);
        for Self { profile, .. } in all {
            let own = written(&profile.load);
            load.retain(|key, value| own.get(key) == Some(value));
            shared.pool.extend(profile.pool.clone());
        }
        let mut shared = written(&shared);
        shared.insert("load".into(), load.into());
        Some(shared.into())
    }
}

impl Searcher<'_> {
    pub(super) fn with_only(&self, pool: &Pool) -> Profile {
        let mut profile = self.profile.clone();
        profile.pool.retain(|name, _| *name == pool.name);
        profile
    }

    /// Tries a profile's pool on the seeds that are so many on from the plan's.
    pub(super) fn try_seeds(
        &self,
        profile: &Profile,
        seeds: RangeInclusive<u64>,
    ) -> Result<Vec<Trial>, Halt> {
        let plan = profile.clone().validate(self.around)?;
        let on_seed =
            |on| Job::each_pool(Plan { seed: self.plan.seed.wrapping_add(on), ..plan.clone() });
        match self.runner.measure(&Vec::from_iter(seeds.flat_map(on_seed))) {
            (_, Some(fault)) => Err(fault.into()),
            _ if self.runner.monitor.is_interrupted() => Err(Halt::Interrupted),
            (entries, None) => {
                Ok(entries.into_iter().map(|entry| Trial::of(entry, &plan)).collect())
            }
        }
    }

    fn try_as_it_is(&self, profile: &Profile) -> Result<Trial, Halt> {
        let mut latest = self.latest.0.borrow_mut();
        if let Some((_, known)) = latest.iter().find(|(tried, _)| tried == profile) {
            return Ok(known.clone());
        }
        let trial = self.try_seeds(profile, 0..=0)?.pop().ok_or(Halt::Interrupted)?;
        if self.plan.engine == Engine::Sim {
            latest.truncate(REMEMBERED - 1);
            latest.push_front((profile.clone(), trial.clone()));
        }
        Ok(trial)
    }

    /// Under this multiple of the load. A short run comes first, and may show that it cannot pass.
    pub(super) fn try_one(&self, profile: &Profile, factor: f64) -> Result<Trial, Halt> {
        match self.try_start(profile, factor)? {
            Some(start) if start.is_hopeless() => Ok(start),
            _ => self.try_in_full(profile, factor),
        }
    }

    pub(super) fn try_briefly(&self, profile: &Profile, factor: f64) -> Result<Trial, Halt> {
        self.try_start(profile, factor)?.map_or_else(|| self.try_in_full(profile, factor), Ok)
    }

    pub(super) fn try_in_full(&self, profile: &Profile, factor: f64) -> Result<Trial, Halt> {
        self.try_as_it_is(&self.loaded(profile, factor))
    }

    /// None unless the load is simulated, steady and long.
    fn try_start(&self, profile: &Profile, factor: f64) -> Result<Option<Trial>, Halt> {
        let mut profile = self.loaded(profile, factor);
        let plan = profile.validate(self.around)?;
        let is_steady = plan.engine == Engine::Sim && profile.load.stage.is_none();
        let load = shortened(&profile.load, &plan, BRIEF_TASKS).filter(|_| is_steady);
        load.map(|load| self.try_as_it_is(&Profile { load, ..profile })).transpose()
    }

    /// For each resource, the least multiple of the time in it with which this load fails.
    pub(super) fn resource_room(
        &self,
        profile: &Profile,
        factor: f64,
    ) -> Result<Vec<(String, Option<f64>)>, Halt> {
        let room = |name: &String| {
            let edge = Edge::above(1.0, 1.5, Search::SLOWEST, 1.04);
            let trials = edge.find(|times| {
                let mut slower = profile.clone();
                slower.resource[name].scale.get_or_insert(Factor(1.0)).0 *= times;
                self.try_one(&slower, factor)
            });
            Ok((name.clone(), trials?.lowest_failure().map(|(times, _)| *times)))
        };
        // The time of a call cannot be multiplied.
        profile.resource.keys().filter(|_| self.plan.workload.calls.is_empty()).map(room).collect()
    }

    pub(super) fn loaded(&self, profile: &Profile, factor: f64) -> Profile {
        self.lasting(profile, factor, TASKS)
    }

    /// The profile under this multiple of its load. A simulated load that was given no length
    /// gets one of so many tasks.
    pub(super) fn lasting(&self, profile: &Profile, factor: f64, tasks: f64) -> Profile {
        let mut profile = profile.clone();
        let (load, given) = (&mut profile.load, written(&self.given.load));
        load.multiply(factor);
        let lengths = ["duration", "stage", "tasks", "trace", "shutdown_at"];
        if self.plan.engine == Engine::Live || lengths.iter().any(|key| given.contains_key(*key)) {
            return profile;
        }
        let demand = self.plan.workload.mean_demand();
        let (requests, each) = ((tasks / demand.bulk()).max(1_000.0), demand.cpu + demand.sleep);
        let mut length = Nanos::ZERO;
        if let Some(rate) = load.rate {
            length = Nanos::round(requests / rate.0 * 1e9).max(each.times(20)).min(Nanos::LONGEST);
            load.duration = Some(Lasting(length));
        } else if let (Some(clients), Some(think)) = (load.clients, &load.think) {
            let rounds = (requests / f64::from(clients.0)).max(20.0);
            length = Nanos::round((each + think.mean()).as_f64() * rounds);
            (load.duration, load.tasks) =
                (None, Some(Tasks((rounds * f64::from(clients.0)) as u64)));
        }
        load.warmup = self.given.load.warmup.or(Some(Time(Nanos(length.0 / 5))));
        profile
    }

    /// The least multiple of the load that is still one, and the most within poolbench's limits.
    pub(super) fn factors(&self, pool: &Pool) -> (f64, f64) {
        let workload = &self.plan.workload;
        let counted = |count: f64, limit: f64| (1.0 / count, limit / count);
        let (least, most) = match &workload.load {
            Load::Open { .. } if pool.kind.is_async() => {
                let rate = UNDER_WAY / workload.mean_demand().time;
                (
                    0.0,
                    (rate / workload.peak_rate()).max(1.0).min(limits::RATE / workload.peak_rate()),
                )
            }
            Load::Open { .. } => (0.0, limits::RATE / workload.peak_rate()),
            Load::Closed { clients, .. } => {
                counted(f64::from(*clients), UNDER_WAY.max(f64::from(*clients)))
            }
            Load::Burst => {
                counted(workload.expected_tasks(), MOST_IN_A_BURST.max(workload.expected_tasks()))
            }
            Load::Trace(_) => (0.001, 1_000.0),
        };
        (least, most.min(self.max_scale))
    }
}
