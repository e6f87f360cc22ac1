"""The service over loopback: /identify beside an empty route, then while writes go on, and its memory.

    python -m bench.service TASK [--model MODEL]

TASK is a folder from bench.make_people. The empty route is /health. The clients run in this process.
"""

import argparse
import asyncio
import json
import os
import re
import secrets
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import count, cycle, islice
from pathlib import Path
from urllib.request import ProxyHandler, Request, build_opener

import numpy as np

from bench.running import records_of, run_fastid, show

MOST_SECONDS = 600  # for one phase
TOKEN = secrets.token_hex(24)


def request(path: str, body: object = None) -> bytes:
    if body is None:
        return f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode()
    text = json.dumps(body)
    head = f"Host: localhost\r\nContent-Type: application/json\r\nContent-Length: {len(text)}"
    head += f"\r\nAuthorization: Bearer {TOKEN}"
    return f"POST {path} HTTP/1.1\r\n{head}\r\n\r\n{text}".encode()


async def load(port: int, requests: Iterator[bytes], n_clients: int) -> dict[str, float]:
    """Each client sends its next request when it has the last answer."""
    times: list[float] = []

    async def client() -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for each in requests:
            sent = time.perf_counter()
            writer.write(each)
            head = await reader.readuntil(b"\r\n\r\n")
            body = await reader.readexactly(int(head.partition(b"content-length: ")[2].split()[0]))
            times.append(time.perf_counter() - sent)
            if not head.startswith(b"HTTP/1.1 200"):
                raise RuntimeError(body.decode())
        writer.close()

    start = time.perf_counter()
    await asyncio.wait_for(asyncio.gather(*(client() for _ in range(n_clients))), MOST_SECONDS)
    median, p99 = np.percentile(times, [50, 99]) * 1000
    return {"a_second": len(times) / (time.perf_counter() - start), "median_ms": median, "p99_ms": p99}


def gauges(port: int) -> dict[str, float]:
    """Memory includes the pages of the index that have been read. It and the handles need Linux."""
    asked = Request(f"http://127.0.0.1:{port}/metrics", headers={"Authorization": f"Bearer {TOKEN}"})
    with build_opener(ProxyHandler({})).open(asked) as response:
        found = dict(re.findall(r"^(\w+) (\S+)$", response.read().decode(), re.MULTILINE))
    return {
        "memory_mb": float(found.get("process_resident_memory_bytes", "nan")) / 1e6,
        "handles": float(found.get("process_open_fds", "nan")),
        "commits": float(found["fastid_commits_total"]),
    }


async def measure(port: int, queries: list[dict[str, str]], args: argparse.Namespace) -> None:
    lookups, empty = [request("/identify", {"record": query}) for query in queries], [request("/health")]

    async def ask(requests: list[bytes], n_requests: int, n_clients: int) -> dict[str, float]:
        return await load(port, islice(cycle(requests), n_requests), n_clients)

    await ask(lookups, len(lookups), 1)
    for n_clients in (1, args.clients):
        bare, full = await ask(empty, args.n, n_clients), await ask(lookups, args.n, n_clients)
        ratio = full["a_second"] / bare["a_second"]
        show({"clients": n_clients, "empty": bare, "identify": full, "ratio": ratio})
    for step in range(1, 5):
        await ask(lookups, args.soak // 4, args.clients)
        show({"requests": step * (args.soak // 4), **gauges(port)})

    reading, numbers = asyncio.create_task(ask(lookups, args.n, 1)), count()

    def writes() -> Iterator[bytes]:
        for query in queries:
            if not reading.done():
                yield request("/resolve", {"record": query | {"id": next(numbers)}, "source": "bench"})

    written = await load(port, writes(), args.clients)
    overlapped = reading.done()
    show({"identify": await reading, "while_resolving": written, "throughout": overlapped})
    show({"written": next(numbers), **gauges(port)})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("task", type=Path)
    parser.add_argument("--model", type=Path, help="a saved model, in place of training")
    parser.add_argument("-n", type=int, default=10_000, help="requests in each timing")
    parser.add_argument("--soak", type=int, default=100_000, help="requests over which memory is watched")
    parser.add_argument("--clients", type=int, default=8)
    args = parser.parse_args()
    learning = ["--model", args.model] if args.model else ["--train", args.task / "train.csv"]
    with tempfile.TemporaryDirectory() as scratch:
        run_fastid("build", args.task / "registry.csv", *learning, "-o", folder := Path(scratch, "index"))
        words = [sys.executable, "-m", "fastid", "serve", folder, "--port", "0", "--writable"]
        environment = os.environ | {"FASTID_WRITE_TOKEN": TOKEN}
        with subprocess.Popen(words, stderr=subprocess.PIPE, text=True, env=environment) as server:
            try:
                port = next(
                    int(found[1]) for line in server.stderr if (found := re.search(r"\.1:(\d+)", line))
                )
                asyncio.run(measure(port, records_of(args.task / "queries.csv", 20_000), args))
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
