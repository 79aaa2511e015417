//! Sessions and their process sets.

use std::sync::Arc;

use tutti_base::{Result, error};
use tutti_core::{Group, Info, Runtime};

use super::buffer_slot::BufferSlot;
use super::errhandler::HandlerSlot;
use crate::handle::{Object, table_of};

const WORLD_SET: &str = "mpi://WORLD";
const SELF_SET: &str = "mpi://SELF";
const HOST_SET: &str = "tutti://HOST";
pub const PROCESS_SETS: [&str; 3] = [WORLD_SET, SELF_SET, HOST_SET];

pub struct SessionObject {
    pub runtime: Arc<Runtime>,
    pub handler: HandlerSlot,
    pub buffer: BufferSlot,
    pub hints: Info,
}

impl Object for SessionObject {
    table_of!(SessionObject, Session);
}

pub fn process_set(runtime: &Runtime, name: &str) -> Result<Group> {
    if name.eq_ignore_ascii_case(WORLD_SET) {
        Ok(runtime.job_group())
    } else if name.eq_ignore_ascii_case(SELF_SET) {
        Ok(runtime.own_group())
    } else if name.eq_ignore_ascii_case(HOST_SET) {
        let me = runtime.process.me();
        let map = &runtime.process.map;
        Ok(map.ranks_on(map.node_of(me.rank())).map(|rank| me.job().process(rank)).collect())
    } else {
        Err(error!(Arg, "there is no process set {name:?}, only {}", PROCESS_SETS.join(", ")))
    }
}
