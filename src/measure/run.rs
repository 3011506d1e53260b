//! What one run of one pool measured. Both engines give this, and repeats merge into it.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::calls::CallTally;
use super::causes::Causes;
use super::deadlock::Deadlock;
use super::histogram::Fine;
use super::parts::{CoreUse, PoolUse, ResourceUse, SidePoolUse, Threads, merge_each};
use super::periods::Periods;
use super::tally::{Tally, add};
use super::timeline::Timeline;
use crate::plan::FindingId;
use crate::policy::PoolId;
use crate::workload::{Nanos, Program, Step, Total};

/// Unless it says otherwise, a figure covers the measured time.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Run {
    /// The CSV's figures, for other programs to read. poolbench works from the rest.
    pub figures: serde_json::Value,
    /// Those of this repeat alone.
    pub findings: Vec<FindingId>,
    /// The measured time; with `tasks` or a trace, up to the end of the run.
    #[serde(rename = "window_ns")]
    pub window: Nanos,
    /// What throughput is divided by: the window, or until the last request ended.
    #[serde(rename = "serving_ns")]
    pub serving: Nanos,
    /// From the start of the measured time to the end of the load.
    #[serde(rename = "load_ns")]
    pub load: Nanos,
    /// Each class twice: as requests, then as children.
    pub classes: Vec<ClassTally>,
    pub lag: Fine,
    /// How long requests waited because every submitter was running a task or blocked.
    pub stalls: Fine,
    /// These three are the candidate's [`PoolUse`].
    pub threads: Threads,
    pub queue_peak: u64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tasks_peak: Option<u64>,
    #[serde(rename = "cpu_ns")]
    pub cpu: Total,
    #[serde(rename = "throttled_ns")]
    pub throttled: Nanos,
    /// The longest that the whole process stood still.
    #[serde(rename = "frozen_ns")]
    pub frozen: Nanos,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub side_pools: Vec<SidePoolUse>,
    pub resources: Vec<ResourceUse>,
    #[serde(default)]
    pub cores: CoreUse,
    pub counters: Vec<CounterTally>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<CallTally>,
    pub list: Option<ListUse>,
    pub shutdown: Option<ShutdownTally>,
    #[serde(rename = "deadlock_data")]
    pub deadlock: Option<Deadlock>,
    /// A cycle of waits that only a timeout ends.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub circular_wait: Option<Deadlock>,
    pub timeline: Timeline,
    /// Those of a closed loop.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub clients: Option<u64>,
    /// After an interrupt: tasks that fell due from here on, and were never sent, are not counted.
    #[serde(rename = "uncounted_from_ns", default, skip_serializing_if = "Option::is_none")]
    pub uncounted_from: Option<Nanos>,
    /// Only findings need them.
    #[serde(skip)]
    pub periods: Periods,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ClassTally {
    pub name: String,
    pub child: bool,
    /// The pool that runs it.
    #[serde(default)]
    pub pool: PoolId,
    pub tally: Tally,
    /// Of the tasks that did not fail, and of those that did.
    #[serde(default, skip_serializing_if = "Causes::is_empty")]
    pub causes: Causes,
    #[serde(default, skip_serializing_if = "Causes::is_empty")]
    pub failed_causes: Causes,
}

/// Over the whole run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CounterTally {
    pub name: String,
    /// The classes that increment it.
    pub classes: Vec<String>,
    pub increments: u64,
    /// As read back at the end.
    pub value: u64,
}

/// The list that tasks travel through.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct ListUse {
    pub peak: u64,
    /// Its depth times the seconds that it held.
    pub seconds: f64,
    /// The tasks still in it at the end.
    pub left: u64,
}

/// What became of all tasks, children and the warm-up's too, from the shutdown on.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct ShutdownTally {
    pub finished: u64,
    pub interrupted: u64,
    pub never_started: u64,
    pub refused: u64,
}

impl CounterTally {
    /// From each counter's finished increments and its value.
    pub fn of_all(program: &Program, counters: Vec<(u64, u64)>) -> Vec<Self> {
        let tally = |(counter, (increments, value)): (usize, _)| {
            let is_ours =
                |step: &Step| matches!(step, Step::Increment { counter: c, .. } if *c == counter);
            let classes = program.workload.classes.iter();
            let classes = classes.filter(|class| class.all_steps().into_iter().any(is_ours));
            let classes = classes.map(|class| class.name.clone()).collect();
            Self { name: program.workload.counters[counter].clone(), classes, increments, value }
        };
        counters.into_iter().enumerate().map(tally).collect()
    }

    pub fn lost(&self) -> u64 {
        self.increments.saturating_sub(self.value)
    }
}

impl Run {
    pub fn total(repeats: &[Self]) -> Cow<'_, Self> {
        let Some((first, rest)) = repeats.split_first() else { return Cow::Owned(Self::default()) };
        let mut total = Cow::Borrowed(first);
        rest.iter().for_each(|repeat| total.to_mut().merge(repeat));
        if let Cow::Owned(total) = &mut total {
            total.pack_histograms();
        }
        total
    }

    /// Counts and times add up, histograms merge, and peaks take the maximum.
    pub fn merge(&mut self, other: &Self) {
        self.window += other.window;
        self.serving += other.serving;
        self.load += other.load;
        merge_each(&mut self.classes, &other.classes, |ours, theirs| {
            ours.tally.merge(&theirs.tally);
            ours.causes.merge(&theirs.causes);
            ours.failed_causes.merge(&theirs.failed_causes);
        });
        self.lag.merge(&other.lag);
        self.stalls.merge(&other.stalls);
        let Self { threads, queue_peak, tasks_peak, .. } = *other;
        self.add_pool_use(PoolId::CANDIDATE, &PoolUse { threads, queue_peak, tasks_peak });
        merge_each(&mut self.side_pools, &other.side_pools, |ours, theirs| {
            ours.used.merge(&theirs.used);
            ours.periods.merge(&theirs.periods);
        });
        self.cores.merge(&other.cores);
        self.cpu += other.cpu;
        self.throttled += other.throttled;
        self.frozen = self.frozen.max(other.frozen);
        merge_each(&mut self.resources, &other.resources, ResourceUse::merge);
        merge_each(&mut self.counters, &other.counters, |ours, theirs| {
            add(&mut ours.increments, theirs.increments);
            add(&mut ours.value, theirs.value);
        });
        merge_each(&mut self.calls, &other.calls, CallTally::merge);
        if let Some(theirs) = other.list {
            let ours = self.list.get_or_insert_default();
            ours.peak = ours.peak.max(theirs.peak);
            ours.seconds += theirs.seconds;
            add(&mut ours.left, theirs.left);
        }
        if let Some(theirs) = other.shutdown {
            let ours = self.shutdown.get_or_insert_default();
            add(&mut ours.finished, theirs.finished);
            add(&mut ours.interrupted, theirs.interrupted);
            add(&mut ours.never_started, theirs.never_started);
            add(&mut ours.refused, theirs.refused);
        }
        self.deadlock = self.deadlock.take().or_else(|| other.deadlock.clone());
        self.circular_wait = self.circular_wait.take().or_else(|| other.circular_wait.clone());
        self.timeline.merge(&other.timeline);
        self.clients = self.clients.into_iter().chain(other.clients).reduce(u64::saturating_add);
        self.uncounted_from = self.uncounted_from.or(other.uncounted_from);
        self.periods.merge(&other.periods);
    }

    pub fn side_pool(&self, pool: PoolId) -> Option<&SidePoolUse> {
        self.side_pools.get(pool.side()?)
    }

    pub fn pool_use(&self, pool: PoolId) -> Option<PoolUse> {
        let Self { threads, queue_peak, tasks_peak, .. } = *self;
        let own =
            (pool == PoolId::CANDIDATE).then_some(PoolUse { threads, queue_peak, tasks_peak });
        own.or_else(|| Some(self.side_pool(pool)?.used))
    }

    pub(super) fn add_pool_use(&mut self, pool: PoolId, more: &PoolUse) {
        let mut used = self.pool_use(pool).unwrap_or_default();
        used.merge(more);
        match pool.side() {
            Some(side) => self.side_pools[side].used = used,
            None => {
                PoolUse {
                    threads: self.threads,
                    queue_peak: self.queue_peak,
                    tasks_peak: self.tasks_peak,
                } = used
            }
        }
    }

    /// What a class's row is called. The children of a class that also has requests go by
    /// `NAME/child`.
    pub fn row_name(&self, class: &ClassTally) -> String {
        let is_twin =
            |c: &ClassTally| !c.child && c.name == class.name && c.tally.counts.offered > 0;
        let suffix = if class.child && self.classes.iter().any(is_twin) { "/child" } else { "" };
        format!("{}{suffix}", class.name)
    }

    /// Shrinks it, for keeping.
    pub fn pack(&mut self) {
        for class in &mut self.classes {
            class.causes.pack();
            class.failed_causes.pack();
        }
        self.pack_histograms();
    }

    fn pack_histograms(&mut self) {
        self.classes.iter_mut().for_each(|class| class.tally.pack());
        self.cores.wait.pack();
        self.resources.iter_mut().for_each(|resource| resource.wait.pack());
        self.calls.iter_mut().for_each(CallTally::pack);
        self.lag.pack();
        self.stalls.pack();
        self.timeline.pack();
        self.periods.pack();
    }
}
