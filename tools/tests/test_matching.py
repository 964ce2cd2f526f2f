"""The yardstick of matching must judge pairs and count samples rightly."""

import unittest
from collections import Counter

from tools.bench.matching import functions, loaders
from tools.bench.matching.functions import Function, Functions, Source
from tools.bench.matching.loaders import Claim, Place
from tools.bench.matching.score import MISPLACED, UNLISTED, has_arrived, score
from tools.bench.matching.truth import Truth, Verdict


def build(**symbols):
    by_symbol = {
        symbol: Function(Source(path, text), instance)
        for symbol, (path, text, instance) in symbols.items()
    }
    return Functions(by_symbol, frozenset(symbols))


def identify(symbol, name=""):
    return functions.identify(symbol, functions.demangle([symbol])[0], name, "")


class Identity(unittest.TestCase):
    def test_versions_parameters_and_lambda_numbers_are_incidental(self):
        self.assertEqual(identify("_ZN3fmt2v94fillEi"), identify("_ZN3fmt3v104fillEil"))
        self.assertEqual(identify("_ZZ1fvENKUlvE_clEv"), identify("_ZZ1fvENKUlvE0_clEv"))

    def test_rust_hashes_are_incidental(self):
        old, new = (identify(f"_ZN1a1f17h{digit * 16}E", "f<u8>") for digit in "01")
        self.assertEqual(old, new)
        self.assertEqual(identify("_RNvCs1_1a1f", "f"), identify("_RNvCs2_1a1f", "f"))

    def test_instances_share_their_source(self):
        for one, other in (
            (identify("_Z1fIiEvv"), identify("_Z1fIlEvv")),
            (identify("_RINvCs1_1a1fhE", "f<u8>"), identify("_RINvCs1_1a1ftE", "f<u16>")),
        ):
            self.assertEqual(one.source, other.source)
            self.assertNotEqual(one, other)

    def test_operators_differ(self):
        self.assertNotEqual(identify("_ZN1AltEi").source, identify("_ZN1AlsEi").source)

    def test_a_definition_ends_at_its_own_brace(self):
        text = "int f(char c = '}') {\n// }\nif (c) { g(\"}\"); }\n}"
        self.assertEqual(functions.definition(f"{text}\nint h() {{}}"), text)


class Judgement(unittest.TestCase):
    def test_a_renumbered_lambda_is_known_by_its_text(self):
        truth = Truth(
            build(first=("f", "odd", "")), build(first=("f", "new", ""), second=("f", "odd", ""))
        )
        self.assertIs(truth.judge("first", "first"), Verdict.WRONG)
        self.assertIs(truth.judge("first", "second"), Verdict.OWN)

    def test_an_edited_function_is_itself_but_not_unchanged(self):
        truth = Truth(build(a=("f", "x y", "")), build(b=("f", "x z", ""), c=("g", "x w", "")))
        self.assertIs(truth.judge("a", "b"), Verdict.OWN)
        self.assertIs(truth.judge("a", "c"), Verdict.WRONG)
        self.assertFalse(truth.is_unchanged("a"))

    def test_another_instance_is_wrong_while_the_profiled_one_exists(self):
        old = build(a=("f", "x", "u8"))
        both = build(b=("f", "x", "u8"), c=("f", "x", "u16"))
        self.assertIs(Truth(old, both).judge("a", "c"), Verdict.WRONG)
        self.assertIs(Truth(old, build(c=("f", "x", "u16"))).judge("a", "c"), Verdict.NEW_INSTANCE)


class Counting(unittest.TestCase):
    def test_each_count_belongs_to_its_innermost_function(self):
        text = "f:60:1\n 1: 10 g:10\n 2.1: g:50\n  0: 20\n  1: h:30\n   0: 30\n 3: 5\n"
        expected = {Place("f", "f"): 15, Place("g", "f"): 20, Place("h", "f"): 30}
        self.assertEqual(loaders.samples(text), expected)

    def test_a_sample_counts_once_and_is_wrong_if_any_module_misplaces_it(self):
        program = build(f=("f", "x", ""), g=("g", "y", ""), h=("h", "z", ""))
        f, g, h = (Place(name, name) for name in "fgh")
        claims = [
            Claim(1, f, "f", [(50, "applied")]),
            Claim(1, f, "g", [(50, "recovered renamed")]),
            Claim(1, f, "h", [(50, "recovered renamed")]),
            Claim(2, g, "h", [(30, "recovered renamed")]),
        ]
        result = score(claims, Counter({f: 50, g: 30, h: 20}), Truth(program, program))
        fates = {outcome.fate: count for outcome, count in result.outcomes.items()}
        self.assertEqual(fates, {"applied": 50, MISPLACED: 30, UNLISTED: 20})
        self.assertEqual(result.share(has_arrived, lambda _: True), 0.5)
        self.assertEqual(result.given[Verdict.WRONG], 80)
