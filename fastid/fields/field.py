"""What every kind of field provides. A new kind subclasses `Field` and is listed in `kinds.KINDS`."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, fields, is_dataclass, replace
from functools import cached_property
from random import Random
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Self, cast

import numpy as np

from fastid.fields.cells import as_records, distinct_cells, replaced
from fastid.fields.roles import Role
from fastid.fields.samples import ColumnSample
from fastid.fields.synonyms import Rewording
from fastid.tables.lists import spaced
from fastid_ext.compare import Comparison, Outcome
from fastid_ext.text.records import Records
from fastid_ext.text.tidy import PlainCells

if TYPE_CHECKING:
    import pyarrow as pa

WordPairs = tuple[tuple[str, str], ...]  # each word with what it is cleaned to

_SYLLABLES = b"al an ber cor da el fin gar ho is jo kel lo mar ne os pe ri son ta ul vi wen".split()


SLIPS = {
    Outcome.SLIP: "one slip apart",
    Outcome.NEIGHBOURS_SWAPPED: "two characters swapped",
    Outcome.TWO_SLIPS: "two slips apart",
}
NEARNESS = {
    Outcome.CLOSE: "different, but close",
    Outcome.NEAR: "different, but not far apart",
    Outcome.FAINT: "only a little alike",
}


def pairs(text: str) -> WordPairs:
    """Reads "road:rd lane:ln"."""
    return tuple((old, new) for old, _, new in (pair.partition(":") for pair in text.split()))


def by_outcome(**figures: float) -> Mapping[Outcome, float]:
    return {Outcome[name]: figure for name, figure in figures.items()}


def weighing_as(**fallbacks: Outcome) -> Mapping[Outcome, Outcome]:
    return {Outcome[name]: fallback for name, fallback in fallbacks.items()}


class Recipe(NamedTuple):
    """How to `make` a field's text from the cells of other `columns`; by default they are joined."""

    columns: tuple[str, ...]
    make: Callable[..., str] | None = None


@dataclass(frozen=True, eq=False)
class Field:
    """Cleans and compares one field. Its attributes are saved with the model, its tables of words among them.

    `columns` are those that it was made from, and `declared` says that the user chose its kind. `meaning` is
    a plain title for what it holds, such as "postcode", if training looked. `fillers` are cleaned values that
    count as missing: see `Schema.filled_together`.
    """

    name: str
    _: KW_ONLY
    columns: tuple[str, ...] = ()
    role: Role = Role.NONE
    meaning: str = ""
    declared: bool = False
    fillers: tuple[str, ...] = ()
    synonyms: WordPairs = ()

    kind: ClassVar[str]
    comparison: ClassVar[Comparison]
    outcomes: ClassVar[Mapping[Outcome, str]]  # in a clerk's words, but for missing, the same and different
    mistakes: ClassVar[Mapping[Outcome, float]]  # a first guess at how often one person's records differ so
    fallbacks: ClassVar[Mapping[Outcome, Outcome]] = {}  # what an outcome weighs as if training never saw it
    priors: ClassVar[Mapping[Outcome, float]] = {}  # or its log-odds until training shows otherwise
    n_parts: ClassVar[int] = 1  # the columns that one value may be spread over
    is_coarse: ClassVar[bool] = False  # Many strangers have each value, or one that is near it.
    is_words: ClassVar[bool] = False
    counts_values: ClassVar[bool] = False  # to see whether it `suits`, for which a few hundred are too few

    @property
    def derived(self) -> bool:
        """Whether it is made from other fields, and from no column."""
        return False

    def values_in(self, text: str) -> list[str]:
        """The values of a cell, as written."""
        return [spaced(text)]

    @classmethod
    def suits(cls, sample: ColumnSample) -> bool:
        """Whether a column that no earlier kind took is of this kind."""
        return True

    @classmethod
    def fit(cls, sample: ColumnSample) -> Self:
        return cls(sample.column)

    @classmethod
    def parts_among(cls, titles: Sequence[str]) -> dict[str, tuple[str, ...]]:
        """The columns that make one value of this kind together, by a name for their field."""
        return {}

    def recipe(self, titles: Sequence[str], alone: bool) -> Recipe | None:
        """How columns with other titles give this field. `alone` says that no other field is of its kind."""
        return None

    def clean(self, text: str) -> bytes:
        """The form in which a cell is compared; empty if it is missing."""
        raise NotImplementedError

    def plain_cells(self) -> PlainCells | None:
        """The cells for which a kernel gives what `clean` does. It only saves time."""
        return None

    def clean_column(self, column: pa.ChunkedArray) -> Records:
        """What `clean` gives for every cell. It runs once for each distinct cell that is not plain."""
        cleaned, rows, cells = self._plain_part(column)
        return replaced(cleaned, rows, cells, self.clean)

    @cached_property
    def _rewording(self) -> Rewording:
        return Rewording(self.synonyms)

    def read(self, text: str) -> bytes:
        """`clean`, with the user's synonyms."""
        return self.clean(self._rewording(text) if self.synonyms else text)

    def read_column(self, column: pa.ChunkedArray) -> Records:
        if not self.synonyms:
            return self.clean_column(column)
        cells = as_records(column)
        return replaced(cells, np.arange(len(cells)), cells, self.read)

    def cells_to_parse(self, column: pa.ChunkedArray) -> list[str]:
        """The distinct cells that are not plain."""
        _, rows, cells = self._plain_part(column)
        return distinct_cells(cells.take(rows))[0]

    def _plain_part(self, column: pa.ChunkedArray) -> tuple[Records, np.ndarray, Records]:
        """The plain cells cleaned, the rows of the others, and all as given."""
        cells, plain = as_records(column), self.plain_cells()
        if plain is None:
            return cells, np.arange(len(cells)), cells
        cleaned = plain.column(cells)
        return cleaned, np.flatnonzero(np.diff(cleaned.offsets) == 0), cells

    def finding(self, outcome: Outcome, gap: float) -> str:
        """What a comparison found, in a clerk's words."""
        return self.outcomes.get(outcome) or {Outcome.SAME: "the same"}.get(outcome, outcome.name.lower())

    def is_partial(self, value: bytes) -> bool:
        """Whether a cleaned value is plainly only a part of one, as an initial is."""
        return False

    def telling_words(self, ours: bytes, theirs: bytes) -> str:
        """What to add to a finding on two cleaned cells."""
        return ""

    def telling_parts(self, cells: Records) -> Records | None:
        """Of a cleaned column, the part of each cell that may put two records in conflict, or nothing.

        Where two parts differ, the comparison says whether they do: see constraints.pxd.
        """
        return None

    def chances(self) -> Mapping[Outcome, float]:
        return self.mistakes

    def spoil_cell(self, cell: bytes, mistake: Outcome, rng: Random) -> bytes:
        return self.spoil(cell, mistake, rng)

    def spoil(self, value: bytes, mistake: Outcome, rng: Random) -> bytes:
        """A cleaned value with one of the kind's `mistakes`, other than being another value."""
        value = self.mistype(value, rng)
        return self.mistype(value, rng) if mistake == Outcome.TWO_SLIPS and value else value

    def mistype(self, value: bytes, rng: Random) -> bytes:
        """A cleaned value with one small mistake in it, for learning without labels."""
        at, choice = rng.randrange(len(value)), rng.random()
        wrong = bytes([rng.choice(b"0123456789" if value[at : at + 1].isdigit() else b"aeioubcdghklmnprsty")])
        if choice < 0.2 and at:
            return value[: at - 1] + value[at : at + 1] + value[at - 1 : at] + value[at + 1 :]
        if choice < 0.4 and len(value) > 1:
            return value[:at] + value[at + 1 :]
        return value[:at] + wrong + value[at + (choice > 0.55) :]

    def years_away(self, value: bytes, other: bytes, n_years: int) -> bytes:
        """The value that a parent or child might have, who is like `other` in what is left to chance."""
        return value

    def relatives_code(self, value: bytes, other: bytes, rng: Random) -> bytes:
        """The code that a relative might have instead of `value`. `other` is a stranger's."""
        return other

    def invent(self, rng: Random) -> bytes:
        """A cleaned value that is nobody's, to learn from when there are too few records."""
        return b"".join(rng.choice(_SYLLABLES) for _ in range(rng.randint(2, 3)))

    def settings(self) -> dict[str, Any]:
        """The arguments that rebuild this field."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def as_data(self) -> dict[str, Any]:
        """The settings as JSON values and arrays."""
        return dict(_as_data(self))

    def with_data(self, data: Mapping[str, Any]) -> Self:
        """The reverse of `as_data`. A setting that `data` lacks stays, and an unknown one is dropped."""
        return cast(Self, _in_form_of(self, data))

    def __getstate__(self) -> dict[str, Any]:
        return self.settings()  # What is cached may hold a kernel, which cannot be sent to another process.


def _as_data(value: Any) -> Any:
    if is_dataclass(value):
        return {each.name: _as_data(getattr(value, each.name)) for each in fields(value)}
    return sorted(value) if isinstance(value, frozenset) else value


def _in_form_of(example: Any, data: Any) -> Any:
    if is_dataclass(type(example)):
        names = {each.name for each in fields(example)} & data.keys()
        return replace(example, **{name: _in_form_of(getattr(example, name), data[name]) for name in names})
    if isinstance(example, tuple):
        return tuple(tuple(item) if isinstance(item, list) else item for item in data)
    return type(example)(data) if isinstance(example, frozenset | Role) else data
