//! What a rule has to go on, and the quantities that several rules share.

use std::cell::OnceCell;

use crate::measure::{ClassTally, Figures, Period, PoolUse, Run, Seen};
use crate::plan::{Part, Plan, Pool};
use crate::policy::PoolId;
use crate::workload::{Demand, Nanos, Stage};

pub struct Case<'a> {
    pub plan: &'a Plan,
    pub candidate: &'a Pool,
    pub pools: Vec<&'a Pool>,
    pub run: &'a Run,
    /// Of the requests.
    pub figures: Figures<'a>,
    by_pool: Vec<OnceCell<Figures<'a>>>,
    /// How many repeats `run` adds up.
    pub repeats: f64,
    pub demand: Demand,
    /// Found first, because several other rules depend on them.
    pub overloads: Vec<(Part, Seen)>,
}

impl<'a> Case<'a> {
    pub fn new(plan: &'a Plan, candidate: &'a Pool, run: &'a Run, repeats: usize) -> Self {
        let (figures, demand) = (Figures::of(run), plan.workload.mean_demand());
        let (pools, repeats) = (plan.pools_with(candidate), repeats as f64);
        let by_pool = pools.iter().map(|_| OnceCell::new()).collect();
        Self {
            plan,
            candidate,
            pools,
            run,
            figures,
            by_pool,
            repeats,
            demand,
            overloads: Vec::new(),
        }
    }

    pub fn pool_ids(&self) -> impl Iterator<Item = PoolId> + use<> {
        PoolId::all(self.pools.len())
    }

    pub fn used(&self, pool: PoolId) -> PoolUse {
        self.run.pool_use(pool).unwrap_or_default()
    }

    /// Of the tasks that the pool runs, children too.
    pub fn figures_of(&self, pool: PoolId) -> &Figures<'a> {
        let is_just_requests = |class: &ClassTally| {
            class.tally.counts.offered == 0 || !class.child && class.pool == pool
        };
        if pool == PoolId::CANDIDATE && self.run.classes.iter().all(is_just_requests) {
            return &self.figures;
        }
        self.by_pool[pool].get_or_init(|| Figures::of_pool(self.run, pool))
    }

    pub fn name_of(&self, part: Part) -> &str {
        match part {
            Part::Pool(PoolId::CANDIDATE) | Part::Places(PoolId::CANDIDATE) => Part::MAIN,
            Part::Pool(id) | Part::Places(id) => &self.pools[id].name,
            Part::Resource(index) => &self.run.resources[index].name,
            Part::Lock(counter) => {
                &self.run.resources[self.plan.workload.resources.len() + counter].name
            }
            Part::Cores => Part::CORES,
        }
    }

    pub fn offered(&self) -> f64 {
        self.figures.tally.counts.offered as f64
    }

    /// The service of all tasks, children too, in nanoseconds.
    pub fn all_service(&self) -> f64 {
        self.run.classes.iter().map(|class| class.tally.service.sum()).sum()
    }

    /// By Little's law: the tasks in progress in a stage, if none waits for anything.
    pub fn concurrency(&self, stage: &Stage) -> f64 {
        stage.rate * self.plan.workload.mean_demand_in(stage).work()
    }

    pub fn thread_time(&self, pool: PoolId) -> f64 {
        self.plan.seconds_of(self.candidate, Part::Pool(pool), &Stage::default())
    }

    /// How many tasks the candidate keeps going at full speed. Where they give up their thread,
    /// that is as many as `max` lets in and the threads can carry.
    pub fn workers(&self) -> f64 {
        let threads = self.run.threads.peak as f64;
        match self.candidate.kind.is_async() {
            true => (threads * self.demand.time / self.thread_time(PoolId::CANDIDATE))
                .min(self.candidate.rules.max.into())
                .max(1.0),
            false => threads,
        }
    }

    /// Whether its tasks give up their thread, and at some time `max` of them were under way.
    pub fn has_filled_max(&self, id: PoolId) -> bool {
        let pool = self.pools[id];
        pool.kind.is_async() && self.used(id).tasks_peak >= Some(pool.rules.max.into())
    }

    /// Each stage with its start and end, as far as the load ran and the pool was up.
    pub fn stages(&self) -> Vec<(&Stage, Nanos, Nanos)> {
        let mut start = Nanos::ZERO;
        let stages = self.plan.workload.stages().iter().map(|stage| {
            let end = start + stage.duration;
            (stage, std::mem::replace(&mut start, end), end.min(self.serving_end()))
        });
        stages.filter(|(_, start, end)| start < end).collect()
    }

    pub fn serving_end(&self) -> Nanos {
        let load = Nanos::round(self.run.load.as_f64() / self.repeats);
        load.min(self.plan.shutdown_at.unwrap_or(Nanos::NEVER))
    }
}

/// The most by which chance alone puts a pool behind, over this many arrivals.
pub fn by_chance(arrivals: f64) -> f64 {
    (2.0 * arrivals.sqrt()).max(10.0)
}

/// 0 if there is no whole, since JSON cannot hold an infinity.
pub fn share(part: f64, whole: f64) -> f64 {
    if whole > 0.0 { part / whole } else { 0.0 }
}

/// How many more requests arrived than ended.
pub fn growth(period: &Period) -> f64 {
    let counts = period.interval.counts;
    counts.offered as f64 - (counts.completed + counts.failures()) as f64
}
