//! The record of this process, as each thread writes or repeats its part.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::io::Write;
use std::sync::OnceLock;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::FxHashMap;
use tutti_sys::Lock;

use crate::event::{Call, Ending, Event, Ticket};
use crate::writer::{Recorder, Stream};
use crate::{reader, thread_numbers};

/// The number of the thread that has started MPI.
const MAIN_THREAD: u32 = 0;

static JOURNAL: OnceLock<Journal> = OnceLock::new();
static NO_IDLE_TESTS: AtomicU64 = AtomicU64::new(0);

thread_local! {
    /// A test may find nothing, and then counts itself here, unless this is 0. A replay starts it below that.
    static IDLE_TESTS: Cell<&'static AtomicU64> = Cell::new(&NO_IDLE_TESTS); // as `const`, Rust 1.89 refuses it
    static IS_MAIN: Cell<bool> = const { Cell::new(false) };
    static THREAD: RefCell<Option<Thread>> = const { RefCell::new(None) };
}

struct Journal {
    rank: u32,
    mode: Mode,
}

enum Mode {
    Record(Recorder),
    Replay { scripts: Lock<FxHashMap<u32, Script>>, endings: FxHashMap<Ticket, Ending>, has_ended: bool },
}

struct Thread {
    number: u32,
    /// How many receives it has posted: from one source, and from any.
    receives: [u64; 2],
    /// The last reading of the clock that the program has got.
    clock: u64,
    part: Part,
}

enum Part {
    Recording(Stream),
    Replaying(Script),
    /// The record is over.
    Free,
}

#[derive(Default)]
struct Script {
    /// Only `Idle` and `Outcome`.
    events: VecDeque<Event>,
    outcomes_given: u64,
    clock_steps: VecDeque<u64>,
    /// From the real clock to the recorded one.
    clock_offset: u64,
}

/// What a replay has for a call.
pub enum Next {
    Idle,
    Outcome(Vec<u32>),
    /// Timing decides.
    Free,
    /// The call is not the record's, which this text explains.
    Departure(String),
}

pub fn start_recording(path: &str, job: u64, rank: u32, ranks: u32) -> Result<(), String> {
    start(rank, || {
        Recorder::open(path, job, rank, ranks)
            .map(Mode::Record)
            .map_err(|cause| format!("cannot write the record {path}: {cause}"))
    })
}

pub fn start_replay(path: &str, rank: u32, ranks: u32) -> Result<(), String> {
    start(rank, || {
        let mut scripts: FxHashMap<u32, Script> = FxHashMap::default();
        let mut endings = FxHashMap::default();
        let mut has_ended = false;
        for (thread, events) in reader::read(path, rank, ranks)? {
            has_ended |= reader::has_ended(&events);
            let script = scripts.entry(thread).or_default();
            for event in events {
                match event {
                    Event::Ended(ticket, ending) => drop(endings.insert(ticket, ending)),
                    Event::Clock(step) => script.clock_steps.push_back(step),
                    event => script.events.push_back(event),
                }
            }
        }
        Ok(Mode::Replay { scripts: Lock::new(scripts), endings, has_ended })
    })
}

/// A process that starts MPI again goes on in its journal.
fn start(rank: u32, open: impl FnOnce() -> Result<Mode, String>) -> Result<(), String> {
    if JOURNAL.get().is_none() {
        let mode = open()?;
        JOURNAL.get_or_init(|| Journal { rank, mode });
        IS_MAIN.set(true);
        with_thread(|_, _| ());
    }
    Ok(())
}

pub fn is_replaying() -> bool {
    matches!(JOURNAL.get(), Some(Journal { mode: Mode::Replay { .. }, .. }))
}

/// Counts a test that finds nothing, and says whether it may. If not, the caller must ask for the [`next`] outcome.
#[inline]
pub fn pass_idle_test() -> bool {
    let counter = IDLE_TESTS.get();
    let count = counter.load(Relaxed);
    if count != 0 {
        counter.store(count.wrapping_add(1), Relaxed);
    }
    count != 0
}

/// Begins a call. If that gives [`Next::Free`], the caller must [`note`] its outcome or [`pass_idle_test`].
pub fn next(call: Call, may_be_idle: bool) -> Next {
    with_thread(|journal, thread| thread.next(journal, call, may_be_idle)).unwrap_or(Next::Free)
}

pub fn note(call: Call, values: Vec<u32>) {
    with_thread(|journal, thread| thread.write(journal, &Event::Outcome(call, values)));
}

/// Numbers a receive, and gives its end if a replay knows that.
pub fn post_receive(is_wildcard: bool) -> Option<(Ticket, Option<Ending>)> {
    with_thread(|journal, thread| {
        let count = &mut thread.receives[usize::from(is_wildcard)];
        let ticket = Ticket { thread: thread.number, is_wildcard, number: *count };
        *count += 1;
        let Mode::Replay { endings, .. } = &journal.mode else { return (ticket, None) };
        (ticket, endings.get(&ticket).copied())
    })
}

pub fn note_ending(ticket: Ticket, ending: Ending) {
    with_thread(|journal, thread| thread.write(journal, &Event::Ended(ticket, ending)));
}

/// The time that the program is to see, in nanoseconds. Programs often repeat their work until some time has passed.
pub fn read_clock(now: u64) -> u64 {
    let read = |journal: &Journal, thread: &mut Thread| {
        if let Part::Replaying(script) = &mut thread.part {
            if let Some(step) = script.clock_steps.pop_front() {
                thread.clock = thread.clock.wrapping_add(step);
                script.clock_offset = thread.clock.wrapping_sub(now);
            }
            return now.wrapping_add(script.clock_offset);
        }
        let step = now.wrapping_sub(std::mem::replace(&mut thread.clock, now));
        thread.write(journal, &Event::Clock(step));
        now
    };
    if IS_MAIN.get() { with_thread(read).unwrap_or(now) } else { now }
}

/// Says where a replay is, for the report of a departure from its last outcome.
pub fn departure(recorded: &str, actual: &str) -> String {
    let position =
        with_thread(|_, thread| if let Part::Replaying(script) = &thread.part { script.outcomes_given } else { 0 });
    describe_departure(position.unwrap_or(0), recorded, actual)
}

fn describe_departure(position: u64, recorded: &str, actual: &str) -> String {
    format!(
        "the run departs from its record at outcome {position} of this rank: the record has {recorded}, but the run has {actual}"
    )
}

/// `None` without a journal, and in a thread that is ending.
fn with_thread<T>(work: impl FnOnce(&Journal, &mut Thread) -> T) -> Option<T> {
    let journal = JOURNAL.get()?;
    THREAD.try_with(|thread| work(journal, thread.borrow_mut().get_or_insert_with(|| Thread::new(journal)))).ok()
}

impl Thread {
    #[cold]
    fn new(journal: &Journal) -> Thread {
        let number = if IS_MAIN.get() { MAIN_THREAD } else { thread_numbers::draw() };
        IDLE_TESTS.set(Box::leak(Box::new(AtomicU64::new(1))));
        let part = match &journal.mode {
            Mode::Record(recorder) => match recorder.start_stream(number) {
                Ok(stream) => {
                    IDLE_TESTS.set(stream.idle);
                    Part::Recording(stream)
                }
                Err(cause) => journal.stop_recording(cause),
            },
            Mode::Replay { scripts, .. } => {
                let mut script = scripts.lock().remove(&number).unwrap_or_default();
                script.allow_idle_tests();
                Part::Replaying(script)
            }
        };
        Thread { number, receives: [0; 2], clock: 0, part }
    }

    fn write(&mut self, journal: &Journal, event: &Event) {
        if let (Mode::Record(recorder), Part::Recording(stream)) = (&journal.mode, &mut self.part)
            && let Err(cause) = stream.append(recorder, event)
        {
            IDLE_TESTS.set(Box::leak(Box::new(AtomicU64::new(1))));
            self.part = journal.stop_recording(cause);
        }
    }

    fn next(&mut self, journal: &Journal, call: Call, may_be_idle: bool) -> Next {
        let (Mode::Replay { has_ended, .. }, Part::Replaying(script)) = (&journal.mode, &mut self.part) else {
            return Next::Free;
        };
        if may_be_idle && pass_idle_test() {
            return Next::Idle;
        }
        script.outcomes_given += 1;
        let position = script.outcomes_given;
        let depart = |recorded: &str| Next::Departure(describe_departure(position, recorded, &call.to_string()));
        if IDLE_TESTS.get().load(Relaxed) != 0 {
            return depart("a test or a probe that finds nothing");
        }
        match script.events.pop_front() {
            Some(Event::Outcome(recorded, values)) if recorded == call => {
                script.allow_idle_tests();
                Next::Outcome(values)
            }
            Some(Event::Outcome(recorded, _)) => depart(&recorded.to_string()),
            _ if *has_ended => depart("no further call of this thread"),
            _ => {
                journal.say("its record ends here, so timing decides from now on");
                IDLE_TESTS.get().store(1, Relaxed);
                self.part = Part::Free;
                Next::Free
            }
        }
    }
}

impl Script {
    fn allow_idle_tests(&mut self) {
        let mut count = 0u64;
        while let Some(Event::Idle(tests)) = self.events.front() {
            count = count.saturating_add(*tests);
            self.events.pop_front();
        }
        IDLE_TESTS.get().store(count.wrapping_neg(), Relaxed);
    }
}

impl Journal {
    fn stop_recording(&self, cause: std::io::Error) -> Part {
        self.say(&format!("warning: its record ends here, as it cannot be written: {cause}"));
        Part::Free
    }

    fn say(&self, text: &str) {
        let _ = std::io::stderr().write_all(format!("tutti: rank {}: {text}\n", self.rank).as_bytes());
    }
}
