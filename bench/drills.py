"""Drills of an index that keeps people: following its feed, backing it up, damaging it and erasing from it.

    python -m bench.drills [--runs 100] [--backups 100] [--flips 500] [--erasures 100]

The people are invented. A drill stops at the first broken promise, or else prints its counts as JSON.
The tests run the same drills a few times each.
"""

import argparse
import json
import multiprocessing
import random
import shutil
import sqlite3
import zipfile
from collections import Counter
from contextlib import closing, suppress
from functools import cache
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pyarrow as pa

import fastid
from fastid.api.index import store_of
from fastid.model.modelfile import pack_model
from fastid.sample import make_sample
from fastid.store import sealing

People = dict[str, str]


@cache
def invented() -> tuple[list[dict[str, str]], list[dict[str, str]], fastid.Model]:
    """Records of people who come several times, labels, and a model."""
    records = make_sample(people=0, queries=0, train=500, seed=11)["train"].to_pylist()
    labels = make_sample(people=0, queries=0, train=900, seed=2)["train"].to_pylist()
    with fastid.listen(lambda event: None):
        return records, labels, fastid.train(labels, trees=0)


def unlabelled(records: list[dict[str, str]]) -> list[dict[str, str]]:
    return [{key: cell for key, cell in record.items() if key != "entity"} for record in records]


def persons(index: fastid.Index) -> People:
    table = index.export(people=True)
    return dict(zip(table["id"].to_pylist(), table["person_id"].to_pylist(), strict=True))


def state_of(index: fastid.Index) -> dict[str, Any]:
    records, people = index.export().to_pylist(), persons(index)
    with store_of(index).reading() as (snapshot, ledger):
        moves = list(ledger.moves_after(0))
        return {
            "records": records,
            "people": people,
            "decisions": [judgement[:4] for judgement in ledger.judgements()],
            "history": (moves, [ledger.signature_of(move.event)[2:] for move in moves[-30:]], snapshot.head),
            "aliases": ledger.aliases(),
            "doubts": ledger.doubts(),
            "labels": [each.raw(each.live_rows()) for each in snapshot.labels],
        }


def replayed(index: fastid.Index, since: int, state: People, limit: int | None = None) -> People:
    """What a reader has who held `state` at the event `since`, and follows the feed."""
    state = dict(state)
    while rows := index.changes(since, limit=limit).to_pylist():
        for row in rows:
            if row["record_id"] is None:
                state = {key: p for key, p in state.items() if row["former_person_id"] not in (None, p)}
            elif row["person_id"] is None:
                state.pop(row["record_id"], None)
            else:
                state[row["record_id"]] = row["person_id"]
        if since == (since := rows[-1]["event"]):
            break
    return state


def change_at_random(rng: random.Random, index: fastid.Index, entities: list[str]) -> None:
    """Of five people, whose records are mixed up so that they merge and part."""
    few = list({record["entity"]: record for record in invented()[0][:30]}.values())[:5]

    def record() -> dict[str, str]:
        base, other = rng.choice(few), rng.choice(few)
        mixed = {key: rng.choice([other[key], ""]) for key in rng.sample(sorted(base), rng.randrange(4))}
        return base | mixed | {"id": f"k{rng.randrange(20)}", "entity": rng.choice([*entities, *[""] * 9])}

    a, b = (rng.choice(sorted(persons(index)) or ["none"]) for _ in range(2))
    changes = [
        *[lambda: index.resolve([record() for _ in range(rng.choice([1, 3]))], replace=True)] * 5,
        lambda: index.add(record(), replace=True),
        lambda: index.link(a, b),
        lambda: index.unlink(a, rng.choice(index.person(a).record_ids)),
        lambda: index.split(index.person(a).record_ids[::2]),
        lambda: index.undo(rng.choice([0, *index.history(a)["event"].to_pylist()])),
        lambda: index.remove(a, person=rng.random() < 0.3),
        lambda: index.resolve(threshold=rng.choice([0.2, 0.9, 0.9999])),
        index.compact,
    ]
    with suppress(fastid.InputError):
        rng.choice(changes)()


def follow(seed: int, n_steps: int = 45) -> Counter[str]:
    """Replaying the feed from any earlier state gives today's people."""
    rng, (records, _, model) = random.Random(seed), invented()
    index = fastid.Index.build(unlabelled(records[: 6 * (seed % 2)]), model=model)
    states, counts = [(0, persons(index))], Counter[str]()
    if seed % 4 == 3:  # before it keeps people
        index.remove(records[0]["id"])
        index.add(unlabelled(records[6:7]))
    for step in range(1, n_steps + 1):
        change_at_random(rng, index, ["e1", "e2"] * (seed % 4 > 0))
        since = max([states[-1][0], *index.changes(states[-1][0])["event"].to_pylist()])
        states.append((since, now := persons(index)))
        for since, state in states[-2:-1] if step % 15 else states:
            assert replayed(index, since, state, rng.choice([None, 1, 5])) == now, (seed, step, since)
            counts["replays"] += 1
    return counts


def hospital(path: Path, n_records: int) -> fastid.Index:
    """An index with something of everything: files and blobs, labels, merges, decisions and doubts."""
    (records, labels, model), rng = invented(), random.Random(0)
    records = unlabelled(rng.sample(records, n_records))
    index = fastid.Index.build([], train=labels, trees=0, path=path)
    index.use_model(model)
    index.resolve(records[:-10])
    index.resolve([records[0] | {"id": key, "entity": key} for key in ("twin1", "twin2")])
    ids = [record["id"] for record in records[1:-10]]
    for key in [key for key in ids if len(index.person(key).record_ids) > 2][:8]:
        with suppress(fastid.InputError):
            index.split(key, by="Ott", note="Twins")
    for _ in range(4):
        with suppress(fastid.InputError):
            index.link(*rng.sample(ids, 2), by="Ott")
    index.resolve(records[-10:])
    index.remove(ids[-3:])
    return index


def _write(index: fastid.Index, n_steps: int) -> None:
    rng = random.Random(1)
    for _ in range(n_steps):
        change_at_random(rng, index, [])


def back_up(scratch: Path, n_backups: int) -> Counter[str]:
    """Each backup that is taken while another process writes is sound, and is a state that was committed."""
    index, found = hospital(scratch / "index", 300), []
    index.backup(scratch / "start")
    writer = multiprocessing.get_context("fork").Process(target=_write, args=(index, 10**9))
    writer.start()
    try:
        for number in range(n_backups):
            index.backup(scratch / str(number))
        assert writer.is_alive()
    finally:
        writer.kill()
        writer.join()
    for number in range(n_backups):
        with fastid.Index.open(scratch / str(number)) as copy:
            copy.check()
            found.append(state_of(copy))
    # The same changes are made again, with nobody reading, until every backup's state has come by.
    again, rng, n_states = fastid.Index.open(scratch / "start"), random.Random(1), 0
    while found:
        now, n_left = state_of(again), len(found)
        found = [state for state in found if state != now]
        n_states += len(found) < n_left
        assert all(now["history"][2].n_events <= state["history"][2].n_events for state in found)
        change_at_random(rng, again, [])
    return Counter(backups=n_backups, different_states=n_states)


def _derived_pages(database: Path, scratch: Path) -> set[int]:
    """Those of SQLite's indexes, which are wiped when the indexes are dropped."""
    with closing(sqlite3.connect(copy := shutil.copy(database, scratch / "pages"))) as connection:
        connection.execute("PRAGMA secure_delete = ON")
        for name in sealing.SCHEMA.keys() - sealing.TABLES.keys():
            connection.execute(f"DROP INDEX {name}")
    content = Path(copy).read_bytes()
    return {
        at // 4096
        for at in range(0, len(content), 4096)
        if not any(content[at + 1024 : at + 4096]) and content[at] == 0
    }


def damage(scratch: Path, n_flips: int, n_records: int, seed: int = 0) -> Counter[str]:
    """One flipped bit never leads to another result unnoticed, and repair names whatever it loses."""
    rng, counts, sound = random.Random(seed), Counter[str](), scratch / "sound"
    before = state_of(hospital(sound, n_records))
    files = sorted(file for file in sound.iterdir() if file.stat().st_size)
    derived, records = (
        _derived_pages(sound / "index.sqlite", scratch),
        {r["id"]: r for r in before["records"]},
    )
    judged = [key for decision in before["decisions"] for key in decision[:2]]
    probes = [records[key] | {"id": f"again {key}"} for key in {*judged, *list(records)[::10]}]

    def copy(name: str, flip: tuple[Path, int, int] | None) -> Path:
        shutil.rmtree(path := scratch / name, ignore_errors=True)
        shutil.copytree(sound, path)
        if flip:
            content = bytearray(flip[0].read_bytes())
            content[flip[1]] ^= 1 << flip[2]
            (path / flip[0].name).write_bytes(content)
        return path

    def work(path: Path) -> Any:
        with fastid.Index.open(path) as index:
            index.resolve(probes)
            with store_of(index).reading() as (_, ledger):
                decisions = ledger.judgements()
            return index.changes(before["history"][2].n_events), decisions, index.people()

    right = work(copy("worked", None))
    for _ in range(n_flips):
        (file,) = rng.choices(files, [each.stat().st_size for each in files])
        flip = file, rng.randrange(file.stat().st_size), rng.randrange(8)
        try:
            assert work(copy("worked", flip)) == right, flip
        except fastid.StoreError:
            counts["work_refused"] += 1
        report = fastid.Index.repair(path := copy("repaired", flip))
        with fastid.Index.open(path) as index:
            index.check()
            after = state_of(index)
        counts[
            "lost_something" if report.losses else "repaired_whole" if report.was_damaged else "unused_bit"
        ] += 1
        if not report.losses:
            assert after == before, flip
            continue
        assert file.name == "index.sqlite" and flip[1] // 4096 not in derived, (flip, report)
        assert after["people"] == {
            key: p for key, p in before["people"].items() if key not in report.lost_records
        }, flip
        assert after["records"] == [r for r in before["records"] if r["id"] not in report.lost_records], flip
        for *_, event in set(before["decisions"]) ^ set(after["decisions"]):
            assert any(f"event {event}," in loss for loss in report.losses), (flip, report)
        counts.update(f"lost_{part}" for part in before if after[part] != before[part] and part != "history")
    return counts


def readable_bytes(path: Path) -> bytes:
    """Every file in small letters, with every compressed block and the model unpacked beside it."""
    found, snapshot = [file.read_bytes() for file in path.iterdir()], store_of(fastid.Index.open(path)).now()
    for arrays in (segment.arrays for segment in (*snapshot.registry.segments, *snapshot.labels)):
        for number, size in enumerate(arrays["given.sizes"]):
            block = arrays["given.data"][slice(*arrays["given.offsets"][number : number + 2])]
            found.append(pa.Codec("zstd").decompress(block, size, asbytes=True))
    with zipfile.ZipFile(BytesIO(pack_model(snapshot.learned))) as archive:
        found += map(archive.read, archive.namelist())
    return b"".join(found).lower()


def erase(scratch: Path, n_people: int) -> Counter[str]:
    """No value stays that only the removed people had, though they are in the labels and in the notes too."""
    rng, labels = random.Random(0), invented()[1]
    labels = [
        record | {"id": f"label{n}x", "entity": f"who{record['entity']}x"} for n, record in enumerate(labels)
    ]
    entities = list(dict.fromkeys(record["entity"] for record in labels))
    chosen = rng.sample(entities[:300], n_people)
    records = [
        record
        | {
            "id": f"MRN{n}x",
            "entity": record["entity"].replace("who", "own") * (record["entity"] in entities[::2]),
        }
        for n, record in enumerate(labels)
        if record["entity"] in entities[:300]
    ]
    whose = {
        f"w:MRN{n}x": record["entity"]
        for n, record in enumerate(labels)
        if record["entity"] in entities[:300]
    }
    index = fastid.Index.build([], train=labels, trees=0, path=scratch / "index")
    index.resolve(records, "w")
    going = [key for key, entity in whose.items() if entity in chosen]
    staying = [key for key in whose if key not in going]
    theirs = [record for record in records if f"w:{record['id']}" in going]
    for record in theirs:
        with suppress(fastid.InputError):
            index.unlink(*rng.sample(staying, 2), note=f"Not {record[rng.choice(['id', 'phone'])]}, who rang")
    theirs += [record for record in labels if record["entity"] in chosen]
    others = json.dumps(
        [record for record in (*records, *labels) if record not in theirs], ensure_ascii=False
    ).lower()
    values = {cell.lower() for record in theirs for cell in record.values() if len(cell) > 5}
    # A value as given may be how another's is cleaned.
    known = fastid.Index.build(
        [r for r in records if r not in theirs], model=index.model, path=scratch / "others"
    )
    others += readable_bytes(scratch / "others").decode(errors="replace") * bool(known)
    values = {value for value in values if value not in others}
    present = readable_bytes(scratch / "index")
    assert all(value.encode() in present for value in values)
    index.remove(going)
    index.compact()
    left = readable_bytes(scratch / "index")
    assert not (found := [value for value in values if value.encode() in left]), found
    n_labels = sum(segment.n_rows for segment in store_of(index).now().labels)
    n_theirs = sum(record["entity"] in chosen for record in labels)
    return Counter(
        values=len(values), their_labels=n_theirs, other_labels_lost=len(labels) - n_labels - n_theirs
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name, count in {"runs": 100, "backups": 100, "flips": 500, "erasures": 100}.items():
        parser.add_argument(f"--{name}", type=int, default=count)
    args = parser.parse_args()
    drills = {
        "runs": lambda _: sum(map(follow, range(args.runs)), Counter[str]()),
        "backups": lambda scratch: back_up(scratch, args.backups),
        "flips": lambda scratch: damage(scratch, args.flips, len(invented()[0])),
        "erasures": lambda scratch: erase(scratch, args.erasures),
    }
    for name, drill in drills.items():
        if count := getattr(args, name):
            with TemporaryDirectory() as scratch, fastid.listen(lambda event: None):
                print(json.dumps({name: count, **drill(Path(scratch))}), flush=True)


if __name__ == "__main__":
    main()
