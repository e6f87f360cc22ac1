"""Everything that was learned. It holds no record and no value of any person."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from fastid.decide.rates import Rehearsal
from fastid.decide.scorer import Scorer
from fastid.fields.base import Field
from fastid.fields.name import swappable_names
from fastid.search.metric import Limits, Metric
from fastid_ext.features import Describer


@dataclass(frozen=True, eq=False)
class Learned:
    """`stranger_share` and `max_far` are the defaults of every decision."""

    metric: Metric
    limits: Limits
    nicknames: np.ndarray
    scorer: Scorer
    rehearsal: Rehearsal
    labelled: bool
    stranger_share: float = 1 / 3
    max_far: float | None = None

    @property
    def fields(self) -> tuple[Field, ...]:
        return self.metric.fields

    @cached_property
    def describer(self) -> Describer:
        return make_describer(self.fields, self.nicknames)

    def __reduce__(self) -> tuple[Any, ...]:
        return Learned, tuple(getattr(self, name) for name in self.__dataclass_fields__)


def make_describer(fields: tuple[Field, ...], nicknames: np.ndarray) -> Describer:
    return Describer([field.style for field in fields], swappable_names(fields), nicknames)
