//! Under `--check`, reports the objects that are left at the last finalize.

use super::comm::CommObject;
use super::datatype::DatatypeObject;
use super::file::FileObject;
use super::request::RequestObject;
use super::window::WinObject;
use super::world::PARENT;
use crate::handle::{Handle, Kind, Object};
use crate::instrument::findings;

pub(super) fn report_leaks() {
    for request in RequestObject::table().handles() {
        report(request, "completed or freed");
    }
    let parent = *PARENT.lock();
    for comm in CommObject::table().handles() {
        if comm != parent {
            report(comm, "freed");
        }
    }
    for datatype in DatatypeObject::table().handles() {
        if datatype.inspect(DatatypeObject::is_fortran_kind) == Ok(false) {
            report(datatype, "freed");
        }
    }
    for window in WinObject::table().handles() {
        report(window, "freed");
    }
    for file in FileObject::table().handles() {
        report(file, "freed");
    }
    findings::forget_origins();
}

fn report<K: Kind>(handle: Handle<K>, omission: &str) {
    if !handle.is_predefined() {
        let origin = findings::take_origin(K::NAME, handle.id());
        findings::report(&format!("this {} was never {omission}", K::NAME), origin.as_ref());
    }
}
