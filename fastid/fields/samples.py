"""What a kind sees of a column, to tell whether it suits and to fit itself."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from fastid.fields.titles import words_of


@dataclass(frozen=True)
class ColumnSample:
    """Some filled cells of one column, as given. `same` holds pairs of cells known to be of one person."""

    column: str
    values: Sequence[str]
    same: Iterable[tuple[str, str]] = ()

    @cached_property
    def words(self) -> frozenset[str]:
        return words_of(self.column)

    @cached_property
    def thinned(self) -> ColumnSample:
        """With a few hundred of the values."""
        return ColumnSample(
            self.column,
            self.values[:: len(self.values) // 300 + 1] if len(self.values) > 300 else self.values,
        )

    def share(self, test: Callable[[str], object]) -> float:
        """The share of the values that pass `test`, judged on a few hundred."""
        values = self.thinned.values
        return sum(bool(test(value)) for value in values) / max(len(values), 1)
