"""A pool over an index: the records to be judged, and the stored people whom they meet on the way."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from fastid.errors import InputError
from fastid.fields.records import ENTITY, ID, column_of, with_keys
from fastid.model.learned import Learned
from fastid.people.barriers import NO_BARRIERS, Barriers, Bounds
from fastid.people.groups import Links, joined
from fastid.people.ids import as_keys, number_of, people_of, places_of, texts
from fastid.people.links import search
from fastid.people.pool import Pool
from fastid.people.rules import agreeing, bounds_of, raw_columns, wordings
from fastid.people.scores import holders
from fastid.search.exact import Retriever
from fastid.search.metric import Limits, Metric
from fastid.store.base import Store
from fastid.store.ledger import Decision, Head
from fastid.store.raw import column_or_nulls, stack_raw
from fastid.store.registry import place_keys
from fastid.store.rows import Rows
from fastid.store.snapshot import Snapshot
from fastid_ext.text.records import Records

NOWHERE = np.zeros((0, 2), np.int64)


class ContradictionError(InputError):
    """What was asked goes against a decision or a rule."""


class IndexPool(Pool):
    """The rows are those that arrive, the stored ones that are judged again, and last those that were met.

    For each row, `ids` holds its record's id, `held` its person's id so far, and `places` where it is stored;
    a new record has "" and -1. `given` holds what a loose row has in the user's column of entities.
    """

    def __init__(
        self,
        store: Store,
        snapshot: Snapshot[Learned],
        head: Head,
        *,
        arrivals: Rows | None = None,
        reopened: np.ndarray = NOWHERE,
        leaving: np.ndarray = NOWHERE,
        lifted: int | None = None,
        threads: int | None = None,
    ) -> None:
        """The people of `reopened`, `leaving` and of replaced records are judged again, as if the decision
        `lifted` had never been made. Only where records arrive is the rest of the index searched."""
        registry, fields = snapshot.registry, snapshot.learned.fields
        records = arrivals.records if arrivals else Records.from_cells([], len(fields) + 2)
        super().__init__(fields, records, np.arange(len(records)), NO_BARRIERS, threads)
        self.store, self.snapshot, self.head, self.arrivals = store, snapshot, head, arrivals
        self.n_arriving, self.leaving, self.lifted = len(records), leaving, lifted
        self.ids, self.given, self.held = texts(records, ID), texts(records, ENTITY), [""] * len(records)
        self.places, self.decisions = np.full((len(records), 2), -1), list[Decision]()
        self._columns = raw_columns(head.rules, fields)
        self._raw = [self._ruled(arrivals.raw)] if arrivals and self._columns else []
        self._elsewhere = np.zeros((0, 0), np.int64)

        which, replaced = registry.find(ID, column_of(records, ID))
        self.places[which] = replaced
        for row, person in zip(which.tolist(), people_of(registry.take(replaced)), strict=True):
            self.held[row] = person
        going = np.concatenate([replaced, leaving])
        opened = registry.with_fellows(np.concatenate([going, reopened]))
        self.registry = registry.without(opened) if len(opened) else registry
        self.gone = registry.take(leaving)
        self.n_people_elsewhere = head.n_people
        self._ask_ledger([self.ids[row] for row in which.tolist()])
        if len(opened):
            self.n_people_elsewhere -= len(set(people_of(registry.take(opened))))
            self._reopen(opened[~np.isin(place_keys(opened), place_keys(going))])
        self._tie_the_settled()

    def meet(self, places: np.ndarray) -> np.ndarray:
        """The rows of these stored records. Those that are not here yet come with their whole person."""
        known = set(place_keys(self.places[self.n_loose :]).tolist())
        new = places[[key not in known for key in place_keys(places).tolist()]] if known else places
        if len(new):
            first_rows, start = dict[str, int](), len(self.ids)
            people = self._append(self.registry.with_fellows(new))
            firsts = [first_rows.setdefault(person, row) for row, person in enumerate(people, start)]
            self.prior = np.append(self.prior, firsts)
            self.n_people_elsewhere -= len(first_rows)
            self._set_barriers()
        keys = place_keys(self.places[self.n_loose :])
        order = np.argsort(keys)
        return self.n_loose + order[np.searchsorted(keys[order], place_keys(places))]

    def tie(self, pairs: Links, remedy: str = "Nothing was changed.") -> None:
        """Settles that each pair of rows is one person, unless a decision or a rule forbids it."""
        prior = joined(self.prior, pairs)
        for decision, left, right in self.decided(same=False):
            if prior[left] == prior[right]:
                raise ContradictionError(
                    f"That would join two records that event {decision.event} marked as different people. "
                    f"{remedy} If that decision was wrong, undo it first."
                )
        if (bounds := self._rules) is not None:
            rows, rules = np.nonzero(bounds.broken(prior) & ~bounds.broken(self.prior))
            if len(rows):
                raise ContradictionError(
                    f"One person would break the rule that {wordings(self.head.rules)[rules[0]]}. "
                    f"{remedy} Correct the records or their entity, or undo the link between them."
                )
        self.prior = prior

    def part(self, left: int, right: int) -> None:
        """Keeps two rows apart while this pool is judged."""
        self.decisions.append(Decision(0, self.ids[left], self.ids[right], False))
        self._set_barriers()

    def decided(self, *, same: bool) -> list[tuple[Decision, int, int]]:
        """The decisions of one kind whose records are both here, with their rows."""
        chosen = [decision for decision in self.decisions if decision.same == same]
        rows = {key: row for row, key in enumerate(self.ids)} if chosen else {}
        return [(d, rows[d.record], rows[d.other]) for d in chosen if d.record in rows and d.other in rows]

    def marked(self) -> np.ndarray:
        """The other record may not have been met yet."""
        named = {key for decision in self.decisions for key in (decision.record, decision.other)}
        return np.flatnonzero([key in named for key in self.ids])

    def firm_barriers(self) -> Barriers:
        return self.barriers._replace(bounds=self._rules)

    def counts_elsewhere(self) -> np.ndarray | int:
        """The index counts records, so its counts are scaled to people."""
        n_records = self.registry.n_records - (len(self.ids) - self.n_loose)
        if not n_records:
            return 0
        if len(self._elsewhere) != len(self.ids):
            met = holders(self.fields, self.records, np.arange(len(self.ids)), self.threads, self.n_loose)
            counts = self.registry.count(self.records) - met
            scaled = np.rint(counts * (self.n_people_elsewhere / n_records)).astype(np.int64)
            self._elsewhere = np.maximum(scaled, counts > 0)
        return self._elsewhere

    def links(self, metric: Metric, limits: Limits, rows: np.ndarray, clusters: np.ndarray) -> Links:
        left, right = super().links(metric, limits, rows, clusters)
        if not self.arrivals or not self.registry.n_records:
            return left, right
        # A query hides one stored person of its own cluster, or else nobody.
        hidden = np.full(len(clusters), -1)
        hidden[clusters[self.n_loose :]] = np.arange(self.n_loose, len(clusters))
        hidden = np.where(hidden[clusters] < 0, 0, hidden[clusters])
        hidden[self.n_loose :] = np.arange(self.n_loose, len(clusters))
        width, nobody = self.records.width, Records.from_cells([b"", b""], 2)

        def queries(some: np.ndarray) -> Records:
            keys = Records.concatenate([self.records.take(hidden[some], [width - 2, width - 1]), nobody])
            keys = keys.take(np.where(hidden[some] < self.n_loose, len(some), np.arange(len(some))))
            return with_keys(self.records.take(some), column_of(keys, 0), column_of(keys, 1))

        asked, places = search(Retriever(metric, self.registry), limits, rows, queries, self.threads)
        return np.append(left, asked), np.append(right, self.meet(places))

    def _ruled(self, raw: pa.Table) -> pa.Table:
        """What the rules read. The ids keep the number of rows."""
        wanted = dict.fromkeys([self.snapshot.id_column, *self._columns])
        return raw.select([name for name in wanted if name in raw.column_names])

    def _ask_ledger(self, records: Sequence[str]) -> None:
        if records and self.head.n_events:
            with self.store.reading() as (_, ledger):
                found = ledger.decisions(records)
            self.decisions = sorted({*self.decisions, *(d for d in found if d.event != self.lifted)})

    def _append(self, places: np.ndarray) -> list[str]:
        records = self.snapshot.registry.take(places)
        ids, people = texts(records, ID), people_of(records)
        self.records = Records.concatenate([self.records, records])
        self.ids, self.held = self.ids + ids, self.held + people
        self.places = np.concatenate([self.places, places])
        if self._columns:
            self._raw.append(self._ruled(self.snapshot.registry.raw(places)))
        self._ask_ledger(ids)
        return people

    def _reopen(self, places: np.ndarray) -> None:
        if len(places):
            self._append(places)
            self.given += given_entities(self.store, self.snapshot, places)
            self.n_loose = len(self.ids)
            self.prior, self.seeking = np.arange(self.n_loose), np.ones(self.n_loose, bool)

    def _tie_the_settled(self) -> None:
        """Records stay together if the user gave them one entity, or a clerk linked them."""
        pairs = [(left, right) for _, left, right in self.decided(same=True)]
        firsts: dict[str, int] = {}
        pairs += [(firsts.setdefault(key, row), row) for row, key in enumerate(self.given) if key]
        self.leads: dict[str, str] = {}  # where the given ids of merged people lead
        self._set_barriers()
        if firsts:
            with self.store.reading() as (_, ledger):
                self.leads = ledger.aliases(list(firsts))
            # An id that no stored loose row was given names a person of the index, or a new one.
            stored = set(self.given[self.n_arriving :])
            named = {key: self.leads.get(key, key) for key in firsts if key not in stored}
            self.meet(places_of(self.registry, list(set(named.values()))))
            holding = {person: row for row, person in enumerate(self.held)}
            for key, person in named.items():
                row = holding.get(person, firsts[key])
                if row >= self.n_loose or self.leads.get(self.given[row], self.given[row]) in ("", person):
                    pairs.append((firsts[key], row))
        if pairs:
            left, right = np.array(pairs).T
            self.tie((left, right))

    def _set_barriers(self) -> None:
        """Beyond the rules and the decisions, two people whose ids the user gave merge only by a link."""
        rules, raw = self.head.rules, stack_raw(self._raw or [pa.table({})])
        self._rules = bounds = bounds_of(rules, self.fields, self.records, raw) if any(rules) else None
        named = [key if key and number_of(key) < 0 else "" for key in self.given + self.held[self.n_loose :]]
        if any(named):
            own = Bounds.of([agreeing(as_keys(named))], len(named))
            bounds = Bounds(*map(np.hstack, zip(bounds, own, strict=True))) if bounds else own
        apart = np.array([rows for _, *rows in self.decided(same=False)], np.int64).reshape(-1, 2)
        self.barriers = Barriers((apart[:, 0], apart[:, 1]), bounds)


def given_entities(store: Store, snapshot: Snapshot, places: np.ndarray) -> list[str]:
    """What the user wrote in the column of entities, where that is or leads to the record's person."""
    if snapshot.entity_column is None or not len(places):
        return [""] * len(places)
    cells = column_or_nulls(snapshot.registry.raw(places), snapshot.entity_column).to_pylist()
    pairs = list(zip(cells, people_of(snapshot.registry.take(places)), strict=True))
    with store.reading() as (_, ledger):
        leads = ledger.aliases(list({cell for cell, person in pairs if cell and cell != person}))
    return [cell if leads.get(cell, cell) == person else "" for cell, person in pairs]
