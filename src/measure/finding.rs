//! What was found in a run, as data. A `Sentence` is all that format 1 kept of such a thing.

use serde::{Deserialize, Serialize};

use super::deadlock::Deadlock;
use crate::plan::FindingId;
use crate::policy::Reject;
use crate::workload::Nanos;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Finding {
    pub id: FindingId,
    /// The name of the part at fault, as `--by part` has it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub part: Option<String>,
    #[serde(rename = "seen_data")]
    pub seen: Seen,
    #[serde(rename = "advice_data", default, skip_serializing_if = "Option::is_none")]
    pub advice: Option<Advice>,
}

impl Finding {
    /// Each once, though several parts may have it.
    pub fn ids(findings: &[Self]) -> Vec<FindingId> {
        let mut ids = Vec::from_iter(findings.iter().map(|finding| finding.id));
        ids.dedup();
        ids
    }

    /// Whether it is of one stage, with which the load does not end.
    pub fn is_passing(&self) -> bool {
        matches!(
            self.seen,
            Seen::Behind { is_passing: true, .. } | Seen::ResourceBound { is_passing: true, .. }
        )
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Seen {
    Deadlock(Deadlock),
    CircularWait(Deadlock),
    NoRecovery {
        restored_ns: Nanos,
        later_ns: Nanos,
        symptom: Symptom,
        has_retries: bool,
    },
    MaxUnreachable {
        threads: u64,
        max: u32,
        wait_ns: Nanos,
        queue: u32,
        queue_peak: u64,
    },
    ThreadExplosion {
        threads: u64,
        refused: u64,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        is_gradual: bool,
    },
    ResourceBound {
        resource: String,
        permits: u32,
        /// The share of the permits in use: in the stage if there is one, and else in the whole run.
        used: f64,
        stage: Option<usize>,
        is_passing: bool,
        share: f64,
        timeouts: Option<u64>,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        is_async: bool,
    },
    Throttled {
        share: f64,
        quota: f64,
    },
    CpuBound {
        share: f64,
        cores: u32,
    },
    Flood {
        queue_peak: u64,
    },
    /// So many tasks were under way that poolbench held further requests back.
    TaskLimit {
        tasks_peak: u64,
    },
    Behind {
        stage: Option<usize>,
        is_passing: bool,
        rates: Rates,
        backlog: Option<f64>,
    },
    Spike {
        from_ns: Nanos,
        span_ns: Nanos,
        arrivals: u64,
        queue_peak: u64,
        /// How many such tasks the pool can finish in a second, where its threads decide that.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        capacity: Option<f64>,
    },
    Shortage {
        rate: f64,
        of: Supply,
        needed: f64,
        size: f64,
    },
    ChildrenBehind {
        task: String,
        backlog: f64,
    },
    ChildrenRefused {
        task: String,
        share: f64,
    },
    Rejecting {
        share: f64,
        busy: f64,
        threads: u64,
        queue_peak: u64,
    },
    /// The slow class causes this `share` of the quick one's tail.
    NoisyNeighbour {
        quick: String,
        quick_ns: Nanos,
        slow: String,
        slow_ns: Nanos,
        share: f64,
    },
    /// These `tasks` kept this share of the threads as they waited, and a `share` of a tail is the
    /// wait for one.
    Pinned {
        tasks: Vec<String>,
        kept: f64,
        threads: u64,
        share: f64,
    },
    CallerStall {
        share: f64,
        longest_ns: Nanos,
        submitters: u32,
        reject: Reject,
    },
    ExpiredWork {
        share: f64,
        tasks: u64,
        #[serde(default, skip_serializing_if = "std::ops::Not::not")]
        is_async: bool,
    },
    LostAtShutdown {
        interrupted: u64,
        never_started: u64,
    },
    LostUpdates {
        counter: String,
        value: u64,
        increments: u64,
        is_locked: bool,
    },
    InheritedContext {
        tasks: u64,
    },
    MissingContext {
        tasks: u64,
    },
    Lagging {
        percentile: u8,
        lag_ns: Nanos,
        latency_ns: Nanos,
    },
    Sentence(String),
}

/// How a pool is still in trouble.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Symptom {
    Loss { share: f64 },
    Latency { median_ns: Nanos, usual_p99_ns: Nanos },
}

/// In tasks a second. Tasks that timed out were not served.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Rates {
    pub arrived: f64,
    pub served: f64,
    pub has_timeouts: bool,
}

/// What a load can run short of. Threads and places with no name are the candidate's.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Supply {
    Threads(Option<String>),
    /// Among the `max` tasks under way.
    Places(Option<String>),
    Permits(String),
    Served(String),
    Cores,
}

/// What format 1 advised, by rule of thumb.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Advice {
    Sentence(String),
}

/// Why a run's figures cannot be trusted.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Doubt {
    Frozen { longest_ns: Nanos },
    Late { lag_ns: Nanos },
    Sentence(String),
}
