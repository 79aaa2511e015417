//! This process's place in its job.

use std::env;
use std::io::Write;
use std::os::fd::OwnedFd;
use std::sync::{OnceLock, mpsc};
use std::thread;
use std::time::Duration;

use rustix::fs::{MemfdFlags, memfd_create};
use tutti_base::{JobId, Result, error};

use crate::foreign::Foreign;
use crate::native::Native;
use crate::{ProgramInfo, RankMap, Ticket, sys};

/// What the launcher has told this process, and the way to reach it. It outlives every start and end of MPI.
pub struct Launch {
    pub(crate) job: JobId,
    pub(crate) rank: u32,
    pub(crate) map: RankMap,
    pub(crate) appnum: Option<u32>,
    pub(crate) universe_size: Option<u32>,
    pub(crate) program: ProgramInfo,
    pub(crate) launcher: Launcher,
}

pub(crate) enum Launcher {
    /// With the segment, if there are other ranks to share one.
    None(Option<OwnedFd>),
    Native(Native),
    Foreign(Foreign),
}

impl Launch {
    /// Finds out, on the first call, how this process was started.
    pub fn get() -> Result<&'static Launch> {
        static LAUNCH: OnceLock<Result<Launch>> = OnceLock::new();
        LAUNCH.get_or_init(Launch::discover).as_ref().map_err(Clone::clone)
    }

    fn discover() -> Result<Launch> {
        let found = match env::var_os(Ticket::VARIABLE) {
            _ if env::var_os("TUTTI_ALONE").is_some() => None,
            Some(text) => Native::join(Ticket::parse(text.as_encoded_bytes())?)?,
            None => Foreign::join()?,
        };
        let mut launch = found.unwrap_or_else(|| Launch::unattended(JobId::random(), 0, 1, None));
        launch.program.folder = launch.program.folder.or_else(|| env::current_dir().ok());
        Ok(launch)
    }

    /// A rank that no launcher watches: a program that was started by itself, or one of a simulation.
    pub fn unattended(job: JobId, rank: u32, size: u32, segment: Option<OwnedFd>) -> Launch {
        let (map, launcher) = (RankMap::one_node(size), Launcher::None(segment));
        Launch { job, rank, map, appnum: None, universe_size: None, program: ProgramInfo::default(), launcher }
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

    /// How that program was started.
    pub fn program(&self) -> &ProgramInfo {
        &self.program
    }

    /// How many processes the job's hosts have room for.
    pub fn universe_size(&self) -> Option<u32> {
        self.universe_size
    }

    pub fn map(&self) -> &RankMap {
        &self.map
    }

    /// Tutti's own launcher, if that started this process.
    pub fn native(&self) -> Option<&Native> {
        if let Launcher::Native(native) = &self.launcher { Some(native) } else { None }
    }

    /// The cores that this host's ranks share, before any binding.
    pub fn usable_cpus(&self) -> u32 {
        match &self.launcher {
            Launcher::Native(native) => native.usable_cpus,
            Launcher::Foreign(foreign) => foreign.usable_cpus,
            Launcher::None(_) => crate::usable_cpus(),
        }
    }

    /// A new descriptor for the memory file that this host's ranks share. It starts empty.
    pub fn segment(&self) -> Result<OwnedFd> {
        let file = match &self.launcher {
            Launcher::Native(native) => native.segment.try_clone_to_owned(),
            Launcher::Foreign(foreign) => foreign.segment.try_clone(),
            Launcher::None(Some(segment)) => segment.try_clone(),
            Launcher::None(None) => memfd_create("tutti", MemfdFlags::CLOEXEC).map_err(Into::into),
        };
        file.map_err(|cause| error!(Other, "cannot open this host's shared memory: {cause}"))
    }

    /// Tells the launcher that MPI has started: from now on, an exit is a failure.
    pub fn enter(&self) {
        match &self.launcher {
            Launcher::Native(native) => native.notify(&format!("cmd=enter pid={}", std::process::id())),
            Launcher::Foreign(foreign) => foreign.set_inside(true),
            Launcher::None(_) => {}
        }
    }

    /// Tells the launcher that the last finalize is done, and how many more bytes the networks wrote than they read.
    pub fn leave(&self, balance: i64) {
        match &self.launcher {
            Launcher::Native(native) => native.notify(&format!("cmd=leave balance={balance}")),
            Launcher::Foreign(foreign) => foreign.set_inside(false),
            Launcher::None(_) => {}
        }
    }

    /// Ends the whole job. The message is printed after the rank's name, and the code becomes the exit status.
    pub fn abort(&self, code: i32, message: &str) -> ! {
        flush_files();
        if self.native().is_none_or(|native| native.abort(code, message).is_err()) {
            let report = format!("tutti: rank {} aborted the job with code {code}: {message}\n", self.rank);
            let _ = std::io::stderr().write_all(report.as_bytes());
        }
        if let Launcher::Foreign(foreign) = &self.launcher {
            foreign.abort(abort_status(code));
        }
        sys::exit_now(abort_status(code))
    }

    /// Publishes how this process can be reached. Under other launchers than Tutti's, every rank must call it.
    pub fn publish_card(&self, card: &[u8]) -> Result {
        match &self.launcher {
            Launcher::Native(native) => native.publish_card(card),
            Launcher::Foreign(foreign) => foreign.publish_card(card),
            Launcher::None(_) => Ok(()),
        }
    }

    /// A rank's card, or `None` if it has none yet.
    pub fn card_of(&self, rank: u32) -> Result<Option<Vec<u8>>> {
        match &self.launcher {
            Launcher::Native(native) => native.card_of(rank),
            Launcher::Foreign(foreign) => foreign.card_of(rank).map(Some),
            Launcher::None(_) => Err(error!(Rank, "this job has no rank {rank}")),
        }
    }
}

/// Writes out what the program has buffered for its files. Another thread does it, and is not waited for for ever, since
/// a stream may be locked by a thread that reads from it, or by the very statement that aborts.
fn flush_files() {
    const LONGEST_WAIT: Duration = Duration::from_secs(2);
    sys::flush_stdout();
    let (done, waiter) = mpsc::channel();
    let _ = thread::Builder::new().spawn(move || {
        sys::flush_c_streams();
        sys::flush_fortran_units();
        let _ = done.send(());
    });
    let _ = waiter.recv_timeout(LONGEST_WAIT);
}

/// The exit status for an abort's code. A code that is not zero never looks like success.
pub fn abort_status(code: i32) -> u8 {
    (code as u8).max(u8::from(code != 0))
}
