//! Datatypes.

use std::ops::Deref;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use tutti_datatype::{Basic, Recipe};
use tutti_sys::Lock;

use crate::prelude::*;

/// As an argument, it need not be committed. `&Datatype` and [`Committed`] must be.
pub struct DatatypeObject {
    pub datatype: Datatype,
    committed: AtomicBool,
    pub name: Name,
    attributes: Attributes,
    references: References,
}

impl Object for DatatypeObject {
    table_of!(DatatypeObject, Datatype);

    fn predefined(handle: Handle<kind::Datatype>) -> Option<DatatypeObject> {
        let basic = Basic::from_number(handle.id() as usize)?;
        // Of two synonyms, programs expect the older.
        let name = match basic {
            Basic::LongLong => "MPI_LONG_LONG_INT",
            Basic::CFloatComplex => "MPI_C_COMPLEX",
            _ => basic.name(),
        };
        Some(DatatypeObject { name: Name::new(name), ..DatatypeObject::new(basic.into(), true) })
    }
}

impl Attributed for DatatypeObject {
    fn attributes(&self) -> &Attributes {
        &self.attributes
    }
}

impl Counted for DatatypeObject {
    fn references(&self) -> &References {
        &self.references
    }
}

/// The Fortran kinds that were asked for. They count as predefined, so each has one handle.
static FORTRAN_KINDS: Lock<Vec<(Recipe, Handle<kind::Datatype>)>> = Lock::new(Vec::new());

impl DatatypeObject {
    pub fn new(datatype: Datatype, committed: bool) -> DatatypeObject {
        let (name, attributes, references) = Default::default();
        DatatypeObject { datatype, committed: committed.into(), name, attributes, references }
    }

    /// The handle of a predefined type, or a new one that the program must free. It is committed.
    pub fn handle_of(datatype: Datatype) -> Result<Handle<kind::Datatype>> {
        if let Some(basic) = datatype.as_basic() {
            return Ok(Handle::new(basic as u32));
        }
        let insert = || DatatypeObject::table().insert(DatatypeObject::new(datatype.clone(), true));
        let Some(recipe) = fortran_kind(&datatype) else { return insert() };
        let mut kinds = FORTRAN_KINDS.lock();
        match kinds.iter().find(|(known, _)| known == recipe) {
            Some(&(_, handle)) => Ok(handle),
            None => insert().inspect(|&handle| kinds.push((recipe.clone(), handle))),
        }
    }

    pub fn is_fortran_kind(&self) -> bool {
        fortran_kind(&self.datatype).is_some()
    }

    #[inline(always)]
    pub fn is_committed(&self) -> bool {
        self.committed.load(Relaxed)
    }

    pub fn commit(&self) {
        self.committed.store(true, Relaxed);
    }

    pub(super) fn release_all() {
        *FORTRAN_KINDS.lock() = Vec::new();
        DatatypeObject::table().clear();
    }
}

fn fortran_kind(datatype: &Datatype) -> Option<&Recipe> {
    datatype.recipe().filter(|recipe| recipe.combiner.is_fortran_kind())
}

/// A committed datatype with its handle, for a call that may have to show it to a function of the program's.
#[derive(Clone, Copy)]
pub struct Committed<'a>(pub Live<'a, DatatypeObject>);

impl Committed<'_> {
    #[inline(always)]
    fn new(handle: Handle<kind::Datatype>, name: &'static str) -> Result<Self> {
        #[cold]
        fn uncommitted(name: &str) -> Error {
            error!(Type, "{name} is not committed; call MPI_Type_commit first")
        }
        let datatype = Live::<DatatypeObject>::new(handle)?;
        if datatype.is_committed() { Ok(Committed(datatype)) } else { Err(uncommitted(name)) }
    }
}

impl Deref for Committed<'_> {
    type Target = Datatype;

    #[inline(always)]
    fn deref(&self) -> &Datatype {
        &self.0.datatype
    }
}

checked! {
    |raw: Raw<kind::Datatype>, name| -> Committed<'_> { Committed::new(raw.handle(), name) }
    |raw: Raw<kind::Datatype>, name| -> &Datatype { Ok(&Committed::new(raw.handle(), name)?.0.object.datatype) }
}

/// Programs that were written for MPICH send no items of no type.
#[inline(always)]
pub fn unless_empty(count: impl Into<i64>, datatype: Raw<kind::Datatype>) -> Raw<kind::Datatype> {
    if count.into() == 0 && datatype.handle().is_null() { constant::BYTE.raw() } else { datatype }
}

impl ToC<Raw<kind::Datatype>> for Datatype {
    fn to_c(self) -> Result<Raw<kind::Datatype>> {
        DatatypeObject::handle_of(self).map(Handle::raw)
    }
}
