"""What is known about pairs of records before they are scored."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from fastid.fields.names.letters import tables_of
from fastid.fields.schema import Schema
from fastid_ext.compare import SOUNDS, WORDING, Outcome
from fastid_ext.score.features import TEXT_LIMIT, PairDescriber
from fastid_ext.score.scoring import EXTRAS

N_OUTCOMES = len(Outcome)
LIKENESS, OVERLAP, GAP, COMMON, RARE = range(5)  # the measures of a field


class Evidence(NamedTuple):
    """One entry a pair in each array."""

    outcomes: np.ndarray  # by field
    measures: np.ndarray  # by field, then measure
    swapped: np.ndarray  # whether first and last name changed places
    extras: np.ndarray  # what more is known of whole names and of texts: see `extras_of`
    distances: np.ndarray
    borrowed: np.ndarray  # by field: whether the value is from another record of the candidate's person
    sparse: np.ndarray  # whether the query is: see `Reach`

    def take(self, pairs: np.ndarray | slice) -> "Evidence":
        return Evidence(*(array[pairs] for array in self))

    @classmethod
    def concatenate(cls, parts: Sequence["Evidence"]) -> "Evidence":
        return cls(*(np.concatenate(arrays) for arrays in zip(*parts, strict=True)))


def extras_of(fields: Schema) -> dict[str, int]:
    """The name of each of the extras, with its field. wholenames.pxd and wording.pxd say what they are."""
    whole = [at for at, field in enumerate(fields) if field.comparison is SOUNDS][-1:]
    texts = [at for at, field in enumerate(fields) if field.comparison.weighed][:TEXT_LIMIT]
    of_names = {name: at for at in whole for name in EXTRAS}
    return of_names | {f"{name} {at}": at for at in texts for name in WORDING}


def describer_for(fields: Schema, nicknames: np.ndarray, letters: np.ndarray | None = None) -> PairDescriber:
    """`letters` counts the edits between scripts."""
    comparisons = [field.comparison for field in fields]
    tables = None if letters is None else tables_of(letters)
    return PairDescriber(
        comparisons, [field.role.calls for field in fields], nicknames, fields.name_parts, tables
    )
