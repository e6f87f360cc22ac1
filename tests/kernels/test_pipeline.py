"""The fused kernel gives what plain steps give, for a batch and for one lookup, on any thread."""

import random
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import MappingProxyType

import numpy as np
import pytest

import fastid
from fastid.api.model import learned_of
from fastid.index.lookup import identify, reader_for
from fastid.index.searching import searcher_for
from fastid.model.decision import Target
from fastid.model.rivals import STATUSES
from fastid_ext.text.records import Records
from tests import plain_pipeline

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def asked(sample, model):
    """An index of several segments in which people have several records, and queries of every density."""
    rng, rows = random.Random(0), sample["train"].to_pylist()
    index = fastid.Index.build(rows[:900], model=model)
    index.add([row | {"id": row["id"] + "again", "entity": ""} for row in rows[:60]])
    index.add(rows[900:1100])
    index.add([row | {"entity": ""} for row in rows[1100:1500]])
    index.remove([row["id"] for row in rows[200:240]])
    fields = [key for key in rows[0] if key not in ("id", "entity")]
    queries = [
        {key: row[key] * (key in kept) for key in fields}
        for row in rng.sample(rows, 240)
        for kept in [rng.sample(fields, rng.choice([1, 2, 2, 3, len(fields), len(fields)]))]
    ]
    return index, queries + [row | {"last_name": f"{row['last_name']} Jr"} for row in queries[:10]]


def cleaned(snapshot, records):
    reader = reader_for(snapshot, records[0], None, None)
    return Records.concatenate([reader.one(reader.cells(record)) for record in records])


@pytest.mark.parametrize(("k", "target"), [(10, Target()), (2, Target(max_far=0.01))])
def test_the_kernel_equals_the_plain_steps(asked, k, target):
    snapshot = asked[0]._now()
    searcher, queries = searcher_for(snapshot, target), cleaned(snapshot, asked[1])
    searcher = searcher._replace(limits=searcher.limits._replace(k=k))
    answers, stored = searcher.answer(queries), snapshot.registry.take(snapshot.registry.places())
    starts, ids = answers.candidates.starts, answers.candidates.records.column(-2)
    for row in range(len(queries)):
        keys, odds, claims, status = plain_pipeline.answer(searcher, queries.take([row]), stored)
        assert ids[starts[row] : starts[row + 1]] == keys
        assert answers.odds[starts[row] : starts[row + 1]] == pytest.approx(odds, rel=1e-6)
        assert answers.claims[starts[row] : starts[row + 1]] == pytest.approx(claims, rel=1e-5)
        assert STATUSES[answers.statuses[row]] == status
    assert set(answers.statuses) == {0, 1, 2} and answers.evidence.borrowed.any()
    assert (answers.claims < answers.odds).sum() > 10
    assert len(set(answers.bands)) > 1 and (k > 2 or np.diff(starts).max() > k)


def test_lookups_on_several_threads_equal_the_batch(asked):
    index, queries = asked
    with ThreadPoolExecutor(4) as pool:
        matches = list(pool.map(index.identify, queries))
    columns = (
        index.match(queries).select(["registry_id", "candidate_id", "probability", "status"]).to_pydict()
    )
    assert [(m.id, m.candidate_id, m.probability, m.status) for m in matches] == list(
        zip(*columns.values(), strict=True)
    )


def test_a_plain_lookup_equals_one_that_python_cleans(sample, model):
    index = fastid.Index.build(sample["registry"], model=model)
    for record in sample["queries"].to_pylist()[:300]:
        quick = index.identify(record)
        slow = index.identify(
            {key: f"{cell};" if cell and key == "city" else cell for key, cell in record.items()}
        )
        assert quick == slow == replace(quick) == index.identify(MappingProxyType(record))
        assert vars(quick).keys() == vars(replace(quick)).keys()
        assert [c.probability for c in quick.candidates] == sorted(
            (c.probability for c in quick.candidates), reverse=True
        )


def test_a_lookup_sees_what_another_handle_wrote_just_before(sample, model, tmp_path):
    rows = sample["registry"].to_pylist()
    writer = fastid.Index.build(rows[1:], model=model, path=tmp_path / "index")
    reader = fastid.Index.open(tmp_path / "index")
    assert reader.identify(rows[0]).id == reader.identify(rows[0]).id != rows[0]["id"]
    writer.add(rows[:1])
    assert reader.identify(rows[0]).id == reader.identify(rows[0]).id == rows[0]["id"]
    writer.remove([rows[0]["id"]])
    assert reader.identify(rows[0]).id != rows[0]["id"]


def test_a_lookup_names_the_fields_that_hold_the_registrys_own_placeholder(sample, model):
    learned, filler = learned_of(model), {"first_name": "quill", "last_name": "zephyrine"}
    fields = learned.fields.with_fields(
        replace(field, fillers=(filler[field.name],)) if field.name in filler else field
        for field in learned.fields
    )
    snapshot = fastid.Index.build(sample["registry"], model=model)._now()
    snapshot = replace(snapshot, learned=learned.with_fields(fields))
    assert identify(snapshot, filler | {"birth_date": "1984-03-07"}).unused == tuple(filler)
