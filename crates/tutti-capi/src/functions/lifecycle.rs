//! Starting and ending MPI without sessions.

use rustix::thread::gettid;
use tutti_base::Result;

use crate::argument::{Out, Unused};
use crate::failure::Failure;
use crate::handle::{Handle, kind};
use crate::objects::{
    ThreadLevel, User, abort_job, enter_world, initialization, is_finalized, leave_world, thread_level,
};

pub fn init(_argc: Unused, _argv: Unused) -> Result {
    enter_world(User::C, ThreadLevel::Single)
}

pub fn init_thread(_argc: Unused, _argv: Unused, required: ThreadLevel, provided: Out<ThreadLevel>) -> Result {
    provided.set(required)?;
    enter_world(User::C, required)
}

pub unsafe fn finalize() -> Result<(), Failure> {
    leave_world(User::C)
}

pub fn initialized(flag: Out<bool>) -> Result {
    flag.set(initialization().is_some())
}

pub fn finalized(flag: Out<bool>) -> Result {
    flag.set(is_finalized())
}

pub fn query_thread(provided: Out<ThreadLevel>) -> Result {
    provided.set(thread_level())
}

pub fn is_thread_main(flag: Out<bool>) -> Result {
    flag.set(initialization().is_none_or(|initialization| initialization.main_thread == gettid()))
}

pub fn abort(_comm: Handle<kind::Comm>, code: i32) -> Result {
    abort_job(code, &format!("MPI_Abort was called with error code {code}"))
}
