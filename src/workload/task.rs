//! The value that travels through a pool.

use super::Nanos;

/// A slot in a side table: the caller's for a request, the joins' for a child.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ticket(pub u32);

/// One attempt at a request, or a child of one.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Task {
    pub due: Nanos,
    /// The request's number in the load, which its retries and children share.
    pub request: u64,
    /// With `request`, it keys the task's draws.
    pub(super) lineage: u32,
    /// One more than the ticket; 0 when nobody waits to hear how the task ended.
    slot: u32,
    pub class: u16,
    pub(super) depth: u8,
    flags: u8,
}

impl Task {
    const MEASURED: u8 = 1;
    const CHILD: u8 = 2;
    const CARRIES_CONTEXT: u8 = 4;

    /// The first attempt at a request.
    #[inline]
    pub fn new(request: u64, class: u16, due: Nanos, measured: bool) -> Self {
        Self { due, request, class, flags: u8::from(measured) * Self::MEASURED, ..Self::default() }
    }

    pub(super) fn child(self, class: u16, lineage: u32, depth: u8) -> Self {
        let flags = self.flags & Self::MEASURED | Self::CHILD;
        Self { class, lineage, depth, flags, slot: 0, ..self }
    }

    /// Whether its request fell due in the measured time.
    #[inline]
    pub fn is_measured(self) -> bool {
        self.flags & Self::MEASURED != 0
    }

    #[inline]
    pub fn is_child(self) -> bool {
        self.flags & Self::CHILD != 0
    }

    /// Whether the thread that submitted it had its request's context to copy.
    #[inline]
    pub fn carries_context(self) -> bool {
        self.flags & Self::CARRIES_CONTEXT != 0
    }

    #[inline]
    pub fn carrying_context(self, carries: bool) -> Self {
        Self { flags: self.flags | (u8::from(carries) * Self::CARRIES_CONTEXT), ..self }
    }

    #[inline]
    pub fn ticket(self) -> Option<Ticket> {
        self.slot.checked_sub(1).map(Ticket)
    }

    /// For travelling through a list on a server.
    pub fn to_bytes(self) -> Vec<u8> {
        let links = u64::from(self.lineage) << 32 | u64::from(self.slot);
        let kind = u64::from(self.class) << 16 | u64::from(self.depth) << 8 | u64::from(self.flags);
        [self.due.0, self.request, links, kind].map(u64::to_le_bytes).concat()
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (&[due, request, links, kind], []) = bytes.as_chunks() else { return None };
        let [due, request, links, kind] = [due, request, links, kind].map(u64::from_le_bytes);
        Some(Self {
            due: Nanos(due),
            request,
            lineage: (links >> 32) as u32,
            slot: links as u32,
            class: (kind >> 16) as u16,
            depth: (kind >> 8) as u8,
            flags: kind as u8,
        })
    }

    pub(super) fn with_ticket(self, ticket: Option<Ticket>) -> Self {
        Self { slot: ticket.map_or(0, |ticket| ticket.0 + 1), ..self }
    }
}
