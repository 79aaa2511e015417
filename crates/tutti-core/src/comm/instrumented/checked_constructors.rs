//! The arguments of constructors, which `--check` compares among the members.

use tutti_base::Instrument;
use tutti_check::collective::{Argument, Block, Call};
use tutti_check::{Signature, Site};
use tutti_engine::Group;

use crate::comm::state::{Comm, Concern};
use crate::topology::Topology;

impl Comm {
    /// Under `--check`, compares a blocking call in which all members take part, and the arguments that all must share.
    #[inline]
    pub fn check_call(&self, name: &str, arguments: impl FnOnce() -> Vec<Argument>) {
        if Instrument::Check.is_on() {
            self.compare_constructor(Call { name: name.into(), arguments: arguments(), ..Call::default() });
        }
    }

    #[cold]
    fn compare_constructor(&self, call: Call) {
        if let Some(shadow) = self.shadow() {
            self.compare_call(shadow, &Site::here(), call, || self.describe(Concern::Everybody));
        }
    }

    /// An argument that the members of one group must share.
    #[cold]
    pub(crate) fn argument_among(&self, group: &Group, name: &str, value: impl ToString) -> Argument {
        let everybody = self.everybody();
        Argument::new(name, value).among(group.processes().filter_map(|process| everybody.rank_of(process)))
    }

    /// Whoever is in a group that a rank passes must pass the same. Across two groups, so must all of one side.
    #[cold]
    pub(crate) fn group_argument(&self, group: &Group) -> Argument {
        let ranks = Vec::from_iter(group.processes().filter_map(|process| self.group().rank_of(process)));
        self.argument_among(if self.is_inter() { self.group() } else { group }, "the group", format!("{ranks:?}"))
    }

    #[cold]
    pub(crate) fn check_topology(&self, topology: &Topology) {
        let mut call = Call::default();
        match topology {
            Topology::Cartesian(grid) => {
                let (lengths, periods): (Vec<u32>, Vec<bool>) = grid.0.iter().copied().unzip();
                call.name = "MPI_Cart_create".into();
                call.arguments.push(Argument::new("dims", format!("{lengths:?}")));
                call.arguments.push(Argument::new("periods", format!("{periods:?}")));
            }
            Topology::Graph(neighbors) => {
                call.name = "MPI_Graph_create".into();
                call.arguments.push(Argument::new("the edges", format!("{neighbors:?}")));
            }
            Topology::Distributed(adjacency) => {
                let edge = |(peer, _): &(u32, u32)| Block { peer: *peer, len: 0, signature: Signature::ANY };
                call.name = "a constructor of a distributed graph".into();
                call.sends = adjacency.destinations.iter().map(edge).collect();
                call.receives = adjacency.sources.iter().map(edge).collect();
            }
        }
        self.compare_constructor(call);
    }
}
