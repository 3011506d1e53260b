//! What keys take, and how each value is read from text.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize, Serializer};

use crate::plan::limits;
use crate::policy::UNBOUNDED;
use crate::spelling::{BadValue, unknown};
use crate::workload::{MAX_ROUNDS, Nanos, Rounds};

/// Declares types, each with the parser that reads it and keeps it in range.
macro_rules! values {
    ($($name:ident($(#[$written:meta])? $inner:ty) = $parse:expr;)*) => {$(
        #[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(try_from = "String")]
        pub struct $name($(#[$written])? pub $inner);

        impl TryFrom<String> for $name {
            type Error = BadValue;

            fn try_from(text: String) -> Result<Self, BadValue> {
                $parse(text.as_str()).map(Self)
            }
        }
    )*};
}

values! {
    Chance(f64) = number(0.0..=1.0);
    Children(u32) = whole(0, limits::FAN_OUT as u64);
    Clients(u32) = whole(1, limits::CLIENTS.into());
    Core(u32) = whole(0, limits::THREADS.into());
    Cores(u32) = whole(1, limits::CORES.into());
    Cpus(f64) = |text| number(0.01..=limits::CORES.into())(&without_millicores(text));
    Depth(u8) = whole(0, limits::NESTING.into());
    Factor(f64) = number(0.001..=1e9);
    Growth(f64) = number(1.0..=limits::BACKOFF_FACTOR);
    Lasting(#[serde(serialize_with = "write_time")] Nanos) = lasting;
    Max(#[serde(serialize_with = "write_size")] u32) = size(1);
    Permits(u32) = whole(1, JAVA_MAX.into());
    Queue(#[serde(serialize_with = "write_size")] u32) = size(0);
    Rate(f64) = |text: &str| number(0.0..=limits::RATE)(text.trim_end_matches("/s"));
    Repeats(u32) = whole(1, limits::REPEATS.into());
    Retries(u8) = whole(0, limits::RETRIES.into());
    Seed(u64) = whole(0, u64::MAX);
    Submitters(u32) = whole(1, limits::SUBMITTERS.into());
    Tasks(u64) = whole(1, limits::TASKS as u64);
    Threads(u32) = whole(1, limits::THREADS.into());
    Time(#[serde(serialize_with = "write_time")] Nanos) = str::parse;
    Times(#[serde(serialize_with = "write_rounds")] Rounds) = rounds;
    Weight(f64) = number(0.0..=1e12);
}

/// `Integer.MAX_VALUE` is how Java's libraries say unbounded.
const JAVA_MAX: u32 = i32::MAX as u32;

fn number(range: RangeInclusive<f64>) -> impl Fn(&str) -> Result<f64, BadValue> {
    move |text| {
        let fault = match text.replace('_', "").parse::<f64>() {
            Ok(number) if range.contains(&number) => return Ok(number + 0.0),
            Ok(low) if low < *range.start() => format!("too small; the least is {}", range.start()),
            Ok(high) if high > *range.end() => format!("past the limit of {}", range.end()),
            _ => "not a number".into(),
        };
        Err(format!("`{text}` is {fault}").into())
    }
}

/// `5000000`, `5_000_000` and `5e6` are the same.
fn whole<T: TryFrom<u64>>(least: u64, most: u64) -> impl Fn(&str) -> Result<T, BadValue> {
    move |text| {
        let number = number(least as f64..=most as f64)(text)?;
        let exact = text.replace('_', "").parse().ok();
        let whole = exact.or((number.fract() == 0.0).then_some(number as u64));
        let whole = whole.and_then(|whole| T::try_from(whole).ok());
        Ok(whole.ok_or(format!("`{text}` is not a whole number"))?)
    }
}

fn size(least: u64) -> impl Fn(&str) -> Result<u32, BadValue> {
    move |text| match (text, whole(least, JAVA_MAX.into())(text)) {
        ("unbounded" | "inf", _) | (_, Ok(JAVA_MAX)) => Ok(UNBOUNDED),
        (_, size) => size.map_err(|cause| format!("{cause}; write a number or `unbounded`").into()),
    }
}

fn write_size<S: Serializer>(size: &u32, out: S) -> Result<S::Ok, S::Error> {
    if *size == UNBOUNDED { out.serialize_str("unbounded") } else { out.serialize_u32(*size) }
}

fn rounds(text: &str) -> Result<Rounds, BadValue> {
    let count = whole::<u32>(0, MAX_ROUNDS.into());
    if !text.contains('(') {
        return count(text).map(|count| Rounds { least: count, most: count });
    }
    let ends = text.strip_prefix("uniform(").and_then(|rest| rest.strip_suffix(')'));
    let [least, most] = ends.map(split_list).unwrap_or_default()[..] else {
        return Err(format!("`{text}` must be a whole number, or like \"uniform(1, 20)\"").into());
    };
    match (count(least)?, count(most)?) {
        (least, most) if least <= most => Ok(Rounds { least, most }),
        _ => Err(format!("in `{text}`, the smaller number must come first").into()),
    }
}

fn write_rounds<S: Serializer>(
    &Rounds { least, most }: &Rounds,
    out: S,
) -> Result<S::Ok, S::Error> {
    if least == most {
        out.serialize_u32(most)
    } else {
        out.serialize_str(&format!("uniform({least}, {most})"))
    }
}

fn lasting(text: &str) -> Result<Nanos, BadValue> {
    Ok(Some(text.parse()?).filter(|time| *time > Nanos::ZERO).ok_or("it must be longer than 0")?)
}

fn write_time<S: Serializer>(time: &Nanos, out: S) -> Result<S::Ok, S::Error> {
    out.serialize_str(&time.exact())
}

/// Kubernetes writes 0.13 CPUs as `130m`. Any other text stays as it is.
pub fn without_millicores(text: &str) -> String {
    let millicores = text.strip_suffix('m').and_then(|number| number.parse::<f64>().ok());
    millicores.map_or(text.into(), |millicores| (millicores / 1000.0).to_string())
}

/// `20%` as 0.2. A bare number is ambiguous, unless it is 0.
pub fn percentage(text: &str) -> Result<f64, BadValue> {
    match text.trim().strip_suffix('%') {
        Some(percent) => Ok(number(0.0..=100_000.0)(percent.trim())? / 100.0),
        None if text.trim().parse() == Ok(0.0) => Ok(0.0),
        None => Err(format!("`{text}` must be a percentage, such as 10%").into()),
    }
}

/// The place of a name among the known ones, each of which is `what`.
pub fn index_in<Names>(what: &str, names: Names, name: &str) -> Result<usize, BadValue>
where
    Names: IntoIterator<Item: AsRef<str>> + Clone,
{
    let found = names.clone().into_iter().position(|known| known.as_ref() == name);
    found.ok_or_else(|| unknown(name, what, names))
}

/// Splits at the commas that are outside any brackets.
pub fn split_list(text: &str) -> Vec<&str> {
    let mut depth = 0usize;
    let is_separator = |character| {
        match character {
            '(' | '[' | '{' => depth += 1,
            ')' | ']' | '}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        character == ',' && depth == 0
    };
    text.split(is_separator).map(str::trim).collect()
}

/// Splits `KEY=VALUE` at the last `=` outside brackets, since a pool's name may have one too.
pub fn split_setting(text: &str) -> Option<(&str, &str)> {
    let mut depth = 0u32;
    let is_split = |&(_, letter): &(usize, char)| {
        match letter {
            '(' | '{' | '[' => depth += 1,
            ')' | '}' | ']' => depth = depth.saturating_sub(1),
            _ => {}
        }
        letter == '=' && depth == 0
    };
    let (equals, _) = text.char_indices().filter(is_split).last()?;
    Some((&text[..equals], &text[equals + 1..]))
}
