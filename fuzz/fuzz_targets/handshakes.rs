#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    tutti_tls::FUNCTIONS.install();
    tutti_engine::fuzz::handshakes(bytes);
});
