//! The real rayon pool.

use std::cell::RefCell;
use std::io;
use std::sync::{Arc, PoisonError, RwLock};

use super::backlog::Backlog;
use super::interface::{Backend, LocalQueue, Spawner, Submission, Worker};
use super::rayon_wait::RayonWait;
use super::waiter::Waiter;
use crate::policy::{Context, Fate, PoolState, Refusal};
use crate::workload::{Nanos, Task};

pub struct Rayon {
    /// None once it is closed.
    pool: RwLock<Option<rayon::ThreadPool>>,
    threads: usize,
    backlog: Arc<Backlog>,
    spawner: Arc<dyn Spawner>,
}

struct RayonWorker {
    worker: Box<dyn Worker>,
    index: usize,
    backlog: Arc<Backlog>,
    wait: RayonWait,
}

thread_local! {
    /// A job carries only its task, and finds its worker here.
    static WORKER: RefCell<Option<RayonWorker>> = const { RefCell::new(None) };
}

fn job(task: Task) -> impl FnOnce() + Send {
    move || {
        WORKER.with_borrow(|this| {
            let this = this.as_ref().expect("jobs run only on the pool's threads");
            if !this.wait.keep(task) {
                this.run(task);
            }
        });
    }
}

impl Rayon {
    pub fn new(threads: usize, spawner: Arc<dyn Spawner>) -> Self {
        Self { pool: RwLock::default(), threads, backlog: Arc::default(), spawner }
    }
}

impl Backend for Rayon {
    fn open(&self) -> io::Result<()> {
        let spawn = |thread: rayon::ThreadBuilder| {
            let (index, backlog) = (thread.index(), self.backlog.clone());
            let body = move |worker: Box<dyn Worker>| {
                let wait = RayonWait::new(worker.waiter());
                WORKER.set(Some(RayonWorker { worker, index, backlog, wait }));
                thread.run();
                WORKER.take();
            };
            let started = self.spawner.start(Context::EMPTY, Box::new(body));
            started.then_some(()).ok_or(io::Error::other("a thread was refused"))
        };
        let builder = rayon::ThreadPoolBuilder::new().num_threads(self.threads);
        let pool = builder.spawn_handler(spawn).build().map_err(io::Error::other)?;
        *self.pool.write().unwrap_or_else(PoisonError::into_inner) = Some(pool);
        Ok(())
    }

    fn submit(&self, task: Task, _: Context, _: &Waiter) -> Submission {
        let pool = self.pool.read().unwrap_or_else(PoisonError::into_inner);
        let Some(pool) = &*pool else { return Submission::Dropped(task, Refusal::Rejected) };
        self.backlog.push();
        pool.spawn(job(task));
        Submission::Accepted
    }

    fn note_queue(&self) {
        self.backlog.note();
    }

    fn queue_lengths(&self) -> (usize, usize) {
        self.backlog.lengths()
    }

    /// Its threads exit after its last job. Each job sees the state for itself, when its turn comes.
    fn close(&self, _: PoolState, _: &mut dyn FnMut(Task, Fate)) {
        self.pool.write().unwrap_or_else(PoisonError::into_inner).take();
    }
}

impl RayonWorker {
    fn run(&self, task: Task) {
        self.backlog.take(self.index);
        self.worker.run(task, Some(self));
    }
}

impl LocalQueue for RayonWorker {
    fn push(&self, task: Task, _: Context) -> Submission {
        self.backlog.push_own(self.index);
        rayon::spawn(job(task));
        Submission::Accepted
    }

    fn help(&self) -> bool {
        self.wait.take().map(|task| self.run(task)).is_some()
            || rayon::yield_now() == Some(rayon::Yield::Executed)
    }

    fn await_task(&self, time: Nanos) -> bool {
        self.wait.sleep(time)
    }
}
