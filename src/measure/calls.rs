//! What one call cost and how it failed. Nothing here can hold a command, a URL or a header.

use std::cmp::Reverse;
use std::fmt;

use serde::{Deserialize, Serialize};

use super::histogram::Fine;
use super::tally::{add, sum};
use crate::workload::{Call, CallKind, Distribution, Nanos, Step};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct CallTally {
    pub name: String,
    pub kind: CallKind,
    /// These two are of the calls that were timed, which at high rates is a sample.
    pub succeeded: CallCost,
    pub failed: CallCost,
    pub failures: FailureCounts,
    /// These two cover the whole run.
    pub connections: u64,
    pub never_returned: u64,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct CallCost {
    pub cpu: Fine,
    pub blocked: Fine,
}

#[derive(Clone, Copy, Debug)]
pub struct CallTimes {
    /// A command's includes its children's, so it can be more than the time that passed.
    pub cpu: Nanos,
    pub blocked: Nanos,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
pub enum CallFailure {
    #[error("exit code {0}{hint}", hint = if *.0 == 127 { ": command not found" } else { "" })]
    Exit(i32),
    #[error("signal {0}")]
    Signal(i32),
    #[error("status {0}")]
    Status(u16),
    #[error("connection refused")]
    Refused,
    #[error("connection reset")]
    Reset,
    #[error("host not found")]
    UnknownHost,
    #[error("untrusted certificate")]
    Certificate,
    #[error("TLS error")]
    Tls,
    #[error("not HTTP")]
    Malformed,
    #[error("{}", std::io::Error::from_raw_os_error(*.0))]
    System(i32),
    #[error("error")]
    Error,
    #[error("panic")]
    Panic,
    #[error("timeout")]
    Timeout,
}

/// How often each kind came, the commonest first.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct FailureCounts(Vec<(CallFailure, u64)>);

impl FailureCounts {
    const SHOWN: usize = 5;

    pub fn add(&mut self, failure: CallFailure, count: u64) {
        match self.0.iter_mut().find(|(kind, _)| *kind == failure) {
            Some((_, total)) => *total = total.saturating_add(count),
            None => self.0.push((failure, count)),
        }
        self.0.sort_by_key(|(_, count)| Reverse(*count));
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn has(&self, failure: CallFailure) -> bool {
        self.0.iter().any(|(kind, _)| *kind == failure)
    }

    pub fn total(&self) -> u64 {
        sum(self.0.iter().map(|(_, count)| *count))
    }
}

impl fmt::Display for FailureCounts {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let (shown, rest) = self.0.split_at(self.0.len().min(Self::SHOWN));
        let rest = rest.iter().map(|(_, count)| *count).reduce(u64::saturating_add);
        let kinds = shown.iter().map(|(kind, count)| format!("{kind} ({count})"));
        let kinds = kinds.chain(rest.map(|count| format!("other kinds ({count})")));
        f.write_str(&Vec::from_iter(kinds).join(", "))
    }
}

impl CallCost {
    fn merge(&mut self, other: &Self) {
        self.cpu.merge(&other.cpu);
        self.blocked.merge(&other.blocked);
    }
}

impl CallTally {
    pub(super) fn of(Call { name, kind }: &Call) -> Self {
        let (succeeded, failed, failures, connections, never_returned) = <_>::default();
        let (name, kind) = (name.clone(), *kind);
        Self { name, kind, succeeded, failed, failures, connections, never_returned }
    }

    pub(super) fn add(&mut self, times: Option<CallTimes>, failure: Option<CallFailure>) {
        if let Some(CallTimes { cpu, blocked }) = times {
            let cost = if failure.is_some() { &mut self.failed } else { &mut self.succeeded };
            cost.cpu.record(cpu);
            cost.blocked.record(blocked);
        }
        failure.into_iter().for_each(|failure| self.failures.add(failure, 1));
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.succeeded.merge(&other.succeeded);
        self.failed.merge(&other.failed);
        other.failures.0.iter().for_each(|&(kind, count)| self.failures.add(kind, count));
        add(&mut self.connections, other.connections);
        add(&mut self.never_returned, other.never_returned);
    }

    pub(super) fn pack(&mut self) {
        for CallCost { cpu, blocked } in [&mut self.succeeded, &mut self.failed] {
            cpu.pack();
            blocked.pack();
        }
    }

    /// Whether they failed or not; none if no call was timed.
    pub fn mean(&self) -> Option<CallTimes> {
        let mut all = self.succeeded.clone();
        all.merge(&self.failed);
        Some(CallTimes { cpu: all.cpu.mean()?, blocked: all.blocked.mean()? })
    }

    /// Steps that cost what it did on average.
    pub fn mean_steps(&self) -> Vec<Step> {
        let times = self.mean().map(|mean| [mean.cpu, mean.blocked]).unwrap_or_default();
        let [cpu, blocked] = times.map(Distribution::fixed);
        let steps = vec![Step::Cpu(cpu), Step::Sleep(blocked)];
        if self.kind == CallKind::Function { vec![Step::Pinned { steps }] } else { steps }
    }
}
