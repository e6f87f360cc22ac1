"""Measures a table of results by a sample of them that a clerk has marked."""

from typing import Any

import numpy as np
import pyarrow as pa

from fastid.errors import InputError
from fastid.evaluation.intervals import Tally, estimates
from fastid.evaluation.results import Results, cells, grouping, numbers, required
from fastid.evaluation.sampling import N_STRATA, NO_CANDIDATE, STRATUM, described, strata_of
from fastid.events import warn
from fastid.tables.columns import find_column
from fastid.tables.marks import SAME, read_marks, verdict_column

_OTHER_RESULTS = (
    "Pass the results that the sample was drawn from, or draw a new one. If a spreadsheet has changed the "
    "ids, draw the sample as .xlsx, which keeps them."
)


def is_sample(table: pa.Table) -> bool:
    return bool(verdict_column(table.column_names) and find_column(table.column_names, "candidate_id"))


def estimate(results: Results, sample: pa.Table, name: str, by: str | None = None) -> dict[str, Any]:
    """The figures with their intervals, the counts that they rest on, and what they leave out."""
    strata = strata_of(results)
    places, rows, same = _marks(results, strata, sample, name)
    everyone, all_marks = np.ones(len(strata), bool), np.ones(len(rows), bool)

    def tally(queries: np.ndarray, of_group: np.ndarray) -> Tally:
        queries = queries & (strata != NO_CANDIDATE)
        size = np.bincount(strata[queries], minlength=N_STRATA)
        stated = np.bincount(strata[queries], results.probability[queries], N_STRATA) / np.maximum(size, 1)
        kinds = (of_group & same, of_group & ~same, ~of_group)
        counts = (np.bincount(strata[rows[kind & queries[rows]]], minlength=N_STRATA) for kind in kinds)
        return Tally(size, stated, *counts)

    def figures(counts: Tally) -> dict[str, Any]:
        return estimates(counts) | {"n_marked": int((counts.yes + counts.no).sum())}

    whole = tally(everyone, all_marks)
    if STRATUM not in map(str.lower, sample.column_names) and len(rows) < whole.size.sum():
        warn(
            f"There is no column {STRATUM!r} in {name}, so fastid sample may not have drawn it. The figures "
            "hold only for pairs drawn at random, which those of a review file are not."
        )
    if n_unseen := whole.size[whole.marked == 0].sum():
        warn(
            f"No mark stands for {n_unseen:,} of the queries. The estimates take fastid's own probability "
            "for them, and the intervals allow anything. Mark more pairs."
        )
    found = figures(whole) | {"n_sampled": len(sample), "n_queries": len(strata)}
    if by is not None:
        values, of_results = grouping(by, results, sample, name)
        found["by"] = {
            value: figures(
                tally(values == value, all_marks) if of_results else tally(everyone, values[places] == value)
            )
            for value in sorted(set(values if of_results else values[places]))
        }
    found["strata"] = [
        {
            STRATUM: at,
            "holds": described(at),
            "n_queries": int(whole.size[at]),
            "n_marked": int(whole.marked[at]),
            "n_same": int(whole.yes[at]),
        }
        for at in np.flatnonzero(whole.size).tolist()
    ]
    return found | {"limits": _limits(int((strata == NO_CANDIDATE).sum()), len(sample) - len(rows))}


def _marks(
    results: Results, strata: np.ndarray, sample: pa.Table, name: str
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each pair that is decided: its row in the sample, its row in the results, and its mark."""
    asked, candidates = required(sample, ["query_id", "candidate_id"], name, "Keep the sample's ids.")
    column = find_column(sample.column_names, STRATUM)
    drawn_from = numbers(cells(sample[column])) if column else np.full(len(sample), np.nan)
    places, same = read_marks(sample, name)
    row_of = results.row_of
    if any(key not in row_of for key in asked[places]):
        row_of = {_as_resaved(key): row for key, row in row_of.items()} | row_of
    kept: dict[int, tuple[int, bool]] = {}
    for place, mark in zip(places.tolist(), same.tolist(), strict=True):
        row = row_of.get(asked[place], row_of.get(_as_resaved(asked[place])))
        if row is None or _as_resaved(results.candidates[row]) != _as_resaved(candidates[place]):
            raise InputError(
                f"The pair in row {place + 1:,} of {name} is not in {results.name}. {_OTHER_RESULTS}"
            )
        if np.isfinite(drawn_from[place]) and drawn_from[place] != strata[row]:
            raise InputError(
                f"The pair in row {place + 1:,} of {name} was drawn with another answer or probability "
                f"than it has in {results.name}. Pass the results that it came from, or draw a new sample."
            )
        if strata[row] != NO_CANDIDATE and kept.setdefault(row, (place, mark))[1] != mark:
            raise InputError(
                f"Rows {kept[row][0] + 1:,} and {place + 1:,} of {name} disagree on one pair. Keep one."
            )
    if not kept:
        raise InputError(f"No pair in {name} is marked. Write yes or no in the column {SAME!r}, and save it.")
    places, same = map(np.array, zip(*kept.values(), strict=True))
    return places, np.array(list(kept)), same


def _as_resaved(key: str) -> str:
    """A spreadsheet takes an id of digits for a number, and drops its leading zeros."""
    key = key.strip()
    return (key.lstrip("0") or "0") if key.isdigit() else key


def _limits(n_without_candidate: int, n_left_out: int) -> list[str]:
    limits = [
        "The clerk sees only each query's best candidate. A member whose own record was not that candidate "
        "passes for a stranger, so the true recall may be lower than this one, and cannot be higher.",
        "The marks are taken as true. The intervals allow for chance, not for the clerk's errors.",
    ]
    if n_without_candidate:
        limits.insert(1, f"Queries with no candidate at all are not sampled: {n_without_candidate:,} here.")
    if n_left_out:
        limits.append(
            f"Rows that are unmarked, unsure or repeated are left out: {n_left_out:,} here. If the clerk "
            "skipped the hard pairs, the figures are likely too good."
        )
    return limits
