//! The allgather by which the members of a context or a team find each other. UCC asks for one at a time.

use std::cell::Cell;
use std::ffi::c_void;
use std::future::poll_fn;
use std::pin::pin;
use std::ptr::NonNull;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::{Mutex, PoisonError};
use std::task::{Context, Poll, Waker};

use tutti_mem::Region;

use super::sys;

thread_local! {
    /// While this thread is in [`OutOfBand::during`]: works on the allgather, and says false if that has failed.
    static DRIVER: Cell<Option<NonNull<dyn FnMut() -> bool>>> = const { Cell::new(None) };
}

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

    /// Serves the allgathers of a call of UCC that waits for them. `idle` is called whenever one cannot go on.
    pub fn during<T>(
        &self,
        call: impl FnOnce() -> T,
        gather: impl AsyncFn(Region, Region) -> Result<(), String>,
        idle: impl Fn(),
    ) -> T {
        let mut server = pin!(async {
            while self.serve(&gather).await.is_ok() {
                let mut has_waited = false;
                poll_fn(|_| if std::mem::replace(&mut has_waited, true) { Poll::Ready(()) } else { Poll::Pending })
                    .await;
            }
        });
        let mut is_serving = true;
        let mut drive = || {
            is_serving = is_serving && server.as_mut().poll(&mut Context::from_waker(Waker::noop())).is_pending();
            idle();
            is_serving
        };
        let driver: NonNull<dyn FnMut() -> bool + '_> = NonNull::from(&mut drive);
        // SAFETY: it is taken back before it goes out of scope, so its lifetime does not matter.
        DRIVER.set(Some(unsafe {
            std::mem::transmute::<NonNull<dyn FnMut() -> bool + '_>, NonNull<dyn FnMut() -> bool>>(driver)
        }));
        let result = call();
        DRIVER.set(None);
        result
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
    // SAFETY: `during` keeps it alive, and UCC does not call this from within it.
    if DRIVER.get().is_some_and(|mut driver| !unsafe { driver.as_mut()() }) {
        return sys::UCC_ERR_NO_MESSAGE;
    }
    if out_of_band.is_done.load(Acquire) { sys::UCC_OK } else { sys::UCC_INPROGRESS }
}

extern "C" fn free(_request: *mut c_void) -> sys::ucc_status_t {
    sys::UCC_OK
}
