//! What a process has while MPI runs. `MPI_Init` and each session share one, and a later one can start anew.

use std::pin::pin;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;
use std::{mem, thread};

use tutti_base::{Instrument, Result};
use tutti_boot::stack::{Backtrace, ScriptThread, watch_interpreter};
use tutti_boot::{CrashWatch, Launch, Native};
use tutti_coll::ProcessContext;
use tutti_datatype::Buffer;
use tutti_engine::{Channel, Engine, Group, Message, Stall, poll_once};
use tutti_mem::SpareScratch;
use tutti_settings::Settings;
use tutti_sys::Lock;
use tutti_vendor::gpu;

use crate::check_state::CheckState;
use crate::directory::{Directory, Unmatched};
use crate::dynamic_state::Dynamic;
use crate::environment::Waiter;
use crate::faults::Faults;
use crate::hooks::ProgressHooks;
use crate::idle_tests::{self, IdleTests};
use crate::polling_thread::{Polled, PollingGuard, PollingThread};
use crate::profile;
use crate::progress_thread::ProgressThread;
use crate::resolver::Resolver;
use crate::startup::{start_engine, start_gpu_support};
use crate::tasks::Tasks;
use crate::tickets::Tickets;
use crate::watch::{Releases, Situation, Stalled, Watch};

/// No doorbell rings when a peer acknowledges a close, so that is polled for.
const CLOSING_PAUSE: Duration = Duration::from_micros(100);

/// A report lists so many of the messages that have no receive.
const MAX_UNMATCHED: usize = 3;

/// What a process keeps from one runtime to the next.
#[derive(Default)]
pub(crate) struct ProcessState {
    pub(crate) runtime: Option<Arc<Runtime>>,
    users: usize,
    /// Those that came while the last one was ending.
    pub(crate) leftovers: Vec<Message>,
}

static PROCESS: Mutex<ProcessState> = Mutex::new(ProcessState { runtime: None, users: 0, leftovers: Vec::new() });

pub struct Runtime {
    /// What ends with the last user, even if communicators are left.
    services: Lock<Option<Services>>,
    pub(crate) dynamic: Dynamic,
    pub(crate) tasks: Arc<Tasks>,
    pub(crate) faults: Arc<Faults>,
    pub(crate) resolver: Arc<Resolver>,
    pub(crate) watch: Watch,
    pub(crate) allows_unreceived_sends: AtomicBool,
    pub(crate) directory: Directory,
    pub(crate) check: CheckState,
    pub(crate) tickets: Tickets,
    idle_tests: IdleTests,
    state: &'static Mutex<ProcessState>,
    polling_thread: PollingThread,
    pub hooks: Arc<ProgressHooks>,
    pub process: Arc<ProcessContext>,
    pub launch: &'static Launch,
}

struct Services {
    progress_thread: Option<ProgressThread>,
    _crash_watch: Option<CrashWatch>,
    script_thread: Option<ScriptThread>,
    _spare_scratch: SpareScratch,
    _gpus: Option<gpu::Support>,
}

/// Starting and ending.
impl Runtime {
    /// Starts MPI, or joins those who have. Each call needs one [`Runtime::release`].
    pub fn acquire(settings: impl FnOnce() -> Result<Settings>, threaded: bool) -> Result<Arc<Runtime>> {
        Runtime::acquire_in(&PROCESS, Launch::get()?, settings, threaded)
    }

    pub(crate) fn acquire_in(
        state: &'static Mutex<ProcessState>,
        launch: &'static Launch,
        settings: impl FnOnce() -> Result<Settings>,
        threaded: bool,
    ) -> Result<Arc<Runtime>> {
        let mut locked = state.lock().unwrap_or_else(PoisonError::into_inner);
        let runtime = match &locked.runtime {
            Some(runtime) => runtime.clone(),
            None => Runtime::start(state, launch, settings()?, mem::take(&mut locked.leftovers))?,
        };
        locked.runtime = Some(runtime.clone());
        locked.users += 1;
        runtime.watch.threaded.fetch_or(threaded, Relaxed);
        Ok(runtime)
    }

    fn start(
        state: &'static Mutex<ProcessState>,
        launch: &'static Launch,
        settings: Settings,
        leftovers: Vec<Message>,
    ) -> Result<Arc<Runtime>> {
        let (process, resolver) = start_engine(launch, settings, leftovers)?;
        let process = Arc::new(process);
        Runtime::start_instruments(launch, process.settings())?;
        let tasks = Arc::<Tasks>::default();
        let wants_thread = process.settings().btl_tcp_progress_thread;
        let is_checked = process.settings().mpi_check;
        if launch.native().is_some() || launch.is_foreign() || is_checked || process.settings().mpi_profile {
            watch_interpreter();
        }
        process.engine.make_way_at_next_test();
        if process.settings().mpi_profile {
            resolver.faults.ask_for_looks();
            profile::start(launch, process.settings());
        }
        let services = Services {
            progress_thread: wants_thread.then(|| ProgressThread::start(process.clone(), tasks.clone())).transpose()?,
            _crash_watch: CrashWatch::start(launch),
            script_thread: launch.native().and_then(Native::serve_script_stacks),
            _spare_scratch: SpareScratch::keep(),
            _gpus: start_gpu_support(process.settings()),
        };
        Ok(Arc::new(Runtime {
            services: Lock::new(Some(services)),
            dynamic: Dynamic::default(),
            tasks,
            faults: resolver.faults.clone(),
            resolver,
            watch: Watch::default(),
            allows_unreceived_sends: false.into(),
            directory: Directory::new(launch.job(), launch.native().is_some(), is_checked),
            check: CheckState::new(process.settings()),
            tickets: Tickets::default(),
            idle_tests: IdleTests::default(),
            state,
            polling_thread: PollingThread::default(),
            hooks: Arc::default(),
            process,
            launch,
        }))
    }

    /// Ends one use, and with the last one, MPI. `before_end` runs just before that, and drops what the program has
    /// left behind.
    pub fn release(self: Arc<Runtime>, before_end: impl FnOnce(&Runtime)) {
        if Instrument::any_is_on() && self.has_one_user() {
            self.end_journal();
            if Instrument::Check.is_on() {
                self.settle_check();
                // The others may be for a session that this process is yet to start.
                self.report_unreceived(|context| self.directory.knows(context));
            }
        }
        self.drain();
        let mut state = self.state.lock().unwrap_or_else(PoisonError::into_inner);
        state.users -= 1;
        if state.users == 0 {
            state.runtime = None;
            profile::finish_alone(self.launch, self.process.settings());
            before_end(&self);
            Instrument::Check.switch(false);
            state.leftovers = self.end();
        }
    }

    /// The runtime of this process, under `--record`, `--replay` or `--shuffle`.
    #[inline]
    pub fn if_journaled() -> Option<Arc<Runtime>> {
        if Instrument::Journal.is_on() {
            PROCESS.lock().unwrap_or_else(PoisonError::into_inner).runtime.clone()
        } else {
            None
        }
    }

    pub(crate) fn has_one_user(&self) -> bool {
        self.state.lock().unwrap_or_else(PoisonError::into_inner).users == 1
    }

    fn end(&self) -> Vec<Message> {
        let engine = self.engine();
        if let Some(services) = &mut *self.services.lock() {
            services.progress_thread = None;
        }
        self.polling_thread.stop();
        self.tasks.abandon_all();
        self.drain();
        if self.resolver.network.is_some() {
            let _ = self.launch.publish_address(&[]); // a launcher that is gone has nobody to mislead
        }
        while !engine.close() {
            engine.progress();
            self.faults.update(engine);
            thread::sleep(CLOSING_PAUSE);
        }
        let balance = engine.statistics().balance();
        let leftovers = engine.take_leftovers();
        self.dynamic.close();
        *self.services.lock() = None;
        self.launch.leave(balance);
        leftovers
    }

    /// Waits until no peer needs this process to finish a transfer.
    pub fn drain(&self) {
        let describe = || "until its last messages are received, which need matching receives".into();
        self.wait(describe, || self.engine().is_quiet().then_some(()));
    }
}

impl Runtime {
    #[inline(always)]
    pub fn engine(&self) -> &Engine {
        &self.process.engine
    }

    /// While the result lives, tasks and hooks advance even if the program makes no call.
    pub fn poll_in_background(&self) -> Result<PollingGuard> {
        let polled = || Polled { process: self.process.clone(), tasks: self.tasks.clone(), hooks: self.hooks.clone() };
        self.polling_thread.require(polled)
    }

    /// From now on, a wait is no deadlock while the program has a thread that is outside MPI.
    pub fn expect_other_threads(&self) {
        self.watch.threaded.store(true, Relaxed);
    }

    /// Has [`World::finish`](crate::World::finish) meet the other ranks although sends are under way. The caller aborts
    /// those afterwards.
    pub fn allow_unreceived_sends(&self) {
        self.allows_unreceived_sends.store(true, Relaxed);
    }

    /// Has [`World::finish`](crate::World::finish) fail if the other ranks will never come. A process that is on its way
    /// out with an error can then print that.
    pub fn leave_on_deadlock(&self) {
        self.watch.would_leave.store(true, Relaxed);
    }

    /// How often the launcher has found the job stuck, and has let those waits go that can end by themselves.
    pub fn releases(&self) -> Releases {
        *self.watch.releases.lock()
    }

    /// The oldest messages of the program's that no receive has taken, up to `most` of each lane.
    pub fn unmatched(&self, most: usize) -> Vec<Unmatched> {
        let messages = self.engine().unexpected(Channel::User, most);
        messages.into_iter().filter_map(|(context, outcome)| self.directory.explain(context, outcome)).collect()
    }

    /// Receives a message into nothing, which frees its sender.
    pub fn discard(&self, message: Message) {
        self.engine().detach(self.engine().receive_message(message, Buffer::EMPTY));
    }

    /// All processes of this job.
    pub fn job_group(&self) -> Group {
        Group::consecutive(self.launch.job().process(0), self.launch.size())
    }

    pub fn own_group(&self) -> Group {
        Group::consecutive(self.process.me(), 1)
    }
}

/// Progress.
impl Runtime {
    /// Advances everything once, for a call that must not wait.
    #[inline]
    pub fn progress(&self) {
        self.engine().progress();
        self.background();
    }

    /// Follows a call in which the program may be waiting, though it need not be.
    #[inline]
    pub fn idle(&self) {
        self.idle_and(|| ());
    }

    /// Follows a test that found nothing. `describe` is as for [`Runtime::wait`].
    #[inline]
    pub fn test_failed(&self, describe: impl Fn() -> String) {
        self.idle_and(|| {
            if let Some(report) = self.idle_tests.look(self.engine()) {
                self.report_polling(report, &describe());
            }
        });
    }

    #[inline]
    fn idle_and(&self, now_and_then: impl FnOnce()) {
        if self.engine().count_idle_test() {
            self.engine().make_way();
            now_and_then();
        } else if self.tasks.any() {
            self.engine().progress();
        }
        self.background();
    }

    #[inline]
    fn background(&self) {
        self.tasks.advance(self.engine(), true);
        self.hooks.run(self.engine());
        self.faults.update(self.engine());
    }

    /// Polls until there is a result, and meanwhile advances everything else. `describe` says what the wait is for,
    /// in words that follow the name of the call.
    #[inline(always)]
    pub fn wait<T>(&self, describe: impl Fn() -> String, mut poll: impl FnMut() -> Option<T>) -> T {
        let mut waiter = Waiter::new(self.engine());
        let mut stalled = None;
        let mut seen_moves = None;
        loop {
            if let Some(result) = poll() {
                return result;
            }
            if self.tasks.any_woken() {
                self.follow_moves(&mut seen_moves);
            }
            self.hooks.run(self.engine());
            waiter.pause(|| self.background(), &mut |stall| self.report(&mut stalled, stall, describe()));
        }
    }

    pub fn block_on<T>(&self, text: &str, future: impl Future<Output = T>) -> T {
        let mut future = pin!(future);
        self.wait(|| text.into(), || poll_once(future.as_mut()))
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
    fn report<'a>(&'a self, stalled: &mut Option<Box<Stalled<'a>>>, stall: Stall, text: String) {
        let Some(launcher) = self.launch.native() else { return };
        let stalled = stalled.get_or_insert_with(|| Box::new(Stalled::new(&self.watch, launcher)));
        let progress_threads = usize::from(self.process.settings().btl_tcp_progress_thread);
        let has_script_thread = self.services.lock().as_ref().is_some_and(|services| services.script_thread.is_some());
        let situation = Situation {
            own_threads: progress_threads
                + usize::from(self.polling_thread.is_running())
                + usize::from(has_script_thread),
            is_working: self.tasks.is_any_running(),
            text,
            unmatched: self.describe_unmatched(),
        };
        stalled.report(stall, self.engine(), situation);
    }

    #[cold]
    fn report_polling(&self, report: idle_tests::Report, text: &str) {
        let Some(launcher) = self.launch.native() else { return };
        let stack = Backtrace::of_call().locate();
        launcher.report_polling(report.moves, report.holds, text, &self.describe_unmatched(), &stack);
    }

    fn describe_unmatched(&self) -> String {
        let messages = self.unmatched(MAX_UNMATCHED + 1);
        let mut lines = String::new();
        for Unmatched { outcome, sender, place, .. } in messages.iter().take(MAX_UNMATCHED) {
            lines += &format!("a message from {sender} is here, with tag {}{place}\n", outcome.tag);
        }
        if messages.len() > MAX_UNMATCHED {
            lines += "more messages are here\n";
        }
        lines
    }
}
