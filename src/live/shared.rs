//! What all the threads of one run share.

use std::sync::atomic::{AtomicBool, AtomicU32, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, Once, OnceLock};

use crossbeam_utils::CachePadded;
use slab::Slab;

use super::clock::{Calibration, Clock};
use super::crew::Crew;
use super::pacer::Pacer;
use super::pools::{Backlog, Rayon, StealingPool, ThreadPool, Tokio, Waiter, lock};
use super::redis::Store;
use super::seat::{self, Seat};
use super::{Rig, os};
use crate::measure::{Ending, Recorder, ResourceMeter, Window};
use crate::plan::{Kind, Plan, Pool};
use crate::policy::{Blocked, Context, Joins, Permits, Reject, SharedClock};
use crate::workload::{Load, Nanos, Program, Step, Task};

pub type Resource = (Permits<Waiter>, ResourceMeter);

pub enum Backend {
    Ours(Box<CachePadded<ThreadPool<Task>>>),
    Stealing(Box<StealingPool<Task>>),
    Rayon(Box<CachePadded<Rayon>>),
    Tokio(Tokio),
}

pub struct LivePool {
    pub spec: Pool,
    pub backend: Backend,
    pub crew: Crew,
    /// Unused by our JDK-like pool, which knows its queue.
    pub backlog: Backlog,
    /// Its queue is at the limit of what poolbench keeps in memory.
    pub flooded: AtomicBool,
    named: AtomicUsize,
}

/// Threads are spread over a few of these, so that they seldom wait for each other to record.
pub struct Shard {
    pub recorder: Mutex<Recorder>,
    /// Steps that are progress: how many have begun, and how many have ended.
    pub steps: [AtomicU64; 2],
}

pub struct Shared {
    pub plan: Plan,
    pub program: Arc<Program>,
    pub clock: Clock,
    pub calibration: Calibration,
    /// The candidate, then the side pools.
    pub pools: Vec<LivePool>,
    pub routes: Vec<usize>,
    pub submitters: Crew,
    pub pacer: Pacer,
    pub shards: Vec<CachePadded<Shard>>,
    /// Follows the candidate's threads and queue.
    pub census: Mutex<Recorder>,
    pub resources: Vec<Mutex<Resource>>,
    /// Each resource's holders, for lanes to read without its lock.
    pub holders: Vec<AtomicU32>,
    pub lanes: Vec<Mutex<SharedClock<Waiter>>>,
    pub joins: Mutex<Joins<Waiter>>,
    /// Each counter's finished increments, and its value unless that is on a server.
    pub counters: Vec<(AtomicU64, AtomicU64)>,
    pub store: Option<Store>,
    pub blocked: Mutex<Slab<Blocked>>,
    pub longest_task: AtomicU64,
    /// Why the run cannot give a trustworthy answer.
    pub fault: OnceLock<String>,
    pub thread_limit: usize,
    /// Submitters have priority over workers, unless they may have to run tasks themselves.
    pub favours_pacer: bool,
    computes: bool,
    workers: AtomicUsize,
    seats: AtomicUsize,
}

impl Shared {
    pub fn new(plan: &Plan, candidate: &Pool, rig: &Rig, store: Option<Store>) -> Self {
        let program = Arc::new(Program::new(&plan.workload, plan.seed, rig.repeat));
        let (window, recorder) = (Window::of(&plan.workload), Recorder::new(plan, candidate));
        let (specs, computes) = (plan.pools_with(candidate), computes(plan));
        let shards = (plan.machine.cores as usize + 2).min(16);
        let shard = || Shard { recorder: Mutex::new(recorder.clone()), steps: <_>::default() };
        let resource = |permits| Mutex::new((Permits::new(permits), ResourceMeter::new(window)));
        let mut shared = Self {
            plan: plan.clone(),
            clock: Clock::stopped(),
            calibration: rig.calibration,
            pools: specs.iter().map(|spec| LivePool::new(plan, spec, shards)).collect(),
            routes: plan.routes(candidate),
            submitters: Crew::default(),
            pacer: Pacer::new(plan, &specs, program.clone(), computes),
            shards: (0..shards).map(|_| CachePadded::new(shard())).collect(),
            resources: program.resources.iter().map(|spec| resource(spec.permits)).collect(),
            holders: program.resources.iter().map(|_| AtomicU32::new(0)).collect(),
            lanes: program.lanes.iter().map(|l| Mutex::new(SharedClock::new(&l.speeds))).collect(),
            joins: Mutex::default(),
            counters: plan.workload.counters.iter().map(|_| <_>::default()).collect(),
            store,
            blocked: Mutex::default(),
            longest_task: AtomicU64::new(0),
            fault: OnceLock::new(),
            thread_limit: 0,
            favours_pacer: specs.iter().all(|spec| spec.rules.reject != Reject::CallerRuns),
            computes,
            workers: AtomicUsize::new(0),
            seats: AtomicUsize::new(0),
            census: Mutex::new(recorder),
            program,
        };
        let stack_size = (0..specs.len()).map(|pool| shared.stack_size(pool)).max().unwrap_or(0);
        let room = os::thread_room(stack_size).saturating_sub(plan.submitters as usize);
        shared.thread_limit = room.min(plan.machine.thread_limit as usize);
        shared
    }

    /// Small, so that 10,000 threads fit. Tasks that run inside one another need more.
    pub fn stack_size(&self, pool: usize) -> usize {
        let spec = &self.pools[pool].spec;
        let helps = spec.kind.steals() && self.plan.workload.has_joins();
        let may_nest = helps || !self.favours_pacer && !self.is_flat();
        (if may_nest { 2048 } else { 128 }) * 1024
    }

    fn is_flat(&self) -> bool {
        !self.plan.workload.any_step(|step| matches!(step, Step::Submit { .. }))
    }

    /// Linux keeps 15 bytes of a name.
    pub fn next_thread_name(&self, pool: usize) -> String {
        let pool = &self.pools[pool];
        let suffix = format!("-{}", pool.named.fetch_add(1, Ordering::Relaxed) + 1);
        let name = pool.spec.name.replace(char::is_control, "");
        format!(
            "{}{suffix}",
            &name[..name.floor_char_boundary(15usize.saturating_sub(suffix.len()))]
        )
    }

    /// Says whether the machine allowed the thread. It must call [`Seat::retire`].
    pub fn start_worker(
        self: &Arc<Self>,
        pool: usize,
        work: impl FnOnce(Seat) + Send + 'static,
    ) -> bool {
        let creator = seat::starting_thread();
        // Whichever of the two threads gets there first counts the new one.
        let counted = Arc::new(Once::new());
        let started = self.workers.fetch_add(1, Ordering::Relaxed) < self.thread_limit && {
            let (shared, counted) = (self.clone(), counted.clone());
            let builder = std::thread::Builder::new().name(self.next_thread_name(pool));
            let body = move || {
                counted.call_once(|| shared.count_start(pool));
                work(shared.seat_worker(pool, creator));
            };
            builder.stack_size(self.stack_size(pool)).spawn(body).is_ok()
        };
        if started {
            counted.call_once(|| self.count_start(pool));
        } else {
            self.workers.fetch_sub(1, Ordering::Relaxed);
            lock(&self.census).thread_refused();
        }
        started
    }

    /// For a thread that a library started.
    pub fn adopt_worker(self: Arc<Self>, pool: usize, creator: Context) -> Seat {
        self.workers.fetch_add(1, Ordering::Relaxed);
        self.count_start(pool);
        self.seat_worker(pool, creator)
    }

    fn seat_worker(self: Arc<Self>, pool: usize, creator: Context) -> Seat {
        if self.favours_pacer && self.computes {
            os::yield_to_pacer();
        }
        let context = self.pools[pool].spec.context.at_thread_start(creator);
        Seat::new(self, Some(pool), context)
    }

    fn count_start(&self, pool: usize) {
        if pool == 0 {
            lock(&self.census).thread_started(self.clock.now());
        }
    }

    pub fn count_exit(&self, pool: usize) {
        self.workers.fetch_sub(1, Ordering::Relaxed);
        if pool == 0 {
            lock(&self.census).thread_exited(self.clock.now());
        }
    }

    /// The first shard is the submitters', and the workers take the rest in turn.
    pub fn next_shard(&self, is_worker: bool) -> usize {
        let others = self.shards.len() - 1;
        if is_worker { 1 + self.seats.fetch_add(1, Ordering::Relaxed) % others } else { 0 }
    }

    /// Every task ends here. Whoever waits for it hears first, so that once the recorders have
    /// seen every task end, nothing more can follow from them.
    #[inline(always)]
    pub fn end(&self, shard: usize, ending: Ending) {
        let given_up = match ending.task.ticket() {
            None => false,
            Some(ticket) if ending.task.is_child() => {
                let parent = lock(&self.joins).child_ended(ticket, ending.answer().succeeded);
                parent.inspect(Waiter::unpark);
                false
            }
            Some(ticket) => self.pacer.answer(ticket, &ending),
        };
        lock(&self.shards[shard].recorder).end(ending, given_up);
    }

    pub fn fail(&self, fault: String) {
        self.fault.get_or_init(|| fault);
    }
}

pub fn computes(plan: &Plan) -> bool {
    let in_rows = match &plan.workload.load {
        Load::Trace(rows) => rows.iter().any(|row| row.cpu > Nanos::ZERO),
        _ => false,
    };
    in_rows || plan.workload.any_step(|step| matches!(step, Step::Cpu(work) if !work.is_zero()))
}

impl LivePool {
    fn new(plan: &Plan, spec: &Pool, shards: usize) -> Self {
        let backend = match spec.kind {
            Kind::WorkStealing => {
                let threads = spec.rules.max as usize;
                Backend::Stealing(StealingPool::new(threads, plan.workload.has_joins()).into())
            }
            Kind::Rayon => Backend::Rayon(Box::default()),
            Kind::TokioBlocking => Backend::Tokio(Tokio::default()),
            _ => Backend::Ours(CachePadded::new(ThreadPool::new(spec.rules)).into()),
        };
        Self {
            spec: spec.clone(),
            backend,
            crew: Crew::default(),
            backlog: Backlog::new(shards),
            flooded: AtomicBool::new(false),
            named: AtomicUsize::new(0),
        }
    }

    /// The queue's length, and its longest since the last call.
    pub fn queue_lengths(&self) -> (usize, usize) {
        match &self.backend {
            Backend::Ours(pool) => pool.queue_lengths(),
            _ => self.backlog.lengths(),
        }
    }

    /// tokio drops what is queued when it closes, with nobody to count it. Says false if it is
    /// still open for that reason.
    pub fn close_tokio_if_empty(&self) -> bool {
        let Backend::Tokio(tokio) = &self.backend else { return true };
        (self.backlog.observe() == 0).then(|| tokio.close()).is_some()
    }

    /// Call after submitting: a queue is at its longest then.
    pub fn note_queue(&self) {
        if !matches!(self.backend, Backend::Ours(_)) {
            self.backlog.observe();
        }
    }
}
