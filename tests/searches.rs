//! `tune` and `capacity`.

mod common;

use common::{Row, assert_near, poolbench, poolbench_with, run_profile};

fn found(args: &str) -> Row {
    poolbench(&format!("{args} --format csv")).rows().remove(0)
}

#[test]
fn tune_answers_as_erlang_c_does() {
    let args =
        "tune --pool fixed --rate 450 --sleep 'exp(40ms)' --gate 'wait_p99 < 30ms' --headroom 0";
    let outcome = poolbench(&format!("{args} --format csv"));
    let row = &outcome
        .expect(0, "new ThreadPoolExecutor(23, 23,")
        .expect(0, "It stops passing at")
        .rows()[0];
    assert!(row.num("max") == 23.0 && row.num("offered") >= 500_000.0);
    assert_eq!(row.text("queue"), "inf");
}

#[test]
fn tune_leaves_what_the_user_set_and_allows_for_headroom() {
    let load = "--rate 100 --arrivals even --sleep 99ms --gate 'p99 < 100ms' --duration 1m";
    assert_eq!(found(&format!("tune {load} --pool fixed")).nums("core max"), [12.0, 12.0]);
    assert_eq!(
        found(&format!("tune {load} --pool tomcat:core=2,queue=5")).nums("core max queue"),
        [2.0, 12.0, 5.0]
    );
    assert_eq!(
        found(&format!("tune {load} --pool jdk:core=2")).nums("core max queue"),
        [2.0, 12.0, 0.0]
    );
    assert_eq!(found(&format!("tune {load} --pool cached")).nums("core max"), [0.0, 12.0]);
    assert_eq!(found(&format!("tune {load} --pool jdk:max=2e6")).nums("core max"), [1.0, 2e6]);
    poolbench(&format!("tune {load} --pool spring")).expect(0, "core-size: 12");
    poolbench(&format!("tune {load} --pool rayon")).expect(0, "num_threads(12)");
}

#[test]
fn tune_finds_a_narrow_window_where_more_threads_are_worse() {
    let args =
        "tune --pool fixed --cores 64 --quota 7 --clients 64 --cpu 1ms --duration 20s --headroom 0";
    assert_eq!(found(&format!("{args} --gate 'p99 < 10.5ms'")).num("max"), 7.0);
}

#[test]
fn when_nothing_passes_tune_says_what_the_limit_is() {
    let profile = "resource.db.permits = 2
                   task.t.steps = [{ hold = 'db', steps = [{ sleep = '10ms' }] }]";
    let args = "--pool fixed --rate 300 --gate 'p99 < 1s' --duration 1m";
    poolbench_with(profile, &format!("tune - {args}")).expect(1, "resource-bound");
    poolbench(&format!("tune {args} --sleep 2s")).expect(1, "tasks themselves take 2s");
    poolbench("tune connection-pool --pool fixed --gate 'p99 < 100ms'").expect(1, "`db`");
    poolbench("tune --pool fixed").expect(2, "needs a gate");
}

#[test]
fn capacity_answers_as_the_single_queue_does() {
    let rate = |gate, length| {
        found(&format!("capacity --pool single --sleep 'exp(10ms)' --gate '{gate}' {length}"))
            .num("rate")
    };
    // The true p99 is 230 ms at 80 a second, where every other run would fail.
    assert!((72.0..80.0).contains(&rate("p99 < 230ms", "")));
    assert!((77.0..80.0).contains(&rate("p99 < 230ms", "--duration 3h")));
    assert!((96.0..=101.0).contains(&rate("lost < 1%", "")));
    poolbench("capacity --pool single --sleep 1s --gate 'p99 < 1ms' --duration 1h")
        .expect(1, "Nothing passes");
}

#[test]
fn a_search_works_on_real_threads() {
    let args = "tune --engine live --pool fixed:queue=0 --tasks 3 --sleep 300ms --gate 'lost == 0' --headroom 0";
    assert_eq!(found(args).num("max"), 3.0);
}

#[test]
fn a_short_run_does_not_pass_a_rate_that_cannot_be_kept_up() {
    assert!(
        found("capacity --pool fixed:8 --sleep 1s --duration 5s --gate 'p99 < 5s'").num("rate")
            <= 8.0
    );
}

#[test]
fn tune_goes_on_while_idle_threads_bring_a_gate_nearer() {
    let load = "--rate 100 --arrivals even --sleep 20ms --duration 1m --headroom 0";
    assert_eq!(found(&format!("tune --pool fixed {load} --gate 'busy < 4.9%'")).num("max"), 41.0);
}

#[test]
fn tune_names_what_its_snippet_leaves_out() {
    let args = "--duration 10s --gate 'p99 < 100ms'";
    poolbench(&format!("tune --pool spring:order=lifo {args}")).expect(0, "with order=lifo too");
}

fn saved(args: &str) -> serde_json::Value {
    let args = format!("{args} --sleep 'exp(10ms)' --gate 'p99 < 100ms' --format json");
    serde_json::from_str(&poolbench(&args).stdout).unwrap()
}

#[test]
fn a_search_of_one_pool_saves_the_profile_of_the_run_that_it_reports() {
    for search in [
        "capacity --pool fixed:2",
        "tune --pool jdk:core=2 --duration 1m",
        "tune --pool fixed --clients 20 --think 50ms",
    ] {
        let saved = saved(search);
        let again = &run_profile(&toml::to_string(&saved["profile"]).unwrap(), "")[0];
        let entry = &saved["entries"][0];
        assert_eq!(Some(again.num("max")), entry["pool"]["max"].as_f64(), "{search}");
        for figure in ["offered", "queue_peak"] {
            assert_eq!(Some(again.num(figure)), entry["figures"][figure].as_f64(), "{search}");
        }
    }
}

#[test]
fn a_search_of_several_pools_saves_no_size_or_rate_that_no_run_had() {
    let load = &saved("capacity --pool single --pool fixed:2 --duration 1m")["profile"]["load"];
    assert!(load["rate"].is_null() && load["duration"] == "1m", "{load}");
    let saved = saved("tune --pool fixed --pool cached --duration 1m");
    let (pools, entries) = (&saved["profile"]["pool"], &saved["entries"]);
    assert_eq!(pools["fixed"]["threads"], entries[0]["pool"]["max"]);
    assert_eq!(pools["cached"]["max"], entries[1]["pool"]["max"]);
    assert_eq!(saved["profile"]["load"]["rate"], 250.0);
}

/// On how many of ten seeds that no search saw a run passes its gates.
fn passes(profile: &str, args: &str) -> usize {
    let run = |seed| {
        poolbench_with(profile, &format!("run - --engine sim --no-remedy {args} --seed {seed}"))
    };
    (1001..=1010).filter(|seed| run(*seed).code == 0).count()
}

#[test]
fn answers_pass_on_seeds_that_they_did_not_see() {
    for sleep in
        ["exp(20ms)", "lognormal(p50=8ms, p99=200ms)", "pareto(min=5ms, shape=1.5, max=5s)"]
    {
        let profile = format!("gates = ['wait_p99 < 100ms']\ntask.t.sleep = '{sleep}'");
        let search = |args| {
            poolbench_with(&profile, &format!("{args} --duration 1m --format csv")).rows().remove(0)
        };
        let rate = search("capacity - --pool fixed:4").num("rate");
        assert!(
            passes(&profile, &format!("--pool fixed:4 --rate {rate} --duration 1m")) >= 9,
            "{sleep}"
        );
        let threads = search("tune - --pool fixed --headroom 0").num("max");
        assert!(passes(&profile, &format!("--pool fixed:{threads} --duration 1m")) >= 9, "{sleep}");
    }
}

const SERVICE: &str = "gates = ['p99 < 400ms', 'ping.p99 < 30ms']
    load = { rate = 200, duration = '1m' }
    pool.web = { kind = 'fixed', threads = 200 }
    side_pool.mail = { kind = 'fixed', threads = 50 }
    resource.db.permits = 50
    task.ping.sleep = '2ms'
    task.order.steps = [{ hold = 'db', steps = [{ sleep = 'exp(25ms)' }] }, { submit = 'send', wait = true }]
    task.send = { weight = 0, on = 'mail', sleep = 'exp(30ms)' }";

#[test]
fn each_varied_size_is_the_least_given_those_before_it() {
    let keys = ["resource.db.permits", "side_pool.mail.threads", "pool.threads"];
    let outcome =
        poolbench_with(SERVICE, &format!("tune - --format csv --vary {}", keys.join(" --vary ")));
    outcome
        .expect(0, "--set resource.db.permits=")
        .expect(0, "times the time in `db`")
        .expect(0, "ran with 20% more load");
    let sizes = outcome.rows()[0].nums(&keys.join(" "));
    let set = String::from_iter(
        keys.iter().zip(&sizes).map(|(key, size)| format!("--set {key}={size} ")),
    );
    assert!(passes(SERVICE, &set) >= 9);
    for (key, size) in keys.iter().zip(sizes) {
        let less = size - (size / 10.0).ceil();
        assert!(
            passes(SERVICE, &format!("{set} --scale 1.2 --set {key}={less}")) < 10,
            "{key}={less}"
        );
    }
}

#[test]
fn a_later_size_is_searched_where_more_is_worse() {
    let nested = "resource.db.permits = 100
        task.t.steps = [{ hold = 'db', steps = [{ sleep = '5ms' }, { hold = 'db', steps = [{ sleep = '5ms' }] }] }]";
    let args =
        "tune - --pool fixed:50 --clients 40 --duration 10s --headroom 0 --gate 'throughput > 250'";
    let rows = poolbench_with(
        nested,
        &format!("{args} --vary resource.db.permits --vary pool.threads --format csv"),
    )
    .rows();
    let [permits, threads] = rows[0].nums("resource.db.permits pool.threads")[..] else { panic!() };
    assert!(permits <= 6.0 && threads < permits, "{permits}, {threads}");
}

#[test]
fn cores_a_core_a_max_and_a_queue_can_be_varied() {
    let least = |args: &str, key| found(&format!("tune {args} --headroom 0 --vary {key}")).num(key);
    let steady = "--rate 100 --arrivals even --duration 1m --gate 'p99 < 40ms'";
    assert_eq!(least(&format!("{steady} --cpu 35ms --pool cached"), "machine.cores"), 4.0);
    assert_eq!(least(&format!("{steady} --sleep 35ms --pool spring:max=9"), "pool.core"), 4.0);
    assert_eq!(least(&format!("{steady} --sleep 35ms --pool tomcat:max=500"), "pool.max"), 4.0);
    assert_eq!(
        least("--tasks 30 --sleep 1s --pool fixed:4 --gate 'lost == 0'", "pool.queue"),
        26.0
    );
}

#[test]
fn only_sizes_that_exist_can_be_varied() {
    for (key, message) in [
        ("load.rate", "only sizes can be varied"),
        ("resource.bd.permits", "`bd` is not a resource"),
        ("side_pool.mail.core", "not a size of a `fixed` pool"),
        ("pool.max", "not a key of any of these pools"),
        ("pool.threads --vary pool.web.threads", "already varies it"),
    ] {
        poolbench_with(SERVICE, &format!("tune - --vary {key}")).expect(2, message);
    }
    poolbench_with(SERVICE, "tune -").expect(0, "Nothing was varied").expect(0, "--vary");
}

const SPIKE: &str = "task.t.sleep = 'exp(20ms)'
    load.stage = [{ duration = '1m', rate = 100 }, { duration = '5s', rate = 1000 }, { duration = '1m', rate = 100 }]";

#[test]
fn a_queue_may_ride_out_a_spike_but_not_the_last_stage() {
    let threads = |more| {
        let args = format!("tune - --pool fixed --gate 'p99 < 30s' --format csv {more}");
        poolbench_with(SPIKE, &args).rows()[0].num("max")
    };
    assert!((4.0..=5.0).contains(&threads("")));
    assert!(threads("--duration 65s") >= 23.0);
    assert!(threads("--gate 'no overloaded'") >= 23.0);
}

#[test]
fn capacity_gives_any_load_as_a_multiple() {
    let staged =
        poolbench_with(SPIKE, "capacity - --pool fixed:40 --gate 'wait_p99 < 100ms' --format csv");
    let scale = staged.expect(0, "times the profile's load").rows()[0].num("scale");
    assert!((1.6..2.0).contains(&scale), "{scale}");
    let scale = |load| {
        found(&format!("capacity --pool fixed:4 --sleep 100ms --gate 'max < 1050ms' {load}"))
            .num("scale")
    };
    assert_near(scale("--tasks 10"), 4.0, 0.02);
    assert_near(scale("--clients 8 --duration 1m"), 5.0, 0.02);
}

#[test]
fn an_answer_above_sizes_that_deadlock_says_so() {
    let joining = "task.parent.steps = [{ sleep = '1ms' }, { submit = 'child', wait = true }]
                   task.child = { weight = 0, sleep = '1ms' }";
    poolbench_with(joining, "tune - --pool fixed --tasks 10 --gate 'p99 < 1s'")
        .expect(0, "13 threads")
        .expect(0, "more load will deadlock this one");
}

#[test]
fn clients_that_are_refused_get_a_thread_each() {
    let args =
        "tune --pool fixed:queue=0 --clients 50 --sleep 100ms --gate 'p99 < 1s' --headroom 0";
    assert!((50.0..=100.0).contains(&found(args).num("max")));
}

#[test]
fn capacity_looks_upwards_when_the_load_is_too_low_for_a_gate() {
    let args = "capacity --pool fixed:4 --clients 10 --think 1s --sleep 5ms --duration 20s";
    let row = found(&format!("{args} --gate 'throughput > 500' --gate 'p99 < 50ms'"));
    assert!((500.0..=800.0).contains(&row.num("throughput")));
}

#[test]
fn a_rate_that_loses_nothing_holds_for_runs_longer_than_the_probes() {
    let rate = found("capacity --pool fixed:8,queue=30 --sleep 'exp(500us)' --gate 'p99 < 50ms'")
        .num("rate");
    // The chance that an arrival finds this M/M/8/38 queue full, times the arrivals of ten minutes.
    let weights = (1..=38).scan(1.0, |weight, tasks: u8| {
        *weight *= rate / 2_000.0 / f64::from(tasks.min(8));
        Some(*weight)
    });
    let weights = Vec::from_iter(weights);
    let expected = 600.0 * rate * weights[37] / (1.0 + weights.iter().sum::<f64>());
    assert!((0.001..0.3).contains(&expected), "{rate}: {expected}");
}

#[test]
fn a_trace_with_all_its_times_is_searched_from_its_mean_need_on_one_seed() {
    let folder = tempfile::tempdir().unwrap();
    let rows = String::from_iter((0..2_000).map(|at| format!("{at},19.5\n")));
    std::fs::write(folder.path().join("t.csv"), format!("at_ms,sleep_ms\n{rows}")).unwrap();
    let tune = "tune --trace t.csv --pool fixed --gate 'max < 20ms' --headroom 0% --export t.json";
    common::poolbench_in(&folder, tune).expect(0, "With 20 threads, it passes");
    let saved = std::fs::read(folder.path().join("t.json")).unwrap();
    let search = &serde_json::from_slice::<serde_json::Value>(&saved).unwrap()["searches"][0];
    assert_eq!(search["tuned"]["fresh_seeds"], 0);
    assert!(search["probes"].as_array().unwrap().len() <= 7, "{search}");
}

#[test]
fn tune_replays_a_trace_at_few_sizes_beside_its_answer() {
    // Its busy half keeps 25 threads busy, and 30 with the headroom.
    let times = (0..4_000).map(|row| row * 8).chain((0..4_000).map(|row| 32_000 + row * 4));
    let trace = String::from_iter(times.map(|at| format!("{at},99\n")));
    let args = "tune --trace /dev/stdin --pool fixed --gate 'p99 < 100ms' --format json";
    let outcome = common::poolbench_with(&format!("at_ms,sleep_ms\n{trace}"), args);
    let saved: serde_json::Value = outcome.expect(0, "").stdout.parse().unwrap();
    let probes = saved["searches"][0]["probes"].as_array().unwrap();
    let sizes = Vec::from_iter(probes.iter().map(|probe| probe["value"].as_f64().unwrap()));
    assert_eq!((sizes, &saved["searches"][0]["answer"]), (vec![29.0, 30.0, 31.0], &30.0.into()));
}
