//! The UCC library of collectives: one context for the job, and teams that run one collective at a time.

mod call;
mod context;
mod out_of_band;
mod sys;
mod team;

pub use call::UccCall;
pub use context::Ucc;
pub use team::UccTeam;
