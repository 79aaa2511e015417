//! The immediate data of a message under `--check`.

use crate::signature::Signature;
use crate::site::MAX_NUMBER;

/// What a sender tells its receiver. A sender that is not checked sends zero, which says nothing.
#[derive(Clone, Copy)]
pub struct Stamp {
    pub signature: Signature,
    /// The number of the sender's site.
    pub site: u32,
    pub is_ready_send: bool,
}

impl Stamp {
    /// What the caller of a ready send passes as its immediate data.
    pub const READY_SEND: u32 = 1 << 31;

    pub fn to_bits(self) -> u32 {
        self.signature.0 | self.site << Signature::BITS | if self.is_ready_send { Stamp::READY_SEND } else { 0 }
    }

    pub fn from_bits(bits: u32) -> Stamp {
        Stamp {
            signature: Signature(bits % (1 << Signature::BITS)),
            site: bits >> Signature::BITS & MAX_NUMBER,
            is_ready_send: bits & Stamp::READY_SEND != 0,
        }
    }
}
