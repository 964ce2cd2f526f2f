"""Random walks through a project's life. Each is the same for the same seed.

`SPROF_WALKS=N` takes N walks with each build system, and `SPROF_FIRST_WALK` chooses the first seed.
"""

import os
import random
import shutil
import signal
import time

from harness import UserTest

STEPS = 12
FIRST = int(os.environ.get("SPROF_FIRST_WALK", "0"))
SEEDS = range(FIRST, FIRST + int(os.environ.get("SPROF_WALKS", "1")))
PROGRAMS = "app tool"

# Each step of a build, and the training, first calls `pause`. That stalls once, when it has been
# called as often as the file `countdown` says.
PAUSE = """\
#!/bin/sh
test -e countdown || exit 0
echo $(($(cat countdown) - 1)) > countdown
test $(cat countdown) -ge 0 || { rm countdown; touch waiting; sleep 200; }
"""
MAKEFILE = """\
all: app tool
%.o: %.c
\t./pause && $(CC) -O2 -c $< -o $@
libsteps.a: steps.o
\t./pause && rm -f $@ && ar rc $@ $^
app: main.o libsteps.a
\t./pause && $(CC) $^ -o $@.new && mv $@.new $@
tool: main.c steps.c
\t./pause && $(CC) -O2 $^ -o $@
"""
NINJA = """\
rule compile
  command = ./pause && cc -O2 -c $in -o $out
  restat = 1
rule archive
  command = ./pause && rm -f $out && ar rc $out $in
rule link
  command = ./pause && cc -O2 $in -o $out
build main.o: compile main.c
build steps.o: compile steps.c
build libsteps.a: archive steps.o
build app: link main.o libsteps.a
build tool: link main.c steps.c
"""


class RandomWalks(UserTest):
    def test_make(self):
        self.walk_all("make", "Makefile", MAKEFILE)

    def test_ninja(self):
        self.walk_all("ninja -j1", "build.ninja", NINJA)

    def walk_all(self, tool, name, rules):
        for seed in SEEDS:
            with self.subTest(seed=seed):
                self.enter(f"walk-{seed}")
                self.write(name, rules)
                self.write("pause", PAUSE)
                self.sh("chmod +x pause")
                self.tool, self.dice = tool, random.Random(f"{tool} {seed}")
                self.owned = {it.name: self.describe(it.name) for it in self.folder.iterdir()}
                self.walk()

    def walk(self):
        steps = [self.build_plainly, self.edit, self.keep_release, self.renew_profile]
        steps += [self.lose_cache, self.build_for_profiling, self.build, self.optimize]
        steps += [self.build, self.cut_short, self.cut_short]
        taken = []
        for step in [*self.dice.choices(steps, k=STEPS), self.build]:
            taken.append(step.__name__)
            try:
                step()
                self.assertEqual({it: self.describe(it) for it in self.owned}, self.owned)
            except (AssertionError, OSError) as error:
                error.add_note(f"after {', '.join(taken)}")
                raise

    def describe(self, name):
        """Return all that must stay as it is about a file of the user's."""
        status = (self.folder / name).stat()
        return status.st_ino, status.st_mode, status.st_mtime_ns, hash(self.read(name))

    def append(self, name, text):
        self.write(name, self.read(name).decode() + text)
        self.owned[name] = self.describe(name)

    def commands(self):
        return {
            "profiling": f"sprofile build -- {self.tool}",
            "build": f"sprofile build --profile app.prof -- {self.tool}",
            "optimize": f"sprofile optimize --build '{self.tool}' --train './pause; ./app 300000'",
        }

    def build_plainly(self):
        self.sh(self.tool)

    def edit(self):
        # The edit has to be later than the last build by the clock that dates files.
        time.sleep(0.02)
        self.append(self.dice.choice(["main.c", "steps.c"]), "// edited\n")

    def keep_release(self):
        if (self.folder / "app").exists():
            name = f"release-{len(self.owned)}"
            self.sh(f"{self.dice.choice(['cp', 'ln'])} app {name}")
            self.owned[name] = self.describe(name)

    def renew_profile(self):
        self.append("app.prof", f"other{self.dice.randrange(10**9)}:1:1\n 1: 1\n")

    def lose_cache(self):
        shutil.rmtree(self.home / "cache", ignore_errors=True)

    def build_for_profiling(self):
        self.sh(self.commands()["profiling"])
        for program in PROGRAMS.split():
            self.assertEqual(self.stamps(program), {"profiling:probe"})

    def build(self):
        self.sh(self.commands()["build"])
        self.assert_optimized(PROGRAMS)
        self.assert_works("app")
        self.assertIn("up to date: ", self.sh(self.commands()["build"]))
        self.assertEqual(list(self.folder.glob(".sprof*")), [])

    def optimize(self):
        self.sh(self.commands()["optimize"])
        self.assert_optimized(PROGRAMS, "default.prof")

    def cut_short(self):
        """Signal a command at one of its steps, unless it has fewer."""
        self.write("countdown", str(self.dice.randrange(10)))
        sprofile = self.start(self.dice.choice(sorted(self.commands().values())))
        send = self.dice.choice([os.kill, os.killpg])
        number = self.dice.choice([signal.SIGINT, signal.SIGTERM, signal.SIGKILL, signal.SIGKILL])
        while not (self.folder / "waiting").exists() and sprofile.poll() is None:
            time.sleep(0.02)
        if sprofile.poll() is None:
            send(sprofile.pid, number)
        self.assertIn(sprofile.wait(timeout=100), (0, -number))
        self.await_recovery(sprofile.pid)
        self.sh("rm -f waiting countdown")
