//! The overload of a trace, which has no stages: a stretch of rows that bring more work than the
//! pool can do meanwhile.

use super::case::{Case, by_chance};
use crate::measure::Seen;
use crate::plan::{Phase, Statistic};
use crate::workload::{Nanos, Stage};

/// The load around a climb is that of so many times its length, on either side.
const AROUND: u64 = 10;

/// A stretch of rows. Their work is in nanoseconds.
#[derive(Clone, Copy, Default)]
struct Climb {
    from: Nanos,
    to: Nanos,
    arrivals: u64,
    work: f64,
    squares: f64,
    /// How long the workers then need to catch up.
    behind: Nanos,
}

impl Climb {
    fn add(&mut self, at: Nanos, work: f64) {
        (self.to, self.arrivals) = (at, self.arrivals + 1);
        (self.work, self.squares) = (self.work + work, self.squares + work * work);
    }

    /// The longest queue that chance explains, if this is the worst climb in `all` the rows and the
    /// pool is this busy. A steady arrival finds a queue of q with a chance of use^(q / spread);
    /// and at any use, the best of k random walks gains about √(2 ln k).
    fn queue_by_chance(&self, all: &Self, used: f64) -> f64 {
        let (count, arrivals) = (all.arrivals as f64, self.arrivals as f64);
        let spread = count * all.squares / (2.0 * all.work * all.work);
        let steady = spread * libm::log(100.0 * count) / (-libm::log(used)).max(f64::MIN_POSITIVE);
        let walk = by_chance(arrivals) * (1.0 + (2.0 * libm::log(count / arrivals)).sqrt());
        steady.min(walk).max(2.0 * by_chance(arrivals))
    }

    /// The work in a nanosecond before and after it, in a trace that lasts until `end`.
    fn work_around(&self, rows: impl Iterator<Item = (Nanos, f64)>, end: Nanos) -> f64 {
        let reach = (self.to - self.from + self.behind).times(AROUND);
        let (before, after) =
            (self.from - reach..self.from, self.to + Nanos(1)..end.min(self.to + reach));
        let near = rows.filter(|(at, _)| before.contains(at) || after.contains(at));
        let time = (before.end - before.start) + (after.end - after.start);
        near.map(|(_, work)| work).sum::<f64>() / time.as_f64().max(1.0)
    }
}

/// The climb to the worst backlog in the rows, if the run's queue was longer than chance explains.
pub fn worst(case: &Case) -> Option<Seen> {
    let service = case.figures.time(Phase::Service, Statistic::Mean);
    // A task that an idle worker is about to take is in the queue, but hardly waits.
    if case.figures.time(Phase::Wait, Statistic::Max) < service.max(Nanos::millis(1)) {
        return None;
    }
    let slowdown = (service.as_secs() / case.demand.time).max(1.0);
    let rows = || {
        case.plan.workload.row_times().map(|(at, time)| {
            (at, if time > Nanos::ZERO { time.as_f64() * slowdown } else { service.as_f64() })
        })
    };
    let (threads, warmup) = (case.workers().max(1.0), case.plan.workload.warmup);
    let (all, worst) = climbs(rows(), threads, warmup);
    let (end, queue_peak) = (warmup + case.serving_end(), case.run.queue_peak);
    let is_beyond_chance =
        |work: f64| queue_peak as f64 > worst.queue_by_chance(&all, work / threads);
    // On the crest of a wave, chance makes longer queues than the mean use would.
    let is_spike = worst.arrivals > 0
        && is_beyond_chance(all.work / end.as_f64())
        && is_beyond_chance(worst.work_around(rows(), end));
    is_spike.then(|| Seen::Spike {
        from_ns: worst.from - warmup,
        span_ns: worst.to - worst.from,
        arrivals: worst.arrivals,
        queue_peak,
        capacity: waits_only_for_threads(case, threads)
            .then_some(threads * worst.arrivals as f64 / worst.work * 1e9),
    })
}

/// All the rows; and those from when the workers had last caught up until they were furthest behind.
fn climbs(rows: impl Iterator<Item = (Nanos, f64)>, threads: f64, warmup: Nanos) -> (Climb, Climb) {
    let [mut all, mut climb, mut worst] = [Climb::default(); 3];
    for (at, work) in rows {
        let caught_up = climb.to + climb.behind;
        if at > caught_up {
            climb = Climb { from: at, ..Climb::default() };
        }
        climb.behind = caught_up - at + Nanos::round(work / threads);
        climb.add(at, work);
        all.add(at, work);
        if climb.behind > worst.behind && at >= warmup {
            worst = climb;
        }
    }
    (all, worst)
}

/// Whether the rows are all the work, and nothing else is scarcer than the threads.
fn waits_only_for_threads(case @ Case { plan, run, .. }: &Case, threads: f64) -> bool {
    let needs = || plan.needs(case.candidate, &Stage::default(), 0);
    !case.candidate.kind.is_async()
        && case.figures.tally.caller_ran == 0
        && plan.workload.retries == 0
        && run.calls.is_empty()
        && run.classes.iter().all(|class| !class.child || class.tally.counts.offered == 0)
        && needs()[1..].iter().all(|need| need.seconds == 0.0 || need.size >= threads)
}
