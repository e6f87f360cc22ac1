"""Person ids. One that the user gave in `entity` stays as it is; fastid makes the others."""

import re
from collections.abc import Iterable
from hashlib import blake2b
from weakref import WeakKeyDictionary

import numpy as np

from fastid.errors import InputError
from fastid.fields.records import ENTITY, ID, column_of
from fastid.store.registry import Registry
from fastid.store.segment import Segment
from fastid.store.snapshot import Snapshot
from fastid_ext.text.records import Records

_LETTERS = "bcdfghjkmnpqrstvwxz"  # They spell no word.
_MADE = re.compile(rf"P([1-9][0-9]{{0,17}})-[{_LETTERS}]{{4}}(?:[{_LETTERS}]{{4}})?|P0-[0-9a-f]{{16}}")
_IMPLIED = "P0-"

_implied_in: WeakKeyDictionary[Segment, np.ndarray] = WeakKeyDictionary()


def stirred(tag: str, contents: Iterable[bytes | memoryview]) -> str:
    """The index's tag after a change. It sums up all that has happened there, and no id reveals it."""
    digest = blake2b(tag.encode(), digest_size=16)
    for content in contents:
        digest.update(content)
    return digest.hexdigest()


def letters_of(tag: str) -> str:
    """What the ids of one change end in.

    No copy of an index can tell that it is one. But once two copies are fed otherwise their tags differ, so
    that a number comes twice with the same letters once in 17 billion times.
    """
    number = int.from_bytes(blake2b(tag.encode(), digest_size=8).digest())
    return "".join(_LETTERS[number // len(_LETTERS) ** at % len(_LETTERS)] for at in range(8))


def made_id(number: int, letters: str) -> str:
    return f"P{number}-{letters}"


def number_of(person: str) -> int:
    """A lower one is older. It is -1 for an id that the user gave."""
    made = _MADE.fullmatch(person)
    return int(made[1] or 0) if made else -1


def person_of(record_id: bytes, entity: bytes) -> str:
    """A record that was stored with no entity is a person whose id follows from its own."""
    return entity.decode() or _IMPLIED + _digest(record_id).hex()


def people_of(records: Records) -> list[str]:
    return list(map(person_of, records.column(ID), records.column(ENTITY)))


def as_keys(ids: list[str]) -> Records:
    return Records.from_cells([key.encode(errors="replace") for key in ids], 1)


def texts(records: Records, column: int) -> list[str]:
    return list(map(bytes.decode, records.column(column)))


def find_records(snapshot: Snapshot, ids: list[str]) -> np.ndarray:
    """Their places, in order."""
    which, places = snapshot.registry.find(ID, as_keys(ids))
    if len(which) < len(ids):
        at = np.setdiff1d(np.arange(len(ids)), which)[0]
        culprit = f"Id number {at + 1:,}" if at > 1 else "The second id" if at else "The first id"
        culprit = "That id" if len(ids) == 1 else culprit
        raise InputError(f"{culprit} is not in the index. Give a record's id exactly as stored.")
    return places[np.argsort(which)]


def places_of(registry: Registry, people: list[str]) -> np.ndarray:
    """The records of these people. The first search for an id that only follows from a record's is slow."""
    which, places = registry.find(ENTITY, as_keys(people))
    found, parts = set(which.tolist()), [places]
    rest = [key for at, key in enumerate(people) if at not in found and number_of(key) == 0]
    if rest:
        wanted = np.frombuffer(bytes.fromhex("".join(key.removeprefix(_IMPLIED) for key in rest)), np.uint64)
        for number, segment in enumerate(registry.segments):
            rows = np.setdiff1d(np.flatnonzero(np.isin(_implied(segment), wanted)), segment.removed)
            places = np.column_stack([np.full(len(rows), number), rows])
            parts.append(places[registry.take(places).sizes()[:, ENTITY] == 0])
    return np.concatenate(parts)


def count_people(registry: Registry) -> int:
    """Of a registry that has no roster yet."""
    entities, n_lone = set[bytes](), 0
    for segment in registry.segments:
        live = segment.live_rows()
        grouped = live[segment.arrays["codes"][live, ENTITY] > 0]
        entities.update(segment.take(grouped).column(ENTITY))
        n_lone += len(live) - len(grouped)
    return len(entities) + n_lone


def _digest(record_id: bytes) -> bytes:
    return blake2b(record_id, digest_size=8).digest()


def _implied(segment: Segment) -> np.ndarray:
    if segment not in _implied_in:
        ids = column_of(segment.take(np.arange(segment.n_rows)), ID).column(0)
        _implied_in[segment] = np.frombuffer(b"".join(map(_digest, ids)), np.uint64)
    return _implied_in[segment]
