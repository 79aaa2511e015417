//! Messages of any value that serde can write.

use tutti_base::{Result, error};

use crate::comm::Comm;
use crate::envelope::{Source, Tagged};

/// Any value that serde can write, with the feature `serde`.
impl Comm {
    /// Sends a value.
    ///
    /// ```
    /// # tutti::run(2, |world| {
    /// match world.rank() {
    ///     0 => world.send_value(&("name", Some(true)), 1)?,
    ///     _ => assert_eq!(world.recv_value::<(String, Option<bool>)>(0)?, ("name".into(), Some(true))),
    /// }
    /// # Ok(()) }).unwrap();
    /// ```
    pub fn send_value(&self, value: &(impl serde::Serialize + ?Sized), to: impl Into<Tagged>) -> Result {
        let bytes = postcard::to_stdvec(value).map_err(|cause| error!(Type, "cannot write the value: {cause}"))?;
        self.send(&bytes, to)
    }

    /// Receives what [`Comm::send_value`] has sent.
    pub fn recv_value<T: serde::de::DeserializeOwned>(&self, from: impl Into<Source>) -> Result<T> {
        let (bytes, _) = self.recv_vec(from)?;
        let name = std::any::type_name::<T>();
        postcard::from_bytes(&bytes).map_err(|cause| error!(Type, "the message is no {name}: {cause}"))
    }
}
