//! Groups of processes, and communicators for them.

use tutti_base::Result;
use tutti_core::group::{self, Likeness};

use crate::comm::Comm;

/// Processes in an order. Making and combining groups takes no communication.
///
/// ```
/// # tutti::run(3, |world| {
/// let ends = world.group().select(&[2, 0])?;
/// match world.subset(&ends)? {
///     Some(comm) => assert_eq!(comm.allgather(&world.rank())?, [2, 0]),
///     None => assert_eq!(world.group().difference(&ends).rank(), Some(0)),
/// }
/// # Ok(()) }).unwrap();
/// ```
#[derive(Clone)]
pub struct Group {
    members: tutti_core::Group,
    me: tutti_base::ProcessId,
}

impl Comm {
    /// The processes of this one's group, in rank order.
    pub fn group(&self) -> Group {
        let core = self.core_even_if_ended();
        Group { members: core.group().clone(), me: core.group().process(core.rank()) }
    }

    /// A communicator for some of this one's processes. It is collective among those alone, and others get `None` at once.
    pub fn subset(&self, group: &Group) -> Result<Option<Comm>> {
        self.ensure_one_group()?;
        let tag = 0;
        Ok(self.lock_for_collective()?.create_group(&group.members, tag)?.map(Comm::new))
    }
}

impl Group {
    fn with_members(&self, members: tutti_core::Group) -> Group {
        Group { members, me: self.me }
    }

    /// The number of processes.
    pub fn size(&self) -> usize {
        self.members.size() as usize
    }

    /// This process's number in the group, if it is a member.
    pub fn rank(&self) -> Option<usize> {
        self.members.rank_of(self.me).map(|rank| rank as usize)
    }

    /// The processes of these ranks, in this order.
    pub fn select(&self, ranks: &[usize]) -> Result<Group> {
        let ranks = ranks.iter().map(|rank| i64::try_from(*rank).unwrap_or(i64::MAX));
        Ok(self.with_members(group::select(&self.members, ranks)?))
    }

    /// The members, and then those that only the other group has.
    pub fn union(&self, other: &Group) -> Group {
        self.with_members(group::union(&self.members, &other.members))
    }

    /// The members that the other group has too.
    pub fn intersection(&self, other: &Group) -> Group {
        self.with_members(group::intersection(&self.members, &other.members))
    }

    /// The members that the other group lacks.
    pub fn difference(&self, other: &Group) -> Group {
        self.with_members(group::difference(&self.members, &other.members))
    }

    /// For each member, its rank in the other group.
    pub fn ranks_in(&self, other: &Group) -> Vec<Option<usize>> {
        self.members.processes().map(|process| other.members.rank_of(process).map(|rank| rank as usize)).collect()
    }
}

/// Equal groups have the same processes in the same order.
impl PartialEq for Group {
    fn eq(&self, other: &Group) -> bool {
        group::compare(&self.members, &other.members) == Likeness::Identical
    }
}

impl Eq for Group {}

impl std::fmt::Debug for Group {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        out.debug_list().entries(self.members.processes().map(|process| process.rank())).finish()
    }
}
