//! The overload of a trace, which has no stages: a stretch of rows that bring more work than the
//! pool can do meanwhile.

use super::case::{Case, by_chance};
use crate::measure::Seen;
use crate::plan::{Phase, Statistic};
use crate::policy::PoolId;
use crate::workload::{Nanos, Stage};

/// The load around a climb is that of so many times its length, on either side.
const AROUND: u64 = 10;

/// The rows since the workers had last caught up. Their work is in nanoseconds.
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
}

/// Finds the climb to the worst backlog in the rows.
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
    let helpers = if case.has_had_help(PoolId::CANDIDATE) { case.plan.submitters } else { 0 };
    let threads = case.workers().max(1.0) + f64::from(helpers);
    let (warmup, is_exact) = (case.plan.workload.warmup, waits_only_for_threads(case, threads));
    let [mut all, mut climb, mut worst] = [Climb::default(); 3];
    for (at, work) in rows() {
        let caught_up = climb.to + climb.behind;
        if at > caught_up {
            climb = Climb { from: at, ..Climb::default() };
        }
        climb.behind = caught_up - at + Nanos::round(work / threads);
        climb.add(at, work);
        all.add(at, work);
        // A few long tasks are no surge, so the excess must be two standard deviations of the work.
        let is_luck = || (climb.behind.as_f64() * threads).powi(2) <= 4.0 * climb.squares;
        if climb.behind > worst.behind && at >= warmup && !(is_exact && is_luck()) {
            worst = climb;
        }
    }
    let (Climb { from, to, arrivals, behind, .. }, queue_peak) = (worst, case.run.queue_peak);
    let capacity = threads * arrivals as f64 / worst.work * 1e9;
    // The run's longest queue may be from another time.
    let queue =
        (queue_peak as f64).min(if is_exact { behind.as_secs() * capacity } else { f64::MAX });

    // The worst of many climbs is high by chance. A steady arrival finds a queue of q with a chance
    // of use^(q / spread); and at any use, the best of k random walks gains about √(2 ln k).
    let (count, end) = (all.arrivals as f64, warmup + case.serving_end());
    let is_beyond_chance = |used: f64| {
        let spread = count * all.squares / (2.0 * all.work * all.work);
        let steady = spread * libm::log(100.0 * count) / (-libm::log(used)).max(f64::MIN_POSITIVE);
        let (usual, climbs) = (by_chance(arrivals as f64), count / arrivals as f64);
        queue > steady.min(usual * (1.0 + (2.0 * libm::log(climbs)).sqrt())).max(2.0 * usual)
    };
    // On the crest of a wave, chance makes longer queues than the mean use would.
    let use_around = || {
        let reach = (to - from + behind).times(AROUND);
        let (start, end) = (from - reach, (to + reach).min(end));
        let near = rows().filter(|(at, _)| (start..from).contains(at) || to < *at && *at < end);
        let time = from - start + (end - to);
        near.map(|(_, work)| work).sum::<f64>() / threads / time.as_f64().max(1.0)
    };
    let mean_use = all.work / threads / end.as_f64();
    (arrivals > 0 && is_beyond_chance(mean_use) && is_beyond_chance(use_around())).then_some(
        Seen::Spike {
            from_ns: from - warmup,
            span_ns: to - from,
            arrivals,
            queue_peak,
            capacity: is_exact.then_some(capacity),
        },
    )
}

/// Whether the rows are all the work, and nothing else is scarcer than the threads. The rows alone
/// then say how long the queue gets.
fn waits_only_for_threads(case @ Case { plan, run, .. }: &Case, threads: f64) -> bool {
    let needs = plan.needs(case.candidate, &Stage::default(), 0);
    !case.candidate.kind.is_async()
        && plan.workload.retries == 0
        && run.calls.is_empty()
        && run.classes.iter().all(|class| !class.child || class.tally.counts.offered == 0)
        && needs[1..].iter().all(|need| need.seconds == 0.0 || need.size >= threads)
}
