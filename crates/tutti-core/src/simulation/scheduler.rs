//! Threads of which only one runs at a time. At each pause a seed picks the next, so a failure replays from its number.

use std::cell::OnceCell;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};

use tutti_engine::{Engine, Stall};

const MOST_TURNS: usize = 100_000;

/// A rank stops for good at one of its steps, with no clean-up.
#[derive(Clone, Copy, Debug)]
pub struct Death {
    pub rank: usize,
    pub step: u32,
}

#[derive(Default)]
pub struct Story {
    /// Who had each turn.
    pub order: Vec<usize>,
    pub died: bool,
}

struct Table {
    state: Mutex<State>,
    seats: Vec<Condvar>,
}

struct State {
    random: fastrand::Rng,
    /// Each rank's chance of a turn, which is nil once it has ended.
    weights: Vec<u32>,
    death: Option<Death>,
    /// The turn at which the others hear of the death.
    news: Option<usize>,
    announce: Box<dyn Fn(usize) + Send>,
    story: Story,
    is_over: bool,
}

/// Unwinds a rank that is left when the run is over.
struct Dismissal;

thread_local! {
    static SEAT: OnceCell<(Arc<Table>, usize)> = const { OnceCell::new() };
}

pub fn run(
    size: usize,
    seed: u64,
    death: Option<Death>,
    announce: impl Fn(usize) + Send + 'static,
    body: impl Fn(usize) + Sync,
) -> Story {
    let mut random = fastrand::Rng::with_seed(seed);
    let (weights, announce) = ((0..size).map(|_| 1 << random.u32(..5)).collect(), Box::new(announce));
    let state = State { random, weights, death, news: None, announce, story: Story::default(), is_over: false };
    let table = Arc::new(Table { state: Mutex::new(state), seats: (0..size).map(|_| Condvar::new()).collect() });
    table.pick(&mut table.state.lock().unwrap());
    let play = |rank: usize| {
        SEAT.with(|seat| _ = seat.set((table.clone(), rank)));
        let ending = catch_unwind(AssertUnwindSafe(|| {
            table.await_turn(table.state.lock().unwrap(), rank);
            body(rank)
        }));
        let (has_failed, mut state) = (ending.is_err_and(|it| !it.is::<Dismissal>()), table.state.lock().unwrap());
        state.is_over |= has_failed;
        state.weights[rank] = 0;
        table.pick(&mut state);
        assert!(!has_failed);
    };
    std::thread::scope(|scope| (0..size).for_each(|rank| _ = scope.spawn(move || play(rank))));
    let story = std::mem::take(&mut table.state.lock().unwrap().story);
    assert!(story.order.len() < MOST_TURNS, "the job hangs");
    story
}

impl Table {
    fn pick(&self, state: &mut State) {
        let total: u32 = state.weights.iter().sum();
        state.is_over |= total == 0 || state.story.order.len() >= MOST_TURNS;
        if state.is_over {
            return self.seats.iter().for_each(Condvar::notify_one);
        }
        if let Some(death) = state.death.filter(|_| state.news == Some(state.story.order.len())) {
            (state.announce)(death.rank);
        }
        let mut lots = state.weights.iter().enumerate().flat_map(|(rank, weight)| (0..*weight).map(move |_| rank));
        let next = lots.nth(state.random.u32(..total) as usize).unwrap();
        state.story.order.push(next);
        self.seats[next].notify_one();
    }

    fn await_turn(&self, state: MutexGuard<State>, rank: usize) {
        let must_wait = |state: &mut State| !state.is_over && state.story.order.last() != Some(&rank);
        let is_over = self.seats[rank].wait_while(state, must_wait).unwrap().is_over;
        if is_over {
            resume_unwind(Box::new(Dismissal));
        }
    }
}

fn pass_turn(is_step: bool) {
    let (table, rank) = SEAT.with(|seat| seat.get().cloned()).expect("only a simulated rank waits");
    let mut state = table.state.lock().unwrap();
    match state.death.as_mut().filter(|death| is_step && death.rank == rank) {
        Some(Death { step: 0, .. }) => {
            (state.weights[rank], state.story.died) = (0, true);
            state.news = Some(state.story.order.len() + state.random.usize(..40));
        }
        Some(death) => death.step -= 1,
        None => {}
    }
    table.pick(&mut state);
    table.await_turn(state, rank);
}

/// A place where others may move, and where this rank may die.
pub fn step() {
    pass_turn(true);
}

pub(crate) fn random_bytes<const N: usize>() -> [u8; N] {
    SEAT.with(|seat| std::array::from_fn(|_| seat.get().unwrap().0.state.lock().unwrap().random.u8(..)))
}

pub(crate) struct Waiter<'a> {
    engine: &'a Engine,
    moves: Option<u64>,
}

impl<'a> Waiter<'a> {
    pub fn new(engine: &'a Engine) -> Waiter<'a> {
        Waiter { engine, moves: None }
    }

    /// A pause is a step if anything has happened since the last.
    pub fn pause(&mut self, background: impl FnOnce(), _: &mut dyn FnMut(Stall)) {
        pass_turn(self.moves.replace(self.engine.moves()) != self.moves);
        self.engine.progress();
        background();
    }
}
