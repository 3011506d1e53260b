//! The submitters, and the list that `via = "redis"` puts before them.

use std::collections::VecDeque;

use super::pools::Next;
use super::{Id, Sim, State};
use crate::measure::{Level, Window};
use crate::plan::limits;
use crate::policy::Phase;
use crate::workload::{Nanos, Task};

pub struct List {
    pub tasks: VecDeque<Task>,
    pub depth: Level,
}

impl List {
    pub fn new(window: Window) -> Self {
        Self { tasks: VecDeque::new(), depth: Level::new(window) }
    }
}

impl Sim<'_> {
    #[inline(always)]
    fn can_submit(&self) -> bool {
        let has_room = || self.pools.iter().all(|pool| pool.queued() < limits::QUEUED);
        !self.free_submitters.is_empty() && (!self.may_flood || has_room())
    }

    /// The consumer stops with the pool, so a shutdown leaves the rest in the list.
    fn can_consume(&self, list: &List) -> bool {
        !list.tasks.is_empty() && self.can_submit() && self.pools[0].phase == Phase::Running
    }

    /// When [`Self::send`] next has something to do, which may be overdue.
    #[inline(always)]
    pub(super) fn next_send(&self) -> Nanos {
        match &self.list {
            None if self.can_submit() => self.caller.next_due(),
            Some(list) if self.can_consume(list) => self.now,
            Some(list) if list.tasks.len() < limits::QUEUED => self.caller.next_due(),
            _ => Nanos::NEVER,
        }
    }

    #[inline(always)]
    pub(super) fn send(&mut self) {
        if self.list.is_some() {
            self.through_list();
        } else if let Some(task) = self.take_due() {
            self.submit_request(task);
        }
    }

    #[inline(always)]
    fn submit_request(&mut self, task: Task) {
        let id = *self.free_submitters.last().expect("nothing is sent with no submitter free");
        self.recorder.stall(task, self.stall_ended);
        match self.submit(id, task) {
            Next::GoOn => {}
            next => {
                self.free_submitters.pop();
                if next == Next::RunIt {
                    self.drive(id);
                }
            }
        }
    }

    #[inline(always)]
    pub(super) fn take_due(&mut self) -> Option<Task> {
        let task = self.caller.poll(self.now)?;
        self.recorder.offer(task);
        Some(task)
    }

    /// Pops a task for a free consumer, or else pushes one that is due.
    #[inline(never)]
    fn through_list(&mut self) {
        let consumes = self.list.as_ref().is_some_and(|list| self.can_consume(list));
        let pushed = if consumes { None } else { self.take_due() };
        let Some(list) = &mut self.list else { return };
        list.tasks.extend(pushed);
        let popped = list.tasks.pop_front_if(|_| consumes);
        list.depth.set(self.now, list.tasks.len() as u64);
        popped.into_iter().for_each(|task| self.submit_request(task));
    }

    pub(super) fn free_submitter(&mut self, id: Id) {
        self.suspend(id, State::Idle, Nanos::NEVER);
        self.free_submitters.push(id);
        if std::mem::take(&mut self.threads[id].stalled) && self.list.is_none() {
            self.stall_ended = self.now;
        }
    }
}
