//! Where values come from, and which wins.

use std::env;
use std::path::Path;

use tutti_base::{Result, error};

use crate::assignment::{Assignment, strength};
use crate::file::read_optional_file;
use crate::table::Settings;

const SITE_FILE: &str = "/etc/tutti/params.conf";
/// In the folder of the installation. Weakest first.
const INSTALLATION_FILES: [&str; 2] = ["etc/openmpi-mca-params.conf", "etc/tutti/params.conf"];
/// `mpiexec` sets it, and has then passed on what its installation's files say.
const RANK_VARIABLE: &str = "TUTTI_TICKET";
/// In the home folder. Weakest first.
const USER_FILES: [&str; 2] = [".openmpi/mca-params.conf", ".tutti/params.conf"];

impl Settings {
    /// The settings of this process, from its environment and the parameter files.
    pub fn load() -> Result<Settings> {
        let code = if env::var_os(RANK_VARIABLE).is_some() { None } else { tutti_sys::own_path() };
        let prefix = code.as_ref().and_then(|path| path.ancestors().nth(2));
        Settings::with(&assignments(prefix.filter(|prefix| prefix.join("bin/tutti").exists()))?)
    }

    /// The defaults, changed by each assignment in turn. Names that mean nothing here are passed over.
    pub fn with(assignments: &[Assignment]) -> Result<Settings> {
        let mut settings = Settings::default();
        // A value that a stronger source replaces is never looked at, so a flag can get past a bad file.
        let mut decided = Vec::new();
        for assignment in assignments.iter().rev() {
            if let Some((parameter, value)) = assignment.meaning()
                && !decided.contains(&parameter.name)
            {
                let origin = &assignment.origin;
                parameter.set(&mut settings, value).map_err(|bad| error!(Arg, "{origin}: {}", bad.message()))?;
                decided.push(parameter.name);
            }
        }
        Ok(settings)
    }
}

/// All that the parameter files and the environment say, weakest first. `prefix` is the folder of the installation.
pub fn assignments(prefix: Option<&Path>) -> Result<Vec<Assignment>> {
    let mut found = Vec::new();
    if let Some(prefix) = prefix {
        for file in INSTALLATION_FILES {
            found.extend(read_optional_file(&prefix.join(file))?);
        }
    }
    found.extend(read_optional_file(Path::new(SITE_FILE))?);
    if let Some(home) = env::var_os("HOME") {
        for file in USER_FILES {
            found.extend(read_optional_file(&Path::new(&home).join(file))?);
        }
    }
    let mut variables: Vec<Assignment> =
        env::vars_os().filter_map(|(variable, value)| Assignment::of_variable(&variable, &value)).collect();
    variables.sort_by_cached_key(|assignment| (strength(&assignment.origin), assignment.origin.clone()));
    found.extend(variables);
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::file::parse;
    use crate::table::PARAMETERS;
    use crate::text;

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
    fn a_line_of_flags_may_have_several() {
        let found = parse(Path::new("f"), "--mca pml ob1 -x A=1 -mca plm_ssh_args \"-p 23 -x\" -x B").unwrap();
        let pairs: Vec<String> = found.iter().map(|found| format!("{}:{}", found.name, found.value)).collect();
        assert_eq!(pairs, ["pml:ob1", "mca_base_env_list:A=1", "plm_ssh_args:-p 23 -x", "mca_base_env_list:B"]);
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
        let mut refusals = 0;
        for seed in 0..20_000 {
            let mut random = fastrand::Rng::with_seed(seed);
            let mut bytes = whole.as_bytes().to_vec();
            for _ in 0..random.usize(1..4) {
                let place = random.usize(..bytes.len());
                let byte = random.choice(*b"=#^,\"' 9k-\n\0\xfe\xff").unwrap();
                bytes.splice(place..=place, std::iter::repeat_n(byte, random.usize(..3).pow(5)));
            }
            if let Err(error) = settings(&bytes) {
                assert!(error.message().contains("line"), "{seed}: {error}");
                refusals += 1;
            }
        }
        assert!((1..20_000).contains(&refusals));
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
