//! A program that uses every public item of release 0.1.0, with the types that it had there.
//!
//! Add to it when the API grows. A change that makes an edit here necessary breaks users' programs.

use std::fmt::{Debug, Display};
use std::hash::Hash;
use std::path::PathBuf;

use tutti::{
    Any, BitAnd, BitOr, BitXor, Class, Comm, Data, Epoch, Error, File, Max, Min, Plain, Port, Product, Reduce, Request,
    Result, Scope, Source, Status, Sum, Tagged, Universe, Window,
};

#[derive(Clone, Copy, Debug, PartialEq, Plain)]
struct Particle {
    position: [f64; 3],
    id: u64,
}

#[derive(Clone, Copy)]
struct ByHand(#[allow(dead_code)] u32);

// SAFETY: it is one integer.
unsafe impl Plain for ByHand {}

/// Compiles only if each of the types has all of the traits.
macro_rules! implement {
    ([$($type:ty),*]: $($bounds:tt)*) => {
        const _: fn() = || {
            fn check<T: $($bounds)*>() {}
            $(check::<$type>();)*
        };
    };
}

implement!([u8, u16, u32, u64, u128, usize, i8, i16, i32, i64, i128, isize, f32, f64, [Particle; 2], ByHand]: Plain);
implement!([u8, [u8], Vec<u8>]: Data<Item = u8> + ?Sized);
implement!([u8]: Data<Owned = u8>);
implement!([[u8], Vec<u8>]: Data<Owned = Vec<u8>> + ?Sized);
implement!([Universe, Comm, Port, File<u8>, Window<u8>, Epoch<u8>, Scope, Error]: Send + Sync + Unpin);
implement!([Request<u8>]: Future<Output = Result<u8>> + Send + Unpin);
implement!([Universe]: std::ops::Deref<Target = Comm>);
implement!([Any, Source, Tagged, Status, Class, Sum, Product, Min, Max, BitAnd, BitOr, BitXor]: Copy + Debug + Send + Sync);
implement!([Status, Class, Error]: Clone + Eq);
implement!([Class]: Hash);
implement!([Error]: std::error::Error);
implement!([Port]: Display);
implement!([usize, Any, (usize, u32), (Any, u32), Status]: Into<Source>);
implement!([usize, (usize, u32)]: Into<Tagged>);
implement!([Sum, Product, Min, Max]: Reduce<f32> + Reduce<f64> + Reduce<[f64; 3]>);
implement!([Sum, Product, Min, Max, BitAnd, BitOr, BitXor]:
    Reduce<u8> + Reduce<u16> + Reduce<u32> + Reduce<u64> + Reduce<usize> + Reduce<[u8; 2]> +
    Reduce<i8> + Reduce<i16> + Reduce<i32> + Reduce<i64> + Reduce<isize>
);
implement!([fn(Particle, Particle) -> Particle]: Reduce<Particle>);

/// The calls that start or end a job, or need another one.
#[allow(dead_code)]
fn only_compiled(port_name: &str) -> Result {
    tutti::run(2, |_: &Comm| Ok(()))?;
    let mut universe: Universe = tutti::init()?;
    let _: Option<Comm> = universe.take_parent();
    let children: Comm = universe.spawn(&["worker", "--quiet"], 2, &[("wdir", "/")])?;
    let _: Comm = children.merge(false)?;
    children.disconnect()?;
    let port: Port = universe.open_port()?;
    let _: Comm = universe.accept(Some(&port))?;
    let other: Comm = universe.connect(port_name)?;
    universe.finalize()?;
    other.abort(1, "the end")
}

/// Code that is generic over messages.
#[allow(dead_code)]
fn generic<D: Data + ?Sized, T: Plain>(
    world: &Comm,
    data: &mut D,
    op: impl Reduce<D::Item> + Copy,
) -> Result<D::Owned> {
    world.broadcast(data, 0)?;
    world.scope(|scope| scope.recv(&mut *data, 0)?.wait())?;
    let _: Vec<D::Item> = world.allgather(data)?;
    let _: Option<D::Owned> = world.reduce(data, op, 0)?;
    let theirs: D::Owned = world.exchange(data, 0, 0)?;
    world.start_send(theirs, 0)?.wait()?;
    let (items, _): (Vec<T>, Status) = world.recv_vec(0)?;
    world.send(&items, 0)?;
    world.create_file::<T>("items")?.write(0, &items)?;
    world.window::<T>(1)?.lock(0)?.put(0, &[world.recv::<T>(0)?])?;
    world.allreduce::<D>(data, op)
}

#[test]
fn errors() {
    let error: Error = Error::new(Class::Rank, format_args!("no rank {}", 7));
    assert_eq!((error.class(), error.message()), (Class::Rank, "no rank 7"));
    assert_eq!(error.to_string(), "no rank 7 (MPI_ERR_RANK)");
    assert_eq!((Class::Rank.name(), Class::Rank.text()), ("MPI_ERR_RANK", "invalid rank"));
    assert_eq!(Class::from_number(6), Some(Class::Rank));
    let _: Result<u8, String> = Ok(0);

    use Class::*;
    #[rustfmt::skip]
    let standard = [
        Buffer, Count, Type, Tag, Comm, Rank, Request, Root, Group, Op, Topology, Dims, Arg, Unknown, Truncate, Other,
        Intern, Pending, InStatus, Access, Amode, Assert, BadFile, Base, Conversion, Disp, DupDatarep, FileExists,
        FileInUse, File, InfoKey, InfoNokey, InfoValue, Info, Io, Keyval, Locktype, Name, NoMem, NotSame, NoSpace,
        NoSuchFile, Port, Quota, ReadOnly, RmaAttach, RmaConflict, RmaRange, RmaShared, RmaSync, Service, Size, Spawn,
        UnsupportedDatarep, UnsupportedOperation, Win, RmaFlavor, ProcAborted, ValueTooLarge, Session, Errhandler, Abi,
    ];
    assert!(standard.iter().map(|class| *class as i32).eq(1..=62));
    assert!([ProcFailed, ProcFailedPending, Revoked].iter().all(|class| Class::ALL.contains(class)));
}

#[tutti::test(2)]
fn communicators(world: &Comm) -> Result {
    let rank: usize = world.rank();
    assert_eq!((world.size(), world.peers()), (2, 2));
    assert_eq!(world.duplicate()?.rank(), rank);
    assert_eq!(world.split(rank)?.size(), 1);
    assert_eq!(world.split_by_key(Some(0), -(rank as i64))?.map(|comm| comm.rank()), Some(1 - rank));
    assert_eq!((world.split_by_host()?.size(), world.myself()?.size()), (2, 1));

    let line: Comm = world.grid(&[(0, false)])?;
    assert_eq!(line.coordinates()?, [rank]);
    assert_eq!(line.shift(0, 1)?, [Some(1), None][rank]);
    assert_eq!(line.neighbor_allgather(&[rank])?, [[None, Some(vec![1])], [Some(vec![0]), None]][rank]);
    assert_eq!(world.graph(&[1 - rank])?.neighbor_alltoall(&[[rank, 7]], 2)?, [Some(vec![1 - rank, 7])]);

    let comm = world.duplicate()?;
    assert_eq!(comm.acknowledge_failures()?, Vec::<usize>::new());
    assert!(comm.agree(true)?);
    comm.revoke()?;
    assert_eq!(comm.shrink()?.size(), 2);
    Ok(())
}

#[tutti::test(2)]
fn messages(world: &Comm) -> Result {
    let particle = Particle { position: [1.0; 3], id: 9 };
    if world.rank() == 0 {
        world.send(&particle, 1)?;
        world.send(&[1u8, 2][..], (1, 5))?;
        world.send(&vec![3u16], 1)?;
        world.send_synchronously(&4u32, 1)?;
    } else {
        assert_eq!(world.recv::<Particle>(0)?, particle);
        let status: Status = world.probe(Any)?;
        assert_eq!((status.source, status.tag, status.bytes), (0usize, 5u32, 2usize));
        assert_eq!(world.try_probe((Any, 5))?, Some(status));
        assert_eq!(world.try_recv_vec::<u8>(status)?, Some((vec![1, 2], status)));
        assert_eq!(world.recv_vec::<u16>((0, 0))?.0, [3]);
        assert_eq!(world.recv_into(&mut [0u32; 2][..], 0)?.bytes, 4);
    }
    let other = 1 - world.rank();
    let exchanged: Vec<usize> = world.exchange(&[world.rank()][..], other, other)?;
    assert_eq!(exchanged, [other]);
    #[cfg(feature = "serde")]
    {
        world.send_value("text", other)?;
        assert_eq!(world.recv_value::<String>(other)?, "text");
    }
    Ok(())
}

#[tutti::test(2)]
fn requests(world: &Comm) -> Result {
    let rank = world.rank();
    let other = 1 - rank;
    let sent: Request<'static, ()> = world.start_send(vec![rank], other)?;
    let received: Request<'static, (Vec<usize>, Status)> = world.start_recv::<usize>(4, other)?;
    while !received.is_done() {}
    assert_eq!(received.wait()?.0, [other]);
    sent.wait()?;

    let mut theirs = 9;
    let status: Status = world.scope(|scope| {
        let received: Request<Status> = scope.recv(&mut theirs, other)?;
        scope.send(&rank, other)?.wait()?;
        received.wait()
    })?;
    assert_eq!((theirs, status.source), (other, other));

    world.start_barrier()?.wait()?;
    assert_eq!(world.start_broadcast(&[rank], 1)?.wait()?, [1]);
    assert_eq!(world.start_allreduce(&[rank + 2], Product)?.wait()?, [6]);
    assert_eq!(world.start_allgather(&[rank])?.wait()?, [0, 1]);
    assert_eq!(world.start_alltoall(&[rank, 10 + rank])?.wait()?, [10 * rank, 10 * rank + 1]);
    Ok(())
}

#[tutti::test(2)]
fn collectives(world: &Comm) -> Result {
    let rank = world.rank();
    let is_root = rank == 0;
    world.barrier()?;
    let mut value = rank;
    world.broadcast(&mut value, 1)?;
    let mut list = vec![7u8; rank];
    world.broadcast_vec(&mut list, 1)?;
    assert_eq!((value, list), (1, vec![7]));

    assert_eq!(world.gather(&rank, 0)?, is_root.then(|| vec![0, 1]));
    assert_eq!(world.scatter(Some(&[5, 6][..]), 1, 0)?, [5 + rank]);
    assert_eq!(world.allgather(&rank)?, [0, 1]);
    assert_eq!(world.alltoall(&[rank, rank])?, [0, 1]);
    let lists = [vec![], vec![8u8]];
    assert_eq!(world.alltoall_lists(&lists)?, [lists[rank].clone(), lists[rank].clone()]);
    assert_eq!(world.allgather_lists(&lists[rank])?, lists);
    assert_eq!(world.gather_lists(&lists[rank], 0)?, is_root.then(|| lists.to_vec()));
    assert_eq!(world.scatter_lists(Some(&lists[..]), 0)?, lists[rank]);

    assert_eq!(world.allreduce(&(rank + 2), BitAnd)?, 2);
    world.allreduce_in_place(&mut value, BitXor)?;
    assert_eq!(value, 0);
    assert_eq!(world.reduce(&vec![rank + 1], BitOr, 0)?, is_root.then(|| vec![3]));
    assert_eq!(world.scan(&(5 - rank), Min)?, 5 - rank);
    assert_eq!(world.exclusive_scan(&4.5, Max)?, (!is_root).then_some(4.5));
    assert_eq!(world.reduce_scatter(&[1, 2], |left: usize, right: usize| left + right)?, [2 * rank + 2]);
    Ok(())
}

#[tutti::test(2)]
fn windows(world: &Comm) -> Result {
    let mut window: Window<u64> = world.window(2)?;
    let other = 1 - world.rank();
    let epoch: Epoch<u64> = window.lock(other)?;
    epoch.put(0, &[3])?;
    epoch.combine(0, &[1, 2], Sum)?;
    assert_eq!(epoch.fetch_and_combine(1, &[5], Max)?, [2]);
    assert_eq!(epoch.compare_and_swap(0, 4, 6)?, 4);
    drop(epoch);
    assert_eq!(window.lock_shared(other)?.get(0, 2)?, [6, 5]);
    window.close()
}

#[tutti::test(2)]
fn files(world: &Comm) -> Result {
    let rank = world.rank();
    let id = world.allreduce(&std::process::id(), Max)?;
    let path: PathBuf = std::env::temp_dir().join(format!("tutti-released-api-{id}"));
    let mut file: File<usize> = world.create_file(&path)?;
    file.set_bytes(0)?;
    file.write_in_order(&[rank])?;
    file.set_view(rank, 1, 2)?;
    file.write_together(1, &[2 + rank])?;
    file.write(2, &[4 + rank])?;
    file.sync()?;
    file.close()?;
    let file = world.open_file::<usize>(&path)?;
    assert_eq!((file.bytes()?, file.read(0, 10)?), (48u64, vec![0, 1, 2, 3, 4, 5]));
    file.close()?;
    world.open_file::<Particle>(&path)?.close()?;
    if rank == 0 {
        std::fs::remove_file(path).unwrap();
    }
    Ok(())
}
