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
    /// The priority of the plainest algorithms, which also serve whatever no other component does.
    coll_basic_priority: i32 = PRIORITY, "10";
    /// The priority of algorithms that are chosen by size and rank count.
    coll_tuned_priority: i32 = PRIORITY, "30";
    /// The priority of segmented, pipelined broadcasts and reductions.
    coll_adapt_priority: i32 = PRIORITY, "20";
    /// The size of a segment in those pipelines.
    coll_adapt_segment_size: usize = Size(1..=1 << 30), "128k", "coll_adapt_bcast_segment_size";
    /// The priority of collectives through shared memory.
    coll_sm_priority: i32 = PRIORITY, "40";
    /// The priority of collectives that work within hosts, and then between their leaders.
    coll_han_priority: i32 = PRIORITY, "50";
    /// Above 0, rank 0 of a communicator prints the component and algorithm that serve each collective call.
    coll_base_verbose: u32 = Integer(0..=1000), "0", "coll_verbose";
    /// Whether a deadlock or mismatched collective calls are an error, or only draw a warning.
    mpi_verdicts: &'static str = ["error", "warn"], "error";
    /// Whether the job goes on when a rank fails, so that the program can recover.
    mpi_ft_enable: bool = Flag, "false";
    /// How many microseconds a waiting rank spins before it gives up its core.
    mpi_spin_time: u64 = Integer(0..=60_000_000), "50";
    /// Whether a waiting rank gives up its core at once, and never spins.
    mpi_yield_when_idle: bool = Flag, "false";
}

const PRIORITY: Integer<i32> = Integer(-1000..=1000);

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
