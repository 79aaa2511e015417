//! Communicators between jobs.

use std::fmt;
use std::sync::Arc;

use tutti_base::{Result, ensure};
use tutti_core::{Command, Info, Runtime};

use crate::comm::Comm;

/// Where other jobs can connect to, until it is dropped. It displays as the name that they need.
pub struct Port {
    name: String,
    runtime: Arc<Runtime>,
}

impl fmt::Display for Port {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        out.write_str(&self.name)
    }
}

impl Drop for Port {
    fn drop(&mut self) {
        // It fails only if MPI has ended, which has closed it.
        let _ = self.runtime.close_port(&self.name);
    }
}

impl Comm {
    /// Starts `count` processes of a command, and gives the way to them. They take theirs with
    /// [`Universe::take_parent`](crate::Universe::take_parent). It is collective, and rank 0's arguments count.
    ///
    /// The `hints` are MPI's for spawning: `host`, `hostfile`, `wdir`, `path`, and `env` with lines of `NAME=VALUE`.
    pub fn spawn(&self, command: &[impl AsRef<str>], count: usize, hints: &[(&str, &str)]) -> Result<Comm> {
        let words = command.iter().map(|word| word.as_ref().into()).collect();
        let info = Info::from_iter(hints.iter().copied());
        let command = Command { words, count: count.try_into().unwrap_or(u32::MAX), info };
        self.lock_for_collective()?.spawn(Ok(vec![command]), 0).map(Comm::new)
    }

    /// Opens a port of this process.
    ///
    /// ```
    /// # tutti::run(2, |world| {
    /// let other = if world.rank() == 0 {
    ///     let port = world.open_port()?;
    ///     world.send(port.to_string().as_bytes(), 1)?;
    ///     world.myself()?.accept(Some(&port))?
    /// } else {
    ///     world.myself()?.connect(&String::from_utf8_lossy(&world.recv_vec(0)?.0))?
    /// };
    /// assert_eq!(other.exchange(&world.rank(), 0, 0)?, 1 - world.rank());
    /// other.disconnect()
    /// # }).unwrap();
    /// ```
    pub fn open_port(&self) -> Result<Port> {
        let runtime = self.core()?.runtime().clone();
        Ok(Port { name: runtime.open_port()?, runtime })
    }

    /// Waits for a group to connect to rank 0's port. It is collective.
    pub fn accept(&self, port: Option<&Port>) -> Result<Comm> {
        self.lock_for_collective()?.accept(Ok(port.map_or("", |port| &port.name)), 0).map(Comm::new)
    }

    /// Connects to the port that rank 0 names. It is collective.
    pub fn connect(&self, port: &str) -> Result<Comm> {
        self.lock_for_collective()?.connect(Ok(port), 0, None).map(Comm::new)
    }

    /// Both groups as one. The group that says it is `second` gets the higher ranks. It is collective.
    pub fn merge(&self, second: bool) -> Result<Comm> {
        ensure!(self.core()?.is_inter(), Comm, "there is only one group");
        self.lock_for_collective()?.merge(second).map(Comm::new)
    }

    /// Waits until all members are done with each other, so that they can end separately. It is collective.
    pub fn disconnect(self) -> Result {
        self.lock_for_collective()?.disconnect()
    }
}
