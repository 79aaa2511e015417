//! What flags have asked of the placement of a program. A field is `None` if they have not said.

use std::rc::Rc;

use tutti_sys::topology::Resource;

use super::layout::{Cpus, Overload, Rule, Units};
use crate::hosts::Count;

#[derive(Clone, Default)]
pub struct Policy {
    pub mapping: Option<Mapping>,
    pub ranking: Option<Ranking>,
    pub binding: Option<Binding>,
    /// So many ranks go to each host, whatever its slots.
    pub per_host: Option<Count>,
    /// The slots of a host whose list does not say.
    pub default_slots: Option<Count>,
    pub cpus_per_rank: Option<u32>,
    pub cpu_list: Option<Vec<u32>>,
    pub counts_threads: Option<bool>,
    pub oversubscribes: Option<bool>,
    pub avoids_head: Option<bool>,
    pub gpus_per_rank: Option<u32>,
}

#[derive(Clone, Default)]
pub struct Mapping {
    pub way: Way,
    /// They belong to the mapping, so that another mapping replaces them too.
    pub cpus_per_rank: Option<u32>,
    /// Whether all hosts count as one, whose domains take turns.
    pub spans: bool,
    pub is_hydras: bool,
}

#[derive(Clone, Default)]
pub enum Way {
    /// Each host is filled in turn.
    #[default]
    Slot,
    /// Each host gets one rank in turn.
    Node,
    /// Each line of the hostfile gets one rank.
    Sequence,
    /// As `Slot`, and a host's domains take turns.
    Over(Units),
    /// Each instance gets as many ranks as the count says.
    PerResource(Units),
    /// Each rank gets the next of these CPUs if they are ordered, and otherwise all.
    CpuList {
        cpus: Vec<u32>,
        is_ordered: bool,
    },
    RankFile(Rc<[RankEntry]>),
}

/// A line of a rankfile.
pub struct RankEntry {
    pub host: RankHost,
    pub cpus: Cpus,
}

pub enum RankHost {
    Named(String),
    /// By its place among the job's hosts.
    Nth(usize),
}

/// How the mapped processes are numbered.
#[derive(Clone, Copy, PartialEq)]
pub enum Ranking {
    /// Host by host, in the order of the mapping.
    Slot,
    /// Hosts take turns.
    Node,
    /// Host by host, and domain by domain.
    Fill,
    /// The domains of all hosts take turns.
    Span,
    /// Host by host, and these domains take turns.
    Over(Resource),
}

#[derive(Clone)]
pub enum Binding {
    OpenMpi {
        resource: Resource,
        overload: Option<Overload>,
    },
    Hydra(Units),
    /// To each of `--cpu-list` in turn.
    OrderedList,
    /// One that no mapping changes.
    Fixed(Rule),
}

impl Policy {
    /// With what `other` says where this is silent.
    pub fn or(&self, other: &Policy) -> Policy {
        let other = other.clone();
        Policy {
            mapping: self.mapping.clone().or(other.mapping),
            ranking: self.ranking.or(other.ranking),
            binding: self.binding.clone().or(other.binding),
            per_host: self.per_host.or(other.per_host),
            default_slots: self.default_slots.or(other.default_slots),
            cpus_per_rank: self.cpus_per_rank.or(other.cpus_per_rank),
            cpu_list: self.cpu_list.clone().or(other.cpu_list),
            counts_threads: self.counts_threads.or(other.counts_threads),
            oversubscribes: self.oversubscribes.or(other.oversubscribes),
            avoids_head: self.avoids_head.or(other.avoids_head),
            gpus_per_rank: self.gpus_per_rank.or(other.gpus_per_rank),
        }
    }

    pub fn way(&self) -> &Way {
        self.mapping.as_ref().map_or(&Way::Slot, |mapping| &mapping.way)
    }

    pub fn spans(&self) -> bool {
        self.mapping.as_ref().is_some_and(|mapping| mapping.spans)
    }

    /// The CPUs that each rank is to have, if that has been said.
    pub fn width(&self) -> Option<u32> {
        self.mapping.as_ref().and_then(|mapping| mapping.cpus_per_rank).or(self.cpus_per_rank)
    }

    /// What that width counts.
    pub fn cpu(&self) -> Resource {
        let names_threads = matches!(self.binding, Some(Binding::OpenMpi { resource: Resource::Thread, .. }))
            || matches!(self.way(), Way::Over(Units { resource: Resource::Thread, .. }));
        if self.counts_threads.unwrap_or(names_threads) { Resource::Thread } else { Resource::Core }
    }

    /// The only CPUs to use, and whether each rank is to have one of them.
    pub fn listed_cpus(&self) -> Option<(&[u32], bool)> {
        let binds_in_order = matches!(self.binding, Some(Binding::OrderedList));
        match self.way() {
            Way::CpuList { cpus, is_ordered } => Some((cpus, *is_ordered || binds_in_order)),
            _ => Some((self.cpu_list.as_ref()?, binds_in_order)),
        }
    }
}
