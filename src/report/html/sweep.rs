//! A sweep's figures against the key with the most values. The other keys and the pools make the
//! lines, and lines too many for one chart are split into panels that share their scales.

use rayon::prelude::*;

use super::chart::Frame;
use super::markup::{self, element, escape};
use super::scale::{Scale, Unit};
use super::series::{Dot, Look, Series, Side};
use super::subject::sides;
use crate::measure::{Entry, Figures, Point, Reading, label};
use crate::plan::Metric;
use crate::report::Report;
use crate::report::outline::FEW;
use crate::workload::Nanos;

const CHARTS: [(&str, Unit, Metric); 4] = [
    ("Latency, p99", Unit::Nanos, Metric::P99),
    ("Lost", Unit::Percent, Metric::Lost),
    ("Completed per second", Unit::Number, Metric::Throughput),
    ("Threads, at most", Unit::Count, Metric::ThreadsPeak),
];

/// A swept key, and its values in the order of the rows.
struct Key<'a> {
    name: &'a str,
    values: Vec<&'a str>,
}

/// One side of a row, with a dot for each chart.
struct Row<'a> {
    entry: &'a Entry,
    side: Side,
    /// The row that it is or was compared with, whose pool may have another name.
    new: &'a Entry,
    dots: [Dot; CHARTS.len()],
}

pub fn section(report: &Report) -> String {
    let entries = &report.results.entries;
    let mut keys: Vec<Key> =
        report.swept_keys().iter().map(|name| Key::of(name, entries)).collect();
    keys.sort_by_key(|key| std::cmp::Reverse(key.values.len()));
    let Some(key) = keys.first().filter(|key| !key.values.is_empty()) else { return String::new() };
    let rows: Vec<Row> = (0..entries.len())
        .into_par_iter()
        .flat_map_iter(|row| {
            sides(report, row).into_iter().map(move |side| Row::of(side, &entries[row]))
        })
        .collect();
    let scales: [Scale; CHARTS.len()] = std::array::from_fn(|chart| {
        let values: Vec<f64> = rows.iter().filter_map(|row| row.dots[chart].y).collect();
        let unit = CHARTS[chart].1;
        if unit == Unit::Nanos { Scale::log(&values, unit) } else { Scale::linear(&values, unit) }
    });
    let frame = key.frame();
    let charts = |lines: &[Vec<&Row>]| {
        let charts = CHARTS.iter().zip(&scales).enumerate().map(|(chart, ((title, ..), scale))| {
            frame.chart(title, scale, &key.series(lines, chart, &frame))
        });
        element("div", "charts", &charts.collect::<String>())
    };
    let heading = format!("Against {}", key.name);
    let lines = grouped(&rows, |row| label_without(row.new, &[key.name]));
    if lines.len() <= FEW {
        return markup::section(&heading, "", &charts(&lines));
    }
    let inner_keys: Vec<&str> = keys.iter().take(2).map(|key| key.name).collect();
    let panel_of = |line: &Vec<&Row>| label_without(line[0].new, &inner_keys);
    let mut panels = String::new();
    for group in grouped(&lines, panel_of) {
        let parts = group.len().div_ceil(FEW);
        for (part, lines) in (1..).zip(group.chunks(group.len().div_ceil(parts))) {
            let part = if parts > 1 { format!(" ({part} of {parts})") } else { String::new() };
            let open = if panels.is_empty() { " open" } else { "" };
            let name = escape(&panel_of(lines[0]));
            let charts = charts(&lines.iter().copied().cloned().collect::<Vec<_>>());
            panels +=
                &format!("<details{open}><summary>{name}{part}</summary>\n{charts}</details>\n");
        }
    }
    markup::section(&heading, "Every panel has the same scales.", &panels)
}

/// Those with the same name together, in the order in which the names first come.
fn grouped<T>(items: &[T], name_of: impl Fn(&T) -> String) -> Vec<Vec<&T>> {
    let (mut places, mut groups) = (std::collections::HashMap::new(), Vec::new());
    for item in items {
        let place = *places.entry(name_of(item)).or_insert(groups.len());
        groups.resize_with(groups.len().max(place + 1), Vec::new);
        groups[place].push(item);
    }
    groups
}

fn label_without(entry: &Entry, keys: &[&str]) -> String {
    let others = entry.point.iter().filter(|(key, _)| !keys.contains(&key.as_str()));
    label(&entry.pool.name, &others.cloned().collect::<Point>())
}

fn value_of<'a>(entry: &'a Entry, key: &str) -> Option<&'a str> {
    entry.point.iter().find(|(own, _)| own == key)?.1.as_deref()
}

impl<'a> Row<'a> {
    fn of((side, entry): (Side, &'a Entry), new: &'a Entry) -> Self {
        let run = entry.total();
        let figures = Figures::of(&run);
        let (lost, offered) = (figures.tally.counts.lost(), figures.tally.counts.offered);
        let dots = CHARTS.map(|(_, _, metric)| match metric {
            Metric::Lost => Dot::loss(0.0, lost, offered),
            Metric::Time(..) => Dot::new(0.0, figures.read(metric)).beside_loss(lost, offered),
            _ => Dot::new(0.0, figures.read(metric)),
        });
        Self { entry, side, new, dots }
    }
}

impl<'a> Key<'a> {
    fn of(name: &'a str, entries: &'a [Entry]) -> Self {
        let values: Vec<&str> = entries.iter().filter_map(|entry| value_of(entry, name)).collect();
        let distinct = grouped(&values, |value| value.to_string());
        Self { name, values: distinct.iter().map(|same| *same[0]).collect() }
    }

    /// Numbers and durations lie where they belong; anything else is spaced evenly.
    fn frame(&self) -> Frame {
        let all = |parse: fn(&str) -> Option<f64>| -> Option<Vec<f64>> {
            let is_usable = |x: &f64| x.is_finite() && *x >= 0.0;
            self.values.iter().map(|value| parse(value).filter(is_usable)).collect()
        };
        let numbers = all(|text| text.parse().ok()).map(|numbers| {
            let is_whole = numbers.iter().all(|number| number.fract() == 0.0);
            (numbers, if is_whole { Unit::Count } else { Unit::Number })
        });
        let times = || Some((all(|text| text.parse().ok().map(Nanos::as_f64))?, Unit::Nanos));
        let texts = self.values.iter().map(|value| value.to_string());
        let Some((places, unit)) = numbers.or_else(times) else {
            let stops: Vec<_> = (0..).map(f64::from).zip(texts).collect();
            let scale = Scale::labelled(-0.5, stops.len() as f64 - 0.5, stops.clone());
            return Frame { is_continuous: false, ..Frame::new(scale, self.name, stops) };
        };
        let scale = Scale::fitting(&places, unit);
        let mut stops: Vec<_> = places.into_iter().zip(texts).collect();
        stops.sort_by(|one, other| one.0.total_cmp(&other.0));
        Frame::new(scale, self.name, stops)
    }

    /// One chart's lines. A pool without the key ran once, and is level all the way across.
    fn series(&self, lines: &[Vec<&Row>], chart: usize, frame: &Frame) -> Vec<Series> {
        let series = |place: usize, rows: &[&&Row]| {
            let dot_at = |(x, value): &(f64, String)| {
                let is_here =
                    |row: &&&&Row| value_of(row.entry, self.name).is_none_or(|own| own == value);
                let row = rows.iter().find(is_here);
                Dot {
                    x: *x,
                    ..row.map_or(Dot::new(*x, Reading::Missing), |row| row.dots[chart].clone())
                }
            };
            let Row { entry, side, .. } = rows[0];
            let once = if value_of(entry, self.name).is_none() { " (no such key)" } else { "" };
            let name = side.name(&label_without(entry, &[self.name])) + once;
            let dots = frame.stops.iter().map(dot_at).collect();
            Series { name, look: Look { place, side: *side }, dots, ..Series::default() }
        };
        let sides = lines.iter().enumerate().flat_map(|(place, rows)| {
            let sides = grouped(rows, |row| row.side.name(""));
            sides.into_iter().map(move |rows| series(place, &rows))
        });
        sides.collect()
    }
}
