//! Traces, through the command.

use assert_cmd::Command;

fn replay(trace: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_poolbench"));
    command.current_dir("tests/fixtures/traces");
    command.args(["run", "--engine=sim", "--pool=fixed:8", "--format=csv", "--by=task"]);
    command.args(["--trace", trace]);
    command
}

/// Each task as `name count longest-service-time`.
fn tasks(command: &mut Command) -> Vec<String> {
    let output = command.assert().success().get_output().stdout.clone();
    let rows = csv::Reader::from_reader(output.as_slice()).into_deserialize();
    let show = |row: std::collections::HashMap<String, String>| {
        format!("{} {} {}", row["task"], row["completed"], row["service_max_ms"])
    };
    rows.map(|row| show(row.unwrap())).collect()
}

#[test]
fn each_row_computes_and_sleeps_for_its_own_times() {
    assert_eq!(
        tasks(&mut replay("checkout.csv")),
        ["browse 3 15.3", "checkout 2 40.625", "export 1 1201.5"]
    );
}

#[test]
fn a_jmeter_log_replays_with_a_warning_about_elapsed() {
    let mut command = replay("checkout.jtl");
    assert_eq!(tasks(&mut command), ["browse 2 12", "checkout 2 1250"]);
    let stderr = command.output().unwrap().stderr;
    assert!(String::from_utf8_lossy(&stderr).contains("`elapsed`"));
}

#[cfg(unix)]
#[test]
fn a_trace_can_come_through_a_pipe() {
    let saved = "\u{feff}Monday\r\nAT_MS;Sleep (ms)\r\n7;2,5\r\n0;1\r\n";
    assert_eq!(tasks(replay("/dev/stdin").write_stdin(saved)), ["default 2 2.5"]);
}

#[cfg(unix)]
#[test]
fn a_bad_cell_is_exit_2_with_its_file_and_line() {
    let refused = replay("/dev/stdin").write_stdin("at_ms,cpu_ms\n0,1\n5,n/a\n").assert().code(2);
    let stderr = String::from_utf8_lossy(&refused.get_output().stderr);
    assert!(stderr.contains("/dev/stdin:3: `n/a` under `cpu_ms`"), "{stderr}");
}
