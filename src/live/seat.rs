//! One thread's place in a run: how it submits tasks, runs them, and waits.

use std::cell::{Cell, RefCell};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};

use crossbeam_utils::Backoff;

use super::crew::Crew;
use super::pools::{Local, Pushed, StealingPool, ThreadPool, Waiter, lock};
use super::shared::{Backend, Shared};
use crate::measure::{Ending, Fate, Runner};
use crate::policy::{Admission, Context, Phase, Refusal, Return};
use crate::workload::{Exit, Nanos, Task};

thread_local! {
    static CONTEXT: Cell<Context> = const { Cell::new(Context::EMPTY) };
    static STARTED_A_THREAD: Cell<bool> = const { Cell::new(false) };
}

/// Notes that this thread is starting another, and gives its context.
pub fn starting_thread() -> Context {
    STARTED_A_THREAD.set(true);
    CONTEXT.get()
}

/// Whether this thread has started another since it last asked.
pub fn started_a_thread() -> bool {
    STARTED_A_THREAD.take()
}

pub struct Seat {
    pub shared: Arc<Shared>,
    pub waiter: Waiter,
    /// None for a submitter.
    pub pool: Option<usize>,
    pub shard: usize,
    /// Its deque, in the work-stealing pool.
    pub local: RefCell<Option<Local<Task>>>,
    /// How many tasks it has begun and not ended.
    pub nesting: Cell<usize>,
    /// The resources that they hold, innermost last, each with its token if locked on a server.
    pub held: RefCell<Vec<(usize, u64)>>,
    badge: usize,
}

impl Seat {
    pub fn new(shared: Arc<Shared>, pool: Option<usize>, context: Context) -> Self {
        CONTEXT.set(context);
        let mut seat = Self {
            waiter: Waiter::current(),
            pool,
            shard: shared.next_shard(pool.is_some()),
            local: RefCell::default(),
            nesting: Cell::new(0),
            held: RefCell::default(),
            badge: 0,
            shared,
        };
        seat.badge = seat.crew().join(seat.waiter.clone());
        seat
    }

    #[inline(always)]
    pub fn crew(&self) -> &Crew {
        self.pool.map_or(&self.shared.submitters, |pool| &self.shared.pools[pool].crew)
    }

    #[inline(always)]
    pub fn now(&self) -> Nanos {
        self.shared.clock.now()
    }

    pub fn is_interrupted(&self) -> bool {
        self.crew().phase() >= Phase::Interrupted
    }

    /// Parks until `deadline` at the latest. Says false at once if that has passed.
    pub fn park(&self, deadline: Nanos) -> bool {
        match deadline - self.now() {
            _ if deadline == Nanos::NEVER => std::thread::park(),
            Nanos::ZERO => return false,
            left => std::thread::park_timeout(left.into()),
        }
        true
    }

    /// Returns at a signal, an interrupt or the deadline.
    pub fn await_signal(&self, deadline: Nanos) {
        while !self.waiter.is_signalled() && !self.is_interrupted() && self.park(deadline) {}
    }

    /// An idle worker needs no interrupt: every shutdown signals it.
    fn rest(&self, keep_alive: Nanos) {
        let deadline =
            if keep_alive == Nanos::NEVER { keep_alive } else { self.now() + keep_alive };
        while !self.waiter.is_signalled() && self.park(deadline) {}
    }

    pub fn retire(&self) {
        self.pool.inspect(|&pool| self.shared.count_exit(pool));
    }

    /// Ends a task that never ran.
    pub fn drop_task(&self, task: Task, fate: Fate) {
        let at = self.crew().last_moment(self.now()).max(task.due());
        self.shared.end(self.shard, Ending::without_running(task, fate, at));
    }

    /// The child as this thread submits it, with its context if that is the right one.
    pub fn with_context(&self, child: Task) -> Task {
        CONTEXT.get().attach_to(child)
    }

    /// Submits a request as its caller would, and says whether the pool held the submitter up.
    #[inline(always)]
    pub fn submit_request(&self, task: Task) -> bool {
        CONTEXT.set(Context::of(task));
        self.submit(task, |wait| wait())
    }

    /// `while_blocked` is given any wait for room in the pool, to run.
    #[inline(always)]
    pub fn submit(&self, task: Task, while_blocked: impl FnOnce(&dyn Fn())) -> bool {
        let index = self.shared.routes[usize::from(task.class())];
        let pool = &self.shared.pools[index];
        let is_own = self.pool == Some(index);
        let is_open = || pool.crew.phase() == Phase::Running;
        let accepted = match &pool.backend {
            _ if task.is_child() && pool.flooded.load(Ordering::Relaxed) => false,
            Backend::Ours(ours) => match ours.submit(task, &self.waiter) {
                Admission::Queued(_) => true,
                other => return self.admit_slowly(index, ours, task, other, while_blocked),
            },
            backend => {
                pool.backlog.push();
                let accepted = match backend {
                    Backend::Stealing(stealing) => self.push(index, stealing, task),
                    Backend::Rayon(rayon) => (is_own || is_open()) && rayon.spawn(task),
                    Backend::Tokio(tokio) => is_open() && tokio.spawn(task),
                    Backend::Ours(_) => false,
                };
                if !accepted {
                    pool.backlog.take(self.shard);
                }
                accepted
            }
        };
        if !accepted {
            self.drop_task(task, Fate::Refused(Refusal::Rejected));
        }
        false
    }

    #[inline(never)]
    fn admit_slowly(
        &self,
        index: usize,
        pool: &ThreadPool<Task>,
        task: Task,
        admission: Admission<Task, Waiter>,
        while_blocked: impl FnOnce(&dyn Fn()),
    ) -> bool {
        match admission {
            Admission::Queued(_) => {}
            Admission::QueuedAlone => _ = start_worker(&self.shared, index, None),
            Admission::Start if start_worker(&self.shared, index, Some(task)) => {}
            Admission::Start => self.drop_task(task, Fate::Refused(Refusal::Rejected)),
            Admission::Displaced(oldest) => {
                self.drop_task(oldest, Fate::Refused(Refusal::Discarded))
            }
            Admission::Refused(refusal) => self.drop_task(task, Fate::Refused(refusal)),
            Admission::CallerRuns => {
                self.run(index, task, Runner::Caller);
                return true;
            }
            Admission::Full => {
                while_blocked(&|| self.await_signal(Nanos::NEVER));
                if !self.waiter.is_signalled() {
                    pool.unblock(&self.waiter).inspect(|&task| self.drop_task(task, Fate::Unsent));
                }
                return true;
            }
        }
        false
    }

    #[inline(always)]
    fn push(&self, index: usize, pool: &StealingPool<Task>, task: Task) -> bool {
        let pushed = if self.pool == Some(index) {
            pool.push(task, true, self.local.borrow().as_ref())
        } else {
            pool.push(task, task.is_child(), None)
        };
        match pushed {
            Pushed::Queued => {}
            Pushed::Start(local) => start_thief(&self.shared, index, pool, local),
            Pushed::Refused => return false,
        }
        true
    }

    /// Runs a task that this worker took from a pool that does not count its own queue.
    #[inline(always)]
    pub fn run_queued(&self, task: Task) -> Nanos {
        let pool = self.pool.unwrap_or_default();
        self.shared.pools[pool].backlog.take(self.shard);
        self.run(pool, task, self.role())
    }

    #[inline(always)]
    fn role(&self) -> Runner {
        if self.pool == Some(0) && self.nesting.get() == 0 {
            Runner::Candidate
        } else {
            Runner::Other
        }
    }

    /// Returns how long the task took.
    #[inline(always)]
    fn run(&self, pool: usize, task: Task, runner: Runner) -> Nanos {
        let (spec, start) = (&self.shared.pools[pool].spec, self.now().max(task.due()));
        if runner != Runner::Caller {
            let is_stale =
                spec.is_stale(start - task.due()).then_some(Fate::Refused(Refusal::Discarded));
            if let Some(fate) = self.is_interrupted().then_some(Fate::LeftQueued).or(is_stale) {
                self.drop_task(task, fate);
                return Nanos::ZERO;
            }
        }
        let outer_context = CONTEXT.get();
        CONTEXT.set(spec.context.during(task, outer_context));
        let wrong_context = CONTEXT.get() != Context::of(task);
        self.nesting.update(|nesting| nesting + 1);
        let exit = self.perform_steps(task);
        self.nesting.update(|nesting| nesting - 1);
        CONTEXT.set(outer_context);
        // A task that was still running at the halt did not finish, whatever it did next.
        let now = self.now();
        let end = self.crew().last_moment(now);
        let (at, exit) = (end.max(start), if end < now { Exit::Interrupted } else { exit });
        let fate = Fate::Ran { exit, runner, wrong_context };
        self.shared.end(self.shard, Ending { task, fate, start, at });
        at - start
    }

    fn serve(&self, index: usize, pool: &ThreadPool<Task>, first: Option<Task>) {
        let next = |why| pool.next(&self.waiter, why, |time| self.rest(time), || self.retire());
        let mut task = first.or_else(|| next(Return::Woken));
        while let Some(current) = task {
            self.run(index, current, self.role());
            task = next(Return::Finished);
        }
    }

    fn steal(&self, pool: &StealingPool<Task>) {
        /// Below this, taking tasks one at a time would cost as much as running them.
        const TINY: Nanos = Nanos(500);
        // A worker in a join takes from the deques, so requests must then stay out of them.
        let has_joins = self.shared.plan.workload.has_joins();
        let (mut in_bulk, backoff) = (false, Backoff::new());
        loop {
            let task = self.local.borrow().as_ref().and_then(|local| pool.find(local, in_bulk));
            if let Some(task) = task {
                in_bulk = self.run_queued(task) < TINY && !has_joins;
                backoff.reset();
            } else if in_bulk && !backoff.is_completed() {
                backoff.snooze();
            } else {
                let (local, rest) = (&mut self.local.borrow_mut(), || self.rest(Nanos::NEVER));
                if !pool.idle(&self.waiter, local, rest, || self.retire()) {
                    return;
                }
            }
        }
    }
}

impl Drop for Seat {
    fn drop(&mut self) {
        self.crew().leave(self.badge);
    }
}

/// Starts a worker that our JDK-like pool has just counted, or takes the count back.
pub fn start_worker(shared: &Arc<Shared>, index: usize, first: Option<Task>) -> bool {
    let started = shared.start_worker(index, move |seat| {
        if let Backend::Ours(pool) = &seat.shared.pools[index].backend {
            seat.serve(index, pool, first);
        }
    });
    if !started && let Backend::Ours(pool) = &shared.pools[index].backend {
        pool.start_failed(first.is_some());
    }
    started
}

#[cold]
fn start_thief(shared: &Arc<Shared>, index: usize, pool: &StealingPool<Task>, local: Local<Task>) {
    // A thread that is refused must leave its deque behind.
    let parcel = Arc::new(Mutex::new(Some(local)));
    let delivered = parcel.clone();
    let started = shared.start_worker(index, move |seat| {
        seat.local.replace(lock(&delivered).take());
        if let Backend::Stealing(pool) = &seat.shared.pools[index].backend {
            seat.steal(pool);
        }
    });
    if !started && let Some(local) = lock(&parcel).take() {
        pool.start_failed(local);
    }
}
