//! The real rayon and tokio pools, and a count of the tasks queued in pools that keep none.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError, RwLock, Weak};

use crossbeam_utils::CachePadded;

use super::lock;
use crate::live::seat::{self, Seat};
use crate::live::shared::Shared;
use crate::policy::Context;
use crate::workload::Task;

thread_local! {
    /// A library's closures carry only their task, and find their worker here.
    static SEAT: RefCell<Option<Seat>> = const { RefCell::new(None) };
}

#[inline]
fn job(task: Task) -> impl FnOnce() + Send {
    let bytes = task.to_bytes();
    move || {
        _ = SEAT
            .with_borrow(|seat| seat.as_ref().map(|seat| seat.run_queued(Task::from_bytes(bytes))))
    }
}

fn leave() {
    SEAT.take().inspect(Seat::retire);
}

#[derive(Default)]
pub struct Rayon(RwLock<Option<rayon::ThreadPool>>);

impl Rayon {
    pub fn open(&self, shared: &Arc<Shared>, pool: usize) -> Result<(), String> {
        let built = rayon::ThreadPoolBuilder::new()
            .num_threads(shared.pools[pool].spec.rules.max as usize)
            .spawn_handler(|thread| {
                let work = move |seat| {
                    SEAT.set(Some(seat));
                    thread.run();
                    leave();
                };
                let started = shared.start_worker(pool, work);
                started.then_some(()).ok_or(std::io::Error::other("a thread was refused"))
            })
            .build();
        let built = built.map_err(|error| format!("rayon could not start: {error}"))?;
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = Some(built);
        Ok(())
    }

    /// Its own workers can submit even after it is closed.
    #[inline]
    pub fn spawn(&self, task: Task, is_own: bool) -> bool {
        if is_own {
            rayon::spawn(job(task));
            return true;
        }
        let pool = self.0.read().unwrap_or_else(PoisonError::into_inner);
        pool.as_ref().map(|pool| pool.spawn(job(task))).is_some()
    }

    /// Its threads exit once its last task has run.
    pub fn close(&self) {
        self.0.write().unwrap_or_else(PoisonError::into_inner).take();
    }
}

#[derive(Default)]
pub struct Tokio {
    handle: OnceLock<tokio::runtime::Handle>,
    runtime: Mutex<Option<tokio::runtime::Runtime>>,
}

impl Tokio {
    pub fn open(&self, shared: &Arc<Shared>, pool: usize) -> Result<(), String> {
        let rules = shared.pools[pool].spec.rules;
        // tokio asks for a name on the creating thread, the one place to see that thread's context.
        let creators: Arc<Mutex<VecDeque<Context>>> = Arc::default();
        let (named, created) = (Arc::downgrade(shared), creators.clone());
        let name = move || {
            lock(&created).push_back(seat::starting_thread());
            named.upgrade().map(|shared| shared.next_thread_name(pool)).unwrap_or_default()
        };
        let started: Weak<Shared> = Arc::downgrade(shared);
        let start = move || {
            let creator = lock(&creators).pop_front().unwrap_or(Context::EMPTY);
            SEAT.set(started.upgrade().map(|shared| shared.adopt_worker(pool, creator)));
        };
        let runtime = tokio::runtime::Builder::new_current_thread()
            .max_blocking_threads((rules.max as usize).min(shared.thread_limit).max(1))
            .thread_keep_alive(rules.keep_alive.into())
            .thread_stack_size(shared.stack_size(pool))
            .thread_name_fn(name)
            .on_thread_start(start)
            .on_thread_stop(leave)
            .build()
            .map_err(|error| format!("tokio could not start: {error}"))?;
        self.handle.get_or_init(|| runtime.handle().clone());
        *lock(&self.runtime) = Some(runtime);
        Ok(())
    }

    #[inline]
    pub fn spawn(&self, task: Task) -> bool {
        self.handle.get().map(|handle| handle.spawn_blocking(job(task))).is_some()
    }

    /// Idle threads exit at once, and busy ones after their task.
    pub fn close(&self) {
        let runtime = lock(&self.runtime).take();
        runtime.into_iter().for_each(tokio::runtime::Runtime::shutdown_background);
    }
}

/// Workers count what they take on lines of their own, so that they do not slow each other.
pub struct Backlog {
    pushed: CachePadded<AtomicUsize>,
    taken: Box<[CachePadded<AtomicUsize>]>,
    peak: CachePadded<AtomicUsize>,
}

impl Backlog {
    pub fn new(shards: usize) -> Self {
        let taken = (0..shards).map(|_| CachePadded::default()).collect();
        Self { pushed: CachePadded::default(), taken, peak: CachePadded::default() }
    }

    /// A submitter counts its tasks and then looks at the pool's phase, and the watchdog does the
    /// reverse, so a pool is never closed as empty while a task is on its way in.
    #[inline]
    pub fn push(&self, count: usize) {
        self.pushed.fetch_add(count, Ordering::SeqCst);
    }

    #[inline]
    pub fn take(&self, shard: usize, count: usize) {
        self.taken[shard].fetch_add(count, Ordering::Relaxed);
    }

    /// The length now, which counts toward the peak.
    pub fn observe(&self) -> usize {
        let pushed = self.pushed.load(Ordering::SeqCst);
        let taken = self.taken.iter().map(|taken| taken.load(Ordering::Relaxed)).sum();
        let length = pushed.saturating_sub(taken);
        if length > self.peak.load(Ordering::Relaxed) {
            self.peak.fetch_max(length, Ordering::Relaxed);
        }
        length
    }

    /// The length, and its longest since the last call.
    pub fn lengths(&self) -> (usize, usize) {
        let length = self.observe();
        (length, self.peak.swap(length, Ordering::Relaxed))
    }
}
