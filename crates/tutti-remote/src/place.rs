//! Places, which are the ranks of a context.

/// The driver's own place.
pub const LOCAL: usize = 0;

pub(crate) fn name_of(place: usize) -> String {
    if place == LOCAL { "the driver".into() } else { format!("worker {place}") }
}
