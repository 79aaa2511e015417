//! What the board needs to know of a call, in plain values that the compiler can see through.

use tutti_datatype::{Buffer, Reducer};
use tutti_mem::{Region, Span, View};

use crate::call::{Operands, Parts};
use crate::collective::{Blocks, Collective, Kind, Reduction, Root};

/// As [`Operands`], but borrowed.
#[derive(Clone, Copy)]
pub(super) struct Sketch<'a> {
    pub(super) kind: Kind,
    pub(super) send: View<'a>,
    pub(super) receive: Span<'a>,
    pub(super) root: u32,
    pub(super) reducer: Option<&'a Reducer>,
    /// The length of the longest block.
    pub(super) len: usize,
    /// As in [`Parts::Listed`], if the blocks differ.
    pub(super) starts: Option<&'a [usize]>,
}

impl<'a> Sketch<'a> {
    #[inline(always)]
    pub(super) fn of(it: &'a Operands, members: u32) -> Sketch<'a> {
        let (len, starts) = match &it.parts {
            Parts::Even(len) => (*len, None),
            Parts::Listed(starts) => (it.parts.longest(members), Some(&**starts)),
        };
        let (send, receive, reducer) = (it.send.view(), it.receive.span(), it.reducer.as_ref());
        Sketch { kind: it.kind, send, receive, root: it.root, reducer, len, starts }
    }

    /// For a common call within one group, if planning would leave its buffers as they are.
    #[inline(always)]
    pub(super) fn unplanned(collective: &'a Collective, me: u32, members: u32) -> Option<Sketch<'a>> {
        static NOTHING: Region = Region::EMPTY;
        let new = |kind, root, send: Span<'a>, receive, len| {
            Some(Sketch { kind, send: send.view(), receive, root, reducer: collective.reducer(), len, starts: None })
        };
        match collective {
            Collective::Barrier | Collective::Synchronize => new(Kind::Barrier, 0, NOTHING.span(), NOTHING.span(), 0),
            Collective::Bcast { data, root: Root::Rank(root) } => {
                new(Kind::Bcast, *root, span(data)?, span(data)?, data.len())
            }
            Collective::Gather { mine: Some(mine), all: Blocks::Even(all), root: Root::Rank(root) } => {
                new(Kind::Gather, *root, span(mine)?, span(all)?, mine.len())
            }
            Collective::Scatter { all: Blocks::Even(all), mine: Some(mine), root: Root::Rank(root) } => {
                new(Kind::Scatter, *root, span(all)?, span(mine)?, mine.len())
            }
            Collective::Allgather { mine, all: Blocks::Even(all) } => {
                let len = mine.as_ref().map_or_else(|| all.len() / members as usize, Buffer::len);
                let own = mine.as_ref().map_or_else(|| Some(span(all)?.slice(me as usize * len, len)), span);
                new(Kind::Allgather, 0, own?, span(all)?, len)
            }
            Collective::Alltoall { send: Some(Blocks::Even(send)), receive: Blocks::Even(receive) } => {
                new(Kind::Alltoall, 0, span(send)?, span(receive)?, receive.len() / members as usize)
            }
            Collective::Reduce(it @ Reduction { receive, .. }, Root::Rank(root)) => {
                new(Kind::Reduce, *root, span(it.input())?, span(receive)?, it.input().len())
            }
            Collective::Allreduce(it @ Reduction { receive, .. }) => {
                new(Kind::Allreduce, 0, span(it.input())?, span(receive)?, it.input().len())
            }
            Collective::Scan(it @ Reduction { receive, .. }) => {
                new(Kind::Scan, 0, span(it.input())?, span(receive)?, it.input().len())
            }
            Collective::Exscan(it @ Reduction { receive, .. }) if members > 1 => {
                new(Kind::Exscan, 0, span(it.input())?, span(receive)?, it.input().len())
            }
            _ => None,
        }
    }

    /// The offset and the length of a member's block.
    #[inline(always)]
    pub(super) fn block(&self, member: u32) -> (usize, usize) {
        let member = member as usize;
        self.starts
            .map_or((member * self.len, self.len), |starts| (starts[member], starts[member + 1] - starts[member]))
    }
}

#[inline(always)]
fn span(buffer: &Buffer) -> Option<Span<'_>> {
    buffer.contiguous().map(Region::span)
}
