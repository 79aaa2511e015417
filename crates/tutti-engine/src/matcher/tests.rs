use fastrand::Rng;

use super::{Posted, Unexpected};
use crate::{ContextId, Envelope, Pattern};

/// Context, source and tag.
type Address = (u64, Option<u32>, Option<u32>);

fn accepts(receive: Address, message: Address) -> bool {
    receive.0 == message.0
        && receive.1.is_none_or(|source| message.1 == Some(source))
        && receive.2.is_none_or(|tag| message.2 == Some(tag))
}

fn take_first(list: &mut Vec<(Address, u32)>, wanted: impl Fn(&(Address, u32)) -> bool) -> Option<u32> {
    list.iter().position(wanted).map(|position| list.remove(position).1)
}

#[test]
fn matching_agrees_with_two_plain_lists() {
    for seed in 0..200 {
        let mut random = Rng::with_seed(seed);
        let (mut posted, mut unexpected) = (Posted::new(), Unexpected::new());
        let (mut receives, mut messages) = (Vec::new(), Vec::new());
        let (tags, wildcards) = (1 << random.u32(0..7), random.u8(0..5));
        let mut receive_share = 5;
        for id in 0..1500 {
            if id % 250 == 0 {
                receive_share = random.u8(0..=10); // so that each queue grows long and drains again
            }
            let exact = (random.u64(0..2), Some(random.u32(0..3)), Some(random.u32(0..tags)));
            let context = ContextId::from_seed(exact.0);
            if random.u8(0..20) == 0 {
                let old = random.u32(0..=id);
                posted.remove(old);
                take_first(&mut receives, |each| each.1 == old);
                let expected = take_first(&mut messages, |each| each.1 == old);
                assert_eq!(unexpected.take_by_key(old, |each| *each), expected, "seed {seed}");
            } else if random.u8(0..10) < receive_share {
                let mut keep = |_: &u32| random.u8(0..10) >= wildcards;
                let address = (exact.0, exact.1.filter(&mut keep), exact.2.filter(&mut keep));
                let pattern = Pattern::new(context, address.1, address.2);
                let expected = take_first(&mut messages, |each| accepts(address, each.0));
                assert_eq!(unexpected.peek(pattern).copied(), expected, "seed {seed}");
                assert_eq!(unexpected.take(pattern), expected, "seed {seed}");
                if expected.is_none() {
                    posted.push(pattern, id);
                    receives.push((address, id));
                }
            } else {
                let envelope = Envelope::new(context, exact.1.unwrap(), exact.2.unwrap());
                let expected = take_first(&mut receives, |each| accepts(each.0, exact));
                assert_eq!(posted.take(envelope), expected, "seed {seed}");
                if expected.is_none() {
                    unexpected.push(envelope, id);
                    messages.push((exact, id));
                }
            }
        }
    }
}
