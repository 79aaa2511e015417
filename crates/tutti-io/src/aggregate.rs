//! Two-phase writes. Ranks with finely interleaved data trade it, so that each writes long runs.
//!
//! In each round, every rank owns one stretch of the file. What it is sent is a list of series, each four 32-bit words
//! (offset in the stretch, length, stride and count of its runs) and then the data.

use tutti_core::{Team, post};
use tutti_datatype::Op;
use tutti_error::Result;
use tutti_os::{Region, Span, View};

use crate::disk::Disk;

/// It stays in the second cache while it is assembled.
const LONGEST_STRETCH: u64 = 1 << 20;
const PAGE: u64 = 4096;
/// Runs this long are written faster by their owners.
const LONG_RUN: usize = 16 << 10;
const SERIES_BYTES: usize = 16;

pub(crate) async fn write_together(
    team: &Team,
    disk: &Disk,
    runs: impl Iterator<Item = (u64, usize)> + Clone,
    data: &Region,
) -> Result {
    let sample: Vec<_> = runs.clone().take(16).collect();
    let is_fine = sample.len() > 1 && sample.iter().map(|run| run.1).sum::<usize>() < sample.len() * LONG_RUN;
    let mut source = Source { runs, rest: None, data, done: 0 };
    let mine = [source.next_offset(), u64::from(!is_fine), !(data.len() as u64)];
    let [mut start, all_coarse, not_most] = post::allreduce(team, Op::Min, mine).await?;
    if all_coarse == 1 {
        return disk.write(source.rest.into_iter().chain(source.runs), data.view());
    }
    // If the ranks' data leaves no gaps, this shares it evenly in one round.
    let (mut result, mut length, mut covered) = (Ok(()), (!not_most + PAGE).next_multiple_of(PAGE), Vec::new());
    while start != u64::MAX {
        (start, length) = (start - start % PAGE, length.min(LONGEST_STRETCH));
        let outgoing = (0..team.size()).map(|owner| source.take(start + u64::from(owner) * length, length)).collect();
        let (stretch, mut used) = (Region::scratch(length as usize), 0);
        covered.resize(length as usize, 0);
        for parcel in post::alltoall(team, outgoing).await? {
            used = used.max(unpack(parcel.view(), stretch.span(), &mut covered));
        }
        let (own, mut at) = (start + u64::from(team.rank()) * length, 0);
        while at < used {
            let len = same_prefix(&covered[at..used]);
            if covered[at] == 1 {
                result = result.and_then(|()| disk.write([(own + at as u64, len)], stretch.view().slice(at, len)));
            }
            at += len;
        }
        covered[..used].fill(0);
        length *= 4;
        [start] = post::allreduce(team, Op::Min, [source.next_offset()]).await?;
    }
    post::all_succeed(team, result).await
}

/// What a rank has left to write.
struct Source<'a, Runs> {
    runs: Runs,
    /// What is left of the run that has been taken from `runs`.
    rest: Option<(u64, usize)>,
    data: &'a Region,
    done: usize,
}

impl<Runs: Iterator<Item = (u64, usize)>> Source<'_, Runs> {
    fn next_offset(&mut self) -> u64 {
        self.rest = self.rest.or_else(|| self.runs.next());
        self.rest.map_or(u64::MAX, |run| run.0)
    }

    /// The parcel for the stretch that begins at `start`.
    fn take(&mut self, start: u64, length: u64) -> Region {
        let (mut series, first) = (Vec::<[u32; 4]>::new(), self.done);
        while (start..start + length).contains(&self.next_offset())
            && let Some((offset, whole)) = self.rest
        {
            let (at, len) = ((offset - start) as u32, whole.min((start + length - offset) as usize));
            match series.last_mut() {
                Some([from, each, stride, count @ 1]) if *each == len as u32 && at > *from => {
                    (*stride, *count) = (at - *from, 2)
                }
                Some([from, each, stride, count]) if *each == len as u32 && at == *from + *stride * *count => {
                    *count += 1
                }
                _ => series.push([at, len as u32, 0, 1]),
            }
            (self.rest, self.done) = ((len < whole).then(|| (offset + len as u64, whole - len)), self.done + len);
        }
        let words = [[series.len() as u32, 0, 0, 0]].into_iter().chain(series).flatten();
        let head: Vec<u8> = words.flat_map(u32::to_le_bytes).collect();
        let parcel = Region::scratch(head.len() + self.done - first);
        parcel.span().write(0, &head);
        parcel.span().slice(head.len(), self.done - first).copy_from(self.data.view().slice(first, self.done - first));
        parcel
    }
}

/// Puts a parcel's data in its places, and gives the end of the last.
fn unpack(parcel: View, stretch: Span, covered: &mut [u8]) -> usize {
    let series = |index: usize| {
        let mut words = [[0; 4]; 4];
        parcel.read(index * SERIES_BYTES, words.as_flattened_mut());
        words.map(|word| u32::from_le_bytes(word) as usize)
    };
    let ([count, ..], mut end) = (series(0), 0);
    let mut data = (1 + count) * SERIES_BYTES;
    for [first, len, stride, count] in (1..=count).map(series) {
        for at in (0..count).map(|index| first + index * stride) {
            stretch.slice(at, len).copy_from(parcel.slice(data, len));
            match len {
                4 => covered[at..at + 4].fill(1),
                8 => covered[at..at + 8].fill(1),
                _ => covered[at..at + len].fill(1),
            }
            (data, end) = (data + len, end.max(at + len));
        }
    }
    end
}

/// How many bytes at the start are equal to the first.
fn same_prefix(bytes: &[u8]) -> usize {
    let whole = 64 * bytes.as_chunks::<64>().0.iter().take_while(|chunk| **chunk == [bytes[0]; 64]).count();
    whole + bytes[whole..].iter().take_while(|byte| **byte == bytes[0]).count()
}
