//! A queue by time, whose cost does not grow with its length as a heap's does.

use crate::workload::Nanos;

/// A level for each byte of a time, and a slot for each value of that byte.
const SLOTS: usize = 8 * 256;
/// Up to this many items are quicker to keep sorted than to keep in slots.
const MOST_SORTED: usize = 32;
/// An emptied slot keeps no more room than this, or in time each would be as large as the queue.
const KEPT: usize = 256;

/// The earliest items are kept sorted, and the rest in a hierarchical timing wheel. There an item
/// lies in the slot of the highest byte in which its time differs from `base`, and moves on when
/// that slot is the first. Items of one instant come out in their own order.
pub struct Wheel<T> {
    /// Latest first. All are before those in slots.
    sorted: Vec<(Nanos, T)>,
    first_time: Nanos,
    /// The earliest time in any slot.
    slotted_from: Nanos,
    /// The time of some item that has been taken. No later one may be before it.
    base: Nanos,
    slots: Box<[Slot<T>; SLOTS]>,
    /// A bit for each slot that holds something, and one for each of those words that is not 0.
    used_slots: [u64; SLOTS / 64],
    used_words: u64,
}

struct Slot<T> {
    earliest: Nanos,
    items: Vec<(Nanos, T)>,
}

impl<T: Copy + Ord> Wheel<T> {
    pub fn new() -> Self {
        let slot = |_| Slot { earliest: Nanos::NEVER, items: Vec::new() };
        Self {
            sorted: Vec::new(),
            first_time: Nanos::NEVER,
            slotted_from: Nanos::NEVER,
            base: Nanos::ZERO,
            slots: Box::new(std::array::from_fn(slot)),
            used_slots: <_>::default(),
            used_words: 0,
        }
    }

    /// `NEVER` if it is empty.
    pub fn first_time(&self) -> Nanos {
        self.first_time
    }

    /// An item must be greater than those of its instant that went in before it.
    #[inline(always)]
    pub fn push(&mut self, time: Nanos, item: T) {
        if time < self.first_time && self.sorted.len() < MOST_SORTED {
            self.first_time = time;
            self.sorted.push((time, item));
        } else {
            self.push_behind(time, item);
        }
    }

    #[inline(never)]
    fn push_behind(&mut self, time: Nanos, item: T) {
        self.first_time = self.first_time.min(time);
        if time >= self.slotted_from {
            return self.put_in_slot(time, item);
        } else if self.sorted.len() >= MOST_SORTED {
            return self.push_when_full(time, item);
        }
        self.sorted.push((time, item));
        let (sorted, mut place) = (&mut self.sorted[..], 0);
        for earlier in (0..sorted.len() - 1).rev() {
            if sorted[earlier].0 > time {
                place = earlier + 1;
                break;
            }
            sorted[earlier + 1] = sorted[earlier];
        }
        sorted[place] = (time, item);
    }

    /// The latest item goes to a slot, which may be the new one.
    #[inline(never)]
    fn push_when_full(&mut self, time: Nanos, item: T) {
        let later = self.sorted.partition_point(|other| other.0 > time);
        let mut latest = (time, item);
        if later > 0 {
            self.sorted[..later].rotate_left(1);
            std::mem::swap(&mut latest, &mut self.sorted[later - 1]);
        }
        self.slotted_from = latest.0;
        self.put_in_slot(latest.0, latest.1);
    }

    #[inline(always)]
    fn put_in_slot(&mut self, time: Nanos, item: T) {
        let level = (time.0 ^ self.base.0 | 1).ilog2() as usize / 8;
        let index = 256 * level + usize::from((time.0 >> (8 * level)) as u8);
        let slot = &mut self.slots[index];
        slot.earliest = slot.earliest.min(time);
        self.used_slots[index / 64] |= 1 << (index % 64);
        self.used_words |= 1 << (index / 64);
        slot.items.push((time, item));
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Option<T> {
        if self.sorted.is_empty() {
            self.sort_first_slot();
        }
        let (_, item) = self.sorted.pop()?;
        self.first_time = self.sorted.last().map_or(self.slotted_from, |next| next.0);
        Some(item)
    }

    fn first_slot(&self) -> Option<usize> {
        let word = self.used_words.trailing_zeros() as usize;
        Some((64 * word + self.used_slots.get(word)?.trailing_zeros() as usize) % SLOTS)
    }

    /// A slot with too many is first spread over lower ones, unless they are all of one instant.
    #[inline(never)]
    fn sort_first_slot(&mut self) {
        while self.sorted.is_empty()
            && let Some(index) = self.first_slot()
        {
            let (slot, word) = (&mut self.slots[index], &mut self.used_slots[index / 64]);
            *word &= !(1 << (index % 64));
            self.used_words &= !(u64::from(*word == 0) << (index / 64));
            self.base = std::mem::replace(&mut slot.earliest, Nanos::NEVER);
            if slot.items.len() <= MOST_SORTED || index < 256 {
                std::mem::swap(&mut self.sorted, &mut slot.items);
                // Those that went in first are mostly due first.
                self.sorted.reverse();
                self.sorted.sort_unstable_by(|a, b| b.cmp(a));
            } else {
                let mut items = std::mem::take(&mut slot.items);
                items.drain(..).for_each(|(time, item)| self.put_in_slot(time, item));
                self.slots[index].items = items;
            }
            if self.slots[index].items.capacity() > KEPT {
                self.slots[index].items = Vec::new();
            }
        }
        self.slotted_from = self.first_slot().map_or(Nanos::NEVER, |it| self.slots[it].earliest);
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;
    use crate::workload::scrambled;

    #[test]
    fn items_come_out_by_time_and_then_by_age_at_every_scale() {
        // Few scales make many ties, and the fewer pushes keep the queue near the size that is sorted.
        for (scales, pushes) in [(59, 60), (59, 50), (1, 60), (3, 51), (20, 51)] {
            let (mut wheel, mut expected, mut now) = (Wheel::new(), BTreeSet::new(), Nanos::ZERO);
            for item in 0..60_000 {
                let chance = scrambled(item);
                if chance % 101 < pushes && item < 30_000 {
                    let time = now + Nanos((chance >> 61) << (chance % scales));
                    wheel.push(time, item);
                    expected.insert((time, item));
                } else if let Some((time, first)) = expected.pop_first() {
                    assert_eq!((wheel.first_time(), wheel.pop()), (time, Some(first)));
                    now = time;
                }
            }
            assert_eq!((wheel.first_time(), wheel.pop()), (Nanos::NEVER, None));
        }
    }
}
