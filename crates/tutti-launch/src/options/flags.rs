//! The table of flags, from which the parser, the help, the manual page and the completion all work.

use std::env::split_paths;

use super::flag::Action::{self, *};
use super::flag::Flag;
use super::values;
use crate::installation::VERSION;

const fn flag(names: &'static str, arguments: &'static str, help: &'static str, action: Action) -> Flag {
    Flag { names, arguments, help, action }
}

#[rustfmt::skip]
pub static FLAGS: &[Flag] = &[
    flag("n np c", "N", "start N ranks; without it, one for each slot",
        Count(|options, ranks| options.request().ranks = Some(ranks))),
    flag("x", "NAME[=VALUE]", "set a variable in all ranks", Word(values::export)),
    flag("genv", "NAME VALUE", "the same", Variable(|options, name, value| options.variables.set(name, value))),
    flag("env", "NAME VALUE", "set a variable in the ranks of this program",
        Variable(|options, name, value| options.program().variables.set(name, value))),
    flag("wdir wd", "DIR", "start the ranks of this program in DIR",
        Word(|options, folder| options.program().folder = Some(folder))),
    flag("path", "DIR", "look for this program in DIR first",
        Word(|options, list| options.program().paths.extend(split_paths(&list).map(Into::into)))),
    flag("mca gmca", "NAME VALUE", "set a parameter; `tutti info` lists them", Parse(values::parameter)),
    flag("tune", "FILE", "set the parameters in FILE", Parse(values::parameter_files)),
    flag("host H hosts", "A,B:N", "use these hosts, with one slot for a name, or N", Parse(values::host_list)),
    flag("hostfile machinefile f", "FILE", "use the hosts in FILE: lines of NAME, NAME:N or NAME slots=N",
        Parse(values::host_file)),
    flag("N ppn npernode perhost", "N", "put N ranks on each host",
        Count(|options, ranks| options.mapping.per_host = Some(ranks))),
    flag("map-by", "WAY", "slot fills each host in turn, node deals ranks out, ppr:N:node is -N",
        Parse(values::mapping)),
    flag("bind-to", "KIND", "none (the default), hwthread, core, l3cache, numa or package", Parse(values::binding)),
    flag("tag-output", "", "begin each line of output with [job,rank]<stream>:",
        Switch(|options| options.label = Some("[%j,%r]<%s>: ".into()))),
    flag("l prepend-rank", "", "begin each line of output with [rank]",
        Switch(|options| options.label = Some("[%r] ".into()))),
    flag("stdin", "RANK", "give standard input to this rank, or to none", Parse(values::reader)),
    flag("timeout", "SECONDS", "then show what each rank is doing, and end the job", Parse(values::timeout)),
    flag("check", "", "look for mistakes that a normal run lets through", Enable("mpi_check")),
    flag("profile", "", "end with a table of the time in MPI", Enable("mpi_profile")),
    flag("timeline", "FILE", "also write a timeline that Perfetto opens", Parse(values::timeline)),
    flag("with-ft", "ulfm", "let the job go on when a rank fails", Parse(values::fault_tolerance)),
    flag("initial-errhandler", "NAME", "start this program with mpi_errors_return or mpi_errors_abort",
        Parse(values::errhandler)),
    flag("launcher-exec", "COMMAND", "reach other hosts with this in place of ssh", Parameter("plm_ssh_agent")),
    flag("version V", "", "print the version",
        Switch(|options| options.text = Some(format!("mpiexec (Tutti) {VERSION}\n")))),
    flag("help h", "", "print this", Switch(|options| options.text = Some(help()))),

    // What spawning uses.
    flag("parent", "PORT", "", Word(values::parent)),
    flag("literal", "COUNT", "", Literal),

    // Hydra's.
    flag("usize", "N", "", Parse(values::universe_size)),
    flag("iface", "NAME", "", Parameter("btl_tcp_if_include")),
    flag("launcher bootstrap", "NAME", "", Word(|options, name| options.avoids_slurm = name != "slurm")),
    flag("genvnone envnone", "", "", Switch(|options| options.keeps_environment_local = true)),

    // What other launchers need to be told, and this one does anyway.
    flag("prtemca pmixmca", "NAME VALUE", "", Nothing),
    flag("genvlist envlist prefix rank-by", "WORD", "", Nothing),
    flag("oversubscribe allow-run-as-root use-hwthread-cpus genvall envall quiet q", "", "", Nothing),
];

/// The help shows so many names of a flag.
const SHOWN_NAMES: usize = 3;

fn shown() -> impl Iterator<Item = &'static Flag> {
    FLAGS.iter().filter(|flag| !flag.help.is_empty())
}

/// All names of the flags that the help shows, without dashes.
pub fn flag_names() -> impl Iterator<Item = &'static str> {
    shown().flat_map(|flag| flag.names.split(' '))
}

/// What `mpiexec --help` prints.
pub fn help() -> String {
    let mut text = String::from("usage: mpiexec [FLAGS] PROGRAM [ARGUMENTS] [: [FLAGS] PROGRAM [ARGUMENTS]]...\n\n");
    for flag in shown() {
        let names: Vec<String> = flag.names.split(' ').take(SHOWN_NAMES).map(with_dashes).collect();
        let usage = format!("{} {}", names.join(", "), flag.arguments);
        text += &format!("  {usage:<44} {}\n", flag.help);
    }
    text
}

/// As the launcher that the name is from writes it.
fn with_dashes(name: &str) -> String {
    let is_long = name.len() > 4 || ["mca", "host", "tune", "help"].contains(&name);
    format!("{}{name}", if is_long { "--" } else { "-" })
}
