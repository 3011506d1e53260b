//! The one definition of what a step does. A cursor yields effects, and engines only perform them.

use super::draw::{descend, in_round};
use super::program::Op;
use super::{
    Distribution, MAX_NESTED_INCREMENTS, MAX_ROUNDS, Nanos, Program, Task, Ticket, TraceRow,
};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effect {
    Compute(Nanos),
    Sleep(Nanos),
    /// A sleep that passes at its lane's speed. After `timeout`, call [`Cursor::abort`].
    SleepIn {
        lane: usize,
        time: Nanos,
        timeout: Nanos,
    },
    /// If the permit is not granted, call [`Cursor::abort`] before the next step.
    Acquire {
        resource: usize,
        lease: Option<Nanos>,
    },
    Release {
        resource: usize,
    },
    /// Open a join for this many children, and pass its ticket to [`Cursor::forked`].
    Fork {
        count: u32,
    },
    /// The child is not yet given its due time or its context.
    Submit(Task),
    Join {
        ticket: Ticket,
        timeout: Nanos,
    },
    /// Real work. If it fails, call [`Cursor::abort`].
    Call {
        call: usize,
    },
    /// The task throws. The cursor is already on its way out.
    Fail,
    /// Pass the value to [`Cursor::remember`].
    Read {
        counter: usize,
    },
    /// Finishes an increment: writes this value, or else adds one in a single step.
    Write {
        counter: usize,
        value: Option<u64>,
    },
    Done(Exit),
}

/// How a task that started came to its end.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Exit {
    #[default]
    Returned,
    Failed,
    Interrupted,
}

/// A task's place in its program. It owns the scopes, so every way out releases its permits.
#[derive(Clone, Debug, Default)]
pub struct Cursor {
    pub task: Task,
    /// The computing and sleeping drawn so far.
    pub drawn: Nanos,
    position: u32,
    /// Going forward, the children submitted by this step.
    /// On the way out, the scopes being skipped, which were never entered.
    count: u32,
    join: Option<Ticket>,
    exit: Exit,
    rounds_left: RoundsLeft,
    registers: [u64; MAX_NESTED_INCREMENTS],
}

/// A number with a digit for each open loop, the innermost last, in the base of its most rounds.
/// Three bytes fit beside `exit`, so loops make the cursor no larger.
#[derive(Clone, Copy, Debug, Default)]
struct RoundsLeft([u8; 3]);

const _: () = assert!(MAX_ROUNDS < 1 << 24);

impl RoundsLeft {
    fn get(self) -> u32 {
        let [low, middle, high] = self.0;
        u32::from_le_bytes([low, middle, high, 0])
    }

    fn set(&mut self, digits: u32) {
        let [low, middle, high, _] = digits.to_le_bytes();
        self.0 = [low, middle, high];
    }
}

impl Cursor {
    pub fn new(program: &Program, task: Task) -> Self {
        Self {
            task,
            drawn: Nanos::ZERO,
            position: program.entry(task),
            count: 0,
            join: None,
            exit: Exit::Returned,
            rounds_left: RoundsLeft::default(),
            registers: [0; MAX_NESTED_INCREMENTS],
        }
    }

    #[inline(always)]
    pub fn next(&mut self, program: &Program) -> Effect {
        loop {
            if let Some(effect) = self.next_if_common(program) {
                return effect;
            } else if self.exit != Exit::Returned {
                return self.unwind(program);
            }
            let position = self.position;
            self.position += 1;
            let is_at = |depth: Option<u8>| depth.is_some_and(|depth| self.task.depth() >= depth);
            match program.ops[position as usize] {
                // Its `Submit` and its `Join` follow.
                Op::Fork { depth, .. } if is_at(depth) => self.position += 2,
                Op::Fork { count, .. } => return Effect::Fork { count },
                Op::Submit { depth, .. } if is_at(depth) => {}
                Op::Submit { class, count, depth } => {
                    let lineage = descend(self.lineage(), program.key(position), self.count);
                    let depth = self.task.depth() + u8::from(depth.is_some());
                    self.count = if self.count + 1 < count { self.count + 1 } else { 0 };
                    self.position -= u32::from(self.count > 0);
                    return Effect::Submit(self.task.child(class, lineage, depth, self.join));
                }
                Op::Join { timeout, .. } => {
                    if let Some(ticket) = self.join.take() {
                        return Effect::Join { ticket, timeout };
                    }
                }
                _ => {
                    if let Some(effect) = self.take_rare_step(program, position) {
                        return effect;
                    }
                }
            }
        }
    }

    /// As [`Self::next`] for the commonest steps. It is small enough to inline into an engine's loop,
    /// where its effect then never passes through memory.
    #[inline(always)]
    pub fn next_if_common(&mut self, program: &Program) -> Option<Effect> {
        Some(match &program.ops[self.position as usize] {
            Op::End => Effect::Done(self.exit),
            _ if self.exit != Exit::Returned => return None,
            Op::Sleep(time) => Effect::Sleep(self.pass(program, time)),
            Op::Compute(time) => Effect::Compute(self.pass(program, time)),
            &Op::Acquire { resource, lease } => {
                self.position += 1;
                Effect::Acquire { resource, lease }
            }
            &Op::Release { resource } => {
                self.position += 1;
                Effect::Release { resource }
            }
            _ => return None,
        })
    }

    /// Passes a step that takes time, and gives the time.
    #[inline(always)]
    fn pass(&mut self, program: &Program, time: &Distribution) -> Nanos {
        let time = self.task.take_first_time().unwrap_or_else(|| self.draw(program, time));
        self.position += 1;
        self.spend(time)
    }

    #[inline(never)]
    fn draw(&self, program: &Program, time: &Distribution) -> Nanos {
        time.sample(program.draw(self.task, self.task.lineage(), self.position))
    }

    /// What it draws by in this round of its loops.
    fn lineage(&self) -> u32 {
        in_round(self.task.lineage(), self.rounds_left.get())
    }

    /// Takes a step that [`Self::next`] does not take itself, and gives its effect if it has one.
    #[inline(never)]
    fn take_rare_step(&mut self, program: &Program, position: u32) -> Option<Effect> {
        let left = self.rounds_left.get();
        let draw = || program.draw(self.task, self.lineage(), position);
        let row_time = |time: fn(&TraceRow) -> Nanos| {
            program.row(self.task).map(time).filter(|time| *time > Nanos::ZERO)
        };
        Some(match &program.ops[position as usize] {
            &Op::SleepIn { lane, ref time, timeout } => {
                Effect::SleepIn { lane, time: self.spend(time.sample(draw())), timeout }
            }
            &Op::TimedSleep { ref time, timeout } => {
                let time = time.sample(draw());
                self.position += u32::from(time <= timeout);
                Effect::Sleep(self.spend(time.min(timeout)))
            }
            Op::ComputeInLoop(time) => Effect::Compute(self.spend(time.sample(draw()))),
            Op::SleepInLoop(time) => Effect::Sleep(self.spend(time.sample(draw()))),
            Op::RowCompute => Effect::Compute(self.spend(row_time(|row| row.cpu)?)),
            Op::RowSleep => Effect::Sleep(self.spend(row_time(|row| row.sleep)?)),
            &Op::Chance { probability, end } if draw().fraction() >= probability => {
                self.position = end;
                return None;
            }
            &Op::Loop { rounds, end } => {
                match rounds.at(draw().fraction()) {
                    0 => self.position = end,
                    count => self.rounds_left.set(left * rounds.most + count - 1),
                }
                return None;
            }
            &Op::Again { most, start } => {
                if left.is_multiple_of(most) {
                    self.rounds_left.set(left / most);
                } else {
                    self.rounds_left.set(left - 1);
                    self.position = start;
                }
                return None;
            }
            Op::Fail { probability } if draw().fraction() < *probability => {
                self.exit = Exit::Failed;
                Effect::Fail
            }
            &Op::Call { call } => Effect::Call { call },
            &Op::Add { counter } => Effect::Write { counter, value: None },
            &Op::Read { counter, .. } => Effect::Read { counter },
            &Op::Write { counter, register } => {
                Effect::Write { counter, value: Some(self.registers[register] + 1) }
            }
            Op::Chance { .. } | Op::Fail { .. } => return None,
            Op::Compute(_)
            | Op::Sleep(_)
            | Op::Acquire { .. }
            | Op::Release { .. }
            | Op::End
            | Op::Fork { .. }
            | Op::Submit { .. }
            | Op::Join { .. } => unreachable!("`next` takes these"),
        })
    }

    fn spend(&mut self, time: Nanos) -> Nanos {
        self.drawn += time;
        time
    }

    pub fn forked(&mut self, ticket: Ticket) {
        self.join = Some(ticket);
    }

    pub fn remember(&mut self, program: &Program, value: u64) {
        if let Op::Read { register, .. } = self.last_op(program) {
            self.registers[*register] = value;
        }
    }

    /// The last effect did not succeed: from here on, the cursor only releases what it holds.
    pub fn abort(&mut self, program: &Program, exit: Exit) {
        if self.exit == Exit::Returned {
            self.position += u32::from(self.is_among_submits());
            self.count = u32::from(matches!(self.last_op(program), Op::Acquire { .. }));
            self.exit = exit;
        }
    }

    /// Whether the step that yielded the last effect lies inside a `pinned`.
    /// [`Effect::Done`] comes from no step, so the answer after it means nothing.
    pub fn is_pinned(&self, program: &Program) -> bool {
        let after = self.position + u32::from(self.is_among_submits());
        after.checked_sub(1).is_some_and(|last| program.is_pinned(last))
    }

    /// Part-way through a `submit`, the position is still that op's, and not the next one's.
    fn is_among_submits(&self) -> bool {
        self.exit == Exit::Returned && self.count > 0
    }

    /// The resources that the task holds while it waits in its last effect, innermost first.
    pub fn held(&self, program: &Program) -> Vec<usize> {
        let mut cursor = self.clone();
        cursor.abort(program, Exit::Interrupted);
        std::iter::from_fn(|| match cursor.next(program) {
            Effect::Release { resource } => Some(resource),
            _ => None,
        })
        .collect()
    }

    /// The class of the children that the task waits for, if its last effect was a join.
    pub fn joined_class(&self, program: &Program) -> u16 {
        if let Op::Join { class, .. } = self.last_op(program) { *class } else { self.task.class() }
    }

    /// The mean of the times that the last effect's was drawn from, if no timeout cuts them.
    pub(super) fn last_mean(&self, program: &Program) -> Option<Nanos> {
        match self.last_op(program) {
            Op::Compute(time) | Op::Sleep(time) => Some(time.mean()),
            Op::SleepIn { time, timeout: Nanos::NEVER, .. } => Some(time.mean()),
            Op::ComputeInLoop(time) | Op::SleepInLoop(time) => Some(time.mean()),
            _ => None,
        }
    }

    fn last_op<'a>(&self, program: &'a Program) -> &'a Op {
        &program.ops[self.position as usize - 1]
    }

    /// It takes no jump: a loop or a chance has both ends of any scope inside it.
    #[cold]
    fn unwind(&mut self, program: &Program) -> Effect {
        loop {
            self.position += 1;
            match *self.last_op(program) {
                Op::Acquire { .. } => self.count += 1,
                Op::Release { resource } if self.count == 0 => return Effect::Release { resource },
                Op::Release { .. } => self.count -= 1,
                Op::End => return Effect::Done(self.exit),
                _ => {}
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Load, Resource, Rounds, Step, Workload};
    use super::*;

    fn hold(resource: usize, steps: Vec<Step>) -> Step {
        Step::Hold { resource, steps }
    }

    fn start(steps: Vec<Step>) -> (Program, Cursor) {
        let mut workload = Workload::of(Load::Burst, steps);
        let resource =
            Resource { name: "db".into(), permits: 1, timeout: None, serves: None, is_fair: true };
        workload.resources = vec![resource; 3];
        let program = Program::new(&workload, 1, 0);
        let cursor = Cursor::new(&program, Task::default());
        (program, cursor)
    }

    #[test]
    fn a_failure_releases_what_is_held_and_nothing_else() {
        let inner = vec![Step::Fail { probability: 1.0 }, hold(2, vec![])];
        let (program, mut cursor) = start(vec![hold(0, vec![hold(1, inner)]), hold(2, vec![])]);
        let effects: Vec<_> = (0..6).map(|_| cursor.next(&program)).skip(2).collect();
        let release = |resource| Effect::Release { resource };
        assert_eq!(effects, [Effect::Fail, release(1), release(0), Effect::Done(Exit::Failed)]);
    }

    #[test]
    fn only_the_effects_of_steps_inside_pinned_are_pinned() {
        let submit = || Step::Submit { class: 0, count: 2, wait: false, depth: Some(1) };
        let pinned = |steps| Step::Pinned { steps };
        let inner = pinned(vec![submit(), pinned(vec![]), hold(1, vec![])]);
        let (program, mut cursor) = start(vec![hold(0, vec![inner, submit()])]);
        assert!(!cursor.is_pinned(&program));
        for expected in [false, true, true, true, true, false, false, false] {
            let effect = cursor.next(&program);
            assert_eq!(cursor.is_pinned(&program), expected, "{effect:?}");
            let mut stopped = cursor.clone();
            stopped.abort(&program, Exit::Interrupted);
            assert_eq!(stopped.is_pinned(&program), expected, "stopped in {effect:?}");
        }
    }

    fn times(least: u32, most: u32, steps: Vec<Step>) -> Step {
        Step::Times { rounds: Rounds { least, most }, steps }
    }

    fn effects(program: &Program, mut cursor: Cursor) -> Vec<Effect> {
        let all = std::iter::repeat_with(|| cursor.next(program));
        all.take_while(|effect| !matches!(effect, Effect::Done(_))).collect()
    }

    #[test]
    fn every_round_of_nested_loops_draws_afresh() {
        let time = || "exp(1h)".parse().unwrap();
        let submit = Step::Submit { class: 0, count: 2, wait: false, depth: Some(1) };
        let inner = times(5, 5, vec![Step::Sleep(time()), submit]);
        let (program, cursor) = start(vec![times(3, 3, vec![inner, Step::Cpu(time())])]);
        let effects = effects(&program, cursor);
        assert_eq!(effects.len(), 3 * (5 * 3 + 1));
        assert!((0..effects.len()).all(|last| !effects[..last].contains(&effects[last])));
    }

    #[test]
    fn loops_count_up_to_their_limit() {
        let sleep = Step::Sleep("1ns".parse().unwrap());
        let (program, cursor) =
            start(vec![times(8, 8, vec![times(125_000, 125_000, vec![sleep])])]);
        assert_eq!(effects(&program, cursor).len(), MAX_ROUNDS as usize);
    }

    #[test]
    fn a_task_stopped_anywhere_in_loops_releases_exactly_what_it_holds() {
        let sleep = || Step::Sleep("1ms".parse().unwrap());
        let maybe = Step::Chance { probability: 0.5, steps: vec![hold(2, vec![sleep()])] };
        let inner = hold(1, vec![times(0, 3, vec![maybe, sleep()])]);
        let (program, mut cursor) = start(vec![hold(0, vec![times(20, 20, vec![inner])])]);
        let mut held = Vec::new();
        loop {
            let effect = cursor.next(&program);
            match effect {
                Effect::Release { resource } => assert_eq!(held.remove(0), resource),
                Effect::Done(_) => break,
                _ => {}
            }
            assert_eq!(cursor.held(&program), held);
            if let Effect::Acquire { resource, .. } = effect {
                held.insert(0, resource);
            }
        }
    }

    #[test]
    fn a_cursor_stays_small() {
        assert_eq!(size_of::<Cursor>(), 80);
    }

    #[test]
    fn a_permit_that_was_refused_is_not_released() {
        let (program, mut cursor) = start(vec![hold(0, vec![hold(1, vec![])])]);
        cursor.next(&program);
        cursor.next(&program);
        assert_eq!(cursor.held(&program), [0]);
    }

    #[test]
    fn a_task_stopped_among_its_submits_still_holds_its_permit() {
        let submit = Step::Submit { class: 0, count: 3, wait: false, depth: Some(1) };
        let (program, mut cursor) = start(vec![hold(0, vec![submit])]);
        cursor.next(&program);
        let (first, second) = (cursor.next(&program), cursor.next(&program));
        assert_ne!(first, second, "siblings draw differently");
        assert_eq!(cursor.held(&program), [0]);
    }
}
