"""Runs the check for import cycles on small crates."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SCRIPT = Path(__file__).with_name("import_cycles.py")

# `b` uses `a`, so whatever makes `a` use `b` closes a cycle.
LIB = "mod a; mod b; pub use b::{B, make as renamed};"
B = "use crate::a::A; pub struct B; pub fn make() {} #[macro_export] macro_rules! shout { () => {} }"


def check(files: dict[str, str]) -> subprocess.CompletedProcess[str]:
    with tempfile.TemporaryDirectory() as crate:
        for name, text in files.items():
            file = Path(crate, "src", name)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)
        return subprocess.run([sys.executable, SCRIPT, crate], capture_output=True, text=True, check=False)


class ImportCycles(unittest.TestCase):
    def assert_cycle(self, files: dict[str, str], *edges: str) -> None:
        result = check(files)
        self.assertEqual((result.returncode, result.stderr), (1, ""))
        for edge in edges:
            self.assertIn(edge, result.stdout)

    def assert_no_cycle(self, files: dict[str, str]) -> None:
        result = check(files)
        self.assertEqual((result.returncode, result.stdout, result.stderr), (0, "", ""))

    def test_every_way_to_name_another_module_counts(self) -> None:
        for code in [
            "use crate::b::B;",
            "use crate::{b::{self as other}}; fn f() { other::make() }",
            "use super::{b::{make, B as C}};",
            "fn f() { crate::b::make() }",
            "fn f() -> Vec<super::b::B> {}",
            "fn f() { assert!(self::super::b::make()) }",
            "use crate::B;",
            "fn f() { crate::renamed() }",
            "use crate::*; fn f(_: B) {}",
            "use crate::b::*;  fn f() { make() }",
            "use crate::b::MadeByMacro;",
            "fn f() { crate::shout!() }",
            "pub use crate::b::B; fn f(_: B) {}",
            "mod inner { use crate::B; }",
            "#[cfg(not(test))] use crate::B;",
            "#[cfg(test)] use std::{fmt, io}; fn f<'a>(_: &'a u8) { ('\"', '{', crate::B, '\"'); }",
        ]:
            with self.subTest(code):
                files = {"lib.rs": LIB, "a.rs": f"pub struct A;\n{code}", "b.rs": B}
                self.assert_cycle(files, "crate::a -> crate::b", "crate::b -> crate::a", "a.rs:2")

    def test_tests_comments_and_strings_do_not_count(self) -> None:
        for code in [
            "#[cfg(test)] mod tests { use crate::B; }",
            "#[cfg(all(test, unix))] pub(crate) mod tests;",
            "#[cfg(test)] use crate::B;",
            "#[cfg(any(test, fuzzing))] use crate::B;",
            "/// See [`crate::B`].\n/* crate::B */ fn f() {}",
            'const TEXTS: [&str; 2] = ["\\" crate::B", r#"" crate::B"#];',
            "use crate::*; fn f(renamed: u8) { renamed.renamed() }",
            "use crate::*; use std::B; fn f(_: B) {}",
        ]:
            with self.subTest(code):
                self.assert_no_cycle({"lib.rs": LIB, "a.rs": f"pub struct A;\n{code}", "b.rs": B})

    def test_a_longer_cycle_is_shown_whole(self) -> None:
        files = {
            "lib.rs": 'mod a; mod b; #[path = "elsewhere.rs"] mod c;',
            "a.rs": "pub struct A(crate::b::B);",
            "b.rs": "pub struct B(crate::c::C);",
            "elsewhere.rs": "pub struct C(crate::a::A);",
        }
        self.assert_cycle(files, "a -> crate::b", "b -> crate::c", "c -> crate::a")

    def test_a_parent_may_re_export_a_child_that_uses_it_but_not_use_that_child(self) -> None:
        parent = "mod child; pub use child::Child; pub struct Parent;"
        files = {"lib.rs": "mod a;", "a/mod.rs": parent, "a/child.rs": "pub struct Child(super::Parent);"}
        self.assert_no_cycle(files)
        files["a/mod.rs"] += "fn f(_: Child) {}"
        self.assert_cycle(files, "crate::a -> crate::a::child", "crate::a::child -> crate::a")

    def test_a_folder_counts_as_a_whole(self) -> None:
        files = {
            "lib.rs": "mod a; mod b;",
            "a.rs": "mod x; mod y; pub use y::*;",
            "a/x.rs": "use crate::b::B;",
            "a/y.rs": "pub struct Y;",
            "b.rs": "pub struct B(crate::a::Y);",
        }
        self.assert_cycle(files, "crate::a -> crate::b", "crate::b -> crate::a")


if __name__ == "__main__":
    unittest.main()
