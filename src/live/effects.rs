//! Performs the effects that a task's cursor yields, on the thread that runs it.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering;

use super::pools::lock;
use super::seat::Seat;
use super::shared::Backend;
use crate::measure::Fate;
use crate::plan::limits;
use crate::policy::{Blocked, Cause, Phase, Refusal};
use crate::workload::{Cursor, Effect, Exit, Nanos, Task, Ticket};

/// The payload of a `fail` step's panic.
struct Thrown;

/// An effect that did not succeed gives the task's way out.
pub type Step = Result<(), Exit>;

impl Seat {
    #[inline(always)]
    pub fn perform_steps(&self, task: Task) -> Exit {
        let mut cursor = Cursor::new(&self.shared.program, task);
        loop {
            match catch_unwind(AssertUnwindSafe(|| self.follow(&mut cursor))) {
                Ok(exit) => return exit,
                // The cursor now releases what the task held.
                Err(payload) if payload.is::<Thrown>() => {}
                Err(payload) => resume_unwind(payload),
            }
        }
    }

    #[inline(always)]
    fn follow(&self, cursor: &mut Cursor) -> Exit {
        loop {
            match cursor.next(&self.shared.program) {
                Effect::Done(exit) => return exit,
                effect => {
                    if let Err(exit) = self.perform(cursor, effect) {
                        cursor.abort(&self.shared.program, exit);
                    }
                }
            }
        }
    }

    #[inline(never)]
    fn perform(&self, cursor: &mut Cursor, effect: Effect) -> Step {
        let shared = &*self.shared;
        self.catch_up();
        if self.crew().phase().forbids(&effect) {
            return Err(Exit::Interrupted);
        }
        if cursor.drawn.0 > shared.longest_task.load(Ordering::Relaxed) {
            shared.longest_task.fetch_max(cursor.drawn.0, Ordering::Relaxed);
        }
        match effect {
            Effect::Compute(work) => {
                let is_halted = || self.crew().phase() == Phase::Halted;
                let done = self.progress(|| shared.calibration.compute(work, is_halted));
                return done.then_some(()).ok_or(Exit::Interrupted);
            }
            Effect::Sleep(time) => return self.progress(|| self.sleep(time)),
            Effect::SleepIn { lane, time } => return self.progress(|| self.sleep_in(lane, time)),
            Effect::Acquire { resource, lease } => {
                return self.acquire(cursor.task, resource, lease);
            }
            Effect::Release { resource } => self.release(resource),
            Effect::Fork { count } => {
                cursor.forked(lock(&shared.joins).open(self.waiter.clone(), count));
            }
            Effect::Submit(child) => self.submit_child(cursor.task, child),
            Effect::Join { ticket, timeout } => {
                let joined = self.join(cursor, ticket, timeout);
                lock(&shared.joins).leave(ticket);
                return joined;
            }
            // It unwinds as any panic does, but without the hook that prints.
            Effect::Fail => resume_unwind(Box::new(Thrown)),
            Effect::Read { counter } => {
                let value = match &shared.store {
                    Some(store) => self.remote(|| store.read(counter))?,
                    None => shared.counters[counter].1.load(Ordering::SeqCst),
                };
                cursor.remember(&shared.program, value);
            }
            Effect::Add { counter } => return self.increment(counter, None),
            Effect::Write { counter, value } => return self.increment(counter, Some(value)),
            Effect::Done(_) => {}
        }
        Ok(())
    }

    /// Tells the watchdog that a task is getting somewhere while `step` lasts.
    pub(super) fn progress<T>(&self, step: impl FnOnce() -> T) -> T {
        let [begun, ended] = &self.shared.shards[self.shard].steps;
        begun.fetch_add(1, Ordering::Relaxed);
        let result = step();
        ended.fetch_add(1, Ordering::Relaxed);
        result
    }

    /// A wait with a deadline is progress. One without says what it waits for.
    pub(super) fn waiting(&self, task: Task, cause: Cause, deadline: Nanos, wait: impl FnOnce()) {
        if deadline != Nanos::NEVER {
            return self.progress(wait);
        }
        let held: Vec<_> = self.held.borrow().iter().map(|(resource, _)| *resource).collect();
        let entry =
            lock(&self.shared.blocked).insert(Blocked::new(task.class(), self.pool, held, cause));
        wait();
        self.progress(|| lock(&self.shared.blocked).remove(entry));
    }

    pub(super) fn remote<T>(&self, call: impl FnOnce() -> Result<T, String>) -> Result<T, Exit> {
        self.progress(call).map_err(|fault| {
            self.shared.fail(fault);
            Exit::Interrupted
        })
    }

    pub(super) fn sleep(&self, time: Nanos) -> Step {
        let deadline = self.now() + time;
        while self.park(deadline) {
            if self.is_interrupted() {
                return Err(Exit::Interrupted);
            }
        }
        Ok(())
    }

    fn submit_child(&self, parent: Task, child: Task) {
        let child = child.due_at(self.now());
        lock(&self.shared.shards[self.shard].recorder).offer(child);
        let pool = self.shared.routes[usize::from(child.class())];
        if self.shared.pools[pool].flooded.load(Ordering::Relaxed) {
            return self.drop_task(child, Fate::Refused(Refusal::Rejected));
        }
        let child = self.with_context(child);
        self.announce(&[child]);
        self.submit(child, |wait| self.waiting(parent, Cause::Room { pool }, Nanos::NEVER, wait));
        self.shared.pools[pool].note_queue();
    }

    fn join(&self, cursor: &Cursor, ticket: Ticket, timeout: Option<Nanos>) -> Step {
        /// rayon cannot wake a worker that waits outside it, so such a worker looks this often.
        const RAYON_POLL: Nanos = Nanos::micros(100);
        let shared = &*self.shared;
        let deadline = timeout.map_or(Nanos::NEVER, |timeout| self.now() + timeout);
        let cause = Cause::children(cursor, &shared.program, &shared.routes);
        let wait = |park: &dyn Fn()| self.waiting(cursor.task, cause, deadline, park);
        let may_help = self.nesting.get() <= limits::HELPING;
        let backend = self.pool.filter(|_| may_help).map(|pool| &shared.pools[pool].backend);
        loop {
            match lock(&shared.joins).outcome(ticket) {
                Some(true) => return Ok(()),
                _ if self.is_interrupted() => return Err(Exit::Interrupted),
                None if self.now() < deadline => {}
                _ => return Err(Exit::Failed),
            }
            match backend {
                Some(Backend::Stealing(pool)) => {
                    let task = self.local.borrow().as_ref().and_then(|local| pool.help(local));
                    match task {
                        Some(task) => _ = self.run_queued(task),
                        None => pool.await_help(&self.waiter, || wait(&|| _ = self.park(deadline))),
                    }
                }
                Some(Backend::Rayon(_)) if rayon::yield_now() == Some(rayon::Yield::Executed) => {}
                Some(Backend::Rayon(_)) => wait(&|| {
                    let pool = &shared.pools[self.pool.unwrap_or_default()];
                    while lock(&shared.joins).outcome(ticket).is_none()
                        && !self.is_interrupted()
                        && self.park(deadline.min(self.now() + RAYON_POLL))
                        && pool.backlog.observe() == 0
                    {}
                }),
                _ => wait(&|| _ = self.park(deadline)),
            }
        }
    }
}
