//! The simulated threads and running tasks, and when each of them goes on.

pub use super::agenda::{Actor, Event, TaskId, ThreadId};
use super::agenda::{Agenda, Timer};
use crate::measure::{Cause, Stopwatch};
use crate::policy::{Context, PoolId, PoolState, Return, Running};
use crate::workload::{Nanos, Program, Task, Ticket};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum State {
    /// About to go on: starting, waking, starting a thread, or held by the quota.
    #[default]
    Ready,
    /// Computing or sleeping as this job of a shared clock.
    Computing {
        job: u32,
    },
    InLane {
        lane: usize,
        job: u32,
    },
    Sleeping,
    Acquiring {
        resource: usize,
        since: Nanos,
    },
    Joining,
    /// Blocked by a full pool.
    Submitting {
        pool: PoolId,
    },
    /// A thread with nothing to do. While it has a task, only the task's state counts.
    Idle,
    /// A task whose thread runs another, as its caller or to help while it waits.
    SetAside,
    /// Its wait is over, but the timer that says so is late.
    Overdue,
    /// It can go on, and needs a thread again. It may have been handed a permit.
    Runnable {
        permit: Option<usize>,
    },
    Ended,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Location {
    Thread(ThreadId),
    /// It has given up its thread in this pool.
    Suspended(PoolId),
}

/// What a task must settle before its next effect.
#[derive(Clone, Copy)]
pub enum Pending {
    Join {
        ticket: Ticket,
        deadline: Nanos,
    },
    /// It was woken to ask again for a permit that is not handed on fairly.
    Permit {
        resource: usize,
        since: Nanos,
    },
}

pub struct SimTask {
    pub running: Running,
    pub state: State,
    pub timer: Timer,
    pub location: Location,
    /// The task that its thread set aside for it, and how many lie beneath in all.
    pub beneath: Option<TaskId>,
    pub nesting: usize,
    pub pending: Option<Pending>,
    /// It stays with the slot, which spares each task an allocation.
    pub stopwatch: Stopwatch,
}

pub struct Thread {
    pub state: State,
    pub timer: Timer,
    pub task: Option<TaskId>,
    /// None for a submitter.
    pub pool: Option<PoolId>,
    /// Its pool's; a submitter runs until the end.
    pub pool_state: PoolState,
    /// Its number in a stealing pool, or among carriers.
    pub slot: usize,
    /// Its tasks give it up while they wait.
    pub is_carrier: bool,
    /// A carrier's last task has not given it up, so that task's place in the pool is to be freed.
    pub has_place: bool,
    pub context: Context,
    pub first_task: Option<Box<Task>>,
    /// What a worker will tell its pool when it next asks for work.
    pub returning: Return,
    /// Since when a worker has had one task after another.
    pub busy_since: Nanos,
    /// A submitter has run a task or been blocked since it was last free.
    pub stalled: bool,
}

impl SimTask {
    /// It has given up its thread, and can go on as soon as it has one again.
    pub fn become_runnable(&mut self, permit: Option<usize>, now: Nanos) {
        self.state = State::Runnable { permit };
        self.stopwatch.switch(Cause::Queue, now);
    }
}

impl Thread {
    pub const SUBMITTER: Self = Self {
        state: State::Idle,
        timer: Timer::UNSET,
        task: None,
        pool: None,
        pool_state: PoolState::Running,
        slot: 0,
        is_carrier: false,
        has_place: false,
        context: Context::EMPTY,
        first_task: None,
        returning: Return::Finished,
        busy_since: Nanos::ZERO,
        stalled: false,
    };
}

pub struct Scheduler {
    pub now: Nanos,
    /// A slot of either stays when its owner has ended, which a slab would not allow.
    pub threads: Vec<Thread>,
    pub tasks: Vec<SimTask>,
    vacant_threads: Vec<ThreadId>,
    vacant: Vec<TaskId>,
    /// Suspended tasks that have just been woken, and are not yet in their pools' queues.
    pub woken: Vec<TaskId>,
    agenda: Agenda,
    /// How long a sleeping thread takes to answer.
    pub wake_time: Nanos,
}

impl Scheduler {
    pub fn new(wake_time: Nanos) -> Self {
        let (threads, tasks, vacant_threads, vacant, woken) = <_>::default();
        Self {
            now: Nanos::ZERO,
            threads,
            tasks,
            vacant_threads,
            vacant,
            woken,
            agenda: Agenda::new(),
            wake_time,
        }
    }

    pub fn add_thread(&mut self, thread: Thread) -> ThreadId {
        let Some(id) = self.vacant_threads.pop() else {
            self.threads.push(thread);
            return self.threads.len() - 1;
        };
        self.threads[id] = Thread { timer: self.threads[id].timer, ..thread };
        id
    }

    pub fn remove_thread(&mut self, id: ThreadId) {
        self.threads[id].state = State::Ended;
        self.vacant_threads.push(id);
    }

    pub fn living_threads(&self) -> impl Iterator<Item = (ThreadId, &Thread)> {
        self.threads.iter().enumerate().filter(|(_, thread)| thread.state != State::Ended)
    }

    /// Puts a task on a thread, above any that it has.
    #[inline(always)]
    pub fn add_task(&mut self, running: Running, thread: ThreadId) -> TaskId {
        let id = self.vacant.pop().unwrap_or_else(|| self.add_slot());
        let (beneath, mut nesting) = (self.threads[thread].task.replace(id), 0);
        if let Some(outer) = beneath.map(|outer| &mut self.tasks[outer]) {
            (outer.state, nesting) = (State::SetAside, outer.nesting + 1);
        }
        let task = &mut self.tasks[id];
        (task.running, task.state, task.location) =
            (running, State::Ready, Location::Thread(thread));
        (task.beneath, task.nesting, task.pending) = (beneath, nesting, None);
        id
    }

    #[cold]
    fn add_slot(&mut self) -> TaskId {
        let (running, state, beneath, nesting, pending, stopwatch) = <_>::default();
        let (location, timer) = (Location::Thread(0), Timer::UNSET);
        self.tasks.push(SimTask {
            running,
            state,
            timer,
            location,
            beneath,
            nesting,
            pending,
            stopwatch,
        });
        self.tasks.len() - 1
    }

    /// The thread goes back to any task that was set aside for it.
    pub fn remove_task(&mut self, id: TaskId, thread: ThreadId) {
        let beneath = self.tasks[id].beneath;
        (self.tasks[id].state, self.threads[thread].task) = (State::Ended, beneath);
        if let Some(outer) = beneath {
            self.tasks[outer].location = Location::Thread(thread);
        }
        self.vacant.push(id);
    }

    /// A task, and then those that were set aside for it.
    pub fn stack(&self, top: TaskId) -> impl Iterator<Item = &SimTask> {
        let beneath = |task: &&SimTask| task.beneath.map(|outer| &self.tasks[outer]);
        std::iter::successors(Some(&self.tasks[top]), beneath)
    }

    /// A carrier's task has begun to wait. Says whether it gives the carrier up.
    #[inline(never)]
    pub fn suspend_task(&mut self, id: TaskId, carrier: ThreadId, program: &Program) -> bool {
        let is_working = matches!(self.tasks[id].state, State::Computing { .. } | State::Ready);
        let keeps = is_working || self.stack(id).any(|task| task.running.cursor.is_pinned(program));
        let carrier = &mut self.threads[carrier];
        if let Some(pool) = carrier.pool.filter(|_| !keeps) {
            (carrier.task, carrier.has_place) = (None, false);
            self.tasks[id].location = Location::Suspended(pool);
        }
        !keeps
    }

    pub fn resume_task(&mut self, id: TaskId, carrier: ThreadId) {
        (self.tasks[id].state, self.tasks[id].location) = (State::Ready, Location::Thread(carrier));
        self.threads[carrier].task = Some(id);
    }

    /// The tasks that have given up their threads, each with its pool.
    pub fn suspended(&self) -> impl Iterator<Item = (TaskId, PoolId)> {
        self.tasks.iter().enumerate().filter_map(|(id, task)| match (task.state, task.location) {
            (State::SetAside | State::Ended, _) | (_, Location::Thread(_)) => None,
            (_, Location::Suspended(pool)) => Some((id, pool)),
        })
    }

    pub fn location_of(&self, actor: Actor) -> Location {
        match actor {
            Actor::Thread(id) => Location::Thread(id),
            Actor::Task(id) => self.tasks[id].location,
        }
    }

    /// Whoever acts on this thread now.
    pub fn actor_on(&self, thread: ThreadId) -> Actor {
        self.threads[thread].task.map_or(Actor::Thread(thread), Actor::Task)
    }

    /// A submitter has the context of the `request` that it is sending.
    pub fn context_on(&self, thread: ThreadId, request: Task) -> Context {
        match self.threads[thread] {
            Thread { task: Some(task), .. } => self.tasks[task].running.context,
            Thread { pool: None, .. } => Context::of(request),
            Thread { context, .. } => context,
        }
    }

    #[inline(always)]
    fn parts_of(&mut self, actor: Actor) -> (&mut State, &mut Timer, &mut Agenda) {
        let (state, timer) = match actor {
            Actor::Thread(id) => {
                let Thread { state, timer, .. } = &mut self.threads[id];
                (state, timer)
            }
            Actor::Task(id) => {
                let SimTask { state, timer, .. } = &mut self.tasks[id];
                (state, timer)
            }
        };
        (state, timer, &mut self.agenda)
    }

    pub fn state(&mut self, actor: Actor) -> &mut State {
        self.parts_of(actor).0
    }

    /// It goes on after `time`, unless something resumes it first.
    #[inline(always)]
    pub fn pause(&mut self, actor: Actor, state: State, time: Nanos) {
        let (until, (own, timer, agenda)) = (self.now + time, self.parts_of(actor));
        *own = state;
        agenda.resume_at(actor, timer, until);
    }

    #[inline(always)]
    pub fn wake_thread(&mut self, id: ThreadId) {
        self.pause(Actor::Thread(id), State::Ready, self.wake_time);
    }

    pub fn wake(&mut self, actor: Actor) {
        match (actor, self.location_of(actor)) {
            (Actor::Task(id), Location::Suspended(_)) => {
                let permit = match self.tasks[id].state {
                    State::Acquiring { resource, .. } => Some(resource),
                    _ => None,
                };
                self.cancel(actor);
                self.tasks[id].become_runnable(permit, self.now);
                self.woken.push(id);
            }
            _ => self.pause(actor, State::Ready, self.wake_time),
        }
    }

    /// It waits for another to wake it, or gives up at `deadline`, or when it is cancelled.
    #[inline(always)]
    pub fn suspend(&mut self, actor: Actor, state: State, deadline: Nanos) {
        let deadline = match actor {
            Actor::Task(id) => deadline.min(self.tasks[id].running.deadline).max(self.now),
            Actor::Thread(_) => deadline,
        };
        let (own, timer, agenda) = self.parts_of(actor);
        *own = state;
        agenda.expire_at(actor, timer, deadline);
    }

    /// It goes on at once, and any timer that it had is void.
    pub fn cancel(&mut self, actor: Actor) {
        let (state, timer, agenda) = self.parts_of(actor);
        *state = State::Ready;
        agenda.cancel(timer);
    }

    pub fn next_time(&self) -> Nanos {
        self.agenda.next_time()
    }

    /// Moves the time on to the next timer.
    #[inline(always)]
    pub fn next_event(&mut self) -> Option<Event> {
        let (now, entry) = (self.agenda.next_time(), self.agenda.pop()?);
        self.now = now;
        let (_, timer, agenda) = self.parts_of(entry.actor());
        agenda.event(entry, timer, now)
    }
}
