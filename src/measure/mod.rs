//! What was measured: the recorder that both engines feed, the result, and its figures.

mod calls;
mod causes;
mod cells;
mod census;
mod check;
mod deadlock;
mod figures;
mod file;
mod finding;
mod gauge;
mod histogram;
mod load;
mod migration;
mod monitor;
mod parts;
mod periods;
mod recorder;
mod remedy;
mod results;
mod run;
mod saved;
mod search;
mod setting;
mod stopwatch;
mod tally;
mod timeline;
mod timing;

pub use calls::{CallCost, CallFailure, CallTally, CallTimes, FailureCounts};
pub use causes::Breakdown;
pub use census::Census;
pub use check::{Check, Condition, Measured};
pub use deadlock::{Claim, Deadlock, StuckTasks, describe_cycles};
pub use figures::Figures;
pub use file::{SavedEntry, SavedResults};
pub use finding::{Advice, Doubt, Finding, Rates, Seen, Supply, Symptom};
pub use gauge::{Gauge, Window};
pub use histogram::Fine;
pub use load::{LoadSetting, LoadShape, StageMark};
pub use monitor::{Monitor, Progress};
pub use parts::{Occupancy, PoolUse, ResourceUse, Threads};
pub use periods::{Period, Periods};
pub use recorder::Recorder;
pub use remedy::{NoRemedy, Remedy, Score};
pub use results::{Entry, Host, Point, Results, Sweep, label};
pub use run::{ClassTally, CounterTally, ListUse, Run, ShutdownTally};
pub use saved::Error as OpenError;
pub use search::{
    Bottleneck, Capacity, Goal, Intensity, Obstacle, Probe, ProbeFailure, Search, Tuned,
};
pub use setting::{PoolSetting, Setting, TaskMean};
pub use stopwatch::{Cause, Stopwatch};
pub use tally::{Counts, Tally, sum};
pub use timeline::{Interval, Timeline};
pub use timing::{Failures, Reading};
