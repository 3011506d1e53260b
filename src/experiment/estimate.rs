//! How long jobs will take, roughly, to warn of a long wait.

use super::Job;
use crate::plan::Engine;
use crate::workload::{Load, Nanos};

/// On the slow side of what one core simulates.
const SIMULATED_TASKS_A_SECOND: f64 = 8e6;

pub fn wall_time(jobs: &[Job], host_cores: u32) -> Nanos {
    let seconds = jobs.iter().map(|job| {
        f64::from(job.plan.repeats)
            * match job.plan.engine {
                Engine::Live => live_time(job).as_secs(),
                Engine::Sim => {
                    job.plan.workload.expected_tasks()
                        / SIMULATED_TASKS_A_SECOND
                        / f64::from(host_cores)
                }
            }
    });
    Nanos::round(seconds.sum::<f64>() * 1e9)
}

/// The load's own length or, if the pool is too small for it, the time to work it off.
fn live_time(Job { plan, pool, .. }: &Job) -> Nanos {
    let (workload, rules) = (&plan.workload, pool.rules);
    let load = workload.warmup + workload.expected_duration().unwrap_or_default();
    let (demand, mut threads) = (workload.mean_demand(), pool.reachable_threads());
    let mut each = demand.cpu + demand.sleep;
    if let Load::Closed { clients, think } = &workload.load {
        if workload.duration.is_some() {
            return load;
        }
        (threads, each) = (threads.min(*clients), each + think.mean());
    }
    let threads = f64::from(threads.min(plan.machine.thread_limit));
    let accepted = (workload.expected_tasks() / demand.tasks).min(threads + f64::from(rules.queue));
    let work = accepted
        * (each.as_f64() / threads.min(accepted))
            .max(demand.cpu.as_f64() / f64::from(plan.machine.cores));
    Nanos::round(work).clamp(load, plan.drain_end(load, each))
}
