"""How the service starts, lasts and ends."""

import json
import socket
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest
import requests

import fastid
from fastid.service.server import MOST_IDLE_SECONDS
from tests.command import run
from tests.resolve.kit import ANN
from tests.service.kit import serving


def test_a_port_in_use_is_an_error(reader, unchanged):
    assert "--port" in run("serve", unchanged, "--port", reader.url.rpartition(":")[2], status=1).stderr


def test_killed_under_writes_it_has_lost_nothing_that_it_acknowledged(make_folder, sample):
    folder, acknowledged, enough = make_folder(), [], threading.Event()

    def write(record):
        if service.process.poll() is None:
            with suppress(requests.RequestException):
                acknowledged.append(service.post("/resolve", {"record": record, "source": "new"})["id"])
        if len(acknowledged) >= 40:
            enough.set()

    records = sample["queries"].slice(0, 300).to_pylist()
    with serving(folder, "--writable") as service, ThreadPoolExecutor(8) as pool:
        writes = pool.map(write, records)
        enough.wait(120)
        service.process.kill()
        list(writes)
    index = fastid.Index.open(folder)
    index.check()
    assert 40 <= len(acknowledged) < len(records)
    assert set(acknowledged) <= set(index.export()["id"].to_pylist())


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no SIGTERM to catch")
def test_sigterm_finishes_the_request_in_hand(make_folder):
    folder, body = make_folder(), json.dumps({"record": ANN | {"id": "late"}}).encode()
    with serving(folder, "--writable", "--no-token") as service:
        address = service.address
        with socket.create_connection(address, 60) as idle, socket.create_connection(address, 60) as busy:
            busy.sendall(
                b"POST /resolve HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
                b"Expect: 100-continue\r\nContent-Length: %d\r\n\r\n" % len(body)
            )
            assert busy.recv(100).startswith(b"HTTP/1.1 100")
            service.process.terminate()
            assert idle.recv(1) == b""  # It has begun to shut down.
            busy.sendall(body)
            assert busy.recv(100).startswith(b"HTTP/1.1 200")
        assert service.process.wait(60) == 0
    assert fastid.Index.open(folder).person("late").values["last_name"] == ANN["last_name"]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no limit on handles to set")
def test_idle_connections_make_way_and_are_closed(unchanged):
    import resource

    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))

    with serving(unchanged, before=limit) as service, ExitStack() as stack:
        said, start = service.log.read_text(), time.monotonic()
        idle = [stack.enter_context(socket.create_connection(service.address, 60)) for _ in range(300)]
        idle[-1].sendall(b"GET /health HTTP/1.1\r\nHost: local")
        assert service.get("/health")["status"] == "ok" and service.get("/records/r1")["id"] == "r1"
        assert all(connection.recv(1) == b"" for connection in idle)
        assert time.monotonic() - start >= MOST_IDLE_SECONDS  # Once there was room, the rest had their time.
        assert service.log.read_text() == said
