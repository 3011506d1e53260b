//! Saved results open again, whole, in this and every later release.

mod common;

use common::{poolbench, poolbench_in};

/// Never regenerate these: they stand for the files that users have.
#[test]
fn results_of_format_1_open_whole() {
    for name in ["run", "tune"] {
        let file = format!("tests/fixtures/saved/format-1-{name}");
        let read = |ending| std::fs::read_to_string(format!("{file}.{ending}")).unwrap();
        let report = |format| poolbench(&format!("report {file}.json --format {format}")).stdout;
        assert_eq!(report("csv --by task"), read("csv"));
        let parse = |text: String| serde_json::from_str::<serde_json::Value>(&text).unwrap();
        assert_eq!(parse(report("json")), parse(read("json")));
    }
}

#[test]
fn a_report_is_what_the_run_printed() {
    let folder = tempfile::tempdir().unwrap();
    for command in [
        "run redis-queue --repeat 2",
        "run double-hold --engine sim",
        "run --tasks 5",
        "tune --duration 9s",
    ] {
        let first = poolbench_in(&folder, &format!("{command} --gate 'p99 < 1s' --export r.json"));
        let again = poolbench_in(&folder, "report r.json");
        assert_eq!((first.code, first.stdout), (again.code, again.stdout));
    }
}

#[test]
fn several_results_merge_and_pools_of_one_name_stay_apart() {
    let folder = tempfile::tempdir().unwrap();
    for (name, rate) in [("a", 10), ("b", 20)] {
        poolbench_in(
            &folder,
            &format!("run --engine sim --pool fixed --rate {rate} --export {name}.json"),
        );
    }
    let rows = poolbench_in(&folder, "report a.json b.json --format csv").rows();
    let seen: Vec<_> = rows.iter().map(|row| (row.text("pool"), row.text("rate"))).collect();
    assert_eq!(seen, [("fixed", "10"), ("fixed (b.json)", "20")]);
}

#[test]
fn a_file_that_is_newer_cut_short_or_something_else_is_named_as_such() {
    let whole = include_str!("fixtures/saved/format-1-run.json");
    for (text, message) in [
        (r#"{"format": 99, "poolbench": "9.0.0", "entries": 1}"#, "upgrade to a newer poolbench"),
        (&whole[..whole.len() / 2], "cut short"),
        ("", "cut short"),
        ("pool,kind", "not a result"),
        (&whole.replacen("HISTEw", "HISTFw", 1), "a histogram is damaged"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("r.json"), text).unwrap();
        poolbench_in(&folder, "report r.json").expect(2, message);
    }
}
