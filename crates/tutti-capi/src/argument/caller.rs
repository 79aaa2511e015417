//! What a Fortran caller passes beside the arguments of the C function: its language, and its array sections.
//!
//! Both belong to the call that the thread is in. A section takes the place of `MPI_BOTTOM` in one buffer argument, so
//! no address that a program passes is ever taken for one, and a call with a real address never looks here.

use std::cell::Cell;

use super::section::Section;

/// `MPI_Compare_and_swap` has the most.
const MOST_BUFFERS: usize = 3;

/// Whose conventions a callback or an attribute follows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Language {
    C,
    Fortran,
    /// With attributes that are default integers, as in MPI-1.
    OldFortran,
}

#[derive(Clone, Copy)]
struct PassedSection {
    parameter: &'static str,
    section: Section,
}

#[derive(Clone, Copy)]
struct Caller {
    language: Language,
    sections: [Option<PassedSection>; MOST_BUFFERS],
}

const C_CALLER: Caller = Caller { language: Language::C, sections: [None; MOST_BUFFERS] };

thread_local! {
    static CALLER: Cell<Caller> = const { Cell::new(C_CALLER) };
}

/// The language of the present call.
pub fn language() -> Language {
    CALLER.get().language
}

/// The section that the present call was given for a parameter.
#[cold]
pub fn section(parameter: &str) -> Option<Section> {
    let passed = CALLER.get().sections.into_iter().flatten().find(|passed| passed.parameter == parameter)?;
    Some(passed.section)
}

/// Changes what is known of the present call, until it is dropped.
#[must_use]
pub struct Scope {
    outer: Caller,
}

impl Scope {
    fn enter(caller: Caller) -> Scope {
        Scope { outer: CALLER.replace(caller) }
    }

    pub fn with_language(language: Language) -> Scope {
        Scope::enter(Caller { language, ..CALLER.get() })
    }

    pub fn with_section(parameter: &'static str, section: Section) -> Scope {
        let mut caller = CALLER.get();
        let vacant = caller.sections.iter_mut().find(|slot| slot.is_none());
        *vacant.expect("no function has more buffers") = Some(PassedSection { parameter, section });
        Scope::enter(caller)
    }

    /// For running a function of the program's, whose own calls start afresh.
    pub fn for_callback() -> Scope {
        Scope::enter(C_CALLER)
    }
}

impl Drop for Scope {
    fn drop(&mut self) {
        CALLER.set(self.outer);
    }
}
