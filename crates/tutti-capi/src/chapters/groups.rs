//! Groups.

use tutti_boot::Launch;
use tutti_core::Group;
use tutti_core::group::{self, Likeness};

use crate::prelude::*;

choices!(Likeness, Arg, {
    Likeness::Identical => IDENT,
    Likeness::Congruent => CONGRUENT,
    Likeness::Similar => SIMILAR,
    Likeness::Unequal => UNEQUAL,
});

pub fn group_size(group: &Group, size: Out<u32>) -> Result {
    size.set(group.size())
}

pub fn group_rank(group: &Group, rank: Out<Option<u32>>) -> Result {
    let launch = Launch::get()?;
    rank.set(group.rank_of(launch.job().process(launch.rank())))
}

pub fn group_translate_ranks(
    from: &Group,
    count: usize,
    ranks: Array<i32>,
    to: &Group,
    translated: OutArray<Option<i32>>,
) -> Result {
    (0..count).try_for_each(|index| {
        let translate = |rank| to.rank_of(from.process(rank)).map(|rank| rank as i32);
        translated
            .set(index, peer_of(from.size(), ranks.get(index)?)?.map_or(Some(constant::PROC_NULL.get()), translate))
    })
}

pub fn group_compare(left: &Group, right: &Group, likeness: Out<Likeness>) -> Result {
    likeness.set(group::compare(left, right))
}

fn combine(left: &GroupObject, right: &GroupObject, new: Out<NewGroup>, rule: fn(&Group, &Group) -> Group) -> Result {
    new.set(NewGroup(
        rule(&left.group, &right.group),
        if left.session.is_null() { right.session } else { left.session },
    ))
}

pub fn group_union(left: &GroupObject, right: &GroupObject, new: Out<NewGroup>) -> Result {
    combine(left, right, new, group::union)
}

pub fn group_intersection(left: &GroupObject, right: &GroupObject, new: Out<NewGroup>) -> Result {
    combine(left, right, new, group::intersection)
}

pub fn group_difference(left: &GroupObject, right: &GroupObject, new: Out<NewGroup>) -> Result {
    combine(left, right, new, group::difference)
}

fn choose(old: &GroupObject, ranks: impl IntoIterator<Item = i64>, keep: bool, new: Out<NewGroup>) -> Result {
    let chosen = group::select(&old.group, ranks)?;
    new.set(NewGroup(if keep { chosen } else { group::difference(&old.group, &chosen) }, old.session))
}

pub fn group_incl(old: &GroupObject, count: usize, ranks: Array<i64>, new: Out<NewGroup>) -> Result {
    choose(old, ranks.read(count)?, true, new)
}

pub fn group_excl(old: &GroupObject, count: usize, ranks: Array<i64>, new: Out<NewGroup>) -> Result {
    choose(old, ranks.read(count)?, false, new)
}

fn expand(ranges: Vec<[i32; 3]>) -> Result<impl Iterator<Item = i64>> {
    let ranges = ranges.into_iter().map(|range| range.map(i64::from));
    for [first, last, stride] in ranges.clone() {
        ensure!(
            stride != 0 && (last - first) * stride >= 0,
            Arg,
            "steps of {stride} do not lead from {first} to {last}"
        );
    }
    Ok(ranges.flat_map(|[first, last, stride]| (0..=(last - first) / stride).map(move |step| first + step * stride)))
}

pub fn group_range_incl(old: &GroupObject, count: usize, ranges: Array<[i32; 3]>, new: Out<NewGroup>) -> Result {
    choose(old, expand(ranges.read(count)?)?, true, new)
}

pub fn group_range_excl(old: &GroupObject, count: usize, ranges: Array<[i32; 3]>, new: Out<NewGroup>) -> Result {
    choose(old, expand(ranges.read(count)?)?, false, new)
}

/// Constructors give `MPI_GROUP_EMPTY` as if it were a new group, so it can be freed like one.
pub fn group_free(group: InOut<Handle<kind::Group>>) -> Result {
    if group.get()? == constant::GROUP_EMPTY { group.set(Handle::NULL) } else { group.take::<GroupObject>().map(drop) }
}
