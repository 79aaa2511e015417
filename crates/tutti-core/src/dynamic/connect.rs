//! The collective calls that connect two groups, and part them again.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use tutti_base::{Result, ensure, error};
use tutti_engine::{ContextId, Group, TcpAddress};

use super::ports::OtherSide;
use crate::{Comm, internal_messages};

/// How long a connect waits for its accept, unless it is told otherwise.
const CONNECT_TIME: Duration = Duration::from_secs(180);

impl Comm {
    /// Only the root's `port` counts, here and in [`Comm::connect`].
    pub fn accept(&self, port: Result<&str>, root: u32) -> Result<Arc<Comm>> {
        self.runtime().watch.open_to_outsiders.store(true, Relaxed);
        self.connect_groups(root, async |ours| self.runtime().accept_at(port?, ours).await)
    }

    pub fn connect(&self, port: Result<&str>, root: u32, timeout: Option<Duration>) -> Result<Arc<Comm>> {
        self.runtime().watch.open_to_outsiders.store(true, Relaxed);
        let timeout = timeout.unwrap_or(CONNECT_TIME);
        self.connect_groups(root, async |ours| self.runtime().connect_to(port?, ours, timeout).await)
    }

    pub(crate) fn greet_parent(&self, port: &str) -> Result<Arc<Comm>> {
        self.connect_groups(0, async |ours| self.runtime().connect_to(port, ours, Duration::MAX).await)
    }

    /// The root runs `handshake` with this group's endpoint addresses, and tells the others what it has got.
    pub(super) fn connect_groups(
        &self,
        root: u32,
        handshake: impl AsyncFnOnce(&str) -> Result<OtherSide>,
    ) -> Result<Arc<Comm>> {
        ensure!(!self.is_inter(), Comm, "this call needs an intracommunicator");
        self.block_on(async {
            let ours = self.addresses().await?;
            let message = if self.rank() == root { handshake(&ours).await.map(encode) } else { Ok(Vec::new()) };
            let message = internal_messages::share(self.collectives(), root, message).await?;
            let theirs = decode(&message).ok_or_else(|| error!(Port, "the other side's answer is malformed"))?;
            let remote: Group =
                theirs.addresses.lines().filter_map(TcpAddress::parse).map(|address| address.process).collect();
            ensure!(remote.size() > 0, Port, "the other side has named no processes");
            Ok(self.connected(theirs.context, remote, &(ours + &theirs.addresses)))
        })
    }

    /// Waits until all members are done with each other.
    pub fn disconnect(self: &Arc<Self>) -> Result {
        self.barrier()?;
        self.runtime().wait(
            || "until its last messages have left".into(),
            || (!self.runtime().engine().is_backlogged()).then_some(()),
        );
        self.runtime().resolver.report_connections(self.contacts.as_ref());
        Ok(())
    }
}

fn encode(side: OtherSide) -> Vec<u8> {
    format!("{}\n{}", side.context.to_bits(), side.addresses).into()
}

fn decode(message: &[u8]) -> Option<OtherSide> {
    let text = String::from_utf8_lossy(message);
    let (context, addresses) = text.split_once('\n')?;
    Some(OtherSide { context: ContextId::from_bits(context.parse().ok()?), addresses: addresses.into() })
}
