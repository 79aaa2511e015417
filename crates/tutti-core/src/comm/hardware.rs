//! Splitting by the hardware that processes are bound to.

use std::hash::BuildHasher;
use std::sync::Arc;

use rustc_hash::FxBuildHasher;
use tutti_base::Result;
use tutti_boot::Resource;

use tutti_datatype::Op;
use tutti_engine::Group;

use super::state::Comm;
use crate::internal_messages;

impl Comm {
    /// The ranks that name the same process set.
    pub fn split_by_set(&self, set: Option<Group>, key: i64) -> Result<Option<Arc<Comm>>> {
        self.split(set.map(|set| FxBuildHasher.hash_one((set.process(0), set.size())) >> 2), key)
    }

    /// The ranks that are bound within the same instance of a resource as this one.
    pub fn split_by(&self, resource: Option<Resource>, key: i64) -> Result<Option<Arc<Comm>>> {
        self.split(resource.and_then(Resource::own_instance).map(|instance| self.colour(instance)), key)
    }

    /// The largest kind of resource that divides those ranks that take part. All ranks call this.
    pub fn dividing_resource(&self, takes_part: bool) -> Result<Option<Resource>> {
        const KINDS: usize = Resource::ALL.len();
        // The maximum of the complements is the complement of the minimum.
        let mut extremes = [0; 2 * KINDS];
        if takes_part {
            for (level, resource) in Resource::ALL.into_iter().enumerate() {
                let colour = resource.own_instance().map_or(u64::MAX, |instance| self.colour(instance));
                extremes[level] = colour;
                extremes[KINDS + level] = !colour;
            }
        }
        let group = self.collectives().local().unwrap_or(self.collectives());
        let extremes = self.block_on(internal_messages::allreduce(group, Op::Max, extremes))?;
        let level = (0..KINDS).find(|level| extremes[*level] > !extremes[KINDS + level]);
        Ok(level.map(|level| Resource::ALL[level]))
    }

    fn colour(&self, instance: u32) -> u64 {
        let process = &self.runtime().process;
        FxBuildHasher.hash_one((process.me().job(), process.node_of(process.me()), instance)) >> 2
    }
}
