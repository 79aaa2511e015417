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
/// Without a tag, it accepts any.
#[derive(Clone, Copy, Debug)]
pub struct Source {
    rank: Option<usize>,
    tag: Option<u32>,
}

/// Where a message goes: `rank`, whose tag is 0, or `(rank, tag)`.
#[derive(Clone, Copy, Debug)]
pub struct Tagged {
    rank: usize,
    tag: u32,
}

impl From<usize> for Source {
    #[inline]
    fn from(rank: usize) -> Source {
        Source { rank: Some(rank), tag: None }
    }
}

impl From<Any> for Source {
    #[inline]
    fn from(_: Any) -> Source {
        Source { rank: None, tag: None }
    }
}

impl From<(usize, u32)> for Source {
    #[inline]
    fn from((rank, tag): (usize, u32)) -> Source {
        Source { rank: Some(rank), tag: Some(tag) }
    }
}

impl From<(Any, u32)> for Source {
    #[inline]
    fn from((_, tag): (Any, u32)) -> Source {
        Source { rank: None, tag: Some(tag) }
    }
}

impl From<Status> for Source {
    #[inline]
    fn from(status: Status) -> Source {
        Source { rank: Some(status.source), tag: Some(status.tag) }
    }
}

impl From<usize> for Tagged {
    #[inline]
    fn from(rank: usize) -> Tagged {
        Tagged { rank, tag: 0 }
    }
}

impl From<(usize, u32)> for Tagged {
    #[inline]
    fn from((rank, tag): (usize, u32)) -> Tagged {
        Tagged { rank, tag }
    }
}

/// What is known of a message. As a [`Source`] it accepts that message's sender and tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Status {
    /// The sender's rank.
    pub source: usize,
    /// Its tag.
    pub tag: u32,
    /// Its length.
    pub bytes: usize,
}

impl Status {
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

impl Comm {
    #[inline]
    pub(crate) fn filter(&self, from: impl Into<Source>) -> Result<ReceiveFilter> {
        let Source { rank, tag } = from.into();
        let rank = rank.map(|rank| self.peer(rank)).transpose()?;
        let tag = tag.map(checked_tag).transpose()?;
        Ok(ReceiveFilter { rank, tag })
    }

    #[inline]
    pub(crate) fn destination(&self, to: impl Into<Tagged>) -> Result<Destination> {
        let Tagged { rank, tag } = to.into();
        Ok(Destination { rank: self.peer(rank)?, tag: checked_tag(tag)? })
    }
}

#[inline]
fn checked_tag(tag: u32) -> Result<u32> {
    ensure!(tag <= MAX_TAG, Tag, "the tag is {tag}, but can be at most {MAX_TAG}");
    Ok(tag)
}
