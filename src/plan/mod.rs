//! A validated profile as plain data: all that an engine needs, and where its values came from.

mod finding;
mod gate;
mod kind;
pub mod limits;
mod metric;
mod needs;
mod pool;

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

pub use finding::FindingId;
pub use gate::{Gate, Limit, Operator, Test};
pub use kind::{Kind, Runtime, Snippet};
pub use metric::{Metric, Outcome, Phase, Statistic, Unit};
pub use needs::{Need, Part};
pub use pool::{Pool, SpringPool};

use crate::policy::ShutdownSchedule;
use crate::workload::{Nanos, Workload};

#[derive(Clone, Debug)]
pub struct Plan {
    pub description: Option<String>,
    /// What the profile states with no evidence for it.
    pub assumptions: Vec<String>,
    pub engine: Engine,
    pub seed: u64,
    pub repeats: u32,
    pub machine: Machine,
    /// The candidates. Each gets the whole load, in a run of its own.
    pub pools: Vec<Pool>,
    pub side_pools: Vec<Pool>,
    pub workload: Workload,
    pub drain: Drain,
    pub submitters: u32,
    /// Counted from the start of the measured time.
    pub shutdown_at: Option<Nanos>,
    pub via: Via,
    pub gates: Vec<Gate>,
    pub trace: Option<PathBuf>,
    /// The profile with every default filled in, under the keys that users write.
    pub resolved: serde_json::Value,
    pub sources: Vec<Source>,
    /// Each resource that Spring files describe, with their key for its permits.
    pub spring_keys: Vec<(String, &'static str)>,
    /// Where the input may not mean what it seems to.
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename = "an engine", rename_all = "kebab-case")]
#[derive(strum::IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Engine {
    Live,
    Sim,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Machine {
    pub cores: u32,
    /// CPUs' worth of time in each [`Machine::QUOTA_PERIOD`].
    pub quota: Option<f64>,
    /// Live: the host's own quota allows a part of one more core than `cores`.
    pub has_part_core: bool,
    /// The workers of all pools together.
    pub thread_limit: u32,
    /// Simulated: how long starting a thread takes, which its submitter waits out too.
    pub thread_start: Nanos,
    /// Simulated: how long a sleeping thread takes to answer.
    pub wake: Nanos,
}

/// How long work may go on after the load has ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Drain {
    For(Nanos),
    /// The duration, plus the longest task drawn.
    Proportional,
    WhileProgress,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename = "a route", rename_all = "kebab-case")]
pub enum Via {
    Direct,
    Redis,
}

/// A value that was read from a file other than the profile.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Source {
    /// The profile key that it set, such as `pool.today.core`.
    pub key: String,
    pub value: String,
    /// A file and line, the environment, or the default.
    pub origin: String,
}

impl Engine {
    pub fn name(self) -> &'static str {
        self.into()
    }
}

impl Machine {
    pub const QUOTA_PERIOD: Nanos = Nanos::millis(100);
    pub const SIMULATED: Self = Self {
        cores: 8,
        quota: None,
        has_part_core: false,
        thread_limit: 10_000,
        thread_start: Nanos::micros(50),
        wake: Nanos::micros(5),
    };

    /// How many CPUs' worth of computing it can keep up.
    pub fn cpus(&self) -> f64 {
        self.quota.unwrap_or(f64::INFINITY).min(self.cores.into())
    }

    /// The CPUs that a pool of this kind would size itself by. The JVM rounds a quota up, and
    /// Rust rounds it down.
    pub fn cores_seen_by(&self, kind: Kind) -> u32 {
        match kind.is_rust() {
            true => (self.cpus() as u32).max(1),
            false => self.cpus().ceil() as u32 + u32::from(self.has_part_core),
        }
    }
}

impl Plan {
    /// The instant at which the drain ends.
    pub fn drain_end(&self, load_end: Nanos, longest_task: Nanos) -> Nanos {
        load_end
            + match self.drain {
                Drain::For(time) => time,
                Drain::Proportional => load_end - self.workload.warmup + longest_task,
                Drain::WhileProgress => Nanos::NEVER,
            }
    }

    /// Every pool is shut down at the same instant, each by its own keys.
    pub fn shutdown_of(&self, pool: &Pool) -> ShutdownSchedule {
        let at = self.shutdown_at.map_or(Nanos::NEVER, |at| self.workload.warmup + at);
        ShutdownSchedule {
            how: pool.shutdown,
            at,
            halts_at: at + pool.grace.unwrap_or(Nanos::NEVER),
        }
    }

    /// Whether it cannot run without a Redis server.
    pub fn needs_redis(&self) -> bool {
        self.via == Via::Redis && self.engine == Engine::Live
    }

    /// Whether it has calls or a program's own executor, which no simulation can stand for.
    pub fn has_real_work(&self) -> bool {
        let mut pools = self.pools.iter().chain(&self.side_pools);
        !self.workload.calls.is_empty() || pools.any(|pool| pool.kind == Kind::Custom)
    }

    /// The pools of a candidate's run: itself, then the side pools.
    pub fn pools_with<'a>(&'a self, candidate: &'a Pool) -> Vec<&'a Pool> {
        std::iter::once(candidate).chain(&self.side_pools).collect()
    }
}
