//! The kinds of memory that buffers may be in (MPI 5.0, section 12.4.3).

use tutti_core::Info;
use tutti_vendor::gpu;

use super::runtime::{initial_settings, runtime};

/// The hint that lists the supported kinds.
pub const MEMORY_KINDS_KEY: &str = "mpi_memory_alloc_kinds";
/// The hint by which a program promises to use only some kinds.
const ASSERTION: &str = "mpi_assert_memory_alloc_kinds";

/// It holds before the program has loaded the driver too, which CUDA's runtime does only at its first call.
pub fn takes_cuda_memory() -> bool {
    let is_on = match runtime() {
        Ok(runtime) => runtime.process.settings().mpi_gpu_support,
        Err(_) => initial_settings().is_ok_and(|settings| settings.mpi_gpu_support),
    };
    is_on && gpu::is_usable()
}

/// The kinds that are supported without a request.
pub fn usual_memory_kinds() -> &'static str {
    if takes_cuda_memory() { "mpi,system,cuda" } else { "mpi,system" }
}

fn is_supported(kind: &str) -> bool {
    match kind.split_once(':') {
        None => usual_memory_kinds().split(',').any(|usual| usual == kind),
        Some(("cuda", restrictor)) => takes_cuda_memory() && matches!(restrictor, "host" | "device" | "managed"),
        Some(("mpi", restrictors)) => {
            let is_known = |restrictor| matches!(restrictor, "alloc_mem" | "win_allocate" | "win_allocate_shared");
            restrictors.split(':').all(is_known)
        }
        Some(_) => false,
    }
}

/// Keeps the assertion among the `given` hints, unless it names a kind that is not supported. A program learns which
/// happened by asking for the hints in use.
pub fn accept_memory_assertion(given: &Info, in_use: &mut Info) {
    if let Some(kinds) = given.get(ASSERTION)
        && (kinds.is_empty() || kinds.split(',').all(is_supported))
    {
        in_use.set(ASSERTION, kinds);
    }
}

/// The answer to a session's request for kinds. It repeats those that are supported as the request spelled them.
pub fn granted_memory_kinds(given: &Info) -> String {
    let mut kinds: Vec<&str> = usual_memory_kinds().split(',').collect();
    for kind in given.get(MEMORY_KINDS_KEY).unwrap_or_default().split(',') {
        if is_supported(kind) && !kinds.contains(&kind) {
            kinds.push(kind);
        }
    }
    kinds.join(",")
}
