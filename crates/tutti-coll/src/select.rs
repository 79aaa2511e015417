//! Which component and algorithm serve a call. The choice depends only on what all ranks share.

use std::cmp::Reverse;
use std::fmt;

use tutti_settings::Settings;

use crate::algorithm::Algorithm;
use crate::call::{Form, Operands};
use crate::collective::Kind;
use crate::hierarchy::Hierarchy;
use crate::offload::translate;
use crate::team::CollectiveGroup;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Component {
    Basic,
    Tuned,
    Adapt,
    Sm,
    Han,
    Ucc,
}

pub(crate) enum Choice<'a> {
    Algorithm(Component, Algorithm),
    Hierarchy(&'a Hierarchy),
}

/// The components that the settings allow, highest priority first.
pub(crate) fn stack(settings: &Settings) -> Vec<Component> {
    // Neither a board nor UCC can go on past a dead member.
    let offloads = (settings.coll_ucc_enable || settings.coll.requests("ucc")) && !settings.mpi_ft_enable;
    let boards = settings.btl.allows("sm") && !settings.mpi_ft_enable;
    let mut ranked = [
        (Component::Han, settings.coll_han_priority, settings.coll.allows("han")),
        (Component::Ucc, settings.coll_ucc_priority, settings.coll.allows("ucc") && offloads),
        (Component::Sm, settings.coll_sm_priority, settings.coll.allows("sm") && boards),
        (Component::Adapt, settings.coll_adapt_priority, settings.coll.allows("adapt")),
        (Component::Tuned, settings.coll_tuned_priority, settings.coll.allows("tuned")),
        (Component::Basic, settings.coll_basic_priority, settings.coll.allows("basic")),
    ];
    ranked.sort_by_key(|(_, priority, _)| Reverse(*priority));
    ranked.into_iter().filter(|(_, priority, allowed)| *allowed && *priority >= 0).map(|row| row.0).collect()
}

/// Asks each component in turn. One that declines has done nothing.
#[inline(always)]
pub(crate) fn select<'a>(team: &'a CollectiveGroup, operands: &Operands, form: Form) -> Choice<'a> {
    for &component in &team.process().stack {
        let algorithm = match component {
            Component::Han => match team.hierarchy().filter(|hierarchy| hierarchy.serves(operands)) {
                Some(hierarchy) => return Choice::Hierarchy(hierarchy),
                None => None,
            },
            Component::Sm => team
                .boards
                .get()
                .and_then(|boards| boards.get(form as usize)?.reserve(operands, form))
                .map(Algorithm::CollectiveArea),
            Component::Ucc => team
                .offload
                .get()
                .filter(|_| form == Form::Blocking)
                .and_then(|_| translate(operands))
                .map(|_| Algorithm::Ucc),
            Component::Adapt => adapt(operands, team.process().settings().coll_adapt_segment_size),
            Component::Tuned => Some(tuned(operands, team.size())),
            Component::Basic => Some(basic(operands)),
        };
        if let Some(algorithm) = algorithm {
            return Choice::Algorithm(component, algorithm);
        }
    }
    Choice::Algorithm(Component::Basic, basic(operands))
}

fn basic(operands: &Operands) -> Algorithm {
    match operands.kind {
        Kind::Barrier => Algorithm::Dissemination,
        Kind::Reduce => Algorithm::Binomial,
        Kind::Allreduce | Kind::ReduceScatter => Algorithm::ViaFirstRank,
        Kind::Scan | Kind::Exscan => Algorithm::RecursiveDoubling,
        _ => Algorithm::Direct,
    }
}

fn adapt(operands: &Operands, segment: usize) -> Option<Algorithm> {
    match operands.kind {
        Kind::Bcast => Some(Algorithm::Pipeline(segment)),
        Kind::Reduce => Some(Algorithm::Pipeline(segment.next_multiple_of(operands.reducer().unit()))),
        _ => None,
    }
}

#[inline(never)]
fn tuned(operands: &Operands, size: u32) -> Algorithm {
    /// A message this long costs far more for its bytes than for being a message.
    const LONG: usize = 8 << 10;
    /// Up to this many ranks, one round of messages to all beats several rounds of fewer.
    const FEW: u32 = 8;
    let (ranks, total) = (size as usize, operands.parts.start(size));
    let splits = || operands.parts.len(0..1) >= LONG * ranks;
    match operands.kind {
        Kind::Bcast if size > FEW && splits() => Algorithm::Ring,
        Kind::Bcast => Algorithm::Binomial,
        Kind::Gather | Kind::Scatter if size > FEW && total < LONG * ranks => Algorithm::Binomial,
        Kind::Allgather | Kind::Allgatherv if size > FEW => {
            if total < LONG * ranks {
                Algorithm::Bruck
            } else {
                Algorithm::Ring
            }
        }
        Kind::Alltoall if size > 2 * FEW && total <= 256 * ranks => Algorithm::Bruck,
        Kind::Reduce if size > 2 && splits() => Algorithm::Ring,
        Kind::Allreduce if splits() => Algorithm::Ring,
        Kind::Allreduce => Algorithm::RecursiveDoubling,
        Kind::ReduceScatter if size <= FEW || total >= 1024 * ranks => Algorithm::Ring,
        _ => basic(operands),
    }
}

impl fmt::Display for Choice<'_> {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Choice::Hierarchy(_) => out.write_str("han"),
            Choice::Algorithm(component, algorithm) => {
                write!(out, "{}, {}", format!("{component:?}").to_lowercase(), algorithm.name())
            }
        }
    }
}
