"""Code of its own for the short lengths that the recorder sees `memcpy` get."""

import re

from harness import UserTest

BUILD = "clang -O2 copies.c -o app"
EVERY_LENGTH = "./app 9999 0 80; ./app 9999 9 80"


class ShortCopies(UserTest):
    def constant_lengths(self):
        self.sh("clang -O2 $(sprofile flags --profile default.prof) -S -emit-llvm copies.c")
        functions = re.findall(r"(?ms)^define [^@]*@(\w+)(.*?)^}", self.read("copies.ll").decode())
        lengths = {name: re.findall(r"@llvm.mem.*i64 (\d+), i1", body) for name, body in functions}
        return {name: found for name, found in lengths.items() if found}

    def test_the_trained_lengths_need_no_call_and_all_lengths_work(self):
        self.enter("copies", "copies")
        expected = self.sh(f"{BUILD}; {EVERY_LENGTH}; rm app")
        self.sh(f"sprofile optimize --build '{BUILD}' --train './app 30000000 9 16'")
        self.assert_optimized("app", "default.prof")
        self.assertEqual(self.sh(EVERY_LENGTH), expected)
        lengths = {"copy": ["8", "8"], "move": ["9"], "fill": ["8", "8"]}
        self.assertEqual(self.constant_lengths(), lengths)
        self.sh("sprofile merge --format text -o default.prof default.prof default.prof")
        self.assertEqual(self.constant_lengths(), lengths)
