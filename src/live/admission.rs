//! Hands a task to its pool, and ends any task that does not get in.

use std::sync::atomic::Ordering;

use super::backend::{LocalQueue, Submission, Waiter};
use super::handle::Handle;
use crate::policy::{Context, Fate, PoolId, PoolState};
use crate::workload::Task;

/// `local` is this thread's own queue in the task's pool.
#[inline(always)]
pub fn submit<'a>(
    thread: &Handle,
    task: Task,
    context: Context,
    submitter: impl FnOnce() -> &'a Waiter,
    local: Option<&dyn LocalQueue>,
) -> Submission {
    let pool = &thread.run.pools[thread.run.routes[usize::from(task.class())]];
    let program = &thread.run.program;
    while program.workload.cancels
        && let Some(old) = pool.backend.take_oldest_if(&|old| task.due() >= program.cancels_at(old))
    {
        drop_task(thread, old, Fate::LeftQueued);
    }
    // The watchdog may be a little late to shut the pool down.
    let is_late = task.due() >= pool.shutdown.at;
    let pool_state = if is_late { PoolState::Draining } else { pool.workers.pool_state() };
    let is_flooded = pool.is_flooded.load(Ordering::Relaxed);
    let refusal = pool.rules.refuses(task, pool_state, local.is_some(), is_flooded);
    let submission = match (refusal, local) {
        (Some(refusal), _) => Submission::Dropped(task, refusal),
        (None, None) => pool.backend.submit(task, context, submitter()),
        (None, Some(local)) => local.push(task, context),
    };
    if let Submission::Dropped(task, refusal) = submission {
        let is_over = thread.pool_state() == PoolState::Halted;
        drop_task(thread, task, if is_over { Fate::Unsent } else { Fate::Refused(refusal) });
    }
    submission
}

/// A blocked submitter waits no longer. Says whether its task was still outside the pool.
pub fn withdraw(thread: &Handle, pool: PoolId, submitter: &Waiter) -> bool {
    let Some(task) = thread.run.pools[pool].backend.unblock(submitter) else { return false };
    drop_task(thread, task, Fate::Unsent);
    true
}

/// Ends a task that never ran.
pub fn drop_task(thread: &Handle, task: Task, fate: Fate) {
    let now = thread.group.last_moment(thread.now());
    thread.run.drop_task(thread.shard, task, fate, now);
}
