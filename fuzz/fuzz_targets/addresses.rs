#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| _ = tutti_engine::fuzz::addresses(bytes));
