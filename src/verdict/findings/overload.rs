//! The finding that work arrives faster than it finishes.

use super::case::{Case, by_chance, growth};
use super::spike;
use crate::measure::{ClassTally, Period, Periods, Rates, Seen, Supply};
use crate::plan::{Need, Part, Phase, Statistic, limits};
use crate::policy::PoolId;
use crate::workload::{Load, Nanos, Stage};

/// Each overloaded pool, or the other part that the load needs more of.
pub fn all(case: &Case) -> Vec<(Part, Seen)> {
    if case.run.deadlock.is_some() {
        return Vec::new();
    }
    let shortage = in_the_long_run(case);
    let of_pool = |id| {
        let owner = |part: &Part| part.pool().unwrap_or(PoolId::CANDIDATE);
        let shortage = shortage.clone().filter(|(part, _)| owner(part) == id);
        let mut seen = measured(case, id);
        if let Some(Seen::Behind { is_passing, .. }) = &mut seen {
            *is_passing &= shortage.is_none();
        }
        seen.map(|seen| (Part::Pool(id), seen)).or(shortage)
    };
    let mut all = Vec::from_iter(case.pool_ids().filter_map(of_pool));
    // The backlog of requests is then all in the side pool.
    if let [(Part::Pool(PoolId::CANDIDATE), Seen::Behind { .. } | Seen::Spike { .. }), _, ..] =
        all[..]
    {
        let own = case.figures_of(PoolId::CANDIDATE);
        let has_waits = own.time(Phase::Wait, Statistic::P99) > Nanos::millis(1);
        all.drain(..usize::from(!has_waits && own.tally.counts.turned_away() == 0));
    }
    all
}

/// The candidate answers for all the requests, wherever they run.
fn measured(case: &Case, id: PoolId) -> Option<Seen> {
    let (queue_peak, tasks_peak) =
        (case.used(id).queue_peak, case.used(id).tasks_peak.unwrap_or(0));
    let most_tasks = case.pools[id].kind.flood_limit() as u64;
    match case.plan.workload.load {
        _ if tasks_peak >= most_tasks - most_tasks / 100 => Some(Seen::TaskLimit { tasks_peak }),
        Load::Burst => None,
        _ if queue_peak >= limits::QUEUED as u64 / 3 => Some(Seen::Flood { queue_peak }),
        // A closed loop waits for its requests, but not for what they leave behind.
        Load::Closed { .. } => among_children(case, id),
        _ if id == PoolId::CANDIDATE => in_a_stage(case, id)
            .or_else(|| at_the_end(case))
            .or_else(|| spike::worst(case))
            .or_else(|| among_children(case, id)),
        _ => in_a_stage(case, id).or_else(|| {
            let whole = periods(case, id).between(Nanos::ZERO, Nanos::NEVER);
            judge(case, id, &whole, growth(&whole), f64::INFINITY)
                .or_else(|| among_children(case, id))
        }),
    }
}

fn periods<'a>(case: &Case<'a>, id: PoolId) -> &'a Periods {
    case.run.side_pool(id).map_or(&case.run.periods, |side| &side.periods)
}

/// The first that is overloaded.
fn in_a_stage(case: &Case, id: PoolId) -> Option<Seen> {
    let stages = Some(case.stages()).filter(|stages| stages.len() > 1)?;
    let judge_stage = |index: usize| {
        let (stage, from, to) = stages[index];
        let opening = Stage { rate: opening_rate(case, index), ..stage.clone() };
        // A side pool is judged by its queue alone.
        let in_service = match id {
            PoolId::CANDIDATE => case.concurrency(stage).max(case.concurrency(&opening)),
            _ => f64::INFINITY,
        };
        // A falling ramp can work off a backlog of its own making.
        let fewest = if opening.rate > stage.rate { 1 } else { 4 };
        (fewest..=4).find_map(|quarters| {
            let end = to.min(from + Nanos(stage.duration.0 * quarters / 4));
            let period = periods(case, id).between(from, end);
            judge(case, id, &period, growth(&period), in_service)
        })
    };
    let (index, mut seen) =
        (0..stages.len()).find_map(|index| Some((index, judge_stage(index)?)))?;
    if let Seen::Behind { stage, is_passing, .. } = &mut seen {
        (*stage, *is_passing) = (Some(index + 1), judge_stage(stages.len() - 1).is_none());
    }
    Some(seen)
}

fn opening_rate(case: &Case, index: usize) -> f64 {
    let stages = case.plan.workload.stages();
    let before = stages[..index].last().map_or(0.0, |stage| stage.rate);
    if stages[index].ramp { before } else { stages[index].rate }
}

fn at_the_end(case: &Case) -> Option<Seen> {
    let whole = case.run.periods.between(Nanos::ZERO, Nanos::NEVER);
    let left = case.figures.tally.backlog as f64;
    let backlog = if case.plan.shutdown_at.is_some() { growth(&whole) } else { left };
    let end = case.plan.workload.warmup + case.serving_end();
    let in_service = match case.stages().split_last() {
        // Tasks of an earlier stage may still be running too.
        Some(((last, ..), earlier)) => {
            let earlier = earlier.iter().map(|(stage, ..)| match stage.is_outage() {
                true => stage.rate * stage.duration.as_secs(),
                false => case.concurrency(stage),
            });
            case.concurrency(last) + earlier.fold(0.0, f64::max)
        }
        None => {
            let rows = case.plan.workload.row_times();
            rows.filter(|&(at, time)| (at..=at + time).contains(&end)).count() as f64
        }
    };
    // Tasks that are all due at one instant are a burst, which has no rate.
    judge(case, PoolId::CANDIDATE, &whole, backlog, in_service)
        .filter(|_| case.serving_end() > Nanos::ZERO)
}

/// A load that goes on as it ended needs more of some part than there is. A short run hides that.
fn in_the_long_run(case @ Case { plan, candidate: pool, run, .. }: &Case) -> Option<(Part, Seen)> {
    let (workload, stages) = (&plan.workload, case.stages());
    let &(stage, from, to) = stages.last().filter(|last| !last.0.is_outage())?;
    let unrun = 1.0 - (to - from).as_f64() / stage.duration.as_f64();
    let rate = stage.rate + (opening_rate(case, stages.len() - 1) - stage.rate) * unrun;
    // Workers that are idle long after the load has settled refute any need for more.
    let is_refuted = |need: &Need| {
        let late = run.periods.between(to - Nanos((to - from).0 / 4), to).interval;
        let settling =
            Nanos::round(20e9 * need.seconds).max(workload.slow_request(stage).times(20));
        need.part == Part::Pool(PoolId::CANDIDATE)
            && !stage.ramp
            && to - from > settling
            && late.counts.offered >= 1_000
            && late.busy_threads() < Some(0.8 * run.threads.peak as f64)
    };
    let needed = |need: &Need| rate * need.seconds * share_reaching(case, need.part);
    let shortages = |sample| {
        let mut needs = plan.needs(pool, stage, sample);
        needs.retain(|need| needed(need) > need.size * (1.0 + 1e-6));
        needs
    };
    let tightness = |need: &Need| needed(need) / need.size;
    let first = shortages(0).into_iter().filter(|need| !is_refuted(need));
    let Need { part, size, .. } = first.max_by(|a, b| tightness(a).total_cmp(&tightness(b)))?;
    // Every sample must agree, so that no shortage is the luck of the draws.
    let again = |sample| shortages(sample).iter().find(|need| need.part == part).map(needed);
    let needed = (0..10).map(again).sum::<Option<f64>>()? / 10.0;
    let name = plan.name_of(pool, part).map(String::from);
    let of = match part {
        Part::Pool(id) => Supply::Threads(name.filter(|_| id != PoolId::CANDIDATE)),
        Part::Places(id) => Supply::Places(name.filter(|_| id != PoolId::CANDIDATE)),
        Part::Resource(index) if size < workload.resources[index].permits.into() => {
            Supply::Served(name?)
        }
        Part::Resource(_) | Part::Lock(_) => Supply::Permits(name?),
        Part::Cores => Supply::Cores,
    };
    Some((part, Seen::Shortage { rate, of, needed, size }))
}

/// The share of the work that no other part turned away.
fn share_reaching(case @ Case { run, .. }: &Case, part: Part) -> f64 {
    let pools = run.classes.iter().map(|ClassTally { tally, pool, .. }| {
        (Part::Pool(*pool), tally.counts.turned_away(), tally.counts.offered)
    });
    let resources = run.resources.iter().enumerate();
    let resources =
        resources.map(|(index, it)| (Part::Resource(index), it.timeouts, it.wait.len()));
    let own = part.pool().map_or(part, Part::Pool);
    // A pool's `max` stands before its threads, and what it turns away never reaches them.
    let is_behind_max = matches!(part, Part::Pool(id) if case.pools[id].kind.is_async());
    let others = pools.chain(resources).filter(|other| other.0 != own || is_behind_max);
    others.map(|(_, lost, asked)| 1.0 - lost as f64 / asked.max(1) as f64).fold(1.0, f64::min)
}

fn among_children(case @ Case { plan, run, repeats, .. }: &Case, id: PoolId) -> Option<Seen> {
    let children = run.classes.iter().filter(|class| class.child && class.pool == id);
    let mut children = children.filter(|_| plan.shutdown_at.is_none());
    children.find_map(|ClassTally { name, tally, .. }| {
        let offered = Some(tally.counts.offered as f64).filter(|offered| *offered > 0.0)?;
        let in_service = offered / run.load.as_secs() * tally.service.finished.mean()?.as_secs();
        let (backlog, shed) = (tally.backlog as f64 / repeats, tally.counts.turned_away() as f64);
        // Children also fall due in the drain, while their parents finish.
        let is_waiting = tally.wait.shown().0.mean() > tally.service.finished.max();
        if backlog - in_service > by_chance(offered / repeats) && is_waiting {
            return Some(Seen::ChildrenBehind { task: name.clone(), backlog });
        }
        let whole = periods(case, id).between(Nanos::ZERO, Nanos::NEVER);
        (shed >= (0.25 * offered).max(5.0) && busy_share(case, id, &whole) >= 1.0 - shed / offered)
            .then(|| Seen::ChildrenRefused { task: name.clone(), share: shed / offered })
    })
}

/// The mean share of the pool's most workers that were busy, or of its places if that is more.
fn busy_share(case: &Case, id: PoolId, period: &Period) -> f64 {
    let busy = period.interval.busy_threads().unwrap_or_default();
    let threads = busy / case.used(id).threads.peak as f64;
    if !case.has_filled_max(id) {
        return threads;
    }
    // By Little's law, since only the peak of the tasks under way is recorded.
    let begun = period.interval.per_second(period.dequeued).unwrap_or_default();
    let under_way = begun * case.figures_of(id).time(Phase::Service, Statistic::Mean).as_secs();
    threads.max(under_way / f64::from(case.pools[id].rules.max))
}

/// Whether a backlog that grew by `growth` in this period shows more than chance, given that
/// so many tasks would be `in_service` anyway.
pub fn has_fallen_behind(
    case: &Case,
    id: PoolId,
    period: &Period,
    growth: f64,
    in_service: f64,
) -> bool {
    let counts = [period.interval.counts.offered as f64, period.dequeued as f64, growth];
    let [offered, dequeued, growth] = counts.map(|count| count / case.repeats);
    let is_saturated = busy_share(case, id, period) >= 0.99;
    // In a trace, a clump of rows may be due at the very end, with no time to start.
    let is_clump = matches!(case.plan.workload.load, Load::Trace(_)) && !is_saturated;
    let queue_growth = if is_clump { 0.0 } else { (offered - dequeued).min(growth) };
    (growth - in_service).max(queue_growth) > by_chance(offered)
        || is_saturated && growth - in_service > (0.03 * offered).max(10.0)
}

fn judge(case: &Case, id: PoolId, period: &Period, growth: f64, in_service: f64) -> Option<Seen> {
    let counts = period.interval.counts;
    let backlog =
        has_fallen_behind(case, id, period, growth, in_service).then(|| growth / case.repeats);
    let share = counts.turned_away() as f64 / counts.offered as f64;
    // What the workers would have needed for all of it. A short queue loses some even below that.
    let needs_more = busy_share(case, id, period) >= 1.0 - share;
    let is_shedding = counts.turned_away() >= 5 && share >= 0.02 && needs_more;
    let rate = |tasks| period.interval.per_second(tasks).unwrap_or_default();
    let (arrived, served) = (rate(counts.offered), rate(counts.completions + counts.failed));
    let rates = Rates { arrived, served, has_timeouts: counts.timed_out > 0 };
    (backlog.is_some() || is_shedding).then_some(Seen::Behind {
        stage: None,
        is_passing: false,
        rates,
        backlog,
    })
}
