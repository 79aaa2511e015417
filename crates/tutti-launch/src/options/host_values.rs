//! The flags that name hosts, and the way to them.

use super::flag::Given;
use super::parsed::{Launcher, Options};
use crate::error::Result;
use crate::hosts::{self, HostList, Slots, hostfile};
use crate::limits::MAX_HOSTS;

pub fn list(options: &mut Options, given: &Given) -> Result {
    add(&mut options.request().named_hosts, hosts::parse_list(&given.text())?, !given.is_hydras || given.flag == "-H")
}

pub fn file(options: &mut Options, given: &Given) -> Result {
    add(&mut options.request().hostfile, hostfile::read(given.word().as_ref())?, true)
}

/// Each line takes a turn, and a bare name has one slot.
pub fn hydra_file(options: &mut Options, given: &Given) -> Result {
    let entries = hostfile::read(given.word().as_ref())?.into_iter().map(Slots::or_one).collect();
    add(&mut options.request().hostfile, entries, false)
}

pub fn added_list(options: &mut Options, given: &Given) -> Result {
    extend(
        &mut options.request().added_hosts,
        hosts::parse_list(&given.text())?.into_iter().map(Slots::or_one).collect(),
    )
}

pub fn added_file(options: &mut Options, given: &Given) -> Result {
    extend(&mut options.request().added_hosts, hostfile::read(given.word().as_ref())?)
}

pub fn add(list: &mut HostList, more: Vec<Slots>, merges: bool) -> Result {
    list.merges = merges;
    extend(&mut list.entries, more)
}

fn extend(entries: &mut Vec<Slots>, more: Vec<Slots>) -> Result {
    entries.extend(more);
    if entries.len() > MAX_HOSTS {
        return Err(format!("a list can have at most {MAX_HOSTS} hosts"));
    }
    Ok(())
}

pub fn launcher(options: &mut Options, given: &Given) -> Result {
    options.launcher = Some(match &*given.text().to_ascii_lowercase() {
        "ssh" => Launcher::Ssh,
        "rsh" => Launcher::Rsh,
        "slurm" | "srun" => Launcher::Slurm,
        "lsf" | "blaunch" => Launcher::Lsf,
        "sge" | "qrsh" => Launcher::GridEngine,
        "fork" => Launcher::Fork,
        name @ ("pbs" | "pbsdsh" | "tm" | "pdsh" | "ll") => {
            options.warnings.push(format!("{}: there is no launcher {name}, so ssh reaches other hosts", given.flag));
            Launcher::Ssh
        }
        _ => return Err(given.refusal("ssh, rsh, slurm, lsf, sge or fork")),
    });
    Ok(())
}

/// Open MPI's parameter `plm`, which lists the launchers that are allowed, or after `^` those that are not.
pub fn launcher_components(options: &mut Options, given: &Given) -> Result {
    let text = given.text().to_ascii_lowercase();
    let names: Vec<&str> = text.trim_start_matches('^').split(',').map(str::trim).collect();
    for (name, launcher) in [("slurm", Launcher::Slurm), ("lsf", Launcher::Lsf)] {
        if names.contains(&name) == text.starts_with('^') {
            options.avoided_launchers.push(launcher);
        }
    }
    Ok(())
}

/// It also chooses the launcher, unless another flag does.
pub fn launcher_command(options: &mut Options, given: &Given) -> Result {
    let command = given.text();
    given.assign(options, "plm_ssh_agent", &command);
    options.launcher.get_or_insert(if command.ends_with("srun") { Launcher::Slurm } else { Launcher::Ssh });
    Ok(())
}

pub fn resource_manager(options: &mut Options, given: &Given) -> Result {
    options.ignores_allocation = match &*given.text().to_ascii_lowercase() {
        "user" => true,
        "slurm" | "pbs" | "lsf" | "sge" | "ll" | "cobalt" => false,
        _ => return Err(given.refusal("user, slurm, pbs, lsf, sge, ll or cobalt")),
    };
    Ok(())
}
