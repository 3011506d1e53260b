//! Carries out the pools' decisions on simulated threads: queues tasks, and starts, wakes and
//! retires workers.

use super::async_pool::Job;
use super::pool::{Backend, SimPool, wake_worker};
use super::scheduler::{Actor, Location, Pending, Scheduler, State, TaskId, Thread, ThreadId};
use super::stealing::Deques;
use super::tokio::{Origin, timer_delay};
use crate::measure::Census;
use crate::plan::{Plan, Pool};
use crate::policy::stealing::{MOST_HELPED, Wake};
use crate::policy::{Admission, Assignment, Context, PoolId, PoolState, Refusal, Return};
use crate::workload::{Nanos, Task};

/// What is left to the submitter of a task.
pub enum Submission {
    Accepted,
    /// It is blocked, or is starting a thread, and will be woken.
    Waits,
    CallerRuns,
    /// This task, which may be an older one, must be ended.
    Dropped(Task, Refusal),
}

pub struct Pools {
    pub all: Vec<SimPool>,
    pub routes: Vec<PoolId>,
    pub census: Census,
    /// The next end of a timeline interval, step of a shutdown, growth of a pool, or end of the load.
    pub next_checkpoint: Nanos,
    /// Some queue has reached the limit of what is kept in memory.
    has_flooded: bool,
    thread_limit: u32,
    thread_start: Nanos,
}

impl Pools {
    pub fn new(plan: &Plan, candidate: &Pool) -> Self {
        Self {
            all: plan.pools_with(candidate).into_iter().map(|p| SimPool::new(plan, p)).collect(),
            routes: candidate.routes.clone(),
            census: Census::new(plan),
            next_checkpoint: Nanos::ZERO,
            has_flooded: false,
            thread_limit: plan.machine.thread_limit,
            thread_start: plan.machine.thread_start,
        }
    }

    pub fn is_any_flooded(&self) -> bool {
        if !self.has_flooded {
            return false;
        }
        std::hint::cold_path();
        self.all.iter().any(SimPool::is_flooded)
    }

    /// Prestarted workers are idle before the first task is due.
    pub fn prestart(&mut self, scheduler: &mut Scheduler) {
        for pool in PoolId::all(self.all.len()) {
            while let Some(slot) = self.all[pool].prestart()
                && let Some(worker) = self.spawn(scheduler, pool, slot, None, Context::EMPTY)
            {
                self.next_job(scheduler, worker, pool);
            }
        }
    }

    /// Starts the threads that `grow_every` allows by now. Returns when it may allow another.
    pub fn grow(&mut self, scheduler: &mut Scheduler, pool: PoolId) -> Nanos {
        while self.all[pool].executor().is_some_and(|executor| executor.grow(scheduler.now)) {
            if let Some(worker) = self.spawn(scheduler, pool, 0, None, Context::EMPTY) {
                scheduler.pause(Actor::Thread(worker), State::Ready, self.thread_start);
            }
        }
        self.all[pool].executor().map_or(Nanos::NEVER, |executor| executor.next_growth())
    }

    /// Whoever acts on `thread` submits the task.
    #[inline(always)]
    pub fn submit(
        &mut self,
        scheduler: &mut Scheduler,
        thread: ThreadId,
        task: Task,
    ) -> Submission {
        let id = self.routes[usize::from(task.class())];
        let pool = &mut self.all[id];
        if self.has_flooded || pool.pool_state > PoolState::Running {
            std::hint::cold_path();
            let is_local = matches!(pool.backend, Backend::Stealing(_))
                && scheduler.threads[thread].pool == Some(id);
            if let Some(refusal) =
                pool.rules.refuses(task, pool.pool_state, is_local, pool.is_flooded())
            {
                return Submission::Dropped(task, refusal);
            }
        }
        let wake = match &mut pool.backend {
            Backend::Executor(executor) => {
                let admission = executor.submit(task, scheduler.now);
                if pool.rules.grow_every > Nanos::ZERO {
                    self.next_checkpoint = self.next_checkpoint.min(executor.next_growth());
                }
                match admission {
                    Admission::Queued(None) => {}
                    Admission::Queued(Some(worker)) => wake_worker(scheduler, worker),
                    _ => return self.carry_out(scheduler, thread, id, task, admission),
                }
                self.has_flooded |= executor.queued() >= pool.flood_limit;
                return Submission::Accepted;
            }
            // The other pools took all the threads that the machine allows.
            Backend::Async(_) if pool.workers == 0 => {
                return Submission::Dropped(task, Refusal::Rejected);
            }
            Backend::Async(tasks) => {
                let origin = origin_in(id, &scheduler.threads[thread]);
                match tasks.submit(scheduler, task, origin) {
                    Admission::Queued(None) => None,
                    admission => return self.carry_out(scheduler, thread, id, task, admission),
                }
            }
            Backend::Stealing(deques) => {
                let submitter = &scheduler.threads[thread];
                deques.push(task, (submitter.pool == Some(id)).then_some(submitter.slot))
            }
        };
        self.has_flooded |= pool.is_flooded();
        match wake {
            Some(Wake::Start(slot)) => return self.start(scheduler, thread, id, slot, task, false),
            Some(Wake::Idle(worker)) => scheduler.wake_thread(worker),
            Some(Wake::Helper(worker)) => scheduler.wake(scheduler.actor_on(worker)),
            None => {}
        }
        Submission::Accepted
    }

    #[cold]
    fn carry_out(
        &mut self,
        scheduler: &mut Scheduler,
        thread: ThreadId,
        pool: PoolId,
        task: Task,
        admission: Admission<Task, Actor>,
    ) -> Submission {
        match admission {
            Admission::Queued(worker) => {
                worker.into_iter().for_each(|worker| wake_worker(scheduler, worker));
                Submission::Accepted
            }
            Admission::Start => self.start(scheduler, thread, pool, 0, task, true),
            Admission::QueuedAlone => self.start(scheduler, thread, pool, 0, task, false),
            Admission::Displaced(oldest) => Submission::Dropped(oldest, Refusal::Discarded),
            Admission::Refused(refusal) => Submission::Dropped(task, refusal),
            Admission::CallerRuns => {
                scheduler.threads[thread].stalled = true;
                Submission::CallerRuns
            }
            Admission::Full => {
                let submitter = scheduler.actor_on(thread);
                if let Some(executor) = self.all[pool].executor() {
                    executor.block(submitter, task);
                }
                scheduler.threads[thread].stalled = true;
                scheduler.suspend(submitter, State::Submitting { pool }, Nanos::NEVER);
                Submission::Waits
            }
        }
    }

    /// Starting a thread takes time, which its creator waits out too.
    #[cold]
    fn start(
        &mut self,
        scheduler: &mut Scheduler,
        creator: ThreadId,
        pool: PoolId,
        slot: usize,
        task: Task,
        is_its_first: bool,
    ) -> Submission {
        let (context, first) = (scheduler.context_on(creator, task), is_its_first.then_some(task));
        match (self.spawn(scheduler, pool, slot, first, context), first) {
            (Some(worker), _) => {
                scheduler.pause(Actor::Thread(worker), State::Ready, self.thread_start);
                scheduler.pause(scheduler.actor_on(creator), State::Ready, self.thread_start);
                Submission::Waits
            }
            (None, Some(task)) => Submission::Dropped(task, Refusal::Rejected),
            (None, None) => Submission::Accepted,
        }
    }

    /// Adds a worker that the pool has just counted, or takes the count back.
    fn spawn(
        &mut self,
        scheduler: &mut Scheduler,
        id: PoolId,
        slot: usize,
        first_task: Option<Task>,
        creator: Context,
    ) -> Option<ThreadId> {
        let is_refused = self.all.iter().map(|pool| pool.workers).sum::<u32>() >= self.thread_limit;
        let pool = &mut self.all[id];
        if is_refused {
            match &mut pool.backend {
                Backend::Executor(executor) => executor.start_failed(first_task.is_some()),
                Backend::Stealing(deques) => deques.sleepers.vacate(slot),
                Backend::Async(_) => {}
            }
            self.census.thread_refused(id);
            return None;
        }
        pool.workers += 1;
        self.census.worker_started(id, scheduler.now);
        let thread = scheduler.add_thread(Thread {
            pool: Some(id),
            pool_state: pool.pool_state,
            slot,
            is_carrier: matches!(pool.backend, Backend::Async(_)),
            context: pool.rules.context.at_thread_start(creator),
            first_task: first_task.map(Box::new),
            returning: if first_task.is_some() { Return::Finished } else { Return::Woken },
            ..Thread::SUBMITTER
        });
        if let Backend::Async(tasks) = &mut pool.backend {
            tasks.add_carrier(thread);
        }
        Some(thread)
    }

    /// A timer has ended the wait of a task that gave up its thread.
    #[inline(never)]
    pub fn timer_ended(&mut self, scheduler: &mut Scheduler, id: TaskId, pool: PoolId) {
        let (Backend::Async(tasks), task) = (&mut self.all[pool].backend, &mut scheduler.tasks[id])
        else {
            return;
        };
        let (permit, origin) = match task.pending {
            Some(Pending::Permit { resource, .. }) => (Some(resource), Origin::Outside),
            _ if tasks.is_tokio() && task.state != State::Overdue => {
                return scheduler.pause(
                    Actor::Task(id),
                    State::Overdue,
                    timer_delay(scheduler.now),
                );
            }
            _ => (None, Origin::Timer),
        };
        task.become_runnable(permit, scheduler.now);
        tasks.push(scheduler, Job::Woken(id), origin);
    }

    /// Queues the tasks that have been woken for a thread. `waker` is the thread that woke them.
    #[inline(never)]
    pub fn queue_woken(&mut self, scheduler: &mut Scheduler, waker: Option<ThreadId>) {
        let mut woken = std::mem::take(&mut scheduler.woken);
        for id in woken.drain(..) {
            if let Location::Suspended(pool) = scheduler.tasks[id].location
                && let Backend::Async(tasks) = &mut self.all[pool].backend
            {
                let origin = waker.map(|waker| origin_in(pool, &scheduler.threads[waker]));
                tasks.push(scheduler, Job::Woken(id), origin.unwrap_or(Origin::Outside));
            }
        }
        scheduler.woken = woken;
    }

    /// A worker's next job. With none, it has gone to sleep or exited.
    #[inline(always)]
    pub fn next_job(
        &mut self,
        scheduler: &mut Scheduler,
        id: ThreadId,
        pool: PoolId,
    ) -> Option<Job> {
        let (worker, thread) = (Actor::Thread(id), &mut scheduler.threads[id]);
        if let Some(task) = thread.first_task.take() {
            return Some(Job::New(*task));
        }
        let keep_alive = match &mut self.all[pool].backend {
            Backend::Executor(executor) => {
                let why = std::mem::replace(&mut thread.returning, Return::Finished);
                match executor.next(&worker, why) {
                    Assignment::Run(task, unblocked) => {
                        unblocked.into_iter().for_each(|submitter| scheduler.wake(submitter));
                        return Some(Job::New(task));
                    }
                    Assignment::Idle(keep_alive) => Some(keep_alive),
                    Assignment::Exit => None,
                }
            }
            Backend::Stealing(deques) => {
                if let Some(task) = deques.take(thread.slot, false) {
                    return Some(Job::New(task));
                }
                let leaving = deques.sleepers.rest(thread.slot, id);
                leaving.iter().flatten().for_each(|&other| scheduler.wake_thread(other));
                leaving.is_none().then_some(Nanos::NEVER)
            }
            Backend::Async(tasks) => match tasks.next(scheduler, id) {
                None => Some(Nanos::NEVER),
                job => return job,
            },
        };
        match keep_alive {
            Some(time) => scheduler.suspend(worker, State::Idle, scheduler.now + time),
            None => {
                scheduler.remove_thread(id);
                self.all[pool].workers -= 1;
                self.census.worker_exited(pool, scheduler.now);
            }
        }
        None
    }

    /// A task for a worker that waits in a join. With none, it is woken when there is one.
    pub fn help(&mut self, scheduler: &Scheduler, id: ThreadId, nesting: usize) -> Option<Task> {
        let thread = &scheduler.threads[id];
        let deques = self.deques_of(thread).filter(|_| nesting < MOST_HELPED)?;
        let task = deques.take(thread.slot, true);
        if task.is_none() {
            deques.sleepers.offer_help(thread.slot, id);
        }
        task
    }

    pub fn withdraw_help(&mut self, scheduler: &Scheduler, task: TaskId) {
        if let Location::Thread(id) = scheduler.tasks[task].location
            && let Some(deques) = self.deques_of(&scheduler.threads[id])
        {
            deques.sleepers.withdraw_help(scheduler.threads[id].slot);
        }
    }

    fn deques_of(&mut self, thread: &Thread) -> Option<&mut Deques> {
        let Backend::Stealing(deques) = &mut self.all[thread.pool?].backend else { return None };
        Some(deques)
    }
}

/// How a pool sees a task that this thread makes ready.
fn origin_in(pool: PoolId, thread: &Thread) -> Origin {
    if thread.pool == Some(pool) { Origin::Worker(thread.slot) } else { Origin::Outside }
}
