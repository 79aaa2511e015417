//! Datatypes as bytes, for the target of a one-sided operation.
//!
//! The form is a list of little-endian 64-bit words. Each derived type appears once, after those it is made from: its
//! combiner, then its numbers and its types, each list after its length. The last word names the type that is meant.
//! A predefined type is named by its handle, and a derived one by the complement of its place in the list.

use std::collections::HashMap;
use std::convert::Infallible;

use tutti_base::{Error, Result, error};

use crate::basic::Basic;
use crate::datatype::Datatype;
use crate::recipe::{Combiner, Recipe};

impl Datatype {
    /// Appends what [`Datatype::decode`] needs to make an equivalent type.
    pub fn encode(&self, out: &mut Vec<u8>) {
        let mut put = |words: &[isize]| out.extend(words.iter().flat_map(|word| word.to_le_bytes()));
        let mut written = 0;
        let mut write = |datatype: &Datatype, types: Vec<isize>| {
            if let Some(recipe) = datatype.recipe() {
                put(&[recipe.combiner as isize, recipe.numbers.len() as isize]);
                put(&recipe.numbers);
                put(&[types.len() as isize]);
                put(&types);
                written += 1;
            }
            Ok::<_, Infallible>(datatype.as_basic().map_or(-written, |basic| basic as isize))
        };
        let Ok(name) = self.fold(&mut HashMap::new(), &mut write);
        put(&[name]);
    }

    /// Reads exactly what [`Datatype::encode`] wrote. Time and memory are in proportion to the length of `bytes`.
    pub fn decode(bytes: &[u8]) -> Result<Datatype> {
        let (mut words, []) = bytes.as_chunks() else { return Err(malformed()) };
        let mut made = Vec::new();
        loop {
            let first = take(&mut words, 1)?.next().ok_or_else(malformed)?;
            if words.is_empty() {
                return named(first, &made);
            }
            let combiner = Combiner::from_number(first).ok_or_else(malformed)?;
            let numbers = list(&mut words)?.collect();
            let types = list(&mut words)?.map(|name| named(name, &made)).collect::<Result<_>>()?;
            made.push(Datatype::new(Recipe { combiner, numbers, types, large: false })?);
        }
    }
}

fn take<'a>(words: &mut &'a [[u8; 8]], count: usize) -> Result<impl Iterator<Item = isize> + use<'a>> {
    Ok(words.split_off(..count).ok_or_else(malformed)?.iter().map(|word| isize::from_le_bytes(*word)))
}

fn list<'a>(words: &mut &'a [[u8; 8]]) -> Result<impl Iterator<Item = isize> + use<'a>> {
    let count = take(words, 1)?.next().ok_or_else(malformed)?;
    take(words, count as usize)
}

fn named(name: isize, made: &[Datatype]) -> Result<Datatype> {
    let basic = Basic::from_number(name as usize).map(Datatype::basic);
    basic.or_else(|| made.get(!name as usize).cloned()).ok_or_else(malformed)
}

fn malformed() -> Error {
    error!(Type, "a peer sent a malformed description of a datatype")
}
