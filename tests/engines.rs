//! What both engines must do alike. Real threads are held only to what noise cannot change.

mod common;

use common::{Row, assert_near, poolbench, poolbench_in, poolbench_with, run_profile, simulate};

const ENGINES: [&str; 2] = ["sim", "live"];
const KINDS: [&str; 11] = [
    "single",
    "fixed:2",
    "cached",
    "work-stealing:2",
    "jdk:core=1,max=3",
    "spring",
    "tomcat",
    "rayon:2",
    "tokio-blocking",
    "virtual:2",
    "tokio:2",
];

fn on_both(profile: &str, args: &str, check: impl Fn(&[Row])) {
    for engine in ENGINES {
        println!("on {engine}: {args}");
        check(&run_profile(profile, &format!("--engine {engine} {args}")));
    }
}

#[track_caller]
fn both_give(profile: &str, args: &str, columns: &str, expected: &[u32]) {
    let expected: Vec<f64> = expected.iter().map(|&count| count.into()).collect();
    on_both(profile, args, |rows| {
        rows.iter().for_each(|row| assert_eq!(row.nums(columns), expected, "{row:?}"))
    });
}

fn every_kind(settings: &str) -> String {
    let pool = |kind: &str| {
        format!("--pool {kind}{}{settings} ", if kind.contains(':') { ',' } else { ':' })
    };
    KINDS.map(pool).concat()
}

#[test]
fn every_kind_completes_every_kind_of_load() {
    for load in ["", "--rate 2000", "--clients 5 --think 100us", "--submitters 3"] {
        let args = format!("{} --tasks 60 --cpu 20us --sleep 'exp(200us)' {load}", every_kind(""));
        both_give("", &args, "offered completed context_errors", &[60, 60, 0]);
    }
}

#[test]
fn each_rejection_policy_does_its_own_thing() {
    for (policy, expected) in [
        ("abort", [7, 1, 0, 0, 4]),
        ("discard", [7, 0, 1, 0, 4]),
        ("discard-oldest", [7, 0, 1, 0, 4]),
        ("caller-runs", [8, 0, 0, 1, 4]),
        ("block", [8, 0, 0, 0, 4]),
    ] {
        let args =
            format!("--pool jdk:core=2,max=4,queue=3,reject={policy} --tasks 8 --sleep 400ms");
        both_give("", &args, "completed rejected discarded caller_ran threads_peak", &expected);
    }
}

#[test]
fn latency_runs_from_the_due_time() {
    let args = "--pool single --rate 200 --arrivals even --sleep 10ms --duration 1s --warmup 0";
    on_both("", args, |rows| {
        assert!(rows[0].num("offered") == 200.0 && rows[0].has("overloaded"));
        assert!(rows[0].num("throughput") <= 100.0 && rows[0].num("latency_p99_ms") >= 980.0);
    });
}

#[test]
fn cpu_is_work_that_more_threads_do_not_speed_up() {
    // The bound leaves room for a calibration made while the core was shared.
    on_both("", "--pool fixed:64 --cpu 1ms --tasks 256 --cores 1", |rows| {
        assert!(rows[0].num("throughput") < 2000.0);
    });
}

#[test]
fn a_thread_past_the_limit_is_refused() {
    let args = "--pool cached --tasks 50 --sleep 1h --drain 1s --set machine.thread_limit=20";
    both_give("", args, "threads_peak rejected abandoned", &[20, 30, 20]);
}

#[test]
fn the_drain_ends_every_wait_and_counts_what_never_started() {
    for task in ["--sleep 1h", "--cpu 1h"] {
        let args = format!("{} --tasks 12 {task} --drain 100ms", every_kind(""));
        both_give("", &args, "abandoned", &[12]);
    }
    let stalled = "--pool single:queue=1,reject=block --tasks 9 --sleep 1h --drain 100ms";
    both_give("", stalled, "abandoned", &[9]);
}

#[test]
fn a_task_longer_than_the_run_still_finishes() {
    let args = "--pool cached --rate 50 --arrivals even --duration 400ms --sleep 1s";
    both_give("", args, "offered completed", &[20, 20]);
}

#[test]
fn a_shutdown_says_what_finished_was_interrupted_and_never_started() {
    for (engine, kind) in ENGINES
        .into_iter()
        .flat_map(|e| ["fixed", "work-stealing", "rayon", "tokio-blocking"].map(|k| (e, k)))
    {
        for how in ["shutdown=now", "await=50ms"] {
            let args = format!(
                "run --engine {engine} --pool {kind}:2,{how} --tasks 5 --sleep 1h --set load.shutdown_at=400ms"
            );
            poolbench(&args).expect(0, "0 finished, 2 interrupted, 3 never started");
        }
    }
}

#[test]
fn shutdown_now_lets_computing_finish_and_drain_runs_the_queue() {
    let load = "--tasks 2 --set load.shutdown_at=300ms";
    both_give(
        "",
        &format!("{load} --pool single:shutdown=now --cpu 700ms"),
        "completed abandoned",
        &[1, 1],
    );
    both_give("", &format!("{load} --pool single --sleep 400ms"), "completed", &[2]);
}

#[test]
fn a_failure_is_silent_gives_back_its_permit_and_leaves_the_pool_serving() {
    let profile = "resource.db.permits = 1
                   task.t.steps = [{ hold = 'db', steps = [{ fail = 0.5 }] }]";
    let args = format!("--tasks 200 {}", every_kind(""));
    let failed = run_profile(profile, &format!("--engine sim {args}"))[0].num("failed") as u32;
    assert!((80..120).contains(&failed));
    both_give(profile, &args, "failed completed", &[failed, 200 - failed]);
    assert_eq!(poolbench_with(profile, &format!("run - {args}")).stderr, "");
}

#[test]
fn a_wait_for_a_resource_fails_at_its_timeout() {
    let profile = "resource.db = { permits = 2, timeout = '20ms' }
                   task.t.steps = [{ hold = 'db', steps = [{ sleep = '600ms' }] }]";
    both_give(profile, "--pool fixed:5 --tasks 5", "completed failed", &[2, 3]);
}

#[test]
fn a_crowded_resource_stretches_its_holders_sleeps() {
    let profile = "resource.db = { permits = 8, serves = 2 }
                   task.t.steps = [{ hold = 'db', steps = [{ sleep = '50ms' }] }]";
    on_both(profile, "--pool fixed:8 --tasks 8", |rows| {
        assert!(rows[0].num("latency_max_ms") >= 199.0)
    });
    assert_near(
        run_profile(profile, "--pool fixed:8 --tasks 8 --engine sim")[0].num("service_mean_ms"),
        200.0,
        0.01,
    );
}

#[test]
fn a_stall_holds_sleeps_until_its_stage_ends() {
    let profile = "task.t.sleep = '1ms'
                   load = { warmup = 0, drain = '1m', arrivals = 'even', stage = [{ duration = '500ms', rate = 1, stall = ['t'] }] }";
    on_both(profile, "--pool single", |rows| assert!(rows[0].num("latency_max_ms") >= 500.0));
}

#[test]
fn a_stage_changes_the_mix() {
    let profile = "task = { a = { cpu = 0 }, b = { cpu = 0, weight = 0 } }
                   load.arrivals = 'even'
                   load.stage = [{ duration = '100ms', rate = 100 }, { duration = '200ms', weights = { a = 0, b = 1 } }]";
    on_both(profile, "--pool single --by task", |rows| {
        assert_eq!([rows[0].num("offered"), rows[1].num("offered")], [10.0, 20.0]);
    });
}

#[test]
fn a_tree_runs_every_node_on_one_helping_worker_or_several() {
    let profile = "task.node.steps = [{ submit = 'node', count = 2, wait = true, depth = 6 }]";
    let pools =
        "--pool work-stealing:1 --pool work-stealing:3 --pool rayon:1 --pool rayon:3 --pool cached";
    on_both(profile, &format!("{pools} --tasks 3 --by task"), |rows| {
        for pair in rows.chunks(2) {
            assert_eq!([pair[0].num("completed"), pair[1].num("completed")], [3.0, 3.0 * 126.0]);
            assert_eq!(pair[1].text("task"), "node/child");
        }
    });
}

#[test]
fn a_child_falls_due_after_the_sibling_that_held_its_parent_up() {
    let profile = "side_pool.side = { kind = 'single', queue = 0, reject = 'caller-runs' }
        task.parent.steps = [{ submit = 'slow' }, { submit = 'slow' }, { submit = 'quick' }]
        task.slow = { weight = 0, on = 'side', sleep = '2s' }
        task.quick = { weight = 0, sleep = '1ms' }";
    on_both(profile, "--pool cached --tasks 1 --by task", |rows| {
        let wait =
            |task| rows.iter().find(|row| row.text("task") == task).unwrap().num("wait_max_ms");
        assert_eq!(rows[1].num("caller_ran"), 1.0);
        assert!(wait("quick") < 2_000.0, "{rows:?}");
    });
}

#[test]
fn a_lost_child_fails_a_waiting_parent_and_otherwise_only_shows() {
    for (wait, failed) in [(true, 4), (false, 0)] {
        let profile = format!(
            "side_pool.side.kind = 'single'
             task.parent.steps = [{{ submit = 'child', count = 2, wait = {wait} }}]
             task.child = {{ weight = 0, on = 'side', steps = [{{ fail = 1 }}] }}"
        );
        both_give(
            &profile,
            "--pool fixed:2 --tasks 4",
            "offered failed children_lost",
            &[4, failed, 8],
        );
    }
}

#[test]
fn a_deadlock_ends_the_run_names_its_cycle_and_frees_the_next_pool() {
    let profile = "resource = { left.permits = 1, right.permits = 1 }
        task.fork.steps = [{ submit = 'a' }, { submit = 'b' }]
        task.a = { weight = 0, steps = [{ hold = 'left', steps = [{ sleep = '300ms' }, { hold = 'right' }] }] }
        task.b = { weight = 0, steps = [{ hold = 'right', steps = [{ sleep = '300ms' }, { hold = 'left' }] }] }";
    for engine in ENGINES {
        let args = format!(
            "run - --engine {engine} --tasks 1 --pool fixed:3 --pool rayon:3 --pool single --format csv"
        );
        let outcome = poolbench_with(profile, &args);
        outcome
            .expect(0, "1 `a` task holds a worker of `fixed:3` and `left` and waits for `right`");
        let lost: Vec<_> = outcome
            .rows()
            .iter()
            .map(|row| (row.num("children_lost"), row.has("deadlock")))
            .collect();
        assert_eq!(lost, [(2.0, true), (2.0, true), (0.0, false)]);
    }
}

#[test]
fn a_timed_out_attempt_is_retried_and_still_occupies_the_pool() {
    let profile = "load = { rate = 1, arrivals = 'even', duration = '900ms', warmup = 0, drain = '1m', timeout = '50ms', retries = 2 }";
    on_both(profile, "--pool single --sleep 200ms", |rows| {
        assert_eq!(rows[0].nums("offered timed_out"), [3.0, 3.0]);
        assert!(rows[0].num("latency_max_ms") >= 500.0);
    });
}

#[test]
fn max_wait_discards_and_lifo_serves_the_newest() {
    both_give(
        "",
        "--pool single:max_wait=300ms --tasks 4 --sleep 400ms",
        "completed discarded",
        &[1, 3],
    );
    let median = |order| {
        simulate(&format!("--pool single:order={order} --rate 150 --sleep 10ms --duration 10s"))[0]
            .num("latency_p50_ms")
    };
    assert!(median("fifo") > 2000.0 && median("lifo") < 100.0);
}

#[test]
fn context_follows_children_and_callers_only_when_propagated() {
    both_give("", "--pool fixed:4,context=inherit --tasks 1000 --cpu 0", "context_errors", &[996]);
    let profile = "task.parent.steps = [{ submit = 'child', count = 3 }]
                   task.child = { weight = 0, cpu = 0 }";
    let pools = format!("{} --pool single:queue=1,reject=caller-runs", every_kind(""));
    both_give(profile, &format!("{pools} --tasks 20"), "context_errors", &[0]);
    both_give(
        profile,
        &format!("{} --tasks 20", every_kind("context=none")),
        "context_errors",
        &[80],
    );
}

#[test]
fn only_unguarded_increments_are_lost() {
    let profile = "task.t.steps = [{ increment = 'n', steps = [{ sleep = '5ms' }] }]";
    let by = |way: &str| format!("--tasks 64 --set task.t.steps.0.by={way}");
    for safe in [by("atomic"), by("lock")] {
        both_give(profile, &format!("{safe} --pool fixed:16"), "lost_updates", &[0]);
    }
    both_give(profile, &format!("{} --pool single", by("read-write")), "lost_updates", &[0]);
    for racy in [by("read-write"), by("lock --set task.t.steps.0.lease=1ms")] {
        on_both(profile, &format!("{racy} --pool fixed:16"), |rows| {
            assert!(rows[0].has("lost-updates"))
        });
    }
}

#[test]
fn repeats_add_up_and_every_pool_gets_the_same_work() {
    let args = "--pool fixed:8 --pool cached --duration 10s --repeat 3";
    let (total, each) = (simulate(args), simulate(&format!("{args} --by repeat")));
    assert_eq!(
        total[0].num("offered"),
        each[..3].iter().map(|row| row.num("offered")).sum::<f64>()
    );
    assert_ne!(each[0].num("offered"), each[1].num("offered"));
    assert_eq!(total[0].text("service_mean_ms"), total[1].text("service_mean_ms"));
    assert_eq!(
        total[0].num("latency_max_ms"),
        each[..3].iter().map(|row| row.num("latency_max_ms")).fold(0.0, f64::max)
    );
}

#[test]
fn intervals_and_buckets_add_up_to_the_whole() {
    let args = "--pool single:queue=3 --rate 500 --sleep 'exp(3ms)' --tasks 150 --repeat 2";
    for engine in ENGINES {
        let folder = tempfile::tempdir().unwrap();
        poolbench_in(&folder, &format!("run {args} --engine {engine} --export r.json"))
            .expect(0, "");
        let sum = |by: &str, column: &str| -> f64 {
            let rows =
                poolbench_in(&folder, &format!("report r.json --format csv --by {by}")).rows();
            rows.iter().map(|row| row.num(column)).sum()
        };
        for column in ["offered", "completed", "rejected"] {
            assert_eq!(sum("time", column), sum("pool", column));
        }
        assert_eq!(sum("bucket", "count"), sum("pool", "completed"));
    }
}

#[test]
fn replaying_a_printed_trace_gives_the_same_figures() {
    let load = "mixed --engine sim --warmup 0 --cores 1 --set task.report.steps='[{cpu=\"10ms\"},{sleep=\"0.3s\"}]'";
    let trace = poolbench(&format!("trace {load}")).stdout;
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("t.csv"), trace).unwrap();
    let replay = poolbench_in(
        &folder,
        "run --engine sim --cores 1 --trace t.csv --pool fixed:6 --format csv",
    )
    .rows();
    let columns =
        "offered completed latency_mean_ms latency_p99_ms latency_max_ms wait_mean_ms queue_peak";
    let original = poolbench(&format!("run {load} --pool fixed:6 --format csv")).rows();
    assert_eq!(replay[0].nums(columns), original[0].nums(columns));
}

#[test]
fn the_simulator_gives_the_same_bytes_on_any_number_of_threads() {
    let run = |threads| {
        let mut command =
            common::command("run mixed --engine sim --repeat 4 --format csv --by repeat");
        common::finish(command.env("RAYON_NUM_THREADS", threads).spawn().unwrap()).stdout
    };
    assert_eq!(run("1"), run("7"));
}

#[test]
fn a_closed_loop_of_tasks_that_take_no_time_ends() {
    assert!(
        simulate("--clients 4 --cpu 0 --duration 10s").iter().all(|row| row.num("completed") > 0.0)
    );
}

#[test]
fn every_kind_lets_its_threads_go_after_a_shutdown() {
    let load = "--rate 100 --arrivals even --sleep 1ms --duration 1s --warmup 0 --set load.shutdown_at=50ms";
    both_give(
        "",
        &format!("{load} --pool fixed --pool work-stealing --pool rayon --pool tokio-blocking"),
        "threads_end",
        &[0],
    );
}

#[test]
fn discard_drops_the_newest_and_discard_oldest_the_one_that_was_queued() {
    let trace = "at_ms,sleep_ms,task\n0,600,running\n1,1,older\n2,1,newer\n";
    for engine in ENGINES {
        for (policy, discarded) in [("discard", "newer"), ("discard-oldest", "older")] {
            let pool = format!("--pool single:queue=1,reject={policy}");
            let args =
                format!("run --engine {engine} --trace /dev/stdin {pool} --by task --format csv");
            let rows = poolbench_with(trace, &args).rows();
            let lost = rows.iter().filter(|row| row.num("discarded") > 0.0);
            assert_eq!(lost.map(|row| row.text("task")).collect::<Vec<_>>(), [discarded]);
        }
    }
}

#[test]
fn discard_oldest_with_a_hand_off_loses_what_the_jdk_does() {
    let pools =
        "--pool fixed:2,queue=0,reject=discard-oldest --pool cached:max=2,reject=discard-oldest";
    both_give("", &format!("{pools} --tasks 20 --sleep 500ms"), "completed rejected", &[2, 18]);
}

#[test]
fn a_graceful_tomcat_finishes_what_is_running_and_drops_its_queue() {
    let load = "--tasks 50 --sleep 1s --set load.shutdown_at=500ms";
    let pools = ["tomcat:10", "fixed:10", "work-stealing:10", "rayon:10", "tokio-blocking:10"];
    let others = pools[1..].iter().map(|pool| format!(" --pool {pool},shutdown=finish"));
    let args = format!("{load} --pool {}{}", pools[0], others.collect::<String>());
    both_give("", &args, "completed abandoned", &[10, 40]);
    poolbench(&format!("run --engine sim {load} --pool tomcat:10 --gate 'lost == 0'"))
        .expect(1, "10 finished, 0 interrupted, 40 never started");
}

#[test]
fn work_stealing_runs_tasks_that_nobody_joins_oldest_first() {
    let profile = "task.parent.steps = [{ submit = 'first' }, { submit = 'second' }, { submit = 'joined', count = 2, wait = true }]
                   task.joined = { weight = 0, steps = [{ submit = 'last' }] }
                   task.first = { weight = 0, sleep = '50ms' }
                   task.second = { weight = 0, sleep = '50ms' }
                   task.last = { weight = 0, sleep = '50ms' }";
    on_both(profile, "--pool work-stealing:1 --tasks 1 --by task", |rows| {
        let ends =
            |task| rows.iter().find(|row| row.text("task") == task).unwrap().num("latency_max_ms");
        assert!(ends("first") < ends("second") && ends("second") < ends("last"));
        assert!(rows[0].num("service_max_ms") < ends("last"), "{rows:?}");
    });
}

#[test]
fn a_stealing_pool_keeps_its_workers_for_the_children_of_a_task_that_outlasts_its_shutdown() {
    let profile =
        "task.parent.steps = [{ sleep = '600ms' }, { submit = 'child', count = 3, wait = true }]
                   task.child = { weight = 0, sleep = '300ms' }
                   load = { tasks = 1, shutdown_at = '300ms' }";
    let pools = "--pool work-stealing:4 --pool rayon:4";
    both_give(profile, pools, "completed children_lost threads_peak", &[1, 0, 4]);
    for row in run_profile(profile, &format!("{pools} --engine sim")) {
        assert_near(row.num("latency_max_ms"), 900.0, 0.001);
    }
}

#[test]
fn an_interrupted_holder_hands_its_permit_to_no_interrupted_waiter() {
    let profile = "load.shutdown_at = '1s'
        resource.db.permits = 1
        task.a.steps = [{ hold = 'db', steps = [{ increment = 'entered' }, { sleep = '1h' }] }]";
    for engine in ENGINES {
        let args = format!("run - --engine {engine} --tasks 8 --pool fixed:8,shutdown=now");
        let saved = poolbench_with(profile, &format!("{args} --format json")).stdout;
        let saved: serde_json::Value = serde_json::from_str(&saved).unwrap();
        assert_eq!(saved["entries"][0]["repeats"][0]["counters"][0]["increments"], 1, "{engine}");
    }
}

#[test]
fn a_simulated_run_ends_when_a_shutdown_has_left_only_the_list() {
    let pool = "--pool single:queue=1,reject=block,await=30s --timeout 400ms --sleep 20ms";
    let load = "--tasks 20 --set load.via=redis --set load.shutdown_at=50ms";
    assert_eq!(simulate(&format!("{pool} {load}"))[0].nums("abandoned timed_out"), [15.0, 0.0]);
}
