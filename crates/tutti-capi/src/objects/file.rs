//! Files.

use std::ops::Deref;

use tutti_core::Info;
use tutti_io::File;
use tutti_sys::Lock;

use super::errhandler::HandlerSlot;
use crate::abi::Constant;
use crate::handle::{Object, table_of};

pub struct FileObject {
    pub file: File,
    pub handler: HandlerSlot,
    /// The access mode, in each ABI.
    pub mode: Constant,
    /// The hints that only this layer keeps. The file has those that change how it is accessed.
    pub hints: Lock<Info>,
    pub representation: Lock<String>,
    /// The result of a split collective call that has begun, which has done all its work.
    pub split: Lock<Option<usize>>,
}

impl Object for FileObject {
    table_of!(FileObject, File);
}

impl Deref for FileObject {
    type Target = File;

    fn deref(&self) -> &File {
        &self.file
    }
}
