//! The flags that place ranks.

use tutti_sys::topology::Resource;

use super::flag::Given;
use super::host_values;
use super::parsed::Options;
use crate::error::Result;
use crate::hosts::{Count, hostfile};
use crate::placement::{self, Mapping, Units, Way, hydra, intel, open_mpi, rankfile};

pub fn mapping(options: &mut Options, given: &Given) -> Result {
    if let Some(mapping) = hydra::map_by(&given.text(), given.is_hydras) {
        options.policy().mapping = Some(mapping);
    } else if let Some(file) = open_mpi::map_by(options.policy(), &given.text(), |takes| given.refusal(takes))? {
        host_values::add(&mut options.request().hostfile, hostfile::read(file.as_ref())?, false)?;
    }
    Ok(())
}

/// `N:KIND`, as Open MPI 4 has it.
pub fn pattern(options: &mut Options, given: &Given) -> Result {
    let text = format!("ppr:{}", given.text());
    open_mpi::map_by(options.policy(), &text, |_| given.refusal("N:KIND, such as 2:package")).map(drop)
}

pub fn per_package(options: &mut Options, count: u32) {
    set_way(options, Way::PerResource(Units { resource: Resource::Package, count }));
}

pub fn rankfile(options: &mut Options, given: &Given) -> Result {
    set_way(options, Way::RankFile(rankfile::read(given.word().as_ref())?));
    Ok(())
}

/// Open MPI 4's parameter `rmaps`. Any other mapper is chosen by its own flags.
pub fn mapper(options: &mut Options, name: std::ffi::OsString) {
    if name == "seq" {
        set_way(options, Way::Sequence);
    }
}

fn set_way(options: &mut Options, way: Way) {
    options.policy().mapping = Some(Mapping { way, ..Mapping::default() });
}

/// In Open MPI it is a mapping too, so that a binding fills a host from its first CPUs on.
pub fn per_node(options: &mut Options, count: u32) {
    options.policy().per_host = Some(Count::Fixed(count));
    options.policy().mapping.get_or_insert_default();
}

pub fn per_host(options: &mut Options, given: &Given) -> Result {
    options.policy().per_host = Some(match &*given.text() {
        "all" => Count::Each(Resource::Thread),
        "allcores" => Count::Each(Resource::Core),
        count => Count::Fixed(given.count(count)?),
    });
    Ok(())
}

pub fn default_slots(options: &mut Options, given: &Given) -> Result {
    let text = given.text().to_ascii_lowercase();
    let count = match open_mpi::resource(text.trim_end_matches('s')) {
        Some(resource) => Count::Each(resource),
        None => Count::Fixed(given.count(&text)?),
    };
    options.policy().default_slots = Some(count);
    Ok(())
}

pub fn ranking(options: &mut Options, given: &Given) -> Result {
    options.policy().ranking = Some(open_mpi::rank_by(&given.text()).map_err(|takes| given.refusal(takes))?);
    Ok(())
}

pub fn binding(options: &mut Options, given: &Given) -> Result {
    let binding = hydra::bind_to(&given.text(), given.is_hydras).map_err(|takes| given.refusal(&takes))?;
    options.policy().binding = Some(binding);
    Ok(())
}

pub fn intel_binding(options: &mut Options, given: &Given) -> Result {
    let takes = "pin=, domain=, order=, cell= and map=, with semicolons between them";
    for (name, value) in intel::variables_of_binding(&given.text()).ok_or_else(|| given.refusal(takes))? {
        options.variables.set(name, value);
    }
    Ok(())
}

pub fn cpu_list(options: &mut Options, given: &Given) -> Result {
    let cpus = placement::numbers(&given.text()).ok_or_else(|| given.refusal("a list such as 0-3,8"))?;
    options.policy().cpu_list = Some(cpus);
    Ok(())
}

/// Linux puts a page where it is first touched.
pub fn memory_binding(_: &mut Options, given: &Given) -> Result {
    match &*given.text().to_ascii_lowercase() {
        "none" | "firsttouch" => Ok(()),
        _ => Err(given.refusal("none or firsttouch") + "; start the program through numactl"),
    }
}
