//! Which task a worker of a simulated tokio runtime takes next, and when its timers fire.
//!
//! tokio has no thread for its timers. One idle worker at most, the *driver*, sleeps on them, and
//! a busy worker looks at them only now and then. So sleeps end late while the workers are busy.

use std::collections::VecDeque;

use super::scheduler::{Scheduler, ThreadId};
use crate::policy::stealing::victims;
use crate::workload::Nanos;

/// A busy worker fires the timers once in this many tasks.
const EVENT_INTERVAL: u32 = 61;
/// It aims to take a task from outside this often, in nanoseconds.
const OUTSIDE_PERIOD: f64 = 200_000.0;
const MOST_IN_A_ROW: u8 = 3;
const LARGEST_BATCH: usize = 128;

/// What made a task ready to run.
#[derive(Clone, Copy)]
pub enum Origin {
    Outside,
    /// A task on the worker in this slot.
    Worker(usize),
    Timer,
}

struct Worker<J> {
    thread: ThreadId,
    /// The task that it readied last. It runs next, and cannot be stolen.
    newest: Option<J>,
    in_a_row: u8,
    queue: VecDeque<J>,
    ticks: u32,
    outside_interval: u32,
    /// When it took its present task, and a moving average of how long tasks keep it.
    busy_since: Option<Nanos>,
    mean_time: f64,
    /// It was woken to look for a task. While one is, no other is woken.
    is_searching: bool,
    was_driver: bool,
}

pub struct Tokio<J> {
    workers: Vec<Worker<J>>,
    outside: VecDeque<J>,
    /// Tasks whose timers are due, and have not been fired.
    due: Vec<J>,
    idle: Vec<usize>,
    driver: Option<usize>,
    searching: usize,
    /// False only while every worker's queue is empty, which spares most searches a look at each.
    may_steal: bool,
}

/// When a timer that is due `now` can fire. Deadlines are rounded up to a millisecond, and so is
/// the I/O driver's sleep, which adds half of one on average.
pub fn timer_delay(now: Nanos) -> Nanos {
    Nanos(now.0.next_multiple_of(1_000_000) - now.0) + Nanos::micros(500)
}

impl<J> Tokio<J> {
    pub fn new() -> Self {
        let (workers, outside, due, idle) = <_>::default();
        Self { workers, outside, due, idle, driver: None, searching: 0, may_steal: false }
    }

    pub fn add_worker(&mut self, thread: ThreadId) {
        self.workers.push(Worker {
            thread,
            newest: None,
            in_a_row: 0,
            queue: VecDeque::new(),
            ticks: 0,
            outside_interval: EVENT_INTERVAL,
            busy_since: None,
            mean_time: OUTSIDE_PERIOD / f64::from(EVENT_INTERVAL),
            is_searching: false,
            was_driver: false,
        });
    }

    pub fn push(&mut self, scheduler: &mut Scheduler, job: J, origin: Origin) {
        match origin {
            Origin::Outside => {
                self.outside.push_back(job);
                self.call_for_help(scheduler);
            }
            Origin::Worker(slot) => {
                if self.workers[slot].push(job) {
                    self.may_steal = true;
                    self.call_for_help(scheduler);
                }
            }
            Origin::Timer => {
                self.due.push(job);
                if let Some(driver) = self.driver {
                    self.idle.retain(|&slot| slot != driver);
                    self.wake(scheduler, driver);
                }
            }
        }
    }

    fn call_for_help(&mut self, scheduler: &mut Scheduler) {
        if let Some(slot) = self.idle.pop_if(|_| self.searching == 0) {
            (self.workers[slot].is_searching, self.searching) = (true, 1);
            self.wake(scheduler, slot);
        }
    }

    #[inline(always)]
    fn wake(&mut self, scheduler: &mut Scheduler, slot: usize) {
        self.workers[slot].was_driver = self.driver.take_if(|driver| *driver == slot).is_some();
        scheduler.wake_thread(self.workers[slot].thread);
    }

    fn fire_timers(&mut self, scheduler: &mut Scheduler, slot: usize) {
        let worker = &mut self.workers[slot];
        self.due.drain(..).for_each(|job| self.may_steal |= worker.push(job));
        if !worker.is_searching && worker.queue.len() + usize::from(worker.newest.is_some()) > 1 {
            self.call_for_help(scheduler);
        }
    }

    /// With none, the worker is idle.
    pub fn next(&mut self, scheduler: &mut Scheduler, slot: usize) -> Option<J> {
        let worker = &mut self.workers[slot];
        if let Some(since) = worker.busy_since.replace(scheduler.now) {
            // With turns of no time the mean would sink to subnormal floats, which are slow.
            let time = scheduler.now.since(since).max(f64::EPSILON);
            worker.mean_time += 0.1 * (time - worker.mean_time);
            if worker.newest.is_some() {
                worker.in_a_row += 1;
                return worker.newest.take();
            }
        }
        (worker.in_a_row, worker.ticks) = (0, worker.ticks.wrapping_add(1));
        let is_time_to_look = worker.ticks.is_multiple_of(EVENT_INTERVAL) && self.driver.is_none();
        if std::mem::take(&mut worker.was_driver) || is_time_to_look {
            self.fire_timers(scheduler, slot);
        }
        let job = self.take(slot).or_else(|| self.steal(slot));
        if std::mem::take(&mut self.workers[slot].is_searching) {
            self.searching = 0;
            if job.is_some() {
                self.call_for_help(scheduler);
            }
        }
        job.or_else(|| self.rest(scheduler, slot))
    }

    fn take(&mut self, slot: usize) -> Option<J> {
        let (workers, worker) = (self.workers.len(), &mut self.workers[slot]);
        if worker.ticks.is_multiple_of(worker.outside_interval) {
            worker.outside_interval = ((OUTSIDE_PERIOD / worker.mean_time) as u32).clamp(2, 127);
            return self.outside.pop_front().or_else(|| worker.pop());
        }
        worker.pop().or_else(|| {
            let first = self.outside.pop_front()?;
            if !self.outside.is_empty() {
                let share = ((self.outside.len() + 1) / workers).min(LARGEST_BATCH - 1);
                worker.queue.extend(self.outside.drain(..share.min(self.outside.len())));
                self.may_steal = true;
            }
            Some(first)
        })
    }

    /// Takes half of another worker's queue, and runs the last of that half first.
    fn steal(&mut self, slot: usize) -> Option<J> {
        if !std::mem::take(&mut self.may_steal) {
            return None;
        }
        let mut others = victims(slot, self.workers.len()).into_iter().flatten();
        let victim = others.find(|&other| !self.workers[other].queue.is_empty())?;
        self.may_steal = true;
        let [thief, victim] = self.workers.get_disjoint_mut([slot, victim]).ok()?;
        thief.queue.extend(victim.queue.drain(..victim.queue.len().div_ceil(2)));
        thief.queue.pop_back()
    }

    /// A worker with no task becomes the driver if there is none, and fires what is due.
    fn rest(&mut self, scheduler: &mut Scheduler, slot: usize) -> Option<J> {
        self.workers[slot].busy_since = None;
        if self.due.is_empty() {
            self.idle.push(slot);
            self.driver.get_or_insert(slot);
            return None;
        }
        self.workers[slot].was_driver = true;
        self.next(scheduler, slot)
    }
}

impl<J> Worker<J> {
    /// Says whether another worker could now steal a task.
    fn push(&mut self, job: J) -> bool {
        let queued =
            if self.in_a_row < MOST_IN_A_ROW { self.newest.replace(job) } else { Some(job) };
        let is_stealable = queued.is_some();
        self.queue.extend(queued);
        is_stealable
    }

    fn pop(&mut self) -> Option<J> {
        self.newest.take().or_else(|| self.queue.pop_front())
    }
}
