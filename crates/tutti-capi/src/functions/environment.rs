//! Questions about the library and the machine, which can be asked at any time.

use rustix::time::{ClockId, Timespec, clock_getres, clock_gettime};
use tutti_base::{Instrument, Result, ensure};
use tutti_core::Info;
use tutti_replay::journal;

use crate::abi::Abi;
use crate::argument::{Out, OutString, UntypedBuffer};
use crate::constant;
use crate::objects::{host_name, takes_cuda_memory};

pub use self::{query_hip_support as query_rocm_support, query_hip_support as query_ze_support};

pub fn get_version(version: Out<i32>, subversion: Out<i32>) -> Result {
    version.set(5)?;
    subversion.set(0)
}

pub fn get_library_version(version: OutString, length: Out<usize>, abi: Abi) -> Result {
    let text = format!("Tutti {} (MPI 5.0, {} ABI)", env!("CARGO_PKG_VERSION"), abi.description().name);
    length.set(version.write(text)?)
}

pub fn get_processor_name(name: OutString, length: Out<usize>) -> Result {
    length.set(name.write(host_name())?)
}

fn seconds(time: Timespec) -> f64 {
    time.tv_sec as f64 + time.tv_nsec as f64 * 1e-9
}

pub fn wtime() -> f64 {
    let now = clock_gettime(ClockId::Monotonic);
    seconds(if Instrument::Journal.is_on() { journaled(now) } else { now })
}

#[cold]
fn journaled(now: Timespec) -> Timespec {
    const NANOSECONDS: u64 = 1_000_000_000;
    let time = journal::read_clock(now.tv_sec as u64 * NANOSECONDS + now.tv_nsec as u64);
    Timespec { tv_sec: (time / NANOSECONDS) as _, tv_nsec: (time % NANOSECONDS) as _ }
}

pub fn wtick() -> f64 {
    seconds(clock_getres(ClockId::Monotonic))
}

pub fn aint_add(base: i64, displacement: i64) -> i64 {
    base.wrapping_add(displacement)
}

pub fn aint_diff(left: i64, right: i64) -> i64 {
    left.wrapping_sub(right)
}

/// The standard has this do nothing: it exists for profilers to intercept.
pub fn pcontrol(_level: i32) -> Result {
    Ok(())
}

pub fn query_cuda_support() -> bool {
    takes_cuda_memory()
}

pub fn query_hip_support() -> bool {
    false
}

pub fn gpu_query_support(kind: i32, supported: Out<bool>) -> Result {
    supported.set(kind == constant::GPU_SUPPORT_CUDA.get(supported.abi()) && takes_cuda_memory())
}

pub fn abi_get_version(major: Out<i32>, minor: Out<i32>, abi: Abi) -> Result {
    let (major_version, minor_version) = abi.description().version.unwrap_or((-1, -1));
    major.set(major_version)?;
    minor.set(minor_version)
}

pub fn abi_get_info(info: Out<Info>) -> Result {
    let keys = ["mpi_aint_size", "mpi_count_size", "mpi_offset_size"];
    info.set(keys.into_iter().map(|key| (key, size_of::<i64>())).collect())
}

/// The Fortran that the predefined datatypes describe.
fn fortran() -> Info {
    let mut info = Info::default();
    for (name, size) in [("logical", 4), ("integer", 4), ("real", 4), ("double_precision", 8)] {
        info.set(&format!("mpi_{name}_size"), size);
    }
    for (name, sizes) in [("logical", 1..=16), ("integer", 1..=16), ("real", 2..=16), ("complex", 4..=32)] {
        for size in sizes.filter(|size: &u32| size.is_power_of_two()) {
            info.set(&format!("mpi_{name}{size}_supported"), true);
        }
    }
    info.set("mpi_double_complex_supported", true);
    info
}

/// A vendor's ABI has the types that its header says, so there is nothing to ask.
pub fn abi_get_fortran_info(info: Out<Option<Info>>, abi: Abi) -> Result {
    info.set(abi.description().version.map(|_| fortran()))
}

/// Tutti's Fortran types are fixed, so this accepts only a compiler that has the same sizes.
pub fn abi_set_fortran_info(info: Info) -> Result {
    for (key, ours) in fortran().iter().filter(|(key, _)| key.ends_with("_size")) {
        let theirs = info.get(key).unwrap_or(ours);
        ensure!(theirs == ours, Abi, "{key} is {theirs}, but Tutti has {ours}");
    }
    Ok(())
}

/// The bytes of a `LOGICAL`.
fn logical(value: bool, size: usize) -> Result<Vec<u8>> {
    ensure!(size.is_power_of_two() && size <= 16, Arg, "there is no LOGICAL of {size} bytes");
    Ok(u128::from(value).to_le_bytes()[..size].to_vec())
}

pub unsafe fn abi_get_fortran_booleans(
    size: usize,
    logical_true: UntypedBuffer,
    logical_false: UntypedBuffer,
    is_set: Out<bool>,
) -> Result {
    for (variable, value) in [(logical_true, true), (logical_false, false)] {
        variable.write(&logical(value, size)?)?;
    }
    is_set.set(true)
}

pub unsafe fn abi_set_fortran_booleans(
    size: usize,
    logical_true: UntypedBuffer,
    logical_false: UntypedBuffer,
) -> Result {
    for (variable, value) in [(logical_true, true), (logical_false, false)] {
        let ours = logical(value, size)?;
        ensure!(variable.bytes(size)?.view().to_vec() == ours, Abi, "Tutti's .TRUE. is 1 and its .FALSE. is 0");
    }
    Ok(())
}
