//! Groups.

use tutti_base::{Result, ensure};
use tutti_boot::Launch;
use tutti_core::Group;
use tutti_core::group::{self, Likeness};

use crate::argument::{Array, HandleVariable, Out, OutArray, Rank, choices};
use crate::constant;
use crate::objects::{GroupObject, NewGroup, rank_or_null};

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
    ranks: Array<Rank>,
    to: &Group,
    translated: OutArray<Option<i32>>,
) -> Result {
    for index in 0..count {
        let given = ranks.get(index)?;
        let rank = match rank_or_null(from.size(), given)? {
            Some(rank) => to.rank_of(from.process(rank)).map(|rank| rank as i32),
            None => Some(given.number),
        };
        translated.set(index, rank)?;
    }
    Ok(())
}

pub fn group_compare(left: &Group, right: &Group, result: Out<Likeness>) -> Result {
    result.set(group::compare(left, right))
}

pub fn group_union(left: &GroupObject, right: &GroupObject, new: Out<NewGroup>) -> Result {
    new.set(combine(left, right, group::union))
}

pub fn group_intersection(left: &GroupObject, right: &GroupObject, new: Out<NewGroup>) -> Result {
    new.set(combine(left, right, group::intersection))
}

pub fn group_difference(left: &GroupObject, right: &GroupObject, new: Out<NewGroup>) -> Result {
    new.set(combine(left, right, group::difference))
}

fn combine(left: &GroupObject, right: &GroupObject, rule: fn(&Group, &Group) -> Group) -> NewGroup {
    let session = if left.session.is_null() { right.session } else { left.session };
    NewGroup::new(rule(&left.group, &right.group), session)
}

pub fn group_incl(old: &GroupObject, _count: usize, ranks: Array<i64>, new: Out<NewGroup>) -> Result {
    new.set(including(old, ranks.to_vec()?)?)
}

pub fn group_excl(old: &GroupObject, _count: usize, ranks: Array<i64>, new: Out<NewGroup>) -> Result {
    new.set(excluding(old, ranks.to_vec()?)?)
}

pub fn group_range_incl(old: &GroupObject, _count: usize, ranges: Array<[i32; 3]>, new: Out<NewGroup>) -> Result {
    new.set(including(old, ranks_in(ranges)?)?)
}

pub fn group_range_excl(old: &GroupObject, _count: usize, ranges: Array<[i32; 3]>, new: Out<NewGroup>) -> Result {
    new.set(excluding(old, ranks_in(ranges)?)?)
}

fn including(old: &GroupObject, ranks: impl IntoIterator<Item = i64>) -> Result<NewGroup> {
    Ok(NewGroup::new(group::select(&old.group, ranks)?, old.session))
}

fn excluding(old: &GroupObject, ranks: impl IntoIterator<Item = i64>) -> Result<NewGroup> {
    let excluded = group::select(&old.group, ranks)?;
    Ok(NewGroup::new(group::difference(&old.group, &excluded), old.session))
}

/// The ranks are made one by one, since a wrong range may have billions.
fn ranks_in(ranges: Array<[i32; 3]>) -> Result<impl Iterator<Item = i64> + use<>> {
    let mut sequences = Vec::new();
    for range in ranges.to_vec()? {
        let [first, last, stride] = range.map(i64::from);
        let leads_there = stride != 0 && (last - first) * stride >= 0;
        ensure!(leads_there, Arg, "steps of {stride} do not lead from {first} to {last}");
        sequences.push((0..=(last - first) / stride).map(move |step| first + step * stride));
    }
    Ok(sequences.into_iter().flatten())
}

/// Constructors give `MPI_GROUP_EMPTY` as if it were a new group, so it can be freed like one.
pub fn group_free(group: HandleVariable<GroupObject>) -> Result {
    if group.handle() == constant::GROUP_EMPTY {
        return group.clear();
    }
    group.take()?;
    Ok(())
}
