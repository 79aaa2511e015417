//! A handle as a number, and as C passes it.

use std::marker::PhantomData;

use tutti_base::{Class, Error, Result};

use super::kind::Kind;
use crate::abi::{Abi, ID_BITS, NAMED_HANDLES, NamedHandle, PREDEFINED_IDS};

/// The number of a handle, the same in every ABI. It may be null, stale or invented.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Handle<K>(u32, PhantomData<K>);

/// A handle as C passes it. The upper half is undefined if it is an `int`.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct RawHandle<K>(usize, PhantomData<K>);

impl<K: Kind> RawHandle<K> {
    pub fn new(bits: usize) -> RawHandle<K> {
        RawHandle(bits, PhantomData)
    }

    pub fn bits(self) -> usize {
        self.0
    }

    #[inline(always)]
    pub fn handle(self, abi: Abi) -> Handle<K> {
        Handle::new(abi.decode(self.0, K::NULL))
    }
}

impl<K: Kind> Handle<K> {
    pub const NULL: Handle<K> = Handle::new(K::NULL);

    pub const fn new(id: u32) -> Handle<K> {
        debug_assert!(id >> ID_BITS == 0);
        Handle(id, PhantomData)
    }

    /// For a number of the program's.
    pub fn checked(id: u32) -> Option<Handle<K>> {
        if id >> ID_BITS == 0 { Some(Handle::new(id)) } else { None }
    }

    pub const fn id(self) -> u32 {
        self.0
    }

    #[inline(always)]
    pub fn raw(self, abi: Abi) -> RawHandle<K> {
        RawHandle::new(abi.encode(self.0))
    }

    pub fn is_null(self) -> bool {
        self.0 == K::NULL
    }

    pub const fn is_predefined(self) -> bool {
        (self.0 as usize) < PREDEFINED_IDS
    }

    /// The predefined handles of this kind.
    pub(super) fn all_named() -> &'static [NamedHandle] {
        let start = NAMED_HANDLES.partition_point(|named| named.id < K::NULL);
        let end = NAMED_HANDLES.partition_point(|named| named.id < K::END);
        &NAMED_HANDLES[start..end]
    }

    fn named(self) -> Option<&'static NamedHandle> {
        Self::all_named().iter().find(|named| named.id == self.0)
    }

    /// The name of a predefined handle, such as `MPI_INT`.
    pub fn name(self) -> Option<&'static str> {
        Some(self.named()?.name)
    }

    pub fn check_freeable(self) -> Result {
        if self.is_predefined()
            && let Some(name) = self.name()
        {
            return Err(Error::new(K::CLASS, format_args!("{name} cannot be freed")));
        }
        Ok(())
    }

    /// The error for a handle that stands for nothing.
    #[cold]
    pub fn invalid(self) -> Error {
        let kind = K::NAME;
        let message = match self.name() {
            Some(name) if self.is_null() => format!("the {kind} is {name}"),
            Some(name) if K::CLASS == Class::Comm => format!("{name} exists only between MPI_Init and MPI_Finalize"),
            Some(name) => format!("{name} cannot be used here"),
            None => format!("the {kind} has been freed, or was never made"),
        };
        Error::new(K::CLASS, message)
    }
}
