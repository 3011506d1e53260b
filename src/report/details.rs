//! What else there is to say about one entry: its losses, resources, counters and shutdown.

use super::format::{number, percent, plural, when};
use crate::measure::{
    CallTally, CallTimes, Entry, Failures, Figures, ListUse, Reading, ResourceUse, Run,
};
use crate::plan::{Metric, Outcome};
use crate::workload::Nanos;

pub fn of(entry: &Entry) -> Vec<(String, String)> {
    let run = entry.total();
    let mut lines: Vec<String> = tasks(&Figures::of(run)).into_iter().collect();
    lines.extend(run.calls.iter().flat_map(call));
    lines.extend(run.resources.iter().filter_map(|used| resource(used, run)));
    lines.extend(run.counters.iter().map(|counter| {
        let increments = plural(counter.increments, "increment");
        format!("`{}` reads {} after {increments}", counter.name, counter.value)
    }));
    lines.extend(run.list.map(|ListUse { peak, seconds, left }| {
        let mean = number(seconds / run.window.max(Nanos(1)).as_secs());
        format!("Redis list: {mean} deep on average, {peak} at most, {left} left in it")
    }));
    lines.extend(run.shutdown.map(|tally| {
        format!(
            "after the shutdown: {} finished, {} interrupted, {} never started, {} refused",
            tally.finished, tally.interrupted, tally.never_started, tally.refused
        )
    }));
    lines.extend(run.uncounted_from.map(|instant| {
        format!("tasks that fell due from {instant} on, and were never sent, are not counted")
    }));
    labelled(&entry.label(), lines)
}

/// Only the first line has the label.
pub fn labelled(label: &str, lines: Vec<String>) -> Vec<(String, String)> {
    lines.into_iter().enumerate().map(|(place, line)| (when(place == 0, label), line)).collect()
}

/// Says which tasks a picture of latencies has, if some failed.
pub fn aside(failures: Failures) -> &'static str {
    match failures {
        Failures::None => "",
        Failures::Included => ", failures shown",
        Failures::LeftOut => ", failures not shown",
    }
}

fn tasks(figures: &Figures) -> Option<String> {
    let losses =
        Outcome::ALL[1..].iter().map(|&loss| (Metric::Ended(loss), loss.name().replace('_', " ")));
    let others = [
        (Metric::ChildrenLost, "children lost"),
        (Metric::Starved, "starved (waited through most of the load, and until it ended)"),
        (Metric::CallerRan, "run by a submitter"),
        (Metric::ContextErrors, "with the wrong context"),
    ];
    let all = losses.chain(others.map(|(metric, words)| (metric, words.to_owned())));
    let counted = all.filter_map(|(metric, words)| match figures.read(metric) {
        Reading::Count(count @ 1..) => Some(format!("{count} {words}")),
        _ => None,
    });
    counted.reduce(|all, next| format!("{all}, {next}"))
}

fn call(call: &CallTally) -> impl Iterator<Item = String> {
    let &CallTally { connections, never_returned, .. } = call;
    let opened = when(connections > 0, format!("; {} opened", plural(connections, "connection")));
    let lines = [
        call.mean().map(|CallTimes { cpu, blocked }| {
            format!("computed {cpu} and blocked {blocked} on average{opened}")
        }),
        (!call.failures.is_empty()).then(|| format!("failed: {}", call.failures)),
        (never_returned > 0).then(|| {
            format!(
                "never returned on {}, left behind to disturb any later run",
                plural(never_returned, "thread")
            )
        }),
    ];
    lines.into_iter().flatten().map(|line| format!("`{}` {line}", call.name))
}

fn resource(used: &ResourceUse, run: &Run) -> Option<String> {
    let timeouts = when(used.timeouts > 0, format!(", {}", plural(used.timeouts, "timeout")));
    let (share, permits) = (percent(used.use_share(run.window)?), plural(used.permits, "permit"));
    let wait = format!("{} on average, {} at p99", used.wait.mean()?, used.wait.percentile(0.99)?);
    let fullest =
        used.fullest_stage().filter(|(_, most)| Some(most - 0.1) > used.use_share(run.window));
    let fullest = fullest
        .map_or(String::new(), |(stage, most)| format!(", and {} in stage {stage}", percent(most)));
    Some(format!("`{}`: {share} of {permits} in use{fullest}; wait {wait}{timeouts}", used.name))
}
