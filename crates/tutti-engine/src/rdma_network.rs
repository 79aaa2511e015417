//! What the RDMA transports of all lanes share.

use std::hash::BuildHasher;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;

use rustc_hash::FxBuildHasher;
use tutti_base::random_bytes;
use tutti_vendor::RdmaLibrary;
use tutti_vendor::rdma::Provider;

pub(crate) struct RdmaNetwork {
    pub(crate) library: &'static RdmaLibrary,
    pub(crate) provider: Box<dyn Provider>,
    /// Two processes can talk only if this is the same on both. It is never zero.
    pub(crate) fingerprint: u64,
    /// Whoever has it may connect to this process. Each start of MPI makes a new one.
    pub(crate) key: u64,
    pub(crate) may_fall_back: bool,
    /// An atomic addition has been seen to work.
    pub(crate) has_atomics: bool,
    /// All ranks are in `MPI_Init`, so one that does not answer cannot be reached.
    pub(crate) expects_answers: AtomicBool,
    /// The first case of a peer that offers the same library, and could not be reached through it.
    pub(crate) fallback: OnceLock<String>,
}

impl RdmaNetwork {
    pub(crate) fn new(library: &'static RdmaLibrary, provider: Box<dyn Provider>, may_fall_back: bool) -> RdmaNetwork {
        RdmaNetwork {
            library,
            fingerprint: FxBuildHasher.hash_one((library.name, &provider.description().protocol)) | 1,
            provider,
            key: u64::from_ne_bytes(random_bytes()),
            may_fall_back,
            has_atomics: false,
            expects_answers: false.into(),
            fallback: OnceLock::new(),
        }
    }
}
