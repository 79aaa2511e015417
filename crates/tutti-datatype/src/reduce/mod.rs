//! Reduction operations, applied to packed bytes in host memory.

mod kernel;
mod number;
mod op;
mod reducer;
mod rules;
mod user;

pub use op::Op;
pub use reducer::Reducer;
pub use user::UserOp;
