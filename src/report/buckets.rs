//! A histogram regrouped into a few buckets on a log scale.

use crate::measure::Fine;
use crate::workload::Nanos;

/// Ten round steps to a decade, in hundredths.
const STEPS: [u64; 10] = [100, 125, 160, 200, 250, 320, 400, 500, 630, 800];

/// Each bucket's low end, its high end (which is not in it) and its count, from the first that
/// has any task to the last. The ends are the same for every histogram.
pub fn round(histogram: &Fine) -> Vec<(Nanos, Nanos, u64)> {
    let decades = (0..17).map(|power| 10u64.pow(power));
    let edges = decades.flat_map(|decade| STEPS.map(|step| Nanos(step * decade)));
    let edges: Vec<Nanos> = std::iter::once(Nanos::ZERO).chain(edges).collect();
    let mut buckets: Vec<_> = edges.windows(2).map(|pair| (pair[0], pair[1], 0)).collect();
    for (time, count) in histogram.cells() {
        let place = buckets.partition_point(|(_, high, _)| *high <= time).min(edges.len() - 2);
        buckets[place].2 += count;
    }
    let used = buckets.iter().rposition(|(.., count)| *count > 0).map_or(0, |last| last + 1);
    buckets.into_iter().take(used).skip_while(|(.., count)| *count == 0).collect()
}
