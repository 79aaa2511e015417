//! The datatype object, the recipe that made it, and its queries.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::Range;
use std::sync::Arc;

use tutti_base::Result;

use crate::basic::Basic;
use crate::checked::{product, sum, too_large};
use crate::combiner::Combiner;
use crate::layout::Layout;
use crate::summary::Summary;
use crate::typemap::TypeMap;

/// An immutable datatype. A predefined one is a plain number, and a derived one is shared by its clones.
///
/// Two values are equal if they are the same predefined type, or clones of one derived type.
#[derive(Clone, Debug)]
pub struct Datatype(Repr);

#[derive(Clone, Debug)]
enum Repr {
    Basic(Basic),
    Derived(Arc<Derived>),
}

#[derive(Debug)]
struct Derived {
    map: TypeMap,
    extent: isize,
    uniform: Option<Basic>,
    depth: usize,
    recipe: Recipe,
}

/// A call of a datatype constructor.
///
/// One flat form serves `MPI_Type_get_contents`, the trip to another process, and the rebuilding of a type for a file.
#[derive(Clone, Debug, PartialEq)]
pub struct Recipe {
    pub combiner: Combiner,
    /// Every integer argument, in the order of the C call, with arrays spelt out and with the standard ABI's constants.
    pub numbers: Vec<isize>,
    /// The datatype arguments.
    pub types: Vec<Datatype>,
    /// Whether the call was the large-count form, which only `MPI_Type_get_envelope` cares about.
    pub large: bool,
}

/// The standard ABI's constants that appear among the numbers of a recipe.
impl Recipe {
    pub const ORDER_C: isize = 12;
    pub const ORDER_FORTRAN: isize = 15;
    pub const DISTRIBUTE_NONE: isize = 16;
    pub const DISTRIBUTE_BLOCK: isize = 17;
    pub const DISTRIBUTE_CYCLIC: isize = 18;
    /// Stands for `MPI_DISTRIBUTE_DFLT_DARG`, whose standard value is a valid block length in the other ABIs.
    pub const DEFAULT_BLOCK: isize = isize::MIN;
    pub const UNDEFINED: isize = -32766;
}

impl Datatype {
    /// Plain bytes.
    pub const BYTE: Datatype = Datatype::basic(Basic::Byte);

    #[inline]
    pub const fn basic(basic: Basic) -> Datatype {
        Datatype(Repr::Basic(basic))
    }

    pub(crate) fn from_parts(recipe: Recipe, map: TypeMap, uniform: Option<Basic>, depth: usize) -> Datatype {
        let bounds = map.summary.bounds();
        Datatype(Repr::Derived(Arc::new(Derived { map, extent: bounds.end - bounds.start, uniform, depth, recipe })))
    }

    /// Which named type this is, if it is one.
    #[inline]
    pub fn as_basic(&self) -> Option<Basic> {
        match self.0 {
            Repr::Basic(basic) => Some(basic),
            Repr::Derived(_) => None,
        }
    }

    /// How the type was made, unless it is a named one.
    pub fn recipe(&self) -> Option<&Recipe> {
        self.derived().map(|derived| &derived.recipe)
    }

    /// Packed bytes of one item.
    #[inline]
    pub fn size(&self) -> usize {
        match &self.0 {
            Repr::Basic(basic) => basic.size(),
            Repr::Derived(derived) => derived.map.summary.size,
        }
    }

    /// Packed bytes of `count` items.
    #[inline]
    pub fn size_of(&self, count: usize) -> Result<usize> {
        match self.size().checked_mul(count) {
            Some(size) if size <= isize::MAX as usize => Ok(size),
            _ => Err(too_large()),
        }
    }

    /// The distance between the items of an array, which may be negative.
    #[inline]
    pub fn extent(&self) -> isize {
        match &self.0 {
            Repr::Basic(basic) => basic.extent() as isize,
            Repr::Derived(derived) => derived.extent,
        }
    }

    pub fn lower_bound(&self) -> isize {
        self.summary().bounds().start
    }

    pub fn upper_bound(&self) -> isize {
        self.summary().bounds().end
    }

    /// From the first byte of data to just past the last.
    pub fn true_bounds(&self) -> Range<isize> {
        self.summary().true_bounds()
    }

    /// The true bounds of `count` items.
    #[inline]
    pub fn footprint(&self, count: usize) -> Result<Range<isize>> {
        let size = self.size_of(count)?;
        if size == 0 || self.is_plain() {
            return Ok(0..size as isize);
        }
        let first = self.true_bounds();
        let last_origin = product(count as isize - 1, self.extent())?;
        Ok(sum(first.start, last_origin.min(0))?..sum(first.end, last_origin.max(0))?)
    }

    /// Whether any number of items form one run of bytes, in packed order, from the true lower bound on.
    #[inline]
    pub fn is_contiguous(&self) -> bool {
        match &self.0 {
            Repr::Basic(basic) => !basic.is_padded(),
            Repr::Derived(derived) => derived.map.layout.is_dense() && derived.extent == self.size() as isize,
        }
    }

    /// Whether this is a named type without padding.
    #[inline]
    pub fn is_plain(&self) -> bool {
        self.as_basic().is_some_and(|basic| !basic.is_padded())
    }

    /// As [`Datatype::size_of`], if the type is plain, has data, and the count is not huge.
    #[inline]
    pub fn plain_size_of(&self, count: usize) -> Option<usize> {
        let size = self.as_basic()?.plain_size();
        if size == 0 || count >= 1 << 48 { None } else { Some(size * count) }
    }

    /// The one predefined type that all the data consists of. A pair counts as one type.
    #[inline]
    pub fn uniform(&self) -> Option<Basic> {
        match &self.0 {
            Repr::Basic(basic) => Some(*basic),
            Repr::Derived(derived) => derived.uniform,
        }
    }

    /// Computes a value for each type from those of its arguments, once for each derived type however often it is used.
    pub(crate) fn fold<T: Clone, E>(&self, mut combine: impl FnMut(&Datatype, Vec<T>) -> Result<T, E>) -> Result<T, E> {
        self.fold_unknown(&mut HashMap::new(), &mut combine)
    }

    fn fold_unknown<T: Clone, E>(
        &self,
        known: &mut HashMap<*const Derived, T>,
        combine: &mut impl FnMut(&Datatype, Vec<T>) -> Result<T, E>,
    ) -> Result<T, E> {
        let Some(derived) = self.derived() else { return combine(self, Vec::new()) };
        let identity = std::ptr::from_ref(derived);
        if let Some(value) = known.get(&identity) {
            return Ok(value.clone());
        }
        let mut values = Vec::new();
        for item in &derived.recipe.types {
            values.push(item.fold_unknown(known, combine)?);
        }
        let value = combine(self, values)?;
        known.insert(identity, value.clone());
        Ok(value)
    }

    /// How deep its constructors nest.
    pub(crate) fn depth(&self) -> usize {
        self.derived().map_or(0, |derived| derived.depth)
    }

    /// The layout of `count` items.
    pub(crate) fn layout_of(&self, count: usize) -> Result<Layout> {
        self.footprint(count)?;
        Ok(self.map().layout.repeated(count, self.extent()))
    }

    pub(crate) fn map(&self) -> Cow<'_, TypeMap> {
        match &self.0 {
            Repr::Basic(basic) => Cow::Owned(TypeMap::of(*basic)),
            Repr::Derived(derived) => Cow::Borrowed(&derived.map),
        }
    }

    pub(crate) fn summary(&self) -> Summary {
        match &self.0 {
            Repr::Basic(basic) => Summary::of(*basic),
            Repr::Derived(derived) => derived.map.summary,
        }
    }

    fn derived(&self) -> Option<&Derived> {
        match &self.0 {
            Repr::Basic(_) => None,
            Repr::Derived(derived) => Some(derived),
        }
    }
}

impl From<Basic> for Datatype {
    #[inline]
    fn from(basic: Basic) -> Datatype {
        Datatype::basic(basic)
    }
}

impl PartialEq for Datatype {
    fn eq(&self, other: &Datatype) -> bool {
        match (&self.0, &other.0) {
            (Repr::Derived(left), Repr::Derived(right)) => Arc::ptr_eq(left, right),
            _ => self.as_basic() == other.as_basic(),
        }
    }
}

impl Eq for Datatype {}
