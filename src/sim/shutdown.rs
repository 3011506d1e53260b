//! Moves simulated pools on to their shutdown states, and ends the waits that a state ends.

use super::interpreter::Interpreter;
use super::scheduler::{Actor, Location, State};
use crate::policy::{Fate, PoolId, PoolState};
use crate::workload::Exit;

pub fn shut_down(run: &mut Interpreter, id: PoolId, pool_state: PoolState) {
    run.pools.all[id].pool_state = pool_state;
    run.submitters.is_consuming = run.pools.all[PoolId::CANDIDATE].pool_state.consumes_list();
    for (task, refusal) in run.pools.all[id].shut_down(&mut run.scheduler) {
        run.drop_task(task, Fate::Refused(refusal));
    }
    if pool_state.drops_queue() {
        drop_queue(run, id);
    }
    interrupt(run, pool_state, |pool| pool == Some(id));
}

/// The run ends now, and so does every task that is in a pool.
pub fn halt(run: &mut Interpreter, is_stuck: bool) {
    run.pools.census.stop(run.scheduler.now);
    run.submitters.caller.run_ended(run.scheduler.now, is_stuck);
    run.recorder.load_ends(run.submitters.caller.end());
    run.pools.all.iter_mut().for_each(|pool| pool.pool_state = PoolState::Halted);
    interrupt(run, PoolState::Halted, |_| true);
    PoolId::all(run.pools.all.len()).for_each(|pool| drop_queue(run, pool));
}

fn drop_queue(run: &mut Interpreter, pool: PoolId) {
    for task in run.pools.all[pool].take_queue() {
        run.drop_task(task, Fate::LeftQueued);
    }
}

fn interrupt(run: &mut Interpreter, new: PoolState, is_chosen: impl Fn(Option<PoolId>) -> bool) {
    let (mut cut, mut carriers) = (Vec::new(), Vec::new());
    let threads = run.scheduler.threads.iter_mut().enumerate();
    for (id, thread) in threads.filter(|(_, it)| it.state != State::Ended && is_chosen(it.pool)) {
        thread.pool_state = new;
        cut.push(thread.task.map_or(Actor::Thread(id), Actor::Task));
        carriers.extend(thread.is_carrier.then_some(id));
    }
    let suspended = run.scheduler.suspended().filter(|(_, pool)| is_chosen(Some(*pool)));
    cut.extend(suspended.map(|(id, _)| Actor::Task(id)));
    cut.retain(|&actor| match *run.scheduler.state(actor) {
        State::Idle | State::Runnable { .. } => false,
        State::Computing { .. } | State::Ready | State::Overdue => new == PoolState::Halted,
        _ => new.ends_waits(),
    });
    // All leave their lines first, so that none is handed what another gives up.
    let unsent: Vec<_> = cut.iter().filter_map(|&it| run.end_wait(it, Exit::Interrupted)).collect();
    unsent.into_iter().for_each(|task| run.drop_task(task, Fate::Unsent));
    for actor in cut {
        match run.scheduler.location_of(actor) {
            Location::Thread(thread) => run.run(thread),
            Location::Suspended(_) => run.scheduler.wake(actor),
        }
    }
    // A halt takes no time, so the carriers that these tasks wake do not wait to be woken.
    loop {
        run.pools.queue_woken(&mut run.scheduler, None);
        let is_waking = |&&id: &&usize| run.scheduler.threads[id].state == State::Ready;
        let Some(&carrier) = carriers.iter().find(is_waking).filter(|_| new == PoolState::Halted)
        else {
            return;
        };
        run.scheduler.cancel(Actor::Thread(carrier));
        run.run(carrier);
    }
}
