//! Finds the launcher, and agrees with the other ranks on the job's number and on shared memory.

use std::fs::File;
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::{env, io};

use rustix::fs::{MemfdFlags, memfd_create};
use tutti_base::{JobId, Result, error};

use super::pmi1::Pmi1;
use super::pmix::Pmix;
use super::store::{Store, number_in_variable};
use crate::place::Place;
use crate::pmi::Line;
use crate::{cpus, inherited, sys};

pub(crate) struct Foreign {
    store: Box<dyn Store>,
    pub job: JobId,
    pub segment: OwnedFd,
    pub usable_cpus: u32,
    /// How many endpoint addresses this rank has published. Each has a key of its own.
    addresses: AtomicU32,
    is_in_mpi: AtomicBool,
}

impl Foreign {
    /// `None` if no such launcher has started this process.
    pub fn join() -> Result<Option<(Foreign, Place)>> {
        if let Some(socket) = inherited::pmi_socket() {
            let (pmi, place) = Pmi1::connect(socket)?;
            Ok(Some((Foreign::over(Box::new(pmi), &place)?, place)))
        } else if env::var_os("PMIX_NAMESPACE").is_some() {
            let (pmix, place) = Pmix::connect()?;
            Ok(Some((Foreign::over(Box::new(pmix), &place)?, place)))
        } else {
            refuse_separate_copies()?;
            Ok(None)
        }
    }

    /// Rank 0 names the job. The first rank of each host exports its memory file to the others, through procfs.
    fn over(store: Box<dyn Store>, place: &Place) -> Result<Foreign> {
        let shortage = |cause: io::Error| error!(Other, "cannot open this host's shared memory: {cause}");
        let own_file = memfd_create("tutti", MemfdFlags::CLOEXEC).map_err(|cause| shortage(cause.into()))?;
        let own_path = format!("/proc/{}/fd/{}", std::process::id(), own_file.as_raw_fd());
        store.exchange("tutti-host", format!("job={} file={own_path}", JobId::random().to_bits()).as_bytes())?;

        let node = place.map.node_of(place.rank);
        let first_of_host = place.map.ranks_on(node).next().unwrap_or(place.rank);
        let job = Line::new(&store.get(0, "tutti-host")?).number("job").unwrap_or_default();
        let of_host = Line::new(&store.get(first_of_host, "tutti-host")?);
        let path = of_host.text("file").unwrap_or_default();
        let segment = File::options().read(true).write(true).open(path).map_err(shortage)?;
        // The exporter keeps its file open until then.
        store.exchange("tutti-ready", b"1")?;

        // A launcher that has bound its ranks has given each a share of its own.
        let shares = cpus::usable_cpus().saturating_mul(place.map.local_size(node));
        Ok(Foreign {
            store,
            job: JobId::from_bits(job),
            segment: segment.into(),
            usable_cpus: shares.min(sys::online_cpus()),
            addresses: AtomicU32::new(0),
            is_in_mpi: AtomicBool::new(false),
        })
    }

    pub fn set_in_mpi(&self, is_in_mpi: bool) {
        self.is_in_mpi.store(is_in_mpi, Relaxed);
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
        self.store.abort(status);
    }

    /// MPI may start again, so the launcher hears of the end only at exit. Silence tells it of a missing finalize.
    pub fn exit(&self) {
        if !self.is_in_mpi.load(Relaxed) {
            self.store.finalize();
        }
    }
}

fn address_key(number: u32) -> String {
    format!("tutti-address{number}")
}

/// Keeps a launcher that offers no way to the other ranks from making many jobs of one.
fn refuse_separate_copies() -> Result {
    for (variable, advice) in [
        ("SLURM_STEP_NUM_TASKS", "use `srun --mpi=pmi2`, `srun --mpi=pmix` or Tutti's mpiexec"),
        ("OMPI_COMM_WORLD_SIZE", "use Tutti's mpiexec"),
        ("PMI_SIZE", "use Tutti's mpiexec, or Hydra without -pmi-port"),
    ] {
        if let Some(size @ 2..) = number_in_variable(variable) {
            return Err(error!(
                Other,
                "this process is one of {size} ({variable}), but its launcher offers neither PMI nor PMIx to find the \
                 others; {advice}, or set TUTTI_ALONE=1 to run each as a job of its own"
            ));
        }
    }
    Ok(())
}
