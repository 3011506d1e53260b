//! The one table of metrics that every format, gate and finding reads.

use std::borrow::Cow;

use super::causes::Causes;
use super::histogram::Fine;
use super::run::{ClassTally, Run};
use super::tally::{Counts, Tally, sum};
use super::timing::{Failures, Reading, Timing};
use crate::plan::{Metric, Part, Phase, Statistic};
use crate::policy::PoolId;
use crate::workload::Nanos;

/// The figures of a run's requests, of one class of its tasks, or of one part.
#[derive(Debug)]
pub struct Figures<'a> {
    pub run: &'a Run,
    pub tally: Tally,
    pub class: Option<&'a ClassTally>,
    /// Whose threads, queue and use it gives.
    pub part: Part,
    /// The classes that `tally` adds up.
    classes: Vec<&'a ClassTally>,
}

impl<'a> Figures<'a> {
    pub fn of(run: &'a Run) -> Self {
        Self::of_classes(run, PoolId::CANDIDATE, run.classes.iter().filter(|class| !class.child))
    }

    /// Of all the tasks that it runs, children too.
    pub fn of_pool(run: &'a Run, pool: PoolId) -> Self {
        Self::of_classes(run, pool, run.classes.iter().filter(|class| class.pool == pool))
    }

    /// Each class that had tasks, by the name of its row.
    pub fn by_task(run: &'a Run) -> Vec<(String, Self)> {
        let used = run.classes.iter().filter(|class| class.tally.counts.offered > 0);
        let figures = |class: &'a ClassTally| {
            let figures = Self::of_classes(run, class.pool, [class].into_iter());
            (run.row_name(class), Self { class: Some(class), ..figures })
        };
        used.map(figures).collect()
    }

    /// The candidate, the side pools, the resources and the cores, each by its name.
    pub fn by_part(run: &'a Run) -> Vec<(String, Self)> {
        let names = [Part::MAIN].into_iter().chain(run.side_pools.iter().map(|side| &*side.name));
        let pools = names.enumerate().map(|(at, name)| (name, Self::of_pool(run, PoolId::at(at))));
        let resources = run.resources.iter().enumerate().map(|(index, used)| {
            (&*used.name, Self::of_waits(run, Part::Resource(index), &used.wait, used.timeouts))
        });
        let cores = (Part::CORES, Self::of_waits(run, Part::Cores, &run.cores.wait, 0));
        pools.chain(resources).chain([cores]).map(|(name, it)| (name.into(), it)).collect()
    }

    fn of_classes(run: &'a Run, pool: PoolId, all: impl Iterator<Item = &'a ClassTally>) -> Self {
        let (classes, mut tally) = (Vec::from_iter(all), Tally::default());
        classes.iter().for_each(|class| tally.merge(&class.tally));
        tally.timings().into_iter().for_each(Timing::open);
        Self { run, tally, class: None, part: Part::Pool(pool), classes }
    }

    fn of_waits(run: &'a Run, part: Part, waits: &Fine, rejected: u64) -> Self {
        let wait = Timing { finished: waits.clone(), ..Timing::default() };
        let counts = Counts { offered: waits.len(), rejected, ..Counts::default() };
        let tally = Tally { wait, counts, ..Tally::default() };
        Self { run, tally, class: None, part, classes: Vec::new() }
    }

    /// Every column's figure, by its name.
    pub fn columns(&self) -> serde_json::Value {
        let figure = |metric: Metric| match self.read(metric) {
            Reading::Count(count) => (metric.column(), serde_json::Value::from(count)),
            other => (metric.column(), other.value().into()),
        };
        Metric::columns().into_iter().map(figure).collect()
    }

    /// The times of a phase. Lag is kept for the whole run, not by class.
    pub fn timing(&self, phase: Phase) -> Cow<'_, Timing> {
        Cow::Borrowed(match phase {
            Phase::Latency => &self.tally.latency,
            Phase::Wait => &self.tally.wait,
            Phase::Service => &self.tally.service,
            Phase::Lag => {
                let finished = self.run.lag.clone();
                return Cow::Owned(Timing { finished, ..Timing::default() });
            }
        })
    }

    /// Of the tasks that give the mean latency, which may be without those that failed.
    pub fn causes(&self) -> Causes {
        let (mut causes, failures) = (Causes::default(), self.tally.latency.failures());
        for class in &self.classes {
            causes.merge(&class.causes);
            if failures == Failures::Included {
                causes.merge(&class.failed_causes);
            }
        }
        causes
    }

    pub fn read(&self, metric: Metric) -> Reading {
        let (run, counts) = (self.run, self.tally.counts);
        let children = || {
            let is_ours = |c: &&ClassTally| self.class.is_none_or(|ours| std::ptr::eq(ours, *c));
            run.classes.iter().filter(|class| class.child).filter(is_ours).map(|c| &c.tally)
        };
        Reading::Count(match metric {
            Metric::Offered => counts.offered,
            Metric::Ended(outcome) => counts.get(outcome),
            Metric::Lost => counts.lost(),
            Metric::Refused => counts.turned_away(),
            Metric::ChildrenLost => sum(children().map(|tally| tally.counts.lost())),
            Metric::Starved if self.class.is_some() => self.tally.starved,
            Metric::Starved => sum(run.classes.iter().map(|class| class.tally.starved)),
            Metric::CallerRan => self.tally.caller_ran,
            Metric::Throughput => return ratio(counts.completions as f64, run.serving.as_secs()),
            Metric::Time(phase, statistic) => return self.timing(phase).read(statistic),
            Metric::CpuSeconds => return Reading::Number(run.cpu.as_secs()),
            Metric::LostUpdates => {
                let counters = run.counters.iter();
                let ours =
                    counters.filter(|c| self.class.is_none_or(|k| c.classes.contains(&k.name)));
                let lost = ours.map(|counter| counter.lost()).reduce(u64::saturating_add);
                return lost.map_or(Reading::Missing, Reading::Count);
            }
            Metric::ContextErrors if self.class.is_some() => self.tally.context_errors,
            Metric::ContextErrors => sum(run.classes.iter().map(|c| c.tally.context_errors)),
            _ => return self.read_part(metric).unwrap_or(Reading::Missing),
        })
    }

    /// 0 if there is none.
    pub fn time(&self, phase: Phase, statistic: Statistic) -> Nanos {
        self.timing(phase).read(statistic).time().unwrap_or_default()
    }

    fn read_part(&self, metric: Metric) -> Option<Reading> {
        let (run, window) = (self.run, self.run.window);
        let pool = || run.pool_use(self.part.pool()?);
        // Format 1 kept nothing of the cores.
        let cores = Some(&run.cores).filter(|cores| cores.cpus > 0.0);
        // When a call is ready to compute cannot be seen.
        let cores_used = || {
            cores
                .filter(|_| run.calls.is_empty())
                .map(|cores| cores.runnable_peak.min(cores.cpus.ceil() as u64))
        };
        let threads = || Some(pool()?.threads).filter(|threads| !threads.is_incomplete);
        let percent = |used: f64, whole: f64| Some(ratio(100.0 * used.min(whole), whole));
        Some(Reading::Count(match (metric, self.part) {
            (Metric::UsedPeak, Part::Resource(index)) => run.resources[index].used_peak?,
            (Metric::UsedPeak, Part::Cores) => cores_used()?,
            (Metric::UsedPeak, _) => pool()?.tasks_peak?.min(pool()?.threads.peak),
            (Metric::QueuePeak, Part::Resource(index)) => run.resources[index].queue_peak?,
            (Metric::QueuePeak, Part::Cores) => cores?.runnable_peak - cores_used()?,
            (Metric::QueuePeak, _) => pool()?.queue_peak,
            (Metric::BusyPercent, Part::Resource(index)) => {
                return percent(run.resources[index].use_share(window)?, 1.0);
            }
            (Metric::BusyPercent, Part::Cores) => {
                return percent(run.cpu.as_secs(), cores?.cpus * window.as_secs());
            }
            (Metric::BusyPercent, _) => {
                return percent(threads()?.busy.as_secs(), threads()?.seconds);
            }
            (Metric::ThreadsPeak, _) => threads()?.peak,
            (Metric::ThreadsMean, _) => {
                return Some(ratio(threads()?.seconds, window.as_secs()));
            }
            (Metric::ThreadsEnd, _) => threads()?.end,
            (Metric::ThreadsStarted, _) => threads()?.started,
            (Metric::TasksPeak, _) => pool()?.tasks_peak?,
            _ => return None,
        }))
    }
}

fn ratio(top: f64, bottom: f64) -> Reading {
    if bottom > 0.0 { Reading::Number(top / bottom) } else { Reading::Missing }
}
