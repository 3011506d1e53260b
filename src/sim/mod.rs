//! The engine in virtual time. One event loop serves every plan, and nothing reads the host.

mod agenda;
mod cpu;
mod effects;
mod ending;
mod load;
mod pools;
mod resources;
mod stealing;
mod thread;

use std::sync::Arc;

use agenda::{Agenda, Timer};
use cpu::Cpu;
use load::List;
use pools::SimPool;
use thread::{Id, State, Thread};

use crate::measure::{Progress, Recorder, ResourceMeter, Run, Watch, Window};
use crate::plan::{Plan, Pool, Via, limits};
use crate::policy::{Joins, Permits, Phase, SharedClock};
use crate::workload::{Caller, Nanos, Program};

/// Simulates one repeat of one candidate.
pub fn run(plan: &Plan, candidate: &Pool, repeat: u32, watch: &Watch) -> Run {
    let program = Arc::new(Program::new(&plan.workload, plan.seed, repeat));
    let mut sim = Sim::new(plan, candidate, &program);
    while sim.advance(EVENTS_BETWEEN_LOOKS) && !watch.is_interrupted() {
        watch.publish(sim.progress());
    }
    sim.finish()
}

const EVENTS_BETWEEN_LOOKS: u32 = 1 << 18;

struct Sim<'a> {
    plan: &'a Plan,
    program: &'a Program,
    now: Nanos,
    agenda: Agenda,
    caller: Caller,
    recorder: Recorder,

    /// The candidate, then the side pools.
    pools: Vec<SimPool>,
    routes: Vec<usize>,
    threads: Vec<Thread>,
    vacant: Vec<Id>,
    workers: u32,
    free_submitters: Vec<Id>,
    /// When a submitter last came back from running a task or from being blocked.
    stall_ended: Nanos,
    submitter_phase: Phase,
    /// The furthest phase of any pool, or of the submitters.
    furthest_phase: Phase,
    /// Some queue is near the limit of what is kept in memory.
    may_flood: bool,
    list: Option<List>,

    cpu: Cpu,
    lanes: Vec<SharedClock<Id>>,
    resources: Vec<(Permits<Id>, ResourceMeter)>,
    joins: Joins<Id>,
    /// Each counter's finished increments, and its value.
    counters: Vec<(u64, u64)>,

    /// The next event of the CPU, a lane or a lease. These move too often to keep in the agenda.
    next_shared: Nanos,
    /// The next end of a timeline interval, or step of a shutdown, or the end of the load.
    next_checkpoint: Nanos,
    longest_task: Nanos,
}

impl<'a> Sim<'a> {
    fn new(plan: &'a Plan, candidate: &'a Pool, program: &'a Arc<Program>) -> Self {
        let window = Window::of(&plan.workload);
        let resources = program.resources.iter();
        let mut sim = Self {
            plan,
            program,
            now: Nanos::ZERO,
            agenda: Agenda::default(),
            caller: Caller::new(program.clone()),
            recorder: Recorder::new(plan, candidate),
            pools: plan.pools_with(candidate).into_iter().map(|p| SimPool::new(plan, p)).collect(),
            routes: plan.routes(candidate),
            threads: (0..plan.submitters).map(|_| Thread::submitter()).collect(),
            vacant: Vec::new(),
            workers: 0,
            free_submitters: (0..plan.submitters as Id).collect(),
            stall_ended: Nanos::ZERO,
            submitter_phase: Phase::Running,
            furthest_phase: Phase::Running,
            may_flood: false,
            list: (plan.via == Via::Redis).then(|| List::new(window)),
            cpu: Cpu::new(&plan.machine, window),
            lanes: program.lanes.iter().map(|lane| SharedClock::new(&lane.speeds)).collect(),
            resources: resources
                .map(|resource| (Permits::new(resource.permits), ResourceMeter::new(window)))
                .collect(),
            joins: Joins::default(),
            counters: vec![(0, 0); plan.workload.counters.len()],
            next_shared: Nanos::NEVER,
            next_checkpoint: Nanos::ZERO,
            longest_task: Nanos::ZERO,
        };
        sim.prestart();
        sim
    }

    /// Handles up to this many events, and says whether the run goes on.
    /// At one instant, what frees a thread comes before what needs one.
    fn advance(&mut self, events: u32) -> bool {
        self.may_flood =
            self.pools.iter().any(|pool| pool.queued() + events as usize >= limits::QUEUED);
        for _ in 0..events {
            let mut other = self.next_checkpoint.min(self.next_shared);
            if self.now >= self.caller.end() {
                let Some(drain_end) = self.drain() else { return false };
                other = other.min(drain_end);
            }
            let (timer, send) = (self.agenda.next_time(), self.next_send());
            if timer <= send && timer <= other {
                self.now = timer;
                self.ring();
            } else if send < other {
                self.now = self.now.max(send);
                self.send();
            } else if self.next_shared == other {
                self.now = other;
                self.share();
            } else {
                self.now = self.now.max(other);
                if !self.checkpoint() {
                    return false;
                }
            }
        }
        true
    }

    #[inline(always)]
    fn ring(&mut self) {
        match self.agenda.pop() {
            Timer::Resume { id, serial } if self.threads[id].serial == serial => {
                self.resume(id);
            }
            Timer::Alarm { id } if self.threads[id].alarm == self.now => self.alarm(id),
            _ => {}
        }
    }

    /// A thread's wait is over, though a throttled container cannot run it yet.
    #[inline(always)]
    fn resume(&mut self, id: Id) {
        match self.cpu.throttled_until(self.now) {
            Some(period_end) => self.pause(id, State::Ready, period_end - self.now),
            None => self.drive_inline(id),
        }
    }

    /// The thread goes on after `time`, unless something resumes it first.
    #[inline(always)]
    fn pause(&mut self, id: Id, state: State, time: Nanos) {
        let thread = &mut self.threads[id];
        (thread.state, thread.serial) = (state, self.agenda.resume_at(self.now + time, id));
    }

    #[inline(always)]
    fn wake(&mut self, id: Id) {
        self.pause(id, State::Ready, self.plan.machine.wake);
    }

    /// The thread waits for another to wake it, or gives up at `deadline`.
    ///
    /// Most such waits end early. So that they do not fill the agenda, a thread keeps the alarm
    /// that it has if that is soon enough, and sets the next one when it rings.
    #[inline(always)]
    fn suspend(&mut self, id: Id, state: State, deadline: Nanos) {
        let thread = &mut self.threads[id];
        (thread.state, thread.deadline) = (state, deadline);
        if deadline < thread.alarm {
            thread.alarm = deadline;
            self.agenda.alarm_at(deadline, id);
        }
    }

    fn alarm(&mut self, id: Id) {
        let thread = &mut self.threads[id];
        thread.alarm = Nanos::NEVER;
        let (state, deadline) = (thread.state, thread.deadline);
        if matches!(state, State::Idle | State::Acquiring { .. } | State::Joining) {
            if deadline <= self.now { self.time_out(id) } else { self.suspend(id, state, deadline) }
        }
    }

    fn progress(&mut self) -> Progress {
        let pool = &self.pools[0];
        let mut progress = Progress::new(self.plan, &pool.spec, self.now, pool.queued());
        self.recorder.add_progress(&mut progress);
        progress
    }
}
