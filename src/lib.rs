//! The library behind the `poolbench` command. The command is the interface; this is not a stable API.
//!
//! Data flows one way: flags and files, a plan, an engine, a result, a verdict, a report.
//! `docs/architecture.md` has the map.

pub mod live;
pub mod measure;
pub mod plan;
pub mod policy;
pub mod profile;
pub mod sim;
mod spelling;
pub mod workload;
