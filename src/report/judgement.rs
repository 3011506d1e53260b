//! The parts of a report that judge: the gates, and the verdict itself.

use indexmap::IndexSet;

use super::contents::Report;
use super::document::{Block, Cell, Table, Tone, row, section};
use super::format::{FEW, join, plural, signed, some_of, when};
use super::{sentences, table};
use crate::measure::{Check, Condition, Entry};

const IMPLIED: &str = "A deadlock always fails, and loss that no gate limits must be 0. To allow \
    some loss, add a gate such as 'lost < 1%'.";

fn checks<'a>(report: &Report<'a>) -> impl Iterator<Item = (&'a Entry, &'a Check)> {
    let entries = report.results.entries.iter().zip(&report.verdict.checks);
    entries.flat_map(|(entry, checks)| checks.iter().map(move |check| (entry, check)))
}

pub fn gates(report: &Report) -> Vec<Block> {
    let is_implied = |check: &Check| !matches!(check.gate, Condition::Written(_));
    let shown = checks(report).filter(|(_, it)| report.results.entries.len() <= FEW || !it.passed);
    let keys = table::swept_keys(report.results);
    let rows = shown.map(|(entry, check)| {
        let cells = row([
            ("gate", Cell::Text(sentences::gate(check) + &when(is_implied(check), " (implied)"))),
            ("measured", Cell::Words(sentences::measured(check))),
            ("margin", Cell::Words(check.margin.map_or(String::new(), margin))),
            ("result", Cell::passed(check.passed)),
        ]);
        [table::name(entry, &keys), cells].concat()
    });
    let why = checks(report).any(|(_, check)| is_implied(check)).then(|| Tone::Plain.says(IMPLIED));
    let has_omitted = report.results.entries.len() > FEW
        && !report.verdict.checks.iter().flatten().all(|it| it.passed);
    let omitted = has_omitted.then(|| Tone::Plain.says("Only the gates that failed are listed."));
    let table = Table { keys: 1 + keys.len(), ..rows.collect() };
    section("Gates", Block::table(table).into_iter().chain(omitted).chain(why))
}

/// The last word, where there is one.
pub fn verdict(report: &Report) -> Vec<Block> {
    let (results, verdict, tally) = (report.results, report.verdict, tally(report));
    let objection =
        |why: String| format!("NO TRUSTWORTHY ANSWER: {why}{}", when(!why.ends_with('?'), "."));
    let mut lines =
        Vec::from_iter(verdict.objections.iter().map(sentences::objection).map(objection));
    if results.fault.is_some() {
        lines.push("PARTIAL: these figures are of the runs that ended before the fault.".into());
    } else if results.partial {
        lines.push("INTERRUPTED: these figures are partial.".into());
    }
    if !verdict.passed() {
        lines.push(format!("FAIL: {}.", join(tally, "; ")));
    } else if !tally.is_empty() && lines.is_empty() {
        return vec![Tone::Good.says(format!("PASS: {}.", join(tally, "; ")))];
    }
    lines.into_iter().map(|line| Tone::Bad.says(line)).collect()
}

/// A clause for each thing that failed, or if none did, for each that passed; then the caveats.
fn tally(&Report { results, verdict, .. }: &Report) -> Vec<String> {
    let checks = || verdict.checks.iter().flatten();
    // A gate counts once, however many rows it is applied to.
    let count = |checks: Vec<&Check>| {
        IndexSet::<_>::from_iter(checks.into_iter().map(sentences::gate)).len()
    };
    let (all, failed) =
        (count(checks().collect()) as u64, count(checks().filter(|it| !it.passed).collect()));
    let gated = verdict.checks.iter().filter(|checks| !checks.is_empty());
    let failing = gated.clone().filter(|checks| checks.iter().any(|it| !it.passed)).count();
    let place = match (gated.count(), results.sweep.is_some()) {
        (1, _) => String::new(),
        (rows, true) => format!(" in {failing} of {rows} rows"),
        (pools, false) => format!(" on {failing} of {pools} pools"),
    };
    let ungated = results.entries.iter().filter(|entry| entry.gates.is_empty());
    let ungated = some_of(ungated.map(Entry::label).collect());
    let fruitless = results.searches.iter().filter(|search| search.answer.is_none());
    let fruitless = IndexSet::<_>::from_iter(fruitless.map(|search| search.pool.clone()));
    let (fruitless, has_passed) = (some_of(Vec::from_iter(fruitless)), verdict.passed());
    let clauses = [
        match (failed, all) {
            (0, _) if all == 0 || !has_passed => None,
            (0, _) if ungated.is_empty() => Some("every gate passed".into()),
            (0, _) => Some(format!("{} passed", plural(all, "gate"))),
            (_, 1) => Some(format!("the gate failed{place}")),
            _ => Some(format!("{failed} of {all} gates failed{place}")),
        },
        verdict.comparison.as_ref().and_then(|comparison| match comparison.regressions() {
            0 => (has_passed && comparison.objections.is_empty()).then(|| "no regression".into()),
            count => Some(plural(count as u64, "regression")),
        }),
        (!fruitless.is_empty())
            .then(|| format!("the search found nothing that passes for {}", fruitless.join(", "))),
        (all > 0 && !ungated.is_empty())
            .then(|| format!("there are no gates on {}", ungated.join(", "))),
    ];
    let mut clauses: Vec<String> = clauses.into_iter().flatten().collect();
    let assumptions = results.assumptions.len() as u64;
    if assumptions > 0 && !clauses.is_empty() {
        clauses.push(format!("this rests on {}", plural(assumptions, "assumption")));
    }
    clauses
}

/// Thousands of percent are hard to read.
fn margin(share: f64) -> String {
    match share {
        ..=-9.0 => format!("{:.0}x limit", 1.0 - share),
        0.0 => "0%".into(),
        _ => signed(share, &[0.0]) + "%",
    }
}
