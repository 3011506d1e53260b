//! What was measured: the recorder that both engines feed, the result, and its figures.

mod deadlock;
mod ending;
mod figures;
mod histogram;
mod level;
mod recorder;
mod results;
mod run;
mod saved;
mod search;
mod setting;
mod tally;
mod timeline;
mod watch;
pub mod words;

pub use deadlock::describe_deadlock;
pub use ending::{Ending, Fate, Runner};
pub use figures::{Figures, Reading};
pub use histogram::{Coarse, Fine, Histogram};
pub use level::{Level, ResourceMeter, Window};
pub use recorder::Recorder;
pub use results::{Entry, FORMAT, Finding, Host, Point, PoolSetting, Results, Sweep, label};
pub use run::{ClassTally, CounterTally, ListUse, ResourceUse, Run, ShutdownTally, Threads};
pub use search::{Goal, Probe, Search, Tuned};
pub use setting::{Setting, StageMark, TaskMean};
pub use tally::{Counts, Tally, Timing};
pub use timeline::{Interval, Timeline};
pub use watch::{Progress, Watch};
