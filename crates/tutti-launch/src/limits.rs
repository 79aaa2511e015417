//! The most that a launch can be asked for. `docs/running.md` lists the same numbers.

pub const MAX_HOSTS: usize = 1 << 20;
/// Of one entry in a list of hosts.
pub const MAX_SLOTS: u32 = 1 << 20;
pub const MAX_JOB_RANKS: u32 = 1 << 22;
/// Of one job on one host.
pub const MAX_HOST_RANKS: u32 = 1 << 14;
