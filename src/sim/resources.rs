//! What simulated tasks compete for: the cores, permits and locks, and lanes of slowed sleeps.

use super::cpu::Cpu;
use super::scheduler::{Actor, Pending, Scheduler, SimTask, State, TaskId};
use crate::measure::{Occupancy, Recorder, Run, Window};
use crate::plan::Plan;
use crate::policy::{Permits, SharedClock};
use crate::workload::{Nanos, Program};

pub enum Request {
    First {
        lease: Option<Nanos>,
    },
    /// By a waiter that an unfair line has woken.
    Claim {
        since: Nanos,
    },
}

pub struct Resources<'a> {
    program: &'a Program,
    cpu: Cpu,
    lanes: Vec<SharedClock<TaskId>>,
    permits: Vec<(Permits<TaskId>, Occupancy)>,
    /// Some events may be those of a lane or a lease.
    has_others: bool,
    next_event: Nanos,
}

impl<'a> Resources<'a> {
    pub fn new(plan: &Plan, program: &'a Program) -> Self {
        let window = Window::of(&plan.workload);
        let permits = program.resources.iter().map(|it| Permits::new(it.permits, it.is_fair));
        Self {
            program,
            cpu: Cpu::new(&plan.machine, window),
            lanes: program.lanes.iter().map(|lane| SharedClock::new(&lane.speeds)).collect(),
            permits: permits.map(|permits| (permits, Occupancy::new(&plan.workload))).collect(),
            has_others: !program.lanes.is_empty() || !plan.workload.counters.is_empty(),
            next_event: Nanos::NEVER,
        }
    }

    /// The next event of the cores, a lane or a lease. These move too often to keep in the agenda.
    pub fn next_event(&self) -> Nanos {
        self.next_event
    }

    pub fn throttled_until(&self, now: Nanos) -> Option<Nanos> {
        self.cpu.throttled_until(now)
    }

    pub fn compute(&mut self, scheduler: &mut Scheduler, task: TaskId, work: Nanos) {
        let job = self.cpu.compute(scheduler.now, work, task);
        scheduler.tasks[task].state = State::Computing { job };
        self.plan_next_event();
    }

    pub fn sleep_in(
        &mut self,
        scheduler: &mut Scheduler,
        task: TaskId,
        lane: usize,
        time: Nanos,
        timeout: Nanos,
    ) {
        let job = self.lanes[lane].add(scheduler.now, time, task);
        scheduler.suspend(Actor::Task(task), State::InLane { lane, job }, scheduler.now + timeout);
        self.plan_next_event();
    }

    /// Says whether the task has its permit. If not, it waits.
    pub fn acquire(
        &mut self,
        scheduler: &mut Scheduler,
        recorder: &mut Recorder,
        task: TaskId,
        resource: usize,
        request: Request,
    ) -> bool {
        let now = scheduler.now;
        let (granted, since) = match request {
            Request::First { lease } => (self.permits[resource].0.acquire(&task, lease, now), now),
            Request::Claim { since } => (self.permits[resource].0.claim(&task), since),
        };
        if granted {
            recorder.waited(scheduler.tasks[task].running.cursor.task, resource, since..now, false);
            self.permit_moved(scheduler, recorder, resource, None);
        } else {
            let timeout = self.program.resources[resource].timeout.unwrap_or(Nanos::NEVER);
            let state = State::Acquiring { resource, since };
            scheduler.suspend(Actor::Task(task), state, since + timeout);
            self.note_occupancy(resource, now);
        }
        granted
    }

    pub fn release(
        &mut self,
        scheduler: &mut Scheduler,
        recorder: &mut Recorder,
        task: TaskId,
        resource: usize,
    ) {
        let next = self.permits[resource].0.release(&task, scheduler.now);
        self.permit_moved(scheduler, recorder, resource, next);
    }

    /// A task waits no longer for a core, a lane or a permit.
    pub fn withdraw(&mut self, now: Nanos, recorder: &mut Recorder, id: TaskId, task: &SimTask) {
        match task.state {
            State::Computing { job } => self.cpu.withdraw(now, job),
            State::InLane { lane, job } => self.lanes[lane].withdraw(job),
            State::Acquiring { resource, since } => {
                let timeout = self.program.resources[resource].timeout;
                let timed_out = timeout.is_some_and(|timeout| now - since >= timeout);
                recorder.waited(task.running.cursor.task, resource, since..now, timed_out);
                self.note_occupancy(resource, now);
                self.permits[resource].0.withdraw(&id);
            }
            _ => return,
        }
        self.plan_next_event();
    }

    /// A permit was taken or given back, and may have gone to a waiter.
    #[inline]
    fn permit_moved(
        &mut self,
        scheduler: &mut Scheduler,
        recorder: &mut Recorder,
        resource: usize,
        to: Option<TaskId>,
    ) {
        if let Some(id) = to
            && let State::Acquiring { since, .. } = scheduler.tasks[id].state
        {
            if self.program.resources[resource].is_fair {
                let task = scheduler.tasks[id].running.cursor.task;
                recorder.waited(task, resource, since..scheduler.now, false);
                scheduler.wake(Actor::Task(id));
            } else {
                // A request that is sent at this instant also needs a thread woken, and wins the tie.
                scheduler.tasks[id].pending = Some(Pending::Permit { resource, since });
                scheduler.pause(Actor::Task(id), State::Ready, scheduler.wake_time + Nanos(1));
            }
        }
        self.note_occupancy(resource, scheduler.now);
        if self.lanes.is_empty() && self.program.locked_counter(resource).is_none() {
            return;
        }
        for (lane, clock) in self.program.lanes.iter().zip(&mut self.lanes) {
            if lane.crowded_by.contains(&resource) {
                let share = self.program.share(lane, |other| self.permits[other].0.held());
                clock.set_share(scheduler.now, share);
            }
        }
        self.plan_next_event();
    }

    fn note_occupancy(&mut self, resource: usize, now: Nanos) {
        let (permits, occupancy) = &mut self.permits[resource];
        occupancy.set(now, permits.held(), permits.waiting());
    }

    /// Each lock, with when its holder loses it.
    fn leases(&self) -> impl Iterator<Item = (usize, Nanos)> {
        let locks = self.permits.iter().enumerate().skip(self.program.workload.resources.len());
        locks.map(|(resource, (lock, _))| (resource, lock.expiry()))
    }

    #[inline(always)]
    fn plan_next_event(&mut self) {
        self.next_event = self.cpu.next_event();
        if self.has_others {
            self.plan_others();
        }
    }

    #[inline(never)]
    fn plan_others(&mut self) {
        let lanes = self.lanes.iter().map(SharedClock::next_finish);
        let others = lanes.chain(self.leases().map(|(_, expiry)| expiry));
        self.next_event = others.fold(self.next_event, Nanos::min);
    }

    /// Handles [`Self::next_event`], and returns the task that can go on, if there is one.
    pub fn step(&mut self, scheduler: &mut Scheduler, recorder: &mut Recorder) -> Option<TaskId> {
        let now = scheduler.now;
        let finished = if self.cpu.next_event() <= now {
            self.cpu.step(now)
        } else if let Some(lane) = self.lanes.iter_mut().find(|lane| lane.next_finish() <= now) {
            lane.finish_first().inspect(|&task| scheduler.cancel(Actor::Task(task)))
        } else {
            let (lock, _) = self.leases().find(|(_, expiry)| *expiry <= now)?;
            let next = self.permits[lock].0.expire(now);
            self.permit_moved(scheduler, recorder, lock, next);
            None
        };
        self.plan_next_event();
        finished
    }

    /// Adds what was used of each to a run that ended at `end`.
    pub fn add_use(mut self, run: &mut Run, end: Nanos) {
        (run.cpu, run.throttled) = self.cpu.totals(end);
        run.cores.runnable_peak = self.cpu.runnable_peak;
        for (used, (_, occupancy)) in run.resources.iter_mut().zip(self.permits) {
            occupancy.finish(end, used);
        }
    }
}
