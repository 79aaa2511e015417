//! Collectives. Each body serves the blocking, nonblocking and persistent forms.

pub(crate) mod movement;
pub(crate) mod neighbors;
pub(crate) mod reductions;

use tutti_core::{Blocks, Collective, Root};
use tutti_datatype::Buffer;

use crate::abi::abi;
use crate::prelude::*;

/// Which form of a collective was called, with the parameters that only that form has.
pub enum Form {
    Blocking,
    Immediate(Out<RequestObject>),
    Persistent(Info, Out<RequestObject>),
}

impl Form {
    #[inline(always)]
    fn run(self, comm: Live<CommObject>, collective: Collective) -> Result {
        match self {
            Form::Blocking => comm.collective(collective),
            Form::Immediate(request) => {
                request.set(RequestObject::new(comm.start_collective(collective)?, comm.handle).collective())
            }
            Form::Persistent(_hints, request) => {
                let start = comm.persistent_collective(collective);
                let nature = Nature::Persistent(Box::new(move || start().map(Active::from)));
                request.set(RequestObject::inactive(nature, comm.handle).collective())
            }
        }
    }
}

/// Whether this process is the root, and whether it has a block of its own to give or to get.
#[inline(always)]
fn roles(comm: &CommObject, root: Root) -> (bool, bool) {
    match root {
        Root::Rank(rank) => (!comm.is_inter() && rank == comm.rank(), true),
        Root::Here => (true, false),
        Root::Beside => (false, false),
    }
}

/// Open MPI lets programs get away with this, so those built against it may.
#[inline(always)]
fn check_apart(send: Buf, receive: Buf, len: usize) -> Result {
    let aliased = send.aliases(receive) && len > 0;
    ensure!(!aliased || abi().is_lenient, Buffer, "sendbuf and recvbuf are the same buffer; use MPI_IN_PLACE");
    Ok(())
}

/// Arguments that describe one block, and are looked at only if they count on this process.
struct Single<'a>(Buf, Lazy<Count>, Lazy<&'a Datatype>);

impl Single<'_> {
    #[inline(always)]
    fn get(&self) -> Result<Buffer> {
        self.0.typed(self.1.get()?, self.2.get()?)
    }

    /// `None` for `MPI_IN_PLACE`, if that is allowed.
    #[inline(always)]
    fn or_in_place(&self, allowed: bool) -> Result<Option<Buffer>> {
        if allowed && self.0.is_in_place() { Ok(None) } else { self.get().map(Some) }
    }
}

/// Arguments that describe a block for each of some ranks.
enum Many<'a> {
    Even(Single<'a>),
    /// With displacements in items.
    Varying(Buf, Array<Count>, Array<isize>, Lazy<&'a Datatype>),
    /// With displacements in bytes.
    Mixed(Buf, Array<Count>, Array<isize>, Array<Lazy<&'a Datatype>>),
}

impl Many<'_> {
    fn buf(&self) -> Buf {
        match self {
            Many::Even(Single(buf, ..)) | Many::Varying(buf, ..) | Many::Mixed(buf, ..) => *buf,
        }
    }

    #[inline(always)]
    fn blocks(&self, ranks: u32) -> Result<Blocks> {
        match self {
            Many::Even(Single(buf, count, datatype)) => {
                Ok(Blocks::Even(buf.typed(count.get()?.times(ranks as usize)?, datatype.get()?)?))
            }
            _ => self.list(ranks as usize).map(Blocks::Listed),
        }
    }

    /// What a process passes that has no such blocks.
    fn none(&self) -> Blocks {
        if let Many::Even(_) = self { Blocks::Even(Buffer::EMPTY) } else { Blocks::Listed(Vec::new()) }
    }

    fn block(&self, rank: usize) -> Result<Buffer> {
        let at = |items: isize, count, datatype: &Datatype| {
            self.buf().typed_at(items.wrapping_mul(datatype.extent()), count, datatype)
        };
        match self {
            Many::Even(Single(_, count, datatype)) => {
                at(count.get()?.times(rank)?.0 as isize, count.get()?, datatype.get()?)
            }
            Many::Varying(_, counts, displacements, datatype) => {
                at(displacements.get(rank)?, counts.get(rank)?, datatype.get()?)
            }
            Many::Mixed(buf, counts, displacements, datatypes) => match counts.get(rank)? {
                Count(0) => Ok(Buffer::EMPTY),
                count => buf.typed_at(displacements.get(rank)?, count, datatypes.get(rank)?.get()?),
            },
        }
    }

    fn list(&self, ranks: usize) -> Result<Vec<Buffer>> {
        let mut blocks = Vec::with_capacity(ranks);
        for rank in 0..ranks {
            blocks.push(self.block(rank)?);
        }
        Ok(blocks)
    }
}
