"""The approximate search: what it returns is exact, and what it misses is measured."""

import pickle

import numpy as np
import pytest

from fastid.errors import InputError
from fastid.events import listen
from fastid.index.batch import read_queries
from fastid.search.candidates import Candidates
from fastid.search.exact import Retriever
from fastid.search.hashed import HashedRetriever, approximately, with_hash_codes
from fastid.search.metric import Limits
from fastid.store.registry import Registry
from fastid.store.segment import Segment
from fastid.tables.source import Input
from fastid_ext.search.hashing import nearest_rows
from fastid_ext.text.records import Records


@pytest.fixture(scope="module")
def queries(snapshot, sample):
    return next(read_queries(snapshot, Input(sample["queries"], {}), 1)).records.span(slice(300))


@pytest.fixture(scope="module")
def hashed(snapshot):
    return approximately(snapshot.learned.metric, snapshot.registry, snapshot.learned.limits, 40)


def listed(found):
    return found.starts.tolist(), found.distances.tolist(), found.places.tolist(), found.records.column(-2)


def test_the_shortlist_is_the_live_rows_with_the_nearest_codes(snapshot, cpu_variant):
    rng, metric = np.random.default_rng(0), snapshot.learned.metric
    segment = Segment.build(metric.fields, snapshot.registry.sample(333, rng)).without(rng.choice(333, 30))
    codes, asked = (rng.integers(256, size=(n, 32), dtype=np.uint8) for n in (333, 8))
    codes[:40], codes[40] = asked[0], ~asked[0]  # ties, and the furthest code there can be
    gaps = np.unpackbits(asked[:, None] ^ codes, axis=2).sum(axis=2)
    live, words = segment.live_rows(), codes.view(np.uint64).T.copy()
    for wanted in (1, 25, 333):
        rows = nearest_rows(segment.view, words, asked.view(np.uint64), wanted)
        for query in range(8):
            nearest = np.sort(live[np.argsort(gaps[query, live], kind="stable")[:wanted]])
            assert rows[query].tolist() == nearest.tolist() + [-1] * (wanted - len(nearest))


def test_comparing_everyone_is_the_exact_search_with_its_entities_removals_and_limits(snapshot, queries):
    rng, metric = np.random.default_rng(0), snapshot.learned.metric
    drawn = snapshot.registry.sample(1300, rng)
    entities = Records.from_cells([b"e%d" % (n % 40) if n % 2 else b"" for n in range(1300)], 1)
    drawn = Records.from_columns([*(drawn.take(range(1300), [c]) for c in range(drawn.width - 1)), entities])
    small, large = (Segment.build(metric.fields, drawn.span(rows)) for rows in (slice(200), slice(200, 1300)))
    segments = [with_hash_codes(large, metric).without(rng.choice(1100, 300)), with_hash_codes(small, metric)]
    assert ["hashing.codes" in segment.arrays for segment in segments] == [True, False]
    registry = Registry(metric.fields, segments)
    exact, everyone = Retriever(metric, registry), HashedRetriever(metric, registry, 5000)
    for asked, hide in ((queries.span(slice(12)), False), (drawn.span(slice(194, 206)), True)):
        for limits in (snapshot.learned.limits, Limits(30, np.inf, np.inf), Limits(7, np.inf, 0.05)):
            found, expected = (each.search(asked, limits, hide_self=hide) for each in (everyone, exact))
            assert listed(found) == listed(expected)


def test_a_short_list_finds_nearly_everyone_and_the_judge_takes_it(snapshot, hashed, index, sample, queries):
    n_found, n_asked = hashed.recall(queries, snapshot.learned.limits)
    assert n_found > 0.9 * n_asked > 100
    assert hashed.search(queries, snapshot.learned.limits).n_compared < 150 * len(queries)
    events = []
    with listen(events.append):
        answers = index.match(sample["queries"], approximate=40)
    assert any("queries that the exact search matches" in event.text for event in events)
    expected = index.match(sample["queries"])["registry_id"].to_pylist()
    assert np.mean(np.array(answers["registry_id"].to_pylist()) == np.array(expected)) > 0.97


def test_an_answer_is_the_same_alone_in_a_batch_and_in_another_process(snapshot, hashed, queries):
    limits, some = Limits(40, np.inf, np.inf), queries.span(slice(20))
    alone = Candidates.concatenate([hashed.search(some.take([row]), limits) for row in range(20)])
    copy = pickle.loads(pickle.dumps(hashed))
    assert listed(alone) == listed(hashed.search(some, limits)) == listed(copy.search(some, limits))
    assert listed(hashed.search(some.span(slice(0)), limits)) == ([0], [], [], [])


def test_the_recall_reported_is_the_one_measured(snapshot, hashed, queries):
    assert approximately(snapshot.learned.metric, snapshot.registry, snapshot.learned.limits, 40) is hashed
    # Even a stranger has a nearest record, and it is hard to find.
    limits, events = Limits(1, np.inf, np.inf), []
    with listen(events.append):
        poor = approximately(snapshot.learned.metric, snapshot.registry, snapshot.learned.limits, 1)
        poor.report_recall(queries, limits, "queries")
    plain = Retriever(snapshot.learned.metric, snapshot.registry)
    found, exact = (retriever.search(queries, limits).distances for retriever in (poor, plain))
    assert "damaged copies" in events[0].text
    assert events[1].kind == "warning"
    assert f"{(found == exact).mean():.1%} of 300 queries" in events[1].text


def test_bad_options_are_refused(snapshot, index):
    for shortlist in (0, -3, 2.5, "many"):
        with pytest.raises(InputError, match="Pass True"):
            approximately(snapshot.learned.metric, snapshot.registry, snapshot.learned.limits, shortlist)
    with pytest.raises(InputError, match="one of the two"):
        index.identify({"first_name": "Ann"}, approximate=True, engine="exhaustive")
