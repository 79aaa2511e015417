#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    tutti_engine::fuzz::rdma_keys(bytes);
});
