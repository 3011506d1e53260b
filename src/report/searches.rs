//! What `tune` and `capacity` found, and the way there.

use super::document::{Block, Cell, Row, Tone, row, section};
use super::format::{beside, number, percent, plural, when};
use super::limits::Limits;
use super::{sentences, snippet};
use crate::measure::{Goal, Intensity, LoadShape, Probe, ProbeFailure, Reading, Search, Tuned};
use crate::plan::{Gate, Metric, SpringPool};
use crate::policy::UNBOUNDED;

/// The most probes that are listed on either side of the answer of one of several sizes.
const NEAREST: usize = 2;

pub fn blocks(searches: &[Search], gates: &[Gate]) -> Vec<Block> {
    // A pool has a search for each size that was varied, and the first has the whole setting.
    let is_later = |one: &Search, next: &Search| {
        one.pool == next.pool && next.key.is_some() && next.tuned.is_none()
    };
    let mut blocks = Vec::new();
    for of_pool in searches.chunk_by(is_later) {
        blocks.extend(of_pool.iter().flat_map(|search| course(search, gates)));
        let snippets = of_pool[0].tuned.iter().flat_map(snippets);
        match of_pool {
            [_] => blocks.extend(snippets),
            _ => blocks.extend(section(&format!("To paste for {}", of_pool[0].pool), snippets)),
        }
    }
    blocks
}

fn snippets(tuned: &Tuned) -> Vec<Block> {
    let has_pool = !tuned.is_as_given || tuned.set.is_empty();
    let connections = tuned.spring_sizes.iter().map(snippet::of_connections);
    let caveats = caveats(tuned).filter(|_| has_pool).map(|text| Tone::Warning.says(text));
    has_pool.then(|| snippet::of(tuned)).into_iter().chain(connections).chain(caveats).collect()
}

fn course(search: &Search, gates: &[Gate]) -> Vec<Block> {
    let text = match (search.answer, &search.tuned, &search.key) {
        (None, ..) => {
            let obstacle = search.obstacle.as_ref().map(sentences::obstacle);
            format!("Nothing passes. {}", obstacle.unwrap_or_default())
        }
        (_, Some(tuned), _) => answer(tuned, search.goal.headroom()),
        (Some(size), _, Some(key)) => format!("`{key}` must be at least {size}."),
        (Some(load), ..) => capacity(search, load),
    };
    let mut blocks = vec![if search.answer.is_some() { Tone::Good } else { Tone::Bad }.says(text)];
    let flags = search.tuned.as_ref().map(|tuned| sentences::flags(&tuned.set));
    blocks.extend(flags.filter(|flags| !flags.is_empty()).map(Block::Flags));
    blocks.extend(search.resource_room.iter().map(|room| Tone::Plain.says(resource_room(room))));
    blocks.extend(deadlock_warning(search).map(|text| Tone::Warning.says(text)));
    let headroom = Some(search.goal.headroom()).filter(|headroom| *headroom > 0.0);
    blocks.extend(
        headroom.map(|it| Tone::Plain.says(format!("These ran with {} more load:", percent(it)))),
    );
    let limits = Limits::of(gates, None);
    let probes = listed(search).iter().map(|each| probe(each, search, &limits));
    blocks.extend(Block::table(probes.collect()));
    let heading = match (&search.key, &search.tuned) {
        _ if search.goal.varies_load() => "The capacity of".into(),
        (Some(key), None) if search.answer.is_some() => {
            format!("With that setting, the least {key} for")
        }
        _ => "The setting for".into(),
    };
    section(&format!("{heading} {}", search.pool), blocks)
}

fn listed(search: &Search) -> &[Probe] {
    let at = search.probes.iter().position(|probe| Some(probe.value) == search.answer);
    let near = |at: usize| at.saturating_sub(NEAREST)..search.probes.len().min(at + NEAREST + 1);
    at.filter(|_| search.key.is_some()).map_or(&search.probes, |at| &search.probes[near(at)])
}

/// A load that is the same on every seed has none.
fn confirmation(fresh_seeds: u32) -> String {
    when(fresh_seeds > 0, format!(", confirmed on {}", plural(fresh_seeds, "fresh seed")))
}

fn capacity(search: &Search, load: f64) -> String {
    let scale =
        search.capacity.map(|it| format!("{} times the profile's load", multiple(it.scale, 1.0)));
    let amount = match (search.goal, scale) {
        (Goal::Scale, Some(scale)) => scale,
        (_, Some(scale)) => format!("{} tasks a second, {scale}", number(load)),
        (_, None) => format!("{} tasks a second", number(load)),
    };
    let seeds = confirmation(search.capacity.map_or(0, |it| it.fresh_seeds));
    match search.probes.iter().any(|probe| probe.value > load) {
        true => format!("It passes up to {amount}{seeds}."),
        false => format!("It passes at {amount}, the most that poolbench tries{seeds}."),
    }
}

/// A multiple that does not read as the one that it is compared with.
fn multiple(times: f64, other: f64) -> String {
    beside(number(times), times, &[other])
}

fn resource_room((name, times): &(String, Option<f64>)) -> String {
    match times {
        Some(times) => {
            format!("It stops passing at {} times the time in `{name}`.", multiple(*times, 1.0))
        }
        None => format!("It still passes at {} times the time in `{name}`.", Search::SLOWEST),
    }
}

fn deadlock_warning(search: &Search) -> Option<&'static str> {
    let is_stuck = |probe: &Probe| {
        Some(probe.value) < search.answer && matches!(probe.failure, Some(ProbeFailure::Deadlock))
    };
    (!search.goal.varies_load() && search.probes.iter().any(is_stuck))
        .then_some("Smaller sizes deadlock, so more load will deadlock this one.")
}

/// Whether it passed, or why not.
pub fn result(probe: &Probe) -> String {
    let failure = probe.failure.as_ref().map(sentences::failure);
    failure.map_or("passes".into(), |why| format!("fails: {why}"))
}

fn caveats(tuned: &Tuned) -> impl Iterator<Item = String> {
    let others = (!tuned.other_keys.is_empty()).then(|| {
        let keys = tuned.other_keys.join(", ");
        format!("It was measured with {keys} too. Make sure that your pool does the same.")
    });
    let connections = tuned.connections.map(|_| {
        "It raises `max-connections`, which would cap this pool. Add to that the connections that \
         clients keep open while idle."
    });
    let idle = (tuned.stands_for == Some(SpringPool::Tomcat))
        .then_some("Add to `max-connections` the connections that clients keep open while idle.");
    let policy = tuned.replaces_policy.then_some(if tuned.setting.kind.is_async() {
        "It was measured with `abort`, since a semaphore cannot discard its oldest waiter."
    } else {
        "It was measured with `abort`, since the policy that you gave overflows the JDK's stack \
         with a hand-off."
    });
    let as_given = tuned.is_as_given.then_some(
        "Nothing was varied, since the pool's size is set. Name a size to search with --vary, such \
         as --vary pool.threads.",
    );
    as_given
        .into_iter()
        .chain(connections)
        .chain(idle)
        .chain(policy)
        .map(String::from)
        .chain(others)
}

fn answer(Tuned { setting, set, fresh_seeds, fails_at, .. }: &Tuned, headroom: f64) -> String {
    let is_async = setting.kind.is_async();
    let size = match (setting.max, is_async) {
        (Some(max), false) => plural(max, "thread"),
        (None, false) => "any number of threads".into(),
        (Some(max), true) => format!("at most {} under way", plural(max, "task")),
        (None, true) => "any number of tasks under way".into(),
    };
    let queue = match setting.queue.filter(|_| setting.kind.has_queue()) {
        _ if is_async && setting.max.is_none() => String::new(),
        Some(0) if is_async => " and no queue".into(),
        Some(0) => " and a direct hand-off".into(),
        Some(size) => format!(" and a queue of {size}"),
        None => String::new(),
    };
    let load = match headroom > 0.0 {
        true => format!("under {} more load", percent(headroom)),
        false => "under this load".into(),
    };
    let limit = fails_at.as_ref().map_or(String::new(), |(factor, load)| {
        let amount = match load {
            Intensity::Shape(LoadShape::Open { .. } | LoadShape::Trace { .. }) => String::new(),
            _ => sentences::intensity(load) + ", ",
        };
        format!(
            " It stops passing at {amount}{} times the load.",
            multiple(*factor, 1.0 + headroom)
        )
    });
    let seeds = confirmation(*fresh_seeds);
    let size =
        if set.is_empty() { format!("With {size}{queue}, it") } else { "This setting".into() };
    format!("{size} passes {load}{seeds}.{limit}")
}

fn probe(probe: &Probe, search: &Search, limits: &Limits) -> Row {
    let name = match search.goal {
        Goal::Threads { .. } => "threads",
        Goal::Tasks { .. } => "max",
        Goal::Size { .. } => search.key.as_deref().unwrap_or_default(),
        Goal::Rate => "rate",
        Goal::Scale => "scale",
    };
    let value = match probe.value {
        load if search.goal.varies_load() => Cell::number(Some(load)),
        size if size == f64::from(UNBOUNDED) => Cell::Words("any".into()),
        size => Cell::count(size as u64),
    };
    let later = probe.later.iter().map(|(key, size)| (key.as_str(), Cell::count((*size).into())));
    let throughput = probe.throughput.map_or(Reading::Missing, Reading::Number);
    let why = probe.failure.as_ref().map(sentences::failure);
    let result = match why {
        Some(_) => Cell::Verdict(Tone::Plain, "fails".into()),
        None if search.answer == Some(probe.value) => Cell::Verdict(Tone::Good, "answer".into()),
        None => Cell::Verdict(Tone::Plain, "passes".into()),
    };
    row([(name, value)].into_iter().chain(later).chain([
        ("done/s", limits.cell(Metric::Throughput, throughput)),
        ("p99", limits.cell(Metric::P99, probe.p99())),
        ("lost", limits.loss(Metric::Lost, probe.lost, probe.offered)),
        ("fails on", Cell::Text(why.unwrap_or_default())),
        ("result", result),
    ]))
}
