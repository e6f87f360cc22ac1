"""The prototype filter skips records and never a candidate."""

from random import Random

import numpy as np
import pytest

from fastid.fields.text import TextField
from fastid.fields.vector import VectorField
from fastid.search.metric import Limits, Metric, bases
from fastid.search.prototypes import with_prototypes, with_prototypes_if_they_pay
from fastid.store.segment import Segment
from fastid_ext.search.prototypes import distances_to
from fastid_ext.text.records import Records
from tests.invented import retriever_of, schema_of

LINEAR = np.append(np.arange(15) / 14, [2 / 14, 1])
TEXTS = schema_of([TextField("firm"), TextField("street"), TextField("town")])


def face(length):
    return VectorField(f"face{length}", np.ones(length))


def random_metric(fields, rng):
    rungs = [bases(field.comparison) for field in fields]
    tables = np.array([rng.dirichlet(np.full(len(rung), 0.3)) @ rung for rung in rungs])
    root = rng.random((len(fields), len(fields))) ** 3
    return Metric(schema_of(fields), tables, root @ root.T)


def invented(fields, n_rows, n_queries, seed, missing=0.05):
    """Records, some of one entity, and queries of which two in three are damaged copies."""
    rng = Random(seed)
    rows = [[field.invent(rng) for field in fields] for _ in range(n_rows + n_queries // 3)]
    asked = rows[n_rows:] + [
        [f.mistype(value, rng) if rng.random() < 0.6 else value for f, value in zip(fields, row, strict=True)]
        for row in rng.choices(rows[:n_rows], k=n_queries - n_queries // 3)
    ]

    def pack(table):
        cells = []
        for number, row in enumerate(table):
            cells += [b"" if rng.random() < missing else value for value in row]
            cells += [b"%d" % number, b"e%d" % (number % 20) if number % 3 == 0 else b""]
        return Records.from_cells(cells, len(fields) + 2)

    return pack(rows[:n_rows]), pack(asked)


def search(metric, segment, queries, limits, engine="auto"):
    return retriever_of(metric, [segment], engine).search(queries, limits)


def listed(found):
    return found.starts.tolist(), found.distances.tolist(), found.places.tolist()


@pytest.mark.parametrize("missing", [0, 0.1])
@pytest.mark.parametrize(
    "fields",
    [TEXTS, [face(3)], [face(64)], [face(150)], [*TEXTS, face(70)], [face(16), face(8)], [face(1100)]],
    ids=lambda fields: "+".join(field.name for field in fields),
)
def test_the_filter_finds_what_a_full_scan_does(fields, missing, cpu_variant):
    n_rows = 60 if len(getattr(fields[0], "projection", "")) > 1000 else 400
    records, queries = invented(fields, n_rows, 18, 0, missing)
    rng = np.random.default_rng(1)
    for _ in range(3):
        metric = random_metric(fields, rng)
        segment = with_prototypes(Segment.build(metric.fields, records), metric).without(
            rng.choice(n_rows, 9)
        )
        scale = metric.matrix.sum() ** 0.5
        for limits in (Limits(5, np.inf, np.inf), Limits(9, 0.5 * scale, 0.2 * scale), Limits(3, 0.0, 0.0)):
            expected = listed(search(metric, segment, queries, limits, "exhaustive"))
            assert listed(search(metric, segment, queries, limits, "prototypes")) == expected
            assert listed(search(metric, segment, queries, limits, "auto")) == expected


def test_prototypes_beyond_the_first_slab_count(cpu_variant):
    metric = Metric(TEXTS, np.array([LINEAR] * 3), np.eye(3))
    records, queries = invented(TEXTS, 5000, 9, 0)
    segment, limits, unfiltered = Segment.build(metric.fields, records), Limits(30, 0.15, np.inf), []
    for count in (8, 70):
        tabulated = with_prototypes(segment, metric, count)
        found = search(metric, tabulated, queries, limits, "prototypes")
        assert listed(found) == listed(search(metric, tabulated, queries, limits, "exhaustive"))
        unfiltered.append(found.n_compared / len(queries) - count)
    assert unfiltered[1] < unfiltered[0] / 2


def test_a_record_exactly_at_the_radius_or_far_off_the_scale_is_kept():
    metric, rng = Metric(schema_of([face(64)]), LINEAR[None], np.eye(1)), np.random.default_rng(0)
    vectors = rng.normal(size=(300, 64)) + 10.0 ** rng.choice([0] * 97 + [3, 8, 29], size=(300, 1))
    records, queries = (
        Records.from_cells([c for n, v in enumerate(each) for c in (v.tobytes(), b"%d" % n, b"")], 3)
        for each in (vectors.astype("<f4"), (vectors + rng.normal(0, 0.4, vectors.shape)).astype("<f4"))
    )
    segment = with_prototypes(Segment.build(metric.fields, records), metric)
    for row, radius in enumerate(metric.kernel.distances(queries, np.arange(300), records, np.arange(300))):
        assert row in search(metric, segment, queries.take([row]), Limits(300, radius, np.inf)).places[:, 1]


def test_distances_to_a_row_are_the_metrics_own():
    fields = [*TEXTS, face(5)]
    metric, (records, _) = random_metric(fields, np.random.default_rng(0)), invented(fields, 200, 3, 0)
    expected = metric.kernel.distances(records, np.full(200, 7), records, np.arange(200))
    assert (distances_to(metric.kernel, Segment.build(metric.fields, records).view, 7) == expected).all()


@pytest.mark.parametrize("fields", [TEXTS, [face(4)]])
@pytest.mark.parametrize(("n_rows", "missing"), [(0, 0), (1, 0), (5, 1)])
def test_tiny_and_blank_segments_have_tables_too(fields, n_rows, missing):
    metric, (records, queries) = Metric.untrained(schema_of(fields)), invented(fields, 5, 3, 0, missing)
    segment = Segment.build(metric.fields, records.span(slice(n_rows)))
    found, expected = (
        search(metric, segment, queries, Limits(3, 9, 9), e) for e in ("prototypes", "exhaustive")
    )
    assert listed(found) == listed(expected)


def test_a_table_for_vectors_skips_nearly_everyone_under_any_weights():
    fields = [face(128)]
    records, queries = invented(fields, 1000, 30, 0, missing=0)
    segment = with_prototypes_if_they_pay(Segment.build(fields, records), Metric.untrained(schema_of(fields)))
    metric, limits = Metric(schema_of(fields), LINEAR[None], np.eye(1)), Limits(5, 0.43, 1)
    found = search(metric, segment, queries, limits)
    assert listed(found) == listed(search(metric, segment, queries, limits, "exhaustive"))
    assert len(found.distances) >= 18
    assert found.n_compared < 3 * len(queries)


def test_prototypes_are_added_only_where_they_save_work():
    # Every long text has every letter, so the sketches are blind. These fall into a few families.
    rng = np.random.default_rng(0)
    texts = rng.integers(97, 101, size=(12, 60), dtype=np.uint8)[rng.integers(12, size=4200)]
    texts[np.arange(4200)[:, None], rng.integers(60, size=(4200, 3))] = rng.integers(97, 101, size=(4200, 3))
    notes = Records.from_cells(
        [c for n, text in enumerate(texts) for c in (text.tobytes(), b"%d" % n, b"")], 3
    )
    metric = Metric(schema_of([TextField("note")]), LINEAR[None], np.eye(1))
    limits = Limits(32, 3.5 / 14, np.inf)
    plain = Segment.build(metric.fields, notes)
    assert with_prototypes_if_they_pay(plain, metric) is plain  # The weights may yet change.
    tabulated = with_prototypes_if_they_pay(plain, metric, limits)
    before, after = (search(metric, s, notes.span(slice(20)), limits) for s in (plain, tabulated))
    assert listed(before) == listed(after)
    assert after.n_compared < before.n_compared / 5

    metric = Metric.untrained(TEXTS)
    plain = Segment.build(metric.fields, invented(TEXTS, 4200, 3, 0)[0])
    for radius in (0.1, 0.4):
        assert with_prototypes_if_they_pay(plain, metric, Limits(10, radius, np.inf)) is plain
