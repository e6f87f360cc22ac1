"""The ledger's tables: what happened to each record, what people have judged, and what waits for them.

It holds ids, never a field's value. Its rows are written in the transaction that commits the manifest.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple, TypeAlias

Select: TypeAlias = Callable[[str, Sequence[Any]], list[Any]]
Write: TypeAlias = tuple[str, Iterable[Sequence[Any]] | None]  # a statement, and the values for each run

TABLES = {
    "commits": "(first INTEGER PRIMARY KEY, time TEXT, actor TEXT, note TEXT, model TEXT, undoes INTEGER)",
    "moves": "(event INTEGER, record TEXT, action TEXT, person TEXT, former TEXT, other TEXT, "
    "probability REAL, PRIMARY KEY (event, record)) WITHOUT ROWID",
    "judgements": "(number INTEGER PRIMARY KEY AUTOINCREMENT, a, b TEXT, same INTEGER, event INTEGER, "
    "actor TEXT, made TEXT, retracted TEXT)",
    "aliases": "(former TEXT PRIMARY KEY, person TEXT) WITHOUT ROWID",
    "doubts": "(record TEXT, other TEXT, probability REAL, PRIMARY KEY (record, other)) WITHOUT ROWID",
    "gaps": "(person TEXT PRIMARY KEY, event INTEGER) WITHOUT ROWID",
}
_INDEXED = (
    *(("commits", "undoes"), ("moves", "record"), ("moves", "other"), ("judgements", "a")),
    *(("judgements", "b"), ("aliases", "person"), ("doubts", "other"), ("doubts", "probability")),
)
CREATION: tuple[Write, ...] = (
    *((f"CREATE TABLE IF NOT EXISTS {name} {columns}", None) for name, columns in TABLES.items()),
    *((f"CREATE INDEX IF NOT EXISTS {t}_{c} ON {t} ({c})", None) for t, c in _INDEXED),
)
_STANDING = "SELECT a, b, same, event, number FROM judgements WHERE retracted IS NULL"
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
    """How an index keeps people. Their ids are numbered up to `n_ids`, and end in `tag`.

    Records join from the probability `threshold` up. Everyone was last judged when there were `n_judged`.
    """

    tag: str
    n_events: int
    n_ids: int
    n_people: int
    rules: Rules
    threshold: float
    n_judged: int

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

    def __init__(self, select: Select) -> None:
        self._select = select

    def moves_of(self, records: Sequence[str]) -> list[Move]:
        """The oldest first."""
        return sorted(map(Move._make, self._among("SELECT * FROM moves WHERE record IN ({0})", records)))

    def moves_beside(self, records: Sequence[str]) -> list[Move]:
        return list(map(Move._make, self._among("SELECT * FROM moves WHERE other IN ({0})", records)))

    def moves_in(self, event: int) -> list[Move]:
        return list(map(Move._make, self._select("SELECT * FROM moves WHERE event = ?", [event])))

    def changes_after(self, event: int, limit: int | None) -> tuple[list[Move], int | None]:
        """The moves that changed a person, and the event in which `limit` of them are reached, if any."""
        sql = "FROM moves WHERE event > ? AND person IS NOT former"
        ends = (
            self._select(f"SELECT event {sql} ORDER BY event LIMIT 1 OFFSET ?", [event, limit - 1])
            if limit
            else []
        )
        last = ends[0][0] if ends else None
        rows = self._select(f"SELECT * {sql} AND event <= ? ORDER BY event, record", [event, last or 2**62])
        return list(map(Move._make, rows)), last

    def gaps_after(self, event: int) -> list[tuple[int, str]]:
        """The last event at which each of some people changed in a way that the moves do not show."""
        return self._select(
            "SELECT event, person FROM gaps WHERE event > ?1 OR ?1 = 0 ORDER BY event", [event]
        )

    def signature_of(self, event: int) -> Signature:
        sql = "SELECT * FROM commits WHERE first <= ? ORDER BY first DESC LIMIT 1"
        return Signature(*self._select(sql, [event])[0])

    def undone_by(self, event: int) -> int | None:
        return next(
            (row[0] for row in self._select("SELECT first FROM commits WHERE undoes = ?", [event])), None
        )

    def judgements(self, records: Sequence[str] | None = None) -> list[Judgement]:
        """Those that stand on two records, the oldest first: all, or those that name any of `records`."""
        sql = f"{_STANDING} AND NOT {_OF_A_QUERY}"
        if records is None:
            rows = self._select(sql, [])
        else:
            rows = self._among(sql + " AND (a IN ({0}) OR b IN ({0}))", records)
        in_order = sorted(set(rows), key=lambda row: row[-1])
        return [Judgement(a, b, bool(same), event, number) for a, b, same, event, number in in_order]

    def verdicts(self, known: Verdicts) -> Verdicts:
        """They are read only if they are no longer the `known` ones."""
        sql = f"SELECT count(*), max(number) FROM judgements WHERE {_OF_A_QUERY}"
        if (revision := self._select(sql, [])[0]) == known.revision:
            return known
        marked: dict[bytes, dict[str, bool]] = {}
        for query, record, same, *_ in self._select(f"{_STANDING} AND {_OF_A_QUERY}", []):
            marked.setdefault(query, {})[record] = bool(same)
        return Verdicts(marked, revision)

    def aliases(self, formers: Sequence[str] | None = None) -> dict[str, str]:
        """The person that each id of a merged one leads to."""
        if formers is None:
            return dict(self._select("SELECT * FROM aliases", []))
        return dict(self._among("SELECT * FROM aliases WHERE former IN ({0})", formers))

    def doubts(self, count: int = -1) -> list[Doubt]:
        """The likeliest first."""
        sql = "SELECT * FROM doubts ORDER BY probability DESC, record DESC, other DESC LIMIT ?"
        return list(map(Doubt._make, self._select(sql, [count])))

    def doubts_of(self, records: Sequence[str]) -> list[Doubt]:
        sql = "SELECT * FROM doubts WHERE record IN ({0}) OR other IN ({0})"
        return list(map(Doubt._make, self._among(sql, records)))

    def scrubbing(self) -> list[Write]:
        """What erases the removed records' ids, the notes on events that name them, and notes that do."""
        gone = self._select(
            "SELECT record, max(event) FROM moves WHERE action IN (?, ?) GROUP BY record", [REMOVED, REPLACED]
        )
        ids = {record for record, _ in gone}
        unusual = [key for key in ids if not re.fullmatch(r"\w+", key)]
        naming = [
            (first,)
            for first, note in self._select("SELECT first, note FROM commits WHERE note IS NOT NULL", [])
            if ids.intersection(re.findall(r"\w+", note)) or any(key in note for key in unusual)
        ]
        named = "SELECT event FROM moves WHERE (record = ?1 OR other = ?1) AND event <= ?2"
        writes: list[Write] = [
            ("UPDATE commits SET note = NULL WHERE first = ?", naming),
            (f"UPDATE commits SET note = NULL WHERE first IN ({named})", gone),
            ("UPDATE moves SET other = NULL WHERE other = ? AND event <= ?", gone),
            ("DELETE FROM moves WHERE record = ? AND event <= ?", gone),
        ]
        return writes if gone else []

    def _among(self, sql: str, keys: Sequence[str]) -> list[Any]:
        rows = []
        for start in range(0, len(keys), _KEYS_AT_ONCE):
            some = list(keys[start : start + _KEYS_AT_ONCE])
            rows += self._select(sql.format(",".join("?" * len(some))), some * sql.count("{0}"))
        return rows


class Entries(list[Write]):
    """What one commit writes."""

    def __init__(self) -> None:
        super().__init__()
        self.time = datetime.now(UTC).isoformat(timespec="seconds")

    def sign(self, signature: Signature) -> None:
        self._add("INSERT INTO commits VALUES (?, ?, ?, ?, ?, ?)", [signature])

    def moves(self, moves: Iterable[Sequence[Any]]) -> None:
        self._add("INSERT INTO moves VALUES (?, ?, ?, ?, ?, ?, ?)", moves)

    def judge(self, judgements: Iterable[Judgement], by: str | None = None, made: str | None = None) -> None:
        sql = "INSERT INTO judgements (a, b, same, event, actor, made) VALUES (?, ?, ?, ?, ?, ?)"
        self._add(sql, [(*judgement[:4], by, made or self.time) for judgement in judgements])

    def retract(self, judgements: Iterable[Judgement]) -> None:
        sql = "UPDATE judgements SET retracted = ? WHERE a = ? AND b = ? AND same = ? AND event IS ?"
        self._add(sql + " AND retracted IS NULL", [(self.time, *judgement[:4]) for judgement in judgements])

    def forget(self, records: Iterable[str]) -> None:
        """A judgement goes with either of its records."""
        self._add("DELETE FROM judgements WHERE a = ?1 OR b = ?1", [(key,) for key in records])

    def doubt(self, settled: Iterable[Doubt], new: Sequence[Doubt]) -> None:
        self._add("DELETE FROM doubts WHERE record = ? AND other = ?", [doubt[:2] for doubt in settled])
        self._add("INSERT OR REPLACE INTO doubts VALUES (?, ?, ?)", new)

    def revive(self, people: Iterable[str]) -> None:
        self._add("DELETE FROM aliases WHERE former = ?", [(person,) for person in people])

    def lead(self, aliases: dict[str, str]) -> None:
        """Each id, and every one that led to it, leads to its new person."""
        self._add("UPDATE aliases SET person = ?2 WHERE person = ?1", list(aliases.items()))
        self._add("INSERT OR REPLACE INTO aliases VALUES (?, ?)", list(aliases.items()))

    def retire(self, people: Iterable[str]) -> None:
        self._add("DELETE FROM aliases WHERE person = ?", [(person,) for person in people])

    def gap(self, event: int, people: Iterable[str] = (ANYONE,)) -> None:
        sql = "INSERT INTO gaps VALUES (?, ?) ON CONFLICT DO UPDATE SET event = max(event, excluded.event)"
        self._add(sql, [(person, event) for person in people])

    def _add(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        if rows:
            self.append((sql, rows))
