//! The hosts that a launch uses, by their numbers.

use std::collections::HashMap;

use crate::hosts::LocalNames;
use crate::protocol::{HEAD_HOST, Host, HostId};

#[derive(Clone)]
pub struct HostTable {
    names: Vec<String>,
    ids: HashMap<String, HostId>,
}

impl HostTable {
    pub fn new(own_name: String) -> HostTable {
        HostTable { names: vec![own_name], ids: HashMap::new() }
    }

    pub fn name(&self, host: HostId) -> &str {
        &self.names[host as usize]
    }

    pub fn len(&self) -> usize {
        self.names.len()
    }

    /// Those that have been added since there were `known`.
    pub fn since(&self, known: usize) -> Vec<Host> {
        (0..).zip(&self.names).skip(known).map(|(id, name)| Host { id, name: name.clone() }).collect()
    }

    /// The number of a host, which is added if it is new.
    pub(super) fn id(&mut self, name: &str, local: &LocalNames) -> HostId {
        if local.contains(name) {
            return HEAD_HOST;
        }
        *self.ids.entry(name.into()).or_insert_with(|| {
            self.names.push(name.into());
            self.names.len() as HostId - 1
        })
    }
}
