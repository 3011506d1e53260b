//! When new requests fall due, and of which class.

use rand_distr::Exp1;

use super::draw::{Purpose, Seed};
use super::{Arrivals, Load, Nanos, Replay, Stage, Workload};

const AHEAD: u64 = 128;

/// The classes that can arrive, each with the running total of their shares.
#[derive(Clone, Debug)]
pub(super) struct Mix(Vec<(f64, u16)>);

impl Mix {
    pub fn new(workload: &Workload, stage: &Stage) -> Self {
        let weights = workload.weights_in(stage);
        let total: f64 = weights.iter().sum();
        let mut reached = 0.0;
        let present = (0..).zip(weights).filter(|(_, weight)| *weight > 0.0);
        let shares = present.map(|(class, weight)| {
            reached += weight / total;
            (reached, class)
        });
        Self(shares.collect())
    }

    pub fn pick(&self, seed: Seed, request: u64) -> u16 {
        match &self.0[..] {
            [] => 0,
            [(_, only)] => *only,
            [earlier @ .., _] => {
                let fraction = seed.draw(request, 0, Purpose::Class).fraction();
                self.0[earlier.partition_point(|(reached, _)| *reached <= fraction)].1
            }
        }
    }
}

/// A segment of an open load whose rate is `rate + slope * t`, in tasks a nanosecond.
#[derive(Debug)]
pub(super) struct Segment {
    start: Nanos,
    length: Nanos,
    rate: f64,
    slope: f64,
    /// The nanoseconds between tasks at the starting rate.
    gap: f64,
    /// The tasks expected in it.
    mass: f64,
    mix: Mix,
}

impl Segment {
    fn new(start: Nanos, length: Nanos, per_second: (f64, f64), mix: Mix) -> Self {
        let (from, to) = per_second;
        let slope = if from == to { 0.0 } else { (to - from) / 1e9 / length.as_f64() };
        let mass = (from + to) / 2.0 * length.as_secs();
        Self { start, length, rate: from / 1e9, slope, gap: 1e9 / from, mass, mix }
    }

    /// The instant by which `mass` tasks are expected: it solves mass = rate t + slope t² / 2.
    fn reaches(&self, mass: f64) -> Option<Nanos> {
        if mass >= self.mass {
            return None;
        }
        let offset = Nanos::round(if self.slope == 0.0 {
            mass * self.gap
        } else {
            ((self.rate * self.rate + 2.0 * self.slope * mass).sqrt() - self.rate) / self.slope
        });
        (offset < self.length).then(|| self.start + offset)
    }
}

/// The arrivals of a load that does not depend on how the pool answers.
#[derive(Debug)]
pub(super) enum Schedule {
    /// A process of rate 1 is stretched over the stages: `mass` is how far it is into the last
    /// of `segments`, which are in reverse order.
    Paced {
        arrivals: Arrivals,
        segments: Vec<Segment>,
        mass: f64,
    },
    Burst(Mix),
    Trace(Replay),
    None,
}

impl Schedule {
    pub fn new(workload: &Workload) -> Self {
        match &workload.load {
            Load::Open { arrivals, stages } => Self::Paced {
                arrivals: *arrivals,
                segments: segments(workload, stages),
                mass: if *arrivals == Arrivals::Even { -1.0 } else { 0.0 },
            },
            Load::Burst => Self::Burst(Mix::new(workload, &Stage::default())),
            Load::Trace(replay) => Self::Trace(replay.clone()),
            Load::Closed { .. } => Self::None,
        }
    }

    /// Gives the numbers, due times and classes of some requests, from number `first` on; none at the end.
    /// Drawing them together lets the processor overlap the draws.
    pub fn draw_ahead(&mut self, seed: Seed, first: u64, mut arrive: impl FnMut(u64, Nanos, u16)) {
        let requests = first..first + AHEAD;
        match self {
            Self::Paced { arrivals, segments, mass } => {
                let mut gaps = [1.0; AHEAD as usize];
                if *arrivals == Arrivals::Poisson {
                    for (gap, request) in gaps.iter_mut().zip(requests) {
                        *gap = seed.draw(request, 0, Purpose::Gap).from(Exp1);
                    }
                }
                let (mut count, mut reached) = (0, *mass + gaps[0]);
                while let Some(segment) = segments.last() {
                    while let Some(due) = segment.reaches(reached) {
                        let request = first + count as u64;
                        arrive(request, due, segment.mix.pick(seed, request));
                        count += 1;
                        let Some(gap) = gaps.get(count) else { return *mass = reached };
                        reached += gap;
                    }
                    reached = (reached - segment.mass).max(0.0);
                    segments.pop();
                }
            }
            Self::Burst(mix) => requests.for_each(|n| arrive(n, Nanos::ZERO, mix.pick(seed, n))),
            Self::Trace(replay) => {
                let rows = requests.map_while(|n| Some((n, replay.rows().get(n as usize)?)));
                rows.for_each(|(n, row)| arrive(n, replay.due(row), row.class));
            }
            Self::None => {}
        }
    }
}

fn segments(workload: &Workload, stages: &[Stage]) -> Vec<Segment> {
    let Some(first) = stages.first() else { return Vec::new() };
    let mut rate = if first.ramp { 0.0 } else { first.rate };
    let mix = |stage: &Stage| Mix::new(workload, stage);
    let mut all = vec![Segment::new(Nanos::ZERO, workload.warmup, (rate, rate), mix(first))];
    let mut start = workload.warmup;
    for stage in stages {
        let from = if stage.ramp { rate } else { stage.rate };
        all.push(Segment::new(start, stage.duration, (from, stage.rate), mix(stage)));
        (start, rate) = (start + stage.duration, stage.rate);
    }
    all.reverse();
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    fn dues(arrivals: Arrivals, stages: &[(u64, f64, bool)]) -> Vec<Nanos> {
        let stage = |&(secs, rate, ramp)| Stage {
            duration: Nanos::secs(secs),
            rate,
            ramp,
            ..Stage::default()
        };
        let load = Load::Open { arrivals, stages: stages.iter().map(stage).collect() };
        let mut schedule = Schedule::new(&Workload::of(load, vec![]));
        let mut all = Vec::new();
        for first in (0..200_000).step_by(AHEAD as usize) {
            schedule.draw_ahead(Seed::new(1, 0), first, |_, due, _| all.push(due));
        }
        all
    }

    #[test]
    fn even_arrivals_are_exact_across_stages_and_pauses() {
        let dues = dues(Arrivals::Even, &[(1, 2.0, false), (1, 0.0, false), (1, 4.0, false)]);
        assert_eq!(dues, [0, 500, 2000, 2250, 2500, 2750].map(Nanos::millis));
    }

    #[test]
    fn a_ramp_from_zero_has_a_quarter_of_its_tasks_in_its_first_half() {
        let dues = dues(Arrivals::Even, &[(10, 200.0, true)]);
        assert_eq!((dues.len(), dues[250]), (1000, Nanos::secs(5)));
    }

    #[test]
    fn poisson_arrivals_keep_the_rate_and_have_exponential_gaps() {
        let dues = dues(Arrivals::Poisson, &[(100, 1000.0, false)]);
        let long = dues.windows(2).filter(|pair| pair[1] - pair[0] > Nanos::millis(1)).count();
        assert!(dues.len().abs_diff(100_000) < 1000);
        assert!(long.abs_diff(36_788) < 600, "{long}");
    }
}
