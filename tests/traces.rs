//! Traces, through the command.

mod common;

use common::{Outcome, Row, poolbench_in, poolbench_with};

const REPLAY: &str = "run --engine sim --pool fixed:8 --format csv --by task --trace";

fn replay(fixture: &str) -> Outcome {
    poolbench_in("tests/fixtures/traces", &format!("{REPLAY} {fixture}"))
}

/// Each task as `name count longest-service-time`.
fn tasks(outcome: &Outcome) -> Vec<String> {
    let show = |row: &Row| ["task", "completed", "service_max_ms"].map(|c| row.text(c)).join(" ");
    outcome.rows().iter().map(show).collect()
}

#[test]
fn each_row_computes_and_sleeps_for_its_own_times() {
    let expected = ["browse 3 15.3", "checkout 2 40.625", "export 1 1201.5"];
    assert_eq!(tasks(&replay("checkout.csv")), expected);
}

#[test]
fn a_jmeter_log_replays_with_a_warning_about_elapsed() {
    let outcome = replay("checkout.jtl");
    assert_eq!(tasks(outcome.expect(0, "`elapsed`")), ["browse 2 12", "checkout 2 1250"]);
}

#[cfg(unix)]
#[test]
fn a_trace_can_come_through_a_pipe() {
    let saved = "\u{feff}Monday\r\nAT_MS;Sleep (ms)\r\n7;2,5\r\n0;1\r\n";
    assert_eq!(tasks(&poolbench_with(saved, &format!("{REPLAY} /dev/stdin"))), ["default 2 2.5"]);
}

#[cfg(unix)]
#[test]
fn a_bad_cell_is_exit_2_with_its_file_and_line() {
    poolbench_with("at_ms,cpu_ms\n0,1\n5,n/a\n", &format!("{REPLAY} /dev/stdin"))
        .expect(2, "/dev/stdin:3: `n/a` under `cpu_ms`");
}
