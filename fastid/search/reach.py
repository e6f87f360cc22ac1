"""Searches further for a query that lacks fields, each of which adds the same to every record's distance."""

import numpy as np

from fastid.search.candidates import Candidates
from fastid.search.exact import Retriever
from fastid.search.metric import Limits, Metric
from fastid_ext.records import Records

N_STEPS = 10  # of sparseness, each with a reach of its own

_MOST_LOOK_ALIKES = 300
_MOST_HOLDERS = 50


def span_of(metric: Metric, filled: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For queries with these fields: the least distance of any record, the greatest, and their step."""
    missing, ends = metric.tables[:, -1], []
    for level in (0.0, metric.tables.max(axis=1)):
        parts = np.where(filled, level, missing)
        ends.append(np.sqrt((np.einsum("qf,gf->qg", parts, metric.matrix) * parts).sum(axis=1)))
    least, most = ends
    return least, most, np.minimum((least * N_STEPS / np.maximum(most, 1e-300)).astype(int), N_STEPS - 1)


def _is_hopeless(filled: np.ndarray, counts: np.ndarray, n_records: int) -> np.ndarray:
    """Whether hundreds of records would fit as well as any, as they do a lone sex or city."""
    size = np.log(n_records + 1)
    log_look_alikes = size + (filled * (np.log(np.maximum(counts, 1)) - size)).sum(axis=1)
    return (log_look_alikes > np.log(_MOST_LOOK_ALIKES)) | ~filled.any(axis=1)


def radii_of(
    metric: Metric, radius: float, reach: np.ndarray, filled: np.ndarray, counts: np.ndarray, n_records: int
) -> np.ndarray:
    """`reach` says, by step, what share of the way from the least distance to the greatest is searched."""
    least, most, steps = span_of(metric, filled)
    shares = reach[steps]
    widened = (shares > 0) & ~_is_hopeless(filled, counts, n_records)
    return np.maximum(widened * (least + shares * (most - least)), radius)


def with_holders(
    found: Candidates,
    retriever: Retriever,
    queries: Records,
    counts: np.ndarray,
    limits: Limits,
    hide_self: bool,
) -> Candidates:
    """Adds everyone within the radius who holds a query's rarest value, if they are few.

    A distance does not know which values are rare. So with few fields, the k nearest may all share a common
    given name, and crowd out the few who share the surname. A count of 0 leaves a value out.
    """
    counts = np.where(counts > 0, counts, _MOST_HOLDERS + 1)
    rarest, crowded = counts.argmin(axis=1), np.diff(found.starts) >= limits.k
    wanted = crowded & (counts.min(axis=1) <= _MOST_HOLDERS)
    hits = [(found.query_rows, found.distances, found.places, found.records)]
    for field in np.unique(rarest[wanted]).tolist():
        rows = np.flatnonzero(wanted & (rarest == field))
        which, places = retriever.registry.find(field, queries.take(rows, [field]))
        records = retriever.registry.take(places)
        distances = retriever.metric.kernel.distances(queries, rows[which], records, np.arange(len(which)))
        hits.append((rows[which], distances, places, records))
    if len(hits) == 1:
        return found
    *arrays, parts = zip(*hits, strict=True)
    asked, distances, places = map(np.concatenate, arrays)
    new = np.unique(np.column_stack([asked, places]), axis=0, return_index=True)[1]
    records = Records.concatenate(list(parts)).take(new)
    wider, hidden = limits._replace(k=limits.k + _MOST_HOLDERS), queries if hide_self else None
    return Candidates.among(len(queries), asked[new], distances[new], places[new], records, wider, hidden)
