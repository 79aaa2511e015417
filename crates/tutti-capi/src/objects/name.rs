//! The name that a program gives to a datatype or a window.

use tutti_os::Lock;

use crate::prelude::*;

#[derive(Default)]
pub struct Name(Lock<String>);

impl Name {
    pub fn new(name: &str) -> Name {
        Name(Lock::new(name.into()))
    }

    /// The body of `MPI_Comm_set_name` and its like.
    pub fn set(&self, name: &str) -> Result {
        *self.0.lock() = name.trim_end_matches(' ').into();
        Ok(())
    }

    /// The body of `MPI_Comm_get_name` and its like.
    pub fn get(&self, name: OutString, length: Out<usize>) -> Result {
        length.set(name.write(&self.0.lock(), constant::MAX_OBJECT_NAME.unsigned())?)
    }
}
