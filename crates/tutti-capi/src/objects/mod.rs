//! What handles stand for, the parts that several kinds of object share, and the arguments that are made of objects.

mod attributes;
mod blocks;
mod buffer_slot;
mod comm;
mod counted;
mod datatype;
mod errhandler;
mod error_dispatch;
mod file;
mod generalized_flags;
mod group;
mod info;
mod info_env;
mod keyval;
mod leaks;
mod memory_kinds;
mod name;
mod op;
mod pools;
mod request;
mod runtime;
mod session;
mod startup;
mod typed_buffer;
mod window;
mod world;
mod world_users;

pub use blocks::{MixedBlocks, RankBlocks, VaryingBlocks};
pub use buffer_slot::BufferSlot;
pub use comm::{CommObject, Tag};
pub use datatype::{Committed, DatatypeObject, unless_empty};
pub use errhandler::{Errhandler, HandlerSlot};
pub use error_dispatch::{abort_job, call_handler, invoke_handler};
pub use file::FileObject;
pub use generalized_flags::GeneralizedFlags;
pub use group::{GroupObject, NewGroup, rank_or_null};
pub use info::InfoObject;
pub use info_env::{environment_info, fits_info, host_name};
pub use keyval::Keyval;
pub use memory_kinds::{
    MEMORY_KINDS_KEY, accept_memory_assertion, granted_memory_kinds, takes_cuda_memory, usual_memory_kinds,
};
pub use name::Name;
pub use op::OpObject;
pub use pools::{allocate, allocate_for_window, requested_alignment};
pub use request::{
    COMPLETED_SEND, Form, Generalized, MessageObject, Progress, RequestKind, RequestObject, nothing_received,
    nothing_to_do, report_outcome,
};
pub use runtime::{idle, initial_settings, runtime, set_initial_settings};
pub use session::{PROCESS_SETS, SessionObject, process_set};
pub use startup::{acquire_runtime, release_runtime};
pub use typed_buffer::{LazyBuffer, TargetBuffer, TypedBuffer};
pub use window::{Flavor, WinObject};
pub use world::{PARENT, ThreadLevel, WORLD, initialization, thread_level};
pub use world_users::{BEFORE_RELEASE, User, enter_world, is_finalized, is_used_by_c, leave_world};
