//! Holds a run to its gates.

use crate::measure::{Check, ClassTally, Condition, Figures, Finding, Measured, Reading, Run, sum};
use crate::plan::{FindingId, Gate, Limit, Metric, Operator, Outcome, Test};

/// The written gates, and any implied one that fails.
pub fn check(gates: &[Gate], run: &Run, findings: &[Finding]) -> Vec<Check> {
    let whole = Figures::of(run);
    let limits: Vec<&Limit> = gates.iter().filter_map(Gate::limit).collect();
    // A task wins over a part of the same name.
    let mut named = Vec::new();
    if limits.iter().any(|limit| limit.subject.is_some()) {
        named = [Figures::by_task, Figures::by_part].into_iter().flat_map(|of| of(run)).collect();
    }
    let is_task = |name: &String| run.classes.iter().any(|class| class.name == *name);
    let figures_of = |limit: &Limit| match &limit.subject {
        None => Some(&whole),
        Some(subject) => (named.iter().find(|(name, _)| name == subject))
            .map(|(_, figures)| figures)
            .filter(|figures| figures.class.is_some() || !is_task(subject)),
    };
    let written = gates.iter().map(|Gate { text, test }| {
        let gate = Condition::Written(text.clone());
        match test {
            _ if whole.tally.counts.offered == 0 => failed(gate, Measured::NoTasks),
            Test::Limit(limit) => match figures_of(limit) {
                Some(figures) => measure(gate, limit, figures, figures.tally.counts.offered),
                None => failed(gate, Measured::NoSuchTasks),
            },
            Test::Absent(id) => {
                let mut found = Finding::ids(findings);
                found.retain(|own| id.is_none_or(|id| id.covers(*own)));
                Check { passed: found.is_empty(), ..failed(gate, Measured::Findings(found)) }
            }
        }
    });
    let implied = if gates.is_empty() { Vec::new() } else { implied(&limits, run, &whole) };
    written.chain(implied.into_iter().filter(|check| !check.passed)).collect()
}

fn failed(gate: Condition, measured: Measured) -> Check {
    Check { gate, passed: false, measured, margin: None }
}

fn measure(gate: Condition, limit: &Limit, figures: &Figures, offered: u64) -> Check {
    let (caps, offered) = (limit.operator.caps(), offered.max(1) as f64);
    let (value, measured) = match (limit.metric, figures.read(limit.metric)) {
        // For an upper limit, an unfinished task is infinitely slow.
        (Metric::Time(phase, statistic), Reading::AtLeast(least_ns)) if caps => {
            match figures.timing(phase).at_worst(statistic) {
                Some(most_ns) => (Some(most_ns.as_millis()), Measured::Bounded { most_ns }),
                None => (None, Measured::Unbounded { least_ns }),
            }
        }
        (_, Reading::Count(count)) if limit.of_offered => {
            (Some(100.0 * count as f64 / offered), Measured::Share(count as f64 / offered))
        }
        (Metric::BusyPercent, Reading::Number(busy)) => (Some(busy), Measured::BusyPercent(busy)),
        (_, reading) => (reading.value(), Measured::Figure(reading)),
    };
    let room = |value: f64| if caps { limit.value - value } else { value - limit.value };
    let has_margin = limit.value > 0.0 && limit.operator != Operator::Equal;
    let margin = value.filter(|_| has_margin).map(|value| room(value) / limit.value);
    let passed = value.is_some_and(|value| limit.operator.holds(value, limit.value));
    Check { gate, passed, measured, margin }
}

/// Whether a gate says how many tasks may end this way.
fn allows(limit: &Limit, loss: Outcome) -> bool {
    match limit.metric {
        Metric::Ended(Outcome::Completed) => limit.of_offered && !limit.operator.caps(),
        Metric::Refused => {
            limit.operator.caps() && [Outcome::Rejected, Outcome::Discarded].contains(&loss)
        }
        metric => limit.operator.caps() && [Metric::Lost, Metric::Ended(loss)].contains(&metric),
    }
}

/// Each kind of loss that no gate limits must be 0.
fn implied(limits: &[&Limit], run: &Run, whole: &Figures) -> Vec<Check> {
    let caps = |limit: &Limit, metric| limit.metric == metric && limit.operator.caps();
    let unlimited = |class: &ClassTally, loss: Outcome| {
        let (row, side) = (run.row_name(class), run.side_pool(class.pool));
        let is_its_pool = |name: &String| {
            side.is_some_and(|side| side.name == *name)
                && run.classes.iter().all(|it| it.name != *name)
        };
        let covers = |limit: &&Limit| match &limit.subject {
            None if class.child => caps(limit, Metric::ChildrenLost),
            None => allows(limit, loss),
            Some(name) => (*name == row || is_its_pool(name)) && allows(limit, loss),
        };
        if limits.iter().any(covers) { 0 } else { class.tally.counts.get(loss) }
    };
    let count = |child: bool, loss: Outcome| -> u64 {
        sum(run.classes.iter().filter(|it| it.child == child).map(|it| unlimited(it, loss)))
    };
    let is_limited = |metric, classes: &[String]| {
        let is_ours =
            |limit: &Limit| limit.subject.as_ref().is_none_or(|task| classes.contains(task));
        limits.iter().any(|limit| caps(limit, metric) && is_ours(limit))
    };
    let zero = |metric: Metric, count: u64| {
        let gate = Condition::Zero { metric: metric.name() };
        (count > 0).then(|| failed(gate, Measured::Figure(Reading::Count(count))))
    };
    let losses = || Outcome::ALL.into_iter().skip(1);
    let mut checks: Vec<_> =
        losses().filter_map(|it| zero(Metric::Ended(it), count(false, it))).collect();
    let starved = run.classes.iter().filter(|it| !is_limited(Metric::Starved, &[run.row_name(it)]));
    let (starved, offered) = (sum(starved.map(|it| it.tally.starved)), whole.tally.counts.offered);
    // `lost` counts neither of these, so its limits are applied to each separately.
    // A client that waits offers nothing more, so it stands for its whole share of the load.
    let apart = [
        (Metric::ChildrenLost, sum(losses().map(|loss| count(true, loss))), offered),
        (Metric::Starved, starved, run.clients.unwrap_or(offered).max(starved)),
    ];
    let on_lost = || limits.iter().filter(|it| caps(it, Metric::Lost) && it.subject.is_none());
    for (metric, count, offered) in apart.into_iter().filter(|(_, count, _)| *count > 0) {
        checks.extend(zero(metric, count).filter(|_| on_lost().next().is_none()));
        checks.extend(on_lost().map(|&limit| {
            let gate = Condition::WithinLost { metric: metric.name() };
            measure(gate, &Limit { metric, ..limit.clone() }, whole, offered)
        }));
    }
    let counters = run.counters.iter().filter(|it| !is_limited(Metric::LostUpdates, &it.classes));
    checks.extend(zero(Metric::LostUpdates, sum(counters.map(|counter| counter.lost()))));
    if run.deadlock.is_some() {
        checks.push(failed(Condition::NoDeadlock, Measured::Findings(vec![FindingId::Deadlock])));
    }
    checks
}
