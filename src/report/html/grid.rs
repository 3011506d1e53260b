//! A table. Where it is wider than the page, the columns that name a row and judge it stay in view.

use indexmap::{IndexMap, IndexSet};
use maud::{Markup, html};

use super::markup::breakable;
use super::names;
use crate::report::document::{Cell, Table, Tone};
use crate::report::format::join;

/// As many as `page.css` can pin.
const MOST_PINS: usize = 4;
/// Longer text may break inside a word.
const SHORT: usize = 16;
/// More rows scroll in a box, so that they do not bury the charts.
const MANY_ROWS: usize = 30;

pub fn render(table: &Table) -> Markup {
    let Table { columns, rows, keys } = table;
    // A key that never differs is said once, above the table, to leave its room to the figures.
    let differs = |column: &usize| rows.iter().any(|row| row[*column] != rows[0][*column]);
    let (mut pins, mut same): (Vec<_>, Vec<_>) = (0..*keys).partition(differs);
    if pins.is_empty() {
        std::mem::swap(&mut pins, &mut same);
    }
    let pinned = pins.iter().enumerate();
    let pinned =
        pinned.map(|(place, at)| (*at, (place < MOST_PINS).then(|| format!("pin pin{place}"))));
    let is_judge = |at: usize| table.has_verdict() && at + 1 == columns.len();
    let rest = (*keys..columns.len()).map(|at| (at, is_judge(at).then(|| "judge".into())));
    let (shown, pools) = (Vec::from_iter(pinned.chain(rest)), short_pools(table));
    let is_of_gates = columns[*keys..] == ["gate", "measured", "margin", "result"];
    html! {
        @if !same.is_empty() {
            p.aside.shared { "Every row has " @for (place, at) in same.into_iter().enumerate() {
                @if place > 0 { " and " }
                (columns[at]) " " b { (breakable(&rows[0][at].display(), ',')) }
            } "." }
        }
        div.table.tall[rows.len() > MANY_ROWS].several[pins.len() > 1].gates[is_of_gates] tabindex="0"
            style={ "--pins:" (pins.len().min(MOST_PINS)) ";--columns:" (shown.len()) }
        { table {
            thead { @for like in rows.iter().take(1) { tr { @for (at, role) in &shown {
                th class=[classes([role.as_deref(), text(&like[*at])])] { (breakable(&columns[*at], '.')) }
            } } } }
            tbody { @for row in rows { tr { @for (at, role) in &shown {
                (data(&row[*at], role.as_deref(), Some(&pools).filter(|_| *at == 0)))
            } } } }
        } }
    }
}

/// The names that a chart would give the pools. The table of their settings has them whole.
fn short_pools(Table { columns, rows, .. }: &Table) -> IndexMap<String, String> {
    let pools = rows.iter().filter(|_| columns[0] == "pool").map(|row| row[0].display());
    let pools = IndexSet::<_>::from_iter(pools);
    let short = names::short(&Vec::from_iter(pools.iter().map(String::as_str)));
    pools.into_iter().zip(short).collect()
}

fn data(cell: &Cell, role: Option<&str>, short: Option<&IndexMap<String, String>>) -> Markup {
    let (whole, tone) = (cell.display(), cell.tone());
    let shown = short.and_then(|short| short.get(&whole)).unwrap_or(&whole);
    let long = text(cell).filter(|_| shown.chars().count() > SHORT).and(Some("long"));
    let tone = (tone != Tone::Plain).then(|| tone.to_string());
    let (classes, title) = (classes([role, text(cell), long, tone.as_deref()]), *shown != whole);
    html! { td class=[classes] title=[title.then_some(&whole)] {
        @if long.is_some() { (breakable(shown, ',')) } @else { (shown) }
    } }
}

fn text(cell: &Cell) -> Option<&'static str> {
    matches!(cell, Cell::Text(_)).then_some("text")
}

fn classes<const N: usize>(all: [Option<&str>; N]) -> Option<String> {
    Some(join(all.into_iter().flatten(), " ")).filter(|classes| !classes.is_empty())
}
