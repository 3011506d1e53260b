//! `via = "redis"`: a producer pushes due tasks on to a list, and consumers pop and submit them.

use std::sync::Mutex;

use redis::{Connection, RedisResult, cmd, pipe};

use super::{EXPIRY_MS, Store};
use crate::live::pools::lock;
use crate::live::seat::Seat;
use crate::measure::{Fate, ListUse};
use crate::plan::limits;
use crate::policy::Phase;
use crate::workload::{Nanos, Task};

const BATCH: usize = 512;
/// How long a consumer blocks before it looks whether the run has stopped.
const BLOCK_SECONDS: f64 = 0.02;

impl Store {
    fn push(&self, tasks: &[Task]) -> Result<(), String> {
        let mut both = pipe();
        both.atomic().cmd("LPUSH").arg(&self.list);
        tasks.iter().for_each(|task| _ = both.arg(task.to_bytes().as_flattened()));
        both.cmd("PEXPIRE").arg(&self.list).arg(EXPIRY_MS);
        self.connections.call(|link| both.exec(link))
    }

    /// Blocks for one task, and takes any others that are there, up to `most` in all.
    fn pop(&self, link: &Mutex<Connection>, most: usize) -> Result<Vec<Task>, String> {
        let pop = |link: &mut Connection| -> RedisResult<Vec<Vec<u8>>> {
            if most > 1 && self.depth() > 1 {
                let ready: Vec<_> = cmd("RPOP").arg(&self.list).arg(most).query(link)?;
                if !ready.is_empty() {
                    return Ok(ready);
                }
            }
            let first: Option<(String, _)> =
                cmd("BRPOP").arg(&self.list).arg(BLOCK_SECONDS).query(link)?;
            Ok(first.into_iter().map(|(_, element)| element).collect())
        };
        let elements = pop(&mut lock(link)).map_err(|e| self.connections.server.explain(&e))?;
        let tasks = elements
            .iter()
            .map(|element| element.as_chunks().0.try_into().ok().map(Task::from_bytes));
        tasks.collect::<Option<_>>().ok_or_else(|| "another client wrote to our Redis list".into())
    }

    fn count(&self, now: Nanos, pushed: usize, popped: usize) {
        let mut depth = lock(&self.depth);
        let length = (depth.value() + pushed as u64).saturating_sub(popped as u64);
        depth.set(now, length);
    }
}

impl Seat {
    pub fn produce(&self) {
        let (Some(store), mut tasks) = (&self.shared.store, Vec::new()) else { return };
        while self.await_due(&mut tasks, BATCH) {
            store.count(self.now(), tasks.len(), 0);
            if let Err(fault) = store.push(&tasks) {
                return self.shared.fail(fault);
            }
            tasks.clear();
            while store.depth() >= limits::QUEUED as u64 && !self.is_interrupted() {
                self.park(self.now() + Nanos::millis(1));
            }
        }
    }

    /// A consumer stops with the pool, so a shutdown leaves the rest in the list.
    pub fn consume(&self) {
        let Some(store @ Store { consumer: Some(link), .. }) = &self.shared.store else { return };
        self.take_turns(|tasks, most| {
            self.shared.pools[0].crew.phase() == Phase::Running && {
                let popped = store.pop(link, most).map(|popped| tasks.extend(popped));
                store.count(self.now(), 0, tasks.len());
                popped.map_err(|fault| self.shared.fail(fault)).is_ok()
            }
        });
    }

    /// After the run: counts the tasks that are still in the list.
    pub fn abandon_list(&self, end: Nanos) -> Result<Option<ListUse>, String> {
        let Some(store @ Store { consumer: Some(link), .. }) = &self.shared.store else {
            return Ok(None);
        };
        let (seconds, peak) = lock(&store.depth).totals(end);
        let left = store.depth();
        while store.depth() > 0 && self.shared.fault.get().is_none() {
            let tasks = store.pop(link, 16 * BATCH)?;
            if tasks.is_empty() {
                return Err("tasks vanished from the Redis list: it was evicted or flushed".into());
            }
            store.count(end, 0, tasks.len());
            tasks.into_iter().for_each(|task| self.drop_task(task, Fate::Unsent));
        }
        Ok(Some(ListUse { peak, seconds, left }))
    }
}
