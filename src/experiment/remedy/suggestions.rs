//! What each finding suggests, other than more of something. Trying them decides.

use serde_json::Value;

use super::attempt::Attempt;
use super::change::{Edit, Size, Unit};
use super::growth::needed;
use crate::measure::{Claim, Deadlock, Finding, Seen, StuckTasks, Symptom};
use crate::plan::limits::PLENTY;
use crate::plan::{FindingId, Kind, Metric, Part};
use crate::policy::{Growth, Order, PoolId, Rules, Shutdown, UNBOUNDED};
use crate::workload::{Nanos, Resource};

/// A load that needs this many threads is better off with tasks that give theirs up.
const MANY_THREADS: f64 = 1_000.0;

/// Those that go to the cause, and so come before making anything larger.
pub fn first_choices(attempt: &Attempt) -> Vec<Edit> {
    gather(attempt, |finding, id| {
        let (pool, set) = (attempt.pools()[id], |setting| Edit::fixed(attempt.key(id, setting)));
        match &finding.seen {
            Seen::Deadlock(Deadlock::Cycle(cycle)) | Seen::CircularWait(Deadlock::Cycle(cycle)) => {
                cycle.iter().flat_map(|stuck| against_cycle(attempt, stuck, cycle)).collect()
            }
            Seen::ThreadExplosion { .. } => without_threads(attempt, id).into_iter().collect(),
            Seen::Pinned { tasks, .. } => vec![side_pool(attempt, tasks, id)],
            Seen::NoisyNeighbour { slow, .. }
                if attempt.part_of(finding) == Some(Part::Pool(id)) =>
            {
                vec![side_pool(attempt, std::slice::from_ref(slow), id)]
            }
            Seen::Rejecting { .. } => hand_off(attempt, id).into_iter().collect(),
            Seen::Throttled { quota, .. } => {
                at_most(attempt, id, "threads", *quota as u32).into_iter().collect()
            }
            Seen::LostAtShutdown { .. } => {
                let seconds = pool.grace.map(|time| time.as_secs() as u32);
                let size = |own| Size {
                    unit: Unit::Seconds,
                    ..Size::new(attempt.key(id, "await"), own, PLENTY, None)
                };
                let drain =
                    (pool.shutdown != Shutdown::Drain).then(|| attempt.key(id, "shutdown=drain"));
                let both =
                    Edit { fixed: drain.clone().into_iter().collect(), size: seconds.map(size) };
                drain.map(Edit::fixed).into_iter().chain([both]).collect()
            }
            _ if finding.id == FindingId::Overloaded
                && needed(attempt, Part::Pool(id)) >= MANY_THREADS =>
            {
                without_threads(attempt, id).into_iter().collect()
            }
            Seen::NoRecovery { .. } if attempt.has_futile_waits() => {
                shedding(attempt, finding, id).into_iter().flatten().collect()
            }
            Seen::LostUpdates { counter, .. } => against_lost_updates(attempt, counter),
            Seen::InheritedContext { .. } | Seen::MissingContext { .. } => {
                vec![set("context=propagate")]
            }
            _ => Vec::new(),
        }
    })
}

/// For when nothing larger will do: a longer queue, another kind of pool, or shedding load.
pub fn last_choices(attempt: &Attempt) -> Vec<Edit> {
    let mut edits = gather(attempt, |finding, id| {
        let Rules { queue, order, .. } = attempt.pools()[id].rules;
        let longer = Size::new(attempt.key(id, "queue"), queue, PLENTY, None);
        let longer = (queue != UNBOUNDED).then(|| Edit::sized(longer));
        let in_order = (order == Order::Lifo).then(|| Edit::fixed(attempt.key(id, "order=fifo")));
        let edits = match finding.id {
            FindingId::MaxUnreachable => vec![hand_off(attempt, id)],
            FindingId::Rejecting | FindingId::CallerStall => {
                vec![longer, without_threads(attempt, id)]
            }
            FindingId::Overloaded if attempt.has_futile_waits() => vec![in_order],
            FindingId::Overloaded => vec![without_threads(attempt, id), longer, in_order],
            FindingId::NoRecovery | FindingId::ExpiredWork => shedding(attempt, finding, id),
            _ => Vec::new(),
        };
        edits.into_iter().flatten().collect()
    });
    if !attempt.failed_gates.is_empty() {
        edits.extend(
            PoolId::all(attempt.pools().len()).flat_map(|id| for_gates(attempt, id)).flatten(),
        );
    }
    edits
}

/// A finding that names no pool is taken to be the candidate's.
fn gather(attempt: &Attempt, suggest: impl Fn(&Finding, PoolId) -> Vec<Edit>) -> Vec<Edit> {
    let pool = |finding| attempt.part_of(finding).and_then(Part::pool).unwrap_or_default();
    let mut edits = Vec::new();
    for edit in attempt.mendable().flat_map(|finding| suggest(finding, pool(finding))) {
        if !edits.contains(&edit) && !attempt.change.0.contains(&edit) && edit != Edit::default() {
            edits.push(edit);
        }
    }
    edits
}

fn for_gates(attempt: &Attempt, id: PoolId) -> [Option<Edit>; 4] {
    let Rules { queue, order, .. } = attempt.pools()[id].rules;
    let mut limits = attempt.plan.gates.iter().filter_map(|gate| gate.limit());
    let cap = limits.find(|limit| limit.metric == Metric::ThreadsPeak && limit.operator.caps());
    let most = cap.map(|cap| {
        cap.value as u32
            - u32::from(!cap.operator.holds(cap.value.floor(), cap.value)).min(cap.value as u32)
    });
    let is_full = attempt.run.pool_use(id).is_some_and(|used| used.queue_peak >= queue.into());
    [
        is_full.then(|| Edit::sized(Size::new(attempt.key(id, "queue"), queue, PLENTY, None))),
        (order == Order::Lifo).then(|| Edit::fixed(attempt.key(id, "order=fifo"))),
        most.and_then(|most| at_most(attempt, id, "threads", most)),
        most.and_then(|_| without_threads(attempt, id)),
    ]
}

fn hand_off(attempt: &Attempt, id: PoolId) -> Option<Edit> {
    let Rules { core, max, queue, growth, .. } = attempt.pools()[id].rules;
    (growth == Growth::QueueFirst && core < max && queue > 0)
        .then(|| Edit::fixed(attempt.key(id, "queue=0")))
}

/// The kind whose tasks give up their thread, with as many threads as it would choose.
fn without_threads(attempt: &Attempt, id: PoolId) -> Option<Edit> {
    let (pool, machine) = (attempt.pools()[id], attempt.plan.machine);
    let kind = if pool.kind.is_rust() { Kind::Tokio } else { Kind::Virtual };
    let mut settings = vec![format!("kind={}", kind.name())];
    let (Rules { core, max, .. }, cores) = (pool.rules, machine.cores_seen_by(kind));
    let takes = |key| pool.kind.keys().contains(&key);
    // The new kind would keep these keys, and mean something else by them.
    if takes("threads") && (core == max || !takes("max")) && max != cores {
        settings.push(format!("threads={cores}"));
    }
    if takes("max") && max != UNBOUNDED {
        settings.push("max=unbounded".into());
    }
    let fixed = settings.iter().map(|setting| attempt.key(id, setting)).collect();
    (!pool.kind.is_async()).then_some(Edit { fixed, size: None })
}

/// `on_async` is the key that limits a pool whose tasks give up their thread.
fn at_most(attempt: &Attempt, id: PoolId, on_async: &str, most: u32) -> Option<Edit> {
    let pool = attempt.pools()[id];
    let key = match pool.kind {
        kind if kind.is_async() => on_async,
        Kind::Cached | Kind::Tomcat => "max",
        _ => "threads",
    };
    // With no queue, a limit would turn the rest away.
    let kind = (pool.kind == Kind::Cached).then_some("kind=fixed".into());
    let key = if kind.is_some() { "threads" } else { key };
    let settings = kind.into_iter().chain([format!("{key}={most}")]);
    (most > 0)
        .then(|| Edit { fixed: settings.map(|it| attempt.key(id, &it)).collect(), size: None })
}

/// Runs these tasks of a pool in a new one.
fn side_pool(attempt: &Attempt, tasks: &[String], from: PoolId) -> Edit {
    let (plan, pools) = (&attempt.plan, attempt.pools());
    let is_taken = |name: &String| {
        ["side_pool", "resource", "task"]
            .iter()
            .any(|table| plan.resolved[table].get(name).is_some())
    };
    let numbered = (2..).map(|number| format!("side{number}"));
    let name = ["side".into()]
        .into_iter()
        .chain(numbered)
        .find(|name| !is_taken(name))
        .unwrap_or_default();
    let kind = if pools[from].kind.is_rust() { Kind::TokioBlocking } else { Kind::Fixed };
    let mut fixed = vec![format!("side_pool.{name}.kind={}", kind.name())];
    let route = attempt.key(PoolId::CANDIDATE, "route");
    if tasks.iter().all(|task| task.chars().all(|it| it.is_alphanumeric() || "-_".contains(it))) {
        fixed.extend(tasks.iter().map(|task| format!("{route}.{task}={name}")));
    } else {
        let mut routes = plan.resolved["pool"][&plan.pools[0].name]["route"].clone();
        tasks.iter().for_each(|task| routes[task] = name.clone().into());
        let pairs = routes.as_object().into_iter().flatten();
        let pairs = Vec::from_iter(
            pairs.map(|(task, side)| format!("{}={side}", Value::from(task.as_str()))),
        );
        fixed.push(format!("{route}={{{}}}", pairs.join(",")));
    }
    let under_way = attempt.run.pool_use(from).and_then(|used| used.tasks_peak).unwrap_or(0) as f64;
    let threads = (2.0 * needed(attempt, Part::Pool(from)).max(under_way) + 4.0) as u32;
    let threads = threads.min(plan.machine.thread_limit / 2);
    let part = Some(Part::Pool(PoolId::at(pools.len())));
    Edit { fixed, size: Some(Size::new(format!("side_pool.{name}.threads"), 0, threads, part)) }
}

/// Changes under which this wait cannot be part of a cycle, whatever the load.
fn against_cycle(attempt: &Attempt, stuck: &StuckTasks, cycle: &[StuckTasks]) -> Vec<Edit> {
    let (plan, pools) = (&attempt.plan, attempt.pools());
    let mut classes = plan.workload.classes.iter().zip(&plan.pools[0].routes);
    let own =
        classes.find(|(class, _)| class.name == stuck.task).map_or(PoolId::CANDIDATE, |it| *it.1);
    // If each holds so many permits while it waits, one of them can always go on.
    let fewer = stuck.holds.iter().flat_map(|claim| {
        let is_held =
            |it: &&Resource| matches!(claim, Claim::Permit { resource } if *resource == it.name);
        let spare = plan.workload.resources.iter().find(is_held).map_or(0, |it| it.permits - 1);
        (1..=3).map(move |held| at_most(attempt, own, "max", spare / held))
    });
    let others = match &stuck.awaits {
        Claim::Children { task, pool } => {
            let can_move =
                *pool == pools[own].name && cycle.iter().all(|other| other.task != *task);
            let apart = can_move.then(|| side_pool(attempt, std::slice::from_ref(task), own));
            let stealing = (!pools[own].kind.is_async())
                .then(|| Edit::fixed(attempt.key(own, "kind=work-stealing")));
            [apart, without_threads(attempt, own), stealing].into_iter().flatten().collect()
        }
        // A worker that steals can take on a task that waits for the one beneath it.
        Claim::Permit { .. } => {
            Vec::from_iter(without_threads(attempt, own).filter(|_| pools[own].kind.steals()))
        }
        Claim::Worker { .. } => vec![side_pool(attempt, std::slice::from_ref(&stuck.task), own)],
        Claim::Room { pool } | Claim::Place { pool } => {
            let full = pools.iter().rposition(|it| it.name == *pool).map_or(own, PoolId::at);
            ["reject=caller-runs", "queue=unbounded"]
                .map(|it| Edit::fixed(attempt.key(full, it)))
                .into()
        }
    };
    fewer.flatten().chain(others).collect()
}

/// Drops what has waited so long that it is of no use.
fn shedding(attempt: &Attempt, finding: &Finding, id: PoolId) -> Vec<Option<Edit>> {
    let workload = &attempt.plan.workload;
    let timeouts = workload.classes.iter().filter_map(|class| class.timeout.or(workload.timeout));
    let usual = match finding.seen {
        Seen::NoRecovery { symptom: Symptom::Latency { usual_p99_ns, .. }, .. } => {
            Some(usual_p99_ns.times(4))
        }
        _ => None,
    };
    let patience = timeouts.min().or(usual);
    let max_wait = |share: f64| {
        let time = Nanos::millis((patience?.as_millis() * share).ceil() as u64);
        Some(Edit::fixed(attempt.key(id, &format!("max_wait={}", time.exact()))))
    };
    [0.5, 0.1].map(max_wait).into()
}

fn against_lost_updates(attempt: &Attempt, counter: &str) -> Vec<Edit> {
    let mut steps = Vec::new();
    find_increments(&attempt.plan.resolved["task"], "task", counter, &mut steps);
    let edit = |times: u64| {
        let mend =
            |(path, step): &(String, &Value)| match step["lease"].as_str().map(str::parse::<Nanos>)
            {
                Some(Ok(lease)) => Some(format!("{path}.lease={}", lease.times(times).exact())),
                _ => (step["by"] != "atomic").then(|| format!("{path}.by=atomic")),
            };
        Edit { fixed: steps.iter().filter_map(mend).collect(), size: None }
    };
    [2, 4, 10, 100].map(edit).into()
}

fn find_increments<'a>(
    tree: &'a Value,
    path: &str,
    counter: &str,
    found: &mut Vec<(String, &'a Value)>,
) {
    if tree["increment"] == counter {
        found.push((path.into(), tree));
    }
    let items =
        tree.as_array().into_iter().flatten().enumerate().map(|(at, it)| (at.to_string(), it));
    let entries = tree.as_object().into_iter().flatten().map(|(key, it)| (key.clone(), it));
    for (step, inner) in items.chain(entries) {
        find_increments(inner, &format!("{path}.{step}"), counter, found);
    }
}
