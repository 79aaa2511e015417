//! The ways to make a context, and the workers' ways in.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::thread;

use tutti::{Comm, Result};

use crate::caller::Caller;
use crate::context::{Context, Owner};
use crate::error::failure;
use crate::links::Links;
use crate::node::Node;
use crate::order::Order;
use crate::place::LOCAL;
use crate::registry::Registry;
use crate::thread_pool::ThreadPool;

/// Works for the driver on the other side of `across`, until that drops its context.
///
/// A spawned worker passes [`tutti::Universe::take_parent`], and any other what it has from `accept` or `connect`.
pub fn serve(across: Comm, registry: Registry) -> Result {
    join(&across.merge(true)?, registry)?.serve();
    across.disconnect()
}

impl Context {
    /// Makes rank 0 the driver of the other ranks. They serve, and get `None` when it is done. It is collective.
    pub fn over(comm: &Comm, registry: Registry) -> Result<Option<Context>> {
        let pool = join(comm, registry)?;
        if comm.rank() == LOCAL {
            return Ok(Some(drive(pool, None)));
        }
        pool.serve();
        Ok(None)
    }

    /// Starts `count` workers, whose command must call [`serve`]. The hints are those of [`Comm::spawn`].
    pub fn spawn(
        comm: &Comm,
        command: &[impl AsRef<str>],
        count: usize,
        hints: &[(&str, &str)],
        registry: Registry,
    ) -> Result<Context> {
        Context::across(comm.myself()?.spawn(command, count, hints)?, registry)
    }

    /// Takes as workers the other group of `across`, which calls [`serve`]. This process must be alone in its group.
    pub fn across(across: Comm, registry: Registry) -> Result<Context> {
        if across.size() != 1 {
            return Err(failure("a context has one driver; connect from `Comm::myself`"));
        }
        Ok(drive(join(&across.merge(false)?, registry)?, Some(across)))
    }
}

/// Makes this process a place, whose pool has no thread yet. It is collective.
fn join(comm: &Comm, registry: Registry) -> Result<Arc<ThreadPool>> {
    let thread_limits = thread_limits(comm, &registry)?;
    let links = Arc::new(Links::new(comm)?);
    let team = comm.split(usize::from(comm.rank() != LOCAL))?;
    // A death fails the collective calls that others are still in, so no work may begin until all have left them.
    if comm.rank() == LOCAL {
        for worker in 1..comm.size() {
            links.answers.recv::<u8>(worker)?;
        }
    } else {
        links.answers.send(&0u8, LOCAL)?;
    }
    Ok(ThreadPool::new(Node {
        context: Context { caller: Arc::new(Caller::new(links.clone(), thread_limits)), owner: None },
        links,
        registry,
        team: Mutex::new(Arc::new(team)),
        first_error: Mutex::default(),
        is_stopping: false.into(),
    }))
}

fn thread_limits(comm: &Comm, registry: &Registry) -> Result<Vec<usize>> {
    let host = std::fs::read("/proc/sys/kernel/hostname").unwrap_or_default();
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let places = comm.allgather_values(&(host, cores, registry.threads))?;
    let mut places_on = HashMap::new();
    for (host, ..) in &places {
        *places_on.entry(host).or_insert(0) += 1;
    }
    Ok(places.iter().map(|(host, cores, threads)| threads.unwrap_or(cores / places_on[host]).max(1)).collect())
}

fn drive(pool: Arc<ThreadPool>, across: Option<Comm>) -> Context {
    let caller = pool.node.context.caller.clone();
    let own_pool = pool.clone();
    caller.listen_on_demand(Box::new(move || own_pool.start()));
    let stop = move || {
        pool.node.context.caller.close();
        pool.node.links.post_to_all(&Order::Stop);
        pool.serve();
        if let Some(across) = across {
            // It fails only if a worker has died, which its callers have heard.
            let _ = across.disconnect();
        }
    };
    let owner = Owner { team_size: Some(caller.places() - 1), stop: Some(Box::new(stop)) };
    Context { caller, owner: Some(Mutex::new(owner)) }
}
