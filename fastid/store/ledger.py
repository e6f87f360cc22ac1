"""The ledger's tables: what happened to each record, what the clerks decided, and what waits for them.

It holds ids, never a field's value. Its rows are written in the transaction that commits the manifest.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple, TypeAlias

Select: TypeAlias = Callable[[str, Sequence[Any]], list[Any]]
Write: TypeAlias = tuple[str, Iterable[Sequence[Any]] | None]  # a statement, and the values for each run

TABLES = {
    "commits": "(first INTEGER PRIMARY KEY, time TEXT, actor TEXT, note TEXT, model TEXT, undoes INTEGER)",
    "moves": "(event INTEGER, record TEXT, action TEXT, person TEXT, former TEXT, other TEXT, "
    "probability REAL, PRIMARY KEY (event, record)) WITHOUT ROWID",
    "decisions": "(event INTEGER PRIMARY KEY, record TEXT, other TEXT, same INTEGER)",
    "aliases": "(former TEXT PRIMARY KEY, person TEXT) WITHOUT ROWID",
    "doubts": "(record TEXT, other TEXT, probability REAL, PRIMARY KEY (record, other)) WITHOUT ROWID",
}
_INDEXED = (
    *(("commits", "undoes"), ("moves", "record"), ("moves", "other"), ("decisions", "record")),
    *(("decisions", "other"), ("aliases", "person"), ("doubts", "other"), ("doubts", "probability")),
)
_KEYS_AT_ONCE = 450  # An older SQLite takes 999 values, and a statement may use each key twice.

NEW, JOINED, REVIEW = JUDGED = "new", "joined", "review"
ADDED, MERGED, PARTED, REMOVED = "added", "merged", "parted", "removed"
LINK, UNLINK, UNDO = "link", "unlink", "undo"


class Rules(NamedTuple):
    """What the records of one person must keep to: equal columns, sources that occur once, ordered pairs."""

    must_agree: tuple[str, ...] = ()
    one_per: tuple[str, ...] = ()
    in_order: tuple[tuple[str, ...], ...] = ()

    @classmethod
    def from_json(cls, lists: Sequence[Any]) -> "Rules":
        return cls(tuple(lists[0]), tuple(lists[1]), tuple(map(tuple, lists[2])))


class Head(NamedTuple):
    """The ledger's part of the manifest. Person ids are numbered up to `n_ids`, and end in `tag`."""

    tag: str
    n_events: int
    n_ids: int
    n_people: int
    rules: Rules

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


class Commit(NamedTuple):
    """What the events from `first` up to the next commit's have in common."""

    first: int
    time: str
    by: str | None
    note: str | None
    model: str | None
    undoes: int | None


class Decision(NamedTuple):
    event: int
    record: str
    other: str
    same: bool


class Ledger:
    """Reads the tables. Without `select` there are none yet."""

    def __init__(self, select: Select | None) -> None:
        self._select = select or (lambda sql, values: [])

    def moves_of(self, records: Sequence[str]) -> list[Move]:
        """The oldest first."""
        return sorted(map(Move._make, self._among("SELECT * FROM moves WHERE record IN ({0})", records)))

    def moves_beside(self, records: Sequence[str]) -> list[Move]:
        return list(map(Move._make, self._among("SELECT * FROM moves WHERE other IN ({0})", records)))

    def moves_in(self, event: int) -> list[Move]:
        return list(map(Move._make, self._select("SELECT * FROM moves WHERE event = ?", [event])))

    def commit_of(self, event: int) -> Commit:
        sql = "SELECT * FROM commits WHERE first <= ? ORDER BY first DESC LIMIT 1"
        return Commit(*self._select(sql, [event])[0])

    def undone_by(self, event: int) -> int | None:
        return next(
            (row[0] for row in self._select("SELECT first FROM commits WHERE undoes = ?", [event])), None
        )

    def decisions(self, records: Sequence[str] | None = None) -> list[Decision]:
        """Those in force: all, or those that name any of `records`."""
        if records is None:
            rows = self._select("SELECT * FROM decisions", [])
        else:
            rows = self._among("SELECT * FROM decisions WHERE record IN ({0}) OR other IN ({0})", records)
        return [
            Decision(event, record, other, bool(same)) for event, record, other, same in sorted(set(rows))
        ]

    def aliases(self, formers: Sequence[str] | None = None) -> dict[str, str]:
        """The person that each id of a merged one leads to."""
        if formers is None:
            return dict(self._select("SELECT * FROM aliases", []))
        return dict(self._among("SELECT * FROM aliases WHERE former IN ({0})", formers))

    def doubts(self, skip: int, count: int) -> list[tuple[str, str, float]]:
        """The likeliest first. Some may have been settled since."""
        sql = "SELECT * FROM doubts ORDER BY probability DESC, record DESC, other DESC LIMIT ? OFFSET ?"
        return self._select(sql, [count, skip])

    def scrubbing(self) -> list[Write]:
        """What erases the removed records' ids, the notes on events that name them, and notes that do."""
        gone = self._select(
            "SELECT record, max(event) FROM moves WHERE action = ? GROUP BY record", [REMOVED]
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


class Entries:
    """What one commit writes. With `begin` it makes the tables, and indexes them once they are filled."""

    def __init__(self, *, begin: bool) -> None:
        self._begin, self._writes = begin, list[Write]()

    def commit(
        self,
        first: int,
        model: str | None,
        by: str | None = None,
        note: str | None = None,
        undoes: int | None = None,
        time: str | None = None,
    ) -> None:
        time = time or datetime.now(UTC).isoformat(timespec="seconds")
        self._add("INSERT INTO commits VALUES (?, ?, ?, ?, ?, ?)", [(first, time, by, note, model, undoes)])

    def moves(self, moves: Iterable[Sequence[Any]]) -> None:
        self._add("INSERT INTO moves VALUES (?, ?, ?, ?, ?, ?, ?)", moves)

    def decide(self, decisions: Sequence[Decision]) -> None:
        self._add("INSERT INTO decisions VALUES (?, ?, ?, ?)", decisions)

    def lift(self, event: int) -> None:
        self._add("DELETE FROM decisions WHERE event = ?", [(event,)])

    def doubt(self, pairs: Sequence[tuple[str, str, float]]) -> None:
        self._add("INSERT OR REPLACE INTO doubts VALUES (?, ?, ?)", pairs)

    def forget(self, table: str, records: Iterable[str]) -> None:
        """The doubts, or the decisions, that name these records."""
        self._add(f"DELETE FROM {table} WHERE record = ?1 OR other = ?1", [(key,) for key in records])

    def revive(self, people: Iterable[str]) -> None:
        self._add("DELETE FROM aliases WHERE former = ?", [(person,) for person in people])

    def lead(self, aliases: dict[str, str]) -> None:
        """Each id, and every one that led to it, leads to its new person."""
        self._add("UPDATE aliases SET person = ?2 WHERE person = ?1", list(aliases.items()))
        self._add("INSERT OR REPLACE INTO aliases VALUES (?, ?)", list(aliases.items()))

    def retire(self, people: Iterable[str]) -> None:
        self._add("DELETE FROM aliases WHERE person = ?", [(person,) for person in people])

    def writes(self) -> tuple[Write, ...]:
        if not self._begin:
            return tuple(self._writes)
        tables = [f"CREATE TABLE {name} {columns}" for name, columns in TABLES.items()]
        indexes = [f"CREATE INDEX {t}_{c} ON {t} ({c})" for t, c in _INDEXED]
        return (*((sql, None) for sql in tables), *self._writes, *((sql, None) for sql in indexes))

    def _add(self, sql: str, rows: Iterable[Sequence[Any]]) -> None:
        if rows:
            self._writes.append((sql, rows))
