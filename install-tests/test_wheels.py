"""The manual's recipes for Python wheels. They take maturin and setuptools from PyPI."""

import functools
import sys

from harness import UserTest, recipe, scratch_folder

from tools.toolchain import run

MATURIN = """\
[build-system]
requires = ["maturin"]
build-backend = "maturin"

[tool.maturin]
bindings = "bin"
"""
SETUP = """\
from setuptools import Extension, setup
setup(name="steps", version="1", py_modules=[], ext_modules=[Extension("steps", ["steps.c"])])
"""
CALL_STEPS = """\
import ctypes, importlib.util
steps = ctypes.CDLL(importlib.util.find_spec("steps").origin).steps
for _ in range(400_000):
    steps(ctypes.c_ulong(9_780_657_630))
"""


@functools.cache
def environment():
    folder = scratch_folder()
    run([sys.executable, "-m", "venv", folder])
    run([folder / "bin/pip", "install", "maturin", "setuptools", "wheel"])
    return folder


class Wheels(UserTest):
    def setUp(self):
        super().setUp()
        self.env["PATH"] = f"{environment()}/bin:{self.env['PATH']}"
        # To pip, this variable means the opposite of what it says.
        self.env |= {"PIP_NO_BUILD_ISOLATION": "0", "PIP_NO_INDEX": "1"}

    def follow(self, heading):
        self.sh(recipe(heading, "docs/optimizing.md")["sh"])
        self.assertIn("sprof: annotating steps.c", self.log.read_text())
        self.sh("python -m zipfile -e dist/*.whl unpacked")
        self.assert_optimized("unpacked", "default.prof")

    def test_maturin(self):
        self.require_rustc()
        self.enter("mixed", template="mixed")
        self.write("pyproject.toml", MATURIN)
        self.write("train.py", "import subprocess\nsubprocess.run(['mixed', '400000'], check=True)")
        self.follow("A wheel by maturin")

    def test_setuptools_from_an_sdist(self):
        self.write("setup.py", SETUP)
        self.write("train.py", CALL_STEPS)
        self.sh("python setup.py sdist -d .; rm -r *.c setup.py *.egg-info")
        self.follow("A wheel by setuptools")
