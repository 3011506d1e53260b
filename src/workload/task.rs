//! The value that travels through a pool.

use super::Nanos;

/// A slot in a side table: the caller's for a request, the joins' for a child.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ticket(pub u32);

/// One attempt at a request, or a child of one. It is four whole words, which copy fastest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Task {
    pub due: Nanos,
    /// The request's number in the load, which its retries and children share.
    pub request: u64,
    /// The lineage, above one more than the ticket; that is 0 when nobody waits for the task.
    links: u64,
    /// From the top: 8 bits of flags, 8 of depth and 16 of class.
    traits: u64,
}

impl Task {
    const MEASURED: u64 = 1 << 24;
    const CHILD: u64 = 1 << 25;
    const CARRIES_CONTEXT: u64 = 1 << 26;

    /// A request, which always has its own context to hand. `lineage` is 0 for a first attempt.
    #[inline]
    pub(super) fn new(request: u64, class: u16, lineage: u32, due: Nanos, measured: bool) -> Self {
        let traits =
            u64::from(class) | Self::CARRIES_CONTEXT | (u64::from(measured) * Self::MEASURED);
        Self { due, request, links: u64::from(lineage) << 32, traits }
    }

    pub(super) fn child(self, class: u16, lineage: u32, depth: u8) -> Self {
        let child = Self::new(self.request, class, lineage, self.due, self.is_measured());
        Self {
            traits: child.traits & !Self::CARRIES_CONTEXT | Self::CHILD | u64::from(depth) << 16,
            ..child
        }
    }

    #[inline]
    pub fn class(self) -> u16 {
        self.traits as u16
    }

    /// How many `submit` steps with a `depth` lie between it and its request.
    pub(super) fn depth(self) -> u8 {
        (self.traits >> 16) as u8
    }

    /// With the request's number, it keys the task's draws.
    #[inline]
    pub(super) fn lineage(self) -> u32 {
        (self.links >> 32) as u32
    }

    /// Whether its request fell due in the measured time.
    #[inline]
    pub fn is_measured(self) -> bool {
        self.traits & Self::MEASURED != 0
    }

    #[inline]
    pub fn is_child(self) -> bool {
        self.traits & Self::CHILD != 0
    }

    /// Whether the thread that submitted it had its request's context to copy.
    #[inline]
    pub fn carries_context(self) -> bool {
        self.traits & Self::CARRIES_CONTEXT != 0
    }

    #[inline]
    pub fn carrying_context(self, carries: bool) -> Self {
        Self { traits: self.traits | (u64::from(carries) * Self::CARRIES_CONTEXT), ..self }
    }

    #[inline]
    pub fn ticket(self) -> Option<Ticket> {
        (self.links as u32).checked_sub(1).map(Ticket)
    }

    #[inline]
    pub(super) fn with_ticket(self, ticket: Option<Ticket>) -> Self {
        Self { links: self.links | ticket.map_or(0, |ticket| u64::from(ticket.0) + 1), ..self }
    }

    /// For travelling through a list on a server.
    pub fn to_bytes(self) -> Vec<u8> {
        [self.due.0, self.request, self.links, self.traits].map(u64::to_le_bytes).concat()
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (&[due, request, links, traits], []) = bytes.as_chunks() else { return None };
        let [due, request, links, traits] = [due, request, links, traits].map(u64::from_le_bytes);
        Some(Self { due: Nanos(due), request, links, traits })
    }
}
