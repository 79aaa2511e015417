//! This process's place in its job.

use std::collections::BTreeMap;
use std::env;
use std::io::Write;
use std::os::fd::OwnedFd;
use std::sync::{Mutex, OnceLock, PoisonError};

use rustix::fs::{MemfdFlags, memfd_create};
use tutti_error::{Result, ensure, error};
use tutti_os::{JobId, random_bytes};

use crate::native::Native;
use crate::pmi::{MAX_VALUE, hex};
use crate::{RankMap, Ticket, sys};

const MAX_KEY: usize = 32;

/// What the launcher has told this process, and the way to reach it. It outlives every start and end of MPI.
pub struct Launch {
    job: JobId,
    rank: u32,
    map: RankMap,
    appnum: Option<u32>,
    universe_size: Option<u32>,
    secret: [u8; 32],
    launcher: Launcher,
}

enum Launcher {
    /// A job of one rank, with its own store.
    None(Mutex<BTreeMap<String, Vec<u8>>>),
    Native(Native),
}

impl Launch {
    /// Finds out, on the first call, how this process was started.
    pub fn get() -> Result<&'static Launch> {
        static LAUNCH: OnceLock<Result<Launch>> = OnceLock::new();
        LAUNCH.get_or_init(Launch::discover).as_ref().map_err(Clone::clone)
    }

    fn discover() -> Result<Launch> {
        if let Some(text) = env::var_os(Ticket::VARIABLE) {
            let ticket = Ticket::parse(text.as_encoded_bytes())?;
            if let Some(native) = Native::adopt(&ticket) {
                sys::flush_each_line();
                let Ticket { job, rank, map, appnum, universe_size, secret, .. } = ticket;
                let (appnum, universe_size) = (Some(appnum), Some(universe_size));
                return Ok(Launch {
                    job,
                    rank,
                    map,
                    appnum,
                    universe_size,
                    secret,
                    launcher: Launcher::Native(native),
                });
            }
        }
        Ok(Launch {
            job: JobId::random(),
            rank: 0,
            map: RankMap::one_node(1),
            appnum: None,
            universe_size: None,
            secret: random_bytes(),
            launcher: Launcher::None(Mutex::default()),
        })
    }

    pub fn job(&self) -> JobId {
        self.job
    }

    /// The rank in `MPI_COMM_WORLD`.
    pub fn rank(&self) -> u32 {
        self.rank
    }

    /// The size of `MPI_COMM_WORLD`.
    pub fn size(&self) -> u32 {
        self.map.size()
    }

    /// Which of the launcher's programs this process runs.
    pub fn appnum(&self) -> Option<u32> {
        self.appnum
    }

    /// How many processes the job's hosts have room for.
    pub fn universe_size(&self) -> Option<u32> {
        self.universe_size
    }

    pub fn map(&self) -> &RankMap {
        &self.map
    }

    /// Random bytes that only the ranks of this job know.
    pub fn secret(&self) -> &[u8; 32] {
        &self.secret
    }

    /// The cores that this host's ranks share, before any binding.
    pub fn usable_cpus(&self) -> u32 {
        match &self.launcher {
            Launcher::Native(native) => native.usable_cpus,
            Launcher::None(_) => crate::usable_cpus(),
        }
    }

    /// The process that started all ranks of this host.
    pub fn agent_pid(&self) -> Option<u32> {
        match &self.launcher {
            Launcher::Native(native) => Some(native.agent_pid),
            Launcher::None(_) => None,
        }
    }

    /// A new descriptor for the memory file that this host's ranks share. It starts empty.
    pub fn segment(&self) -> Result<OwnedFd> {
        let file = match &self.launcher {
            Launcher::Native(native) => native.segment.try_clone_to_owned(),
            Launcher::None(_) => memfd_create("tutti", MemfdFlags::CLOEXEC).map_err(Into::into),
        };
        file.map_err(|cause| error!(Other, "cannot open this host's shared memory: {cause}"))
    }

    /// Tells the launcher that MPI has started: from now on, an exit is a failure.
    pub fn enter(&self) {
        self.notify("cmd=enter");
    }

    /// Tells the launcher that the last finalize is done.
    pub fn leave(&self) {
        self.notify("cmd=leave");
    }

    fn notify(&self, line: &str) {
        if let Launcher::Native(native) = &self.launcher {
            // A launcher that is gone takes its ranks with it, so nobody is left to tell of a failure.
            let _ = native.connection.tell(line);
        }
    }

    /// Ends the whole job. The message is printed after the rank's name, and the code becomes the exit status.
    pub fn abort(&self, code: i32, message: &str) -> ! {
        sys::flush_stdout();
        let told = match &self.launcher {
            Launcher::Native(native) => {
                let message = hex(&message.as_bytes()[..message.len().min(MAX_VALUE)]);
                native.connection.tell(&format!("cmd=abort exitcode={code} message={message}")).is_ok()
            }
            Launcher::None(_) => false,
        };
        if !told {
            let report = format!("tutti: rank {} aborted the job with code {code}: {message}\n", self.rank);
            let _ = std::io::stderr().write_all(report.as_bytes());
        }
        sys::exit_now(abort_status(code))
    }

    /// Publishes a value under a short word, in place of any earlier one.
    pub fn put(&self, key: &str, value: &[u8]) -> Result {
        check(key)?;
        ensure!(value.len() <= MAX_VALUE, Intern, "the value of {key} is longer than {MAX_VALUE} bytes");
        match &self.launcher {
            Launcher::Native(native) => native.put(key, value),
            Launcher::None(store) => {
                store.lock().unwrap_or_else(PoisonError::into_inner).insert(key.into(), value.into());
                Ok(())
            }
        }
    }

    /// Publishes a value so that [`Launch::fetch`] finds it under any launcher. Every rank must call it: other
    /// launchers than Tutti's make it a barrier.
    pub fn exchange(&self, key: &str, value: &[u8]) -> Result {
        self.put(key, value)
    }

    /// The value that a rank has put. Waits until it has, or has ended.
    pub fn fetch(&self, rank: u32, key: &str) -> Result<Vec<u8>> {
        check(key)?;
        ensure!(rank < self.size(), Rank, "rank {rank} is not in this job of {} ranks", self.size());
        match &self.launcher {
            Launcher::Native(native) => native.get(rank, key),
            Launcher::None(store) => {
                let value = store.lock().unwrap_or_else(PoisonError::into_inner).get(key).cloned();
                value.ok_or_else(|| error!(Intern, "this rank has not published its {key}"))
            }
        }
    }
}

/// The exit status for an abort's code. A code that is not zero never looks like success.
pub fn abort_status(code: i32) -> u8 {
    (code as u8).max(u8::from(code != 0))
}

fn check(key: &str) -> Result {
    let is_word = key.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_.".contains(&byte));
    ensure!(is_word && key.len() <= MAX_KEY, Intern, "the key {key:?} is not a word of at most {MAX_KEY} letters");
    Ok(())
}
