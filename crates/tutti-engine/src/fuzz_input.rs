//! A fuzzer's bytes, read as a series of choices.

/// Once it is used up, it gives zeroes.
pub(crate) struct Input<'a>(pub(crate) &'a [u8]);

impl<'a> Input<'a> {
    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn bytes(&mut self, most: usize) -> &'a [u8] {
        self.0.split_off(..most.min(self.0.len())).unwrap_or_default()
    }

    pub(crate) fn byte(&mut self) -> u8 {
        self.bytes(1).first().copied().unwrap_or(0)
    }

    /// Mostly one that is small, a likely length or nearly the greatest.
    pub(crate) fn number(&mut self) -> u64 {
        match self.byte() {
            byte @ ..128 => u64::from(byte % 8),
            128..192 => self.byte().into(),
            192..224 => u64::from(self.byte()) * 256,
            224..240 => u64::MAX - u64::from(self.byte() % 64),
            240.. => u64::from_le_bytes([(); 8].map(|()| self.byte())),
        }
    }
}

#[cfg(test)]
pub(crate) fn noise(seed: u64) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut bytes = vec![0; random.usize(..400)];
    random.fill(&mut bytes);
    bytes
}
