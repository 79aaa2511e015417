//! Type signatures: which predefined types a datatype holds, in which order, wherever they lie.

use std::ops::ControlFlow;

use crate::basic::Basic;
use crate::combiner::Combiner;
use crate::datatype::{Datatype, Recipe};
use crate::summary::Summary;

/// Consecutive items of one of the types in a recipe.
pub(crate) struct Field<'a> {
    pub count: usize,
    pub datatype: &'a Datatype,
}

impl Recipe {
    /// The types that bring data to the result, which has `size` bytes.
    pub(crate) fn fields(&self, size: usize) -> impl Iterator<Item = Field<'_>> {
        self.types.iter().enumerate().filter_map(move |(index, datatype)| {
            let count = match self.combiner {
                _ if datatype.size() == 0 => 0,
                // The block lengths follow the number of blocks.
                Combiner::Struct => self.numbers[1 + index] as usize,
                _ => size / datatype.size(),
            };
            if count > 0 { Some(Field { count, datatype }) } else { None }
        })
    }
}

/// What the length of a stream is counted in.
#[derive(Clone, Copy)]
enum Unit {
    Bytes,
    Elements,
}

impl Unit {
    fn length_of(self, item: &Summary) -> usize {
        match self {
            Unit::Bytes => item.size,
            Unit::Elements => item.elements,
        }
    }
}

impl Datatype {
    /// The number of basic elements in the first `bytes` of a stream of items, unless that splits an element.
    pub fn elements_in(&self, bytes: usize) -> Option<usize> {
        self.convert_length(bytes, Unit::Bytes, Unit::Elements)
    }

    /// The packed bytes of the first `elements` basic elements of a stream of items, unless it has no such number.
    pub fn size_of_elements(&self, elements: usize) -> Option<usize> {
        self.convert_length(elements, Unit::Elements, Unit::Bytes)
    }

    /// Visits the type signature of `count` items, as runs of one predefined type that is not a pair.
    pub fn for_each_run(
        &self,
        count: usize,
        visit: &mut dyn FnMut(Basic, usize) -> ControlFlow<()>,
    ) -> ControlFlow<()> {
        if self.size() == 0 {
            return ControlFlow::Continue(());
        }
        if let Some(basic) = self.uniform() {
            let count = self.size() / basic.size() * count;
            let Some((value, index)) = basic.members() else { return visit(basic, count) };
            for _ in 0..count {
                visit(value, 1)?;
                visit(index, 1)?;
            }
        } else if let Some(recipe) = self.recipe() {
            for _ in 0..count {
                for field in recipe.fields(self.size()) {
                    field.datatype.for_each_run(field.count, visit)?;
                }
            }
        }
        ControlFlow::Continue(())
    }

    /// Converts the length of the start of a stream of items: first the whole items, and then the rest.
    fn convert_length(&self, length: usize, from: Unit, to: Unit) -> Option<usize> {
        if length == 0 {
            return Some(0);
        }
        let item = self.summary();
        let whole_items = length.checked_div(from.length_of(&item))?;
        let converted = whole_items.checked_mul(to.length_of(&item))?;
        match length % from.length_of(&item) {
            0 => Some(converted),
            rest => converted.checked_add(self.convert_part_of_item(rest, from, to)?),
        }
    }

    fn convert_part_of_item(&self, mut length: usize, from: Unit, to: Unit) -> Option<usize> {
        if let Some(basic) = self.as_basic() {
            // Only a pair can be split, and only after its value.
            let (value, _) = basic.members()?;
            let value = Summary::of(value);
            return if length == from.length_of(&value) { Some(to.length_of(&value)) } else { None };
        }
        if let Some(basic) = self.uniform() {
            return Datatype::basic(basic).convert_length(length, from, to);
        }
        let mut converted = 0;
        for field in self.recipe()?.fields(self.size()) {
            let item = field.datatype.summary();
            let field_length = field.count * from.length_of(&item);
            if length < field_length {
                return Some(converted + field.datatype.convert_length(length, from, to)?);
            }
            length -= field_length;
            converted += field.count * to.length_of(&item);
        }
        None
    }
}
