//! Turns what happens to tasks and threads into a [`Run`]. Its memory does not grow with them.

use super::{ClassTally, CounterTally, Level, Progress, Run, ShutdownTally, Timeline, Window};
use crate::plan::{Engine, Outcome, Plan, Pool};
use crate::policy::Refusal;
use crate::workload::{Answer, Exit, Load, Nanos, Program, Step, Task};

/// How a task left the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fate {
    Ran {
        start: Nanos,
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
    pub at: Nanos,
}

impl Ending {
    /// What whoever waits for the task is told.
    #[inline]
    pub fn answer(&self) -> Answer {
        match self.fate {
            Fate::Ran { start, exit, .. } => {
                Answer { succeeded: exit == Exit::Returned, ran: self.at > start }
            }
            _ => Answer { succeeded: false, ran: false },
        }
    }
}

#[derive(Clone, Debug)]
pub struct Recorder {
    run: Run,
    window: Window,
    load_end: Nanos,
    last_completion: Nanos,
    last_ending: Nanos,
    shutdown_at: Nanos,
    /// For each class, when the shutdown of its pool starts to cost tasks.
    cutoffs: Vec<Nanos>,
    /// The same order as the run's classes.
    timeouts: Vec<Nanos>,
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
    usize::from(task.class) * 2 + usize::from(task.is_child())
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
        let routes = plan.routes(candidate).into_iter();
        let slots = 0..workload.classes.len() * 2;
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
            cutoffs: routes.map(|pool| pools[pool].cutoffs(shutdown_at).0).collect(),
            timeouts: slots.map(|slot| workload.timeout_of(slot / 2, slot % 2 == 1)).collect(),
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
                self.run.timeline.at(task.due - self.window.start).counts.offered += 1;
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
        if free_at > task.due && task.is_measured() {
            self.run.stalls.record(free_at - task.due);
        }
    }

    /// Every task ends here. `given_up` says that its caller has already seen it time out.
    #[inline(always)]
    pub fn end(&mut self, Ending { task, fate, at }: Ending, given_up: bool) {
        self.ended += 1;
        self.last_ending = self.last_ending.max(at);
        let origin = self.window.start;
        if at < origin {
            return;
        }
        let latency = at - task.due;
        let timeout = self.timeouts[slot(task)];
        let outcome = match fate {
            _ if given_up || latency > timeout => Outcome::TimedOut,
            Fate::Ran { exit: Exit::Returned, .. } => Outcome::Completed,
            Fate::Ran { exit: Exit::Failed, .. } => Outcome::Failed,
            Fate::Refused(Refusal::Rejected) => Outcome::Rejected,
            Fate::Refused(Refusal::Discarded) => Outcome::Discarded,
            _ => Outcome::Abandoned,
        };
        let finished = matches!(fate, Fate::Ran { exit: Exit::Returned | Exit::Failed, .. });
        let is_timed = !matches!(outcome, Outcome::Rejected | Outcome::Discarded);
        let completion = u64::from(outcome == Outcome::Completed);
        let tally = &mut self.run.classes[slot(task)].tally;
        tally.counts.completions += completion & u64::from(at <= self.window.end);
        if let Fate::Ran { start, runner: Runner::Candidate, .. } = fate {
            self.run.threads.busy += self.window.overlap(start, at);
            self.run.timeline.over(start - origin, at - origin, |span, share| span.busy += share);
        }
        if !task.is_child() {
            self.last_completion = self.last_completion.max(at.times(completion));
            self.run.backlog += u64::from(at >= self.load_end);
            let interval = self.run.timeline.at(at - origin);
            interval.counts.completions += completion;
            if task.is_measured() {
                *interval.counts.of(outcome) += 1;
                if is_timed {
                    interval.latency.record(latency, finished);
                }
            }
        }
        if !task.is_measured() {
            return;
        }
        *tally.counts.of(outcome) += 1;
        if is_timed {
            tally.latency.record(latency, finished);
            if let Fate::Ran { start, runner, wrong_context, .. } = fate {
                tally.wait.record(start - task.due, true);
                tally.service.record(at - start, finished);
                tally.caller_ran += u64::from(runner == Runner::Caller);
                tally.context_errors += u64::from(wrong_context);
                if outcome == Outcome::TimedOut {
                    tally.expired_work.record(at - start.max(task.due + timeout));
                }
            } else {
                tally.wait.record(latency, false);
            }
        }
        if at >= self.shutdown_at {
            self.after_shutdown(task, fate, at);
        }
    }

    #[cold]
    fn after_shutdown(&mut self, task: Task, fate: Fate, at: Nanos) {
        let tally = self.run.shutdown.get_or_insert_default();
        let was_cut = at >= self.cutoffs[usize::from(task.class)];
        match fate {
            Fate::Ran { exit: Exit::Interrupted, .. } => tally.interrupted += u64::from(was_cut),
            Fate::Ran { .. } => tally.finished += 1,
            Fate::LeftQueued => tally.never_started += u64::from(was_cut),
            Fate::Refused(_) => tally.refused += 1,
            Fate::Unsent => {}
        }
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
        self.load_end = self.load_end.min(end);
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

    pub fn last_ending(&self) -> Nanos {
        self.last_ending
    }

    /// Adds its share to the figures shown while a run lasts.
    pub fn add_progress(&self, progress: &mut Progress) {
        for counts in self.run.classes.iter().filter(|c| !c.child).map(|c| c.tally.counts) {
            progress.completed += counts.completed;
            progress.lost += counts.failures();
        }
        progress.threads += self.threads.value;
    }

    /// Takes in a recorder of the same run that followed tasks but not threads.
    pub fn merge(&mut self, other: &Self) {
        self.run.merge(&other.run);
        self.last_completion = self.last_completion.max(other.last_completion);
    }

    /// The run ended at `end`, and its load at `load_end`. The engine adds what only it knows.
    pub fn finish(mut self, load_end: Nanos, end: Nanos) -> Run {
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
