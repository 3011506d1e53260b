//! The real code of our two pools, run under a model checker that picks the interleavings.
//! A lost wake-up shows as a deadlock, which the checker reports.

use poolbench::{policy, workload};

#[allow(dead_code, reason = "the engine uses the rest")]
#[path = "../src/live/pools"]
mod pools {
    pub mod sync {
        pub use shuttle::sync::{Arc, Mutex, MutexGuard, atomic};
        pub use shuttle::thread;
    }
    pub mod stealing;
    pub mod thread_pool;
    pub mod waiter;
}

use policy::{Admission, Reject, Return, Rules};
use poolbench::plan::Kind;
use pools::stealing::{Local, Pushed, StealingPool};
use pools::thread_pool::ThreadPool;
use pools::waiter::{Waiter, lock};
use shuttle::sync::{Arc, Condvar, Mutex};
use shuttle::thread;
use workload::Nanos;

fn explore(test: impl Fn() + Clone + Send + Sync + 'static) {
    use shuttle::scheduler::{PctScheduler, RandomScheduler};
    shuttle::Runner::new(RandomScheduler::new_from_seed(1, 3_000), <_>::default())
        .run(test.clone());
    shuttle::Runner::new(PctScheduler::new_from_seed(1, 3, 3_000), <_>::default()).run(test);
}

/// The tasks that have met an end, whichever it was.
#[derive(Default)]
struct Ledger(Mutex<Vec<u32>>, Condvar);

impl Ledger {
    fn end(&self, task: u32) {
        lock(&self.0).push(task);
        self.1.notify_all();
    }

    fn await_count(&self, count: usize) {
        drop(self.1.wait_while(lock(&self.0), |ended| ended.len() < count));
    }

    fn assert_each_ended_once(&self, count: u32) {
        self.await_count(count as usize);
        let mut ended = lock(&self.0);
        ended.sort_unstable();
        assert!(ended.iter().copied().eq(0..count), "{ended:?}");
    }
}

fn await_signal(waiter: &Waiter) {
    while !waiter.is_signalled() {
        thread::park();
    }
}

type Jdk = Arc<(ThreadPool<u32>, Ledger)>;

/// A keep-alive may run out at any moment, so a timed rest is just a chance for others to run.
fn start_worker(shared: &Jdk, first: Option<u32>) {
    let shared = shared.clone();
    thread::spawn(move || {
        let me = Waiter::current();
        let rest = |time| {
            if time == Nanos::NEVER { await_signal(&me) } else { thread::sleep(<_>::default()) }
        };
        let next = |why| shared.0.next(&me, why, rest, || {});
        let tasks = std::iter::successors(first.or_else(|| next(Return::Woken)), |&task| {
            shared.1.end(task);
            next(Return::Finished)
        });
        tasks.for_each(drop);
    });
}

fn submit(shared: &Jdk, task: u32) {
    let me = Waiter::current();
    match shared.0.submit(task, &me) {
        Admission::Start => start_worker(shared, Some(task)),
        Admission::QueuedAlone => start_worker(shared, None),
        Admission::Queued(_) => {}
        Admission::Displaced(oldest) => shared.1.end(oldest),
        Admission::CallerRuns | Admission::Refused(_) => shared.1.end(task),
        Admission::Full => await_signal(&me),
    }
}

fn submit_four(rules: Rules) -> Jdk {
    let shared: Jdk = Arc::new((ThreadPool::new(rules), Ledger::default()));
    for first in [0, 2] {
        let shared = shared.clone();
        thread::spawn(move || (first..first + 2).for_each(|task| submit(&shared, task)));
    }
    shared
}

fn all_rules() -> [Rules; 5] {
    let rules =
        |kind: Kind, core, max, queue, reject| Rules { core, max, queue, reject, ..kind.rules(1) };
    [
        rules(Kind::Jdk, 2, 2, 9, Reject::Abort),
        rules(Kind::Jdk, 0, 2, 1, Reject::DiscardOldest),
        rules(Kind::Spring, 1, 1, 1, Reject::Block),
        rules(Kind::Cached, 0, 2, 0, Reject::Block),
        rules(Kind::Tomcat, 1, 2, 9, Reject::CallerRuns),
    ]
}

#[test]
fn the_thread_pool_ends_every_task_once_though_workers_sleep_and_expire() {
    for rules in all_rules() {
        explore(move || {
            let shared = submit_four(rules);
            shared.1.assert_each_ended_once(4);
            shared.0.shut_down();
        });
    }
}

#[test]
fn a_shutdown_at_any_moment_loses_no_task_and_leaves_no_thread() {
    for (rules, now) in all_rules().into_iter().flat_map(|rules| [(rules, false), (rules, true)]) {
        explore(move || {
            let shared = submit_four(rules);
            shared.0.shut_down().into_iter().for_each(|(task, _)| shared.1.end(task));
            if now {
                shared.0.take_queue().into_iter().for_each(|task| shared.1.end(task));
            }
            shared.1.assert_each_ended_once(4);
        });
    }
}

struct Thieves {
    pool: StealingPool<u32>,
    ledger: Ledger,
    /// The thread that runs task 0.
    parent: Mutex<Option<Waiter>>,
}

fn push(shared: &Arc<Thieves>, task: u32, is_child: bool, local: Option<&Local<u32>>) {
    match shared.pool.push(task, is_child, local) {
        Pushed::Queued => {}
        Pushed::Refused => finish(shared, task),
        Pushed::Start(local) => {
            let shared = shared.clone();
            thread::spawn(move || steal(&shared, Some(local)));
        }
    }
}

fn finish(shared: &Thieves, task: u32) {
    shared.ledger.end(task);
    lock(&shared.parent).as_ref().filter(|_| task == 1).inspect(|parent| parent.unpark());
}

/// Task 0 waits for task 1, and task 2 submits task 3.
fn run(shared: &Arc<Thieves>, task: u32, me: &Waiter, local: &Local<u32>) {
    if task == 0 {
        *lock(&shared.parent) = Some(me.clone());
        while !lock(&shared.ledger.0).contains(&1) {
            match shared.pool.help(local) {
                Some(other) => run(shared, other, me, local),
                None => shared.pool.await_help(me, thread::park),
            }
        }
    } else if task == 2 {
        push(shared, 3, true, Some(local));
    }
    finish(shared, task);
}

fn steal(shared: &Arc<Thieves>, mut local: Option<Local<u32>>) {
    let me = Waiter::current();
    while let Some(own) = &local {
        match shared.pool.find(own, true) {
            Some(task) => run(shared, task, &me, own),
            None => _ = shared.pool.idle(&me, &mut local, || await_signal(&me), || {}),
        }
    }
}

fn thieves(threads: usize) -> Arc<Thieves> {
    Arc::new(Thieves {
        pool: StealingPool::new(threads, true),
        ledger: <_>::default(),
        parent: <_>::default(),
    })
}

#[test]
fn the_stealing_pool_wakes_a_sleeper_or_a_helper_for_every_task() {
    for threads in [1, 2, 3] {
        explore(move || {
            let shared = thieves(threads);
            [0, 2, 4].into_iter().for_each(|task| push(&shared, task, false, None));
            push(&shared, 1, true, None);
            shared.ledger.assert_each_ended_once(5);
            shared.pool.shut_down();
        });
    }
}

#[test]
fn a_task_that_races_the_stealing_pools_shutdown_is_run_or_refused() {
    explore(|| {
        let shared = thieves(2);
        [0, 1, 2, 3].into_iter().for_each(|task| shared.ledger.end(task));
        let submitter = shared.clone();
        thread::spawn(move || (4..7).for_each(|task| push(&submitter, task, false, None)));
        shared.pool.shut_down();
        shared.ledger.assert_each_ended_once(7);
    });
}
