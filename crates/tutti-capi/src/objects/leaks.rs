//! Under `--check`, reports the objects that are left at the last finalize, or at exit.

use super::comm::CommObject;
use super::datatype::DatatypeObject;
use super::file::FileObject;
use super::group::GroupObject;
use super::info::InfoObject;
use super::op::OpObject;
use super::request::{MessageObject, RequestObject};
use super::window::WinObject;
use super::world::PARENT;
use crate::handle::{Handle, Kind, Object};
use crate::instrument::origins;

pub(super) fn report_leaks() {
    report(RequestObject::table().handles(), "completed or freed");
    report(MessageObject::table().handles(), "received");
    let parent = *PARENT.lock();
    report(CommObject::table().handles().into_iter().filter(|comm| *comm != parent), "freed");
    let is_own = |datatype: &Handle<_>| datatype.inspect(DatatypeObject::is_fortran_kind) == Ok(false);
    report(DatatypeObject::table().handles().into_iter().filter(is_own), "freed");
    report(WinObject::table().handles(), "freed");
    report(FileObject::table().handles(), "freed");
    report(GroupObject::table().handles(), "freed");
    report(OpObject::table().handles(), "freed");
    origins::report_rest_at_exit(report_infos);
}

extern "C" fn report_infos() {
    if origins::is_owner() {
        report(InfoObject::table().handles(), "freed");
    }
}

fn report<K: Kind>(handles: impl IntoIterator<Item = Handle<K>>, omission: &str) {
    let made = handles.into_iter().filter(|handle| !handle.is_predefined());
    origins::report(K::NAME, made.map(|handle| handle.id() as usize), omission);
}
