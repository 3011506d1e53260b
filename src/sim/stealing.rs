//! A model of `work-stealing` and `rayon`: a deque for each worker, and queues for outsiders.

use std::collections::{BTreeSet, VecDeque};

use super::Id;
use crate::plan::{Kind, Pool};
use crate::policy::{Admission, Assignment, Refusal};
use crate::workload::{Nanos, Task};

#[derive(Default)]
pub struct Stealing {
    max: u32,
    threads: u32,
    is_rayon: bool,
    newest_first: bool,
    shut_down: bool,
    /// From outside the pool: what a waiting worker may take, and what it may not.
    open_to_helpers: VecDeque<Task>,
    requests: VecDeque<Task>,
    /// By thread, each with whether it is in `victims`.
    deques: Vec<(VecDeque<Task>, bool)>,
    /// The workers whose deques may hold something.
    victims: VecDeque<Id>,
    idle: BTreeSet<Id>,
    /// Workers asleep in a join, who would take on other work.
    helpers: BTreeSet<Id>,
    queued: usize,
    queue_peak: usize,
}

impl Stealing {
    pub fn new(pool: &Pool, has_joins: bool) -> Self {
        let is_rayon = pool.kind == Kind::Rayon;
        Self {
            max: pool.rules.max,
            is_rayon,
            newest_first: is_rayon || has_joins,
            ..Self::default()
        }
    }

    pub fn prestart(&mut self) -> bool {
        let wanted = self.is_rayon && self.threads < self.max;
        self.threads += u32::from(wanted);
        wanted
    }

    pub fn start_failed(&mut self) {
        self.threads -= 1;
    }

    /// `worker` is the submitter, if it is one of this pool's.
    pub fn submit(&mut self, task: Task, worker: Option<Id>) -> Admission<Task, Id> {
        let may_help = self.is_rayon || task.is_child();
        match worker {
            Some(id) => {
                if self.deques.len() <= id {
                    self.deques.resize_with(id + 1, Default::default);
                }
                let (deque, is_listed) = &mut self.deques[id];
                deque.push_back(task);
                self.victims.extend((!std::mem::replace(is_listed, true)).then_some(id));
            }
            None if self.shut_down => return Admission::Refused(Refusal::Rejected),
            None if may_help => self.open_to_helpers.push_back(task),
            None => self.requests.push_back(task),
        }
        self.queued += 1;
        self.queue_peak = self.queue_peak.max(self.queued);
        if self.idle.is_empty() && self.threads < self.max && !self.shut_down {
            self.threads += 1;
            return Admission::QueuedAlone;
        }
        // rayon wakes the first of its threads that is asleep, whether idle or in a join.
        let helper = self.helpers.first().filter(|_| may_help);
        let goes_first =
            |helper| self.idle.first().is_none_or(|idle| self.is_rayon && helper < idle);
        let sleepers =
            if helper.is_some_and(goes_first) { &mut self.helpers } else { &mut self.idle };
        Admission::Queued(sleepers.pop_first())
    }

    pub fn next(&mut self, id: Id) -> Assignment<Task, Id> {
        let task =
            self.help(id).or_else(|| self.requests.pop_front().inspect(|_| self.queued -= 1));
        if let Some(task) = task {
            Assignment::Run(task, None)
        } else if self.shut_down {
            self.threads -= 1;
            Assignment::Exit
        } else {
            self.idle.insert(id);
            Assignment::Idle(Nanos::NEVER)
        }
    }

    /// A task that a waiting worker may take: its own, then the oldest of another's.
    pub fn help(&mut self, id: Id) -> Option<Task> {
        let own = self.deques.get_mut(id).and_then(|(deque, _)| {
            if self.newest_first { deque.pop_back() } else { deque.pop_front() }
        });
        let task = own.or_else(|| self.steal()).or_else(|| self.open_to_helpers.pop_front())?;
        self.queued -= 1;
        Some(task)
    }

    fn steal(&mut self) -> Option<Task> {
        while let Some(victim) = self.victims.pop_front() {
            let (deque, is_listed) = &mut self.deques[victim];
            if let Some(task) = deque.pop_front() {
                self.victims.push_back(victim);
                return Some(task);
            }
            *is_listed = false;
        }
        None
    }

    pub fn offer_help(&mut self, id: Id) {
        self.helpers.insert(id);
    }

    pub fn withdraw_help(&mut self, id: Id) {
        self.helpers.remove(&id);
    }

    /// Returns the idle workers, to be woken.
    pub fn shut_down(&mut self) -> Vec<Id> {
        self.shut_down = true;
        std::mem::take(&mut self.idle).into_iter().collect()
    }

    pub fn take_queue(&mut self) -> VecDeque<Task> {
        self.queued = 0;
        let mut all = std::mem::take(&mut self.requests);
        all.append(&mut self.open_to_helpers);
        self.deques.iter_mut().for_each(|(deque, _)| all.append(deque));
        all
    }

    #[inline]
    pub fn queued(&self) -> usize {
        self.queued
    }

    pub fn take_queue_peak(&mut self) -> usize {
        std::mem::replace(&mut self.queue_peak, self.queued)
    }
}
