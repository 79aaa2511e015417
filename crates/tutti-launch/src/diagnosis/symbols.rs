//! Turns stacks into functions and source lines, from the files as this host sees them.

use std::collections::HashMap;
use std::fmt;

use tutti_boot::stack::{CodeFrame, Mention, Piece, Stack, pieces};

use super::binary::{Binary, unnamed};
use super::place::Place;
use super::sites::Sites;
use crate::protocol::{JobKey, RankId};

/// A report names so many of the callers of a place.
const MAX_CALLERS: usize = 8;

#[derive(Default)]
pub struct Symbols {
    /// `None` for a file that cannot be read.
    binaries: HashMap<String, Option<Binary>>,
    known: HashMap<CodeFrame, Vec<Place>>,
}

/// A stack as its user thinks of it.
pub struct CallSite {
    /// The call of Tutti's that it is in.
    pub call: Option<String>,
    /// The function of a library that the program has called, or that it is in.
    pub callee: Option<String>,
    /// The program's own, innermost first.
    pub places: Vec<Place>,
}

impl Symbols {
    /// A line for each call, down to `main`.
    pub fn backtrace(&mut self, stack: &Stack) -> String {
        let mut lines = String::new();
        let is_interpreter = |place: &Place| place.function.starts_with("_PyEval_") && !stack.script.is_empty();
        for (depth, place) in self.places(stack).iter().take_while(|place| !is_interpreter(place)).enumerate() {
            lines += &format!("  #{depth} {place}\n");
        }
        for frame in &stack.script {
            lines += &format!("  in {}\n", Place::from(frame));
        }
        lines
    }

    pub fn call_site(&mut self, stack: &Stack) -> CallSite {
        let code = self.places(stack);
        // Without `-g` there is no line, but there still is a function.
        let has_lines = code.iter().any(Place::is_users);
        let is_own = |place: &Place| if has_lines { place.is_users() } else { !place.is_runtime() };
        let (inner, outer) = code.split_at(code.iter().position(is_own).unwrap_or(code.len()));
        let mut site = CallSite {
            call: stack.call.clone().or_else(|| inner.iter().rev().find_map(Place::call)),
            callee: inner.last().map(|place| place.function.clone()).filter(|name| !name.starts_with("0x")),
            places: outer.iter().filter(|place| is_own(place)).cloned().collect(),
        };
        if !stack.script.is_empty() {
            // A program may be an installed package itself.
            let has_own = stack.script.iter().any(|frame| !frame.is_in_library());
            site.places =
                stack.script.iter().filter(|frame| !has_own || !frame.is_in_library()).map(Place::from).collect();
            site.callee = None;
        }
        site
    }

    /// A rank's text, with names for the places that it mentions.
    pub fn render(&mut self, text: &str) -> String {
        self.render_with_sites(text, &Sites::default(), 0)
    }

    /// The same for a text that may mention the sites of other ranks of its `job`.
    pub fn render_with_sites(&mut self, text: &str, sites: &Sites, job: JobKey) -> String {
        let mut rendered = String::new();
        for piece in pieces(text) {
            match piece {
                Piece::Text(text) => rendered += text,
                Piece::Mention(Mention::Stack(stack)) => rendered += &self.call_site(&stack).to_string(),
                Piece::Mention(Mention::Site { rank, number }) => {
                    let stack = sites.get(RankId { job, rank }, number);
                    rendered += &self.call_site(stack.unwrap_or(&Stack::default())).to_string();
                }
            }
        }
        rendered
    }

    /// Down to `main`.
    fn places(&mut self, stack: &Stack) -> Vec<Place> {
        let mut places = Vec::new();
        for frame in &stack.code {
            if !self.known.contains_key(frame) {
                let binary = self.binaries.entry(frame.file.clone()).or_insert_with(|| Binary::load(&frame.file));
                let found = binary.as_ref().map_or_else(|| vec![unnamed(frame)], |binary| binary.places(frame));
                self.known.insert(frame.clone(), found);
            }
            for place in &self.known[frame] {
                places.push(place.clone());
                if place.is_main() {
                    return places;
                }
            }
        }
        places
    }
}

impl CallSite {
    pub fn call_name(&self) -> &str {
        self.call.as_deref().unwrap_or("MPI")
    }

    /// For the end of a sentence on a failed call: lines that say where it was made.
    pub fn lines(&self) -> String {
        self.places.first().map(|place| format!("\n  in {place}{}", self.callers("  "))).unwrap_or_default()
    }

    /// A new line for each.
    pub fn callers(&self, indent: &str) -> String {
        let callers = self.places.iter().skip(1).take(MAX_CALLERS);
        callers.map(|place| format!("\n{indent}called from {place}")).collect()
    }
}

/// Such as "MPI_Send in main (ring.c:7)".
impl fmt::Display for CallSite {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(self.call.as_deref().unwrap_or("a call"))?;
        self.places.first().map_or(Ok(()), |place| write!(out, " in {place}"))
    }
}
