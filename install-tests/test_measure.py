"""`--measure`, as a gate.

No test depends on how fast a program is. Each workload decides the verdict by itself, with many
times more work or sleep for one of the builds.
"""

import re
import shlex

from harness import MAKEFILE, TRAINING, UserTest

# Only an optimized program differs from the copy that `setUp` makes.
IS_PLAIN = "cmp -s app ../plain"


def workload(plain, optimized):
    return f"if {IS_PLAIN}; then {plain}; else {optimized}; fi"


FASTER = workload("./app 100000", "./app")
SLOWER = workload("./app", "./app 100000")


class Measure(UserTest):
    def setUp(self):
        super().setUp()
        self.write("Makefile", MAKEFILE)
        self.write("default.prof", "old")
        self.sh("make -s; cp app ../plain; make -s clean")

    def measure(self, *scripts, more="", build="make", train=TRAINING, status=0):
        words = ["--build", build, "--train", train, *(f"--measure={it}" for it in scripts)]
        output = self.sh(f"sprofile optimize {shlex.join(words)} {more}", status)
        self.assert_ran(Plain=2)
        self.assertEqual(self.read("default.prof") == b"old", status != 0)
        self.assertEqual(self.read("app") == self.read("../plain"), status != 0)
        if status == 2:
            self.assertNotIn("Run time", output)
        return output

    def test_a_workload_that_builds_the_program_again_gets_no_verdict(self):
        self.assertIn("Have it run the program without", self.measure("make -s; ./app", status=2))

    def test_by_default_the_builds_take_turns_and_never_overlap(self):
        script = f"mkdir lock && cksum < copy >> runs && {FASTER} && rmdir lock"
        output = self.measure(script, build="make && cp app copy")
        self.assertRegex(
            output, "% less time than the plain build \\(which cc compiled\\)\n.* rounds in turn"
        )
        self.assertIn("compiled by clang-22, and not by this system's `cc`", output)
        (page,) = re.findall("^Report page +(.*)", output, re.M)
        self.assertIn(b"% less time than the plain build", self.read(page))
        plain, optimized = self.sh("cksum < ../plain; cksum < app").splitlines()
        runs = self.read("runs").decode().splitlines()
        order = "".join({plain: "A", optimized: "B"}[run] for run in runs)
        self.assertRegex(order, "^A+B+(ABBA){5,}$", "the rehearsals, and then the rounds")
        self.assertEqual(self.read("copy"), self.read("app"))

    def test_one_slower_workload_fails_and_leaves_the_plain_program(self):
        build = "make -f one-step"
        self.write("one-step", "app: main.c steps.c\n\t$(CC) -O2 $^ -o $@\n")
        output = self.measure(FASTER, SLOWER, build=build, status=1)
        self.assertRegex(output, "(?s)% less time.*% more time.*the plain build's are in place")
        self.assertIn(f"`{SLOWER}` got slower, so default.prof is left as it was", output)
        self.measure(FASTER, build=build)

    def test_side_by_side_each_build_sees_its_own_programs(self):
        if self.sh("unshare -rm true 2> /dev/null || echo refused"):
            self.skipTest("this system allows no mount namespace")
        slower = workload("./app 300000", "./app 900000")
        script = f"echo start >> runs; {slower}; echo end >> runs"
        output = self.measure(script, more="--side-by-side", status=1)
        self.assertRegex(output, "% more time .*\n.* of CPU time, .* rounds side by side")
        self.assertIn(b"start\nstart\n", self.read("runs"))

    def test_a_workload_that_waits_is_judged_by_the_elapsed_time(self):
        script = workload("./app 5000", "sleep 0.2")
        output = self.measure(script, more="--side-by-side", status=1)
        self.assertRegex(output, "% more time .*\n.* of elapsed time, .* rounds in turn")

    def test_an_installed_copy_is_exchanged_too(self):
        script = FASTER.replace("./app", "../installed").replace(
            "app ../plain", "../installed ../plain"
        )
        self.measure(script, build="make && cp app ../installed")
        self.assertEqual(self.read("../installed"), self.read("app"))

    def test_a_workload_that_runs_none_of_the_programs_gets_no_verdict(self):
        self.assertIn("runs none of the programs", self.measure("../plain 10000", status=2))

    def test_the_programs_keep_their_owner_mode_and_links(self):
        build = "make && ln -f app alias && { chown 65534 app 2> /dev/null; chmod 4750 app; }"
        describe = "stat -c '%u %a %h' app; test app -ef alias"
        expected = self.sh(f"({build}) > /dev/null; {describe}; rm app alias")
        self.measure(FASTER, build=build)
        self.assertEqual(self.sh(describe), expected)

    def test_every_run_gets_the_input_or_there_is_no_verdict(self):
        self.write("input", "skipped\n300000\n")
        train = "read limit && ./app $limit"
        output = self.measure(more="--measure < <(echo 300000)", train=train, status=2)
        self.assertIn("no verdict on the training: it reads standard input", output)

        script = shlex.quote(f"read limit && test $limit = 300000 && {FASTER}")
        options = f"--build make --train {shlex.quote(train)} --measure {script}"
        output = self.sh(f"{{ read skipped; sprofile optimize {options}; }} < input")
        self.assertIn("% less time", output)
