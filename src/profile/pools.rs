//! `[pool.NAME]` and `[side_pool.NAME]`.

use serde_json::Value;

use super::error::{Error, Under, refuse};
use super::reader::{allow, read};
use super::schema::{PoolTable, written};
use super::spring::Remarks;
use super::values::{Core, Max, Queue, Threads, Time};
use crate::import::spring::Target;
use crate::plan::{Kind, Machine, Pool, SpringPool};
use crate::policy::{Propagation, Rules, UNBOUNDED};
use crate::workload::Nanos;

impl PoolTable {
    /// Its `route` is left to the caller, who knows the tasks.
    pub(super) fn validate(
        &mut self,
        section: &str,
        name: &str,
        machine: &Machine,
        remarks: &mut Remarks,
    ) -> Result<Pool, Error> {
        let (kind, path) = (self.kind, format!("{section}.{name}"));
        if name.trim().is_empty() {
            return refuse("a pool's name cannot be empty");
        }
        let what = format!("a `{}` pool", kind.name());
        allow(&self.unknown, &what, &kind.keys()).and(allow(
            &written(self),
            &what,
            &kind.keys(),
        ))?;
        let sets_core = self.sets_core();
        let (target, spring_pool) = match kind {
            Kind::Tomcat => (Target::Tomcat, SpringPool::Tomcat),
            Kind::Virtual => (Target::VirtualExecutor, SpringPool::TaskExecutor),
            _ => (Target::TaskExecutor, SpringPool::TaskExecutor),
        };
        let reading = remarks.import(self, &path, target)?;
        if reading.virtual_threads {
            self.kind = Kind::Virtual;
            allow(
                &written(self),
                "a pool whose Spring files turn virtual threads on",
                &self.kind.keys(),
            )?;
        }
        let (kind, lowers_core) = (self.kind, self.kind == Kind::Tomcat && !sets_core);
        let rules = self.rules(kind.rules(machine.cores_seen_by(kind)), lowers_core)?;
        if let Some(source) = remarks.source(&format!("{path}.core")) {
            source.value = rules.core.to_string();
        }
        let mut pool = Pool {
            name: name.into(),
            kind,
            executor: self.executor.clone(),
            rules,
            shutdown: *self.shutdown.get_or_insert(kind.row().shutdown),
            grace: self.r#await.map(|time| time.0),
            routes: Vec::new(),
            stands_for: reading.virtual_threads.then_some(spring_pool),
            connections: None,
        };
        if let Some((limit, origin)) = reading.connections {
            remarks.cap(&mut pool, &path, limit, &origin);
        }
        if kind.is_async() && pool.rules.max == UNBOUNDED && pool.rules.queue != UNBOUNDED {
            remarks.note(format!(
                "`{path}.queue` matters only with a `max`. Without one, a `{}` pool lets every task in at once.",
                kind.name()
            ));
        }
        *self = self.resized(pool.rules)?;
        Ok(pool)
    }

    /// With `lowers_core`, the core gives way to a smaller max, as Tomcat's does.
    fn rules(&mut self, usual: Rules, lowers_core: bool) -> Result<Rules, Error> {
        let threads = self.threads.map(|threads| threads.0);
        let core = self.core.map(|core| core.0).or(threads.filter(|_| self.kind.has_core()));
        let max = self.max.map(|max| max.0).or(threads.filter(|_| !self.kind.is_async()));
        let usual_max = if self.kind == Kind::Jdk { core.unwrap_or(1).max(1) } else { usual.max };
        let mut rules = Rules {
            core: core.unwrap_or(usual.core),
            max: max.unwrap_or(usual_max),
            queue: self.queue.map_or(usual.queue, |queue| queue.0),
            keep_alive: self.keep_alive.get_or_insert(Time(usual.keep_alive)).0,
            core_timeout: *self.core_timeout.get_or_insert(usual.core_timeout),
            prestart: *self.prestart.get_or_insert(usual.prestart),
            growth: usual.growth,
            grow_every: self.grow_every.map_or(usual.grow_every, |time| time.0),
            order: *self.order.get_or_insert(usual.order),
            reject: *self.reject.get_or_insert(usual.reject),
            max_wait: self.max_wait.map_or(usual.max_wait, |time| time.0),
            context: *self.context.get_or_insert(usual.context),
        };
        if lowers_core {
            rules.core = rules.core.min(rules.max);
        } else if rules.max < rules.core && !self.kind.is_async() {
            let whose = |given: Option<u32>| if given.is_some() { "" } else { ", the default" };
            let (low, high) = ((rules.max, whose(max)), (rules.core, whose(core)));
            let cause = format!(
                "`max` ({}{}) is below `core` ({}{}); raise `max` or lower `core`",
                low.0, low.1, high.0, high.1
            );
            return Err(Error::conflict(cause)).under(if max.is_some() { "max" } else { "core" });
        }
        // A virtual thread is made for its task, so it inherits from that task's submitter.
        if self.kind == Kind::Virtual && rules.context == Propagation::Inherit {
            rules.context = Propagation::Propagate;
        }
        if rules.core_timeout && rules.keep_alive == Nanos::ZERO {
            let cause = "with `core_timeout`, `keep_alive` must be longer than 0, as in the JDK";
            return Err(Error::conflict(cause)).under("keep_alive");
        }
        Ok(rules)
    }

    pub fn sets_core(&self) -> bool {
        self.core.is_some() || self.threads.is_some()
    }

    /// The same with the sizes of these rules, and with only the keys that its kind takes.
    pub fn resized(&self, Rules { core, max, queue, .. }: Rules) -> Result<Self, Error> {
        let takes = self.kind.keys();
        let mut keys = written(&Self {
            threads: if self.kind.is_async() {
                Some(Threads(core))
            } else {
                (!takes.contains(&"max")).then_some(Threads(max))
            },
            core: Some(Core(core)),
            max: Some(Max(max)),
            queue: Some(Queue(queue)),
            ..self.clone()
        });
        keys.retain(|key, _| takes.contains(&key.as_str()));
        read(&keys.into())
    }

    /// Its settings beside its sizes that are not its kind's defaults, each as `key=value`.
    pub fn other_keys(&self) -> Result<Vec<String>, Error> {
        let mut usual: Self = read(&serde_json::json!({ "kind": self.kind }))?;
        usual.validate("", "usual", &Machine::SIMULATED, &mut Remarks::default())?;
        let (mut own, usual) = (written(self), written(&usual));
        own.retain(|key, value| {
            !Pool::SIZES.contains(&key.as_str()) && usual.get(key) != Some(value)
        });
        let plain = |value: &Value| value.as_str().map_or(value.to_string(), String::from);
        Ok(own.iter().map(|(key, value)| format!("{key}={}", plain(value))).collect())
    }
}
