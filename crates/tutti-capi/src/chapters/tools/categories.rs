//! Categories: one for each kind of thing that a tool can see.

use tutti_settings::PARAMETERS;

use super::{Answer, count, index_of, nth, offer, text};
use crate::prelude::*;

/// The name, the description, and how many control variables, performance variables and events each has.
static CATEGORIES: [(&str, &str, [usize; 3]); 2] = [
    ("parameters", "What `--mca` sets.", [PARAMETERS.len(), 0, 0]),
    ("activity", "What the library does.", [0, super::counters::COUNTERS.len(), 1]),
];

fn members(category: i32, kind: usize, room: usize, indices: OutArray<usize>) -> Answer {
    Ok(indices.write((0..nth(&CATEGORIES, category)?.2[kind]).take(room))?)
}

pub fn t_category_get_num(out: Out<usize>) -> Answer {
    count(CATEGORIES.len(), out)
}

/// The categories never change.
pub fn t_category_changed(stamp: Out<usize>) -> Answer {
    count(0, stamp)
}

pub fn t_category_get_index(name: &str, index: Out<usize>) -> Answer {
    index_of(CATEGORIES.iter().map(|category| category.0), name, index)
}

pub fn t_category_get_info(
    index: i32,
    name: OutString,
    name_room: Option<InOut<usize>>,
    help: OutString,
    help_room: Option<InOut<usize>>,
    variables: Option<Out<usize>>,
    counters: Option<Out<usize>>,
    categories: Option<Out<usize>>,
) -> Answer {
    let category = nth(&CATEGORIES, index)?;
    text(category.0, name, name_room).and(text(category.1, help, help_room))?;
    Ok(offer(variables, category.2[0]).and(offer(counters, category.2[1])).and(offer(categories, 0))?)
}

pub fn t_category_get_num_events(index: i32, out: Out<usize>) -> Answer {
    count(nth(&CATEGORIES, index)?.2[2], out)
}

pub fn t_category_get_cvars(index: i32, room: usize, indices: OutArray<usize>) -> Answer {
    members(index, 0, room, indices)
}

pub fn t_category_get_pvars(index: i32, room: usize, indices: OutArray<usize>) -> Answer {
    members(index, 1, room, indices)
}

pub fn t_category_get_events(index: i32, room: usize, indices: OutArray<usize>) -> Answer {
    members(index, 2, room, indices)
}

/// No category lies within another.
pub fn t_category_get_categories(index: i32, _: usize, _: OutArray<usize>) -> Answer {
    nth(&CATEGORIES, index).map(drop)
}
