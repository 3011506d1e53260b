//! Checks a profile from top to bottom, fills in its defaults, and makes the plan.

use std::cell::RefCell;
use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::calls;
use super::error::{Error, Under, refuse};
use super::schema::{MachineTable, Named, Profile, TaskTable, written};
use super::spring::Remarks;
use super::tasks::{Names, check_family_tree};
use super::values::{Cores, Repeats, Seed, Submitters, Threads, Time, index_in};
use crate::import::trace::{self, Trace};
use crate::plan::{Drain, Engine, Machine, Part, Plan, Pool, Via, limits};
use crate::policy::PoolId;
use crate::spelling::unknown;
use crate::workload::{Call, Replay, Workload};

/// The task of a profile that names none, and of a trace's rows that have no times.
const DEFAULT: &str = "default";

/// What a plan takes from outside its profile.
pub struct Surroundings {
    pub host_cores: u32,
    /// The host's quota allows a part of one more core.
    pub has_part_core: bool,
    pub engine: Engine,
    pub seed: u64,
    pub repeats: u32,
    /// What flags or the program have bound, which a profile can only name.
    pub calls: Vec<Call>,
    pub executors: Vec<String>,
    /// A sweep or a search reads each trace once.
    traces: RefCell<HashMap<PathBuf, Rc<Recording>>>,
}

/// A trace that has been read. Its labels are the first classes.
struct Recording {
    /// Its rows, taken out of `trace` so that plans can share them.
    replay: Replay,
    trace: Trace,
}

impl Surroundings {
    pub fn new(host_cores: u32, has_part_core: bool, engine: Engine) -> Self {
        let (calls, executors, traces) = <_>::default();
        Self { host_cores, has_part_core, engine, seed: 1, repeats: 1, calls, executors, traces }
    }

    fn recording(&self, path: &Path) -> Result<Rc<Recording>, Error> {
        let mut known = self.traces.borrow_mut();
        if !known.contains_key(path) {
            let mut trace = trace::read(path).or_else(refuse).under("trace").under("load")?;
            let replay = Replay::new(std::mem::take(&mut trace.rows), trace.labels.len());
            known.insert(path.into(), Rc::new(Recording { replay, trace }));
        }
        Ok(known[path].clone())
    }
}

impl Profile {
    /// Validates it, and refuses a plan that is too large to run.
    pub fn checked(&mut self, around: &Surroundings) -> Result<Plan, Error> {
        self.validate(around).and_then(|plan| super::forecast::check(&plan).map(|()| plan))
    }

    /// Afterwards it has every default, and the values of Spring files in the place of `from`.
    /// Validated again, it gives the same run.
    pub fn validate(&mut self, around: &Surroundings) -> Result<Plan, Error> {
        let recording = self.load.trace.as_ref().map(|path| around.recording(path)).transpose()?;
        let mut remarks = Remarks::default();
        let mut workload = self.tasks(recording.as_deref(), &around.calls, &mut remarks)?;
        let is_real = calls::admit(self, &workload, &around.executors, &mut remarks.notes)?;
        let engine = *self.engine.get_or_insert(if is_real { Engine::Live } else { around.engine });
        let machine = self.machine.validate(engine, around).under("machine")?;
        remarks.notes.extend(recording.iter().flat_map(|it| it.trace.notes.clone()));
        let replay = recording.as_ref().map(|recording| &recording.replay);
        remarks.notes.extend(self.load.validate(engine, replay, &mut workload).under("load")?);
        let (pools, side_pools) = self.pools(&machine, &mut remarks)?;
        let (tasks, sides, resources) =
            (names(&self.task), names(&self.side_pool), names(&self.resource));
        for gate in &self.gates {
            gate.check_subject(&tasks, &sides, &resources).under(&gate.text).under("gates")?;
        }
        let drain = if workload.is_counted() { Drain::WhileProgress } else { Drain::Proportional };
        Ok(Plan {
            description: self.description.clone(),
            assumptions: self.assumptions.clone().unwrap_or_default(),
            engine,
            seed: self.seed.get_or_insert(Seed(around.seed)).0,
            repeats: self.repeat.get_or_insert(Repeats(around.repeats)).0,
            machine,
            pools,
            side_pools,
            workload,
            drain: self.load.drain.map_or(drain, |time| Drain::For(time.0)),
            submitters: self.load.submitters.get_or_insert(Submitters(1)).0,
            shutdown_at: self.load.shutdown_at.map(|time| self.load.replayed(time.0)),
            via: *self.load.via.get_or_insert(Via::Direct),
            gates: self.gates.clone(),
            trace: self.load.trace.clone(),
            sources: remarks.sources,
            spring_keys: remarks.spring_keys,
            notes: remarks.notes,
            // Last, when all is filled in.
            resolved: written(self).into(),
        })
    }

    /// A workload with no load yet. Afterwards `task` has each class, in order.
    fn tasks(
        &mut self,
        trace: Option<&Recording>,
        bound: &[Call],
        notes: &mut Remarks,
    ) -> Result<Workload, Error> {
        if self.task.is_empty() {
            self.task = calls::as_tasks(bound);
        }
        let mut tasks = trace.map_or(Ok(Named::new()), |trace| trace.tasks(&self.task))?;
        let borrows_default = |name: &String| trace.is_some() && !self.task.contains_key(name);
        tasks.extend(self.task.clone());
        if tasks.is_empty() {
            tasks.insert(DEFAULT.into(), TaskTable::typical());
        }
        if tasks.len() > limits::CLASSES {
            return refuse(format!("there are more than {} tasks", limits::CLASSES)).under("task");
        }
        let classes = &Vec::from_iter(tasks.keys().cloned());
        let (counters, calls) = <_>::default();
        let mut names = Names { classes, resources: &self.resource, counters, bound, calls };
        let mut workload = Workload::default();
        for (index, (name, task)) in tasks.iter_mut().enumerate() {
            let key = if borrows_default(name) { DEFAULT } else { name };
            workload.classes.push(names.class(index, task).under(key).under("task")?);
        }
        workload.counters = names.counters.into_iter().collect();
        workload.calls = names.calls.into_iter().collect();
        for (name, resource) in &mut self.resource {
            workload.resources.push(resource.validate(name, notes).under(name).under("resource")?);
        }
        self.task = tasks;
        check_family_tree(&workload).under("task").map(|()| workload)
    }

    /// The candidates, and the side pools.
    fn pools(
        &mut self,
        machine: &Machine,
        remarks: &mut Remarks,
    ) -> Result<(Vec<Pool>, Vec<Pool>), Error> {
        let (mut pools, mut sides, mut routes) = (Vec::new(), Vec::new(), Vec::new());
        let names =
            Vec::from_iter([Part::MAIN.into()].into_iter().chain(self.side_pool.keys().cloned()));
        let pool_id = |name: &str| index_in("a side pool", &names, name).map(PoolId::at);
        for (name, task) in &mut self.task {
            let on = task.on.get_or_insert(Part::MAIN.into());
            routes.push(pool_id(on).under("on").under(name).under("task")?);
        }
        for (name, table) in &mut self.pool {
            let pool = table.validate("pool", name, machine, remarks).and_then(|pool| {
                let mut routes = routes.clone();
                for (task, side) in table.route.iter().flatten() {
                    let class = index_in("a task", self.task.keys(), task);
                    let route = class.and_then(|class| Ok((class, pool_id(side)?)));
                    let (class, side) = route.under(task).under("route")?;
                    routes[class] = side;
                }
                Ok(Pool { routes, ..pool })
            });
            pools.push(pool.under(name).under("pool")?);
        }
        for (name, table) in &mut self.side_pool {
            let side = match table.route {
                _ if name == Part::MAIN => {
                    refuse("`main` means the candidate; choose another name")
                }
                Some(_) => refuse("only a candidate has a `route`").under("route"),
                None => table.validate("side_pool", name, machine, remarks),
            };
            sides.push(side.under(name).under("side_pool")?);
        }
        Ok((pools, sides))
    }
}

impl Recording {
    /// A task for each label. One with no steps of its own borrows the default's, if it needs any.
    fn tasks(&self, written: &Named<TaskTable>) -> Result<Named<TaskTable>, Error> {
        let mut tasks = Named::new();
        for (label, sums) in self.trace.labels.iter().zip(self.replay.sums()) {
            let task = match (sums.first_untimed, written.get(label).or(written.get(DEFAULT))) {
                (None, _) => TaskTable { steps: Some(Vec::new()), ..TaskTable::default() },
                (Some(_), Some(task)) => task.clone(),
                (Some(line), None) => {
                    let hint = unknown(label, "a task of the profile", written.keys());
                    let hint =
                        if written.is_empty() { String::new() } else { format!(" ({hint})") };
                    let advice = &self.trace.advice;
                    let cause = format!("line {line} gives its task no time{hint}. {advice}");
                    return refuse(cause).under("trace").under("load");
                }
            };
            tasks.insert(label.clone(), task);
        }
        Ok(tasks)
    }
}

impl MachineTable {
    fn validate(&mut self, engine: Engine, around: &Surroundings) -> Result<Machine, Error> {
        let (usual, host_cores) = (Machine::SIMULATED, around.host_cores);
        let is_live = engine == Engine::Live;
        let usual_cores = if is_live { host_cores } else { usual.cores };
        let machine = Machine {
            has_part_core: is_live && self.cores.is_none() && around.has_part_core,
            cores: self.cores.get_or_insert(Cores(usual_cores)).0,
            quota: self.quota.map(|cpus| cpus.0),
            thread_limit: self.thread_limit.get_or_insert(Threads(usual.thread_limit)).0,
            thread_start: self.thread_start.get_or_insert(Time(usual.thread_start)).0,
            wake: self.wake.get_or_insert(Time(usual.wake)).0,
        };
        if is_live && machine.quota.is_some() {
            return refuse("real threads cannot be given a quota; use --engine sim").under("quota");
        }
        if is_live && machine.cores > host_cores {
            let cause = format!("this machine has {host_cores} cores; --engine sim has any number");
            return refuse(cause).under("cores");
        }
        Ok(machine)
    }
}

fn names<T>(tables: &Named<T>) -> Vec<&str> {
    tables.keys().map(String::as_str).collect()
}
