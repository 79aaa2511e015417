//! Encoded values, which are shared and sent without being copied.

use std::any::type_name;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use tutti::__private::{Decoder, encode};
use tutti::{Class, Error, Result};

use crate::error::failure;

/// Up to this size, a copy into the message of its order costs less than a message of its own.
const INLINE_BYTES: usize = 4 << 10;

/// The first byte of a value. That of an error is the number of its class, which is never 0.
const VALUE: u8 = 0;

/// An encoded value, or the error that stands in its place. It is empty only while its attachment is being received.
#[derive(Clone)]
pub struct Blob(pub Arc<Vec<u8>>);

/// Values that are encoded one after the other.
pub struct BlobWriter(Vec<u8>);

impl BlobWriter {
    pub fn new() -> BlobWriter {
        let mut bytes = Vec::with_capacity(24);
        bytes.push(VALUE);
        BlobWriter(bytes)
    }

    pub fn write<T: Serialize + ?Sized>(&mut self, value: &T) -> Result {
        let refusal = |cause| Error::new(Class::Type, format_args!("cannot send a {}: {cause}", type_name::<T>()));
        encode(value, &mut self.0).map_err(refusal)
    }

    pub fn finish(self) -> Blob {
        Blob(Arc::new(self.0))
    }
}

impl Blob {
    pub fn of(value: &(impl Serialize + ?Sized)) -> Result<Blob> {
        let mut writer = BlobWriter::new();
        writer.write(value)?;
        Ok(writer.finish())
    }

    /// The value `()`.
    pub fn unit() -> Blob {
        BlobWriter::new().finish()
    }

    pub fn of_error(error: &Error) -> Blob {
        Blob(Arc::new([&[error.class() as u8], error.message().as_bytes()].concat()))
    }

    /// The encoding of a tuple is that of its members, one after the other.
    pub fn join(blobs: &[Blob]) -> Result<Blob> {
        if let [only] = blobs {
            return only.bytes().map(|_| only.clone());
        }
        let mut writer = BlobWriter::new();
        for blob in blobs {
            writer.0.extend_from_slice(blob.bytes()?);
        }
        Ok(writer.finish())
    }

    pub fn bytes(&self) -> Result<&[u8]> {
        match self.0.split_first() {
            Some((&VALUE, bytes)) => Ok(bytes),
            Some((class, text)) => {
                let class = Class::from_number((*class).into()).unwrap_or(Class::Other);
                Err(Error::new(class, String::from_utf8_lossy(text)))
            }
            None => Err(failure("an empty message has come in place of a value")),
        }
    }

    pub fn decode<T: DeserializeOwned>(&self) -> Result<T> {
        Decoder::new(&[self.bytes()?]).decode_all().map_err(misread::<T>)
    }

    /// Whether it follows its order as a message of its own.
    pub fn is_attached(&self) -> bool {
        self.0.is_empty() || self.0.len() > INLINE_BYTES
    }
}

pub fn misread<T>(cause: impl std::fmt::Display) -> Error {
    Error::new(Class::Type, format_args!("cannot read a {}: {cause}", type_name::<T>()))
}

impl Serialize for Blob {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(if self.is_attached() { &[] } else { &self.0 })
    }
}

impl<'de> Deserialize<'de> for Blob {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Blob, D::Error> {
        Ok(Blob(Arc::new(<&[u8]>::deserialize(deserializer)?.to_vec())))
    }
}
