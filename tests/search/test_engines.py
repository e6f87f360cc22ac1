"""Every engine, CPU variant, thread count and split into segments gives what the definition gives."""

import math
import random
from collections import Counter
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
import pytest

from fastid.search.candidates import Candidates
from fastid.search.exact import Retriever
from fastid.search.metric import Limits, Metric, bases
from fastid.search.prototypes import retriever_for, with_prototypes
from fastid.store.segment import Segment
from fastid.threads import map_chunks, spans
from fastid_ext import cpu
from fastid_ext.search.engines import ENGINES
from tests import reference
from tests.invented import (
    KINDS,
    damaged,
    fields_of,
    packed,
    people,
    random_metric,
    retriever_of,
    with_several,
)
from tests.variants import on_cpu

PERSON = ["name", "name", "date", "code", "number"]
NAMES = [["whole"], ["name"] * 2, ["name"] * 4, ["name", "name", "name", "whole"], ["whole", "name"]]


def retriever_among(metric, records, cuts=(), removed=frozenset()):
    segments = []
    for start, stop in pairwise([0, *sorted(cuts), len(records)]):
        segment = Segment.build(metric.fields, packed(records[start:stop], len(metric.fields) + 2))
        rows = [row - start for row in removed if start <= row < stop]
        segments.append(segment.without(np.array(rows, np.int64)))
    return retriever_of(metric, segments)


def using(engine, retriever):
    return retriever_for(retriever.metric, retriever.registry, engine)


def listed(found):
    hits = list(zip(found.distances.tolist(), found.records.column(-2), strict=True))
    return [hits[start:stop] for start, stop in pairwise(found.starts.tolist())]


def queries_for(rng, kinds, records, count):
    originals = rng.choices(records, k=count)
    return [damaged(rng, kinds, record, rng.choice([0, 0.2, 0.4, 0.6])) + record[-2:] for record in originals]


def limits_for(rng, ranked):
    """Radii and margins that fall exactly on a distance, or just short of one."""
    near = [distance for distance, _ in ranked[:12]] or [0.0]
    edge = rng.choice(near)
    yield Limits(rng.choice([1, 3, 10]), math.inf, math.inf)
    yield Limits(1000, edge, math.inf)
    yield Limits(5, math.nextafter(edge, 0), math.inf)
    yield Limits(rng.choice([2, 50]), rng.choice([edge, math.inf]), rng.choice(near) - near[0])


def check_against_the_definition(rng, metric, records, queries, retrievers, distances_from):
    for query in queries:
        hide_self = rng.random() < 0.3
        ranked = reference.people_in_order(query, records, distances_from(query), hide_self=hide_self)
        for limits in limits_for(rng, ranked):
            expected = reference.candidates(ranked, *limits)
            for retriever in retrievers:
                for variant in cpu.available() if retriever.engine != "exhaustive" else [cpu.current()]:
                    with on_cpu(variant):
                        found = retriever.search(packed([query], len(query)), limits, hide_self=hide_self)
                    assert listed(found) == [expected], (retriever.engine, variant, limits, hide_self)


@pytest.mark.parametrize("seed", range(56))
def test_every_way_to_search_equals_the_reference(seed):
    rng = random.Random(seed)
    kinds = [
        *rng.choices(list(KINDS), k=[0, 1, 3, 7, 15, 16, 20][seed % 7]),
        list(KINDS)[seed // 6 % len(KINDS)],
    ]
    if seed % 3 == 0:
        kinds[:2] = "name", "name"
        rng.shuffle(kinds)
    if seed >= 42:
        kinds = [*rng.choice(NAMES), *rng.choices(PERSON[2:], k=seed % 3)]
    metric = random_metric(rng, kinds, provable=seed % 2 == 0)
    records = people(rng, kinds, 50 if len(kinds) > 10 else 130, variety=rng.choice([4, 25]))
    queries = queries_for(rng, kinds, records, 6)
    queries = with_several(rng, kinds, queries) if seed % 5 < 2 else queries
    records = with_several(rng, kinds, records) if seed % 5 in (1, 2) else records
    removed = set(rng.sample(range(len(records)), rng.choice([0, 15])))
    live = [record for row, record in enumerate(records) if row not in removed]

    whole = retriever_among(metric, live)
    split = retriever_among(metric, records, [0, *rng.sample(range(len(records)), 3)], removed)
    retrievers = [using(engine, part) for part in (whole, split) for engine in ENGINES]
    retrievers.append(Retriever(metric, using("prototypes", split).registry))
    distances = partial(reference.distances, metric, records=live)
    check_against_the_definition(rng, metric, live, queries, retrievers, distances)
    held = [
        [set(reference.values_of(f.comparison, r[at])) for r in live] for at, f in enumerate(metric.fields)
    ]
    for at in (at for at, field in enumerate(metric.fields) if field.comparison.by_words):
        held[at] = [
            cell | reference.words_of(record[at]) for cell, record in zip(held[at], live, strict=True)
        ]
    for at in (at for at, field in enumerate(metric.fields) if field.comparison.weighed):
        for cell, record in zip(held[at], live, strict=True):
            for first in reference.values_of(metric.fields[at].comparison, record[at])[:1]:
                cell |= {text for _, text, _ in reference.weighed_words(first)}
    for query, counts in zip(
        queries, split.registry.count(packed(queries, len(kinds) + 2)).tolist(), strict=True
    ):
        for at, field in enumerate(metric.fields):
            holders = [
                sum(v in cell for cell in held[at]) for v in reference.values_of(field.comparison, query[at])
            ]
            assert counts[at] == max(holders, default=0)


@pytest.mark.parametrize("seed", range(17))
def test_proofs_from_lists_lose_nobody_in_a_large_registry(seed):
    """Lists pay only among thousands. There the kernel's own distances, checked above, rank everybody."""
    rng = random.Random(seed)
    kinds = [PERSON[:2], ["date", "code"], ["number", "text"], ["date", "number", "category"]][seed % 4]
    kinds = (
        kinds + rng.choices(list(KINDS), k=seed // 4)
        if seed < 12
        else NAMES[seed - 12] + ["date"] * (seed % 2)
    )
    metric = random_metric(rng, kinds, provable=seed % 3 > 0)
    records = people(rng, kinds, 4000, variety=1500)
    queries = queries_for(rng, kinds, records, 15)
    if seed % 5 < 2:
        queries, records = with_several(rng, kinds, queries), with_several(rng, kinds, records)
    cells, rows = packed(records, len(kinds) + 2), np.arange(len(records))
    retrievers = [retriever_among(metric, records, cuts) for cuts in ([], [150])]
    retrievers.append(using("prototypes", retrievers[0]))

    def distances(query):
        return metric.kernel.distances(packed([query], len(query)), 0 * rows, cells, rows).tolist()

    check_against_the_definition(rng, metric, records, queries, retrievers, distances)


@pytest.mark.parametrize("seed", range(8))
def test_proofs_from_grams_lose_nobody(seed):
    """The first has more rows than one window of sums, and more hopeful ones than are kept at once."""
    rng = random.Random(seed)
    kinds = [["words"], ["organisation", "date"], ["words", "words"], ["code", "words", "category"]][seed % 4]
    metric = random_metric(rng, kinds, provable=False)
    records = people(rng, kinds, 1500 if seed else 9000, variety=1000)
    queries = queries_for(rng, kinds, records, 8)
    if seed >= 4:
        queries, records = with_several(rng, kinds, queries), with_several(rng, kinds, records)
    cells, rows = packed(records, len(kinds) + 2), np.arange(len(records))
    retrievers = [retriever_among(metric, records, cuts) for cuts in ([], [20, 150])]

    def distances(query):
        return metric.kernel.distances(packed([query], len(query)), 0 * rows, cells, rows).tolist()

    check_against_the_definition(rng, metric, records, queries, retrievers, distances)


def test_a_text_is_found_without_a_scan():
    rng, field = random.Random(0), KINDS["organisation"]("name")
    records = [[field.invent(rng), b"%d" % row, b""] for row in range(5000)]
    retriever = retriever_among(Metric.untrained(fields_of(["organisation"])), records)
    queries = packed([[field.mistype(record[0], rng), b"", b""] for record in records[:50]], 3)
    found = retriever.search(queries, Limits(3, math.inf, 0.1))
    assert len(found.distances) >= 50 and found.n_compared < 0.02 * 50 * len(records)


@pytest.fixture(scope="module")
def crowd():
    fields = fields_of(PERSON)
    tables = np.array([bases(field.comparison, provable=True)[-1] for field in fields])
    metric, rng = Metric(fields, tables, np.ones((5, 5))), random.Random(0)
    records = people(rng, PERSON, 6000, variety=3000)
    lone = [b"quentin", b"vexley", b"18711123", b"xq77xq", b"500:500", b"lone", b""]
    return retriever_among(metric, [*records, lone]), lone, queries_for(rng, PERSON, records, 200)


def test_auto_takes_each_of_its_paths(crowd):
    retriever, lone, _ = crowd
    metric, (segment,) = retriever.metric, retriever.registry.segments
    tabulated = retriever_of(metric, [with_prototypes(segment, metric, 40)])

    def search(query, radius, among=retriever):
        found = among.search(packed([query], 7), Limits(1, radius, math.inf))
        assert listed(found) == listed(
            using("exhaustive", retriever).search(packed([query], 7), Limits(1, radius, 0))
        )
        return found

    # The lists of equal values settle it: the record is in five of them, and nobody else in any.
    assert search(lone, math.inf).n_visited == 5
    # No value is equal, so only the lists of near values can have found it without a scan.
    for date in b"18711124", b"18712311":
        found = search([b"qeuntin", b"vexly", date, b"xq77xqq", b"501:501", b"", b""], 2.5)
        assert found.records.column(-2) == [b"lone"]
        assert 0 < found.n_visited < 100
    # Every record is as far as can be, so no list proves anything: a scan, or else the prototypes.
    stranger = [b"wwwwww", b"zzzzzzzz", b"33333333", b"kkkkkk", b"-900:-900", b"", b""]
    scanned, filtered = search(stranger, 5), search(stranger, 5, tabulated)
    assert scanned.n_visited == filtered.n_visited == retriever.registry.n_records
    by_prototypes = using("prototypes", tabulated).search(packed([stranger], 7), Limits(1, 5, math.inf))
    assert scanned.n_compared != filtered.n_compared == by_prototypes.n_compared


def test_prototypes_spare_most_comparisons_of_a_clean_query(crowd):
    retriever, lone, _ = crowd
    found = using("prototypes", retriever).search(packed([lone], 7), Limits(1, 0.1, 0))
    assert found.records.column(-2) == [b"lone"]
    assert found.n_compared < retriever.registry.n_records / 2


def test_more_near_values_than_there_is_room_for():
    metric = Metric.untrained(fields_of(["code"]))
    query = bytes(range(1, 41))
    values = [query[:at] + bytes([wrong]) + query[at + 1 :] for at in range(40) for wrong in range(41, 256)]
    retriever = retriever_among(
        metric, [[value, b"%05d" % -at, b""] for at, value in enumerate(values, -len(values))]
    )
    found = retriever.search(packed([[query, b"", b""]], 3), Limits(2, metric.tables[0, 1], math.inf))
    assert found.records.column(-2) == [b"00001", b"00002"]


@pytest.mark.parametrize("engine", ENGINES)
def test_threads_and_chunks_leave_the_answer_unchanged(crowd, engine):
    retriever, _, queries = crowd
    batch, limits = packed(queries if engine == "auto" else queries[:20], 7), Limits(5, 3.0, 1.0)
    ready = using(engine, retriever)
    expected = listed(retriever.search(batch, limits))
    assert sum(map(len, expected)) > len(batch)
    for threads, size in (1, 1), (2, 7), (5, 3):
        chunks = [batch.span(rows) for rows in spans(len(batch), size)]
        parts = map_chunks(lambda chunk: ready.search(chunk, limits), chunks, threads)
        assert listed(Candidates.concatenate(list(parts))) == expected


def test_counts_and_places_leave_out_removed_rows():
    rng, kinds = random.Random(0), list(KINDS)
    records, removed = people(rng, kinds, 300, variety=30), set(rng.sample(range(300), 60))
    retriever = retriever_among(random_metric(rng, kinds, provable=True), records, [10, 200], removed)
    live = [record for row, record in enumerate(records) if row not in removed]
    held = Counter((at, value) for record in live for at, value in enumerate(record) if value)
    queries = queries_for(rng, kinds, records, 50)
    batch = packed(queries, len(kinds) + 2)
    assert retriever.registry.count(batch).tolist() == [
        [held[cell] for cell in enumerate(q[:-2])] for q in queries
    ]
    found = retriever.search(batch, Limits(3, math.inf, math.inf))
    stored = retriever.registry.take(found.places)
    assert all(found.records.row(at) == stored.row(at) in live for at in range(150))


@pytest.mark.parametrize("engine", ENGINES)
def test_an_empty_registry_or_batch_gives_no_candidates(crowd, engine):
    retriever, lone, _ = crowd
    everyone = Limits(3, math.inf, math.inf)
    for empty in retriever_of(retriever.metric, []), retriever_among(retriever.metric, [lone], [0], {0}):
        assert listed(using(engine, empty).search(packed([lone], 7), everyone)) == [[]]
    assert listed(using(engine, retriever).search(packed([], 7), everyone)) == []


@pytest.mark.parametrize("limits", [(0, 1, 1), (1, -1, 1), (1, math.nan, 1), (1, 1, -1), (1, 1, math.nan)])
def test_impossible_limits_are_refused(crowd, limits):
    retriever, lone, _ = crowd
    with pytest.raises(ValueError, match="must be positive"):
        retriever.search(packed([lone], 7), Limits(*limits))


@pytest.mark.parametrize("seed", range(16))
def test_a_search_of_the_earlier_rows_equals_one_of_a_registry_that_ends_there(seed, cpu_variant):
    rng = random.Random(seed)
    kinds = [PERSON, [*PERSON, list(KINDS)[seed % len(KINDS)]], ["whole", "code"], ["name", "name"]][seed % 4]
    metric, records = random_metric(rng, kinds, provable=True), people(rng, kinds, 1500, variety=12)
    records = with_several(rng, kinds, records) if seed % 3 == 0 else records
    whole = retriever_among(metric, records, rng.sample(range(len(records)), seed % 3))
    for row in [0, 1, *rng.sample(range(len(records)), 4)]:
        query, earlier = packed([records[row]], len(kinds) + 2), retriever_among(metric, records[:row])
        for limits in (
            Limits(16, math.inf, math.inf),
            Limits(200, 0.6 * metric.matrix.sum() ** 0.5, math.inf),
        ):
            expected = using("exhaustive", earlier).search(query, limits, hide_self=True)
            found = whole.search_before(query, np.array([row]), limits)
            assert listed(replace(found, records=whole.registry.take(found.places))) == listed(expected)
