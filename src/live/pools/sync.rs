//! The sync types of our pools. `tests/model.rs` compiles the pools against a model checker's.

pub use std::sync::{Arc, Mutex, MutexGuard, atomic};
pub use std::thread;
