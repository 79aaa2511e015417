//! Ordered sets of processes.

use std::sync::{Arc, OnceLock};

use rustc_hash::FxHashMap;
use tutti_base::ProcessId;

/// Maps ranks to processes and back. Evenly spaced processes, such as a whole job, take no memory.
#[derive(Clone)]
pub struct Group {
    size: u32,
    members: Members,
}

#[derive(Clone)]
enum Members {
    Spaced { first: u64, step: u64 },
    Listed(Arc<List>),
}

struct List {
    processes: Vec<ProcessId>,
    ranks: OnceLock<FxHashMap<ProcessId, u32>>,
}

impl Group {
    pub const EMPTY: Group = Group { size: 0, members: Members::Spaced { first: 0, step: 1 } };

    /// `first` and the processes that follow it in its job.
    pub fn consecutive(first: ProcessId, size: u32) -> Group {
        Group { size, members: Members::Spaced { first: first.to_bits(), step: 1 } }
    }

    #[inline]
    pub fn size(&self) -> u32 {
        self.size
    }

    /// `rank` must be below the size.
    #[inline]
    pub fn process(&self, rank: u32) -> ProcessId {
        debug_assert!(rank < self.size);
        match &self.members {
            Members::Spaced { first, step } => ProcessId::from_bits(first + u64::from(rank) * step),
            Members::Listed(list) => list.processes[rank as usize],
        }
    }

    pub fn rank_of(&self, process: ProcessId) -> Option<u32> {
        match &self.members {
            Members::Spaced { first, step } => {
                let distance = process.to_bits().checked_sub(*first)?;
                (distance % step == 0 && distance / step < self.size.into()).then(|| (distance / step) as u32)
            }
            Members::Listed(list) => {
                list.ranks.get_or_init(|| list.processes.iter().copied().zip(0..).collect()).get(&process).copied()
            }
        }
    }

    /// The processes in rank order.
    pub fn processes(&self) -> impl ExactSizeIterator<Item = ProcessId> + Clone + '_ {
        (0..self.size).map(|rank| self.process(rank))
    }
}

/// The processes must all differ.
impl FromIterator<ProcessId> for Group {
    fn from_iter<T: IntoIterator<Item = ProcessId>>(processes: T) -> Group {
        let processes: Vec<ProcessId> = processes.into_iter().collect();
        let size = processes.len() as u32;
        let first = processes.first().map_or(0, |first| first.to_bits());
        let mut steps = processes.windows(2).map(|pair| pair[1].to_bits().checked_sub(pair[0].to_bits()));
        let members = match steps.next().unwrap_or(Some(1)) {
            Some(step @ 1..) if steps.all(|other| other == Some(step)) => Members::Spaced { first, step },
            _ => Members::Listed(Arc::new(List { processes, ranks: OnceLock::new() })),
        };
        Group { size, members }
    }
}
