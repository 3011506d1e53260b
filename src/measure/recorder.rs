//! Turns what happens to tasks and threads into a [`Run`]. Its memory does not grow with them.

use super::{ClassTally, CounterTally, Level, Progress, Run, ShutdownTally, Timeline, Window};
use crate::plan::{Engine, Outcome, Plan, Pool};
use crate::policy::Refusal;
use crate::workload::{Answer, Exit, Load, Nanos, Program, Step, Task};

/// How a task left the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Ran {
        exit: Exit,
        runner: Runner,
        wrong_context: bool,
    },
    Refused(Refusal),
    /// A pool took it and never started it.
    LeftQueued,
    /// It fell due and never reached a pool.
    Unsent,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Runner {
    /// One of the candidate's workers, as its outermost task.
    Candidate,
    /// A side pool's worker, or a worker that helps while it waits.
    Other,
    /// The thread that submitted it.
    Caller,
}

#[derive(Clone, Copy, Debug)]
pub struct Ending {
    pub task: Task,
    pub fate: Fate,
    /// For a task that never ran, the same as `at`.
    pub start: Nanos,
    pub at: Nanos,
}

impl Ending {
    pub fn without_running(task: Task, fate: Fate, at: Nanos) -> Self {
        Self { task, fate, start: at, at }
    }

    /// What whoever waits for the task is told.
    #[inline]
    pub fn answer(&self) -> Answer {
        let succeeded = matches!(self.fate, Fate::Ran { exit: Exit::Returned, .. });
        Answer { succeeded, ran: self.at > self.start }
    }
}

/// The fate of most tasks.
const USUAL: Fate =
    Fate::Ran { exit: Exit::Returned, runner: Runner::Candidate, wrong_context: false };

#[derive(Clone, Copy, Debug)]
struct Times {
    due: Nanos,
    /// For a task that never started, the same as its end.
    start: Nanos,
    end: Nanos,
}

/// Most tasks simply complete, and those are counted this many at a time.
const BATCH: usize = 256;

/// What the recorder keeps for one class, of requests or of children.
#[derive(Clone, Debug)]
struct Ledger {
    timeout: Nanos,
    /// When the shutdown of its pool starts to cost tasks.
    cutoff: Nanos,
    /// Tasks that completed in the calm stretch and are not yet counted.
    usual: Vec<Times>,
}

#[derive(Clone, Debug)]
pub struct Recorder {
    run: Run,
    window: Window,
    load_end: Nanos,
    last_completion: Nanos,
    last_ending: Nanos,
    shutdown_at: Nanos,
    /// In the same order as the run's classes.
    ledgers: Vec<Ledger>,
    /// A stretch of time in which nothing changes how an ending is counted.
    calm: (Nanos, Nanos),
    threads: Level,
    threads_end: Option<u64>,
    /// Threads that leave because the run is over are not followed.
    stopped: bool,
    queue_seen_at: Nanos,
    /// Of all tasks, the warm-up's too.
    issued: u64,
    ended: u64,
}

#[inline]
fn slot(task: Task) -> usize {
    usize::from(task.class()) * 2 + usize::from(task.is_child())
}

impl Recorder {
    pub fn new(plan: &Plan, candidate: &Pool) -> Self {
        let workload = &plan.workload;
        let window = Window::of(workload);
        let tally =
            |name: &str, child| ClassTally { name: name.into(), child, tally: <_>::default() };
        let classes = workload.classes.iter();
        let finest = Nanos::millis(if plan.engine == Engine::Live { 10 } else { 1 });
        let (pools, shutdown_at) = (plan.pools_with(candidate), plan.shutdown_instant());
        let routes = plan.routes(candidate);
        let ledger = |slot: usize| Ledger {
            timeout: workload.timeout_of(slot / 2, slot % 2 == 1),
            cutoff: pools[routes[slot / 2]].cutoffs(shutdown_at).0,
            usual: Vec::new(),
        };
        let load_end = match workload.load {
            Load::Burst => Nanos::ZERO,
            Load::Trace(_) => workload.warmup + workload.expected_duration().unwrap_or_default(),
            _ => workload.deadline(),
        };
        Self {
            run: Run {
                classes: classes
                    .flat_map(|c| [false, true].map(|child| tally(&c.name, child)))
                    .collect(),
                shutdown: plan.shutdown_at.map(|_| ShutdownTally::default()),
                timeline: Timeline::new(workload.expected_duration(), finest),
                ..Run::default()
            },
            window,
            load_end,
            last_completion: Nanos::ZERO,
            last_ending: Nanos::ZERO,
            shutdown_at,
            ledgers: (0..workload.classes.len() * 2).map(ledger).collect(),
            calm: Default::default(),
            threads: Level::new(window),
            threads_end: None,
            stopped: false,
            queue_seen_at: window.start,
            issued: 0,
            ended: 0,
        }
    }

    /// A task has fallen due. It must come to [`Self::end`], here or in a recorder merged later.
    #[inline(always)]
    pub fn offer(&mut self, task: Task) {
        self.issued += 1;
        if task.is_measured() {
            self.run.classes[slot(task)].tally.counts.offered += 1;
            if !task.is_child() {
                self.run.timeline.at(task.due() - self.window.start).counts.offered += 1;
            }
        }
    }

    /// Our own lateness in submitting a request.
    #[inline]
    pub fn lag(&mut self, task: Task, lag: Nanos) {
        if task.is_measured() {
            self.run.lag.record(lag);
        }
    }

    /// No submitter was free for the request before `free_at`.
    #[inline]
    pub fn stall(&mut self, task: Task, free_at: Nanos) {
        if free_at > task.due() && task.is_measured() {
            self.run.stalls.record(free_at - task.due());
        }
    }

    /// Every task ends here. `given_up` says that its caller has already seen it time out.
    #[inline(always)]
    pub fn end(&mut self, ending: Ending, given_up: bool) {
        self.ended += 1;
        let Ending { task, fate, start, at } = ending;
        let (slot, times) = (slot(task), Times { due: task.due(), start, end: at });
        let ledger = &mut self.ledgers[slot];
        let timed_out = given_up || at - task.due() > ledger.timeout;
        let is_usual = fate == USUAL && task.is_measured() && !timed_out;
        if is_usual && (self.calm.0..self.calm.1).contains(&at) && ledger.usual.len() < BATCH {
            ledger.usual.push(times);
        } else {
            self.end_at_once(slot, task.is_measured(), fate, timed_out, (task.due(), start), at);
        }
    }

    /// It takes only what fits in registers, so that the usual case need not build it in memory.
    #[inline(never)]
    fn end_at_once(
        &mut self,
        slot: usize,
        is_measured: bool,
        fate: Fate,
        timed_out: bool,
        (due, start): (Nanos, Nanos),
        at: Nanos,
    ) {
        let origin = self.window.start;
        self.last_ending = self.last_ending.max(at);
        if at >= self.calm.1 && at >= origin {
            self.flush();
            let interval_end = origin + self.run.timeline.end_of(at - origin);
            let changes = [self.window.end + Nanos(1), self.load_end, self.shutdown_at].into_iter();
            self.calm = (at, changes.filter(|change| *change > at).fold(interval_end, Nanos::min));
        } else if self.ledgers[slot].usual.len() == BATCH {
            self.flush_slot(slot);
        }
        if at >= origin {
            self.account(slot, is_measured, fate, timed_out, &[Times { due, start, end: at }]);
        }
    }

    fn flush(&mut self) {
        (0..self.ledgers.len()).for_each(|slot| self.flush_slot(slot));
    }

    fn flush_slot(&mut self, slot: usize) {
        let mut usual = std::mem::take(&mut self.ledgers[slot].usual);
        if !usual.is_empty() {
            self.account(slot, true, USUAL, false, &usual);
        }
        usual.clear();
        self.ledgers[slot].usual = usual;
    }

    /// The tasks had the same fate, and ended within one calm stretch.
    #[inline(always)]
    fn account(
        &mut self,
        slot: usize,
        is_measured: bool,
        fate: Fate,
        timed_out: bool,
        tasks: &[Times],
    ) {
        let outcome = match fate {
            _ if timed_out => Outcome::TimedOut,
            Fate::Ran { exit: Exit::Returned, .. } => Outcome::Completed,
            Fate::Ran { exit: Exit::Failed, .. } => Outcome::Failed,
            Fate::Refused(Refusal::Rejected) => Outcome::Rejected,
            Fate::Refused(Refusal::Discarded) => Outcome::Discarded,
            _ => Outcome::Abandoned,
        };
        let finished = matches!(fate, Fate::Ran { exit: Exit::Returned | Exit::Failed, .. });
        let is_timed = is_measured && !matches!(outcome, Outcome::Rejected | Outcome::Discarded);
        let (count, at) =
            (tasks.len() as u64, tasks.iter().fold(Nanos::ZERO, |last, task| last.max(task.end)));
        let completions = if outcome == Outcome::Completed { count } else { 0 };
        let latencies = || tasks.iter().map(|task| task.end - task.due);
        self.last_ending = self.last_ending.max(at);
        if matches!(fate, Fate::Ran { runner: Runner::Candidate, .. }) {
            self.account_busy(tasks, at);
        }
        let ClassTally { child, tally, .. } = &mut self.run.classes[slot];
        if !*child {
            self.last_completion = self.last_completion.max(at.times(completions.min(1)));
            self.run.backlog += if at >= self.load_end { count } else { 0 };
            let interval = self.run.timeline.at(at - self.window.start);
            interval.counts.completions += completions;
            *interval.counts.of(outcome) += if is_measured { count } else { 0 };
            if is_timed {
                interval.latency.record(latencies(), finished);
            }
        }
        tally.counts.completions += if at <= self.window.end { completions } else { 0 };
        *tally.counts.of(outcome) += if is_measured { count } else { 0 };
        if is_timed {
            tally.latency.record(latencies(), finished);
            tally.wait.record(
                tasks.iter().map(|task| task.start - task.due),
                matches!(fate, Fate::Ran { .. }),
            );
        }
        if is_timed && let Fate::Ran { runner, wrong_context, .. } = fate {
            tally.service.record(tasks.iter().map(|task| task.end - task.start), finished);
            tally.caller_ran += count * u64::from(runner == Runner::Caller);
            tally.context_errors += count * u64::from(wrong_context);
            let expired =
                |task: &Times| task.end - task.start.max(task.due + self.ledgers[slot].timeout);
            tally.expired_work.record_all(tasks.iter().filter(|_| timed_out).map(expired));
        }
        if is_measured && at >= self.shutdown_at {
            let tally = self.run.shutdown.get_or_insert_default();
            let cut = if at >= self.ledgers[slot].cutoff { count } else { 0 };
            match fate {
                Fate::Ran { exit: Exit::Interrupted, .. } => tally.interrupted += cut,
                Fate::Ran { .. } => tally.finished += count,
                Fate::LeftQueued => tally.never_started += cut,
                Fate::Refused(_) => tally.refused += count,
                Fate::Unsent => {}
            }
        }
    }

    /// `at` is the latest end. Tasks that began in the calm stretch lie in one interval.
    #[inline(always)]
    fn account_busy(&mut self, tasks: &[Times], at: Nanos) {
        let (window, mut inside) = (self.window, 0);
        let (calm_from, is_calm) = (self.calm.0, (self.calm.0..self.calm.1).contains(&at));
        for &Times { start, end, .. } in tasks {
            if is_calm && start >= calm_from {
                inside += (end - start).0;
            } else {
                self.run.threads.busy += window.overlap(start, end);
                self.run.timeline.over(start - window.start, end - window.start, |span, share| {
                    span.busy += share
                });
            }
        }
        self.run.threads.busy += Nanos(if at <= window.end { inside } else { 0 });
        self.run.timeline.at(at - window.start).busy += Nanos(inside);
    }

    /// One of the candidate's workers has started.
    pub fn thread_started(&mut self, now: Nanos) {
        self.run.threads.started += 1;
        self.set_threads(now, self.threads.value + 1);
    }

    pub fn thread_exited(&mut self, now: Nanos) {
        self.set_threads(now, self.threads.value.saturating_sub(1));
    }

    pub fn thread_refused(&mut self) {
        self.run.threads.refused += 1;
    }

    /// The run ends now. What is left of its tasks is still to be recorded.
    pub fn stop(&mut self, now: Nanos) {
        self.set_threads(now, self.threads.value);
        self.stopped = true;
    }

    fn set_threads(&mut self, now: Nanos, count: u64) {
        if self.stopped {
            return;
        }
        let (origin, before, since) = (self.window.start, self.threads.value, self.threads.since);
        let now = now.max(since);
        if now > self.window.end {
            self.threads_end.get_or_insert(before);
        }
        if now >= origin {
            let raise = |span: &mut super::Interval, to| span.threads = span.threads.max(to as u32);
            self.run.timeline.over(since - origin, now - origin, |span, _| raise(span, before));
            raise(self.run.timeline.at(now - origin), count);
        }
        self.threads.set(now, count);
    }

    /// The load ended at `end`, and its last task has been submitted.
    pub fn load_ended(&mut self, end: Nanos) {
        if end < self.load_end {
            self.flush();
            (self.load_end, self.calm) = (end, Default::default());
        }
        self.threads_end.get_or_insert(self.threads.value);
    }

    /// The candidate's queue was at most this long since the last call.
    /// Returns when the current interval ends, which is the time to call again.
    pub fn queue_was(&mut self, now: Nanos, peak: usize) -> Nanos {
        let (origin, peak) = (self.window.start, peak as u64);
        if now < origin {
            return origin;
        }
        let since = std::mem::replace(&mut self.queue_seen_at, now);
        if now > since || origin == Nanos::ZERO {
            self.run.queue_peak = self.run.queue_peak.max(peak);
            self.run.timeline.over(since - origin, now - origin - Nanos(1), |span, _| {
                span.queued = span.queued.max(peak);
            });
        }
        origin + self.run.timeline.end_of(now - origin)
    }

    /// How many tasks have been offered, and how many have ended, warm-up and children included.
    pub fn traffic(&self) -> (u64, u64) {
        (self.issued, self.ended)
    }

    pub fn last_ending(&mut self) -> Nanos {
        self.flush();
        self.last_ending
    }

    /// Adds its share to the figures shown while a run lasts.
    pub fn add_progress(&mut self, progress: &mut Progress) {
        self.flush();
        for counts in self.run.classes.iter().filter(|c| !c.child).map(|c| c.tally.counts) {
            progress.completed += counts.completed;
            progress.lost += counts.failures();
        }
        progress.threads += self.threads.value;
    }

    /// Takes in a recorder of the same run that followed tasks but not threads.
    pub fn merge(&mut self, other: &mut Self) {
        other.flush();
        self.run.merge(&other.run);
        self.last_completion = self.last_completion.max(other.last_completion);
    }

    /// The run ended at `end`, and its load at `load_end`. The engine adds what only it knows.
    pub fn finish(mut self, load_end: Nanos, end: Nanos) -> Run {
        self.flush();
        let (run, origin) = (&mut self.run, self.window.start);
        (run.threads.seconds, run.threads.peak) = self.threads.totals(end);
        run.threads.end = self.threads_end.unwrap_or(self.threads.value);
        run.window = self.window.overlap(origin, end);
        let is_counted = self.window.end == Nanos::NEVER;
        let has_completions = self.last_completion > origin;
        run.serving =
            if is_counted && has_completions { self.last_completion - origin } else { run.window };
        run.load = load_end.min(end) - origin;
        run.timeline.close(end - origin);
        self.run
    }
}

impl CounterTally {
    pub fn new(program: &Program, counter: usize, increments: u64, value: u64) -> Self {
        let is_ours =
            |step: &Step| matches!(step, Step::Increment { counter: c, .. } if *c == counter);
        let classes = program.workload.classes.iter();
        let classes = classes.filter(|class| class.all_steps().into_iter().any(is_ours));
        let name = program.workload.counters[counter].clone();
        Self { name, classes: classes.map(|class| class.name.clone()).collect(), increments, value }
    }
}
