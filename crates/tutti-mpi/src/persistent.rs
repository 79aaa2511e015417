//! Sends and receives that are described once, and run many times.

use std::sync::Arc;

use smallvec::SmallVec;
use tutti_base::Result;
use tutti_core::profile::ProfiledCall;
use tutti_core::{Delivery, ReceiveFilter};
use tutti_datatype::Buffer as CoreBuffer;

use crate::borrow::with_receive_buffer;
use crate::comm::Comm;
use crate::element::Element;
use crate::envelope::{Destination, Source, Tagged};
use crate::layout::Layout;

/// A halo exchange in three dimensions needs no allocation.
const INLINE_REQUESTS: usize = 12;

/// Persistent requests on the parts of one array, such as those of a halo exchange.
///
/// The array is given for each run, so it is free in between, and two arrays can take turns. Where a receive overlaps
/// another part, the values there are unspecified.
///
/// ```
/// use tutti::Layout;
///
/// # tutti::run(3, |world| {
/// let line = world.grid(&[(0, false)])?;
/// let cell = |index| Layout::strided(index, 1, 1, 1);
/// let mut halo = line.persistent();
/// halo.send(&cell(1)?, line.shift(0, 1)?)?;
/// halo.recv(&cell(0)?, line.shift(0, -1)?)?;
///
/// let mut cells = [9, line.rank()];
/// halo.run(&mut cells)?;
/// assert_eq!(cells[0], [9, 0, 1][line.rank()]);
/// # Ok(()) }).unwrap();
/// ```
pub struct Persistent<'comm, T> {
    comm: &'comm Comm,
    sends: Vec<(Layout<T>, Destination)>,
    receives: Vec<(Layout<T>, ReceiveFilter)>,
}

impl Comm {
    /// An empty set of persistent requests. It is not collective.
    pub fn persistent<T: Element>(&self) -> Persistent<'_, T> {
        Persistent { comm: self, sends: Vec::new(), receives: Vec::new() }
    }
}

impl<T: Element> Persistent<'_, T> {
    /// Adds a send.
    pub fn send(&mut self, part: &Layout<T>, to: impl Into<Tagged>) -> Result {
        if let Some(to) = self.comm.destination(to)? {
            self.sends.push((part.clone(), to));
        }
        Ok(())
    }

    /// Adds a receive.
    pub fn recv(&mut self, part: &Layout<T>, from: impl Into<Source>) -> Result {
        if let Some(filter) = self.comm.filter(from)? {
            self.receives.push((part.clone(), filter));
        }
        Ok(())
    }

    /// Starts all of them on an array, and waits for all. [`Scope::start`](crate::Scope::start) does not wait.
    pub fn run(&self, array: &mut [T]) -> Result {
        let _call = ProfiledCall::begin(None);
        self.check_fits(array.len())?;
        with_receive_buffer(array, |array| {
            let mut requests = SmallVec::<[_; INLINE_REQUESTS]>::new();
            self.start(&array, |request| requests.push(request))?;
            for request in &mut requests {
                if let Some(error) = request.wait().error {
                    return Err(error);
                }
            }
            Ok(())
        })
    }

    pub(crate) fn check_fits(&self, len: usize) -> Result {
        self.sends.iter().try_for_each(|(part, _)| part.check_fits(len))?;
        self.receives.iter().try_for_each(|(part, _)| part.check_fits(len))
    }

    /// Hands `keep` each request that has not ended at once.
    #[inline]
    pub(crate) fn start(&self, array: &CoreBuffer, mut keep: impl FnMut(tutti_core::Request)) -> Result {
        let _call = ProfiledCall::begin(None);
        let core: &Arc<tutti_core::Comm> = self.comm.core()?;
        let array = array.contiguous().expect("a slice is contiguous");
        for (part, filter) in &self.receives {
            keep(core.start_receive(part.within(array)?, *filter));
        }
        for (part, to) in &self.sends {
            if let Some(request) = core.start_send(&part.within(array)?, to.rank, to.tag, 0, Delivery::Standard)? {
                keep(request);
            }
        }
        Ok(())
    }
}
