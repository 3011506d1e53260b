//! Timers in order of time, and of setting within one instant.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::Id;
use crate::workload::Nanos;

pub enum Timer {
    /// Void unless `serial` is still the thread's.
    Resume {
        id: Id,
        serial: u32,
    },
    Alarm {
        id: Id,
    },
}

/// An entry is one integer, so that the heap compares without branching. From the top:
/// 64 bits of time, 32 of serial number, 31 of thread, and one that marks an alarm.
pub struct Agenda {
    /// Kept out of the heap, because it is looked at for every event.
    first: u128,
    rest: BinaryHeap<Reverse<u128>>,
    serial: u32,
}

const NONE: u128 = u128::MAX;

impl Default for Agenda {
    fn default() -> Self {
        Self { first: NONE, rest: BinaryHeap::new(), serial: 0 }
    }
}

impl Agenda {
    #[inline]
    pub fn next_time(&self) -> Nanos {
        Nanos((self.first >> 64) as u64)
    }

    #[inline(always)]
    pub fn resume_at(&mut self, time: Nanos, id: Id) -> u32 {
        self.push(time, (id as u32) << 1)
    }

    pub fn alarm_at(&mut self, time: Nanos, id: Id) {
        self.push(time, (id as u32) << 1 | 1);
    }

    /// A serial number that no timer has.
    #[inline]
    pub fn fresh_serial(&mut self) -> u32 {
        self.serial = self.serial.wrapping_add(1);
        self.serial
    }

    #[inline(always)]
    fn push(&mut self, time: Nanos, subject: u32) -> u32 {
        let serial = self.fresh_serial();
        let entry = u128::from(time.0) << 64 | u128::from(serial) << 32 | u128::from(subject);
        if self.first == NONE {
            self.first = entry;
        } else {
            self.rest.push(Reverse(entry.max(self.first)));
            self.first = entry.min(self.first);
        }
        serial
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Timer {
        let entry = std::mem::replace(&mut self.first, NONE);
        if !self.rest.is_empty() {
            self.refill();
        }
        let (id, serial) = ((entry as u32 >> 1) as Id, (entry >> 32) as u32);
        if entry & 1 == 0 { Timer::Resume { id, serial } } else { Timer::Alarm { id } }
    }

    #[inline(never)]
    fn refill(&mut self) {
        self.first = self.rest.pop().map_or(NONE, |entry| entry.0);
    }
}
