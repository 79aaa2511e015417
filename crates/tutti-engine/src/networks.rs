//! Chooses the networks that a process offers to the other ranks. Two ranks use RDMA if both offer the same, else TCP.

use std::hash::BuildHasher;

use rustc_hash::FxBuildHasher;
use tutti_base::{JobId, Result, ensure};
use tutti_settings::Settings;
use tutti_sys::topology::Locality;
use tutti_vendor::rdma::{Adapter, Endpoint, Wishes, check_atomics, check_locked_memory, check_loopback};
use tutti_vendor::{RDMA_LIBRARIES, RdmaLibrary};

use crate::rdma_network::RdmaNetwork;
use crate::resolver::TransportKind;
use crate::transport::allows_interface;

/// Whom a process must reach without shared memory.
pub struct Needs {
    pub job: JobId,
    pub job_size: u32,
    pub local_index: u32,
    pub has_remote_peers: bool,
    pub has_local_peers: bool,
}

pub struct Networks {
    pub rdma: Option<OpenedRdma>,
    pub allows_tcp: bool,
    /// What was found, and what became of each transport, a line each.
    pub report: Vec<String>,
    /// Why no RDMA library works, if any was tried.
    pub trouble: Option<String>,
}

/// With the endpoint for the first lane, which has been tried out.
pub struct OpenedRdma {
    pub(crate) network: RdmaNetwork,
    pub(crate) endpoint: Box<dyn Endpoint>,
}

/// An RDMA library that may be used.
struct Candidate {
    library: &'static RdmaLibrary,
    /// Whether it is worth using without an adapter.
    accepts_software: bool,
}

/// The libraries to try, the best first. Every rule about which of them a job may use belongs here.
fn candidates(settings: &Settings, adapters: &[Adapter]) -> Vec<Candidate> {
    let Settings { btl, pml, .. } = settings;
    let mut candidates = Vec::new();
    if settings.btl_tcp_encrypt {
        return candidates;
    }
    for library in &RDMA_LIBRARIES {
        let name = library.name;
        // In Open MPI, UCX is a `pml`, which takes no notice of `btl`.
        let is_preferred = pml.requests(name) && !btl.forbids(name);
        let is_allowed = btl.requests(name) || btl.allows(name) && (name != "ucx" || pml.allows(name));
        let accepts_software = is_preferred || !btl.allows("tcp");
        if (is_preferred || is_allowed) && (accepts_software || !adapters.is_empty()) {
            candidates.push(Candidate { library, accepts_software });
        }
    }
    let is_native = |library: &RdmaLibrary| adapters.iter().any(|adapter| library.drivers.contains(&&*adapter.driver));
    candidates.sort_by_key(|Candidate { library, .. }| (!pml.requests(library.name), !is_native(library)));
    candidates
}

impl Networks {
    /// Opens the first library that works, and no other: each hooks into `munmap`, and would blind the other's cache.
    pub fn open(settings: &Settings, needs: &Needs) -> Networks {
        let adapters = Adapter::all();
        let names = Vec::from_iter(adapters.iter().map(|adapter| &*adapter.name));
        let found = if names.is_empty() { "none".into() } else { names.join(" ") };
        let allows_tcp = settings.btl.allows("tcp");
        let mut report = vec![format!("RDMA adapters: {found}")];
        let mut causes = Vec::new();
        let mut rdma = None;
        let candidates = candidates(settings, &adapters);
        for candidate in &candidates {
            let RdmaLibrary { name, title, .. } = candidate.library;
            if rdma.is_some() {
                report.push(format!("{name}: not tried, as another library works"));
                continue;
            }
            match candidate.open(&adapters, needs, settings, allows_tcp) {
                Ok(opened) => {
                    let atomics = if opened.network.has_atomics { ", with atomics" } else { "" };
                    report.push(format!(
                        "{name}: chosen: {title} {}{atomics}",
                        opened.network.provider.description().text
                    ));
                    rdma = Some(opened);
                }
                Err(cause) => {
                    report.push(format!("{name}: unusable: {cause}"));
                    causes.push(format!("{title}: {cause}"));
                }
            }
        }
        for RdmaLibrary { name, .. } in &RDMA_LIBRARIES {
            if !candidates.iter().any(|candidate| candidate.library.name == *name) {
                let lacks_adapter = adapters.is_empty() && settings.btl.allows(name) && allows_tcp;
                let reason = if lacks_adapter { "there is no adapter" } else { "the settings rule it out" };
                report.push(format!("{name}: not tried, as {reason}"));
            }
        }
        report.push(match (allows_tcp, &rdma) {
            (false, _) => "tcp: only for other jobs, as the settings rule it out".into(),
            (true, None) => "tcp: chosen".into(),
            (true, Some(_)) => "tcp: for other jobs, and for ranks that the chosen library cannot reach".into(),
        });
        let trouble = (rdma.is_none() && !causes.is_empty()).then(|| causes.join(". "));
        Networks { rdma, allows_tcp, report, trouble }
    }

    /// The transport to try first for each peer. Fails if there is none.
    pub fn first_choice(&self) -> Result<TransportKind> {
        let is_usable = self.allows_tcp || self.rdma.is_some();
        if let Some(trouble) = &self.trouble {
            ensure!(is_usable, Other, "no transport that the setting btl allows is usable. {trouble}");
        }
        ensure!(is_usable, Other, "the setting btl allows no way to the other ranks; add sm, tcp, ofi or ucx");
        Ok(if self.rdma.is_some() { TransportKind::Rdma } else { TransportKind::Tcp })
    }
}

impl Candidate {
    fn open(
        &self,
        adapters: &[Adapter],
        needs: &Needs,
        settings: &Settings,
        may_fall_back: bool,
    ) -> Result<OpenedRdma, String> {
        let job = needs.job.to_bits();
        let wishes = Wishes {
            adapters,
            accepts_software: self.accepts_software,
            accepts_emulated_atomics: settings.btl_rdma_windows == "all",
            allows_interface: &|name| allows_interface(settings, name),
            has_remote_peers: needs.has_remote_peers,
            has_local_peers: needs.has_local_peers,
            job_size: needs.job_size,
            job_key: (u128::from(job) << 64 | u128::from(FxBuildHasher.hash_one(job))).to_le_bytes(),
            numa_node: Locality::own().numa_node,
            local_index: needs.local_index,
        };
        let provider = (self.library.open)(&wishes)?;
        let is_hardware = provider.description().is_hardware;
        if is_hardware {
            check_locked_memory()?;
        }
        let mut endpoint = provider.open_endpoint()?;
        let claims_atomics = provider.description().has_atomics;
        let mut network = RdmaNetwork::new(self.library, provider, may_fall_back);
        if is_hardware || claims_atomics {
            let link = check_loopback(&mut *endpoint)?;
            network.has_atomics = claims_atomics && check_atomics(&mut *endpoint, link).is_ok();
        }
        Ok(OpenedRdma { network, endpoint })
    }
}

#[cfg(test)]
mod tests {
    use tutti_settings::Assignment;

    use super::*;

    fn tried(variables: &[(&str, &str)], driver: Option<&str>) -> String {
        let assignments = variables.iter().map(|(name, value)| Assignment::new(name, value, "the test"));
        let settings = Settings::with(&Vec::from_iter(assignments)).unwrap();
        let adapter = driver.map(|driver| Adapter { name: "any0".into(), driver: driver.into(), numa_node: None });
        let show = |candidate: Candidate| {
            format!("{}{}", candidate.library.name, if candidate.accepts_software { "+software" } else { "" })
        };
        Vec::from_iter(candidates(&settings, adapter.as_slice()).into_iter().map(show)).join(" ")
    }

    #[test]
    fn libraries_are_tried_only_for_an_adapter_or_on_request() {
        assert_eq!(tried(&[], None), "");
        assert_eq!(tried(&[("btl", "openib,self")], None), "");
        assert_eq!(tried(&[], Some("mlx5_core")), "ucx ofi");
        assert_eq!(tried(&[], Some("efa")), "ofi ucx");
        assert_eq!(tried(&[("btl", "tcp,self")], Some("mlx5_core")), "");
        assert_eq!(tried(&[("btl", "ofi,self")], None), "ofi+software");
        assert_eq!(tried(&[("btl", "^tcp")], None), "ucx+software ofi+software");
    }

    #[test]
    fn pml_prefers_ucx_or_leaves_it_out_unless_btl_names_it() {
        assert_eq!(tried(&[("pml", "ucx")], Some("efa")), "ucx+software ofi");
        assert_eq!(tried(&[("pml", "ucx"), ("btl", "self,vader,tcp")], None), "ucx+software");
        assert_eq!(tried(&[("pml", "ucx"), ("btl", "^ucx")], None), "");
        assert_eq!(tried(&[("pml", "ucx"), ("btl_tcp_encrypt", "1")], Some("efa")), "");
        assert_eq!(tried(&[("pml", "ob1")], Some("mlx5_core")), "ofi");
        assert_eq!(tried(&[("pml", "ob1"), ("btl", "ucx,self")], None), "ucx+software");
    }
}
