//! Derives findings from what was measured, in the same way for both engines.
//! `docs/findings.md` gives the thresholds in words.

mod case;
mod neighbours;
mod overload;
mod pool_rules;
mod run_rules;
mod spike;

use std::borrow::Cow;

use self::case::Case;
use crate::measure::{Doubt, Finding, Run, Seen};
use crate::plan::{FindingId, Part, Plan, Pool};
use crate::policy::PoolId;
use crate::workload::Nanos;

type PoolRule = fn(&Case, PoolId) -> Option<Seen>;
/// It gives the part at fault, if there is one.
type RunRule = fn(&Case) -> Option<(Option<Part>, Seen)>;

/// Each is applied to the candidate and to every side pool.
const POOL_RULES: [(FindingId, PoolRule); 6] = [
    (FindingId::MaxUnreachable, pool_rules::max_unreachable),
    (FindingId::ThreadExplosion, pool_rules::thread_explosion),
    (FindingId::Pinned, neighbours::pinned),
    (FindingId::Rejecting, pool_rules::rejecting),
    (FindingId::ExpiredWork, pool_rules::expired_work),
    (FindingId::WrongContext, pool_rules::wrong_context),
];

const RUN_RULES: [(FindingId, RunRule); 11] = [
    (FindingId::Deadlock, |case| Some((None, Seen::Deadlock(case.run.deadlock.clone()?)))),
    (FindingId::CircularWait, |case| {
        Some((None, Seen::CircularWait(case.run.circular_wait.clone()?)))
    }),
    (FindingId::NoRecovery, |case| Some((None, run_rules::no_recovery(case)?))),
    (FindingId::ResourceBound, run_rules::resource_bound),
    (FindingId::Throttled, |case| Some((Some(Part::Cores), run_rules::throttled(case)?))),
    (FindingId::CpuBound, |case| Some((Some(Part::Cores), run_rules::cpu_bound(case)?))),
    (FindingId::NoisyNeighbour, neighbours::noisy_neighbour),
    (FindingId::CallerStall, run_rules::caller_stall),
    (FindingId::LostAtShutdown, run_rules::lost_at_shutdown),
    (FindingId::LostUpdates, |case| Some((None, run_rules::lost_updates(case)?))),
    (FindingId::Lagging, |case| Some((None, run_rules::lagging(case)?))),
];

/// In the order of their ids.
pub fn findings(plan: &Plan, pool: &Pool, run: &Run, repeats: usize) -> Vec<Finding> {
    let plan = &*as_measured(plan, run);
    let mut case = Case::new(plan, pool, run, repeats);
    case.overloads = overload::all(&case);
    let overloads = case.overloads.iter();
    let mut all = Vec::from_iter(
        overloads.map(|(part, it)| (FindingId::Overloaded, Some(*part), it.clone())),
    );
    for (id, rule) in POOL_RULES {
        let apply = |pool| Some((id, Some(Part::Pool(pool)), rule(&case, pool)?));
        all.extend(case.pool_ids().filter_map(apply));
    }
    for (id, rule) in RUN_RULES {
        all.extend(rule(&case).map(|(part, seen)| (id, part, seen)));
    }
    all.sort_by_key(|(id, ..)| *id);
    let finding = |(id, part, seen): (_, Option<Part>, _)| Finding {
        id,
        part: part.map(|part| case.name_of(part).into()),
        seen,
        advice: None,
    };
    all.into_iter().map(finding).collect()
}

/// The rules reason from what tasks cost, which for a call only the run can say.
fn as_measured<'a>(plan: &'a Plan, run: &Run) -> Cow<'a, Plan> {
    if run.calls.is_empty() {
        return Cow::Borrowed(plan);
    }
    let workload = plan.workload.with_calls_as(&|call| run.calls[call].mean_steps());
    Cow::Owned(Plan { workload, ..plan.clone() })
}

pub fn doubt(plan: &Plan, run: &Run, findings: &[Finding]) -> Option<Doubt> {
    if run.frozen > Nanos::millis(500) {
        return Some(Doubt::Frozen { longest_ns: run.frozen });
    }
    // Tasks that want every core hold up a real submitter too. That is a result.
    let is_starved = as_measured(plan, run).workload.mean_demand().cpu > Nanos::ZERO
        && findings.iter().any(|finding| finding.id == FindingId::CpuBound);
    let lag_ns = run.lag.percentile(0.99).filter(|lag| *lag > Nanos::millis(250))?;
    (plan.workload.is_paced() && !is_starved).then_some(Doubt::Late { lag_ns })
}
