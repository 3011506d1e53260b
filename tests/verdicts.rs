//! A gate never passes on work that is stuck, unseen or made to look fast.

mod common;

use common::{
    Outcome, assert_near, poolbench, poolbench_in, poolbench_with, run_profile, simulate,
};

const ENGINES: [&str; 2] = ["sim", "live"];
const NESTED: &str =
    "task.parent.steps = [{ sleep = 'exp(20ms)' }, { submit = 'child', count = 2, wait = true }]
                      task.child = { weight = 0, sleep = 'exp(20ms)' }";

fn run(profile: &str, args: &str) -> Outcome {
    poolbench_with(profile, &format!("run - {args}"))
}

#[test]
fn a_deadlock_fails_whatever_the_gates_allow() {
    let load = "--engine sim --clients 30 --think 'exp(200ms)' --pool fixed:14 --warmup 0";
    run(NESTED, &format!("{load} --gate 'p50 < 300ms' --gate 'lost < 9%'"))
        .expect(1, "no deadlock (implied)")
        .expect(1, "2 of 4 gates failed");
    for engine in ENGINES {
        let args = format!("--engine {engine} --tasks 1 --pool single --gate 'lost <= 100%'");
        run(NESTED, &format!("{args} --gate 'children_lost < 9'"))
            .expect(1, "no deadlock (implied)");
    }
}

#[test]
fn tune_recommends_no_size_that_deadlocks() {
    let load = "--clients 30 --think 'exp(200ms)' --gate 'p99 < 300ms' --gate 'lost < 0.1%'";
    let tuned = poolbench_with(NESTED, &format!("tune - --pool fixed {load} --format json")).stdout;
    let tuned: serde_json::Value = serde_json::from_str(&tuned).unwrap();
    let threads = tuned["searches"][0]["answer"].as_f64().unwrap();
    let rows =
        run_profile(NESTED, &format!("--engine sim --pool fixed:{threads} {load} --seed 99"));
    assert!(!rows[0].has("deadlock"));
}

#[test]
fn a_deadlock_is_seen_while_other_tasks_go_on_and_before_a_shutdown_breaks_it() {
    let profile = "resource.db.permits = 1
        task.fork.steps = [{ submit = 'stuck' }, { sleep = '1h' }]
        task.stuck = { weight = 0, steps = [{ hold = 'db', steps = [{ hold = 'db' }] }] }";
    for engine in ENGINES {
        for end in ["--drain 1s", "--set load.shutdown_at=1s"] {
            let args = format!("--engine {engine} --tasks 1 --pool fixed:2,shutdown=now {end}");
            assert!(run_profile(profile, &args)[0].has("deadlock"), "{args}");
            let free = run_profile(profile, &format!("{args} --set resource.db.permits=2"));
            assert!(!free[0].has("deadlock"), "{args}");
        }
    }
}

#[test]
fn a_task_that_waits_behind_one_that_is_running_is_no_deadlock() {
    let profile = "resource.db.permits = 1
        task.parent.steps = [{ submit = 'child', count = 2, wait = true }]
        task.child = { weight = 0, steps = [{ hold = 'db', steps = [{ sleep = '1h' }] }] }";
    for engine in ENGINES {
        let args = format!(
            "--engine {engine} --tasks 2 --drain 300ms --pool fixed:4 --pool work-stealing:2"
        );
        assert!(run_profile(profile, &args).iter().all(|row| !row.has("deadlock")));
    }
}

#[test]
fn callers_stuck_in_a_deadlock_time_out_in_both_engines() {
    for (engine, timeout) in ENGINES.into_iter().flat_map(|it| [(it, "100ms"), (it, "1h")]) {
        let args = format!("--engine {engine} --tasks 5 --pool single --timeout {timeout}");
        assert_eq!(run_profile(NESTED, &args)[0].nums("timed_out abandoned"), [5.0, 0.0]);
    }
}

#[test]
fn a_load_whose_submitter_is_stuck_is_still_offered_whole() {
    for engine in ENGINES {
        let args =
            format!("--engine {engine} --rate 2 --tasks 9 --pool single:queue=2,reject=block");
        assert_eq!(run_profile(NESTED, &args)[0].nums("offered abandoned"), [9.0, 9.0]);
    }
}

#[test]
fn lost_updates_fail_unless_a_gate_allows_them() {
    let racy =
        "task.view.steps = [{ increment = 'n', by = 'read-write', steps = [{ sleep = '50ms' }] }]";
    for engine in ENGINES {
        let args = format!("--engine {engine} --tasks 8 --pool fixed:8 --gate 'lost < 1%'");
        run(racy, &args).expect(1, "lost_updates == 0 (implied)");
        for allowance in ["lost_updates < 9", "view.lost_updates <= 100%"] {
            run(racy, &format!("{args} --gate '{allowance}'")).expect(0, "PASS");
        }
    }
}

#[test]
fn tasks_starved_since_the_warmup_enter_the_maximum_and_fail_a_gated_run() {
    let load = "--clients 100 --sleep 'exp(10ms)'";
    let starving = format!("run --engine sim --pool fixed:4,order=lifo {load}");
    assert!(
        poolbench(&format!("{starving} --format csv")).rows()[0].num("latency_max_ms") > 600_000.0
    );
    poolbench(&format!("{starving} --gate 'max < 1s'")).expect(1, "max < 1s 12m");
    poolbench(&format!("{starving} --gate 'p99 < 1s'")).expect(1, "starved == 0 (implied)");
    poolbench(&format!("{starving} --gate 'lost < 1%'"))
        .expect(1, "starved within the limit on lost");
    poolbench(&format!("{starving} --gate 'starved < 100'")).expect(0, "PASS");
    poolbench(&format!("run --engine sim --pool fixed:4 {load} --gate 'max < 1s'"))
        .expect(0, "PASS");
    poolbench(&format!(
        "run --pool fixed:4,order=lifo {load} --warmup 1s --duration 1s --gate 'p50 < 1m'"
    ))
    .expect(1, "starved == 0 (implied)");
}

#[test]
fn clients_starve_without_a_warmup_too_and_a_comparison_sees_it() {
    let load = "--engine sim --clients 100 --sleep 'exp(10ms)' --gate 'p99 < 1s'";
    for length in ["--tasks 20000", "--warmup 0 --duration 1m"] {
        poolbench(&format!("run {load} {length} --pool fixed:4,order=lifo")).expect(1, "starved");
        poolbench(&format!("run {load} {length} --pool fixed:4")).expect(0, "PASS");
    }
    poolbench(&format!("run {load} --tasks 150 --pool fixed:4")).expect(0, "PASS");
    let folder = tempfile::tempdir().unwrap();
    let load = "run --engine sim --clients 100 --sleep 'exp(10ms)' --duration 1m";
    poolbench_in(&folder, &format!("{load} --pool fixed:4 --export fair.json")).expect(0, "");
    poolbench_in(&folder, &format!("{load} --pool fixed:4,order=lifo --baseline fair.json"))
        .expect(1, "starved");
}

#[test]
fn a_wait_for_a_leased_lock_is_no_deadlock() {
    let profile = "task.a.steps = [{ submit = 'c' }, { increment = 'v', by = 'lock', steps = [
            { sleep = '20ms' }, { submit = 'b', wait = true } ] }]
        task.b = { weight = 0, sleep = '1ms' }
        task.c = { weight = 0, steps = [{ sleep = '5ms' }, { increment = 'v', by = 'lock' }] }";
    let rows = run_profile(profile, "--engine sim --pool fixed:2 --tasks 1 --drain 500ms");
    assert!(rows[0].num("abandoned") == 1.0 && !rows[0].has("deadlock"));
}

#[test]
fn a_request_that_timed_out_in_a_deadlock_took_at_least_its_timeout() {
    for engine in ENGINES {
        let args = format!("--engine {engine} --pool single --tasks 2 --timeout 20s --drain 1m");
        assert_eq!(run_profile(NESTED, &args)[0].nums("timed_out latency_p50_ms"), [2.0, 20e3]);
    }
}

#[test]
fn starved_children_count_and_every_pool_is_offered_the_same() {
    let side = "side_pool.side = { kind = 'single', order = 'lifo' }
                task.parent.steps = [{ submit = 'child', wait = true }]
                task.child = { weight = 0, on = 'side', sleep = 'exp(10ms)' }";
    run(side, "--engine sim --pool cached --clients 20 --gate 'p99 < 1s'")
        .expect(1, "starved == 0");
    let rows =
        simulate("--pool single:order=lifo --pool fixed:4 --rate 150 --sleep 10ms --duration 1m");
    assert_eq!(rows[0].num("offered"), rows[1].num("offered"));
    assert!(rows[0].num("latency_max_ms") > 72_000.0);
}

#[test]
fn a_task_of_the_warmup_that_is_merely_long_is_not_starved() {
    poolbench("run --engine sim --pool cached --rate 40 --sleep 5s --warmup 1s --duration 2s --gate 'max < 6s'")
        .expect(0, "PASS");
}

#[test]
fn a_load_that_cannot_be_kept_up_is_overloaded_however_short_the_run() {
    let short = "--rate 40 --arrivals even --warmup 0 --duration 200ms --drain 1ms";
    let side = "side_pool.side = { kind = 'fixed', threads = 100 }
                task = { a.steps = [{ submit = 'b' }], b = { weight = 0, on = 'side', sleep = '5s' } }";
    let held =
        "resource.db.permits = 100\ntask.a.steps = [{ hold = 'db', steps = [{ sleep = '5s' }] }]";
    let joined = "task = { a.steps = [{ submit = 'b', wait = true }], b = { weight = 0, sleep = '2500ms' } }";
    for engine in ENGINES {
        for (profile, pool, need) in [
            ("task.a.sleep = '5s'", "fixed:100", "needs 200 threads on"),
            (side, "cached", "needs 200 threads of `side`"),
            (held, "cached", "needs 200 permits of `db`"),
            (joined, "fixed:150", "needs 200 threads on"),
            ("task.a.cpu = '30ms'", "cached --cores 1", "needs 1.2 cores"),
        ] {
            run(profile, &format!("--engine {engine} {short} --pool {pool}")).expect(0, need);
        }
    }
    let mostly_fails = "task.a.steps = [{ fail = 0.6 }, { sleep = '5s' }]";
    for (profile, pool) in [
        ("task.a.sleep = '5s'", "fixed:200"),
        (mostly_fails, "fixed:100"),
        (joined, "work-stealing:150"),
    ] {
        assert!(
            !run_profile(profile, &format!("--engine sim {short} --pool {pool}"))[0]
                .has("overloaded")
        );
    }
}

#[test]
fn a_short_stage_is_counted_exactly_however_long_the_run() {
    for (before, after) in [("1m", "1m"), ("10m", "10m"), ("10m", "2h"), ("2h", "1m")] {
        let stages = format!(
            "load.arrivals = 'even'
             load.stage = [{{ duration = '{before}', rate = 100 }}, {{ duration = '5s', rate = 1000 }}, {{ duration = '{after}', rate = 100 }}]"
        );
        run(&stages, "--engine sim --pool fixed:4 --sleep 20ms")
            .expect(0, "In stage 2, work arrived at 1000/s and finished at 200/s");
        assert!(
            !run_profile(&stages, "--engine sim --pool fixed:24 --sleep 20ms")[0].has("overloaded")
        );
    }
}

fn overloaded(arrivals: impl Iterator<Item = u64>, args: &str) -> bool {
    let rows: String = arrivals.map(|at| format!("{at},5\n")).collect();
    let args = format!("run --trace /dev/stdin --format csv {args}");
    poolbench_with(&format!("at_ms,sleep_ms\n{rows}"), &args).rows()[0].has("overloaded")
}

#[test]
fn a_clump_that_a_pool_takes_at_once_is_no_overload_and_a_spike_in_a_long_trace_is() {
    let clumps = |first, last| std::iter::repeat_n(0, first).chain(std::iter::repeat_n(1000, last));
    for engine in ENGINES {
        assert!(!overloaded(clumps(20, 12), &format!("--engine {engine} --pool tomcat")));
    }
    for pool in ["tomcat", "tomcat:200", "cached", "work-stealing:200"] {
        assert!(!overloaded(clumps(20, 150), &format!("--engine sim --pool {pool}")), "{pool}");
    }
    let day = || (0..86_400).map(|second| second * 1000);
    assert!(overloaded(
        day().chain((0..400).map(|n| 40_000_000 + n)),
        "--engine sim --pool single"
    ));
    assert!(!overloaded(day(), "--engine sim --pool single"));
}

#[test]
fn a_fast_failure_lowers_no_figure_and_a_slow_one_still_raises_it() {
    let refused = "resource.db = { permits = 1, timeout = '0' }
                   task.t.steps = [{ hold = 'db', steps = [{ sleep = '500ms' }] }]";
    for engine in ENGINES {
        let args = format!("--engine {engine} --pool fixed:2 --tasks 300");
        let row = &run_profile(refused, &args)[0];
        let figures = row.nums("latency_mean_ms latency_p50_ms latency_p99_ms service_p50_ms");
        assert!(row.num("failed") > 200.0 && figures.iter().all(|time| *time >= 500.0), "{row:?}");
        run(refused, &format!("{args} --gate 'p50 < 400ms' --gate 'lost <= 100%'"))
            .expect(1, "FAIL");
    }
    let slow =
        "task = { a = { sleep = '1ms', weight = 19 }, b.steps = [{ sleep = '1s' }, { fail = 1 }] }";
    let row = &run_profile(slow, "--engine sim --pool cached")[0];
    assert_near(row.num("latency_p99_ms"), 1000.0, 0.01);
    for (profile, caption, cell) in
        [(refused, "failures not shown", "left out"), (slow, "failures shown", "included")]
    {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("p.toml"), profile).unwrap();
        let args = "run p.toml --engine sim --pool cached --duration 10s";
        let exports = "--export r.json --export r.hgrm --export r.hlog --export r.html";
        let table =
            poolbench_in(&folder, &format!("{args} {exports}")).expect(0, caption).stdout.clone();
        assert_eq!(poolbench_in(&folder, "report r.json").stdout, table);
        for ending in ["hgrm", "hlog", "html"] {
            let text = std::fs::read_to_string(folder.path().join(format!("r.{ending}"))).unwrap();
            assert!(text.contains(caption), "{ending}");
        }
        let buckets = poolbench_in(&folder, "report r.json --by bucket --format csv").rows();
        assert_eq!(buckets[0].text("failures"), cell);
    }
}

#[test]
fn a_run_that_outlasts_the_clock_is_cut_and_its_sums_do_not_overflow() {
    let row = &simulate("--pool fixed:1000 --tasks 1000 --sleep 8784h")[0];
    assert_near(row.num("busy_percent"), 100.0, 0.001);
    let row = &simulate("--pool fixed:1000 --cores 1000 --tasks 1000 --cpu 8784h")[0];
    assert_near(row.num("cpu_seconds"), 1000.0 * 8784.0 * 3600.0, 0.001);
    // The forecast knows nothing of a pool's order, so this chain of waits gets past it.
    let chain = "task.t.steps = [{ submit = 'c', count = 2000, wait = true }]
                 task.c = { weight = 0, on = 'side', sleep = '8784h', timeout = '8784h' }
                 side_pool.side = { kind = 'single', shutdown = 'drain' }";
    let outcome = run(
        chain,
        "--engine sim --pool tomcat --tasks 1 --set load.shutdown_at=1s --format csv --by task",
    );
    let children = &outcome.rows()[1];
    assert!(children.num("latency_max_ms") < 102.0 * 8784.0 * 3600e3, "{children:?}");
}

/// Stages as their duration, their rate and whether they ramp.
fn stages(all: &[(&str, u32, bool)]) -> String {
    let stage = |(time, rate, ramp): &(&str, u32, bool)| {
        format!("[[load.stage]]\nduration = '{time}'\nrate = {rate}\nramp = {ramp}\n")
    };
    all.iter().map(stage).collect()
}

fn judged(profile: &str, args: &str) -> Outcome {
    run(profile, &format!("--engine sim --gate 'no overloaded' {args}"))
}

#[test]
fn a_falling_ramp_that_works_off_its_own_backlog_is_overloaded() {
    let ramp = |peak| stages(&[("1m", 100, false), ("1s", peak, true), ("10m", 10, true)]);
    judged(&ramp(260), "--pool fixed:4 --sleep 'exp(20ms)'").expect(1, "In stage 3");
    judged(&ramp(180), "--pool fixed:4 --sleep 'exp(20ms)'").expect(0, "PASS");
}

#[test]
fn the_worst_climb_of_a_steady_trace_is_no_spike() {
    for seed in 1..=6 {
        let load = format!("--rate 160 --sleep 'exp(20ms)' --duration 10m --seed {seed}");
        let args = "run --engine sim --trace /dev/stdin --pool fixed:4 --gate 'no findings'";
        poolbench_with(&poolbench(&format!("trace {load}")).stdout, args).expect(0, "PASS");
    }
    let day = (0..86_400).map(|second| second * 1000);
    assert!(overloaded(day.chain([40_000_000; 50]), "--engine sim --pool single"));
}

#[test]
fn a_wave_in_a_trace_is_an_overload_only_if_its_crest_is_more_than_the_pool_can_finish() {
    // Four threads finish 2 a second, and are about 60% busy on average.
    let replay = |crest: f64, sleep: &str, seed: u32| {
        let stage = |(hours, rate): (u32, f64), ramp| {
            format!("[[load.stage]]\nduration = '{hours}h'\nrate = {rate}\nramp = {ramp}\n")
        };
        let day = [(4, 0.6), (6, crest), (4, crest), (6, 0.6), (4, 0.6)];
        let profile = String::from_iter(day.iter().zip(0..).map(|(it, at)| stage(*it, at > 0)));
        let trace = poolbench_with(&profile, &format!("trace - --sleep '{sleep}' --seed {seed}"));
        let args = "run --engine sim --no-remedy --trace /dev/stdin --pool fixed:4";
        poolbench_with(&trace.expect(0, "").stdout, &format!("{args} --gate 'no overloaded'"))
    };
    for seed in 1..=3 {
        replay(1.75, "exp(2s)", seed).expect(0, "PASS");
    }
    for sleep in ["exp(2s)", "lognormal(p50=1s, p99=16s)"] {
        replay(2.3, sleep, 1).expect(1, "/s where the pool can finish");
    }
}

#[test]
fn slow_rows_never_hide_a_surge() {
    let rows = |from: u32, count: u32, gap: u32, time: u32| {
        String::from_iter((0..count).map(|row| format!("{},{time}\n", from + row * gap)))
    };
    let (usual, surge) = (rows(0, 60_000, 10, 10), rows(300_000, 5_000, 1, 10));
    let (long, slow, hung) =
        (rows(300_000, 1, 0, 200_000), rows(100_000, 8, 1, 4_000), rows(100_000, 14, 1, 30_000));
    for more in [surge.clone(), surge.clone() + &long, surge + &slow, hung] {
        let args =
            "run --engine sim --no-remedy --trace /dev/stdin --pool fixed:4 --gate 'no overloaded'";
        poolbench_with(&format!("at_ms,sleep_ms\n{usual}{more}"), args).expect(1, "FAIL");
    }
}

#[test]
fn a_pool_that_leans_on_its_callers_behind_a_long_queue_is_overloaded() {
    let pool = "--pool fixed:4,queue=20000,reject=caller-runs";
    poolbench(&format!(
        "run --engine sim --no-remedy --rate 490 --sleep 10ms {pool} --gate 'no overloaded'"
    ))
    .expect(1, "the backlog grew");
}

#[test]
fn one_long_task_is_no_spike_and_hides_none() {
    let run = |spike: u64| {
        let day = (0..86_400).map(|second| format!("{second}000,5\n"));
        let spike = (0..spike).map(|_| "40000000,5\n".to_owned());
        let rows = String::from_iter(day.chain(spike));
        let args =
            "run --engine sim --no-remedy --trace /dev/stdin --pool fixed:2 --gate 'no overloaded'";
        poolbench_with(&format!("at_ms,sleep_ms\n500,100000\n900000,100000\n{rows}"), args)
    };
    run(0).expect(0, "PASS");
    run(200).expect(1, "longest queue was ");
}

#[test]
fn tasks_still_running_from_an_earlier_stage_are_no_backlog() {
    for (last, args) in [
        (("2s", 0, false), "--pool cached --sleep 5s"),
        (("5s", 10, false), "--pool fixed:1000 --sleep 'exp(5s)'"),
        (("2s", 0, true), "--pool cached --sleep 5s"),
    ] {
        judged(&stages(&[("1m", 100, false), last]), args).expect(0, "PASS");
    }
}

#[test]
fn a_need_is_not_claimed_for_time_that_tasks_never_spend() {
    let impatient = "side_pool.s.kind = 'cached'
                     task.p.steps = [{ submit = 'c', wait = true }]
                     task.c = { weight = 0, on = 's', timeout = '100ms', sleep = 'exp(100ms)' }";
    let leased = "task.p.steps = [{ increment = 'n', by = 'lock', lease = '12ms', steps = [{ sleep = 'exp(12ms)' }] }]";
    let bulkhead = "resource.db = { permits = 1, timeout = '0' }
                    task.p.steps = [{ hold = 'db', steps = [{ sleep = '1s' }] }, { sleep = '1s' }]";
    for length in ["--rate 100 --duration 1m", "--rate 100 --duration 50ms --warmup 0"] {
        for (profile, pool) in [(impatient, "fixed:9"), (leased, "cached")] {
            let args = format!("--engine sim {length} --pool {pool}");
            assert!(!run_profile(profile, &args)[0].has("overloaded"), "{profile}");
        }
        judged(bulkhead, &format!("{length} --pool fixed:50")).expect(1, "100 permits of `db`");
    }
}

#[test]
fn a_short_run_hides_no_shortage_behind_a_ramp_a_wide_wait_or_crowding() {
    for ramp in [&[("2s", 40, true)][..], &[("2s", 40, false), ("1s", 40, true)]] {
        judged(&stages(ramp), "--pool fixed:100 --sleep 5s --warmup 0").expect(1, "200 threads");
    }
    let short = "--rate 40 --duration 2s --warmup 0";
    // The longest of 8 takes 2.72 times the mean, so it needs 109 threads.
    let wide = "side_pool.s.kind = 'cached'
                task.p.steps = [{ submit = 'c', count = 8, wait = true }]
                task.c = { weight = 0, on = 's', sleep = 'exp(1s)' }";
    judged(wide, &format!("{short} --pool fixed:100")).expect(1, "needs 10");
    judged(wide, &format!("{short} --pool fixed:110")).expect(0, "PASS");
    let crowded = "resource.db = { permits = 1000, serves = 100 }
                   task.p.steps = [{ hold = 'db', steps = [{ sleep = '5s' }] }]";
    judged(crowded, &format!("{short} --pool cached")).expect(1, "200 holders that `db` serves");
}

#[test]
fn clients_that_only_ever_time_out_have_starved() {
    let unfair = "resource.db = { permits = 10, fair = false, timeout = '30s' }
        task.t.steps = [{ hold = 'db', steps = [{ sleep = 'exp(10ms)' }] }]";
    let run = |args| {
        common::poolbench_with(
            unfair,
            &format!("run - --engine sim --no-remedy --gate 'lost < 5%' {args}"),
        )
    };
    run("--pool fixed:30 --clients 30").expect(1, "20 starved");
    run("--pool fixed:11 --clients 11").expect(1, "1 starved");
    run("--pool fixed:4,order=lifo --clients 30 --timeout 30s").expect(1, "starved");
    run("--pool fixed:30 --clients 30 --set resource.db.fair=true").expect(0, "PASS");
}

#[test]
fn a_timeout_is_lost_when_its_caller_gives_up() {
    let rows = common::simulate("--pool single --tasks 10 --sleep 1s --timeout 1500ms --by time");
    let lost = Vec::from_iter(rows.iter().filter(|row| row.num("timed_out") > 0.0));
    assert_eq!(lost.len(), 1, "{lost:?}");
    assert_eq!(lost[0].num("timed_out"), 9.0);
    common::assert_near(lost[0].num("time_s"), 1.5, 0.05);
}
