//! Buffers of any type, which in `mpi_f08` may be array sections.

use super::{Style, sentinels};
use crate::argument::caller::Scope;
use crate::argument::section::Section;
use crate::prelude::*;

/// A choice argument as C takes it.
pub struct Choice {
    address: usize,
    _section: Option<Scope>,
}

impl Choice {
    #[inline(never)]
    pub unsafe fn new(given: usize, style: Style, parameter: &'static str) -> Choice {
        let mut address = given;
        if style == Style::Descriptors {
            let section = Section::new(given);
            if !section.is_contiguous() {
                return Choice { address: 0, _section: Some(Scope::with_section(parameter, section)) };
            }
            address = section.base();
        }
        Choice { address: sentinels::buffer(address), _section: None }
    }

    pub fn pointer(&self) -> Pointer {
        Pointer(self.address)
    }
}
