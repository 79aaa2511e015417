//! Any number of sends and receives that do not depend on each other.

use std::collections::VecDeque;

use smallvec::SmallVec;
use tutti_base::Result;
use tutti_datatype::Buffer;

use crate::port::Port;

/// The most sends that a rank has under way.
const WINDOW: usize = 16;

/// All receives are posted at once, so the bound on the sends cannot deadlock.
pub(crate) struct Exchange<P: Port> {
    port: P,
    receives: SmallVec<[P::Transfer; 4]>,
    sends: VecDeque<P::Transfer>,
    unsent: VecDeque<(u32, Buffer)>,
}

impl<P: Port> Exchange<P> {
    #[inline]
    pub(crate) fn new(port: P) -> Exchange<P> {
        Exchange { port, receives: SmallVec::new(), sends: VecDeque::new(), unsent: VecDeque::new() }
    }

    #[inline]
    pub(crate) fn send(&mut self, to: u32, data: &Buffer) -> Result {
        if self.sends.len() >= WINDOW {
            self.unsent.push_back((to, data.clone()));
        } else if let Some(transfer) = self.port.start_send(to, data)? {
            self.sends.push_back(transfer);
        }
        Ok(())
    }

    #[inline]
    pub(crate) fn receive(&mut self, from: u32, into: Buffer) {
        self.receives.push(self.port.start_receive(from, into));
    }

    /// For a block whose length both sides know, so that an empty one needs no message.
    #[inline]
    pub(crate) fn send_unless_empty(&mut self, to: u32, data: &Buffer) -> Result {
        if data.is_empty() { Ok(()) } else { self.send(to, data) }
    }

    #[inline]
    pub(crate) fn receive_unless_empty(&mut self, from: u32, into: &Buffer) {
        if !into.is_empty() {
            self.receive(from, into.clone());
        }
    }

    /// Waits until all that has been passed to [`Exchange::send`] has started.
    pub(crate) async fn start_all_sends(&mut self) -> Result {
        while let Some((to, data)) = self.unsent.pop_front() {
            if self.sends.len() >= WINDOW
                && let Some(oldest) = self.sends.pop_front()
            {
                oldest.await?;
            }
            self.sends.extend(self.port.start_send(to, &data)?);
        }
        Ok(())
    }

    pub(crate) async fn finish(&mut self) -> Result {
        if !self.unsent.is_empty() {
            self.start_all_sends().await?;
        }
        for transfer in &mut self.receives {
            transfer.await?;
        }
        self.receives.clear();
        while let Some(transfer) = self.sends.pop_front() {
            transfer.await?;
        }
        Ok(())
    }
}
