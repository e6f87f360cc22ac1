"""Finds the part of an index that a change touches, and what is settled about it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fastid.errors import InputError
from fastid.fields.records import ENTITY, ID
from fastid.model.learned import Learned
from fastid.resolve.constraints import Bounds, Constraints, Facts
from fastid.resolve.groups import given_clusters, joined, links_of
from fastid.resolve.ids import as_keys, number_of, texts
from fastid.resolve.pool import Pool
from fastid.resolve.resolver import N_NEIGHBOURS
from fastid.resolve.rules import agreeing, bounds_of, raw_columns, wordings
from fastid.resolve.scoring import Outside
from fastid.search.exact import Retriever
from fastid.store.base import Store
from fastid.store.ledger import Doubt, Judgement, Rules
from fastid.store.registry import Registry
from fastid.store.snapshot import Snapshot
from fastid_ext.text.records import Records


class ContradictionError(InputError):
    """What was asked goes against a judgement or a rule."""


class Scope(NamedTuple):
    """Whole people, by their records' places, with the judgements and doubts that name any of those."""

    places: np.ndarray
    judgements: list[Judgement]
    doubts: list[Doubt]


def everyone(store: Store, registry: Registry) -> Scope:
    with store.reading() as (_, ledger):
        return Scope(registry.places(), ledger.judgements(), ledger.doubts())


def around(
    store: Store,
    snapshot: Snapshot[Learned],
    seeking: np.ndarray,
    others: np.ndarray,
    gone: list[str],
    threads: int | None,
) -> Scope:
    """The people at these places, those whom the `seeking` find, and whoever they or the `gone` may be."""
    learned, registry = snapshot.learned, snapshot.registry
    limits, retriever = (learned.link_limits(N_NEIGHBOURS), Retriever(learned.metric, registry))
    found = retriever.search_all(registry.take(seeking), limits, threads, hide_self=True).places
    places, seen = np.concatenate([seeking, found, others]), set[str]()
    with store.reading() as (_, ledger):
        doubts = set(ledger.doubts_of(gone))
        while True:
            ids = set(texts(registry.take(places := registry.with_fellows(places)), ID))
            doubts.update(ledger.doubts_of(list(ids - seen)))
            seen = ids
            beyond = list({key for doubt in doubts for key in doubt[:2]} - ids)
            if not beyond or not len(more := registry.find(ID, as_keys(beyond))[1]):
                return Scope(places, ledger.judgements(list(ids)), list(doubts))
            places = np.concatenate([places, more])


def outside_of(pool: Pool, registry: Registry, n_people: int) -> Outside:
    """The index counts records, so its counts are scaled to the `n_people` beyond the pool."""
    if not (n_records := registry.n_records - len(pool.rows)):
        return Outside()
    counts = registry.count(pool.records, words=True) - pool.registry.count(pool.records, words=True)
    scaled = np.rint(counts * (n_people / n_records)).astype(np.int64)
    return Outside(n_people, np.maximum(scaled, counts > 0))


def bounds_at(registry: Registry, places: np.ndarray, records: Records, rules: Rules) -> Bounds:
    raw = registry.raw(places) if raw_columns(rules, registry.fields) else pa.table({})
    return bounds_of(rules, registry.fields, records, raw)


def facts_of(
    records: Records, bounds: Bounds, rules: Rules, judgements: Sequence[Judgement], idle: np.ndarray
) -> Facts:
    """`records` have their entities as given. Two people whose ids the user gave merge only by a link."""
    rows = {key: row for row, key in enumerate(texts(records, ID))} if judgements else {}
    same, apart = (
        [
            (each, rows[each.a], rows[each.b])
            for each in judgements
            if each.same == kind and {each.a, each.b} <= rows.keys()
        ]
        for kind in (True, False)
    )
    entities = texts(records, ENTITY)
    tied = given_clusters(records) if any(entities) else np.arange(len(records))
    tied = joined(tied, links_of([each[1:] for each in same]))
    for judgement, left, right in apart:
        if tied[left] == tied[right]:
            links = [str(each.event) for each, row, _ in same if each.event and tied[row] == tied[left]]
            has_entity = any(entities[row] for row in np.flatnonzero(tied == tied[left]))
            raise _contradiction(judgement, links, has_entity)
    if len(broken := np.argwhere(bounds.broken(tied))):
        raise ContradictionError(
            f"One person would break the rule that {wordings(rules)[broken[0, 1]]}. Nothing was changed. "
            "Correct the records or their entity, or undo the link between them."
        )
    named = [key if key and number_of(key) < 0 else "" for key in entities]
    reserved = Bounds.of([agreeing(as_keys(named))] if any(named) else [], len(records))
    return Facts(tied, Constraints(bounds, links_of([each[1:] for each in apart])), reserved, idle)


def _contradiction(unlink: Judgement, links: list[str], has_entity: bool) -> ContradictionError:
    if unlink.number is not None:
        return ContradictionError(
            f"That would join two records that event {unlink.event} marked as different people. Nothing was "
            "changed. If that decision was wrong, undo it first."
        )
    causes = [f"the link of event {', '.join(links)}"] * bool(links)
    causes += ["the entity that they were given"] * has_entity
    return ContradictionError(
        f"These records are held together by {' and by '.join(causes)}, so nothing was changed. Undo a link "
        "that was wrong, or resolve a record again with its right entity."
    )
