//! The parts of a report that judge: gates, the comparison, and the verdict itself.

use serde_json::{Value, json};

use super::Report;
use super::outline::{Block, FEW, Tone, section};
use super::sheet::{Cell, Sheet, row};
use crate::measure::words::{number, percent, plural};
use crate::measure::{Entry, Reading};
use crate::verdict::{Change, Check, Judgement, Pairing};

fn signed(share: f64) -> String {
    format!("{:+.1}", (share * 1000.0).round() / 10.0 + 0.0)
}

impl Change {
    pub(super) fn figure(&self) -> String {
        self.metric.name().replace("latency_", "")
    }

    fn unit(&self) -> &'static str {
        if self.is_loss() { " points" } else { "%" }
    }

    fn show(&self, reading: Reading) -> String {
        match reading {
            Reading::Number(lost) if self.is_loss() => number(lost) + "%",
            _ => reading.to_string(),
        }
    }

    /// Such as `12ms to 15ms`.
    pub(super) fn summary(&self) -> String {
        format!("{} to {}", self.show(self.base), self.show(self.new))
    }
}

impl Report<'_> {
    pub(super) fn checks(&self) -> impl Iterator<Item = (&Entry, &Check)> {
        let entries = self.results.entries.iter().zip(&self.verdict.checks);
        entries.flat_map(|(entry, checks)| checks.iter().map(move |check| (entry, check)))
    }

    pub(super) fn changes(&self) -> impl Iterator<Item = (&Pairing, &Change)> {
        let pairings = self.verdict.comparison.iter().flat_map(|comparison| &comparison.pairings);
        pairings.flat_map(|pairing| pairing.changes.iter().map(move |change| (pairing, change)))
    }

    pub(super) fn gate_blocks(&self) -> Vec<Block> {
        let shows_all = self.results.entries.len() <= FEW;
        let rows =
            self.checks().filter(|(_, check)| shows_all || !check.passed).map(|(entry, check)| {
                let margin = check.margin.map_or(String::new(), |margin| signed(margin) + "%");
                row([
                    ("pool", Cell::Text(entry.label())),
                    (
                        "gate",
                        Cell::Text(
                            check.gate.clone() + if check.implied { " (implied)" } else { "" },
                        ),
                    ),
                    ("measured", Cell::Words(check.measured.clone())),
                    ("margin", Cell::Words(margin)),
                    (
                        "result",
                        if check.passed {
                            Cell::Words("pass".into())
                        } else {
                            Cell::Alert("FAIL".into())
                        },
                    ),
                ])
            });
        let sheet: Sheet = rows.collect();
        let why = self.checks().any(|(_, check)| check.implied).then(|| {
            let text = "Loss that no gate limits must be 0. To allow some, add a gate such as 'lost < 1%'.";
            Block::Paragraph(Tone::Plain, text.into())
        });
        let table = (!sheet.rows.is_empty()).then_some(Block::Table(sheet));
        section("Gates", table.into_iter().chain(why).collect())
    }

    pub(super) fn comparison_blocks(&self) -> Vec<Block> {
        let Some(comparison) = &self.verdict.comparison else { return Vec::new() };
        let rows = self.changes().map(|(pairing, change)| {
            let range =
                change.range.map(|(low, high)| format!("{} to {}", signed(low), signed(high)));
            let name = change.judgement.map_or("", Judgement::name).to_owned();
            row([
                ("pool", Cell::text(&pairing.label)),
                ("figure", Cell::Text(change.figure())),
                ("baseline", Cell::Words(change.show(change.base))),
                ("new", Cell::Words(change.show(change.new))),
                (
                    "change",
                    Cell::Words(
                        change.change.map_or(String::new(), |by| signed(by) + change.unit()),
                    ),
                ),
                ("given noise", Cell::Words(range.unwrap_or_default())),
                (
                    "verdict",
                    if change.judgement == Some(Judgement::Worse) {
                        Cell::Alert(name)
                    } else {
                        Cell::Words(name)
                    },
                ),
            ])
        });
        let table = (!comparison.pairings.is_empty()).then(|| Block::Table(rows.collect()));
        let notes =
            comparison.notes.iter().map(|note| Block::Paragraph(Tone::Warning, note.clone()));
        let heading =
            format!("Against the baseline, with a tolerance of {}", percent(comparison.tolerance));
        section(&heading, table.into_iter().chain(notes).collect())
    }

    pub(super) fn comparison_data(&self) -> Sheet {
        let percent = |share: Option<f64>| Cell::number(share.map(|share| share * 100.0));
        let rows = self.changes().map(|(pairing, change)| {
            let figure = if change.is_loss() {
                change.metric.name() + "_percent"
            } else {
                change.metric.column()
            };
            row([
                ("pool", Cell::text(&pairing.label)),
                ("figure", Cell::Text(figure)),
                ("baseline", Cell::Figure(change.base)),
                ("new", Cell::Figure(change.new)),
                ("change_percent", percent(change.change)),
                ("low_percent", percent(change.range.map(|range| range.0))),
                ("high_percent", percent(change.range.map(|range| range.1))),
                ("verdict", Cell::text(change.judgement.map_or("", Judgement::name))),
            ])
        });
        rows.collect()
    }

    pub(super) fn comparison_json(&self) -> Value {
        let Sheet { columns, rows } = self.comparison_data();
        let value = |cell: Cell| {
            if let Cell::Figure(reading) = cell {
                json!(reading.value())
            } else {
                json!(cell.display())
            }
        };
        let object = |cells: Vec<Cell>| -> Value {
            columns.iter().cloned().zip(cells.into_iter().map(value)).collect()
        };
        let (verdict, comparison) = (self.verdict, self.verdict.comparison.as_ref());
        json!({
            "passed": verdict.passed() && verdict.doubts.is_empty(),
            "doubts": verdict.doubts,
            "notes": comparison.map(|comparison| &comparison.notes),
            "changes": rows.into_iter().map(object).collect::<Value>(),
        })
    }

    /// The last word, where there is one.
    pub(super) fn verdict_blocks(&self) -> Vec<Block> {
        let (verdict, comparison) = (self.verdict, self.verdict.comparison.as_ref());
        let checks = self.checks().count() as u64;
        let failed = self.checks().filter(|(_, check)| !check.passed).count();
        let regressions = comparison.map(|comparison| comparison.regressions() as u64);
        let parts = [
            (failed > 0).then(|| format!("{failed} of {} failed", plural(checks, "gate"))),
            (failed == 0 && checks > 0).then(|| "every gate passed".into()),
            regressions.map(|count| {
                if count == 0 { "no regression".into() } else { plural(count, "regression") }
            }),
            verdict.has_fruitless_search.then(|| "a search found nothing that passes".into()),
        ];
        let parts = parts.into_iter().flatten().collect::<Vec<_>>().join("; ");
        let mut lines: Vec<_> = verdict
            .doubts
            .iter()
            .map(|doubt| (Tone::Bad, format!("NO TRUSTWORTHY ANSWER: {doubt}.")))
            .collect();
        if self.results.partial {
            lines.push((Tone::Bad, "INTERRUPTED: these figures are partial.".into()));
        }
        if !verdict.passed() {
            lines.push((Tone::Bad, format!("FAIL: {parts}.")));
        } else if verdict.judges() && lines.is_empty() {
            lines.push((Tone::Good, format!("PASS: {parts}.")));
        }
        lines.into_iter().map(|(tone, line)| Block::Paragraph(tone, line)).collect()
    }
}
