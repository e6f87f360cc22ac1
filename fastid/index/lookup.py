"""Looks up one record."""

from __future__ import annotations

from collections.abc import Mapping
from functools import lru_cache
from numbers import Integral
from operator import attrgetter
from typing import Any, NamedTuple, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np

from fastid.errors import InputError
from fastid.fields.placeholders import says_nothing
from fastid.fields.records import ENTITY, ID, lone_record
from fastid.fields.schema import Schema
from fastid.index.answer import Candidate, LazyReasons, Match
from fastid.index.doubts import warn_once, warn_once_if_unfit
from fastid.index.searching import searcher_for
from fastid.index.watching import TOO_SPARSE, are_too_sparse
from fastid.mapping.reader import Reader
from fastid.model.decision import USUAL, Target
from fastid.model.learned import Learned
from fastid.model.rivals import MATCH, STATUSES
from fastid.model.searcher import Answers, Searcher
from fastid.search.candidates import Candidates
from fastid.search.metric import Limits
from fastid.search.prototypes import retriever_for
from fastid.store.base import Store
from fastid.store.ledger import Rules
from fastid.store.snapshot import Snapshot
from fastid.tables.cells import cell_text
from fastid.tables.columns import listed
from fastid.tables.source import Reading, read_options
from fastid_ext.text.records import Records
from fastid_ext.text.tidy import clean_record

_MOST_KEPT_IN_ORDER = 2048  # The kernel keeps its hits sorted, which is slow for more.
_MOST_LOOKUPS = 256  # A service's callers may send ever new keys.
_NO_KEYS: tuple[str, ...] = ()
_new = object.__new__

# The values of a `Target`, the engine, the budget, `approximate`, the order of dates and the rules
Options: TypeAlias = tuple[tuple[Any, ...], str, float | None, bool | int, str | None, Any]

_lookups: WeakKeyDictionary[Snapshot, dict[tuple[Any, ...], Lookup]] = WeakKeyDictionary()


class Neighbor(NamedTuple):
    """A person near a record: the id of their nearest record, and its distance."""

    id: str
    distance: float


def reader_for(
    snapshot: Snapshot, record: Any, mapping: Mapping[str, str] | None, date_order: str | None
) -> Reader:
    if not hasattr(record, "keys"):
        raise InputError(
            f"A record is a dict of fields, and this is a {type(record).__name__}. For a table, call match()."
        )
    pairs = tuple(mapping.items()) if mapping else ()
    return _reader(snapshot.learned.fields, tuple(record.keys()), snapshot.id_column, pairs, date_order)


@lru_cache(maxsize=64)
def _reader(
    fields: Schema, keys: tuple[str, ...], id_column: str, mapping: tuple[Any, ...], date_order: str | None
) -> Reader:
    reading = Reading(id=id_column, mapping=dict(mapping), date_order=date_order)
    read_options(reading)
    return Reader(fields, keys, reading, "the record", stored=False)


class Lookup:
    """All that lookups with the same keys and options share. It must not keep their snapshot alive."""

    def __init__(
        self, snapshot: Snapshot[Learned], searcher: Searcher, reader: Reader, rules: Rules | None
    ) -> None:
        warn_once_if_unfit(snapshot)
        self.searcher, self.reader, self._rules = searcher, reader, rules
        is_one_call = searcher.retriever.is_exact and searcher.obey is None and rules is None
        self._look_up = searcher.pipeline().look_up if is_one_call else None
        self._is_usual = not reader.alignment.unused and snapshot.learned.population is not None
        self.is_quick = is_one_call and self._is_usual
        is_direct = reader.alignment.is_direct and not reader.fields.completes_plain
        self._keys = reader.alignment.sources if is_direct else None

    def identify(
        self,
        snapshot: Snapshot[Learned],
        record: Mapping[str, Any],
        path: bytes | None = None,
        token: bytes = b"",
    ) -> Match | None:
        """None if the file at `path` lacks `token`. Only a lookup that `is_quick` may be given one."""
        reader, unused = self.reader, _NO_KEYS
        plain = self._keys and clean_record(reader.plain_cells, self._keys, record)
        if plain:
            texts, cells = plain
        else:
            cells = reader.cleaned(texts := reader.alignment.record(record))
        if self._look_up is None:
            answer = _in_short(self._answers(snapshot, record, cells))
        elif (answer := self._look_up(cells, Candidate, path, token)) is None:  # type: ignore[assignment]
            return None
        if not self._is_usual or (not plain and cells.count(b"") != texts.count("")):
            unused = _warn_of_lookup(snapshot.learned, reader, record, texts, cells)
        status, threshold, entity, candidates = answer
        best, distance, probability = candidates[0] if candidates else (None, None, 0.0)
        match = _new(Match)  # A frozen class would set its fields one by one, holding the GIL.
        match.__dict__.update(
            id=best if status == MATCH else None,
            candidate_id=best,
            probability=probability,
            distance=distance,
            status=STATUSES[status],
            candidates=candidates,
            _reasons=LazyReasons(snapshot, self.searcher, texts, cells, candidates),
            _threshold=threshold,
            unused=unused,
            _entity=entity,
        )
        return match

    def _answers(self, snapshot: Snapshot[Learned], record: Mapping[str, Any], cells: list[bytes]) -> Answers:
        answers = self.searcher.answer(lone_record(cells))
        if self._rules is None:
            return answers
        from fastid.index.ruling import ruled
        from fastid.tables import read_table

        return ruled(snapshot, self._rules, answers, read_table([dict(record.items())]))


def _in_short(answers: Answers) -> tuple[int, float, bytes, tuple[Candidate, ...]]:
    """What `Pipeline.look_up` gives, where marks, rules or another retriever have a say."""
    found, contest, winner = answers.candidates, answers.contest, int(answers.winners[0])
    status, threshold = int(answers.statuses[0]), float(np.take(answers.policy.threshold, 0))
    if winner < 0:
        return status, threshold, b"", ()
    chances = answers.odds / (1.0 + contest.best + contest.others)
    ids = map(bytes.decode, found.records.column(ID))
    others = list(map(Candidate, ids, found.distances.tolist(), chances.tolist()))
    best = others.pop(winner)
    others.sort(key=attrgetter("probability"), reverse=True)
    return status, threshold, found.records.row(winner)[ENTITY], (best, *others)


def identify_in(
    store: Store, record: Mapping[str, Any], options: Options, mapping: Mapping[str, str] | None
) -> Match:
    """Leaves it to the kernel to see whether the store has changed, as that needs no GIL."""
    snapshot, path, token = store.last_seen()
    try:
        lookup = _lookups[snapshot][_key(record, options, mapping)]
        match = lookup.identify(snapshot, record, path, token) if lookup.is_quick else None
    except (AttributeError, KeyError, TypeError, InputError):  # A real fault is met again below.
        match = None
    return match or identify(store.now(), record, options, mapping)


def identify(
    snapshot: Snapshot[Learned],
    record: Mapping[str, Any],
    options: Options = (USUAL, "auto", None, False, None, None),
    mapping: Mapping[str, str] | None = None,
) -> Match:
    try:
        key = _key(record, options, mapping)
        lookup = _lookups[snapshot][key]
    except (AttributeError, KeyError, TypeError):  # What cannot be a key gets its error below.
        lookup = None
    if lookup is None:
        target, engine, budget, approximate, date_order, asked = options
        searcher = searcher_for(
            snapshot, Target(*target), budget=budget, engine=engine, approximate=approximate
        )
        rules = None
        if asked or (snapshot.head and any(snapshot.head.rules)):
            from fastid.index.rules import RuleOptions
            from fastid.index.ruling import rules_for

            rules = rules_for(snapshot, asked or RuleOptions())
        lookup = Lookup(snapshot, searcher, reader_for(snapshot, record, mapping, date_order), rules)
        known = _lookups.setdefault(snapshot, {})
        if len(known) >= _MOST_LOOKUPS:
            known.clear()
        known[key] = lookup
    match = lookup.identify(snapshot, record)
    assert match is not None
    return match


def _key(record: Mapping[str, Any], options: Options, mapping: Mapping[str, str] | None) -> tuple[Any, ...]:
    # True equals 1, and `approximate` tells them apart.
    return *record.keys(), options, type(options[3]), mapping and tuple(mapping.items())


def _warn_of_lookup(
    learned: Learned, reader: Reader, record: Mapping[str, Any], texts: list[str], cells: list[bytes]
) -> tuple[str, ...]:
    """Gives the keys that were not used. A lost value can no longer speak against a wrong candidate."""
    alignment, has = reader.alignment, list(map(bool, cells))
    if learned.population is None and _is_too_sparse(learned, tuple(has)):
        warn_once(learned, "sparse", TOO_SPARSE)
    unused = [key for key in alignment.unused if not says_nothing(cell_text(record[key]))]
    if unused and alignment.absent:
        warn_once(
            learned,
            f"keys {unused}",
            f"Not using {listed(unused)} of the record, which has no {listed(alignment.absent)}. To pair a "
            "key with a field, pass mapping={THEIRS: OURS}.",
        )
    for at, text in enumerate(texts):
        if text and not has[at] and not says_nothing(text):
            unused += alignment.used[at]
            lost = learned.fields[at]
            warn_once(
                learned,
                f"field {lost.name}",
                f"The record's {lost.name!r} is a placeholder or no {lost.kind}, and counts as missing. "
                "Correct it if you can. For later records, see match.unused.",
            )
    return tuple(dict.fromkeys(unused))


@lru_cache(maxsize=256)
def _is_too_sparse(learned: Learned, filled: tuple[bool, ...]) -> bool:
    return are_too_sparse(learned, np.array([filled]))


def asked_limits(k: int, radius: float) -> Limits:
    if not isinstance(k, Integral) or k < 1 or not radius >= 0:
        raise InputError(f"k is {k} and radius is {radius}. Pass a k of 1 or more, and a radius from 0 up.")
    return Limits(min(k, 2**31), radius, np.inf)


def neighbors(snapshot: Snapshot, query: Records, k: int, radius: float, engine: str) -> list[Neighbor]:
    limits = asked_limits(k, radius)._replace(k=min(k, _MOST_KEPT_IN_ORDER))
    metric, registry = snapshot.learned.metric, snapshot.registry
    found = retriever_for(metric, registry, engine).search(query, limits)
    if k > len(found.distances) == _MOST_KEPT_IN_ORDER:
        rows = [(at, segment.live_rows()) for at, segment in enumerate(registry.segments)]
        places = np.concatenate([np.column_stack([np.full(len(live), at), live]) for at, live in rows])
        records, order = registry.take(places), np.arange(len(places))
        distances = metric.kernel.distances(query, 0 * order, records, order)
        found = Candidates.among(1, 0 * order, distances, places, records, asked_limits(k, radius))
    return list(map(Neighbor, map(bytes.decode, found.records.column(ID)), found.distances.tolist()))
