//! The allgather by which the members of a new team find each other. UCC asks for one at a time.

use std::ffi::c_void;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Mutex, PoisonError};

use tutti_mem::Region;

use super::sys;

pub(super) struct OutOfBand {
    members: u32,
    requested: Mutex<Option<Buffers>>,
    is_done: AtomicBool,
}

/// They are UCC's, and valid only until the allgather is done, so they must not leave this module.
struct Buffers {
    mine: Region,
    all: Region,
}

impl OutOfBand {
    pub fn new(members: u32) -> OutOfBand {
        OutOfBand { members, requested: Mutex::new(None), is_done: AtomicBool::new(false) }
    }

    /// They point to `self`, which must stay where it is for as long as UCC may call them.
    pub fn callbacks(&self, rank: u32) -> sys::ucc_oob_coll {
        sys::ucc_oob_coll {
            allgather: Some(start),
            req_test: Some(test),
            req_free: Some(free),
            coll_info: std::ptr::from_ref(self).cast_mut().cast(),
            n_oob_eps: self.members,
            oob_ep: rank,
        }
    }

    /// Runs the allgather that UCC is waiting for, if there is one.
    pub async fn serve(&self, gather: impl AsyncFnOnce(Region, Region) -> Result<(), String>) -> Result<(), String> {
        let requested = self.requested.lock().unwrap_or_else(PoisonError::into_inner).take();
        let Some(Buffers { mine, all }) = requested else { return Ok(()) };
        let contribution = Region::copy_of(mine.view());
        let gathered = Region::scratch(all.len());
        gather(contribution, gathered.clone()).await?;
        all.span().copy_from(gathered.view());
        self.is_done.store(true, Release); // pairs with the load in `test`
        Ok(())
    }
}

unsafe extern "C" fn start(
    mine: *mut c_void,
    all: *mut c_void,
    len: usize,
    info: *mut c_void,
    request: *mut *mut c_void,
) -> sys::ucc_status_t {
    // SAFETY: `info` is what `callbacks` gave, and UCC keeps both buffers until `test` says that all is done.
    unsafe {
        let out_of_band = &*info.cast::<OutOfBand>();
        let mine = Region::from_raw(mine.cast(), len);
        let all = Region::from_raw(all.cast(), len * out_of_band.members as usize);
        out_of_band.is_done.store(false, Relaxed);
        *out_of_band.requested.lock().unwrap_or_else(PoisonError::into_inner) = Some(Buffers { mine, all });
        request.write(info);
    }
    sys::UCC_OK
}

unsafe extern "C" fn test(request: *mut c_void) -> sys::ucc_status_t {
    // SAFETY: the request is what `start` gave.
    let out_of_band = unsafe { &*request.cast::<OutOfBand>() };
    if out_of_band.is_done.load(Acquire) { sys::UCC_OK } else { sys::UCC_INPROGRESS }
}

extern "C" fn free(_request: *mut c_void) -> sys::ucc_status_t {
    sys::UCC_OK
}
