//! A profile as text, with the flags that override it. It knows where each key was written.

use std::sync::Arc;

use serde_json::{Value, json};

use super::calls;
use super::error::Error;
use super::file::{File, parse_flag};
use super::reader::read;
use super::values::{split_list, split_setting};
use super::{Profile, Surroundings};
use crate::plan::{Gate, Kind, Plan, limits};
use crate::spelling::{BadValue, unknown};

#[derive(Clone, Default)]
pub struct Draft {
    tree: Value,
    file: Option<Arc<File>>,
    /// The path of each key that a flag set, and the flag as it was typed.
    flags: Vec<(Vec<String>, String)>,
    /// The gates of flags, which join the profile's.
    gates: Vec<Gate>,
    notes: Vec<String>,
    has_standard_pools: bool,
    /// The program's own kinds of pool.
    executors: Vec<String>,
}

/// The pools that an override matters to.
pub enum Reach {
    All,
    Pools(Vec<String>),
}

const STANDARD_POOLS: [Kind; 4] = [Kind::Single, Kind::Fixed, Kind::Cached, Kind::WorkStealing];

impl Draft {
    /// `pools` are the values of `--pool`.
    pub fn new(file: Option<File>, pools: &[String]) -> Result<Self, Error> {
        let mut tree = file.as_ref().map_or(Ok(json!({})), File::tree)?;
        // Most likely a failed copy. Running the defaults instead would pass with no gates.
        if let Some(File { name, .. }) = file.as_ref().filter(|_| tree == json!({})) {
            return Err(Error::new(name, "the profile is empty; leave it out to run the defaults"));
        }
        let has_standard_pools =
            pools.is_empty() && tree.get("pool").is_none_or(|pools| *pools == json!({}));
        if !pools.is_empty() {
            tree["pool"] = json!({});
        } else if has_standard_pools {
            let pools = STANDARD_POOLS.map(|kind| (kind.name(), json!({ "kind": kind })));
            tree["pool"] = Value::from_iter(pools);
        }
        let mut draft =
            Self { tree, file: file.map(Arc::new), has_standard_pools, ..Self::default() };
        for pool in pools {
            let flag = format!("--pool {pool}");
            draft.add_pool(pool, &flag).map_err(|cause| Error::new(flag, cause))?;
        }
        Ok(draft)
    }

    /// Makes each of these names a kind of pool. They join the standard pools.
    pub fn with_executors(mut self, executors: Vec<String>) -> Self {
        for name in executors.iter().filter(|_| self.has_standard_pools) {
            self.tree["pool"][name] = json!({ "kind": name });
        }
        Self { executors, ..self }
    }

    /// `[NAME=]KIND[:SETTINGS]`
    fn add_pool(&mut self, text: &str, flag: &str) -> Result<(), BadValue> {
        let (head, settings) = text.split_once(':').unwrap_or((text, ""));
        let (name, kind) = head.rsplit_once('=').unwrap_or((text, head));
        let mut pool = json!({ "kind": kind });
        for (place, setting) in split_list(settings).iter().filter(|s| !s.is_empty()).enumerate() {
            let (key, value) = match setting.split_once('=') {
                Some((key, value)) => (key.trim(), value.trim()),
                None if place == 0 && !setting.starts_with(char::is_alphabetic) => {
                    ("threads", *setting)
                }
                None => return Err(format!("`{setting}` must be KEY=VALUE").into()),
            };
            if pool.get(key).is_some() {
                return Err(format!("`{key}` is given twice").into());
            }
            put(&mut pool, key, parse_flag(value)?)?;
        }
        if self.tree["pool"].get(name).is_some() {
            return Err(format!("two pools are called `{name}`; name one with NAME=").into());
        }
        self.tree["pool"][name] = pool;
        self.flags.push((vec!["pool".into(), name.into()], flag.into()));
        Ok(())
    }

    pub fn add_gate(&mut self, text: &str) -> Result<(), Error> {
        let flag = format!("--gate '{text}'");
        self.gates.push(text.parse().map_err(|cause| Error::new(&flag, cause))?);
        self.flags.push((vec!["gates".into(), text.trim().into()], flag));
        Ok(())
    }

    /// Sets a key by its dotted path. `flag` is what the user typed, for messages.
    pub fn set(&mut self, path: &str, value: &str, flag: &str) -> Result<Reach, Error> {
        let path = with_dotted_indexes(path.trim());
        let reach = parse_flag(value.trim()).and_then(|value| {
            match path.split_once('.') {
                Some(("pool", key)) => return self.set_on_pools(key, &value, flag),
                Some(("load", key)) => self.make_way_for(key),
                Some((section @ ("task" | "resource" | "side_pool"), key)) => {
                    self.check_name(section, key)?;
                    let pools = self.tree.get_mut("side_pool").and_then(Value::as_object_mut);
                    for (name, pool) in
                        pools.into_iter().flatten().filter(|_| section == "side_pool")
                    {
                        under(key, name).inspect(|key| make_way_in(pool, key, &value));
                    }
                }
                _ => {}
            }
            self.flags.push((put(&mut self.tree, &path, value)?, flag.into()));
            Ok(Reach::All)
        });
        reach.map_err(|cause| Error::new(flag, cause))
    }

    /// The same with each `KEY=VALUE`, as `--set` gives it.
    pub fn with(&self, settings: &[String]) -> Result<Self, Error> {
        let mut draft = self.clone();
        for setting in settings {
            let flag = format!("--set {setting}");
            let malformed = || Error::new(&flag, "write it as KEY=VALUE");
            let (path, value) = split_setting(setting).ok_or_else(malformed)?;
            draft.set(path, value, &flag)?;
        }
        Ok(draft)
    }

    fn set_on_pools(&mut self, path: &str, value: &Value, flag: &str) -> Result<Reach, BadValue> {
        let all = self.tree["pool"].as_object_mut().ok_or("`pool` must be a table of pools")?;
        let named = all.keys().filter_map(|name| Some((name.clone(), under(path, name)?)));
        let (name, key) = named.max_by_key(|(name, _)| name.len()).unzip();
        let key = key.unwrap_or(path);
        let first = key.split('.').next().unwrap_or(key);
        let mut reached = Vec::new();
        for (own_name, pool) in all.iter_mut() {
            if name.as_ref().map_or(keys_of(pool).contains(&first), |name| name == own_name) {
                make_way_in(pool, key, value);
                let path = [vec!["pool".into(), own_name.clone()], put(pool, key, value.clone())?];
                self.flags.push((path.concat(), flag.into()));
                reached.push(own_name.clone());
            }
        }
        let keys = std::collections::BTreeSet::from_iter(all.values().flat_map(keys_of));
        match path.rsplit_once('.') {
            _ if !reached.is_empty() => Ok(Reach::Pools(reached)),
            Some((name, _)) => Err(unknown(name, "a pool", all.keys())),
            None => Err(unknown(path, "a key of any of these pools", keys)),
        }
    }

    /// The keys of a table that are the file's, and not a flag's.
    fn unflagged(&self, table: &[&str]) -> Vec<String> {
        let is_flag = |key: &String| {
            let path = table.iter().copied().chain([key.as_str()]);
            self.flags.iter().any(|(set, _)| path.clone().take(set.len()).eq(set))
        };
        let keys = keys(table.iter().fold(&self.tree, |tree, step| &tree[step]));
        keys.filter(|key| !is_flag(key)).cloned().collect()
    }

    /// Another kind of load given by a flag replaces the profile's.
    fn make_way_for(&mut self, key: &str) {
        let old = self.unflagged(&["load"]);
        let was = |key: &str| old.iter().any(|old| old == key);
        let was_burst = was("tasks") && !["rate", "stage", "clients", "trace"].into_iter().any(was);
        let rivals: &[&str] = match key {
            "rate" => &["stage", "clients", "think", "trace"],
            "clients" => &["rate", "stage", "arrivals", "trace"],
            "trace" if was("trace") => &[],
            "trace" => {
                &["rate", "stage", "arrivals", "clients", "think", "duration", "warmup", "tasks"]
            }
            _ => return,
        };
        if was("stage") {
            self.notes.push(format!("`{key}` replaces the profile's stages."));
        }
        let is_rival = |key: &str| rivals.contains(&key) || was_burst && key == "tasks";
        remove(&mut self.tree["load"], |key| was(key) && is_rival(key));
    }

    /// A misspelt name would otherwise make something new, and leave what was meant as it is.
    fn check_name(&mut self, section: &str, path: &str) -> Result<(), BadValue> {
        let names = || keys(&self.tree[section]);
        let is_known = names().any(|name| name == path || under(path, name).is_some());
        let (name, key) = path.rsplit_once('.').unwrap_or((path, ""));
        if section == "task" && matches!(path, "default.cpu" | "default.sleep" | "default.call") {
            if !is_known && names().next().is_some() {
                let note = "The task `default` joins the profile's tasks, with weight 1.";
                self.notes.push(note.into());
            }
            if self.unflagged(&[section, name]).contains(&"steps".into()) {
                remove(&mut self.tree[section][name], |key| key == "steps");
            }
        } else if !is_known && !matches!(key, "" | "kind" | "permits" | "steps" | "call") {
            return Err(unknown(name, &format!("a {}", section.replace('_', " ")), names()));
        }
        Ok(())
    }

    pub fn pool_names(&self) -> Vec<String> {
        keys(&self.tree["pool"]).cloned().collect()
    }

    /// The same with only these pools as candidates.
    pub fn only(&self, pools: &[String]) -> Self {
        let mut draft = self.clone();
        remove(&mut draft.tree["pool"], |name| !pools.contains(&name.into()));
        draft
    }

    /// Only the keys that were written.
    pub fn profile(&self) -> Result<Profile, Error> {
        let tree = calls::with_custom_kinds(&self.tree, &self.executors);
        let mut profile: Profile =
            tree.and_then(|tree| read(&tree)).map_err(|error| self.locate(error))?;
        Gate::overlay(&mut profile.gates, &self.gates);
        Ok(profile)
    }

    /// The profile with its defaults filled in, and its plan, which is not too large to run.
    pub fn resolve(&self, around: &Surroundings) -> Result<(Profile, Plan), Error> {
        let mut profile = self.profile()?;
        let mut plan = profile.checked(around).map_err(|error| self.locate(error))?;
        if self.has_standard_pools && plan.workload.has_external_calls() {
            let cause = "commands and URLs get no default pools; give one, such as --pool fixed:4";
            return Err(Error::new("pool", cause));
        }
        plan.notes.splice(..0, self.notes.clone());
        Ok((profile, plan))
    }

    pub fn plan(&self, around: &Surroundings) -> Result<Plan, Error> {
        self.resolve(around).map(|(_, plan)| plan)
    }

    /// Blames the flag that set the key, or else the file, or else a flag that made its table.
    fn locate(&self, mut error: Error) -> Error {
        // An item that stands alone, in the place of a list, was written with no number.
        let mut tree = &self.tree;
        error.key.retain(|step| {
            let item = step.parse().ok().and_then(|index: usize| tree.get(index));
            let child = item.or(tree.get(step)).inspect(|child| tree = child);
            child.is_some() || step != "0"
        });
        let (key, flags) = (&error.key, self.flags.iter());
        let in_file = self.file.as_ref().and_then(|file| Some((file, file.find(key)?)));
        let is_written = in_file.as_ref().is_some_and(|(_, (path, _))| path.len() == key.len());
        let maker = flags.clone().find(|(set, _)| set.starts_with(key) && *key != ["load"]);
        let setter = flags.clone().rfind(|(set, _)| key.starts_with(set));
        match (setter.or(maker.filter(|_| !is_written)), in_file) {
            _ if error.is_private => error,
            (Some((_, flag)), _) => Error { place: Some(flag.clone()), ..error },
            (None, Some((file, (path, span)))) => file.blame(span, &path, error),
            (None, None) => error,
        }
    }
}

fn keys(table: &Value) -> impl Iterator<Item = &String> {
    table.as_object().into_iter().flat_map(|table| table.keys())
}

/// The keys that a pool takes. One whose kind is wrong is refused later, for that.
fn keys_of(pool: &Value) -> Vec<&'static str> {
    read(&pool["kind"]).unwrap_or(Kind::Spring).keys()
}

/// Removes the keys of a pool that a new value would be at odds with.
fn make_way_in(pool: &mut Value, key: &str, value: &Value) {
    let had = keys_of(pool);
    if key == "threads" && had.contains(&"core") {
        remove(pool, |old| matches!(old, "core" | "max"));
    } else if key == "kind" {
        let has = keys_of(&json!({ "kind": value }));
        remove(pool, |old| had.contains(&old) && !has.contains(&old));
    }
}

/// `stage[0].rate` is `stage.0.rate`. Other brackets are part of a name.
fn with_dotted_indexes(path: &str) -> String {
    let mut pieces = path.split('[');
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |path, piece| match piece.split_once(']') {
        Some((index, rest)) if index.parse::<usize>().is_ok() => format!("{path}.{index}{rest}"),
        _ => format!("{path}[{piece}"),
    })
}

fn remove(table: &mut Value, is_gone: impl Fn(&str) -> bool) {
    table.as_object_mut().into_iter().for_each(|table| table.retain(|key, _| !is_gone(key)));
}

/// The rest of a path that starts with this key.
fn under<'a>(path: &'a str, key: &str) -> Option<&'a str> {
    path.strip_prefix(key)?.strip_prefix('.')
}

/// Gives the path's steps. A key that exists may have dots in it, and a list counts from 0.
fn put(mut tree: &mut Value, path: &str, new: Value) -> Result<Vec<String>, BadValue> {
    if path.split('.').count() > limits::TOML_NESTING {
        return Err("the path is nested too deeply".into());
    }
    let (mut steps, mut rest) = (Vec::new(), Some(path));
    while let Some(path) = rest {
        let known = keys(tree).filter(|key| *key == path || under(path, key).is_some());
        let key = &path[..known.map(String::len).max().or(path.find('.')).unwrap_or(path.len())];
        tree = match tree {
            Value::Object(_) | Value::Null => &mut tree[key],
            Value::Array(items) => {
                let missing =
                    format!("`{key}` is not one of {} items, counted from 0", items.len());
                key.parse().ok().and_then(|index: usize| items.get_mut(index)).ok_or(missing)?
            }
            _ => return Err(format!("`{key}` cannot be inside a plain value").into()),
        };
        steps.push(key.into());
        rest = under(path, key);
    }
    *tree = new;
    Ok(steps)
}
