//! A saved live result to a profile: its own, with each call replaced by what it was measured to do.

use serde_json::{Value, json};

use super::compose::Tree;
use super::duration;
use super::error::Error;
use super::remarks::rounded;
use super::shape::Shape;
use crate::measure::{CallCost, CallTally, Cause, Entry, Fine, Results, Run, sum};
use crate::plan::Kind;
use crate::workload::{CallKind, Nanos};

/// With the cores this busy, waiting for one is a visible part of a call's time.
const CROWDED: f64 = 0.6;
/// More than poolbench itself computes: for each task, and as a share of the run.
const OWN_CPU_A_TASK: Nanos = Nanos::micros(200);
const OWN_CPU_SHARE: f64 = 0.03;

/// It has the recorded load and pools.
pub fn profile(results: &Results) -> Result<Tree, Error> {
    let untimed = |entry: &Entry| {
        entry.total().calls.iter().find(|call| call.mean().is_none()).map(|call| call.name.clone())
    };
    let entries = results.entries.iter().filter(|entry| !entry.total().calls.is_empty());
    // The simulator adds the crowding, so it needs the times that have the least of it.
    let entry = entries.min_by_key(|entry| (untimed(entry).is_some(), entry.total().tasks_peak));
    let entry = entry.ok_or(Error::NoCalls)?;
    untimed(entry).map_or(Ok(()), |name| Err(Error::UntimedCall(name)))?;
    let (run, mut profile) = (entry.total(), results.profile.clone());
    let elsewhere = computing_elsewhere(run);
    replace_calls(&mut profile, &run.calls, elsewhere);
    let Value::Object(mut tree) = profile else { return Err(Error::NoCalls) };

    let mut assumptions = results.assumptions.clone();
    assumptions.extend(about_times(entry, run));
    if elsewhere > 0.0 {
        assumptions.push("What the process computed outside its tasks was for their functions, which waited for it. Each is given its share as its own computing, which overstates its time if that work is parallel.".into());
    }
    for section in ["pool", "side_pool"] {
        let pools = tree.get_mut(section).and_then(Value::as_object_mut).into_iter().flatten();
        for (name, pool) in pools.filter_map(|(name, pool)| Some((name, pool.as_object_mut()?))) {
            if pool.shift_remove("executor").is_some() {
                pool.insert("kind".into(), Kind::Fixed.name().into());
                assumptions.push(format!("`{name}` behaves as a `fixed` pool. A live run at another size would show whether it does."));
            }
        }
    }
    tree.insert("engine".into(), "sim".into());
    tree.insert("assumptions".into(), assumptions.into());
    tree.shift_remove("repeat");
    Ok(tree)
}

/// A live run is short, so a steady load goes back to the simulator's own lengths.
pub fn lengthen(profile: &mut Tree) {
    if let Some(Value::Object(load)) = profile.get_mut("load")
        && !["tasks", "stage", "trace", "shutdown_at"].iter().any(|key| load.contains_key(*key))
    {
        load.retain(|key, _| key != "duration" && key != "warmup");
    }
}

/// What the process computed on threads that functions started, as a share of the time that tasks
/// were blocked in calls. It can be more than 1.
fn computing_elsewhere(run: &Run) -> f64 {
    let total = |cause| {
        let causes = run.classes.iter().flat_map(|class| [&class.causes, &class.failed_causes]);
        causes.map(|it| it.mean().of(cause).as_secs() * it.tasks()).sum::<f64>()
    };
    let tasks = sum(run.classes.iter().map(|class| class.tally.counts.offered));
    let ours = OWN_CPU_A_TASK.times(tasks).as_secs() + OWN_CPU_SHARE * run.window.as_secs();
    let (unexplained, blocked) = (run.cpu.as_secs() - total(Cause::Cpu), total(Cause::Call));
    let has_functions = run.calls.iter().any(|call| !call.kind.is_external());
    let is_clear = unexplained > ours + 0.1 * total(Cause::Cpu) && blocked > 0.0;
    if has_functions && is_clear { unexplained / blocked } else { 0.0 }
}

fn about_times(entry: &Entry, run: &Run) -> Vec<String> {
    let mut all = vec![format!(
        "Each call takes as long as it did on `{}`, however many are made at once. A live run of the size that you choose would show whether it does.",
        entry.label()
    )];
    if run.cpu.as_secs() > CROWDED * run.cores.cpus * run.window.as_secs() {
        all.push("The cores were busy, and any wait of a call for one is taken for blocking. A recording with one thread would tell them apart.".into());
    }
    if run.classes.iter().any(|class| !class.tally.service.unfinished.is_empty()) {
        all.push("Calls that were cut short are left out, though they may be the slowest. A longer --drain or --timeout would record them.".into());
    }
    all
}

fn replace_calls(tree: &mut Value, calls: &[CallTally], elsewhere: f64) {
    match tree {
        Value::Object(table) => {
            table.values_mut().for_each(|inner| replace_calls(inner, calls, elsewhere))
        }
        Value::Array(items) => {
            for mut item in std::mem::take(items) {
                replace_calls(&mut item, calls, elsewhere);
                match calls.iter().find(|call| item["call"] == call.name) {
                    Some(call) => items.extend(steps(call, elsewhere)),
                    None => items.push(item),
                }
            }
        }
        _ => {}
    }
}

/// A failure has times of its own, so that quick ones do not become quick successes.
fn steps(call: &CallTally, elsewhere: f64) -> Vec<Value> {
    let elsewhere = if call.kind.is_external() { 0.0 } else { elsewhere };
    let [succeeding, mut failing] =
        [&call.succeeded, &call.failed].map(|cost| timed_steps(call.kind, cost, elsewhere));
    let [successes, failures] = [&call.succeeded, &call.failed].map(|cost| cost.cpu.len() as f64);
    failing.push(json!({ "fail": 1 }));
    let branch = json!({ "chance": rounded(failures / (successes + failures)), "steps": failing });
    (failures > 0.0).then_some(branch).into_iter().chain(succeeding).collect()
}

fn timed_steps(kind: CallKind, CallCost { cpu, blocked }: &CallCost, elsewhere: f64) -> Vec<Value> {
    let Some(whole) = cpu.mean().zip(blocked.mean()).map(|(cpu, blocked)| cpu + blocked) else {
        return Vec::new();
    };
    let written = |times, share| duration::write(&shape(times, share), whole.as_f64() / 1e3);
    let mut steps = vec![json!({ "cpu": written(cpu, 1.0) })];
    steps.extend((elsewhere > 0.0).then(|| json!({ "cpu": written(blocked, elsewhere) })));
    steps.extend((elsewhere < 1.0).then(|| {
        let sleep = json!({ "sleep": written(blocked, 1.0 - elsewhere) });
        if kind == CallKind::Function { json!({ "pinned": [sleep] }) } else { sleep }
    }));
    steps
}

/// Of this share of each time.
fn shape(times: &Fine, share: f64) -> Shape {
    let cells = times.cells().map(|(time, count)| (time.as_f64() * share / 1e3, count as f64));
    let samples = times.len() as f64;
    Shape::new(cells.collect(), samples).with_mean(times.sum() * share / samples / 1e3)
}
