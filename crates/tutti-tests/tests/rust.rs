//! A Rust program that shares MPI with `linking/part.c`, as built for each ABI. This binary runs again as its two ranks.

use std::env;
use std::ffi::{CString, c_char, c_int, c_void};
use std::process::Command;

use tutti::c::Abi;
use tutti::{Any, Class, Comm};
use tutti_tests::{Program, installed, mpicc, output_of, source};

/// For a rank: who starts MPI, and then the library of each ABI, a line each.
const ORDERS: &str = "RANK_ORDERS";
const RTLD_NOW_AND_GLOBAL: c_int = 0x102;

unsafe extern "C" {
    fn dlopen(name: *const c_char, flags: c_int) -> *mut c_void;
    fn dlsym(library: *mut c_void, name: *const c_char) -> *const c_void;
}

/// As in `part.h`.
#[repr(C)]
struct Part {
    barrier: extern "C" fn() -> c_int,
    start: extern "C" fn(),
    finish: extern "C" fn() -> c_int,
    sum: extern "C" fn() -> c_int,
    size: extern "C" fn() -> c_int,
    send: extern "C" fn(comm: c_int, value: c_int),
    receive: extern "C" fn(comm: c_int) -> c_int,
    make_comm: extern "C" fn() -> c_int,
    callbacks: extern "C" fn() -> c_int,
    use_and_free: extern "C" fn(comm: c_int),
    make_request: extern "C" fn() -> c_int,
    complete: extern "C" fn(request: c_int),
    raw: extern "C" fn(comm: c_int) -> usize,
    refuse: extern "C" fn(comm: usize, expected: *const c_char),
    world: extern "C" fn() -> c_int,
}

fn open(path: &str) -> &'static Part {
    let path = CString::new(path).unwrap();
    // SAFETY: the library has such a `part`, and is never closed.
    unsafe { dlsym(dlopen(path.as_ptr(), RTLD_NOW_AND_GLOBAL), c"part".as_ptr()).cast::<Part>().as_ref() }.unwrap()
}

fn work_with(part: &Part, abi: Abi, world: &Comm) -> tutti::Result {
    let peer = 1 - world.rank();
    assert_eq!((part.barrier)(), 0);
    (part.start)();
    assert_eq!((part.sum)(), 1);
    assert_eq!(world.to_c(abi)?.raw() as u32, (part.raw)((part.world)()) as u32);

    // Each language makes a communicator, and the other uses it.
    let of_rust = world.duplicate()?;
    let handle = of_rust.to_c(abi)?;
    let integer = (part.make_comm)();
    let of_c = Comm::from_c((part.raw)(integer), abi)?;
    (part.send)(handle.fortran(), 1);
    of_c.send(&2i32, peer)?;
    assert_eq!(of_rust.recv::<i32>(Any)?, 1);
    assert_eq!(Comm::from_fortran(integer)?.recv::<i32>(Any)?, 2);

    let raw = handle.raw();
    drop(handle);
    assert_eq!(Comm::from_c(raw, abi).err().map(|error| error.class()), Some(Class::Comm));
    (part.use_and_free)(integer);
    assert_eq!(of_c.allreduce(&1, tutti::Sum)? + of_rust.allreduce(&1, tutti::Sum)?, 4);
    Ok(())
}

fn be_rank(starter: &str, libraries: &[&str]) -> tutti::Result {
    let is_started_by_c = starter == "c";
    if is_started_by_c {
        (open(libraries[0]).start)();
    }
    let world = tutti::init()?;
    let refusal = world.to_c(Abi::OpenMpi).err().unwrap();
    assert!(refusal.message().contains("no library of the Open MPI ABI"), "{refusal}");
    for (path, abi) in libraries.iter().zip([Abi::Standard, Abi::Mpich, Abi::OpenMpi]) {
        work_with(open(path), abi, &world)?;
    }
    let refusal = Comm::from_c(world.to_c(Abi::Mpich)?.raw(), Abi::OpenMpi).err().unwrap();
    assert!(refusal.message().contains("MPI_COMM_WORLD of the MPICH ABI"), "{refusal}");

    let part = open(libraries[1]);
    if is_started_by_c {
        world.finalize()?;
        assert_eq!((part.sum)(), 1);
        assert_eq!((part.finish)(), 0);
        Ok(())
    } else {
        assert_eq!((part.finish)(), 0);
        assert_eq!(world.allreduce(&1, tutti::Sum)?, 2);
        world.finalize()
    }
}

#[test]
fn either_language_can_start_mpi_and_use_the_communicators_of_the_other() {
    if let Ok(orders) = env::var(ORDERS) {
        let lines: Vec<&str> = orders.lines().collect();
        return be_rank(lines[0], &lines[1..]).unwrap();
    }
    let libraries = tutti_tests::Abi::ALL.map(|abi| {
        let mut compiler = mpicc(abi);
        compiler.args(["-shared", "-fPIC", "-O2", "-I"]).arg(source("programs"));
        Program::build_with(&mut compiler, &source("linking/part.c"))
    });
    let paths = libraries.each_ref().map(|library| library.path().display().to_string()).join("\n");
    for starter in ["rust", "c"] {
        let mut job = Command::new(installed("bin/mpiexec"));
        job.args(["--timeout", "120", "-n", "2"]).arg(env::current_exe().unwrap());
        job.args(["either_language", "--nocapture", "--test-threads=1"]).env(ORDERS, format!("{starter}\n{paths}"));
        let output = output_of(&mut job);
        assert_eq!(output.matches("1 passed").count(), 2, "{output}");
    }
}
