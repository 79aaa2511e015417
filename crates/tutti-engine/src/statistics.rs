//! What the engine counts, for tools.

use crate::lane::Lane;
use crate::operation::State;

/// Sums over all lanes. The library's own messages count too.
#[derive(Clone, Copy, Debug, Default)]
pub struct Statistics {
    pub sent_messages: u64,
    pub sent_bytes: u64,
    /// Receives that no message has matched.
    pub posted_receives: u64,
    /// The memory that messages without a receive hold.
    pub unexpected_bytes: u64,
}

impl Statistics {
    pub(crate) fn add(&mut self, lane: &Lane) {
        self.sent_messages += lane.sent_messages;
        self.sent_bytes += lane.sent_bytes;
        self.posted_receives += lane.protocol.operations.iter().filter(|it| it.state == State::Posted).count() as u64;
        self.unexpected_bytes += lane.protocol.unexpected_bytes as u64;
    }
}
