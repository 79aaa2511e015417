//! The algorithms that work by messages, among at least two ranks.
//!
//! Each has a file with `run` and `cost`, and a row in the table here. In their comments, there are `p` ranks and `n`
//! bytes in the larger buffer.

mod binomial;
mod bruck;
mod butterfly;
mod chain;
mod direct;
mod dissemination;
mod doubling;
mod halving;
mod pairwise;
mod pipeline;
mod rabenseifner;
mod ring;
mod scatter_allgather;
mod through_first;

use crate::args::Kind;
use crate::cost::Estimate;
use crate::operands::Operands;
use crate::port::{Port, Task};

macro_rules! algorithms {
    ($($variant:ident in $module:ident serves $($kind:ident)|+;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Algorithm {
            $($variant,)*
        }

        impl Algorithm {
            pub(crate) const ALL: &[Algorithm] = &[$(Algorithm::$variant),*];

            /// As traces and rule files have it.
            pub(crate) fn name(self) -> &'static str {
                match self {
                    $(Algorithm::$variant => stringify!($module),)*
                }
            }

            #[inline]
            pub(crate) fn serves(self, kind: Kind) -> bool {
                match self {
                    $(Algorithm::$variant => matches!(kind, $(Kind::$kind)|+),)*
                }
            }

            /// Visits each algorithm that serves a call, with its cost.
            #[inline]
            pub(crate) fn compare(call: &Estimate, mut visit: impl FnMut(Algorithm, f64)) {
                $(if Algorithm::$variant.serves(call.kind) {
                    visit(Algorithm::$variant, $module::cost(call));
                })*
            }

            pub(crate) fn start<'a, P: Port + 'a>(self, port: P, operands: Operands<'a>) -> Task<'a> {
                match self {
                    $(Algorithm::$variant => Box::pin($module::run(port, operands)),)*
                }
            }
        }
    };
}

// Of two that cost the same, the first is chosen.
algorithms! {
    Direct in direct serves Bcast | Gather | Scatter | Allgather | Alltoall;
    Dissemination in dissemination serves Barrier | Allgather;
    Binomial in binomial serves Bcast | Gather | Scatter | Reduce;
    Doubling in doubling serves Allreduce | Scan | Exscan;
    Bruck in bruck serves Alltoall;
    Ring in ring serves Allgather;
    ScatterAllgather in scatter_allgather serves Bcast;
    Rabenseifner in rabenseifner serves Allreduce | Reduce;
    Pairwise in pairwise serves ReduceScatter | Allreduce | Reduce;
    Halving in halving serves ReduceScatter | Scan | Exscan;
    Chain in chain serves Scan | Exscan;
    Pipeline in pipeline serves Bcast | Reduce;
    ThroughFirst in through_first serves Allreduce | ReduceScatter;
}

impl Algorithm {
    /// Whether it combines the operands of a call in the order of [`crate::tree::ReductionTree`].
    pub(crate) fn follows_tree(self, kind: Kind) -> bool {
        self == Algorithm::Doubling || !matches!(kind, Kind::Scan | Kind::Exscan)
    }
}
