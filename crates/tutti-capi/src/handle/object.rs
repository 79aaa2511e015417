//! From handles to the objects that they stand for.

use std::ops::Deref;

use tutti_base::Result;

use super::id::Handle;
use super::kind::Kind;
use super::table::Table;

/// What a handle stands for.
pub trait Object: Sized + Send + Sync + 'static {
    type Kind: Kind;

    fn table() -> &'static Table<Self::Kind, Self>;

    /// Makes a predefined object, when it is first used.
    fn predefined(_handle: Handle<Self::Kind>) -> Option<Self> {
        None
    }
}

/// In an `impl Object`, declares which kind of handle the object has, and gives it a table.
macro_rules! table_of {
    ($object:ty, $kind:ident) => {
        type Kind = $crate::handle::kind::$kind;

        #[inline]
        fn table() -> &'static $crate::handle::Table<Self::Kind, $object> {
            static TABLE: $crate::handle::Table<$crate::handle::kind::$kind, $object> = $crate::handle::Table::new();
            &TABLE
        }
    };
}
pub(crate) use table_of;

impl<K: Kind> Handle<K> {
    /// # Safety
    /// As for [`Table::get`]. For a handle that the program has passed to the present call, that is its promise.
    #[inline(always)]
    pub unsafe fn object<'a, T: Object<Kind = K>>(self) -> Result<&'a T> {
        // SAFETY: the caller's promise.
        match unsafe { T::table().get(self).or_else(|| self.first_use()) } {
            Some(object) => Ok(object),
            None => Err(self.invalid()),
        }
    }

    /// # Safety
    /// As for [`Table::get`].
    #[cold]
    unsafe fn first_use<T: Object<Kind = K>>(self) -> Option<&'static T> {
        self.define_if_predefined::<T>();
        // SAFETY: the caller's promise.
        unsafe { T::table().get(self) }
    }

    fn define_if_predefined<T: Object<Kind = K>>(self) {
        if self.name().is_some()
            && !T::table().contains(self)
            && let Some(object) = T::predefined(self)
        {
            T::table().define(self, object);
        }
    }

    /// Looks at an object that another thread may free at any time. See [`Table::inspect`].
    pub fn inspect<T: Object<Kind = K>, R>(self, look: impl FnOnce(&T) -> R) -> Result<R> {
        self.define_if_predefined::<T>();
        T::table().inspect(self, look).ok_or_else(|| self.invalid())
    }
}

/// An object together with its handle.
pub struct WithHandle<'a, T: Object> {
    handle: Handle<T::Kind>,
    object: &'a T,
}

impl<'a, T: Object> WithHandle<'a, T> {
    /// # Safety
    /// As for [`Handle::object`].
    #[inline(always)]
    pub unsafe fn new(handle: Handle<T::Kind>) -> Result<Self> {
        // SAFETY: the caller's promise.
        Ok(WithHandle { handle, object: unsafe { handle.object() }? })
    }

    pub fn handle(self) -> Handle<T::Kind> {
        self.handle
    }

    pub fn object(self) -> &'a T {
        self.object
    }
}

impl<T: Object> Clone for WithHandle<'_, T> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<T: Object> Copy for WithHandle<'_, T> {}

impl<T: Object> Deref for WithHandle<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        self.object
    }
}
