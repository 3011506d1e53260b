//! Performs a running task's effects for real. It never blocks its thread to wait: it says until when
//! it waits, and whoever carries it comes back then or when it is woken.

use std::cell::OnceCell;
use std::ops::Range;
use std::panic::{catch_unwind, resume_unwind};
use std::task::Waker;

use super::admission;
use super::backend::{LocalQueue, Submission, Waiter};
use super::call::{self, PendingCall};
use super::calls::SocketWait;
use super::handle::Handle;
use super::redis::{RedisError, Store};
use super::resources::Poll;
use crate::measure::{Cause, Stopwatch};
use crate::policy::{Awaited, PoolId, PoolState, Running};
use crate::workload::{Effect, Exit, Nanos, Resource, Task, Ticket};

/// A real client that asks again at once does so on the thread that released the permit, and beats
/// a waiter that has to wake. Ours goes round by two other threads, so the waiter allows it this long.
const CLIENT_RETURN: Nanos = Nanos::millis(2);

pub struct LiveTask {
    pub running: Running,
    wait: Option<Wait>,
    /// Names it in the lines that it waits in. Most tasks never need one.
    waiter: OnceCell<Waiter>,
    /// With none, it is woken through its thread.
    pub waker: Option<Waker>,
    /// It is among its pool's tasks under way.
    pub is_counted: bool,
    pub stopwatch: Stopwatch,
    call: Option<Box<PendingCall>>,
}

#[derive(Clone, Copy)]
enum Wait {
    Sleep {
        until: Nanos,
    },
    Lane {
        lane: usize,
        job: u32,
        deadline: Nanos,
    },
    Permit {
        resource: usize,
        since: Nanos,
        /// Once it has been woken to ask again for a permit: when it will.
        asks_at: Option<Nanos>,
    },
    /// A lock on a server, which is asked again after each pause.
    RemoteLock {
        resource: usize,
        lease: Nanos,
        since: Nanos,
        pause: Nanos,
    },
    Children {
        ticket: Ticket,
        deadline: Nanos,
    },
    Room(PoolId),
    Call,
}

/// Why a task has stopped advancing.
pub enum Stop {
    Done(Exit),
    /// Until this instant at the latest.
    Waits(Nanos),
    /// The pool turned this child back, and the task's thread must run it first.
    MustRun(Task),
}

impl LiveTask {
    pub fn new(running: Running) -> Self {
        let (wait, waiter, waker, is_counted, stopwatch, call) = <_>::default();
        Self { running, wait, waiter, waker, is_counted, stopwatch, call }
    }

    fn waiter(&self, thread: &Handle) -> &Waiter {
        let waker = || self.waker.clone().unwrap_or_else(|| thread.waiter.waker());
        self.waiter.get_or_init(|| Waiter::new(waker()))
    }

    pub fn wake_with(&mut self, waker: &Waker) {
        if self.waker.as_ref().is_none_or(|old| !old.will_wake(waker)) {
            self.waker = Some(waker.clone());
            if let Some(waiter) = self.waiter.get() {
                waiter.set_waker(waker.clone());
            }
        }
    }

    fn state(&self, thread: &Handle) -> PoolState {
        self.running.state(thread.pool_state(), now_against(self.running.deadline, thread))
    }

    /// The resource whose permit has been handed to it, if it has yet to find that out.
    pub fn permit_granted(&self) -> Option<usize> {
        let Some(Wait::Permit { resource, .. }) = self.wait else { return None };
        self.waiter.get()?.is_signalled().then_some(resource)
    }

    /// When another task last ended a wait of its.
    pub fn woken_at(&self) -> Option<Nanos> {
        self.waiter.get().map(Waiter::woken_at)
    }

    /// What it waits for, if its own thread must watch that.
    pub fn socket(&self) -> Option<&SocketWait> {
        self.call.as_ref()?.socket.as_ref()
    }

    /// What it waits for, if it is another task that ends the wait.
    pub fn awaited(&self) -> Option<Awaited> {
        match *self.wait.as_ref()? {
            Wait::Permit { resource, .. } => Some(Awaited::Permit { resource }),
            Wait::Children { ticket, .. } => Some(Awaited::Children(ticket)),
            Wait::Room(pool) => Some(Awaited::Room { pool }),
            Wait::Sleep { .. } | Wait::Lane { .. } | Wait::RemoteLock { .. } | Wait::Call => None,
        }
    }

    /// `now` is the time, if the caller has just read it. Children that are submitted one after
    /// another fall due together, as in the simulator, unless one of them holds the task up.
    #[inline(always)]
    pub fn advance(
        &mut self,
        thread: &Handle,
        local: Option<&dyn LocalQueue>,
        mut now: Option<Nanos>,
    ) -> Stop {
        loop {
            if self.wait.is_some()
                && let Some(until) = self.poll(thread)
            {
                return Stop::Waits(until);
            }
            let known_time = now.take();
            match self.running.next(&thread.run.program, self.state(thread)) {
                Effect::Done(exit) => return Stop::Done(exit),
                Effect::Fork { count } => {
                    self.fork(count, thread);
                    now = known_time;
                }
                Effect::Submit(child) => {
                    let due = known_time.unwrap_or_else(|| thread.now());
                    self.begin_effect(&Effect::Submit(child), due, thread);
                    let child = self.running.child(child, due);
                    match self.submit(child, thread, local) {
                        Submission::Accepted => now = Some(due),
                        Submission::CallerRuns => return Stop::MustRun(child),
                        _ => {}
                    }
                }
                Effect::Join { ticket, timeout } => {
                    let deadline = now_against(timeout, thread) + timeout;
                    self.wait = Some(Wait::Children { ticket, deadline });
                }
                effect => {
                    if let Err(exit) = self.perform(effect, thread) {
                        self.running.cursor.abort(&thread.run.program, exit);
                    }
                }
            }
        }
    }

    /// Accounts for an effect that begins `now`.
    #[inline(always)]
    fn begin_effect(&mut self, effect: &Effect, now: Nanos, thread: &Handle) {
        let is_first = !std::mem::replace(&mut self.is_counted, true);
        if let Some(pool) = thread.pool.filter(|_| is_first) {
            thread.run.pools[pool].task_count.began(thread.shard);
        }
        self.stopwatch.follow(effect, if is_first { self.running.start } else { now });
    }

    /// Performs an effect that has nothing to do with children, or begins its wait.
    #[inline(never)]
    fn perform(&mut self, effect: Effect, thread: &Handle) -> Result<(), Exit> {
        if let Effect::Call { call } = effect
            && let Some(outcome) = call::make_untimed(call, &self.running, thread)
        {
            return outcome;
        }
        let (run, task, now) = (&*thread.run, self.running.cursor.task, thread.now());
        self.begin_effect(&effect, now, thread);
        if run.counters.store.is_some()
            && matches!(effect, Effect::Read { .. } | Effect::Write { .. })
        {
            self.stopwatch.switch(Cause::Sleep, now);
        }
        run.activity.note_task_length(self.running.cursor.drawn);
        match effect {
            Effect::Compute(work) => {
                let _progress = run.activity.progress(thread.shard);
                run.computing.began(thread.shard);
                let is_done =
                    run.calibration.compute(work, || thread.pool_state() == PoolState::Halted);
                run.computing.ended(thread.shard, true, now + work >= run.program.workload.warmup);
                if !is_done {
                    return Err(Exit::Interrupted);
                }
            }
            Effect::Sleep(time) => self.wait = Some(Wait::Sleep { until: now + time }),
            Effect::SleepIn { lane, time, timeout } => {
                let job = run.resources.sleep_in(lane, self.waiter(thread), now, time);
                self.wait = Some(Wait::Lane { lane, job, deadline: now + timeout });
            }
            Effect::Acquire { resource, lease: Some(lease) } if run.counters.store.is_some() => {
                let pause = Nanos::micros(100);
                self.wait = Some(Wait::RemoteLock { resource, lease, since: now, pause });
            }
            Effect::Acquire { resource, lease } => {
                match run.resources.acquire(resource, self.waiter(thread), lease, now) {
                    true => thread.recorder().waited(task, resource, now..now, false),
                    false => self.wait = Some(Wait::Permit { resource, since: now, asks_at: None }),
                }
            }
            Effect::Release { resource } => match remote_lock(thread, resource) {
                Some((store, counter)) => {
                    run.resources.set_held(resource, false, now);
                    remote(thread, || store.unlock(counter, task))?;
                }
                None => run.resources.release(resource, self.waiter(thread), now),
            },
            Effect::Call { call } => {
                let waiter = self.waiter(thread).clone();
                let keeps_thread = self.waker.is_none();
                self.call = call::begin(
                    call,
                    &self.running,
                    &mut self.stopwatch,
                    waiter,
                    keeps_thread,
                    thread,
                )?;
                self.wait = self.call.is_some().then_some(Wait::Call);
            }
            // A real task that fails pays for unwinding. This unwinds too, and prints nothing.
            Effect::Fail => _ = catch_unwind(|| resume_unwind(Box::new(()))),
            Effect::Read { counter } => {
                let value = remote(thread, || run.counters.read(counter))?;
                self.running.cursor.remember(&run.program, value);
            }
            Effect::Write { counter, value } => {
                remote(thread, || run.counters.write(counter, value))?
            }
            Effect::Fork { .. } | Effect::Submit(_) | Effect::Join { .. } | Effect::Done(_) => {}
        }
        Ok(())
    }

    /// A join only wakes its parent, so a task that keeps its thread needs no name of its own there.
    fn fork(&mut self, count: u32, thread: &Handle) {
        let parent = if self.waker.is_some() { self.waiter(thread) } else { &thread.waiter };
        let ticket = thread.run.joins.open(thread.shard, parent.clone(), count);
        self.running.cursor.forked(ticket);
    }

    #[inline(always)]
    fn submit(
        &mut self,
        child: Task,
        thread: &Handle,
        local: Option<&dyn LocalQueue>,
    ) -> Submission {
        let pool = thread.run.routes[usize::from(child.class())];
        thread.recorder().offer(child);
        let local = local.filter(|_| thread.pool == Some(pool));
        let submitter = || self.waiter(thread);
        let submission = admission::submit(thread, child, self.running.context, submitter, local);
        if local.is_none() {
            thread.run.pools[pool].backend.note_queue();
        }
        if submission == Submission::Full {
            self.wait = Some(Wait::Room(pool));
        }
        submission
    }

    /// Until when it goes on waiting. None if its wait is over, one way or another.
    #[inline(always)]
    pub fn poll(&mut self, thread: &Handle) -> Option<Nanos> {
        let polled = match *self.wait.as_ref()? {
            Wait::Children { ticket, deadline } => self.poll_join(ticket, deadline, thread),
            wait => self.poll_wait(wait, thread),
        };
        match polled {
            Ok(Some(until)) => return Some(until.min(self.running.deadline)),
            Ok(None) => {}
            Err(exit) => self.running.cursor.abort(&thread.run.program, exit),
        }
        self.wait = None;
        None
    }

    #[inline(always)]
    fn poll_join(
        &self,
        ticket: Ticket,
        deadline: Nanos,
        thread: &Handle,
    ) -> Result<Option<Nanos>, Exit> {
        let is_late = now_against(deadline, thread) >= deadline;
        let settled = thread.run.joins.settle(ticket, self.state(thread), is_late);
        settled.map_or(Ok(Some(deadline)), |outcome| outcome.map(|()| None))
    }

    #[inline(never)]
    fn poll_wait(&mut self, wait: Wait, thread: &Handle) -> Result<Option<Nanos>, Exit> {
        let (run, task) = (&*thread.run, self.running.cursor.task);
        let now = thread.now();
        let pool_state = self.running.state(thread.pool_state(), now);
        let is_cut = pool_state.ends_waits();
        match wait {
            Wait::Sleep { until } if now >= until => Ok(None),
            Wait::Sleep { .. } | Wait::RemoteLock { .. } if is_cut => Err(Exit::Interrupted),
            Wait::Sleep { until } => Ok(Some(until)),
            Wait::Lane { lane, job, deadline } => {
                let gives_up = is_cut || now >= deadline;
                match run.resources.poll_sleep(lane, job, self.waiter(thread), now, gives_up) {
                    Poll::Done => Ok(None),
                    Poll::Left => {
                        Err(if now >= deadline { Exit::Failed } else { Exit::Interrupted })
                    }
                    Poll::Until(until) => Ok(Some(until.min(deadline))),
                }
            }
            Wait::Permit { resource, since, asks_at } => {
                if run.program.is_retaken_at_once(resource) && self.waiter(thread).is_signalled() {
                    let asks_at =
                        Some(asks_at.unwrap_or(now + CLIENT_RETURN)).filter(|&at| now < at);
                    self.wait = Some(Wait::Permit { resource, since, asks_at });
                    if asks_at.is_some() {
                        return Ok(asks_at);
                    }
                }
                self.poll_permit(thread, resource, since..now, is_cut)
            }
            Wait::RemoteLock { resource, lease, since, pause } => {
                if let Some((store, counter)) = remote_lock(thread, resource)
                    && !remote(thread, || store.try_lock(counter, task, lease))?
                {
                    let next = pause.times(2).min(Nanos::millis(5));
                    self.wait = Some(Wait::RemoteLock { resource, lease, since, pause: next });
                    return Ok(Some(thread.now() + pause));
                }
                run.resources.set_held(resource, true, thread.now());
                thread.recorder().waited(task, resource, since..thread.now(), false);
                Ok(None)
            }
            Wait::Children { ticket, deadline } => self.poll_join(ticket, deadline, thread),
            Wait::Room(_) if self.waiter(thread).is_signalled() => Ok(None),
            Wait::Room(pool) if is_cut => {
                match admission::withdraw(thread, pool, self.waiter(thread)) {
                    true => Err(Exit::Interrupted),
                    false => Ok(None),
                }
            }
            Wait::Room(_) => Ok(Some(Nanos::NEVER)),
            Wait::Call => {
                let polled = match self.call.as_mut().filter(|_| !is_cut) {
                    Some(call) => call.poll(&self.running, &mut self.stopwatch, thread),
                    None => Err(Exit::Interrupted),
                };
                if let Some(call) = self.call.take_if(|_| !matches!(polled, Ok(Some(_)))) {
                    call.discard(&self.running, thread);
                }
                polled
            }
        }
    }

    /// The wait ends at the hand-over or at its deadline, however much later the task has a thread.
    fn poll_permit(
        &self,
        thread: &Handle,
        resource: usize,
        Range { start: since, end: now }: Range<Nanos>,
        is_cut: bool,
    ) -> Result<Option<Nanos>, Exit> {
        let (run, waiter) = (&*thread.run, self.waiter(thread));
        let Resource { timeout, is_fair, .. } = run.program.resources[resource];
        let deadline = since + timeout.unwrap_or(Nanos::NEVER);
        let (end, has_permit) =
            match run.resources.poll_permit(resource, waiter, now, is_cut || now >= deadline) {
                Poll::Until(until) => return Ok(Some(until.min(deadline))),
                Poll::Done if is_fair => (waiter.woken_at(), true),
                Poll::Done => (now.min(deadline), true),
                Poll::Left => (now, false),
            };
        let timed_out = end > deadline || end == deadline && !has_permit;
        thread.recorder().waited(
            self.running.cursor.task,
            resource,
            since..end.min(deadline),
            timed_out,
        );
        if !timed_out && !is_cut {
            return Ok(None);
        }
        // It came too late, or from a holder that was interrupted first.
        if has_permit {
            run.resources.release(resource, waiter, now);
        }
        Err(if timed_out { Exit::Failed } else { Exit::Interrupted })
    }
}

/// The time, for comparing with a deadline. If that never comes, the clock is not read.
fn now_against(deadline: Nanos, thread: &Handle) -> Nanos {
    if deadline == Nanos::NEVER { Nanos::ZERO } else { thread.now() }
}

/// The server and the counter, if this resource is a lock that is kept there.
fn remote_lock(thread: &Handle, resource: usize) -> Option<(&Store, usize)> {
    thread.run.counters.store.as_ref().zip(thread.run.program.locked_counter(resource))
}

/// A call that may go to the server. If it fails, so does the run.
fn remote<T>(thread: &Handle, call: impl FnOnce() -> Result<T, RedisError>) -> Result<T, Exit> {
    let _progress = thread.run.activity.progress(thread.shard);
    call().map_err(|fault| {
        thread.run.fault.set(fault.into());
        Exit::Interrupted
    })
}
