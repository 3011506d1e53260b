//! The course and the outcome of a search by `tune` or `capacity`.

use serde::{Deserialize, Serialize};

use super::{Check, Doubt, Finding, LoadShape, PoolSetting, Reading};
use crate::plan::SpringPool;
use crate::workload::Nanos;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Search {
    pub pool: String,
    pub goal: Goal,
    /// The size that `--vary` named. A pool has a search for each, and the first has `tuned`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
    /// Everything that was tried, in order of its value.
    pub probes: Vec<Probe>,
    /// The size, the rate or the multiple that was found.
    pub answer: Option<f64>,
    /// With no answer: what stands in the way.
    #[serde(rename = "obstacle_data")]
    pub obstacle: Option<Obstacle>,
    pub tuned: Option<Tuned>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub capacity: Option<Capacity>,
    /// Each resource, with the least multiple of the time in it at which the answer failed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub resource_room: Vec<(String, Option<f64>)>,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Capacity {
    /// The answer as a multiple of the profile's load.
    pub scale: f64,
    pub fresh_seeds: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Goal {
    /// The probes were under this share more load.
    Threads {
        headroom: f64,
    },
    /// The same, for the `max` of a pool whose tasks give up their thread.
    Tasks {
        headroom: f64,
    },
    /// The same, for a size that `--vary` named.
    Size {
        headroom: f64,
    },
    Rate,
    /// A multiple of a load that has no one rate.
    Scale,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Probe {
    pub value: f64,
    #[serde(rename = "failure_data")]
    pub failure: Option<ProbeFailure>,
    #[serde(rename = "p99_ns")]
    pub p99: Option<Nanos>,
    /// Unfinished tasks make the p99 a lower bound.
    pub p99_is_bound: bool,
    pub throughput: Option<f64>,
    pub offered: u64,
    pub lost: u64,
    /// The sizes that are searched after this one, as they were in this probe.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub later: Vec<(String, u32)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Tuned {
    pub setting: PoolSetting,
    /// The sizes that `--vary` named, each as `KEY=VALUE`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub set: Vec<String>,
    /// Those of them that are the sizes of connection pools, under Spring's keys.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub spring_sizes: Vec<(String, u32)>,
    /// No size of the candidate itself was searched.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_as_given: bool,
    /// Its settings beside its sizes that are not the defaults, each as `key=value`.
    pub other_keys: Vec<String>,
    pub fresh_seeds: u32,
    /// The least multiple of the load at which it was seen to fail, and that load.
    #[serde(rename = "fails_at_data")]
    pub fails_at: Option<(f64, Intensity)>,
    /// What Tomcat's `max-connections` must be raised to, if it would cap this setting.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub connections: Option<u32>,
    /// It has `abort` in the place of `discard-oldest`, which its snippet cannot have.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub replaces_policy: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stands_for: Option<SpringPool>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ProbeFailure {
    Doubt(Doubt),
    Overloaded {
        stage: Option<usize>,
    },
    Deadlock,
    Gates(Vec<Check>),
    /// Every seed passed this gate, but with too little room for others.
    Narrow(Check),
    Sentence(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Obstacle {
    Probe {
        goal: Goal,
        value: f64,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        set: Vec<String>,
        failure: Option<ProbeFailure>,
        bottleneck: Box<Bottleneck>,
    },
    Sentence(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Bottleneck {
    Finding(Finding),
    Resource { name: String, share: f64 },
    Tasks { service_p99: Reading, wait_p99: Reading },
}

/// How heavy a load is, without its other details.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Intensity {
    Rate(f64),
    Tasks(u64),
    Shape(LoadShape),
    Sentence(String),
}

impl Search {
    /// The most by which the time in a resource is multiplied.
    pub const SLOWEST: f64 = 100.0;
}

impl Goal {
    pub fn headroom(self) -> f64 {
        match self {
            Self::Threads { headroom } | Self::Tasks { headroom } | Self::Size { headroom } => {
                headroom
            }
            Self::Rate | Self::Scale => 0.0,
        }
    }

    pub fn varies_load(self) -> bool {
        matches!(self, Self::Rate | Self::Scale)
    }
}

impl Probe {
    pub fn p99(&self) -> Reading {
        let reading = if self.p99_is_bound { Reading::AtLeast } else { Reading::Time };
        self.p99.map_or(Reading::Missing, reading)
    }
}
