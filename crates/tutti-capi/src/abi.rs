//! What differs between ABIs, as data. With link-time optimisation, every question asked here is answered at build time.

use std::ptr;
use std::sync::Once;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

/// A handle's number has this many bits. Predefined handles have the standard ABI's numbers.
pub(crate) const ID_BITS: u32 = 30;
pub(crate) const PREDEFINED_IDS: usize = 1 << PREDEFINED_BITS;
const PREDEFINED_BITS: u32 = 10;
/// The number of a value that is no handle at all.
pub(crate) const NO_ID: u32 = PREDEFINED_IDS as u32 - 1;

unsafe extern "Rust" {
    safe static TUTTI_ABI: Abi;
}

#[inline(always)]
pub(crate) fn abi() -> &'static Abi {
    &TUTTI_ABI
}

/// A binary interface.
pub struct Abi {
    pub name: &'static str,
    /// Its version, if it is the standard's.
    pub version: Option<(i32, i32)>,
    /// Its column in the table of constants.
    pub column: usize,
    /// Whether handles other than files are `int`s, and not pointers.
    pub int_handles: bool,
    /// The bits that are added to the number of an object that the program made. If there are none, predefined
    /// handles are their numbers too.
    pub dynamic_tag: usize,
    /// Whether programs get away with one buffer on both sides of a collective, and with arithmetic on `MPI_BYTE`.
    pub is_lenient: bool,
    /// Whether programs have a name for `MPI_ERR_ERRHANDLER`.
    pub has_errhandler_class: bool,
    /// What Fortran adds to the key of a predefined attribute.
    pub fortran_key_offset: i32,
    pub predefined: Predefined,
    pub status: StatusLayout,
}

/// Where an `MPI_Status` keeps its private fields, counted in `int`s.
pub struct StatusLayout {
    /// The low half of the number of bytes. The high half follows.
    pub count: usize,
    /// Without a field of its own, the flag is the lowest bit of the high half.
    pub cancelled: Option<usize>,
}

/// What C sees of each predefined handle, by its number.
pub struct Predefined([*const u8; PREDEFINED_IDS]);

// SAFETY: the addresses are only compared and handed out.
unsafe impl Sync for Predefined {}

impl Predefined {
    pub const fn new(mut handles: &[(usize, *const u8)]) -> Predefined {
        let mut by_id = [ptr::null(); PREDEFINED_IDS];
        while let [(id, raw), rest @ ..] = handles {
            by_id[*id] = *raw;
            handles = rest;
        }
        Predefined(by_id)
    }
}

/// A number of `mpi.h`, in each ABI.
#[derive(Clone, Copy)]
pub(crate) struct Constant(pub [i64; 3]);

impl Constant {
    #[inline(always)]
    pub fn wide(self) -> i64 {
        self.0[abi().column]
    }

    #[inline(always)]
    pub fn get(self) -> i32 {
        self.wide() as i32
    }

    /// For a sentinel address or a length.
    #[inline(always)]
    pub fn unsigned(self) -> usize {
        self.wide() as usize
    }

    pub fn standard(self) -> i32 {
        self.0[0] as i32
    }
}

/// A predefined handle, with its value as an integer in each ABI.
pub(crate) struct NamedHandle {
    pub id: u32,
    pub name: &'static str,
    pub integer: [i32; 3],
}

/// A hash table from what C sees to the number, which an entry holds in its low bits. It is filled at run time,
/// because the loader moves Open MPI's objects into the executable.
static IDS: [AtomicUsize; 512] = [const { AtomicUsize::new(0) }; 512];

#[inline(always)]
fn home(raw: usize) -> usize {
    raw.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> (usize::BITS - IDS.len().ilog2())
}

impl Abi {
    #[inline(always)]
    pub(crate) fn encode(&self, id: u32) -> usize {
        self.predefined.0.get(id as usize).map_or(self.dynamic_tag | id as usize, |raw| raw.expose_provenance())
    }

    /// The number of a handle of the kind whose null handle is `null`. MPICH gives two kinds the same null handle.
    #[inline(always)]
    pub(crate) fn decode(&self, raw: usize, null: u32) -> u32 {
        let raw = if self.int_handles { raw as u32 as usize } else { raw };
        if (raw ^ self.dynamic_tag) >> ID_BITS == 0 {
            return (raw ^ self.dynamic_tag) as u32;
        }
        if self.dynamic_tag == 0 {
            return NO_ID;
        }
        if raw == self.encode(null) {
            return null;
        }
        match IDS[home(raw)].load(Relaxed) {
            entry if entry >> PREDEFINED_BITS == raw && entry != 0 => (entry % PREDEFINED_IDS) as u32,
            _ => self.search(raw),
        }
    }

    #[inline(never)]
    fn search(&self, raw: usize) -> u32 {
        static FILL: Once = Once::new();
        let entries = |raw| (home(raw)..).map(|place| &IDS[place % IDS.len()]);
        FILL.call_once(|| {
            for (id, raw) in self.predefined.0.iter().enumerate().filter(|(_, raw)| !raw.is_null()) {
                let vacant = entries(raw.addr()).find(|entry| entry.load(Relaxed) == 0);
                vacant.expect("the sequence is endless").store(raw.addr() << PREDEFINED_BITS | id, Relaxed);
            }
        });
        let mut run = entries(raw).map(|entry| entry.load(Relaxed)).take_while(|&entry| entry != 0);
        run.find(|entry| entry >> PREDEFINED_BITS == raw).map_or(NO_ID, |entry| (entry % PREDEFINED_IDS) as u32)
    }
}

/// Exports a predefined attribute callback, for an ABI in which those are real functions.
#[macro_export]
macro_rules! predefined_callback {
    (NULL_DELETE $name:ident) => {
        #[unsafe(no_mangle)]
        extern "C" fn $name(_object: usize, _key: i32, _value: usize, _state: usize) -> i32 {
            0
        }
    };
    (NULL_COPY $name:ident) => {
        #[unsafe(no_mangle)]
        extern "C" fn $name(_: usize, _key: i32, _state: usize, _value: usize, _copy: usize, keep: &mut i32) -> i32 {
            *keep = 0;
            0
        }
    };
    (DUP $name:ident) => {
        #[unsafe(no_mangle)]
        extern "C" fn $name(_: usize, _key: i32, _state: usize, value: usize, copy: &mut usize, keep: &mut i32) -> i32 {
            (*copy, *keep) = (value, 1);
            0
        }
    };
}
