//! Prints how many empty tasks a second rayon or tokio runs with nothing of poolbench around it,
//! when each records its wait, service and latency. `scripts/bench` sets this beside our figure.
//!
//! Usage: `bare_pool rayon:2|tokio-blocking TASKS`

use std::cell::RefCell;
use std::error::Error;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{LazyLock, mpsc};

use hdrhistogram::Histogram;

static CLOCK: LazyLock<quanta::Clock> = LazyLock::new(quanta::Clock::new);

// Each worker adds its share as it exits, so that tasks write to nothing shared.
static COMPLETED: AtomicU64 = AtomicU64::new(0);
static LONGEST_NANOS: AtomicU64 = AtomicU64::new(0);

struct Timings {
    wait: Histogram<u64>,
    service: Histogram<u64>,
    latency: Histogram<u64>,
}

thread_local! {
    static TIMINGS: RefCell<Timings> = {
        let empty = || Histogram::new(3).expect("three digits are within the library's range");
        RefCell::new(Timings { wait: empty(), service: empty(), latency: empty() })
    };
}

fn empty_task(due: u64) {
    let clock = &*CLOCK;
    let (started, finished) = (clock.raw(), clock.raw());
    TIMINGS.with_borrow_mut(|timings| {
        timings.wait += clock.delta_as_nanos(due, started);
        timings.service += clock.delta_as_nanos(started, finished);
        timings.latency += clock.delta_as_nanos(due, finished);
    });
}

fn hand_in_timings() {
    TIMINGS.with_borrow(|timings| {
        COMPLETED.fetch_add(timings.latency.len(), Ordering::Relaxed);
        LONGEST_NANOS.fetch_max(timings.latency.max(), Ordering::Relaxed);
    });
}

fn through_rayon(tasks: u64) -> Result<(), Box<dyn Error>> {
    let work = |thread: rayon::ThreadBuilder| {
        thread.run();
        hand_in_timings();
    };
    let submit = |pool: &rayon::ThreadPool| {
        let due = CLOCK.raw();
        (0..tasks).for_each(|_| pool.spawn(move || empty_task(due)));
    };
    Ok(rayon::ThreadPoolBuilder::new().num_threads(2).build_scoped(work, submit)?)
}

fn through_tokio(tasks: u64) -> Result<(), Box<dyn Error>> {
    let runtime =
        tokio::runtime::Builder::new_current_thread().on_thread_stop(hand_in_timings).build()?;
    let due = CLOCK.raw();
    (0..tasks).for_each(|_| drop(runtime.spawn_blocking(move || empty_task(due))));
    // Dropping the runtime cancels queued tasks. The queue is in order, so wait for its end.
    let (reached, end) = mpsc::channel();
    runtime.spawn_blocking(move || reached.send(()));
    Ok(end.recv()?)
}

fn main() -> Result<(), Box<dyn Error>> {
    const USAGE: &str = "usage: bare_pool rayon:2|tokio-blocking TASKS";
    let mut arguments = std::env::args().skip(1);
    let (pool, tasks) = arguments.next().zip(arguments.next()).ok_or(USAGE)?;
    let tasks = tasks.parse()?;
    match pool.as_str() {
        "rayon:2" => through_rayon(tasks)?,
        "tokio-blocking" => through_tokio(tasks)?,
        _ => return Err(USAGE.into()),
    }
    assert_eq!(COMPLETED.load(Ordering::Relaxed), tasks, "every task ran");
    // All were due at once, so the longest latency is the time up to the last completion.
    println!("{}", tasks as f64 * 1e9 / LONGEST_NANOS.load(Ordering::Relaxed) as f64);
    Ok(())
}
