//! The hints that Tutti understands. Those that the standard does not name have ROMIO's names.

use std::io::Write;

use tutti_core::Info;
use tutti_sys::lustre::{LOV_ALL_STRIPES, LOV_MAX_STRIPE_COUNT, LOV_MIN_STRIPE_SIZE, Striping};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum Toggle {
    #[default]
    Automatic,
    Enable,
    Disable,
}

/// The hints that can change while a file is open. `None` leaves the choice to Tutti.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Hints {
    pub cb_nodes: Option<u64>,
    pub cb_buffer_size: Option<u64>,
    pub collective_buffering: Toggle,
    pub write_sieving: Toggle,
}

impl Hints {
    /// Takes over the hints that `info` has, and keeps the others.
    pub fn update(&mut self, info: &Info) {
        let positive = |number: i64| u64::try_from(number).ok().filter(|number| *number > 0);
        if let Some(nodes) = number(info, "cb_nodes") {
            self.cb_nodes = positive(nodes);
        }
        if let Some(size) = number(info, "cb_buffer_size") {
            self.cb_buffer_size = positive(size);
        }
        let general = toggle(info, "collective_buffering");
        if let Some(choice) = toggle(info, "romio_cb_write").or(general) {
            self.collective_buffering = choice;
        }
        // An info object from `MPI_File_get_info` has both keys, and the program may have changed either.
        if general == Some(Toggle::Disable) {
            self.collective_buffering = Toggle::Disable;
        }
        if let Some(choice) = toggle(info, "romio_ds_write") {
            self.write_sieving = choice;
        }
    }

    pub fn to_words(self) -> [u64; 4] {
        [
            self.cb_nodes.unwrap_or(0),
            self.cb_buffer_size.unwrap_or(0),
            self.collective_buffering as u64,
            self.write_sieving as u64,
        ]
    }

    pub fn from_words([nodes, buffer_size, collective_buffering, write_sieving]: [u64; 4]) -> Hints {
        let toggles = [Toggle::Automatic, Toggle::Enable, Toggle::Disable];
        Hints {
            cb_nodes: (nodes > 0).then_some(nodes),
            cb_buffer_size: (buffer_size > 0).then_some(buffer_size),
            collective_buffering: toggles[collective_buffering as usize],
            write_sieving: toggles[write_sieving as usize],
        }
    }
}

impl Toggle {
    pub fn name(self) -> &'static str {
        match self {
            Toggle::Automatic => "automatic",
            Toggle::Enable => "enable",
            Toggle::Disable => "disable",
        }
    }
}

/// The striping that `info` asks of a new file, brought to the nearest that Lustre allows.
pub(crate) fn requested_striping(info: &Info) -> Option<Striping> {
    let smallest = i64::from(LOV_MIN_STRIPE_SIZE);
    let unit = number(info, "striping_unit").unwrap_or(0).clamp(0, (1 << 32) - smallest) as u32;
    let count = match number(info, "striping_factor").unwrap_or(0) {
        ..0 => LOV_ALL_STRIPES,
        factor => factor.min(LOV_MAX_STRIPE_COUNT.into()) as u16,
    };
    let striping = Striping { size: unit.next_multiple_of(LOV_MIN_STRIPE_SIZE), count };
    (striping != Striping::default()).then_some(striping)
}

/// A hint that cannot be followed is no error, but the user should know.
pub(crate) fn warn(text: std::fmt::Arguments) {
    let _ = std::io::stderr().write_all(format!("tutti: warning: {text}\n").as_bytes());
}

fn number(info: &Info, key: &str) -> Option<i64> {
    let value = info.get(key)?;
    let number = value.trim().parse().ok();
    if number.is_none() {
        warn(format_args!("the hint {key} is ignored, as {value:?} is not a whole number"));
    }
    number
}

fn toggle(info: &Info, key: &str) -> Option<Toggle> {
    let value = info.get(key)?;
    match &*value.trim().to_ascii_lowercase() {
        // In the standard, "true" only says that collective buffering may help.
        "automatic" | "true" => Some(Toggle::Automatic),
        "enable" => Some(Toggle::Enable),
        "disable" | "false" => Some(Toggle::Disable),
        _ => {
            warn(format_args!(
                "the hint {key} is ignored, as {value:?} is none of true, false, automatic, enable and disable"
            ));
            None
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn later_hints_replace_only_their_own_keys() {
        let mut hints = Hints::default();
        hints.update(&Info::from_iter([("cb_nodes", " 3 "), ("cb_buffer_size", "8192"), ("romio_cb_write", "ENABLE")]));
        hints.update(&Info::from_iter([("cb_nodes", "many"), ("cb_buffer_size", "-1"), ("romio_ds_write", "disable")]));
        let expected = Hints {
            cb_nodes: Some(3),
            cb_buffer_size: None,
            collective_buffering: Toggle::Enable,
            write_sieving: Toggle::Disable,
        };
        assert_eq!(hints, expected);
        assert_eq!(Hints::from_words(hints.to_words()), expected);
    }

    #[test]
    fn striping_is_brought_within_what_lustre_allows() {
        let striping = |unit, factor| {
            let info = Info::from_iter([("striping_unit", unit), ("striping_factor", factor)]);
            requested_striping(&info).map(|striping| (striping.size, striping.count))
        };
        assert_eq!(striping("0", "0"), None);
        assert_eq!(striping("1048576", "4"), Some((1 << 20, 4)));
        assert_eq!(striping("100000", "-1"), Some((128 << 10, LOV_ALL_STRIPES)));
        assert_eq!(striping("99999999999", "70000"), Some((0xffff_0000, 2000)));
    }
}
