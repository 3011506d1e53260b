//! Lists the simulated waits for other tasks, for finding a deadlock.

use super::scheduler::{Pending, Scheduler, State, TaskId};
use crate::policy::{Awaited, PoolId, Waiting};

fn awaited(scheduler: &Scheduler, id: TaskId) -> Option<Awaited> {
    let task = &scheduler.tasks[id];
    match (task.state, task.pending) {
        (State::Acquiring { resource, .. }, _) => Some(Awaited::Permit { resource }),
        (State::Joining, Some(Pending::Join { ticket, .. })) => Some(Awaited::Children(ticket)),
        (State::Submitting { pool }, _) => Some(Awaited::Room { pool }),
        _ => None,
    }
}

/// Whether nothing is about to go on, computing, sleeping or in a timed wait.
pub fn is_still(scheduler: &Scheduler) -> bool {
    let is_blocked =
        |id: TaskId| awaited(scheduler, id).is_some() && !scheduler.tasks[id].timer.has_deadline();
    let are_threads_still = scheduler.living_threads().all(|(_, thread)| match thread.task {
        Some(task) => is_blocked(task),
        None => thread.state != State::Ready,
    });
    let needs_another = |(id, _): (TaskId, PoolId)| {
        matches!(scheduler.tasks[id].state, State::Runnable { .. }) || is_blocked(id)
    };
    are_threads_still && scheduler.woken.is_empty() && scheduler.suspended().all(needs_another)
}

/// `expired` has a deadline that is no longer in the agenda.
pub fn blocked(scheduler: &Scheduler, expired: Option<TaskId>) -> Vec<Waiting> {
    let waiting = |id: TaskId, awaited, pool, async_pool| {
        let tasks = scheduler.stack(id).map(|task| task.running.cursor.clone()).collect();
        let is_timed = scheduler.tasks[id].timer.has_deadline() || expired == Some(id);
        Waiting { awaited, is_timed, tasks, pool, async_pool }
    };
    let on_threads = scheduler.living_threads().filter_map(|(_, thread)| {
        let (id, async_pool) = (thread.task?, thread.pool.filter(|_| thread.is_carrier));
        Some(waiting(id, awaited(scheduler, id)?, thread.pool, async_pool))
    });
    let mut all: Vec<_> = on_threads.collect();
    // Otherwise any task that only needs a thread gets one, and there can be millions of those.
    let is_any_pinned = all.iter().any(|task| task.async_pool.is_some());
    all.extend(scheduler.suspended().filter_map(|(id, pool)| {
        let State::Runnable { permit } = scheduler.tasks[id].state else {
            let thread = is_any_pinned.then_some(Awaited::Thread { pool, permit: None });
            return Some(waiting(id, awaited(scheduler, id).or(thread)?, None, Some(pool)));
        };
        is_any_pinned.then(|| waiting(id, Awaited::Thread { pool, permit }, None, Some(pool)))
    }));
    all
}
