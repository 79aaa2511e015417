//! Datatypes as bytes, for the target of a one-sided operation.
//!
//! The form is a list of little-endian 64-bit words. Each derived type appears once, after those it is made from: its
//! combiner, then its numbers and its types, each list after its length. The last word names the type that is meant.
//! A predefined type is named by its handle, and a derived one by the complement of its place in the list.

use std::convert::Infallible;

use tutti_base::{Error, Result, error};

use crate::basic::Basic;
use crate::combiner::Combiner;
use crate::datatype::{Datatype, Recipe};

impl Datatype {
    /// Appends what [`Datatype::decode`] needs to make an equivalent type.
    pub fn encode(&self, out: &mut Vec<u8>) {
        let mut derived_types: isize = 0;
        let Ok(name) = self.fold(|datatype, argument_names| {
            if let Some(recipe) = datatype.recipe() {
                write_word(out, recipe.combiner as isize);
                write_list(out, &recipe.numbers);
                write_list(out, &argument_names);
                derived_types += 1;
            }
            Ok::<isize, Infallible>(match datatype.as_basic() {
                Some(basic) => basic as isize,
                None => !(derived_types - 1),
            })
        });
        write_word(out, name);
    }

    /// Reads exactly what [`Datatype::encode`] wrote. Time and memory are in proportion to the length of `bytes`.
    pub fn decode(mut bytes: &[u8]) -> Result<Datatype> {
        let mut derived_types = Vec::new();
        loop {
            let first = read_word(&mut bytes)?;
            if bytes.is_empty() {
                return named(first, &derived_types);
            }
            let combiner = Combiner::from_number(first).ok_or_else(malformed)?;
            let numbers = read_list(&mut bytes)?;
            let mut types = Vec::new();
            for name in read_list(&mut bytes)? {
                types.push(named(name, &derived_types)?);
            }
            derived_types.push(Datatype::new(Recipe { combiner, numbers, types, large: false })?);
        }
    }
}

fn write_word(out: &mut Vec<u8>, word: isize) {
    out.extend_from_slice(&word.to_le_bytes());
}

fn write_list(out: &mut Vec<u8>, words: &[isize]) {
    write_word(out, words.len() as isize);
    out.extend(words.iter().flat_map(|word| word.to_le_bytes()));
}

fn read_word(bytes: &mut &[u8]) -> Result<isize> {
    let (word, rest) = bytes.split_first_chunk().ok_or_else(malformed)?;
    *bytes = rest;
    Ok(isize::from_le_bytes(*word))
}

fn read_list(bytes: &mut &[u8]) -> Result<Vec<isize>> {
    let count = read_word(bytes)? as usize;
    let list = bytes.split_off(..count.saturating_mul(size_of::<isize>())).ok_or_else(malformed)?;
    let (words, _) = list.as_chunks();
    Ok(words.iter().map(|word| isize::from_le_bytes(*word)).collect())
}

fn named(name: isize, derived_types: &[Datatype]) -> Result<Datatype> {
    match Basic::from_number(name as usize) {
        Some(basic) => Ok(basic.into()),
        None => derived_types.get(!name as usize).cloned().ok_or_else(malformed),
    }
}

fn malformed() -> Error {
    error!(Type, "a peer sent a malformed description of a datatype")
}
