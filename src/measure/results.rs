//! All that one command measured, with enough about its input to report and compare it alone.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use super::{Run, Setting};
use crate::plan::{FindingId, Kind, Plan, Pool, Source};
use crate::policy::UNBOUNDED;

/// The version of the saved format.
pub const FORMAT: u32 = 1;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Results {
    pub format: u32,
    /// The release that measured it.
    pub poolbench: String,
    pub description: Option<String>,
    /// The resolved profile; for a sweep, that of its first point.
    pub profile: serde_json::Value,
    pub host: Host,
    pub sources: Vec<Source>,
    pub notes: Vec<String>,
    /// It was interrupted.
    pub partial: bool,
    pub entries: Vec<Entry>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Host {
    pub os: String,
    pub arch: String,
    pub cpu: Option<String>,
    pub cores: u32,
}

/// One pool under one load: a row of the report.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Entry {
    pub pool: PoolSetting,
    pub setting: Setting,
    /// In a sweep, each swept key with its value here; none where the pool lacks the key.
    pub point: Vec<(String, Option<String>)>,
    pub findings: Vec<Finding>,
    pub repeats: Vec<Run>,
    /// The findings of each repeat alone.
    pub repeat_findings: Vec<Vec<FindingId>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PoolSetting {
    pub name: String,
    pub kind: Kind,
    pub core: u32,
    /// None is unbounded, here and for the queue.
    pub max: Option<u32>,
    pub queue: Option<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Finding {
    pub id: FindingId,
    /// What was seen, with its figures, and why.
    pub seen: String,
    /// One setting to try.
    pub advice: String,
}

impl Results {
    /// Results of this plan, with no entries yet.
    pub fn new(plan: &Plan, host: Host) -> Self {
        Self {
            format: FORMAT,
            poolbench: env!("CARGO_PKG_VERSION").into(),
            description: plan.description.clone(),
            profile: plan.resolved.clone(),
            host,
            sources: plan.sources.clone(),
            notes: plan.notes.clone(),
            partial: false,
            entries: Vec::new(),
        }
    }
}

impl Entry {
    /// Its repeats, merged.
    pub fn total(&self) -> Cow<'_, Run> {
        Run::total(&self.repeats)
    }

    pub fn has(&self, id: FindingId) -> bool {
        self.findings.iter().any(|finding| finding.id == id)
    }
}

impl Run {
    pub fn total(repeats: &[Self]) -> Cow<'_, Self> {
        let Some((first, rest)) = repeats.split_first() else { return Cow::Owned(Self::default()) };
        let mut total = Cow::Borrowed(first);
        rest.iter().for_each(|repeat| total.to_mut().merge(repeat));
        total
    }
}

impl PoolSetting {
    pub fn of(pool: &Pool) -> Self {
        let bounded = |size| (size != UNBOUNDED).then_some(size);
        let (rules, name) = (pool.rules, pool.name.clone());
        let (max, queue) = (bounded(rules.max), bounded(rules.queue));
        Self { name, kind: pool.kind, core: rules.core, max, queue }
    }
}
