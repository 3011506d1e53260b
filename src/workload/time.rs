//! Time as integer nanoseconds.

use std::fmt;
use std::iter::Sum;
use std::ops::{Add, AddAssign, Sub};
use std::str::FromStr;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::spelling::BadValue;

/// A length of time, or an instant counted from the start of a run. Arithmetic saturates.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
)]
#[serde(transparent)]
pub struct Nanos(pub u64);

/// Nanoseconds added up over threads, which can be more than [`Nanos`] holds.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Total(pub u128);

impl Total {
    pub fn as_secs(self) -> f64 {
        self.0 as f64 / 1e9
    }
}

impl From<Nanos> for Total {
    fn from(time: Nanos) -> Self {
        Self(time.0.into())
    }
}

impl AddAssign for Total {
    fn add_assign(&mut self, other: Self) {
        self.0 = self.0.saturating_add(other.0);
    }
}

const UNITS: [(&str, u64); 6] = [
    ("h", 3_600_000_000_000),
    ("m", 60_000_000_000),
    ("s", 1_000_000_000),
    ("ms", 1_000_000),
    ("us", 1_000),
    ("ns", 1),
];

impl Nanos {
    pub const ZERO: Self = Self(0);
    pub const NEVER: Self = Self(u64::MAX);
    /// The longest duration that can be typed or drawn: 366 days.
    pub const LONGEST: Self = Self::secs(366 * 24 * 3600);

    pub const fn micros(count: u64) -> Self {
        Self(count * 1_000)
    }

    pub const fn millis(count: u64) -> Self {
        Self(count * 1_000_000)
    }

    pub const fn secs(count: u64) -> Self {
        Self(count * 1_000_000_000)
    }

    /// Rounds a non-negative number of nanoseconds.
    pub fn round(nanos: f64) -> Self {
        // From 2^52 on, floats are one apart, so adding it rounds. That is quicker than a cast.
        const WHOLE: f64 = (1u64 << 52) as f64;
        let rounded = (nanos + WHOLE).to_bits().wrapping_sub(WHOLE.to_bits());
        Self(if rounded < 1 << 52 { rounded } else { beyond_52_days(nanos) })
    }

    pub fn as_f64(self) -> f64 {
        self.0 as f64
    }

    /// The nanoseconds from an instant that is not later. No run lasts 2^63 of them, and a signed
    /// number converts in one instruction.
    pub fn since(self, earlier: Self) -> f64 {
        (self - earlier).0 as i64 as f64
    }

    pub fn as_millis(self) -> f64 {
        self.as_f64() / 1e6
    }

    pub fn as_secs(self) -> f64 {
        self.as_f64() / 1e9
    }

    pub fn times(self, factor: u64) -> Self {
        Self(self.0.saturating_mul(factor))
    }

    /// When this instant comes if time passes so many times faster. Only 0 comes at 0.
    pub fn at_speed(self, speed: f64) -> Self {
        if speed == 1.0 { self } else { Self::round(self.as_f64() / speed).max(self.min(Self(1))) }
    }

    /// The text that parses back to exactly this value, such as `1500ms`.
    pub fn exact(self) -> String {
        match UNITS.iter().find(|(_, size)| self.0.is_multiple_of(*size)) {
            Some((unit, size)) if self.0 > 0 => format!("{}{unit}", self.0 / size),
            _ => "0".into(),
        }
    }
}

#[cold]
fn beyond_52_days(nanos: f64) -> u64 {
    nanos as u64
}

impl Add for Nanos {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl AddAssign for Nanos {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Nanos {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl Sum for Nanos {
    fn sum<I: Iterator<Item = Self>>(parts: I) -> Self {
        parts.fold(Self::ZERO, Add::add)
    }
}

impl From<Nanos> for Duration {
    fn from(time: Nanos) -> Self {
        Self::from_nanos(time.0)
    }
}

/// Three significant digits, for people. Seconds serve up to 10 minutes, and minutes up to 2 hours.
impl fmt::Display for Nanos {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (unit, size) = match self.0 {
            0 => return f.pad("0"),
            1..1_000 => UNITS[5],
            1_000..999_500 => UNITS[4],
            999_500..999_500_000 => UNITS[3],
            999_500_000..600_000_000_000 => UNITS[2],
            600_000_000_000..7_200_000_000_000 => UNITS[1],
            _ => UNITS[0],
        };
        let value = self.as_f64() / size as f64;
        let decimals = usize::from(value < 100.0) + usize::from(value < 10.0);
        let rounded: f64 = format!("{value:.decimals$}").parse().unwrap_or(value);
        f.pad(&format!("{rounded}{unit}"))
    }
}

impl FromStr for Nanos {
    type Err = BadValue;

    fn from_str(text: &str) -> Result<Self, BadValue> {
        let text = text.trim();
        let digits = text.find(|c: char| !c.is_ascii_digit() && c != '.');
        let (number, unit) = text.split_at(digits.unwrap_or(text.len()));
        let Ok(value) = number.parse::<f64>() else {
            let fault = match text.starts_with('-') {
                true => "negative, and a duration cannot be",
                false => "not a duration; write a number and a unit, such as 5ms",
            };
            return Err(format!("`{text}` is {fault}").into());
        };
        let size = match unit.trim_start() {
            "" if value == 0.0 => 1,
            "" => return Err(format!("`{text}` needs a unit, such as {text}ms or {text}s").into()),
            "µs" | "μs" => 1_000,
            unit => match UNITS.iter().find(|(name, _)| *name == unit) {
                Some((_, size)) => *size,
                None => return Err(unknown_unit(number, unit).into()),
            },
        };
        let time = match number.parse::<u64>() {
            Ok(whole) => Self(whole).times(size),
            Err(_) => Self::round(value * size as f64),
        };
        if time > Self::LONGEST {
            return Err(format!("`{text}` is longer than the limit of 366 days").into());
        }
        Ok(time)
    }
}

fn unknown_unit(number: &str, unit: &str) -> String {
    if unit.starts_with(',') {
        return format!("`{number}{unit}` has a comma; write decimals with a point, such as 1.5ms");
    }
    let meant = match unit.to_lowercase().trim_end_matches('s') {
        "" | "sec" | "second" => "s",
        "m" | "msec" | "milli" | "millisecond" if unit != "M" => "ms",
        "u" | "usec" | "micro" | "microsecond" => "us",
        "n" | "nsec" | "nano" | "nanosecond" => "ns",
        "m" | "min" | "minute" => "m",
        "h" | "hr" | "hour" => "h",
        _ => return format!("`{unit}` is not a unit; the units are ns, us, ms, s, m and h"),
    };
    format!("`{unit}` is not a unit; did you mean `{number}{meant}`?")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_unit_parses() {
        for (text, nanos) in [
            ("0", 0),
            ("7ns", 7),
            ("1.5us", 1_500),
            ("2µs", 2_000),
            (" 5 ms ", 5_000_000),
            (".25s", 250_000_000),
            ("2m", 120_000_000_000),
            ("1h", 3_600_000_000_000),
        ] {
            assert_eq!(text.parse(), Ok(Nanos(nanos)), "{text}");
        }
    }

    #[test]
    fn a_bad_duration_names_its_cause() {
        for (text, cause) in [
            ("5", "needs a unit"),
            ("-1s", "negative"),
            ("10min", "`10m`"),
            ("3MS", "`3ms`"),
            ("1,5s", "comma"),
            ("99999h", "366 days"),
            ("99999999999999999999999.5h", "366 days"),
            ("", "not a duration"),
        ] {
            let error = text.parse::<Nanos>().unwrap_err().to_string();
            assert!(error.contains(cause), "{text}: {error}");
        }
    }

    #[test]
    fn display_keeps_three_digits() {
        for (nanos, text) in [
            (999, "999ns"),
            (12_340, "12.3us"),
            (999_700, "1ms"),
            (250_000_000_000, "250s"),
            (600_000_000_000, "10m"),
        ] {
            assert_eq!(Nanos(nanos).to_string(), text);
        }
        assert_eq!(Nanos::millis(1500).exact(), "1500ms");
    }
}
