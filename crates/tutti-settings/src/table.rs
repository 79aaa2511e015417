//! The table of parameters. A row is: help, field, kind of value, default, and other names.

use crate::components::{ComponentList, Components};
use crate::kind::{Flag, Integer, Size};
use crate::parameter::parameters;

parameters! {
    /// The transports that may carry messages.
    btl: Components = TRANSPORTS, "";
    /// The largest message that goes through shared memory without waiting for its receive.
    btl_sm_eager_limit: usize = Size(0..=1 << 30), "32k", "btl_vader_eager_limit";
    /// Whether a large message is copied straight from one process to another on the same host.
    btl_sm_single_copy: bool = Flag, "true";
    /// The components that may serve collective calls.
    coll: Components = COLLECTIVES, "";
    /// How many microseconds a waiting rank spins before it gives up its core.
    mpi_spin_time: u64 = Integer(0..=60_000_000), "50";
    /// Whether a waiting rank gives up its core at once, and never spins.
    mpi_yield_when_idle: bool = Flag, "false";
}

const TRANSPORTS: ComponentList = ComponentList {
    names: &["self", "sm", "tcp", "ofi"],
    aliases: &[("vader", "sm")],
    foreign: &[("smcuda", "sm"), ("openib uct ugni usnic portals4", "sm tcp ofi")],
};

const COLLECTIVES: ComponentList = ComponentList {
    names: &["basic", "tuned", "adapt", "sm", "han", "ucc"],
    aliases: &[("hcoll", "ucc")],
    foreign: &[("accelerator acoll cuda fca ftagree inter libnbc ml monitoring portals4 self sync xhc", "")],
};
