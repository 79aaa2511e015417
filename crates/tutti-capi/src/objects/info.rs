//! Info objects.

use tutti_base::Result;
use tutti_core::Info;
use tutti_sys::Lock;

use super::info_env::environment_info;
use crate::abi::Abi;
use crate::argument::{Deferrable, FromC, ToC};
use crate::constant;
use crate::handle::{Handle, Object, RawHandle, kind, table_of};

/// Keys with values, in the order in which they were first set. Both are bytes in the program's own encoding.
#[derive(Default)]
pub struct InfoObject(Lock<Vec<Entry>>);

#[derive(Clone)]
struct Entry {
    key: Vec<u8>,
    value: Vec<u8>,
}

impl Object for InfoObject {
    table_of!(InfoObject, Info);

    fn predefined(handle: Handle<kind::Info>) -> Option<InfoObject> {
        if handle == constant::INFO_ENV { Some(environment_info(None).into()) } else { None }
    }
}

impl InfoObject {
    pub fn get(&self, key: &[u8]) -> Option<Vec<u8>> {
        let entries = self.0.lock();
        let entry = entries.iter().find(|entry| entry.key == key)?;
        Some(entry.value.clone())
    }

    pub fn set(&self, key: &[u8], value: &[u8]) {
        let mut entries = self.0.lock();
        match entries.iter_mut().find(|entry| entry.key == key) {
            Some(entry) => entry.value = value.into(),
            None => entries.push(Entry { key: key.into(), value: value.into() }),
        }
    }

    /// Gives the value that the key had.
    pub fn remove(&self, key: &[u8]) -> Option<Vec<u8>> {
        let mut entries = self.0.lock();
        let place = entries.iter().position(|entry| entry.key == key)?;
        Some(entries.remove(place).value)
    }

    pub fn key_count(&self) -> usize {
        self.0.lock().len()
    }

    pub fn nth_key(&self, index: usize) -> Option<Vec<u8>> {
        Some(self.0.lock().get(index)?.key.clone())
    }

    /// A copy as text, for the library's own use.
    pub fn hints(&self) -> Info {
        let mut hints = Info::default();
        for entry in self.0.lock().iter() {
            hints.set(&String::from_utf8_lossy(&entry.key), String::from_utf8_lossy(&entry.value));
        }
        hints
    }
}

impl Clone for InfoObject {
    fn clone(&self) -> InfoObject {
        InfoObject(Lock::new(self.0.lock().clone()))
    }
}

impl From<Info> for InfoObject {
    fn from(hints: Info) -> InfoObject {
        let entries = hints.iter().map(|(key, value)| Entry { key: key.into(), value: value.into() });
        InfoObject(Lock::new(entries.collect()))
    }
}

impl FromC<RawHandle<kind::Info>> for Info {
    unsafe fn from_c(raw: RawHandle<kind::Info>, name: &'static str, abi: Abi) -> Result<Self> {
        // SAFETY: the same promise.
        let object: Option<&InfoObject> = unsafe { FromC::from_c(raw, name, abi) }?;
        Ok(object.map(InfoObject::hints).unwrap_or_default())
    }
}

impl Deferrable for Info {
    type Raw = RawHandle<kind::Info>;
}

impl ToC<RawHandle<kind::Info>> for Info {
    fn to_c(self, abi: Abi) -> Result<RawHandle<kind::Info>> {
        InfoObject::from(self).to_c(abi)
    }
}
