//! Reads values.

use serde::de::value::BorrowedStrDeserializer;
use serde::de::{self, Deserialize, DeserializeSeed, Deserializer, Visitor};

use super::refusal::Refusal;

type Result<T = ()> = std::result::Result<T, Refusal>;

const NEEDS_TYPES: &str = "it needs a format that describes itself, as `untagged` and `tag` enums and \
                           `serde_json::Value` do; send it as JSON text";

/// Reads values one after the other, from bytes that may come in chunks. No number or string spans two chunks.
pub struct Decoder<'de> {
    chunk: &'de [u8],
    later_chunks: &'de [&'de [u8]],
}

impl<'de> Decoder<'de> {
    /// It begins at the first chunk.
    pub fn new(chunks: &'de [&'de [u8]]) -> Decoder<'de> {
        Decoder { chunk: &[], later_chunks: chunks }
    }

    /// The one value that the chunks hold.
    pub fn decode_all<T: Deserialize<'de>>(mut self) -> Result<T> {
        let value = self.decode()?;
        self.finish().map(|()| value)
    }

    /// The next value.
    pub fn decode<T: Deserialize<'de>>(&mut self) -> Result<T> {
        T::deserialize(self)
    }

    /// Fails if bytes are left.
    pub fn finish(&mut self) -> Result {
        if self.is_empty() { Ok(()) } else { Err(Refusal::new("bytes are left over, so it was sent as another type")) }
    }

    /// Whether all bytes have been read.
    #[inline]
    pub fn is_empty(&mut self) -> bool {
        while self.chunk.is_empty() {
            let Some(next) = self.later_chunks.split_off_first() else { return true };
            self.chunk = next;
        }
        false
    }

    #[inline]
    fn take<T: Deserialize<'de>>(&mut self) -> Result<T> {
        self.is_empty();
        let (primitive, rest) = postcard::take_from_bytes(self.chunk).map_err(misread)?;
        self.chunk = rest;
        Ok(primitive)
    }

    /// `wanted` is how many fields the type says it has. That may count aliases, so only the visitor knows.
    fn fields<V: Visitor<'de>>(&mut self, wanted: usize, visitor: V) -> Result<V::Value> {
        let sent = self.take()?;
        let mut fields = Members { decoder: self, left: sent, was_overrun: false };
        let value = visitor.visit_seq(&mut fields);
        if (fields.was_overrun && sent < wanted) || (value.is_ok() && fields.left > 0) {
            let advice = "`skip_serializing` and `skip_deserializing` work only together";
            return Err(Refusal::new(format_args!("a struct has come with {sent} fields, not {wanted}; {advice}")));
        }
        value
    }
}

#[cold]
fn misread(cause: postcard::Error) -> Refusal {
    Refusal::new(format_args!("it was sent as another type: {cause}"))
}

macro_rules! primitives {
    ($($method:ident $visit:ident),*) => {$(
        #[inline]
        fn $method<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
            visitor.$visit(self.take()?)
        }
    )*};
}

impl<'de> Deserializer<'de> for &mut Decoder<'de> {
    type Error = Refusal;

    primitives! {
        deserialize_bool visit_bool, deserialize_char visit_char, deserialize_f32 visit_f32, deserialize_f64 visit_f64,
        deserialize_i8 visit_i8, deserialize_i16 visit_i16, deserialize_i32 visit_i32, deserialize_i64 visit_i64,
        deserialize_u8 visit_u8, deserialize_u16 visit_u16, deserialize_u32 visit_u32, deserialize_u64 visit_u64,
        deserialize_i128 visit_i128, deserialize_u128 visit_u128,
        deserialize_str visit_borrowed_str, deserialize_string visit_borrowed_str,
        deserialize_identifier visit_borrowed_str,
        deserialize_bytes visit_borrowed_bytes, deserialize_byte_buf visit_borrowed_bytes
    }

    fn is_human_readable(&self) -> bool {
        false
    }

    fn deserialize_any<V: Visitor<'de>>(self, _: V) -> Result<V::Value> {
        Err(Refusal::new(NEEDS_TYPES))
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        self.deserialize_any(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        if self.take()? { visitor.visit_some(self) } else { visitor.visit_none() }
    }

    fn deserialize_unit<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    fn deserialize_unit_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_unit()
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(self, _: &str, visitor: V) -> Result<V::Value> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let len = self.take()?;
        self.deserialize_tuple(len, visitor)
    }

    fn deserialize_map<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value> {
        let left = self.take()?;
        visitor.visit_map(Members { decoder: self, left, was_overrun: false })
    }

    #[inline]
    fn deserialize_tuple<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value> {
        visitor.visit_seq(Members { decoder: self, left: len, was_overrun: false })
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(self, _: &str, len: usize, visitor: V) -> Result<V::Value> {
        self.fields(len, visitor)
    }

    fn deserialize_struct<V: Visitor<'de>>(self, _: &str, names: &[&str], visitor: V) -> Result<V::Value> {
        self.fields(names.len(), visitor)
    }

    fn deserialize_enum<V: Visitor<'de>>(self, _: &str, _: &[&str], visitor: V) -> Result<V::Value> {
        visitor.visit_enum(self)
    }
}

/// The members of a sequence, a tuple, a struct or a map.
struct Members<'a, 'de> {
    decoder: &'a mut Decoder<'de>,
    left: usize,
    /// One more has been asked for than there are.
    was_overrun: bool,
}

impl<'de> de::SeqAccess<'de> for Members<'_, 'de> {
    type Error = Refusal;

    #[inline]
    fn next_element_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        if self.left == 0 {
            self.was_overrun = true;
            return Ok(None);
        }
        self.left -= 1;
        seed.deserialize(&mut *self.decoder).map(Some)
    }

    /// The length may be wrong, so it is not trusted beyond the bytes that are there.
    fn size_hint(&self) -> Option<usize> {
        Some(self.left.min(self.decoder.chunk.len()))
    }
}

impl<'de> de::MapAccess<'de> for Members<'_, 'de> {
    type Error = Refusal;

    fn next_key_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<Option<S::Value>> {
        de::SeqAccess::next_element_seed(self, seed)
    }

    fn next_value_seed<S: DeserializeSeed<'de>>(&mut self, seed: S) -> Result<S::Value> {
        seed.deserialize(&mut *self.decoder)
    }

    fn size_hint(&self) -> Option<usize> {
        de::SeqAccess::size_hint(self)
    }
}

impl<'de> de::EnumAccess<'de> for &mut Decoder<'de> {
    type Error = Refusal;
    type Variant = Self;

    fn variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<(S::Value, Self)> {
        Ok((seed.deserialize(BorrowedStrDeserializer::new(self.take()?))?, self))
    }
}

impl<'de> de::VariantAccess<'de> for &mut Decoder<'de> {
    type Error = Refusal;

    fn unit_variant(self) -> Result {
        Ok(())
    }

    fn newtype_variant_seed<S: DeserializeSeed<'de>>(self, seed: S) -> Result<S::Value> {
        seed.deserialize(self)
    }

    fn tuple_variant<V: Visitor<'de>>(self, len: usize, visitor: V) -> Result<V::Value> {
        self.fields(len, visitor)
    }

    fn struct_variant<V: Visitor<'de>>(self, names: &[&str], visitor: V) -> Result<V::Value> {
        self.fields(names.len(), visitor)
    }
}
