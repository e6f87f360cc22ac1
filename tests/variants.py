"""Chooses a variant of the kernels for a while. Most tests want the fixture `cpu_variant`."""

from contextlib import contextmanager

from fastid_ext import cpu


@contextmanager
def on_cpu(variant):
    before = cpu.current()
    cpu.use(variant)
    try:
        yield
    finally:
        cpu.use(before)
