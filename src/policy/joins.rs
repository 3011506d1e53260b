//! Parents waiting for their children.

use slab::Slab;

use crate::workload::Ticket;

#[derive(Debug)]
struct Join<W> {
    /// Gone once the parent has left; the slot stays until the last child has ended too.
    parent: Option<W>,
    running: u32,
    failed: bool,
}

#[derive(Debug)]
pub struct Joins<W>(Slab<Join<W>>);

impl<W> Default for Joins<W> {
    fn default() -> Self {
        Self(Slab::new())
    }
}

impl<W: Clone> Joins<W> {
    pub fn open(&mut self, parent: W, children: u32) -> Ticket {
        Ticket(self.0.insert(Join { parent: Some(parent), running: children, failed: false }) as u32)
    }

    /// Whether the children succeeded: known at the first failure, or at the last success.
    pub fn outcome(&self, ticket: Ticket) -> Option<bool> {
        let join = &self.0[ticket.0 as usize];
        (join.failed || join.running == 0).then_some(!join.failed)
    }

    /// Returns the parent, if it is there and the outcome is known.
    pub fn child_ended(&mut self, ticket: Ticket, succeeded: bool) -> Option<W> {
        let join = &mut self.0[ticket.0 as usize];
        join.running -= 1;
        join.failed |= !succeeded;
        let parent = self.outcome(ticket).and_then(|_| self.0[ticket.0 as usize].parent.clone());
        self.free_if_unused(ticket);
        parent
    }

    /// The parent waits no longer.
    pub fn leave(&mut self, ticket: Ticket) {
        self.0[ticket.0 as usize].parent = None;
        self.free_if_unused(ticket);
    }

    fn free_if_unused(&mut self, ticket: Ticket) {
        let join = &self.0[ticket.0 as usize];
        if join.parent.is_none() && join.running == 0 {
            self.0.remove(ticket.0 as usize);
        }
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
        assert_eq!(joins.child_ended(ticket, false), Some('p'));
        assert_eq!(joins.outcome(ticket), Some(false));
        joins.leave(ticket);
        assert_eq!(joins.child_ended(ticket, true), None);
        assert!(joins.0.is_empty());
    }
}
