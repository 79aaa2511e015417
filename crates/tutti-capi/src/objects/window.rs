//! Windows.

use std::ops::Deref;

use tutti_rma::Window;
use tutti_sys::Lock;

use crate::prelude::*;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flavor {
    Create,
    Allocate,
    Dynamic,
    Shared,
}

pub struct WinObject {
    window: Window,
    pub flavor: Flavor,
    pub name: Name,
    pub handler: HandlerSlot,
    pub hints: Lock<Info>,
    attributes: Attributes,
    /// What the predefined attributes point to: the size, the unit, the flavour and the model.
    values: [i64; 4],
}

impl Object for WinObject {
    table_of!(WinObject, Win);
}

impl Deref for WinObject {
    type Target = Window;

    #[inline(always)]
    fn deref(&self) -> &Window {
        &self.window
    }
}

impl WinObject {
    pub fn new(window: Window, flavor: Flavor) -> WinObject {
        const DEFAULTS: [(&str, &str); 8] = [
            ("no_locks", "false"),
            ("accumulate_ordering", "rar,raw,war,waw"),
            ("accumulate_ops", "same_op_no_op"),
            ("mpi_accumulate_granularity", "0"),
            ("same_size", "false"),
            ("same_disp_unit", "false"),
            ("alloc_shared_noncontig", "false"),
            MEMORY_KINDS,
        ];
        let flavors = [
            constant::WIN_FLAVOR_CREATE,
            constant::WIN_FLAVOR_ALLOCATE,
            constant::WIN_FLAVOR_DYNAMIC,
            constant::WIN_FLAVOR_SHARED,
        ];
        let (part, (name, handler, attributes)) = (window.part(window.comm().rank()), Default::default());
        let values = [part.len as i64, part.unit as i64, flavors[flavor as usize].wide(), constant::WIN_UNIFIED.wide()];
        WinObject { window, flavor, name, handler, hints: Lock::new(Info::from_iter(DEFAULTS)), attributes, values }
    }

    pub fn base(&self) -> Pointer {
        self.memory_of(self.comm().rank())
            .map(|memory| Pointer(memory.view().as_ptr().expose_provenance()))
            .unwrap_or_default()
    }

    #[inline(always)]
    pub fn peer(&self, rank: i32) -> Result<Option<u32>> {
        peer_of(self.comm().size(), rank)
    }
}

impl Attributed for WinObject {
    fn attributes(&self) -> &Attributes {
        &self.attributes
    }

    /// On a little-endian machine, the address of a wide value serves for an `int` too.
    fn predefined_attribute(&self, key: i32) -> Option<Option<Value>> {
        let keys = [constant::WIN_SIZE, constant::WIN_DISP_UNIT, constant::WIN_CREATE_FLAVOR, constant::WIN_MODEL];
        let value = keys.iter().zip(&self.values).find(|(name, _)| name.get() == key);
        let pointer =
            value.map(|(_, value)| Value::Predefined(Pointer(std::ptr::from_ref(value).expose_provenance()), *value));
        pointer.or((key == constant::WIN_BASE.get()).then(|| Value::Address(self.base()))).map(Some)
    }
}
