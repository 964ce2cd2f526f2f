"""Conditional moves where the recorder finds a branch hard to predict."""

import re

from harness import UserTest

BUILD = "clang -O2 choices.c -o app"


class Unpredictable(UserTest):
    def marked_functions(self, options=""):
        flags = f"$(sprofile flags --profile default.prof {options})"
        self.sh(f"clang -O2 {flags} -S -emit-llvm choices.c")
        functions = re.findall(r"(?ms)^define [^@]*@(\w+)(.*?)^}", self.read("choices.ll").decode())
        return [name for name, body in functions if "!sprof.keep.selects" in body]

    def test_only_the_choices_on_noise_are_marked_also_after_a_merge_into_text(self):
        self.enter("choices", "choices")
        expected = self.sh(f"{BUILD}; ./app; rm app")
        self.sh(f"sprofile optimize --build '{BUILD}' --train ./app")
        self.assert_optimized("app", "default.prof")
        self.assertEqual(self.sh("./app"), expected)
        self.assertEqual(self.marked_functions(), ["filter_noise"])
        self.assertEqual(self.marked_functions("--improvements no-mark-unpredictable"), [])
        self.assertEqual(self.marked_functions("--mode safe"), [])
        self.sh("sprofile merge --format text -o default.prof default.prof default.prof")
        self.assertEqual(self.marked_functions(), ["filter_noise"])
