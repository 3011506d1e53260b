//! Every key of a profile, in the order that they are written. A key's type says what it takes,
//! and `None` is one that was left out. A `rename` is what messages call the table.

use std::path::PathBuf;

use indexmap::IndexMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer, ser::Error};
use serde_json::{Map, Value, json};

use super::values::*;
use crate::plan::{Engine, Gate, Kind, Via};
use crate::policy::{Order, Propagation, Reject, Shutdown};
use crate::workload::{Arrivals, Distribution};

/// In the order written.
pub type Named<T> = IndexMap<String, T>;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename = "a profile")]
pub struct Profile {
    pub description: Option<String>,
    pub engine: Option<Engine>,
    pub seed: Option<Seed>,
    pub repeat: Option<Repeats>,
    pub gates: Vec<Gate>,
    pub assumptions: Option<Vec<String>>,
    pub machine: MachineTable,
    pub pool: Named<PoolTable>,
    pub side_pool: Named<PoolTable>,
    pub load: LoadTable,
    pub resource: Named<ResourceTable>,
    pub task: Named<TaskTable>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename = "the machine")]
pub struct MachineTable {
    pub cores: Option<Cores>,
    pub quota: Option<Cpus>,
    pub thread_limit: Option<Threads>,
    pub thread_start: Option<Time>,
    pub wake: Option<Time>,
}

/// Its kind says which of these keys it takes.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PoolTable {
    pub kind: Kind,
    pub executor: Option<String>,
    pub threads: Option<Threads>,
    pub core: Option<Core>,
    pub max: Option<Max>,
    pub queue: Option<Queue>,
    pub keep_alive: Option<Time>,
    pub core_timeout: Option<bool>,
    pub prestart: Option<bool>,
    pub grow_every: Option<Lasting>,
    pub reject: Option<Reject>,
    pub order: Option<Order>,
    pub max_wait: Option<Lasting>,
    pub shutdown: Option<Shutdown>,
    pub r#await: Option<Time>,
    pub context: Option<Propagation>,
    pub route: Option<Named<String>>,
    pub from: Option<PathBuf>,
    pub profile: Option<Vec<String>>,
    /// Kept until validation, which can suggest a key of the right kind.
    #[serde(flatten)]
    pub unknown: Map<String, Value>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename = "the load")]
pub struct LoadTable {
    pub trace: Option<PathBuf>,
    pub tasks: Option<Tasks>,
    pub duration: Option<Lasting>,
    pub warmup: Option<Time>,
    pub drain: Option<Time>,
    pub timeout: Option<Lasting>,
    pub cancel: Option<bool>,
    pub retries: Option<Retries>,
    pub backoff: Option<Distribution>,
    pub backoff_factor: Option<Growth>,
    pub submitters: Option<Submitters>,
    pub shutdown_at: Option<Time>,
    pub via: Option<Via>,
    pub arrivals: Option<Arrivals>,
    pub rate: Option<Rate>,
    pub stage: Option<Vec<StageTable>>,
    pub clients: Option<Clients>,
    pub think: Option<Distribution>,
    /// Validation multiplies it into the keys above. It stays only beside a trace.
    pub scale: Option<Factor>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename = "a stage")]
pub struct StageTable {
    pub duration: Option<Lasting>,
    pub rate: Option<Rate>,
    pub ramp: bool,
    pub slow: Named<Factor>,
    pub stall: Vec<String>,
    pub weights: Named<Weight>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename = "a resource")]
pub struct ResourceTable {
    pub permits: Option<Permits>,
    pub timeout: Option<Time>,
    pub serves: Option<Permits>,
    pub fair: Option<bool>,
    pub scale: Option<Factor>,
    pub from: Option<PathBuf>,
    pub profile: Option<Vec<String>>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename = "a task")]
pub struct TaskTable {
    pub weight: Option<Weight>,
    pub on: Option<String>,
    pub timeout: Option<Lasting>,
    pub cpu: Option<Distribution>,
    pub sleep: Option<Distribution>,
    pub call: Option<String>,
    pub steps: Steps,
}

pub type Steps = Option<Vec<StepTable>>;

/// A step has the key that its variant is named for.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(remote = "Self", rename = "a step", rename_all = "lowercase", deny_unknown_fields)]
pub enum StepTable {
    Cpu { cpu: Distribution },
    Sleep { sleep: Distribution, timeout: Option<Lasting> },
    Hold { hold: String, steps: Steps },
    Submit { submit: String, count: Option<Children>, wait: Option<bool>, depth: Option<Depth> },
    Call { call: String },
    Fail { fail: Chance },
    Increment { increment: String, by: Option<Method>, lease: Option<Lasting>, steps: Steps },
    Pinned { pinned: Vec<StepTable> },
    Times { times: Times, steps: Steps },
    Chance { chance: Chance, steps: Steps },
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename = "a way to increment", rename_all = "kebab-case")]
pub enum Method {
    Atomic,
    ReadWrite,
    Lock,
}

/// As derived, but without the variant's name around the keys.
impl Serialize for StepTable {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        let named = Self::serialize(self, serde_json::value::Serializer).map_err(Error::custom)?;
        named.as_object().and_then(|named| named.values().next()).serialize(out)
    }
}

impl<'de> Deserialize<'de> for StepTable {
    fn deserialize<D: Deserializer<'de>>(input: D) -> Result<Self, D::Error> {
        Self::deserialize(input)
    }
}

/// The keys that a profile, or one of its tables, sets. They can be printed as JSON or as TOML.
pub fn written(table: &impl Serialize) -> Map<String, Value> {
    let mut tree = serde_json::to_value(table).unwrap_or_default();
    drop_unset(&mut tree);
    tree.as_object_mut().map(std::mem::take).unwrap_or_default()
}

fn drop_unset(tree: &mut Value) {
    match tree {
        Value::Object(entries) => {
            entries.values_mut().for_each(drop_unset);
            entries.retain(|_, value| !value.is_null() && *value != json!({}));
        }
        Value::Array(items) => items.iter_mut().for_each(drop_unset),
        _ => {}
    }
}
