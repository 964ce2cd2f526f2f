"""The check for import circles sees every way to name an item, and nothing else."""

import tempfile
import unittest
from pathlib import Path

from tools import circles


def leads_back(code):
    """Whether `code`, in a module that `b` uses, closes a circle."""
    files = {"lib": "mod a; mod b; pub use b::{B as Far};", "a": code, "b": "use crate::a::A;"}
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, f"{name}.rs").write_text(text)
        return bool(circles.circle(circles.rust_uses(Path(folder, "lib.rs"))))


class Circles(unittest.TestCase):
    def test_every_way_to_name_an_item_is_a_use(self):
        for code in (
            "use super::{\n    b::{E::V as W},\n};",
            "use crate::b::*;",
            "use crate::Far;",
            "use crate::b::{self as other}; fn g() { other::f() }",
            'macro_rules! m { () => { $crate::b::f(\'"\', "") } }',
            "#[cfg(not(test))]\nuse crate::b::B;",
            "#[cfg(test)]\nmod tests;\nfn g(_: Vec<super::b::B>) {}",
        ):
            self.assertTrue(leads_back(code), code)

    def test_tests_comments_and_namesakes_are_no_use(self):
        for code in (
            "#[cfg(test)]\nmod tests {\n    fn f() {\n    }\n    use crate::b::B;\n}",
            '/// See [`crate::b::B`].\nconst S: &str = "crate::b::B";',
            "pub(in crate::b) fn g(b: u8) {} use b::B; use ::b::E;",
        ):
            self.assertFalse(leads_back(code), code)

    def test_python_imports_of_modules_and_of_their_items_count(self):
        self.assertLessEqual({"tools.toolchain"}, circles.python_uses()["tools.circles"])
        self.assertLessEqual({"tools.toolchain"}, circles.python_uses()["tools.store"])
