//! How an origin gets the keys for remote access to a target. Memory that nobody asks for is never registered.
//!
//! The request goes ahead of a batch, so its answer comes ahead of that batch's reply. The answer is the key of the
//! memory, whose length is the immediate data, and then that of the lock words. Either may be missing.

use tutti_base::Result;
use tutti_core::Delivery;
use tutti_datatype::Buffer;
use tutti_engine::{Attached, Engine, OperationHandle, Registered, RemoteSupport};
use tutti_mem::Region;

use super::wire::{KEYS_TAG, REQUEST_TAG, WANTS_KEYS};
use crate::lock::LockWords;
use crate::memory::Directory;

/// A key has some tens of bytes for each adapter. An origin does without those that are longer.
const LONGEST_ANSWER: usize = 4 << 10;

/// What an origin may access at one target.
#[derive(Clone, Copy, Default)]
pub(crate) struct Keys {
    pub memory: Option<Attached>,
    pub locks: Option<Attached>,
}

pub(crate) struct KeyRequest {
    rank: u32,
    receive: OperationHandle,
    answer: Region,
}

/// The target's side.
pub(super) struct Registrations<'a> {
    directory: &'a Directory,
    memory: Option<Registered<'a>>,
    locks: Option<Registered<'a>>,
}

impl KeyRequest {
    pub fn send(directory: &Directory, rank: u32) -> Result<KeyRequest> {
        send(directory, rank, REQUEST_TAG, WANTS_KEYS, &Buffer::EMPTY)?;
        let group = &directory.group;
        let answer = Region::scratch(LONGEST_ANSWER);
        let pattern = group.membership().pattern(Some(rank), Some(KEYS_TAG));
        Ok(KeyRequest { rank, receive: group.process().engine.receive(pattern, answer.clone().into()), answer })
    }

    /// The keys are given once.
    pub fn poll(&self, directory: &Directory) -> Option<Keys> {
        let group = &directory.group;
        let engine = &group.process().engine;
        let outcome = engine.poll(self.receive)?;
        let answer = self.answer.slice(0, if outcome.error.is_none() { outcome.len } else { 0 }).view().to_vec();
        let (memory, locks) = answer.split_at_checked(outcome.immediate as usize).unwrap_or_default();
        let attach = |key| engine.attach(group.context(), group.group().process(self.rank), key);
        let has_atomics = engine.remote_support() == RemoteSupport::Atomics;
        Some(Keys { memory: attach(memory), locks: if has_atomics { attach(locks) } else { None } })
    }

    pub fn abort(self, engine: &Engine) {
        engine.abort(self.receive);
    }
}

impl<'a> Registrations<'a> {
    pub fn new(directory: &'a Directory) -> Registrations<'a> {
        let engine = &directory.group.process().engine;
        let support = engine.remote_support();
        let register = |memory: &Region| engine.register(directory.group.context(), memory);
        let memory = directory.exposed.fixed().filter(|_| support >= RemoteSupport::Data).and_then(register);
        let has_atomics = memory.is_some() && support == RemoteSupport::Atomics;
        let locks = if has_atomics { register(&directory.control.memory().slice(0, LockWords::BYTES)) } else { None };
        Registrations { directory, memory, locks }
    }

    /// An origin that cannot be reached has died, which concerns only those who wait for it.
    pub fn send_keys(&self, rank: u32) {
        let [memory, locks] = [&self.memory, &self.locks].map(|part| part.as_ref().map_or(&[][..], |part| &part.key));
        let answer = Region::copy_of(&[memory, locks].concat()[..]);
        let _ = send(self.directory, rank, KEYS_TAG, memory.len() as u32, &answer.into());
    }
}

fn send(directory: &Directory, rank: u32, tag: u32, immediate: u32, data: &Buffer) -> Result {
    let group = &directory.group;
    let engine = &group.process().engine;
    let envelope = group.membership().envelope(tag);
    if let Some(send) = engine.send(group.group().process(rank), envelope, immediate, data, Delivery::Standard)? {
        engine.detach(send);
    }
    Ok(())
}
