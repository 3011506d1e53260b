//! Parents waiting for their children.

use slab::Slab;

use super::shutdown::PoolState;
use crate::workload::{Exit, Ticket};

#[derive(Debug)]
struct Join<W> {
    /// Until it has been woken or has left.
    parent: Option<W>,
    /// The slot stays until the last child has ended too.
    has_left: bool,
    unfinished: u32,
    failed: bool,
}

/// All the joins of a run, in however many tables.
pub trait OpenJoins {
    /// How many children the parent still waits for.
    fn awaited(&self, ticket: Ticket) -> u32;
}

#[derive(Debug)]
pub struct Joins<W>(Slab<Join<W>>);

impl<W> Default for Joins<W> {
    fn default() -> Self {
        Self(Slab::new())
    }
}

impl<W> Joins<W> {
    pub fn open(&mut self, parent: W, unfinished: u32) -> Ticket {
        Ticket::new(self.0.insert(Join {
            parent: Some(parent),
            has_left: false,
            unfinished,
            failed: false,
        }))
    }

    /// How the parent's wait ends, if it ends now. The parent has then left the join.
    pub fn settle(
        &mut self,
        ticket: Ticket,
        pool_state: PoolState,
        is_late: bool,
    ) -> Option<Result<(), Exit>> {
        let join = &mut self.0[ticket.slot()];
        let outcome = if join.unfinished == 0 && !join.failed {
            Ok(())
        } else if pool_state.ends_waits() {
            Err(Exit::Interrupted)
        } else if join.failed || is_late {
            Err(Exit::Failed)
        } else {
            return None;
        };
        (join.parent, join.has_left) = (None, true);
        self.free_if_unused(ticket);
        Some(outcome)
    }

    /// Returns the parent to wake: at the first failure, or at the last success.
    pub fn child_ended(&mut self, ticket: Ticket, succeeded: bool) -> Option<W> {
        let join = &mut self.0[ticket.slot()];
        join.unfinished -= 1;
        join.failed |= !succeeded;
        let parent = join.parent.take_if(|_| join.failed || join.unfinished == 0);
        self.free_if_unused(ticket);
        parent
    }

    fn free_if_unused(&mut self, ticket: Ticket) {
        let join = &self.0[ticket.slot()];
        if join.has_left && join.unfinished == 0 {
            self.0.remove(ticket.slot());
        }
    }
}

impl<W> OpenJoins for Joins<W> {
    fn awaited(&self, ticket: Ticket) -> u32 {
        self.0.get(ticket.slot()).filter(|join| !join.failed).map_or(0, |join| join.unfinished)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_failure_wakes_the_parent_and_the_last_child_frees_the_slot() {
        let mut joins = Joins::default();
        let ticket = joins.open('p', 3);
        assert_eq!(joins.child_ended(ticket, true), None);
        assert_eq!(joins.settle(ticket, PoolState::Finishing, false), None);
        assert_eq!(joins.child_ended(ticket, false), Some('p'));
        assert_eq!(joins.settle(ticket, PoolState::Running, false), Some(Err(Exit::Failed)));
        assert_eq!(joins.child_ended(ticket, true), None);
        assert!(joins.0.is_empty());
    }
}
