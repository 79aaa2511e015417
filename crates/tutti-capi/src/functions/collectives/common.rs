//! What all collectives share.

use tutti_base::{Result, ensure};
use tutti_core::{Collective, Root};

use crate::abi::Abi;
use crate::handle::WithHandle;
use crate::objects::{CommObject, Form, RequestObject};

#[inline(always)]
pub(super) fn run(collective: Collective, comm: WithHandle<CommObject>, form: Form) -> Result {
    match form {
        Form::Blocking => comm.collective(collective),
        Form::Immediate(request) => {
            request.set(RequestObject::new(comm.start_collective(collective)?, comm.handle()).uncancellable())
        }
        Form::Persistent(_hints, request) => {
            let start = comm.persistent_collective(collective);
            request.set(RequestObject::persistent(start, comm.handle()).uncancellable())
        }
    }
}

/// Which of a rooted collective's arguments are significant on this process.
#[derive(Clone, Copy)]
pub(super) struct Role {
    pub is_root: bool,
    /// Whether it gives or gets a block of its own.
    pub has_own_block: bool,
}

impl Role {
    #[inline(always)]
    pub fn of(comm: &CommObject, root: Root) -> Role {
        match root {
            Root::Rank(rank) => Role { is_root: !comm.is_inter() && rank == comm.rank(), has_own_block: true },
            Root::Here => Role { is_root: true, has_own_block: false },
            Root::Beside => Role { is_root: false, has_own_block: false },
        }
    }
}

/// Refuses data that is both sent and received in one place, unless the ABI's own library lets programs do that.
#[inline(always)]
pub(super) fn check_aliasing(is_aliased: bool, abi: Abi) -> Result {
    let is_allowed = abi.description().allows_aliased_buffers;
    ensure!(!is_aliased || is_allowed, Buffer, "sendbuf and recvbuf are the same buffer; use MPI_IN_PLACE");
    Ok(())
}
