//! The line between a running engine and whoever started it: figures out, an interrupt in.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, PoisonError};

use crate::workload::Nanos;

/// How far the latest run has come.
#[derive(Clone, Debug, Default)]
pub struct Progress {
    pub pool: String,
    /// On the run's own clock, the warm-up included.
    pub elapsed: Nanos,
    pub completed: u64,
    pub lost: u64,
    pub threads: u64,
    pub queued: u64,
}

#[derive(Debug, Default)]
pub struct Watch {
    interrupted: AtomicBool,
    progress: Mutex<Progress>,
}

impl Watch {
    /// Asks every run to stop and give what it has measured. Says whether this was asked before.
    pub fn interrupt(&self) -> bool {
        self.interrupted.swap(true, Ordering::Relaxed)
    }

    pub fn is_interrupted(&self) -> bool {
        self.interrupted.load(Ordering::Relaxed)
    }

    pub fn publish(&self, progress: Progress) {
        *self.progress.lock().unwrap_or_else(PoisonError::into_inner) = progress;
    }

    pub fn progress(&self) -> Progress {
        self.progress.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }
}
