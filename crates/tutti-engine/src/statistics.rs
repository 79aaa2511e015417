//! What the engine counts, for tools.

use crate::Medium;
use crate::lane::Lane;
use crate::operation::State;

/// Sums over all lanes. The library's own messages count too.
#[derive(Clone, Copy, Debug, Default)]
pub struct Statistics {
    pub sent_messages: u64,
    pub sent_bytes: u64,
    /// The bytes that TCP and libfabric have written, and read.
    pub tcp_bytes: [u64; 2],
    pub fabric_bytes: [u64; 2],
    /// Whether frames wait for a network.
    pub backlogged: bool,
    /// Receives that no message has matched.
    pub posted_receives: u64,
    /// The memory that messages without a receive hold.
    pub unexpected_bytes: u64,
}

impl Statistics {
    pub(crate) fn add(&mut self, lane: &Lane) {
        self.sent_messages += lane.sent_messages;
        self.sent_bytes += lane.sent_bytes;
        for (medium, network) in &lane.links.networks {
            *(if *medium == Medium::Tcp { &mut self.tcp_bytes } else { &mut self.fabric_bytes }) = network.traffic();
            self.backlogged |= network.is_backlogged();
        }
        self.posted_receives += lane.protocol.operations.iter().filter(|it| it.state == State::Posted).count() as u64;
        self.unexpected_bytes += lane.protocol.unexpected_bytes as u64;
    }
}
