"""Measures a table of results against the truth."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from fastid.errors import InputError
from fastid.evaluation.results import (
    cells,
    grouping,
    ids_or_empty,
    numbers,
    read_results,
    required,
    rows_by_id,
)
from fastid.events import warn
from fastid.fields.placeholders import says_nothing
from fastid.model.calibration import f1_of
from fastid.tables.columns import find_column
from fastid.tables.ids import check_unique, row_ids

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
_PERSON_COLUMNS = ("entity", "person_id", "cluster_id")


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
    group: np.ndarray  # its value in the column to group by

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

    def figures(self) -> dict[str, Any]:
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

    def figures_by_group(self) -> dict[str, dict[str, Any]]:
        groups = {}
        for value in sorted(set(self.group)):
            rows = self.group == value
            part = Evaluation(*(getattr(self, field.name)[rows] for field in fields(self)))
            groups[value] = part.figures() | {"n_queries": int(rows.sum())}
        return groups


def evaluate(
    results: pa.Table,
    truth: pa.Table,
    results_name: str = "the results",
    truth_name: str = "the truth",
    *,
    by: str | None = None,
    people: Mapping[str, str] | None = None,
) -> Evaluation:
    """`truth` has a row for each query: its `query_id`, and its `registry_id`, empty for a stranger.

    `people` is from `read_people`.
    """
    read = read_results(results, results_name)
    listed_ids, listed_people = required(
        truth,
        ["query_id", "registry_id"],
        truth_name,
        "The truth has the columns query_id and registry_id, which is empty for a stranger. A marked sample "
        "has query_id, candidate_id and same.",
    )
    truth_rows, listed_people = rows_by_id(listed_ids, truth_name), ids_or_empty(listed_people)
    _check_covered(read.row_of, truth_rows, results_name, truth_name)
    _check_covered(truth_rows, read.row_of, truth_name, results_name)
    order = [truth_rows[key] for key in read.row_of]
    answers, candidates, wanted = read.answers, read.candidates, listed_people[order]
    if people is not None:
        answers, candidates = (_as_people(ids, people, results_name) for ids in (answers, candidates))
        wanted = _as_people(listed_people, people, truth_name)[order]
    known, proposed = wanted != "", candidates != ""
    if (known & proposed).any() and not (known & (candidates == wanted)).any():
        warn(
            f"No candidate in {results_name} is the registry_id that {truth_name} gives. Check that both use "
            "the same ids (--id)."
        )
    groups = np.full(len(known), "", object)
    if by is not None:
        values, of_results = grouping(by, read, truth, truth_name)
        groups = values if of_results else values[order]
    distances = find_column(results.column_names, "distance")
    return Evaluation(
        known,
        answers != "",
        known & (answers == wanted),
        proposed,
        known & (candidates == wanted),
        read.probability,
        numbers(cells(results[distances])) if distances else np.full(len(known), np.nan),
        groups,
    )


def read_people(table: pa.Table, id_column: str | None, entity: str | None, name: str) -> dict[str, str]:
    """Each record's person, by its id. A record without one is a person of its own."""
    usual = (column for column in _PERSON_COLUMNS if find_column(table.column_names, column))
    remedy = "Name the column that is equal for the records of one person with entity= (--entity)."
    (persons,) = required(table, [entity or next(usual, "entity")], name, remedy)
    check_unique(ids := row_ids(table, id_column, name=name), name=name)
    return {
        key: f"record {key}" if says_nothing(person) else f"person {person.strip()}"
        for key, person in zip(ids.to_pylist(), persons, strict=True)
    }


def _as_people(ids: np.ndarray, people: Mapping[str, str], name: str) -> np.ndarray:
    for row, key in enumerate(ids, 1):
        if key and key not in people:
            raise InputError(
                f"Row {row:,} of {name} names a record that people= (--people) lacks. Pass the whole "
                "registry there, and name its ids with id= (--id)."
            )
    return np.array([key and people[key] for key in ids], object)


def _check_covered(rows: dict[str, int], others: dict[str, int], name: str, other_name: str) -> None:
    if lost := [row for key, row in rows.items() if key not in others]:
        more = f", nor are those of {len(lost) - 1:,} more rows" if len(lost) > 1 else ""
        raise InputError(
            f"The query_id in row {lost[0] + 1:,} of {name} is not in {other_name}{more}. Both must list the "
            "same queries, under the same ids (--query-id of fastid match)."
        )
