"""A run of generated cases must compare nearly all of them."""

import unittest
from collections import Counter

from tools.differential.judge import Verdict, doubts
from tools.toolchain import Skipped


def run_with(verdict, count, cases=1000):
    return +Counter({Verdict.IDENTICAL: cases - count, verdict: count})


class Doubts(unittest.TestCase):
    def test_each_excuse_has_a_limit(self):
        limits = {
            Verdict.BUILT_IN_CRASHES: 30,
            Verdict.BUILT_IN_HANGS: 5,
            Verdict.BUILT_IN_VARIES: 5,
        }
        for verdict, limit in limits.items():
            self.assertEqual(doubts(run_with(verdict, limit), improved=False), [])
            (doubt,) = doubts(run_with(verdict, limit + 1), improved=False)
            self.assertIn(verdict.value, doubt)

    def test_a_single_excused_case_is_a_skip(self):
        with self.assertRaises(Skipped):
            doubts(run_with(Verdict.BUILT_IN_CRASHES, 1, cases=1), improved=False)

    def test_the_improved_mode_has_to_change_something(self):
        self.assertEqual(doubts(run_with(Verdict.IMPROVED, 1), improved=True), [])
        self.assertEqual(len(doubts(run_with(Verdict.IMPROVED, 0), improved=True)), 1)
