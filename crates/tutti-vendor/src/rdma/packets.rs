//! The buffers of packets that are being sent. They are used again, so that the libraries' caches know them.

use tutti_mem::Region;

use super::interface::Limits;

const SIZES: [usize; 4] = [256, 2 << 10, 16 << 10, Limits::PACKET];
/// So much is kept of each size.
const SPARE_BYTES: usize = 2 << 20;

#[derive(Default)]
pub(crate) struct Packets {
    spares: [Vec<Region>; SIZES.len()],
}

impl Packets {
    /// A buffer of at least `len` bytes. Panics if no packet may be so long.
    pub fn take(&mut self, len: usize) -> Region {
        let class = class_of(len);
        self.spares[class].pop().unwrap_or_else(|| Region::scratch(SIZES[class]))
    }

    pub fn give_back(&mut self, buffer: Region) {
        let spares = &mut self.spares[class_of(buffer.len())];
        if spares.len() * buffer.len() < SPARE_BYTES {
            spares.push(buffer);
        }
    }
}

fn class_of(len: usize) -> usize {
    SIZES.iter().position(|size| len <= *size).expect("a packet is within its endpoint's limit")
}
