//! The names of the findings.

use serde::{Deserialize, Serialize};

/// In the order that reports list them: the likelier root causes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum FindingId {
    Deadlock,
    NoRecovery,
    MaxUnreachable,
    ThreadExplosion,
    ResourceBound,
    Throttled,
    CpuBound,
    Overloaded,
    CallerStall,
    ExpiredWork,
    LostAtShutdown,
    LostUpdates,
    WrongContext,
    Lagging,
}

impl FindingId {
    pub const ALL: [(Self, &str); 14] = [
        (Self::Deadlock, "deadlock"),
        (Self::NoRecovery, "no-recovery"),
        (Self::MaxUnreachable, "max-unreachable"),
        (Self::ThreadExplosion, "thread-explosion"),
        (Self::ResourceBound, "resource-bound"),
        (Self::Throttled, "throttled"),
        (Self::CpuBound, "cpu-bound"),
        (Self::Overloaded, "overloaded"),
        (Self::CallerStall, "caller-stall"),
        (Self::ExpiredWork, "expired-work"),
        (Self::LostAtShutdown, "lost-at-shutdown"),
        (Self::LostUpdates, "lost-updates"),
        (Self::WrongContext, "wrong-context"),
        (Self::Lagging, "lagging"),
    ];

    pub fn name(self) -> &'static str {
        Self::ALL[self as usize].1
    }
}
