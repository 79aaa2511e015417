//! The hosts that a launch uses, by their numbers.

use std::collections::HashMap;

use tutti_sys::CpuSet;

use crate::protocol::{HEAD_HOST, Host, HostId};

#[derive(Clone)]
pub struct HostTable {
    hosts: Vec<Host>,
    ids: HashMap<String, HostId>,
    /// Slurm's name for this host, if its ranks are to run in a job step. They then have an agent, as all others do.
    own_step_name: Option<String>,
}

impl HostTable {
    pub fn new(own_name: String, own_step_name: Option<String>) -> HostTable {
        let ids = HashMap::from_iter(own_step_name.is_none().then(|| (own_name.clone(), HEAD_HOST)));
        let own = Host { id: HEAD_HOST, name: own_name, port: None, head_cpus: None };
        HostTable { hosts: vec![own], ids, own_step_name }
    }

    pub fn name(&self, host: HostId) -> &str {
        &self.hosts[host as usize].name
    }

    pub fn len(&self) -> usize {
        self.hosts.len()
    }

    /// Those that have been added since there were `known`.
    pub fn since(&self, known: usize) -> &[Host] {
        &self.hosts[known..]
    }

    pub(super) fn find(&self, name: &str) -> Option<HostId> {
        self.ids.get(name).copied()
    }

    /// The number of a host, which is added if it is new. This host must go by its own name.
    pub(super) fn id(&mut self, name: &str, port: Option<u16>) -> HostId {
        if let Some(id) = self.find(name) {
            return id;
        }
        let id = self.hosts.len() as HostId;
        let step_name = self.own_step_name.clone().filter(|_| name == self.name(HEAD_HOST));
        let head_cpus = step_name.as_ref().map(|_| CpuSet::own().unwrap_or_default().iter().collect());
        self.hosts.push(Host { id, name: step_name.unwrap_or(name.into()), port, head_cpus });
        self.ids.insert(name.into(), id);
        id
    }
}
