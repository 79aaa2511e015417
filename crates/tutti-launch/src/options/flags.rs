//! The table of flags, from which the parser, the help, the manual page and the completion all work.

use std::env::split_paths;

use super::flag::Action::{self, *};
use super::flag::Flag;
use super::parsed::Launcher;
use super::{host_values as hosts, output_values as output, placement_values as placement, values};
use crate::installation::VERSION;

const fn flag(names: &'static str, arguments: &'static str, help: &'static str, action: Action) -> Flag {
    Flag { names, arguments, help, action }
}

#[rustfmt::skip]
pub static FLAGS: &[Flag] = &[
    flag("n np c", "N", "start N ranks; without it, one for each slot", Parse(values::ranks)),
    flag("x set-env", "NAME[=VALUE]", "set a variable in all ranks, or after a colon in those of this program",
        Word(values::export)),
    flag("genv", "NAME VALUE", "set a variable in all ranks",
        Variable(|options, name, value| options.variables.set(name, value))),
    flag("env", "NAME VALUE", "set a variable in the ranks of this program",
        Variable(|options, name, value| options.program().variables.set(name, value))),
    flag("wdir wd", "DIR", "start the ranks of this program in DIR",
        Word(|options, folder| options.program().folder = Some(folder))),
    flag("path", "DIR", "look for this program in DIR first",
        Word(|options, list| options.program().paths.extend(split_paths(&list).map(Into::into)))),
    flag("mca gmca prtemca", "NAME VALUE", "set a parameter; `tutti info` lists them", Parse(values::parameter)),
    flag("tune am", "FILE", "set the parameters in FILE", Parse(values::parameter_files)),
    flag("app configfile", "FILE", "take the programs from the lines of FILE",
        Word(|options, path| options.app_file = Some(path.into()))),

    flag("host H hosts", "A,B:N", "use these hosts, with one slot for a name, or N", Parse(hosts::list)),
    flag("hostfile machinefile", "FILE", "use the hosts in FILE; a bare name has a slot for each core", Parse(hosts::file)),
    flag("f", "FILE", "the same, but a bare name has one slot", Parse(hosts::hydra_file)),
    flag("default-hostfile", "FILE", "use these if there are no others",
        Word(|options, path| options.default_hostfile = Some(path.into()))),
    flag("nolocal skip-launch-node", "", "put no rank on this host",
        Switch(|options| options.policy().avoids_head = Some(true))),
    flag("launcher bootstrap", "NAME", "reach other hosts by ssh, rsh, slurm, lsf, sge or fork", Parse(hosts::launcher)),
    flag("launcher-exec bootstrap-exec", "COMMAND", "reach other hosts with this in place of ssh",
        Parse(hosts::launcher_command)),

    flag("N npernode", "N", "put N ranks on each host", Count(placement::per_node)),
    flag("ppn perhost grr", "N", "the same", Parse(placement::per_host)),
    flag("map-by", "WAY", "slot, node, a KIND, ppr:N:KIND, seq or pe-list=LIST; :pe=N gives each rank N cores",
        Parse(placement::mapping)),
    flag("rank-by", "WAY", "number the ranks by slot, node, fill or span", Parse(placement::ranking)),
    flag("bind-to", "KIND", "none, hwthread, core, l1cache to l3cache, numa or package; KIND:N, rr or user:LIST",
        Parse(placement::binding)),
    flag("rankfile rf", "FILE", "take each rank's host and cores from FILE", Parse(placement::rankfile)),
    flag("cpu-list cpu-set", "LIST", "use only these cores of each host", Parse(placement::cpu_list)),
    flag("use-hwthread-cpus", "", "count hardware threads in place of cores",
        Switch(|options| options.policy().counts_threads = Some(true))),
    flag("nooversubscribe", "", "refuse more ranks than slots",
        Switch(|options| options.policy().oversubscribes = Some(false))),
    flag("gpus-per-rank gpus-per-proc", "N", "give each rank its N nearest GPUs, in CUDA_VISIBLE_DEVICES",
        Count(|options, gpus| options.policy().gpus_per_rank = Some(gpus))),
    flag("report-bindings display-map v verbose display-devel-map print-rank-map", "", "show where the ranks land",
        Switch(|options| options.shows.bindings = true)),
    flag("display-allocation", "", "show the hosts and their slots", Switch(|options| options.shows.allocation = true)),
    flag("do-not-launch", "", "place the ranks, but do not start them", Switch(|options| options.is_dry_run = true)),

    flag("tag-output", "", "begin each line of output with [job,rank]<stream>:",
        Switch(|options| options.output.label = Some(output::TAG.into()))),
    flag("l prepend-rank", "", "begin each line of output with [rank]",
        Switch(|options| options.output.label = Some(output::RANK.into()))),
    flag("prepend-pattern", "PATTERN", "begin each line so; %r is the rank, %h the host and %t the time",
        Parse(output::label)),
    flag("timestamp-output prepend-timestamp", "", "begin each line of output with the time",
        Switch(|options| options.output.has_timestamps = true)),
    flag("merge-stderr-to-stdout", "", "give each rank one stream for both",
        Switch(|options| options.output.merges_streams = true)),
    flag("output-filename output-directory", "DIR", "copy output to DIR/JOB/rank.N/; DIR:nocopy shows none of it",
        Parse(output::folder)),
    flag("outfile-pattern", "PATTERN", "write standard output to these files", Parse(output::stdout_file)),
    flag("errfile-pattern", "PATTERN", "write standard error to these files", Parse(output::stderr_file)),
    flag("print-all-exitcodes", "", "end with the exit status of each rank",
        Switch(|options| options.shows.exit_codes = true)),
    flag("stdin", "RANK", "give standard input to this rank, or to none", Parse(values::reader)),
    flag("timeout", "SECONDS", "then show what each rank is doing, and end the job", Parse(values::timeout)),
    flag("check", "", "look for mistakes that a normal run lets through", Enable("mpi_check")),
    flag("record", "FILE", "note in FILE each outcome that timing decides", Parse(values::record)),
    flag("replay", "FILE", "repeat the run that FILE has recorded", Parse(values::replay)),
    flag("shuffle", "SEED", "pick other legal matches, to bring a race out", Parse(values::shuffle)),
    flag("reproducible", "", "give sums the same bits wherever the ranks run", Enable("coll_reproducible")),
    flag("encrypt", "", "encrypt all traffic between hosts", Enable("btl_tcp_encrypt")),
    flag("profile", "", "end with a table of the time in MPI", Enable("mpi_profile")),
    flag("profile-html", "FILE", "also write the profile as a page", Parse(values::profile_page)),
    flag("timeline", "FILE", "also write a timeline that Perfetto opens", Parse(values::timeline)),
    flag("with-ft", "ulfm", "let the job go on when a rank fails", Parse(values::fault_tolerance)),
    flag("initial-errhandler", "NAME", "start this program with mpi_errors_return or mpi_errors_abort",
        Parse(values::errhandler)),
    flag("version V", "", "print the version",
        Switch(|options| options.text = Some(format!("mpiexec (Tutti) {VERSION}\n")))),
    flag("help h", "", "print this", Switch(|options| options.text = Some(help()))),

    // What spawning uses.
    flag("parent", "PORT", "", Word(values::parent)),
    flag("literal", "COUNT", "", Literal),

    // Open MPI's.
    flag("add-host", "LIST", "", Parse(hosts::added_list)),
    flag("add-hostfile", "FILE", "", Parse(hosts::added_file)),
    flag("oversubscribe", "", "", Switch(|options| options.policy().oversubscribes = Some(true))),
    flag("cpus-per-proc cpus-per-rank", "N", "", Count(|options, cpus| options.policy().cpus_per_rank = Some(cpus))),
    flag("npersocket", "N", "", Count(placement::per_package)),
    flag("ppr", "N:KIND", "", Parse(placement::pattern)),
    flag("pernode", "", "", Means("--npernode", "1")),
    flag("bynode rr", "", "", Means("--map-by", "node")),
    flag("byslot", "", "", Means("--map-by", "slot")),
    flag("bycore", "", "", Means("--map-by", "core")),
    flag("bysocket", "", "", Means("--map-by", "package:span")),
    flag("bind-to-core", "", "", Means("--bind-to", "core")),
    flag("bind-to-socket", "", "", Means("--bind-to", "package")),
    flag("bind-to-none", "", "", Means("--bind-to", "none")),
    flag("display", "LIST", "", Parse(output::displays)),
    flag("output", "LIST", "", Parse(output::directives)),

    // What some of its parameters stand for.
    flag("default-slots", "N", "", Parse(placement::default_slots)),
    flag("rmaps", "NAME", "", Word(placement::mapper)),
    flag("plm", "LIST", "", Parse(hosts::launcher_components)),
    flag("no-qrsh", "", "", Switch(|options| options.avoided_launchers.push(Launcher::GridEngine))),

    // Hydra's and Intel MPI's.
    flag("usize", "N", "", Parse(values::universe_size)),
    flag("iface", "NAME", "", Parameter("btl_tcp_if_include")),
    flag("rmk", "NAME", "", Parse(hosts::resource_manager)),
    flag("bootstrap-exec-args", "WORDS", "",
        Word(|options, words| options.launcher_arguments = Some(words.to_string_lossy().into()))),
    flag("genvnone envnone", "", "", Switch(|options| options.keeps_environment_local = true)),
    flag("genvlist", "NAMES", "", Word(|options, list| values::export_list(&mut options.variables, &list))),
    flag("envlist", "NAMES", "", Word(|options, list| values::export_list(&mut options.program().variables, &list))),
    flag("binding", "LIST", "", Parse(placement::intel_binding)),
    flag("membind", "POLICY", "", Parse(placement::memory_binding)),
    flag("disable-auto-cleanup", "", "", Enable("mpi_ft_enable")),
    flag("check_mpi", "", "", Enable("mpi_check")),

    // What other launchers need to be told, and this one does anyway or has no need of.
    flag("pmixmca gpmixmca", "NAME VALUE", "", Nothing),
    flag("prefix tmpdir localhost demux topolib", "WORD", "", Nothing),
    flag("allow-run-as-root genvall envall quiet q noprefix novm hetero-nodes disable-x ordered-output", "", "", Nothing),
    flag("disable-hostname-propagation report-state-on-timeout get-stack-traces", "", "", Nothing),

    flag("xterm gdb debug debugger tv", "", "", Refuse("start the debugger as the program, or use `tutti stack`")),
    flag("preload-binary preload-files", "", "", Refuse("put the files on each host, or where all hosts see them")),
    flag("rankmap", "", "", Refuse("name each rank's host with -hosts, or use --rankfile")),
    flag("soft arch", "", "", Refuse("give the exact ranks and hosts with -n and -host")),
    flag("ompi-server nameserver", "", "", Refuse("names are published within a launch and a host; pass the port itself")),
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
        text += &format!("  {usage:<46} {}\n", flag.help);
    }
    text
}

/// As the launcher that the name is from writes it.
fn with_dashes(name: &str) -> String {
    let is_long = name.len() > 4 || ["mca", "host", "tune", "help", "app"].contains(&name);
    format!("{}{name}", if is_long { "--" } else { "-" })
}
