//! The keys of attributes.

use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use tutti_base::{Result, ensure, error};
use tutti_shm::ReferenceCount;

use super::counted::{Counted, Reference};
use crate::abi::Abi;
use crate::argument::callback::{CopyAttribute, DeleteAttribute};
use crate::argument::{InOut, Out, Pointer};
use crate::constant;
use crate::handle::{Handle, Kind, Object, table_of};

/// What a key stands for. The key that C sees is the number of its handle.
pub struct Keyval {
    /// The kind of object that it is for.
    kind: &'static str,
    callbacks: Callbacks,
    is_freed: AtomicBool,
    reference_count: ReferenceCount,
}

#[derive(Clone, Copy)]
pub struct Callbacks {
    pub copy: Option<CopyAttribute>,
    pub delete: Option<DeleteAttribute>,
    pub state: Pointer,
}

impl Object for Keyval {
    table_of!(Keyval, Keyval);
}

impl Counted for Keyval {
    fn reference_count(&self) -> &ReferenceCount {
        &self.reference_count
    }
}

impl Keyval {
    /// The body of `MPI_Comm_create_keyval` and its like.
    pub fn create<K: Kind>(
        copy: Option<CopyAttribute>,
        delete: Option<DeleteAttribute>,
        key: Out<u32>,
        state: Pointer,
    ) -> Result {
        let handle = Keyval::table().insert(Keyval {
            kind: K::NAME,
            callbacks: Callbacks { copy, delete, state },
            is_freed: AtomicBool::new(false),
            reference_count: ReferenceCount::default(),
        })?;
        key.set(handle.id())
    }

    /// The body of `MPI_Comm_free_keyval` and its like. The key works for as long as attributes have it.
    pub fn free<K: Kind>(variable: InOut<i32>) -> Result {
        let handle = Key::find::<K>(variable.get()?)?.reference.handle();
        let was_freed = handle.inspect(|keyval: &Keyval| keyval.is_freed.swap(true, Relaxed))?;
        if !was_freed {
            // SAFETY: the program has one reference, and the flag lets it be taken only once.
            drop(unsafe { Reference::<Keyval>::from_handle(handle) });
        }
        variable.set(constant::KEYVAL_INVALID.get(variable.abi()))
    }
}

/// A valid key, which stays valid while this exists.
#[derive(Clone)]
pub struct Key {
    reference: Reference<Keyval>,
    pub callbacks: Callbacks,
}

impl Key {
    /// Checks that a number is a key for objects of kind `K`.
    pub fn find<K: Kind>(number: i32) -> Result<Key> {
        let is_invalid = Abi::ALL.into_iter().any(|abi| number == constant::KEYVAL_INVALID.get(abi));
        ensure!(!is_invalid, Keyval, "the key is MPI_KEYVAL_INVALID");
        let reference = Handle::checked(number as u32).and_then(Reference::<Keyval>::find);
        let reference =
            reference.ok_or_else(|| error!(Keyval, "key {number} is predefined, freed, or was never made"))?;
        let (kind, callbacks) = reference.handle().inspect(|keyval: &Keyval| (keyval.kind, keyval.callbacks))?;
        ensure!(kind == K::NAME, Keyval, "key {number} is for a {kind}, not a {}", K::NAME);
        Ok(Key { reference, callbacks })
    }

    pub fn number(&self) -> i32 {
        self.reference.handle().id() as i32
    }
}
