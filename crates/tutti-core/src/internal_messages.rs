//! The library's own communication: messages of unknown length, and collectives on plain numbers.

use tutti_base::{Class, Error, ProcessId, Result};
use tutti_coll::{Blocks, Collective, CollectiveGroup, Reduction, Root};
use tutti_datatype::{Basic, Op, Reducer};
use tutti_engine::{Delivery, Engine, Envelope, Pattern, Pending, next_message};
use tutti_mem::Region;

pub fn to_bytes(words: &[u64]) -> Vec<u8> {
    words.iter().flat_map(|word| word.to_le_bytes()).collect()
}

pub fn to_words(bytes: &[u8]) -> Vec<u64> {
    bytes.as_chunks().0.iter().map(|word| u64::from_le_bytes(*word)).collect()
}

pub async fn send(engine: &Engine, to: ProcessId, envelope: Envelope, bytes: &[u8]) -> Result {
    let handle = engine.send(to, envelope, 0, &Region::copy_of(bytes).into(), Delivery::Standard)?;
    Pending::new(engine, handle).await.error.map_or(Ok(()), Err)
}

/// The next message that matches, whatever its length, and the rank that sent it.
pub async fn receive(engine: &Engine, pattern: Pattern) -> Result<(u32, Region)> {
    let message = next_message(engine, pattern).await;
    let len = message.describe().len;
    let bytes =
        Region::try_scratch(len).ok_or_else(|| tutti_base::error!(NoMem, "no memory for a message of {len} bytes"))?;
    let outcome = Pending::new(engine, Some(engine.receive_message(message, bytes.clone().into()))).await;
    outcome.error.map_or(Ok((outcome.source, bytes)), Err)
}

/// The words of all ranks of the group that the collective's ranks refer to, in rank order.
pub async fn allgather<const N: usize>(group: &CollectiveGroup, mine: [u64; N]) -> Result<Vec<[u64; N]>> {
    let all = Region::scratch(8 * N * group.peers().size() as usize);
    let mine = Some(Region::copy_of(&to_bytes(&mine)[..]).into());
    group.perform(Collective::Allgather { mine, all: Blocks::Even(all.clone().into()) }).await?;
    Ok(to_words(&all.view().to_vec()).as_chunks().0.to_vec())
}

pub async fn allreduce<const N: usize>(group: &CollectiveGroup, op: Op, mine: [u64; N]) -> Result<[u64; N]> {
    let words = Region::copy_of(&to_bytes(&mine)[..]);
    let reducer = Reducer::new(op, &Basic::Uint64.into())?;
    group.perform(Collective::Allreduce(Reduction { send: None, receive: words.clone().into(), reducer })).await?;
    Ok(to_words(&words.view().to_vec()).as_chunks().0[0])
}

/// Sends each rank its bytes, and gives what each has sent.
pub async fn alltoall(group: &CollectiveGroup, outgoing: Vec<Region>) -> Result<Vec<Region>> {
    let lens = Region::copy_of(&to_bytes(&Vec::from_iter(outgoing.iter().map(|bytes| bytes.len() as u64)))[..]);
    group.perform(Collective::Alltoall { send: None, receive: Blocks::Even(lens.clone().into()) }).await?;
    let incoming: Vec<Region> =
        to_words(&lens.view().to_vec()).into_iter().map(|len| Region::scratch(len as usize)).collect();
    let listed = |regions: Vec<Region>| Blocks::Listed(regions.into_iter().map(Into::into).collect());
    group.perform(Collective::Alltoall { send: Some(listed(outgoing)), receive: listed(incoming.clone()) }).await?;
    Ok(incoming)
}

/// All ranks' bytes, joined in rank order, on every rank.
pub async fn concatenate(group: &CollectiveGroup, mine: &[u8]) -> Result<Vec<u8>> {
    let all: Vec<Region> =
        allgather(group, [mine.len() as u64]).await?.iter().map(|[len]| Region::scratch(*len as usize)).collect();
    let blocks = Blocks::Listed(all.iter().cloned().map(Into::into).collect());
    group.perform(Collective::Allgather { mine: Some(Region::copy_of(mine).into()), all: blocks }).await?;
    Ok(all.iter().flat_map(|bytes| bytes.view().to_vec()).collect())
}

/// Gives all ranks the bytes or the error that `root` has. What the others pass is ignored.
pub async fn share(group: &CollectiveGroup, root: u32, result: Result<Vec<u8>>) -> Result<Vec<u8>> {
    let (class, bytes) = result.map_or_else(|error| (error.class() as u64, error.message().into()), |bytes| (0, bytes));
    let bcast = |data: &Region| group.perform(Collective::Bcast { data: data.clone().into(), root: Root::Rank(root) });
    let header = Region::copy_of(&to_bytes(&[class, bytes.len() as u64])[..]);
    bcast(&header).await?;
    let header = to_words(&header.view().to_vec());
    let body = if group.rank() == root { Region::copy_of(&bytes[..]) } else { Region::scratch(header[1] as usize) };
    bcast(&body).await?;
    let bytes = body.view().to_vec();
    Class::from_number(header[0] as i32)
        .map_or(Ok(bytes.clone()), |class| Err(Error::new(class, String::from_utf8_lossy(&bytes))))
}

/// Fails on all ranks if it has on any, with the rank's own error or else that of the lowest rank.
pub async fn all_succeed<T>(group: &CollectiveGroup, result: Result<T>) -> Result<T> {
    let [first] = allreduce(group, Op::Min, [if result.is_ok() { u64::MAX } else { group.rank().into() }]).await?;
    if first == u64::MAX {
        return result;
    }
    let shared = share(group, first as u32, result.as_ref().map(|_| Vec::new()).map_err(Clone::clone)).await;
    let value = result?;
    shared.map(|_| value).map_err(|error| Error::new(error.class(), format!("on rank {first}: {}", error.message())))
}
