//! What the searches share: one pool tried under a multiple of the load, and held to the gates.

use std::sync::Arc;

use super::{Job, Lab};
use crate::measure::words::percent;
use crate::measure::{Entry, Figures, Probe, Reading, Search};
use crate::plan::{Drain, Engine, FindingId, Metric, Phase, Plan, Pool, Statistic, limits};
use crate::policy::Reject;
use crate::verdict;
use crate::workload::{Load, Nanos, TraceRow};

/// Enough that a p99 near its limit is seldom misjudged, with room for chance in the arrivals.
const TASKS: f64 = 505_000.0;

pub struct Quest<'a> {
    pub lab: &'a Lab<'a>,
    pub plan: &'a Plan,
    /// The user gave these, so the search keeps them.
    pub keeps_duration: bool,
    pub keeps_warmup: bool,
}

/// A search, and the run at its answer if it has one.
pub type Found = (Search, Option<Entry>);

/// Why a search ends early.
pub(super) enum Halt {
    Interrupted,
    Fault(String),
}

impl Halt {
    /// An interrupt is no error, only no answer.
    pub fn settle<T>(outcome: Result<T, Self>) -> Result<Option<T>, String> {
        match outcome {
            Ok(found) => Ok(Some(found)),
            Err(Self::Interrupted) => Ok(None),
            Err(Self::Fault(fault)) => Err(fault),
        }
    }
}

pub(super) struct Trial {
    pub entry: Entry,
    pub failure: Option<String>,
    /// How far past its limit the worst gate is, as a share of the limit.
    pub shortfall: f64,
}

impl Trial {
    pub fn passed(&self) -> bool {
        self.failure.is_none()
    }

    fn of(job: &Job, entry: Entry) -> Self {
        let checks = verdict::check(&entry.gates, &entry.total(), &entry.findings);
        let failed = || checks.iter().filter(|check| !check.passed);
        let finding = entry.findings.iter().find(|finding| finding.id == FindingId::Overloaded);
        let overloaded = finding.map(|finding| match finding.seen.split_once(", work ") {
            Some((when, _)) => format!("overloaded {}", when.to_lowercase()),
            None => "overloaded".into(),
        });
        let overloaded = overloaded
            .or_else(|| is_unsustainable(job).then(|| "overloaded in the long run".into()));
        let failure =
            entry.doubt.clone().or(overloaded).or(failed().next().map(|check| check.summary()));
        let shortfall =
            failed().map(|check| check.margin.map_or(1e9, |margin| -margin)).fold(0.0, f64::max);
        Self { entry, failure, shortfall }
    }

    pub fn probe(&self, value: f64) -> Probe {
        let total = self.entry.total();
        let figures = Figures::of(&total);
        let (p99, counts) = (figures.read(Metric::P99), figures.tally.counts);
        Probe {
            value,
            failure: self.failure.clone(),
            p99: p99.time(),
            p99_is_bound: matches!(p99, Reading::AtLeast(_)),
            throughput: figures.read(Metric::Throughput).value(),
            offered: counts.offered,
            lost: counts.lost(),
        }
    }

    /// What keeps the pool from passing, even here.
    pub fn obstacle(&self) -> String {
        let total = self.entry.total();
        let checks = verdict::check(&self.entry.gates, &total, &self.entry.findings);
        let failed: Vec<_> =
            checks.iter().filter(|check| !check.passed).map(|c| c.summary()).collect();
        let failure = if failed.is_empty() {
            self.failure.clone().unwrap_or_default()
        } else {
            failed.join(", ")
        };
        let p99 = |phase| Figures::of(&total).read(Metric::Time(phase, Statistic::P99));
        let used = total
            .resources
            .iter()
            .filter_map(|used| Some((&used.name, used.use_share(total.window)?)));
        let cause = match (self.entry.findings.first(), used.max_by(|a, b| a.1.total_cmp(&b.1))) {
            (Some(finding), _) => format!("{}: {}", finding.id.name(), finding.seen),
            (None, Some((name, share))) if share >= 0.9 => {
                format!("`{name}` is {} in use.", percent(share))
            }
            _ => format!(
                "At p99 the tasks themselves take {}, and wait {}.",
                p99(Phase::Service),
                p99(Phase::Wait)
            ),
        };
        format!("{failure}. {cause}")
    }
}

impl Quest<'_> {
    /// Tries a pool under each of these: a multiple of the load, and how many seeds on.
    pub(super) fn try_all(&self, pool: &Pool, cases: &[(f64, u64)]) -> Result<Vec<Trial>, Halt> {
        let job = |&(factor, seeds_on): &(f64, u64)| {
            let seed = self.plan.seed.wrapping_add(seeds_on);
            let plan = Plan { seed, ..self.sized(scaled(self.plan, factor)) };
            Job { plan: Arc::new(plan), pool: pool.clone(), point: Vec::new(), position: 0 }
        };
        let jobs: Vec<Job> = cases.iter().map(job).collect();
        let entries = self.lab.measure(&jobs).map_err(Halt::Fault)?;
        if self.lab.watch.is_interrupted() {
            return Err(Halt::Interrupted);
        }
        Ok(jobs.iter().zip(entries).map(|(job, entry)| Trial::of(job, entry)).collect())
    }

    pub(super) fn try_one(&self, pool: &Pool, factor: f64) -> Result<Trial, Halt> {
        self.try_all(pool, &[(factor, 0)])?.pop().ok_or(Halt::Interrupted)
    }

    /// A simulated load that was given no length gets one of enough tasks to decide on.
    fn sized(&self, mut plan: Plan) -> Plan {
        if self.keeps_duration || plan.engine == Engine::Live {
            return plan;
        }
        let workload = &mut plan.workload;
        let demand = workload.mean_demand();
        let (requests, each) = ((TASKS / demand.tasks).max(1_000.0), demand.cpu + demand.sleep);
        let duration = match &mut workload.load {
            Load::Open { stages, .. } => {
                let duration = Nanos::round(requests / stages[0].rate * 1e9).max(each.times(20));
                stages[0].duration = duration.min(Nanos::LONGEST);
                workload.duration = Some(stages[0].duration);
                stages[0].duration
            }
            Load::Closed { clients, think } => {
                let rounds = (requests / f64::from(*clients)).max(20.0);
                (workload.duration, workload.tasks) =
                    (None, Some((rounds * f64::from(*clients)) as u64));
                if plan.drain == Drain::Proportional {
                    plan.drain = Drain::WhileProgress;
                }
                Nanos::round((each + think.mean()).as_f64() * rounds)
            }
            Load::Burst | Load::Trace(_) => return plan,
        };
        if !self.keeps_warmup {
            workload.warmup = Nanos(duration.0 / 5);
        }
        plan
    }

    /// The largest multiple of the load that stays within poolbench's limits.
    pub(super) fn largest_factor(&self) -> f64 {
        let workload = &self.plan.workload;
        match &workload.load {
            Load::Open { .. } => limits::RATE / workload.peak_rate(),
            Load::Closed { clients, .. } => f64::from(limits::CLIENTS) / f64::from(*clients),
            Load::Burst => limits::BURST as f64 / workload.expected_tasks(),
            Load::Trace(_) => 1_000.0,
        }
    }
}

/// Whether a steady load asks for more thread time or CPU than there is. A short run can hide that.
fn is_unsustainable(Job { plan, pool, .. }: &Job) -> bool {
    let (workload, machine) = (&plan.workload, plan.machine);
    let [stage] = workload.stages() else { return false };
    let weights = workload.weights_in(stage);
    let classes = workload.classes.iter().zip(&weights).zip(plan.routes(pool));
    let own = classes.filter(|(_, pool)| *pool == 0).map(|((class, weight), _)| {
        let demand = class.own_demand();
        weight * (demand.cpu + demand.sleep).as_secs()
    });
    let busy = stage.rate * own.sum::<f64>() / weights.iter().sum::<f64>();
    let callers = if pool.rules.reject == Reject::CallerRuns { plan.submitters } else { 0 };
    busy > f64::from(pool.reachable_threads()) + f64::from(callers)
        || stage.rate * workload.mean_demand().cpu.as_secs() > machine.cpus()
}

/// The plan under this multiple of its load.
fn scaled(plan: &Plan, factor: f64) -> Plan {
    let mut plan = plan.clone();
    let workload = &mut plan.workload;
    // Six digits, so that 450 times 1.2 is 540.
    let times = |value: f64| format!("{:.5e}", value * factor).parse().unwrap_or(value * factor);
    match &mut workload.load {
        _ if factor == 1.0 => {}
        Load::Open { stages, .. } => {
            stages.iter_mut().for_each(|stage| stage.rate = times(stage.rate))
        }
        Load::Closed { clients, .. } => *clients = times(f64::from(*clients)).ceil() as u32,
        Load::Burst => {
            workload.tasks = workload.tasks.map(|tasks| times(tasks as f64).ceil() as u64)
        }
        Load::Trace(rows) => {
            let sooner = |time: Nanos| Nanos::round(time.as_f64() / factor);
            *rows =
                Arc::new(rows.iter().map(|row| TraceRow { at: sooner(row.at), ..*row }).collect());
            workload.warmup = sooner(workload.warmup);
        }
    }
    plan
}
