//! Where values come from, and which wins.

use std::env;
use std::ffi::OsStr;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use tutti_base::{Error, Result, error};

use crate::{PARAMETERS, Parameter, Settings, open_mpi, text};

/// `mpiexec` hands `--mca NAME VALUE` to its ranks as a variable that starts with this.
pub const FLAG_PREFIX: &str = "TUTTI_MCA_";
const OWN_PREFIX: &str = "TUTTI_";

// All weakest first.
const PREFIXES: [&str; 3] = ["OMPI_MCA_", OWN_PREFIX, FLAG_PREFIX];
const SITE_FILE: &str = "/etc/tutti/params.conf";
const USER_FILES: [&str; 2] = [".openmpi/mca-params.conf", ".tutti/params.conf"];

/// A value that somebody gave to a name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Assignment {
    /// In lower case.
    pub name: String,
    pub value: String,
    /// The flag, variable or line that said so.
    pub origin: String,
}

impl Settings {
    /// The settings of this process, from its environment and the parameter files.
    pub fn load() -> Result<Settings> {
        Settings::with(&assignments()?)
    }

    /// The defaults, changed by each assignment in turn. Names that mean nothing here are passed over.
    pub fn with(assignments: &[Assignment]) -> Result<Settings> {
        let mut settings = Settings::default();
        // A value that a stronger source replaces is never looked at, so a flag can get past a bad file.
        let mut decided = Vec::new();
        for assignment in assignments.iter().rev() {
            if let Some((parameter, value)) = assignment.meaning().filter(|(p, _)| !decided.contains(&p.name)) {
                let origin = &assignment.origin;
                parameter.set(&mut settings, value).map_err(|bad| error!(Arg, "{origin}: {}", bad.message()))?;
                decided.push(parameter.name);
            }
        }
        Ok(settings)
    }
}

impl Assignment {
    pub fn new(name: &str, value: &str, origin: impl Into<String>) -> Assignment {
        Assignment { name: name.to_ascii_lowercase(), value: value.into(), origin: origin.into() }
    }

    /// What a variable says, if it has one of the prefixes, and how strong that is.
    pub fn of_variable(variable: &OsStr, value: &OsStr) -> Option<(usize, Assignment)> {
        let variable = variable.to_str()?;
        let strength = PREFIXES.iter().rposition(|prefix| variable.starts_with(prefix))?;
        Some((strength, Assignment::new(&variable[PREFIXES[strength].len()..], &value.to_string_lossy(), variable)))
    }

    /// The parameter that this sets, and to what.
    pub fn meaning(&self) -> Option<(&'static Parameter, &str)> {
        let (name, value) = open_mpi::translate(&self.name, &self.value).unwrap_or((&self.name, &self.value));
        Some((Parameter::find(name)?, value))
    }

    /// What to tell the user if the name looks like a mistake.
    pub fn warning(&self) -> Option<String> {
        let Assignment { name, origin, .. } = self;
        if self.meaning().is_some() || open_mpi::owns(name) {
            return None;
        }
        let known = PARAMETERS.iter().flat_map(Parameter::names);
        let (distance, nearest) = known.map(|known| (strsim::osa_distance(name, known), known)).min()?;
        if distance <= if nearest.len() < 8 { 1 } else { 2 } {
            return Some(format!("{origin}: there is no parameter {name}; did you mean {nearest}?"));
        }
        // Variables with our prefix also serve other ends, as TUTTI_CC does.
        let plausible = open_mpi::may_own(name) || PREFIXES.iter().any(|prefix| origin.starts_with(prefix));
        (!plausible).then(|| format!("{origin}: there is no parameter {name}; `tutti info` lists them"))
    }
}

/// All that the parameter files and the environment say, weakest first.
pub fn assignments() -> Result<Vec<Assignment>> {
    let home = env::var_os("HOME").map(PathBuf::from);
    let user_files = home.iter().flat_map(|home| USER_FILES.map(|file| home.join(file)));
    let mut found = Vec::new();
    for path in [SITE_FILE.into()].into_iter().chain(user_files) {
        match text::read(&path) {
            Ok(text) => found.extend(parse(&path, &text)?),
            // Containers often run with the home of another user.
            Err(e)
                if matches!(e.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory | ErrorKind::PermissionDenied) => {
            }
            Err(cause) => return Err(unreadable(&path, cause)),
        }
    }
    let mut variables: Vec<_> =
        env::vars_os().filter_map(|(variable, value)| Assignment::of_variable(&variable, &value)).collect();
    variables.sort_by(|(a, first), (b, second)| (a, &first.origin).cmp(&(b, &second.origin)));
    found.extend(variables.into_iter().map(|(_, assignment)| assignment));
    Ok(found)
}

/// What one parameter file says.
pub fn read_file(path: &Path) -> Result<Vec<Assignment>> {
    parse(path, &text::read(path).map_err(|cause| unreadable(path, cause))?)
}

fn unreadable(path: &Path, cause: io::Error) -> Error {
    error!(Arg, "cannot read the parameter file {}: {cause}", path.display())
}

fn parse(path: &Path, text: &str) -> Result<Vec<Assignment>> {
    let parse = |(number, line)| {
        let origin = format!("{}, line {number}", path.display());
        let (name, value) = split(line).ok_or_else(|| error!(Arg, "{origin}: {line:.80?} is not `name = value`"))?;
        Ok(Assignment::new(name, value, origin))
    };
    text::lines(text).map(parse).collect()
}

/// Splits `name = value` or `--mca name value`.
fn split(line: &str) -> Option<(&str, &str)> {
    let (name, value) = match line.split_once(char::is_whitespace) {
        Some(("--mca" | "-mca", rest)) => rest.trim_start().split_once(char::is_whitespace)?,
        _ => line.split_once('=')?,
    };
    let (name, value) = (name.trim(), value.trim());
    let name = PREFIXES.iter().rev().find_map(|prefix| name.strip_prefix(prefix)).unwrap_or(name);
    let unquoted = ['"', '\''].iter().find_map(|&quote| value.strip_prefix(quote)?.strip_suffix(quote));
    let is_name = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    is_name.then_some((name, unquoted.unwrap_or(value)))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settings(file: &[u8]) -> Result<Settings> {
        Settings::with(&parse(Path::new("f"), &text::decode(file))?)
    }

    #[test]
    fn a_file_means_the_same_however_it_was_saved() {
        let clean = settings(b"btl=sm,self\nbtl_sm_eager_limit=4096\n").unwrap();
        assert!(clean.btl_sm_eager_limit == 4096 && !clean.btl.allows("tcp"));
        let messy = "\u{feff}# mine\r\n\r\n\tBTL\t= \"self, vader\" # fast\r\n--mca btl_vader_eager_limit 4 KiB";
        assert_eq!(settings(messy.as_bytes()).unwrap(), clean);
        assert_eq!(settings(messy.replace('\n', "").as_bytes()).unwrap(), clean);
        assert_eq!(settings(&messy.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>()).unwrap(), clean);
    }

    #[test]
    fn bad_lines_and_values_are_named() {
        let refusal = |file: &str| settings(file.as_bytes()).unwrap_err().message().to_owned();
        assert_eq!(refusal("\nbtl tcp"), "f, line 2: \"btl tcp\" is not `name = value`");
        for bad in
            ["btl=tpc", "btl=sm,^tcp", "btl_sm_eager_limit=99999999999g", "mpi_spin_time=-1", "btl_sm_single_copy="]
        {
            let (name, value) = bad.split_once('=').unwrap();
            assert!(refusal(bad).starts_with(&format!("f, line 1: parameter {name} cannot be {value:?}")), "{bad}");
        }
    }

    #[test]
    fn a_damaged_file_is_read_or_refused_with_its_line() {
        let whole = "\u{feff}btl = ^tcp,vader # why\r\nbtl_sm_eager_limit=\"4k\"\n\tmpi_check = yes\nplm_fanout=8\n";
        let refusals = (0..20_000).filter(|seed| {
            let (mut random, mut bytes) = (fastrand::Rng::with_seed(*seed), whole.as_bytes().to_vec());
            for _ in 0..random.usize(1..4) {
                let (at, byte) = (random.usize(..bytes.len()), random.choice(*b"=#^,\"' 9k-\n\0\xfe\xff").unwrap());
                bytes.splice(at..=at, std::iter::repeat_n(byte, random.usize(..3).pow(5)));
            }
            settings(&bytes).inspect_err(|error| assert!(error.message().contains("line"), "{seed}: {error}")).is_err()
        });
        assert!((1..20_000).contains(&refusals.count()));
    }

    #[test]
    fn open_mpi_habits_keep_their_meaning() {
        let allowed = |list: &str| {
            let btl = settings(format!("btl={list}").as_bytes()).unwrap().btl;
            ["sm", "tcp"].map(|name| btl.allows(name))
        };
        assert_eq!(allowed("^openib"), [true, true]);
        assert_eq!(allowed("^openib,tcp"), [true, false]);
        assert_eq!(allowed("openib,self"), [true, true]);
        assert_eq!(allowed("tcp,self"), [false, true]);
        assert!(!settings(b"smsc=^cma").unwrap().btl_sm_single_copy);
        assert!(!settings(b"btl_vader_single_copy_mechanism=none").unwrap().btl_sm_single_copy);
        assert!(settings(b"smsc=^knem").unwrap().btl_sm_single_copy);
    }

    #[test]
    fn only_misspellings_draw_a_warning() {
        let warning = |name| Assignment::new(name, "1", "--mca").warning();
        assert!(warning("mpi_yeild_when_idle").unwrap().ends_with("did you mean mpi_yield_when_idle?"));
        assert!(warning("blt").unwrap().ends_with("did you mean btl?"));
        assert!(warning("nonsense").is_some());
        for quiet in ["mtl", "pml", "btl_openib_allow_ib", "rmaps_base_oversubscribe", "btl_vader_eager_limit"] {
            assert_eq!(warning(quiet), None);
        }
    }

    #[test]
    fn every_value_can_be_set_from_its_own_text() {
        let mut settings = Settings::default();
        for parameter in PARAMETERS {
            let text = parameter.get(&settings);
            parameter.set(&mut settings, &text).unwrap();
        }
        assert_eq!(settings, Settings::default());
    }
}
