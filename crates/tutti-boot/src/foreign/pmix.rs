//! A client of PMIx, through the system's `libpmix`.

use std::ffi::{CStr, CString, c_char, c_int};
use std::sync::{Mutex, PoisonError};
use std::{ptr, slice};

use tutti_base::{Result, ensure, error};
use tutti_sys::{Library, library_functions};

use super::pmix_api::*;
use super::store::{Store, exchange_hosts};
use crate::place::Place;

library_functions! {
    struct Functions {
        PMIx_Init(*mut pmix_proc_t, *mut pmix_info_t, usize) -> pmix_status_t;
        PMIx_Get(*const pmix_proc_t, *const c_char, *const pmix_info_t, usize, *mut *mut pmix_value_t) -> pmix_status_t;
        PMIx_Put(pmix_scope_t, *const c_char, *mut pmix_value_t) -> pmix_status_t;
        PMIx_Commit() -> pmix_status_t;
        PMIx_Fence(*const pmix_proc_t, usize, *const pmix_info_t, usize) -> pmix_status_t;
        PMIx_Abort(c_int, *const c_char, *mut pmix_proc_t, usize) -> pmix_status_t;
        PMIx_Finalize(*const pmix_info_t, usize) -> pmix_status_t;
    }
}

pub(super) struct Pmix {
    functions: Functions,
    /// `None` while it is finalized.
    connected_as: Mutex<Option<pmix_proc_t>>,
}

/// The kinds of value that Tutti asks for.
enum Value {
    Number(u32),
    Bytes(Vec<u8>),
}

impl Pmix {
    pub fn connect() -> Result<(Pmix, Place)> {
        // SAFETY: this is the system's PMIx, which may be loaded at any time.
        let library = unsafe { Library::open("libpmix.so.2") };
        let functions = library.and_then(|library| Functions::load(&library)).map_err(|cause| {
            let advice = "install it (Debian: libpmix2), or use `srun --mpi=pmi2` or Tutti's mpiexec";
            error!(Other, "the launcher speaks PMIx, which needs libpmix: {cause}; {advice}")
        })?;
        let pmix = Pmix { functions, connected_as: Mutex::new(None) };
        let me = pmix.init()?;
        // Slurm does not always tell the node of a rank on another host.
        let map = exchange_hosts(&pmix, pmix.number(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE)?)?;
        let appnum = pmix.number(me.rank, PMIX_APPNUM).ok();
        let universe_size = pmix.number(PMIX_RANK_WILDCARD, PMIX_UNIV_SIZE).ok();
        Ok((pmix, Place { appnum, universe_size, ..Place::new(me.rank, map) }))
    }

    /// Connects, unless it is connected, and gives this process's name.
    fn init(&self) -> Result<pmix_proc_t> {
        let mut connected_as = self.connected_as.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(me) = *connected_as {
            return Ok(me);
        }
        let mut me = pmix_proc_t { nspace: [0; PMIX_MAX_NSLEN + 1], rank: 0 };
        // SAFETY: it fills in `me`.
        check("PMIx_Init", unsafe { (self.functions.PMIx_Init)(&mut me, ptr::null_mut(), 0) })?;
        Ok(*connected_as.insert(me))
    }

    fn number(&self, rank: u32, key: &CStr) -> Result<u32> {
        match self.value(rank, key)? {
            Value::Number(number) => Ok(number),
            Value::Bytes(_) => Err(error!(Other, "PMIx's {} is not a number", key.to_string_lossy())),
        }
    }

    fn value(&self, rank: u32, key: &CStr) -> Result<Value> {
        let name = key.to_string_lossy();
        let owner = pmix_proc_t { rank, ..self.init()? };
        let mut value = ptr::null_mut();
        // SAFETY: the library only reads the process and the key, and fills in the pointer.
        let status = unsafe { (self.functions.PMIx_Get)(&owner, key.as_ptr(), ptr::null(), 0, &mut value) };
        check(&format!("PMIx_Get of {name}"), status)?;
        // SAFETY: it has handed over a value from `malloc`, whose type says which member it holds. A byte object's
        // bytes are from `malloc` too.
        unsafe {
            let pmix_value_t { r#type: kind, data } = value.read();
            libc::free(value.cast());
            match kind {
                PMIX_INT => Ok(Value::Number(data.integer as u32)),
                PMIX_UINT32 => Ok(Value::Number(data.uint32)),
                PMIX_BYTE_OBJECT if data.bo.size > 0 => {
                    let bytes = slice::from_raw_parts(data.bo.bytes, data.bo.size).to_vec();
                    libc::free(data.bo.bytes.cast());
                    Ok(Value::Bytes(bytes))
                }
                _ => Err(error!(Other, "PMIx's {name} has the unexpected type {kind}")),
            }
        }
    }
}

impl Store for Pmix {
    fn exchange(&self, key: &str, value: &[u8]) -> Result {
        self.init()?;
        let key = CString::new(key).unwrap_or_default();
        let bytes = pmix_byte_object_t { bytes: value.as_ptr().cast_mut(), size: value.len() };
        let mut value = pmix_value_t { r#type: PMIX_BYTE_OBJECT, data: ValueData { bo: bytes } };
        let yes = pmix_value_t { r#type: PMIX_BOOL, data: ValueData { flag: true } };
        let mut collect = pmix_info_t { key: [0; PMIX_MAX_KEYLEN + 1], flags: 0, value: yes };
        collect.key[..PMIX_COLLECT_DATA.count_bytes()].copy_from_slice(PMIX_COLLECT_DATA.to_bytes());
        // SAFETY: the library copies what it is given, and changes none of it. No list of processes means the whole job.
        unsafe {
            check("PMIx_Put", (self.functions.PMIx_Put)(PMIX_GLOBAL, key.as_ptr(), &mut value))?;
            check("PMIx_Commit", (self.functions.PMIx_Commit)())?;
            check("PMIx_Fence", (self.functions.PMIx_Fence)(ptr::null(), 0, &collect, 1))
        }
    }

    fn get(&self, rank: u32, key: &str) -> Result<Vec<u8>> {
        match self.value(rank, &CString::new(key).unwrap_or_default())? {
            Value::Bytes(bytes) => Ok(bytes),
            Value::Number(_) => Err(error!(Other, "the launcher has garbled the {key} of rank {rank}")),
        }
    }

    fn abort(&self, status: u8) {
        // SAFETY: no list of processes means the whole job.
        unsafe { (self.functions.PMIx_Abort)(status.into(), c"MPI_Abort".as_ptr(), ptr::null_mut(), 0) };
    }

    fn finalize(&self) {
        if self.connected_as.lock().unwrap_or_else(PoisonError::into_inner).take().is_some() {
            // SAFETY: it takes no information.
            unsafe { (self.functions.PMIx_Finalize)(ptr::null(), 0) };
        }
    }

    fn can_reconnect(&self) -> bool {
        true
    }
}

fn check(call: &str, status: pmix_status_t) -> Result {
    ensure!(status == PMIX_SUCCESS, Other, "{call} failed with status {status}");
    Ok(())
}
