"""What a search finds for a batch of queries."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from fastid.fields.reader import ENTITY, ID
from fastid.search.metric import Limits
from fastid_ext.records import Records


@dataclass(frozen=True)
class Candidates:
    """The candidates of query i lie at starts[i] to starts[i + 1], in order of (distance, id)."""

    starts: np.ndarray
    distances: np.ndarray
    places: np.ndarray  # (segment, row)
    records: Records
    n_visited: int = 0  # rows that a filter looked at
    n_compared: int = 0  # distances computed

    @property
    def query_rows(self) -> np.ndarray:
        """The query of each candidate."""
        return np.repeat(np.arange(len(self.starts) - 1), self.starts[1:] - self.starts[:-1])

    @classmethod
    def concatenate(cls, parts: Sequence[Candidates]) -> Candidates:
        """The candidates of several batches of queries, in order."""
        return cls(
            np.cumsum(np.concatenate([[0], *(np.diff(part.starts) for part in parts)])),
            np.concatenate([part.distances for part in parts]),
            np.concatenate([part.places for part in parts]),
            Records.concatenate([part.records for part in parts]),
            sum(part.n_visited for part in parts),
            sum(part.n_compared for part in parts),
        )

    @classmethod
    def among(
        cls,
        n_queries: int,
        query_rows: np.ndarray,
        distances: np.ndarray,
        places: np.ndarray,
        records: Records,
        limits: Limits,
        hidden: Records | None = None,
    ) -> Candidates:
        """The candidates among hits that are within the radius, in any order.

        `hidden` holds for each query the id and the entity to leave out.
        """
        ids, entities = records.column(ID), records.column(ENTITY)
        own_ids, own_entities = (hidden.column(key) if hidden is not None else [] for key in (ID, ENTITY))
        chosen: list[int] = []
        people: set[bytes | int] = set()
        current, reach = -1, 0.0
        hits = zip(query_rows.tolist(), distances.tolist(), ids, range(len(ids)), strict=True)
        for query, distance, key, hit in sorted(hits):
            entity = entities[hit]
            if own_ids and ((key and key == own_ids[query]) or (entity and entity == own_entities[query])):
                continue
            if query != current:
                current, reach, people = query, distance + limits.margin, set()
            if distance <= reach and len(people) < limits.k and entity not in people:
                people.add(entity or hit)
                chosen.append(hit)
        kept = np.array(chosen, np.int64)
        starts = np.searchsorted(query_rows[kept], np.arange(n_queries + 1))
        return cls(starts, distances[kept], places[kept], records.take(kept))


def people_of(records: Records) -> list[tuple[bool, bytes]]:
    """For each record, a key that the records of one person share."""
    keys = zip(records.column(ID), records.column(ENTITY), strict=True)
    return [(bool(entity), entity or record_id) for record_id, entity in keys]
