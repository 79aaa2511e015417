//! Buffers of any type, which in `mpi_f08` may be array sections.

use super::memory::store;
use super::sentinels;
use crate::abi::Abi;
use crate::argument::Pointer;
use crate::argument::caller::Scope;
use crate::argument::section::Section;
use crate::constant;

/// Which interface has made a call.
#[repr(u8)]
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// `mpif.h` or `use mpi`.
    Classic,
    /// The same under a `pmpi_` name, which no profiler sees.
    ClassicUnprofiled,
    /// `mpi_f08`, with buffers as addresses.
    Modern,
    /// `mpi_f08`, with buffers as array descriptors.
    Descriptors,
}

/// A choice argument as C takes it.
pub struct Choice {
    address: usize,
    _section: Option<Scope>,
}

impl Choice {
    #[inline(never)]
    pub unsafe fn new(given: usize, style: Style, parameter: &'static str, abi: Abi) -> Choice {
        let mut address = given;
        if style == Style::Descriptors {
            let section = Section::new(given);
            if !section.is_contiguous() {
                return Choice { address: 0, _section: Some(Scope::with_section(parameter, section)) };
            }
            address = section.base();
        }
        Choice { address: sentinels::buffer(address, abi), _section: None }
    }

    pub fn pointer(&self) -> Pointer {
        Pointer(self.address)
    }
}

/// The address of a buffer that has been detached. Only `mpi_f08` has a variable that can hold it.
pub struct DetachedBuffer {
    variable: usize,
    style: Style,
    abi: Abi,
    address: usize,
}

impl DetachedBuffer {
    pub fn new(variable: usize, style: Style, abi: Abi) -> DetachedBuffer {
        DetachedBuffer { variable, style, abi, address: 0 }
    }

    pub fn pointer(&mut self) -> *mut usize {
        &raw mut self.address
    }

    pub unsafe fn finish(self) {
        if matches!(self.style, Style::Modern | Style::Descriptors) {
            let is_automatic = self.address == constant::BUFFER_AUTOMATIC.unsigned(self.abi);
            store(self.variable, if is_automatic { sentinels::automatic_buffer(self.abi) } else { self.address });
        }
    }
}
