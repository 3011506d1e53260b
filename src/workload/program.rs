//! A workload compiled for one repeat: every class's steps as one flat list.

use super::draw::{Draw, Purpose, Seed};
use super::{
    Class, Distribution, Increment, Load, Nanos, Resource, Rounds, Scope, Step, Task, TraceRow,
    Workload,
};

/// Its tag is a plain byte, which is quicker to test than one packed into a field.
#[derive(Clone, Debug)]
#[repr(u8)]
pub(super) enum Op {
    Compute(Distribution),
    Sleep(Distribution),
    SleepIn { lane: usize, time: Distribution, timeout: Nanos },
    // One that ends in time skips the `Fail` that follows it.
    TimedSleep { time: Distribution, timeout: Nanos },
    RowCompute,
    RowSleep,
    Acquire { resource: usize, lease: Option<Nanos> },
    Release { resource: usize },
    Fork { count: u32, depth: Option<u8> },
    Submit { class: u16, count: u32, depth: Option<u8> },
    Join { class: u16, timeout: Nanos },
    Call { call: usize },
    Fail { probability: f64 },
    Add { counter: usize },
    Read { counter: usize, register: usize },
    Write { counter: usize, register: usize },
    // These two draw by the round, which keeps that cost out of `Compute` and `Sleep`.
    ComputeInLoop(Distribution),
    SleepInLoop(Distribution),
    // `end` is the position after the steps, and `start` that of the first of them.
    Chance { probability: f64, end: u32 },
    Loop { rounds: Rounds, end: u32 },
    Again { most: u32, start: u32 },
    End,
}

/// Sleeps that always pass at the same speed as each other, which is not always 1.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Lane {
    /// From each instant on, the speed that the stages allow. Before the first it is 1.
    pub speeds: Vec<(Nanos, f64)>,
    /// The resources, held around these sleeps, that stretch them when crowded.
    pub crowded_by: Vec<usize>,
}

#[derive(Debug)]
pub struct Program {
    pub workload: Workload,
    /// The workload's resources, then a lock for each counter.
    pub resources: Vec<Resource>,
    pub lanes: Vec<Lane>,
    pub(super) seed: Seed,
    pub(super) ops: Vec<Op>,
    entries: Vec<u32>,
    /// For each op that draws: its kind, and how many steps of that kind come before it in its
    /// class. So editing one step of a profile leaves the draws of most others as they were.
    keys: Vec<u32>,
    /// For each op up to the last such: whether it lies inside a `pinned`.
    pinned: Vec<bool>,
}

/// Where a trace row with times of its own starts.
const ROW_ENTRY: u32 = 0;

/// What lies around a step.
#[derive(Clone, Copy)]
struct Place<'a> {
    scopes: &'a [Scope],
    /// The first that no increment around it uses.
    register: usize,
    is_in_loop: bool,
}

impl Program {
    pub fn new(workload: &Workload, seed: u64, repeat: u32) -> Self {
        let locks = workload.counters.iter().map(|counter| Resource {
            name: format!("{counter} lock"),
            permits: 1,
            timeout: None,
            serves: None,
            is_fair: true,
        });
        let mut program = Self {
            workload: workload.clone(),
            resources: workload.resources.iter().cloned().chain(locks).collect(),
            lanes: Vec::new(),
            seed: Seed::new(seed, repeat),
            ops: vec![Op::RowCompute, Op::RowSleep, Op::End],
            entries: Vec::new(),
            keys: Vec::new(),
            pinned: Vec::new(),
        };
        for (index, class) in workload.classes.iter().enumerate() {
            program.entries.push(program.ops.len() as u32);
            let place = Place { scopes: &[Scope::Class(index)], register: 0, is_in_loop: false };
            program.compile(&class.steps, place, &mut [0; 6]);
            program.ops.push(Op::End);
        }
        program
    }

    /// The counter that a resource locks, if it is a lock.
    pub fn locked_counter(&self, resource: usize) -> Option<usize> {
        resource.checked_sub(self.workload.resources.len())
    }

    /// The first instant at which this task's caller has given up, if that cancels it.
    pub fn cancels_at(&self, task: Task) -> Nanos {
        match self.workload.cancels && !task.is_child() {
            true => task.due() + self.workload.timeout_of(task.class().into(), false) + Nanos(1),
            false => Nanos::NEVER,
        }
    }

    /// Whether a client that releases a permit asks for it again with no pause, and may jump the line.
    pub fn is_retaken_at_once(&self, resource: usize) -> bool {
        let is_one_hold = |class: &Class| matches!(class.steps[..], [Step::Hold { resource: held, .. }] if held == resource);
        !self.resources[resource].is_fair
            && matches!(&self.workload.load, Load::Closed { think, .. } if think.is_zero())
            && self.workload.classes.iter().filter(|class| class.weight > 0.0).all(is_one_hold)
    }

    /// The speed that crowding leaves a lane, given each resource's holders.
    pub fn share(&self, lane: &Lane, holders: impl Fn(usize) -> u32) -> f64 {
        let share = |&resource: &usize| {
            let serves = self.resources[resource].serves.unwrap_or(u32::MAX);
            f64::from(serves) / f64::from(holders(resource).max(serves))
        };
        lane.crowded_by.iter().map(share).product()
    }

    pub(super) fn row(&self, task: Task) -> Option<&TraceRow> {
        match &self.workload.load {
            Load::Trace(replay) if !task.is_child() => replay.rows().get(task.request() as usize),
            _ => None,
        }
    }

    pub(super) fn entry(&self, task: Task) -> u32 {
        match self.row(task) {
            Some(row) if row.timed => ROW_ENTRY,
            _ => self.entries[usize::from(task.class())],
        }
    }

    /// Draws the time of each request's first step, if it computes or sleeps. Drawn as the task
    /// starts, that time would hold up the simulator's choice of its next event. Where requests
    /// differ, telling them apart here would cost as much as that saves.
    pub(super) fn draw_first_times(&self, requests: &mut [Task]) {
        if let [entry] = self.entries[..]
            && let Op::Compute(time) | Op::Sleep(time) = &self.ops[entry as usize]
            && !matches!(self.workload.load, Load::Trace(_))
        {
            for task in requests {
                *task = task.with_first_time(time.sample(self.draw(*task, 0, entry)));
            }
        }
    }

    pub(super) fn draw(&self, task: Task, lineage: u32, position: u32) -> Draw {
        self.seed.draw(task.request(), lineage, Purpose::Step(self.key(position)))
    }

    pub(super) fn key(&self, position: u32) -> u32 {
        self.keys[position as usize]
    }

    pub(super) fn is_pinned(&self, position: u32) -> bool {
        self.pinned.get(position as usize) == Some(&true)
    }

    fn push_drawing(&mut self, op: Op, key: u32) {
        self.keys.resize(self.ops.len(), 0);
        self.keys.push(key);
        self.ops.push(op);
    }

    fn compile(&mut self, steps: &[Step], place: Place, seen: &mut [u32; 6]) {
        let Place { scopes, register, is_in_loop } = place;
        for step in steps {
            let kind = match step {
                Step::Cpu(_) => Some(0),
                Step::Sleep(_) | Step::TimedSleep { .. } => Some(1),
                Step::Submit { .. } => Some(2),
                Step::Fail { .. } => Some(3),
                Step::Times { .. } => Some(4),
                Step::Chance { .. } => Some(5),
                Step::Hold { .. } | Step::Increment { .. } | Step::Pinned { .. } => None,
                Step::Call { .. } => None,
            };
            let key = kind.map_or(0, |kind| {
                seen[kind] += 1;
                // Each four kinds share a range of keys, so a new kind moves no other's draws.
                ((kind as u32 / 4) << 28) + 4 * seen[kind] + kind as u32 % 4
            });
            match step {
                Step::Cpu(time) | Step::Sleep(time) if time.is_zero() => {}
                Step::Cpu(time) if is_in_loop => {
                    self.push_drawing(Op::ComputeInLoop(time.clone()), key);
                }
                Step::Cpu(time) => self.push_drawing(Op::Compute(time.clone()), key),
                Step::Sleep(time) => {
                    let op = match self.lane(scopes) {
                        Some(lane) => {
                            Op::SleepIn { lane, time: time.clone(), timeout: Nanos::NEVER }
                        }
                        None if is_in_loop => Op::SleepInLoop(time.clone()),
                        None => Op::Sleep(time.clone()),
                    };
                    self.push_drawing(op, key);
                }
                &Step::TimedSleep { ref time, timeout } => match self.lane(scopes) {
                    Some(lane) => {
                        self.push_drawing(Op::SleepIn { lane, time: time.clone(), timeout }, key)
                    }
                    None => {
                        self.push_drawing(Op::TimedSleep { time: time.clone(), timeout }, key);
                        self.push_drawing(Op::Fail { probability: 1.0 }, key);
                    }
                },
                &Step::Hold { resource, ref steps } => {
                    self.ops.push(Op::Acquire { resource, lease: None });
                    let scopes = &[scopes, &[Scope::Resource(resource)]].concat();
                    self.compile(steps, Place { scopes, ..place }, seen);
                    self.ops.push(Op::Release { resource });
                }
                Step::Pinned { steps } => {
                    let start = self.ops.len();
                    self.compile(steps, place, seen);
                    self.pinned.resize(self.ops.len(), false);
                    self.pinned[start..].fill(true);
                }
                &Step::Chance { probability, ref steps } => {
                    let head = self.ops.len();
                    self.push_drawing(Op::End, key);
                    self.compile(steps, place, seen);
                    self.ops[head] = Op::Chance { probability, end: self.ops.len() as u32 };
                }
                &Step::Times { rounds, ref steps } => {
                    let head = self.ops.len();
                    self.push_drawing(Op::End, key);
                    self.compile(steps, Place { is_in_loop: true, ..place }, seen);
                    self.ops.push(Op::Again { most: rounds.most, start: head as u32 + 1 });
                    self.ops[head] = Op::Loop { rounds, end: self.ops.len() as u32 };
                }
                Step::Submit { count: 0, .. } => {}
                &Step::Submit { class, count, wait, depth } => {
                    let timeout = self.workload.timeout_of(class, true);
                    self.ops.extend(wait.then_some(Op::Fork { count, depth }));
                    self.push_drawing(Op::Submit { class: class as u16, count, depth }, key);
                    self.ops.extend(wait.then_some(Op::Join { class: class as u16, timeout }));
                }
                &Step::Call { call } => self.ops.push(Op::Call { call }),
                &Step::Fail { probability } => self.push_drawing(Op::Fail { probability }, key),
                &Step::Increment { counter, by: Increment::Atomic, ref steps } => {
                    self.compile(steps, place, seen);
                    self.ops.push(Op::Add { counter });
                }
                &Step::Increment { counter, by, ref steps } => {
                    let resource = self.workload.resources.len() + counter;
                    let lease = if let Increment::Lock { lease } = by { Some(lease) } else { None };
                    self.ops.extend(lease.and(Some(Op::Acquire { resource, lease })));
                    self.ops.push(Op::Read { counter, register });
                    self.compile(steps, Place { register: register + 1, ..place }, seen);
                    self.ops.push(Op::Write { counter, register });
                    self.ops.extend(lease.and(Some(Op::Release { resource })));
                }
            }
        }
    }

    /// The lane of a sleep under these scopes, unless nothing ever changes its speed.
    fn lane(&mut self, scopes: &[Scope]) -> Option<usize> {
        let mut lane = Lane::default();
        let (mut start, mut speed) = (self.workload.warmup, 1.0);
        let mut set_speed = |start, new| {
            if std::mem::replace(&mut speed, new) != new {
                lane.speeds.push((start, new));
            }
        };
        for stage in self.workload.stages() {
            let slowed = stage.slow.iter().filter(|(scope, _)| scopes.contains(scope));
            set_speed(start, slowed.map(|(_, factor)| 1.0 / factor).product());
            start += stage.duration;
        }
        set_speed(start, 1.0);
        lane.crowded_by = (0..self.resources.len())
            .filter(|&index| self.resources[index].serves.is_some())
            .filter(|&index| scopes.contains(&Scope::Resource(index)))
            .collect();
        if lane == Lane::default() {
            return None;
        }
        self.lanes.iter().position(|known| *known == lane).or_else(|| {
            self.lanes.push(lane);
            Some(self.lanes.len() - 1)
        })
    }
}
