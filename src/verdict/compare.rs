//! What got better or worse between two results. The unit of evidence is a repeat, never a task.

use std::collections::HashMap;

use super::statistics::{self, Interval};
use crate::measure::{Entry, Figures, Reading, Results, Run};
use crate::plan::{Engine, Metric};

const ENOUGH_REPEATS: usize = 5;
/// The chance that noise alone moves any figure of a comparison outside its interval.
const RISK: f64 = 0.05;

#[derive(Debug)]
pub struct Comparison {
    pub tolerance: f64,
    pub pairings: Vec<Pairing>,
    /// How the two sides differ, beside their pools' settings.
    pub notes: Vec<String>,
    /// Why some or all of it cannot be judged.
    pub obstacles: Vec<String>,
}

#[derive(Debug)]
pub struct Pairing {
    pub label: String,
    /// The places of the two entries in their results.
    pub base: usize,
    pub new: usize,
    pub changes: Vec<Change>,
}

#[derive(Debug)]
pub struct Change {
    pub metric: Metric,
    /// Over all repeats. Loss is a percentage of those offered.
    pub base: Reading,
    pub new: Reading,
    /// A share of the base; for loss, the difference of the two shares.
    pub change: Option<f64>,
    /// Where the change lies, given the noise between repeats.
    pub range: Option<(f64, f64)>,
    /// None for a figure that is only shown.
    pub judgement: Option<Judgement>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Judgement {
    Better,
    Worse,
    NoChange,
}

impl Judgement {
    pub fn name(self) -> &'static str {
        ["better", "worse", "no change"][self as usize]
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Method {
    /// Simulated with the same seed: the same work met both sides, with no noise.
    Exact,
    Paired,
    Unpaired,
    TooFew,
}

impl Comparison {
    pub fn between(base: &Results, new: &Results, tolerance: f64) -> Self {
        let mut comparison =
            Self { tolerance, pairings: Vec::new(), notes: Vec::new(), obstacles: Vec::new() };
        let pairs = comparison.pair(&base.entries, &new.entries);
        let figures = |&(before, after): &(usize, usize)| {
            judged(&base.entries[before], &new.entries[after]).len()
        };
        let risk = RISK / pairs.iter().map(figures).sum::<usize>() as f64;
        for (before, after) in pairs {
            let (was, is) = (&base.entries[before], &new.entries[after]);
            comparison.note_differences(was, is, base.host != new.host);
            let method = method(was, is);
            if method == Method::TooFew {
                comparison.obstacles.push(format!(
                    "{}: {} and {} repeats are too few to tell a change from noise; use --repeat \
                     {ENOUGH_REPEATS} on both sides, or --engine sim with one seed",
                    is.label(),
                    was.repeats.len(),
                    is.repeats.len()
                ));
            }
            let changes = changes(was, is, method, risk, tolerance);
            let label = if was.label() == is.label() {
                is.label()
            } else {
                format!("{} to {}", was.label(), is.label())
            };
            comparison.pairings.push(Pairing { label, base: before, new: after, changes });
            comparison
                .obstacles
                .extend(was.doubt.iter().map(|doubt| format!("in the baseline, {doubt}")));
        }
        if comparison.pairings.is_empty() {
            comparison
                .obstacles
                .push("no pool is in both results, so nothing can be compared".into());
        }
        if base.partial || new.partial {
            comparison.obstacles.push("a result that was interrupted cannot be compared".into());
        }
        comparison
    }

    pub fn regressions(&self) -> usize {
        let changes = self.pairings.iter().flat_map(|pairing| &pairing.changes);
        changes.filter(|change| change.judgement == Some(Judgement::Worse)).count()
    }

    fn pair(&mut self, base: &[Entry], new: &[Entry]) -> Vec<(usize, usize)> {
        let has_one_pool =
            |all: &[Entry]| all.iter().all(|entry| entry.pool.name == all[0].pool.name);
        let by_name = !(has_one_pool(base) && has_one_pool(new));
        let key = |entry: &Entry| (by_name.then(|| entry.pool.name.clone()), entry.point.clone());
        let mut unpaired: HashMap<_, _> = base.iter().map(key).zip(0..).collect();
        let mut pairs = Vec::new();
        for (place, entry) in new.iter().enumerate() {
            match unpaired.remove(&key(entry)) {
                Some(before) => pairs.push((before, place)),
                None => self.notes.push(format!("{} is only in the new result.", entry.label())),
            }
        }
        let gone = base.iter().filter(|entry| unpaired.contains_key(&key(entry)));
        self.notes.extend(gone.map(|entry| format!("{} is only in the baseline.", entry.label())));
        pairs
    }

    fn note_differences(&mut self, base: &Entry, new: &Entry, hosts_differ: bool) {
        let (was, is) = (&base.setting, &new.setting);
        let engines = (was.engine.name(), is.engine.name());
        let differences = [
            (was.load != is.load)
                .then(|| format!("The load differs: {}; now {}.", was.load, is.load)),
            (was.stages != is.stages && was.load == is.load)
                .then(|| "The load's stages differ.".into()),
            (was.tasks != is.tasks).then(|| "The load's tasks differ.".into()),
            (was.engine != is.engine)
                .then(|| format!("The engine differs: {}; now {}.", engines.0, engines.1)),
            ((was.cores, was.quota) != (is.cores, is.quota)
                || hosts_differ && is.engine == Engine::Live)
                .then(|| "The machine differs.".into()),
            (was.seed != is.seed).then(|| "The seeds differ, so repeats are not paired.".into()),
        ];
        for note in differences.into_iter().flatten() {
            if !self.notes.contains(&note) {
                self.notes.push(note);
            }
        }
    }
}

fn method(base: &Entry, new: &Entry) -> Method {
    let is_enough = base.repeats.len().min(new.repeats.len()) >= ENOUGH_REPEATS;
    let is_simulated = [base, new].iter().all(|entry| entry.setting.engine == Engine::Sim);
    match (base.setting.seed == new.setting.seed, is_enough) {
        (true, true) => Method::Paired,
        (true, false) if is_simulated => Method::Exact,
        (false, true) => Method::Unpaired,
        _ => Method::TooFew,
    }
}

fn children_offered(run: &Run) -> u64 {
    run.classes.iter().filter(|class| class.child).map(|class| class.tally.counts.offered).sum()
}

fn judged(base: &Entry, new: &Entry) -> Vec<Metric> {
    let has_children = base.repeats.iter().chain(&new.repeats).any(|run| children_offered(run) > 0);
    let always = [Metric::P50, Metric::P99, Metric::Throughput, Metric::Lost];
    always.into_iter().chain(has_children.then_some(Metric::ChildrenLost)).collect()
}

fn read(figures: &Figures, metric: Metric) -> Reading {
    let offered = match metric {
        Metric::Lost => figures.tally.counts.offered,
        Metric::ChildrenLost => children_offered(figures.run).max(1),
        _ => return figures.read(metric),
    };
    let lost = figures.read(metric).value().filter(|_| offered > 0);
    lost.map_or(Reading::Missing, |lost| Reading::Number(100.0 * lost / offered as f64))
}

fn changes(base: &Entry, new: &Entry, method: Method, risk: f64, tolerance: f64) -> Vec<Change> {
    let totals = (base.total(), new.total());
    let totals = (Figures::of(&totals.0), Figures::of(&totals.1));
    fn each(repeats: &[Run]) -> Vec<Figures<'_>> {
        repeats.iter().map(Figures::of).collect()
    }
    let repeats = (each(&base.repeats), each(&new.repeats));
    let change = |metric| {
        let (base, new) = (read(&totals.0, metric), read(&totals.1, metric));
        let mut change = Change { metric, base, new, change: None, range: None, judgement: None };
        let values = |all: &[Figures]| -> Option<Vec<f64>> {
            all.iter().map(|f| read(f, metric).value()).collect()
        };
        match (values(&repeats.0), values(&repeats.1)) {
            _ if metric == Metric::ThreadsPeak => {}
            (Some(before), Some(after)) => change.judge(&before, &after, method, risk, tolerance),
            // A figure that has ceased to exist means that nothing was served.
            (Some(_), None) if new == Reading::Missing => change.judgement = Some(Judgement::Worse),
            _ => {}
        }
        change
    };
    judged(base, new).into_iter().chain([Metric::ThreadsPeak]).map(change).collect()
}

impl Change {
    pub fn is_loss(&self) -> bool {
        matches!(self.metric, Metric::Lost | Metric::ChildrenLost)
    }

    fn judge(&mut self, base: &[f64], new: &[f64], method: Method, risk: f64, tolerance: f64) {
        let is_loss = self.is_loss();
        // Loss is often 0, so it is compared by difference; the rest by the logs of ratios.
        let scale = |value: &f64| if is_loss { value / 100.0 } else { value.max(1e-6).ln() };
        let unscale = |value: f64| if is_loss { value } else { value.exp_m1() };
        let (base, new): (Vec<_>, Vec<_>) =
            (base.iter().map(scale).collect(), new.iter().map(scale).collect());
        let differences: Vec<f64> = base.iter().zip(&new).map(|(base, new)| new - base).collect();
        let Interval { estimate, margin } = match method {
            Method::Paired => statistics::paired(&differences, risk),
            Method::Unpaired => statistics::unpaired(&base, &new, risk),
            Method::Exact | Method::TooFew => {
                Interval { estimate: statistics::mean(&differences), margin: 0.0 }
            }
        };
        self.change = Some(unscale(estimate));
        if method == Method::TooFew {
            return;
        }
        self.range = (method != Method::Exact)
            .then(|| (unscale(estimate - margin), unscale(estimate + margin)));
        // One repeat that is far worse than the rest widens the interval, and must not hide them.
        let capped: Vec<_> = differences.iter().map(|d| d.clamp(-2f64.ln(), 2f64.ln())).collect();
        let capped = statistics::paired(&capped, risk);
        let is_beyond_noise = estimate.abs() > margin
            || method == Method::Paired && capped.estimate * estimate.signum() > capped.margin;
        let allowed = if is_loss { tolerance * statistics::mean(&base) } else { tolerance };
        let is_worse = (estimate > 0.0) != (self.metric == Metric::Throughput);
        let is_unproven = !is_worse && matches!(self.new, Reading::AtLeast(_));
        self.judgement =
            Some(match is_beyond_noise && unscale(estimate).abs() > allowed && !is_unproven {
                true if is_worse => Judgement::Worse,
                true => Judgement::Better,
                false => Judgement::NoChange,
            });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn verdict(metric: Metric, base: [f64; 5], new: [f64; 5]) -> Judgement {
        let (base_reading, new_reading) = (Reading::Missing, Reading::Missing);
        let mut change = Change {
            metric,
            base: base_reading,
            new: new_reading,
            change: None,
            range: None,
            judgement: None,
        };
        change.judge(&base, &new, Method::Paired, RISK / 4.0, 0.1);
        change.judgement.unwrap()
    }

    const BASE: [f64; 5] = [10.0, 20.0, 15.0, 30.0, 12.0];

    #[test]
    fn a_change_must_be_beyond_both_the_tolerance_and_the_noise() {
        assert_eq!(verdict(Metric::P99, BASE, [12.4, 25.1, 18.9, 37.0, 15.2]), Judgement::Worse);
        assert_eq!(verdict(Metric::P99, BASE, BASE.map(|time| time * 1.05)), Judgement::NoChange);
        assert_eq!(verdict(Metric::P99, BASE, [10.0, 20.0, 15.0, 90.0, 12.0]), Judgement::NoChange);
        assert_eq!(
            verdict(Metric::Throughput, BASE, BASE.map(|rate| rate * 1.3)),
            Judgement::Better
        );
    }

    #[test]
    fn one_disastrous_repeat_does_not_hide_a_regression() {
        assert_eq!(verdict(Metric::P99, BASE, [17.0, 35.0, 26.0, 9000.0, 21.0]), Judgement::Worse);
    }

    #[test]
    fn steady_loss_where_there_was_none_is_worse() {
        assert_eq!(verdict(Metric::Lost, [0.0; 5], [2.0, 2.2, 1.9, 2.4, 2.1]), Judgement::Worse);
        assert_eq!(verdict(Metric::Lost, [0.0; 5], [0.0; 5]), Judgement::NoChange);
    }
}
