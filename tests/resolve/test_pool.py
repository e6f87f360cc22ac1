"""Counting values by cluster, beside a slow twin."""

import random

import numpy as np
import pytest

from fastid.fields.records import ENTITY, ID, column_of
from fastid.resolve.constraints import Facts
from fastid.resolve.groups import named_by_first
from fastid.resolve.pool import Pool


@pytest.mark.parametrize("seed", range(3))
def test_a_cell_counts_the_clusters_that_hold_its_commonest_value(snapshot, seed):
    rng, fields, n_rows = random.Random(seed), snapshot.learned.fields, 60
    records = snapshot.registry.sample(n_rows, np.random.default_rng(seed))
    columns = [records.take(rng.choices(range(9), k=n_rows), [at]) for at in range(len(fields))]
    keys = [column_of(records, key) for key in (ID, ENTITY)]
    pool = Pool(fields, records.from_columns([*columns, *keys]), Facts.of(np.arange(n_rows)), 1)
    clusters = named_by_first(np.array(rng.choices(range(25), k=n_rows)))
    counts = pool.count(clusters)
    for at in range(len(fields)):
        values = [set(cell.split(b"\x1e")[0].split(b"\x1f")) - {b""} for cell in pool.records.column(at)]
        holding = {
            value: len({cluster for cluster, held in zip(clusters, values, strict=True) if value in held})
            for value in set().union(*values)
        }
        assert counts[:, at].tolist() == [max(map(holding.get, held), default=0) for held in values]
    assert (counts != pool.count(np.arange(n_rows))).any()
