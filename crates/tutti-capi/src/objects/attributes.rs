//! Attributes and their keys, for any kind of object. No callback runs under a lock, since it may call MPI.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use tutti_sys::Lock;

use crate::abi::abi;
use crate::argument::caller::{self, Language};
use crate::prelude::callback::{CopyAttribute, DeleteAttribute};
use crate::prelude::*;

/// What a key stands for. The key that C sees is its number.
pub struct Keyval {
    kind: &'static str,
    copy: Option<CopyAttribute>,
    delete: Option<DeleteAttribute>,
    state: Pointer,
    freed: AtomicBool,
    references: References,
}

impl Object for Keyval {
    table_of!(Keyval, Keyval);
}

impl Counted for Keyval {
    fn references(&self) -> &References {
        &self.references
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
        let keyval = Keyval { kind: K::NAME, copy, delete, state, freed: false.into(), references: Default::default() };
        key.set(Keyval::table().insert(keyval)?.id())
    }

    /// The body of `MPI_Comm_free_keyval` and its like. The key works for as long as attributes have it.
    pub fn free<K: Kind>(key: InOut<i32>) -> Result {
        let keyval = Keyval::find::<K>(key.get()?)?;
        if !keyval.freed.swap(true, Relaxed) {
            drop(Hold::<Keyval>::adopt(keyval.handle));
        }
        key.set(constant::KEYVAL_INVALID.get())
    }

    fn find<'a, K: Kind>(key: i32) -> Result<Live<'a, Keyval>> {
        ensure!(key != constant::KEYVAL_INVALID.get(), Keyval, "the key is MPI_KEYVAL_INVALID");
        let keyval = u32::try_from(key).ok().and_then(|id| Live::<Keyval>::new(Handle::new(id)).ok());
        let keyval = keyval.ok_or_else(|| error!(Keyval, "key {key} is predefined, freed, or was never made"))?;
        ensure!(keyval.kind == K::NAME, Keyval, "key {key} is for a {}, not a {}", keyval.kind, K::NAME);
        Ok(keyval)
    }
}

/// An object that can have attributes.
pub trait Attributed: Object {
    fn attributes(&self) -> &Attributes;

    /// The value for a predefined key: `Some(None)` if the key is one, but this object has no value for it.
    fn predefined_attribute(&self, _key: i32) -> Option<Option<Value>> {
        None
    }
}

/// The attributes of one object, oldest first.
#[derive(Default)]
pub struct Attributes(Lock<Vec<Attribute>>);

#[derive(Clone)]
struct Attribute {
    key: Hold<Keyval>,
    value: Value,
}

/// C sees the address of a value that Fortran has set, and Fortran sees an address that C has set as a number.
#[derive(Clone)]
pub enum Value {
    Address(Pointer),
    Integer(Arc<i64>),
    /// A number that lies at an address of the library's.
    Predefined(Pointer, i64),
}

impl Value {
    fn new(value: Pointer, language: Language) -> Value {
        match language {
            Language::C => Value::Address(value),
            Language::Fortran => Value::Integer(Arc::new(value.0 as i64)),
            Language::OldFortran => Value::Integer(Arc::new((value.0 as i32).into())),
        }
    }

    fn seen_from(&self, language: Language) -> Pointer {
        match (self, language) {
            (Value::Address(address), _) | (Value::Predefined(address, _), Language::C) => *address,
            (Value::Integer(number), Language::C) => Pointer(Arc::as_ptr(number).expose_provenance()),
            (Value::Integer(number), _) => Pointer(**number as usize),
            (Value::Predefined(_, number), _) => Pointer(*number as usize),
        }
    }
}

impl Attribute {
    fn key(&self) -> i32 {
        self.key.handle().id() as i32
    }
}

/// The bodies of `MPI_Comm_set_attr` and its like, and what duplicating and freeing an object must do.
impl<T: Attributed> Live<'_, T> {
    pub fn get_attribute(self, key: i32, value: Out<Pointer>, found: Out<bool>) -> Result {
        let as_in_fortran = || self.predefined_attribute(key.wrapping_sub(abi().fortran_key_offset));
        let stored = match self.predefined_attribute(key).or_else(as_in_fortran) {
            Some(stored) => stored,
            None => {
                Keyval::find::<T::Kind>(key)?;
                self.attributes().0.lock().iter().find(|it| it.key() == key).map(|it| it.value.clone())
            }
        };
        stored.as_ref().map_or(Ok(()), |stored| value.set(stored.seen_from(caller::language())))?;
        found.set(stored.is_some())
    }

    pub fn set_attribute(self, key: i32, value: Pointer) -> Result<(), Failure> {
        let attribute =
            Attribute { key: Hold::new(Keyval::find::<T::Kind>(key)?), value: Value::new(value, caller::language()) };
        self.delete_attribute(key)?;
        self.attributes().0.lock().push(attribute);
        Ok(())
    }

    pub fn delete_attribute(self, key: i32) -> Result<(), Failure> {
        Keyval::find::<T::Kind>(key)?;
        self.delete_last(|attribute| attribute.key() == key).map(drop)
    }

    /// Deletes all, newest first, as freeing the object must. It stops at a callback that fails.
    pub fn delete_attributes(self) -> Result<(), Failure> {
        while self.delete_last(|_| true)? {}
        Ok(())
    }

    /// Tells whether there was one to delete.
    fn delete_last(self, wanted: impl Fn(&Attribute) -> bool) -> Result<bool, Failure> {
        let mut list = self.attributes().0.lock();
        let Some(attribute) = list.iter().rposition(wanted).map(|place| list.remove(place)) else { return Ok(false) };
        drop(list);
        let &Keyval { delete, state, .. } = attribute.key.get()?.object;
        let (object, key) = (self.handle.raw().0, attribute.key());
        let code = delete.map_or(0, |delete| delete.call(object, key, attribute.value.seen_from(delete.1), state));
        if code != 0 {
            self.attributes().0.lock().push(attribute);
        }
        Failure::check_callback(code, "attribute delete").map(|()| true)
    }

    /// Gives `duplicate` its handle and the attributes that the copy callbacks choose. If one fails, it is freed.
    pub fn duplicate(self, duplicate: T) -> Result<Handle<T::Kind>, Failure> {
        let duplicate = Live::insert(duplicate)?;
        let originals = self.attributes().0.lock().clone();
        let copied = originals.into_iter().try_for_each(|original| {
            let copy = self.copy(original)?;
            duplicate.attributes().0.lock().extend(copy);
            Ok(())
        });
        if copied.is_err() {
            // The copy callback's failure is the one to report.
            let _ = duplicate.delete_attributes();
            duplicate.handle.remove::<T>()?;
        }
        copied.map(|()| duplicate.handle)
    }

    fn copy(self, mut attribute: Attribute) -> Result<Option<Attribute>, Failure> {
        /// What `MPI_COMM_DUP_FN` is in the standard ABI.
        const DUPLICATE: Pointer = Pointer(1);
        let &Keyval { copy, state, .. } = attribute.key.get()?.object;
        let mut keep = i32::from(copy.is_some_and(|copy| copy.0 == DUPLICATE));
        if let Some(copy) = copy.filter(|_| keep == 0) {
            let (object, key) = (self.handle.raw().0, attribute.key());
            let (old, mut new) = (attribute.value.seen_from(copy.1), Pointer(0));
            let code = copy.call(object, key, state, old, &mut new, &mut keep);
            if new != old {
                attribute.value = Value::new(new, copy.1);
            }
            Failure::check_callback(code, "attribute copy")?;
        }
        Ok((keep != 0).then_some(attribute))
    }
}
