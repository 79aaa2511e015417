//! What a message is matched by.

use tutti_shm::LANES;

/// The largest tag.
pub const MAX_TAG: u32 = i32::MAX as u32;

const LANE_MASK: u64 = LANES as u64 - 1;
const CHANNEL_MASK: u64 = 7 << 3;
const NETWORK_LANES: u64 = 1 << 6;
const ANY: u32 = u32::MAX;

/// Keeps the messages of one communicator apart from all others: a lane, a [`Channel`], a flag and 57 bits of hash.
///
/// Members compute it from what they already share, so making a communicator needs no agreement round.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ContextId(u64);

/// The kinds of traffic on one communicator.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Channel {
    User,
    Collective,
    /// What the library sends for its own ends, as when it makes a communicator.
    Library,
    Partitioned,
    /// Agreement, which goes on after a communicator is revoked.
    Recovery,
}

impl ContextId {
    /// A context on the first lane.
    pub fn from_seed(seed: u64) -> ContextId {
        ContextId(mix(seed) & !(LANE_MASK | CHANNEL_MASK | NETWORK_LANES))
    }

    /// Another context on the same lane, different for each `salt`.
    pub fn derive(self, salt: u64) -> ContextId {
        let fresh = ContextId::from_seed(mix(self.0).wrapping_add(mix(!salt)));
        ContextId(fresh.0 | self.0 & (LANE_MASK | NETWORK_LANES))
    }

    /// Notes that all members reach each other on every lane, which then holds for the contexts derived from this.
    pub fn with_network_lanes(self, has_them: bool) -> ContextId {
        ContextId(self.0 & !NETWORK_LANES | if has_them { NETWORK_LANES } else { 0 })
    }

    pub fn has_network_lanes(self) -> bool {
        self.0 & NETWORK_LANES != 0
    }

    /// Only processes that share a segment, or have network lanes, can use any but the first.
    pub fn on_lane(self, lane: usize) -> ContextId {
        ContextId(self.0 & !LANE_MASK | lane as u64 & LANE_MASK)
    }

    #[inline]
    pub fn on_channel(self, channel: Channel) -> ContextId {
        ContextId(self.0 & !CHANNEL_MASK | (channel as u64) << 3)
    }

    #[inline]
    pub fn lane(self) -> usize {
        (self.0 & LANE_MASK) as usize
    }

    pub fn to_bits(self) -> u64 {
        self.0
    }

    pub fn from_bits(bits: u64) -> ContextId {
        ContextId(bits)
    }
}

/// The finalizer of SplitMix64, a bijection.
fn mix(mut bits: u64) -> u64 {
    bits = (bits ^ bits >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    bits = (bits ^ bits >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
    bits ^ bits >> 31
}

/// A message's context, its sender's rank there, and its tag.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Envelope {
    context: u64,
    /// The source in the upper half, and the tag in the lower.
    address: u64,
}

impl Envelope {
    #[inline]
    pub fn new(context: ContextId, source: u32, tag: u32) -> Envelope {
        Envelope { context: context.0, address: u64::from(source) << 32 | u64::from(tag) }
    }

    #[inline]
    pub(crate) fn from_words([context, address]: [u64; 2]) -> Envelope {
        Envelope { context, address }
    }

    #[inline]
    pub(crate) fn words(self) -> [u64; 2] {
        [self.context, self.address]
    }

    #[inline]
    pub fn context(self) -> ContextId {
        ContextId(self.context)
    }

    #[inline]
    pub fn source(self) -> u32 {
        (self.address >> 32) as u32
    }

    #[inline]
    pub fn tag(self) -> u32 {
        self.address as u32
    }

    /// The one pattern with the given wildcards that matches this envelope.
    #[inline]
    pub(crate) fn pattern(self, shape: usize) -> Pattern {
        const WILDCARDS: [u64; Pattern::SHAPES] = [0, ANY as u64, (ANY as u64) << 32, u64::MAX];
        Pattern(Envelope { address: self.address | WILDCARDS[shape], ..self })
    }
}

/// The envelopes that a receive accepts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Pattern(Envelope);

impl Pattern {
    /// The source and the tag can each be a wildcard or not.
    pub(crate) const SHAPES: usize = 4;

    /// `None` stands for any source, or any tag.
    #[inline]
    pub fn new(context: ContextId, source: Option<u32>, tag: Option<u32>) -> Pattern {
        Envelope::new(context, source.unwrap_or(ANY), tag.unwrap_or(ANY)).pattern(0)
    }

    #[inline]
    pub fn context(self) -> ContextId {
        self.0.context()
    }

    /// `None` if it accepts any.
    pub fn source(self) -> Option<u32> {
        Some(self.0.source()).filter(|source| *source != ANY)
    }

    /// `None` if it accepts any.
    pub fn tag(self) -> Option<u32> {
        Some(self.0.tag()).filter(|tag| *tag != ANY)
    }

    #[inline]
    pub(crate) fn shape(self) -> usize {
        usize::from(self.0.tag() == ANY) | usize::from(self.0.source() == ANY) << 1
    }

    #[inline]
    pub(crate) fn matches(self, envelope: Envelope) -> bool {
        self.0.context == envelope.context
            && (self.0.address == envelope.address || self == envelope.pattern(self.shape()))
    }
}
