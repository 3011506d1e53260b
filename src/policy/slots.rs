//! Sets and maps of workers' slots, which give their lowest without a search.

use std::ops::Range;

/// A bit for each slot.
#[derive(Debug, Default)]
pub struct SlotSet {
    words: Vec<u64>,
    len: usize,
}

impl SlotSet {
    /// It must not be in the set.
    pub fn insert(&mut self, slot: usize) {
        if slot / 64 >= self.words.len() {
            self.words.resize(slot / 64 + 1, 0);
        }
        self.words[slot / 64] |= 1 << (slot % 64);
        self.len += 1;
    }

    /// It must be in the set.
    pub fn remove(&mut self, slot: usize) {
        self.words[slot / 64] &= !(1 << (slot % 64));
        self.len -= 1;
    }

    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    #[inline(always)]
    pub fn first_in(&self, Range { start, end }: Range<usize>) -> Option<usize> {
        if self.is_empty() {
            return None;
        }
        let mut index = start / 64;
        let mut word = self.words.get(index)? & u64::MAX << (start % 64);
        while word == 0 {
            index += 1;
            word = *self.words.get(index)?;
        }
        Some(64 * index + word.trailing_zeros() as usize).filter(|slot| *slot < end)
    }
}

#[derive(Debug)]
pub(super) struct SlotMap<T> {
    taken: SlotSet,
    values: Vec<Option<T>>,
}

impl<T> SlotMap<T> {
    pub fn new(slots: usize) -> Self {
        Self { taken: SlotSet::default(), values: (0..slots).map(|_| None).collect() }
    }

    pub fn len(&self) -> usize {
        self.taken.len
    }

    pub fn first(&self) -> Option<usize> {
        self.taken.first_in(0..usize::MAX)
    }

    pub fn insert(&mut self, slot: usize, value: T) {
        if self.values[slot].replace(value).is_none() {
            self.taken.insert(slot);
        }
    }

    pub fn remove(&mut self, slot: usize) -> Option<T> {
        self.values[slot].take().inspect(|_| self.taken.remove(slot))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_slot_of_a_range_is_found_across_words() {
        let mut set = SlotSet::default();
        [3, 63, 64, 200].into_iter().for_each(|slot| set.insert(slot));
        set.remove(64);
        let firsts = [0..9, 4..63, 4..64, 64..999, 201..999].map(|range| set.first_in(range));
        assert_eq!(firsts, [Some(3), None, Some(63), Some(200), None]);
    }
}
