//! One pool's settings.

use serde::{Deserialize, Serialize};

use super::Kind;
use crate::policy::{Growth, PoolId, Reject, Rules, Shutdown, UNBOUNDED};
use crate::workload::Nanos;

#[derive(Clone, Debug, PartialEq)]
pub struct Pool {
    pub name: String,
    pub kind: Kind,
    /// For a `custom` pool, the name that the program gave its executor.
    pub executor: Option<String>,
    /// For the kinds that only take `threads`, that is `max`.
    pub rules: Rules,
    pub shutdown: Shutdown,
    /// How long a shutdown may take: the key `await`.
    pub grace: Option<Nanos>,
    /// In a candidate's run, the pool that runs each class.
    pub routes: Vec<PoolId>,
    /// For a `virtual` pool that was read from Spring files, the one that it is there.
    pub stands_for: Option<SpringPool>,
    /// Tomcat's `max-connections`, if files gave one, and the rules as they were before it.
    pub connections: Option<(u32, Rules)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum SpringPool {
    TaskExecutor,
    Tomcat,
}

impl Pool {
    /// The keys that are sizes, of which a kind has some.
    pub const SIZES: [&str; 4] = ["threads", "core", "max", "queue"];
    /// Spring Boot's default for `max-connections`.
    pub const CONNECTIONS: u32 = 8192;

    /// The least `max-connections` that changes nothing. It counts running and queued requests, and
    /// a queue refuses only one that gets in when it is full.
    pub fn connections_needed(&self) -> u32 {
        let Rules { max, queue, .. } = self.rules;
        max.saturating_add(if queue == UNBOUNDED { 0 } else { queue + 1 }).min(i32::MAX as u32)
    }

    /// Requests past the limit wait outside, which is to wait in a queue that never fills.
    pub fn limit_connections(&mut self, limit: u32) {
        self.connections = Some((limit, self.rules));
        if self.connections_needed() > limit {
            let rules = &mut self.rules;
            (rules.core, rules.max) = (rules.core.min(limit), rules.max.min(limit));
            // A pool that blocks makes them wait already.
            if rules.reject != Reject::Block {
                rules.queue = UNBOUNDED;
            }
        }
    }

    /// None if there is no limit.
    pub fn most_threads(&self) -> Option<u32> {
        let Rules { core, max, .. } = self.rules;
        Some(if self.kind.is_async() { core } else { max }).filter(|most| *most != UNBOUNDED)
    }

    /// Behind an unbounded queue, a pool that queues first never grows past its core.
    pub fn reachable_threads(&self) -> u32 {
        let Rules { core, max, queue, growth, grow_every, .. } = self.rules;
        let never_grows =
            growth == Growth::QueueFirst && queue == UNBOUNDED && grow_every == Nanos::ZERO;
        if never_grows || self.kind.is_async() { core.max(1) } else { max }
    }
}
