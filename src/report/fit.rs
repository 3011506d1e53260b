//! How a fitted profile compares with its evidence.

use std::io::{self, Write};

use super::document::{Block, Cell, Row, Table, Tone, row};
use super::format::{join, percent, plural, time_beside};
use super::terminal;
use crate::fit::{Comparison, Fitted, Pair, TOLERANCE};

/// It has colours, for the writer to keep or strip.
pub fn write_fit(fitted: &Fitted, out: &mut dyn Write) -> io::Result<()> {
    let mut blocks = vec![
        Block::Heading("Recorded / simulated at the recorded load".into()),
        Block::Table(Table::from_iter(fitted.comparisons.iter().map(compared))),
    ];
    let pairs = || fitted.comparisons.iter().flat_map(Comparison::shown);
    if pairs().any(|pair| !pair.is_judged) {
        blocks.push(Tone::Plain.says("Figures in brackets have too few samples to be judged."));
    }
    blocks.extend(fitted.notes.iter().map(|note| Tone::Plain.says(note)));
    if fitted.assumptions > 0 {
        let count = plural(fitted.assumptions as u64, "assumption");
        blocks.push(
            Tone::Warning
                .says(format!("Before you rely on the profile, read the {count} at its top.")),
        );
    }
    let off = fitted.comparisons.iter().filter(|it| it.is_off()).map(|it| format!("`{}`", it.task));
    let (off, tolerance) = (join(off, ", "), percent(TOLERANCE));
    blocks.push(if fitted.comparisons.iter().any(|it| it.is_overloaded) {
        Tone::Bad.says(
            "The profile does not keep up with the recorded load. Check that the settings and the \
             rate are those of the recording.",
        )
    } else if !off.is_empty() {
        Tone::Bad.says(format!(
            "The profile is off by over {tolerance} for {off}. Check that the settings are those \
             of the recording, and that its load was too low for queueing."
        ))
    } else if pairs().any(|pair| pair.is_judged) {
        Tone::Good.says(format!(
            "The profile is within {tolerance} or 1ms of every figure that is judged."
        ))
    } else {
        Tone::Warning.says("No task has enough samples to check the profile.")
    });
    terminal::write(&blocks, out)
}

fn compared(comparison: &Comparison) -> Row {
    let cell = |pair: Pair| {
        let both = times(pair).join(" / ");
        Cell::judged(if pair.is_judged { both } else { format!("({both})") }, pair.is_off())
    };
    let [mean, p50, p99] = [0, 1, 2].map(|place| cell(comparison.shown()[place]));
    let (task, samples) = (Cell::text(&comparison.task), Cell::count(comparison.samples));
    row([("task", task), ("samples", samples), ("mean", mean), ("p50", p50), ("p99", p99)])
}

/// With the digits that show on which side of the tolerance they are.
fn times(Pair { recorded, simulated, is_judged }: Pair) -> [String; 2] {
    let Some((recorded, simulated)) = recorded.zip(simulated).filter(|_| is_judged) else {
        return [recorded, simulated].map(|time| time.map_or("-".into(), |time| time.to_string()));
    };
    let shown = time_beside(recorded, Pair::recorded_limits(simulated).into_iter());
    let limits = Pair::simulated_limits(shown.parse().unwrap_or(recorded));
    [shown, time_beside(simulated, limits.into_iter())]
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::workload::Nanos;

    #[test]
    fn a_pair_never_reads_as_on_the_other_side_of_the_tolerance() {
        for (micros, shown) in [
            ([100_000, 115_040], "100ms / 115.04ms"),
            ([100_000, 84_970], "100ms / 84.97ms"),
            ([100_600, 115_800], "100.6ms / 116ms"),
            ([2_000, 3_004], "2ms / 3.004ms"),
            ([100_400, 101_400], "100ms / 101ms"),
        ] {
            let [recorded, simulated] = micros.map(|time| Some(Nanos::micros(time)));
            assert_eq!(times(Pair { recorded, simulated, is_judged: true }).join(" / "), shown);
        }
    }
}
