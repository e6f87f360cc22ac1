import os
import subprocess
import sys
from pathlib import Path

import pytest

from fastid_ext import cpu

VARIANTS = ["portable", "avx2", "avx512"]


def start_with(variant):
    return subprocess.run(
        [sys.executable, "-c", "from fastid_ext import cpu; print(cpu.current())"],
        env=os.environ | {"FASTID_CPU": variant},
        capture_output=True,
        text=True,
    )


def test_every_available_variant_can_be_chosen():
    before = cpu.current()
    assert cpu.available() in (VARIANTS[:1], VARIANTS[:2], VARIANTS)
    try:
        for name in cpu.available():
            cpu.use(name)
            assert cpu.current() == name
    finally:
        cpu.use(before)


def test_a_variant_that_cannot_run_is_refused_and_changes_nothing():
    before = cpu.current()
    for name in {"sse9", *VARIANTS} - set(cpu.available()):
        with pytest.raises(ValueError, match=f"'{name}'.*Use one of: portable"):
            cpu.use(name)
    assert cpu.current() == before


def test_the_default_is_the_best_variant():
    assert start_with("").stdout.strip() == cpu.available()[-1]


def test_the_environment_overrides_the_default():
    assert start_with("portable").stdout.strip() == "portable"
    assert "FASTID_CPU is 'sse9'" in start_with("sse9").stderr


@pytest.mark.skipif(not Path("/proc/cpuinfo").exists(), reason="needs Linux's list of processor flags")
def test_no_variant_is_offered_without_its_instructions():
    flags = set(Path("/proc/cpuinfo").read_text().split())
    needs = {
        "portable": set(),
        "avx2": {"avx2", "bmi1", "bmi2", "popcnt"},
        "avx512": {"avx512f", "avx512bw", "avx512vl", "avx512dq", "avx512_vpopcntdq"},
    }
    for name in cpu.available():
        assert needs[name] <= flags
