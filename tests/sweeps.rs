//! Sweeps and their shards, and the searches of `tune` and `capacity`.

mod common;

use common::{Row, poolbench, poolbench_in, simulate};

#[test]
fn sweeps_multiply_and_a_pool_without_the_key_runs_once() {
    let rows = simulate(
        "--pool fixed --pool cached --duration 1s --sweep pool.threads=2..4:2 --sweep 'task.default.sleep=1ms,uniform(1ms, 2ms)'",
    );
    let cells = |row: &Row| {
        ["pool", "max", "pool.threads", "task.default.sleep"].map(|c| row.text(c)).join("|")
    };
    let expected = [
        "fixed|2|2|1ms",
        "cached|inf||1ms",
        "fixed|2|2|uniform(1ms, 2ms)",
        "cached|inf||uniform(1ms, 2ms)",
        "fixed|4|4|1ms",
        "fixed|4|4|uniform(1ms, 2ms)",
    ];
    assert_eq!(rows.iter().map(cells).collect::<Vec<_>>(), expected);
}

#[test]
fn a_point_that_conflicts_is_skipped_but_a_typo_stops_everything() {
    let sweep = |values: &str| {
        poolbench(&format!(
            "run --engine sim --tasks 1 --pool jdk:max=8 --format csv --sweep pool.core={values}"
        ))
    };
    assert_eq!(sweep("4,16").expect(0, "Skipped jdk:max=8 at pool.core=16").rows().len(), 1);
    sweep("16,32").expect(2, "below `core`");
    sweep("4,1O").expect(2, "`1O` is not a number");
    sweep("1..200 --sweep seed=1..200").expect(2, "past the limit");
}

#[test]
fn shards_merge_into_the_same_csv_and_a_missing_one_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let run = |args: &str| poolbench_in(&folder, args);
    let sweep =
        "run --engine sim --duration 2s --sweep load.rate=100..500:100 --sweep pool.threads=1,2";
    for share in 1..=3 {
        run(&format!("{sweep} --shard {share}/3 --export {share}.json")).expect(0, "");
    }
    assert_eq!(
        run("report 3.json 1.json 2.json --format csv").stdout,
        run(&format!("{sweep} --format csv")).stdout
    );
    run("report 3.json 1.json").expect(3, "missing share 2/3");
    run("compare 1.json 1.json").expect(3, "missing share 2/3, 3/3");
    run("report 1.json --gate 'defualt.p99 < 1s'").expect(2, "did you mean `default`?");
    run("report 1.json 1.json").expect(2, "given twice");
    run(&format!("{sweep} --seed 2 --shard 2/3 --export 2.json")).expect(0, "");
    run("report 1.json 2.json").expect(2, "a different sweep");
}

#[test]
fn a_gate_counts_once_and_a_pool_that_every_row_has_is_named_once() {
    let axes = "--sweep pool.threads=1..7 --sweep load.timeout=1m --sleep 10ms";
    let args = format!("run --engine sim --tasks 2 --pool web=fixed {axes} --gate 'max < 15ms'");
    let outcome = poolbench(&args);
    outcome.expect(1, "FAIL: the gate failed in 1 of 7 rows.");
    let table = outcome.stdout.split("\n\n").filter(|part| part.contains(" gates\n"));
    let names = Vec::from_iter(table.map(|band| band.matches("web").count()));
    assert!(names.len() > 1 && names.iter().sum::<usize>() == 1, "{}", outcome.stdout);
}
