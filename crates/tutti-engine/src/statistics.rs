//! What the engine counts, for tools.

/// Sums over all lanes. The library's own messages count too.
#[derive(Clone, Copy, Debug, Default)]
pub struct Statistics {
    pub sent_messages: u64,
    pub sent_bytes: u64,
    pub tcp: Traffic,
    pub rdma: Traffic,
    /// The name that the setting `btl` has for the library which carries that.
    pub rdma_library: &'static str,
    /// Whether a network has work that waits.
    pub is_backlogged: bool,
    /// Receives that no message has matched.
    pub posted_receives: u64,
    /// The memory that messages without a receive hold.
    pub unexpected_bytes: u64,
    /// Whether that is so much that senders wait.
    pub is_congested: bool,
}

/// The bytes of the frames that a network has carried.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    pub sent: u64,
    pub received: u64,
}

impl Statistics {
    /// Summed over a job, this is zero when no frame is in any network.
    pub fn balance(&self) -> i64 {
        (self.tcp.sent + self.rdma.sent).wrapping_sub(self.tcp.received + self.rdma.received) as i64
    }
}

impl std::ops::AddAssign for Traffic {
    fn add_assign(&mut self, more: Traffic) {
        self.sent += more.sent;
        self.received += more.received;
    }
}
