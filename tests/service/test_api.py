"""The JSON interface gives what the library does."""

import asyncio
import json
import re
import socket
from dataclasses import asdict
from http.client import HTTPResponse
from urllib.parse import quote

import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import content_type_conformance, response_schema_conformance

import fastid
from fastid.service.messages import Arrival
from fastid.service.writer import Writer
from tests.command import ROOT
from tests.resolve.kit import ANN, BOB

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.mark.parametrize("options", [{}, {"threshold": 0.999}, {"max_far": 0.001, "stranger_share": 0.8}])
def test_answers_are_the_librarys(reader, unchanged, sample, options):
    index, queries = fastid.Index.open(unchanged), sample["queries"].slice(0, 100).to_pylist()
    answers = reader.post("/match", {"records": queries, **options})
    for query, answer in zip(queries, answers, strict=True):
        match = index.identify(query, **options)
        assert answer.pop("candidates") == [candidate._asdict() for candidate in match.candidates]
        assert answer.pop("unused") == list(match.unused)
        assert answer == {name: getattr(match, name) for name in answer} and len(answer) == 6
    # Each option must change some answers and leave some matches, so the threshold is below the surest one.
    statuses = [answer["status"] for answer in answers]
    assert {"match", "unknown"} <= set(statuses)
    assert (statuses != [index.identify(query).status for query in queries]) == bool(options)
    alone = reader.post("/identify", {"record": queries[0], **options})
    assert alone.items() >= answers[0].items()


def test_an_explanation_is_data(reader):
    record = {"Vorname": "Olga", "last_name": "Bellton", "birth_date": "11/12/1936", "shoe": 38}
    options = {"explain": True, "mapping": {"Vorname": "first_name"}, "date_order": "dmy"}
    answer = reader.post("/identify", {"record": record, **options})
    reasons = {reason["field"]: reason for reason in answer["explanation"]}
    assert (answer["id"], answer["unused"]) == ("r1", ["shoe"])
    assert list(reasons["last_name"].values())[1:4] == ["Bellton", "Belton", "one slip apart"]
    assert reasons["birth_date"]["finding"].startswith("the same") and reasons["first_name"]["weight"] > 0


def test_a_persons_life(writer, changing):
    index, odd = fastid.Index.open(changing), "ward:7/ü %2F?"
    path = f"/records/{quote(odd, safe='')}"
    first = writer.post("/resolve", {"record": ANN | {"id": odd[5:]}, "source": "ward"})
    second = writer.post("/resolve", {"record": ANN | {"id": 1, "first_name": "Anika"}, "source": "lab"})
    assert (first["status"], second["status"], second["person_id"]) == ("new", "joined", first["person_id"])
    assert writer.get(path)["record"]["first_name"] == "Annika"
    assert writer.get(f"/people/{first['person_id']}") == json.loads(json.dumps(asdict(index.person(odd))))
    parted = writer.post("/unlink", {"a": odd, "b": "lab:1", "by": "M. Ott", "note": "Twins"})["event"]
    assert index.person(odd).record_ids == (odd,)
    assert str(parted) in writer.post("/link", {"a": odd, "b": "lab:1"}, 409)["error"]
    writer.post("/undo", {"event": parted})
    history = writer.get(f"{path}/history")
    assert history == index.history(odd).to_pylist() and history[-2]["by"] == "M. Ott"
    removed = writer.expect(200, "DELETE", path)["event"]
    assert [e["event"] for e in writer.get(f"{path}/history") if e["action"] == "removed"] == [removed]
    writer.get(path, 404)
    writer.expect(404, "DELETE", path)
    writer.post("/link", {"a": odd, "b": "lab:1"}, 404)
    assert "no id" in writer.post("/resolve", {"record": ANN, "source": "ward"}, 422)["error"]


def test_the_feed_comes_in_pages_and_tells_of_a_split(writer, changing):
    index, since = fastid.Index.open(changing), writer.get("/changes?limit=10000")["last_event"]
    ida = {"first_name": "Ida", "last_name": "Quillfeather", "birth_date": "1922-07-01", "city": "Yarby"}
    for key in "abc":
        writer.post("/resolve", {"record": ida | {"id": key}, "source": "feed"})
    event = writer.post("/split", {"ids": ["feed:b", "feed:c"], "by": "M. Ott"})["event"]
    assert index.person("feed:b").record_ids == ("feed:b", "feed:c")
    pages = [writer.get(f"/changes?since={since}&limit=2")]
    while pages[-1]["has_more"]:
        pages.append(writer.get(f"/changes?since={pages[-1]['last_event']}&limit=2"))
    assert [row for page in pages for row in page["changes"]] == index.changes(since).to_pylist()
    assert len(pages) == 2 and pages[-1]["last_event"] == event
    for query, status in (
        ("since=-1", 400),
        ("snice=1", 400),
        ("since=1&since=2", 400),
        (f"since={event + 1}", 422),
    ):
        writer.get(f"/changes?{query}", status)


def test_another_persons_id_is_taken_only_when_asked(writer):
    writer.post("/resolve", {"record": {"id": "reused", "first_name": "Una", "last_name": "Zeller"}})
    other = {"record": {"id": "reused", "first_name": "Bernard", "last_name": "Okafor"}}
    assert "replace" in writer.post("/resolve", other, 409)["error"]
    assert writer.post("/resolve", other | {"replace": True})["status"] == "new"


def test_it_sees_what_another_process_wrote(writer, changing):
    assert writer.post("/identify", {"record": BOB})["id"] is None
    fastid.Index.open(changing).add(BOB | {"id": "bob"})
    assert writer.post("/identify", {"record": BOB})["id"] == "bob"


def resolve_together(index, records):
    commits = []

    async def send():
        writer = Writer(index, lambda: commits.append(1))
        return await asyncio.gather(*(writer.resolve(Arrival(r)) for r in records), return_exceptions=True)

    return asyncio.run(send()), len(commits)


def test_writes_that_arrive_together_share_a_commit(sample, model):
    records = sample["registry"].slice(0, 30).to_pylist()
    rows, n_commits = resolve_together(index := fastid.Index.build([], model=model), records)
    assert [row["id"] for row in rows] == [record["id"] for record in records]
    assert (n_commits, len(index)) == (1, 30)


def test_one_callers_record_does_not_touch_anothers(model):
    index = fastid.Index.build([BOB | {"id": 0, "birth_date": "04/19/1971"}], model=model, date_order="mdy")
    dated = [BOB | {"id": 2, "birth_date": "25/03/1984"}, BOB | {"id": 3, "birth_date": "07/03/1984"}]
    rows, _ = resolve_together(index, [ANN | {"id": 1}, {"id": 9, "shoe": 38}, ANN | {"id": 1}, *dated])
    assert isinstance(rows[1], fastid.InputError) and rows[0]["person_id"] == rows[2]["person_id"]
    alone = fastid.Index.build([], model=index.model)
    alone.resolve(dated[1])
    asked = BOB | {"birth_date": "1984-07-03"}
    assert alone.neighbors(asked)[0] in index.neighbors(asked)


@pytest.mark.parametrize("is_chunked", [False, True])
@pytest.mark.parametrize("is_apart", [False, True])
def test_an_offer_of_http2_is_declined_and_the_body_is_read(writer, is_chunked, is_apart):
    """Java's own client and `curl --http2` make it with every request."""
    body = json.dumps({"record": {"first_name": "Olga", "last_name": "Belton", "birth_date": "1936-12-11"}})
    head = (
        "POST /identify HTTP/1.1\r\nHost: localhost\r\nConnection: Upgrade, HTTP2-Settings\r\nUpgrade: "
        "h2c\r\nHTTP2-Settings: AAMAAABk\r\nContent-Type: application/json\r\n"
    )
    head += "Transfer-Encoding: chunked\r\n\r\n" if is_chunked else f"Content-Length: {len(body)}\r\n\r\n"
    body = f"{len(body):x}\r\n{body}\r\n0\r\n\r\n" if is_chunked else body
    with socket.create_connection(writer.address, 60) as connection:
        for _ in range(2):
            for piece in [head, body] if is_apart else [head + body]:
                connection.sendall(piece.encode())
                writer.get("/health")  # By its answer, the piece has been read.
            (response := HTTPResponse(connection)).begin()
            assert (response.status, json.load(response)["id"]) == (200, "r1")


def test_requests_cannot_give_an_index_columns_without_end(model):
    index = fastid.Index.build([BOB | {"id": 0}], model=model)
    records = [ANN | {"id": n} | {f"key {n} {k}": "x" for k in range(200)} for n in (1, 2)]
    (first, second, again), _ = resolve_together(index, [*records, records[0] | {"id": 3}])
    assert len(first["unused"]) == 200 and again["person_id"] == first["person_id"]
    assert "256 columns" in str(second) and index.export().num_columns < 256


def test_schemathesis_finds_no_server_error(writer, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    schema = schemathesis.openapi.from_url(f"{writer.url}/openapi.json")
    schema.validate()
    operations = [result.ok() for result in schema.get_all_operations()]
    assert len(operations) == 22
    for operation in operations:
        cases = operation.as_strategy()
        if operation.body:
            cases |= operation.as_strategy(generation_mode=schemathesis.GenerationMode.NEGATIVE)

        @settings(
            max_examples=8,
            deadline=None,
            derandomize=True,
            phases=[Phase.generate],
            suppress_health_check=list(HealthCheck),
        )
        @given(cases)
        def check(case):
            case.call_and_validate(
                checks=[not_a_server_error, content_type_conformance, response_schema_conformance]
            )

        check()


def test_the_guides_request_gets_the_answer_that_it_shows(reader):
    page = (ROOT / "docs" / "service.md").read_text("utf-8")
    path, body = re.search(r"curl localhost:8000(\S+).*?-d '(.*?)'", page, re.DOTALL).groups()
    shown, answer = (
        json.loads(re.search(r"```json\n(.*?)```", page, re.DOTALL)[1]),
        reader.post(path, json.loads(body)),
    )
    assert shown.keys() <= answer.keys() and (answer["id"], answer["status"]) == (
        shown["id"],
        shown["status"],
    )
