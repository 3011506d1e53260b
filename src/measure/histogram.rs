//! An HdrHistogram of nanoseconds with an exact sum and maximum, which packs small when at rest.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use hdrhistogram::serialization::{Deserializer, Serializer, V2Serializer};
use serde::{Deserialize, Serialize};

use crate::workload::Nanos;

type Hdr = hdrhistogram::Histogram<u64>;

/// Within 0.1%.
pub type Fine = Histogram<3>;
/// Within 1%, for the intervals of a timeline.
pub type Coarse = Histogram<2>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(into = "Saved", try_from = "Saved")]
pub struct Histogram<const DIGITS: u8> {
    /// At most one of `open` and `packed` holds the counts.
    open: Option<Hdr>,
    sum: u128,
    max: Nanos,
    packed: Box<[u8]>,
    packed_count: u64,
}

impl<const DIGITS: u8> Histogram<DIGITS> {
    #[inline(always)]
    pub fn record(&mut self, value: Nanos) {
        self.sum += u128::from(value.0);
        self.max = self.max.max(value);
        // It grows to fit, and fails only past 146 years.
        let _ = self.opened().record(value.0);
    }

    pub fn merge(&mut self, other: &Self) {
        if self.is_empty() {
            self.clone_from(other);
        } else if !other.is_empty() {
            self.sum = self.sum.saturating_add(other.sum);
            self.max = self.max.max(other.max);
            let _ = self.opened().add(&*other.counts());
        }
    }

    pub fn len(&self) -> u64 {
        self.open.as_ref().map_or(self.packed_count, Hdr::len)
    }

    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    pub fn sum(&self) -> f64 {
        self.sum as f64
    }

    pub fn mean(&self) -> Option<Nanos> {
        self.sum.checked_div(self.len().into()).map(|mean| Nanos(mean as u64))
    }

    pub fn max(&self) -> Option<Nanos> {
        (!self.is_empty()).then_some(self.max)
    }

    /// The smallest value with at least this share at or below it, rounded up within its cell.
    pub fn percentile(&self, share: f64) -> Option<Nanos> {
        self.at_rank(rank(share, self.len()))
    }

    /// The `rank`th smallest value, counting from 1.
    pub(super) fn at_rank(&self, rank: u64) -> Option<Nanos> {
        let quantile = (rank as f64 - 0.5) / self.len() as f64;
        (1..=self.len())
            .contains(&rank)
            .then(|| Nanos(self.counts().value_at_quantile(quantile)).min(self.max))
    }

    /// The top of each cell in use, with its count.
    pub fn cells(&self) -> impl Iterator<Item = (Nanos, u64)> + use<DIGITS> {
        let counts = self.counts();
        let cells = counts
            .iter_recorded()
            .map(|cell| (Nanos(cell.value_iterated_to()).min(self.max), cell.count_at_value()));
        cells.collect::<Vec<_>>().into_iter()
    }

    /// The counts, for formats that walk them.
    pub fn counts(&self) -> Cow<'_, Hdr> {
        match &self.open {
            Some(open) => Cow::Borrowed(open),
            None => Cow::Owned(unpack(&self.packed).unwrap_or_else(|| empty(DIGITS))),
        }
    }

    /// Readies it for many readings, each of which would otherwise unpack it.
    pub fn open(&mut self) {
        self.opened();
    }

    #[inline(always)]
    fn opened(&mut self) -> &mut Hdr {
        let packed = &mut self.packed;
        self.open.get_or_insert_with(|| reopen(packed, DIGITS))
    }

    /// Shrinks it to about a byte for each cell in use.
    pub fn pack(&mut self) {
        if let Some(open) = self.open.take() {
            let mut bytes = Vec::new();
            if !open.is_empty() {
                V2Serializer::new().serialize(&open, &mut bytes).expect("counts fit in 63 bits");
            }
            (self.packed, self.packed_count) = (bytes.into(), open.len());
        }
    }
}

/// In integers, because 0.99 * 100 is a little over 99 in floating point.
pub(super) fn rank(share: f64, count: u64) -> u64 {
    const PARTS: u128 = 1_000_000_000;
    let parts = (share * PARTS as f64).round() as u128;
    ((parts * u128::from(count)).div_ceil(PARTS) as u64).max(1)
}

fn empty(digits: u8) -> Hdr {
    Hdr::new(digits).expect("at most 5 digits")
}

#[cold]
fn reopen(packed: &mut Box<[u8]>, digits: u8) -> Hdr {
    unpack(&std::mem::take(packed)).unwrap_or_else(|| empty(digits))
}

fn unpack(mut bytes: &[u8]) -> Option<Hdr> {
    let mut counts: Hdr = Deserializer::new().deserialize(&mut bytes).ok()?;
    counts.auto(true);
    Some(counts)
}

#[derive(Serialize, Deserialize)]
struct Saved {
    count: u64,
    sum_ns: u128,
    max_ns: Nanos,
    /// HdrHistogram's V2 encoding, in base64.
    hdr: String,
}

impl<const DIGITS: u8> From<Histogram<DIGITS>> for Saved {
    fn from(mut histogram: Histogram<DIGITS>) -> Self {
        histogram.pack();
        let hdr = BASE64_STANDARD.encode(&histogram.packed);
        Self { count: histogram.packed_count, sum_ns: histogram.sum, max_ns: histogram.max, hdr }
    }
}

impl<const DIGITS: u8> TryFrom<Saved> for Histogram<DIGITS> {
    type Error = &'static str;

    fn try_from(saved: Saved) -> Result<Self, Self::Error> {
        const DAMAGED: &str = "a histogram is damaged";
        let packed = BASE64_STANDARD.decode(&saved.hdr).map_err(|_| DAMAGED)?;
        let whole = match &packed[..] {
            [] => saved.count == 0,
            bytes => {
                has_our_header(bytes, DIGITS)
                    && unpack(bytes).is_some_and(|counts| counts.len() == saved.count)
            }
        };
        let (sum, max, packed_count) = (saved.sum_ns, saved.max_ns, saved.count);
        whole
            .then(|| Self { open: None, sum, max, packed: packed.into(), packed_count })
            .ok_or(DAMAGED)
    }
}

/// The library allocates whatever a header asks for, so its length and digits are checked first.
fn has_our_header(bytes: &[u8], digits: u8) -> bool {
    const V2_COOKIE: u32 = 0x1c84_9313;
    const HEADER: usize = 40;
    let words = bytes.as_chunks().0.iter().map(|word| u32::from_be_bytes(*word));
    let length = bytes.len().saturating_sub(HEADER) as u32;
    words.take(6).eq([V2_COOKIE, length, 0, digits.into(), 0, 1])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(values: impl IntoIterator<Item = u64>) -> Fine {
        let mut histogram = Fine::default();
        values.into_iter().for_each(|value| histogram.record(Nanos(value)));
        histogram
    }

    #[test]
    fn percentiles_are_by_rank_and_never_pass_the_maximum() {
        assert_eq!(of(1..=100).percentile(0.99), Some(Nanos(99)));
        assert_eq!(of([1_000_001]).percentile(0.5), Some(Nanos(1_000_001)));
        assert_eq!(of([]).percentile(0.5), None);
    }

    #[test]
    fn it_survives_saving_and_still_grows_to_days() {
        let json = serde_json::to_string(&of(1..=100)).unwrap();
        let mut histogram: Fine = serde_json::from_str(&json).unwrap();
        histogram.merge(&of([Nanos::LONGEST.0]));
        assert_eq!((histogram.len(), histogram.percentile(0.5)), (101, Some(Nanos(51))));
        assert_eq!(histogram.percentile(0.999), Some(Nanos::LONGEST));
        assert!(serde_json::from_str::<Fine>(&json.replace(":100,", ":99,")).is_err());
    }
}
