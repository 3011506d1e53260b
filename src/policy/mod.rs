//! Pure decisions, with no clock and no threads: admit, grow, retire, reject; permits; deadlock.
//! Each engine names its threads with a type `W` of its own, and carries the decisions out.

mod context;
mod deadlock;
mod executor;
mod joins;
mod permits;
mod phase;
mod rules;
mod shared_clock;

pub use context::{Context, Propagation};
pub use deadlock::{Blocked, Cause, Holding, cycle};
pub use executor::{Admission, Assignment, Executor, Refusal, Return};
pub use joins::Joins;
pub use permits::Permits;
pub use phase::Phase;
pub use rules::{Growth, Order, Reject, Rules, UNBOUNDED};
pub use shared_clock::SharedClock;
