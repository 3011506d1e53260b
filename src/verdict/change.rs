//! How one figure moved between two results. The unit of evidence is a repeat, never a task.

use std::collections::HashMap;

use super::statistics::{self, Estimate};
use crate::measure::{ClassTally, Figures, Reading, Run, sum};
use crate::plan::Metric;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Figure {
    /// Compared by ratio.
    Gauge(Metric),
    /// A count of harm, as a percentage of the chances for it. It is often 0, so it is compared
    /// by difference.
    Share(Metric),
    /// The repeats that deadlocked.
    Deadlocks,
}

/// Each figure. One that is compared for each task has the fewest tasks on which it is judged.
const FIGURES: [(Figure, Option<u64>); 10] = [
    (Figure::Gauge(Metric::P50), Some(20)),
    (Figure::Gauge(Metric::P99), Some(100)),
    (Figure::Gauge(Metric::Throughput), None),
    (Figure::Share(Metric::Lost), Some(20)),
    (Figure::Share(Metric::ChildrenLost), None),
    (Figure::Share(Metric::Starved), None),
    (Figure::Share(Metric::LostUpdates), Some(20)),
    (Figure::Share(Metric::ContextErrors), Some(20)),
    (Figure::Deadlocks, None),
    (Figure::Gauge(Metric::ThreadsPeak), None),
];

#[derive(Debug)]
pub struct Change {
    /// None for the pool as a whole.
    pub task: Option<String>,
    pub figure: Figure,
    /// Over all repeats.
    pub base: Reading,
    pub new: Reading,
    /// Where the change lies, given the noise between repeats.
    pub range: Option<(f64, f64)>,
    /// None for a figure that is only shown.
    pub judgement: Option<Judgement>,
    /// Each repeat's figure on the scale of comparison, unless there are too few tasks.
    repeats: Option<[Vec<f64>; 2]>,
    /// The tasks behind it, on the side that has fewer.
    tasks: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
#[strum(serialize_all = "lowercase")]
pub enum Judgement {
    Better,
    Worse,
    #[strum(to_string = "no change")]
    NoChange,
    #[strum(to_string = "too few")]
    TooFew,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Method {
    /// Simulated with the same seed: the same work met both sides, with no noise.
    Exact,
    Paired,
    Unpaired,
}

impl Figure {
    fn read(self, figures: &Figures, deadlocks: usize) -> Reading {
        let Figures { run, class, .. } = figures;
        let metric = match self {
            Self::Gauge(metric) => return figures.read(metric),
            Self::Deadlocks => return Reading::Count(deadlocks as u64),
            Self::Share(metric) => metric,
        };
        let offered = |class: &ClassTally| class.tally.counts.offered;
        let chances = match metric {
            Metric::ChildrenLost => sum(run.classes.iter().filter(|c| c.child).map(offered)),
            Metric::Starved => run.clients.unwrap_or(figures.tally.counts.offered),
            Metric::ContextErrors if class.is_none() => sum(run.classes.iter().map(offered)),
            Metric::LostUpdates => sum((run.counters.iter())
                .filter(|counter| class.is_none_or(|class| counter.classes.contains(&class.name)))
                .map(|counter| counter.increments)),
            _ => figures.tally.counts.offered,
        };
        let count = figures.read(metric).value().filter(|_| chances > 0);
        count.map_or(Reading::Missing, |count| Reading::Number(100.0 * count / chances as f64))
    }

    /// The scale on which changes are differences. With no chance of harm, there was none.
    fn scale(self, reading: Reading) -> Option<f64> {
        match self {
            Self::Gauge(_) => reading.value().map(|value| value.max(1e-6).ln()),
            _ => Some(reading.value().unwrap_or(0.0) / 100.0),
        }
    }

    fn unscale(self, difference: f64) -> f64 {
        if let Self::Gauge(_) = self { difference.exp_m1() } else { difference }
    }

    /// Whether a comparison has a row for it.
    fn is_at_stake(self, reading: Reading) -> bool {
        match self {
            Self::Gauge(_) => true,
            Self::Deadlocks | Self::Share(Metric::ContextErrors | Metric::Starved) => {
                reading.value() > Some(0.0)
            }
            Self::Share(_) => reading != Reading::Missing,
        }
    }
}

/// A class by its name and whether it ran as a child; none for the pool as a whole.
type Subject = Option<(String, bool)>;

/// A subject's name in a report, its tasks, and its readings in the order of [`FIGURES`].
type Row = (Option<String>, u64, [Reading; FIGURES.len()]);

/// The pool, then each class that had tasks.
fn rows<All: FromIterator<(Subject, Row)>>(runs: &[Run]) -> All {
    let (total, deadlocks) = (Run::total(runs), runs.iter().flat_map(|run| &run.deadlock).count());
    let tasks = Figures::by_task(&total).into_iter().map(|(name, figures)| (Some(name), figures));
    let row = |(name, figures): (_, Figures)| {
        let subject = figures.class.map(|class| (class.name.clone(), class.child));
        let readings = FIGURES.map(|(figure, _)| figure.read(&figures, deadlocks));
        (subject, (name, figures.tally.counts.offered, readings))
    };
    [(None, Figures::of(&total))].into_iter().chain(tasks).map(row).collect()
}

/// The pool's figures, then those of each task that both sides have. None is judged yet.
pub fn changes(base: &[Run], new: &[Run]) -> Vec<Change> {
    let (before, after): (HashMap<_, _>, Vec<_>) = (rows(base), rows(new));
    let sides: [Vec<HashMap<_, _>>; 2] = [base, new].map(|runs| runs.chunks(1).map(rows).collect());
    // A task that is alone has the pool's figures.
    let subjects = if before.len().max(after.len()) > 2 { after.len() } else { 1 };
    let mut changes = Vec::new();
    for (subject, (task, tasks, is)) in after.into_iter().take(subjects) {
        let Some((_, tasks_before, was)) = before.get(&subject) else { continue };
        let tasks = tasks.min(*tasks_before);
        for (place, (figure, fewest)) in FIGURES.into_iter().enumerate() {
            let Some(fewest) = task.as_ref().map_or(Some(0), |_| fewest) else { continue };
            let scaled = |repeat: &HashMap<Subject, Row>| {
                figure.scale(repeat.get(&subject).map_or(Reading::Missing, |row| row.2[place]))
            };
            let [base, new] = sides.each_ref().map(|side| side.iter().map(scaled).collect());
            let repeats = Option::zip(base, new).filter(|_| tasks >= fewest).map(Into::into);
            if figure.is_at_stake(was[place]) || figure.is_at_stake(is[place]) {
                let (task, base, new) = (task.clone(), was[place], is[place]);
                let (range, judgement) = (None, None);
                changes.push(Change { task, figure, base, new, range, judgement, repeats, tasks });
            }
        }
    }
    changes
}

impl Change {
    /// From the base to the new: a share of the base, or the difference of two shares.
    pub fn amount(&self) -> Option<f64> {
        match self.figure {
            Figure::Deadlocks | Figure::Gauge(Metric::ThreadsPeak) => None,
            figure => Some(figure.unscale(figure.scale(self.new)? - figure.scale(self.base)?)),
        }
    }

    pub fn is_worse(&self) -> bool {
        self.judgement == Some(Judgement::Worse)
    }

    /// Whether noise could raise an alarm here. A figure that never moves cannot.
    pub(super) fn is_noisy(&self) -> bool {
        let varies = |[base, new]: &[Vec<f64>; 2]| base.iter().chain(new).any(|v| *v != base[0]);
        self.amount().is_some() && self.repeats.as_ref().is_some_and(varies)
    }

    /// `risk` is the chance that noise alone moves the figure outside its range.
    pub(super) fn judge(&mut self, method: Method, risk: f64, tolerance: f64) {
        let (base, new) = (self.base.value(), self.new.value());
        // A pool's figure that has ceased to exist means that nothing was served.
        let has_ceased = self.task.is_none() && base.is_some() && new.is_none();
        let unweighed = if has_ceased { Judgement::Worse } else { Judgement::TooFew };
        self.judgement = Some(match self.figure {
            Figure::Gauge(Metric::ThreadsPeak) => return,
            Figure::Deadlocks if base == Some(0.0) => Judgement::Worse,
            Figure::Deadlocks if new == Some(0.0) => Judgement::Better,
            Figure::Deadlocks => Judgement::NoChange,
            _ => self.weigh(method, risk, tolerance).unwrap_or(unweighed),
        });
    }

    /// None if there are too few tasks.
    fn weigh(&mut self, method: Method, risk: f64, tolerance: f64) -> Option<Judgement> {
        let ([base, new], change) = (self.repeats.as_ref()?, self.amount()?);
        let (figure, is_share) = (self.figure, matches!(self.figure, Figure::Share(_)));
        let differences: Vec<f64> = base.iter().zip(new).map(|(base, new)| new - base).collect();
        let bears_out = |by: Estimate| by.estimate * change.signum() > by.margin;
        let noise = match method {
            Method::Paired => Some(statistics::paired(&differences, risk)),
            Method::Unpaired => Some(statistics::unpaired(base, new, risk)),
            Method::Exact => None,
        };
        // The change is that of the merged repeats, which can lie outside the range of their mean.
        self.range = noise.map(|Estimate { estimate, margin }| {
            let [low, high] = [-margin, margin].map(|by| figure.unscale(estimate + by));
            (low.min(change), high.max(change))
        });
        let [was, is] = [self.base, self.new].map(|side| figure.scale(side).unwrap_or(0.0));
        let is_real = match noise {
            // Which tasks a pool's harm falls on is chance, even with one seed: by three standard
            // deviations of a count.
            None if is_share && self.task.is_some() => {
                change.abs() > 3.0 * ((was + is) / self.tasks as f64).sqrt()
            }
            None => true,
            Some(noise) => {
                // One repeat that is far worse than the rest widens the range, and must not hide them.
                let capped: Vec<_> =
                    differences.iter().map(|d| d.clamp(-2f64.ln(), 2f64.ln())).collect();
                let is_paired = method == Method::Paired;
                let is_wrong =
                    matches!(figure, Figure::Share(Metric::LostUpdates | Metric::ContextErrors));
                let is_new_harm = is_share && was == 0.0 && self.task.is_none();
                bears_out(noise)
                    || is_paired && bears_out(statistics::paired(&capped, risk))
                    || is_new_harm && (is_paired && is_wrong || new.iter().all(|harm| *harm > 0.0))
            }
        };
        let allowed = if is_share { tolerance * was } else { tolerance };
        let is_worse = (change > 0.0) != (figure == Figure::Gauge(Metric::Throughput));
        let is_unproven = !is_worse && matches!(self.new, Reading::AtLeast(_));
        Some(match is_real && change.abs() > allowed && !is_unproven {
            true if is_worse => Judgement::Worse,
            true => Judgement::Better,
            false => Judgement::NoChange,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::Judgement::{Better, NoChange, Worse};
    use super::*;

    const P99: Figure = Figure::Gauge(Metric::P99);
    const LOST: Figure = Figure::Share(Metric::Lost);
    const BASE: [f64; 5] = [10.0, 20.0, 15.0, 30.0, 12.0];

    fn verdict(figure: Figure, base: [f64; 5], new: [f64; 5]) -> Judgement {
        let total = |values: [f64; 5]| Reading::Number(statistics::mean(&values));
        let each = |values: [f64; 5]| values.map(|v| figure.scale(Reading::Number(v)).unwrap());
        let repeats = [base, new].map(|values| each(values).to_vec());
        let (base, new, repeats) = (total(base), total(new), Some(repeats));
        let (task, range, judgement) = (None, None, None);
        let mut change = Change { task, figure, base, new, range, judgement, repeats, tasks: 0 };
        change.judge(Method::Paired, 0.005, 0.1);
        change.judgement.unwrap()
    }

    #[test]
    fn a_change_must_be_beyond_both_the_tolerance_and_the_noise() {
        assert_eq!(verdict(P99, BASE, [12.4, 25.1, 18.9, 37.0, 15.2]), Worse);
        assert_eq!(verdict(P99, BASE, BASE.map(|time| time * 1.05)), NoChange);
        assert_eq!(verdict(P99, BASE, [10.0, 20.0, 15.0, 90.0, 12.0]), NoChange);
        let throughput = Figure::Gauge(Metric::Throughput);
        assert_eq!(verdict(throughput, BASE, BASE.map(|rate| rate * 1.3)), Better);
    }

    #[test]
    fn one_disastrous_repeat_does_not_hide_a_regression() {
        assert_eq!(verdict(P99, BASE, [17.0, 35.0, 26.0, 9000.0, 21.0]), Worse);
    }

    #[test]
    fn loss_in_every_repeat_where_there_was_none_is_worse() {
        assert_eq!(verdict(LOST, [0.0; 5], [2.0, 0.1, 30.0, 0.4, 9.0]), Worse);
        assert_eq!(verdict(LOST, [0.0; 5], [0.0, 0.0, 0.1, 0.0, 0.0]), NoChange);
        assert_eq!(verdict(LOST, [0.0; 5], [0.0; 5]), NoChange);
    }

    #[test]
    fn one_lost_update_where_the_same_work_lost_none_is_worse() {
        let figure = Figure::Share(Metric::LostUpdates);
        assert_eq!(verdict(figure, [0.0; 5], [0.0, 0.0, 0.1, 0.0, 0.0]), Worse);
    }
}
