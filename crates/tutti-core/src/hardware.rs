//! Splitting by the hardware that processes are bound to.

use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::FxBuildHasher;
use tutti_boot::Resource;
use tutti_error::Result;

use crate::{Comm, post};

impl Comm {
    /// The ranks that name the same process set.
    pub fn split_by_set(&self, set: Option<crate::Group>, key: i64) -> Result<Option<Arc<Comm>>> {
        self.split(set.map(|set| FxBuildHasher.hash_one((set.process(0), set.size())) >> 2), key)
    }

    /// The ranks that are bound within the same instance of a resource as this one.
    pub fn split_by(&self, resource: Option<Resource>, key: i64) -> Result<Option<Arc<Comm>>> {
        self.split(resource.and_then(Resource::own_instance).map(|instance| self.colour(instance)), key)
    }

    /// Splits by the largest kind of resource that divides the ranks, and says which that is.
    pub fn split_unguided(&self, key: i64) -> Result<Option<(Arc<Comm>, Resource)>> {
        let mine = Resource::ALL.map(|it| it.own_instance().map_or(u64::MAX, |instance| self.colour(instance)));
        let all = self.block_on(post::allgather(self.team(), mine))?;
        let level = (0..mine.len()).find(|level| all.iter().any(|other| other[*level] != all[0][*level]));
        let resource = level.map(|level| Resource::ALL[level]);
        Ok(self.split_by(resource, key)?.zip(resource))
    }

    fn colour(&self, instance: u32) -> u64 {
        let site = &self.runtime().site;
        FxBuildHasher.hash_one((site.me().job(), site.node_of(site.me()), instance)) >> 2
    }
}
