//! Spring Boot files, through the command.

mod common;

/// Runs a pool named `p`, and gives the exit code with all that was printed.
fn run(pool: &str, format: &str, connections: &str) -> (i32, String) {
    let args = format!("run - --engine sim --duration 1s --format {format} --pool p={pool}");
    let mut command = common::command(&args);
    command.current_dir("tests/fixtures/spring").env("SHOP_CONNECTIONS", connections);
    let child = common::feed(&mut command, "[resource.db]\nfrom = 'application.yml'\n");
    let outcome = common::finish(child);
    (outcome.code, outcome.stdout + &outcome.stderr)
}

#[test]
fn both_kinds_of_file_give_the_same_pools() {
    for file in ["application.yml", "properties/application.properties"] {
        for (kind, more, row) in [
            ("spring", "", "p,spring,sim,4,16,100,"),
            ("spring", ",profile=prod", "p,spring,sim,4,64,100,"),
            ("spring", ",profile=eu+prod,queue=7", "p,spring,sim,4,64,7,"),
            ("tomcat", "", "p,tomcat,sim,10,50,inf,"),
        ] {
            let (_, csv) = run(&format!("{kind}:from={file}{more}"), "csv", "5");
            assert!(csv.contains(row), "{file}{more}: {csv}");
        }
    }
}

#[test]
fn output_gives_each_origin_and_no_password() {
    for format in ["table", "json"] {
        let (_, printed) = run("spring:from=application.yml,profile=prod", format, "5");
        for origin in ["application.yml:22", "variable SHOP_CONNECTIONS", "Boot's default"] {
            let words = Vec::from_iter(printed.split_whitespace());
            assert!(words.join(" ").contains(origin), "{origin}: {printed}");
        }
        assert!(!printed.contains("hunter2"));
    }
}

#[test]
fn a_value_that_does_not_bind_is_exit_2_and_is_not_quoted() {
    let (code, printed) = run("fixed", "table", "hunter2");
    assert_eq!(code, 2);
    assert!(printed.contains("application.yml:7") && !printed.contains("hunter2"), "{printed}");
}

fn folder_with(files: &[(&str, &str)]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, text).unwrap();
    }
    folder
}

#[test]
fn the_files_that_are_read_do_not_depend_on_where_poolbench_runs() {
    let folder = folder_with(&[
        ("application.properties", "server.tomcat.threads.max=50"),
        ("config/application-prod.properties", "server.tomcat.threads.min-spare=5"),
        ("config/below/empty", ""),
    ]);
    for (inside, way) in
        [("", "config/"), ("config", ""), ("config", "./"), ("config/below", "../")]
    {
        let pool = format!("tomcat:from={way}application-prod.properties");
        let args = format!("run --engine sim --tasks 1 --format csv --pool {pool}");
        let rows = common::poolbench_in(folder.path().join(inside), &args).rows();
        assert_eq!(rows[0].nums("core max"), [5.0, 50.0], "{inside} {way}");
    }
}

#[test]
fn max_connections_caps_the_threads_and_keeps_the_queue_from_filling() {
    let folder = folder_with(&[("a.properties", "server.tomcat.max-connections=20")]);
    for (keys, threads, rejected) in [
        ("", 20.0, 0.0),
        (",max=56", 20.0, 0.0),
        (",threads=56,queue=5", 20.0, 0.0),
        (",max=10,queue=10", 10.0, 0.0),
        (",max=10,queue=9", 10.0, 31.0),
    ] {
        let load = "--engine sim --rate 1000 --arrivals even --tasks 50 --warmup 0 --sleep 1s";
        let args = format!("run {load} --format csv --pool tomcat:from=a.properties{keys}");
        let rows = common::poolbench_in(&folder, &args).rows();
        assert_eq!(rows[0].nums("threads_peak rejected"), [threads, rejected], "{keys}");
    }
}

#[test]
fn files_that_set_nothing_for_the_pool_get_a_note() {
    let folder = folder_with(&[("a.properties", "server.port=80")]);
    let args = "run --engine sim --tasks 1 --format csv --pool tomcat:from=a.properties";
    common::poolbench_in(&folder, args).expect(0, "set nothing for this pool");
}

#[test]
fn tomcats_graceful_shutdown_drops_its_queue() {
    let folder = folder_with(&[("a.properties", "server.tomcat.threads.max=10")]);
    let load = "--engine sim --tasks 50 --sleep 1s --set load.shutdown_at=500ms";
    let args = format!("run {load} --format csv --pool tomcat:from=a.properties");
    let rows = common::poolbench_in(&folder, &args).rows();
    assert_eq!(rows[0].nums("completed abandoned"), [10.0, 40.0]);
}

const VIRTUAL: &str = "spring.threads.virtual.enabled=true\n";

#[test]
fn virtual_threads_give_a_virtual_pool() {
    let limit = "spring.task.execution.simple.concurrency-limit=100\n";
    let rejects =
        format!("{limit}spring.task.execution.simple.reject-tasks-when-limit-reached=true");
    for (kind, text, keys, expected) in [
        ("spring", "", "", [8.0, 50_000.0, 0.0]),
        ("spring", limit, ",threads=2", [2.0, 100.0, 0.0]),
        ("spring", &rejects, "", [8.0, 100.0, 49_900.0]),
        ("tomcat", "", "", [8.0, 8192.0, 0.0]),
        ("tomcat", "server.tomcat.max-connections=5", "", [8.0, 5.0, 0.0]),
        ("tomcat", "", ",max=9000", [8.0, 9000.0, 0.0]),
    ] {
        let folder = folder_with(&[("a.properties", &format!("{VIRTUAL}{text}"))]);
        let pool = format!("p={kind}:from=a.properties{keys}");
        let args = format!("run --engine sim --tasks 50000 --sleep 5s --pool {pool} --format");
        let rows = common::poolbench_in(&folder, &format!("{args} csv")).rows();
        assert_eq!(rows[0].text("kind"), "virtual");
        assert_eq!(rows[0].nums("threads_peak tasks_peak rejected"), expected, "{pool} {text}");

        let saved = common::poolbench_in(&folder, &format!("{args} json")).stdout;
        let saved: serde_json::Value = serde_json::from_str(&saved).unwrap();
        assert_eq!(common::run_profile(&toml::to_string(&saved["profile"]).unwrap(), ""), rows);
    }
}

#[test]
fn a_key_for_platform_threads_is_refused_when_virtual_threads_are_on() {
    let folder = folder_with(&[("a.properties", VIRTUAL)]);
    common::poolbench_in(&folder, "run --engine sim --pool spring:from=a.properties,core=4")
        .expect(2, "turn virtual threads on");
}

#[test]
fn virtual_reads_the_task_executor_as_if_virtual_threads_were_on() {
    let folder =
        folder_with(&[("a.properties", "spring.task.execution.simple.concurrency-limit=7")]);
    let args = "run --engine sim --tasks 20 --format csv --pool virtual:from=a.properties";
    assert_eq!(common::poolbench_in(&folder, args).rows()[0].num("tasks_peak"), 7.0);
}
