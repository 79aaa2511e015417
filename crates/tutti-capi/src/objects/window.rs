//! Windows.

use std::ops::Deref;

use tutti_base::Result;
use tutti_core::Info;
use tutti_rma::Window;
use tutti_sys::Lock;

use super::attributes::{Attributed, Attributes, Value};
use super::errhandler::HandlerSlot;
use super::group::rank_or_null;
use super::memory_kinds::{MEMORY_KINDS_KEY, accept_memory_assertion, usual_memory_kinds};
use super::name::Name;
use crate::abi::{Abi, Constant};
use crate::argument::{Pointer, Rank};
use crate::constant;
use crate::handle::{Object, table_of};

/// The hints that a program can change.
const DEFAULT_HINTS: [(&str, &str); 7] = [
    ("no_locks", "false"),
    ("accumulate_ordering", "rar,raw,war,waw"),
    ("accumulate_ops", "same_op_no_op"),
    ("mpi_accumulate_granularity", "0"),
    ("same_size", "false"),
    ("same_disp_unit", "false"),
    ("alloc_shared_noncontig", "false"),
];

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
    /// Those that the program has given.
    hints: Lock<Info>,
    attributes: Attributes,
    predefined: PredefinedValues,
}

/// What the predefined attributes point to. On a little-endian machine, a wide value serves for an `int` too.
struct PredefinedValues {
    size: i64,
    unit: i64,
    flavor: Constant,
    model: Constant,
}

impl Object for WinObject {
    table_of!(WinObject, Win);
}

impl Deref for WinObject {
    type Target = Window;

    fn deref(&self) -> &Window {
        &self.window
    }
}

impl WinObject {
    pub fn new(window: Window, flavor: Flavor) -> WinObject {
        let own_part = window.part(window.comm().rank());
        let flavor_constant = match flavor {
            Flavor::Create => constant::WIN_FLAVOR_CREATE,
            Flavor::Allocate => constant::WIN_FLAVOR_ALLOCATE,
            Flavor::Dynamic => constant::WIN_FLAVOR_DYNAMIC,
            Flavor::Shared => constant::WIN_FLAVOR_SHARED,
        };
        let predefined = PredefinedValues {
            size: own_part.len as i64,
            unit: own_part.unit as i64,
            flavor: flavor_constant,
            model: constant::WIN_UNIFIED,
        };
        WinObject {
            window,
            flavor,
            name: Name::default(),
            handler: HandlerSlot::default(),
            hints: Lock::default(),
            attributes: Attributes::default(),
            predefined,
        }
    }

    pub fn hints(&self) -> Info {
        let defaults = DEFAULT_HINTS.into_iter().chain([(MEMORY_KINDS_KEY, usual_memory_kinds())]);
        defaults.chain(self.hints.lock().iter()).collect()
    }

    pub fn is_contiguous(&self) -> bool {
        self.hints.lock().get("alloc_shared_noncontig") != Some("true")
    }

    pub fn set_hints(&self, info: &Info) {
        let mut hints = self.hints.lock();
        for (key, _default) in DEFAULT_HINTS {
            if let Some(value) = info.get(key) {
                hints.set(key, value);
            }
        }
        accept_memory_assertion(info, &mut hints);
    }

    pub fn base(&self) -> Pointer {
        Pointer(Window::base(self))
    }

    /// One of its ranks, or `None` for `MPI_PROC_NULL`.
    #[inline(always)]
    pub fn peer(&self, rank: Rank) -> Result<Option<u32>> {
        rank_or_null(self.comm().size(), rank)
    }
}

impl Attributed for WinObject {
    fn attributes(&self) -> &Attributes {
        &self.attributes
    }

    fn predefined_attribute(&self, key: i32, abi: Abi) -> Option<Value> {
        if key == constant::WIN_BASE.get(abi) {
            return Some(Value::Address(self.base()));
        }
        let attributes = [
            (constant::WIN_SIZE, &self.predefined.size),
            (constant::WIN_DISP_UNIT, &self.predefined.unit),
            (constant::WIN_CREATE_FLAVOR, &self.predefined.flavor.0[abi as usize]),
            (constant::WIN_MODEL, &self.predefined.model.0[abi as usize]),
        ];
        let (_, variable) = attributes.into_iter().find(|(known, _)| known.get(abi) == key)?;
        Some(Value::Predefined { address: Pointer::to(variable), number: *variable })
    }
}
