//! `[task.NAME]` with its steps, and `[resource.NAME]`.

use indexmap::IndexSet;

use super::calls;
use super::error::{Error, Under, refuse};
use super::schema::{Method, Named, ResourceTable, StepTable, Steps, TaskTable};
use super::spring::Remarks;
use super::values::{Children, Lasting, Weight, index_in};
use crate::import::spring::Target;
use crate::plan::limits;
use crate::workload::{
    Call, Class, Increment, MAX_NESTED_INCREMENTS, MAX_ROUNDS, Nanos, Resource, Step, Workload,
};

const LEASE: Lasting = Lasting(Nanos::secs(30));

impl ResourceTable {
    pub(super) fn validate(
        &mut self,
        name: &str,
        remarks: &mut Remarks,
    ) -> Result<Resource, Error> {
        let reading = remarks.import(self, &format!("resource.{name}"), Target::Hikari)?;
        remarks.spring_keys.extend(reading.size_key.map(|key| (name.into(), key)));
        let Some(permits) = self.permits else {
            return refuse("a resource needs `permits`; a lock has 1");
        };
        let (timeout, serves) = (self.timeout.map(|it| it.0), self.serves.map(|it| it.0));
        Ok(Resource {
            name: name.into(),
            permits: permits.0,
            timeout,
            serves,
            is_fair: self.fair != Some(false),
        })
    }
}

impl TaskTable {
    /// A little computing, then a call to something else.
    pub(super) fn typical() -> Self {
        Self { cpu: "200us".parse().ok(), sleep: "exp(5ms)".parse().ok(), ..Self::default() }
    }
}

/// The names that steps can use. It collects those of the counters and the calls.
pub struct Names<'a> {
    pub classes: &'a [String],
    pub resources: &'a Named<ResourceTable>,
    pub counters: IndexSet<String>,
    pub bound: &'a [Call],
    pub calls: IndexSet<Call>,
}

/// Whose a step is, and how deep: among all steps, and among increments that remember a value.
#[derive(Clone, Copy)]
struct Place {
    class: usize,
    steps: u8,
    increments: usize,
    /// The most rounds of the loops around it, multiplied.
    rounds: u64,
    /// The `scale` of the resources held around it, multiplied.
    scale: f64,
}

impl Names<'_> {
    pub fn class(&mut self, class: usize, task: &mut TaskTable) -> Result<Class, Error> {
        let cpu = task.cpu.take().map(|cpu| StepTable::Cpu { cpu });
        let sleep = task.sleep.take().map(|sleep| StepTable::Sleep { sleep, timeout: None });
        let call = task.call.take().map(|call| StepTable::Call { call });
        let short: Vec<_> = cpu.into_iter().chain(sleep).chain(call).collect();
        if short.is_empty() != task.steps.is_some() {
            return refuse("a task needs either `steps`, or `cpu` and `sleep`, or a `call`");
        }
        task.steps.get_or_insert(short);
        Ok(Class {
            name: self.classes[class].clone(),
            weight: task.weight.get_or_insert(Weight(1.0)).0,
            timeout: task.timeout.map(|time| time.0),
            steps: self.steps(
                &mut task.steps,
                Place { class, steps: 0, increments: 0, rounds: 1, scale: 1.0 },
            )?,
        })
    }

    fn steps(&mut self, steps: &mut Steps, place: Place) -> Result<Vec<Step>, Error> {
        self.list(steps.get_or_insert_default(), place).under("steps")
    }

    fn list(&mut self, steps: &mut [StepTable], place: Place) -> Result<Vec<Step>, Error> {
        if place.steps > limits::NESTING {
            return refuse(format!("steps nest past the limit of {}", limits::NESTING));
        }
        let place = Place { steps: place.steps + 1, ..place };
        let steps = steps.iter_mut().enumerate();
        steps.map(|(index, step)| self.step(step, place).under(index)).collect()
    }

    fn step(&mut self, step: &mut StepTable, mut place: Place) -> Result<Step, Error> {
        Ok(match step {
            StepTable::Cpu { cpu } => Step::Cpu(cpu.times(place.scale)),
            StepTable::Sleep { sleep, timeout: None } => Step::Sleep(sleep.times(place.scale)),
            StepTable::Sleep { sleep, timeout: Some(timeout) } => {
                Step::TimedSleep { time: sleep.times(place.scale), timeout: timeout.0 }
            }
            StepTable::Call { call } => {
                let bound = calls::find(self.bound, call).under("call")?;
                Step::Call { call: self.calls.insert_full(bound).0 }
            }
            StepTable::Fail { fail } => Step::Fail { probability: fail.0 },
            StepTable::Hold { hold, steps } => {
                let resource = index_in("a resource", self.resources.keys(), hold).under("hold")?;
                place.scale *= self.resources[resource].scale.map_or(1.0, |scale| scale.0);
                Step::Hold { resource, steps: self.steps(steps, place)? }
            }
            StepTable::Pinned { pinned } => {
                Step::Pinned { steps: self.list(pinned, place).under("pinned")? }
            }
            StepTable::Times { steps: None, .. } => return refuse("`times` needs `steps`"),
            StepTable::Times { times, steps } => {
                place.rounds *= u64::from(times.0.most.max(1));
                if place.rounds > MAX_ROUNDS.into() {
                    let cause = format!(
                        "with the `times` around it, that is {} rounds, past the limit of \
                         {MAX_ROUNDS}",
                        place.rounds
                    );
                    return refuse(cause).under("times");
                }
                Step::Times { rounds: times.0, steps: self.steps(steps, place)? }
            }
            StepTable::Chance { steps: None, .. } => return refuse("`chance` needs `steps`"),
            StepTable::Chance { chance, steps } => {
                Step::Chance { probability: chance.0, steps: self.steps(steps, place)? }
            }
            StepTable::Submit { submit, count, wait, depth } => {
                if submit == "self" && !self.classes.contains(submit) {
                    submit.clone_from(&self.classes[place.class]);
                }
                Step::Submit {
                    class: index_in("a task", self.classes, submit).under("submit")?,
                    count: count.get_or_insert(Children(1)).0,
                    wait: *wait.get_or_insert(false),
                    depth: depth.map(|depth| depth.0),
                }
            }
            StepTable::Increment { increment, by, lease, steps } => {
                let by = match (by.get_or_insert(Method::Atomic), &lease) {
                    (Method::Lock, _) => Increment::Lock { lease: lease.get_or_insert(LEASE).0 },
                    (_, Some(_)) => return refuse("`lease` needs by = \"lock\"").under("lease"),
                    (Method::Atomic, None) => Increment::Atomic,
                    (Method::ReadWrite, None) => Increment::ReadWrite,
                };
                place.increments += usize::from(by != Increment::Atomic);
                if place.increments > MAX_NESTED_INCREMENTS {
                    let most = MAX_NESTED_INCREMENTS;
                    return refuse(format!("increments nest past the limit of {most}"));
                }
                let (counter, _) = self.counters.insert_full(increment.clone());
                Step::Increment { counter, by, steps: self.steps(steps, place)? }
            }
        })
    }
}

/// Refuses tasks that submit one another without end, or that can come to too much.
pub fn check_family_tree(workload: &Workload) -> Result<(), Error> {
    let name = |class: usize| workload.classes[class].name.as_str();
    if let Some(cycle) = workload.endless_cycle() {
        let ring: Vec<_> = cycle.iter().chain(&cycle[..1]).map(|&class| name(class)).collect();
        let cause = format!("{} never ends; give one `submit` a `depth`", ring.join(" submits "));
        return refuse(cause).under(ring[0]);
    }
    let (sizes, tasks, steps) = (workload.largest_sizes(), limits::FAN_OUT, limits::STEPS);
    if let Some(class) = sizes.iter().position(|size| size.tasks > tasks) {
        refuse(format!("it gives rise to more than {tasks} tasks, the limit")).under(name(class))
    } else if let Some(class) = sizes.iter().position(|size| size.steps > steps) {
        let cause = format!("with its children, it can run more than {steps} steps, the limit");
        refuse(cause).under(name(class))
    } else {
        Ok(())
    }
}
