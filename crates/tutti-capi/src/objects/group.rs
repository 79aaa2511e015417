//! Groups.

use tutti_base::{Result, ensure};
use tutti_core::Group;

use crate::argument::{Deferrable, FromC, ToC};
use crate::constant;
use crate::handle::{Handle, Object, RawHandle, kind, table_of};

pub struct GroupObject {
    pub group: Group,
    /// The session that it descends from, or the null handle.
    pub session: Handle<kind::Session>,
}

impl Object for GroupObject {
    table_of!(GroupObject, Group);

    fn predefined(handle: Handle<kind::Group>) -> Option<GroupObject> {
        if handle != constant::GROUP_EMPTY {
            return None;
        }
        Some(GroupObject { group: Group::EMPTY, session: Handle::NULL })
    }
}

impl FromC<RawHandle<kind::Group>> for &Group {
    unsafe fn from_c(raw: RawHandle<kind::Group>, name: &'static str) -> Result<Self> {
        // SAFETY: the same promise.
        let object: &GroupObject = unsafe { FromC::from_c(raw, name) }?;
        Ok(&object.group)
    }
}

impl Deferrable for &Group {
    type Raw = RawHandle<kind::Group>;
}

/// A group as a result. An empty one is `MPI_GROUP_EMPTY`.
pub struct NewGroup(GroupObject);

impl NewGroup {
    pub fn new(group: Group, session: Handle<kind::Session>) -> NewGroup {
        NewGroup(GroupObject { group, session })
    }
}

impl ToC<RawHandle<kind::Group>> for NewGroup {
    fn to_c(self) -> Result<RawHandle<kind::Group>> {
        if self.0.group.size() == 0 { constant::GROUP_EMPTY.to_c() } else { self.0.to_c() }
    }
}

/// One of `size` ranks, or `None` for `MPI_PROC_NULL`.
#[inline(always)]
pub fn rank_or_null(size: u32, rank: i32) -> Result<Option<u32>> {
    if (rank as u32) < size { Ok(Some(rank as u32)) } else { null_rank(size, rank) }
}

#[cold]
fn null_rank(size: u32, rank: i32) -> Result<Option<u32>> {
    ensure!(rank == constant::PROC_NULL.get(), Rank, "there is no rank {rank} among {size}");
    Ok(None)
}
