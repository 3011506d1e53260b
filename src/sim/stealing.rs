//! The queues of a simulated `work-stealing` or `rayon` pool.

use std::collections::VecDeque;

use super::scheduler::ThreadId;
use crate::policy::SlotSet;
use crate::policy::stealing::{Queue, Sleepers, Source, Stealing, Wake, victims};
use crate::workload::Task;

/// Each array has a place for each [`Queue`].
pub struct Deques {
    style: Stealing,
    pub sleepers: Sleepers<ThreadId>,
    /// By slot.
    own: Vec<[VecDeque<Task>; 2]>,
    /// The slots whose deques hold something.
    non_empty: [SlotSet; 2],
    outside: [VecDeque<Task>; 2],
    queued: usize,
    queue_peak: usize,
}

impl Deques {
    pub fn new(style: Stealing, slots: usize) -> Self {
        Self {
            style,
            sleepers: Sleepers::new(style, slots),
            own: vec![<_>::default(); slots],
            non_empty: <_>::default(),
            outside: <_>::default(),
            queued: 0,
            queue_peak: 0,
        }
    }

    /// `slot` is the submitter's, if it is one of this pool's workers.
    #[inline(never)]
    pub fn push(&mut self, task: Task, slot: Option<usize>) -> Option<Wake<ThreadId>> {
        let queue = self.style.queue_for(task);
        let deques = slot.map_or(&mut self.outside, |slot| &mut self.own[slot]);
        deques[queue as usize].push_back(task);
        if let (Some(slot), 1) = (slot, deques[queue as usize].len()) {
            self.non_empty[queue as usize].insert(slot);
        }
        self.queued += 1;
        self.queue_peak = self.queue_peak.max(self.queued);
        self.sleepers.wake(queue)
    }

    #[inline(never)]
    pub fn take(&mut self, slot: usize, is_helping: bool) -> Option<Task> {
        if self.queued == 0 {
            return None;
        }
        // Only tasks that submit others fill the workers' deques.
        let has_own = self.non_empty.iter().any(|slots| !slots.is_empty());
        for &source in Source::order(is_helping) {
            let task = match source {
                Source::Outside(queue) => self.outside[queue as usize].pop_front(),
                _ if !has_own => None,
                Source::Own(queue) => self.take_from(slot, queue, queue == Queue::Helped),
                Source::Others(queue) => {
                    self.victim(slot, queue).and_then(|victim| self.take_from(victim, queue, false))
                }
            };
            if task.is_some() {
                self.queued -= 1;
                return task;
            }
        }
        None
    }

    fn victim(&self, thief: usize, queue: Queue) -> Option<usize> {
        let mut slots = victims(thief, self.own.len()).into_iter();
        slots.find_map(|slots| self.non_empty[queue as usize].first_in(slots))
    }

    #[inline(always)]
    fn take_from(&mut self, slot: usize, queue: Queue, newest: bool) -> Option<Task> {
        let deque = &mut self.own[slot][queue as usize];
        let task = if newest { deque.pop_back() } else { deque.pop_front() }?;
        if deque.is_empty() {
            self.non_empty[queue as usize].remove(slot);
        }
        Some(task)
    }

    pub fn take_queue(&mut self) -> VecDeque<Task> {
        (self.queued, self.non_empty) = (0, <_>::default());
        let mut all = std::mem::take(&mut self.outside[Queue::Plain as usize]);
        self.own.iter_mut().chain([&mut self.outside]).flatten().for_each(|each| all.append(each));
        all
    }

    pub fn queued(&self) -> usize {
        self.queued
    }

    pub fn take_queue_peak(&mut self) -> usize {
        std::mem::replace(&mut self.queue_peak, self.queued)
    }
}
