//! Random numbers with no shared generator: each draw is a hash of what it is for.

use std::convert::Infallible;
use std::f64::consts::{LN_2, LOG2_E};

use rand_core::TryRng;

/// What a draw decides.
#[derive(Clone, Copy)]
pub(super) enum Purpose {
    Gap,
    Class,
    Think,
    Backoff,
    Step(u32),
}

/// The seed and the repeat, mixed.
#[derive(Clone, Copy, Debug)]
pub(super) struct Seed(u64);

const GOLDEN: u64 = 0x9e37_79b9_7f4a_7c15;
const ROOT_TWO: u64 = 0x6a09_e667_f3bc_c909;
const ROOT_THREE: u64 = 0xbb67_ae85_84ca_a73b;

impl Seed {
    pub fn new(seed: u64, repeat: u32) -> Self {
        Self(mix(mix(seed.wrapping_add(GOLDEN)) ^ u64::from(repeat)))
    }

    /// `lineage` tells a request's attempts and children apart.
    pub fn draw(self, request: u64, lineage: u32, purpose: Purpose) -> Draw {
        let purpose = match purpose {
            Purpose::Gap => 0,
            Purpose::Class => 1,
            Purpose::Think => 2,
            Purpose::Backoff => 3,
            Purpose::Step(key) => 4 + u64::from(key),
        };
        let detail = (u64::from(lineage) << 32 | purpose).wrapping_mul(ROOT_TWO);
        Draw(self.0.wrapping_add(request.wrapping_mul(GOLDEN)).wrapping_add(detail))
    }
}

/// The lineage of the `ordinal`th task made at the step `key` by a task of lineage `parent`.
pub(super) fn descend(parent: u32, key: u32, ordinal: u32) -> u32 {
    let origin = mix((u64::from(parent) << 32 | u64::from(key)) ^ ROOT_THREE);
    mix(origin.wrapping_add(u64::from(ordinal))) as u32
}

/// The lineage that a task draws by while its loops have these rounds left.
pub(super) fn in_round(lineage: u32, rounds_left: u32) -> u32 {
    // Retries descend by the last key, and steps by small ones.
    if rounds_left == 0 { lineage } else { descend(lineage, u32::MAX - 1, rounds_left) }
}

/// A number that looks random, and is the same on every host.
pub fn scrambled(number: u64) -> u64 {
    mix(number.wrapping_mul(GOLDEN))
}

/// The SplitMix64 finaliser.
fn mix(bits: u64) -> u64 {
    let bits = (bits ^ (bits >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let bits = (bits ^ (bits >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ (bits >> 31)
}

/// The few random words that one decision needs.
pub(super) struct Draw(u64);

impl Draw {
    fn word(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(ROOT_THREE);
        mix(self.0)
    }

    /// Uniform in [0, 1).
    pub fn fraction(mut self) -> f64 {
        (self.word() >> 11) as f64 / (1u64 << 53) as f64
    }

    #[inline(always)]
    pub fn from(mut self, distribution: impl rand_distr::Distribution<f64>) -> f64 {
        distribution.sample(&mut self)
    }
}

impl TryRng for Draw {
    type Error = Infallible;

    fn try_next_u32(&mut self) -> Result<u32, Infallible> {
        Ok((self.word() >> 32) as u32)
    }

    fn try_next_u64(&mut self) -> Result<u64, Infallible> {
        Ok(self.word())
    }

    fn try_fill_bytes(&mut self, bytes: &mut [u8]) -> Result<(), Infallible> {
        bytes.fill_with(|| self.word() as u8);
        Ok(())
    }
}

/// 2^(n / 256), by Taylor's series.
const PARTS_OF_A_DOUBLING: [f64; 256] = {
    let (mut powers, mut part) = ([1.0; 256], 0);
    while part < 256 {
        let (x, mut term) = (part as f64 * LN_2 / 256.0, 20.0);
        while term > 0.0 {
            (powers[part], term) = (1.0 + powers[part] * x / term, term - 1.0);
        }
        part += 1;
    }
    powers
};

/// e^x to 14 digits, the same on every host. `libm`'s divides and branches, and so takes a tenth
/// of the time of a simulation that draws lognormal times.
#[inline(always)]
pub(super) fn exp(x: f64) -> f64 {
    // Adding it leaves a whole number, in the low bits.
    const WHOLE: f64 = 1.5 * (1u64 << 52) as f64;
    let x = x.clamp(-700.0, 700.0);
    let parts = x * (256.0 * LOG2_E) + WHOLE;
    let rest = x - (parts - WHOLE) * (LN_2 / 256.0);
    let (square, parts) = (rest * rest, parts.to_bits());
    let series = (1.0 + rest) + square * (0.5 + rest * (1.0 / 6.0) + square * (1.0 / 24.0));
    let power = PARTS_OF_A_DOUBLING[usize::from(parts as u8)].to_bits();
    series * f64::from_bits(power.wrapping_add(parts >> 8 << 52))
}

#[cfg(test)]
mod tests {
    #[test]
    fn our_exp_is_within_a_nanosecond_an_hour_of_libms() {
        for x in (-40_000..=40_000).map(|step| f64::from(step) / 1_000.0) {
            assert!((super::exp(x) / libm::exp(x) - 1.0).abs() < 2e-14, "at {x}");
        }
        assert!(super::exp(f64::INFINITY) > 1e300 && super::exp(-1e9) < 1e-300);
    }
}
