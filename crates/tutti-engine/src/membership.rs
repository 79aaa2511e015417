//! A process's place in a communicator, which is all that a send or a receive needs of it.

use tutti_base::ProcessId;

use crate::envelope::{ContextId, Envelope, Pattern};
use crate::group::Group;

#[derive(Clone)]
pub struct Membership {
    pub context: ContextId,
    pub rank: u32,
    pub group: Group,
    /// The group that ranks in calls refer to: the other one of an intercommunicator, or else `group`.
    pub peers: Group,
    pub is_inter: bool,
}

impl Membership {
    /// `me` must be in `group`.
    pub fn new(me: ProcessId, context: ContextId, group: Group, remote: Option<Group>) -> Membership {
        Membership {
            context,
            rank: group.rank_of(me).expect("a communicator includes its process"),
            is_inter: remote.is_some(),
            peers: remote.unwrap_or_else(|| group.clone()),
            group,
        }
    }

    #[inline]
    pub fn size(&self) -> u32 {
        self.group.size()
    }

    #[inline]
    pub fn remote_group(&self) -> Option<&Group> {
        self.is_inter.then_some(&self.peers)
    }

    /// For a message from this process.
    #[inline]
    pub fn envelope(&self, tag: u32) -> Envelope {
        Envelope::new(self.context, self.rank, tag)
    }

    #[inline]
    pub fn pattern(&self, source: Option<u32>, tag: Option<u32>) -> Pattern {
        Pattern::new(self.context, source, tag)
    }
}
