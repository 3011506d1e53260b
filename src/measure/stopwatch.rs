//! Divides one running task's time among the causes of latency.

use crate::workload::{Effect, Nanos};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Cause {
    /// Waiting for a thread, at first or after a wake-up.
    Queue,
    /// Ready to compute, but sharing a core or throttled.
    Cores,
    /// Submitting them, or waiting for them.
    Children,
    Cpu,
    /// In real work, and not known to be computing.
    Call,
    #[default]
    Sleep,
    Resource(u32),
}

impl Cause {
    /// How many places come before those of the resources.
    pub(super) const COMMON: usize = 5;

    /// Its place in a list of times. None is kept for sleep.
    pub(super) fn index(self) -> usize {
        match self {
            Self::Queue => 0,
            Self::Cores => 1,
            Self::Children => 2,
            Self::Cpu => 3,
            Self::Call | Self::Sleep => 4,
            Self::Resource(resource) => Self::COMMON + resource as usize,
        }
    }
}

/// Sleep is whatever time is left over, so a task that only sleeps never starts it.
#[derive(Debug, Default)]
pub struct Stopwatch {
    cause: Cause,
    since: Nanos,
    is_started: bool,
    /// Until it is read, `Cores` includes the computing itself.
    spent: Spent<Nanos>,
}

/// Times by the index of their cause. Only a wait for a resource allocates.
#[derive(Clone, Debug, Default)]
pub(super) struct Spent<T> {
    pub common: [T; Cause::COMMON],
    pub resources: Vec<T>,
}

impl<T: Clone + Default> Spent<T> {
    #[inline(always)]
    pub fn on(&mut self, cause: Cause) -> &mut T {
        match cause {
            Cause::Resource(resource) => slot(&mut self.resources, resource as usize),
            _ => &mut self.common[cause.index()],
        }
    }
}

/// The list grows to have this place.
#[inline(always)]
pub(super) fn slot<T: Clone + Default>(list: &mut Vec<T>, index: usize) -> &mut T {
    #[cold]
    fn grow<T: Clone + Default>(list: &mut Vec<T>, index: usize) -> &mut T {
        list.resize(index + 1, T::default());
        &mut list[index]
    }
    if index < list.len() { &mut list[index] } else { grow(list, index) }
}

impl Stopwatch {
    pub fn is_started(&self) -> bool {
        self.is_started
    }

    /// The time from `now` on is due to this cause.
    #[inline(always)]
    pub fn switch(&mut self, cause: Cause, now: Nanos) {
        if self.cause != Cause::Sleep {
            *self.spent.on(self.cause) += now - self.since;
        }
        self.is_started |= cause != Cause::Sleep;
        (self.cause, self.since) = (cause, now.max(self.since));
    }

    /// An effect that takes no time leaves the cause as it is.
    #[inline(always)]
    pub fn follow(&mut self, effect: &Effect, now: Nanos) {
        match *effect {
            Effect::Compute(work) => {
                self.switch(Cause::Cores, now);
                *self.spent.on(Cause::Cpu) += work;
            }
            Effect::Sleep(_) | Effect::SleepIn { .. } => self.switch(Cause::Sleep, now),
            Effect::Acquire { resource, .. } => self.switch(Cause::Resource(resource as u32), now),
            Effect::Call { .. } => self.switch(Cause::Call, now),
            Effect::Submit(_) | Effect::Join { .. } => self.switch(Cause::Children, now),
            _ => {}
        }
    }

    /// For a task that is in a call: its time in calls so far, without its waits for a thread.
    pub fn in_calls(&mut self, now: Nanos) -> Nanos {
        self.switch(Cause::Call, now);
        *self.spent.on(Cause::Call)
    }

    /// This much of that time was computing.
    pub fn computed_in_call(&mut self, cpu: Nanos) {
        *self.spent.on(Cause::Call) = *self.spent.on(Cause::Call) - cpu;
        *self.spent.on(Cause::Cores) += cpu;
        *self.spent.on(Cause::Cpu) += cpu;
    }

    /// The task could have gone on at `woken`, and has a thread only `now`.
    pub fn waited_for_thread(&mut self, woken: Nanos, now: Nanos) {
        let cause = self.cause;
        self.switch(Cause::Queue, woken);
        self.switch(cause, now);
    }

    /// Gives the times of a task that ended at `end`, and is then ready for another.
    pub(super) fn read(&mut self, end: Nanos, take: impl FnOnce(&Spent<Nanos>)) {
        self.switch(Cause::Sleep, end);
        let (cores, cpu) = (*self.spent.on(Cause::Cores), *self.spent.on(Cause::Cpu));
        *self.spent.on(Cause::Cpu) = cpu.min(cores);
        *self.spent.on(Cause::Cores) = cores - cpu;
        take(&self.spent);
        (self.spent.common, self.is_started) = <_>::default();
        self.spent.resources.clear();
    }
}
