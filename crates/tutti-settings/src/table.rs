//! The table of parameters. A row is: help, field, kind of value, default, and other names.

use crate::components::{ComponentList, Components};
use crate::kind::{Flag, Integer, Size};
use crate::row::parameters;

parameters! {
    /// The transports that may carry messages.
    btl: Components = TRANSPORTS, "";
    /// Above 0, each rank prints the networks that it has found and chosen, and each connection.
    btl_base_verbose: u32 = Integer(0..=1000), "0";
    /// Whether threads get RDMA endpoints of their own, up to one for each lane, under `MPI_THREAD_MULTIPLE`.
    btl_rdma_lanes: bool = Flag, "true";
    /// Which one-sided calls use remote access: those that the adapter does by itself, all, puts and gets, or none.
    btl_rdma_windows: &'static str = ["auto", "all", "data", "none"], "auto";
    /// The largest message that shared memory takes before its receive. Buffers in steady use get eight times that.
    btl_sm_eager_limit: usize = Size(0..=1 << 30), "32k", "btl_vader_eager_limit";
    /// Whether a large message is copied straight from one process to another on the same host.
    btl_sm_single_copy: bool = Flag, "true";
    /// Whether the buffers that such copies keep using are moved onto huge pages.
    btl_sm_huge_pages: bool = Flag, "true";
    /// The largest message that goes over a network before its receive. In a small job, TCP takes up to eight times that.
    btl_tcp_eager_limit: usize = Size(0..=16 << 20), "64k", "btl_ofi_eager_limit", "btl_ucx_eager_limit";
    /// Whether all traffic between hosts and between jobs is encrypted, as `mpiexec --encrypt` asks. Only TCP can do that.
    btl_tcp_encrypt: bool = Flag, "false";
    /// The only interfaces that TCP may use.
    btl_tcp_if_include: String = "a list of names and subnets, such as eth0,10.1.0.0/16,fd00::/8", "";
    /// Interfaces that TCP must not use.
    btl_tcp_if_exclude: String = "a list of names and subnets", "";
    /// The first port that a rank may listen on, for IPv4 and IPv6 alike; 0 lets the system choose.
    btl_tcp_port_min_v4: u16 = Integer(0..=65535), "0";
    /// How many ports, from the first on, a rank may listen on.
    btl_tcp_port_range_v4: u16 = Integer(1..=65535), "65535";
    /// For how many seconds a rank that is in MPI keeps calling a peer that does not answer, or whose connection broke.
    btl_tcp_connect_timeout: u64 = Integer(1..=86400), "30";
    /// Whether a thread advances transfers, nonblocking collectives and one-sided calls while the program computes.
    btl_tcp_progress_thread: bool = Flag, "false", "mpi_progress_thread";
    /// Naming `ucx` prefers UCX wherever it works, even without an adapter. Naming only others leaves it out.
    pml: Components = MESSAGING, "";
    /// The protocol for all messages that it can serve, for finding faults. The others are pipelined.
    pml_protocol: &'static str = ["auto", "eager", "get", "cooperative", "pipelined"], "auto";
    /// How much memory a lane gives to messages that have no receive yet. Past that, sends wait for their receives.
    pml_unexpected_limit: usize = Size(0..=1 << 40), "32m";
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
    /// Whether blocking collectives may be handed to the UCC library.
    coll_ucc_enable: bool = Flag, "false", "coll_hcoll_enable";
    /// The priority of UCC.
    coll_ucc_priority: i32 = PRIORITY, "45", "coll_hcoll_priority";
    /// Where the UCC library is.
    coll_ucc_library: String = "a path", "libucc.so.1", "coll_hcoll_library";
    /// A file that overrides the cost model, or names the algorithms for some calls.
    coll_rules_file: String = "a path", "";
    /// Whether a reduction gives the same bits wherever its ranks run, as `mpiexec --reproducible` asks.
    coll_reproducible: bool = Flag, "false";
    /// Above 0, rank 0 of a communicator prints the component and algorithm that serve each collective call.
    coll_base_verbose: u32 = Integer(0..=1000), "0", "coll_verbose";
    /// The pools that `MPI_Alloc_mem` and windows may use. One that is named is used without a hint.
    mpool: Components = POOLS, "";
    /// Whether buffers may be in the memory of a GPU. `MPIR_CVAR_ENABLE_GPU` sets it too.
    mpi_gpu_support: bool = Flag, "true", "mpi_cuda_support", "opal_cuda_support";
    /// Whether long messages within a host go straight from GPU to GPU.
    mpi_gpu_ipc: bool = Flag, "true", "btl_smcuda_use_cuda_ipc";
    /// How many GPU allocations of other ranks stay mapped between such messages.
    mpi_gpu_ipc_cache: usize = Integer(0..=65536), "64";
    /// How much host memory a rank may pin for each GPU.
    mpi_gpu_pool_size: usize = Size(0..=1 << 40), "32m";
    /// Whether Tutti's copies wait for the work that the program has given to CUDA's default stream.
    mpi_gpu_default_stream_sync: bool = Flag, "true";
    /// Whether a deadlock or mismatched collective calls are an error, or only draw a warning.
    mpi_verdicts: &'static str = ["error", "warn"], "error";
    /// After how many seconds a job draws a warning if all ranks wait in MPI, and their other threads are idle.
    mpi_hang_time: u64 = Integer(2..=86400), "12";
    /// Whether to look for mistakes that a normal run lets through, as `mpiexec --check` does.
    mpi_check: bool = Flag, "false";
    /// Whether to end with a table of the time in MPI, as `mpiexec --profile` does.
    mpi_profile: bool = Flag, "false";
    /// Where a profile's page is written.
    mpi_profile_html: String = "a path", "";
    /// Where a profile's timeline is written.
    mpi_profile_timeline: String = "a path", "";
    /// Where the outcomes that timing decides are recorded, as `mpiexec --record` asks.
    mpi_record: String = "a path", "";
    /// The record whose outcomes are repeated, as `mpiexec --replay` asks.
    mpi_replay: String = "a path", "";
    /// The seed by which other legal matches are picked, as `mpiexec --shuffle` asks; -1 leaves matches to timing.
    mpi_shuffle: i64 = Integer(-1..=i64::MAX), "-1";
    /// What each rank reports as it happens.
    mpi_trace: Components = TRACE_TOPICS, "";
    /// Whether the job goes on when a rank fails, so that the program can recover.
    mpi_ft_enable: bool = Flag, "false";
    /// How many microseconds a waiting rank spins before it gives up its core.
    mpi_spin_time: u64 = Integer(0..=60_000_000), "50";
    /// Whether a waiting rank gives up its core at once, and never spins.
    mpi_yield_when_idle: bool = Flag, "false";
    /// The command that starts a process on another host. Of several with colons between them, the first that exists.
    plm_ssh_agent: String = "a command and its flags", "ssh", "plm_rsh_agent", "orte_rsh_agent";
    /// More arguments for that command.
    plm_ssh_args: String = "words, quoted as in a shell", "", "plm_rsh_args";
    /// More arguments for `srun`.
    plm_slurm_args: String = "words, quoted as in a shell", "";
    /// How many agents the launcher, and then each agent, starts.
    plm_fanout: usize = Integer(1..=4096), "32", "routed_radix";
    /// After how many seconds of silence a host counts as lost.
    plm_host_timeout: u64 = Integer(3..=86400), "15";
    /// For how many seconds ranks may handle SIGTERM, SIGINT, SIGHUP or SIGQUIT, and filters may outlive the last rank.
    plm_grace_time: u64 = Integer(0..=86400), "30", "odls_base_sigkill_timeout";
    /// How a prebuilt program is made to load Tutti: by `LD_LIBRARY_PATH`, by `LD_AUDIT`, or not at all.
    plm_redirect: &'static str = ["auto", "path", "audit", "none"], "auto";
}

const PRIORITY: Integer<i32> = Integer(-1000..=1000);

const TRANSPORTS: ComponentList = ComponentList {
    names: &["self", "sm", "tcp", "ofi", "ucx"],
    aliases: &[("vader", "sm")],
    foreign: &[("smcuda", "sm"), ("openib uct ugni usnic portals4", "sm tcp ofi ucx")],
};

const MESSAGING: ComponentList = ComponentList {
    names: &["ucx", "ob1", "cm"],
    aliases: &[],
    foreign: &[("bfo crcpw csum monitoring pami ubcl v yalla", "")],
};

const TRACE_TOPICS: ComponentList =
    ComponentList { names: &["protocol", "connection", "collective", "window"], aliases: &[], foreign: &[] };

const POOLS: ComponentList =
    ComponentList { names: &["shared", "hugepage", "memkind"], aliases: &[("default", "shared")], foreign: &[] };

const COLLECTIVES: ComponentList = ComponentList {
    names: &["basic", "tuned", "adapt", "sm", "han", "ucc"],
    aliases: &[("hcoll", "ucc")],
    foreign: &[("accelerator acoll cuda fca ftagree inter libnbc ml monitoring portals4 self sync xhc", "")],
};
