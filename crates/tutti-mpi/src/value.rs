//! Messages and collectives of any value that serde can write.

use serde::Serialize;
use serde::de::DeserializeOwned;
use tutti_base::{Error, Result, ensure, error};

use crate::comm::Comm;
use crate::encoding::{Decoder, encode};
use crate::envelope::{Source, Tagged};

/// Any value that serde can write, with the feature `serde`.
///
/// The format does not describe itself. So `flatten`, `untagged` and `tag` enums, a field that `skip_serializing_if` leaves
/// out, and `serde_json::Value` are errors, which say so.
impl Comm {
    /// Sends a value.
    ///
    /// ```
    /// # tutti::run(2, |world| {
    /// match world.rank() {
    ///     0 => world.send_value(&("name", Some(true)), 1)?,
    ///     _ => assert_eq!(world.recv_value::<(String, Option<bool>)>(0)?, ("name".into(), Some(true))),
    /// }
    /// assert_eq!(world.allgather_values(&"a".repeat(world.rank()))?, ["", "a"]);
    /// # Ok(()) }).unwrap();
    /// ```
    pub fn send_value(&self, value: &(impl Serialize + ?Sized), to: impl Into<Tagged>) -> Result {
        self.send(&appended(Vec::new(), value)?, to)
    }

    /// Receives what [`Comm::send_value`] has sent.
    pub fn recv_value<T: DeserializeOwned>(&self, from: impl Into<Source>) -> Result<T> {
        decoded(&self.recv_vec(from)?.0)
    }

    /// Gives every rank the root's value. What the others pass is ignored.
    pub fn broadcast_value<T: Serialize + DeserializeOwned>(&self, value: Option<T>, root: usize) -> Result<T> {
        if self.rank() != root {
            let mut bytes = Vec::new();
            self.broadcast_vec(&mut bytes, root)?;
            return from_block(&bytes);
        }
        let value = value.ok_or_else(|| error!(Arg, "the root has no value to broadcast"));
        let (mut block, written) = block_of(value.as_ref().map_err(Clone::clone));
        self.broadcast_vec(&mut block, root)?;
        written.and(value)
    }

    /// As [`Comm::gather`].
    pub fn gather_values<T: Serialize + DeserializeOwned>(&self, value: &T, root: usize) -> Result<Option<Vec<T>>> {
        let (block, written) = block_of(Ok(value));
        let mut all = Vec::new();
        let lens = self.gather_lists_into(&block, &mut all, root)?;
        written?;
        if self.rank() == root { from_blocks(&all, &lens).map(Some) } else { Ok(None) }
    }

    /// Deals the root's values out, one to a rank. What the others pass is ignored.
    pub fn scatter_values<T: Serialize + DeserializeOwned>(&self, all: Option<&[T]>, root: usize) -> Result<T> {
        let blocks = if self.rank() == root { self.blocks_of(all.unwrap_or_default()) } else { Blocks::default() };
        let mut mine = Vec::new();
        self.scatter_lists_into(&blocks.bytes, &blocks.lens, &mut mine, root)?;
        blocks.failure.map_or_else(|| from_block(&mine), Err)
    }

    /// As [`Comm::allgather`].
    pub fn allgather_values<T: Serialize + DeserializeOwned>(&self, value: &T) -> Result<Vec<T>> {
        let (block, written) = block_of(Ok(value));
        let mut all = Vec::new();
        let lens = self.allgather_lists_into(&block, &mut all)?;
        written.and_then(|()| from_blocks(&all, &lens))
    }

    /// Sends each rank a value, and gives the values that they have sent to this one.
    pub fn alltoall_values<T: Serialize + DeserializeOwned>(&self, values: &[T]) -> Result<Vec<T>> {
        let blocks = self.blocks_of(values);
        let mut all = Vec::new();
        let lens = self.alltoall_lists_into(&blocks.bytes, &blocks.lens, &mut all)?;
        blocks.failure.map_or_else(|| from_blocks(&all, &lens), Err)
    }

    /// Combines all ranks' values in rank order, and gives every rank the result. Rank 0 does the combining.
    pub fn allreduce_value<T: Serialize + DeserializeOwned>(&self, value: &T, op: impl FnMut(T, T) -> T) -> Result<T> {
        let gathered = self.gather_values(value, 0);
        if self.rank() != 0 {
            let result = self.broadcast_value(None, 0);
            return gathered.and(result);
        }
        let result = gathered.map(|all| all.into_iter().flatten().reduce(op).expect("a group has a rank"));
        let (mut block, written) = block_of(result.as_ref().map_err(Clone::clone));
        self.broadcast_vec(&mut block, 0)?;
        written.and(result)
    }

    /// If any value cannot be written, all ranks get the reason.
    fn blocks_of<T: Serialize>(&self, values: &[T]) -> Blocks {
        let ranks = self.peers();
        let write_all = || {
            ensure!(values.len() == ranks, Count, "there are {} values for {ranks} ranks", values.len());
            let mut blocks = Blocks::default();
            for value in values {
                let start = blocks.bytes.len();
                blocks.bytes.push(VALUE);
                blocks.bytes = appended(blocks.bytes, value)?;
                blocks.lens.push(blocks.bytes.len() - start);
            }
            Ok(blocks)
        };
        write_all().unwrap_or_else(|error| {
            let block = failure_block(&error);
            Blocks { bytes: block.repeat(ranks), lens: vec![block.len(); ranks], failure: Some(error) }
        })
    }
}

// The first byte of a block. A rank that has no value takes part with the reason, so that no other waits for it.
const VALUE: u8 = 0;
const FAILURE: u8 = 1;

#[derive(Default)]
struct Blocks {
    bytes: Vec<u8>,
    lens: Vec<usize>,
    failure: Option<Error>,
}

fn block_of(value: Result<&impl Serialize>) -> (Vec<u8>, Result) {
    match value.and_then(|value| appended(vec![VALUE], value)) {
        Ok(block) => (block, Ok(())),
        Err(error) => (failure_block(&error), Err(error)),
    }
}

fn failure_block(error: &Error) -> Vec<u8> {
    [&[FAILURE], error.message().as_bytes()].concat()
}

fn from_block<T: DeserializeOwned>(block: &[u8]) -> Result<T> {
    match block {
        [VALUE, value @ ..] => decoded(value),
        [_, reason @ ..] => Err(error!(Type, "on another rank: {}", String::from_utf8_lossy(reason))),
        [] => Err(error!(Type, "another rank has sent no value")),
    }
}

fn from_blocks<T: DeserializeOwned>(mut bytes: &[u8], lens: &[usize]) -> Result<Vec<T>> {
    lens.iter().map(|len| from_block(bytes.split_off(..*len).unwrap_or_default())).collect()
}

fn appended(mut bytes: Vec<u8>, value: &(impl Serialize + ?Sized)) -> Result<Vec<u8>> {
    encode(value, &mut bytes).map_err(|cause| error!(Type, "cannot write the value: {cause}"))?;
    Ok(bytes)
}

fn decoded<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    let name = std::any::type_name::<T>();
    Decoder::new(&[bytes]).decode_all().map_err(|cause| error!(Type, "the message is no {name}: {cause}"))
}
