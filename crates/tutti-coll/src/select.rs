//! Which component and algorithm serve a call. The choice has no effects, and depends only on what all ranks share.

use std::fmt;

use crate::algorithm::Algorithm;
use crate::args::Kind;
use crate::chunking::{Chunking, SHORTEST_CHUNK};
use crate::cost::Estimate;
use crate::layout::Layout;
use crate::operands::Operands;
use crate::rules::{Component, Rules};
use crate::{hierarchy, ucc};

/// A group of at least two ranks, and what this call may use of it.
pub(crate) struct Shape<'a> {
    pub(crate) size: u32,
    /// All messages go through shared memory.
    pub(crate) shares_memory: bool,
    pub(crate) layout: Option<&'a Layout>,
    pub(crate) has_area: bool,
    pub(crate) is_oversubscribed: bool,
    pub(crate) has_ucc: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Choice {
    Hierarchy,
    Area(Chunking),
    Ucc,
    /// Without a component, a site's rule has chosen it.
    Messages(Option<Component>, Algorithm),
}

pub(crate) fn select(shape: &Shape, call: &Operands, rules: &Rules) -> Choice {
    for rule in &rules.site {
        let fits = rule.ranks.contains(&(shape.size as usize)) && rule.bytes.contains(&call.total(shape.size));
        if fits && rule.kind == call.kind {
            return Choice::Messages(None, rule.algorithm);
        }
    }
    let may_reorder = !(rules.is_reproducible && call.depends_on_order());
    let suits_hierarchy = may_reorder && shape.layout.is_some_and(|layout| hierarchy::serves(layout, call));
    let tuned = || cheapest(shape, call, rules, may_reorder);
    for &component in &rules.components {
        let by_messages = |algorithm| Some(Choice::Messages(Some(component), algorithm));
        let choice = match (component, call.kind) {
            (Component::Han, _) if suits_hierarchy => Some(Choice::Hierarchy),
            // An area is made after the first calls, and must not change the bits of their results.
            (Component::Sm, _) if !shape.has_area || suits_hierarchy && call.depends_on_order() => None,
            (Component::Sm, Kind::Scan | Kind::Exscan) if shape.size > 2 && !tuned().follows_tree(call.kind) => None,
            (Component::Sm, _) => Chunking::new(call, shape.size, shape.is_oversubscribed).map(Choice::Area),
            (Component::Ucc, _) if shape.has_ucc && may_reorder && ucc::serves(call) => Some(Choice::Ucc),
            (Component::Adapt, Kind::Bcast | Kind::Reduce) => by_messages(Algorithm::Pipeline),
            (Component::Tuned, _) => by_messages(tuned()),
            (Component::Basic, _) => by_messages(basic(call.kind)),
            _ => None,
        };
        if let Some(choice) = choice {
            return choice;
        }
    }
    Choice::Messages(Some(Component::Basic), basic(call.kind))
}

fn cheapest(shape: &Shape, call: &Operands, rules: &Rules, may_reorder: bool) -> Algorithm {
    let bytes = call.total(shape.size);
    let model = if shape.shares_memory { rules.on_host } else { rules.on_network };
    let estimate = Estimate { model, kind: call.kind, ranks: shape.size, bytes: bytes as f64 };
    // Short calls take the area's single step without asking here, and that follows the tree.
    let may_leave_tree = may_reorder && bytes >= SHORTEST_CHUNK;
    let mut best = basic(call.kind);
    let mut least_cost = f64::INFINITY;
    Algorithm::compare(&estimate, |algorithm, cost| {
        if cost < least_cost && (may_leave_tree || algorithm.follows_tree(call.kind)) {
            best = algorithm;
            least_cost = cost;
        }
    });
    best
}

fn basic(kind: Kind) -> Algorithm {
    match kind {
        Kind::Barrier => Algorithm::Dissemination,
        Kind::Reduce => Algorithm::Binomial,
        Kind::Allreduce | Kind::ReduceScatter => Algorithm::ThroughFirst,
        Kind::Scan | Kind::Exscan => Algorithm::Doubling,
        _ => Algorithm::Direct,
    }
}

impl fmt::Display for Choice {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Choice::Hierarchy => out.write_str("han"),
            Choice::Area(Chunking { steps: 1, .. }) => out.write_str("sm, one step"),
            Choice::Area(Chunking { steps, .. }) => write!(out, "sm, {steps} steps"),
            Choice::Ucc => out.write_str("ucc, offloaded"),
            Choice::Messages(component, algorithm) => {
                write!(out, "{}, {}", component.map_or("a rule", Component::name), algorithm.name())
            }
        }
    }
}
