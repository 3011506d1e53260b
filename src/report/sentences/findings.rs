//! What a finding saw.

use crate::measure::{Claim, Deadlock, Finding, Rates, Seen, StuckTasks, Supply, Symptom};
use crate::plan::Part;
use crate::policy::{Reject, UNBOUNDED};
use crate::report::format::{beside, join, number, percent, plural, some_of, when};
use crate::workload::Nanos;

pub fn finding(finding: &Finding) -> String {
    let names_its_part = matches!(
        finding.seen,
        Seen::ResourceBound { .. }
            | Seen::Throttled { .. }
            | Seen::CpuBound { .. }
            | Seen::Shortage { .. }
    );
    let part = finding.part.as_ref().filter(|part| *part != Part::MAIN && !names_its_part);
    let mut text = seen(&finding.seen);
    if let Some(part) = part {
        text.get_mut(..1).into_iter().for_each(str::make_ascii_lowercase);
        text.insert_str(0, &format!("In `{part}`, "));
    }
    text
}

fn seen(seen: &Seen) -> String {
    match seen {
        Seen::Deadlock(cycle) => format!("Some tasks can never go on: {}.", deadlock(cycle)),
        Seen::CircularWait(cycle) => {
            format!("Tasks wait for one another until a timeout ends it: {}.", deadlock(cycle))
        }
        Seen::NoRecovery { restored_ns, later_ns, symptom, has_retries } => format!(
            "The load was back to normal at {restored_ns}, and {later_ns} later {}.{}",
            still(symptom),
            when(*has_retries, " Retries keep the load up.")
        ),
        &Seen::MaxUnreachable { threads, max, wait_ns, queue, queue_peak } => format!(
            "The pool stayed at {} though max is {}, while a tenth of the tasks waited {wait_ns} \
             or more. It grows only when its queue is full, and {}.",
            plural(threads, "thread"),
            if max == UNBOUNDED { "unbounded".into() } else { max.to_string() },
            match queue {
                UNBOUNDED => "an unbounded queue never is".into(),
                _ => format!("it held at most {queue_peak} of {queue}"),
            }
        ),
        Seen::ThreadExplosion { threads, refused: 0, is_gradual: true } => format!(
            "The pool grew to {threads} threads: it goes on starting them while tasks wait."
        ),
        Seen::ThreadExplosion { threads, refused: 0, .. } => format!(
            "The pool grew to {threads} threads: it starts one for each task that it cannot queue."
        ),
        Seen::ThreadExplosion { threads, refused, .. } => {
            let threads = plural(*threads, "thread");
            format!("The pool grew to {threads}, and the machine refused {refused} more.")
        }
        Seen::ResourceBound {
            resource, permits, used, stage, share, timeouts, is_async, ..
        } => {
            let (used, permits) = (percent(*used), plural(*permits, "permit"));
            let time = if *is_async { "tasks' time under way" } else { "workers' busy time" };
            let timeouts = timeouts.map(|count| format!(" {} timed out.", plural(count, "wait")));
            let fact = match stage {
                Some(stage) => format!(
                    "In stage {stage}, `{resource}` is in use {used} of the time, with {permits}."
                ),
                None => format!(
                    "`{resource}` is in use {used} of the time, with {permits}, and waiting for it is {} of the {time}.",
                    percent(*share)
                ),
            };
            fact + &timeouts.unwrap_or_default()
        }
        Seen::Throttled { share, quota } => format!(
            "Every thread was frozen for {} of the time, because the quota of {} CPUs was spent \
             before its 100ms period ended.",
            percent(*share),
            number(*quota)
        ),
        Seen::CpuBound { share, cores } => {
            let (share, cores) = (percent(*share), plural(*cores, "core"));
            format!("The pool used {share} of {cores}, so more threads will not help.")
        }
        Seen::Flood { queue_peak } => {
            format!("The queue grew to {queue_peak} tasks, with no sign of an end.")
        }
        Seen::TaskLimit { tasks_peak } => format!(
            "{tasks_peak} tasks were under way at once, which is all that poolbench keeps. Later \
             requests waited outside, and their latency includes that."
        ),
        Seen::Behind { stage, rates: Rates { arrived, served, has_timeouts }, backlog, .. } => {
            // A rate that reads as no lower would contradict the rest of the sentence.
            let is_lower = served < arrived && number(*served) != number(*arrived);
            let in_time = when(*has_timeouts, " in time");
            format!(
                "{} arrived at {}/s{}; the {}.",
                stage.map_or("Work".into(), |stage| format!("In stage {stage}, work")),
                number(*arrived),
                when(is_lower, format!(" and finished{in_time} at {}/s", number(*served))),
                match backlog {
                    Some(backlog) => format!("backlog grew to {backlog:.0} tasks"),
                    None => "pool turned the rest away".into(),
                }
            )
        }
        Seen::Spike { from_ns: at, span_ns: Nanos::ZERO, arrivals, queue_peak, .. } => {
            format!(
                "At {at}, {arrivals} tasks arrived at once. The run's longest queue was {queue_peak}."
            )
        }
        &Seen::Spike { from_ns, span_ns, arrivals, queue_peak, capacity } => {
            let rate = arrivals as f64 / span_ns.as_secs();
            let why = capacity.filter(|most| *most < rate).map_or(String::new(), |most| {
                let shown = |own, other| beside(number(own), own, &[other]);
                let (rate, most) = (shown(rate, most), shown(most, rate));
                format!(", which is {rate}/s where the pool can finish {most}/s")
            });
            format!(
                "From {from_ns}, {arrivals} tasks arrived in {span_ns}{why}. The run's longest queue was {queue_peak}."
            )
        }
        Seen::Shortage { rate, of, needed, size } => {
            let needed = beside(number(*needed), *needed, &[*size]);
            let (rate, size, of) = (number(*rate), number(*size), supply(of));
            format!("At {rate}/s the load needs {needed} {of} on average, and can have {size}.")
        }
        Seen::ChildrenBehind { task, backlog } => {
            format!("`{task}` {OUTRUN}; their backlog grew to {backlog:.0}.")
        }
        Seen::ChildrenRefused { task, share } => {
            format!("`{task}` {OUTRUN}; {} of them were turned away.", percent(*share))
        }
        &Seen::Rejecting { share, busy, threads, queue_peak } => format!(
            "{} of the tasks were turned away, by a pool of up to {} that was {} busy on average and {}.",
            percent(share),
            plural(threads, "thread"),
            percent(busy),
            if queue_peak > 0 {
                format!("queued at most {queue_peak}")
            } else {
                "queued none".into()
            }
        ),
        Seen::NoisyNeighbour { quick, quick_ns, slow, slow_ns, share } => format!(
            "`{quick}` takes {quick_ns} and waits behind `{slow}`, which takes {slow_ns}. That is {} of \
             the latency of its slowest tasks.",
            percent(*share)
        ),
        Seen::Pinned { tasks, kept, threads, share } => format!(
            "{} kept {} of {} while waiting inside `pinned`. Waiting for a thread is up to {} of the \
             latency of the slowest tasks.",
            join(some_of(tasks.iter().map(|task| format!("`{task}`")).collect()), ", "),
            percent(*kept),
            plural(*threads, "thread"),
            percent(*share)
        ),
        &Seen::CallerStall { share, longest_ns, submitters: count, reject } => format!(
            "{} of the tasks waited to be submitted, for up to {longest_ns}, with {} {}. That wait \
             is in the latency.",
            percent(share),
            if count == 1 { "the one submitter".into() } else { format!("all {count} submitters") },
            if reject == Reject::CallerRuns { "running tasks" } else { "blocked by a full pool" }
        ),
        Seen::ExpiredWork { share, tasks, is_async } => {
            let (share, tasks) = (percent(*share), plural(*tasks, "task"));
            let time = if *is_async { "all time under way" } else { "the workers' busy time" };
            format!("{share} of {time} went to {tasks} whose callers had given up.")
        }
        Seen::LostAtShutdown { interrupted, never_started } => format!(
            "The shutdown cost {} that had been accepted: {interrupted} interrupted, and \
             {never_started} never started.",
            plural(interrupted.saturating_add(*never_started), "task")
        ),
        Seen::LostUpdates { counter, value, increments, is_locked } => format!(
            "`{counter}` reads {value} after {}, so {} were lost. {}.",
            plural(*increments, "increment"),
            increments.saturating_sub(*value),
            match is_locked {
                true => "The lease ran out under a slow holder and let a second one in",
                false => "Threads read the same value and wrote over each other",
            }
        ),
        Seen::InheritedContext { tasks } => {
            context(*tasks, "A worker keeps the context of the request that started it")
        }
        Seen::MissingContext { tasks } => context(*tasks, "Nothing copies it to the worker"),
        Seen::Lagging { percentile, lag_ns, latency_ns } => format!(
            "poolbench itself was {lag_ns} late at p{percentile}, where the latency is \
             {latency_ns}. The figures include that, and simulated ones do not."
        ),
        Seen::Sentence(text) => text.clone(),
    }
}

const OUTRUN: &str = "tasks were submitted faster than they finished";

fn context(tasks: u64, why: &str) -> String {
    format!("{} ran without their own request's context. {why}.", plural(tasks, "task"))
}

fn still(symptom: &Symptom) -> String {
    match symptom {
        Symptom::Loss { share } => {
            format!("{} of the tasks were still being lost", percent(*share))
        }
        Symptom::Latency { median_ns: now, usual_p99_ns: usual } => {
            format!("the median latency was still {now}, where the p99 had been {usual}")
        }
    }
}

fn supply(supply: &Supply) -> String {
    match supply {
        Supply::Threads(None) => "threads".into(),
        Supply::Threads(Some(pool)) => format!("threads of `{pool}`"),
        Supply::Places(None) => "tasks under way".into(),
        Supply::Places(Some(pool)) => format!("tasks under way in `{pool}`"),
        Supply::Permits(resource) => format!("permits of `{resource}`"),
        Supply::Served(resource) => format!("holders that `{resource}` serves"),
        Supply::Cores => "cores".into(),
    }
}

pub fn deadlock(deadlock: &Deadlock) -> String {
    let claim = |claim: &Claim| match claim {
        Claim::Worker { pool } => format!("a worker of `{pool}`"),
        Claim::Place { pool } => format!("a place among the `max` tasks of `{pool}`"),
        Claim::Room { pool } => format!("room in `{pool}`"),
        Claim::Permit { resource } => format!("`{resource}`"),
        Claim::Children { task, pool } => format!("`{task}` on `{pool}`"),
    };
    let stuck = |StuckTasks { task, count, holds, awaits }: &StuckTasks| {
        let who = plural(*count, &format!("`{task}` task"));
        let held = join(holds.iter().map(claim), " and ");
        let held = when(!holds.is_empty(), format!(" holds {held} and"));
        format!("{}{who}{held} waits for {}", when(*count != 1, "each of "), claim(awaits))
    };
    match deadlock {
        Deadlock::Cycle(cycle) => join(cycle.iter().map(stuck), "; "),
        Deadlock::Sentence(text) => text.clone(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_figures_of_an_overload_never_read_as_keeping_up() {
        for served in [302.8, 307.0] {
            let rates = Rates { arrived: 303.0, served, has_timeouts: false };
            let behind =
                Seen::Behind { stage: None, is_passing: false, rates, backlog: Some(76.0) };
            assert_eq!(seen(&behind), "Work arrived at 303/s; the backlog grew to 76 tasks.");
        }
        let short = Seen::Shortage { rate: 400.0, of: Supply::Cores, needed: 4.004, size: 4.0 };
        assert_eq!(seen(&short), "At 400/s the load needs 4.004 cores on average, and can have 4.");
    }
}
