"""Measures a table of results against the truth."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fastid.errors import InputError
from fastid.events import warn
from fastid.score.calibration import f1_of
from fastid.tables.cells import cell_text
from fastid.tables.columns import find_column, listed

MEANINGS = {
    "f1": "harmonic mean of 1 - frr and 1 - far",
    "frr": "members not answered with the right person",
    "far": "strangers answered with someone",
    "fcr": "members answered with another person (part of frr)",
    "best_f1": "f1 at the best threshold",
    "found_at_1%": "members found at the threshold that holds far to 1%",
    "found_at_0.1%": "members found at the threshold that holds far to 0.1%",
    "top1": "members whose best candidate is the right person",
    "ece": "mean gap between stated probability and share right",
}

_BINS = 10


class Sweep(NamedTuple):
    """The shares of members found and of strangers accepted, as the threshold falls from infinity."""

    threshold: np.ndarray
    found: np.ndarray
    far: np.ndarray


class Reliability(NamedTuple):
    """One entry for each tenth of the probability's range that holds a candidate."""

    n_queries: np.ndarray
    stated: np.ndarray
    right: np.ndarray


@dataclass(frozen=True, eq=False)
class Evaluation:
    """One entry a query, in the order of the results."""

    known: np.ndarray  # whether the query is a member
    answered: np.ndarray
    answered_right: np.ndarray
    proposed: np.ndarray  # whether it has a candidate
    proposed_right: np.ndarray
    probability: np.ndarray
    distance: np.ndarray  # NaN where the results give none

    @cached_property
    def sweep(self) -> Sweep:
        rows = np.flatnonzero(self.proposed)
        rows = rows[np.argsort(-self.probability[rows], kind="stable")]
        edges = np.concatenate([[np.inf], self.probability[rows], [-np.inf]])
        points = np.flatnonzero(edges[:-1] > edges[1:])  # Tied queries are accepted together.
        hits, accepts = (np.append(0, np.cumsum(flags[rows])) for flags in (self.proposed_right, ~self.known))
        n_members, n_strangers = max(self.known.sum(), 1), max((~self.known).sum(), 1)
        return Sweep(edges[points], hits[points] / n_members, accepts[points] / n_strangers)

    @cached_property
    def calibration(self) -> Reliability:
        stated = self.probability[self.proposed]
        bins = np.minimum((stated * _BINS).astype(int), _BINS - 1)
        counts, *sums = (
            np.bincount(bins, weights) for weights in (None, stated, self.proposed_right[self.proposed])
        )
        filled = counts > 0
        return Reliability(counts[filled], *(total[filled] / counts[filled] for total in sums))

    def figures(self) -> dict[str, float | None]:
        """What `MEANINGS` describes. A figure that lacks its members or strangers is None."""
        n_members, n_strangers = int(self.known.sum()), int((~self.known).sum())
        found = self.answered_right.sum() / max(n_members, 1)
        far = (self.answered & ~self.known).sum() / max(n_strangers, 1)
        confused = (self.answered & self.known & ~self.answered_right).sum()
        sweep, bins, both = self.sweep, self.calibration, n_members and n_strangers
        gaps = bins.n_queries * np.abs(bins.stated - bins.right)
        return {
            "f1": float(f1_of(found, far)) if both else None,
            "frr": float(1 - found) if n_members else None,
            "far": float(far) if n_strangers else None,
            "fcr": float(confused / n_members) if n_members else None,
            "best_f1": float(f1_of(sweep.found, sweep.far).max()) if both else None,
            "found_at_1%": float(sweep.found[sweep.far <= 0.01].max()) if both else None,
            "found_at_0.1%": float(sweep.found[sweep.far <= 0.001].max()) if both else None,
            "top1": float(sweep.found[-1]) if n_members else None,
            "ece": float(gaps.sum() / len(self.known)) if len(self.known) else None,
        }


def evaluate(
    results: pa.Table, truth: pa.Table, results_name: str = "the results", truth_name: str = "the truth"
) -> Evaluation:
    """`truth` has a row for each query: its `query_id`, and its `registry_id`, empty for a stranger."""
    asked, answers, candidates, chances = _columns(
        results,
        ["query_id", "registry_id", "candidate_id", "probability"],
        results_name,
        "Pass the results of fastid match first, and the truth second.",
    )
    listed_ids, people = _columns(
        truth,
        ["query_id", "registry_id"],
        truth_name,
        "The truth has the columns query_id and registry_id, which is empty for a stranger.",
    )
    asked_rows, truth_rows = _rows_by_id(asked, results_name), _rows_by_id(listed_ids, truth_name)
    _check_covered(asked_rows, truth_rows, results_name, truth_name)
    _check_covered(truth_rows, asked_rows, truth_name, results_name)
    wanted = people[[truth_rows[key] for key in asked]]
    known, proposed = wanted != "", candidates != ""
    probability = _numbers(chances)
    if len(bad := np.flatnonzero(proposed & ~((probability >= 0) & (probability <= 1)))):
        raise InputError(
            f"Row {bad[0] + 1:,} of {results_name} has a candidate but no probability from 0 to 1. "
            "Pass the results as fastid match wrote them."
        )
    if (known & proposed).any() and not (known & (candidates == wanted)).any():
        warn(
            f"No candidate in {results_name} is the registry_id that {truth_name} gives. Check that both use "
            "the same ids (--id)."
        )
    distances = find_column(results.column_names, "distance")
    return Evaluation(
        known,
        answers != "",
        known & (answers == wanted),
        proposed,
        known & (candidates == wanted),
        probability,
        _numbers(_cells(results[distances])) if distances else np.full(len(known), np.nan),
    )


def _columns(table: pa.Table, wanted: list[str], name: str, remedy: str) -> list[np.ndarray]:
    found = [find_column(table.column_names, column) for column in wanted]
    if None in found:
        raise InputError(
            f"There is no column {wanted[found.index(None)]!r} in {name}; it has "
            f"{listed(table.column_names)}. {remedy}"
        )
    return [_cells(table[column]) for column in found]


def _cells(column: pa.ChunkedArray) -> np.ndarray:
    return np.array([cell_text(cell) for cell in column.to_pylist()], object)


def _numbers(cells: np.ndarray) -> np.ndarray:
    def number(cell: str) -> float:
        try:
            return float(cell)
        except ValueError:
            return np.nan

    return np.fromiter(map(number, cells), float, len(cells))


def _rows_by_id(ids: np.ndarray, name: str) -> dict[str, int]:
    rows: dict[str, int] = {}
    for row, key in enumerate(ids):
        if (first := rows.setdefault(key, row)) != row:
            raise InputError(
                f"The same query_id is in rows {first + 1:,} and {row + 1:,} of {name}. Keep one row a query."
            )
    return rows


def _check_covered(rows: dict[str, int], others: dict[str, int], name: str, other_name: str) -> None:
    if lost := [row for key, row in rows.items() if key not in others]:
        more = f", nor are those of {len(lost) - 1:,} more rows" if len(lost) > 1 else ""
        raise InputError(
            f"The query_id in row {lost[0] + 1:,} of {name} is not in {other_name}{more}. Both must list the "
            "same queries, under the same ids (--query-id of fastid match)."
        )
