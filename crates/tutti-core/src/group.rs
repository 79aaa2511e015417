//! Groups as sets.

use tutti_base::{Result, ensure};
use tutti_engine::Group;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Likeness {
    Identical,
    /// Of communicators: the same groups in another context.
    Congruent,
    /// The same processes in another order.
    Similar,
    Unequal,
}

pub fn compare(left: &Group, right: &Group) -> Likeness {
    match left.size() == right.size() {
        true if left.processes().eq(right.processes()) => Likeness::Identical,
        true if includes(left, right) => Likeness::Similar,
        _ => Likeness::Unequal,
    }
}

pub fn includes(whole: &Group, part: &Group) -> bool {
    part.processes().all(|process| whole.rank_of(process).is_some())
}

pub fn union(left: &Group, right: &Group) -> Group {
    left.processes().chain(right.processes().filter(|process| left.rank_of(*process).is_none())).collect()
}

pub fn intersection(left: &Group, right: &Group) -> Group {
    left.processes().filter(|process| right.rank_of(*process).is_some()).collect()
}

pub fn difference(left: &Group, right: &Group) -> Group {
    left.processes().filter(|process| right.rank_of(*process).is_none()).collect()
}

/// The given ranks, in the given order.
pub fn select(group: &Group, ranks: impl IntoIterator<Item = i64>) -> Result<Group> {
    let size = group.size();
    let mut seen = vec![false; size as usize];
    let process = |rank: i64| {
        ensure!((0..size.into()).contains(&rank), Rank, "rank {rank} is not in the group, which has {size}");
        ensure!(!std::mem::replace(&mut seen[rank as usize], true), Rank, "rank {rank} is given twice");
        Ok(group.process(rank as u32))
    };
    ranks.into_iter().map(process).collect()
}
