//! How much each part was used: the pools, the resources and the cores.

use serde::{Deserialize, Serialize};

use super::gauge::{Gauge, Window};
use super::histogram::Fine;
use super::periods::Periods;
use super::tally::add;
use crate::workload::{Nanos, Resource, Total, Workload};

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Threads {
    /// The drain included.
    pub peak: u64,
    pub end: u64,
    /// The warm-up and the drain included.
    pub started: u64,
    /// Threads that the machine would not start.
    pub refused: u64,
    pub seconds: f64,
    #[serde(rename = "busy_ns")]
    pub busy: Total,
    /// A program's own executor may have had threads that ran no task, and so were not counted.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_incomplete: bool,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct PoolUse {
    pub threads: Threads,
    pub queue_peak: u64,
    /// The most tasks begun and not ended. Format 1 did not keep it.
    pub tasks_peak: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct SidePoolUse {
    pub name: String,
    /// Its most threads; none if they are unbounded.
    pub size: Option<u32>,
    pub used: PoolUse,
    /// Of its own tasks, children too. Only findings need them.
    #[serde(skip)]
    pub periods: Periods,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ResourceUse {
    pub name: String,
    pub permits: u32,
    pub held_seconds: f64,
    /// The same for each stage, if there are several.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub by_stage: Vec<StageUse>,
    /// The most holders, and the most waiters. Format 1 kept neither.
    pub used_peak: Option<u64>,
    pub queue_peak: Option<u64>,
    pub wait: Fine,
    pub timeouts: u64,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct StageUse {
    pub held_seconds: f64,
    pub seconds: f64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CoreUse {
    /// The cores, or the quota if that is less.
    pub cpus: f64,
    /// The most tasks that were computing or ready to.
    pub runnable_peak: u64,
    /// For each task that computed: how much longer that took than on a core of its own.
    pub wait: Fine,
}

/// Follows one resource's holders and waiters.
#[derive(Clone, Debug)]
pub struct Occupancy {
    window: Window,
    held: Gauge,
    queue_peak: u64,
    /// The ends of the stages, last first, that are still to come.
    stage_ends: Vec<Nanos>,
    /// From the start of the measured time to the end of each stage so far.
    totals: Vec<StageUse>,
}

impl PoolUse {
    pub(super) fn merge(&mut self, other: &Self) {
        let (ours, theirs) = (&mut self.threads, other.threads);
        (ours.peak, ours.end) = (ours.peak.max(theirs.peak), ours.end.max(theirs.end));
        add(&mut ours.started, theirs.started);
        add(&mut ours.refused, theirs.refused);
        ours.seconds += theirs.seconds;
        ours.busy += theirs.busy;
        ours.is_incomplete |= theirs.is_incomplete;
        self.queue_peak = self.queue_peak.max(other.queue_peak);
        self.tasks_peak = self.tasks_peak.max(other.tasks_peak);
    }
}

impl ResourceUse {
    pub(super) fn of(Resource { name, permits, .. }: &Resource) -> Self {
        let (held_seconds, by_stage, used_peak, queue_peak, wait, timeouts) = <_>::default();
        let (name, permits) = (name.clone(), *permits);
        Self { name, permits, held_seconds, by_stage, used_peak, queue_peak, wait, timeouts }
    }

    /// The share of its permits that were held, on average over `window`.
    pub fn use_share(&self, window: Nanos) -> Option<f64> {
        self.share(StageUse { held_seconds: self.held_seconds, seconds: window.as_secs() })
    }

    /// The stage in which that share was highest, counted from 1, with the share.
    pub fn fullest_stage(&self) -> Option<(usize, f64)> {
        let shares = (1..).zip(&self.by_stage).filter_map(|(at, it)| Some((at, self.share(*it)?)));
        // A backlog keeps it full in the stages after the one that caused it.
        shares.reduce(|best, next| if next.1 > best.1 + 0.05 { next } else { best })
    }

    fn share(&self, StageUse { held_seconds, seconds }: StageUse) -> Option<f64> {
        (seconds > 0.0).then(|| (held_seconds / seconds / f64::from(self.permits)).min(1.0))
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.held_seconds += other.held_seconds;
        merge_each(&mut self.by_stage, &other.by_stage, |ours, theirs| {
            ours.held_seconds += theirs.held_seconds;
            ours.seconds += theirs.seconds;
        });
        self.used_peak = self.used_peak.max(other.used_peak);
        self.queue_peak = self.queue_peak.max(other.queue_peak);
        self.wait.merge(&other.wait);
        add(&mut self.timeouts, other.timeouts);
    }
}

impl CoreUse {
    pub(super) fn merge(&mut self, other: &Self) {
        self.cpus = self.cpus.max(other.cpus);
        self.runnable_peak = self.runnable_peak.max(other.runnable_peak);
        self.wait.merge(&other.wait);
    }
}

impl Occupancy {
    pub fn new(workload: &Workload) -> Self {
        let (window, mut end) = (Window::of(workload), workload.warmup);
        let stages = workload.stages().iter().filter(|_| workload.stages().len() > 1);
        let mut stage_ends = Vec::from_iter(stages.map(|stage| {
            end += stage.duration;
            end
        }));
        stage_ends.reverse();
        Self { window, held: Gauge::new(window), queue_peak: 0, stage_ends, totals: Vec::new() }
    }

    pub fn set(&mut self, now: Nanos, held: u32, waiting: usize) {
        while let Some(end) = self.stage_ends.pop_if(|end| *end <= now) {
            self.end_stage(end);
        }
        self.held.set(now, held.into());
        if now >= self.window.start {
            self.queue_peak = self.queue_peak.max(waiting as u64);
        }
    }

    #[cold]
    fn end_stage(&mut self, end: Nanos) {
        let (held_seconds, seconds) =
            (self.held.totals(end).0, (end - self.window.start).as_secs());
        self.totals.push(StageUse { held_seconds, seconds });
    }

    /// The run ended at `end`.
    pub fn finish(mut self, end: Nanos, used: &mut ResourceUse) {
        self.set(end, self.held.value as u32, 0);
        if !self.stage_ends.is_empty() {
            self.end_stage(end);
        }
        let mut before = StageUse { held_seconds: 0.0, seconds: 0.0 };
        used.by_stage = Vec::from_iter(self.totals.iter().map(|&total| {
            let StageUse { held_seconds, seconds } = std::mem::replace(&mut before, total);
            StageUse {
                held_seconds: total.held_seconds - held_seconds,
                seconds: total.seconds - seconds,
            }
        }));
        let (held_seconds, peak) = self.held.totals(end);
        (used.held_seconds, used.used_peak) = (held_seconds, Some(peak));
        used.queue_peak = Some(self.queue_peak);
    }
}

/// Merges lists that name the same things in the same order.
pub(super) fn merge_each<T: Clone>(ours: &mut Vec<T>, theirs: &[T], merge: impl Fn(&mut T, &T)) {
    ours.iter_mut().zip(theirs).for_each(|(ours, theirs)| merge(ours, theirs));
    ours.extend(theirs.iter().skip(ours.len()).cloned());
}
