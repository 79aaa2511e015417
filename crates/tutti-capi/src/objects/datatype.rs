//! Datatypes.

use std::ops::Deref;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use tutti_base::{Error, Result, error};
use tutti_datatype::{Basic, Datatype, Recipe};
use tutti_shm::ReferenceCount;
use tutti_sys::Lock;

use super::attributes::{Attributed, Attributes};
use super::counted::Counted;
use super::name::Name;
use crate::abi::Abi;
use crate::argument::{Deferrable, FromC, ToC};
use crate::constant;
use crate::handle::{Handle, Object, RawHandle, WithHandle, kind, table_of};

/// The Fortran kinds that were asked for. They count as predefined, so each has one handle.
static FORTRAN_KINDS: Lock<Vec<FortranKind>> = Lock::new(Vec::new());

struct FortranKind {
    recipe: Recipe,
    handle: Handle<kind::Datatype>,
}

/// As an argument, it need not be committed. `&Datatype` and [`Committed`] must be.
pub struct DatatypeObject {
    pub datatype: Datatype,
    is_committed: AtomicBool,
    pub name: Name,
    attributes: Attributes,
    reference_count: ReferenceCount,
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
        Some(DatatypeObject { name: Name::new(name), ..DatatypeObject::committed(basic.into()) })
    }
}

impl Attributed for DatatypeObject {
    fn attributes(&self) -> &Attributes {
        &self.attributes
    }
}

impl Counted for DatatypeObject {
    fn reference_count(&self) -> &ReferenceCount {
        &self.reference_count
    }
}

impl DatatypeObject {
    pub fn new(datatype: Datatype) -> DatatypeObject {
        DatatypeObject {
            datatype,
            is_committed: AtomicBool::new(false),
            name: Name::default(),
            attributes: Attributes::default(),
            reference_count: ReferenceCount::default(),
        }
    }

    fn committed(datatype: Datatype) -> DatatypeObject {
        let object = DatatypeObject::new(datatype);
        object.commit();
        object
    }

    /// The handle of a predefined type, or a new one that the program must free. It is committed.
    pub fn handle_of(datatype: Datatype) -> Result<Handle<kind::Datatype>> {
        if let Some(basic) = datatype.as_basic() {
            return Ok(Handle::new(basic as u32));
        }
        let Some(recipe) = fortran_recipe(&datatype).cloned() else {
            return DatatypeObject::table().insert(DatatypeObject::committed(datatype));
        };
        let mut kinds = FORTRAN_KINDS.lock();
        if let Some(known) = kinds.iter().find(|known| known.recipe == recipe) {
            return Ok(known.handle);
        }
        let handle = DatatypeObject::table().insert(DatatypeObject::committed(datatype))?;
        kinds.push(FortranKind { recipe, handle });
        Ok(handle)
    }

    pub fn is_fortran_kind(&self) -> bool {
        fortran_recipe(&self.datatype).is_some()
    }

    pub fn is_committed(&self) -> bool {
        self.is_committed.load(Relaxed)
    }

    pub fn commit(&self) {
        self.is_committed.store(true, Relaxed);
    }
}

fn fortran_recipe(datatype: &Datatype) -> Option<&Recipe> {
    datatype.recipe().filter(|recipe| recipe.combiner.is_fortran_kind())
}

/// Their handles end with MPI.
pub(super) fn forget_fortran_kinds() {
    *FORTRAN_KINDS.lock() = Vec::new();
}

/// A committed datatype with its handle, for a call that may have to show it to a function of the program's.
#[derive(Clone, Copy)]
pub struct Committed<'a>(pub WithHandle<'a, DatatypeObject>);

impl<'a> Committed<'a> {
    pub fn datatype(self) -> &'a Datatype {
        &self.0.object().datatype
    }

    pub fn handle(self) -> Handle<kind::Datatype> {
        self.0.handle()
    }
}

impl Deref for Committed<'_> {
    type Target = Datatype;

    fn deref(&self) -> &Datatype {
        self.datatype()
    }
}

impl FromC<RawHandle<kind::Datatype>> for Committed<'_> {
    #[inline(always)]
    unsafe fn from_c(raw: RawHandle<kind::Datatype>, name: &'static str, abi: Abi) -> Result<Self> {
        // SAFETY: the same promise.
        let object = unsafe { WithHandle::<DatatypeObject>::from_c(raw, name, abi) }?;
        if object.is_committed() { Ok(Committed(object)) } else { Err(uncommitted(name)) }
    }
}

impl FromC<RawHandle<kind::Datatype>> for &Datatype {
    #[inline(always)]
    unsafe fn from_c(raw: RawHandle<kind::Datatype>, name: &'static str, abi: Abi) -> Result<Self> {
        // SAFETY: the same promise.
        Ok(unsafe { Committed::from_c(raw, name, abi) }?.datatype())
    }
}

impl Deferrable for Committed<'_> {
    type Raw = RawHandle<kind::Datatype>;
}

impl Deferrable for &Datatype {
    type Raw = RawHandle<kind::Datatype>;
}

#[cold]
fn uncommitted(name: &str) -> Error {
    error!(Type, "{name} is not committed; call MPI_Type_commit first")
}

impl ToC<RawHandle<kind::Datatype>> for Datatype {
    fn to_c(self, abi: Abi) -> Result<RawHandle<kind::Datatype>> {
        Ok(DatatypeObject::handle_of(self)?.raw(abi))
    }
}

/// Programs that were written for MPICH send no items of no type.
#[inline(always)]
pub fn unless_empty(count: impl Into<i64>, datatype: RawHandle<kind::Datatype>, abi: Abi) -> RawHandle<kind::Datatype> {
    if count.into() == 0 && datatype.handle(abi).is_null() { constant::BYTE.raw(abi) } else { datatype }
}
