//! Reliable packets and remote memory access. A failure is the library's words for it.

use tutti_mem::{Region, Span, View};

use super::adapters::Adapter;

/// What a process asks of a library as it opens it.
pub struct Wishes<'a> {
    pub adapters: &'a [Adapter],
    /// Whether a way that needs no adapter will do, such as the library's own TCP.
    pub accepts_software: bool,
    /// Whether atomics will do that the library's software executes at their target.
    pub accepts_emulated_atomics: bool,
    /// Whether a way without an adapter may use the network interface of this name.
    pub allows_interface: &'a dyn Fn(&str) -> bool,
    pub has_remote_peers: bool,
    pub has_local_peers: bool,
    pub job_size: u32,
    /// The same for all ranks of a job, and for no other job.
    pub job_key: [u8; 16],
    /// `None` if the process may run in several.
    pub numa_node: Option<u32>,
    /// Its number among the ranks of its host.
    pub local_index: u32,
}

/// A library that has been opened, with the devices that it has chosen.
pub trait Provider: Send + Sync {
    fn description(&self) -> &Description;

    /// Endpoints share nothing that threads would wait for.
    fn open_endpoint(&self) -> Result<Box<dyn Endpoint>, String>;
}

#[derive(Clone, Debug)]
pub struct Description {
    /// Two processes can talk only if this is the same on both.
    pub protocol: String,
    /// The library's version and devices, for people.
    pub text: String,
    /// An adapter moves the data, so remote access needs no help from its target.
    pub is_hardware: bool,
    /// It claims to take [`Access::Add`].
    pub has_atomics: bool,
}

/// Packets arrive once, in any order. Nothing waits for a peer, and nothing is sure to move between polls.
pub trait Endpoint: Send {
    fn limits(&self) -> Limits;

    /// What a peer passes to [`Endpoint::connect`].
    fn address(&self) -> &[u8];

    fn connect(&mut self, address: &[u8]) -> Result<Link, String>;

    /// What is under way on the link may still end in an event, and may never.
    fn disconnect(&mut self, link: Link);

    /// Sends a short packet with no event to follow. Says false if that is not possible now.
    fn inject(&mut self, link: Link, packet: View) -> Result<bool, String>;

    /// Sends the `len` bytes that `fill` writes.
    fn send(&mut self, link: Link, len: usize, fill: &mut dyn FnMut(Span), token: u64) -> Result<Posted, String>;

    /// Lets peers reach memory, which the endpoint keeps until it is deregistered.
    fn register(&mut self, memory: &Region, usage: Usage) -> Result<(Registration, Exported), String>;

    fn deregister(&mut self, registration: Registration);

    /// Takes the key of memory that a peer has registered.
    fn attach(&mut self, link: Link, key: &[u8]) -> Result<RemoteKey, String>;

    fn detach(&mut self, key: RemoteKey);

    /// Starts on the remote memory at `address`. The endpoint keeps the local memory until the access has ended.
    fn access(&mut self, key: RemoteKey, address: u64, access: Access, token: u64) -> Result<Posted, String>;

    /// It ends once all earlier writes on the link are in the peer's memory, and all earlier sends have left.
    fn flush(&mut self, link: Link, token: u64) -> Result<Posted, String>;

    /// Does a bounded amount of work, and says whether there was any.
    fn poll(&mut self, handle: &mut dyn FnMut(Event)) -> bool;
}

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub max_inject: usize,
    pub max_packet: usize,
    pub max_access: usize,
    /// The library copies what is read through its own buffers, and writes in place.
    pub prefers_writes: bool,
    /// A write ends only once it is in the peer's memory.
    pub confirms_writes: bool,
}

impl Limits {
    /// No address and no key is longer.
    pub const MAX_NAME: usize = 8 << 10;
    /// A packet has room for a message of 64 KiB and its headers.
    pub(crate) const PACKET: usize = (64 << 10) + 128;
}

/// The way from an endpoint to one peer. No number is used twice.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Link(pub usize);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Registration(pub u64);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct RemoteKey(pub u64);

/// What peers may do with registered memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Usage {
    Read,
    ReadAndWrite,
}

/// What a peer needs to reach registered memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Exported {
    /// That of its first byte, as the library counts.
    pub address: u64,
    pub key: Vec<u8>,
}

#[derive(Clone)]
pub enum Access {
    Read {
        into: Region,
    },
    /// It ends once `from` may be changed.
    Write {
        from: Region,
    },
    /// Adds the first of two words of 8 bytes to a remote one, whose old value it stores in the second. It is atomic
    /// only with other such accesses, and not with the target's processors.
    Add {
        words: Region,
    },
}

impl Access {
    /// The local memory.
    pub fn memory(&self) -> &Region {
        let (Access::Read { into: memory } | Access::Write { from: memory } | Access::Add { words: memory }) = self;
        memory
    }

    pub fn remote_len(&self) -> usize {
        if let Access::Add { .. } = self { size_of::<u64>() } else { self.memory().len() }
    }

    /// The same access, for a part of the remote memory. An addition has no parts.
    pub fn slice(&self, offset: usize, len: usize) -> Access {
        match self {
            Access::Read { into } => Access::Read { into: into.slice(offset, len) },
            Access::Write { from } => Access::Write { from: from.slice(offset, len) },
            Access::Add { .. } => self.clone(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Posted {
    /// It has ended already, and no event follows.
    Done,
    /// It ends in an event with its token.
    Started,
    /// Nothing has been done. Try again after a poll.
    Busy,
}

pub enum Event<'a> {
    Packet(View<'a>),
    /// A send has ended.
    Sent {
        link: Link,
        token: u64,
        result: Result<(), String>,
    },
    /// An access or a flush has ended.
    Accessed {
        token: u64,
        result: Result<(), String>,
    },
    /// Packets may have been lost. The library need not know on which link.
    Broken {
        link: Option<Link>,
        cause: String,
    },
}
