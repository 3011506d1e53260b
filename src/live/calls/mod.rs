//! Real work: what each call of one run does, and all that must be taken down after it.

mod bindings;
mod command;
mod endpoint;
mod functions;
mod http;
mod processes;
mod socket;
mod transport;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

pub use bindings::{Action, Bindings, CallFuture, Ended, outcome};
pub use endpoint::Endpoint;
pub use functions::CallTracker;
use functions::{Entered, Functions};
pub use processes::kill_commands;
pub use socket::{Interrupt, SocketWait};
use tokio::runtime::{Builder, Handle, Runtime};

use super::backend::lock;
use super::error::{Error, OPENING_CALLS};
use crate::measure::{CallFailure, CallTally, FailureCounts};
use crate::plan::limits;
use crate::workload::{CallKind, Nanos, Workload};

const TIMEOUT: Nanos = Nanos::secs(60);
/// For killed commands to be reaped.
const REAPING: Nanos = Nanos::secs(1);

pub struct Calls {
    all: Vec<Bound>,
    pub timeout: Nanos,
    pub functions: Functions,
    /// Wakes the calls that wait for a socket, a timer or a command. It runs none of them.
    reactor: Option<(Handle, Mutex<Option<Runtime>>)>,
    commands_cpu: Arc<AtomicU64>,
}

struct Bound {
    name: String,
    action: Action,
    connections: Arc<http::Connections>,
    /// How many of the opening calls have begun, and how those have failed.
    begun: AtomicU64,
    failures: Mutex<FailureCounts>,
}

pub enum Work<'a> {
    Function(&'a (dyn Fn(u64) -> bool + Send + Sync)),
    /// Nothing happens until it is polled.
    Future(CallFuture),
}

impl Work<'_> {
    /// Were tokio to ration its polls, a pinned task would never be given the next.
    fn future(future: impl Future<Output = Ended> + Send + 'static) -> Self {
        Self::Future(Box::pin(tokio::task::unconstrained(future)))
    }
}

impl Calls {
    pub fn open(workload: &Workload, bindings: &Bindings) -> Result<Self, Error> {
        let bind = |name: &String| {
            let (connections, begun, failures) = <_>::default();
            let action = bindings.calls[name].clone();
            Bound { name: name.clone(), action, connections, begun, failures }
        };
        let reactor =
            workload.calls.iter().any(|call| call.kind != CallKind::Function).then(|| {
                let mut builder = Builder::new_multi_thread();
                builder.worker_threads(1).max_blocking_threads(limits::THREADS as usize);
                builder.thread_name("reactor").enable_all().build()
            });
        let reactor = reactor.transpose().map_err(|error| Error::ThreadRefused(error.into()))?;
        if !workload.calls.is_empty() {
            functions::quieten_panics();
        }
        Ok(Self {
            all: workload.calls.iter().map(|call| bind(&call.name)).collect(),
            timeout: bindings.timeout.unwrap_or(TIMEOUT),
            functions: Functions::new(bindings.has_panicked.clone()),
            reactor: reactor.map(|it| (it.handle().clone(), Mutex::new(Some(it)))),
            commands_cpu: Arc::default(),
        })
    }

    pub fn action(&self, call: usize) -> &Action {
        &self.all[call].action
    }

    pub fn reactor(&self) -> Option<&Handle> {
        self.reactor.as_ref().map(|(handle, _)| handle)
    }

    /// With `keeps_thread`, a request may leave a [`SocketWait`] when it is polled.
    pub fn start(&self, call: usize, number: u64, keeps_thread: bool) -> Work<'_> {
        let Bound { action, connections, .. } = &self.all[call];
        match action {
            Action::Function(function) => Work::Function(&**function),
            Action::Async(function) => {
                let function = function.clone();
                Work::future(async move { outcome(function(number).await).into() })
            }
            Action::Command(text) => Work::future(command::run(
                text.clone(),
                number,
                self.timeout,
                self.commands_cpu.clone(),
            )),
            Action::Request(endpoint) => {
                let (endpoint, connections) = (endpoint.clone(), connections.clone());
                Work::future(async move {
                    connections.request(&endpoint, number, keeps_thread).await.into()
                })
            }
        }
    }

    /// How long a call may be pending. A command times itself out, and is then waited for.
    pub fn longest_wait(&self, call: usize) -> Nanos {
        match self.action(call) {
            Action::Command(_) => self.timeout + REAPING,
            _ => self.timeout,
        }
    }

    pub fn has_opened(&self, call: usize) -> bool {
        self.all[call].begun.load(Ordering::Relaxed) == OPENING_CALLS
    }

    /// Asked as a call begins. The first to end would not do, since failures are often quicker.
    pub fn is_opening(&self, call: usize) -> bool {
        let count = |begun| (begun < OPENING_CALLS).then_some(begun + 1);
        self.all[call].begun.fetch_update(Ordering::Relaxed, Ordering::Relaxed, count).is_ok()
    }

    /// Gives the error that ends the run, once all the opening calls have failed.
    pub fn opening_failed(&self, call: usize, failure: CallFailure) -> Option<Error> {
        let (name, mut failures) = (&self.all[call].name, lock(&self.all[call].failures));
        failures.add(failure, 1);
        (failures.total() == OPENING_CALLS)
            .then(|| Error::CallsFail(name.clone(), failures.clone()))
    }

    /// Fails a run that made too few calls to be stopped, if each failed without being waited out.
    pub fn check_any_worked(&self) -> Result<(), Error> {
        let begun = |call: &Bound| call.begun.load(Ordering::Relaxed);
        let always_failed = |call: &Bound| {
            let failures = lock(&call.failures);
            failures.total() == begun(call) && !failures.has(CallFailure::Timeout)
        };
        match self.all.iter().find(|call| begun(call) > 0) {
            Some(call) if self.all.iter().all(always_failed) => {
                Err(Error::EveryCallFailed(call.name.clone(), lock(&call.failures).clone()))
            }
            _ => Ok(()),
        }
    }

    /// Of those that have ended.
    pub fn commands_cpu(&self) -> Nanos {
        Nanos(self.commands_cpu.load(Ordering::Relaxed))
    }

    /// Leaves no process and no connection, even if threads of the run are stuck.
    pub fn close(&self) {
        if self.all.iter().any(|call| matches!(call.action, Action::Command(_))) {
            drop(kill_commands());
        }
        self.all.iter().for_each(|call| call.connections.close());
        if let Some(runtime) = self.reactor.as_ref().and_then(|(_, runtime)| lock(runtime).take()) {
            // A lookup of a name that hangs is left behind.
            runtime.shutdown_timeout(REAPING.into());
        }
    }

    /// Adds what no recorder has seen.
    pub fn report(&self, stuck: &[Entered], tallies: &mut [CallTally]) {
        for (call, tally) in self.all.iter().zip(&mut *tallies) {
            tally.connections = call.connections.opened();
        }
        stuck.iter().for_each(|entered| tallies[entered.call].never_returned += 1);
    }
}
