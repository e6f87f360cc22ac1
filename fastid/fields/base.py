"""What every kind of field provides. A new kind subclasses `Field` and is listed in `schema.KINDS`."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from random import Random
from typing import TYPE_CHECKING, Any, ClassVar, Self

from fastid.fields.cleaning import distinct_cells, fold, fold_column
from fastid_ext.features import Style
from fastid_ext.mahalanobis import Comparison
from fastid_ext.records import Records
from fastid_ext.tidy import Tidier

if TYPE_CHECKING:
    import pyarrow as pa

_SYLLABLES = b"al an ber cor da el fin gar ho is jo kel lo mar ne os pe ri son ta ul vi wen".split()


@dataclass(frozen=True)
class Sample:
    """Some filled cells of one column, as given. `same` holds pairs of cells known to be of one person."""

    column: str
    values: Sequence[str]
    same: Iterable[tuple[str, str]] = ()

    @cached_property
    def words(self) -> frozenset[str]:
        """The words of the column's name: "BirthDate_2" has "birth" and "date"."""
        return frozenset(
            word.lower() for word in re.findall(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])", fold(self.column))
        )

    def share(self, test: Callable[[str], object]) -> float:
        """The share of the values that pass `test`, judged on a few hundred."""
        values = self.values[:: len(self.values) // 300 + 1]
        return sum(bool(test(value)) for value in values) / max(len(values), 1)


@dataclass(frozen=True, eq=False)
class Field:
    """One column's rules. A subclass's own attributes are saved with the model: JSON values or arrays."""

    name: str

    kind: ClassVar[str]
    comparison: ClassVar[Comparison] = Comparison.EDITS  # what the metric measures
    style: ClassVar[Style]  # how the features describe a pair
    tidier: ClassVar[Tidier]

    @classmethod
    def suits(cls, sample: Sample) -> bool:
        """Whether a column that no earlier kind took is of this kind."""
        return True

    @classmethod
    def fit(cls, sample: Sample) -> Self:
        return cls(sample.column)

    def clean(self, text: str) -> bytes:
        """The form in which a cell is compared; empty if it is missing."""
        return self.tidier.one(fold(text).encode())

    def clean_column(self, column: pa.ChunkedArray) -> Records:
        """What `clean` gives for every cell."""
        return self.tidier.column(fold_column(column))

    def slip(self, value: bytes, rng: Random) -> bytes:
        """A cleaned value with one small mistake in it, for learning without labels."""
        at, choice = rng.randrange(len(value)), rng.random()
        wrong = bytes([rng.choice(b"0123456789" if value[at : at + 1].isdigit() else b"aeioubcdghklmnprsty")])
        if choice < 0.2 and at:
            return value[: at - 1] + value[at : at + 1] + value[at - 1 : at] + value[at + 1 :]
        if choice < 0.4 and len(value) > 1:
            return value[:at] + value[at + 1 :]
        return value[:at] + wrong + value[at + (choice > 0.55) :]

    def invent(self, rng: Random) -> bytes:
        """A cleaned value that is nobody's, to learn from when there are too few records."""
        return b"".join(rng.choice(_SYLLABLES) for _ in range(rng.randint(2, 3)))

    def settings(self) -> dict[str, Any]:
        """The arguments that rebuild this field."""
        return {field.name: getattr(self, field.name) for field in fields(self)}


class ParsedField(Field):
    """A kind whose `clean` is Python code, run once for each distinct cell of a column."""

    def clean_column(self, column: pa.ChunkedArray) -> Records:
        cells, positions = distinct_cells(column)
        return Records.from_cells([self.clean(cell) for cell in cells], 1).take(positions)
