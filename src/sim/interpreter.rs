//! Runs simulated threads and their tasks until they have to wait, by performing tasks' effects.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::async_pool::Job;
use super::pool::{Backend, SimPool};
use super::pools::{Pools, Submission};
use super::resources::{Request, Resources};
use super::scheduler::{Actor, Location, Pending, Scheduler, State, TaskId, Thread, ThreadId};
use super::submitters::Submitters;
use crate::measure::{Cause, Recorder};
use crate::plan::{Plan, Pool};
use crate::policy::{Ending, Fate, Joins, PoolId, PoolState, Return, Running, Start};
use crate::workload::{Caller, Effect, Exit, Nanos, Program, Task, Ticket};

pub struct Interpreter<'a> {
    pub program: &'a Program,
    pub scheduler: Scheduler,
    pub submitters: Submitters,
    pub pools: Pools,
    pub resources: Resources<'a>,
    pub joins: Joins<TaskId>,
    /// Each counter's finished increments, and its value.
    pub counters: Vec<(u64, u64)>,
    pub recorder: Recorder,
    pub longest_task: Nanos,
}

/// Whether a thread goes on at once after an effect.
#[derive(PartialEq)]
enum Flow {
    /// With the same task, or with whichever it has now.
    GoesOn,
    Waits,
}

impl<'a> Interpreter<'a> {
    pub fn new(plan: &Plan, candidate: &Pool, program: &'a Arc<Program>) -> Self {
        let mut scheduler = Scheduler::new(plan.machine.wake);
        let submitters = Submitters::new(plan, Caller::new(program.clone()), &mut scheduler);
        let mut pools = Pools::new(plan, candidate);
        pools.prestart(&mut scheduler);
        Self {
            program,
            scheduler,
            submitters,
            pools,
            resources: Resources::new(plan, program),
            joins: Joins::default(),
            counters: vec![(0, 0); plan.workload.counters.len()],
            recorder: Recorder::new(plan, candidate, program),
            longest_task: Nanos::ZERO,
        }
    }

    /// Sends the request that is due.
    pub fn send(&mut self) {
        let (now, is_flooded) = (self.scheduler.now, self.pools.is_any_flooded());
        let Some(task) = self.submitters.take(now, is_flooded, &mut self.recorder) else { return };
        let submitter = self.submitters.submitter();
        if let Some(flow) = self.submit(submitter, task) {
            self.submitters.occupy_submitter();
            if flow == Flow::GoesOn {
                self.run(submitter);
            }
        }
    }

    /// A wait is over, though a throttled container cannot run anything yet.
    #[inline(always)]
    pub fn resume(&mut self, actor: Actor) {
        if let Some(end) = self.resources.throttled_until(self.scheduler.now) {
            return self.throttle(actor, end);
        }
        match actor {
            Actor::Thread(thread) => self.run(thread),
            Actor::Task(id) => match self.scheduler.tasks[id].location {
                Location::Thread(thread) => {
                    if !self.keeps_waiting(id, thread) {
                        self.go_on(thread);
                    }
                }
                Location::Suspended(pool) => self.pools.timer_ended(&mut self.scheduler, id, pool),
            },
        }
    }

    #[cold]
    fn throttle(&mut self, actor: Actor, end: Nanos) {
        if let Actor::Task(id) = actor {
            self.scheduler.tasks[id].stopwatch.switch(Cause::Cores, self.scheduler.now);
        }
        self.scheduler.pause(actor, State::Ready, end - self.scheduler.now);
    }

    /// A worker's keep-alive has run out, or a task's patience, or the task is cancelled.
    pub fn expire(&mut self, actor: Actor) {
        match actor {
            Actor::Thread(worker) => {
                self.scheduler.threads[worker].returning = Return::Expired;
                self.run(worker);
            }
            Actor::Task(task) => {
                let is_cancelled =
                    self.scheduler.now >= self.scheduler.tasks[task].running.deadline;
                let exit = if is_cancelled { Exit::Interrupted } else { Exit::Failed };
                let unsent = self.end_wait(actor, exit);
                self.scheduler.pause(actor, State::Ready, Nanos::ZERO);
                unsent.into_iter().for_each(|child| self.drop_task(child, Fate::Unsent));
            }
        }
    }

    /// Ends a wait without what it was for, which a join finds out for itself.
    /// Returns the task that it was waiting to submit, if any.
    pub fn end_wait(&mut self, actor: Actor, exit: Exit) -> Option<Task> {
        let state = *self.scheduler.state(actor);
        if let Actor::Task(id) = actor {
            let (now, task) = (self.scheduler.now, &mut self.scheduler.tasks[id]);
            self.resources.withdraw(now, &mut self.recorder, id, task);
            match state {
                State::Ready | State::Overdue => {}
                State::Joining => self.pools.withdraw_help(&self.scheduler, id),
                _ => task.running.cursor.abort(self.program, exit),
            }
        }
        self.scheduler.cancel(actor);
        let State::Submitting { pool } = state else { return None };
        self.pools.all[pool].executor()?.unblock(&actor)
    }

    /// Runs a thread until it has to wait.
    pub fn run(&mut self, id: ThreadId) {
        let (now, thread) = (self.scheduler.now, &mut self.scheduler.threads[id]);
        if thread.task.is_none() {
            thread.busy_since = now;
        }
        self.go_on(id);
    }

    #[inline(never)]
    fn go_on(&mut self, id: ThreadId) {
        loop {
            let Thread { task, pool, busy_since, .. } = self.scheduler.threads[id];
            match (task.or_else(|| self.find_task(id, pool)), pool) {
                (Some(task), _) if self.keeps_waiting(task, id) => return,
                (Some(_), _) => {}
                (None, Some(pool)) => {
                    return self.recorder.worked(pool, busy_since, self.scheduler.now);
                }
                (None, None) => return,
            }
        }
    }

    /// Advances a task, and says whether its thread now waits with it.
    #[inline(always)]
    fn keeps_waiting(&mut self, id: TaskId, thread: ThreadId) -> bool {
        let Thread { pool, pool_state, is_carrier, .. } = self.scheduler.threads[thread];
        let waits = self.advance(id, thread, pool, pool_state) == Flow::Waits;
        if !is_carrier {
            return waits;
        } else if !self.scheduler.woken.is_empty() {
            self.pools.queue_woken(&mut self.scheduler, Some(thread));
        }
        waits && !self.scheduler.suspend_task(id, thread, self.program)
    }

    /// Begins a worker's next task. With none, it rests or exits; and a submitter is free again.
    #[inline(always)]
    fn find_task(&mut self, id: ThreadId, pool: Option<PoolId>) -> Option<TaskId> {
        let Some(pool) = pool else {
            self.submitters.free_submitter(&mut self.scheduler, id);
            return None;
        };
        loop {
            match self.pools.next_job(&mut self.scheduler, id, pool)? {
                Job::New(task) => match self.begin(id, task, Some(pool)) {
                    None => continue,
                    begun => return begun,
                },
                Job::Woken(task) => {
                    self.scheduler.resume_task(task, id);
                    return Some(task);
                }
            }
        }
    }

    /// `from` is the pool that gave the thread this task; none if the thread is its caller.
    #[inline(always)]
    fn begin(&mut self, thread: ThreadId, task: Task, from: Option<PoolId>) -> Option<TaskId> {
        let (now, on_caller) = (self.scheduler.now, from.is_none());
        let pool =
            &self.pools.all[from.unwrap_or_else(|| self.pools.routes[usize::from(task.class())])];
        if !on_caller
            && let Some(fate) =
                Running::reason_to_drop(task, self.program, &pool.rules, pool.pool_state, now)
        {
            self.drop_task(task, fate);
            return None;
        }
        if let Some(pool) = from.or_else(|| self.scheduler.threads[thread].pool) {
            self.pools.census.task_began(pool);
        }
        let start = Start { now, context: || self.scheduler.context_on(thread, task), on_caller };
        let running = Running::begin(task, self.program, &pool.rules, start);
        Some(self.scheduler.add_task(running, thread))
    }

    /// Takes a task some effects further. `pool` and `thread_state` are its thread's.
    #[inline(never)]
    fn advance(
        &mut self,
        id: TaskId,
        thread: ThreadId,
        pool: Option<PoolId>,
        thread_state: PoolState,
    ) -> Flow {
        let (now, task) = (self.scheduler.now, &mut self.scheduler.tasks[id]);
        let mut pool_state = task.running.state(thread_state, now);
        if task.pending.is_some() {
            std::hint::cold_path();
            return self.settle(id, thread, pool_state);
        }
        loop {
            let task = &mut self.scheduler.tasks[id];
            let exit = match task.running.next_if_common(self.program, pool_state) {
                Some(Effect::Done(exit)) => exit,
                Some(Effect::Sleep(time)) => return self.sleep(id, time),
                Some(Effect::Compute(work)) => return self.compute(id, work),
                Some(Effect::Acquire { resource, lease }) => match self.ask(id, resource, lease) {
                    Flow::GoesOn => continue,
                    Flow::Waits => return Flow::Waits,
                },
                Some(Effect::Release { resource }) => {
                    self.release(id, resource);
                    // A carrier must first queue any task that this has woken.
                    if self.scheduler.woken.is_empty() { continue } else { return Flow::GoesOn }
                }
                _ => match self.perform_next(id, thread, pool_state) {
                    ControlFlow::Continue(flow) => return flow,
                    ControlFlow::Break(exit) => exit,
                },
            };
            let (now, task) = (self.scheduler.now, &mut self.scheduler.tasks[id]);
            let (ending, is_alone) = (task.running.ending(exit, now), task.beneath.is_none());
            if task.stopwatch.is_started() {
                self.recorder.explain(&task.running.ending(exit, now), &mut task.stopwatch);
            }
            self.end(ending);
            let Some(running) =
                pool.filter(|_| is_alone).and_then(|pool| self.successor(thread, pool))
            else {
                if let Some(pool) = pool {
                    self.pools.census.task_ended(pool, now);
                }
                self.scheduler.remove_task(id, thread);
                return Flow::GoesOn;
            };
            (self.scheduler.tasks[id].running, pool_state) = (running, thread_state);
        }
    }

    /// Accounts for computing or sleeping that begins now.
    #[inline(always)]
    fn begin_work(&mut self, id: TaskId, effect: Effect) {
        let task = &mut self.scheduler.tasks[id];
        self.longest_task = self.longest_task.max(task.running.cursor.drawn);
        task.stopwatch.follow(&effect, self.scheduler.now);
    }

    #[inline(always)]
    fn sleep(&mut self, id: TaskId, time: Nanos) -> Flow {
        self.begin_work(id, Effect::Sleep(time));
        if self.scheduler.now + time <= self.scheduler.tasks[id].running.deadline {
            self.scheduler.pause(Actor::Task(id), State::Sleeping, time);
        } else {
            // The task is cancelled before this sleep ends.
            std::hint::cold_path();
            self.scheduler.suspend(Actor::Task(id), State::Sleeping, Nanos::NEVER);
        }
        Flow::Waits
    }

    #[inline(never)]
    fn compute(&mut self, id: TaskId, work: Nanos) -> Flow {
        self.begin_work(id, Effect::Compute(work));
        self.resources.compute(&mut self.scheduler, id, work);
        Flow::Waits
    }

    /// A permit that is free costs no time, so it need not start the stopwatch.
    #[inline(never)]
    fn ask(&mut self, id: TaskId, resource: usize, lease: Option<Nanos>) -> Flow {
        if self.acquire(id, resource, Request::First { lease }) {
            return Flow::GoesOn;
        }
        self.scheduler.tasks[id]
            .stopwatch
            .switch(Cause::Resource(resource as u32), self.scheduler.now);
        Flow::Waits
    }

    #[inline(never)]
    fn release(&mut self, id: TaskId, resource: usize) {
        self.resources.release(&mut self.scheduler, &mut self.recorder, id, resource);
    }

    /// A busy pool's workers mostly go straight on to a queued task, which then takes over the last
    /// one's slot. Any other case is left to [`Self::find_task`].
    #[inline(always)]
    fn successor(&mut self, thread: ThreadId, id: PoolId) -> Option<Running> {
        let (now, program) = (self.scheduler.now, self.program);
        let SimPool { backend: Backend::Executor(executor), rules, pool_state, .. } =
            &mut self.pools.all[id]
        else {
            return None;
        };
        let task = executor.take_next_if(|task| {
            Running::reason_to_drop(task, program, rules, *pool_state, now).is_none()
        })?;
        let context = || self.scheduler.threads[thread].context;
        Some(Running::begin(task, program, rules, Start { now, context, on_caller: false }))
    }

    /// Performs any next effect, or breaks if the task is done. It is apart, which keeps the loop of
    /// the common effects small.
    #[inline(never)]
    fn perform_next(
        &mut self,
        id: TaskId,
        thread: ThreadId,
        pool_state: PoolState,
    ) -> ControlFlow<Exit, Flow> {
        let (now, task) = (self.scheduler.now, &mut self.scheduler.tasks[id]);
        let (effect, mut flow) = (task.running.next(self.program, pool_state), Flow::GoesOn);
        match effect {
            Effect::Done(exit) => return ControlFlow::Break(exit),
            Effect::Sleep(time) => flow = self.sleep(id, time),
            Effect::Compute(work) => flow = self.compute(id, work),
            Effect::Acquire { resource, lease } => flow = self.ask(id, resource, lease),
            Effect::Release { resource } => self.release(id, resource),
            Effect::SleepIn { lane, time, timeout } => {
                self.begin_work(id, effect);
                self.resources.sleep_in(&mut self.scheduler, id, lane, time, timeout);
                flow = Flow::Waits;
            }
            Effect::Fork { count } => task.running.cursor.forked(self.joins.open(id, count)),
            Effect::Submit(child) => {
                task.stopwatch.follow(&effect, now);
                let child = task.running.child(child, now);
                self.recorder.offer(child);
                flow = self.submit(thread, child).unwrap_or(flow);
            }
            Effect::Join { ticket, timeout } => {
                task.stopwatch.follow(&effect, now);
                task.pending = Some(Pending::Join { ticket, deadline: now + timeout });
            }
            Effect::Read { counter } => {
                task.running.cursor.remember(self.program, self.counters[counter].1);
            }
            Effect::Write { counter, value } => {
                let (increments, old) = self.counters[counter];
                self.counters[counter] = (increments + 1, value.unwrap_or(old + 1));
            }
            Effect::Call { .. } => unreachable!("validation keeps calls from the simulator"),
            Effect::Fail => {}
        }
        ControlFlow::Continue(flow)
    }

    fn acquire(&mut self, id: TaskId, resource: usize, request: Request) -> bool {
        self.resources.acquire(&mut self.scheduler, &mut self.recorder, id, resource, request)
    }

    /// None if that is the end of it for the thread, which has nothing to wait for or to run.
    #[inline(always)]
    fn submit(&mut self, thread: ThreadId, task: Task) -> Option<Flow> {
        if self.program.workload.cancels {
            self.drop_cancelled(self.pools.routes[usize::from(task.class())]);
        }
        match self.pools.submit(&mut self.scheduler, thread, task) {
            Submission::Accepted => {}
            Submission::Waits => return Some(Flow::Waits),
            Submission::CallerRuns => {
                self.begin_apart(thread, task, None);
                return Some(Flow::GoesOn);
            }
            Submission::Dropped(task, refusal) => self.drop_task(task, Fate::Refused(refusal)),
        }
        None
    }

    /// For a caller or a helper, which are rare enough to keep out of the loops that they are in.
    #[cold]
    fn begin_apart(&mut self, thread: ThreadId, task: Task, from: Option<PoolId>) {
        self.begin(thread, task, from);
    }

    /// Frees the room that cancelled tasks take at the head of a queue.
    #[cold]
    fn drop_cancelled(&mut self, pool: PoolId) {
        let (now, program) = (self.scheduler.now, self.program);
        while let Some(executor) = self.pools.all[pool].executor()
            && let Some(task) = executor.take_oldest_if(|task| now >= program.cancels_at(task))
        {
            self.drop_task(task, Fate::LeftQueued);
        }
    }

    /// Takes up what a task has pending.
    #[inline(never)]
    fn settle(&mut self, id: TaskId, thread: ThreadId, pool_state: PoolState) -> Flow {
        let (now, task) = (self.scheduler.now, &mut self.scheduler.tasks[id]);
        match task.pending.take() {
            Some(Pending::Permit { resource, since }) => {
                task.stopwatch.switch(Cause::Resource(resource as u32), now);
                if !self.acquire(id, resource, Request::Claim { since }) {
                    if !pool_state.ends_waits() {
                        return Flow::Waits;
                    }
                    self.end_wait(Actor::Task(id), Exit::Interrupted);
                }
            }
            Some(join @ Pending::Join { ticket, deadline }) => {
                if let Some(outcome) = self.joins.settle(ticket, pool_state, now >= deadline) {
                    outcome.unwrap_or_else(|exit| task.running.cursor.abort(self.program, exit));
                    return Flow::GoesOn;
                }
                task.pending = Some(join);
                task.stopwatch.switch(Cause::Children, now);
                let nesting = task.nesting;
                let Some(other) = self.pools.help(&self.scheduler, thread, nesting) else {
                    self.scheduler.suspend(Actor::Task(id), State::Joining, deadline);
                    return Flow::Waits;
                };
                self.begin_apart(thread, other, self.scheduler.threads[thread].pool);
            }
            None => {}
        }
        Flow::GoesOn
    }

    /// Ends a task that never ran.
    #[cold]
    pub fn drop_task(&mut self, task: Task, fate: Fate) {
        self.end(Ending::without_running(task, fate, self.scheduler.now, self.program));
    }

    /// Every task ends here, and whoever waits for it is told.
    #[inline(always)]
    fn end(&mut self, ending: Ending) {
        let given_up = match ending.task.ticket() {
            None => false,
            Some(ticket) if ending.task.is_child() => {
                self.tell_parent(ticket, ending.answer().succeeded);
                false
            }
            Some(ticket) => self.submitters.caller.answer(ticket, ending.at, ending.answer()),
        };
        self.recorder.end(ending, given_up);
    }

    #[inline(never)]
    fn tell_parent(&mut self, ticket: Ticket, succeeded: bool) {
        if let Some(id) = self.joins.child_ended(ticket, succeeded)
            && let parent = &self.scheduler.tasks[id]
            && parent.state == State::Joining
            && matches!(parent.pending, Some(Pending::Join { ticket: own, .. }) if own == ticket)
        {
            self.pools.withdraw_help(&self.scheduler, id);
            self.scheduler.wake(Actor::Task(id));
        }
    }
}
