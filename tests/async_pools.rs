//! Tasks that give up their thread, on `virtual` and `tokio`.

mod common;

use common::{Row, assert_near, poolbench_with, run_profile, simulate};

/// With two threads, on each kind and each engine.
fn on_all(profile: &str, keys: &str, args: &str, check: impl Fn(&Row)) {
    for engine in ["sim", "live"] {
        let pools = format!("--pool virtual:2,{keys} --pool tokio:2,{keys}");
        for row in run_profile(profile, &format!("--engine {engine} {pools} {args}")) {
            println!("{row:?}");
            check(&row);
        }
    }
}

#[test]
fn sleeping_tasks_need_no_thread() {
    let row = &simulate("--pool virtual --tasks 50000 --sleep 5s")[0];
    assert_eq!(row.nums("completed tasks_peak threads_peak"), [50_000.0, 50_000.0, 8.0]);
    assert!(row.num("latency_max_ms") < 5_001.0 && row.text("findings").is_empty());
    on_all("", "", "--tasks 500 --sleep 1h --drain 2s", |row| {
        assert_eq!(row.nums("abandoned tasks_peak threads_peak"), [500.0, 500.0, 2.0]);
    });
}

#[test]
fn tasks_that_wait_for_permits_or_children_need_none_either() {
    let profile = "resource.db.permits = 1
        task.parent.steps = [{ hold = 'db', steps = [{ submit = 'child', count = 3, wait = true }] }]
        task.child = { weight = 0, sleep = '1ms' }";
    on_all(profile, "", "--tasks 20", |row| assert_eq!(row.num("completed"), 20.0));
}

#[test]
fn a_pinned_task_keeps_its_thread_and_so_does_one_that_computes() {
    for steps in ["[{ pinned = [{ sleep = '1h' }] }]", "[{ cpu = '1h' }]"] {
        on_all(&format!("task.a.steps = {steps}"), "", "--tasks 5 --drain 1s", |row| {
            assert_eq!(row.nums("abandoned tasks_peak"), [5.0, 2.0]);
        });
    }
}

#[test]
fn a_task_past_max_waits_in_the_queue_or_is_turned_away() {
    on_all("", "max=3,queue=2", "--tasks 8 --sleep 400ms", |row| {
        assert_eq!(row.nums("completed rejected tasks_peak"), [5.0, 3.0, 3.0]);
        assert!(row.num("wait_max_ms") >= 400.0);
    });
    on_all("", "max=3,queue=0,reject=block", "--tasks 8 --sleep 100ms", |row| {
        assert_eq!(row.num("completed"), 8.0);
    });
}

#[test]
fn a_child_that_is_turned_back_runs_in_its_parent_and_still_gives_up_the_thread() {
    let profile = "task.parent.steps = [{ sleep = '300ms' }, { submit = 'child' }]
        task.child = { weight = 0, sleep = '1h' }";
    on_all(profile, "max=4,queue=0,reject=caller-runs", "--tasks 4 --drain 2s", |row| {
        assert_eq!(row.nums("abandoned children_lost tasks_peak"), [4.0, 4.0, 8.0]);
    });
}

#[test]
fn a_shutdown_reaches_tasks_that_have_no_thread() {
    let args = "--tasks 50 --sleep 1h --set load.shutdown_at=500ms";
    for keys in ["shutdown=now", "await=100ms"] {
        on_all("", keys, args, |row| assert_eq!(row.num("abandoned"), 50.0));
    }
    let args = "--tasks 6 --sleep 1s --set load.shutdown_at=500ms";
    on_all("", "max=4,shutdown=finish", args, |row| {
        assert_eq!(row.nums("completed abandoned"), [4.0, 2.0]);
    });
}

#[test]
fn pinned_waiters_deadlock_a_holder_that_needs_a_thread() {
    let profile = "resource.db.permits = 1
        task.holder.steps = [{ hold = 'db', steps = [{ submit = 'waiter', count = 2 }, { sleep = '500ms' }] }]
        task.waiter = { weight = 0, steps = [{ sleep = '50ms' }, { pinned = [{ hold = 'db' }] }] }";
    on_all(profile, "", "--tasks 1", |row| assert!(row.has("deadlock")));
    poolbench_with(profile, "run - --engine sim --pool v=virtual:2 --tasks 1")
        .expect(0, "holds `db` and waits for a worker of `v`");
    let spare = run_profile(profile, "--engine sim --pool virtual:3 --tasks 1");
    assert_eq!(spare[0].nums("completed children_lost"), [1.0, 0.0]);
}

#[test]
fn a_permit_handed_to_a_task_with_no_thread_is_a_deadlock_too() {
    let profile = "resource.db.permits = 1
        side_pool.side.kind = 'single'
        task.holder = { on = 'side', steps = [{ hold = 'db', steps = [{ submit = 'first' },
            { sleep = '300ms' }, { submit = 'pinned', count = 2 }, { sleep = '300ms' }] }] }
        task.first = { weight = 0, steps = [{ hold = 'db' }] }
        task.pinned = { weight = 0, steps = [{ pinned = [{ hold = 'db' }] }] }";
    for fair in [true, false] {
        let args = format!("--tasks 1 --set resource.db.fair={fair}");
        on_all(profile, "", &args, |row| assert!(row.has("deadlock")));
    }
}

#[test]
fn parents_that_take_every_place_deadlock_their_children() {
    let profile = "task.parent.steps = [{ sleep = '300ms' }, { submit = 'child', wait = true }]
        task.child = { weight = 0, sleep = '1ms' }";
    on_all(profile, "max=3", "--tasks 3", |row| assert!(row.has("deadlock")));
    on_all(profile, "max=4", "--tasks 3", |row| assert_eq!(row.num("completed"), 3.0));
}

#[test]
fn a_long_sleep_without_a_thread_is_no_deadlock() {
    let profile = "resource.db.permits = 1
        task.a.steps = [{ hold = 'db', steps = [{ sleep = '700ms' }] }]";
    on_all(profile, "", "--tasks 2", |row| assert_eq!(row.num("completed"), 2.0));
}

#[test]
fn a_pinned_sleep_does_not_wait_on_one_that_has_no_thread() {
    let profile = "resource.db = { permits = 9, serves = 9 }
        task.a.steps = [{ submit = 'b', count = 2 }, { hold = 'db', steps = [{ sleep = '200ms' }] }]
        task.b = { weight = 0, steps = [{ pinned = [{ hold = 'db', steps = [{ sleep = '400ms' }] }] }] }";
    on_all(profile, "", "--tasks 1", |row| {
        assert_eq!(row.nums("completed children_lost"), [1.0, 0.0]);
    });
}

#[test]
fn waiting_for_a_thread_after_a_wake_up_is_service() {
    let profile = "task.a.steps = [{ submit = 'b' }, { sleep = '50ms' }]
        task.b = { weight = 0, steps = [{ pinned = [{ sleep = '200ms' }] }] }";
    let row = &run_profile(profile, "--engine sim --pool virtual:1 --tasks 1")[0];
    assert_near(row.num("service_max_ms"), 200.0, 0.001);
}

#[test]
fn a_virtual_thread_inherits_from_its_submitter_and_a_tokio_worker_from_nobody() {
    on_all("", "context=inherit", "--tasks 9 --sleep 1ms", |row| {
        assert_eq!(row.num("context_errors"), if row.text("kind") == "tokio" { 9.0 } else { 0.0 });
    });
}

#[test]
fn poolbenchs_own_limit_on_tasks_under_way_does_not_pass_for_the_pools() {
    let row = &simulate("--pool virtual --tasks 2100000 --sleep 1s")[0];
    assert!(row.num("tasks_peak") == 2e6 && row.has("overloaded"), "{row:?}");
}

#[test]
fn a_wait_for_a_permit_ends_at_its_deadline_though_the_task_has_no_thread() {
    let profile = "resource.db = { permits = 1, timeout = '600ms' }
        task.holder.steps = [{ hold = 'db', steps = [{ submit = 'waiter' }, { sleep = '200ms' },
            { submit = 'pinned', count = 2 }, { sleep = '200ms' }] }]
        task.waiter = { weight = 0, steps = [{ hold = 'db' }] }
        task.pinned = { weight = 0, steps = [{ pinned = [{ sleep = '1500ms' }] }] }";
    for engine in ["sim", "live"] {
        let rows = run_profile(profile, &format!("--engine {engine} --pool virtual:2 --tasks 1"));
        assert_eq!(rows[0].nums("completed children_lost"), [1.0, 1.0], "{engine}");
    }
}

#[test]
fn findings_name_the_pinning_or_the_resource_that_is_the_limit() {
    let profile = "load = { rate = 300, duration = '30s' }
        resource.db = { permits = 10, timeout = '250ms' }
        task.query = { weight = 97, steps = [{ hold = 'db', steps = [{ sleep = '10ms' }] }] }
        task.legacy = { weight = 3, steps = [{ pinned = [{ sleep = '300ms' }] }] }";
    let pinned = poolbench_with(profile, "run - --engine sim --pool virtual:4");
    assert!(!pinned.expect(0, "pinned, resource-bound").stdout.contains("will not help"));
    common::poolbench("run connection-stampede --pool virtual:max=20,queue=50")
        .expect(0, "--set resource.db.permits=");
}

#[test]
fn a_queue_without_a_max_gets_a_note() {
    let note = "queue` matters only with a `max`";
    let run =
        |args: &str| common::poolbench(&format!("run bursty --engine sim --no-remedy {args}"));
    run("--set pool.kind=virtual").expect(0, note);
    run("--pool tokio:queue=5").expect(0, note);
    assert!(
        !run("--pool tokio:max=9,queue=5 --pool virtual").expect(0, "").stdout.contains("Note")
    );
}
