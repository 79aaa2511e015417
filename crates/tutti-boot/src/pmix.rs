//! The few calls of the system's `libpmix` that starting takes.

use std::ffi::{CString, c_char, c_int};
use std::ptr;

use tutti_base::{Result, ensure, error};
use tutti_sys::{Library, library_functions};

use crate::RankMap;
use crate::foreign::{Place, Store};

const ANY_RANK: u32 = 0xffff_fffe;
const GLOBAL_SCOPE: u8 = 3;
// Types of value.
const BOOL: u16 = 1;
const INT: u16 = 6;
const UINT32: u16 = 14;
const BYTES: u16 = 27;

#[repr(C)]
#[derive(Clone, Copy)]
struct Process {
    namespace: [u8; 256],
    rank: u32,
}

#[repr(C)]
struct Value {
    kind: u16,
    data: [usize; 3],
}

#[repr(C)]
struct Info {
    key: [u8; 512],
    flags: u32,
    value: Value,
}

library_functions! {
    struct Functions {
        PMIx_Init(*mut Process, *const Info, usize) -> c_int;
        PMIx_Get(&Process, *const c_char, *const Info, usize, &mut *mut Value) -> c_int;
        PMIx_Put(u8, *const c_char, &Value) -> c_int;
        PMIx_Commit() -> c_int;
        PMIx_Fence(*const Process, usize, &Info, usize) -> c_int;
        PMIx_Abort(c_int, *const c_char, *const Process, usize) -> c_int;
        PMIx_Finalize(*const Info, usize) -> c_int;
    }
}

pub(crate) struct Pmix {
    functions: Functions,
    me: Process,
}

fn check(call: &str, status: c_int) -> Result {
    ensure!(status == 0, Other, "{call} failed with status {status}");
    Ok(())
}

impl Pmix {
    pub fn connect() -> Result<(Pmix, Place)> {
        let advice = "install it (Debian: libpmix2), or use `srun --mpi=pmi2` or Tutti's mpiexec";
        let functions = Library::open("libpmix.so.2").and_then(Functions::load);
        let functions = functions
            .map_err(|cause| error!(Other, "the launcher speaks PMIx, which needs libpmix: {cause}; {advice}"))?;
        let mut me = Process { namespace: [0; 256], rank: 0 };
        // SAFETY: it fills in `me`.
        check("PMIx_Init", unsafe { (functions.PMIx_Init)(&mut me, ptr::null(), 0) })?;
        let pmix = Pmix { functions, me };
        let number = |rank, key| {
            pmix.get(rank, key).and_then(|bytes| {
                bytes.try_into().map(u32::from_ne_bytes).map_err(|_| error!(Other, "PMIx's {key} is not a number"))
            })
        };
        // Slurm does not always tell the node of a rank on another host, so each rank says where it is.
        pmix.exchange("tutti.host", rustix::system::uname().nodename().to_bytes_with_nul())?;
        let mut hosts = std::collections::HashMap::new();
        let nodes = (0..number(ANY_RANK, "pmix.job.size")?).map(|rank| {
            let next = hosts.len() as u32;
            Ok(*hosts.entry(pmix.get(rank, "tutti.host")?).or_insert(next))
        });
        let nodes = nodes.collect::<Result<Vec<_>>>()?;
        let map = RankMap::from_nodes(&nodes).ok_or_else(|| error!(Other, "PMIx says that the job has no ranks"))?;
        let (appnum, universe_size) = (number(me.rank, "pmix.appnum").ok(), number(ANY_RANK, "pmix.univ.size").ok());
        Ok((pmix, Place { rank: me.rank, map, appnum, universe_size }))
    }
}

impl Store for Pmix {
    fn exchange(&self, key: &str, value: &[u8]) -> Result {
        let (key, value) = (
            CString::new(key).unwrap_or_default(),
            Value { kind: BYTES, data: [value.as_ptr() as usize, value.len(), 0] },
        );
        let mut collect = Info { key: [0; 512], flags: 0, value: Value { kind: BOOL, data: [1, 0, 0] } };
        collect.key[..12].copy_from_slice(b"pmix.collect");
        // SAFETY: the library copies what it is given.
        unsafe {
            check("PMIx_Put", (self.functions.PMIx_Put)(GLOBAL_SCOPE, key.as_ptr(), &value))?;
            check("PMIx_Commit", (self.functions.PMIx_Commit)())?;
            check("PMIx_Fence", (self.functions.PMIx_Fence)(ptr::null(), 0, &collect, 1))
        }
    }

    fn get(&self, rank: u32, key: &str) -> Result<Vec<u8>> {
        let (name, mut value) = (CString::new(key).unwrap_or_default(), ptr::null_mut());
        // SAFETY: on success the library hands over a value from `malloc`, whose kind says what it holds.
        unsafe {
            let status =
                (self.functions.PMIx_Get)(&Process { rank, ..self.me }, name.as_ptr(), ptr::null(), 0, &mut value);
            check(&format!("PMIx_Get of {key}"), status)?;
            let Value { kind, data: [first, len, _] } = value.read();
            libc::free(value.cast());
            if kind == BYTES && len > 0 {
                let bytes = std::slice::from_raw_parts(first as *const u8, len).to_vec();
                libc::free(first as *mut _);
                return Ok(bytes);
            }
            ensure!(matches!(kind, INT | UINT32), Other, "PMIx's {key} has the unexpected type {kind}");
            Ok((first as u32).to_ne_bytes().into())
        }
    }

    fn abort(&self, status: u8) {
        // SAFETY: no list of processes means the whole job.
        unsafe { (self.functions.PMIx_Abort)(status.into(), c"MPI_Abort".as_ptr(), ptr::null(), 0) };
    }

    fn finalize(&self) {
        // SAFETY: it follows one `PMIx_Init`.
        unsafe { (self.functions.PMIx_Finalize)(ptr::null(), 0) };
    }
}
