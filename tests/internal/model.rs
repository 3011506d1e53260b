//! The real code of our two pools, workers' loops included, run under a model checker that picks the
//! interleavings. A lost wake-up shows as a deadlock, which the checker reports.
//! It is compiled into the library's unit tests, because it needs the library's private names.

#[allow(dead_code, clippy::duplicate_mod, reason = "these are the same files on other sync types")]
#[path = "../../src/live/backend"]
mod backend {
    pub mod sync {
        pub use shuttle::sync::{Mutex, MutexGuard, atomic};
        pub use shuttle::thread;
    }
    pub mod backlog;
    pub mod executor;
    pub mod interface;
    pub mod peak_count;
    pub mod stealing;
    pub mod thread_pool;
    pub mod waiter;
}

use std::sync::{Arc, OnceLock, Weak};

use backend::interface::{Backend, Job, LocalQueue, Spawner, Submission, Worker, WorkerBody};
use backend::peak_count::PeakCount;
use backend::stealing::StealingPool;
use backend::thread_pool::ThreadPool;
use backend::waiter::{Waiter, lock};
use shuttle::sync::{Condvar, Mutex};
use shuttle::thread;

use crate::policy::{Context, Growth, PoolState, Reject, Rules};
use crate::workload::{Nanos, Task, Ticket};

fn explore(test: impl Fn() + Clone + Send + Sync + 'static) {
    use shuttle::scheduler::{PctScheduler, RandomScheduler};
    let runs = 2_000;
    shuttle::Runner::new(RandomScheduler::new_from_seed(1, runs), <_>::default()).run(test.clone());
    shuttle::Runner::new(PctScheduler::new_from_seed(1, 3, runs), <_>::default()).run(test);
}

/// Submits `FORKED` to its own queue, and waits for it.
const FORKS: u64 = 10;
const FORKED: u64 = 11;
/// Waits for `FROM_OUTSIDE`, which only a helper can run if the pool has one thread.
const WAITS: u64 = 12;
const FROM_OUTSIDE: u64 = 13;
/// Submits `DETACHED` to its own queue, and goes on.
const DETACHES: u64 = 14;
const DETACHED: u64 = 15;

fn task(request: u64) -> Task {
    let ticket = [FORKED, FROM_OUTSIDE].contains(&request).then(|| Ticket::new(0));
    let task = Task::new(request, 0, Nanos::ZERO, true);
    if ticket.is_some() || request == DETACHED { task.child(0, 0, 0, ticket) } else { task }
}

/// Stands for the run around a pool.
#[derive(Default)]
struct Run {
    this: Weak<Self>,
    pool: OnceLock<Box<dyn Backend>>,
    /// The tasks that have met an end, whichever it was, and the parents that wait for one.
    ended: Mutex<(Vec<u64>, Vec<Waiter>)>,
    changed: Condvar,
}

struct RunSpawner(Weak<Run>);

struct RunWorker(Arc<Run>, Waiter);

impl Run {
    fn new(pool: impl FnOnce(Arc<dyn Spawner>) -> Box<dyn Backend>) -> Arc<Self> {
        let run = Arc::new_cyclic(|this| Self { this: this.clone(), ..Self::default() });
        run.pool.get_or_init(|| pool(Arc::new(RunSpawner(run.this.clone())))).open().unwrap();
        run
    }

    fn end(&self, task: Task) {
        let mut ended = lock(&self.ended);
        ended.0.push(task.request());
        ended.1.iter().filter(|_| task.join().is_some()).for_each(Waiter::wake);
        self.changed.notify_all();
    }

    fn has_ended(&self, request: u64) -> bool {
        lock(&self.ended).0.contains(&request)
    }

    /// From a thread of their own.
    fn submit(self: &Arc<Self>, requests: &'static [u64]) {
        let run = self.clone();
        thread::spawn(move || {
            let me = Waiter::for_this_thread();
            for task in requests.iter().map(|&request| task(request)) {
                match run.pool.get().unwrap().submit(task, Context::EMPTY, &me) {
                    Submission::Accepted | Submission::Started => {}
                    Submission::CallerRuns => run.end(task),
                    Submission::Dropped(task, _) => run.end(task),
                    Submission::Full => await_signal(&me),
                }
            }
        });
    }

    fn close(&self, state: PoolState) {
        self.pool.get().unwrap().close(state, &mut |task, _| self.end(task));
    }

    fn assert_each_ended_once(&self, requests: &[u64]) {
        let waits = |ended: &mut (Vec<u64>, _)| ended.0.len() < requests.len();
        let mut ended = self.changed.wait_while(lock(&self.ended), waits).unwrap();
        ended.0.sort_unstable();
        assert_eq!(ended.0, requests);
    }
}

fn await_signal(waiter: &Waiter) {
    while !waiter.is_signalled() {
        thread::park();
    }
}

impl Spawner for RunSpawner {
    fn start(&self, _: Context, body: WorkerBody) -> bool {
        let run = self.0.upgrade().unwrap();
        thread::spawn(move || body(Box::new(RunWorker(run, Waiter::for_this_thread()))));
        true
    }

    fn adopt(&self, _: Context) -> Option<Box<dyn Worker>> {
        unreachable!("only libraries' pools adopt threads")
    }

    fn reject(&self, _: Task) {
        unreachable!("our own pools drop no task");
    }

    fn next_name(&self) -> String {
        unreachable!("only libraries' pools name threads")
    }

    fn stack_and_room(&self) -> (usize, usize) {
        unreachable!("only libraries' pools size threads")
    }
}

impl RunWorker {
    fn join(&self, child: u64, queue: &dyn LocalQueue) {
        lock(&self.0.ended).1.push(self.1.clone());
        while !self.0.has_ended(child) {
            if !queue.help() {
                queue.await_task(Nanos::NEVER);
            }
        }
    }
}

impl Worker for RunWorker {
    fn waiter(&self) -> &Waiter {
        &self.1
    }

    fn run(&self, this: Task, local: Option<&dyn LocalQueue>) {
        match (this.request(), local) {
            (FORKS, Some(queue)) => {
                queue.push(task(FORKED), Context::EMPTY);
                self.join(FORKED, queue);
            }
            (WAITS, Some(queue)) => self.join(FROM_OUTSIDE, queue),
            (DETACHES, Some(queue)) => _ = queue.push(task(DETACHED), Context::EMPTY),
            _ => {}
        }
        self.0.end(this);
    }

    fn poll(&self, _: &mut Job, _: &std::task::Waker) -> Option<Nanos> {
        unreachable!("these pools keep a task's thread")
    }

    /// A keep-alive may run out at any moment, so a timed rest is just a chance for others to run.
    fn rest(&self, time: Nanos) {
        if time == Nanos::NEVER { await_signal(&self.1) } else { thread::sleep(<_>::default()) }
    }

    fn retire(&self) {}
}

fn all_rules() -> [Rules; 5] {
    let rules = |core, max, queue, reject| Rules { core, max, queue, reject, ..Rules::SINGLE };
    [
        rules(2, 2, 9, Reject::Abort),
        rules(0, 2, 1, Reject::DiscardOldest),
        Rules { core_timeout: true, ..rules(1, 1, 1, Reject::Block) },
        rules(0, 2, 0, Reject::Block),
        Rules { prestart: true, growth: Growth::GrowFirst, ..rules(1, 2, 9, Reject::CallerRuns) },
    ]
}

fn submit_four(rules: Rules) -> Arc<Run> {
    let run = Run::new(|spawner| Box::new(ThreadPool::new(rules, spawner)));
    run.submit(&[0, 1]);
    run.submit(&[2, 3]);
    run
}

#[test]
fn the_thread_pool_ends_every_task_once_though_workers_sleep_and_expire() {
    for rules in all_rules() {
        explore(move || {
            let run = submit_four(rules);
            run.assert_each_ended_once(&[0, 1, 2, 3]);
            run.close(PoolState::Draining);
        });
    }
}

#[test]
fn a_shutdown_at_any_moment_loses_no_task_and_leaves_no_thread() {
    for state in [PoolState::Draining, PoolState::Finishing] {
        for rules in all_rules() {
            explore(move || {
                let run = submit_four(rules);
                run.close(state);
                run.assert_each_ended_once(&[0, 1, 2, 3]);
            });
        }
    }
}

fn stealing(threads: usize) -> Arc<Run> {
    Run::new(|spawner| Box::new(StealingPool::new(threads, spawner)))
}

#[test]
fn the_stealing_pool_wakes_a_sleeper_or_a_helper_for_every_task() {
    for threads in [1, 2, 3] {
        explore(move || {
            let run = stealing(threads);
            run.submit(&[WAITS, DETACHES, FORKS]);
            run.submit(&[0, FROM_OUTSIDE]);
            run.assert_each_ended_once(&[
                0,
                FORKS,
                FORKED,
                WAITS,
                FROM_OUTSIDE,
                DETACHES,
                DETACHED,
            ]);
            run.close(PoolState::Draining);
        });
    }
}

#[test]
fn tasks_that_race_the_stealing_pools_shutdown_are_run_with_their_children() {
    explore(|| {
        let run = stealing(2);
        run.submit(&[0, FORKS, DETACHES]);
        run.close(PoolState::Draining);
        run.assert_each_ended_once(&[0, FORKS, FORKED, DETACHES, DETACHED]);
    });
}

#[test]
fn a_stealing_pool_that_drops_its_queue_ends_each_task_once() {
    explore(|| {
        let run = stealing(2);
        run.submit(&[0, 1, 2]);
        run.close(PoolState::Finishing);
        run.assert_each_ended_once(&[0, 1, 2]);
    });
}

#[test]
fn a_peak_is_never_more_than_the_count_was_though_places_move_between_threads() {
    explore(|| {
        let count = Arc::new(PeakCount::default());
        // Each thread has one at a time, and frees its place on a shard that another uses.
        let come_and_go = |number: usize| {
            let count = count.clone();
            thread::spawn(move || {
                for round in 0..3 {
                    count.add(number, 1);
                    count.remove(number + round);
                    count.pass(number);
                }
            })
        };
        [0, 1].map(come_and_go).into_iter().for_each(|it| it.join().unwrap());
        assert!(count.count() == 0 && (1..=2).contains(&count.peak()));
        count.add(5, 3);
        count.remove(6);
        assert_eq!((count.take_peak(), count.peak()), (3, 2));
    });
}
