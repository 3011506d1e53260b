//! The work-stealing pool, on crossbeam-deque.
//!
//! A worker is *wakeable* while it sleeps, or waits in a join and would help, or has no thread.
//! No task is stranded, because each side writes, fences and then reads: a submitter pushes and
//! then looks for a wakeable worker, and a worker counts itself wakeable and then looks for tasks.
//! At least one sees the other. If both do, a worker wakes for nothing, which is tolerated.

use crossbeam_deque::{Injector, Steal, Stealer, Worker};
use crossbeam_utils::CachePadded;

use super::sync::atomic::{AtomicBool, AtomicUsize, Ordering, fence};
use super::sync::{Mutex, MutexGuard};
use super::waiter::{Waiter, lock};

/// A worker's own deque.
pub struct Local<T> {
    deque: Worker<T>,
    index: usize,
}

pub enum Pushed<T> {
    Queued,
    /// Queued. Start a worker on this deque, or give it back to [`StealingPool::start_failed`].
    Start(Local<T>),
    Refused,
}

struct Wakeable<T> {
    idle: Vec<Waiter>,
    unstarted: Vec<Local<T>>,
    helpers: Vec<Waiter>,
}

pub struct StealingPool<T> {
    /// From outside the pool. A worker in a join takes children but no requests, because a
    /// request taken there would hold up the one beneath it.
    requests: Injector<T>,
    children: Injector<T>,
    stealers: Vec<Stealer<T>>,
    /// False until a deque is first used, so that a plain load never scans them.
    deques_in_use: AtomicBool,
    shut_down: AtomicBool,
    wakeable_count: CachePadded<AtomicUsize>,
    wakeable: Mutex<Wakeable<T>>,
}

/// Tries again while the deque says so.
fn settle<T>(mut steal: impl FnMut() -> Steal<T>) -> Option<T> {
    std::iter::repeat_with(&mut steal).find(|attempt| !attempt.is_retry())?.success()
}

impl<T> StealingPool<T> {
    /// Joins need `newest_first`: it keeps the tasks that a worker has begun to one branch.
    pub fn new(threads: usize, newest_first: bool) -> Self {
        let deque = || if newest_first { Worker::new_lifo() } else { Worker::new_fifo() };
        let unstarted: Vec<_> = (0..threads).map(|index| Local { deque: deque(), index }).collect();
        Self {
            requests: Injector::new(),
            children: Injector::new(),
            stealers: unstarted.iter().map(|local| local.deque.stealer()).collect(),
            deques_in_use: AtomicBool::new(false),
            shut_down: AtomicBool::new(false),
            wakeable_count: CachePadded::new(AtomicUsize::new(threads)),
            wakeable: Mutex::new(Wakeable { idle: Vec::new(), unstarted, helpers: Vec::new() }),
        }
    }

    /// `local` is the submitter's deque, if it is one of this pool's workers.
    #[inline]
    pub fn push(&self, task: T, is_child: bool, local: Option<&Local<T>>) -> Pushed<T> {
        match local {
            Some(local) => {
                self.use_deques();
                local.deque.push(task);
            }
            None if self.shut_down.load(Ordering::Relaxed) => return Pushed::Refused,
            None if is_child => self.children.push(task),
            None => self.requests.push(task),
        }
        fence(Ordering::SeqCst);
        if self.wakeable_count.load(Ordering::Relaxed) == 0 {
            return Pushed::Queued;
        }
        self.wake(is_child, true).map_or(Pushed::Queued, Pushed::Start)
    }

    #[inline]
    fn use_deques(&self) {
        if !self.deques_in_use.load(Ordering::Relaxed) {
            self.deques_in_use.store(true, Ordering::SeqCst);
        }
    }

    fn wake(&self, helper_will_do: bool, may_start: bool) -> Option<Local<T>> {
        let mut wakeable = lock(&self.wakeable);
        if let Some(worker) = wakeable.idle.pop() {
            self.wakeable_count.fetch_sub(1, Ordering::Relaxed);
            Waiter::release(Some(&worker), wakeable);
        } else if let Some(local) = wakeable.unstarted.pop_if(|_| may_start) {
            self.wakeable_count.fetch_sub(1, Ordering::Relaxed);
            return Some(local);
        } else if let Some(helper) = wakeable.helpers.pop_if(|_| helper_will_do) {
            self.wakeable_count.fetch_sub(1, Ordering::Relaxed);
            helper.unpark();
        }
        None
    }

    pub fn start_failed(&self, local: Local<T>) {
        let mut wakeable = lock(&self.wakeable);
        self.wakeable_count.fetch_add(1, Ordering::Relaxed);
        wakeable.unstarted.push(local);
    }

    /// A task that a worker may take even in a join: its own, another's, or a child from outside.
    #[inline(always)]
    pub fn help(&self, local: &Local<T>) -> Option<T> {
        match local.deque.pop() {
            None => self.steal(local),
            own => own,
        }
    }

    fn steal(&self, thief: &Local<T>) -> Option<T> {
        let (before, after) = self.victims().split_at_checked(thief.index).unwrap_or_default();
        let mut stocked = after.iter().skip(1).chain(before).filter(|victim| !victim.is_empty());
        let stolen = stocked.find_map(|victim| settle(|| victim.steal()));
        stolen.or_else(|| settle(|| self.children.steal()))
    }

    fn victims(&self) -> &[Stealer<T>] {
        if self.deques_in_use.load(Ordering::SeqCst) { &self.stealers } else { &[] }
    }

    /// Any task. Taking requests `in_bulk` is faster but bends their order, so it is for tiny ones.
    #[inline(always)]
    pub fn find(&self, local: &Local<T>, in_bulk: bool) -> Option<T> {
        match local.deque.pop() {
            None if in_bulk => self.take_in_bulk(local).or_else(|| self.steal(local)),
            None => self.steal(local).or_else(|| settle(|| self.requests.steal())),
            own => own,
        }
    }

    fn take_in_bulk(&self, local: &Local<T>) -> Option<T> {
        self.use_deques();
        let task = settle(|| self.requests.steal_batch_with_limit_and_pop(&local.deque, 64));
        // A worker may have found no task while these were on their way here.
        fence(Ordering::SeqCst);
        if !local.deque.is_empty() && self.wakeable_count.load(Ordering::Relaxed) > 0 {
            self.wake(false, false);
        }
        task
    }

    /// Counts the caller as wakeable, unless there is a task for it.
    fn enlist(&self, takes_requests: bool) -> Option<MutexGuard<'_, Wakeable<T>>> {
        let wakeable = lock(&self.wakeable);
        self.wakeable_count.fetch_add(1, Ordering::Relaxed);
        fence(Ordering::SeqCst);
        let has_task = takes_requests && !self.requests.is_empty()
            || !self.children.is_empty()
            || self.victims().iter().any(|victim| !victim.is_empty());
        if has_task {
            self.wakeable_count.fetch_sub(1, Ordering::Relaxed);
        }
        (!has_task).then_some(wakeable)
    }

    /// For a worker that found nothing. Returns once it should look again, or false if it must
    /// exit, having taken its deque back. `rest` and `retire` are as for the thread pool.
    pub fn idle(
        &self,
        worker: &Waiter,
        local: &mut Option<Local<T>>,
        rest: impl FnOnce(),
        retire: impl FnOnce(),
    ) -> bool {
        let Some(mut wakeable) = self.enlist(true) else { return true };
        if self.shut_down.load(Ordering::Relaxed) {
            wakeable.unstarted.extend(local.take());
            retire();
            return false;
        }
        worker.reset();
        wakeable.idle.push(worker.clone());
        drop(wakeable);
        rest();
        true
    }

    /// For a worker in a join that found nothing. `park` may return for any reason.
    pub fn await_help(&self, helper: &Waiter, park: impl FnOnce()) {
        let Some(mut wakeable) = self.enlist(false) else { return };
        wakeable.helpers.push(helper.clone());
        drop(wakeable);
        park();
        let helpers = &mut lock(&self.wakeable).helpers;
        if let Some(place) = helpers.iter().rposition(|listed| listed == helper) {
            helpers.remove(place);
            self.wakeable_count.fetch_sub(1, Ordering::Relaxed);
        }
    }

    /// Refuses outsiders from now on. Workers finish what there is, and may still submit.
    pub fn shut_down(&self) {
        let mut wakeable = lock(&self.wakeable);
        self.shut_down.store(true, Ordering::Relaxed);
        self.wakeable_count.fetch_sub(wakeable.idle.len(), Ordering::Relaxed);
        for worker in wakeable.idle.drain(..) {
            worker.signal();
            worker.unpark();
        }
    }

    /// Removes any one task that has not started.
    pub fn take(&self) -> Option<T> {
        let injected =
            settle(|| self.requests.steal()).or_else(|| settle(|| self.children.steal()));
        injected.or_else(|| self.victims().iter().find_map(|victim| settle(|| victim.steal())))
    }
}
