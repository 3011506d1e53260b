//! Hands a task to its pool, and does what the pool decides.

use super::pools::{Pushed, StealingPool, ThreadPool, Waiter};
use super::seat::Seat;
use super::shared::Backend;
use super::worker::{start_thief, start_worker};
use crate::measure::{Fate, Runner};
use crate::policy::{Admission, Phase, Refusal};
use crate::workload::{Nanos, Task};

impl Seat {
    /// Call before submitting these, for the pools that do not count their own queues.
    pub fn announce(&self, tasks: &[Task]) {
        let pools = self.shared.pools.iter().enumerate();
        for (index, pool) in pools.filter(|(_, pool)| !matches!(pool.backend, Backend::Ours(_))) {
            let is_bound_there =
                |task: &&Task| self.shared.routes[usize::from(task.class())] == index;
            pool.backlog.push(tasks.iter().filter(is_bound_there).count());
        }
    }

    /// Says whether the pool held this thread up.
    /// `while_blocked` is given any wait for room in the pool, to run.
    #[inline(always)]
    pub fn submit(&self, task: Task, while_blocked: impl FnOnce(&dyn Fn())) -> bool {
        let index = self.shared.routes[usize::from(task.class())];
        let pool = &self.shared.pools[index];
        let accepted = match &pool.backend {
            Backend::Ours(ours) => match ours.submit(task, &self.waiter) {
                Admission::Queued(_) => return false,
                other => return self.admit_slowly(index, ours, task, other, while_blocked),
            },
            Backend::Stealing(stealing) => self.push(index, stealing, task),
            Backend::Rayon(rayon) => rayon.spawn(task, self.pool == Some(index)),
            Backend::Tokio(tokio) => pool.crew.phase() == Phase::Running && tokio.spawn(task),
        };
        if !accepted {
            pool.backlog.take(self.shard, 1);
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
}
