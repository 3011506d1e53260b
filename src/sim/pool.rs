//! One simulated pool, whichever kind of queue it has.

use std::collections::VecDeque;

use super::async_pool::AsyncPool;
use super::scheduler::{Actor, Scheduler};
use super::stealing::Deques;
use crate::plan::{Plan, Pool, Runtime};
use crate::policy::{Executor, PoolSize, PoolState, Refusal, Return, Rules, ShutdownSchedule};
use crate::workload::{Nanos, Task};

/// What keeps its queued tasks and idle workers. A plain tag is quicker to test than a packed one.
#[repr(u8)]
pub enum Backend {
    Executor(Executor<Task, Actor>),
    Stealing(Deques),
    Async(AsyncPool),
}

pub struct SimPool {
    pub rules: Rules,
    pub pool_state: PoolState,
    pub shutdown: ShutdownSchedule,
    pub workers: u32,
    pub backend: Backend,
    pub flood_limit: usize,
}

impl SimPool {
    pub fn new(plan: &Plan, pool: &Pool) -> Self {
        let rules = pool.rules;
        let backend = match (pool.kind.stealing(), pool.kind.row().runtime) {
            (Some(style), _) => Backend::Stealing(Deques::new(style, rules.max as usize)),
            (_, Runtime::VirtualThreads) => Backend::Async(AsyncPool::new(rules, false)),
            (_, Runtime::Tokio) => Backend::Async(AsyncPool::new(rules, true)),
            _ => Backend::Executor(Executor::new(rules)),
        };
        let (shutdown, flood_limit) = (plan.shutdown_of(pool), pool.kind.flood_limit());
        Self { rules, pool_state: PoolState::Running, shutdown, workers: 0, backend, flood_limit }
    }

    /// What admits its tasks, unless it admits them all.
    pub fn executor(&mut self) -> Option<&mut Executor<Task, Actor>> {
        match &mut self.backend {
            Backend::Executor(executor) => Some(executor),
            Backend::Async(pool) => Some(&mut pool.limit),
            Backend::Stealing(_) => None,
        }
    }

    /// The slot of one more worker to start before the first task.
    pub fn prestart(&mut self) -> Option<usize> {
        match &mut self.backend {
            Backend::Executor(executor) => executor.prestart().then_some(0),
            Backend::Stealing(deques) => deques.sleepers.prestart(),
            Backend::Async(_) => (self.workers < self.rules.core).then_some(self.workers as usize),
        }
    }

    pub fn size(&self, is_still: bool) -> PoolSize {
        match &self.backend {
            Backend::Executor(executor) => {
                PoolSize::of_threads(self.workers, executor.next_growth() != Nanos::NEVER)
            }
            Backend::Stealing(_) => PoolSize::of_threads(self.workers, false),
            Backend::Async(_) => PoolSize::of_carriers(self.workers, self.rules.max, is_still),
        }
    }

    pub fn queued(&self) -> usize {
        match &self.backend {
            Backend::Executor(executor) => executor.queued(),
            Backend::Stealing(deques) => deques.queued(),
            Backend::Async(pool) => pool.queued(),
        }
    }

    pub fn is_flooded(&self) -> bool {
        let kept = match &self.backend {
            Backend::Async(pool) => pool.limit.queued() + pool.limit.threads() as usize,
            _ => self.queued(),
        };
        kept >= self.flood_limit
    }

    pub fn take_queue_peak(&mut self) -> usize {
        match &mut self.backend {
            Backend::Executor(executor) => executor.take_queue_peak(),
            Backend::Stealing(deques) => deques.take_queue_peak(),
            Backend::Async(pool) => pool.take_queue_peak(),
        }
    }

    /// A task that an async pool has let in sees the pool's state for itself, when its turn comes.
    pub fn take_queue(&mut self) -> VecDeque<Task> {
        match &mut self.backend {
            Backend::Stealing(deques) => deques.take_queue(),
            _ => self.executor().map(Executor::take_queue).unwrap_or_default(),
        }
    }

    /// Returns the tasks of the submitters that were blocked, which are refused.
    pub fn shut_down(&mut self, scheduler: &mut Scheduler) -> Vec<(Task, Refusal)> {
        let (idle, refused) = match &mut self.backend {
            Backend::Stealing(deques) => {
                (deques.sleepers.shut_down().into_iter().map(Actor::Thread).collect(), Vec::new())
            }
            _ => self.executor().map(Executor::shut_down).unwrap_or_default(),
        };
        idle.into_iter().for_each(|worker| wake_worker(scheduler, worker));
        refused.iter().for_each(|(submitter, ..)| scheduler.wake(*submitter));
        refused.into_iter().map(|(_, task, refusal)| (task, refusal)).collect()
    }
}

#[inline(always)]
pub fn wake_worker(scheduler: &mut Scheduler, worker: Actor) {
    if let Actor::Thread(id) = worker {
        scheduler.threads[id].returning = Return::Woken;
        scheduler.wake_thread(id);
    } else {
        std::hint::cold_path();
        scheduler.wake(worker);
    }
}
