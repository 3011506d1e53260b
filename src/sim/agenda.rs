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
#[derive(Default)]
pub struct Agenda {
    entries: BinaryHeap<Reverse<u128>>,
    serial: u32,
}

impl Agenda {
    #[inline]
    pub fn next_time(&self) -> Nanos {
        self.entries.peek().map_or(Nanos::NEVER, |entry| Nanos((entry.0 >> 64) as u64))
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
        self.entries.push(Reverse(entry));
        serial
    }

    #[inline(always)]
    pub fn pop(&mut self) -> Option<Timer> {
        let Reverse(entry) = self.entries.pop()?;
        let (id, serial) = ((entry as u32 >> 1) as Id, (entry >> 32) as u32);
        Some(if entry & 1 == 0 { Timer::Resume { id, serial } } else { Timer::Alarm { id } })
    }
}
