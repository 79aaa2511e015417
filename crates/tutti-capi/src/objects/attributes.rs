//! Attributes, for any kind of object. No callback runs under a lock, since it may call MPI.

use std::sync::Arc;

use tutti_base::Result;
use tutti_sys::Lock;

use super::keyval::Key;
use crate::abi::Abi;
use crate::argument::caller::{self, Language};
use crate::argument::{Out, Pointer};
use crate::failure::Failure;
use crate::handle::{Handle, Object, WithHandle};

/// An object that can have attributes.
pub trait Attributed: Object {
    fn attributes(&self) -> &Attributes;

    /// `None` if the key is not predefined for this kind of object.
    fn predefined_attribute(&self, _key: i32, _abi: Abi) -> Option<Value> {
        None
    }
}

/// The attributes of one object, oldest first.
#[derive(Default)]
pub struct Attributes(Lock<Vec<Attribute>>);

#[derive(Clone)]
struct Attribute {
    key: Key,
    value: Value,
}

/// C sees the address of a value that Fortran has set, and Fortran sees an address that C has set as a number.
#[derive(Clone)]
pub enum Value {
    Unset,
    Address(Pointer),
    Integer(Arc<i64>),
    /// A number that lies at an address of the library's.
    Predefined {
        address: Pointer,
        number: i64,
    },
}

impl Value {
    fn new(value: Pointer, language: Language) -> Value {
        match language {
            Language::C => Value::Address(value),
            Language::Fortran => Value::Integer(Arc::new(value.0 as i64)),
            Language::OldFortran => Value::Integer(Arc::new(i64::from(value.0 as i32))),
        }
    }

    fn seen_from(&self, language: Language) -> Pointer {
        match self {
            Value::Unset => Pointer::NULL,
            Value::Address(address) => *address,
            Value::Integer(number) if language == Language::C => Pointer::to(Arc::as_ptr(number)),
            Value::Integer(number) => Pointer(**number as usize),
            Value::Predefined { address, .. } if language == Language::C => *address,
            Value::Predefined { number, .. } => Pointer(*number as usize),
        }
    }
}

impl Attributes {
    fn get(&self, key: i32) -> Option<Value> {
        let attributes = self.0.lock();
        let attribute = attributes.iter().find(|attribute| attribute.key.number() == key)?;
        Some(attribute.value.clone())
    }

    fn push(&self, attribute: Attribute) {
        self.0.lock().push(attribute);
    }

    fn take(&self, key: i32) -> Option<Attribute> {
        let mut attributes = self.0.lock();
        let place = attributes.iter().rposition(|attribute| attribute.key.number() == key)?;
        Some(attributes.remove(place))
    }

    fn take_newest(&self) -> Option<Attribute> {
        self.0.lock().pop()
    }
}

/// The bodies of `MPI_Comm_set_attr` and its like, and what duplicating and freeing an object must do.
impl<T: Attributed> WithHandle<'_, T> {
    pub fn get_attribute(self, key: i32, value: Out<Pointer>, found: Out<bool>) -> Result {
        let stored = self.attribute_value(key, value.abi())?;
        if let Value::Unset = stored {
            return found.set(false);
        }
        value.set(stored.seen_from(caller::language()))?;
        found.set(true)
    }

    fn attribute_value(self, key: i32, abi: Abi) -> Result<Value> {
        for key_in_c in [key, key.wrapping_sub(abi.description().fortran_key_offset)] {
            if let Some(value) = self.predefined_attribute(key_in_c, abi) {
                return Ok(value);
            }
        }
        if let Some(value) = self.attributes().get(key) {
            return Ok(value);
        }
        Key::find::<T::Kind>(key)?;
        Ok(Value::Unset)
    }

    pub fn set_attribute(self, key: i32, value: Pointer) -> Result<(), Failure> {
        let attribute = Attribute { key: Key::find::<T::Kind>(key)?, value: Value::new(value, caller::language()) };
        self.delete_attribute(key)?;
        self.attributes().push(attribute);
        Ok(())
    }

    pub fn delete_attribute(self, key: i32) -> Result<(), Failure> {
        Key::find::<T::Kind>(key)?;
        match self.attributes().take(key) {
            Some(attribute) => self.run_delete_callback(attribute),
            None => Ok(()),
        }
    }

    /// Deletes all, newest first, as freeing the object must. It stops at a callback that fails.
    pub fn delete_attributes(self) -> Result<(), Failure> {
        while let Some(attribute) = self.attributes().take_newest() {
            self.run_delete_callback(attribute)?;
        }
        Ok(())
    }

    /// If it fails, the object gets the attribute back.
    fn run_delete_callback(self, attribute: Attribute) -> Result<(), Failure> {
        let callbacks = attribute.key.callbacks;
        let Some(delete) = callbacks.delete else { return Ok(()) };
        let value = attribute.value.seen_from(delete.language());
        let code = delete.call(self.handle(), attribute.key.number(), value, callbacks.state);
        if !code.is_success() {
            self.attributes().push(attribute);
        }
        Failure::check_callback(code, "attribute delete")
    }

    /// Gives `duplicate` its handle and the attributes that the copy callbacks choose. If one fails, it is freed.
    pub fn insert_duplicate(self, duplicate: T) -> Result<Handle<T::Kind>, Failure> {
        let handle = T::table().insert(duplicate)?;
        // SAFETY: the program does not have the handle yet.
        let duplicate = unsafe { WithHandle::<T>::new(handle) }?;
        if let Err(failure) = self.copy_attributes_to(duplicate.attributes()) {
            // The copy callback's failure is the one to report.
            let _ = duplicate.delete_attributes();
            // SAFETY: `duplicate` is used no more, and the program never gets the handle.
            drop(unsafe { T::table().remove(handle) });
            return Err(failure);
        }
        Ok(handle)
    }

    fn copy_attributes_to(self, copies: &Attributes) -> Result<(), Failure> {
        let originals = self.attributes().0.lock().clone();
        for Attribute { key, value } in originals {
            let Some(copy) = key.callbacks.copy else { continue };
            let old = value.seen_from(copy.language());
            let copied = copy.call(self.handle(), key.number(), key.callbacks.state, old);
            Failure::check_callback(copied.code, "attribute copy")?;
            match copied.value {
                // A value that is passed on keeps the language that it was set in.
                Some(new) if new == old => copies.push(Attribute { key, value }),
                Some(new) => copies.push(Attribute { key, value: Value::new(new, copy.language()) }),
                None => {}
            }
        }
        Ok(())
    }
}
