//! Dealing ranks out, to hosts or to the parts of one.

/// For each of up to `count` ranks, an index into `room`. Each index in turn takes its `step` of ranks, while it has room.
pub fn deal(room: &[u32], step: impl Fn(usize) -> u32, count: usize) -> Vec<u32> {
    let mut dealt = Vec::new();
    let mut with_room: Vec<(usize, u32)> = room.iter().copied().enumerate().collect();
    while !with_room.is_empty() && dealt.len() < count {
        with_room.retain_mut(|(index, left)| {
            let taken = (step(*index).min(*left) as usize).min(count - dealt.len());
            dealt.extend(std::iter::repeat_n(*index as u32, taken));
            *left -= taken as u32;
            *left > 0
        });
    }
    dealt
}
