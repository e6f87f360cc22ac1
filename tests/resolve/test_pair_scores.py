"""How the pairs of one table are scored."""

import numpy as np
import pytest

import fastid
from fastid.fields.records import ID
from fastid.model.evidence import COMMON
from fastid.model.rivals import Policy
from fastid.model.searcher import Searcher
from fastid.resolve.scoring import evidence_within
from fastid.search.exact import Retriever


def test_two_records_that_share_a_value_do_not_count_as_its_other_holders(snapshot):
    searcher = Searcher.of(snapshot.learned, Retriever(snapshot.learned.metric, snapshot.registry), Policy())
    records = snapshot.registry.sample(50, np.random.default_rng(0))
    counts, rows = snapshot.registry.count(records, words=True), np.arange(50)
    evidence = evidence_within(searcher, records, counts, rows, rows)
    filled = records.sizes()[:, :ID] > 0
    others = np.maximum(counts[:, : filled.shape[1]] - 2, 0) * searcher.count_scale
    assert evidence.measures[..., COMMON][filled] == pytest.approx(np.log1p(others)[filled], rel=1e-5)


def test_an_update_keeps_the_odds_of_a_repeat_near_those_of_a_whole_run(sample, model):
    rows, index = sample["train"].drop_columns("entity"), fastid.Index.build([], model=model)
    index.resolve(rows.slice(0, 700))
    first = index._now().head.repeat_odds
    index.resolve(rows.slice(700, 300))
    updated = index._now().head.repeat_odds
    index.resolve()
    whole = index._now().head.repeat_odds
    assert abs(np.log(updated / whole)) < min(0.25, abs(np.log(first / whole)))
