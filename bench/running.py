"""Runs each measured step in a process of its own, so that its time and memory are its alone."""

import argparse
import csv
import json
import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from itertools import islice
from multiprocessing import get_context
from pathlib import Path
from typing import Any, NamedTuple

_MB_A_UNIT = (1 if sys.platform == "darwin" else 1024) / 1e6


class Cost(NamedTuple):
    seconds: float
    peak_mb: float


def parser_for(description: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--peer", type=Path, default=Path(__file__).with_name("splink_match.py"), help="the Splink script"
    )
    return parser


def records_of(path: Path, count: int) -> list[dict[str, str]]:
    with path.open(newline="", encoding="utf-8") as file:
        return list(islice(csv.DictReader(file), count))


def seconds_of(work: Callable[..., Any], *arguments: Any, **options: Any) -> float:
    start = time.perf_counter()
    work(*arguments, **options)
    return time.perf_counter() - start


def peak_mb() -> float:
    """Of this process, with the pages of mapped files that it has touched."""
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _MB_A_UNIT


def in_new_process(work: Callable[..., Any], *arguments: Any) -> Any:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def run_fastid(*arguments: Any) -> Cost:
    """A whole command, from starting Python to its exit."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, "-m", "fastid", *map(str, arguments), "--quiet"])
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, process.args)
    return Cost(time.perf_counter() - start, usage.ru_maxrss * _MB_A_UNIT)


def run_splink(peer: Path, setup: str, task: Path, out: Path, *options: str) -> dict[str, float]:
    command = [sys.executable, peer, setup, task, out, *options]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout.splitlines()[-1])


def scores_of(results: Path, task: Path) -> dict[str, float]:
    """Where the registry groups its records, any record of the right person counts."""
    command = [sys.executable, "-m", "fastid", "evaluate", results, task / "truth.csv", "--json"]
    if "entity" in records_of(task / "registry.csv", 1)[0]:
        command += ["--people", task / "registry.csv"]
    return json.loads(subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout)


def show(figures: dict[str, Any]) -> None:
    print(json.dumps(json.loads(json.dumps(figures), parse_float=lambda text: float(f"{float(text):.4g}"))))
    sys.stdout.flush()
