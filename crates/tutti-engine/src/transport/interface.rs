//! What a lane needs of a transport.

use std::any::Any;

use tutti_base::{Error, ProcessId};
use tutti_datatype::Buffer;
use tutti_mem::Region;
use tutti_shm::Header;

use crate::frame::{Frame, RemoteMemory};
use crate::operation::OperationId;
use crate::protocol::{Fetch, Protocol};
use crate::resolver::TransportKind;
use crate::select::{BufferTraits, Caps};
use crate::statistics::Traffic;

/// Delivers frames to each peer reliably and in order. It serves one lane, and is called under that lane's lock.
pub(crate) trait Transport: Any + Send {
    fn kind(&self) -> TransportKind;

    fn caps(&mut self, peer: ProcessId) -> Caps;

    /// Sends an eager frame if all of that can be done at once, so that it needs no operation.
    fn try_send(&mut self, _peer: ProcessId, _header: Header, _data: &Buffer) -> bool {
        false
    }

    /// Sends a frame now or later. If the peer cannot be reached, it fails the sends to that.
    fn send(&mut self, peer: ProcessId, frame: Frame, protocol: &mut Protocol);

    /// Stops reading the buffer of a send whose frame it has been given.
    fn release(&mut self, peer: ProcessId, send: OperationId);

    /// Does a bounded amount of work, and says whether any frame moved.
    fn poll(&mut self, protocol: &mut Protocol) -> bool;

    fn rdma(&mut self) -> Option<&mut dyn Rdma> {
        None
    }

    /// Tells the peers whether this process holds so many unexpected messages that they should keep their data.
    fn set_congested(&mut self, is_congested: bool, protocol: &mut Protocol);

    /// Whether it has work that needs polling.
    fn is_backlogged(&self) -> bool;

    /// Whether [`Transport::close`] would deliver all frames that have been sent.
    fn is_drained(&self) -> bool {
        !self.is_backlogged()
    }

    /// Drops all that concerns a process that has died.
    fn fail_peer(&mut self, peer: ProcessId, error: &Error, protocol: &mut Protocol);

    /// The bytes of the frames that are not seen in shared memory while they travel.
    fn traffic(&self) -> Traffic;

    /// Takes leave of the peers, and says whether that is done. It needs polling until then.
    fn close(&mut self) -> bool;
}

/// Remote memory access: a receiver reads a long message straight from its sender's buffer.
pub(crate) trait Rdma {
    /// What is known of a send's buffer. It is asked once for each long send.
    fn classify(&mut self, peer: ProcessId, data: &Region) -> BufferTraits;

    /// Lets the peer read `data` for as long as its send lasts.
    fn expose(&mut self, peer: ProcessId, data: &Region) -> RemoteMemory;

    /// Starts to read a message. Says false, having done nothing, if that is not possible.
    fn get(&mut self, fetch: Fetch, into: &Region, protocol: &mut Protocol) -> bool;

    /// Ends all remote access to the buffer of an operation. Says false while a copy may still be under way.
    fn abort(&mut self, id: OperationId, protocol: &mut Protocol) -> bool;
}
