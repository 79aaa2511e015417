//! Starts and ends the world, in a build that cannot share it with C libraries.

use std::sync::{Arc, Mutex};

use tutti_base::Result;
use tutti_core::{Comm, Runtime, World};
use tutti_settings::Settings;

use crate::mutex::lock;

static WORLD: Mutex<Option<Running>> = Mutex::new(None);

struct Running {
    world: World,
    before_release: fn(),
}

pub(crate) struct Started {
    pub world: Arc<Comm>,
    pub parent: Option<Arc<Comm>>,
}

pub(crate) fn start(before_release: fn()) -> Result<Started> {
    let mut world = World::start(&Runtime::acquire(Settings::load, true)?)?;
    let started = Started { world: world.all.clone(), parent: world.parent.take() };
    *lock(&WORLD) = Some(Running { world, before_release });
    Ok(started)
}

pub(crate) fn is_used_by_c() -> bool {
    false
}

pub(crate) fn finish() -> Result {
    let Some(Running { world, before_release }) = lock(&WORLD).take() else { return Ok(()) };
    let runtime = world.all.runtime().clone();
    let finished = world.finish();
    before_release();
    runtime.release(|_| ());
    finished
}
