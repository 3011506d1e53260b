//! A pool's setting as code or configuration to paste.

use super::outline::Block;
use crate::measure::PoolSetting;
use crate::plan::Kind;
use crate::policy::Reject;

pub fn of(pool: &PoolSetting) -> Block {
    let [max, queue] = [pool.max, pool.queue].map(|size| size.unwrap_or(i32::MAX as u32));
    let core = pool.core;
    let (language, text) = match pool.kind {
        Kind::Spring => (
            "yaml",
            format!(
                "spring:\n  task:\n    execution:\n      pool:\n        core-size: {core}\n        \
                 max-size: {max}\n        queue-capacity: {queue}"
            ),
        ),
        Kind::Tomcat => (
            "yaml",
            format!(
                "server:\n  tomcat:\n    threads:\n      min-spare: {core}\n      max: {max}\n      \
                 max-queue-capacity: {}",
                if queue == 0 {
                    "1  # the least that Boot takes; 0 was measured".into()
                } else {
                    queue.to_string()
                }
            ),
        ),
        Kind::WorkStealing => ("java", format!("Executors.newWorkStealingPool({max});")),
        Kind::Rayon => {
            ("rust", format!("rayon::ThreadPoolBuilder::new().num_threads({max}).build()?;"))
        }
        Kind::TokioBlocking => (
            "rust",
            format!(
                "tokio::runtime::Builder::new_multi_thread().max_blocking_threads({max}).build()?;"
            ),
        ),
        Kind::Single | Kind::Fixed | Kind::Cached | Kind::Jdk => ("java", executor(pool, max)),
    };
    Block::Code { language, text }
}

fn executor(pool: &PoolSetting, max: u32) -> String {
    let queue = match pool.queue {
        None => "new LinkedBlockingQueue<>()".into(),
        Some(0) => "new SynchronousQueue<>()".into(),
        Some(size) => format!("new LinkedBlockingQueue<>({size})"),
    };
    let policy = match pool.reject {
        Reject::Abort => "new ThreadPoolExecutor.AbortPolicy()",
        Reject::CallerRuns => "new ThreadPoolExecutor.CallerRunsPolicy()",
        Reject::Discard => "new ThreadPoolExecutor.DiscardPolicy()",
        Reject::DiscardOldest => "new ThreadPoolExecutor.DiscardOldestPolicy()",
        Reject::Block => {
            "(task, pool) -> {\n        try { pool.getQueue().put(task); }\n        \
             catch (InterruptedException e) { throw new RejectedExecutionException(e); }\n    }"
        }
    };
    let (core, keep_alive) = (pool.core, pool.keep_alive.as_millis().ceil());
    format!(
        "new ThreadPoolExecutor({core}, {max}, {keep_alive}L, TimeUnit.MILLISECONDS,\n    {queue}, {policy});"
    )
}
