//! Which rows of a gated sweep pass, and the cheapest of them under each load.

use indexmap::IndexMap;

use super::contents::Report;
use super::document::{Block, Cell, Tone, section};
use super::format::{FEW, join, plural, when};
use crate::measure::{Check, Entry, Point, label};
use crate::plan::{Metric, Pool};

#[derive(Clone, Copy, PartialEq)]
pub enum Standing {
    /// It has no gates, or its figures cannot be trusted.
    Unjudged,
    Fails,
    Passes,
    Cheapest,
}

impl Standing {
    pub fn cell(self) -> Cell {
        match self {
            Self::Unjudged => Cell::Verdict(Tone::Plain, "-".into()),
            Self::Fails => Cell::passed(false),
            Self::Passes => Cell::passed(true),
            Self::Cheapest => Cell::Verdict(Tone::Good, "cheapest".into()),
        }
    }

    fn of(entry: &Entry, checks: &[Check]) -> Self {
        match checks.iter().all(|check| check.passed) {
            false => Self::Fails,
            true if checks.is_empty() || entry.doubt.is_some() => Self::Unjudged,
            true => Self::Passes,
        }
    }
}

/// One for each row; none at all unless it is a sweep with gates.
pub fn standings(&Report { results, verdict, .. }: &Report) -> Vec<Standing> {
    let entries = &results.entries;
    let is_swept = entries.iter().any(|entry| !entry.point.is_empty());
    if !is_swept || verdict.checks.iter().all(Vec::is_empty) {
        return Vec::new();
    }
    let judged = entries.iter().zip(&verdict.checks).map(|(entry, it)| Standing::of(entry, it));
    let (mut all, sizes) = (Vec::from_iter(judged), ranked_sizes(entries));
    for rows in rivals(entries).into_values().filter(|rows| rows.len() > 1) {
        let passing = rows.into_iter().filter(|row| all[*row] == Standing::Passes);
        if let Some(row) = passing.min_by_key(|row| cost(&entries[*row], &sizes)) {
            all[row] = Standing::Cheapest;
        }
    }
    all
}

/// Whether more of it costs more.
fn is_size(key: &str) -> bool {
    match (key.split('.').next(), key.rsplit('.').next()) {
        (Some("pool" | "side_pool"), Some(name)) => Pool::SIZES.contains(&name),
        (Some("resource"), Some("permits")) | (Some("machine"), Some("cores" | "quota")) => true,
        (..) => false,
    }
}

/// Whether it is ours to set, and not a part of the load that must be borne.
fn is_choice(key: &str) -> bool {
    is_size(key) || key.starts_with("pool.") || key.starts_with("side_pool.")
}

/// The rows that bore the same load, by the swept values of that load.
fn rivals(entries: &[Entry]) -> IndexMap<String, Vec<usize>> {
    let mut groups = IndexMap::<_, Vec<_>>::new();
    for (row, entry) in entries.iter().enumerate() {
        let load = entry.point.iter().filter(|(key, _)| !is_choice(key));
        let load = load.filter_map(|(key, value)| Some(format!("{key}={}", value.as_ref()?)));
        groups.entry(join(load, ", ")).or_default().push(row);
    }
    groups
}

/// The swept sizes, but for a queue that some pool lacks: an oversized pool would win by never queueing.
fn ranked_sizes(entries: &[Entry]) -> Vec<&str> {
    let is_shared = |key: &str| entries.iter().all(|entry| entry.value_of(key).is_some());
    let keys = entries[0].point.iter().map(|(key, _)| key.as_str());
    keys.filter(|key| is_size(key) && (!key.ends_with(".queue") || is_shared(key))).collect()
}

/// Each of these sizes in thousandths, as a quota has fractions, then the peak of the threads, and
/// then the p99. A pool that lacks a size counts the threads that it used.
fn cost(entry: &Entry, sizes: &[&str]) -> Vec<u64> {
    let threads = entry.repeats.iter().map(|run| run.threads.peak).max().unwrap_or(0) as f64;
    let number = |value: &str| value.replace('_', "").parse().unwrap_or(f64::INFINITY);
    let sizes = sizes.iter().map(|key| entry.value_of(key).map_or(threads, number));
    let p99 = entry.figures[Metric::P99.column()].as_f64().unwrap_or(f64::INFINITY);
    sizes.chain([threads, p99]).map(|size| (size * 1e3) as u64).collect()
}

fn name(entry: &Entry) -> String {
    let choices = entry.point.iter().filter(|(key, _)| is_choice(key));
    label(&entry.pool.name, &choices.cloned().collect::<Point>())
}

pub fn blocks(report: &Report) -> Vec<Block> {
    let (entries, standings) = (&report.results.entries, standings(report));
    if standings.is_empty() {
        return Vec::new();
    }
    let passing = standings.iter().filter(|it| matches!(it, Standing::Passes | Standing::Cheapest));
    let rows = plural(entries.len() as u64, "row")
        + &when(report.results.incomplete_sweep().is_some(), " in this share");
    let count = match passing.count() {
        0 => format!("Of {rows}, none passes every gate."),
        1 => format!("Of {rows}, 1 passes every gate."),
        count => format!("Of {rows}, {count} pass every gate."),
    };
    if !standings.contains(&Standing::Cheapest) {
        return section("What passes", [Tone::Plain.says(count)]);
    }
    let cheapest = |rows: &[usize]| {
        let passing = |wanted| rows.iter().find(|row| standings[**row] == wanted);
        let row = passing(Standing::Cheapest).or(passing(Standing::Passes));
        row.map_or("nothing passes".into(), |row| name(&entries[*row]))
    };
    let (rivals, mut blocks) = (rivals(entries), Vec::new());
    if let (1, Some(rows)) = (rivals.len(), rivals.values().next()) {
        blocks.push(Tone::Good.says(format!("{count} The cheapest is `{}`.", cheapest(rows))));
    } else {
        let facts = rivals.iter().take(FEW).map(|(load, rows)| (load.clone(), cheapest(rows)));
        blocks.push(Tone::Plain.says(format!("{count} These are the cheapest under each load:")));
        blocks.push(Block::Facts(facts.collect()));
    }
    let sizes =
        join(ranked_sizes(entries).iter().map(|key| format!("the least `{key}`, then ")), "");
    let rest = when(rivals.len() > FEW, " The table of results marks it for the other loads too.");
    let meaning = format!(
        "The cheapest has {sizes}the fewest threads at its peak, then the lowest p99.{rest}"
    );
    section("What passes", blocks.into_iter().chain([Tone::Plain.says(meaning)]))
}
