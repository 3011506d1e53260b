//! Saved results open again, whole, in this and every later release.

mod common;

use std::collections::HashMap;
use std::{fs, io};

use common::{poolbench, poolbench_in};
use flate2::{Compression, read::GzEncoder};
use serde_json::Value;

/// Never regenerate these: they stand for the files that users have.
const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/saved");

/// The commands whose results are merged in `format-N-loads.json`.
const LOADS: [&str; 7] = [
    "run --pool burst=fixed:2 --tasks 3 --sleep 1ms --set load.timeout=1234567us",
    "run --pool closed=fixed --clients 2 --think 'uniform(1ms, 3ms)' --duration 12345us \
     --warmup 2469us --sleep 1ms",
    "run --pool trace=fixed --trace ../traces/checkout.csv",
    "run stages.toml",
    "run deadlock.toml",
    "tune --pool tuned=fixed --tasks 9 --sleep 1ms --gate 'p99 < 5ms'",
    "capacity --pool never=single --duration 50ms --sleep 2ms --gate 'p99 < 1ms'",
];

#[track_caller]
fn assert_keeps(new: &Value, old: &Value, place: &str) {
    match old {
        Value::Object(keys) => {
            for (key, old) in keys.iter().filter(|(key, _)| *key != "format") {
                let place = format!("{place}.{key}");
                assert_keeps(new.get(key).expect(&place), old, &place);
            }
        }
        Value::Array(items) => {
            assert_eq!(new.as_array().unwrap().len(), items.len(), "{place}");
            items.iter().zip(0..).for_each(|(old, at)| assert_keeps(&new[at], old, place));
        }
        _ => assert_eq!(new, old, "{place}"),
    }
}

#[test]
fn results_of_every_format_open_whole() {
    for name in ["1-run", "1-tune", "1-loads", "2-run", "2-loads", "2-searches", "2-calls"] {
        let file = format!("{FIXTURES}/format-{name}");
        let read = |ending| fs::read_to_string(format!("{file}.{ending}")).unwrap();
        let report = |format| poolbench(&format!("report '{file}.json' --format {format}")).stdout;
        let rows = |text: &str| -> Vec<HashMap<String, String>> {
            csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect()
        };
        let (mut new, old) = (rows(&report("csv --by task")), rows(&read("csv")));
        // A column that the result is too old for is empty.
        new.iter_mut().for_each(|row| {
            row.retain(|column, cell| old[0].contains_key(column) || !cell.is_empty())
        });
        assert_eq!(new, old);
        // Sentences are written afresh from the data, so this shows that the data has them all.
        let (saved, parse) = (report("json"), |text: &str| text.parse::<Value>().unwrap());
        assert_keeps(&parse(&saved), &parse(&read("json")), name);
        assert_eq!(parse(&saved)["format"], 2);

        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("r.json"), &saved).unwrap();
        assert_eq!(poolbench_in(&folder, "report r.json --format json").stdout, saved);
        assert_eq!(poolbench_in(&folder, "report r.json").stdout, report("table"));
    }
}

#[test]
fn a_load_of_format_1_differs_from_a_new_one_only_if_it_was_changed() {
    for command in &LOADS[..5] {
        for (change, differs) in [("", false), ("--set load.submitters=2", true)] {
            let args = format!("{command} --engine sim {change} --baseline format-1-loads.json");
            let report = poolbench_in(FIXTURES, &args).stdout;
            assert!(report.contains(" p99 ") && !report.contains("The load's"), "{report}");
            assert!(report.contains("poolbench 0.1.0 measured the baseline"), "{report}");
            assert_eq!(report.contains("The load differs"), differs, "{report}");
        }
    }
}

#[test]
fn steps_nested_to_the_limit_read_back() {
    let folder = tempfile::tempdir().unwrap();
    let hold = |inner, _| format!("{{ hold = 'r', steps = [{inner}] }}");
    let steps = (0..63).fold("{ sleep = '1ms' }".to_owned(), hold);
    let profile = format!("load.tasks = 1\nresource.r.permits = 99\ntask.a.steps = [{steps}]");
    fs::write(folder.path().join("p.toml"), profile).unwrap();
    let run = poolbench_in(&folder, "run p.toml --engine sim --format json --export r.json");
    let again = poolbench_in(&folder, "report r.json --format json");
    assert_eq!(run.expect(0, "").stdout, again.expect(0, "").stdout);
}

#[test]
fn a_result_may_be_gzipped() {
    let (folder, file) = (tempfile::tempdir().unwrap(), format!("{FIXTURES}/format-2-run.json"));
    let mut packed = GzEncoder::new(fs::File::open(&file).unwrap(), Compression::fast());
    io::copy(&mut packed, &mut fs::File::create(folder.path().join("r.gz")).unwrap()).unwrap();
    let (plain, unpacked) =
        (poolbench(&format!("report '{file}'")), poolbench_in(&folder, "report r.gz"));
    assert_eq!((unpacked.code, unpacked.stdout), (plain.code, plain.stdout));
}

#[test]
fn brackets_in_text_are_not_nesting() {
    let folder = tempfile::tempdir().unwrap();
    let profile = format!("description = '\"{}\\'\nload.tasks = 1", "[{".repeat(200));
    fs::write(folder.path().join("p.toml"), profile).unwrap();
    let run = poolbench_in(&folder, "run p.toml --engine sim --export r.json");
    assert_eq!(run.expect(0, "").stdout, poolbench_in(&folder, "report r.json").stdout);
}

#[test]
fn histograms_of_a_partial_result_say_so() {
    let folder = tempfile::tempdir().unwrap();
    let whole = include_str!("fixtures/saved/format-2-run.json");
    for is_partial in [false, true] {
        let text = whole.replace(r#""partial":false"#, &format!(r#""partial":{is_partial}"#));
        fs::write(folder.path().join("r.json"), text).unwrap();
        poolbench_in(&folder, "report r.json --export r.hgrm --export r.hlog");
        for file in ["r.hgrm", "r.hlog"] {
            let text = fs::read_to_string(folder.path().join(file)).unwrap();
            assert_eq!(text.contains(", partial]"), is_partial, "{text}");
        }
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
    let garbage = "[".repeat(100_000) + &"]".repeat(100_000);
    let deep_in = |key: &str| whole.replacen(key, &format!(r#"{key}"deep":{garbage},"#), 1);
    let zeros = "0,".repeat(1_500_000);
    let crowded = |key: &str| whole.replacen(key, &format!(r#"{key}"many":[{zeros}0],"#), 1);
    for (text, message) in [
        (r#"{"format": 99, "poolbench": "9.0.0", "entries": 1}"#, "upgrade to a newer poolbench"),
        (&whole[..whole.len() / 2], "cut short"),
        ("", "cut short"),
        ("pool,kind", "not a result"),
        (&whole.replacen("HISTEw", "HISTFw", 1), "a histogram is damaged"),
        (&whole.replacen("300/s\"", "many\"", 1), "the load of \"p\" is damaged"),
        (&whole.replacen("\"position\"", "\"place\"", 1), "entry 1 is damaged: missing field"),
        (&deep_in(r#""profile":{"#), "nested too deeply"),
        (&deep_in(r#""setting":{"#), "not a result"),
        (&crowded(r#""profile":{"#), "past the limit of"),
        (&crowded(r#""setting":{"#), "past the limit of"),
        (&crowded(r#""repeats":[{"figures":{"#), "past the limit of"),
        (&garbage, "not a result"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        fs::write(folder.path().join("r.json"), text).unwrap();
        poolbench_in(&folder, "report r.json").expect(2, message);
    }
}

#[test]
fn counts_that_no_run_can_reach_do_not_wrap_around() {
    let folder = tempfile::tempdir().unwrap();
    poolbench_in(&folder, "run --engine sim --pool single --tasks 7 --repeat 2 --export r.json");
    let path = folder.path().join("r.json");
    let half = format!(r#""offered":{}"#, (1u64 << 63) + 7);
    fs::write(&path, fs::read_to_string(&path).unwrap().replace(r#""offered":7"#, &half)).unwrap();
    poolbench_in(&folder, "report r.json --gate 'lost == 0'").expect(1, &u64::MAX.to_string());
}
