"""Everything that was learned. It holds no record and no value of any person."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fastid.fields.schema import Schema
from fastid.model.bands import Bands
from fastid.model.calibration import Calibration
from fastid.model.evidence import describer_for
from fastid.model.population import Population
from fastid.model.reach import Reach
from fastid.model.scorer import Scorer
from fastid.search.metric import Limits, Metric
from fastid.search.prototypes import with_prototypes_if_they_pay
from fastid.store.segment import Segment
from fastid_ext.score.features import PairDescriber


@dataclass(frozen=True, eq=False)
class Learned:
    """`stranger_share` and `max_far` are the defaults of every decision.

    A model with no `population` is from a release that never tried sparse queries.
    """

    metric: Metric
    limits: Limits
    reach: Reach
    nicknames: np.ndarray
    scorer: Scorer
    calibration: Calibration
    bands: Bands
    labelled: bool
    stranger_share: float = 1 / 3
    max_far: float | None = None
    population: Population | None = None
    letters: np.ndarray | None = None  # the edits between scripts, if any field is a name
    link_radius: float | None = None  # within which a table's records are linked, if less than the radius

    @property
    def fields(self) -> Schema:
        return self.metric.fields

    @cached_property
    def describer(self) -> PairDescriber:
        return describer_for(self.fields, self.nicknames, self.letters)

    @property
    def guesses(self) -> bool:
        """Whether nothing could show it which records of one table belong together."""
        return not (self.labelled or self.fields.singles_out)

    def link_limits(self, k: int) -> Limits:
        return Limits(k, min(self.limits.radius, self.link_radius or np.inf), np.inf)

    def with_fields(self, fields: Schema) -> Learned:
        return replace(self, metric=replace(self.metric, fields=fields))

    def with_tables(self, segment: Segment, threads: int | None) -> Segment:
        return with_prototypes_if_they_pay(segment, self.metric, self.limits, threads)

    def __reduce__(self) -> tuple[Any, ...]:
        return Learned, tuple(getattr(self, name) for name in self.__dataclass_fields__)
