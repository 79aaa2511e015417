//! This host: its CPUs, and the names that stand for it.

use std::cell::OnceCell;
use std::net::Ipv4Addr;
use std::sync::LazyLock;

use super::slots::Slots;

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
    /// They are looked up on first need.
    addresses: OnceCell<Vec<Ipv4Addr>>,
}

impl LocalNames {
    pub fn find() -> LocalNames {
        LocalNames { own: own_name(), addresses: OnceCell::new() }
    }

    pub fn contains(&self, name: &str) -> bool {
        let shortens = |long: &str, short: &str| long.split('.').next() == Some(short);
        name == "localhost"
            || name == self.own
            || shortens(&self.own, name)
            || shortens(name, &self.own)
            || name.parse().is_ok_and(|address| self.addresses().contains(&address))
    }

    /// The same list, with one name for this host.
    pub fn unify(&self, listed: &[Slots]) -> Vec<Slots> {
        let unify = |slots: &Slots| {
            let name = if self.contains(&slots.name) { &self.own } else { &slots.name };
            Slots { name: name.clone(), count: slots.count }
        };
        listed.iter().map(unify).collect()
    }

    fn addresses(&self) -> &[Ipv4Addr] {
        let look_up = || tutti_sys::interfaces().unwrap_or_default().into_iter().map(|(_, address)| address).collect();
        self.addresses.get_or_init(look_up)
    }
}
