//! Runs plans: repeats, sweeps, and the searches behind `tune` and `capacity`.

mod capacity;
mod estimate;
mod lab;
mod sweep;
mod trial;
mod tune;

pub use capacity::capacity;
pub use estimate::wall_time;
pub use lab::{Job, Lab};
pub use sweep::{Axis, Grid, Shard};
pub use trial::{Found, Quest};
pub use tune::tune;
