//! Virtual threads as the JDK schedules them: a few carriers, and one more thread for the timers.

use std::future::poll_fn;
use std::io;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::task::Poll;

use async_task::Runnable;
use crossbeam_utils::CachePadded;

use super::async_pool::{AdmittedTask, Runtime, WORKER};
use super::interface::Spawner;
use super::timers::Timers;
use super::waiter::lock;
use crate::policy::{Context, RunQueue, RunQueues};
use crate::workload::Nanos;

#[derive(Default)]
pub struct VirtualThreads(Arc<Scheduler>);

#[derive(Default)]
struct Scheduler {
    /// Apart from each other and from the count of references, which other threads write meanwhile.
    state: CachePadded<Mutex<State>>,
    timers: CachePadded<Timers>,
    has_work: Condvar,
}

#[derive(Default)]
struct State {
    queues: RunQueues<Runnable>,
    /// Carriers that are asleep, and have not been told of a task.
    idle: usize,
    is_closed: bool,
}

impl Scheduler {
    fn push(&self, queue: RunQueue, task: Runnable) {
        let mut state = lock(&self.state);
        state.queues.push(queue, task);
        if state.idle > 0 {
            state.idle -= 1;
            drop(state);
            self.has_work.notify_one();
        }
    }

    /// A carrier's next task, or none when it must exit.
    fn next(&self, last: &mut RunQueue) -> Option<Runnable> {
        let mut state = lock(&self.state);
        while !state.is_closed {
            if let Some(task) = state.queues.pop(last) {
                return Some(task);
            }
            // After a spurious wake it is counted twice, which costs one needless notification.
            state.idle += 1;
            state = self.has_work.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
        None
    }
}

impl Runtime for VirtualThreads {
    fn open(&self, threads: usize, spawner: Arc<dyn Spawner>) -> io::Result<()> {
        let scheduler = self.0.clone();
        std::thread::Builder::new().name("timers".into()).spawn(move || scheduler.timers.run())?;
        for _ in 0..threads {
            let scheduler = self.0.clone();
            let carry = move |worker| {
                WORKER.set(Some(worker));
                let mut last = RunQueue::New;
                while let Some(task) = scheduler.next(&mut last) {
                    task.run();
                }
                WORKER.set(None);
            };
            if !spawner.start(Context::EMPTY, Box::new(carry)) {
                return Err(io::Error::other("a thread was refused"));
            }
        }
        Ok(())
    }

    fn spawn(&self, mut task: AdmittedTask) {
        let (scheduler, its_scheduler, mut timer) = (self.0.clone(), self.0.clone(), None);
        let life = poll_fn(move |context| {
            timer.take().into_iter().for_each(|timer| scheduler.timers.cancel(timer));
            let Some(time) = task.poll(context.waker()) else { return Poll::Ready(()) };
            if time != Nanos::NEVER {
                timer = Some(scheduler.timers.set(time, context.waker().clone()));
            }
            Poll::Pending
        });
        let wake = move |task| its_scheduler.push(RunQueue::Woken, task);
        let (task, handle) = async_task::spawn(life, wake);
        handle.detach();
        self.0.push(RunQueue::New, task);
    }

    fn close(&self) {
        lock(&self.0.state).is_closed = true;
        self.0.has_work.notify_all();
        self.0.timers.close();
    }
}
