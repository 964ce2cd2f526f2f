"""Under sprof a build runs the tools that it names, and only compiles for Linux get flags."""

import os
import re

from harness import MAKEFILE, OPTIMIZING, PROFILING, UserTest

BOTH = PROFILING, OPTIMIZING
LIMBS = range(14)
ALL_REGISTERS = f"""long wide(const long *limbs) {{
  long sum = 0;
  __asm__("" : "+&r"(sum) : {", ".join(f'"r"(limbs[{it}])' for it in LIMBS)});
  return sum;
}}"""


class Wrapping(UserTest):
    def setUp(self):
        super().setUp()
        self.write("Makefile", MAKEFILE)

    def script(self, name, text):
        self.write(name, f"#!/bin/sh\n{text}\n")
        (self.folder / name).chmod(0o755)

    def test_inline_assembly_may_use_every_register(self):
        self.write("wide.c", ALL_REGISTERS)
        self.sh(f"{PROFILING} cc -O2 -c wide.c")
        self.assertIn(b".pseudo_probe", self.read("wide.o"))

    def test_a_source_for_another_assembler_is_built_without_probes_and_named(self):
        self.write("Makefile", f"{MAKEFILE}main.o: CFLAGS += -fno-integrated-as\n")
        self.assertRegex(self.sh(f"{PROFILING} make"), "get no profile:\n  main.c\n")
        self.assertIn(b".pseudo_probe", self.read("steps.o"))
        self.sh(f"{OPTIMIZING} make")
        self.assert_optimized("app")

    def test_an_object_for_another_machine_is_the_plain_one(self):
        command = "clang-22 -O2 -target bpf -c steps.c -o filter.o"
        self.sh(command)
        plain = self.read("filter.o")
        for goal in BOTH:
            self.sh(f"{goal} sh -c 'make && {command}'")
            self.assertEqual(self.read("filter.o"), plain)
        self.assert_ran(Plain=2)

    def test_a_cross_build_for_linux_is_optimized(self):
        self.sh(f"{OPTIMIZING} make; mv steps.o host.o")
        output = self.sh(f"{OPTIMIZING} clang-22 -O2 --target=aarch64-linux-musl -c steps.c")
        self.assertRegex(output, r"49\.\d% of the profile's counts")
        self.assertIn("AArch64", self.sh("llvm-readelf -h steps.o"))
        self.assert_optimized("steps.o")

    def test_every_source_that_clang_takes_for_c_or_cxx_gets_flags(self):
        extensions = "c i C cc CC cp cpp CPP cxx CXX c++ C++ ii cppm ccm cxxm c++m"
        for number, extension in enumerate(extensions.split()):
            module = f"export module m{number};" if extension.endswith("m") else ""
            self.write(f"unit{number}.{extension}", f"{module} int f(void) {{ return 1; }}")
        loop = "for unit in unit*; do case $unit in *m) std=-std=c++20;; *) std=;; esac"
        self.sh(f"{PROFILING} '{loop}; cc -O2 $std -c $unit -o $unit.o; done'")
        found = self.sh("sprofile inspect unit*.o", status=1)
        self.assertEqual(found.count(": built for profiling"), len(extensions.split()))

    def test_a_module_that_is_compiled_in_two_steps(self):
        self.write("unit.cppm", 'export module unit;\nextern "C" int steps(int n) { return n; }\n')
        self.write("app.prof", "steps:9000:9000\n 0: 9000\n")
        self.write("Makefile", "unit.o: unit.pcm\n\t$(CXX) -O2 -c $<\n")
        self.sh("clang++-22 -O2 -std=c++20 --precompile unit.cppm")
        self.sh(f"{PROFILING} make")
        self.assertIn(b".pseudo_probe", self.read("unit.o"))
        self.sh(f"{OPTIMIZING} make")
        self.assertTrue(self.is_hot("unit.o"))

    def test_a_builds_own_instrumented_profile_gives_way(self):
        self.script(
            "build",
            "cc -O2 -fprofile-generate=. main.c steps.c -o counting && ./counting &&\n"
            "llvm-profdata-22 merge *.profraw -o own &&\n"
            "cc -O2 -fprofile-use=own main.c steps.c -o app",
        )
        self.sh(f"{PROFILING} ./build")
        self.assertIn(b".pseudo_probe", self.read("app"))
        self.assertIn("-fprofile-use, was left out", self.sh(f"{OPTIMIZING} ./build"))
        self.assert_ran(Plain=2)
        self.assertEqual(self.stamps("counting"), {"plain"})

    def test_only_a_build_that_does_not_optimize_is_told_so(self):
        self.script("clang", 'exec clang-22 -O2 "$@"')
        self.assertNotIn("warning", self.sh(f"{PROFILING} ./clang -c steps.c"))
        self.assertIn("nothing was optimized", self.sh(f"{PROFILING} clang-22 -c steps.c"))

    def test_symbols_stay_however_the_link_drops_them(self):
        self.write("linker.rsp", "-s\n")
        self.write("local.c", "static __attribute__((used)) void local(void) {}\n")
        for option in "-Wl,-x", "-Wl,@linker.rsp", "-Xlinker --strip-all":
            self.sh(f"{PROFILING} cc -O2 {option} main.c steps.c local.c -o app")
            self.assertRegex(self.sh("llvm-nm app"), r" t \w*local")

    def test_strip_spares_only_what_is_built_for_profiling(self):
        self.sh("gcc -g -shared -fpic steps.c -o ../vendor.so")
        self.script("comment-strip", "echo generated")
        self.script("strip", "echo own")
        steps = "make; cp ../vendor.so .; strip app vendor.so; ./comment-strip app; ./strip app"
        self.assertIn("generated\nown\n", self.sh(f"{PROFILING} '{steps}; strip app -o copy'"))
        self.assertIn(b".symtab", self.read("app"))
        self.assertEqual(self.read("copy"), self.read("app"))
        self.assertNotIn(b".symtab", self.read("vendor.so"))

    def test_a_missing_tool_is_missing(self):
        self.assertIn("status 127", self.sh(f"{PROFILING} 'make; env clang-3; echo status $?'"))

    def test_a_sanitized_tool_runs(self):
        runtime = "$(dirname $(cc -print-file-name=libclang_rt.asan-x86_64.so))"
        flags = f"-fsanitize=address -shared-libasan -Wl,-rpath,{runtime}"
        self.env["ASAN_OPTIONS"] = "detect_leaks=0"
        self.sh(f"{OPTIMIZING} 'cc -O2 {flags} main.c steps.c -o app && ./app'")
        self.assert_ran(Plain=2)

    def test_a_build_may_clear_the_environment_or_preload_its_own_library(self):
        self.sh("clang-22 -shared -xc /dev/null -o ../own.so")
        for prefix in (
            "env -i PATH=/usr/bin",
            "env -u LD_PRELOAD",
            f"env LD_PRELOAD={self.home}/own.so",
        ):
            with self.subTest(prefix):
                self.sh(f"make clean; {OPTIMIZING} {prefix} make")
                self.assert_optimized("app")

    def test_a_build_may_drop_its_privileges(self):
        if os.geteuid() == 0:
            self.sh("chmod 777 .; mkdir -m 700 ../cache; chmod 600 app.prof")
            as_nobody = "setpriv --reuid 65534 --regid 65534 --clear-groups env -u SPROF_LOG"
            self.assertNotIn("ld.so", self.sh(f"{OPTIMIZING} {as_nobody} make"))
            self.assert_optimized("app")

    def test_the_way_in_without_preloading(self):
        self.write("CMakeLists.txt", "project(app C)\nadd_executable(app main.c steps.c)")
        build = 'test -z "$LD_PRELOAD" && cmake -B b -DCMAKE_BUILD_TYPE=Release && make -C b all'
        output = self.sh(
            f"sprofile build --wrap-by path --profile app.prof '{build} && make CC=cc'"
        )
        self.assert_ran(Plain=4)
        self.assertEqual(re.findall("warning: .*", output), [])
        self.assert_optimized("app b/app")
        self.sh("make -C b clean all")
        self.assertEqual(self.stamps("b/app"), {"plain"})
