//! The declarations of NVIDIA's driver API. They are all in CUDA 11.1, but for the batch of copies.
#![allow(non_camel_case_types, non_snake_case)]

use std::ffi::{c_char, c_int, c_uint, c_void};

use tutti_sys::library_functions;

use crate::header::c_declarations;

pub type CUresult = c_uint;
pub type CUdevice = c_int;
pub type CUdeviceptr = u64;
pub type CUcontext = *mut c_void;
pub type CUstream = *mut c_void;
pub type CUevent = *mut c_void;

c_declarations! {
    headers: ["cuda.h"];
    pub const CUDA_SUCCESS: CUresult = 0;
    pub const CUDA_ERROR_INVALID_VALUE: CUresult = 1;
    pub const CUDA_ERROR_NOT_READY: CUresult = 600;
    pub const CU_POINTER_ATTRIBUTE_CONTEXT: c_uint = 1;
    pub const CU_POINTER_ATTRIBUTE_MEMORY_TYPE: c_uint = 2;
    pub const CU_POINTER_ATTRIBUTE_BUFFER_ID: c_uint = 7;
    pub const CU_POINTER_ATTRIBUTE_IS_MANAGED: c_uint = 8;
    pub const CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: c_uint = 9;
    pub const CU_POINTER_ATTRIBUTE_IS_LEGACY_CUDA_IPC_CAPABLE: c_uint = 10;
    pub const CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: c_uint = 11;
    pub const CU_POINTER_ATTRIBUTE_RANGE_SIZE: c_uint = 12;
    pub const CU_MEMORYTYPE_HOST: c_uint = 1;
    pub const CU_MEMORYTYPE_DEVICE: c_uint = 2;
    pub const CU_MEMORYTYPE_UNIFIED: c_uint = 4;
    pub const CU_STREAM_DEFAULT: c_uint = 0;
    pub const CU_STREAM_NON_BLOCKING: c_uint = 1;
    pub const CU_EVENT_DISABLE_TIMING: c_uint = 2;
    pub const CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS: c_uint = 1;
    pub const CU_MEMCPY_SRC_ACCESS_ORDER_STREAM: c_uint = 1;
    structs {
        pub struct CUipcMemHandle_st {
            pub reserved: [u8; 64],
        }
        pub struct CUDA_MEMCPY2D_st {
            pub srcXInBytes: usize,
            pub srcY: usize,
            pub srcMemoryType: c_uint,
            pub srcHost: usize,
            pub srcDevice: CUdeviceptr,
            pub srcArray: usize,
            pub srcPitch: usize,
            pub dstXInBytes: usize,
            pub dstY: usize,
            pub dstMemoryType: c_uint,
            pub dstHost: usize,
            pub dstDevice: CUdeviceptr,
            pub dstArray: usize,
            pub dstPitch: usize,
            pub WidthInBytes: usize,
            pub Height: usize,
        }
        #[derive(Default)]
        pub struct CUmemcpyAttributes_st {
            pub srcAccessOrder: c_uint,
            pub srcLocHint: [c_int; 2],
            pub dstLocHint: [c_int; 2],
            pub flags: c_uint,
        }
    }
}

/// Declares tables of functions, and lists their signatures for the test.
macro_rules! function_tables {
    ($(pub struct $table:ident { $($name:ident($($argument:ty),*);)* })*) => {
        $(library_functions! { pub struct $table { $($name($($argument),*) -> CUresult;)* } })*

        #[cfg(test)]
        const SIGNATURES: &[(&str, &[&str])] = &[$($((stringify!($name), &[$(stringify!($argument)),*]),)*)*];
    };
}

function_tables! {
    pub struct Query {
        cuPointerGetAttributes(c_uint, *mut CUpointer_attribute, *mut *mut c_void, CUdeviceptr);
    }
    pub struct Functions {
        cuGetErrorString(CUresult, *mut ConstText);
        cuDeviceGet(*mut CUdevice, c_int);
        cuDevicePrimaryCtxRetain(*mut CUcontext, CUdevice);
        cuDevicePrimaryCtxRelease_v2(CUdevice);
        cuCtxPushCurrent_v2(CUcontext);
        cuCtxPopCurrent_v2(*mut CUcontext);
        cuMemAlloc_v2(*mut CUdeviceptr, usize);
        cuMemFree_v2(CUdeviceptr);
        cuMemHostRegister_v2(*mut c_void, usize, c_uint);
        cuMemHostUnregister(*mut c_void);
        cuMemcpyAsync(CUdeviceptr, CUdeviceptr, usize, CUstream);
        cuMemcpy2DAsync_v2(*const CUDA_MEMCPY2D_st, CUstream);
        cuStreamCreate(*mut CUstream, c_uint);
        cuStreamDestroy_v2(CUstream);
        cuStreamSynchronize(CUstream);
        cuEventCreate(*mut CUevent, c_uint);
        cuEventDestroy_v2(CUevent);
        cuEventRecord(CUevent, CUstream);
        cuEventQuery(CUevent);
        cuEventSynchronize(CUevent);
        cuIpcGetMemHandle(*mut CUipcMemHandle_st, CUdeviceptr);
        cuIpcOpenMemHandle_v2(*mut CUdeviceptr, CUipcMemHandle_st, c_uint);
        cuIpcCloseMemHandle(CUdeviceptr);
    }
    pub struct Batch {
        cuMemcpyBatchAsync(
            *mut CUdeviceptr, *mut CUdeviceptr, *mut usize, usize,
            *mut CUmemcpyAttributes_st, *mut usize, usize, *mut usize, CUstream
        );
    }
}

type CUpointer_attribute = c_uint;
type ConstText = *const c_char;

#[test]
#[ignore = "needs CUDA's headers"]
fn signatures_agree_with_the_header() {
    fn in_c(rust: &str) -> String {
        if let Some(target) = rust.strip_prefix("*mut ") {
            return format!("{} *", in_c(target));
        }
        if let Some(target) = rust.strip_prefix("*const ") {
            return format!("const {} *", in_c(target));
        }
        match rust {
            "c_uint" => "unsigned".into(),
            "usize" => "size_t".into(),
            "ConstText" => "const char *".into(),
            _ if rust.ends_with("_st") => format!("struct {rust}"),
            _ => rust.trim_start_matches("c_").into(),
        }
    }
    let mut claims = crate::header::claims::Claims::default();
    for (name, arguments) in SIGNATURES {
        let arguments: Vec<String> = arguments.iter().map(|argument| in_c(argument)).collect();
        claims.add(format!("__builtin_types_compatible_p(__typeof__({name}), CUresult({}))", arguments.join(", ")));
    }
    for (name, size) in [
        ("CUresult", size_of::<CUresult>()),
        ("CUdevice", size_of::<CUdevice>()),
        ("CUdeviceptr", size_of::<CUdeviceptr>()),
        ("CUpointer_attribute", size_of::<CUpointer_attribute>()),
    ] {
        claims.add(format!("sizeof({name}) == {size}"));
    }
    claims.compile(&["cuda.h"]).unwrap_or_else(|complaints| panic!("{complaints}"));
}
