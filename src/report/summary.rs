//! What a report for people says about the load and the results, and in what order.

use indexmap::{IndexMap, IndexSet};

use super::contents::{By, Report};
use super::document::{Block, Cell, Tone, section};
use super::format::{FEW, join, number, percent, plural, shares, some_of, when};
use super::{
    charts, cheapest, comparison, details, diagnoses, judgement, searches, sentences, table,
};
use crate::measure::{Entry, Reading, Results, Seen, TaskMean};
use crate::plan::{Engine, Source};
use crate::workload::Nanos;

pub fn whole(report: &Report) -> Vec<Block> {
    if report.is_comparison {
        return [comparison::blocks(report), judgement::verdict(report)].concat();
    }
    let entries = &report.results.entries;
    let charts = if entries.len() <= FEW { charts::of(entries, report.by) } else { Vec::new() };
    [opening(report.results), figures(report, report.by), charts, remarks(report)].concat()
}

/// All that follows the figures.
pub fn remarks(report: &Report) -> Vec<Block> {
    [reasons(report), cheapest::blocks(report), judgement::verdict(report)].concat()
}

/// All that leads to the verdict.
pub fn reasons(report: &Report) -> Vec<Block> {
    let (results, mut blocks) = (report.results, notes(report));
    let assumptions = (1..).zip(&results.assumptions).map(|(at, it)| (at.to_string(), it.clone()));
    blocks.extend(section("Assumptions", Block::facts(assumptions.collect())));
    if !report.is_comparison {
        blocks.extend(section("Findings", diagnoses::of(&results.entries)));
        let gates = report.search_gates();
        blocks.extend(searches::blocks(&results.searches, &gates));
    }
    [blocks, judgement::gates(report), comparison::blocks(report)].concat()
}

/// The load and the tasks, as understood.
pub fn opening(results: &Results) -> Vec<Block> {
    let facts = [
        facts("engine", results, |entry| vec![engine(entry)]),
        facts("load", results, load),
        facts("task", results, |entry| some_of(entry.setting.tasks.iter().map(task).collect())),
        details::labelled("read", origins(&results.sources)),
    ];
    let blocks = [results.description.clone().map(Block::Title), Block::facts(facts.concat())];
    blocks.into_iter().flatten().collect()
}

/// A line for each pool or resource, in which the values of one origin stand together.
fn origins(sources: &[Source]) -> Vec<String> {
    let mut owners = IndexMap::<_, IndexMap<_, Vec<_>>>::new();
    for Source { key, value, origin } in sources {
        let (owner, key) = key.rsplit_once('.').unwrap_or_default();
        owners.entry(owner).or_default().entry(origin).or_default().push(format!("{key}={value}"));
    }
    let clause = |(origin, values)| format!("{} from {origin}", join(values, ", "));
    let line = |(owner, origins): (_, IndexMap<_, _>)| {
        format!("{owner}: {}", join(origins.into_iter().map(clause), "; "))
    };
    owners.into_iter().map(line).collect()
}

/// Each entry's lines under one label, with none shown twice.
fn facts(label: &str, of: &Results, lines: fn(&Entry) -> Vec<String>) -> Vec<(String, String)> {
    let distinct: IndexSet<Vec<String>> = of.entries.iter().map(lines).collect();
    let others = (distinct.len() > 3).then(|| "and others, by row".into());
    let shown = distinct.into_iter().take(if others.is_some() { 1 } else { 3 });
    details::labelled(label, shown.flatten().chain(others).collect())
}

pub fn figures(report: &Report, by: By) -> Vec<Block> {
    let (table, entries) = (table::brief(report, by), &report.results.entries);
    let is_bound = |cell: &Cell| matches!(cell, Cell::Figure(Reading::AtLeast(_)));
    let key = (table.rows.iter().flatten().any(is_bound))
        .then(|| Tone::Warning.says("≥ marks a lower bound: some tasks never finished."));
    let details = entries.iter().filter(|_| entries.len() <= FEW).flat_map(details::of);
    [Block::table(table), key, Block::facts(details.collect())].into_iter().flatten().collect()
}

/// Such as `share 1/4`, if the results are not the whole sweep.
pub fn share(results: &Results) -> Option<String> {
    results.incomplete_sweep().map(|sweep| shares(sweep.shares.iter().copied(), sweep.shards))
}

fn notes(&Report { results, is_comparison, .. }: &Report) -> Vec<Block> {
    let share = share(results).map(|share| format!("This is only {share} of the sweep."));
    let notes = results.notes.iter().filter(|_| !is_comparison).map(|note| format!("Note: {note}"));
    let skipped = results.sweep.iter().flat_map(|sweep| &sweep.skipped);
    let lines = share.into_iter().chain(notes).chain(skipped.map(|at| format!("Skipped {at}.")));
    lines.map(|line| Tone::Warning.says(line)).collect()
}

fn engine(Entry { setting, repeats, .. }: &Entry) -> String {
    let name = if setting.engine == Engine::Live { "real threads" } else { "simulated" };
    let quota = setting.quota.map_or(String::new(), |quota| format!(" with a quota of {quota}"));
    let repeats = when(repeats.len() > 1, format!(", {} repeats", repeats.len()));
    format!("{name} on {}{quota}, seed {}{repeats}", plural(setting.cores, "core"), setting.seed)
}

/// Of many stages, only those that a finding names are listed.
fn load(Entry { setting, findings, .. }: &Entry) -> Vec<String> {
    let is_named = |number: usize| {
        findings.iter().any(|finding| match finding.seen {
            Seen::Behind { stage, .. } | Seen::ResourceBound { stage, .. } => stage == Some(number),
            _ => false,
        })
    };
    let count = setting.stages.len();
    let listed = (1..).zip(&setting.stages);
    let listed = listed.filter(|(number, _)| count > 1 && (count <= FEW || is_named(*number)));
    let listed = listed.map(|(number, stage)| {
        format!("stage {number}, from {}: {}", stage.start_ns, sentences::stage(stage))
    });
    std::iter::once(sentences::load(&setting.load)).chain(listed).collect()
}

fn task(&TaskMean { ref name, share, cpu, sleep, children, ref calls }: &TaskMean) -> String {
    let share = when(0.0 < share && share < 1.0, format!(" ({})", percent(share)));
    let count = number(children);
    let means = [
        (cpu > Nanos::ZERO).then(|| format!("computes for {cpu}")),
        (sleep > Nanos::ZERO).then(|| format!("sleeps for {sleep}")),
        (children > 0.0).then(|| format!("leads to {count} more task{}", when(count != "1", "s"))),
    ];
    let means = match &Vec::from_iter(means.into_iter().flatten())[..] {
        [] => None,
        [only] => Some(format!("{only} on average")),
        [others @ .., last] => Some(format!("{} and {last}, on average", others.join(", "))),
    };
    let calls = (!calls.is_empty()).then(|| format!("calls `{}`", join(calls, "`, `")));
    let what = calls.into_iter().chain(means).reduce(|calls, means| format!("{calls}; {means}"));
    format!("{name}{share}: {}", what.as_deref().unwrap_or("takes no time"))
}
