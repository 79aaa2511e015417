//! What Tutti needs of another launcher.

use tutti_base::Result;

/// A launcher's store of keys and values.
pub(crate) trait Store: Send + Sync {
    /// Publishes a value, and waits until all ranks have done so. A key can be set only once.
    fn exchange(&self, key: &str, value: &[u8]) -> Result;
    fn get(&self, rank: u32, key: &str) -> Result<Vec<u8>>;
    fn abort(&self, status: u8);
    fn finalize(&self);
}

pub(super) fn number_in_variable(name: &str) -> Option<u32> {
    std::env::var(name).ok()?.parse().ok()
}
