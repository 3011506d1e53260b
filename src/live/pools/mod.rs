//! The pools on real threads: our two, and the libraries'.

mod foreign;
mod stealing;
mod sync;
mod thread_pool;
mod waiter;

pub use foreign::{Backlog, Rayon, Tokio};
pub use stealing::{Local, Pushed, StealingPool};
pub use thread_pool::ThreadPool;
pub use waiter::{Waiter, lock};
