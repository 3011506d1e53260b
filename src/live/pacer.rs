//! The submitters: threads that wait until tasks are due and hand them to the pools.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};

use super::pools::lock;
use super::seat::{self, Seat};
use crate::measure::{Ending, Fate};
use crate::plan::{Plan, Pool, Via};
use crate::policy::{Phase, Reject};
use crate::workload::{Caller, Load, Nanos, Program, Task, Ticket};

/// A sleep ends some tens of microseconds late, so it is cut this short and the rest is spun.
const SPIN: Nanos = Nanos::micros(80);
/// How late a task must be before the stand-in takes it.
const STAND_IN_AFTER: Nanos = Nanos::micros(400);
/// How often a submitter looks again at a pool whose queue is at the limit.
const FLOOD_POLL: Nanos = Nanos::millis(1);

pub struct Pacer {
    caller: Mutex<Caller>,
    /// Something has fallen due sooner, or the run has stopped.
    changed: Condvar,
    /// Held by the one submitter that waits for the next task. The others wait for this.
    turn: Mutex<()>,
    /// How many overdue tasks to take at once: one, if a submitter can be held up with them.
    batch: usize,
    spin: Nanos,
    /// When workers want every core, the kernel now and then passes a waking thread over for
    /// some milliseconds. It seldom does so to two, so a second thread covers for the submitter.
    pub has_stand_in: bool,
    /// Held by the one of those two that is submitting.
    submitting: Mutex<()>,
    /// CPU time that is ours and not the pool's.
    pub spun: AtomicU64,
    /// When a submitter last came back from running a task or from being blocked.
    stall_ended: AtomicU64,
    /// The same, counting also thread starts and floods. Lateness before it is the pool's doing.
    excused_until: AtomicU64,
}

impl Pacer {
    pub fn new(plan: &Plan, pools: &[&Pool], program: Arc<Program>, computes: bool) -> Self {
        let never_holds =
            |pool: &&Pool| matches!(pool.rules.reject, Reject::Abort | Reject::Discard);
        let takes_batches = plan.submitters == 1 && pools.iter().all(never_holds);
        let has_spare_core = has_a_core_to_spare(plan, computes);
        let may_crowd = pools.iter().any(|pool| pool.reachable_threads() > plan.machine.cores);
        Self {
            caller: Mutex::new(Caller::new(program)),
            changed: Condvar::new(),
            turn: Mutex::new(()),
            batch: if takes_batches { 128 } else { 1 },
            spin: if has_spare_core { SPIN } else { Nanos::ZERO },
            has_stand_in: takes_batches
                && plan.workload.is_paced()
                && may_crowd
                && !has_spare_core
                && computes,
            submitting: Mutex::new(()),
            spun: AtomicU64::new(0),
            stall_ended: AtomicU64::new(0),
            excused_until: AtomicU64::new(0),
        }
    }

    pub fn caller(&self) -> MutexGuard<'_, Caller> {
        lock(&self.caller)
    }

    /// Says whether the task's caller had given up.
    pub fn answer(&self, ticket: Ticket, ending: &Ending) -> bool {
        let mut caller = self.caller();
        let before = caller.next_due();
        let given_up = caller.answer(ticket, ending.at, ending.answer());
        if caller.next_due() < before {
            drop(caller);
            self.changed.notify_one();
        }
        given_up
    }

    /// Call once the submitters' crew is halted.
    pub fn rouse(&self) {
        // A submitter that has looked at its crew is by now waiting.
        drop(self.caller());
        self.changed.notify_all();
    }
}

/// Spinning must not take CPU from the pool that is being measured.
fn has_a_core_to_spare(plan: &Plan, computes: bool) -> bool {
    let wanted = match plan.workload.load {
        _ if !computes => 0.0,
        Load::Open { .. } => {
            2.0 * plan.workload.peak_rate() * plan.workload.mean_demand().cpu.as_secs()
        }
        _ => f64::INFINITY,
    };
    wanted < f64::from(plan.machine.cores - 1)
}

impl Seat {
    /// A submitter's whole life.
    pub fn pace(&self) {
        self.take_turns(|tasks, most| self.await_due(tasks, most));
    }

    /// Submits what `fetch` brings, until it says false. One submitter at a time fetches.
    pub fn take_turns(&self, mut fetch: impl FnMut(&mut Vec<Task>, usize) -> bool) {
        let (pacer, mut tasks) = (&self.shared.pacer, Vec::new());
        let mut fetch_in_turn = |tasks: &mut Vec<Task>| {
            let _turn = lock(&pacer.turn);
            fetch(tasks, pacer.batch)
        };
        while fetch_in_turn(&mut tasks) {
            let _alone = pacer.has_stand_in.then(|| lock(&pacer.submitting));
            self.submit_all(&mut tasks);
        }
    }

    /// The stand-in's whole life.
    pub fn stand_in(&self) {
        let (pacer, mut tasks) = (&self.shared.pacer, Vec::new());
        while self.crew().phase() != Phase::Halted {
            let due = pacer.caller().next_due();
            if self.park(due + STAND_IN_AFTER) {
                continue;
            }
            match pacer.submitting.try_lock() {
                Ok(_alone) => {
                    self.take_due(&mut pacer.caller(), self.now(), &mut tasks, pacer.batch);
                    self.submit_all(&mut tasks);
                }
                Err(_) => _ = self.park(self.now() + STAND_IN_AFTER),
            }
        }
    }

    /// They are recorded under the caller's lock, so that the watchdog never misses one.
    fn take_due(&self, caller: &mut Caller, now: Nanos, tasks: &mut Vec<Task>, most: usize) {
        tasks.extend(std::iter::from_fn(|| caller.poll(now)).take(most));
        self.record_offers(tasks, now);
    }

    /// Waits for tasks to fall due and takes up to `most`. Says false once the run has stopped.
    pub fn await_due(&self, tasks: &mut Vec<Task>, most: usize) -> bool {
        let pacer = &self.shared.pacer;
        let mut caller = pacer.caller();
        while self.crew().phase() != Phase::Halted {
            let (now, due) = (self.now(), caller.next_due());
            if due <= now {
                self.take_due(&mut caller, now, tasks, most);
                if !tasks.is_empty() {
                    return true;
                }
            } else if due - now <= pacer.spin {
                drop(caller);
                while self.now() < due {
                    std::hint::spin_loop();
                }
                pacer.spun.fetch_add((due - now).0, Ordering::Relaxed);
                caller = pacer.caller();
            } else {
                let woken = pacer.changed.wait_timeout(caller, (due - now - pacer.spin).into());
                caller = woken.unwrap_or_else(PoisonError::into_inner).0;
            }
        }
        false
    }

    fn record_offers(&self, tasks: &[Task], now: Nanos) {
        let pacer = &self.shared.pacer;
        let stall_ended = Nanos(pacer.stall_ended.load(Ordering::Relaxed));
        let excused_until = Nanos(pacer.excused_until.load(Ordering::Relaxed));
        let mut recorder = lock(&self.shared.shards[self.shard].recorder);
        for &task in tasks {
            recorder.offer(task);
            recorder.stall(task, stall_ended);
            recorder.lag(task, now - task.due().max(excused_until));
        }
    }

    fn submit_all(&self, tasks: &mut Vec<Task>) {
        let (pacer, pools) = (&self.shared.pacer, &self.shared.pools);
        let mut stalled = false;
        self.announce(tasks);
        for task in tasks.drain(..) {
            stalled |= self.submit_request(task);
        }
        pools.iter().for_each(|pool| pool.note_queue());
        let mut excused = seat::started_a_thread() || stalled;
        while pools.iter().any(|pool| pool.flooded.load(Ordering::Relaxed))
            && !self.is_interrupted()
        {
            excused = self.park(self.now() + FLOOD_POLL) || excused;
        }
        // Behind a list, the producer is never the one held up.
        if excused && self.shared.plan.via == Via::Direct {
            let now = self.crew().last_moment(self.now()).0;
            pacer.excused_until.fetch_max(now, Ordering::Relaxed);
            pacer.stall_ended.fetch_max(if stalled { now } else { 0 }, Ordering::Relaxed);
        }
    }

    /// After the run: counts the tasks that fell due and were never taken.
    pub fn abandon_unsent(&self, end: Nanos) {
        let mut tasks = Vec::new();
        loop {
            self.take_due(&mut self.shared.pacer.caller(), end, &mut tasks, 1024);
            if tasks.is_empty() {
                return;
            }
            tasks.drain(..).for_each(|task| self.drop_task(task, Fate::Unsent));
        }
    }
}
