//! The simulator against queueing theory, with its default costs and a fixed seed.

mod common;

use common::{Row, assert_near, simulate};

fn run(args: &str) -> Row {
    simulate(&format!("{args} --tasks 2000000")).remove(0)
}

/// The share of arrivals that find all of `servers` busy and leave, under `load` erlangs.
fn erlang_b(servers: u32, load: f64) -> f64 {
    (1..=servers).fold(1.0, |blocked, n| load * blocked / (f64::from(n) + load * blocked))
}

#[test]
fn erlang_c_gives_the_mean_and_the_tail_of_the_wait() {
    let row = run("--pool fixed:8 --rate 600 --sleep 'exp(10ms)'");
    let blocked = erlang_b(8, 6.0);
    let waits = blocked / (1.0 - 0.75 * (1.0 - blocked));
    let spare_per_ms = 0.8 - 0.6;
    assert_near(row.num("wait_mean_ms"), waits / spare_per_ms, 0.03);
    assert_near(row.num("wait_p99_ms"), (waits / 0.01).ln() / spare_per_ms, 0.03);
    assert_near(row.num("busy_percent"), 75.0, 0.01);
}

#[test]
fn erlang_b_gives_the_share_rejected_whatever_the_distribution() {
    for sleep in ["10ms", "exp(10ms)"] {
        let row = run(&format!("--pool fixed:8,queue=0 --rate 600 --sleep '{sleep}'"));
        assert_near(row.num("rejected") / row.num("offered"), erlang_b(8, 6.0), 0.03);
    }
}

#[test]
fn pollaczek_khinchine_gives_the_mean_wait() {
    for (sleep, mean_square) in [("10ms", 100.0), ("uniform(0, 20ms)", 400.0 / 3.0)] {
        let row = run(&format!("--pool single --rate 70 --sleep '{sleep}'"));
        assert_near(row.num("wait_mean_ms"), 0.07 * mean_square / (2.0 * 0.3), 0.03);
    }
}

#[test]
fn processor_sharing_stretches_any_task_by_the_same_factor() {
    for cpu in ["10ms", "exp(10ms)"] {
        let row = run(&format!("--pool cached --cores 1 --rate 70 --cpu '{cpu}'"));
        assert_near(row.num("latency_mean_ms"), 10.0 / 0.3, 0.03);
    }
}

#[test]
fn a_closed_loop_is_the_machine_repair_model() {
    let row = run("--pool single --clients 10 --think 'exp(100ms)' --sleep 'exp(10ms)'");
    let throughput = 100.0 * (1.0 - erlang_b(10, 10.0));
    assert_near(row.num("throughput"), throughput, 0.03);
    assert_near(row.num("latency_mean_ms"), 10_000.0 / throughput - 100.0, 0.03);
}
