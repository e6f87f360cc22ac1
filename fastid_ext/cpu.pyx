"""Chooses the vector instructions that kernels use: the best available, or FASTID_CPU."""

import os

cdef extern from "cpu.h":
    int fastid_best_cpu_level()

cdef tuple NAMES = ("portable", "avx2", "avx512")
cdef int level = fastid_best_cpu_level()


cdef int cpu_level() noexcept nogil:
    return level


def available():
    """The variants that can run here, slowest first."""
    return list(NAMES[: fastid_best_cpu_level() + 1])


def current():
    """The variant in use."""
    return NAMES[level]


def use(name):
    """Make every kernel in this process use the variant `name`. Answers do not change."""
    choose(name, "The CPU variant")


cdef choose(name, str source):
    global level
    if name not in available():
        problem = "this processor or build cannot run" if name in NAMES else "is not a known variant"
        raise ValueError(f"{source} is {name!r}, which {problem}. Use one of: {', '.join(available())}.")
    level = NAMES.index(name)


if os.environ.get("FASTID_CPU"):
    choose(os.environ["FASTID_CPU"], "The environment variable FASTID_CPU")
