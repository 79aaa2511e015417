//! Hydra's `-map-by` and `-bind-to`. Where a value is also Open MPI's and means something else there, one dash is Hydra's.

use super::layout::{Cpus, Rule, Units};
use super::lists;
use super::open_mpi::{self, positive, resource};
use super::policy::{Binding, Mapping, Way};

/// `KIND:N`, or with one dash `KIND`.
fn units(text: &str, has_one_dash: bool) -> Option<Units> {
    match text.split_once(':') {
        Some((name, count)) => Some(Units { resource: resource(name)?, count: positive(count)? }),
        None => resource(text).filter(|_| has_one_dash).map(Units::one),
    }
}

/// `None` if the text is not Hydra's.
pub fn map_by(text: &str, has_one_dash: bool) -> Option<Mapping> {
    let text = text.to_ascii_lowercase();
    let units = units(&text, has_one_dash).filter(|_| text != "node")?;
    Some(Mapping { way: Way::Over(units), is_hydras: true, ..Mapping::default() })
}

/// Reads Hydra's values and Open MPI's. An error says what the flag takes.
pub fn bind_to(text: &str, has_one_dash: bool) -> Result<Binding, String> {
    let text = text.to_ascii_lowercase();
    if let Some(list) = text.strip_prefix("user:") {
        let cpus = |item: &str| lists::numbers(&item.replace('+', ",")).map(Cpus::Numbered);
        let listed: Option<Vec<Cpus>> = list.split(',').map(cpus).collect();
        return Ok(Binding::Fixed(Rule::Listed(listed.ok_or("a list such as user:0+2,1+3")?)));
    }
    match units(&text, has_one_dash) {
        Some(units) => Ok(Binding::Hydra(units)),
        None if text == "rr" => Ok(Binding::Fixed(Rule::Numerical)),
        None => open_mpi::bind_to(&text),
    }
}
