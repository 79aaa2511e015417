//! Running under another launcher: Slurm's, Hydra or Open MPI's.

use std::env;
use std::fs::File;
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU32};

use rustix::fs::{MemfdFlags, memfd_create};
use tutti_base::{JobId, Result, ensure, error};

use crate::launch::Launcher;
use crate::pmi::{Connection, Line, hex};
use crate::pmix::Pmix;
use crate::{Launch, RankMap, sys};

/// A launcher's store of keys and values.
pub(crate) trait Store: Send + Sync {
    /// Publishes a value, and waits until all ranks have done so.
    fn exchange(&self, key: &str, value: &[u8]) -> Result;
    fn get(&self, rank: u32, key: &str) -> Result<Vec<u8>>;
    fn abort(&self, status: u8);
    fn finalize(&self);
}

/// What a launcher says of a rank.
pub(crate) struct Place {
    pub rank: u32,
    pub map: RankMap,
    pub appnum: Option<u32>,
    pub universe_size: Option<u32>,
}

pub(crate) struct Foreign {
    store: Box<dyn Store>,
    pub segment: OwnedFd,
    pub usable_cpus: u32,
    /// How many cards this rank has published. A key can be set only once.
    cards: AtomicU32,
    inside: AtomicBool,
}

fn number(variable: &str) -> Option<u32> {
    env::var(variable).ok()?.parse().ok()
}

impl Foreign {
    pub fn join() -> Result<Option<Launch>> {
        let socket = number("PMI_FD")
            .and_then(|number| sys::adopt(number as i32, |file| file.st_mode & libc::S_IFMT == libc::S_IFSOCK));
        let (store, Place { rank, map, appnum, universe_size }): (Box<dyn Store>, _) = match socket {
            Some(socket) => Pmi::connect(Connection::new(socket)).map(|(it, place)| (Box::new(it) as _, place))?,
            None if env::var_os("PMIX_NAMESPACE").is_some() => {
                Pmix::connect().map(|(it, place)| (Box::new(it) as _, place))?
            }
            None => return refuse_copies().map(|()| None),
        };
        // The first rank of each host lends its memory file to the others, through procfs.
        let shortage = |cause| error!(Other, "cannot open this host's shared memory: {cause}");
        let own = memfd_create("tutti", MemfdFlags::CLOEXEC).map_err(|cause| shortage(std::io::Error::from(cause)))?;
        let offer =
            format!("job={} file=/proc/{}/fd/{}", JobId::random().to_bits(), std::process::id(), own.as_raw_fd());
        store.exchange("tutti-host", offer.as_bytes())?;
        let first = map.ranks_on(map.node_of(rank)).next().unwrap_or(rank);
        let (of_job, of_host) = (Line::new(&store.get(0, "tutti-host")?), Line::new(&store.get(first, "tutti-host")?));
        let segment = File::options().read(true).write(true).open(of_host.text("file").unwrap_or_default());
        let (job, segment) =
            (JobId::from_bits(of_job.number("job").unwrap_or_default()), segment.map_err(shortage)?.into());
        store.exchange("tutti-ready", b"1")?;
        // A launcher that has bound its ranks has given each a share of its own.
        let (allowed, online) = (crate::usable_cpus(), sys::online_cpus());
        let usable_cpus = online.min(allowed.saturating_mul(map.local_size(map.node_of(rank))));
        sys::at_exit(finalize);
        let launcher =
            Launcher::Foreign(Foreign { store, segment, usable_cpus, cards: 0.into(), inside: false.into() });
        Ok(Some(Launch { job, rank, map, appnum, universe_size, program: Default::default(), launcher }))
    }

    pub fn set_inside(&self, inside: bool) {
        self.inside.store(inside, Relaxed);
    }

    pub fn publish_card(&self, card: &[u8]) -> Result {
        if card.is_empty() {
            return Ok(());
        }
        self.store.exchange(&format!("tutti-card{}", self.cards.fetch_add(1, Relaxed) + 1), card)
    }

    pub fn card_of(&self, rank: u32) -> Result<Vec<u8>> {
        self.store.get(rank, &format!("tutti-card{}", self.cards.load(Relaxed)))
    }

    pub fn abort(&self, status: u8) {
        self.store.abort(status);
    }
}

/// MPI may start again, so the launcher hears of the end only at exit. Silence tells it of a missing finalize.
extern "C" fn finalize() {
    if let Ok(Launch { launcher: Launcher::Foreign(foreign), .. }) = Launch::get()
        && !foreign.inside.load(Relaxed)
    {
        foreign.store.finalize();
    }
}

/// Keeps a launcher that offers no way to the other ranks from making many jobs of one.
fn refuse_copies() -> Result {
    let launchers = [
        ("SLURM_STEP_NUM_TASKS", "use `srun --mpi=pmi2`, `srun --mpi=pmix` or Tutti's mpiexec"),
        ("OMPI_COMM_WORLD_SIZE", "use Tutti's mpiexec"),
        ("PMI_SIZE", "use Tutti's mpiexec, or Hydra without -pmi-port"),
    ];
    match launchers.iter().find_map(|(variable, advice)| Some((variable, number(variable).filter(|n| *n > 1)?, advice)))
    {
        Some((variable, size, advice)) => Err(error!(
            Other,
            "this process is one of {size} ({variable}), but its launcher offers neither PMI nor PMIx to find the \
             others; {advice}, or set TUTTI_ALONE=1 to run each as a job of its own"
        )),
        None => Ok(()),
    }
}

/// PMI-1, which Hydra and Slurm's `pmi2` plug-in serve.
struct Pmi {
    connection: Connection,
    space: String,
    rank: u32,
}

impl Pmi {
    fn connect(connection: Connection) -> Result<(Pmi, Place)> {
        let (Some(rank), Some(size)) = (number("PMI_RANK"), number("PMI_SIZE")) else {
            return Err(error!(Other, "the launcher has set PMI_FD, but not PMI_RANK and PMI_SIZE"));
        };
        let mut pmi = Pmi { connection, space: String::new(), rank };
        pmi.ask("cmd=init pmi_version=1 pmi_subversion=1")?;
        pmi.space = pmi.ask("cmd=get_my_kvsname")?.text("kvsname").unwrap_or_default().into();
        let appnum = pmi.ask("cmd=get_appnum")?.number("appnum");
        let universe_size = pmi.ask("cmd=get_universe_size")?.number("size");
        let mapping = pmi.ask(&format!("cmd=get kvsname={} key=PMI_process_mapping", pmi.space)).ok();
        let map = mapping.and_then(|reply| RankMap::parse(reply.text("value")?, size));
        let map = map.or_else(|| RankMap::from_nodes(&Vec::from_iter(0..size))).filter(|_| rank < size);
        let map = map.ok_or_else(|| error!(Other, "the launcher calls this process rank {rank} of {size}"))?;
        Ok((pmi, Place { rank, map, appnum, universe_size }))
    }

    fn ask(&self, line: &str) -> Result<Line> {
        let reply = self.connection.ask(line)?;
        ensure!(reply.succeeded(), Other, "the launcher refused `{line:.60}`");
        Ok(reply)
    }
}

impl Store for Pmi {
    fn exchange(&self, key: &str, value: &[u8]) -> Result {
        self.ask(&format!("cmd=put kvsname={} key={key}-{} value={}", self.space, self.rank, hex(value)))?;
        self.ask("cmd=barrier_in").map(drop)
    }

    fn get(&self, rank: u32, key: &str) -> Result<Vec<u8>> {
        let reply = self.ask(&format!("cmd=get kvsname={} key={key}-{rank}", self.space))?;
        reply.bytes("value").ok_or_else(|| error!(Other, "the launcher has garbled the {key} of rank {rank}"))
    }

    fn abort(&self, status: u8) {
        let _ = self.connection.tell(&format!("cmd=abort exitcode={status}"));
    }

    fn finalize(&self) {
        let _ = self.ask("cmd=finalize");
    }
}
