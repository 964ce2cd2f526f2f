"""Builds from a clone, as the manual says, and uses the results once the clone is gone."""

import re
import shutil

from harness import UserTest, recipe

from tools.toolchain import ROOT, TARGET


class FromClone(UserTest):
    def publish(self):
        """Make a repository of the working tree, so that uncommitted changes are tested too."""
        self.folder = self.home / "origin"
        # `git add` leaves out the rest of what is ignored.
        bulky = shutil.ignore_patterns(".git", ".*_cache", "target", "node_modules")
        shutil.copytree(ROOT, self.folder, ignore=bulky)
        git = "git -c user.name=test -c user.email=test@localhost -c commit.gpgSign=false"
        self.sh(f"git init; git add .; {git} commit --no-verify --message=Test")
        self.env["URL"] = self.folder.as_uri()

    def reuse_release_build(self):
        """Cargo takes the copy for up to date, because the sources are made older than it.

        `cargo install`, and the first use of what it installs, still compile the clone's source.
        """
        self.sh("find . -exec touch --no-dereference --date=2000-01-01 {} +")
        for built in [TARGET / "release", *TARGET.glob("llvm-*/release")]:
            shutil.copytree(built, self.folder / "target" / built.relative_to(TARGET))

    def build_everything(self):
        self.sh("git clone \"$URL\" '../my clone'")
        self.folder = self.home / "my clone"
        self.reuse_release_build()
        # Only the installation moves: rustup and cargo keep their home.
        self.sh(recipe("From source")["sh"].replace("$HOME", str(self.home)))
        self.follow("Packages")
        self.sh("mv build/*.deb ../sprof.deb; mv build/*.tar.gz ../sprof.tar.gz")
        self.env["CARGO_INSTALL_ROOT"] = str(self.home / "cargo")
        # The clone's target folder has the dependencies built already.
        self.sh('export CARGO_TARGET_DIR="$PWD/target"\n' + recipe("With cargo install")["sh"])
        self.folder = self.home
        self.sh("rm -rf origin 'my clone' prefix")

    def check_optimizes(self, prefix):
        self.use(self.home / prefix)
        self.enter(f"project for {prefix.partition('/')[0]}")
        self.env["CMAKE_PREFIX_PATH"] = str(self.prefix)
        self.follow("CMake")
        self.assert_ran(Plain=2)
        self.assertIn(str(self.plugin), self.read("build/CMakeFiles/app.dir/flags.make").decode())
        self.assertTrue(self.is_hot("build/CMakeFiles/app.dir/steps.c.o"))
        self.assert_works("build/app")

    def check_both_commands(self, prefix):
        self.use(self.home / prefix)
        name = prefix.partition("/")[0]
        self.enter(f"program for {name}")
        self.sh("sprofile optimize --build 'cc -O2 main.c steps.c' --train './a.out 3000000'")
        self.assert_ran(Plain=2)
        self.require_rustc()
        self.enter(f"workspace for {name}", template="workspace")
        self.sh("cargo sprof optimize --fail-under 50 -- 8000000")

    def test_installation_packages_and_cargo_install(self):
        self.publish()
        self.build_everything()
        self.sh("dpkg-deb --extract sprof.deb deb")
        self.sh("mkdir 'tar ball'; tar -xf sprof.tar.gz -C 'tar ball' --strip-components=1")

        depends = re.findall(r"(?:^|, )([^ ,\n]+)", self.sh("dpkg-deb --field sprof.deb Depends"))
        self.assertLessEqual({"clang-22", "lld-22", "libc6", "libstdc++6"}, set(depends))
        self.assertNotRegex(self.sh("llvm-readelf -d .local/lib/libsprof.so"), "LLVM|R(UN)?PATH")
        quickly = "CARGO_PROFILE_RELEASE_OPT_LEVEL=0 CARGO_PROFILE_RELEASE_LTO=off"
        self.assertIn("first use", self.sh(f"{quickly} cargo/bin/sprofile doctor"))

        for prefix in ".local", "deb/usr", "tar ball":
            with self.subTest(prefix):
                self.check_optimizes(prefix)
        for prefix in "deb/usr", "cargo":
            with self.subTest(f"both commands of {prefix}"):
                self.check_both_commands(prefix)
