//! Carries out the pools' decisions on simulated threads.

use std::collections::VecDeque;

use super::stealing::Stealing;
use super::{Id, Sim, State, Thread};
use crate::measure::{Fate, Runner};
use crate::plan::{Plan, Pool, limits};
use crate::policy::{Admission, Assignment, Context, Executor, Phase, Refusal, Return};
use crate::workload::{Nanos, Task};

#[repr(u8)]
pub enum Model {
    Executor(Executor<Task, Id>),
    Stealing(Stealing),
}

/// What a thread does after it has submitted a task.
#[derive(PartialEq)]
pub enum Next {
    GoOn,
    RunIt,
    Wait,
}

pub struct SimPool {
    pub spec: Pool,
    pub model: Model,
    pub phase: Phase,
}

impl SimPool {
    pub fn new(plan: &Plan, spec: &Pool) -> Self {
        let model = if spec.kind.steals() {
            Model::Stealing(Stealing::new(spec, plan.workload.has_joins()))
        } else {
            Model::Executor(Executor::new(spec.rules))
        };
        Self { spec: spec.clone(), model, phase: Phase::Running }
    }

    #[inline(always)]
    pub fn queued(&self) -> usize {
        match &self.model {
            Model::Executor(pool) => pool.queued(),
            Model::Stealing(pool) => pool.queued(),
        }
    }

    pub fn take_queue_peak(&mut self) -> usize {
        match &mut self.model {
            Model::Executor(pool) => pool.take_queue_peak(),
            Model::Stealing(pool) => pool.take_queue_peak(),
        }
    }

    pub fn take_queue(&mut self) -> VecDeque<Task> {
        match &mut self.model {
            Model::Executor(pool) => pool.take_queue(),
            Model::Stealing(pool) => pool.take_queue(),
        }
    }
}

impl Sim<'_> {
    /// Prestarted workers are idle before the first task is due.
    pub(super) fn prestart(&mut self) {
        for pool in 0..self.pools.len() {
            while match &mut self.pools[pool].model {
                Model::Executor(model) => model.prestart(),
                Model::Stealing(model) => model.prestart(),
            } && let Some(id) = self.spawn(pool, None, Context::EMPTY)
            {
                self.drive(id);
            }
        }
    }

    #[inline(always)]
    pub(super) fn submit(&mut self, id: Id, task: Task) -> Next {
        let pool = self.routes[usize::from(task.class())];
        let admission = match &mut self.pools[pool].model {
            Model::Executor(model) => match model.submit(task) {
                Admission::Queued(None) => return Next::GoOn,
                other => other,
            },
            Model::Stealing(model) => {
                model.submit(task, (self.threads[id].pool == Some(pool)).then_some(id))
            }
        };
        self.carry_out(id, pool, task, admission)
    }

    #[inline(never)]
    fn carry_out(&mut self, id: Id, pool: usize, task: Task, how: Admission<Task, Id>) -> Next {
        if !task.is_child() {
            self.threads[id].context = Context::of(task);
        }
        match how {
            Admission::Queued(worker) => worker.into_iter().for_each(|id| self.wake_for_work(id)),
            Admission::Start => return self.start_worker(id, pool, Some(task)),
            Admission::QueuedAlone => return self.start_worker(id, pool, None),
            Admission::Displaced(oldest) => self.end(oldest, Fate::Refused(Refusal::Discarded)),
            Admission::Refused(refusal) => self.end(task, Fate::Refused(refusal)),
            Admission::CallerRuns => {
                self.threads[id].stalled = true;
                self.begin(id, pool, task, Runner::Caller);
                return Next::RunIt;
            }
            Admission::Full => {
                if let Model::Executor(model) = &mut self.pools[pool].model {
                    model.block(id, task);
                }
                self.threads[id].stalled = true;
                self.threads[id].state = State::Submitting { pool: pool as u32 };
                return Next::Wait;
            }
        }
        Next::GoOn
    }

    #[inline(always)]
    pub(super) fn wake_for_work(&mut self, id: Id) {
        let thread = &mut self.threads[id];
        if thread.state == State::Idle {
            thread.returning = Return::Woken;
        }
        self.wake(id);
    }

    fn start_worker(&mut self, creator: Id, pool: usize, first: Option<Task>) -> Next {
        let Some(worker) = self.spawn(pool, first, self.threads[creator].context) else {
            first.into_iter().for_each(|task| self.end(task, Fate::Refused(Refusal::Rejected)));
            return Next::GoOn;
        };
        for id in [worker, creator] {
            self.pause(id, State::Ready, self.plan.machine.thread_start);
        }
        Next::Wait
    }

    fn spawn(&mut self, pool: usize, first_task: Option<Task>, creator: Context) -> Option<Id> {
        if self.workers >= self.plan.machine.thread_limit {
            match &mut self.pools[pool].model {
                Model::Executor(model) => model.start_failed(first_task.is_some()),
                Model::Stealing(model) => model.start_failed(),
            }
            self.recorder.thread_refused();
            return None;
        }
        self.workers += 1;
        if pool == 0 {
            self.recorder.thread_started(self.now);
        }
        let id = self.vacant.pop().unwrap_or_else(|| {
            self.threads.push(Thread::submitter());
            self.threads.len() - 1
        });
        let thread = &mut self.threads[id];
        (thread.pool, thread.first_task) = (Some(pool), first_task);
        thread.context = self.pools[pool].spec.context.at_thread_start(creator);
        thread.returning = if first_task.is_some() { Return::Finished } else { Return::Woken };
        Some(id)
    }

    /// Gives a worker its next task. If there is none, it sleeps or exits, and this says false.
    #[inline(always)]
    pub(super) fn find_work(&mut self, id: Id, pool: usize) -> bool {
        let thread = &mut self.threads[id];
        if thread.first_task.is_none()
            && let Model::Executor(model) = &mut self.pools[pool].model
        {
            let assignment =
                model.next(&id, std::mem::replace(&mut thread.returning, Return::Finished));
            return self.assign(id, pool, assignment);
        }
        self.find_other_work(id, pool)
    }

    #[inline(never)]
    fn find_other_work(&mut self, id: Id, pool: usize) -> bool {
        let assignment = match (self.threads[id].first_task.take(), &mut self.pools[pool].model) {
            (None, Model::Stealing(model)) => model.next(id),
            (task, _) => task.map_or(Assignment::Exit, |task| Assignment::Run(task, None)),
        };
        self.assign(id, pool, assignment)
    }

    #[inline(always)]
    fn assign(&mut self, id: Id, pool: usize, assignment: Assignment<Task, Id>) -> bool {
        match assignment {
            Assignment::Run(task, unblocked) => {
                self.begin(
                    id,
                    pool,
                    task,
                    if pool == 0 { Runner::Candidate } else { Runner::Other },
                );
                if let Some(submitter) = unblocked {
                    self.wake(submitter);
                }
                return true;
            }
            Assignment::Idle(keep_alive) => self.suspend(id, State::Idle, self.now + keep_alive),
            Assignment::Exit => self.retire(id, pool),
        }
        false
    }

    fn retire(&mut self, id: Id, pool: usize) {
        self.threads[id].pool = None;
        self.suspend(id, State::Idle, Nanos::NEVER);
        self.vacant.push(id);
        self.workers -= 1;
        if pool == 0 {
            self.recorder.thread_exited(self.now);
        }
    }

    /// The pool of a waiting worker that could take on another task.
    pub(super) fn helping_pool(&mut self, id: Id) -> Option<&mut Stealing> {
        let thread = &self.threads[id];
        match &mut self.pools[thread.pool?].model {
            Model::Stealing(model) if thread.beneath.len() < limits::HELPING => Some(model),
            _ => None,
        }
    }
}
