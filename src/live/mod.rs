//! The engine on real threads. This sets a run up, takes it down, and collects what it measured.

mod activity;
mod admission;
mod alarm;
mod backend;
mod calibration;
mod call;
mod callers;
mod calls;
mod carrier;
mod clock;
mod completion;
mod counters;
mod cpu_meter;
mod error;
mod group;
mod handle;
mod joins;
mod os;
mod pacer;
mod recorders;
mod redis;
mod resources;
mod state;
mod submitters;
mod suspended;
mod task;
mod task_count;
mod threads;
mod tuning;
mod turn;
mod watchdog;
mod workers;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex};
use std::time::Duration;

pub use backend::Executor;
use backend::lock;
use calibration::Calibration;
use calls::Calls;
pub use calls::{Action, Bindings, Endpoint, kill_commands};
use clock::Clock;
pub use error::Error;
use group::ThreadGroup;
pub use os::{has_part_core, host};
pub use redis::Server;
use redis::{List, Store};
use state::{LivePool, RunState};
use submitters::Submitters;
use tuning::Tuning;
use watchdog::{Observed, Watchdog};
use workers::{PoolSpawner, WorkerSettings};

use crate::measure::{Census, CounterTally, Monitor, Occupancy, Recorder, Run, describe_cycles};
use crate::plan::{Kind, Plan, Pool, Via};
use crate::policy::{Ending, Fate, PoolId, PoolState};
use crate::workload::{Caller, Nanos, Program};

/// Halted threads that get no nearer to their exit for this long are left behind.
const PATIENCE: Duration = Duration::from_secs(10);
/// The same for a run that calls functions, after an interrupt or once they have had their time.
const SHORT_PATIENCE: Duration = Duration::from_secs(1);

/// What the runs of one repeat share.
pub struct Repeat<'a> {
    number: u32,
    calibration: Calibration,
    server: Option<&'a Server>,
    bindings: &'a Bindings,
}

impl<'a> Repeat<'a> {
    /// Calibrates anew. One calibration for all repeats would bias them all alike, where no
    /// comparison could see it.
    pub fn new(
        mut plans: impl Iterator<Item = &'a Plan>,
        number: u32,
        server: Option<&'a Server>,
        bindings: &'a Bindings,
    ) -> Self {
        let computes = plans.any(tuning::computes);
        let calibration = if computes { Calibration::measure() } else { Calibration::UNUSED };
        Self { number, calibration, server, bindings }
    }
}

/// Measures one repeat of one candidate. Its threads are gone when this returns.
pub fn run(
    plan: &Plan,
    candidate: &Pool,
    repeat: &Repeat,
    monitor: &Monitor,
) -> Result<Run, Error> {
    // A thread of its own, because the run's threads inherit its CPUs and timer settings.
    std::thread::scope(|scope| {
        let builder = std::thread::Builder::new().name("watchdog".into());
        let watchdog = builder.spawn_scoped(scope, || measure(plan, candidate, repeat, monitor));
        let watchdog = watchdog.map_err(|error| Error::ThreadRefused(error.into()))?;
        watchdog.join().unwrap_or(Err(Error::Panicked))
    })
}

fn measure(
    plan: &Plan,
    candidate: &Pool,
    repeat: &Repeat,
    monitor: &Monitor,
) -> Result<Run, Error> {
    let cores = plan.machine.cores;
    if cores < host().cores {
        os::restrict_to_cores(cores).map_err(|error| Error::Cores(cores, error.into()))?;
    }
    os::sharpen_timers();
    os::favour_this_thread();
    let (pools, has_list) = (plan.pools_with(candidate), plan.via == Via::Redis);
    let server = repeat.server.filter(|_| has_list || !plan.workload.counters.is_empty());
    let store = server.map(|server| Store::open(server, plan)).transpose()?;
    let list = store.as_ref().filter(|_| has_list).map(|it| List::open(it, plan)).transpose()?;
    let tuning = Tuning::of(plan, &pools);
    let submitters = Arc::new(Submitters::new(tuning, list));
    let calls = Calls::open(&plan.workload, repeat.bindings)?;
    let run = new_state(plan, candidate, repeat, tuning, store, calls);

    let watchdog = Watchdog { plan, pools, run: &run, submitters: &submitters, monitor };
    let start_and_watch = || {
        for (pool, Pool { name, .. }) in run.pools.iter().zip(&watchdog.pools) {
            pool.backend.open().map_err(|error| Error::PoolStart(name.clone(), error.into()))?;
        }
        submitters.start(&run, plan.submitters)?;
        Ok(watchdog.watch())
    };
    // The threads are halted even if a pool fails to start, or panics.
    let observed = catch_unwind(AssertUnwindSafe(start_and_watch)).unwrap_or(Err(Error::Panicked));
    let (end, is_stuck) =
        observed.as_ref().map_or((Nanos::ZERO, false), |it| (it.end, it.is_stuck));
    let occupancies = run.resources.occupancies();
    let is_hurried =
        run.calls.functions.is_any_running(Nanos::ZERO) && (is_stuck || monitor.is_interrupted());
    let halted = halt(&run, end, is_stuck, if is_hurried { SHORT_PATIENCE } else { PATIENCE });
    run.calls.close();
    let observed = observed?;
    run.fault.check()?;
    if !monitor.is_interrupted() {
        run.calls.check_any_worked()?;
    }
    collect(&watchdog, observed, occupancies, halted)
}

fn new_state(
    plan: &Plan,
    candidate: &Pool,
    repeat: &Repeat,
    tuning: Tuning,
    store: Option<Store>,
    calls: Calls,
) -> Arc<RunState> {
    let program = Arc::new(Program::new(&plan.workload, plan.seed, repeat.number));
    let room = os::thread_room(tuning.stack_size).saturating_sub(plan.submitters as usize);
    let settings = Arc::new(WorkerSettings {
        stack_size: tuning.stack_size,
        limit: room.min(plan.machine.thread_limit as usize),
        yields_to_pacer: tuning.lowers_workers,
        alive: 0.into(),
        ever_started: 0.into(),
    });
    let (pools, recorder) = (plan.pools_with(candidate), Recorder::new(plan, candidate, &program));
    let fault = Arc::default();
    Arc::new_cyclic(|run| {
        let live_pool = |(id, pool): (PoolId, &&Pool)| {
            let spawner = PoolSpawner::new(run.clone(), id, &pool.name, settings.clone());
            let backend = backend::new(pool, Arc::new(spawner), &repeat.bindings.executors);
            LivePool {
                rules: pool.rules,
                shutdown: plan.shutdown_of(pool),
                backend,
                workers: ThreadGroup::new(tuning.makes_requests).into(),
                suspended: <_>::default(),
                task_count: <_>::default(),
                is_flooded: false.into(),
                is_tokio: pool.kind == Kind::Tokio,
            }
        };
        RunState {
            clock: Clock::stopped(),
            calibration: repeat.calibration,
            pools: PoolId::all(pools.len()).zip(&pools).map(live_pool).collect(),
            routes: candidate.routes.clone(),
            submitters: ThreadGroup::new(tuning.makes_requests).into(),
            threads: threads::Threads::new(Arc::clone(&fault)),
            fault,
            callers: callers::Callers::new(Caller::new(program.clone())).into(),
            joins: <_>::default(),
            resources: resources::Resources::new(program.clone()),
            counters: counters::Counters::new(plan.workload.counters.len(), store),
            recorders: recorders::Recorders::new(&recorder, plan.machine.cores),
            census: Mutex::new(Census::new(plan)),
            computing: <_>::default(),
            activity: <_>::default(),
            calls,
            program,
        }
    })
}

/// Halts every thread, and waits until each task has ended and each thread has gone.
fn halt(run: &RunState, end: Nanos, is_stuck: bool, patience: Duration) -> Result<(), Error> {
    lock(&run.census).stop(end);
    let mut caller = run.callers.lock();
    caller.run_ended(end, is_stuck);
    run.recorders.each().for_each(|mut recorder| recorder.load_ends(caller.end()));
    drop(caller);
    let groups = || [&run.submitters].into_iter().chain(run.pools.iter().map(|pool| &pool.workers));
    groups().for_each(|group| group.enter(PoolState::Halted, end));
    run.callers.wake_all();
    run.submitters.wake_all();
    run.pools.iter().for_each(LivePool::wake_all);
    run.threads.await_exit(patience, || {
        // Not while a submitter is blocked: its task would count as refused, and not as unsent.
        if run.submitters.size() == 0 {
            run.pools.iter().for_each(|pool| watchdog::close(run, pool, end));
        }
        run.pools.iter().map(|pool| pool.backend.queue_lengths().0 + pool.suspended.len()).sum()
    })
}

fn collect(
    watchdog: &Watchdog,
    observed: Observed,
    occupancies: Vec<Occupancy>,
    halted: Result<(), Error>,
) -> Result<Run, Error> {
    let (&Watchdog { run: state, submitters, monitor, .. }, end) = (watchdog, observed.end);
    let list = submitters.list.as_ref().map(|list| list.close(end)).transpose()?;
    let list = list.map(|(list, left)| {
        left.into_iter().for_each(|task| state.drop_task(0, task, Fate::Unsent, end));
        list
    });
    let mut recorder = state.recorders.merged();
    // After the merge, so that a function that returns only now is not counted twice.
    let stuck = state.calls.functions.running();
    // What is not our code may keep a thread or a task for ever.
    let is_custom = |pool: &&Pool| pool.kind == Kind::Custom;
    if halted.is_err()
        && (!watchdog.plan.workload.calls.is_empty() || watchdog.pools.iter().any(is_custom))
    {
        stuck.iter().for_each(|it| {
            recorder.end(Ending { at: end.max(it.ending.start), ..it.ending }, false)
        });
        recorder.abandon_the_rest(end);
    } else {
        halted?;
    }
    recorder.abandon_unsent(&mut state.callers.lock(), end, monitor, |recorder, task| {
        submitters.pacer.record_lateness(recorder, task, end);
    });
    let mut census = lock(&state.census).clone();
    for (id, pool) in PoolId::all(state.pools.len()).zip(&state.pools) {
        census.tasks_peaked(id, pool.task_count.peak());
        if watchdog.pools[id].kind == Kind::Custom {
            census.expect_workers(id, pool.rules.max, end);
        }
    }
    let mut run = Run {
        cpu: observed.cpu.with_commands(&state.calls).into(),
        frozen: observed.frozen,
        list,
        counters: CounterTally::of_all(&state.program, state.counters.totals()?),
        ..recorder.finish(census, end)
    };
    (run.deadlock, run.circular_wait) =
        describe_cycles(observed.cycles, &state.program, watchdog.pools.clone());
    state.calls.report(&stuck, &mut run.calls);
    if !run.calls.is_empty() {
        // A call's wait for a core cannot be told from its blocking.
        run.cores.wait = <_>::default();
    }
    run.cores.runnable_peak = state.computing.peak();
    occupancies.into_iter().zip(&mut run.resources).for_each(|(it, used)| it.finish(end, used));
    run.pack();
    Ok(run)
}

#[cfg(test)]
#[path = "../../tests/internal/model.rs"]
mod model;
