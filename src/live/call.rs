//! One call from its start to its end: makes it on the task's own thread, times it and records it.

use std::cell::Cell;
use std::sync::Arc;
use std::task::Poll;

use tokio::runtime::EnterGuard;

use super::alarm::Alarm;
use super::backend::Waiter;
use super::calls::{Action, CallFuture, Ended, SocketWait, Work, outcome};
use super::handle::Handle;
use super::os;
use crate::measure::{CallFailure, CallTimes, Stopwatch};
use crate::policy::{PoolState, Running};
use crate::workload::{Exit, Nanos};

/// How often a call is polled if its wake-up may never come.
const REPOLL: Nanos = Nanos::millis(1);

thread_local! {
    /// The thread's computing that has been charged to calls.
    static CHARGED: Cell<Nanos> = const { Cell::new(Nanos::ZERO) };
}

/// A call that waits. Dropping it kills its command, or closes its connection.
pub struct PendingCall {
    account: Account,
    future: CallFuture,
    alarm: Arc<Alarm>,
    /// It uses the timers and sockets of the tokio pool that runs it, as real code would.
    is_on_tokio: bool,
    may_miss_wakes: bool,
    /// What its thread must wait for, in place of being woken.
    pub socket: Option<SocketWait>,
}

struct Account {
    call: usize,
    began: Nanos,
    /// The task's time in earlier calls.
    earlier: Nanos,
    /// Its computing so far, if it is timed.
    cpu: Option<Nanos>,
    is_opening: bool,
}

fn number(running: &Running) -> u64 {
    running.cursor.task.request() + 1
}

/// Makes the call with no look at any clock, if it is a plain function, is the whole task, and
/// is neither in the timed sample nor among the opening calls.
#[inline(always)]
pub fn make_untimed(call: usize, running: &Running, thread: &Handle) -> Option<Result<(), Exit>> {
    let (run, task, tracker) = (&*thread.run, running.cursor.task, thread.call_tracker());
    let Action::Function(function) = run.calls.action(call) else { return None };
    let class = &run.program.workload.classes[usize::from(task.class())];
    if tracker.may_time(running.start) || !class.is_one_call() || !run.calls.has_opened(call) {
        return None;
    }
    let returned = tracker.enter(call, running, running.start, || function(number(running)));
    Some(record(call, running, None, returned.and_then(outcome).err(), thread))
}

#[inline(always)]
fn record(
    call: usize,
    running: &Running,
    times: Option<CallTimes>,
    failure: Option<CallFailure>,
    thread: &Handle,
) -> Result<(), Exit> {
    if thread.pool_state() == PoolState::Halted {
        return Err(Exit::Interrupted);
    }
    if times.is_some() || failure.is_some() {
        thread.recorder().called(running.cursor.task, call, times, failure);
    }
    failure.map_or(Ok(()), |_| Err(Exit::Failed))
}

/// A plain function has ended when this returns. Any other call is pending.
pub fn begin(
    call: usize,
    running: &Running,
    stopwatch: &mut Stopwatch,
    waiter: Waiter,
    keeps_thread: bool,
    thread: &Handle,
) -> Result<Option<Box<PendingCall>>, Exit> {
    let (run, began) = (&thread.run, thread.now());
    let mut account = Account {
        call,
        began,
        earlier: stopwatch.in_calls(began),
        cpu: thread.call_tracker().take_timing(began).then_some(Nanos::ZERO),
        is_opening: run.calls.is_opening(call),
    };
    let keeps_thread = keeps_thread && thread.group.interrupt.is_some();
    let future = match run.calls.start(call, number(running), keeps_thread) {
        Work::Future(future) => future,
        Work::Function(function) => {
            let returned = account.work(running, thread, || function(number(running)));
            let ended = returned.and_then(outcome).into();
            return account.close(ended, Nanos::NEVER, running, stopwatch, thread).map(|()| None);
        }
    };
    let is_async = matches!(run.calls.action(call), Action::Async(_));
    // Pinned tasks could keep every thread from driving them.
    let is_on_tokio = is_async
        && thread.pool.is_some_and(|pool| run.pools[pool].is_tokio)
        && !running.cursor.is_pinned(&run.program);
    let alarm = Alarm::new(waiter, run);
    let may_miss_wakes = is_async && !is_on_tokio && alarm.is_deferred();
    Ok(Some(Box::new(PendingCall {
        account,
        future,
        alarm,
        is_on_tokio,
        may_miss_wakes,
        socket: None,
    })))
}

impl PendingCall {
    /// Until when it goes on waiting. None once it has succeeded.
    pub fn poll(
        &mut self,
        running: &Running,
        stopwatch: &mut Stopwatch,
        thread: &Handle,
    ) -> Result<Option<Nanos>, Exit> {
        let _reactor = self.enter_reactor(thread);
        let polled = self.account.work(running, thread, || self.alarm.poll(&mut self.future));
        self.socket = SocketWait::take().filter(|_| !self.alarm.has_rung());
        let (calls, now) = (&thread.run.calls, thread.now());
        let deadline = self.account.began + calls.longest_wait(self.account.call);
        let ended = match polled {
            Ok(Poll::Pending) if now >= deadline => Err(CallFailure::Timeout).into(),
            Ok(Poll::Pending) if self.may_miss_wakes => {
                return Ok(Some(deadline.min(now + REPOLL)));
            }
            Ok(Poll::Pending) => return Ok(Some(deadline)),
            Ok(Poll::Ready(ended)) => ended,
            Err(panic) => Err(panic).into(),
        };
        self.account.close(ended, calls.timeout, running, stopwatch, thread).map(|()| None)
    }

    /// Dropping a future runs its own code, which may panic or never return.
    pub fn discard(self, running: &Running, thread: &Handle) {
        let (_reactor, Account { call, began, .. }) = (self.enter_reactor(thread), &self.account);
        _ = thread.call_tracker().enter(*call, running, *began, || drop(self.future));
    }

    fn enter_reactor<'a>(&self, thread: &'a Handle) -> Option<EnterGuard<'a>> {
        thread.run.calls.reactor().filter(|_| !self.is_on_tokio).map(|it| it.enter())
    }
}

impl Account {
    fn work<T>(
        &mut self,
        running: &Running,
        thread: &Handle,
        work: impl FnOnce() -> T,
    ) -> Result<T, CallFailure> {
        // A function that uses rayon may run another call inside itself, which counts its own.
        let uncharged = || Some(os::thread_cpu_time()? - CHARGED.get());
        let before = self.cpu.and_then(|_| uncharged());
        let result = thread.call_tracker().enter(self.call, running, self.began, work);
        if let Some((cpu, before)) = self.cpu.as_mut().zip(before) {
            let used = uncharged().unwrap_or_default() - before;
            CHARGED.set(CHARGED.get() + used);
            *cpu += used;
        }
        result
    }

    fn close(
        &self,
        Ended { outcome, cpu_elsewhere }: Ended,
        timeout: Nanos,
        running: &Running,
        stopwatch: &mut Stopwatch,
        thread: &Handle,
    ) -> Result<(), Exit> {
        let (run, in_calls) = (&thread.run, stopwatch.in_calls(thread.now()));
        let time = in_calls - self.earlier;
        let failure = outcome.err().or((time > timeout).then_some(CallFailure::Timeout));
        let times = self.cpu.map(|own| {
            let cpu = own + cpu_elsewhere;
            stopwatch.computed_in_call(cpu.min(time));
            CallTimes { cpu, blocked: time - cpu }
        });
        run.activity.note_task_length(running.cursor.drawn + in_calls);
        let recorded = record(self.call, running, times, failure, thread);
        if let Some(error) = failure
            .filter(|_| self.is_opening && recorded == Err(Exit::Failed))
            .and_then(|it| run.calls.opening_failed(self.call, it))
        {
            run.fault.set(error);
        }
        recorded
    }
}
