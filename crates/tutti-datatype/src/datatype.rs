//! The datatype object and its queries.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::{ControlFlow, Range};
use std::sync::Arc;

use tutti_base::{Result, ensure};

use crate::basic::Basic;
use crate::compile::{compile, fortran_kind};
use crate::recipe::{Combiner, Recipe};
use crate::typemap::{Summary, TypeMap, too_large};

/// How deep constructors may nest, with one level for each dimension of an array. It bounds every recursion.
pub const MAX_DEPTH: usize = 1024;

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

impl Datatype {
    /// Plain bytes.
    pub const BYTE: Datatype = Datatype::basic(Basic::Byte);

    #[inline]
    pub const fn basic(basic: Basic) -> Datatype {
        Datatype(Repr::Basic(basic))
    }

    /// Checks and follows a recipe. Every constructor comes here.
    pub fn new(recipe: Recipe) -> Result<Datatype> {
        let levels = match recipe.combiner {
            Combiner::Subarray | Combiner::Darray => recipe.numbers.len() / 3,
            _ => 1,
        };
        let depth =
            levels + recipe.types.iter().filter_map(Datatype::derived).map(|item| item.depth).max().unwrap_or(0);
        ensure!(depth <= MAX_DEPTH, Type, "datatypes nest at most {MAX_DEPTH} deep; join the parts in one constructor");
        let map = compile(&recipe)?;
        let uniform = if recipe.combiner.is_fortran_kind() {
            Some(fortran_kind(&recipe)?)
        } else {
            let mut kinds = parts(&recipe, map.summary.size).map(|(_, item)| item.uniform());
            let first = kinds.next().unwrap_or_else(|| recipe.types.first()?.uniform());
            first.filter(|_| kinds.all(|kind| kind == first))
        };
        let (low, high) = map.summary.bounds();
        Ok(Datatype(Repr::Derived(Arc::new(Derived { map, extent: high - low, uniform, depth, recipe }))))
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
        self.size().checked_mul(count).filter(|size| *size <= isize::MAX as usize).ok_or_else(too_large)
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
        self.summary().bounds().0
    }

    pub fn upper_bound(&self) -> isize {
        self.summary().bounds().1
    }

    /// From the first byte of data to just past the last.
    pub fn true_bounds(&self) -> Range<isize> {
        let (low, high) = self.summary().true_bounds();
        low..high
    }

    /// The true bounds of `count` items.
    #[inline(always)]
    pub fn footprint(&self, count: usize) -> Result<Range<isize>> {
        match self.size_of(count)? {
            0 => Ok(0..0),
            size if self.is_plain() => Ok(0..size as isize),
            _ => {
                let (one, last) = (self.true_bounds(), (count as isize - 1).checked_mul(self.extent()));
                let all = |last: isize| Some(one.start.checked_add(last.min(0))?..one.end.checked_add(last.max(0))?);
                last.and_then(all).ok_or_else(too_large)
            }
        }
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

    /// As [`Datatype::size_of`], if the type is plain and the count is not huge.
    #[inline(always)]
    pub fn plain_size_of(&self, count: usize) -> Option<usize> {
        self.as_basic().filter(|basic| !basic.is_padded() && count < 1 << 48).map(|basic| basic.size() * count)
    }

    /// The one predefined type that all the data consists of. A pair counts as one type.
    #[inline]
    pub fn uniform(&self) -> Option<Basic> {
        match &self.0 {
            Repr::Basic(basic) => Some(*basic),
            Repr::Derived(derived) => derived.uniform,
        }
    }

    /// The number of basic elements in the first `bytes` of a stream of items, unless that splits an element.
    pub fn elements_in(&self, bytes: usize) -> Option<usize> {
        self.measure(bytes, |summary| (summary.size, summary.elements))
    }

    /// The packed bytes of the first `elements` basic elements of a stream of items, unless it has no such number.
    pub fn size_of_elements(&self, elements: usize) -> Option<usize> {
        self.measure(elements, |summary| (summary.elements, summary.size))
    }

    /// The same constructors applied to other predefined types, as when a file's types have other sizes than memory's.
    pub fn substitute(&self, leaf: &mut dyn FnMut(&Datatype) -> Result<Datatype>) -> Result<Datatype> {
        self.fold(&mut HashMap::new(), &mut |datatype, types| match datatype.recipe() {
            Some(recipe) if !recipe.combiner.is_fortran_kind() => Datatype::new(Recipe { types, ..recipe.clone() }),
            _ => leaf(datatype),
        })
    }

    /// Computes a value for each type from those of its arguments, once for each derived type however often it is used.
    pub(crate) fn fold<T: Clone, E>(
        &self,
        known: &mut HashMap<usize, T>,
        combine: &mut impl FnMut(&Datatype, Vec<T>) -> Result<T, E>,
    ) -> Result<T, E> {
        let Some(derived) = self.derived() else { return combine(self, Vec::new()) };
        let identity = std::ptr::from_ref(derived).addr();
        if let Some(value) = known.get(&identity) {
            return Ok(value.clone());
        }
        let mut values = Vec::new();
        for item in &derived.recipe.types {
            values.push(item.fold(known, combine)?);
        }
        let value = combine(self, values)?;
        known.insert(identity, value.clone());
        Ok(value)
    }

    /// Visits the type signature of `count` items, as runs of one predefined type that is not a pair.
    pub fn for_each_run(
        &self,
        count: usize,
        visit: &mut dyn FnMut(Basic, usize) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        match (self.uniform(), self.recipe()) {
            _ if self.size() == 0 => {}
            (Some(basic), _) => {
                let count = self.size() / basic.size() * count;
                let Some((value, index)) = basic.members() else { return visit(basic, count) };
                for _ in 0..count {
                    visit(value, 1)?;
                    visit(index, 1)?;
                }
            }
            (None, recipe) => {
                for (length, item) in (0..count).flat_map(|_| recipe).flat_map(|recipe| parts(recipe, self.size())) {
                    item.for_each_run(length, visit)?;
                }
            }
        }
        ControlFlow::Continue(())
    }

    /// Converts the length of a prefix of the stream from one measure to another. `measures` gives both for one item.
    pub(crate) fn measure(&self, mut amount: usize, measures: fn(&Summary) -> (usize, usize)) -> Option<usize> {
        let (mut datatype, mut total) = (self.clone(), 0usize);
        while amount > 0 {
            let (from, to) = measures(&datatype.summary());
            total = total.checked_add(amount.checked_div(from)?.checked_mul(to)?)?;
            amount %= from;
            datatype = match (datatype.uniform(), datatype.recipe()) {
                _ if amount == 0 => break,
                (Some(pair), None) => {
                    let (from, to) = measures(&Summary::of(pair.members()?.0));
                    return total.checked_add(to).filter(|_| amount == from);
                }
                (Some(basic), _) => Datatype::basic(basic),
                (None, recipe) => parts(recipe?, datatype.size()).find_map(|(length, item)| {
                    let (from, to) = measures(&item.summary());
                    if amount < length * from {
                        return Some(item.clone());
                    }
                    (amount, total) = (amount - length * from, total.saturating_add(length * to));
                    None
                })?,
            };
        }
        Some(total)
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

/// The type signature of a type of `size` bytes: the types in its recipe that bring data, and how many of each.
fn parts(recipe: &Recipe, size: usize) -> impl Iterator<Item = (usize, &Datatype)> {
    let part = move |(index, item): (usize, _)| {
        let length = match (recipe.combiner, Datatype::size(item)) {
            (_, 0) => 0,
            (Combiner::Struct, _) => recipe.numbers[1 + index] as usize,
            (_, each) => size / each,
        };
        (length > 0).then_some((length, item))
    };
    recipe.types.iter().enumerate().filter_map(part)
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
