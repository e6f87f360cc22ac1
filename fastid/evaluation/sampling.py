"""Draws a stratified sample of the results for a clerk to mark."""

import os
from typing import Any

import numpy as np
import pyarrow as pa

from fastid.errors import InputError
from fastid.estimators.estimator import check_count
from fastid.evaluation.results import Results, read_results, required
from fastid.events import notice, warn
from fastid.index.review import record_columns
from fastid.tables.arrays import as_arrow, text_column
from fastid.tables.marks import SAME, refuse_marked
from fastid.tables.source import Input
from fastid.tables.writing import write_table

STRATUM = "stratum"
NO_CANDIDATE = 0  # the stratum of the queries that have no pair to show

# A stratum is an answer and a band of probability, so the results alone say what each mark stands for.
_EDGES = (0, 0.01, 0.1, 0.5, 0.9, 0.99, 1)
_N_BANDS = len(_EDGES) - 1
N_STRATA = 1 + 2 * _N_BANDS
MATCHED = np.arange(N_STRATA) > _N_BANDS

# Both trade the width of one interval for another's; bench/quality.py measures them.
_MATCHED_SHARE = 2 / 3  # of the sample: precision rests on the matches alone
_LEAST_DOUBT = 0.005  # No stratum is taken to be surer than this, as the sample is there to test the model.


def strata_of(results: Results) -> np.ndarray:
    bands = np.searchsorted(_EDGES[1:-1], results.probability, side="right")
    return np.where(results.candidates == "", NO_CANDIDATE, 1 + bands + _N_BANDS * (results.answers != ""))


def described(stratum: int) -> str:
    band = (stratum - 1) % _N_BANDS
    return f"{'matched' if MATCHED[stratum] else 'not matched'}, {_EDGES[band]:.0%} to {_EDGES[band + 1]:.0%}"


def draw_sample(
    results: Any,
    n: int = 300,
    *,
    seed: int = 0,
    output: str | os.PathLike[str] | None = None,
    verbatim: bool = False,
) -> pa.Table:
    """`n` pairs of a query and its candidate, with an empty column `same`. They go to `output` too.

    The pairs are shuffled, and do not show fastid's answer, which would sway the clerk. With one seed, a
    larger sample holds every pair of a smaller one.
    """
    check_count("n", n, 1)
    check_count("seed", seed, 0)
    if output is not None:
        refuse_marked(output)
    source = Input.of(results, {"verbatim": verbatim}, "the results")
    read = read_results(source.whole(), source.name)
    strata = strata_of(read)
    if not strata.any():
        raise InputError(f"No query in {read.name} has a candidate, so there is no pair to mark.")
    rows = _drawn(strata, read.probability, n, np.random.default_rng(seed))
    if len(rows) < n:
        notice(f"The sample holds every pair in {read.name}, which has only {len(rows):,}.")
    drawn = read.table.take(as_arrow(rows))
    keys = ["query_id", "candidate_id"]
    columns = {
        key: text_column(list(ids)) for key, ids in zip(keys, required(drawn, keys, "", ""), strict=True)
    }
    if not (shown := record_columns(drawn.column_names)):
        warn(
            f"The sample shows only ids, as {read.name} does. To show the clerk both records, match with "
            "side_by_side=True (--side-by-side)."
        )
    columns |= {SAME: text_column([""] * len(rows)), **{name: drawn[name] for name in shown}}
    sample = pa.Table.from_arrays([*columns.values(), as_arrow(strata[rows])], [*columns, STRATUM])
    if output is not None:
        write_table(sample, output, verbatim=verbatim)
    return sample


def _drawn(strata: np.ndarray, probability: np.ndarray, n: int, rng: np.random.Generator) -> np.ndarray:
    """Neyman's allocation on each side of the decision, in whole rows by Wright's (2012) priorities."""
    members = {at: rng.permutation(np.flatnonzero(strata == at)) for at in np.unique(strata[strata > 0])}
    needs = np.zeros(N_STRATA)
    for at, rows in members.items():
        chance = np.clip(probability[rows].mean(), _LEAST_DOUBT, 1 - _LEAST_DOUBT)
        needs[at] = len(rows) * np.sqrt(chance * (1 - chance))
    for side, share in ((MATCHED, _MATCHED_SHARE), (~MATCHED, 1 - _MATCHED_SHARE)):
        needs[side] *= share / (needs[side].sum() or 1)
    priorities = []
    for at, rows in members.items():
        later = np.arange(2.0, len(rows))
        # Needs are under 1, so every stratum gets one row and then a second before any gets a third.
        priorities += [(needs[at] + [2, 1])[: len(rows)], needs[at] / np.sqrt(later * (later + 1))]
    first = np.argsort(-np.concatenate(priorities), kind="stable")[:n]
    return rng.permutation(np.concatenate(list(members.values()))[first])
