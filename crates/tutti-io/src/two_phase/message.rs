//! What a rank sends an aggregator in a round.
//!
//! A message is empty, or has the number of its vectors, the vectors, and then their data, packed.

use std::ops::Range;

use tutti_mem::{Region, View};

/// `count` runs of `len` bytes in the aggregator's buffer, which start `stride` apart.
#[derive(Clone, Copy)]
struct Vector {
    offset: u32,
    len: u32,
    stride: u32,
    count: u32,
}

const COUNT_BYTES: usize = size_of::<u64>();
const VECTOR_BYTES: usize = 4 * size_of::<u32>();

#[derive(Default)]
pub(super) struct MessageBuilder {
    vectors: Vec<Vector>,
    /// The parts of the sender's packed data that fill them.
    parts: Vec<Range<usize>>,
}

impl MessageBuilder {
    /// Adds a run of the aggregator's buffer.
    #[inline]
    pub fn add_run(&mut self, offset: usize, len: usize) {
        let offset = offset as u32;
        let len = len as u32;
        if let Some(last) = self.vectors.last_mut().filter(|last| last.len == len && offset > last.offset) {
            if last.count == 1 {
                last.stride = offset - last.offset;
            }
            if offset - last.offset == last.stride * last.count {
                last.count += 1;
                return;
            }
        }
        self.vectors.push(Vector { offset, len, stride: 0, count: 1 });
    }

    /// Adds the data of the runs that have been added since the last call.
    pub fn add_data(&mut self, part: Range<usize>) {
        self.parts.push(part);
    }

    pub fn finish(self, data: View) -> Region {
        if self.vectors.is_empty() {
            return Region::EMPTY;
        }
        let mut header = (self.vectors.len() as u64).to_le_bytes().to_vec();
        for Vector { offset, len, stride, count } in self.vectors {
            header.extend([offset, len, stride, count].map(u32::to_le_bytes).as_flattened());
        }
        let data_len: usize = self.parts.iter().map(Range::len).sum();
        let message = Region::scratch(header.len() + data_len);
        message.span().write(0, &header);
        let mut filled = header.len();
        for part in self.parts {
            message.span().slice(filled, part.len()).copy_from(data.slice(part.start, part.len()));
            filled += part.len();
        }
        message
    }
}

/// Calls `visit` with the offset in the aggregator's buffer and the data of each run of a message.
#[inline]
pub(super) fn for_each_run(message: View, mut visit: impl FnMut(usize, View)) {
    if message.is_empty() {
        return;
    }
    let mut count = [0; COUNT_BYTES];
    message.read(0, &mut count);
    let vectors = u64::from_le_bytes(count) as usize;
    let mut position = COUNT_BYTES + vectors * VECTOR_BYTES;
    for index in 0..vectors {
        let mut words = [[0; 4]; 4];
        message.read(COUNT_BYTES + index * VECTOR_BYTES, words.as_flattened_mut());
        let [offset, len, stride, count] = words.map(|word| u32::from_le_bytes(word) as usize);
        for run in 0..count {
            visit(offset + run * stride, message.slice(position, len));
            position += len;
        }
    }
}
