//! Finds out which of the program's addresses are on a GPU.
//!
//! A driver is used only once the program has loaded it, and is never initialised from here.

mod cuda;

use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use cuda::{Context, Cuda, Owner};
use tutti_base::Result;
use tutti_mem::{Device, DeviceId, DeviceLimits};
use tutti_sys::loaded::LoadWatch;

static LOADS: LoadWatch = LoadWatch::stopped();
static CUDA: OnceLock<Cuda> = OnceLock::new();
/// `None` without a [`Support`].
static DEVICES: Mutex<Option<Devices>> = Mutex::new(None);

/// While this lives, addresses are looked at. Each device ends with it, or else with the last buffer there.
pub struct Support(());

#[derive(Clone, Copy)]
pub struct Options {
    pub limits: DeviceLimits,
    /// Whether copies wait for the work that the program has given to the default stream.
    pub waits_for_default_stream: bool,
}

struct Devices {
    options: Options,
    known: Vec<Known>,
    next_id: u32,
}

struct Known {
    owner: Owner,
    context: Arc<Context>,
    device: Arc<Device>,
}

impl Support {
    pub fn start(options: Options) -> Support {
        *devices() = Some(Devices { options, known: Vec::new(), next_id: 0 });
        LOADS.start();
        Support(())
    }
}

impl Drop for Support {
    fn drop(&mut self) {
        LOADS.stop();
        *devices() = None;
    }
}

/// False if all memory is surely the host's.
#[inline(always)]
pub fn may_be_in_use() -> bool {
    LOADS.may_have_news()
}

/// False if the program has loaded a driver that lacks something.
pub fn is_usable() -> bool {
    cuda().is_none_or(Cuda::is_usable)
}

/// The device of the first of some addresses that is on one. It asks the driver once for each that is the host's.
pub fn find_device(addresses: impl IntoIterator<Item = usize>) -> Result<Option<Arc<Device>>> {
    let Some(cuda) = cuda() else { return Ok(None) };
    let Some(owner) = addresses.into_iter().find_map(|address| cuda.owner(address)) else { return Ok(None) };
    devices().as_mut().map(|devices| devices.get(cuda, owner)).transpose()
}

fn cuda() -> Option<&'static Cuda> {
    CUDA.get().or_else(|| LOADS.look(Cuda::find).map(|found| CUDA.get_or_init(|| found)))
}

fn devices() -> MutexGuard<'static, Option<Devices>> {
    DEVICES.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Devices {
    fn get(&mut self, cuda: &'static Cuda, owner: Owner) -> Result<Arc<Device>> {
        if let Some(known) = self.known.iter().find(|known| known.owner == owner && known.context.is_alive()) {
            return Ok(known.device.clone());
        }
        self.known.retain(|known| known.context.is_alive());
        let context = Arc::new(Context::new(cuda, owner, self.options.waits_for_default_stream)?);
        let device = Arc::new(Device::new(DeviceId(self.next_id), context.clone(), self.options.limits));
        self.next_id += 1;
        self.known.push(Known { owner, context, device: device.clone() });
        Ok(device)
    }
}
