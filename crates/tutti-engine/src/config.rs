//! What an engine is given, and what follows from that.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use tutti_base::ProcessId;
use tutti_mem::Shared;
use tutti_settings::Settings;
use tutti_shm::{ControlBlock, Heap, Locality, Segment};

use crate::mail::Mailbox;
use crate::rdma_network::RdmaNetwork;
use crate::resolver::{AddressResolver, EventHandler};
use crate::select::Tuning;
use crate::trace::Tracer;

pub struct Setup {
    pub me: ProcessId,
    pub job_size: u32,
    pub segment: Arc<Segment>,
    /// This process's index among those of the segment.
    pub local_index: u32,
    pub locality: Locality,
    /// The host has more ranks than cores.
    pub is_oversubscribed: bool,
    /// A sender may help to copy a large message, by writing into its receiver's memory.
    pub shares_copies: bool,
    pub resolver: Arc<dyn AddressResolver>,
    pub events: Arc<dyn EventHandler>,
    pub settings: Settings,
}

pub struct Config {
    pub me: ProcessId,
    pub job_size: u32,
    pub segment: Arc<Segment>,
    pub local_index: u32,
    pub control: Shared<ControlBlock>,
    pub heap: Heap,
    pub is_oversubscribed: bool,
    pub settings: Settings,
    pub tracer: Tracer,
    pub(crate) shares_copies: bool,
    pub(crate) resolver: Arc<dyn AddressResolver>,
    pub(crate) events: Arc<dyn EventHandler>,
    pub(crate) tuning: Tuning,
    pub(crate) mailbox: Mailbox,
    rdma: Mutex<Option<Arc<RdmaNetwork>>>,
}

impl Config {
    pub(crate) fn new(setup: Setup) -> Config {
        setup.segment.publish_locality(setup.local_index, setup.locality);
        Config {
            me: setup.me,
            job_size: setup.job_size,
            local_index: setup.local_index,
            control: setup.segment.control_block(setup.local_index),
            heap: Heap::new(setup.segment.clone(), setup.local_index),
            segment: setup.segment,
            is_oversubscribed: setup.is_oversubscribed,
            tracer: Tracer::new(setup.me.rank(), &setup.settings),
            shares_copies: setup.shares_copies,
            resolver: setup.resolver,
            events: setup.events,
            tuning: Tuning::new(&setup.settings),
            settings: setup.settings,
            mailbox: Mailbox::default(),
            rdma: Mutex::new(None),
        }
    }

    /// It is there from when a library has been opened until MPI ends.
    pub(crate) fn rdma(&self) -> MutexGuard<'_, Option<Arc<RdmaNetwork>>> {
        self.rdma.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
