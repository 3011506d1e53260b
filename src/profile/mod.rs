//! Flags and files to a plan.

pub mod spring;
pub mod trace;
