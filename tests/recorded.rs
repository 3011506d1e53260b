//! Traces that were run on the real executors of JDK 17 and Tomcat 10.1. No race decides any.

mod common;

use common::{Row, assert_near, poolbench_in};

const COUNTS: &str = "completed rejected discarded caller_ran threads_peak threads_started";

fn cases() -> Vec<Row> {
    let reader = csv::Reader::from_reader(&include_bytes!("fixtures/recorded-executors.csv")[..]);
    reader.into_deserialize().map(|row| Row(row.unwrap())).collect()
}

fn replay(case: &Row, engine: &str, tolerance: f64) {
    let (folder, pool) = (tempfile::tempdir().unwrap(), case.text("pool"));
    let rows = case.text("at_ms:sleep_ms").replace(' ', "\n").replace(':', ",");
    std::fs::write(folder.path().join("trace.csv"), format!("at_ms,sleep_ms\n{rows}")).unwrap();
    let args = format!("run --engine {engine} --trace trace.csv --pool {pool} --format csv");
    let row = &poolbench_in(&folder, &args).rows()[0];
    assert_eq!(row.nums(COUNTS), case.nums(COUNTS), "{pool}");
    for column in ["latency_mean_ms", "latency_max_ms"] {
        assert_near(row.num(column), case.num(column), tolerance);
    }
}

#[test]
fn the_simulator_gives_what_the_real_executors_gave() {
    assert_eq!(cases().len(), 30);
    cases().iter().for_each(|case| replay(case, "sim", 0.02));
}

#[test]
#[ignore = "it needs a quiet machine: events are as little as 10 ms apart"]
fn real_threads_give_what_the_real_executors_gave() {
    std::thread::scope(|scope| {
        for case in cases() {
            scope.spawn(move || replay(&case, "live", 0.05));
        }
    });
}
