"""A server is started, put under load and stopped, for the training and for `--measure`."""

import sys

from harness import UserTest

OPTIMIZE = "sprofile optimize --build 'cc -O2 server.c -o server'"
CLIENT = f"{sys.executable} -S client.py"
TRAINING = f"--train 'touch slow; {CLIENT}; {CLIENT}; rm slow'"


class Servers(UserTest):
    def setUp(self):
        super().setUp()
        self.enter("server", template="server")

    def assert_stopped(self):
        self.assertIn("refused", self.sh(CLIENT, status=1))

    def test_a_server_is_judged_by_its_own_cpu_time(self):
        """The load on the optimized one takes longer, but gives it far less to do."""
        load = (
            f"if sprofile inspect server; then sleep 0.3; else touch slow; fi; {CLIENT}; rm -f slow"
        )
        output = self.sh(f"{OPTIMIZE} --serve './server socket' {TRAINING} --measure '{load}'")
        self.assert_ran(Plain=1)
        self.assertRegex(output, "% less time .*\n.* of the server's CPU time")
        self.assert_stopped()

    def test_a_daemon_with_commands_that_wait_for_it_and_stop_it(self):
        controls = f"--ready '{CLIENT}' --stop 'kill $(cat pid); touch stopped'"
        start = "setsid ./server socket & echo $! > pid"
        self.sh(f"{OPTIMIZE} --serve '{start}' {controls} {TRAINING}; test -e stopped")
        self.assert_optimized("server", "default.prof")
        self.assert_stopped()

    def test_a_failure_is_named_and_leaves_no_server(self):
        output = self.sh(f"{OPTIMIZE} --serve true {TRAINING}", status=2)
        self.assertIn("the server ended before it was ready", output)
        self.sh(f"{OPTIMIZE} --serve './server socket daemon' --train false", status=2)
        self.assert_stopped()

    def test_a_daemon_that_a_training_leaves_is_not_waited_for(self):
        start = "setsid ./server socket > /dev/null 2>&1 & echo $! > pid"
        self.addCleanup(self.sh, "kill $(cat pid)")
        training = f"--train '{start}; until {CLIENT}; do sleep 0.1; done' {TRAINING}"
        # As in a job that a script starts in the background, Ctrl-C is ignored.
        self.sh(f"trap '' INT; {OPTIMIZE} {training}")
        self.assert_ran(Plain=1)
        self.sh(CLIENT)
