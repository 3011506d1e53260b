//! One turn of a task on a thread that it will give up: from when it is taken up until it next waits.

use std::task::Waker;

use super::backend::Job;
use super::carrier::Carrier;
use super::suspended::SuspendedTask;
use super::task::{LiveTask, Stop};
use crate::policy::PoolId;
use crate::workload::Nanos;

/// Returns the longest that the task will now wait. None once it has ended.
pub fn take(carrier: &Carrier, pool: PoolId, job: &mut Job, waker: &Waker) -> Option<Nanos> {
    let (thread, suspended) = (&carrier.thread, &carrier.thread.run.pools[pool].suspended);
    let (began, pool_state) = (thread.now(), thread.pool_state());
    let (mut task, mut beneath) = match *job {
        Job::New(task) => (carrier.begin(task, false, began)?, Vec::new()),
        Job::Suspended(key) => {
            let SuspendedTask { mut task, beneath, since, until } = suspended.remove(key);
            // tokio's timers fire a millisecond late when its threads are idle.
            let timer = until + Nanos::millis(thread.run.pools[pool].is_tokio.into());
            let woken = task.woken_at().filter(|&woken| woken >= since).unwrap_or(timer);
            task.stopwatch.waited_for_thread(woken.min(began), began);
            (task, beneath)
        }
    };
    // A turn is progress, however short.
    drop(thread.run.activity.progress(thread.shard));
    let until = loop {
        task.wake_with(waker);
        match task.advance(thread, None, None) {
            Stop::Done(exit) => {
                let parent = beneath.pop();
                carrier.end(&mut task, exit, parent.is_none().then_some(began));
                task = parent?;
            }
            Stop::MustRun(child) => {
                let context = carrier.context.replace(task.running.context);
                let child = carrier.begin(child, true, thread.now());
                carrier.context.set(context);
                beneath.extend(child.map(|child| std::mem::replace(&mut task, child)));
            }
            Stop::Waits(until) => {
                let is_pinned = |it: &LiveTask| it.running.cursor.is_pinned(&thread.run.program);
                if !is_pinned(&task) && !beneath.iter().any(is_pinned) {
                    break until;
                }
                carrier.wait_pinned(&mut task, &beneath);
            }
        }
    };
    let since = thread.now();
    *job = Job::Suspended(
        suspended.insert(thread.shard, SuspendedTask { task, beneath, since, until }),
    );
    // A shutdown during this turn did not find it there.
    if thread.pool_state() != pool_state {
        waker.wake_by_ref();
    }
    thread.recorder().worked(pool, began, since);
    Some(if until == Nanos::NEVER { until } else { until - since })
}
