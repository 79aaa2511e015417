//! Each rank writes one row of a dataset, with Debian's parallel HDF5, which was built for Open MPI.
//!
//! usage: mpiexec -n 4 hdf5 FILE

use std::env;
use std::ffi::{CString, c_char, c_int, c_uint, c_void};
use std::ptr::null;

use tutti::c::Abi;

const COLUMNS: u64 = 1000;

type Id = i64;

const DEFAULT: Id = 0;
const TRUNCATE: c_uint = 2;
const SELECT_SET: c_int = 0;
const COLLECTIVE: c_int = 1;

#[link(name = "hdf5_openmpi")]
unsafe extern "C" {
    static H5P_CLS_FILE_ACCESS_ID_g: Id;
    static H5P_CLS_DATASET_XFER_ID_g: Id;
    static H5T_NATIVE_UINT64_g: Id;

    fn H5open() -> c_int;
    fn H5Pcreate(class: Id) -> Id;
    fn H5Pset_fapl_mpio(list: Id, comm: *mut c_void, info: *mut c_void) -> c_int;
    fn H5Pset_dxpl_mpio(list: Id, mode: c_int) -> c_int;
    fn H5Fcreate(name: *const c_char, flags: c_uint, creation: Id, access: Id) -> Id;
    fn H5Screate_simple(dimensions: c_int, sizes: *const u64, limits: *const u64) -> Id;
    fn H5Sselect_hyperslab(
        space: Id,
        op: c_int,
        start: &[u64; 2],
        _: *const u64,
        count: &[u64; 2],
        _: *const u64,
    ) -> c_int;
    fn H5Dcreate2(file: Id, name: *const c_char, element: Id, space: Id, _: Id, _: Id, _: Id) -> Id;
    fn H5Dwrite(dataset: Id, element: Id, in_memory: Id, in_file: Id, transfer: Id, data: *const u64) -> c_int;
    fn H5Idec_ref(object: Id) -> c_int;
}

/// HDF5 has printed the cause.
fn check<T: Copy + Into<i64>>(result: T) -> T {
    assert!(result.into() >= 0, "HDF5 has failed");
    result
}

pub fn main() -> tutti::Result {
    let path = CString::new(env::args().nth(1).expect("name a file")).expect("an argument has no zero byte");
    tutti::run(4, |world| {
        let rank = world.rank() as u64;
        let row: Vec<u64> = (rank * COLUMNS..(rank + 1) * COLUMNS).collect();
        let comm = world.to_c(Abi::OpenMpi)?;
        // SAFETY: the declarations are those of HDF5's headers, and the handle outlives the calls.
        unsafe {
            check(H5open());
            let access = check(H5Pcreate(H5P_CLS_FILE_ACCESS_ID_g));
            check(H5Pset_fapl_mpio(
                access,
                comm.raw() as *mut c_void,
                tutti::c::info_null(Abi::OpenMpi)? as *mut c_void,
            ));
            let file = check(H5Fcreate(path.as_ptr(), TRUNCATE, DEFAULT, access));

            let element = H5T_NATIVE_UINT64_g;
            let in_file = check(H5Screate_simple(2, [world.size() as u64, COLUMNS].as_ptr(), null()));
            let dataset = check(H5Dcreate2(file, c"numbers".as_ptr(), element, in_file, DEFAULT, DEFAULT, DEFAULT));
            check(H5Sselect_hyperslab(in_file, SELECT_SET, &[rank, 0], null(), &[1, COLUMNS], null()));
            let in_memory = check(H5Screate_simple(1, &COLUMNS, null()));
            let transfer = check(H5Pcreate(H5P_CLS_DATASET_XFER_ID_g));
            check(H5Pset_dxpl_mpio(transfer, COLLECTIVE));
            check(H5Dwrite(dataset, element, in_memory, in_file, transfer, row.as_ptr()));

            for object in [transfer, in_memory, dataset, in_file, file, access] {
                check(H5Idec_ref(object));
            }
        }
        let written = world.allreduce(&row.len(), tutti::Sum)?;
        if rank == 0 {
            println!("{} ranks wrote {written} numbers", world.size());
        }
        Ok(())
    })
}
