//! Counts and times tasks into a [`Run`]. Its memory does not grow with them.

use std::ops::Range;

use super::calls::{CallFailure, CallTally, CallTimes};
use super::causes::CauseCounter;
use super::census::Census;
use super::gauge::Window;
use super::monitor::Monitor;
use super::parts::{CoreUse, ResourceUse, SidePoolUse};
use super::periods::Periods;
use super::run::{ClassTally, Run, ShutdownTally};
use super::stopwatch::{Cause, Stopwatch};
use super::timeline::{Interval, Timeline};
use super::timing::Leftover;
use crate::plan::{Outcome, Plan, Pool};
use crate::policy::{Ending, Fate, PoolId, PoolState, Refusal, ShutdownSchedule};
use crate::workload::{Answer, Caller, Exit, Load, Nanos, Program, Task};

/// Tasks that end alike are counted this many at a time.
const BATCH: usize = 256;
/// With this many requests for each client, a fair pool keeps none waiting for half of the load.
const FAIR_ROUNDS: u64 = 5;
/// Timeouts starve clients if their share of the time is this many times that of the requests.
const HIDDEN: f64 = 10.0;

/// All that decides how a task is counted, beside its class and its times.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Category {
    fate: Fate,
    is_measured: bool,
    timed_out: bool,
}

#[derive(Clone, Copy, Debug)]
struct Times {
    due: Nanos,
    start: Nanos,
    end: Nanos,
}

/// The tasks of one class, requests or children, that have ended and are not yet counted.
#[derive(Clone, Debug)]
struct Batch {
    timeout: Nanos,
    shutdown: ShutdownSchedule,
    is_one_call: bool,
    category: Category,
    tasks: Vec<Times>,
    /// Of those counted so far: the tasks that did not fail, and those that did.
    causes: [CauseCounter; 2],
}

#[derive(Clone, Debug)]
pub struct Recorder {
    run: Run,
    window: Window,
    clients: Option<u64>,
    cancels: bool,
    /// By class: a closed loop's measured tasks that waited through the last half of the load.
    long_waits: Vec<u64>,
    /// By class: the measured waits for a permit that timed out, and their seconds.
    vain_waits: Vec<(u64, f64)>,
    load_end: Nanos,
    /// Until when the callers of unfinished tasks would have gone on waiting.
    waited_until: Nanos,
    /// In the same order as the run's classes.
    batches: Vec<Batch>,
    /// A span of time in which no interval, period or state of the run ends. Batches end in it.
    span: Range<Nanos>,
    /// The requests offered in the span, and the workers' busy time in it, not yet counted.
    offered: u64,
    busy: Nanos,
    /// When the last request ended, in any way, and the last task of any kind.
    last_answer: Nanos,
    last_ending: Nanos,
    /// Of all tasks, the warm-up's too.
    issued: u64,
    ended: u64,
}

fn slot(task: Task) -> usize {
    usize::from(task.class()) << 1 | usize::from(task.is_child())
}

impl Recorder {
    pub fn new(plan: &Plan, candidate: &Pool, program: &Program) -> Self {
        let (workload, pools, routes) =
            (&plan.workload, plan.pools_with(candidate), &candidate.routes);
        let slots =
            || (0..workload.classes.len()).flat_map(|class| [(class, false), (class, true)]);
        let tally = |(class, child): (usize, bool)| ClassTally {
            name: workload.classes[class].name.clone(),
            child,
            pool: routes[class],
            tally: <_>::default(),
            causes: <_>::default(),
            failed_causes: <_>::default(),
        };
        let side_pool = |pool: &Pool| SidePoolUse {
            name: pool.name.clone(),
            size: pool.most_threads(),
            used: <_>::default(),
            periods: Periods::of(plan),
        };
        let batch = |(class, child): (usize, bool)| Batch {
            timeout: workload.timeout_of(class, child),
            shutdown: plan.shutdown_of(pools[routes[class]]),
            is_one_call: workload.classes[class].is_one_call(),
            category: Category { fate: Fate::Unsent, is_measured: false, timed_out: false },
            tasks: Vec::new(),
            causes: <_>::default(),
        };
        let mut recorder = Self {
            run: Run {
                classes: slots().map(tally).collect(),
                side_pools: plan.side_pools.iter().map(side_pool).collect(),
                cores: CoreUse { cpus: plan.machine.cpus(), ..CoreUse::default() },
                resources: program.resources.iter().map(ResourceUse::of).collect(),
                calls: workload.calls.iter().map(CallTally::of).collect(),
                shutdown: plan.shutdown_at.map(|_| ShutdownTally::default()),
                timeline: Timeline::of(plan),
                periods: Periods::of(plan),
                ..Run::default()
            },
            window: Window::of(workload),
            clients: match workload.load {
                Load::Closed { clients, .. } => Some(clients.into()),
                _ => None,
            },
            cancels: workload.cancels,
            long_waits: slots().map(|_| 0).collect(),
            vain_waits: slots().map(|_| (0, 0.0)).collect(),
            load_end: Nanos::NEVER,
            waited_until: Nanos::ZERO,
            batches: slots().map(batch).collect(),
            span: Range::default(),
            offered: 0,
            busy: Nanos::ZERO,
            last_answer: Nanos::ZERO,
            last_ending: Nanos::ZERO,
            issued: 0,
            ended: 0,
        };
        recorder.load_ends(match workload.load {
            Load::Burst => Nanos::ZERO,
            Load::Trace(_) => workload.warmup + workload.expected_duration().unwrap_or_default(),
            _ => workload.deadline(),
        });
        recorder
    }

    /// Call as soon as it is known when the load ends.
    pub fn load_ends(&mut self, end: Nanos) {
        if end < self.load_end {
            self.flush();
            (self.load_end, self.span) = (end, Range::default());
            // The last task of a counted load is due at its very end.
            let is_counted = self.window.end == Nanos::NEVER;
            let end = end - self.window.start + Nanos(is_counted.into());
            self.periods().for_each(|periods| periods.end_by(end));
        }
    }

    fn periods(&mut self) -> impl Iterator<Item = &mut Periods> {
        self.run.side_pools.iter_mut().map(|side| &mut side.periods).chain([&mut self.run.periods])
    }

    /// The run ends early because nothing can move. A caller with a timeout would still give up.
    pub fn stuck_until(&mut self, drain_end: Nanos) {
        self.waited_until = drain_end;
    }

    /// A task has fallen due. It must come to [`Self::end`], here or in a recorder merged later.
    pub fn offer(&mut self, task: Task) {
        self.issued += 1;
        if task.is_measured() {
            self.run.classes[slot(task)].tally.counts.offered += 1;
            match task.is_child() {
                true => {}
                false if self.span.contains(&task.due()) => self.offered += 1,
                false => self.offer_outside_span(task.due()),
            }
        }
    }

    #[cold]
    fn offer_outside_span(&mut self, due: Nanos) {
        self.reach(due);
        self.at(due, |interval| interval.counts.offered += 1);
    }

    /// Our own lateness in submitting a request.
    pub fn lag(&mut self, task: Task, lag: Nanos) {
        if task.is_measured() {
            self.run.lag.record(lag);
        }
    }

    /// No submitter was free for the request before `free_at`.
    pub fn stall(&mut self, task: Task, free_at: Nanos) {
        if free_at > task.due() && task.is_measured() {
            self.run.stalls.record(free_at - task.due());
        }
    }

    /// A wait for a permit has ended, whether or not with one.
    pub fn waited(&mut self, task: Task, resource: usize, wait: Range<Nanos>, timed_out: bool) {
        if task.is_measured() {
            let used = &mut self.run.resources[resource];
            used.wait.record(wait.end - wait.start);
            used.timeouts += u64::from(timed_out);
            if timed_out {
                let (count, seconds) = &mut self.vain_waits[slot(task)];
                (*count, *seconds) = (*count + 1, *seconds + (wait.end - wait.start).as_secs());
            }
            self.long_waits[slot(task)] += u64::from(self.is_long(wait));
        } else if wait.start < self.window.start && wait.end >= self.load_end {
            self.run.classes[slot(task)].tally.starved += 1;
        }
    }

    /// A call has ended. Quick calls come here only if they fail, or are in the timed sample.
    pub fn called(
        &mut self,
        task: Task,
        call: usize,
        times: Option<CallTimes>,
        failure: Option<CallFailure>,
    ) {
        if task.is_measured() {
            self.run.calls[call].add(times, failure);
        }
    }

    /// A client that waits offers nothing, so the loss hardly shows one that waits for most of the
    /// load: in one wait, or in one timeout after another.
    fn count_starved_clients(&mut self, end: Nanos) {
        let requests = self.run.classes.iter().filter(|class| !class.child);
        let offered: u64 = requests.map(|class| class.tally.counts.offered).sum();
        let Some(clients) = self.clients.filter(|clients| offered >= FAIR_ROUNDS * clients) else {
            return;
        };
        let seconds = (self.load_end.min(end) - self.window.start).as_secs();
        for (slot, ClassTally { child, tally, .. }) in self.run.classes.iter_mut().enumerate() {
            let given_up = if *child { 0 } else { tally.counts.timed_out };
            let (waits, waited) = self.vain_waits[slot];
            let in_vain =
                waited.max(given_up as f64 * self.batches[slot].timeout.as_secs()) / seconds;
            let is_hidden =
                in_vain / clients as f64 > HIDDEN * waits.max(given_up) as f64 / offered as f64;
            let timing_out = if is_hidden { clients.min(in_vain.round() as u64) } else { 0 };
            tally.starved = timing_out.max(tally.starved + self.long_waits[slot]);
        }
    }

    fn is_long(&self, wait: Range<Nanos>) -> bool {
        let middle = Nanos(self.window.start.0.midpoint(self.load_end.0));
        self.clients.is_some() && wait.end >= self.load_end && wait.start < middle
    }

    /// One of a pool's workers had a task all this time.
    pub fn worked(&mut self, pool: PoolId, from: Nanos, to: Nanos) {
        let is_in_span = self.span.start <= from && to < self.span.end;
        if is_in_span && pool == PoolId::CANDIDATE && self.busy < Nanos::LONGEST {
            self.busy += to - from;
        } else if to >= self.window.start {
            self.add_busy(pool, from, to);
        }
    }

    #[inline(never)]
    fn add_busy(&mut self, pool: PoolId, from: Nanos, to: Nanos) {
        let (origin, run) = (self.window.start, &mut self.run);
        let add = |interval: &mut Interval, share: Nanos| interval.busy += share.into();
        let (threads, periods) = match pool.side().map(|side| &mut run.side_pools[side]) {
            Some(side) => (&mut side.used.threads, &mut side.periods),
            None => {
                run.timeline.over(from - origin, to - origin, add);
                (&mut run.threads, &mut run.periods)
            }
        };
        threads.busy += self.window.overlap(from, to).into();
        periods.over(from - origin, to - origin, add);
    }

    /// Takes the times of a task whose stopwatch was started. The task comes to [`Self::end`] too.
    #[inline(never)]
    pub fn explain(&mut self, &Ending { task, fate, at, .. }: &Ending, stopwatch: &mut Stopwatch) {
        let batch = &mut self.batches[slot(task)];
        // In a stuck run, its last wait goes on until its caller gives up.
        let deadline = task.due() + batch.timeout;
        let end = if self.waited_until > deadline { at.max(deadline) } else { at };
        stopwatch.read(end, |spent| {
            if task.is_measured() {
                let has_failed = matches!(fate, Fate::Ran { exit: Exit::Failed, .. });
                batch.causes[usize::from(has_failed)].add_spent(end - task.due(), spent);
                if spent.common[Cause::Cpu.index()] > Nanos::ZERO {
                    self.run.cores.wait.record(spent.common[Cause::Cores.index()]);
                }
            }
        });
    }

    /// Every task ends here. `given_up` says that its caller has already seen it time out.
    #[inline(always)]
    pub fn end(&mut self, Ending { task, fate, start, at }: Ending, given_up: bool) {
        self.ended += 1;
        let slot = slot(task);
        let batch = &mut self.batches[slot];
        let timed_out = batch.timeout != Nanos::NEVER
            && (given_up || at.max(self.waited_until) > task.due() + batch.timeout);
        let category = Category { fate, is_measured: task.is_measured(), timed_out };
        if category == batch.category && batch.tasks.len() < BATCH && self.span.contains(&at) {
            batch.tasks.push(Times { due: task.due(), start, end: at });
        } else {
            self.begin_batch(slot, category, task.due(), start, at);
        }
    }

    #[cold]
    fn begin_batch(
        &mut self,
        slot: usize,
        category: Category,
        due: Nanos,
        start: Nanos,
        end: Nanos,
    ) {
        self.reach(end);
        self.count_batch(slot);
        self.batches[slot].category = category;
        self.batches[slot].tasks.push(Times { due, start, end });
        // On real threads, a task can come a little after one that ended later.
        if !self.span.contains(&end) {
            self.count_batch(slot);
        }
    }

    /// Moves the span on to this instant, if it is behind.
    fn reach(&mut self, instant: Nanos) {
        if instant < self.span.end {
            return;
        }
        self.flush();
        let origin = self.window.start;
        if instant < origin {
            self.span = Nanos::ZERO..origin;
            return;
        }
        let (interval, period) =
            (self.run.timeline.around(instant - origin), self.run.periods.around(instant - origin));
        if origin + period.start >= self.span.end {
            self.run.periods.pack_before(instant - origin);
        }
        let edges = [interval.start, interval.end, period.start, period.end].map(|at| origin + at);
        let shutdowns = self.batches.iter().flat_map(|b| [b.shutdown.at, b.shutdown.halts_at]);
        let edges = shutdowns.chain(edges).chain([self.window.end + Nanos(1), self.load_end]);
        let start = edges.clone().filter(|edge| *edge <= instant).fold(origin, Nanos::max);
        self.span = start..edges.filter(|edge| *edge > instant).fold(Nanos::NEVER, Nanos::min);
    }

    /// Changes the timeline's interval and the period at this instant.
    fn at(&mut self, instant: Nanos, change: impl Fn(&mut Interval)) {
        let instant = instant - self.window.start;
        change(self.run.timeline.at(instant));
        self.run.periods.at(instant).into_iter().for_each(|period| change(&mut period.interval));
    }

    fn flush(&mut self) {
        (0..self.batches.len()).for_each(|slot| self.count_batch(slot));
        let (offered, busy) = (std::mem::take(&mut self.offered), std::mem::take(&mut self.busy));
        if self.span.start >= self.window.start && !self.span.is_empty() {
            if self.span.start < self.window.end {
                self.run.threads.busy += busy.into();
            }
            self.at(self.span.start, |interval| {
                interval.counts.offered += offered;
                interval.busy += busy.into();
            });
        }
    }

    fn count_batch(&mut self, slot: usize) {
        let mut tasks = std::mem::take(&mut self.batches[slot].tasks);
        if let Some(at) = tasks.iter().map(|task| task.end).max() {
            self.last_ending = self.last_ending.max(at);
            if at >= self.window.start {
                self.count_outcomes(slot, &tasks, at);
                self.count_times(slot, &tasks, at);
            }
        }
        tasks.clear();
        self.batches[slot].tasks = tasks;
    }

    fn count_outcomes(&mut self, slot: usize, tasks: &[Times], at: Nanos) {
        let Batch { category, shutdown, timeout, .. } = self.batches[slot];
        let (count, origin) = (tasks.len() as u64, self.window.start);
        let count_if = |condition: bool| if condition { count } else { 0 };
        let (outcome, measured) = (category.outcome(), count_if(category.is_measured));
        let completions = count_if(outcome == Outcome::Completed);
        let ClassTally { child, tally, pool, .. } = &mut self.run.classes[slot];
        if let Some(side) = pool.side().filter(|_| category.is_measured) {
            for task in tasks {
                let instants = [task.due, task.start, task.end].map(|instant| instant - origin);
                self.run.side_pools[side].periods.count(instants, outcome);
            }
        }
        *tally.counts.of(outcome) += measured;
        tally.counts.completions += if at <= self.window.end { completions } else { 0 };
        tally.backlog += count_if(at >= self.load_end);
        if !*child {
            self.last_answer = self.last_answer.max(at);
            let count = |interval: &mut Interval| {
                interval.counts.completions += completions;
                *interval.counts.of(outcome) += measured;
            };
            if outcome == Outcome::TimedOut && category.is_measured {
                // It is lost when its caller gives up, but is part of the backlog until it ends.
                self.run.periods.at(at - origin).into_iter().for_each(|it| count(&mut it.interval));
                for given_up in tasks.iter().map(|task| task.end.min(task.due + timeout)) {
                    self.run.timeline.at(given_up - origin).counts.timed_out += 1;
                }
            } else {
                self.at(at, count);
            }
            if category.is_measured {
                let starts = tasks.iter().map(|task| task.start - origin);
                self.run.periods.dequeue(starts, at - origin);
            }
        }
        if let Some(tally) = self.run.shutdown.as_mut().filter(|_| at >= shutdown.at) {
            let cut_by = |pool_state| count_if(at >= shutdown.reaches(pool_state));
            match category.fate {
                Fate::Ran { exit: Exit::Interrupted, .. } => {
                    tally.interrupted += cut_by(PoolState::Interrupted);
                }
                Fate::Ran { .. } => tally.finished += count,
                Fate::LeftQueued => tally.never_started += cut_by(PoolState::Finishing),
                Fate::Refused(_) => tally.refused += count,
                Fate::Unsent => {}
            }
        }
    }

    fn count_times(&mut self, slot: usize, tasks: &[Times], at: Nanos) {
        let (Batch { category, timeout, .. }, origin) = (&self.batches[slot], self.window.start);
        let (category, timeout) = (*category, *timeout);
        if category.is_measured && !category.timed_out && at >= self.load_end {
            let long = tasks.iter().filter(|task| self.is_long(task.due..task.start));
            self.long_waits[slot] += long.count() as u64;
        }
        let ClassTally { child, tally, .. } = &mut self.run.classes[slot];
        let (ran, exit) = match category.fate {
            Fate::Ran { exit, .. } => (true, exit),
            _ => (false, Exit::Interrupted),
        };
        if !category.is_measured {
            let is_cancelled = self.cancels && category.timed_out;
            let is_abandoned = exit == Exit::Interrupted
                && !is_cancelled
                && !matches!(category.fate, Fate::Refused(_));
            for task in tasks.iter().filter(|task| task.due < origin) {
                if task.end >= self.load_end || is_abandoned {
                    let finished = exit != Exit::Interrupted;
                    tally.latency.add_leftover(Leftover { max: task.end - task.due, finished });
                }
                if task.start >= self.load_end || is_abandoned && !ran {
                    tally.wait.add_leftover(Leftover { max: task.start - task.due, finished: ran });
                    tally.starved += 1;
                }
            }
            return;
        }
        if matches!(category.outcome(), Outcome::Rejected | Outcome::Discarded) {
            return;
        }
        // A stuck run ends before its callers give up.
        let give_up = |task: &Times| Times { end: task.end.max(task.due + timeout), ..*task };
        let given_up: Option<Vec<_>> =
            category.timed_out.then(|| tasks.iter().map(give_up).collect());
        let as_seen = given_up.as_deref().unwrap_or(tasks);
        let latencies = || as_seen.iter().map(|task| task.end - task.due);
        tally.latency.of(exit).record_all(latencies());
        let waits = as_seen.iter().map(|task| if ran { task.start } else { task.end } - task.due);
        self.batches[slot].causes[usize::from(exit == Exit::Failed)].add(latencies().zip(waits));
        let started = if ran && exit == Exit::Interrupted { Exit::Returned } else { exit };
        tally.wait.of(started).record_all(tasks.iter().map(|task| task.start - task.due));
        if let Fate::Ran { on_caller, wrong_context, .. } = category.fate {
            tally.service.of(exit).record_all(tasks.iter().map(|task| task.end - task.start));
            tally.caller_ran += tasks.len() as u64 * u64::from(on_caller);
            tally.context_errors += tasks.len() as u64 * u64::from(wrong_context);
            let expired = |task: &Times| task.end - task.start.max(task.due + timeout);
            if category.timed_out {
                tally.expired_work.record_all(tasks.iter().map(expired));
            }
        }
        if !*child {
            self.run.timeline.at(at - origin).latency.of(exit).record_all(latencies());
            if self.run.periods.are_stages()
                && let Some(period) = self.run.periods.at(at - origin)
            {
                period.interval.latency.of(exit).record_all(latencies());
            }
        }
    }

    /// After a run that ended at `end`: counts the requests that the caller still has. There can
    /// be billions, so an interrupt cuts this short. `note` sees each before it ends.
    pub fn abandon_unsent(
        &mut self,
        caller: &mut Caller,
        end: Nanos,
        monitor: &Monitor,
        note: impl Fn(&mut Self, Task),
    ) {
        let mut left_after_interrupt = 1_000_000;
        while let Some(task) = caller.poll(Nanos::NEVER) {
            if left_after_interrupt == 0 {
                self.run.uncounted_from = Some(task.due() - self.window.start);
                return;
            }
            left_after_interrupt -= u32::from(monitor.is_interrupted());
            self.offer(task);
            note(self, task);
            let ending = Ending::without_running(task, Fate::Unsent, end, caller.program());
            // Its caller hears of no failure, so only a timeout makes it try again.
            let silence = Answer { succeeded: true, ran: false };
            let given_up = task.ticket().is_some_and(|it| caller.answer(it, ending.at, silence));
            self.end(ending, given_up);
        }
    }

    /// After a run that left threads behind: ends the tasks that are still queued for them. When
    /// they fell due is not known, so each is given the least age that it can have.
    pub fn abandon_the_rest(&mut self, end: Nanos) {
        self.flush();
        for slot in 0..self.batches.len() {
            let ClassTally { child, ref tally, .. } = self.run.classes[slot];
            let (class, due) =
                ((slot / 2) as u16, if child { end } else { self.load_end.min(end) });
            let request = Task::new(0, class, due, true);
            let task = if child { request.child(class, 0, 0, None) } else { request };
            for _ in tally.counts.failures()..tally.counts.lost() {
                self.end(Ending { task, fate: Fate::LeftQueued, start: end, at: end }, false);
            }
        }
    }

    /// How many tasks have been offered, and how many have ended, warm-up and children included.
    pub fn traffic(&self) -> (u64, u64) {
        (self.issued, self.ended)
    }

    pub fn last_ending(&mut self) -> Nanos {
        self.flush();
        self.last_ending
    }

    /// How many requests have completed so far, and how many were lost.
    pub fn outcomes(&mut self) -> (u64, u64) {
        self.flush();
        let requests = self.run.classes.iter().filter(|class| !class.child);
        let counts = requests.map(|class| class.tally.counts);
        counts.fold((0, 0), |sum, counts| (sum.0 + counts.completed, sum.1 + counts.failures()))
    }

    /// Brings its run up to date.
    fn close(&mut self) {
        self.flush();
        for (Batch { causes: [others, failed], is_one_call, .. }, class) in
            self.batches.iter_mut().zip(&mut self.run.classes)
        {
            others.empty_into(&mut class.causes, *is_one_call);
            failed.empty_into(&mut class.failed_causes, *is_one_call);
        }
    }

    /// Takes in another recorder of the same run.
    pub fn merge(&mut self, other: &mut Self) {
        other.close();
        self.run.merge(&other.run);
        self.long_waits.iter_mut().zip(&other.long_waits).for_each(|(ours, its)| *ours += its);
        for (ours, its) in self.vain_waits.iter_mut().zip(&other.vain_waits) {
            *ours = (ours.0 + its.0, ours.1 + its.1);
        }
        self.last_answer = self.last_answer.max(other.last_answer);
    }

    /// The run ended at `end`. The engine adds what only it knows.
    pub fn finish(mut self, census: Census, end: Nanos) -> Run {
        self.close();
        self.count_starved_clients(end);
        let (run, origin) = (&mut self.run, self.window.start);
        census.finish(run, end);
        run.clients = self.clients;
        run.window = self.window.overlap(origin, end);
        let ends_with_its_tasks = self.window.end == Nanos::NEVER && self.last_answer > origin;
        run.serving = if ends_with_its_tasks { self.last_answer - origin } else { run.window };
        run.load = self.load_end.min(end) - origin;
        run.timeline.close(end - origin);
        let load = run.load;
        for periods in self.periods() {
            periods.over(Nanos::ZERO, load, |period, share| period.covered = share);
        }
        self.run
    }
}

impl Category {
    fn outcome(self) -> Outcome {
        match self.fate {
            _ if self.timed_out => Outcome::TimedOut,
            Fate::Ran { exit: Exit::Returned, .. } => Outcome::Completed,
            Fate::Ran { exit: Exit::Failed, .. } => Outcome::Failed,
            Fate::Refused(Refusal::Rejected) => Outcome::Rejected,
            Fate::Refused(Refusal::Discarded) => Outcome::Discarded,
            _ => Outcome::Abandoned,
        }
    }
}
