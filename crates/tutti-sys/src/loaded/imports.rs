//! What an object takes from others, by its dynamic section. `elf(5)` describes the tables.

use std::ffi::{CStr, c_char};
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Relaxed, Release};
use std::{ptr, slice};

use libc::{Elf64_Sym, PF_W, PT_DYNAMIC, PT_GNU_RELRO, PT_LOAD};
use rustix::mm::{MprotectFlags, mprotect};
use rustix::param::page_size;

use super::object::LoadedObject;

const DT_NULL: usize = 0;
const DT_NEEDED: usize = 1;
const DT_PLTRELSZ: usize = 2;
const DT_STRTAB: usize = 5;
const DT_SYMTAB: usize = 6;
const DT_RELA: usize = 7;
const DT_RELASZ: usize = 8;
const DT_JMPREL: usize = 23;
const SHN_UNDEF: u16 = 0;

#[repr(C)]
struct Relocation {
    offset: usize,
    /// The number of its symbol, above 32 bits for its kind.
    info: usize,
    addend: isize,
}

/// A place where the loader stores the address of another object's symbol.
pub struct Import<'a> {
    pub name: &'a CStr,
    slot: &'a AtomicUsize,
    is_for_calls: bool,
    /// Whether the loader makes it read-only once it has relocated the object.
    is_protected: bool,
}

impl LoadedObject<'_> {
    /// The names of the libraries that it was linked against.
    pub fn needed(&self) -> impl Iterator<Item = &CStr> {
        self.values(DT_NEEDED).filter_map(|offset| Some(self.string(self.table(DT_STRTAB)?, offset)))
    }

    pub fn imports(&self) -> impl Iterator<Item = Import<'_>> {
        let tables = self.table::<Elf64_Sym>(DT_SYMTAB).zip(self.table::<c_char>(DT_STRTAB));
        let protected = self.protected_pages();
        let calls = self.relocations(DT_JMPREL, DT_PLTRELSZ).iter().map(|relocation| (relocation, true));
        let others = self.relocations(DT_RELA, DT_RELASZ).iter().map(|relocation| (relocation, false));
        calls.chain(others).filter_map(move |(relocation, is_for_calls)| {
            let (symbols, strings) = tables?;
            let number = relocation.info >> 32;
            // SAFETY: a relocation refers to a symbol of its object.
            let symbol = unsafe { &*symbols.add(number) };
            let address = self.base().wrapping_add(relocation.offset);
            if number == 0 || symbol.st_shndx != SHN_UNDEF || relocation.addend != 0 || !self.is_slot(address) {
                return None;
            }
            Some(Import {
                name: self.string(strings, symbol.st_name as usize),
                // SAFETY: it is an aligned word of the object, which the loader too writes as a whole.
                slot: unsafe { AtomicUsize::from_ptr(ptr::with_exposed_provenance_mut(address)) },
                is_for_calls,
                is_protected: protected.contains(&address),
            })
        })
    }

    fn is_slot(&self, address: usize) -> bool {
        let mut data = self.segments(PT_LOAD).filter(|segment| segment.p_flags & PF_W != 0);
        address.is_multiple_of(size_of::<usize>()) && data.any(|segment| self.addresses_of(segment).contains(&address))
    }

    /// The loader rounds both ends down.
    fn protected_pages(&self) -> Range<usize> {
        let range = self.segments(PT_GNU_RELRO).next().map(|segment| self.addresses_of(segment)).unwrap_or_default();
        page_of(range.start)..page_of(range.end)
    }

    /// Those of the dynamic section's entries with a tag.
    fn values(&self, wanted: usize) -> impl Iterator<Item = usize> {
        let entries = self.segments(PT_DYNAMIC).flat_map(|segment| {
            let range = self.addresses_of(segment);
            let start = ptr::with_exposed_provenance::<[usize; 2]>(range.start);
            // SAFETY: the section is mapped with its object, and is complete before that joins the loader's list.
            unsafe { slice::from_raw_parts(start, range.len() / size_of::<[usize; 2]>()) }
        });
        entries.take_while(|[tag, _]| *tag != DT_NULL).filter(move |[tag, _]| *tag == wanted).map(|[_, value]| *value)
    }

    /// Most loaders have added the base already.
    fn table<T>(&self, tag: usize) -> Option<*const T> {
        let value = self.values(tag).next()?;
        let address = if self.addresses().contains(&value) { value } else { self.base().wrapping_add(value) };
        Some(ptr::with_exposed_provenance(address))
    }

    fn relocations(&self, table_tag: usize, size_tag: usize) -> &[Relocation] {
        match (self.table(table_tag), self.values(size_tag).next()) {
            // SAFETY: the dynamic section describes a mapped table.
            (Some(table), Some(bytes)) => unsafe { slice::from_raw_parts(table, bytes / size_of::<Relocation>()) },
            _ => &[],
        }
    }

    fn string(&self, strings: *const c_char, offset: usize) -> &CStr {
        // SAFETY: both callers pass the object's string table, and an offset from its own tables.
        unsafe { CStr::from_ptr(strings.add(offset)) }
    }
}

fn page_of(address: usize) -> usize {
    address - address % page_size()
}

impl Import<'_> {
    pub fn address(&self) -> usize {
        self.slot.load(Relaxed)
    }

    /// Whether the object's own code may store to it.
    pub fn may_be_variable(&self) -> bool {
        !self.is_for_calls && !self.is_protected
    }

    /// It does nothing if the system keeps a read-only page from being made writable.
    ///
    /// # Safety
    /// The object can use `address` for this symbol, and the loader has finished relocating it.
    pub unsafe fn set_address(&self, address: usize) {
        let page = self.slot.as_ptr().map_addr(page_of).cast();
        // SAFETY: the page stays readable, and only the loader's list, which is locked, leads anyone here.
        let protect = |flags| !self.is_protected || unsafe { mprotect(page, page_size(), flags) }.is_ok();
        if protect(MprotectFlags::READ | MprotectFlags::WRITE) {
            self.slot.store(address, Release);
            protect(MprotectFlags::READ);
        }
    }
}
