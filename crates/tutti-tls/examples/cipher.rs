//! Prints how long the bare cipher takes for 4 MiB in records of 16 KiB, to set beside an encrypted stream.

use std::hint::black_box;
use std::time::Instant;

use ring::aead::{AES_128_GCM, Aad, LessSafeKey, Nonce, UnboundKey};
use ring::error::Unspecified;

const RECORD_BYTES: usize = 16 << 10;
const MESSAGE_BYTES: usize = 4 << 20;
const ROUNDS: usize = 200;

fn main() -> Result<(), Unspecified> {
    let key = LessSafeKey::new(UnboundKey::new(&AES_128_GCM, &[0; 16])?);
    let mut record = vec![0; RECORD_BYTES];
    let mut best = f64::MAX;
    for _ in 0..ROUNDS {
        let start = Instant::now();
        for _ in 0..MESSAGE_BYTES / RECORD_BYTES {
            let nonce = Nonce::assume_unique_for_key([0; 12]); // nothing here is secret
            let _ = black_box(key.seal_in_place_separate_tag(nonce, Aad::empty(), &mut record)?);
        }
        best = best.min(start.elapsed().as_secs_f64());
    }
    println!("cipher 4 MiB\t{:.0}", best * 1e6);
    Ok(())
}
