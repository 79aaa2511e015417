//! The UCC library: one context for the process, and teams that run a collective at a time.
//!
//! The structures are filled in word by word, at the offsets of UCC's stable ABI.

use std::ffi::{c_char, c_int};
use std::ptr::null;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicI32};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tutti_mem::Region;
use tutti_sys::{Library, keeping_signals, library_functions};

const IN_PROGRESS: c_int = 1;
const NOT_SUPPORTED: c_int = -1;

library_functions! {
    struct Functions {
        ucc_lib_config_read(*const c_char, *const c_char, &mut usize) -> c_int;
        ucc_lib_config_release(usize);
        ucc_init_version(u32, u32, &[usize; 8], usize, &mut usize) -> c_int;
        ucc_finalize(usize) -> c_int;
        ucc_context_config_read(usize, *const c_char, &mut usize) -> c_int;
        ucc_context_config_release(usize);
        ucc_context_create(usize, &[usize; 16], usize, &mut usize) -> c_int;
        ucc_context_progress(usize) -> c_int;
        ucc_context_destroy(usize) -> c_int;
        ucc_team_create_post(&usize, u32, &[usize; 32], &mut usize) -> c_int;
        ucc_team_create_test(usize) -> c_int;
        ucc_team_destroy(usize) -> c_int;
        ucc_collective_init(&[usize; 32], &mut usize, usize) -> c_int;
        ucc_collective_post(usize) -> c_int;
        ucc_collective_finalize(usize) -> c_int;
    }
}

fn check(call: &str, status: c_int) -> Result<(), String> {
    if status < 0 { Err(format!("{call} failed with status {status}")) } else { Ok(()) }
}

pub struct Ucc {
    functions: Functions,
    library: usize,
    context: usize,
    /// Every call into UCC is made under it.
    turn: Mutex<()>,
}

impl Ucc {
    pub fn open(path: &str) -> Result<Arc<Ucc>, String> {
        // SAFETY: the calls come in the order that UCC asks for, with parameters that have nothing set.
        keeping_signals(|| unsafe {
            let (f, mut config, mut library, mut context) = (Functions::load(Library::open(path)?)?, 0, 0, 0);
            // Ranks end their contexts one by one after the last barrier, and UCC would log each as a lost peer.
            libc::setenv(c"UCC_TL_UCP_LOG_LEVEL".as_ptr(), c"fatal".as_ptr(), 0);
            check("ucc_lib_config_read", (f.ucc_lib_config_read)(null(), null(), &mut config))?;
            let status = (f.ucc_init_version)(1, 2, &[1, 0, 0, 0, 0, 0, 0, 0], config, &mut library);
            (f.ucc_lib_config_release)(config);
            check("ucc_init", status)?;
            check("ucc_context_config_read", (f.ucc_context_config_read)(library, null(), &mut config))?;
            let status = (f.ucc_context_create)(library, &[0; 16], config, &mut context);
            (f.ucc_context_config_release)(config);
            check("ucc_context_create", status).inspect_err(|_| _ = (f.ucc_finalize)(library))?;
            Ok(Arc::new(Ucc { functions: f, library, context, turn: Mutex::new(()) }))
        })
    }

    fn enter(&self) -> MutexGuard<'_, ()> {
        self.turn.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Ucc {
    fn drop(&mut self) {
        // SAFETY: every team holds this value, so none is left.
        unsafe {
            (self.functions.ucc_context_destroy)(self.context);
            (self.functions.ucc_finalize)(self.library);
        }
    }
}

/// The allgather by which UCC's members find each other. It asks for one at a time.
struct Exchange {
    size: usize,
    wanted: Mutex<Option<(Region, Region)>>,
    is_done: AtomicBool,
}

unsafe extern "C" fn start_exchange(
    mine: *mut u8,
    all: *mut u8,
    len: usize,
    exchange: &Exchange,
    request: &mut *const Exchange,
) -> c_int {
    // SAFETY: UCC keeps both buffers until the exchange is done.
    let regions = unsafe { (Region::from_raw(mine, len), Region::from_raw(all, len * exchange.size)) };
    *exchange.wanted.lock().unwrap_or_else(PoisonError::into_inner) = Some(regions);
    exchange.is_done.store(false, Relaxed);
    *request = exchange;
    0
}

extern "C" fn test_exchange(exchange: &Exchange) -> c_int {
    if exchange.is_done.load(Relaxed) { 0 } else { IN_PROGRESS }
}

extern "C" fn free_exchange(_: &Exchange) -> c_int {
    0
}

pub struct UccTeam {
    ucc: Arc<Ucc>,
    handle: usize,
    exchange: Box<Exchange>,
}

/// A collective in UCC's numbers. A buffer is a region and a count of items.
pub struct UccCall {
    pub kind: usize,
    pub source: (Region, usize),
    pub destination: (Region, usize),
    pub datatype: usize,
    pub op: usize,
    pub root: u32,
    pub in_place: bool,
}

impl UccTeam {
    /// It can be used once [`UccTeam::advance`] has said so.
    pub fn new(ucc: Arc<Ucc>, rank: u32, size: u32) -> Result<UccTeam, String> {
        let exchange = Box::new(Exchange { size: size as usize, wanted: Mutex::default(), is_done: false.into() });
        let (mut parameters, mut handle) = ([0; 32], 0);
        // The mask names this member's number, that the numbers are consecutive, and the exchange.
        (parameters[0], parameters[4]) = (4 | 16 | 128, rank as usize);
        let callbacks = [
            start_exchange as *const (),
            test_exchange as *const (),
            free_exchange as *const (),
            (&raw const *exchange).cast(),
        ];
        parameters[9..13].copy_from_slice(&callbacks.map(<*const ()>::expose_provenance));
        parameters[13] = (rank as usize) << 32 | size as usize;
        let turn = ucc.enter();
        // SAFETY: the exchange lives as long as the team.
        check("ucc_team_create_post", unsafe {
            (ucc.functions.ucc_team_create_post)(&ucc.context, 1, &parameters, &mut handle)
        })?;
        drop(turn);
        Ok(UccTeam { ucc, handle, exchange })
    }

    /// Works on making the team, and says whether that is done. `gather` must fill its second region from the first
    /// ones of all members.
    pub async fn advance(
        &self,
        gather: impl AsyncFnOnce(Region, Region) -> Result<(), String>,
    ) -> Result<bool, String> {
        let wanted = self.exchange.wanted.lock().unwrap_or_else(PoisonError::into_inner).take();
        if let Some((mine, all)) = wanted {
            gather(mine, all).await?;
            self.exchange.is_done.store(true, Relaxed);
        }
        let _turn = self.ucc.enter();
        // SAFETY: both handles are alive.
        let status = unsafe {
            (self.ucc.functions.ucc_context_progress)(self.ucc.context);
            (self.ucc.functions.ucc_team_create_test)(self.handle)
        };
        check("ucc_team_create_test", status).map(|()| status == 0)
    }

    /// `None` if UCC has no algorithm for the call.
    pub fn start(&self, call: UccCall) -> Result<Option<UccRequest<'_>>, String> {
        let (mut arguments, mut handle, functions) = ([0; 32], 0, &self.ucc.functions);
        let describe =
            |(region, count): &(Region, usize)| [region.span().as_ptr().expose_provenance(), *count, call.datatype];
        arguments[..2].copy_from_slice(&[1, call.kind]);
        arguments[2..5].copy_from_slice(&describe(&call.source));
        arguments[7..10].copy_from_slice(&describe(&call.destination));
        arguments[12..15].copy_from_slice(&[call.op, call.in_place.into(), call.root as usize]);
        let _turn = self.ucc.enter();
        // SAFETY: the request keeps the regions, whose lengths are the caller's business as they are for any algorithm.
        unsafe {
            match (functions.ucc_collective_init)(&arguments, &mut handle, self.handle) {
                NOT_SUPPORTED => return Ok(None),
                status => check("ucc_collective_init", status)?,
            }
            check("ucc_collective_post", (functions.ucc_collective_post)(handle))?;
        }
        Ok(Some(UccRequest { team: self, handle, _call: call }))
    }
}

impl Drop for UccTeam {
    fn drop(&mut self) {
        let _turn = self.ucc.enter();
        // SAFETY: it is destroyed once, before its context.
        while unsafe { (self.ucc.functions.ucc_team_destroy)(self.handle) } == IN_PROGRESS {}
    }
}

/// Nothing can withdraw one, so it must be polled to its end.
pub struct UccRequest<'a> {
    team: &'a UccTeam,
    handle: usize,
    _call: UccCall,
}

impl UccRequest<'_> {
    pub fn poll(&self) -> Option<Result<(), String>> {
        let (ucc, _turn) = (&self.team.ucc, self.team.ucc.enter());
        // SAFETY: a request begins with its status.
        let status = unsafe {
            (ucc.functions.ucc_context_progress)(ucc.context);
            AtomicI32::from_ptr(std::ptr::with_exposed_provenance_mut(self.handle)).load(Relaxed)
        };
        (status <= 0).then(|| check("a collective", status))
    }
}

impl Drop for UccRequest<'_> {
    fn drop(&mut self) {
        while self.poll().is_none() {}
        let _turn = self.team.ucc.enter();
        // SAFETY: it is complete.
        unsafe { (self.team.ucc.functions.ucc_collective_finalize)(self.handle) };
    }
}
