//! Writes values.

use serde::ser::{self, Serialize, Serializer};

use super::refusal::Refusal;

type Result<T = ()> = std::result::Result<T, Refusal>;

/// Appends a value to `bytes`.
#[inline]
pub fn encode(value: &(impl Serialize + ?Sized), bytes: &mut Vec<u8>) -> Result {
    value.serialize(Encoder(bytes))
}

struct Encoder<'a>(&'a mut Vec<u8>);

impl Encoder<'_> {
    #[inline]
    fn put(self, primitive: &(impl Serialize + ?Sized)) -> Result<Self> {
        postcard::to_io(primitive, self.0).map(Encoder).map_err(Refusal::new)
    }
}

macro_rules! primitives {
    ($($method:ident $type:ty),*) => {$(
        #[inline]
        fn $method(self, value: $type) -> Result {
            self.put(&value).map(drop)
        }
    )*};
}

impl Serializer for Encoder<'_> {
    type Ok = ();
    type Error = Refusal;
    type SerializeSeq = Self;
    type SerializeTuple = Self;
    type SerializeTupleStruct = Self;
    type SerializeTupleVariant = Self;
    type SerializeMap = Self;
    type SerializeStruct = Self;
    type SerializeStructVariant = Self;

    primitives! {
        serialize_bool bool, serialize_char char, serialize_str &str, serialize_f32 f32, serialize_f64 f64,
        serialize_i8 i8, serialize_i16 i16, serialize_i32 i32, serialize_i64 i64, serialize_i128 i128,
        serialize_u8 u8, serialize_u16 u16, serialize_u32 u32, serialize_u64 u64, serialize_u128 u128
    }

    fn is_human_readable(&self) -> bool {
        false
    }

    fn serialize_bytes(self, bytes: &[u8]) -> Result {
        self.put(&bytes.len())?.0.extend_from_slice(bytes);
        Ok(())
    }

    fn serialize_none(self) -> Result {
        self.serialize_bool(false)
    }

    fn serialize_some<T: Serialize + ?Sized>(self, value: &T) -> Result {
        value.serialize(self.put(&true)?)
    }

    fn serialize_unit(self) -> Result {
        Ok(())
    }

    fn serialize_unit_struct(self, _: &str) -> Result {
        Ok(())
    }

    fn serialize_newtype_struct<T: Serialize + ?Sized>(self, _: &str, value: &T) -> Result {
        value.serialize(self)
    }

    fn serialize_seq(self, len: Option<usize>) -> Result<Self> {
        self.put(&len.ok_or_else(|| Refusal::new("a sequence does not tell its length beforehand"))?)
    }

    fn serialize_map(self, len: Option<usize>) -> Result<Self> {
        let reason = "a map does not tell its length beforehand, as with `#[serde(flatten)]`";
        self.put(&len.ok_or_else(|| Refusal::new(reason))?)
    }

    fn serialize_tuple(self, _: usize) -> Result<Self> {
        Ok(self)
    }

    fn serialize_tuple_struct(self, _: &str, len: usize) -> Result<Self> {
        self.put(&len)
    }

    fn serialize_struct(self, _: &str, len: usize) -> Result<Self> {
        self.put(&len)
    }

    fn serialize_unit_variant(self, _: &str, _: u32, variant: &str) -> Result {
        self.serialize_str(variant)
    }

    fn serialize_newtype_variant<T: Serialize + ?Sized>(self, _: &str, _: u32, variant: &str, value: &T) -> Result {
        value.serialize(self.put(variant)?)
    }

    fn serialize_tuple_variant(self, _: &str, _: u32, variant: &str, len: usize) -> Result<Self> {
        self.put(&(variant, len))
    }

    fn serialize_struct_variant(self, _: &str, _: u32, variant: &str, len: usize) -> Result<Self> {
        self.put(&(variant, len))
    }
}

/// Takes each of serde's traits for compound values, with its methods for members that have no name.
macro_rules! compounds {
    ($($compound:ident: $($method:ident)* $(@$named:ident)?;)*) => {$(
        impl ser::$compound for Encoder<'_> {
            type Ok = ();
            type Error = Refusal;

            $(#[inline]
            fn $method<T: Serialize + ?Sized>(&mut self, value: &T) -> Result {
                encode(value, self.0)
            })*

            $(#[inline]
            fn $named<T: Serialize + ?Sized>(&mut self, _: &str, value: &T) -> Result {
                encode(value, self.0)
            }

            fn skip_field(&mut self, name: &str) -> Result {
                Err(Refusal::new(format_args!("`skip_serializing_if` leaves out the field `{name}`, but all are needed")))
            })?

            fn end(self) -> Result {
                Ok(())
            }
        }
    )*};
}

compounds! {
    SerializeSeq: serialize_element;
    SerializeTuple: serialize_element;
    SerializeTupleStruct: serialize_field;
    SerializeTupleVariant: serialize_field;
    SerializeMap: serialize_key serialize_value;
    SerializeStruct: @serialize_field;
    SerializeStructVariant: @serialize_field;
}
