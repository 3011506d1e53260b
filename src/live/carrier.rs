//! Carries tasks on one thread: begins them, keeps the thread through their waits, and ends them.

use std::cell::{Cell, RefCell};

use super::admission;
use super::backend::LocalQueue;
use super::handle::Handle;
use super::task::{LiveTask, Stop};
use crate::policy::stealing::MOST_HELPED;
use crate::policy::{Awaited, Context, PoolId, Running, Start, Waiting};
use crate::workload::{Cursor, Exit, Nanos, Task};

pub struct Carrier {
    pub thread: Handle,
    /// What the next task to begin finds on the thread.
    pub context: Cell<Context>,
    /// The tasks that it has set aside, to run one as the caller or to help while it waits.
    beneath: RefCell<Vec<Cursor>>,
}

impl Carrier {
    pub fn new(thread: Handle, context: Context) -> Self {
        Self { thread, context: Cell::new(context), beneath: RefCell::default() }
    }

    /// Runs a task to its end, and keeps the thread through all of its waits.
    pub fn run(&self, task: Task, on_caller: bool, local: Option<&dyn LocalQueue>) {
        let now = self.thread.now();
        let Some(mut task) = self.begin(task, on_caller, now) else { return };
        let mut began = Some(now);
        let exit = loop {
            match task.advance(&self.thread, local, began.take()) {
                Stop::Done(exit) => break exit,
                Stop::Waits(until) => self.wait(&mut task, until, local, None),
                Stop::MustRun(child) => self.set_aside(&mut task, |_| self.run(child, true, local)),
            }
        };
        self.end(&mut task, exit, self.beneath.borrow().is_empty().then_some(now));
    }

    /// None if the task is dropped instead.
    #[inline(always)]
    pub fn begin(&self, task: Task, on_caller: bool, now: Nanos) -> Option<LiveTask> {
        let (thread, run) = (&self.thread, &*self.thread.run);
        let (program, rules) =
            (&run.program, &run.pools[run.routes[usize::from(task.class())]].rules);
        if !on_caller
            && let Some(fate) =
                Running::reason_to_drop(task, program, rules, thread.pool_state(), now)
        {
            admission::drop_task(thread, task, fate);
            return None;
        }
        let start = Start { now, context: || self.context.get(), on_caller };
        Some(LiveTask::new(Running::begin(task, program, rules, start)))
    }

    /// The thread has been busy with it since `busy_from`, unless another task counts that time.
    #[inline(always)]
    pub fn end(&self, task: &mut LiveTask, exit: Exit, busy_from: Option<Nanos>) {
        let (thread, now) = (&self.thread, self.thread.now());
        // A task that was still running at the halt did not finish, whatever it did next.
        let end = thread.group.last_moment(now);
        let ending = || task.running.ending(if end < now { Exit::Interrupted } else { exit }, end);
        if let Some(pool) = thread.pool {
            let is_measured = end >= thread.run.program.workload.warmup;
            thread.run.pools[pool].task_count.ended(thread.shard, task.is_counted, is_measured);
        }
        let mut recorder = thread.run.end(thread.shard, Some(&thread.waiter), ending());
        if task.stopwatch.is_started() {
            recorder.explain(&ending(), &mut task.stopwatch);
        }
        if let Some((pool, from)) = thread.pool.zip(busy_from) {
            recorder.worked(pool, from, ending().at);
        }
    }

    /// Keeps the thread through one wait of a task that could otherwise give it up.
    pub fn wait_pinned(&self, task: &mut LiveTask, beneath: &[LiveTask]) {
        task.wake_with(&self.thread.waiter.waker());
        self.beneath.borrow_mut().extend(beneath.iter().map(|task| task.running.cursor.clone()));
        while let Some(until) = task.poll(&self.thread) {
            self.wait(task, until, None, self.thread.pool);
        }
        self.beneath.borrow_mut().clear();
    }

    #[inline(always)]
    fn set_aside<T>(&self, task: &mut LiveTask, run_others: impl FnOnce(&mut LiveTask) -> T) -> T {
        self.beneath.borrow_mut().push(task.running.cursor.clone());
        let context = self.context.replace(task.running.context);
        let result = run_others(task);
        self.context.set(context);
        self.beneath.borrow_mut().pop();
        result
    }

    /// Returns when the task may be able to go on. In a join, a stealing worker helps meanwhile.
    #[inline(always)]
    fn wait(
        &self,
        task: &mut LiveTask,
        until: Nanos,
        local: Option<&dyn LocalQueue>,
        async_pool: Option<PoolId>,
    ) {
        let may_help = matches!(task.awaited(), Some(Awaited::Children(_)))
            && self.beneath.borrow().len() < MOST_HELPED;
        let helping = local.filter(|_| may_help);
        let help_until_over = |queue: &dyn LocalQueue, task: &mut LiveTask| {
            while queue.help() {
                if task.poll(&self.thread).is_none() {
                    return true;
                }
            }
            false
        };
        if !helping.is_some_and(|queue| self.set_aside(task, |task| help_until_over(queue, task))) {
            self.block(task, until, helping, async_pool);
        }
    }

    #[inline(never)]
    fn block(
        &self,
        task: &mut LiveTask,
        until: Nanos,
        helping: Option<&dyn LocalQueue>,
        async_pool: Option<PoolId>,
    ) {
        let thread = &self.thread;
        let activity = match task.awaited() {
            None => thread.run.activity.progress(thread.shard),
            Some(awaited) => {
                let tasks =
                    [std::slice::from_ref(&task.running.cursor), &self.beneath.borrow()].concat();
                let waiting = Waiting {
                    awaited,
                    is_timed: until != Nanos::NEVER,
                    tasks,
                    pool: thread.pool,
                    async_pool,
                };
                thread.run.activity.blocked(thread.shard, thread.now(), waiting)
            }
        };
        match helping {
            None => match task.socket().zip(thread.group.interrupt.as_ref()) {
                Some((socket, interrupt)) => socket.block(interrupt, until - thread.now()),
                None => _ = thread.park(until),
            },
            Some(queue) if queue.await_task(until - thread.now()) => {
                drop(activity);
                self.set_aside(task, |_| queue.help());
            }
            Some(_) => {}
        }
    }
}
