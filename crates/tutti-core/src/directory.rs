//! Remembers communicators for reports: where each was made, and whom the ranks in its messages stand for.

use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicUsize};

use tutti_base::{JobId, ProcessId};
use tutti_boot::stack::{Backtrace, Mention, printable};
use tutti_engine::{ContextId, Group, Membership, Outcome};
use tutti_sys::Lock;

/// Only the first so many are remembered, so that a program which keeps making communicators pays nothing.
const CAPACITY: usize = 64;
const CAPACITY_UNDER_CHECK: usize = 4096;

pub(crate) struct Directory {
    job: JobId,
    room: AtomicUsize,
    /// It is off while the predefined communicators are made, so that start-up walks no stack.
    pub notes_origins: AtomicBool,
    entries: Lock<Vec<Entry>>,
}

struct Entry {
    context: ContextId,
    peers: Group,
    label: Label,
    origin: Option<Backtrace>,
}

/// What a report calls a communicator.
#[derive(Clone, Default)]
pub(crate) enum Label {
    #[default]
    Unnamed,
    Named(String),
    /// It is the library's own, and serves such a thing as "a window".
    Serving(String),
}

/// A message of the program's that no receive has taken.
pub struct Unmatched {
    pub outcome: Outcome,
    /// Such as "rank 3".
    pub sender: String,
    /// The sender's rank in this job, if that is known.
    pub sender_rank: Option<u32>,
    /// Such as ", on MPI_COMM_WORLD". It is empty if the communicator is not known.
    pub place: String,
}

impl Directory {
    pub fn new(job: JobId, is_watched: bool, is_checked: bool) -> Directory {
        let room = match (is_checked, is_watched) {
            (true, _) => CAPACITY_UNDER_CHECK,
            (false, true) => CAPACITY,
            (false, false) => 0,
        };
        Directory { job, room: room.into(), notes_origins: true.into(), entries: Lock::default() }
    }

    #[inline]
    pub fn add(&self, membership: &Membership) {
        if self.room.load(Relaxed) > 0 {
            self.insert(membership);
        }
    }

    #[cold]
    fn insert(&self, membership: &Membership) {
        let origin = self.notes_origins.load(Relaxed).then(Backtrace::of_call);
        let mut entries = self.entries.lock();
        self.room.store(self.room.load(Relaxed).saturating_sub(1), Relaxed);
        entries.push(Entry {
            context: membership.context,
            peers: membership.peers.clone(),
            label: Label::Unnamed,
            origin,
        });
    }

    pub fn knows(&self, context: ContextId) -> bool {
        self.entries.lock().iter().any(|entry| entry.context == context)
    }

    pub fn relabel(&self, context: ContextId, label: &Label) {
        if let Some(entry) = self.entries.lock().iter_mut().rfind(|entry| entry.context == context) {
            entry.label = label.clone();
        }
    }

    pub fn title(&self, context: ContextId, label: &Label, size: u32) -> String {
        let what = match label {
            Label::Named(name) => return printable(name),
            Label::Serving(what) => printable(what),
            Label::Unnamed => format!("a communicator of {size} rank{}", if size == 1 { "" } else { "s" }),
        };
        let origin =
            self.entries.lock().iter().rfind(|entry| entry.context == context).and_then(|entry| entry.origin.clone());
        match origin {
            Some(origin) => format!("{what} from {}", Mention::Stack(origin.locate())),
            None => what,
        }
    }

    /// Ranks are given as in the job, like those of the launcher's reports.
    pub fn name_of(&self, process: ProcessId) -> String {
        let job = if process.job() == self.job { "" } else { " of another job" };
        format!("rank {}{job}", process.rank())
    }

    /// `None` for a message of the library's.
    pub fn explain(&self, context: ContextId, outcome: Outcome) -> Option<Unmatched> {
        let entries = self.entries.lock();
        let entry = entries.iter().rfind(|entry| entry.context == context && outcome.source < entry.peers.size());
        let known = entry.map(|entry| (entry.peers.clone(), entry.label.clone()));
        drop(entries);
        match known {
            Some((_, Label::Serving(_))) => None,
            Some((peers, label)) => {
                let sender = peers.process(outcome.source);
                Some(Unmatched {
                    outcome,
                    sender: self.name_of(sender),
                    sender_rank: (sender.job() == self.job).then(|| sender.rank()),
                    place: format!(", on {}", self.title(context, &label, peers.size())),
                })
            }
            None => {
                let sender = format!("rank {} of its communicator", outcome.source);
                Some(Unmatched { outcome, sender, sender_rank: None, place: String::new() })
            }
        }
    }
}
