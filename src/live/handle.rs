//! One thread's membership of a run: whose thread it is, and how it is woken.

use std::cell::OnceCell;
use std::sync::{Arc, MutexGuard};

use super::backend::Waiter;
use super::calls::CallTracker;
use super::group::ThreadGroup;
use super::state::RunState;
use crate::measure::Recorder;
use crate::policy::{PoolId, PoolState};
use crate::workload::Nanos;

pub struct Handle {
    pub run: Arc<RunState>,
    pub waiter: Waiter,
    /// None for a submitter.
    pub pool: Option<PoolId>,
    /// Which recorder and which progress counter it uses, so that threads seldom share one.
    pub shard: usize,
    pub group: Arc<ThreadGroup>,
    call_tracker: OnceCell<CallTracker>,
    membership: usize,
}

impl Handle {
    /// For the calling thread. Workers have a `number` from 1, and other threads 0.
    pub fn new(run: Arc<RunState>, pool: Option<PoolId>, number: usize) -> Self {
        let (waiter, shard) = (Waiter::for_this_thread(), run.recorders.shard_of(number));
        let group = pool.map_or(&run.submitters, |pool| &run.pools[pool].workers).clone();
        let membership = group.add(waiter.clone());
        Self { run, waiter, pool, shard, group, call_tracker: OnceCell::new(), membership }
    }

    pub fn pool_state(&self) -> PoolState {
        self.group.pool_state()
    }

    pub fn now(&self) -> Nanos {
        self.run.clock.now()
    }

    pub fn recorder(&self) -> MutexGuard<'_, Recorder> {
        self.run.recorders.at(self.shard)
    }

    pub fn call_tracker(&self) -> &CallTracker {
        self.call_tracker.get_or_init(|| self.run.calls.functions.tracker())
    }

    /// Parks until `deadline` at the latest. Says false at once if that has passed.
    pub fn park(&self, deadline: Nanos) -> bool {
        self.run.clock.park_until(deadline)
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.group.remove(self.membership);
    }
}
