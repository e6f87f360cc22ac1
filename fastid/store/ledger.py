"""The ledger: what happened to each record, what people have judged, and what waits for them.

It holds ids, never a field's value. Its rows are written in the transaction that commits the manifest.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from operator import methodcaller
from typing import Any, NamedTuple

from fastid.store.sealing import Row, Tables, Write

_OF_A_QUERY = "a >= x''"  # Every blob sorts after every text.
_KEYS_AT_ONCE = 450  # An older SQLite takes 999 values, and a statement may use each key twice.

NEW, JOINED, REVIEW = JUDGED = "new", "joined", "review"
ADDED, MERGED, PARTED, REMOVED = "added", "merged", "parted", "removed"
REPLACED = "replaced"  # removed, as another person's record took its id
LINK, UNLINK, SPLIT, UNDO = "link", "unlink", "split", "undo"
ANYONE = ""  # the person of a gap in the feed that may concern everyone


class Rules(NamedTuple):
    """What the records of one person must keep to: equal columns, sources that occur once, ordered pairs."""

    must_agree: tuple[str, ...] = ()
    one_per: tuple[str, ...] = ()
    in_order: tuple[tuple[str, ...], ...] = ()

    @classmethod
    def from_json(cls, lists: Sequence[Any]) -> "Rules":
        return cls(tuple(lists[0]), tuple(lists[1]), tuple(map(tuple, lists[2])))


class Head(NamedTuple):
    """How an index keeps people. Their ids are numbered up to `n_ids`, and their letters follow from `tag`.

    Records join from the probability `threshold` up. Everyone was last judged when there were `n_judged`.
    `repeat_odds` are those that an arriving record is of a known person, as all the records have shown.
    """

    tag: str
    n_events: int
    n_ids: int
    n_people: int
    rules: Rules
    threshold: float
    n_judged: int
    repeat_odds: float = 1.0

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Head":
        return cls(**stored)._replace(rules=Rules.from_json(stored["rules"]))


class Move(NamedTuple):
    """After the event, the record was of `person`. `other` is the record that it was set beside."""

    event: int
    record: str
    action: str
    person: str | None
    former: str | None
    other: str | None
    probability: float | None


class Signature(NamedTuple):
    """What the events of one commit, from `first` on, have in common."""

    first: int
    time: str
    by: str | None
    note: str | None
    model: str | None
    undoes: int | None


class Judgement(NamedTuple):
    """Whether `a` is the person of the record `b`. `a` is a record's id, or the bytes that stand for a query.

    A link or an unlink has an `event`. A query's mark has none, nor has what follows from a record's entity.
    """

    a: Any
    b: str
    same: bool
    event: int | None = None
    number: int | None = None  # once it is stored


class Doubt(NamedTuple):
    """The likest records of two people who may be one."""

    record: str
    other: str
    probability: float


class Verdicts(NamedTuple):
    """The judgements that stand on queries: by query and by record id, whether they are the same."""

    marked: Mapping[bytes, Mapping[str, bool]] = {}
    revision: tuple[int | None, ...] = ()


class Ledger:
    """Reads the tables."""

    def __init__(self, tables: Tables) -> None:
        self._scan, self._figures = tables.scan, tables.figures

    def moves_of(self, records: Sequence[str]) -> list[Move]:
        """The oldest first."""
        return sorted(map(Move._make, self._among("moves", "record IN ({0})", records)))

    def moves_beside(self, records: Sequence[str]) -> list[Move]:
        return list(map(Move._make, self._among("moves", "other IN ({0})", records)))

    def moves_in(self, event: int) -> list[Move]:
        return list(map(Move._make, self._scan("moves", "WHERE event = ?", [event])))

    def moves_after(self, event: int) -> Iterator[Move]:
        """In order. They are read as they are asked for."""
        return map(Move._make, self._scan("moves", "WHERE event > ? ORDER BY event, record", [event]))

    def removals(self) -> Iterator[Move]:
        """The oldest first."""
        return map(Move._make, self._scan("moves", "WHERE person IS NULL ORDER BY event"))

    def given_ids(self) -> set[str]:
        """The ids of people in the moves that do not start as fastid's own do."""
        made = "P[0-9]*-[0-9a-z][0-9a-z][0-9a-z][0-9a-z]*"
        rows = self._scan("moves", "WHERE person NOT GLOB ?1 OR former NOT GLOB ?1", [made])
        return {key for row in rows for key in row[3:5] if key and not fnmatchcase(key, made)}

    def moves_naming(self, people: Collection[str]) -> list[Move]:
        """It reads them all."""
        moves = self.moves_after(0) if people else ()
        return [move for move in moves if move.person in people or move.former in people]

    def gaps_after(self, event: int) -> list[tuple[str, int]]:
        """People who changed in a way that the moves do not show, with the last event at which they did."""
        return list(self._scan("gaps", "WHERE event > ?1 OR ?1 = 0 ORDER BY event", [event]))

    def signature_of(self, event: int) -> Signature:
        found = self._scan("commits", "WHERE first <= ? ORDER BY first DESC LIMIT 1", [event])
        return next(map(Signature._make, found), Signature(event, "", None, None, None, None))

    def notes(self) -> dict[int, str]:
        """By event."""
        return {row[0]: row[3] for row in self._scan("commits", "WHERE note >= ''")}

    def undone_by(self, event: int) -> int | None:
        return next((row[0] for row in self._scan("commits", "WHERE undoes = ?", [event])), None)

    def judgements(self, records: Sequence[str] | None = None) -> list[Judgement]:
        """Those that stand on two records, the oldest first: all, or those that name any of `records`."""
        named = "a IN ({0}) OR b IN ({0})"
        rows = self._scan("judgements") if records is None else self._among("judgements", named, records)
        return [each for each in _standing(rows) if isinstance(each.a, str)]

    def verdicts(self, known: Verdicts) -> Verdicts:
        """They are read only if they are no longer the `known` ones."""
        revision = self._figures(f"SELECT count(*), max(number) FROM judgements WHERE {_OF_A_QUERY}")
        if revision == known.revision:
            return known
        marked: dict[bytes, dict[str, bool]] = {}
        for each in _standing(self._scan("judgements", f"WHERE {_OF_A_QUERY}")):
            marked.setdefault(each.a, {})[each.b] = each.same
        return Verdicts(marked, revision)

    def aliases(self, formers: Sequence[str] | None = None) -> dict[str, str]:
        """The person that each id of a merged one leads to."""
        return dict(
            self._scan("aliases") if formers is None else self._among("aliases", "former IN ({0})", formers)
        )

    def doubts(self) -> list[Doubt]:
        """The likeliest first."""
        order = "WHERE probability >= 0 ORDER BY probability DESC, record DESC, other DESC"
        return list(map(Doubt._make, self._scan("doubts", order, [])))

    def has_doubts(self) -> bool:
        return any(self._scan("doubts", "LIMIT 1"))

    def doubts_of(self, records: Sequence[str]) -> list[Doubt]:
        return list(map(Doubt._make, self._among("doubts", "record IN ({0}) OR other IN ({0})", records)))

    def _among(self, table: str, where: str, keys: Sequence[str]) -> Iterator[Any]:
        for start in range(0, len(keys), _KEYS_AT_ONCE):
            some = list(keys[start : start + _KEYS_AT_ONCE])
            clause = "WHERE " + where.format(",".join("?" * len(some)))
            yield from self._scan(table, clause, some * where.count("{0}"))


def _standing(rows: Iterable[Row]) -> list[Judgement]:
    found = {
        n: Judgement(a, b, bool(same), event, n) for a, b, same, event, *_, ended, n in rows if not ended
    }
    return [found[number] for number in sorted(found)]


class Entries(list[Write]):
    """What one commit writes."""

    def __init__(self) -> None:
        super().__init__()
        self.time = datetime.now(UTC).isoformat(timespec="seconds")

    def sign(self, signature: Signature) -> None:
        self.put("commits", [signature])

    def moves(self, moves: Sequence[Row]) -> None:
        self.put("moves", moves)

    def judge(self, judgements: Iterable[Judgement], by: str | None = None, made: str | None = None) -> None:
        rows = [(a, b, int(same), event, by, made or self.time, None) for a, b, same, event, _ in judgements]
        self.put("judgements", rows)

    def retract(self, judgements: Iterable[Judgement]) -> None:
        where = "a = ? AND b = ? AND same = ? AND event IS ? AND retracted IS NULL"
        self._update("judgements", where, [judgement[:4] for judgement in judgements], retracted=self.time)

    def forget(self, records: Iterable[str]) -> None:
        """A judgement goes with either of its records, and a query's marks with the record that it is."""
        queries = f"SELECT a FROM judgements WHERE b = ?1 AND same AND +{_OF_A_QUERY} AND retracted IS NULL"
        self._delete("judgements", f"a = ?1 OR b = ?1 OR a IN ({queries})", [(key,) for key in records])

    def doubt(self, settled: Iterable[Doubt], new: Sequence[Doubt]) -> None:
        self._delete("doubts", "record = ? AND other = ?", [doubt[:2] for doubt in (*settled, *new)])
        self.put("doubts", list({doubt[:2]: doubt for doubt in new}.values()))

    def revive(self, people: Iterable[str]) -> None:
        self._delete("aliases", "former = ?", [(person,) for person in people])

    def lead(self, aliases: dict[str, str]) -> None:
        """Each id, and every one that led to it, leads to its new person."""
        for former, person in aliases.items():
            self._update("aliases", "person = ?", [(former,)], person=person)
        self.revive(aliases)
        self.put("aliases", list(aliases.items()))

    def retire(self, people: Iterable[str]) -> None:
        self._delete("aliases", "person = ?", [(person,) for person in people])

    def gaps(self, events: Mapping[str, int]) -> None:
        """By person. None may be earlier than the one that the person has."""
        self.close_gaps(events)
        self.put("gaps", list(events.items()))

    def close_gaps(self, people: Iterable[str]) -> None:
        self._delete("gaps", "person = ?", [(person,) for person in people])

    def rewrite(self, old: Iterable[Move], new: Sequence[Move]) -> None:
        self._delete("moves", "event = ? AND record = ?", [move[:2] for move in old])
        self.moves(new)

    def erase_notes(self, events: Iterable[int]) -> None:
        self._update("commits", "first = ?", [(event,) for event in events], note=None)

    def put(self, table: str, rows: Sequence[Row]) -> None:
        if rows:
            self.append(methodcaller("insert", table, rows))

    def _delete(self, table: str, where: str, keys: Sequence[Row]) -> None:
        if keys:
            self.append(methodcaller("delete", table, where, keys))

    def _update(self, table: str, where: str, keys: Sequence[Row], **changes: Any) -> None:
        if keys:
            self.append(methodcaller("update", table, where, keys, **changes))
