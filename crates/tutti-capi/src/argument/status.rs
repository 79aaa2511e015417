//! `MPI_Status`, in the layout of the caller's ABI.

use std::marker::PhantomData;
use std::ptr::{self, NonNull};

use tutti_base::{Result, error};

use super::array::Bounded;
use super::convert::{FromC, null_argument};
use crate::abi::Abi;
use crate::abi::Constant;
use crate::constant;

/// What a pointer to a status points to: some `int`s.
#[repr(transparent)]
pub struct RawStatus(i32);

/// A status of the program's. Its numbers are those of its ABI.
#[derive(Clone, Copy)]
pub struct Status<'a> {
    start: NonNull<i32>,
    abi: Abi,
    loan: PhantomData<&'a ()>,
}

/// An array of statuses, or `MPI_STATUSES_IGNORE`.
#[derive(Clone, Copy)]
pub struct Statuses<'a> {
    first: Option<Status<'a>>,
    len: usize,
}

#[inline]
fn words_per_status(abi: Abi) -> usize {
    constant::F_STATUS_SIZE.unsigned(abi)
}

impl FromC<*mut RawStatus> for Option<Status<'_>> {
    #[inline]
    unsafe fn from_c(raw: *mut RawStatus, name: &'static str, abi: Abi) -> Result<Self> {
        if raw.addr() == constant::STATUS_IGNORE.unsigned(abi) {
            return Ok(None);
        }
        match NonNull::new(raw.cast()) {
            Some(start) => Ok(Some(Status { start, abi, loan: PhantomData })),
            None => Err(null_argument(name)),
        }
    }
}

macro_rules! required_status {
    ($($raw:ty),*) => {
        $(impl FromC<$raw> for Status<'_> {
            unsafe fn from_c(raw: $raw, name: &'static str, abi: Abi) -> Result<Self> {
                // SAFETY: the same promise.
                let status: Option<Status> = unsafe { FromC::from_c(raw as *mut RawStatus, name, abi) }?;
                status.ok_or_else(|| error!(Arg, "{name} cannot be MPI_STATUS_IGNORE here"))
            }
        })*
    };
}

// A Fortran status has the same layout.
required_status!(*const RawStatus, *mut RawStatus, *const i32, *mut i32);

impl FromC<Bounded<*mut RawStatus>> for Statuses<'_> {
    /// An empty array may be null, so null is taken to ignore the statuses in every ABI.
    #[inline]
    unsafe fn from_c(raw: Bounded<*mut RawStatus>, _: &'static str, abi: Abi) -> Result<Self> {
        let is_ignored = raw.start.addr() == constant::STATUSES_IGNORE.unsigned(abi);
        let start = if is_ignored { None } else { NonNull::new(raw.start.cast()) };
        Ok(Statuses { first: start.map(|start| Status { start, abi, loan: PhantomData }), len: raw.len })
    }
}

impl<'a> Statuses<'a> {
    /// Panics if the index is past the end.
    #[inline]
    pub fn at(self, index: usize) -> Option<Status<'a>> {
        let first = self.first?;
        assert!(index < self.len);
        // SAFETY: the promise of `from_c`, for an index within the length.
        Some(Status { start: unsafe { first.start.add(index * words_per_status(first.abi)) }, ..first })
    }
}

impl Status<'_> {
    pub(super) fn as_ptr(self) -> *mut i32 {
        self.start.as_ptr()
    }

    pub fn abi(self) -> Abi {
        self.abi
    }

    /// Runs `fill` on the status. If the program ignores that, or has another ABI than `abi`, it runs on a stand-in.
    pub(super) fn fill_as<T>(status: Option<Status>, abi: Abi, fill: impl FnOnce(Status) -> T) -> T {
        if let Some(status) = status.filter(|status| status.abi == abi) {
            return fill(status);
        }
        // As large and as aligned as the status of any ABI.
        let mut memory = [0u64; 4];
        let stand_in = Status { start: NonNull::from(&mut memory).cast(), abi, loan: PhantomData };
        let result = fill(stand_in);
        if let Some(status) = status {
            let translate = |field, constants| Constant::translate(stand_in.field(field), constants, abi, status.abi);
            let source = translate(constant::F_SOURCE, &[constant::ANY_SOURCE, constant::PROC_NULL]);
            let tag = translate(constant::F_TAG, &[constant::ANY_TAG]);
            status.fill(source, tag, stand_in.bytes(), stand_in.is_cancelled());
        }
        result
    }

    #[inline]
    fn word(self, index: usize) -> i32 {
        assert!(index < words_per_status(self.abi));
        // SAFETY: the promise of `from_c`, for an index within the status.
        unsafe { self.start.add(index).read() }
    }

    #[inline]
    fn set_word(self, index: usize, value: i32) {
        assert!(index < words_per_status(self.abi));
        // SAFETY: as in `word`.
        unsafe { self.start.add(index).write(value) }
    }

    /// The field at `constant::F_SOURCE`, `F_TAG` or `F_ERROR`.
    pub fn field(self, field: Constant) -> i32 {
        self.word(field.unsigned(self.abi))
    }

    #[inline]
    pub fn set_field(self, field: Constant, value: i32) {
        self.set_word(field.unsigned(self.abi), value);
    }

    pub fn bytes(self) -> usize {
        let layout = &self.abi.description().status;
        let low = self.word(layout.count) as u32;
        let mut high = self.word(layout.count + 1) as u32;
        if layout.cancelled.is_none() {
            high >>= 1;
        }
        (high as usize) << 32 | low as usize
    }

    pub fn is_cancelled(self) -> bool {
        let layout = &self.abi.description().status;
        self.word(layout.cancelled.unwrap_or(layout.count + 1)) & 1 != 0
    }

    #[inline(always)]
    pub fn set_private_fields(self, bytes: usize, is_cancelled: bool) {
        let layout = &self.abi.description().status;
        let high = (bytes >> 32) as i32;
        self.set_word(layout.count, bytes as i32);
        match layout.cancelled {
            Some(field) => {
                self.set_word(layout.count + 1, high);
                self.set_word(field, is_cancelled.into());
            }
            None => self.set_word(layout.count + 1, high << 1 | i32::from(is_cancelled)),
        }
    }

    /// Sets all but `MPI_ERROR`, which most calls must leave alone.
    #[inline(always)]
    pub fn fill(self, source: i32, tag: i32, bytes: usize, is_cancelled: bool) {
        self.abi.specialize(
            #[inline(always)]
            |abi| {
                let status = Status { abi, ..self };
                status.set_field(constant::F_SOURCE, source);
                status.set_field(constant::F_TAG, tag);
                status.set_private_fields(bytes, is_cancelled);
            },
        )
    }

    /// Makes it the empty status, but for `MPI_ERROR`.
    #[inline]
    pub fn clear(self) {
        self.fill(constant::ANY_SOURCE.get(self.abi), constant::ANY_TAG.get(self.abi), 0, false);
    }

    pub fn copy_from(self, other: Status) {
        // SAFETY: the promise of `from_c`, for both.
        unsafe { ptr::copy(other.as_ptr(), self.as_ptr(), words_per_status(self.abi)) }
    }
}
