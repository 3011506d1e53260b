//! Simulates a fitted profile at the recorded load, and sets its times beside the recorded ones.

use super::class::Class;
use super::compose::{self, Tree};
use super::error::Error;
use super::model::Model;
use super::step;
use crate::measure::{Entry, Figures, Monitor, Run};
use crate::plan::{FindingId, Metric, Phase, Plan, Statistic};
use crate::profile::{Draft, Surroundings, written};
use crate::workload::Nanos;
use crate::{sim, verdict};

/// The mean, the median and p99, each with the samples from which it is judged. Then p95, which
/// is not shown, but reveals a wrong tail where the samples are too few for p99.
const STATISTICS: [(Statistic, f64); 4] = [
    (Statistic::Mean, 200.0),
    (Statistic::Percentile(0.5), 200.0),
    (Statistic::Percentile(0.99), 1_000.0),
    (Statistic::Percentile(0.95), 200.0),
];
pub const TOLERANCE: f64 = 0.15;
/// Of a live run's load, which is short.
const REPEATS: u32 = 5;
const FLOOR: Nanos = Nanos::millis(1);
/// Enough of the rarest task that is judged, within these bounds for all.
const SIMULATED: f64 = 3_000.0;
const ALL_SIMULATED: (f64, f64) = (20_000.0, 300_000.0);
/// Requests with thousands of steps are fewer, so that the check stays short.
const SIMULATED_STEPS: f64 = 10_000_000.0;

pub struct Comparison {
    pub task: String,
    pub samples: u64,
    pairs: [Pair; 4],
    /// The settings do not keep up with the recorded load, which the server's own times hide.
    pub is_overloaded: bool,
}

#[derive(Clone, Copy)]
pub struct Pair {
    pub recorded: Option<Nanos>,
    pub simulated: Option<Nanos>,
    pub is_judged: bool,
}

impl Pair {
    /// By what share the simulated time is off, if that counts.
    fn miss(self) -> f64 {
        match (self.recorded.filter(|_| self.is_judged), self.simulated) {
            (None, _) => 0.0,
            (Some(_), None) => f64::INFINITY,
            (Some(recorded), Some(simulated)) => {
                let error = recorded.max(simulated) - recorded.min(simulated);
                if error > FLOOR { error.as_f64() / recorded.as_f64() } else { 0.0 }
            }
        }
    }

    /// The simulated times that are just within the tolerance of this recorded one.
    pub fn simulated_limits(recorded: Nanos) -> [Nanos; 2] {
        let slack = Nanos::round(recorded.as_f64() * TOLERANCE).max(FLOOR);
        [recorded - slack, recorded + slack]
    }

    /// The recorded times of which this simulated one is just within the tolerance.
    pub fn recorded_limits(simulated: Nanos) -> [Nanos; 2] {
        let off_by = |share: f64| Nanos::round(simulated.as_f64() / (1.0 + share));
        [off_by(TOLERANCE).min(simulated - FLOOR), off_by(-TOLERANCE).max(simulated + FLOOR)]
    }

    pub fn is_off(self) -> bool {
        self.miss() > TOLERANCE
    }
}

impl Comparison {
    /// The mean, p50 and p99.
    pub fn shown(&self) -> &[Pair] {
        &self.pairs[..3]
    }

    pub fn is_off(&self) -> bool {
        self.is_overloaded || self.shown().iter().any(|pair| pair.is_off())
    }

    pub(super) fn miss(&self) -> f64 {
        self.pairs.iter().map(|pair| pair.miss()).fold(0.0, f64::max)
    }
}

pub struct Checker<'a> {
    pub around: &'a Surroundings,
    pub monitor: &'a Monitor,
}

impl Checker<'_> {
    pub(super) fn plan(&self, profile: &Tree) -> Result<Plan, Error> {
        Ok(Draft::new(Some(compose::file(profile)), &[])?.plan(self.around)?)
    }

    /// One for each class on each pool that was measured under the profile's load.
    pub(super) fn compare_runs(
        &self,
        profile: &Tree,
        entries: &[Entry],
    ) -> Result<Vec<Comparison>, Error> {
        let (plan, mut comparisons) = (self.plan(profile)?, Vec::new());
        for pool in &plan.pools {
            let Some(entry) = entries.iter().find(|it| it.pool.name == pool.name) else { continue };
            let repeats =
                Vec::from_iter((0..REPEATS).map(|at| sim::run(&plan, pool, at, self.monitor)));
            let (recorded, simulated) = (entry.total(), Run::total(&repeats));
            let simulated = Figures::by_task(&simulated);
            for (task, recorded) in Figures::by_task(recorded) {
                let simulated = simulated.iter().find(|(name, _)| *name == task);
                let samples = recorded.tally.service.finished.len();
                let pairs = STATISTICS.map(|(statistic, least)| {
                    let read =
                        |it: &Figures| it.read(Metric::Time(Phase::Service, statistic)).time();
                    let (recorded, simulated) =
                        (read(&recorded), simulated.and_then(|it| read(&it.1)));
                    Pair { recorded, simulated, is_judged: samples as f64 >= least }
                });
                comparisons.push(Comparison {
                    task: format!("{task} on {}", entry.label()),
                    samples,
                    pairs,
                    is_overloaded: false,
                });
            }
        }
        Ok(comparisons)
    }

    /// One for each class, on the first pool.
    pub(super) fn compare(&self, profile: &Tree, model: &Model) -> Result<Vec<Comparison>, Error> {
        let judged = model.classes.iter().filter(|class| class.requests >= STATISTICS[0].1);
        let rarest = judged.map(|class| class.share).fold(1.0, f64::min);
        let requests = (SIMULATED / rarest).clamp(ALL_SIMULATED.0, ALL_SIMULATED.1);
        let mut steps = 0.0;
        for class in &model.classes {
            step::visit(&class.steps, class.share, &mut |_, often| steps += often);
        }
        let requests = requests.min(SIMULATED_STEPS / steps);
        let mut profile = profile.clone();
        profile["load"] = written(&compose::load(&model.load, Some(requests))).into();
        profile["engine"] = "sim".into();
        let plan = self.plan(&profile)?;
        let run = sim::run(&plan, &plan.pools[0], 0, self.monitor);

        let findings = verdict::findings(&plan, &plan.pools[0], &run, 1);
        let is_overloaded =
            findings.iter().any(|it| FindingId::Overloaded.covers(it.id) && !it.is_passing());

        // A server starts its clock when a thread takes the request.
        let phase = if model.is_from_client { Phase::Latency } else { Phase::Service };
        let simulated = Figures::by_task(&run);
        let compare = |class: &Class| {
            let figures = simulated.iter().find(|(name, _)| *name == class.name);
            let pairs = STATISTICS.map(|(statistic, least)| {
                let recorded = match statistic {
                    Statistic::Percentile(share) => {
                        class.has_percentiles.then(|| class.took.percentile(share))
                    }
                    _ => Some(class.took.mean()),
                };
                Pair {
                    recorded: recorded.map(|micros| Nanos::round(1e3 * micros)),
                    simulated: figures
                        .and_then(|(_, it)| it.read(Metric::Time(phase, statistic)).time()),
                    is_judged: class.requests >= least && class.failing < 1.0 && recorded.is_some(),
                }
            });
            Comparison {
                task: class.name.clone(),
                samples: class.requests as u64,
                pairs,
                is_overloaded,
            }
        };
        Ok(model.classes.iter().map(compare).collect())
    }
}
