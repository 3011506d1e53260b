//! Performs the effects that a task's cursor yields, on the thread that runs it.

use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::Ordering;

use super::pools::{Waiter, lock};
use super::seat::Seat;
use super::shared::{Backend, Resource};
use crate::plan::limits;
use crate::policy::{Blocked, Cause, Phase};
use crate::workload::{Cursor, Effect, Exit, Nanos, Task, Ticket};

/// The payload of a `fail` step's panic.
struct Thrown;

/// An effect that did not succeed gives the task's way out.
type Step = Result<(), Exit>;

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
    fn progress<T>(&self, step: impl FnOnce() -> T) -> T {
        let [begun, ended] = &self.shared.shards[self.shard].steps;
        begun.fetch_add(1, Ordering::Relaxed);
        let result = step();
        ended.fetch_add(1, Ordering::Relaxed);
        result
    }

    /// A wait with a deadline is progress. One without says what it waits for.
    fn waiting(&self, task: Task, cause: Cause, deadline: Nanos, wait: impl FnOnce()) {
        if deadline != Nanos::NEVER {
            return self.progress(wait);
        }
        let held: Vec<_> = self.held.borrow().iter().map(|(resource, _)| *resource).collect();
        let entry =
            lock(&self.shared.blocked).insert(Blocked::new(task.class(), self.pool, held, cause));
        wait();
        self.progress(|| lock(&self.shared.blocked).remove(entry));
    }

    fn remote<T>(&self, call: impl FnOnce() -> Result<T, String>) -> Result<T, Exit> {
        self.progress(call).map_err(|fault| {
            self.shared.fail(fault);
            Exit::Interrupted
        })
    }

    fn sleep(&self, time: Nanos) -> Step {
        let deadline = self.now() + time;
        while self.park(deadline) {
            if self.is_interrupted() {
                return Err(Exit::Interrupted);
            }
        }
        Ok(())
    }

    /// Only the sleeper that finishes first keeps the time. It wakes those that are done, and then
    /// the next first.
    fn sleep_in(&self, lane: usize, time: Nanos) -> Step {
        let lane = &self.shared.lanes[lane];
        let mut clock = lock(lane);
        self.waiter.reset();
        clock.add(self.now(), time, self.waiter.clone());
        loop {
            let first = clock.first().cloned();
            while clock.next_finish() <= self.now()
                && let Some(done) = clock.finish_first()
            {
                done.signal();
                done.unpark();
            }
            let is_cut = self.is_interrupted() && !self.waiter.is_signalled();
            if is_cut {
                clock.cancel(|sleeper| *sleeper == self.waiter);
            }
            clock.first().filter(|&new| Some(new) != first.as_ref()).inspect(|new| new.unpark());
            if is_cut || self.waiter.is_signalled() {
                return if is_cut { Err(Exit::Interrupted) } else { Ok(()) };
            }
            let is_first = clock.first() == Some(&self.waiter);
            let deadline = if is_first { clock.next_finish() } else { Nanos::NEVER };
            drop(clock);
            self.park(deadline);
            clock = lock(lane);
        }
    }

    fn acquire(&self, task: Task, index: usize, lease: Option<Nanos>) -> Step {
        let (shared, since) = (&*self.shared, self.now());
        if let (Some(store), Some(lease)) = (&shared.store, lease) {
            let token = store.token();
            let mut pause = Nanos::micros(100);
            while !self.remote(|| store.try_lock(index, token, lease))? {
                self.progress(|| self.sleep(pause))?;
                pause = pause.times(2).min(Nanos::millis(5));
            }
            self.held.borrow_mut().push((index, token));
            let meter = &mut lock(&shared.resources[index]).1;
            meter.waited(task, self.now() - since, false);
            meter.held(self.now(), 1);
            return Ok(());
        }
        let deadline = since + shared.program.resources[index].timeout.unwrap_or(Nanos::NEVER);
        let mut resource = lock(&shared.resources[index]);
        self.waiter.reset();
        let at_once = resource.0.acquire(&self.waiter, lease, since);
        let is_granted = || at_once || self.waiter.is_signalled();
        while !is_granted() && !self.is_interrupted() && self.now() < deadline {
            let until = deadline.min(resource.0.expiry());
            drop(resource);
            self.waiting(task, Cause::Permit { resource: index }, until, || {
                self.await_signal(until)
            });
            resource = lock(&shared.resources[index]);
            if let Some(next) = resource.0.expire(self.now()) {
                next.signal();
                next.unpark();
            }
        }
        let (granted, now) = (is_granted(), self.now());
        resource.1.waited(
            task,
            if at_once { Nanos::ZERO } else { now - since },
            !granted && now >= deadline,
        );
        if !granted {
            resource.0.withdraw(&self.waiter);
            return Err(if now >= deadline { Exit::Failed } else { Exit::Interrupted });
        }
        self.held.borrow_mut().push((index, 0));
        self.holders_changed(index, &mut resource);
        Ok(())
    }

    fn release(&self, index: usize) {
        let shared = &*self.shared;
        let token = self.held.borrow_mut().pop().map_or(0, |(_, token)| token);
        let is_lock = shared.program.locked_counter(index).is_some();
        if let (Some(store), true) = (&shared.store, is_lock) {
            lock(&shared.resources[index]).1.held(self.now(), 0);
            _ = self.remote(|| store.unlock(index, token));
            return;
        }
        let (mut resource, now) = (lock(&shared.resources[index]), self.now());
        let next =
            if is_lock { resource.0.unlock(&self.waiter, now) } else { resource.0.release(now) };
        self.holders_changed(index, &mut resource);
        Waiter::release(next.as_ref(), resource);
    }

    fn holders_changed(&self, index: usize, (permits, meter): &mut Resource) {
        let shared = &*self.shared;
        meter.held(self.now(), permits.held());
        if shared.holders[index].swap(permits.held(), Ordering::Relaxed) == permits.held() {
            return;
        }
        for (lane, clock) in shared.program.lanes.iter().zip(&shared.lanes) {
            if lane.crowded_by.contains(&index) {
                let mut clock = lock(clock);
                let holders = |resource: usize| shared.holders[resource].load(Ordering::Relaxed);
                let before = clock.next_finish();
                clock.set_share(self.now(), shared.program.share(lane, holders));
                clock.first().filter(|_| clock.next_finish() < before).inspect(|w| w.unpark());
            }
        }
    }

    fn submit_child(&self, parent: Task, child: Task) {
        let child = child.due_at(self.now());
        lock(&self.shared.shards[self.shard].recorder).offer(child);
        let pool = self.shared.routes[usize::from(child.class())];
        let child = self.with_context(child);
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

    /// Writes a value that was read earlier, or else adds one in a single step.
    fn increment(&self, counter: usize, value: Option<u64>) -> Step {
        let (finished, local) = &self.shared.counters[counter];
        match (&self.shared.store, value) {
            (Some(store), _) => self.remote(|| store.increment(counter, value))?,
            (None, Some(value)) => local.store(value, Ordering::SeqCst),
            (None, None) => _ = local.fetch_add(1, Ordering::SeqCst),
        }
        finished.fetch_add(1, Ordering::Relaxed);
        Ok(())
    }
}
