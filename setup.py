"""Builds every kernel in fastid_ext/. FASTID_CHECKED=1 turns Cython's bounds checks back on."""

import os
import sys
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

CHECKED = os.environ.get("FASTID_CHECKED") == "1"
# Contraction into fused multiply-adds would make distances differ between processors.
FLAGS = ["/O2"] if sys.platform == "win32" else ["-O3", "-g0", "-ffp-contract=off"]
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": CHECKED,
    "initializedcheck": CHECKED,
    "wraparound": False,
    "cdivision": True,
}

KERNELS = Path("fastid_ext")
extensions = [
    Extension(
        f"fastid_ext.{source.stem}",
        [source.as_posix()],
        include_dirs=[KERNELS.name],
        depends=[header.as_posix() for header in sorted(KERNELS.glob("*.h"))],
        extra_compile_args=FLAGS,
    )
    for source in sorted(KERNELS.glob("*.pyx"))
]
setup(ext_modules=cythonize(extensions, compiler_directives=DIRECTIVES, build_dir="build/cython"))
