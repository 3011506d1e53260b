//! Each finding, with a case that raises it and a near miss that does not.

mod common;

use common::{poolbench, poolbench_with, run_profile};

#[track_caller]
fn raised_by(finding: &str, profile: &str, shared: &str, [case, near_miss]: [&str; 2]) {
    let has = |args| run_profile(profile, &format!("--engine sim {shared} {args}"))[0].has(finding);
    assert_eq!([has(case), has(near_miss)], [true, false], "{finding}");
}

#[test]
fn overloaded() {
    let shared = "--sleep 'exp(10ms)' --pool single";
    raised_by("overloaded", "", shared, ["--rate 103", "--rate 95"]);
    raised_by("overloaded", "", &format!("{shared}:queue=50"), ["--rate 110", "--rate 90"]);
    let shared = "--pool single --sleep 10ms --arrivals even --duration 2s";
    raised_by("overloaded", "", shared, ["--rate 110", "--rate 99"]);
    // Tasks that are merely long are not a backlog.
    let shared = "--sleep 5s --rate 100 --duration 10s";
    raised_by("overloaded", "", shared, ["--pool fixed:300", "--pool fixed:600"]);
    raised_by(
        "overloaded",
        "",
        "--pool cached --cores 2 --cpu 10ms --duration 1m",
        ["--rate 220", "--rate 170"],
    );
}

#[test]
fn max_unreachable() {
    let shared = "--rate 400 --sleep 50ms --duration 5s";
    let pools = ["--pool spring:max=50", "--pool spring:max=50,queue=10"];
    raised_by("max-unreachable", "", shared, pools);
    raised_by(
        "max-unreachable",
        "",
        "--pool spring:max=50 --sleep 50ms",
        ["--rate 150", "--rate 80"],
    );
}

#[test]
fn thread_explosion() {
    raised_by("thread-explosion", "", "--pool cached --sleep 1s", ["--tasks 500", "--tasks 50"]);
    raised_by("thread-explosion", "", "--pool cached --sleep 1s", ["--rate 2000", "--rate 200"]);
    let limits = ["--set machine.thread_limit=9", "--set machine.thread_limit=10"];
    raised_by("thread-explosion", "", "--pool cached --sleep 1s --tasks 10", limits);
}

#[test]
fn deadlock() {
    let nested = "task.parent.steps = [{ sleep = '1ms' }, { submit = 'child', wait = true }]
                  task.child = { weight = 0, sleep = '1ms' }";
    raised_by("deadlock", nested, "--tasks 4", ["--pool fixed:4", "--pool fixed:5"]);
}

#[test]
fn resource_bound() {
    let pooled = "resource.db.permits = 10
                  task.query.steps = [{ hold = 'db', steps = [{ sleep = '10ms' }] }]";
    raised_by(
        "resource-bound",
        pooled,
        "--clients 50 --duration 5s",
        ["--pool fixed:25", "--pool fixed:15"],
    );
}

#[test]
fn cpu_bound_and_throttled() {
    let shared = "--pool fixed:16 --cpu 1ms --duration 10s";
    raised_by("cpu-bound", "", &format!("{shared} --cores 2"), ["--rate 1900", "--rate 1600"]);
    raised_by("throttled", "", &format!("{shared} --quota 2"), ["--rate 1950", "--rate 1500"]);
}

#[test]
fn caller_stall() {
    let shared = "--pool fixed:4,queue=2,reject=caller-runs --rate 75 --sleep 'exp(50ms)'";
    raised_by("caller-stall", "", shared, ["--submitters 1", "--submitters 20"]);
}

#[test]
fn expired_work() {
    let shared = "--rate 120 --sleep 10ms --timeout 1s --duration 1m";
    raised_by("expired-work", "", shared, ["--pool single", "--pool single:max_wait=900ms"]);
}

#[test]
fn no_recovery() {
    let spike = "load.stage = [
                     { duration = '10s', rate = 80 },
                     { duration = '5s', rate = 300 },
                     { duration = '20s', rate = 88 },
                 ]";
    raised_by("no-recovery", spike, "--sleep 10ms --pool single", ["", "--duration 200s"]);
}

#[test]
fn lost_at_shutdown() {
    let shared = "--tasks 3 --sleep 1s --set load.shutdown_at=500ms";
    let pools = ["--pool single:await=2400ms", "--pool single:await=2600ms"];
    raised_by("lost-at-shutdown", "", shared, pools);
}

#[test]
fn lost_updates_and_wrong_context() {
    let locked =
        "task.view.steps = [{ increment = 'n', by = 'lock', steps = [{ sleep = '5ms' }] }]";
    let leases = ["4ms", "6ms"].map(|lease| format!("--set task.view.steps.0.lease={lease}"));
    raised_by("lost-updates", locked, "--tasks 100 --pool fixed:4", [&leases[0], &leases[1]]);
    raised_by("wrong-context", "", "--pool fixed:4,context=inherit", ["--tasks 5", "--tasks 4"]);
}

/// No one thread can submit a million tasks at one instant, so most of their wait is ours.
#[test]
fn lagging() {
    let args = "run --pool single:queue=1,reject=discard --cpu 0 --tasks 1000000 --format csv";
    assert!(poolbench(args).rows()[0].has("lagging"));
    assert!(!poolbench(&format!("{args} --engine sim")).rows()[0].has("lagging"));
}

#[test]
fn overloaded_sees_side_pools_hand_offs_and_spikes_in_traces() {
    let mail = "side_pool.mail.kind = 'single'
                task.order.steps = [{ submit = 'send' }]
                task.send = { weight = 0, on = 'mail', sleep = '15ms' }";
    raised_by("overloaded", mail, "--pool fixed", ["--rate 100", "--rate 60"]);
    poolbench_with(mail, "run - --engine sim --rate 100").expect(0, "In `mail`");
    raised_by("overloaded", "", "--pool fixed:2,queue=0 --sleep 20ms", ["--rate 200", "--rate 30"]);
    let trace = poolbench("trace bursty").stdout;
    for (threads, is_overloaded) in [(8, true), (24, false)] {
        let args =
            format!("run --engine sim --trace /dev/stdin --pool fixed:{threads} --format csv");
        assert_eq!(poolbench_with(&trace, &args).rows()[0].has("overloaded"), is_overloaded);
    }
}

#[test]
fn overloaded_is_raised_live_when_a_count_ends_the_load() {
    let args = "run --rate 1000 --tasks 100 --sleep 5ms --pool single --format csv";
    assert!(poolbench(args).rows()[0].has("overloaded"));
}

#[test]
fn tasks_that_a_stage_makes_longer_are_no_backlog() {
    for change in
        ["slow = { quick = 50 }", "weights = { quick = 0, long = 1 }", "stall = ['quick']"]
    {
        let profile = format!(
            "task = {{ quick.sleep = '10ms', long = {{ sleep = '500ms', weight = 0 }} }}
             load.stage = [{{ duration = '5s', rate = 100 }}, {{ duration = '3s', {change} }}]"
        );
        raised_by("overloaded", &profile, "", ["--pool fixed:20", "--pool fixed:400"]);
    }
}

#[test]
fn an_exhausted_resource_is_blamed_though_workers_wait_only_briefly() {
    let pooled = "resource.db = { permits = 2, timeout = '20ms' }
                  task.t.steps = [{ sleep = '200ms' }, { hold = 'db', steps = [{ sleep = '20ms' }] }]";
    raised_by("resource-bound", pooled, "--pool fixed:64", ["--rate 200", "--rate 10"]);
    let patient = "run - --engine sim --pool fixed:32 --rate 200 --set resource.db.timeout=1h";
    poolbench_with(pooled, patient).expect(0, "Try --set resource.db.permits=");
}

#[test]
fn a_shutdown_counts_the_tasks_of_the_warmup_too() {
    let load = "--rate 1 --arrivals even --sleep 10s --warmup 20s --set load.shutdown_at=500ms";
    poolbench(&format!("run --engine sim {load} --pool fixed:20,shutdown=now"))
        .expect(0, "10 interrupted");
}
