//! Throughput, loss, latency, threads and the queue over time, with the stages marked.

use maud::{Markup, html};

use super::chart::Frame;
use super::marks::Mark;
use super::markup;
use super::scale::{Scale, Unit};
use super::series::{Dot, Series};
use super::subject::Subject;
use crate::measure::{Interval, Reading, StageMark, Timeline};
use crate::plan::Statistic;
use crate::report::sentences;
use crate::workload::Nanos;

const EXPLANATION: &str = "Time runs from the end of the warm-up. A task counts at the time when \
    it ends, or when its caller gives up. A line stops where its pool's run did.";
/// With more, their lines would bury the figures; hovering still names them.
const MOST_MARKS: usize = 48;
/// One pool's peak this many times another's calls for a log scale.
const WIDE_SPREAD: f64 = 50.0;

/// A figure for each interval of a timeline.
type Readings = fn(&Timeline) -> Vec<Reading>;

const CHARTS: [(&str, Unit, Readings); 6] = [
    ("Completed per second", Unit::Number, throughput),
    ("Lost so far", Unit::Count, lost_so_far),
    ("Latency, p50", Unit::Nanos, |all| each(all, |one| one.latency.read(Statistic::P50))),
    ("Latency, p99", Unit::Nanos, |all| each(all, |one| one.latency.read(Statistic::P99))),
    ("Threads, at most", Unit::Count, |all| each(all, |one| Reading::Count(one.threads.into()))),
    ("Queued tasks, at most", Unit::Count, |all| each(all, |one| Reading::Count(one.queued))),
];

#[derive(PartialEq)]
enum Event<'a> {
    /// With its number, if there are others.
    Stage(Option<usize>, &'a StageMark),
    Shutdown,
    LoadEnd,
}

pub fn section(subjects: &[Subject]) -> Markup {
    let Some(frame) = frame(subjects) else { return html! {} };
    let charts = html! { div.charts { @for (title, unit, read) in CHARTS {
        @let lines = Vec::from_iter(subjects.iter().map(|each| line(each, unit, read)));
        (frame.chart(title, &scale(&lines, unit), &lines, &[]))
    } } };
    markup::section("Over time", EXPLANATION, html! { (key(&frame.marks)) (charts) })
}

/// Every label in full, since a chart shows only those that it has room for.
fn key(marks: &[Mark]) -> Markup {
    html! { @if marks.len() > 1 {
        ul.stages { @for Mark { x, number, label } in marks {
            li {
                @if let Some(number) = number { b { "Stage " (number) } ", from " } @else { "At " }
                (Nanos::round(*x)) ": " (label)
            }
        } }
    } }
}

fn each(timeline: &Timeline, read: impl FnMut(&Interval) -> Reading) -> Vec<Reading> {
    timeline.intervals.iter().map(read).collect()
}

/// A sliver at the end has no rate: the task that closes it would make a spike of it.
fn throughput(timeline: &Timeline) -> Vec<Reading> {
    each(timeline, |interval| {
        let is_sliver =
            interval.covered.times(2) < timeline.intervals[0].covered.min(timeline.width);
        let rate = interval.per_second(interval.counts.completions).filter(|_| !is_sliver);
        rate.map_or(Reading::Missing, Reading::Number)
    })
}

fn lost_so_far(timeline: &Timeline) -> Vec<Reading> {
    let mut lost = 0;
    each(timeline, |interval| {
        lost = interval.counts.failures().saturating_add(lost);
        Reading::Count(lost)
    })
}

fn middles(timeline: &Timeline) -> impl Iterator<Item = f64> {
    timeline.iter().map(|(start, _)| start.as_f64() + timeline.width.as_f64() / 2.0)
}

fn line(subject: &Subject, unit: Unit, read: Readings) -> Series {
    let timeline = &subject.run.timeline;
    let dots = middles(timeline).zip(read(timeline)).map(|(x, reading)| Dot::new(x, reading));
    let alert = if unit == Unit::Nanos { subject.loss() } else { String::new() };
    Series { alert, reach: timeline.width.as_f64() / 2.0, ..subject.series(dots.collect()) }
}

fn scale(lines: &[Series], unit: Unit) -> Scale {
    let values: Vec<f64> = lines.iter().flat_map(Series::values).collect();
    let peaks = lines.iter().filter_map(|line| line.values().reduce(f64::max));
    let peaks: Vec<f64> = peaks.filter(|peak| *peak > 0.0).collect();
    let is_spread = peaks.iter().any(|high| peaks.iter().any(|low| *high > low * WIDE_SPREAD));
    let scale = if unit == Unit::Count && is_spread { Scale::log } else { Scale::upright };
    scale(&values, unit)
}

fn frame(subjects: &[Subject]) -> Option<Frame> {
    let mut timelines: Vec<&Timeline> = subjects.iter().map(|each| &each.run.timeline).collect();
    timelines.sort_by_key(|timeline| timeline.width);
    // Hovering follows the finest timeline as far as it goes, and then the next.
    let (mut instants, mut end) = (Vec::new(), 0.0);
    for timeline in timelines {
        instants.extend(middles(timeline).filter(|middle| *middle > end));
        end = timeline.width.times(timeline.intervals.len() as u64).as_f64().max(end);
    }
    let mut marks = shared_marks(subjects);
    marks.retain(|mark| mark.x < end);
    let stop = |instant: f64| {
        let stage = marks.iter().rfind(|mark| mark.x <= instant).map(|mark| match mark.number {
            Some(number) => format!(" · stage {number}: {}", mark.label),
            None => format!(" · {}", mark.label),
        });
        let stage = stage.unwrap_or_default();
        (instant, format!("around {}{stage}", Nanos::round(instant)))
    };
    let stops = instants.into_iter().map(stop).collect();
    let scale = Scale::linear(&[end], Unit::Nanos).ending_at(end);
    let marks = if marks.len() <= MOST_MARKS { marks } else { Vec::new() };
    (end > 0.0).then(|| Frame { marks, ..Frame::new(scale, "time", stops) })
}

/// Only what holds for every line: a sweep or a baseline may have had other stages.
fn shared_marks(subjects: &[Subject]) -> Vec<Mark> {
    let all: Vec<_> = subjects.iter().map(events).collect();
    let shared = all.iter().take(1).flatten().filter_map(|mark @ (at, event)| {
        let label = match event {
            _ if !all.iter().all(|own| own.iter().any(|(start, _)| start == at)) => return None,
            _ if !all.iter().all(|own| own.contains(mark)) => "differs by line".into(),
            Event::Stage(_, stage) => sentences::stage(stage),
            Event::Shutdown => "shutdown".into(),
            Event::LoadEnd => "load ended".into(),
        };
        let number = if let Event::Stage(number, _) = event { *number } else { None };
        Some(Mark { x: at.as_f64(), number, label })
    });
    shared.collect()
}

fn events<'a>(Subject { entry, .. }: &Subject<'a>) -> Vec<(Nanos, Event<'a>)> {
    let load_end = entry.repeats.first().map(|run| run.load).filter(|end| *end > Nanos::ZERO);
    let stages = &entry.setting.stages;
    let stage = |(number, it): (usize, &'a StageMark)| {
        (it.start_ns, Event::Stage((stages.len() > 1).then_some(number), it))
    };
    let mut events = Vec::from_iter((1..).zip(stages).map(stage));
    events.extend(entry.setting.load.shutdown_at_ns.zip(Some(Event::Shutdown)));
    events.extend(load_end.zip(Some(Event::LoadEnd)));
    events.sort_by_key(|(start, _)| *start);
    events
}
