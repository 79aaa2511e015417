//! What a process has while MPI runs. `MPI_Init` and each session share one, and a later one can start anew.

use std::pin::pin;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError};
use std::thread;

use tutti_base::{Result, error};
use tutti_boot::{CrashWatch, Launch};
use tutti_coll::{ProcessContext, poll_once};
use tutti_engine::{Config, Engine, Group, Leftovers, Medium};
use tutti_mem::SpareScratch;
use tutti_settings::Settings;
use tutti_shm::{Heap, Segment};
use tutti_sys::Lock;

use crate::Waiter;
use crate::directory::Addresses;
use crate::dynamic_state::Dynamic;
use crate::faults::Faults;
use crate::polling_thread::{PollingThread, PollingThreadSlot};
use crate::porters::Porters;
use crate::progress_thread::ProgressThread;
use crate::tasks::Tasks;
use crate::watch::{Stalled, Watch, balance};

/// A runtime with the number of its users.
type Running = (Arc<Runtime>, usize);

/// What runs now, and what the last runtime left.
pub(crate) type Process = Mutex<(Option<Running>, Leftovers)>;

static PROCESS: Process = Mutex::new((None, Leftovers { messages: Vec::new(), fabric: None }));

pub struct Runtime {
    /// What ends with the last user, even if communicators are left.
    services: Lock<Option<Services>>,
    pub(crate) dynamic: Dynamic,
    pub(crate) tasks: Arc<Tasks>,
    pub(crate) faults: Arc<Faults>,
    pub(crate) addresses: Arc<Addresses>,
    pub(crate) watch: Watch,
    pub(crate) world_has_ended: AtomicBool,
    slot: &'static Process,
    polling_thread: PollingThreadSlot,
    pub porters: Arc<Porters>,
    pub process: Arc<ProcessContext>,
    pub launch: &'static Launch,
}

struct Services {
    _progress_thread: Option<ProgressThread>,
    _crash_watch: Option<CrashWatch>,
    _spare_scratch: SpareScratch,
}

impl Runtime {
    /// Starts MPI, or joins those who have. Each call needs one [`Runtime::release`].
    pub fn acquire(settings: impl FnOnce() -> Result<Settings>, threaded: bool) -> Result<Arc<Runtime>> {
        Runtime::acquire_in(&PROCESS, Launch::get()?, settings, threaded)
    }

    pub(crate) fn acquire_in(
        process: &'static Process,
        launch: &'static Launch,
        settings: impl FnOnce() -> Result<Settings>,
        threaded: bool,
    ) -> Result<Arc<Runtime>> {
        let (running, leftovers) = &mut *process.lock().unwrap_or_else(PoisonError::into_inner);
        let (runtime, users) = match running {
            Some(running) => running,
            None => running.insert((Runtime::start(process, launch, settings()?, std::mem::take(leftovers))?, 0)),
        };
        *users += 1;
        runtime.watch.threaded.fetch_or(threaded, Relaxed);
        Ok(runtime.clone())
    }

    fn start(
        process: &'static Process,
        launch: &'static Launch,
        settings: Settings,
        leftovers: Leftovers,
    ) -> Result<Arc<Runtime>> {
        let (map, rank) = (launch.map(), launch.rank());
        let local_size = map.local_size(map.node_of(rank));
        let segment = Segment::open(launch.segment()?, local_size);
        let segment = segment.map_err(|cause| error!(NoMem, "cannot map this host's shared memory: {cause}"))?;
        let station = segment.station(map.local_index(rank));
        if let Some(native) = launch.native() {
            tutti_shm::allow_peer_copies(native.agent_pid);
        }
        let shares_memory = settings.btl.allows("sm");
        let needs_network = map.nodes() > 1 || !shares_memory && map.size() > 1;
        let medium = needs_network.then(|| medium(&settings)).transpose()?;
        let faults = Arc::new(Faults::new(segment.deaths()));
        let (contacts, crowded) = (Lock::default(), local_size > launch.usable_cpus());
        let addresses =
            Addresses { launch, segment: segment.clone(), shares_memory, medium, contacts, faults: faults.clone() };
        let addresses = Arc::new(addresses);
        // A memory checker cannot see a peer's writes, and a dead peer would never finish its share.
        let is_checked = std::env::var("LD_PRELOAD").is_ok_and(|libraries| libraries.contains("vgpreload"));
        let shares_copies = !crowded && !is_checked && !settings.mpi_ft_enable;
        let heap = Arc::new(Heap::new(segment.clone(), station.clone()));
        let (me, directory) = (launch.job().process(rank), addresses.clone());
        let config = Config { me, job_size: map.size(), station, heap, directory, settings, crowded, shares_copies };
        let engine = Engine::new(config, leftovers.messages);
        launch.enter();
        if crowded {
            // The kernel is slow to even out processes that keep yielding. Neighbours should run at the same time.
            tutti_boot::start_on_cpu(map.local_index(rank) as usize);
        }
        match medium {
            Some(Medium::Tcp) => launch.publish_address(engine.listen()?.to_string().as_bytes())?,
            Some(Medium::Fabric) => launch.publish_address(&engine.open_fabric(leftovers.fabric)?)?,
            None => {}
        }
        let (site, tasks) = (Arc::new(ProcessContext::new(engine, segment, map.clone())), Arc::<Tasks>::default());
        let thread =
            site.settings().btl_tcp_progress_thread.then(|| ProgressThread::start(site.clone(), tasks.clone()));
        let services = Services {
            _progress_thread: thread.transpose()?,
            _crash_watch: launch.native().map(CrashWatch::start),
            _spare_scratch: SpareScratch::keep(),
        };
        let (services, (dynamic, watch, world_has_ended)) = (Lock::new(Some(services)), Default::default());
        Ok(Arc::new(Runtime {
            services,
            dynamic,
            tasks,
            faults,
            addresses,
            watch,
            world_has_ended,
            slot: process,
            polling_thread: PollingThreadSlot::default(),
            porters: Arc::default(),
            process: site,
            launch,
        }))
    }

    /// Ends one use, and with the last one, MPI. `before_end` runs just before that, and
    /// drops what the program has left behind.
    pub fn release(self: Arc<Runtime>, before_end: impl FnOnce(&Runtime)) {
        self.drain();
        let (running, leftovers) = &mut *self.slot.lock().unwrap_or_else(PoisonError::into_inner);
        running.iter_mut().for_each(|(_, users)| *users -= 1);
        if running.take_if(|(_, users)| *users == 0).is_none() {
            return;
        }
        before_end(&self);
        self.services.lock().iter_mut().for_each(|services| services._progress_thread = None);
        self.polling_thread.stop();
        self.tasks.abandon_all();
        self.drain();
        if self.addresses.medium == Some(Medium::Tcp) {
            let _ = self.launch.publish_address(&[]); // a launcher that is gone has nobody to mislead
        }
        // No bell rings when a peer acknowledges, so a wait here would oversleep.
        while !self.engine().hang_up() {
            self.engine().progress();
            self.faults.update(self.engine());
            thread::sleep(std::time::Duration::from_micros(100));
        }
        let balance = balance(self.engine().statistics());
        *leftovers = self.engine().take_leftovers();
        leftovers.fabric.take_if(|_| self.world_has_ended.load(Relaxed));
        self.dynamic.close();
        *self.services.lock() = None;
        self.launch.leave(balance);
    }

    /// While the result lives, tasks advance even if the program makes no call.
    pub fn poll_in_background(&self) -> Result<Arc<PollingThread>> {
        self.polling_thread.get_or_start(&self.process, &self.tasks)
    }

    /// Waits until no peer needs this process to finish a transfer.
    pub fn drain(&self) {
        let describe = || "until its last messages are received, which need matching receives".into();
        self.wait(describe, || self.engine().is_quiet().then_some(()));
    }

    #[inline(always)]
    pub fn engine(&self) -> &Engine {
        &self.process.engine
    }

    /// From now on, a wait is no deadlock while the program has a thread that is outside MPI.
    pub fn expect_other_threads(&self) {
        self.watch.threaded.store(true, Relaxed);
    }

    /// Under `--check`: how often the launcher has found the job stuck, and has let standard sends go.
    pub fn releases(&self) -> u64 {
        self.watch.releases.load(Relaxed)
    }

    /// Receives a message into nothing, which frees its sender.
    pub fn discard(&self, message: tutti_engine::Message) {
        self.engine().detach(self.engine().receive_message(message, tutti_datatype::Buffer::EMPTY));
    }

    /// All processes of this job.
    pub fn job_group(&self) -> Group {
        Group::consecutive(self.launch.job().process(0), self.launch.size())
    }

    pub fn own_group(&self) -> Group {
        Group::consecutive(self.process.me(), 1)
    }

    /// Advances everything once, for a call that must not wait.
    #[inline]
    pub fn progress(&self) {
        self.engine().progress();
        self.background();
    }

    /// Follows a test that found nothing.
    #[inline]
    pub fn idle(&self) {
        if self.engine().count_idle_test() {
            self.engine().make_way();
        }
        self.background();
    }

    #[inline]
    fn background(&self) {
        self.tasks.advance(self.engine(), true);
        self.porters.answer(self.engine());
        self.faults.update(self.engine());
    }

    /// Polls until there is a result, and meanwhile advances everything else. `describe` says what the wait is for,
    /// in words that follow the name of the call.
    #[inline(always)]
    pub fn wait<T>(&self, describe: impl Fn() -> String, mut poll: impl FnMut() -> Option<T>) -> T {
        let (mut waiter, mut stalled, mut moves) = (Waiter::new(self.engine()), None, None);
        loop {
            if let Some(result) = poll() {
                return result;
            }
            if self.tasks.any() {
                self.follow_moves(&mut moves);
            }
            waiter.pause(|| self.background(), &mut |stall| self.report(&mut stalled, stall, &describe()));
        }
    }

    /// What a poll has taken in may be for a task. Where polls are system calls, the next sweep would be long in coming.
    #[inline(never)]
    fn follow_moves(&self, seen: &mut Option<u64>) {
        let moves = self.engine().moves();
        if seen.replace(moves) != Some(moves) {
            self.tasks.advance(self.engine(), true);
        }
    }

    #[cold]
    fn report<'a>(&'a self, stalled: &mut Option<Box<Stalled<'a>>>, stall: tutti_engine::Stall, text: &str) {
        if let Some(launcher) = self.launch.native() {
            let stalled = stalled.get_or_insert_with(|| Box::new(Stalled::new(&self.watch, launcher)));
            let progress_threads = usize::from(self.process.settings().btl_tcp_progress_thread);
            let own_threads = progress_threads + usize::from(self.polling_thread.is_running());
            stalled.report(stall, self.engine(), own_threads, self.tasks.is_any_running(), text);
        }
    }

    pub fn block_on<T>(&self, text: &str, future: impl Future<Output = T>) -> T {
        let mut future = pin!(future);
        self.wait(|| text.into(), || poll_once(future.as_mut()))
    }
}

/// libfabric is chosen when it is named, or when there is hardware that only it can use.
fn medium(settings: &Settings) -> Result<Medium> {
    let btl = &settings.btl;
    let wants_fabric =
        btl.requests("ofi") && !btl.allows("tcp") || btl.allows("ofi") && tutti_engine::has_fabric_hardware();
    match (wants_fabric, btl.allows("tcp")) {
        (true, _) => Ok(Medium::Fabric),
        (false, true) => Ok(Medium::Tcp),
        (false, false) => Err(error!(Other, "the setting btl allows no way to the other ranks; add sm, tcp or ofi")),
    }
}
