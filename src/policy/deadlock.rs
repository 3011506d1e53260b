//! Finds who waits for whom among threads that cannot go on.

use std::collections::{BTreeMap, BTreeSet};

use crate::workload::{Cursor, Program};

/// Something that one thread can keep from another. Pool 0 is the candidate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Holding {
    Worker { pool: usize },
    Permit { resource: usize },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    Permit { resource: usize },
    Children { class: u16, pool: usize },
    Room { pool: usize },
}

/// A task in a wait that has no timeout.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Blocked {
    pub class: u16,
    pub holds: Vec<Holding>,
    pub cause: Cause,
}

impl Cause {
    /// Of a task that waits in a join. `routes` has the pool of each class.
    pub fn children(parent: &Cursor, program: &Program, routes: &[usize]) -> Self {
        let class = parent.joined_class(program);
        Self::Children { class, pool: routes[usize::from(class)] }
    }
}

impl Blocked {
    /// `pool` is the one whose worker the task occupies, if any.
    pub fn new(
        class: u16,
        pool: Option<usize>,
        permits: impl IntoIterator<Item = usize>,
        cause: Cause,
    ) -> Self {
        let permits = permits.into_iter().map(|resource| Holding::Permit { resource });
        let holds: BTreeSet<_> = permits.chain(pool.map(|pool| Holding::Worker { pool })).collect();
        Self { class, holds: holds.into_iter().collect(), cause }
    }

    /// What must come free for the wait to end. Children may have started and be stuck in turn.
    fn needs(&self, all: &BTreeMap<Blocked, u32>) -> Vec<Holding> {
        match self.cause {
            Cause::Permit { resource } => vec![Holding::Permit { resource }],
            Cause::Room { pool } => vec![Holding::Worker { pool }],
            Cause::Children { class, pool } => {
                let stuck = all.keys().filter(|other| other.class == class);
                let permits = stuck.filter_map(|child| match child.cause {
                    Cause::Permit { resource } => Some(Holding::Permit { resource }),
                    _ => None,
                });
                let permits: Vec<_> = permits.collect();
                if permits.is_empty() { vec![Holding::Worker { pool }] } else { permits }
            }
        }
    }
}

/// The groups of like tasks that lie on a cycle, each with its size. Those that merely
/// queue behind the cycle are left out.
pub fn cycle(blocked: impl IntoIterator<Item = Blocked>) -> Vec<(Blocked, u32)> {
    let mut groups = BTreeMap::new();
    for task in blocked {
        *groups.entry(task).or_insert(0) += 1;
    }
    let on_cycle = |group: &Blocked| {
        let mut reached = BTreeSet::new();
        let mut pending = group.needs(&groups);
        while let Some(needed) = pending.pop() {
            if reached.insert(needed) {
                let holders = groups.keys().filter(|holder| holder.holds.contains(&needed));
                pending.extend(holders.flat_map(|holder| holder.needs(&groups)));
            }
        }
        group.holds.iter().any(|held| reached.contains(held))
    };
    let found: Vec<_> = groups.clone().into_iter().filter(|(group, _)| on_cycle(group)).collect();
    if found.is_empty() { groups.into_iter().collect() } else { found }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn waiting(class: u16, holds: Option<usize>, wants: usize) -> Blocked {
        Blocked::new(class, Some(0), holds, Cause::Permit { resource: wants })
    }

    #[test]
    fn bystanders_are_not_part_of_the_cycle() {
        let (left, right) = (waiting(0, Some(0), 1), waiting(1, Some(1), 0));
        let all = [left.clone(), waiting(2, None, 0), right.clone(), left.clone()];
        assert_eq!(cycle(all), [(left, 2), (right, 1)]);
    }
}
