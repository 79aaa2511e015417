//! This host: its CPUs, and the names that stand for it.

use std::cell::OnceCell;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs};
use std::sync::LazyLock;

const LOOPBACK_NAMES: [&str; 2] = ["localhost", "localhost.localdomain"];
/// Debian gives the second to the host's own name.
const LOOPBACK_ADDRESSES: [IpAddr; 3] =
    [IpAddr::V4(Ipv4Addr::LOCALHOST), IpAddr::V4(Ipv4Addr::new(127, 0, 1, 1)), IpAddr::V6(Ipv6Addr::LOCALHOST)];

pub fn own_name() -> String {
    rustix::system::uname().nodename().to_string_lossy().into()
}

/// Finding out takes several files of the control group, so it is done once.
pub fn usable_cpus() -> u32 {
    static COUNT: LazyLock<u32> = LazyLock::new(tutti_boot::usable_cpus);
    *COUNT
}

pub struct LocalNames {
    own: String,
    /// Slurm may call it something else.
    slurms: Option<String>,
    /// They are looked up on first need.
    addresses: OnceCell<Vec<IpAddr>>,
}

impl LocalNames {
    pub fn find() -> LocalNames {
        LocalNames { own: own_name(), slurms: std::env::var("SLURMD_NODENAME").ok(), addresses: OnceCell::new() }
    }

    pub fn contains(&self, name: &str) -> bool {
        let name = name.trim_end_matches('.').to_ascii_lowercase();
        if let Ok(address) = name.parse() {
            return self.has_address(address);
        }
        let short = |name: &str| name.split('.').next().unwrap_or_default().to_ascii_lowercase();
        let is_own_name = name.eq_ignore_ascii_case(&self.own) || name == short(&self.own);
        let is_slurms_name = self.slurms.as_ref().is_some_and(|slurms| name.eq_ignore_ascii_case(slurms));
        if is_own_name || is_slurms_name || LOOPBACK_NAMES.contains(&&*name) {
            return true;
        }
        // The same first word in another domain may be another host, which only a resolver can tell.
        let is_own = |found: SocketAddr| self.has_address(found.ip());
        short(&name) == short(&self.own) && (name, 0).to_socket_addrs().is_ok_and(|mut found| found.any(is_own))
    }

    /// The one name that stands for this host, or else `name` itself.
    pub fn unify(&self, name: String) -> String {
        if self.contains(&name) { self.own.clone() } else { name }
    }

    fn has_address(&self, address: IpAddr) -> bool {
        LOOPBACK_ADDRESSES.contains(&address) || self.addresses().contains(&address)
    }

    fn addresses(&self) -> &[IpAddr] {
        let look_up = || tutti_sys::interfaces().unwrap_or_default().into_iter().map(|(_, address)| address).collect();
        self.addresses.get_or_init(look_up)
    }
}
