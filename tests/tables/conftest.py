import os
import secrets
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from adbc_driver_postgresql.dbapi import connect


def execute(address, statements):
    with connect(f"{address}?client_encoding=utf8", autocommit=True) as database, database.cursor() as cursor:
        for statement in statements:
            cursor.execute(statement)


@pytest.fixture(scope="session")
def postgres():
    """Starts a throw-away server on loopback. Gives a function from a new database to its address."""
    installed = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb"))  # Debian keeps it off the PATH.
    if not (initdb := installed[-1] if installed else shutil.which("initdb")):
        pytest.skip("PostgreSQL is not installed: there is no initdb")
    owner = "nobody" if os.name == "posix" and os.geteuid() == 0 else None  # It refuses to run as root.
    password = secrets.token_hex(12)
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    server = f"postgresql://fastid:{password}@127.0.0.1:{port}"

    def make(name, options="", *statements):
        execute(f"{server}/postgres", [f"CREATE DATABASE {name} {options}"])
        execute(f"{server}/{name}", statements)
        return f"{server}/{name}"

    with tempfile.TemporaryDirectory() as folder:

        def run(program, *words):
            words = [Path(initdb).with_name(program), "-D", "data", *words]
            subprocess.run(words, cwd=folder, user=owner, check=True, stdout=subprocess.DEVNULL)

        Path(folder, "password").write_text(password)
        for path in [folder, Path(folder, "password")] if owner else []:
            shutil.chown(path, owner)
        run("initdb", *"-U fastid --pwfile password -A scram-sha-256 -E UTF8 --no-locale --no-sync".split())
        run("pg_ctl", "start", "-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k '' -F")
        try:
            yield make
        finally:
            run("pg_ctl", "stop", "-m", "immediate")
