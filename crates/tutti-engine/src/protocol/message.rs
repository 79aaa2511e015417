//! Messages that have arrived before their receive.

use smallvec::SmallVec;
use tutti_mem::{Region, View};
use tutti_shm::INLINE_BODY;

use crate::envelope::{ContextId, Envelope};
use crate::frame::{Origin, Rts};
use crate::operation::Outcome;

/// A message that has arrived and has no receive yet.
pub struct Message {
    pub(super) envelope: Envelope,
    pub(super) immediate: u32,
    pub(super) content: Content,
}

pub(super) enum Content {
    Short(SmallVec<[u8; INLINE_BODY]>),
    /// With the send that waits for a FIN, if one does.
    Long(Region, Option<Origin>),
    /// The data is still with the sender.
    Announced(Rts),
}

impl Content {
    fn copy_of(body: View) -> Content {
        if body.len() > INLINE_BODY {
            return Content::Long(Region::copy_of(body), None);
        }
        let mut bytes = [0; INLINE_BODY];
        body.read(0, &mut bytes[..body.len()]);
        Content::Short(SmallVec::from_buf_and_len(bytes, body.len()))
    }
}

impl Message {
    pub(crate) fn eager(envelope: Envelope, immediate: u32, body: View) -> Message {
        Message { envelope, immediate, content: Content::copy_of(body) }
    }

    /// What a probe reports.
    pub fn describe(&self) -> Outcome {
        let len = match &self.content {
            Content::Announced(rts) => rts.len,
            _ => self.stored_bytes(),
        };
        Outcome::of_message(self.envelope, self.immediate, len)
    }

    pub fn context(&self) -> ContextId {
        self.envelope.context()
    }

    /// The send that waits for this message to be matched.
    pub(super) fn origin(&self) -> Option<Origin> {
        match &self.content {
            Content::Short(_) => None,
            Content::Long(_, origin) => *origin,
            Content::Announced(rts) => Some(rts.origin),
        }
    }

    pub(super) fn footprint(&self) -> usize {
        size_of::<Message>() + self.stored_bytes()
    }

    fn stored_bytes(&self) -> usize {
        match &self.content {
            Content::Short(bytes) => bytes.len(),
            Content::Long(region, _) => region.len(),
            Content::Announced(_) => 0,
        }
    }
}
