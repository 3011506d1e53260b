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
    /// An entry that is before all the rest. Most timers are set just before they ring, and
    /// here they are spared the way up and down the heap.
    front: Option<u128>,
    rest: BinaryHeap<Reverse<u128>>,
    next_time: Nanos,
    serial: u32,
}

impl Default for Agenda {
    fn default() -> Self {
        Self { front: None, rest: BinaryHeap::new(), next_time: Nanos::NEVER, serial: 0 }
    }
}

impl Agenda {
    #[inline]
    pub fn next_time(&self) -> Nanos {
        self.next_time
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
        if time >= self.next_time {
            self.put_behind(entry);
        } else {
            self.next_time = time;
            if let Some(displaced) = self.front.replace(entry) {
                self.put_behind(displaced);
            }
        }
        serial
    }

    #[inline(never)]
    fn put_behind(&mut self, entry: u128) {
        self.rest.push(Reverse(entry));
    }

    /// Call only when [`Self::next_time`] has come.
    #[inline(always)]
    pub fn pop(&mut self) -> Timer {
        let entry = self.front.take().unwrap_or_else(|| self.pop_behind());
        self.next_time = self.rest.peek().map_or(Nanos::NEVER, |next| Nanos((next.0 >> 64) as u64));
        let (id, serial) = ((entry as u32 >> 1) as Id, (entry >> 32) as u32);
        if entry & 1 == 0 { Timer::Resume { id, serial } } else { Timer::Alarm { id } }
    }

    #[inline(never)]
    fn pop_behind(&mut self) -> u128 {
        self.rest.pop().expect("a timer is due").0
    }
}
