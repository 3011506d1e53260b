//! The threads that hand requests to the pools, each in its role.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::admission;
use super::backend::{Submission, lock};
use super::carrier::Carrier;
use super::error::Error;
use super::handle::Handle;
use super::os;
use super::pacer::Pacer;
use super::redis::List;
use super::state::RunState;
use super::tuning::Tuning;
use crate::plan::limits;
use crate::policy::{Context, PoolId, PoolState};
use crate::workload::{Nanos, Task};

/// How late a task must be before the backup takes it.
const BACKUP_AFTER: Nanos = Nanos::micros(400);
/// How often a thread looks again at a queue or a list that is at the limit.
const FLOOD_POLL: Nanos = Nanos::millis(1);

pub struct Submitters {
    pub pacer: Pacer,
    /// With `via = "redis"`, a producer pushes due requests here, and the submitters pop them.
    pub list: Option<List>,
    tuning: Tuning,
    /// Held by the one submitter that waits for the next request. The others wait for this.
    turn: Mutex<()>,
    /// With a backup, held by whichever of the two is submitting.
    submitting: Mutex<()>,
}

type Role = (&'static str, fn(&Submitters, &Carrier));

impl Submitters {
    pub fn new(tuning: Tuning, list: Option<List>) -> Self {
        let pacer = Pacer::new(tuning.has_spare_core);
        Self { pacer, list, tuning, turn: Mutex::new(()), submitting: Mutex::new(()) }
    }

    /// Starts their threads. The last starts the clock, so that it is awake for the first task.
    pub fn start(self: &Arc<Self>, run: &Arc<RunState>, count: u32) -> Result<(), Error> {
        let mut roles: Vec<Role> = Vec::new();
        roles.extend(self.tuning.has_backup.then_some::<Role>(("backup", Self::backup)));
        roles.resize(roles.len() + count as usize, ("submitter", Self::take_turns));
        roles.extend(self.list.as_ref().map(|_| -> Role { ("producer", Self::produce) }));
        for (left, (name, role)) in (0..roles.len()).rev().zip(roles) {
            let (this, its_run) = (self.clone(), run.clone());
            let life = move || {
                let carrier = Carrier::new(Handle::new(its_run, None, 0), Context::EMPTY);
                this.await_start(&carrier.thread, left == 0);
                role(&this, &carrier);
            };
            let spawned = run.threads.spawn(name.into(), self.tuning.stack_size, life);
            spawned.map_err(|error| Error::ThreadRefused(error.into()))?;
        }
        Ok(())
    }

    fn await_start(&self, thread: &Handle, starts_clock: bool) {
        if self.tuning.favours_pacer {
            os::favour_this_thread();
        }
        if starts_clock {
            // Prestarted workers should be asleep before the first task, as in a server that is up.
            if thread.run.pools.iter().any(|pool| pool.rules.prestart) {
                std::thread::sleep(Duration::from_millis(10));
            }
            thread.run.clock.start();
            thread.run.submitters.wake_all();
        }
        while !thread.run.clock.is_running() && thread.pool_state() != PoolState::Halted {
            std::thread::park();
        }
    }

    /// A submitter's whole life.
    fn take_turns(&self, carrier: &Carrier) {
        let mut tasks = Vec::new();
        while self.fetch(&carrier.thread, &mut tasks) {
            let _alone = self.tuning.has_backup.then(|| lock(&self.submitting));
            self.submit_all(carrier, &mut tasks);
        }
    }

    /// Says false when there will be no more.
    fn fetch(&self, thread: &Handle, tasks: &mut Vec<Task>) -> bool {
        let (_turn, most) = (lock(&self.turn), self.tuning.batch);
        let Some(list) = &self.list else { return self.pacer.await_due(thread, tasks, most) };
        thread.run.pools[PoolId::CANDIDATE].workers.pool_state().consumes_list()
            && (list.pop(tasks, most, &thread.run.clock))
                .map_err(|fault| thread.run.fault.set(fault.into()))
                .is_ok()
    }

    /// When workers want every core, the kernel now and then passes a waking thread over for some
    /// milliseconds. It seldom does so to two, so this one covers for the submitter.
    fn backup(&self, carrier: &Carrier) {
        let (thread, mut tasks) = (&carrier.thread, Vec::new());
        while thread.pool_state() != PoolState::Halted {
            let due = thread.run.callers.lock().next_due();
            if thread.park(due + BACKUP_AFTER) {
                continue;
            }
            let Ok(_alone) = self.submitting.try_lock() else {
                thread.park(thread.now() + BACKUP_AFTER);
                continue;
            };
            let (now, most) = (thread.now(), self.tuning.batch);
            self.pacer.take_due(thread, &mut thread.run.callers.lock(), now, &mut tasks, most);
            self.submit_all(carrier, &mut tasks);
        }
    }

    fn produce(&self, Carrier { thread, .. }: &Carrier) {
        let (Some(list), mut tasks) = (&self.list, Vec::new()) else { return };
        while self.pacer.await_due(thread, &mut tasks, List::BATCH) {
            if let Err(fault) = list.push(&tasks, thread.now()) {
                return thread.run.fault.set(fault.into());
            }
            tasks.clear();
            wait_while(thread, || list.depth() >= limits::QUEUED);
        }
    }

    fn submit_all(&self, carrier: &Carrier, tasks: &mut Vec<Task>) {
        let (thread, pools) = (&carrier.thread, &carrier.thread.run.pools);
        let (mut was_stalled, mut was_held_up) = (false, false);
        for task in tasks.drain(..) {
            let submission = submit(carrier, task);
            was_stalled |= matches!(submission, Submission::CallerRuns | Submission::Full);
            was_held_up |= submission == Submission::Started;
        }
        pools.iter().for_each(|pool| pool.backend.note_queue());
        was_held_up |=
            wait_while(thread, || pools.iter().any(|pool| pool.is_flooded.load(Ordering::Relaxed)));
        // Behind a list, the producer is never the one held up.
        if (was_held_up || was_stalled) && self.list.is_none() {
            self.pacer.held_up(thread.group.last_moment(thread.now()), was_stalled);
        }
    }
}

/// Submits a request as its caller would, and does what the pool leaves to the caller.
fn submit(carrier: &Carrier, task: Task) -> Submission {
    let (thread, context) = (&carrier.thread, Context::of(task));
    let submission = admission::submit(thread, task, context, || &thread.waiter, None);
    if submission == Submission::CallerRuns {
        carrier.context.set(context);
        carrier.run(task, true, None);
    } else if submission == Submission::Full {
        while !thread.waiter.is_signalled() && thread.pool_state() != PoolState::Halted {
            std::thread::park();
        }
        if !thread.waiter.is_signalled() {
            let pool = thread.run.routes[usize::from(task.class())];
            admission::withdraw(thread, pool, &thread.waiter);
        }
    }
    submission
}

/// Says whether it had to wait.
fn wait_while(thread: &Handle, is_full: impl Fn() -> bool) -> bool {
    let mut waited = false;
    while is_full() && thread.pool_state() != PoolState::Halted {
        waited |= thread.park(thread.now() + FLOOD_POLL);
    }
    waited
}
