//! What `tune` prints can be pasted, and is the pool that it measured.

mod common;

use std::io::Write;
use std::process::Command;

use common::{has_tool, poolbench, poolbench_in};

/// It needs 12 threads.
const LOAD: &str = "--rate 100 --arrivals even --sleep 99ms --gate 'p99 < 100ms' --duration 10s";

fn snippet(printed: &str) -> &str {
    let block =
        printed.split("```").find(|part| part.starts_with("java") || part.starts_with("yaml"));
    &block.unwrap_or_else(|| panic!("there is no snippet: {printed}"))[4..]
}

fn java_for(pool: &str) -> String {
    snippet(&poolbench(&format!("tune {LOAD} --format markdown --pool {pool}")).stdout).into()
}

/// Compiles and runs these statements, which must end well.
fn run_java(body: &str) {
    let folder = tempfile::tempdir().unwrap();
    let class = format!(
        "import java.util.concurrent.*;
         class Main {{ public static void main(String[] args) throws Exception {{ {body} }} }}"
    );
    std::fs::write(folder.path().join("Main.java"), class).unwrap();
    for (tool, argument) in [("javac", "Main.java"), ("java", "Main")] {
        let mut command = Command::new(tool);
        let output = command.args(["-cp", ".", argument]).current_dir(&folder).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
}

#[test]
fn every_java_snippet_compiles_whatever_it_is_assigned_to() {
    if !has_tool("javac") {
        return;
    }
    let policies = ["abort", "caller-runs", "discard", "discard-oldest", "block"];
    let pools = policies.map(|policy| format!("fixed:reject={policy}"));
    let others = ["cached", "fixed:queue=unbounded", "work-stealing"].map(String::from);
    let mut body = String::new();
    for java in pools.iter().chain(&others).map(|pool| java_for(pool)) {
        for name in ["pool", "executor", "task", "e", "queued"] {
            body += &format!("{{ ExecutorService {name} = {java} }}\n");
        }
    }
    run_java(&body);
}

#[test]
fn the_block_handler_waits_for_room_and_refuses_at_shutdown() {
    if !has_tool("javac") {
        return;
    }
    let check = "
        pool.setThreadFactory(work -> { Thread t = new Thread(work); t.setDaemon(true); return t; });
        Semaphore gate = new Semaphore(0), done = new Semaphore(0);
        Runnable work = () -> { gate.acquireUninterruptibly(); done.release(); };
        int room = pool.getMaximumPoolSize() + pool.getQueue().remainingCapacity();
        for (int i = 0; i < room; i++) pool.execute(work);
        for (boolean stops : new boolean[] { false, true }) {
            FutureTask<Void> late = new FutureTask<>(() -> pool.execute(work), null);
            Thread submitter = new Thread(late);
            submitter.setDaemon(true);
            submitter.start();
            while (submitter.getState() != Thread.State.TIMED_WAITING) {
                if (late.isDone()) throw new Error(\"it did not wait\");
                Thread.yield();
            }
            if (stops) pool.shutdown(); else gate.release();
            try {
                late.get(1, TimeUnit.MINUTES);
                if (stops) throw new Error(\"it was let in after the shutdown\");
            } catch (ExecutionException e) {
                if (!stops || !(e.getCause() instanceof RejectedExecutionException)) throw e;
            }
        }
        gate.release(room);
        if (!done.tryAcquire(room + 1, 1, TimeUnit.MINUTES)) throw new Error(\"a task was lost\");";
    let pools = ["fixed:queue=2,reject=block", "cached:keep_alive=0,reject=block"];
    let block = |pool| format!("{{ ThreadPoolExecutor pool = {} {check} }}", java_for(pool));
    run_java(&pools.map(block).concat());
}

#[test]
fn discard_oldest_is_never_printed_with_a_hand_off() {
    for pool in ["jdk:core=2,", "cached:", "fixed:queue=0,"] {
        let args = format!("tune {LOAD} --format json --pool p={pool}reject=discard-oldest");
        let saved: serde_json::Value = serde_json::from_str(&poolbench(&args).stdout).unwrap();
        assert_eq!(saved["entries"][0]["pool"]["reject"], "abort", "{pool}");
        let outcome = poolbench(&args.replace("json", "table"));
        outcome.expect(0, "new SynchronousQueue<>(), new ThreadPoolExecutor.AbortPolicy()");
        outcome.expect(0, "measured with `abort`");
    }
    assert!(java_for("fixed:reject=discard-oldest").contains("DiscardOldestPolicy"));
}

#[test]
fn tomcats_snippet_reads_back_as_the_pool_that_was_measured() {
    for (connections, keys, is_raised) in [
        (5, "", true),
        (5, ",max=30,queue=3", true),
        (12, ",queue=unbounded", false),
        (500, ",core=0,queue=0", false),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let write = |text: &str| std::fs::write(folder.path().join("a.yml"), text).unwrap();
        let run = |args: &str| poolbench_in(&folder, &format!("{args} {LOAD} --engine sim"));
        let original = format!("server.tomcat.max-connections: {connections}\n");
        write(&original);
        let tune = format!("tune --pool p=tomcat:from=a.yml{keys} --format");
        let (measured, printed) =
            (run(&format!("{tune} csv")).rows(), run(&format!("{tune} markdown")));
        let yaml = snippet(&printed.stdout);
        assert_eq!(yaml.contains("max-connections"), is_raised, "{yaml}");
        write(&format!("{original}---{yaml}"));
        assert_eq!(run("run --pool p=tomcat:from=a.yml --format csv").rows(), measured, "{yaml}");
    }
}

/// An older JDK is no fault even in CI, so this says past the harness that it skips.
fn has_virtual_threads() -> bool {
    let printed = Command::new("javac").arg("-version").output().map(|output| output.stdout);
    let printed = String::from_utf8(printed.unwrap_or_default()).unwrap();
    let version = printed.split([' ', '.', '-', '\n']).find_map(|part| part.parse::<u32>().ok());
    if version < Some(21) {
        let line = "skipped the Java for virtual threads: it needs JDK 21 or later\n";
        std::io::stderr().write_all(line.as_bytes()).unwrap();
    }
    version >= Some(21)
}

#[test]
fn the_virtual_snippets_compile_and_keep_their_limits() {
    if !has_virtual_threads() {
        return;
    }
    let keys = [
        "max=unbounded --cpu 500us",
        "reject=caller-runs",
        "reject=discard",
        "reject=discard-oldest",
        "reject=block",
    ];
    let block = |keys| format!("{{ Executor task = {} }}", java_for(&format!("virtual:{keys}")));
    let check = "
        Semaphore begun = new Semaphore(0), gate = new Semaphore(0);
        Runnable work = () -> { begun.release(); gate.acquireUninterruptibly(); };
        for (int i = 0; i < 15; i++) pool.execute(work);
        try { pool.execute(work); throw new Error(\"it had room\"); } catch (RejectedExecutionException e) {}
        begun.acquire(12);
        if (begun.tryAcquire(100, TimeUnit.MILLISECONDS)) throw new Error(\"too many began\");
        gate.release(15);
        if (!begun.tryAcquire(3, 1, TimeUnit.MINUTES)) throw new Error(\"a task was lost\");";
    let pool = java_for("virtual:queue=3");
    run_java(&format!("{} Executor pool = {pool} {check}", keys.map(block).concat()));
}

#[test]
fn the_yaml_for_virtual_threads_reads_back_as_the_pool_that_was_measured() {
    for (kind, key) in [("spring", "concurrency-limit: 12"), ("tomcat", "max-connections: 12")] {
        let folder = tempfile::tempdir().unwrap();
        let write = |text: &str| std::fs::write(folder.path().join("a.yml"), text).unwrap();
        let run = |command: &str, format: &str| {
            let pool = format!("--pool p={kind}:from=a.yml --engine sim");
            poolbench_in(&folder, &format!("{command} {LOAD} {pool} --format {format}"))
        };
        write("spring.threads.virtual.enabled: true");
        let (measured, printed) = (run("tune", "csv").rows(), run("tune", "markdown"));
        write(snippet(&printed.expect(0, key).stdout));
        assert_eq!(run("run", "csv").rows(), measured);
    }
}

#[test]
fn yaml_names_the_version_of_spring_boot_that_its_keys_need() {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("a.yml"), "spring.threads.virtual.enabled: true").unwrap();
    for (pool, line) in [
        ("spring", "pool: # since Spring Boot 2.1"),
        ("tomcat", "threads: # since Spring Boot 2.3"),
        ("tomcat:queue=5", "max-queue-capacity: 5 # since 3.3"),
        ("tomcat:from=a.yml", "enabled: true # since Spring Boot 3.2"),
        ("spring:from=a.yml", "reject-tasks-when-limit-reached: false # since 3.5"),
    ] {
        poolbench_in(&folder, &format!("tune {LOAD} --pool {pool}")).expect(0, line);
    }
}

#[test]
fn a_connection_pool_gets_its_library_s_key_after_the_last_search() {
    for (written, key) in [
        ("hikari.maximum-pool-size", "hikari.maximum-pool-size"),
        ("druid.maxActive", "druid.max-active"),
    ] {
        let folder = tempfile::tempdir().unwrap();
        let profile = "resource.db.from = 'application.yml'
                       task.t.steps = [{ hold = 'db', steps = [{ sleep = '99ms' }] }]";
        std::fs::write(folder.path().join("p.toml"), profile).unwrap();
        let settings = format!("spring.datasource.{written}: 3");
        std::fs::write(folder.path().join("application.yml"), settings).unwrap();
        let tune = |more: &str| {
            let load = LOAD.replace("--sleep 99ms", "--pool tomcat --vary resource.db.permits");
            poolbench_in(&folder, &format!("tune p.toml {load} {more}"))
                .expect(0, "")
                .stdout
                .clone()
        };
        let line = format!("spring.datasource.{key}: 12\n");
        assert!(tune("").contains(&line) && !tune("").contains("min-spare"));
        let both = tune("--vary pool.max");
        let (searches, snippets) = both.split_once("To paste for tomcat").expect(&both);
        assert!(searches.contains("the least pool.max") && !searches.contains("min-spare"));
        assert!(snippets.contains(&line) && snippets.contains("max: 12"), "{both}");
    }
}
