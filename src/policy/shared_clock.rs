//! Work that passes at one changing speed for all who do it: a slowed or crowded dependency,
//! or threads that share cores. A change of speed costs the same however many are waiting.

use std::cmp::Ordering;
use std::collections::{BTreeSet, BinaryHeap};

use crate::workload::Nanos;

/// `target` is the bits of a non-negative `f64`, which sort as the number does.
#[derive(Debug)]
struct Job<W> {
    target: u64,
    sequence: u32,
    owner: W,
}

#[derive(Debug)]
pub struct SharedClock<W> {
    /// The nanoseconds of work that a job present from the start would have done by `at`.
    work: f64,
    at: Nanos,
    /// The speed is `scheduled * share`.
    scheduled: f64,
    share: f64,
    /// The changes to `scheduled` still to come, last first.
    schedule: Vec<(Nanos, f64)>,
    jobs: BinaryHeap<Job<W>>,
    /// The numbers of jobs that are left in the heap until they reach its top.
    withdrawn: BTreeSet<u32>,
    sequence: u32,
}

impl<W> SharedClock<W> {
    pub fn new(schedule: &[(Nanos, f64)]) -> Self {
        Self {
            work: 0.0,
            at: Nanos::ZERO,
            scheduled: 1.0,
            share: 1.0,
            schedule: schedule.iter().rev().copied().collect(),
            jobs: BinaryHeap::new(),
            withdrawn: BTreeSet::new(),
            sequence: 0,
        }
    }

    pub fn jobs(&self) -> usize {
        self.jobs.len() - self.withdrawn.len()
    }

    /// The task whose job finishes first.
    pub fn first(&self) -> Option<&W> {
        self.jobs.peek().map(|job| &job.owner)
    }

    #[inline(always)]
    fn advance(&mut self, now: Nanos) {
        while let Some((change, speed)) = self.schedule.pop_if(|(change, _)| *change <= now) {
            self.work_until(change);
            self.scheduled = speed;
        }
        self.work_until(now);
    }

    #[inline(always)]
    fn work_until(&mut self, instant: Nanos) {
        if instant > self.at {
            self.work += instant.since(self.at) * self.scheduled * self.share;
            self.at = instant;
        }
    }

    pub fn set_share(&mut self, now: Nanos, share: f64) {
        self.advance(now);
        self.share = share;
    }

    /// Returns the job's number.
    pub fn add(&mut self, now: Nanos, work: Nanos, owner: W) -> u32 {
        self.advance(now);
        if self.jobs.is_empty() {
            // Keeps the count small, and so exact, over a long run.
            self.work = 0.0;
        }
        self.sequence = self.sequence.wrapping_add(1);
        let target = (self.work + work.as_f64()).to_bits();
        self.jobs.push(Job { target, sequence: self.sequence, owner });
        self.sequence
    }

    /// When the first job finishes, if the share stays as it is.
    #[inline(always)]
    pub fn next_finish(&self) -> Nanos {
        let Some(job) = self.jobs.peek() else { return Nanos::NEVER };
        let mut left = f64::from_bits(job.target) - self.work;
        let (mut from, mut speed) = (self.at, self.scheduled * self.share);
        for &(change, scheduled) in self.schedule.iter().rev() {
            let possible = (change - from).as_f64() * speed;
            if left <= possible {
                break;
            }
            (left, from, speed) = (left - possible, change, scheduled * self.share);
        }
        if left <= 0.0 {
            from
        } else if speed == 0.0 {
            Nanos::NEVER
        } else {
            from + Nanos::round(left / speed)
        }
    }

    /// Removes the first job, once [`Self::next_finish`] has come.
    pub fn finish_first(&mut self) -> Option<W> {
        let first = self.jobs.pop()?;
        self.drop_withdrawn();
        Some(first.owner)
    }

    /// Drops a job that has not finished.
    pub fn withdraw(&mut self, number: u32) {
        self.withdrawn.insert(number);
        self.drop_withdrawn();
    }

    fn drop_withdrawn(&mut self) {
        while !self.withdrawn.is_empty()
            && self.jobs.peek().is_some_and(|first| self.withdrawn.remove(&first.sequence))
        {
            self.jobs.pop();
        }
    }
}

/// Reversed, so that the heap gives the earliest first.
impl<W> Ord for Job<W> {
    fn cmp(&self, other: &Self) -> Ordering {
        let key = |job: &Self| u128::from(job.target) << 32 | u128::from(job.sequence);
        key(other).cmp(&key(self))
    }
}

impl<W> PartialOrd for Job<W> {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl<W> PartialEq for Job<W> {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl<W> Eq for Job<W> {}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sleep_pauses_through_a_stall_and_stretches_through_a_slow_stage() {
        let mut clock = SharedClock::new(&[(Nanos(10), 0.0), (Nanos(50), 0.5), (Nanos(60), 1.0)]);
        clock.add(Nanos(4), Nanos(20), 'a');
        assert_eq!(clock.next_finish(), Nanos(69));
    }

    #[test]
    fn a_change_of_share_applies_to_the_work_that_is_left() {
        let mut clock = SharedClock::new(&[]);
        clock.add(Nanos(0), Nanos(100), 'a');
        clock.add(Nanos(40), Nanos(10), 'b');
        clock.set_share(Nanos(40), 0.5);
        assert_eq!((clock.next_finish(), clock.finish_first()), (Nanos(60), Some('b')));
        clock.set_share(Nanos(60), 1.0);
        assert_eq!(clock.next_finish(), Nanos(110));
    }
}
