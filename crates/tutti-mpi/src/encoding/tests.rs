use std::collections::BTreeMap;
use std::ffi::{CString, OsStr};
use std::fmt::Debug;
use std::num::NonZeroU8;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::*;

fn pass<T: DeserializeOwned>(value: &impl Serialize) -> Result<T, Refusal> {
    let mut bytes = Vec::new();
    encode(value, &mut bytes)?;
    Decoder::new(&[&bytes]).decode_all()
}

#[track_caller]
fn arrives<T: Serialize + DeserializeOwned + PartialEq + Debug>(value: T) {
    assert_eq!(pass::<T>(&value).unwrap(), value);
}

#[track_caller]
fn is_refused<T: Serialize + DeserializeOwned + Debug>(value: T, reason: &str) {
    let refusal = pass::<T>(&value).unwrap_err().to_string();
    assert!(refusal.contains(reason), "{refusal}");
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
enum Shape {
    #[serde(skip)]
    #[allow(dead_code)]
    Skipped,
    Point,
    Circle(f32),
    Line(i8, i128),
    #[serde(rename = "box")]
    Rectangle {
        #[serde(alias = "breadth")]
        width: u64,
        #[serde(skip)]
        area: u64,
    },
}

#[test]
fn every_type_of_serdes_model_arrives() {
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Unit;
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Newtype(char);
    #[derive(Debug, PartialEq, Serialize, Deserialize)]
    struct Pair(u16, String);

    arrives((Unit, Newtype('ß'), Pair(300, "text".into()), (), [u128::MAX; 2], f64::NEG_INFINITY));
    arrives(vec![None, Some(None), Some(Some(()))]);
    arrives(vec![Shape::Point, Shape::Circle(0.5), Shape::Line(-1, i128::MIN), Shape::Rectangle { width: 7, area: 0 }]);
    arrives(BTreeMap::from([((1, true), CString::new("bytes").unwrap())]));
    arrives((Duration::from_nanos(7), 1..4, Ok::<u8, String>(1), std::net::IpAddr::from([1, 2, 3, 4])));
}

#[test]
fn what_the_format_cannot_hold_is_refused_with_the_reason() {
    #[derive(Debug, Serialize, Deserialize)]
    struct Sometimes {
        #[serde(skip_serializing_if = "Option::is_none", default)]
        limit: Option<u8>,
    }
    #[derive(Debug, Serialize, Deserialize)]
    struct Unwritten {
        #[serde(skip_serializing, default)]
        #[allow(dead_code)]
        cache: u8,
        #[serde(default)]
        items: Vec<u8>,
    }
    #[derive(Debug, Serialize, Deserialize)]
    struct Unread(#[serde(skip_deserializing)] u8, u8, u8);
    #[derive(Debug, Serialize, Deserialize)]
    struct Flat {
        #[serde(flatten)]
        rest: BTreeMap<String, u8>,
    }
    #[derive(Debug, Serialize, Deserialize)]
    #[serde(untagged)]
    enum Untagged {
        Number(u8),
    }
    #[derive(Debug, Serialize, Deserialize)]
    #[serde(tag = "kind")]
    enum Tagged {
        Point { x: u8 },
    }

    is_refused(Sometimes { limit: None }, "the field `limit`");
    is_refused(Unwritten { cache: 0, items: vec![1, 0] }, "1 fields, not 2");
    is_refused(Unread(1, 2, 3), "3 fields, not 2");
    is_refused(Flat { rest: BTreeMap::new() }, "flatten");
    is_refused(Untagged::Number(1), "untagged");
    is_refused(Tagged::Point { x: 1 }, "`tag`");
    is_refused(PathBuf::from(OsStr::from_bytes(b"\xff")), "invalid UTF-8");
    assert!(pass::<NonZeroU8>(&0u8).unwrap_err().to_string().contains("nonzero"));
    assert!(pass::<u8>(&(1u8, 2u8)).unwrap_err().to_string().contains("left over"));
    assert!(pass::<Vec<u64>>(&u64::MAX).unwrap_err().to_string().contains("another type"));
}

#[test]
fn a_tuple_can_be_read_from_the_chunks_of_its_members() {
    let mut text = Vec::new();
    encode("text", &mut text).unwrap();
    let chunks: [&[u8]; 4] = [&[7], &[], &text, &[]];
    assert_eq!(Decoder::new(&chunks).decode_all::<(u8, String)>().unwrap(), (7, "text".into()));
}
