//! The description of an ABI, which the crate of each library fills in.

use std::ptr;

/// A handle's number has this many bits. Predefined handles have the standard ABI's numbers.
pub(crate) const ID_BITS: u32 = 30;
pub(crate) const PREDEFINED_BITS: u32 = 10;
pub(crate) const PREDEFINED_IDS: usize = 1 << PREDEFINED_BITS;
/// The number of a value that is no handle at all.
pub(crate) const NO_ID: u32 = PREDEFINED_IDS as u32 - 1;

unsafe extern "Rust" {
    safe static TUTTI_ABI: Abi;
}

/// The ABI of this library.
#[inline]
pub(crate) fn abi() -> &'static Abi {
    &TUTTI_ABI
}

/// A binary interface.
pub struct Abi {
    pub name: &'static str,
    /// Its version, if it is the standard's.
    pub version: Option<(i32, i32)>,
    /// Its column in the table of constants. It only selects values; what an ABI does differently has a field here.
    pub column: usize,
    /// Whether handles other than files are `int`s, and not pointers.
    pub int_handles: bool,
    /// The bits that are added to the number of an object that the program made. If there are none, predefined
    /// handles are their numbers too.
    pub dynamic_tag: usize,
    /// Whether programs get away with one buffer on both sides of a collective.
    pub allows_aliased_buffers: bool,
    /// Whether operations such as `MPI_SUM` are defined for `MPI_BYTE`.
    pub allows_byte_arithmetic: bool,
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
pub struct Predefined(pub(super) [*const u8; PREDEFINED_IDS]);

// SAFETY: the addresses are only compared and handed out.
unsafe impl Sync for Predefined {}

impl Predefined {
    /// Takes pairs of a number and what C sees.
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
    #[inline]
    pub fn wide(self) -> i64 {
        self.0[abi().column]
    }

    #[inline]
    pub fn get(self) -> i32 {
        self.wide() as i32
    }

    /// For a sentinel address or a length.
    #[inline]
    pub fn unsigned(self) -> usize {
        self.wide() as usize
    }

    /// Its value in the standard ABI, which the other crates use.
    pub fn standard(self) -> i32 {
        self.0[0] as i32
    }
}
