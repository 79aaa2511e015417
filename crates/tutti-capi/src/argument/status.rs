//! `MPI_Status`, in the layout of the present ABI.

use std::ptr;

use super::null_argument;
use crate::abi::{Constant, abi};
use crate::prelude::*;

/// What a pointer to a status points to: some `int`s.
#[repr(transparent)]
pub struct RawStatus(i32);

/// A status of the program's. Its numbers are those of the present ABI.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Status(*mut i32);

/// An array of statuses, or `MPI_STATUSES_IGNORE`.
#[derive(Clone, Copy)]
pub struct Statuses(Option<Status>);

macro_rules! required_status {
    ($($raw:ty),*) => {
        $(impl FromC<$raw> for Status {
            unsafe fn from_c(raw: $raw, name: &'static str) -> Result<Self> {
                // SAFETY: the same promise.
                let status: Option<Status> = unsafe { FromC::from_c(raw as *mut RawStatus, name) }?;
                status.ok_or_else(|| error!(Arg, "{name} cannot be MPI_STATUS_IGNORE here"))
            }
        })*
    };
}

// A Fortran status has the same layout.
required_status!(*const RawStatus, *mut RawStatus, *const i32, *mut i32);

impl FromC<*mut RawStatus> for Option<Status> {
    #[inline(always)]
    unsafe fn from_c(raw: *mut RawStatus, name: &'static str) -> Result<Self> {
        match raw.addr() {
            address if address == constant::STATUS_IGNORE.unsigned() => Ok(None),
            0 => Err(null_argument(name)),
            _ => Ok(Some(Status(raw.cast()))),
        }
    }
}

impl FromC<*mut RawStatus> for Statuses {
    /// An empty array may be null, so null is taken to ignore the statuses in every ABI.
    #[inline(always)]
    unsafe fn from_c(raw: *mut RawStatus, _: &'static str) -> Result<Self> {
        let ignored = raw.is_null() || raw.addr() == constant::STATUSES_IGNORE.unsigned();
        Ok(Statuses((!ignored).then_some(Status(raw.cast()))))
    }
}

impl Statuses {
    #[inline(always)]
    pub fn at(self, index: usize) -> Option<Status> {
        self.0.map(|first| Status(first.0.wrapping_add(index * constant::F_STATUS_SIZE.unsigned())))
    }
}

impl Status {
    pub(super) fn as_ptr(self) -> *mut i32 {
        self.0
    }

    /// Runs `fill` on the status, or on one of its own if the program ignores it.
    pub fn or_scratch<T>(status: Option<Status>, fill: impl FnOnce(Status) -> T) -> T {
        let mut scratch = [0u64; 4];
        fill(status.unwrap_or(Status(scratch.as_mut_ptr().cast())))
    }

    #[inline(always)]
    fn word(self, index: usize) -> i32 {
        // SAFETY: the promise of `from_c`; every index comes from the ABI's layout.
        unsafe { self.0.add(index).read() }
    }

    #[inline(always)]
    fn set_word(self, index: usize, value: i32) {
        // SAFETY: as in `word`.
        unsafe { self.0.add(index).write(value) }
    }

    /// The field at `constant::F_SOURCE`, `F_TAG` or `F_ERROR`.
    pub fn field(self, field: Constant) -> i32 {
        self.word(field.unsigned())
    }

    #[inline(always)]
    pub fn set_field(self, field: Constant, value: i32) {
        self.set_word(field.unsigned(), value);
    }

    pub fn bytes(self) -> usize {
        let layout = &abi().status;
        let high = self.word(layout.count + 1) as u32 >> u32::from(layout.cancelled.is_none());
        (high as usize) << 32 | self.word(layout.count) as u32 as usize
    }

    pub fn is_cancelled(self) -> bool {
        let layout = &abi().status;
        self.word(layout.cancelled.unwrap_or(layout.count + 1)) & 1 != 0
    }

    /// Sets the private fields.
    #[inline(always)]
    pub fn set_outcome(self, bytes: usize, cancelled: bool) {
        let (layout, high) = (&abi().status, (bytes >> 32) as i32);
        self.set_word(layout.count, bytes as i32);
        match layout.cancelled {
            Some(field) => {
                self.set_word(layout.count + 1, high);
                self.set_word(field, cancelled.into());
            }
            None => self.set_word(layout.count + 1, high << 1 | i32::from(cancelled)),
        }
    }

    /// Sets all but `MPI_ERROR`, which most calls must leave alone.
    #[inline(always)]
    pub fn fill(self, source: i32, tag: i32, bytes: usize, cancelled: bool) {
        self.set_field(constant::F_SOURCE, source);
        self.set_field(constant::F_TAG, tag);
        self.set_outcome(bytes, cancelled);
    }

    pub fn copy_from(self, other: Status) {
        // SAFETY: the promise of `from_c`, for both.
        unsafe { ptr::copy(other.0, self.0, constant::F_STATUS_SIZE.unsigned()) }
    }
}
