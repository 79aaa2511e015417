//! This process's place in its job.

use std::env;
use std::io::Write;
use std::os::fd::OwnedFd;
use std::sync::OnceLock;

use rustix::fs::{MemfdFlags, memfd_create};
use tutti_base::{JobId, Result, error};

use crate::foreign::Foreign;
use crate::map::RankMap;
use crate::native::{self, Native};
use crate::place::{Place, ProgramInfo};
use crate::stack::{Backtrace, Stack};
use crate::ticket::Ticket;
use crate::{copies, cpus, reporter, streams, sys};

/// What the launcher has told this process, and the way to reach it. It outlives every start and end of MPI.
pub struct Launch {
    job: JobId,
    place: Place,
    launcher: Launcher,
}

enum Launcher {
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
        copies::claim_process()?;
        let joined = if env::var_os("TUTTI_ALONE").is_some() { None } else { Launch::join()? };
        let mut launch = joined.unwrap_or_else(|| Launch::unattended(JobId::random(), 0, 1, None));
        if launch.place.program.folder.is_none() {
            launch.place.program.folder = env::current_dir().ok();
        }
        Ok(launch)
    }

    /// With a ticket, the variables of other launchers are only those that Tutti's sets for scripts.
    fn join() -> Result<Option<Launch>> {
        if env::var_os(Ticket::VARIABLE).is_some() {
            let Some((native, place)) = Native::join()? else { return Ok(None) };
            return Ok(Some(Launch { job: native.job, place, launcher: Launcher::Native(native) }));
        }
        let Some((foreign, place)) = Foreign::join()? else { return Ok(None) };
        sys::at_exit(leave_foreign_launcher);
        Ok(Some(Launch { job: foreign.job, place, launcher: Launcher::Foreign(foreign) }))
    }

    /// A rank that no launcher watches: a program that was started by itself, or one of a simulation.
    pub fn unattended(job: JobId, rank: u32, size: u32, segment: Option<OwnedFd>) -> Launch {
        Launch { job, place: Place::new(rank, RankMap::one_node(size)), launcher: Launcher::None(segment) }
    }

    pub fn job(&self) -> JobId {
        self.job
    }

    /// The rank in `MPI_COMM_WORLD`.
    pub fn rank(&self) -> u32 {
        self.place.rank
    }

    /// The size of `MPI_COMM_WORLD`.
    pub fn size(&self) -> u32 {
        self.place.map.size()
    }

    /// Which of the launcher's programs this process runs.
    pub fn appnum(&self) -> Option<u32> {
        self.place.appnum
    }

    /// How that program was started.
    pub fn program(&self) -> &ProgramInfo {
        &self.place.program
    }

    /// How many processes the job's hosts have room for.
    pub fn universe_size(&self) -> Option<u32> {
        self.place.universe_size
    }

    pub fn map(&self) -> &RankMap {
        &self.place.map
    }

    /// Tutti's own launcher, if that started this process.
    pub fn native(&self) -> Option<&Native> {
        if let Launcher::Native(native) = &self.launcher { Some(native) } else { None }
    }

    /// Whether another launcher has started this process.
    pub fn is_foreign(&self) -> bool {
        matches!(self.launcher, Launcher::Foreign(_))
    }

    /// The cores that this host's ranks share, before any binding.
    pub fn usable_cpus(&self) -> u32 {
        match &self.launcher {
            Launcher::Native(native) => native.usable_cpus,
            Launcher::Foreign(foreign) => foreign.usable_cpus,
            Launcher::None(_) => cpus::usable_cpus(),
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
            Launcher::Native(native) => {
                let thread = rustix::thread::gettid().as_raw_nonzero();
                native.notify(&format!("cmd=enter pid={} thread={thread}", std::process::id()));
            }
            Launcher::Foreign(foreign) => foreign.enter(),
            Launcher::None(_) => {}
        }
    }

    /// Notes that `MPI_Finalize` has been called, so that MPI is unlikely to start again once it has ended.
    pub fn end_world(&self) {
        if let Launcher::Foreign(foreign) = &self.launcher {
            foreign.end_world();
        }
    }

    /// Tells the launcher that the last finalize is done, and how many more bytes the networks wrote than they read.
    pub fn leave(&self, balance: i64) {
        match &self.launcher {
            Launcher::Native(native) => native.notify(&format!("cmd=leave balance={balance}")),
            Launcher::Foreign(foreign) => foreign.leave(),
            Launcher::None(_) => {}
        }
    }

    /// Ends the whole job. The message is printed after the rank's name, and the code becomes the exit status.
    pub fn abort(&self, code: i32, message: &str) -> ! {
        streams::flush_all();
        let stack = Backtrace::of_wait().locate();
        if self.native().is_none_or(|native| native.abort(code, message, &stack).is_err()) {
            let request = format!("cmd=abort exitcode={code} message={} stack={}", native::text(message), stack.word());
            self.print(&request, &format!("rank {} aborted the job with code {code}: {message}", self.place.rank));
        }
        if let Launcher::Foreign(foreign) = &self.launcher {
            foreign.abort(abort_status(code));
        }
        sys::exit_now(abort_status(code))
    }

    /// Reports a mistake that `--check` has found, with the place that it concerns.
    pub fn report_finding(&self, message: &str, stack: &Stack) {
        let request = format!("cmd=finding message={} stack={}", native::text(message), stack.word());
        if self.native().is_none_or(|native| native.ask(&request).is_err()) {
            self.print(&request, &format!("rank {}: {message}", self.place.rank));
        }
    }

    /// Prints what Tutti's launcher would make of a request, or else the plain text.
    fn print(&self, request: &str, plain: &str) {
        if !reporter::print(&format!("{request} rank={}\n", self.place.rank)) {
            let _ = std::io::stderr().write_all(format!("tutti: {}\n", reporter::without_places(plain)).as_bytes());
        }
    }

    /// Publishes this process's endpoint address. Under other launchers than Tutti's, every rank must call it.
    pub fn publish_address(&self, address: &[u8]) -> Result {
        match &self.launcher {
            Launcher::Native(native) => native.publish_address(address),
            Launcher::Foreign(foreign) => foreign.publish_address(address),
            Launcher::None(_) => Ok(()),
        }
    }

    /// A rank's endpoint address, or `None` if it has none yet.
    pub fn address_of(&self, rank: u32) -> Result<Option<Vec<u8>>> {
        match &self.launcher {
            Launcher::Native(native) => native.address_of(rank),
            Launcher::Foreign(foreign) => foreign.address_of(rank).map(Some),
            Launcher::None(_) => Err(error!(Rank, "this job has no rank {rank}")),
        }
    }
}

extern "C" fn leave_foreign_launcher() {
    if let Ok(Launch { launcher: Launcher::Foreign(foreign), .. }) = Launch::get() {
        foreign.exit();
    }
}

/// The exit status for an abort's code. A code that is not zero never looks like success.
pub fn abort_status(code: i32) -> u8 {
    (code as u8).max(u8::from(code != 0))
}
