//! Groups.

use tutti_base::{Result, ensure};
use tutti_core::Group;

use crate::abi::Abi;
use crate::argument::{Deferrable, FromC, Rank, ToC};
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
    unsafe fn from_c(raw: RawHandle<kind::Group>, name: &'static str, abi: Abi) -> Result<Self> {
        // SAFETY: the same promise.
        let object: &GroupObject = unsafe { FromC::from_c(raw, name, abi) }?;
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
    fn to_c(self, abi: Abi) -> Result<RawHandle<kind::Group>> {
        if self.0.group.size() == 0 { constant::GROUP_EMPTY.to_c(abi) } else { self.0.to_c(abi) }
    }
}

/// One of `size` ranks, or `None` for `MPI_PROC_NULL`.
#[inline(always)]
pub fn rank_or_null(size: u32, rank: Rank) -> Result<Option<u32>> {
    if let Some(rank) = rank.among(size) { Ok(Some(rank)) } else { null_rank(size, rank) }
}

#[cold]
fn null_rank(size: u32, rank: Rank) -> Result<Option<u32>> {
    ensure!(rank.is(constant::PROC_NULL), Rank, "there is no rank {} among {size}", rank.number);
    Ok(None)
}
