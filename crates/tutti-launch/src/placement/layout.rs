//! How the ranks of a program are to lie on a host, whatever that host looks like.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};
use tutti_sys::topology::Resource;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Layout {
    pub rule: Rule,
    /// The only CPUs that the rule may use.
    pub within: Option<Cpus>,
    /// By Linux's numbers.
    pub excluded: Vec<u32>,
    pub uses_one_thread_a_core: bool,
    /// Whether a CPU is a hardware thread. Otherwise it is a core.
    pub counts_threads: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Rule {
    /// Shares if there are several NUMA domains, and otherwise no binding.
    #[default]
    Default,
    Unbound,
    /// An equal, contiguous part for each rank. If they alternate, neighbours are in different packages.
    Shares {
        alternate: bool,
    },
    Spread(Spread),
    /// One hardware thread each, in the order of Linux's numbers.
    Numerical,
    /// The ranks of a host take these in turn.
    Listed(Vec<Cpus>),
    /// One for each rank of the program, whose lowest is `first`.
    ByRank {
        first: u32,
        cpus: Vec<Cpus>,
    },
}

/// Ranks are dealt out to domains, and each is bound to some units of its domain.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spread {
    pub domain: Units,
    pub binding: Units,
    /// So many go to one domain before the next gets any.
    pub per_domain: Option<u32>,
    /// Whether neighbouring ranks are in different domains. Otherwise those of a domain are consecutive.
    pub alternates: bool,
    pub packing: Packing,
    pub overload: Overload,
}

/// Some neighbouring instances of a resource.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Units {
    #[serde(with = "ResourceFields")]
    pub resource: Resource,
    pub count: u32,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Resource")]
enum ResourceFields {
    Machine,
    Package,
    NumaNode,
    L3Cache,
    L2Cache,
    L1Cache,
    Core,
    Thread,
}

/// Which units of a domain its ranks take.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Packing {
    /// As in Open MPI: a unit takes a rank for each of its CPUs, and a rank's units are in one package if they fit.
    Dense,
    /// Each rank takes the next ones.
    Next,
    /// Ranks are as far apart as they can be.
    Apart,
}

/// What happens if there are too few units.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Overload {
    Share,
    Unbind,
    Refuse,
}

/// CPUs that a user has named.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Cpus {
    /// By Linux's numbers.
    Numbered(Vec<u32>),
    /// By their places among those that the job may use.
    Counted(Vec<Selection>),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Selection {
    /// Each of these counts its own CPUs from 0. Without any, the host does.
    pub packages: Vec<RangeInclusive<u32>>,
    /// Without any, it is all of them.
    pub cpus: Vec<RangeInclusive<u32>>,
}

impl Units {
    pub const fn one(resource: Resource) -> Units {
        Units { resource, count: 1 }
    }
}

impl Cpus {
    pub fn counted(cpus: &[u32]) -> Cpus {
        Cpus::Counted(vec![Selection { packages: Vec::new(), cpus: cpus.iter().map(|cpu| *cpu..=*cpu).collect() }])
    }
}

impl Layout {
    pub fn of(rule: Rule) -> Layout {
        Layout { rule, ..Layout::default() }
    }

    /// What counts as a CPU.
    pub fn cpu(&self) -> Resource {
        if self.counts_threads { Resource::Thread } else { Resource::Core }
    }

    /// Whether it leaves every rank on all CPUs, without a look at them.
    pub fn is_unbound(&self) -> bool {
        self.rule == Rule::Unbound && self.within.is_none()
    }

    /// The kinds of resource that it names.
    pub fn resources(&self) -> Vec<Resource> {
        match self.rule {
            Rule::Spread(spread) => vec![spread.domain.resource, spread.binding.resource],
            _ => Vec::new(),
        }
    }
}
