//! Handles: as C sees them, as numbers, and as the objects that they stand for. None is ever dereferenced.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use crate::abi::{ID_BITS, NO_ID, NamedHandle, PREDEFINED_IDS, abi};
use crate::prelude::*;
use crate::table::RESERVED_ID;

/// One of C's handle types.
pub trait Kind: Copy + Eq + 'static {
    const NAME: &str;
    /// The class of error for a bad handle.
    const CLASS: Class;
    /// The number of the null handle. Those of the other predefined handles follow, up to `END`.
    const NULL: u32;
    const END: u32;
}

macro_rules! kinds {
    ($($kind:ident: $name:literal, $class:ident, $null:literal..$end:literal;)*) => {
        pub mod kind {
            $(#[derive(Clone, Copy, PartialEq, Eq)]
            pub enum $kind {}

            impl super::Kind for $kind {
                const NAME: &str = $name;
                const CLASS: super::Class = super::Class::$class;
                const NULL: u32 = $null;
                const END: u32 = $end;
            })*
        }
    };
}

kinds! {
    Keyval: "attribute key", Keyval, 0x001..0x002;
    Op: "operation", Op, 0x020..0x100;
    Comm: "communicator", Comm, 0x100..0x108;
    Group: "group", Group, 0x108..0x110;
    Win: "window", Win, 0x110..0x118;
    File: "file", File, 0x118..0x120;
    Session: "session", Session, 0x120..0x128;
    Message: "message", Request, 0x128..0x130;
    Info: "info object", Info, 0x130..0x140;
    Errhandler: "error handler", Errhandler, 0x140..0x180;
    Request: "request", Request, 0x180..0x200;
    Datatype: "datatype", Type, 0x200..0x300;
}

/// What a handle stands for.
pub trait Object: Sized + Send + Sync + 'static {
    type Kind: Kind;

    fn table() -> &'static Table<Self>;

    /// Makes a predefined object, when it is first used.
    fn predefined(_handle: Handle<Self::Kind>) -> Option<Self> {
        None
    }
}

/// A handle as C passes it. The upper half is undefined if it is an `int`.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub struct Raw<K>(pub usize, PhantomData<K>);

impl<K: Kind> Raw<K> {
    pub fn new(bits: usize) -> Raw<K> {
        Raw(bits, PhantomData)
    }

    #[inline(always)]
    pub fn handle(self) -> Handle<K> {
        Handle::new(abi().decode(self.0, K::NULL))
    }
}

/// The number of a handle, the same in every ABI. It may be null, stale or invented.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Handle<K>(u32, PhantomData<K>);

impl<K: Kind> Handle<K> {
    pub const NULL: Handle<K> = Handle::new(K::NULL);

    #[inline(always)]
    pub const fn new(id: u32) -> Handle<K> {
        Handle(id, PhantomData)
    }

    #[inline(always)]
    pub const fn id(self) -> u32 {
        self.0
    }

    #[inline(always)]
    pub fn raw(self) -> Raw<K> {
        Raw(abi().encode(self.0), PhantomData)
    }

    #[inline(always)]
    pub fn is_null(self) -> bool {
        self.0 == K::NULL
    }

    pub fn is_predefined(self) -> bool {
        (self.0 as usize) < PREDEFINED_IDS
    }

    fn named() -> impl Iterator<Item = &'static NamedHandle> {
        constant::HANDLES.iter().filter(|named| (K::NULL..K::END).contains(&named.id))
    }

    /// The name of a predefined handle, such as `MPI_INT`.
    pub fn name(self) -> Option<&'static str> {
        self.is_predefined().then(|| Self::named().find(|named| named.id == self.0))?.map(|named| named.name)
    }

    #[inline(always)]
    pub fn object<'a, T: Object<Kind = K>>(self) -> Result<&'a T> {
        match T::table().get(self.0).or_else(|| self.first_use()) {
            Some(object) => Ok(object),
            None => Err(self.invalid()),
        }
    }

    #[cold]
    fn first_use<T: Object<Kind = K>>(self) -> Option<&'static T> {
        if let Some(object) = self.name().and_then(|_| T::predefined(self)) {
            T::table().define(self, object);
        }
        T::table().get(self.0)
    }

    /// Takes an object that the program made out of its table.
    #[inline(always)]
    pub fn remove<T: Object<Kind = K>>(self) -> Result<T> {
        self.check_freeable()?;
        T::table().remove(self.0).ok_or_else(|| self.invalid())
    }

    #[inline(always)]
    pub fn check_freeable(self) -> Result {
        if self.is_predefined() { self.check_unnamed() } else { Ok(()) }
    }

    #[cold]
    fn check_unnamed(self) -> Result {
        match self.name() {
            Some(name) => Err(Error::new(K::CLASS, format_args!("{name} cannot be freed"))),
            None => Ok(()),
        }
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

impl<K: Kind> fmt::Display for Handle<K> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self.name() {
            Some(name) => out.write_str(name),
            None => write!(out, "{} {:#x}", K::NAME, self.raw().0),
        }
    }
}

/// A handle's value in Fortran.
pub fn to_integer<K: Kind>(handle: Handle<K>) -> i32 {
    if !handle.is_predefined() {
        return handle.raw().0 as i32;
    }
    Handle::<K>::named().find(|named| named.id == handle.0).map_or(-1, |named| named.integer[abi().column])
}

/// The same for a handle of any kind, as C has it.
pub fn integer_of(raw: usize) -> i32 {
    let named = constant::HANDLES.iter().find(|named| abi().encode(named.id) == raw);
    named.map_or(raw as i32, |named| named.integer[abi().column])
}

pub fn from_integer<K: Kind>(integer: i32) -> Handle<K> {
    let id = (integer ^ abi().dynamic_tag as i32) as u32;
    if (RESERVED_ID..1 << ID_BITS).contains(&id) {
        return Handle::new(id);
    }
    let named = Handle::<K>::named().find(|named| named.integer[abi().column] == integer);
    Handle::new(named.map_or(NO_ID, |named| named.id))
}

/// An object together with its handle.
pub struct Live<'a, T: Object> {
    pub handle: Handle<T::Kind>,
    pub object: &'a T,
}

impl<T: Object> Live<'_, T> {
    #[inline(always)]
    pub fn new(handle: Handle<T::Kind>) -> Result<Self> {
        Ok(Live { handle, object: handle.object()? })
    }

    /// Gives a new object its handle.
    pub fn insert(object: T) -> Result<Self> {
        Live::new(T::table().insert(object)?)
    }
}

impl<T: Object> Clone for Live<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: Object> Copy for Live<'_, T> {}

impl<T: Object> Deref for Live<'_, T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        self.object
    }
}
