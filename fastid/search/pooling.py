"""Lets a person's other records speak for the one that the search found."""

import numpy as np

from fastid.schema.reader import ENTITY, column_of
from fastid.search.candidates import Candidates
from fastid.search.exact import Retriever
from fastid_ext.records import Records

_MOST_FELLOWS = 32  # of a person's records, the latest


def pooled(found: Candidates, retriever: Retriever, queries: Records) -> tuple[Records, np.ndarray | None]:
    """The candidates, and which of their cells are borrowed, if any may be.

    Where a candidate lacks the query's value and another record of its person has it, that cell is taken.
    """
    records, registry, kernel = found.records, retriever.registry, retriever.metric.kernel
    if registry.fields.version == 1 or not (grouped := records.sizes()[:, ENTITY] > 0).any():
        return records, None
    pairs, places = registry.find(records.width + ENTITY, column_of(records, ENTITY))
    order = np.argsort(pairs, kind="stable")
    pairs, places = pairs[order], places[order]
    is_late = np.searchsorted(pairs, pairs, "right") - np.arange(len(pairs)) <= _MOST_FELLOWS
    others = is_late & (places != found.places[pairs]).any(axis=1) & grouped[pairs]
    if not others.any():
        return records, None
    pairs, every = pairs[others], Records.concatenate([records, registry.take(places[others])])
    asked, rows = np.append(found.query_rows, found.query_rows[pairs]), np.arange(len(every))
    same = kernel.levels(queries, asked, every, rows, np.zeros(len(rows), np.uint8)) == 0
    fellows, fields = np.nonzero(same[len(records) :] & ~same[pairs])
    sources = np.tile(rows[: len(records), None], records.width)
    sources[pairs[fellows], fields] = len(records) + fellows
    columns = [every.take(np.ascontiguousarray(column), [at]) for at, column in enumerate(sources.T)]
    return Records.from_columns(columns), sources[:, : same.shape[1]] >= len(records)
