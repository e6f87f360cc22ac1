"""Counting values by cluster, beside a slow twin."""

import random

import numpy as np
import pytest

from fastid.people import scores
from fastid_ext.text.records import Records


@pytest.mark.parametrize("at_once", [1, 4096])
def test_a_cell_counts_the_clusters_that_hold_its_commonest_value(snapshot, monkeypatch, at_once):
    monkeypatch.setattr(scores, "_PAIRS_AT_ONCE", at_once)
    rng, fields, n_rows, start = random.Random(0), snapshot.learned.fields, 40, 7
    values = [
        [rng.sample([b"a", b"b", b"cc", b"d", b"e"], rng.randrange(3)) for _ in fields] for _ in range(n_rows)
    ]
    cells = [[b"\x1f".join(cell) + rng.choice([b"", b"", b"\x1ea"]) for cell in row] for row in values]
    records = Records.from_cells([cell for row in cells for cell in (*row, b"", b"")], len(fields) + 2)
    clusters = np.array([rng.randrange(25) for _ in range(n_rows)])

    def slow(cell, at):
        holding = (
            {clusters[row] for row in range(start, n_rows) if value in values[row][at]} for value in cell
        )
        return max(map(len, holding), default=0)

    expected = [[slow(cell, at) for at, cell in enumerate(row)] for row in values]
    assert scores.holders(fields, records, clusters, 2, start).tolist() == expected
