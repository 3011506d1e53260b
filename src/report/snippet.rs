//! A pool's setting as code or configuration to paste.

use super::document::Block;
use crate::measure::{PoolSetting, Tuned};
use crate::plan::{Snippet, SpringPool};
use crate::policy::Reject;

/// A class, since a lambda's parameters may not have the name of any variable around it.
/// A plain `put` would strand its task in a pool that has shut down or whose threads have left.
const BLOCK: &str = "new RejectedExecutionHandler() {
      @Override public void rejectedExecution(
          Runnable task, ThreadPoolExecutor pool) {
        if (pool.isShutdown())
          throw new RejectedExecutionException(\"shut down\");
        try {
          boolean queued, full;
          do {
            queued = pool.getQueue()
                .offer(task, 100, TimeUnit.MILLISECONDS);
            full = !pool.isShutdown()
                && pool.getPoolSize() >= pool.getMaximumPoolSize();
          } while (full && !queued);
          if (!full && (!queued || pool.remove(task))) pool.execute(task);
        } catch (InterruptedException e) {
          Thread.currentThread().interrupt();
          throw new RejectedExecutionException(e);
        }
      }
    }";

/// Spring Boot ignores a key that it does not know, so the YAML says which version each key needs.
pub fn of(Tuned { setting: pool, connections, stands_for, .. }: &Tuned) -> Block {
    let [max, queue] = [pool.max, pool.queue].map(|size| size.unwrap_or(i32::MAX as u32));
    let core = pool.core;
    let (language, text) = match pool.kind.row().snippet {
        Snippet::SpringYaml => (
            "yaml",
            format!(
                "spring:\n  task:\n    execution:\n      pool:  # since Spring Boot 2.1\n        \
                 core-size: {core}\n        max-size: {max}\n        queue-capacity: {queue}"
            ),
        ),
        Snippet::TomcatYaml => (
            "yaml",
            format!(
                "server:\n  tomcat:\n{}    threads:  # since Spring Boot 2.3\n      \
                 min-spare: {core}\n      max: {max}\n      max-queue-capacity: {}",
                connections
                    .map_or(String::new(), |limit| format!("    max-connections: {limit}\n")),
                if queue == 0 {
                    "1  # since 3.3, which ignores the 0 that was measured".into()
                } else {
                    format!("{queue}  # since 3.3")
                }
            ),
        ),
        Snippet::Line(language, before, after) => (language, format!("{before}{max}{after}")),
        Snippet::ThreadPoolExecutor => ("java", executor(pool, max)),
        Snippet::VirtualThreads => match stands_for {
            Some(spring_pool) => ("yaml", virtual_yaml(pool, *spring_pool)),
            None => ("java", virtual_threads(pool)),
        },
        Snippet::Tokio => ("rust", tokio(pool)),
    };
    Block::Code { language, text }
}

/// With dots, so that it can stand in one file with a snippet that has `spring:` too.
pub fn of_connections((key, size): &(String, u32)) -> Block {
    Block::Code { language: "yaml", text: format!("{key}: {size}") }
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
        Reject::DiscardOldest if pool.queue != Some(0) => {
            "new ThreadPoolExecutor.DiscardOldestPolicy()"
        }
        // Only older results have `discard-oldest` with a hand-off, and there it waited.
        Reject::DiscardOldest | Reject::Block => BLOCK,
    };
    let (core, keep_alive) = (pool.core, pool.keep_alive.as_millis().ceil());
    format!(
        "new ThreadPoolExecutor({core}, {max}, {keep_alive}L, TimeUnit.MILLISECONDS,\n    {queue},\n    {policy});"
    )
}

fn virtual_yaml(pool: &PoolSetting, spring_pool: SpringPool) -> String {
    let limit = match spring_pool {
        SpringPool::TaskExecutor => format!(
            "  task:\n    execution:\n      simple:\n        concurrency-limit: {}\n        \
             reject-tasks-when-limit-reached: {}  # since 3.5",
            pool.max.map_or(-1, i64::from),
            pool.reject == Reject::Abort
        ),
        SpringPool::Tomcat => {
            let max = pool.max.unwrap_or(i32::MAX as u32);
            format!("server:\n  tomcat:\n    max-connections: {max}")
        }
    };
    format!(
        "spring:\n  threads:\n    virtual:\n      \
         enabled: true  # since Spring Boot 3.2, on Java 21 or later\n{limit}"
    )
}

/// The tasks that it holds, under way or queued.
fn room(pool: &PoolSetting, max: u32) -> u32 {
    max.saturating_add(pool.queue.unwrap_or(u32::MAX)).min(i32::MAX as u32)
}

fn virtual_threads(pool: &PoolSetting) -> String {
    let Some(max) = pool.max else { return "Executors.newVirtualThreadPerTaskExecutor();".into() };
    let admit = match pool.reject {
        Reject::Block => "room.acquireUninterruptibly();",
        Reject::CallerRuns => "if (!room.tryAcquire()) { task.run(); return; }",
        Reject::Discard => "if (!room.tryAcquire()) return;",
        Reject::Abort | Reject::DiscardOldest => {
            "if (!room.tryAcquire())\n            throw new RejectedExecutionException(\"full\");"
        }
    };
    let room = room(pool, max);
    format!(
        "new Executor() {{
    final ExecutorService threads =
        Executors.newVirtualThreadPerTaskExecutor();
    final Semaphore running = new Semaphore({max}, true);
    final Semaphore room = new Semaphore({room}, true);
    @Override public void execute(Runnable task) {{
        {admit}
        threads.execute(() -> {{
            running.acquireUninterruptibly();
            try {{ task.run(); }}
            finally {{ running.release(); room.release(); }}
        }});
    }}
}};"
    )
}

fn tokio(pool: &PoolSetting) -> String {
    let runtime = format!(
        "let runtime = tokio::runtime::Builder::new_multi_thread()\n    .worker_threads({}).enable_all().build()?;",
        pool.core
    );
    let Some(max) = pool.max else { return runtime };
    let admit = match pool.reject {
        Reject::Block => "let place = room.clone().acquire_owned().await?;",
        Reject::CallerRuns => {
            "let Ok(place) = room.clone().try_acquire_owned() else {\n    task.await;\n    return Ok(());\n};"
        }
        Reject::Discard => {
            "let Ok(place) = room.clone().try_acquire_owned() else { return Ok(()) };"
        }
        Reject::Abort | Reject::DiscardOldest => "let place = room.clone().try_acquire_owned()?;",
    };
    let room = room(pool, max);
    format!(
        "{runtime}
let running = std::sync::Arc::new(tokio::sync::Semaphore::new({max}));
let room = std::sync::Arc::new(tokio::sync::Semaphore::new({room}));

// For each task, in an async fn that returns a Result:
{admit}
let running = running.clone();
runtime.spawn(async move {{
    let _held = (place, running.acquire().await);
    task.await
}});"
    )
}
