//! What the members of a communicator must agree on in a collective call.
//!
//! Each adds a hash of all that it gives, and subtracts one of all that it expects. If the sum over the members is
//! zero, they agree. Otherwise each sends every other its [`Call::letter_to`], and compares what it gets.

use serde::{Deserialize, Serialize};
use tutti_base::ProcessId;

use crate::findings::{Mistake, report_once};
use crate::hash;
use crate::signature::Signature;
use crate::site::{Site, place_of};

/// A report shows so much of a value.
const MAX_SHOWN_BYTES: usize = 200;

/// With what the other member does, in words that follow its name.
type Difference = (Mistake, String);

/// One member's call. Ranks count through both groups of an intercommunicator.
#[derive(Default, Serialize, Deserialize)]
pub struct Call {
    pub name: String,
    pub site: u32,
    pub arguments: Vec<Argument>,
    /// Those between one pair match in order.
    pub sends: Vec<Block>,
    pub receives: Vec<Block>,
}

/// A value that must be the same on other members.
#[derive(Clone, Serialize, Deserialize)]
pub struct Argument {
    name: String,
    value: String,
    /// Those members, in order, unless it is all.
    #[serde(skip)]
    among: Option<Vec<u32>>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Block {
    pub peer: u32,
    pub len: usize,
    pub signature: Signature,
}

impl Argument {
    pub fn new(name: &str, value: impl ToString) -> Argument {
        Argument { name: name.into(), value: value.to_string(), among: None }
    }

    pub fn among(self, ranks: impl Iterator<Item = u32>) -> Argument {
        let mut ranks = Vec::from_iter(ranks);
        ranks.sort_unstable();
        Argument { among: Some(ranks), ..self }
    }
}

impl Call {
    pub fn checksum(&self, rank: u32, size: u32) -> u64 {
        let mut shared = hash::of(&self.name);
        for argument in &self.arguments {
            if argument.among.is_some() {
                // A member cannot know who else names it, so only the letters can tell.
                return hash::of(rank);
            }
            shared = hash::of((shared, &argument.value));
        }
        let mut sum = hash::of((shared, (rank + 1) % size)).wrapping_sub(hash::of((shared, rank)));
        for block in &self.sends {
            sum = sum.wrapping_add(hash::of((rank, block.peer, block.len, block.signature)));
        }
        for block in &self.receives {
            sum = sum.wrapping_sub(hash::of((block.peer, rank, block.len, block.signature)));
        }
        sum
    }

    /// The part of the call that concerns one member.
    pub fn letter_to(&self, peer: u32) -> Vec<u8> {
        let concerns =
            |argument: &&Argument| argument.among.as_ref().is_none_or(|ranks| ranks.binary_search(&peer).is_ok());
        let part = Call {
            name: self.name.clone(),
            site: self.site,
            arguments: self
                .arguments
                .iter()
                .filter(concerns)
                .map(|argument| Argument::new(&argument.name, &argument.value))
                .collect(),
            sends: self.sends.iter().filter(|block| block.peer == peer).copied().collect(),
            receives: Vec::new(),
        };
        postcard::to_allocvec(&part).unwrap_or_default()
    }

    /// Reports the first difference from the letters of all members. `comm` is what a report calls the communicator.
    pub fn compare(&self, site: &Site, comm: &str, letters: impl Iterator<Item = (ProcessId, Vec<u8>)>) {
        let calls: Vec<(ProcessId, Call)> =
            letters.map(|(process, bytes)| (process, postcard::from_bytes(&bytes).unwrap_or_default())).collect();
        let Some((rank, mistake, difference)) = self.first_difference(calls.iter().map(|(_, call)| call)) else {
            return;
        };
        let (process, theirs) = &calls[rank];
        let other = format!("rank {}{}", process.rank(), place_of(*process, theirs.site));
        report_once(site, mistake, || format!("on {comm}, {other} {difference}"));
    }

    /// Blocks mean nothing unless the calls and their arguments agree.
    fn first_difference<'a>(&self, calls: impl Iterator<Item = &'a Call> + Clone) -> Option<(usize, Mistake, String)> {
        let first = |differ: &dyn Fn(u32, &Call) -> Option<Difference>| {
            let mut differences = calls.clone().enumerate().map(|(rank, call)| (rank, differ(rank as u32, call)));
            differences.find_map(|(rank, difference)| difference.map(|(mistake, text)| (rank, mistake, text)))
        };
        first(&|_, call| self.differ_in_name(call))
            .or_else(|| first(&|_, call| self.differ_in_arguments(call)))
            .or_else(|| first(&|rank, call| self.differ_in_blocks(rank, call)))
    }

    fn differ_in_name(&self, theirs: &Call) -> Option<Difference> {
        let text =
            || format!("calls {}, but this rank {}; all must start collectives in one order", theirs.name, self.name);
        (theirs.name != self.name).then(|| (Mistake::Order, text()))
    }

    fn differ_in_arguments(&self, theirs: &Call) -> Option<Difference> {
        for Argument { name, value, .. } in &theirs.arguments {
            if let Some(ours) = self.arguments.iter().find(|ours| ours.name == *name && ours.value != *value) {
                let text = format!("passes {name} {}, but this rank {name} {}", shorten(value), shorten(&ours.value));
                return Some((Mistake::Arguments, text));
            }
        }
        None
    }

    fn differ_in_blocks(&self, peer: u32, theirs: &Call) -> Option<Difference> {
        let expected = Vec::from_iter(self.receives.iter().filter(|block| block.peer == peer));
        if expected.len() != theirs.sends.len() {
            let text = format!(
                "names this rank {} times as a destination, but is named {} times as a source",
                theirs.sends.len(),
                expected.len()
            );
            return Some((Mistake::Arguments, text));
        }
        for (sent, expected) in theirs.sends.iter().zip(expected) {
            if sent.len != expected.len {
                return Some((
                    Mistake::Counts,
                    format!("gives {} bytes, but this rank expects {}", sent.len, expected.len),
                ));
            }
            if !sent.signature.matches(expected.signature) {
                let text = format!(
                    "gives the type signature {}, but this rank expects {}",
                    sent.signature, expected.signature
                );
                return Some((Mistake::Types, text));
            }
        }
        None
    }
}

fn shorten(value: &str) -> String {
    match value.char_indices().nth(MAX_SHOWN_BYTES) {
        Some((end, _)) => format!("{}...", &value[..end]),
        None => value.into(),
    }
}
