use std::collections::BTreeMap;
use std::sync::atomic::Ordering::Relaxed;

use fastrand::Rng;
use tutti_base::Class;

use super::added;
use super::code::Code;
use super::predefined::{of, predefined};
use super::text::{latest_text, remember, text};
use crate::abi::Abi;
use crate::constant;

/// Its numbers differ most from the standard's.
const ABI: Abi = Abi::Mpich;

fn text_of(code: Code) -> String {
    String::from_utf8(text(code).unwrap()).unwrap()
}

#[test]
fn each_class_has_the_code_and_the_name_of_its_abi() {
    assert_eq!(of(Class::Truncate, ABI).number, 14);
    assert_eq!(predefined(Code::new(14, ABI)).unwrap().name, "MPI_ERR_TRUNCATE");
    for class in (1..constant::ERR_LASTCODE.standard()).filter_map(Class::from_number) {
        let code = of(class, ABI);
        assert_eq!(predefined(code).unwrap().meaning, class.text(), "{class:?}");
        assert_eq!(added::class(code), Ok(code.number));
        assert_eq!(code.number_in(Abi::Standard), class as i32);
    }
    assert!(added::class(Code::new(-1, ABI)).is_err());
}

#[test]
fn a_text_has_details_only_while_they_fit_every_error_of_its_class() {
    let code = of(Class::Quota, ABI);
    let bare = text_of(code);
    remember(code, "first");
    remember(code, "first");
    assert_eq!(text_of(code), format!("{bare}, in first"));
    remember(code, "second");
    assert_eq!(text_of(code), bare);
    assert_eq!(latest_text(code).unwrap(), format!("{bare}, in second").as_bytes());
    remember(code, "first");
    assert_eq!(text_of(code), bare);
}

/// What the standard says of the codes that a program adds.
#[derive(Default)]
struct Model {
    classes: BTreeMap<i32, i32>,
    texts: BTreeMap<i32, Vec<u8>>,
}

impl Model {
    fn is_class(&self, code: i32) -> bool {
        self.classes.get(&code) == Some(&code)
    }

    fn can_remove(&self, code: i32) -> bool {
        let has_members = self.classes.iter().any(|(member, class)| *class == code && *member != code);
        self.classes.contains_key(&code) && !self.texts.contains_key(&code) && !has_members
    }
}

#[test]
fn added_codes_agree_with_a_model() {
    let last = constant::ERR_LASTCODE.get(ABI);
    let mut random = Rng::with_seed(1);
    let mut model = Model::default();
    for step in 0..5000 {
        let highest = model.classes.keys().next_back().copied().unwrap_or(last);
        let code = random.i32(last + 1..=highest + 2);
        // Libraries of all ABIs share the codes, each in its own numbers.
        let abi = Abi::ALL[random.usize(..3)];
        let given = Code::new(Code::new(code, ABI).number_in(abi), abi);
        let is_known = model.classes.contains_key(&code);
        match random.u8(..8) {
            0 => {
                let class = added::add_class(abi).number_in(ABI);
                assert!(class > last && model.classes.insert(class, class).is_none(), "step {step}");
            }
            1 => match added::add_code(given).map(|new| new.number_in(ABI)) {
                Ok(new) => assert!(model.is_class(code) && model.classes.insert(new, code).is_none(), "step {step}"),
                Err(_) => assert!(!model.is_class(code), "step {step}"),
            },
            2 => {
                let text = step.to_string().into_bytes();
                assert_eq!(added::set_text(given, &text).is_ok(), is_known, "step {step}");
                if is_known {
                    model.texts.insert(code, text);
                }
            }
            3 => assert_eq!(added::remove_text(given).is_ok(), model.texts.remove(&code).is_some(), "step {step}"),
            _ => {
                let as_class = random.bool();
                let removed = if as_class { added::remove_class(given) } else { added::remove_code(given) };
                assert_eq!(removed.is_ok(), model.can_remove(code) && model.is_class(code) == as_class, "step {step}");
                if removed.is_ok() {
                    model.classes.remove(&code);
                }
            }
        }
        assert_eq!(added::class(Code::new(code, ABI)).ok(), model.classes.get(&code).copied(), "step {step}");
        assert_eq!(text(given).unwrap_or_default(), model.texts.get(&code).cloned().unwrap_or_default(), "step {step}");
        let last_class = model.classes.values().copied().max().unwrap_or(last);
        assert_eq!(added::last_class(ABI).load(Relaxed), last_class, "step {step}");
    }
}
