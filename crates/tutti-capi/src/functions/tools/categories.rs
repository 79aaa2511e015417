//! Categories: one for each kind of thing that a tool can see.

use tutti_settings::PARAMETERS;

use super::common::{ToolResult, give_index, give_number, give_string, item_at, set_if_wanted};
use super::counters::COUNTERS;
use super::events::EVENTS;
use crate::argument::{InOut, Out, OutArray, OutString};

/// A category has all of a kind or none, so it is enough to know how many.
struct Category {
    name: &'static str,
    help: &'static str,
    control_variables: usize,
    performance_variables: usize,
    events: usize,
}

static CATEGORIES: [Category; 2] = [
    Category {
        name: "parameters",
        help: "What `--mca` sets.",
        control_variables: PARAMETERS.len(),
        performance_variables: 0,
        events: 0,
    },
    Category {
        name: "activity",
        help: "What the library does.",
        control_variables: 0,
        performance_variables: COUNTERS.len(),
        events: EVENTS.len(),
    },
];

pub fn t_category_get_num(number: Out<usize>) -> ToolResult {
    give_number(CATEGORIES.len(), number)
}

/// The categories never change.
pub fn t_category_changed(update_number: Out<usize>) -> ToolResult {
    give_number(0, update_number)
}

pub fn t_category_get_index(name: &str, index: Out<usize>) -> ToolResult {
    give_index(&CATEGORIES, |category| category.name == name, index)
}

pub fn t_category_get_info(
    index: i32,
    name: OutString,
    name_len: Option<InOut<usize>>,
    help: OutString,
    help_len: Option<InOut<usize>>,
    control_variables: Option<Out<usize>>,
    performance_variables: Option<Out<usize>>,
    categories: Option<Out<usize>>,
) -> ToolResult {
    let category = item_at(&CATEGORIES, index)?;
    give_string(category.name, name, name_len)?;
    give_string(category.help, help, help_len)?;
    set_if_wanted(control_variables, category.control_variables)?;
    set_if_wanted(performance_variables, category.performance_variables)?;
    set_if_wanted(categories, 0)?;
    Ok(())
}

pub fn t_category_get_num_events(index: i32, number: Out<usize>) -> ToolResult {
    give_number(item_at(&CATEGORIES, index)?.events, number)
}

pub fn t_category_get_cvars(index: i32, _len: usize, indices: OutArray<usize>) -> ToolResult {
    Ok(indices.fill(0..item_at(&CATEGORIES, index)?.control_variables)?)
}

pub fn t_category_get_pvars(index: i32, _len: usize, indices: OutArray<usize>) -> ToolResult {
    Ok(indices.fill(0..item_at(&CATEGORIES, index)?.performance_variables)?)
}

pub fn t_category_get_events(index: i32, _len: usize, indices: OutArray<usize>) -> ToolResult {
    Ok(indices.fill(0..item_at(&CATEGORIES, index)?.events)?)
}

/// No category lies within another.
pub fn t_category_get_categories(index: i32, _len: usize, _indices: OutArray<usize>) -> ToolResult {
    item_at(&CATEGORIES, index)?;
    Ok(())
}
