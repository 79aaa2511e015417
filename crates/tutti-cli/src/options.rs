//! The command line of `mpiexec`, in Open MPI's spelling or Hydra's. One dash or two mean the same.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::str::FromStr;

use tutti_boot::Resource;
use tutti_settings::{Assignment, read_file};

use crate::Result;
use crate::hosts::{self, Slots};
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
    pub variables: Vec<(OsString, OsString)>,
    pub assignments: Vec<Assignment>,
    pub per_host: Option<u32>,
    pub deals_ranks: bool,
    pub binding: Option<String>,
    pub label: Option<String>,
    pub reader: Option<u32>,
    pub timeout: Option<f64>,
    pub parent: Option<String>,
    pub universe_size: Option<u32>,
    pub keeps_environment_local: bool,
    pub avoids_slurm: bool,
    /// What to print in place of running a job.
    pub text: Option<String>,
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

fn number<T: FromStr + PartialOrd + Default>(flag: &str, text: &str) -> Result<T> {
    text.parse()
        .ok()
        .filter(|value| *value > T::default())
        .ok_or_else(|| format!("{flag} takes a positive number, not {text:?}"))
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
                        .extend(words.by_ref().take(number(&flag, &arguments[0].to_string_lossy())?)),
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
                self.variables.extend(value.or_else(|| std::env::var_os(&name)).map(|value| (name, value)));
            }
            "genv" => self.variables.push((first, second)),
            "env" => request.program.variables.push((first, second)),
            "wdir" => request.program.folder = Some(first),
            "path" => request.program.paths.extend(std::env::split_paths(&first).map(Into::into)),
            "mca" => set(text, &second.to_string_lossy()),
            "tune" => text
                .split(',')
                .try_for_each(|path| read_file(path.as_ref()).map(|it| self.assignments.extend(it)))
                .map_err(|it| it.message().to_owned())?,
            "host" => request.hosts.extend(hosts::parse_list(text)?),
            "hostfile" => request.hosts.extend(hosts::read_file(first.as_ref())?),
            "N" => self.per_host = Some(number(flag, text)?),
            "map-by" => match text.to_ascii_lowercase().split(':').collect::<Vec<_>>()[..] {
                ["ppr", count, "node", ..] => self.per_host = Some(number(flag, count)?),
                ["node", ..] => self.deals_ranks = true,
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
            "timeout" => self.timeout = Some(number(flag, text)?),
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
            "usize" => self.universe_size = text.parse().ok(),
            "parent" => (self.parent, self.reader) = (Some(text.into()), None),
            "genvnone" => self.keeps_environment_local = true,
            "version" => self.text = Some(format!("mpiexec (Tutti) {}\n", crate::VERSION)),
            "help" => self.text = Some(help()),
            _ => {}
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
