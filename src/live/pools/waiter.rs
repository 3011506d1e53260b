//! How one thread tells another that its wait is over.

use std::sync::PoisonError;

use super::sync::atomic::{AtomicBool, Ordering};
use super::sync::{Arc, Mutex, MutexGuard, thread};

/// No lock is held across a task, so a task's panic poisons none.
#[inline]
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A thread, as the lines that it waits in know it. It waits in one at a time.
///
/// It is reset as it joins a line and signalled as it is taken out, both under that line's lock,
/// so under the lock the signal says exactly whether it is still there. Unparking can follow
/// outside the lock, and a stray unpark is harmless.
#[derive(Clone, Debug)]
pub struct Waiter(Arc<(thread::Thread, AtomicBool)>);

impl Waiter {
    pub fn current() -> Self {
        Self(Arc::new((thread::current(), AtomicBool::new(false))))
    }

    #[inline]
    pub fn reset(&self) {
        self.0.1.store(false, Ordering::Relaxed);
    }

    #[inline]
    pub fn signal(&self) {
        self.0.1.store(true, Ordering::Release);
    }

    #[inline]
    pub fn is_signalled(&self) -> bool {
        self.0.1.load(Ordering::Acquire)
    }

    #[inline]
    pub fn unpark(&self) {
        self.0.0.unpark();
    }

    /// Signals the waiter, if there is one, and unparks it once the line's lock is released.
    #[inline]
    pub fn release<T>(waiter: Option<&Self>, line: MutexGuard<'_, T>) {
        if let Some(waiter) = waiter {
            waiter.signal();
            drop(line);
            waiter.unpark();
        }
    }
}

impl PartialEq for Waiter {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}
