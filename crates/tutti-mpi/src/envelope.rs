//! Where a message goes, and where it may come from.

use tutti_base::{Result, ensure};
use tutti_core::{Outcome, ReceiveFilter};
use tutti_engine::MAX_TAG;

use crate::comm::Comm;

/// Any rank, or any tag.
#[derive(Clone, Copy, Debug)]
pub struct Any;

/// The messages that a receive accepts: `rank`, `Any`, or a pair of a rank and a tag, each of which may be [`Any`].
///
/// Without a tag, it accepts any. The rank may be an `Option`, as [`Comm::shift`] gives it. A receive from `None` ends at
/// once with no data, as one from `MPI_PROC_NULL` does.
#[derive(Clone, Copy, Debug)]
pub struct Source {
    sender: Sender,
    tag: Option<u32>,
}

#[derive(Clone, Copy, Debug)]
enum Sender {
    Rank(usize),
    Any,
    Missing,
}

/// Where a message goes: `rank`, whose tag is 0, or `(rank, tag)`.
///
/// The rank may be an `Option`, and a send to `None` does nothing.
#[derive(Clone, Copy, Debug)]
pub struct Tagged {
    rank: Option<usize>,
    tag: u32,
}

/// Takes a type, and for each type that converts to it a pattern and the result.
macro_rules! conversions {
    ($target:ty: $($pattern:pat in $type:ty => $result:expr;)*) => {$(
        impl From<$type> for $target {
            #[inline]
            fn from($pattern: $type) -> $target {
                $result
            }
        }
    )*};
}

conversions! {
    Source:
    rank in usize => Source::from(Some(rank));
    (rank, tag) in (usize, u32) => Source::from((Some(rank), tag));
    rank in Option<usize> => Source { sender: rank.map_or(Sender::Missing, Sender::Rank), tag: None };
    (rank, tag) in (Option<usize>, u32) => Source { tag: Some(tag), ..Source::from(rank) };
    _ in Any => Source { sender: Sender::Any, tag: None };
    (_, tag) in (Any, u32) => Source { sender: Sender::Any, tag: Some(tag) };
    status in Status => if status == Status::MISSING { None.into() } else { (status.source, status.tag).into() };
}

conversions! {
    Tagged:
    rank in usize => Tagged { rank: Some(rank), tag: 0 };
    (rank, tag) in (usize, u32) => Tagged { rank: Some(rank), tag };
    rank in Option<usize> => Tagged { rank, tag: 0 };
    (rank, tag) in (Option<usize>, u32) => Tagged { rank, tag };
}

/// What is known of a message. As a [`Source`] it accepts that message's sender and tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Status {
    /// The sender's rank, or `usize::MAX` after a receive from `None`.
    pub source: usize,
    /// Its tag.
    pub tag: u32,
    /// Its length.
    pub bytes: usize,
}

impl Status {
    /// What a receive from a missing neighbour gives.
    pub(crate) const MISSING: Status = Status { source: usize::MAX, tag: 0, bytes: 0 };

    #[inline]
    pub(crate) fn of(outcome: Outcome) -> Result<Status> {
        match outcome.error {
            Some(error) => Err(error),
            None => Ok(Status { source: outcome.source as usize, tag: outcome.tag, bytes: outcome.len }),
        }
    }
}

/// A [`Tagged`] that has been checked.
pub(crate) struct Destination {
    pub rank: u32,
    pub tag: u32,
}

/// Both give `None` for a missing neighbour.
impl Comm {
    #[inline]
    pub(crate) fn filter(&self, from: impl Into<Source>) -> Result<Option<ReceiveFilter>> {
        let Source { sender, tag } = from.into();
        let rank = match sender {
            Sender::Rank(rank) => Some(self.peer(rank)?),
            Sender::Any => None,
            Sender::Missing => return Ok(None),
        };
        Ok(Some(ReceiveFilter { rank, tag: tag.map(checked_tag).transpose()? }))
    }

    #[inline]
    pub(crate) fn destination(&self, to: impl Into<Tagged>) -> Result<Option<Destination>> {
        let Tagged { rank: Some(rank), tag } = to.into() else { return Ok(None) };
        Ok(Some(Destination { rank: self.peer(rank)?, tag: checked_tag(tag)? }))
    }
}

#[inline]
fn checked_tag(tag: u32) -> Result<u32> {
    ensure!(tag <= MAX_TAG, Tag, "the tag is {tag}, but can be at most {MAX_TAG}");
    Ok(tag)
}
