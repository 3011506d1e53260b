//! Moves virtual time from each event to the next, until the run is over.

use super::interpreter::Interpreter;
use super::pool::SimPool;
use super::scheduler::{Actor, Event, TaskId};
use super::{shutdown, waits};
use crate::measure::Progress;
use crate::plan::{Plan, Pool};
use crate::policy::{Cycles, DeadlockFinder, PoolId};
use crate::workload::Nanos;

/// Work that is left after about a century is abandoned, well before the clock would overflow.
const END_OF_TIME: Nanos = Nanos(100 * Nanos::LONGEST.0);

pub struct EventLoop<'a> {
    plan: &'a Plan,
    pub interpreter: Interpreter<'a>,
    pub cycles: Cycles,
    /// The waits that have timed out, and at which of them to look for a cycle.
    timeouts: usize,
    next_look: usize,
}

impl<'a> EventLoop<'a> {
    pub fn new(plan: &'a Plan, interpreter: Interpreter<'a>) -> Self {
        let next_look = if plan.workload.may_wait_in_a_cycle() { 0 } else { usize::MAX };
        Self { plan, interpreter, cycles: Cycles::default(), timeouts: 0, next_look }
    }

    /// Handles up to this many events, and says whether the run goes on.
    /// At one instant, what frees a thread comes before what needs one.
    pub fn advance(&mut self, events: u32) -> bool {
        for _ in 0..events {
            let Interpreter { scheduler, pools, resources, submitters, .. } = &mut self.interpreter;
            if !scheduler.woken.is_empty() {
                pools.queue_woken(scheduler, None);
            }
            let (now, timer, shared) =
                (scheduler.now, scheduler.next_time(), resources.next_event());
            let mut other = pools.next_checkpoint.min(shared);
            let send = submitters.next_send(now, pools.is_any_flooded());
            if now >= submitters.caller.end() {
                let Some(drain_end) = self.drain() else { return false };
                other = other.min(drain_end);
            }
            let run = &mut self.interpreter;
            if timer <= send && timer <= other {
                match run.scheduler.next_event() {
                    Some(Event::Resume(actor)) => run.resume(actor),
                    Some(Event::Expire(actor)) => self.expire(actor),
                    None => {}
                }
            } else if send < other {
                run.scheduler.now = now.max(send);
                run.send();
            } else if shared == other {
                run.scheduler.now = other;
                if let Some(task) = run.resources.step(&mut run.scheduler, &mut run.recorder) {
                    run.resume(Actor::Task(task));
                }
            } else {
                run.scheduler.now = now.max(other);
                if !self.checkpoint() {
                    return false;
                }
            }
        }
        true
    }

    #[cold]
    fn expire(&mut self, actor: Actor) {
        if let Actor::Task(id) = actor {
            self.timeouts += 1;
            if self.timeouts > self.next_look && self.cycles.timed.is_empty() {
                self.look_for_cycles(Some(id));
                // A look costs as much as the tasks under way, so looks grow rarer.
                let tasks = self.interpreter.scheduler.tasks.len();
                self.next_look = self.timeouts + tasks.max(self.timeouts / 16);
            }
        }
        self.interpreter.expire(actor);
    }

    pub fn drain_end(&self) -> Nanos {
        self.plan.drain_end(self.interpreter.submitters.caller.end(), self.interpreter.longest_task)
    }

    /// Once the load has ended: when the drain ends, or none if nothing is left to do.
    #[cold]
    fn drain(&mut self) -> Option<Nanos> {
        let Interpreter { submitters, recorder, pools, .. } = &mut self.interpreter;
        recorder.load_ends(submitters.caller.end());
        if submitters.caller.next_due() == Nanos::NEVER {
            pools.census.load_ended();
            let (issued, ended) = recorder.traffic();
            if pools.all[PoolId::CANDIDATE]
                .pool_state
                .is_drained(issued - ended, submitters.listed())
            {
                return None;
            }
        }
        Some(self.drain_end())
    }

    /// Does what is due by the clock alone, and says whether the run goes on.
    #[cold]
    fn checkpoint(&mut self) -> bool {
        let (now, load_end) =
            (self.interpreter.scheduler.now, self.interpreter.submitters.caller.end());
        let next_interval = self.note_queue();
        let mut next_change = Nanos::NEVER;
        for pool in PoolId::all(self.interpreter.pools.all.len()) {
            let (pool_state, until) = self.interpreter.pools.all[pool].shutdown.state_at(now);
            if pool_state > self.interpreter.pools.all[pool].pool_state {
                if pool_state.drops_queue() {
                    self.look_for_cycles(None);
                }
                shutdown::shut_down(&mut self.interpreter, pool, pool_state);
            }
            let next_growth = self.interpreter.pools.grow(&mut self.interpreter.scheduler, pool);
            next_change = next_change.min(until).min(next_growth);
        }
        let next_load_end = if load_end > now { load_end } else { Nanos::NEVER };
        self.interpreter.pools.next_checkpoint = next_interval.min(next_load_end).min(next_change);
        let is_stuck =
            next_load_end == Nanos::NEVER && next_change == Nanos::NEVER && self.is_still();
        !is_stuck && now < self.drain_end().min(END_OF_TIME)
    }

    /// Returns when the timeline's interval ends.
    pub fn note_queue(&mut self) -> Nanos {
        let pools = &mut self.interpreter.pools;
        let peaks = pools.all.iter_mut().map(SimPool::take_queue_peak).collect();
        pools.census.queues_were(self.interpreter.scheduler.now, peaks)
    }

    pub fn is_still(&self) -> bool {
        let Interpreter { scheduler, pools, resources, submitters, .. } = &self.interpreter;
        submitters.next_send(scheduler.now, pools.is_any_flooded()) == Nanos::NEVER
            && resources.next_event() == Nanos::NEVER
            && waits::is_still(scheduler)
    }

    /// Call before anything that would break a deadlock by force.
    pub fn look_for_cycles(&mut self, expired: Option<TaskId>) {
        let Interpreter { program, scheduler, pools, joins, .. } = &self.interpreter;
        if self.cycles.deadlock.is_empty() {
            let is_still = expired.is_none() && self.is_still();
            let sizes = pools.all.iter().map(|pool| pool.size(is_still)).collect();
            let finder = DeadlockFinder { program, routes: &pools.routes, pools: sizes, joins };
            finder.look(waits::blocked(scheduler, expired), &mut self.cycles);
        }
    }

    pub fn progress(&mut self, candidate: &Pool) -> Progress {
        let Interpreter { scheduler, pools, recorder, .. } = &mut self.interpreter;
        let (completed, lost) = recorder.outcomes();
        let (threads, queued) =
            (pools.census.workers(PoolId::CANDIDATE), pools.all[PoolId::CANDIDATE].queued() as u64);
        let progress = Progress::new(self.plan, candidate, scheduler.now);
        Progress { completed, lost, threads, queued, ..progress }
    }
}
