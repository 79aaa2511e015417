//! Agreement among the survivors, whoever dies meanwhile.

mod driver;
mod protocol;
#[cfg(test)]
mod tests;

pub use driver::agree;
pub use protocol::Ballot;
