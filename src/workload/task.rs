//! The value that travels through a pool.

use super::Nanos;

/// A slot in a side table: the caller's for a request, the joins' for a child.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Ticket(pub u32);

/// One attempt at a request, or a child of one.
///
/// It is a pair of integers so that the compiler keeps it in registers. As a struct of its parts
/// it is written in pieces and copied whole, which stalls the processor at every hand-over.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Task {
    /// From the top: the request's number, and the due time.
    origin: u128,
    /// From the top: 32 bits of lineage; 32 of one more than the ticket, or 0 when nobody waits
    /// for the task; 37 of one more than its first step's time, or 0 if that is not yet
    /// drawn; 3 of flags; 8 of depth; and 16 of class.
    traits: u128,
}

impl Task {
    const MEASURED: u128 = 1 << 24;
    const CHILD: u128 = 1 << 25;
    const CARRIES_CONTEXT: u128 = 1 << 26;

    /// A request, which always has its own context to hand. `lineage` is 0 for a first attempt.
    #[inline]
    pub(super) fn new(request: u64, class: u16, lineage: u32, due: Nanos, measured: bool) -> Self {
        let flags = Self::CARRIES_CONTEXT | if measured { Self::MEASURED } else { 0 };
        let origin = u128::from(request) << 64 | u128::from(due.0);
        Self { origin, traits: u128::from(lineage) << 96 | flags | u128::from(class) }
    }

    pub(super) fn child(self, class: u16, lineage: u32, depth: u8) -> Self {
        let child = Self::new(self.request(), class, lineage, self.due(), self.is_measured());
        let traits = child.traits & !Self::CARRIES_CONTEXT | Self::CHILD | u128::from(depth) << 16;
        Self { traits, ..child }
    }

    #[inline]
    pub fn due(self) -> Nanos {
        Nanos(self.origin as u64)
    }

    pub fn due_at(self, due: Nanos) -> Self {
        Self { origin: u128::from(self.request()) << 64 | u128::from(due.0), ..self }
    }

    /// The request's number in the load, which its retries and children share.
    #[inline]
    pub fn request(self) -> u64 {
        (self.origin >> 64) as u64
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
        (self.traits >> 96) as u32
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

    pub fn carrying_context(self, carries: bool) -> Self {
        Self { traits: self.traits | if carries { Self::CARRIES_CONTEXT } else { 0 }, ..self }
    }

    #[inline]
    pub fn ticket(self) -> Option<Ticket> {
        ((self.traits >> 64) as u32).checked_sub(1).map(Ticket)
    }

    pub(super) fn with_ticket(self, ticket: Option<Ticket>) -> Self {
        let slot = ticket.map_or(0, |ticket| u128::from(ticket.0) + 1);
        Self { traits: self.traits | slot << 64, ..self }
    }

    const FIRST_TIME: u64 = u64::MAX << 27;

    /// A time that does not fit is left out, and drawn again.
    #[inline]
    pub(super) fn with_first_time(self, time: Nanos) -> Self {
        let bits = if time.0 < Self::FIRST_TIME >> 27 { (time.0 + 1) << 27 } else { 0 };
        Self { traits: self.traits | u128::from(bits), ..self }
    }

    #[inline]
    pub(super) fn take_first_time(&mut self) -> Option<Nanos> {
        let bits = self.traits as u64 >> 27;
        self.traits &= !u128::from(Self::FIRST_TIME);
        bits.checked_sub(1).map(Nanos)
    }

    /// For a list on a server, or for a box that should be no larger than it must.
    #[inline]
    pub fn to_bytes(self) -> [[u8; 16]; 2] {
        [self.origin, self.traits].map(u128::to_le_bytes)
    }

    #[inline]
    pub fn from_bytes(bytes: [[u8; 16]; 2]) -> Self {
        let [origin, traits] = bytes.map(u128::from_le_bytes);
        Self { origin, traits }
    }
}
