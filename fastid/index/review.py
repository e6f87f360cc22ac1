"""Picks, from a stream of results, the doubtful ones that are most worth a clerk's time."""

import zlib
from collections.abc import Mapping
from contextlib import suppress

import numpy as np
import pyarrow as pa

from fastid.errors import InputError
from fastid.fields.dates.titles import birth_part
from fastid.mapping.pairing import pair_titles
from fastid.tables.arrays import as_arrow, text_column
from fastid.training.pairfile import QUERY_PREFIX, REGISTRY_PREFIX

MOST_ROWS = 500
NEAR = 50  # A candidate is near the threshold if its odds are within this factor of the threshold's.

# A case is drawn e**_FOCUS times less often for each unit of log-odds from the threshold. More finds a few
# more errors among the marked, and teaches less of the unmarked: see bench/marks.py.
_FOCUS = 2.0
_AMBIGUOUS_GAP = 1.0  # at most, however far the threshold is
_SURE = 1e-9


def threshold_gaps(probability: np.ndarray, threshold: float) -> np.ndarray:
    """How far each probability is from the threshold, in log-odds."""
    chances = np.clip(np.append(probability, threshold), _SURE, 1 - _SURE)
    log_odds = np.log(chances / (1 - chances))
    return np.abs(log_odds[:-1] - log_odds[-1])


def record_columns(columns: list[str]) -> list[str]:
    """Those of a table of results that show the two records."""
    shown = [column for column in columns if column.startswith((QUERY_PREFIX, REGISTRY_PREFIX))]
    return [column for column in shown if column not in ("query_id", "registry_id")]


class Closest:
    """Keeps the `limit` results with the least keys; of equal ones, the first."""

    def __init__(self, limit: int) -> None:
        self._limit, self._keys = limit, np.zeros(0)
        self.n_seen = 0
        self.rows: pa.Table | None = None

    def add(self, results: pa.Table, keys: np.ndarray) -> None:
        """A row whose key is infinite is passed over."""
        rows = np.flatnonzero(np.isfinite(keys))
        self.n_seen += len(rows)
        new = results.take(as_arrow(rows))
        both = new if self.rows is None else pa.concat_tables([self.rows, new])
        keys = np.append(self._keys, keys[rows])
        kept = np.argsort(keys, kind="stable")[: self._limit]
        self.rows, self._keys = both.take(as_arrow(kept)), keys[kept]


def result_gaps(results: pa.Table, threshold: float) -> np.ndarray:
    """`threshold_gaps` for each result; infinite where there is no candidate."""
    gaps = threshold_gaps(np.array(results["probability"].to_pylist(), float), threshold)
    return np.where([key is None for key in results["candidate_id"].to_pylist()], np.inf, gaps)


class Review:
    """Takes results with explanations and both records, and draws among the ambiguous and the near misses.

    The nearest alone would all lie at one probability, and not show whether the model is too sure or too shy.
    """

    def __init__(self, threshold: float, limit: int = MOST_ROWS) -> None:
        self._threshold, self._drawn = threshold, Closest(limit)

    @property
    def n_doubtful(self) -> int:
        """How many cases are ambiguous or near the threshold."""
        return self._drawn.n_seen

    def add(self, results: pa.Table) -> None:
        gaps = result_gaps(results, self._threshold)
        ambiguous = [status == "ambiguous" for status in results["status"].to_pylist()]
        gaps = np.where(ambiguous, np.minimum(gaps, _AMBIGUOUS_GAP), gaps)
        hashes = np.array([zlib.crc32(key.encode()) for key in results["query_id"].to_pylist()])
        noise = np.log(-np.log((hashes + 0.5) / 2**32))  # Gumbel, and the same in any batch
        self._drawn.add(results, np.where(gaps <= np.log(NEAR), _FOCUS * gaps + noise, np.inf))

    def table(self, mapping: Mapping[str, str] | None = None) -> pa.Table:
        """The pairs, with an empty column `same`: once it is marked, they are labels."""
        rows = self._drawn.rows
        assert rows is not None, "results come in at least one table"
        first = ["query_id", "candidate_id", "probability", "status", "explanation"]
        shown = rows.select([*first, *_paired(record_columns(rows.column_names), mapping)])
        return shown.add_column(2, "same", text_column([""] * len(rows)))


def _paired(columns: list[str], mapping: Mapping[str, str] | None) -> list[str]:
    """Each of the query's columns, then the registry's that it is compared with, whatever their names."""
    held = [column.removeprefix(REGISTRY_PREFIX) for column in columns if column.startswith(REGISTRY_PREFIX)]
    order = []
    for column in (column for column in columns if column.startswith(QUERY_PREFIX)):
        order.append(column)
        with suppress(InputError):  # The mapping may name a field that the registry calls otherwise.
            absent = pair_titles([column.removeprefix(QUERY_PREFIX)], held, mapping=mapping).absent
            order += [REGISTRY_PREFIX + name for name in held if name not in absent]
        if birth_part(column.removeprefix(QUERY_PREFIX)):
            order += [REGISTRY_PREFIX + name for name in held if birth_part(name)]
    return list(dict.fromkeys([*order, *columns]))
