//! Durations that vary: how they are written, drawn and averaged.

use std::f64::consts::{SQRT_2, TAU};
use std::fmt;
use std::str::FromStr;

use rand_distr::{Exp1, StandardNormal};
use serde::{Deserialize, Serialize};

use super::Nanos;
use super::draw::{Draw, Purpose, Seed, exp};
use crate::spelling::{BadValue, unknown};

/// A duration as users write it: `5ms`, `exp(5ms)`, `percentiles(p50=8ms, p99=90ms)` and so on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Distribution {
    shape: Shape,
    mean: Nanos,
    text: Box<str>,
}

/// Parameters are in nanoseconds.
#[derive(Clone, Debug, PartialEq)]
#[repr(u8)]
enum Shape {
    Fixed(Nanos),
    Exponential { mean: f64 },
    Uniform { low: f64, high: f64 },
    Pareto { min: f64, shape: f64, max: f64 },
    Percentiles { points: Box<[Point]>, max: f64 },
}

#[derive(Clone, Copy, Debug, PartialEq)]
struct Point {
    normal_score: f64,
    log_duration: f64,
    /// Of the line to the next point.
    slope: f64,
}

const NAMES: [&str; 5] = ["exp", "uniform", "lognormal", "pareto", "percentiles"];

impl Distribution {
    pub fn fixed(time: Nanos) -> Self {
        Self { shape: Shape::Fixed(time), mean: time, text: time.exact().into() }
    }

    /// The same with each time multiplied.
    pub fn times(&self, factor: f64) -> Self {
        if factor == 1.0 {
            return self.clone();
        }
        let (mut shape, longer) = (self.shape.clone(), |time: Nanos| {
            Nanos::round(time.as_f64() * factor).min(Nanos::LONGEST)
        });
        match &mut shape {
            Shape::Fixed(time) => *time = longer(*time),
            Shape::Exponential { mean } => *mean *= factor,
            Shape::Uniform { low, high } | Shape::Pareto { min: low, max: high, .. } => {
                (*low, *high) = (*low * factor, *high * factor);
            }
            Shape::Percentiles { points, max } => {
                points.iter_mut().for_each(|point| point.log_duration += libm::log(factor));
                *max *= factor;
            }
        }
        Self {
            shape,
            mean: longer(self.mean),
            text: format!("{factor} times {}", self.text).into(),
        }
    }

    pub fn is_zero(&self) -> bool {
        self.shape == Shape::Fixed(Nanos::ZERO)
    }

    #[inline(always)]
    pub(super) fn sample(&self, draw: Draw) -> Nanos {
        let nanos = match &self.shape {
            Shape::Fixed(time) => return *time,
            Shape::Exponential { mean } => mean * draw.from(Exp1),
            Shape::Uniform { low, high } => low + (high - low) * draw.fraction(),
            Shape::Pareto { min, shape, max } => max.min(min * exp(draw.from(Exp1) / shape)),
            Shape::Percentiles { points, max } => {
                max.min(at_score(points, draw.from(StandardNormal)))
            }
        };
        Nanos::round(nanos).min(Nanos::LONGEST)
    }

    /// The mean of its times when each is slowed and then cut at `limit`, and the share that is cut.
    pub(super) fn cut_at(&self, limit: Nanos, slow_down: impl Fn(Nanos) -> Nanos) -> (Nanos, f64) {
        const SAMPLES: u64 = 256;
        let draw = |number| Seed::new(0, 0).draw(number, 0, Purpose::Step(0));
        let (mut sum, mut cut) = (0.0, 0.0);
        for time in (0..SAMPLES).map(|number| slow_down(self.sample(draw(number)))) {
            (sum, cut) = (sum + time.min(limit).as_f64(), cut + f64::from(time > limit));
        }
        let sampled = Nanos::round(sum / SAMPLES as f64);
        (if cut > 0.0 { sampled } else { slow_down(self.mean).min(limit) }, cut / SAMPLES as f64)
    }

    pub fn mean(&self) -> Nanos {
        self.mean
    }
}

impl Shape {
    fn mean(&self) -> Nanos {
        Nanos::round(match self {
            Shape::Fixed(time) => return *time,
            Shape::Exponential { mean } => *mean,
            Shape::Uniform { low, high } => (low + high) / 2.0,
            // min + the integral of (min / t)^shape from min to max.
            Shape::Pareto { min, shape, max } => {
                let (span, rise) = (libm::log(max / min), 1.0 - shape);
                min * (1.0 + if rise == 0.0 { span } else { libm::expm1(rise * span) / rise })
            }
            Shape::Percentiles { points, max } => {
                const STEP: f64 = 0.01;
                let density = |score: f64| libm::exp(-score * score / 2.0) / TAU.sqrt();
                (-900..=900)
                    .map(|index| f64::from(index) * STEP)
                    .map(|score| max.min(at_score(points, score)) * density(score) * STEP)
                    .sum()
            }
        })
    }
}

/// Log-duration is linear in the normal score, between the points and beyond them.
#[inline(always)]
fn at_score(points: &[Point], score: f64) -> f64 {
    let inner = &points[1..points.len() - 1];
    let low = points[inner.partition_point(|point| point.normal_score < score)];
    exp(low.log_duration + (score - low.normal_score) * low.slope)
}

/// By bisection on `libm`, whose results are the same on every host.
pub fn normal_score(share_below: f64) -> f64 {
    let (mut low, mut high) = (-9.0, 9.0);
    for _ in 0..60 {
        let middle: f64 = (low + high) / 2.0;
        if libm::erfc(-middle / SQRT_2) / 2.0 < share_below {
            low = middle;
        } else {
            high = middle;
        }
    }
    low
}

impl fmt::Display for Distribution {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

impl Default for Distribution {
    fn default() -> Self {
        Self::fixed(Nanos::ZERO)
    }
}

impl From<Distribution> for String {
    fn from(time: Distribution) -> Self {
        time.text.into()
    }
}

impl TryFrom<String> for Distribution {
    type Error = BadValue;

    fn try_from(text: String) -> Result<Self, BadValue> {
        text.parse()
    }
}

impl FromStr for Distribution {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        let text = text.trim();
        let Some((name, rest)) = text.split_once('(') else {
            return text.parse().map(Self::fixed);
        };
        let inside = rest.strip_suffix(')').ok_or(format!("`{text}` lacks its closing `)`"))?;
        let arguments: Vec<&str> = inside.split_terminator(',').map(str::trim).collect();
        let shape = match (name.trim(), &arguments[..]) {
            ("exp", [mean]) => Shape::Exponential { mean: nanos(mean)? },
            ("exp", _) => return Err("`exp` takes one mean, such as exp(20ms)".into()),
            ("uniform", [low, high]) => uniform(nanos(low)?, nanos(high)?)?,
            ("uniform", _) => return Err("`uniform` takes two ends: uniform(5ms, 20ms)".into()),
            ("pareto", _) => pareto(&named(&arguments, "min=1ms")?)?,
            ("lognormal" | "percentiles", _) => percentiles(&named(&arguments, "p50=8ms")?)?,
            (name, _) => return Err(unknown(name, "a distribution", NAMES)),
        };
        if matches!(&shape, Shape::Percentiles { points, .. } if points.len() > 2)
            && name.trim() == "lognormal"
        {
            return Err("`lognormal` takes two percentiles; `percentiles` takes more".into());
        }
        Ok(Self { mean: shape.mean(), shape, text: text.into() })
    }
}

fn nanos(text: &str) -> Result<f64, BadValue> {
    text.parse().map(Nanos::as_f64)
}

fn named<'a>(arguments: &[&'a str], example: &str) -> Result<Vec<(&'a str, &'a str)>, BadValue> {
    let mut pairs: Vec<(&str, &str)> = Vec::new();
    for argument in arguments {
        let (key, value) = argument
            .split_once('=')
            .ok_or(format!("`{argument}` needs a name, as in {example}"))?;
        if pairs.iter().any(|(earlier, _)| *earlier == key.trim()) {
            return Err(format!("`{}` is given twice", key.trim()).into());
        }
        pairs.push((key.trim(), value.trim()));
    }
    Ok(pairs)
}

fn uniform(low: f64, high: f64) -> Result<Shape, BadValue> {
    if low > high {
        return Err("`uniform` takes the low end first".into());
    }
    Ok(Shape::Uniform { low, high })
}

fn pareto(arguments: &[(&str, &str)]) -> Result<Shape, BadValue> {
    let (mut min, mut shape, mut max) = (0.0, 0.0, Nanos::LONGEST.as_f64());
    for (key, value) in arguments {
        match *key {
            "min" => min = nanos(value)?,
            "max" => max = nanos(value)?,
            "shape" => shape = value.parse().map_err(|_| format!("`{value}` is not a number"))?,
            _ => return Err(format!("`pareto` takes min, shape and max, not `{key}`").into()),
        }
    }
    if !(min > 0.0 && shape > 0.0 && f64::is_finite(shape)) {
        return Err("`pareto` needs min and shape above 0: pareto(min=1ms, shape=2, max=1s)".into());
    }
    if max < min {
        return Err("the max of `pareto` is below its min".into());
    }
    Ok(Shape::Pareto { min, shape, max })
}

fn percentiles(arguments: &[(&str, &str)]) -> Result<Shape, BadValue> {
    let mut max = Nanos::LONGEST.as_f64();
    let mut given = Vec::new();
    for (key, value) in arguments {
        if *key == "max" {
            max = nanos(value)?;
            continue;
        }
        let share = share_below(key)
            .ok_or(format!("`{key}` is not a percentile such as p50 or p99.9, nor `max`"))?;
        given.push((normal_score(share), nanos(value)?, *key));
    }
    given.sort_by(|a, b| a.0.total_cmp(&b.0));
    let [(_, shortest, lowest), .., (_, longest, highest)] = given[..] else {
        return Err("give at least two percentiles, such as (p50=8ms, p99=90ms)".into());
    };
    if shortest == 0.0 {
        return Err(format!("{lowest} must be above 0").into());
    }
    if max < longest {
        return Err(format!("max is below {highest}").into());
    }
    for pair in given.windows(2) {
        let ((score, time, key), (next_score, next_time, next_key)) = (pair[0], pair[1]);
        if score == next_score {
            return Err(format!("{key} and {next_key} are the same percentile").into());
        }
        if next_time < time {
            return Err(format!("{next_key} is below {key}").into());
        }
    }
    let point = |&(normal_score, time, _)| Point {
        normal_score,
        log_duration: libm::log(time),
        slope: 0.0,
    };
    let mut points: Box<[Point]> = given.iter().map(point).collect();
    for index in 1..points.len() {
        let (high, low) = (points[index], &mut points[index - 1]);
        low.slope = (high.log_duration - low.log_duration) / (high.normal_score - low.normal_score);
    }
    Ok(Shape::Percentiles { points, max })
}

/// `p99.9` and `p999` both mean 0.999.
pub fn share_below(name: &str) -> Option<f64> {
    let digits = name.strip_prefix('p')?;
    if !digits.chars().all(|c| c.is_ascii_digit() || c == '.') {
        return None;
    }
    let is_all_nines = digits.starts_with("99") && !digits.contains('.');
    let decimal = if is_all_nines { format!("0.{digits}") } else { format!("{digits}e-2") };
    let share: f64 = decimal.parse().ok()?;
    (share > 0.0 && share < 1.0).then_some(share)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sorted_millis(text: &str) -> Vec<f64> {
        let distribution: Distribution = text.parse().unwrap();
        let draw = |request| Seed::new(1, 0).draw(request, 0, Purpose::Step(0));
        let mut samples: Vec<_> = (0..400_000).map(|n| distribution.sample(draw(n))).collect();
        samples.sort();
        samples.into_iter().map(Nanos::as_millis).collect()
    }

    #[test]
    fn draws_average_to_the_stated_mean() {
        for (text, millis) in [
            ("5ms", 5.0),
            ("exp(20ms)", 20.0),
            ("uniform(2ms, 6ms)", 4.0),
            ("pareto(min=1ms, shape=2, max=100ms)", 1.99),
            ("pareto(min=1ms, shape=1, max=20ms)", 3.996),
            ("lognormal(p50=8ms, p99=90ms)", 13.745),
        ] {
            let stated = text.parse::<Distribution>().unwrap().mean().as_millis();
            let drawn = sorted_millis(text).iter().sum::<f64>() / 400_000.0;
            assert!((stated / millis - 1.0).abs() < 0.001, "{text}: {stated}");
            assert!((drawn / millis - 1.0).abs() < 0.01, "{text}: {drawn}");
        }
    }

    #[test]
    fn percentiles_honours_every_point_and_the_cap() {
        let samples = sorted_millis("percentiles(p95=20ms, p50=5ms, p99=80ms, max=100ms)");
        for (rank, millis) in [(200_000, 5.0), (380_000, 20.0), (396_000, 80.0), (399_999, 100.0)] {
            assert!((samples[rank] / millis - 1.0).abs() < 0.03, "{}", samples[rank]);
        }
    }

    #[test]
    fn a_bad_distribution_names_its_cause() {
        for (text, cause) in [
            ("exp(5)", "needs a unit"),
            ("exp(5ms", "closing"),
            ("lognorm(p50=1ms, p99=2ms)", "`lognormal`"),
            ("uniform(5ms, 1ms)", "low end"),
            ("percentiles(p50=9ms, p99=2ms)", "p99 is below p50"),
            ("percentiles(p50=9ms)", "at least two"),
            ("percentiles(p50=0, p99=2ms)", "above 0"),
            ("percentiles(p99.9=1ms, p999=2ms)", "same percentile"),
            ("pareto(min=1ms, shape=nan)", "above 0"),
        ] {
            let error = text.parse::<Distribution>().unwrap_err().to_string();
            assert!(error.contains(cause), "{text}: {error}");
        }
    }
}
