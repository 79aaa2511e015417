//! Finds the launcher, and agrees with the other ranks on the job's number and on shared memory.

use std::env;
use std::io::Write;
use std::os::fd::{BorrowedFd, OwnedFd};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::time::{Duration, Instant};

use rustix::fs::{FileType, fstat};
use rustix::process::{PTracer, set_ptracer};
use rustix::stdio::{stderr, stdout};
use tutti_base::{JobId, Result, error};

use super::pmi1::Pmi1;
use super::pmix::Pmix;
use super::segment::Offer;
use super::store::{Store, number_in_variable};
use crate::place::Place;
use crate::pmi::Line;
use crate::{cpus, inherited, sys};

/// Under it, each rank proposes a number for the job, and a memory file for its host.
const KEY: &str = "tutti-host";
/// For so long, a rank that aborts waits for the launcher to read its output.
const LAST_WORDS_TIME: Duration = Duration::from_secs(1);

pub(crate) struct Foreign {
    store: Box<dyn Store>,
    pub job: JobId,
    pub segment: OwnedFd,
    pub usable_cpus: u32,
    /// A child that is forked has a copy of all this, and is no rank.
    pid: u32,
    /// How many endpoint addresses this rank has published. Each has a key of its own.
    addresses: AtomicU32,
    is_in_mpi: AtomicBool,
    world_has_ended: AtomicBool,
}

impl Foreign {
    /// `None` if no such launcher has started this process.
    pub fn join() -> Result<Option<(Foreign, Place)>> {
        let (store, place): (Box<dyn Store>, Place) = if let Some(socket) = inherited::pmi_socket() {
            Pmi1::connect(socket).map(|(pmi, place)| (Box::new(pmi) as _, place))?
        } else if env::var_os("PMIX_NAMESPACE").is_some() {
            Pmix::connect().map(|(pmix, place)| (Box::new(pmix) as _, place))?
        } else {
            refuse_separate_copies()?;
            return Ok(None);
        };
        let (job, segment) = meet(&*store, &place).inspect_err(|error| {
            // The others wait for this rank, and the launcher may kill it before its caller has said why.
            let report = format!("tutti: rank {} cannot join the job: {}\n", place.rank, error.message());
            let _ = std::io::stderr().write_all(report.as_bytes());
            abort(&*store, 1);
        })?;
        let local_size = place.map.local_size(place.map.node_of(place.rank));
        if local_size > 1 {
            // Yama lets only ancestors copy from a process, and the ranks' common ancestor is not known here. This goes
            // back to Linux's usual rule, which lets the same user. It fails without Yama, where it is not needed.
            let _ = set_ptracer(PTracer::Any);
        }
        let foreign = Foreign {
            store,
            job,
            segment,
            // A launcher that has bound its ranks has given each a share of its own.
            usable_cpus: cpus::usable_cpus().saturating_mul(local_size).min(sys::online_cpus()),
            pid: std::process::id(),
            addresses: AtomicU32::new(0),
            is_in_mpi: AtomicBool::new(false),
            world_has_ended: AtomicBool::new(false),
        };
        Ok(Some((foreign, place)))
    }

    pub fn enter(&self) {
        self.is_in_mpi.store(true, Relaxed);
    }

    pub fn end_world(&self) {
        self.world_has_ended.store(true, Relaxed);
    }

    /// After `MPI_Finalize`, a process may end by `_exit` or `exec`, so the launcher hears of it now. It does not if a
    /// later session would need the store for its addresses, and could not have it.
    pub fn leave(&self) {
        self.is_in_mpi.store(false, Relaxed);
        if self.world_has_ended.load(Relaxed) && (self.store.can_reconnect() || self.addresses.load(Relaxed) == 0) {
            self.store.finalize();
        }
    }

    /// An empty one would withdraw the last, which such a store cannot do.
    pub fn publish_address(&self, address: &[u8]) -> Result {
        if address.is_empty() {
            return Ok(());
        }
        self.store.exchange(&address_key(self.addresses.fetch_add(1, Relaxed) + 1), address)
    }

    pub fn address_of(&self, rank: u32) -> Result<Vec<u8>> {
        self.store.get(rank, &address_key(self.addresses.load(Relaxed)))
    }

    pub fn abort(&self, status: u8) {
        abort(&*self.store, status);
    }

    /// Silence tells the launcher of a missing finalize.
    pub fn exit(&self) {
        if !self.is_in_mpi.load(Relaxed) && self.pid == std::process::id() {
            self.store.finalize();
        }
    }
}

/// Hydra drops what it has not yet read of a rank's output, and that has the reason.
fn abort(store: &dyn Store, status: u8) {
    let is_unread = |stream: BorrowedFd| {
        fstat(stream).is_ok_and(|file| FileType::from_raw_mode(file.st_mode) == FileType::Fifo)
            && rustix::io::ioctl_fionread(stream).is_ok_and(|bytes| bytes > 0)
    };
    let began = Instant::now();
    while (is_unread(stdout()) || is_unread(stderr())) && began.elapsed() < LAST_WORDS_TIME {
        std::thread::sleep(Duration::from_millis(1));
    }
    store.abort(status);
}

/// Gives the job's number, which is that of rank 0, and the host's shared memory.
fn meet(store: &dyn Store, place: &Place) -> Result<(JobId, OwnedFd)> {
    let offer = Offer::new()?;
    store.exchange(KEY, format!("job={} {}", JobId::random().to_bits(), offer.describe()?).as_bytes())?;
    let job = Line::new(&store.get(0, KEY)?).number("job").unwrap_or_default();
    Ok((JobId::from_bits(job), offer.settle(store, KEY, place)?))
}

fn address_key(number: u32) -> String {
    format!("tutti-address{number}")
}

/// Keeps a launcher that offers no way to the other ranks from making many jobs of one.
fn refuse_separate_copies() -> Result {
    // Each variable, with the least value that shows that there are other ranks.
    for (variable, least, advice) in [
        ("SLURM_STEP_NUM_TASKS", 2, "use `srun --mpi=pmi2`, `srun --mpi=pmix` or Tutti's mpiexec"),
        ("OMPI_COMM_WORLD_SIZE", 2, "use Tutti's mpiexec"),
        ("PMI_SIZE", 2, "use Tutti's mpiexec, or Hydra without -pmi-port"),
        ("FLUX_JOB_SIZE", 2, "use `flux run -o pmi=simple`"),
        ("PALS_LOCAL_SIZE", 2, "use Tutti's mpiexec, or that of PALS with --pmi=pmix"),
        ("PALS_RANKID", 1, "use Tutti's mpiexec, or that of PALS with --pmi=pmix"),
        ("ALPS_APP_PE", 1, "use Tutti's mpiexec"),
    ] {
        if let Some(value) = number_in_variable(variable).filter(|value| *value >= least) {
            return Err(error!(
                Other,
                "this process is one of several ({variable}={value}), but its launcher offers neither PMI nor PMIx to \
                 find the others; {advice}, or set TUTTI_ALONE=1 to run each as a job of its own"
            ));
        }
    }
    Ok(())
}
