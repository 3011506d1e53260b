//! Timers in order of time, and of setting within one instant.

use super::wheel::Wheel;
use crate::workload::Nanos;

pub type ThreadId = usize;
pub type TaskId = usize;

/// Whatever can wait. A thread that has a task does not wait itself: its task does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Actor {
    Thread(ThreadId),
    Task(TaskId),
}

impl Actor {
    fn number(self) -> usize {
        match self {
            Self::Thread(id) => 2 * id,
            Self::Task(id) => 2 * id + 1,
        }
    }

    fn of(number: usize) -> Self {
        if number.is_multiple_of(2) { Self::Thread(number / 2) } else { Self::Task(number / 2) }
    }
}

pub enum Event {
    /// The time that it was to pause for is over.
    Resume(Actor),
    /// Nothing ended its wait before the deadline.
    Expire(Actor),
}

/// From the top: 32 bits of serial number, 31 of actor, and one for a deadline.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry(u64);

impl Entry {
    pub fn actor(self) -> Actor {
        Actor::of((self.0 as u32 >> 1) as usize)
    }
}

/// What one actor waits for. Each call for that actor replaces it. The actor keeps it, where it is
/// read together with its state, and leaves it to the next one that takes its number.
#[derive(Clone, Copy)]
pub struct Timer {
    /// Names the one entry that may resume the actor.
    serial: u32,
    deadline: Nanos,
    /// The actor's earliest entry for a deadline.
    check: Nanos,
}

impl Timer {
    pub const UNSET: Self = Self { serial: 0, deadline: Nanos::NEVER, check: Nanos::NEVER };

    pub fn has_deadline(&self) -> bool {
        self.deadline != Nanos::NEVER
    }
}

pub struct Agenda {
    entries: Wheel<Entry>,
    serial: u32,
}

impl Agenda {
    pub fn new() -> Self {
        Self { entries: Wheel::new(), serial: 0 }
    }

    pub fn next_time(&self) -> Nanos {
        self.entries.first_time()
    }

    #[inline(always)]
    pub fn resume_at(&mut self, actor: Actor, timer: &mut Timer, time: Nanos) {
        self.cancel(timer);
        self.push(time, (actor.number() as u32) << 1);
    }

    /// Most waits end early. So that they do not fill the agenda, an actor keeps the entry that it
    /// has if that is soon enough, and sets the next one when that is due.
    #[inline]
    pub fn expire_at(&mut self, actor: Actor, timer: &mut Timer, deadline: Nanos) {
        timer.deadline = deadline;
        if deadline < timer.check {
            (timer.check, self.serial) = (deadline, self.serial.wrapping_add(1));
            self.push(deadline, (actor.number() as u32) << 1 | 1);
        }
    }

    pub fn cancel(&mut self, timer: &mut Timer) {
        self.serial = self.serial.wrapping_add(1);
        (timer.serial, timer.deadline) = (self.serial, Nanos::NEVER);
    }

    #[inline(always)]
    fn push(&mut self, time: Nanos, subject: u32) {
        self.entries.push(time, Entry(u64::from(self.serial) << 32 | u64::from(subject)));
    }

    /// Takes the entry at [`Self::next_time`].
    pub fn pop(&mut self) -> Option<Entry> {
        self.entries.pop()
    }

    /// What an entry that was due `now` means to its actor. None if it no longer matters.
    #[inline(always)]
    pub fn event(&mut self, entry: Entry, timer: &mut Timer, now: Nanos) -> Option<Event> {
        let actor = entry.actor();
        if entry.0 & 1 == 0 {
            return (timer.serial == (entry.0 >> 32) as u32).then_some(Event::Resume(actor));
        }
        std::hint::cold_path();
        if timer.check != now {
            return None;
        }
        timer.check = Nanos::NEVER;
        let deadline = std::mem::replace(&mut timer.deadline, Nanos::NEVER);
        if deadline > now {
            self.expire_at(actor, timer, deadline);
        }
        (deadline <= now).then_some(Event::Expire(actor))
    }
}
