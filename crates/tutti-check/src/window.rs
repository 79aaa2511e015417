//! The accesses to one window. Origins log them, and hand them to their targets at each fence and at the window's end.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use rustc_hash::{FxHashMap, FxHashSet};
use serde::{Deserialize, Serialize};
use tutti_base::ProcessId;

use crate::claims::Claims;
use crate::findings::{Mistake, report, report_once};
use crate::footprint::Footprint;
use crate::index::Index;
use crate::ordering::{self, Members, Moment, OpenEnd, Phases};
use crate::site::{Site, place_of};
use crate::snapshot::Snapshot;

/// Between two handovers, a rank logs so many runs of bytes, and so many epochs of each origin.
const MAX_LOGGED: usize = 1 << 17;
/// It watches the local buffers of so many operations at a time.
const MAX_WATCHED: usize = 1 << 16;

static WINDOWS_MADE: AtomicU64 = AtomicU64::new(0);
static WINDOWS_ALIVE: AtomicU64 = AtomicU64::new(0);

/// What a fence promises.
#[derive(Clone, Copy, Default)]
pub struct Assertions {
    pub no_precede: bool,
    pub no_succeed: bool,
    pub no_put: bool,
    pub no_store: bool,
}

/// What an access does to the target's bytes.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Effect {
    Get,
    Put,
    AtomicRead,
    AtomicUpdate,
}

impl Effect {
    const ALL: [Effect; 4] = [Effect::Get, Effect::Put, Effect::AtomicRead, Effect::AtomicUpdate];

    fn writes(self) -> bool {
        matches!(self, Effect::Put | Effect::AtomicUpdate)
    }

    fn is_atomic(self) -> bool {
        matches!(self, Effect::AtomicRead | Effect::AtomicUpdate)
    }

    fn conflicts_with(self, other: Effect) -> bool {
        (self.writes() || other.writes()) && !(self.is_atomic() && other.is_atomic())
    }

    fn name(self) -> &'static str {
        match self {
            Effect::Get => "a get",
            Effect::Put => "a put",
            Effect::AtomicRead => "an atomic read",
            Effect::AtomicUpdate => "an atomic update",
        }
    }
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
enum Epoch {
    #[default]
    Fence,
    /// With the number of the origin's earlier such epochs on this target.
    Start(usize),
    Shared,
    /// It has an exclusive lock, or may be ordered in ways that do not show.
    Ordered,
}

#[derive(Serialize, Deserialize)]
struct Access {
    site: u32,
    effect: Effect,
    bytes: Footprint,
    epoch: Epoch,
    /// The steps of its origin during which it was under way.
    steps: Range<u64>,
    start: Moment,
    end: Moment,
    #[serde(skip)]
    open_end: OpenEnd,
}

/// An operation, as its origin starts it.
pub struct Operation {
    pub target: u32,
    pub effect: Effect,
    /// Whether something comes back, so that local completion is all of it.
    pub fetches: bool,
    /// `None` if they are too many to list.
    pub bytes: Option<Footprint>,
    pub claims: Claims,
    pub snapshots: Vec<Snapshot>,
}

/// What an origin knows of one target.
#[derive(Default)]
struct Target {
    epoch: Epoch,
    starts: usize,
    accesses: Vec<Access>,
    /// The places of those that are under way.
    reading: Vec<usize>,
    writing: Vec<usize>,
    is_fetching: bool,
    /// The local buffers in use, by the steps of their operations.
    buffers: Buffers,
    atomic_buffers: Buffers,
}

type Buffers = BTreeMap<u64, (Claims, Vec<Snapshot>)>;

/// One rank's log.
pub struct Log {
    phases: Phases,
    step: u64,
    is_all_locked: bool,
    targets: FxHashMap<u32, Target>,
    /// The targets with something under way.
    busy: FxHashSet<u32>,
    logged_runs: usize,
    /// Whether an access since the last handover is missing.
    pub has_gaps: bool,
    watched: usize,
    /// An operation that only a fence can complete.
    unfenced: Option<Arc<Site>>,
    /// For each origin, the numbers of this rank's exposures that have named it.
    exposures: FxHashMap<u32, Vec<u64>>,
    /// This rank's memory at the last fence, unless other epochs have followed that.
    memory: Option<Vec<u8>>,
    windows_made: u64,
    /// The fence that has promised that nobody writes to this rank.
    no_put: Option<Arc<Site>>,
    reported: FxHashSet<[(ProcessId, u32); 2]>,
}

/// The origin's side.
impl Log {
    /// All members make theirs in one collective call.
    pub fn new(members: Members) -> Log {
        WINDOWS_MADE.fetch_add(1, Relaxed);
        WINDOWS_ALIVE.fetch_add(1, Relaxed);
        Log {
            phases: Phases::begin(members),
            step: 0,
            is_all_locked: false,
            targets: FxHashMap::default(),
            busy: FxHashSet::default(),
            logged_runs: 0,
            has_gaps: false,
            watched: 0,
            unfenced: None,
            exposures: FxHashMap::default(),
            memory: None,
            windows_made: 0,
            no_put: None,
            reported: FxHashSet::default(),
        }
    }

    /// The step of the last operation.
    pub fn step(&self) -> u64 {
        self.step
    }

    pub fn lock(&mut self, target: u32, is_exclusive: bool) {
        self.memory = None;
        if is_exclusive {
            ordering::note_acquisition();
        }
        self.targets.entry(target).or_default().epoch = if is_exclusive { Epoch::Ordered } else { Epoch::Shared };
    }

    pub fn lock_all(&mut self) {
        self.memory = None;
        self.is_all_locked = true;
    }

    pub fn sync(&mut self) {
        self.memory = None;
        ordering::note_communication();
    }

    pub fn start(&mut self, targets: &[u32]) {
        self.memory = None;
        ordering::note_acquisition();
        for rank in targets {
            let target = self.targets.entry(*rank).or_default();
            target.epoch = Epoch::Start(target.starts);
            target.starts += 1;
        }
    }

    /// Ends the epoch of `lock_all`, or that on some targets.
    pub fn end_epoch(&mut self, targets: Option<&[u32]>) {
        let Some(targets) = targets else {
            self.complete(None, true);
            self.is_all_locked = false;
            return;
        };
        for rank in targets {
            self.complete(Some(*rank), true);
            if let Some(target) = self.targets.get_mut(rank)
                && !matches!(std::mem::take(&mut target.epoch), Epoch::Shared)
            {
                ordering::note_release();
            }
        }
    }

    pub fn add(&mut self, Operation { target: rank, effect, fetches, bytes, claims, snapshots }: Operation) {
        if effect.writes() {
            ordering::note_release();
        }
        self.step += 1;
        self.busy.insert(rank);
        let target = self.targets.entry(rank).or_default();
        let epoch = if self.is_all_locked { Epoch::Shared } else { target.epoch };
        if let Epoch::Fence = epoch {
            self.unfenced = Some(claims.site.clone());
        }
        target.is_fetching |= fetches;
        let bytes = bytes.filter(|bytes| self.logged_runs + bytes.runs().len() <= MAX_LOGGED);
        self.has_gaps |= bytes.is_none();
        if let Some(bytes) = bytes.filter(|bytes| !bytes.runs().is_empty()) {
            self.logged_runs += bytes.runs().len();
            (if fetches { &mut target.reading } else { &mut target.writing }).push(target.accesses.len());
            target.accesses.push(Access {
                site: claims.site.number,
                effect,
                bytes,
                epoch,
                steps: self.step..u64::MAX,
                start: self.phases.start(),
                end: Moment::default(),
                open_end: OpenEnd::default(),
            });
        }
        if self.watched < MAX_WATCHED {
            self.watched += 1;
            let buffers = if effect.is_atomic() { &mut target.atomic_buffers } else { &mut target.buffers };
            buffers.insert(self.step, (claims, snapshots));
        }
    }

    /// The operations on a target, or on all, are complete here, and perhaps there too.
    pub fn complete(&mut self, rank: Option<u32>, is_remote: bool) {
        for rank in rank.map_or_else(|| Vec::from_iter(self.busy.iter().copied()), |rank| vec![rank]) {
            self.complete_steps(rank, 0..u64::MAX, is_remote);
            if is_remote {
                self.busy.remove(&rank);
            }
        }
    }

    /// The request of one operation is complete.
    pub fn complete_request(&mut self, rank: u32, step: u64) {
        ordering::note_acquisition();
        // With threads, the step may be that of a later operation.
        self.complete_steps(rank, if ordering::is_known() { step } else { 0 }..step + 1, false);
    }

    fn complete_steps(&mut self, rank: u32, steps: Range<u64>, is_remote: bool) {
        let Some(target) = self.targets.get_mut(&rank) else { return };
        if steps.end == u64::MAX && std::mem::take(&mut target.is_fetching) {
            ordering::note_acquisition();
        }
        // Atomic operations keep their order, so programs take the end of one for that of the earlier ones.
        let first_atomic = if target.atomic_buffers.contains_key(&steps.start) { 0 } else { steps.start };
        self.watched -= free_buffers(&mut target.buffers, steps.clone());
        self.watched -= free_buffers(&mut target.atomic_buffers, first_atomic..steps.end);
        let place_of = |step| target.reading.partition_point(|index| target.accesses[*index].steps.start < step);
        let places = place_of(steps.start)..place_of(steps.end);
        let writing = if is_remote { std::mem::take(&mut target.writing) } else { Vec::new() };
        let open_end = self.phases.end();
        for index in target.reading.drain(places).chain(writing) {
            target.accesses[index].steps.end = self.step + 1;
            target.accesses[index].open_end = open_end;
        }
    }

    /// An operation that the next fence completes.
    pub fn unfenced(&self) -> Option<Arc<Site>> {
        self.unfenced.clone()
    }

    /// Empties the log at a collective call, after which nothing is under way. It gives the bytes for each rank.
    pub fn hand_over(&mut self, ranks: u32) -> Vec<Vec<u8>> {
        self.phases.note_collective();
        let mut letters = vec![Vec::new(); ranks as usize];
        for (rank, mut target) in self.targets.drain().filter(|(_, target)| !target.accesses.is_empty()) {
            for access in &mut target.accesses {
                access.end = self.phases.close(access.open_end);
                if matches!(access.epoch, Epoch::Shared) && !ordering::is_known() {
                    access.epoch = Epoch::Ordered;
                }
            }
            letters[rank as usize] = postcard::to_allocvec(&target.accesses).unwrap_or_default();
        }
        self.busy.clear();
        self.logged_runs = 0;
        self.has_gaps = false;
        self.watched = 0;
        self.unfenced = None;
        letters
    }
}

/// Gives their number.
fn free_buffers(buffers: &mut Buffers, steps: Range<u64>) -> usize {
    let count = buffers.len();
    while let Some((&step, _)) = buffers.range(steps.clone()).next()
        && let Some((claims, snapshots)) = buffers.remove(&step)
    {
        for snapshot in snapshots {
            snapshot.compare(&claims.site);
        }
    }
    count - buffers.len()
}

/// An access, as its target sees it.
struct Received {
    rank: u32,
    process: ProcessId,
    access: Access,
}

impl Received {
    fn describe(&self) -> String {
        let place = place_of(self.process, self.access.site);
        format!("{} by rank {}{place}", self.access.effect.name(), self.process.rank())
    }
}

/// The target's side.
impl Log {
    pub fn post(&mut self, origins: &[u32]) {
        self.memory = None;
        ordering::note_release();
        self.step += 1;
        for origin in origins {
            let exposures = self.exposures.entry(*origin).or_default();
            if exposures.len() < MAX_LOGGED {
                exposures.push(self.step);
            }
        }
    }

    /// Looks for conflicts among what each rank has handed over at `site`. `memory` is this rank's, if that is watched, as
    /// it is between two epochs.
    pub fn examine<'a>(
        &mut self,
        site: &Arc<Site>,
        assertions: Assertions,
        memory: Option<Vec<u8>>,
        letters: impl Iterator<Item = (ProcessId, &'a [u8])>,
    ) {
        let mut received = Vec::new();
        for (rank, (process, bytes)) in (0..).zip(letters) {
            let accesses: Vec<Access> = postcard::from_bytes(bytes).unwrap_or_default();
            received.extend(accesses.into_iter().map(|access| Received { rank, process, access }));
        }
        let is_fenced_write =
            |each: &&Received| matches!(each.access.epoch, Epoch::Fence) && each.access.effect.writes();
        if let Some(fence) = std::mem::replace(&mut self.no_put, assertions.no_put.then(|| site.clone()))
            && let Some(write) = received.iter().find(is_fenced_write)
        {
            let message = || format!("this fence asserts MPI_MODE_NOPUT, but {} follows", write.describe());
            report_once(&fence, Mistake::FalseAssertion, message);
        }
        // A search tries the newest first, so those of one time must be neighbours.
        received.sort_by_key(|each| (self.exposure_of(each), each.access.start.phase));
        let mut by_effect = Effect::ALL.map(|_| Index::<&Received>::new());
        for later in &received {
            let Access { effect, bytes, .. } = &later.access;
            for other in Effect::ALL.into_iter().filter(|other| effect.conflicts_with(*other)) {
                let found = by_effect[other as usize].find(bytes, |earlier| self.are_unordered(earlier, later));
                if let Some((earlier, shared)) = found {
                    self.report_conflict(site, earlier, later, shared);
                }
            }
            by_effect[*effect as usize].insert(bytes.clone(), later);
        }
        self.exposures.clear();
        if let (Some(before), Some(now)) = (self.memory.take(), &memory)
            && received.iter().all(|each| matches!(each.access.epoch, Epoch::Fence))
            && self.windows_made == WINDOWS_MADE.load(Relaxed)
        {
            examine_stores(site, assertions.no_store, before, now, &received);
        }
        self.windows_made = WINDOWS_MADE.load(Relaxed);
        // Another window may have the same memory.
        self.memory = memory.filter(|_| WINDOWS_ALIVE.load(Relaxed) == 1 && ordering::is_known());
    }

    fn exposure_of(&self, received: &Received) -> Option<u64> {
        let Epoch::Start(number) = received.access.epoch else { return None };
        self.exposures.get(&received.rank)?.get(number).copied()
    }

    fn are_unordered(&self, left: &Received, right: &Received) -> bool {
        let (one, other) = (&left.access, &right.access);
        match (one.epoch, other.epoch) {
            _ if left.rank == right.rank => one.steps.start < other.steps.end && other.steps.start < one.steps.end,
            (Epoch::Fence, Epoch::Fence) => true,
            (Epoch::Start(_), Epoch::Start(_)) => {
                self.exposure_of(left).is_some() && self.exposure_of(left) == self.exposure_of(right)
            }
            (Epoch::Shared, Epoch::Shared) => !one.end.may_precede(other.start) && !other.end.may_precede(one.start),
            _ => false,
        }
    }

    fn report_conflict(&mut self, site: &Site, one: &Received, other: &Received, bytes: Range<usize>) {
        const MAX_REPORTED: usize = 16;
        let pair = [one, other].map(|each| (each.process, each.access.site));
        if self.reported.len() < MAX_REPORTED && self.reported.insert(pair) {
            let calls = format!("{} and {}", one.describe(), other.describe());
            let bytes = format!("bytes {} to {}", bytes.start, bytes.end - 1);
            report(
                Some(site),
                &format!("nothing orders {calls}, which both touch {bytes} of this rank's window before this call"),
            );
        }
    }
}

/// Any change of a rank's memory that no operation accounts for is a store of its own.
fn examine_stores(site: &Site, no_store: bool, mut before: Vec<u8>, now: &[u8], received: &[Received]) {
    let runs_of =
        |each: &Received| Vec::from_iter(each.access.bytes.runs().iter().filter(|run| run.end <= now.len()).cloned());
    for run in received.iter().filter(|each| each.access.effect.writes()).flat_map(runs_of) {
        before[run.clone()].copy_from_slice(&now[run]);
    }
    if before == now {
        return;
    }
    let is_stored = |byte: &usize| before[*byte] != now[*byte];
    if no_store && let Some(byte) = (0..now.len()).find(is_stored) {
        let message =
            || format!("this fence asserts MPI_MODE_NOSTORE, but this rank has stored to byte {byte} of its window");
        report_once(site, Mistake::FalseAssertion, message);
    }
    for read in received.iter().filter(|each| !each.access.effect.writes()) {
        if let Some(byte) =
            runs_of(read).into_iter().filter(|run| before[run.clone()] != now[run.clone()]).flatten().find(is_stored)
        {
            let message = || {
                format!(
                    "nothing orders {} and this rank's store to byte {byte} of its window before this call",
                    read.describe()
                )
            };
            return report_once(site, Mistake::StoreConflict, message);
        }
    }
}

impl Drop for Log {
    fn drop(&mut self) {
        WINDOWS_ALIVE.fetch_sub(1, Relaxed);
    }
}
