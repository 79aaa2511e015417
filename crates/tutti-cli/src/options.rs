//! The command line of `mpiexec`, in Open MPI's spelling or Hydra's. One dash or two mean the same.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::time::Duration;

use tutti_boot::Resource;
use tutti_settings::{Assignment, read_file};

use crate::Result;
use crate::environment::Environment;
use crate::hosts::{self, Slots, hostfile};
use crate::limits::MAX_HOSTS;
use crate::protocol::Program;

/// The names of each flag, its arguments, and its help. One with no help is not shown.
pub const FLAGS: &[(&str, &str, &str)] = &[
    ("n np c", "N", "start N ranks; without it, one for each slot"),
    ("x", "NAME[=VALUE]", "set a variable in all ranks"),
    ("genv", "NAME VALUE", "the same"),
    ("env", "NAME VALUE", "set a variable in the ranks of this program"),
    ("wdir wd", "DIR", "start the ranks of this program in DIR"),
    ("path", "DIR", "look for this program in DIR first"),
    ("mca gmca", "NAME VALUE", "set a parameter; `tutti info` lists them"),
    ("tune", "FILE", "set the parameters in FILE"),
    ("host H hosts", "A,B:N", "use these hosts, with one slot for a name, or N"),
    ("hostfile machinefile f", "FILE", "use the hosts in FILE: lines of NAME, NAME:N or NAME slots=N"),
    ("N ppn npernode perhost", "N", "put N ranks on each host"),
    ("map-by", "WAY", "slot fills each host in turn, node deals ranks out, ppr:N:node is -N"),
    ("bind-to", "KIND", "none (the default), hwthread, core, l3cache, numa or package"),
    ("tag-output", "", "begin each line of output with [job,rank]<stream>:"),
    ("l prepend-rank", "", "begin each line of output with [rank]"),
    ("stdin", "RANK", "give standard input to this rank, or to none"),
    ("timeout", "SECONDS", "then show what each rank is doing, and end the job"),
    ("check", "", "look for mistakes that a normal run lets through"),
    ("profile", "", "end with a table of the time in MPI"),
    ("timeline", "FILE", "also write a timeline that Perfetto opens"),
    ("with-ft", "ulfm", "let the job go on when a rank fails"),
    ("initial-errhandler", "NAME", "start this program with mpi_errors_return or mpi_errors_abort"),
    ("launcher-exec", "COMMAND", "reach other hosts with this in place of ssh"),
    ("version V", "", "print the version"),
    ("help h", "", "print this"),
    // What spawning uses.
    ("parent", "PORT", ""),
    ("literal", "COUNT", ""),
    ("usize", "N", ""),
    ("iface", "NAME", ""),
    ("launcher bootstrap", "NAME", ""),
    ("genvnone envnone", "", ""),
    // What other launchers need to be told, and this one does anyway.
    ("prtemca pmixmca", "NAME VALUE", ""),
    ("genvlist envlist prefix rank-by", "WORD", ""),
    ("oversubscribe allow-run-as-root use-hwthread-cpus genvall envall quiet q", "", ""),
];

#[derive(Default)]
pub struct Options {
    pub programs: Vec<Request>,
    pub variables: Environment,
    pub assignments: Vec<Assignment>,
    pub mapping: Mapping,
    pub binding: Option<String>,
    pub label: Option<String>,
    pub reader: Option<u32>,
    pub timeout: Option<Duration>,
    pub parent: Option<String>,
    pub universe_size: Option<u32>,
    pub keeps_environment_local: bool,
    pub avoids_slurm: bool,
    /// What to print in place of running a job.
    pub text: Option<String>,
}

/// How ranks are spread over hosts.
#[derive(Clone, Copy, Default)]
pub struct Mapping {
    /// So many go to each host, whatever its slots.
    pub per_host: Option<u32>,
    /// Each host gets one in turn. Otherwise each is filled in turn.
    pub is_round_robin: bool,
}

#[derive(Default)]
pub struct Request {
    pub program: Program,
    pub ranks: Option<u32>,
    pub hosts: Vec<Slots>,
}

pub fn help() -> String {
    let line = |(names, arguments, help): &(&str, &str, &str)| {
        let dashed = |name: &str| {
            format!(
                "{}{name}",
                if name.len() > 4 || ["mca", "host", "tune", "help"].contains(&name) { "--" } else { "-" }
            )
        };
        format!(
            "  {:<44} {help}\n",
            format!("{} {arguments}", names.split(' ').take(3).map(dashed).collect::<Vec<_>>().join(", "))
        )
    };
    let flags: String = FLAGS.iter().filter(|flag| !flag.2.is_empty()).map(line).collect();
    format!("usage: mpiexec [FLAGS] PROGRAM [ARGUMENTS] [: [FLAGS] PROGRAM [ARGUMENTS]]...\n\n{flags}")
}

/// MPI counts ranks in an `int`.
fn number(flag: &str, text: &str) -> Result<u32> {
    match text.parse::<i32>() {
        Ok(count @ 1..) => Ok(count as u32),
        Err(cause) if *cause.kind() == std::num::IntErrorKind::PosOverflow => {
            Err(format!("{flag} takes at most {}, not {text}", i32::MAX))
        }
        _ => Err(format!("{flag} takes a positive number, not {text:?}")),
    }
}

fn seconds(text: &str) -> Option<Duration> {
    let seconds = text.parse().ok().filter(|seconds| *seconds > 0.0)?;
    Some(Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX))
}

impl Options {
    pub fn parse(words: Vec<OsString>) -> Result<Options> {
        let (mut options, mut words) =
            (Options { reader: Some(0), ..Options::default() }, words.into_iter().peekable());
        while options.programs.is_empty() || words.next().is_some() {
            let mut request = Request::default();
            while let Some(flag) = words.next_if(|word| word.as_bytes().starts_with(b"-")).filter(|flag| flag != "--") {
                let (flag, attached) = split_at_equals(flag);
                let flag = flag.to_string_lossy();
                let known = FLAGS.iter().find(|row| row.0.split(' ').any(|name| name == flag.trim_start_matches('-')));
                let (names, wanted, _) = known.ok_or_else(|| unknown(&flag))?;
                let mut arguments: Vec<OsString> = attached.into_iter().collect();
                // Hydra also takes NAME=VALUE as one word.
                while arguments.len() < wanted.split_whitespace().count() {
                    let (first, second) = match words.next().ok_or_else(|| format!("{flag} takes {wanted}"))? {
                        word if names.ends_with("env") && arguments.is_empty() => split_at_equals(word),
                        word => (word, None),
                    };
                    arguments.extend([first].into_iter().chain(second));
                }
                match names.split(' ').next().unwrap_or_default() {
                    "literal" => request
                        .program
                        .words
                        .extend(words.by_ref().take(number(&flag, &arguments[0].to_string_lossy())? as usize)),
                    name => options.apply(name, &flag, arguments, &mut request)?,
                }
                if options.text.is_some() {
                    return Ok(options);
                }
            }
            request.program.words.extend(std::iter::from_fn(|| words.next_if(|word| word != ":")));
            if request.program.words.is_empty() {
                return Err("no program was given; see --help".into());
            }
            options.programs.push(request);
        }
        options.timeout = options.timeout.or_else(|| seconds(&std::env::var("MPIEXEC_TIMEOUT").ok()?));
        Ok(options)
    }

    fn apply(&mut self, name: &str, flag: &str, arguments: Vec<OsString>, request: &mut Request) -> Result {
        let [first, second] = [0, 1].map(|index| arguments.get(index).cloned().unwrap_or_default());
        let text = &*first.to_string_lossy().into_owned();
        let mut set = |name: &str, value: &str| self.assignments.push(Assignment::new(name, value, flag));
        match name {
            "n" => request.ranks = Some(number(flag, text)?),
            "x" => {
                let (name, value) = split_at_equals(first);
                if let Some(value) = value.or_else(|| std::env::var_os(&name)) {
                    self.variables.set(name, value);
                }
            }
            "genv" => self.variables.set(first, second),
            "env" => request.program.variables.set(first, second),
            "wdir" => request.program.folder = Some(first),
            "path" => request.program.paths.extend(std::env::split_paths(&first).map(Into::into)),
            "mca" => set(text, &second.to_string_lossy()),
            "tune" => text
                .split(',')
                .try_for_each(|path| read_file(path.as_ref()).map(|it| self.assignments.extend(it)))
                .map_err(|it| it.message().to_owned())?,
            "host" => request.hosts.extend(hosts::parse_list(text)?),
            "hostfile" => request.hosts.extend(hostfile::read(first.as_ref())?),
            "N" => self.mapping.per_host = Some(number(flag, text)?),
            "map-by" => match text.to_ascii_lowercase().split(':').collect::<Vec<_>>()[..] {
                ["ppr", count, "node", ..] => self.mapping.per_host = Some(number(flag, count)?),
                ["node", ..] => self.mapping.is_round_robin = true,
                [way, ..] if ["", "slot"].contains(&way) || Resource::parse(way).is_some() => {}
                _ => return Err(format!("{flag} takes slot, node or ppr:N:node, not {text:?}")),
            },
            "bind-to" => match text.split(':').next().unwrap_or_default() {
                "none" => self.binding = None,
                kind if Resource::parse(kind).is_some() => self.binding = Some(kind.into()),
                _ => return Err(format!("{flag} takes none, hwthread, core, l3cache, numa or package, not {text:?}")),
            },
            "tag-output" => self.label = Some("[%j,%r]<%s>: ".into()),
            "l" => self.label = Some("[%r] ".into()),
            "stdin" if text == "none" => self.reader = None,
            "stdin" => {
                self.reader = Some(text.parse().map_err(|_| format!("{flag} takes a rank or none, not {text:?}"))?)
            }
            "timeout" => {
                self.timeout =
                    Some(seconds(text).ok_or_else(|| format!("{flag} takes a positive number, not {text:?}"))?)
            }
            "initial-errhandler" => {
                let name = text.to_ascii_lowercase();
                request.program.errhandler = Some(match name.trim_start_matches("mpi_errors_") {
                    "are_fatal" | "fatal" => "mpi_errors_are_fatal".into(),
                    action @ ("abort" | "return") => format!("mpi_errors_{action}"),
                    _ => {
                        return Err(format!(
                            "{flag} takes mpi_errors_are_fatal, mpi_errors_abort or mpi_errors_return, not {text:?}"
                        ));
                    }
                })
            }
            "check" => set("mpi_check", "true"),
            "profile" => set("mpi_profile", "true"),
            "timeline" => [("mpi_profile", "true"), ("mpi_profile_timeline", text)]
                .into_iter()
                .for_each(|(name, value)| set(name, value)),
            "with-ft" if ["ulfm", "mpi"].contains(&text) => set("mpi_ft_enable", "true"),
            "with-ft" => return Err(format!("{flag} takes ulfm, not {text:?}")),
            "launcher-exec" => set("plm_ssh_agent", text),
            "launcher" => self.avoids_slurm = text != "slurm",
            "iface" => set("btl_tcp_if_include", text),
            "usize" if ["system", "infinite", "0"].contains(&&*text.to_ascii_lowercase()) => self.universe_size = None,
            "usize" => self.universe_size = Some(number(flag, text)?),
            "parent" => (self.parent, self.reader) = (Some(text.into()), None),
            "genvnone" => self.keeps_environment_local = true,
            "version" => self.text = Some(format!("mpiexec (Tutti) {}\n", crate::VERSION)),
            "help" => self.text = Some(help()),
            _ => {}
        }
        if request.hosts.len() > MAX_HOSTS {
            return Err(format!("a list can have at most {MAX_HOSTS} hosts"));
        }
        Ok(())
    }
}

fn split_at_equals(word: OsString) -> (OsString, Option<OsString>) {
    let mut parts = word.as_bytes().splitn(2, |byte| *byte == b'=').map(|part| OsString::from_vec(part.into()));
    (parts.next().unwrap_or_default(), parts.next())
}

fn unknown(flag: &str) -> String {
    let names = FLAGS.iter().flat_map(|row| row.0.split(' ')).filter(|name| name.len() > 2);
    let nearest = names.map(|name| (strsim::osa_distance(name, flag.trim_start_matches('-')), name)).min();
    let advice =
        nearest.filter(|it| it.0 <= 2).map_or("see --help".into(), |(_, name)| format!("did you mean --{name}?"));
    format!("there is no flag {flag}; {advice}")
}
