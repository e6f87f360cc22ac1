"""What the service refuses, and what it keeps to itself."""

import asyncio
import json
import socket
from http.client import HTTPConnection

import pytest
import trustme

from fastid.errors import InputError
from fastid.service.app import App
from fastid.service.guard import Guard, read_tokens
from fastid.service.web import MOST_BODY_BYTES, MOST_HEAD_BYTES, Access, RefusalError
from tests.command import run
from tests.resolve.kit import ANN
from tests.service.kit import serving

JSON = {"Content-Type": "application/json"}
PAIR = {"a": "r1", "b": "r2"}


def test_it_is_local_and_read_only_by_default(reader):
    assert reader.url.startswith("http://127.0.0.1:")
    for path in ("/resolve", "/link", "/unlink", "/undo"):
        assert "--writable" in reader.post(path, PAIR, 403)["error"]
    reader.expect(403, "DELETE", "/records/r1")
    assert reader.get("/records/r1")["id"] == "r1"


def test_it_is_closed_by_default(reader):
    assert len(reader.token) == 48 and f"{reader.url}/review#token={reader.token}" in reader.log.read_text()
    for token in ("", reader.token[:-1]):
        for path in ("/records/r1", "/fhir/Patient/r1", "/review/pairs", "/metrics"):
            reader.get(path, 401, token=token)
        reader.post("/identify", {"record": ANN}, 401, token=token)
    assert reader.get("/health", token="")["status"] == "ok"


def test_no_token_overrides_no_token_that_was_set(unchanged, monkeypatch):
    monkeypatch.setenv("FASTID_READ_TOKEN", "glasses")
    assert "--no-token" in run("serve", unchanged, "--no-token", "--port", "0", status=2).stderr


@pytest.mark.parametrize(
    ("host", "names", "variables", "remedy"),
    [
        ("0.0.0.0", [], {}, "--no-token"),
        ("", [], {}, "--no-token"),
        ("127.0.0.1", ["people.example"], {}, "--no-token"),
        ("127.0.0.1", [], {"FASTID_READ_TOKEN": "a"}, "FASTID_WRITE_TOKEN"),
        ("127.0.0.1", [], {"FASTID_READ_TOKEN": "a", "FASTID_WRITE_TOKEN": "a"}, "the same"),
        ("127.0.0.1", [], {"FASTID_WRITE_TOKEN": " "}, "no token"),
    ],
)
def test_unsafe_settings_are_refused(host, names, variables, remedy):
    with pytest.raises(InputError, match=remedy):
        Guard(host, names, read_tokens(variables), writable=True)


def test_a_public_service_answers_to_addresses_and_to_its_own_names():
    guard = Guard("0.0.0.0", ["People.example"], {Access.READ: b"a"}, writable=False)
    for host in ("people.example:8000", "192.0.2.1", "[2001:db8::1]:80"):
        guard.check_host(host)
    for host in ("other.example", "people.example@other.example", ""):
        with pytest.raises(RefusalError):
            guard.check_host(host)


def test_tokens_over_tls(make_folder, tmp_path):
    authority, both = trustme.CA(), tmp_path / "both.pem"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(both)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    (tmp_path / "token").write_bytes(b"\xef\xbb\xbfpen\r\n")
    tokens = {"FASTID_READ_TOKEN": "glasses", "FASTID_WRITE_TOKEN_FILE": str(tmp_path / "token")}
    with serving(make_folder(), "--writable", "--tls-cert", both, **tokens) as service:

        def statuses(*request):
            asked = (None, "glass", "glasses", "pen")
            return [
                service.ask(*request, token=t, verify=str(tmp_path / "ca.pem")).status_code for t in asked
            ]

        assert service.url.startswith("https:")
        assert statuses("GET", "/health") == [200] * 4
        assert statuses("GET", "/records/r1") == statuses("GET", "/metrics") == [401, 401, 200, 200]
        assert statuses("GET", "/review/pairs") == statuses("GET", "/review/fields") == [401, 401, 200, 200]
        assert statuses("POST", "/link", PAIR) == [401, 401, 403, 200]


def test_other_sites_are_refused(writer):
    for host in ("other.example", "localhost.other.example", "192.0.2.1"):
        writer.get("/records/r1", 403, headers={"Host": host})
    writer.get("/records/r1", headers={"Host": "localhost:1"})
    for origin in ("http://other.example", "null", "http://127.0.0.1:1"):
        writer.post("/unlink", PAIR, 403, headers={"Origin": origin})
        writer.expect(403, "DELETE", "/records/r1", headers={"Origin": origin})
    writer.post("/unlink", status=415, data=json.dumps(PAIR), headers={"Content-Type": "text/plain"})
    writer.post("/unlink", PAIR, headers={"Origin": writer.url})


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (b"[" * 100_000, "nested"),
        (b'{"records": [{"last_name": "\xe9"}]}', "UTF-8"),
        (b"", "not valid JSON"),
        (b'{"records": [{"last_name": {"a": 1}}]}', "$.records[0]"),
        (b'{"records": [], "treshold": 0.5}', "treshold"),
        (json.dumps({"records": [ANN] * 1001}).encode(), "1000"),
    ],
    ids=range(6),
)
def test_a_bad_body_is_told_why(reader, body, words):
    assert words in reader.post("/match", status=400, data=body, headers=JSON)["error"]


def test_brackets_in_text_are_no_nesting(reader):
    body = "\ufeff" + json.dumps({"record": {"city": "\\", "last_name": '"[{' * 50}})
    assert reader.post("/identify", data=body.encode(), headers=JSON)["status"] == "unknown"


def test_too_much_is_refused_before_it_has_come(reader):
    connection = HTTPConnection(reader.url.removeprefix("http://"), timeout=20)
    headers = {"Content-Length": str(MOST_BODY_BYTES + 1), "Authorization": f"Bearer {reader.token}"}
    connection.request("POST", "/match", headers=JSON | headers)
    assert connection.getresponse().status == 413
    connection.close()
    reader.post("/match", status=413, data=iter([b" " * MOST_BODY_BYTES, b"{}"]), headers=JSON)
    with socket.create_connection((connection.host, connection.port), 20) as raw:
        raw.sendall(b"GET /health HTTP/1.1\r\nCookie: ".ljust(MOST_HEAD_BYTES + 1, b"a"))
        assert raw.recv(12) == b"HTTP/1.1 400"


def test_errors_logs_and_metrics_hold_no_values(reader):
    reader.post("/identify", {"record": ANN | {"birth_date": "Vellacourt", "Vellacourt": "x"}})
    told = [
        reader.get("/records/Vellacourt", 404),
        reader.get("/Vellacourt", 404),
        reader.post("/identify", {"record": {"shoe": "Vellacourt"}}, 422),
        reader.post("/identify", {"record": "Vellacourt"}, 400),
        metrics := reader.ask("GET", "/metrics").text,
        reader.log.read_text(),
    ]
    assert "--map" not in str(told)
    assert "Vellacourt" not in str(told) and 'route="GET /records/{id}",status="404"' in metrics


def test_an_unforeseen_error_is_logged_without_its_text(index, monkeypatch, caplog):
    monkeypatch.setattr(type(index), "person", lambda _, key: int(key))
    scope = {
        "method": "GET",
        "scheme": "http",
        "query_string": b"",
        "raw_path": b"/records/Roe",
        "headers": [(b"host", b"localhost")],
    }
    sent = []

    async def send(message):
        sent.append(message)

    asyncio.run(App(index, Guard("127.0.0.1", [], {}, writable=False))(scope, None, send))
    assert sent[0]["status"] == 500 and "ValueError" in caplog.text and "Roe" not in f"{caplog.text}{sent}"
