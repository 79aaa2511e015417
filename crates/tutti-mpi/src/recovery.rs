//! Going on after a rank has failed, in a job that was started with `--with-ft ulfm`.

use std::sync::mpsc;

use tutti_base::{Result, error};

use crate::comm::Comm;

impl Comm {
    /// Makes all present and later calls on this communicator fail on every rank, except those that recover.
    ///
    /// ```
    /// # tutti::run(3, |world| {
    /// let comm = world.duplicate()?;
    /// if comm.rank() == 0 {
    ///     comm.revoke()?;
    /// }
    /// assert_eq!(comm.recv::<u8>(0).unwrap_err().class(), tutti::Class::Revoked);
    /// assert!(!comm.agree(comm.rank() != 1)?);
    /// assert_eq!(comm.shrink()?.allreduce(&1, tutti::Sum)?, 3);
    /// # Ok(()) }).unwrap();
    /// ```
    pub fn revoke(&self) -> Result {
        self.core()?.revoke();
        Ok(())
    }

    /// The ranks that are known to have failed. Receives from any rank then stop failing for their sake.
    pub fn acknowledge_failures(&self) -> Result<Vec<usize>> {
        let core = self.core()?;
        core.runtime().progress();
        let mut ranks = Vec::new();
        for process in core.acknowledge(u32::MAX).processes() {
            if let Some(rank) = core.peers().rank_of(process) {
                ranks.push(rank as usize);
            }
        }
        Ok(ranks)
    }

    /// Whether all survivors say yes. It fails on all alike if a failure is not acknowledged by all. It is collective.
    pub fn agree(&self, yes: bool) -> Result<bool> {
        let (store, stored) = mpsc::channel();
        let store = move |flag| store.send(flag).map_err(|_| error!(Intern, "nobody waits for the agreement"));
        let outcome = self.lock_for_collective()?.start_agree(yes.into(), store).wait();
        if let Some(error) = outcome.error {
            return Err(error);
        }
        Ok(stored.try_recv() == Ok(1))
    }

    /// A communicator of the survivors. It is collective.
    pub fn shrink(&self) -> Result<Comm> {
        let (store, stored) = mpsc::channel();
        let store = move |comm| store.send(comm).map_err(|_| error!(Intern, "nobody waits for the communicator"));
        let outcome = self.lock_for_collective()?.start_shrink(store).wait();
        if let Some(error) = outcome.error {
            return Err(error);
        }
        stored.try_recv().map(Comm::new).map_err(|_| error!(Comm, "MPI has ended"))
    }
}
