"""Starts the real command on a free port of this machine, and asks it."""

import os
import re
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import requests

from tests.command import COMMAND, ROOT


class Service:
    def __init__(self, process, url, log, token):
        self.process, self.url, self.log, self.token = process, url, log, token
        self.address = "127.0.0.1", int(url.rpartition(":")[2])

    def ask(self, method, path, json=None, token=None, **options):
        """With the token that the service made, if any, unless another or "" is given."""
        token = self.token if token is None else token
        with requests.Session() as session:
            session.trust_env = False
            session.headers.update({"Authorization": f"Bearer {token}"} if token else {})
            return session.request(method, self.url + path, json=json, timeout=60, **options)

    def get(self, path, status=200, **options):
        return self.expect(status, "GET", path, **options)

    def post(self, path, json=None, status=200, **options):
        return self.expect(status, "POST", path, json, **options)

    def expect(self, status, *request, **options):
        response = self.ask(*request, **options)
        assert response.status_code == status, response.text
        return response.json()

    def metric(self, name):
        return float(
            re.search(rf"^{re.escape(name)} (\S+)", self.ask("GET", "/metrics").text, re.MULTILINE)[1]
        )


@contextmanager
def serving(folder, *flags, before=None, **variables):
    environment = {name: value for name, value in os.environ.items() if "_TOKEN" not in name} | variables
    with tempfile.TemporaryDirectory() as scratch, (log := Path(scratch, "log")).open("w") as file:
        words = [*COMMAND, "serve", folder, "--port", "0", *flags]
        process = subprocess.Popen(
            words, stdout=file, stderr=file, cwd=ROOT, env=environment, preexec_fn=before
        )
        try:
            deadline = time.monotonic() + 120
            last = "stops it" if variables or "--no-token" in flags else "a new one"
            while last not in (said := log.read_text()):
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.05)
            token = "".join(re.findall(r"/review#token=(\S+)", said))
            yield Service(process, re.search(r"at\s+(http\S+),", said)[1], log, token)
        finally:
            process.kill()
            process.wait()
