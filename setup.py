"""Builds every kernel in fastid_ext/.

FASTID_CHECKED=1 turns Cython's bounds checks back on. FASTID_ABI3=1 makes one wheel for every Python.
"""

import os
import sys
import sysconfig
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup

CHECKED = os.environ.get("FASTID_CHECKED") == "1"
ABI3 = os.environ.get("FASTID_ABI3") == "1"
SPEED = ["-O1", "-g"] if CHECKED else ["-O3", "-g0"]
# Contraction into fused multiply-adds would make distances differ between processors.
FLAGS = ["/O2"] if sys.platform == "win32" else [*SPEED, "-ffp-contract=off"]
if sysconfig.get_platform() == "linux-x86_64":
    FLAGS.append("-mpopcnt")  # Every processor that pyarrow's wheels run on has it.
DIRECTIVES = {
    "language_level": 3,
    "boundscheck": CHECKED,
    "initializedcheck": CHECKED,
    "wraparound": False,
    "cdivision": True,
}
JOBS = min(os.cpu_count() or 1, 8)

KERNELS = Path("fastid_ext")
SHARED = "fastid_ext._memoryviews"  # Cython's own code, which would take longer to compile than most kernels.
extensions = [
    Extension(
        ".".join(source.with_suffix("").parts),
        [source.as_posix()],
        include_dirs=[KERNELS.name],
        depends=[header.as_posix() for header in sorted(KERNELS.rglob("*.h"))],
        extra_compile_args=FLAGS,
        define_macros=[("Py_LIMITED_API", "0x030B0000")] if ABI3 else [],
        py_limited_api=ABI3,
    )
    for source in [*sorted(KERNELS.rglob("*.pyx")), Path(*SHARED.split(".")).with_suffix(".c")]
]

if __name__ == "__main__":  # Cython's worker processes may import this file.
    setup(
        ext_modules=cythonize(
            extensions,
            compiler_directives=DIRECTIVES,
            build_dir="build/checked" if CHECKED else "build/cython",
            nthreads=JOBS,
            shared_utility_qualified_name=SHARED,
        ),
        options={"build_ext": {"parallel": JOBS}, "bdist_wheel": {"py_limited_api": "cp311"} if ABI3 else {}},
    )
