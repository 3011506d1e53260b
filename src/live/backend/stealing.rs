//! The work-stealing pool, on crossbeam-deque.
//!
//! No task is stranded, because each side writes, fences and then reads: a submitter pushes and
//! then looks for a sleeper, and a worker counts itself a sleeper and then looks for tasks.
//! At least one sees the other. If both do, a worker wakes for nothing, which is tolerated.

use std::sync::Arc;

use crossbeam_deque::{Injector, Steal, Stealer, Worker as Deque};
use crossbeam_utils::CachePadded;

use super::backlog::Backlog;
use super::interface::{Backend, LocalQueue, Spawner, Submission, Worker};
use super::sync::atomic::{AtomicBool, AtomicUsize, Ordering, fence};
use super::sync::{Mutex, MutexGuard, thread};
use super::waiter::{Waiter, lock};
use crate::policy::stealing::{Queue, Sleepers, Source, Stealing, Wake, victims};
use crate::policy::{Context, Fate, PoolState};
use crate::workload::{Nanos, Task};

/// Under a microsecond, in which the winner can take a few tasks with the queue in its own cache.
const PAUSES_AFTER_A_RACE: usize = 24;

#[derive(Clone)]
pub struct StealingPool(Arc<Queues>);

/// Each array has a place for each [`Queue`].
struct Queues {
    outside: [Injector<Task>; 2],
    /// By slot. A worker holds its lock for life.
    deques: Vec<Mutex<[Deque<Task>; 2]>>,
    stealers: Vec<[Stealer<Task>; 2]>,
    /// False until a worker first pushes there, so that a plain load never scans the deques.
    is_in_use: [AtomicBool; 2],
    sleepers: Mutex<Sleepers<Waiter>>,
    /// Their count, for reading without the lock.
    sleeping: CachePadded<AtomicUsize>,
    backlog: Backlog,
    spawner: Arc<dyn Spawner>,
}

/// One of the pool's workers.
struct StealingWorker<'a> {
    pool: &'a StealingPool,
    worker: &'a dyn Worker,
    slot: usize,
    deques: &'a [Deque<Task>; 2],
}

/// Tries again while the deque says so. Tasks are taken with plain loops, inlined: one that
/// returns through an iterator's adapters is copied in pieces, which stalls the processor.
#[inline(always)]
fn retry(steal: impl Fn() -> Steal<Task>) -> Option<Task> {
    loop {
        match steal() {
            Steal::Success(task) => return Some(task),
            Steal::Empty => return None,
            Steal::Retry => (0..PAUSES_AFTER_A_RACE).for_each(|_| std::hint::spin_loop()),
        }
    }
}

impl Queues {
    /// The first of these slots' deques that holds something.
    #[inline(always)]
    fn victim(&self, queue: Queue, slots: impl Iterator<Item = usize>) -> Option<&Stealer<Task>> {
        if !self.is_in_use[queue as usize].load(Ordering::SeqCst) {
            return None;
        }
        slots.map(|slot| &self.stealers[slot][queue as usize]).find(|deque| !deque.is_empty())
    }

    #[inline(always)]
    fn steal(&self, queue: Queue, mut slots: impl Iterator<Item = usize>) -> Option<Task> {
        loop {
            let victim = self.victim(queue, &mut slots)?;
            if let Some(task) = retry(|| victim.steal()) {
                return Some(task);
            }
        }
    }

    #[inline(always)]
    fn take_outside(&self, queue: Queue) -> Option<Task> {
        // Asking first spares a fence where there is seldom a task. Where there mostly is, it
        // would read what the submitter is writing, and slow both.
        let injector = &self.outside[queue as usize];
        if queue == Queue::Helped && injector.is_empty() {
            None
        } else {
            retry(|| injector.steal())
        }
    }

    /// Counts the caller as a sleeper, unless there is a task for it.
    fn begin_sleep(&self, is_helping: bool) -> Option<MutexGuard<'_, Sleepers<Waiter>>> {
        let sleepers = lock(&self.sleepers);
        self.sleeping.store(sleepers.count() + 1, Ordering::Relaxed);
        fence(Ordering::SeqCst);
        let has_task = Source::order(is_helping).iter().any(|&source| match source {
            Source::Own(_) => false,
            Source::Others(queue) => self.victim(queue, 0..self.stealers.len()).is_some(),
            Source::Outside(queue) => !self.outside[queue as usize].is_empty(),
        });
        if has_task {
            self.publish(sleepers, &[]);
            return None;
        }
        Some(sleepers)
    }

    /// Ends a change to the sleepers, and wakes those that it took out.
    fn publish(&self, sleepers: MutexGuard<'_, Sleepers<Waiter>>, woken: &[Waiter]) {
        self.sleeping.store(sleepers.count(), Ordering::Relaxed);
        Waiter::release(woken, sleepers);
    }
}

impl StealingPool {
    pub fn new(threads: usize, spawner: Arc<dyn Spawner>) -> Self {
        let deques: Vec<_> = (0..threads).map(|_| [Deque::new_lifo(), Deque::new_fifo()]).collect();
        Self(Arc::new(Queues {
            outside: <_>::default(),
            stealers: deques.iter().map(|own| own.each_ref().map(Deque::stealer)).collect(),
            deques: deques.into_iter().map(Mutex::new).collect(),
            is_in_use: [false; 2].map(AtomicBool::new),
            sleepers: Mutex::new(Sleepers::new(Stealing::ForkJoin, threads)),
            sleeping: AtomicUsize::new(threads).into(),
            backlog: Backlog::default(),
            spawner,
        }))
    }

    /// Finds a worker for a task that has just been pushed.
    #[inline(always)]
    fn announce(&self, queue: Queue, creator: Context) -> Submission {
        fence(Ordering::SeqCst);
        match self.0.sleeping.load(Ordering::Relaxed) {
            0 => Submission::Accepted,
            _ => self.wake_one(queue, creator),
        }
    }

    #[inline(never)]
    fn wake_one(&self, queue: Queue, creator: Context) -> Submission {
        let mut sleepers = lock(&self.0.sleepers);
        match sleepers.wake(queue) {
            Some(Wake::Idle(worker) | Wake::Helper(worker)) => self.0.publish(sleepers, &[worker]),
            Some(Wake::Start(slot)) => {
                self.0.publish(sleepers, &[]);
                self.start_worker(slot, creator);
                return Submission::Started;
            }
            None => {}
        }
        Submission::Accepted
    }

    fn start_worker(&self, slot: usize, creator: Context) {
        let pool = self.clone();
        let body = move |worker: Box<dyn Worker>| {
            let deques = lock(&pool.0.deques[slot]);
            StealingWorker { pool: &pool, worker: &*worker, slot, deques: &deques }.serve();
        };
        if !self.0.spawner.start(creator, Box::new(body)) {
            let mut sleepers = lock(&self.0.sleepers);
            sleepers.vacate(slot);
            self.0.publish(sleepers, &[]);
        }
    }
}

impl Backend for StealingPool {
    /// A task that races the shutdown may get in after the workers have gone. It starts another.
    fn submit(&self, task: Task, context: Context, _: &Waiter) -> Submission {
        let queue = Stealing::ForkJoin.queue_for(task);
        self.0.backlog.push();
        self.0.outside[queue as usize].push(task);
        self.announce(queue, context)
    }

    fn note_queue(&self) {
        self.0.backlog.note();
    }

    fn queue_lengths(&self) -> (usize, usize) {
        self.0.backlog.lengths()
    }

    fn close(&self, pool_state: PoolState, give_up: &mut dyn FnMut(Task, Fate)) {
        let queues = &self.0;
        for queue in [Queue::Helped, Queue::Plain].into_iter().filter(|_| pool_state.drops_queue())
        {
            while let Some(task) =
                queues.take_outside(queue).or_else(|| queues.steal(queue, 0..queues.stealers.len()))
            {
                queues.backlog.take(0);
                give_up(task, Fate::LeftQueued);
            }
        }
        let mut sleepers = lock(&queues.sleepers);
        let idle = sleepers.shut_down();
        queues.publish(sleepers, &idle);
    }
}

impl StealingWorker<'_> {
    /// A worker's whole life.
    fn serve(&self) {
        let (queues, waiter) = (&self.pool.0, self.worker.waiter());
        loop {
            while self.run_one(false) {}
            let Some(mut sleepers) = queues.begin_sleep(false) else { continue };
            waiter.reset();
            if let Some(others) = sleepers.rest(self.slot, waiter.clone()) {
                self.worker.retire();
                return queues.publish(sleepers, &others);
            }
            drop(sleepers);
            self.worker.rest(Nanos::NEVER);
        }
    }

    #[inline(always)]
    fn run_one(&self, is_helping: bool) -> bool {
        let queues = &self.pool.0;
        for &source in Source::order(is_helping) {
            let task = match source {
                Source::Own(queue) => self.deques[queue as usize].pop(),
                Source::Others(queue) => {
                    let [later, earlier] = victims(self.slot, queues.stealers.len());
                    queues.steal(queue, later.chain(earlier))
                }
                Source::Outside(queue) => queues.take_outside(queue),
            };
            if let Some(task) = task {
                queues.backlog.take(self.slot);
                self.worker.run(task, Some(self));
                return true;
            }
        }
        false
    }
}

impl LocalQueue for StealingWorker<'_> {
    fn push(&self, task: Task, context: Context) -> Submission {
        let (queues, queue) = (&self.pool.0, Stealing::ForkJoin.queue_for(task));
        if !queues.is_in_use[queue as usize].load(Ordering::SeqCst) {
            queues.is_in_use[queue as usize].store(true, Ordering::SeqCst);
        }
        queues.backlog.push_own(self.slot);
        self.deques[queue as usize].push(task);
        self.pool.announce(queue, context)
    }

    fn help(&self) -> bool {
        self.run_one(true)
    }

    fn await_task(&self, time: Nanos) -> bool {
        let queues = &self.pool.0;
        let Some(mut sleepers) = queues.begin_sleep(true) else { return false };
        sleepers.offer_help(self.slot, self.worker.waiter().clone());
        drop(sleepers);
        thread::park_timeout(time.into());
        let mut sleepers = lock(&queues.sleepers);
        sleepers.withdraw_help(self.slot);
        queues.publish(sleepers, &[]);
        false
    }
}
