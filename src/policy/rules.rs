//! The settings of the one policy that every JDK-like pool is a preset of.

use serde::{Deserialize, Serialize};

use crate::workload::Nanos;

/// A `max` or a `queue` with no limit.
pub const UNBOUNDED: u32 = u32::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rules {
    pub core: u32,
    pub max: u32,
    /// The queue's size; 0 is a direct hand-off.
    pub queue: u32,
    pub keep_alive: Nanos,
    pub core_timeout: bool,
    pub prestart: bool,
    pub growth: Growth,
    pub order: Order,
    pub reject: Reject,
}

/// What a pool at its core size does when no worker is free.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Growth {
    /// As the JDK: it grows only when the queue is full.
    QueueFirst,
    /// As Tomcat and tokio: it queues only at `max`.
    GrowFirst,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    Fifo,
    Lifo,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reject {
    Abort,
    CallerRuns,
    Discard,
    DiscardOldest,
    Block,
}
