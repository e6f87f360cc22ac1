"""Runs the guide to scaling out as it is written, but for the port."""

import re
import shlex
import socket
import subprocess
import sys
from contextlib import ExitStack

from distributed import Client

from tests.command import ROOT, run_page


def test_the_guide_works_as_written(desk, monkeypatch):
    with socket.create_server(("127.0.0.1", 0)) as spare:
        port = str(spare.getsockname()[1])
    page = (ROOT / "docs" / "cluster.md").read_text("utf-8").replace("8786", port)
    with ExitStack() as stack:
        for line in re.findall(r"^dask .*", page, re.MULTILINE):
            process = subprocess.Popen([sys.executable, "-m", *shlex.split(line)], stderr=subprocess.DEVNULL)
            stack.callback(process.wait, 60)
            stack.callback(process.terminate)
        with Client(f"tcp://127.0.0.1:{port}", timeout=60, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=60)
        assert run_page(page, monkeypatch) == 3
