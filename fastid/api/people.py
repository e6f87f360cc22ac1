"""The methods of an Index that keep people: their ids, the clerks' decisions, and the history."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from functools import partial
from typing import TYPE_CHECKING, Any, Unpack

from fastid.index import doubts
from fastid.store.base import Store
from fastid.tables import Source, cell_text
from fastid.tables.source import Reading

if TYPE_CHECKING:
    import pyarrow as pa

    from fastid.index.golden import Person
    from fastid.index.rules import Names, Orders


class PeopleMethods:
    _store: Store

    def resolve(
        self,
        table: Source | Mapping[str, Any] | None = None,
        source: str | None = None,
        *,
        threshold: float | None = None,
        replace: bool = False,
        must_agree: Names = None,
        one_per: Names = None,
        in_order: Orders = None,
        threads: int | None = None,
        **reading: Unpack[Reading],
    ) -> pa.Table:
        """Store a table, or one dict, in one commit. Each record joins its person or starts a new one.

        Gives `id`, `person_id`, `status` (new, joined or review) and `probability` for each. With `source`
        an id becomes "SOURCE:ID". A record whose id is stored updates that one, and is judged again. If it
        is another person's, that is an error; with `replace` the stored one is removed instead.

        The rules are added to the index's: a person's records agree in the columns `must_agree`, at most one
        is from each source in `one_per`, and the dates of the columns `in_order` come in that order. The
        index also keeps the `threshold`: the probability from which records join.

        With no table everyone is judged again, and the result has the records whose person changed.
        """
        from fastid.index import resolving
        from fastid.index.id_types import integer_ids, typed
        from fastid.index.retraining import make_room
        from fastid.index.rules import RuleOptions
        from fastid.store.changes import table_of

        terms = resolving.Terms(
            source, RuleOptions(must_agree, one_per, in_order), threshold, threads, replace
        )
        if table is None:
            return resolving.judge_everyone(self._store, terms)
        rows = table_of(table, reading)
        result = resolving.resolve(self._store, rows, terms, partial(make_room, self._store, threads))
        doubts.warn_once_if_unfit(self._store.now())
        return typed(result, ["id"], None if source else integer_ids(rows))

    def link(self, a: str | int, b: str | int, *, by: str | None = None, note: str | None = None) -> int:
        """Decide that two records are one person. Returns the event's number."""
        from fastid.resolve.judging import decide

        return decide(self._store, cell_text(a), cell_text(b), True, *_texts(by, note))

    def unlink(self, a: str | int, b: str | int, *, by: str | None = None, note: str | None = None) -> int:
        """Decide that two records are two people, and part them if need be. Returns the event's number."""
        from fastid.resolve.judging import decide

        return decide(self._store, cell_text(a), cell_text(b), False, *_texts(by, note))

    def split(
        self, ids: str | int | Iterable[str | int], *, by: str | None = None, note: str | None = None
    ) -> int:
        """Decide that these records are one person, apart from the rest of theirs. Returns the event."""
        from fastid.resolve.ids import texts
        from fastid.resolve.judging import split
        from fastid.store.changes import keys_of

        return split(self._store, texts(keys_of(ids), 0), *_texts(by, note))

    def undo(self, event: int, *, by: str | None = None, note: str | None = None) -> int:
        """Take back a decision, or a join or merge of `resolve`. Returns the new event's number."""
        from fastid.resolve.judging import undo

        return undo(self._store, event, *_texts(by, note))

    def history(self, record_id: str | int) -> pa.Table:
        """What has happened to a record and to the others of its person: a row an event, the oldest first."""
        from fastid.resolve.history import as_table, history

        return as_table(history(self._store, cell_text(record_id)))

    def changes(self, since: int = 0, *, limit: int | None = None) -> pa.Table:
        """The records whose person changed after the event `since`, in the order in which to apply them.

        Gives `event`, `record_id`, `person_id` and `former_person_id`. A removed record has no `person_id`.
        A row with no `record_id` stands for erased ones: forget the records of its `former_person_id`, or
        all if it has none. With `limit`, the page ends with the event in which that many rows are reached.
        """
        from fastid.index.following import page_table
        from fastid.resolve.feed import changes_since

        return page_table(changes_since(self._store, since, limit))

    def person(
        self,
        record_id: str | int | None = None,
        *,
        person_id: str | None = None,
        latest_by: str | None = None,
        prefer: Names = None,
    ) -> Person:
        """The person of a record, or the one that a person id leads to. The options are those of `people`."""
        from fastid.index.golden import person

        return person(self._store, record_id, person_id, latest_by, prefer)

    def people(self, *, latest_by: str | None = None, prefer: Names = None) -> pa.Table:
        """One row a person, with the best value of each column and the id of the record that it is from.

        A whole value beats a partial one. Then the sources in `prefer` win, in their order, and then the
        latest record: by the dates in the column `latest_by`, or else by arrival.
        """
        from fastid.index.golden import people_table

        self._store.verify()
        return people_table(self._store.now(), latest_by, prefer)


def _texts(by: Any, note: Any) -> tuple[str | None, str | None]:
    return None if by is None else cell_text(by), None if note is None else cell_text(note)
