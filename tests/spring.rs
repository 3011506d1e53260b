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
            assert!(printed.contains(origin), "{origin}: {printed}");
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
