"""The command as a process: pipes, signals and a terminal."""

import csv
import io
import os
import signal
import stat
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest

from fastid.tables import write_table
from tests.command import COMMAND, run

pytestmark = [pytest.mark.usefixtures("desk"), pytest.mark.skipif(os.name != "posix", reason="POSIX only")]

MATCH = [*COMMAND, "match", "registry.csv", "queries.csv", "--model", "model"]


def test_a_closed_pipe_is_quiet():
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([*MATCH, "-q"], stdout=writer, stderr=subprocess.PIPE, timeout=120)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM"])
def test_a_signal_leaves_no_file_behind(name):
    scratch = Path("scratch").resolve()
    scratch.mkdir()
    before = set(os.listdir())
    with subprocess.Popen(
        [*COMMAND, "match", "registry.csv", "-", "-o", "out.xlsx", "--review", "review.csv"],
        stdin=subprocess.PIPE,
        stderr=subprocess.PIPE,
        env={**os.environ, "TMPDIR": str(scratch)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # A background job ignores it.
    ) as process:
        process.stdin.write(Path("queries.csv").read_bytes() * 40)  # more than a pipe holds
        process.stdin.flush()
        assert {stat.S_IMODE(folder.stat().st_mode) for folder in scratch.iterdir()} == {0o700}
        assert set(os.listdir()) > before
        process.send_signal(getattr(signal, name))
        process.stdin.close()
        assert process.wait(120) == 128 + getattr(signal, name)
        assert b"Traceback" not in process.stderr.read()
    assert set(os.listdir()) == before and not os.listdir(scratch)


def test_a_terminal_gets_progress_and_its_cursor_back():
    import pty

    screen, terminal = pty.openpty()
    shown = b""
    with subprocess.Popen([*MATCH, "-o", "out.csv"], stderr=terminal, env={**os.environ, "TERM": "xterm"}):
        os.close(terminal)
        with suppress(OSError):
            while more := os.read(screen, 4096):
                shown += more
    os.close(screen)
    assert b"Matching" in shown and b"400 queries" in shown
    assert shown.rindex(b"\x1b[?25h") > shown.rindex(b"\x1b[?25l")


def test_a_pipe_is_learned_from_and_matched_with_options_of_its_own(desk, sample):
    """Only the first queries are learned from, so the rest of the pipe is read later."""
    text, queries = io.StringIO(), sample["queries"]
    write_table(sample["registry"].slice(0, 400), "registry.csv")
    rows = [["Visitors"], queries.column_names, *(row.values() for row in queries.to_pylist())]
    csv.writer(text, delimiter="~").writerows(rows)
    script = "import fastid.cli, fastid.training.inputs as i; i.LEARNING_QUERIES = 200; fastid.cli.main()"
    own = ["--separator", "queries:~", "--encoding", "queries:utf-16-be", "--header-row", "queries:2"]
    piped = subprocess.run(
        [sys.executable, "-c", script, "match", "registry.csv", "-", "--trees=0", "--save-model=new", *own],
        input=text.getvalue().encode("utf-16-be"),
        capture_output=True,
        check=True,
    )
    assert b"from the registry and the queries" in piped.stderr and len(queries) > 200
    assert piped.stdout == run("match", "registry.csv", "queries.csv", "--model=new").stdout_bytes
