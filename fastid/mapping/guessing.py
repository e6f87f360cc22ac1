"""Guesses the mapping for the columns that found no field by title, and for the codes of a category."""

import shlex
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from fastid.errors import InputError
from fastid.events import notice
from fastid.fields.category import CategoryField
from fastid.fields.dates.kind import DateField
from fastid.fields.field import Field
from fastid.fields.roles import Role
from fastid.fields.schema import Schema
from fastid.mapping.alignment import Alignment, codes_for
from fastid.mapping.anchors import Anchors, Overlay, agreement, translation
from fastid.mapping.pairing import FAMILY_FIRST, align
from fastid.mapping.reader import key_columns
from fastid.profiles.headings import meaning_of, read_title
from fastid.profiles.meaning import Topic
from fastid.tables.columns import find_column, listed
from fastid.tables.source import Input

MOST_CODES = 40
FOREIGN_SHARE = 0.1  # of a category's cells that the registry lacks, from which its codes are in doubt

_THEIR_ROWS, _OUR_ROWS = 3000, 100_000  # Against ten million records, these still share some twenty people.
_OURS_A_ROW = 500  # Keeps the cost for a short table in step with its length.
_FEW_ROWS = 2000
_LEAST_ROWS = 10
_MOST_TRIED = 600  # pairs of a column and a field
# Between one person's records, streets and phones agree at about 0.6, and unrelated columns near 0.
_LEAST_AGREEMENT = 0.35
_LEAST_FOR_CODES = 0.5  # More, as they were fitted; not much more, as some anchors are relatives.
# Two columns may have one of these in common, and yet hold different things.
_VAGUE = (
    Topic.UNKNOWN,
    Topic.TRAIT,
    Topic.ROW,
    Topic.SOME_NAME,
    Topic.ACCOUNT,
    Topic.HOUSEHOLD,
    Topic.IDENTIFIER,
)
_FULL_NAME = "full_name"
_NAME_ROWS = 300
_LEAST_MAJORITY = 3  # names that fit better with the family name first, to each that fits worse


class Reference(NamedTuple):
    """The registry: `cleaned(position, n)` gives a field's values in the same n records, or in all."""

    fields: Schema
    n_records: int
    cleaned: Callable[[int, int], list[bytes]]


class _Option(NamedTuple):
    """To map `column` to `target` would fill the fields `filled`. `overlay` compares it with the last."""

    column: str
    target: str
    filled: tuple[int, ...]
    overlay: Overlay

    def excludes(self, other: "_Option") -> bool:
        return self.column == other.column or bool(set(self.filled) & set(other.filled))


def pair_columns(source: Input, table: pa.Table, reference: Reference) -> None:
    """Add guesses to the mapping of `source`, whose first rows are `table`, and report them."""
    if not len(table):
        return
    guesser = _Guesser(source, table.slice(0, _THEIR_ROWS), reference)
    guesser.guess()
    guesser.guess_order()
    guesser.refuse_hopeless()
    source.reading = {**source.reading, "mapping": guesser.mapping}


def cleaned_cells(field: Field, column: pa.ChunkedArray) -> list[bytes]:
    """All are missing if the column cannot be read as the field."""
    if isinstance(field, DateField):
        order = None
        with suppress(InputError):
            order = field.order_shown(filter(None, column[:_FEW_ROWS].to_pylist()))
        field = field.in_order(order or field.order or "dmy")
    try:
        return field.clean_column(column).column(0)
    except InputError:
        return [b""] * len(column)


class _Guesser:
    def __init__(self, source: Input, table: pa.Table, reference: Reference) -> None:
        self.mapping = dict(source.reading.get("mapping") or {})
        self._given = list(self.mapping)
        self._table, self._name, self._fields = table, source.name, reference.fields
        self._keys = [key for key in key_columns(table.column_names, source.reading) if key]
        self._n_ours = min(reference.n_records, _OUR_ROWS, max(_OURS_A_ROW * len(table), _FEW_ROWS))
        self._n_few = min(reference.n_records, _FEW_ROWS)
        self._ours = cache(reference.cleaned)
        self._found = self._aligned()

    def guess(self) -> None:
        self._adopt(self._by_title(), "their titles")
        if len(self._table) < _LEAST_ROWS or self._n_ours < _LEAST_ROWS:
            return
        doubted = [at for at, column in enumerate(self._found.sources) if column and self._is_foreign(at)]
        if not doubted and not (self._found.unused and self._open()):
            return
        paired = {at: self._paired(at) for at, used in enumerate(self._found.used) if used}
        options = self._options()
        every = [*paired.values(), *(option for option in options if option.overlay.holders().any())]
        anchors = Anchors([each.overlay for each in every], self._n_ours)

        def judged(option: _Option) -> tuple[float, dict[str, str]]:
            others = [n for n, other in enumerate(every) if not option.excludes(other)]
            return self._judge(option, *anchors.cells(option.overlay, others))

        guesses: dict[str, str] = {}
        taken: list[_Option] = []
        for (score, codes), option in sorted(((judged(o), o) for o in options), key=lambda each: -each[0][0]):
            if score >= _LEAST_AGREEMENT and not any(map(option.excludes, taken)):
                taken.append(option)
                guesses |= {option.column: option.target} | codes
        for at in doubted:
            guesses |= judged(paired[at])[1]
        self._adopt(guesses, "their values")

    def guess_order(self) -> None:
        """Whether full names start with the family name, by which words the registry has in which part."""
        column, parts = self._found.split_column, self._fields.swappable
        if (
            not (column and parts)
            or find_column(self._given, column)
            or FAMILY_FIRST in self.mapping.values()
        ):
            return
        rows, fits = self._table.select([column]).slice(0, _NAME_ROWS), []
        counts = [Counter(filter(None, self._ours(at, self._n_few))) for at in parts]
        for order in (_FULL_NAME, FAMILY_FIRST):
            split = align(self._fields, [column], {column: order}, self._name).table(rows)
            cells = [cleaned_cells(self._fields[at], split[at]) for at in parts]
            holders = [[count[cell] for cell in part] for count, part in zip(counts, cells, strict=True)]
            fits.append(np.log1p(holders).sum(axis=0))
        n_worse, n_better = (fits[1] < fits[0]).sum(), (fits[1] > fits[0]).sum()
        if n_better >= _LEAST_MAJORITY * n_worse + _LEAST_ROWS:
            self._adopt({column: FAMILY_FIRST}, "their values")

    def refuse_hopeless(self) -> None:
        if not (self._found.unused and self._open()) or self._can_identify():
            return
        used = list(dict.fromkeys(column for columns in self._found.used for column in columns))
        flags = _flags(self._by_shape())
        raise InputError(
            (
                f"Only {listed(used)} of {self._name} found a field, which can identify nobody. Left "
                f"over are the fields {listed(self._found.absent)} and its columns "
                f"{listed(self._found.unused)}."
                if used
                else f"No column of {self._name} is one of the fields {listed(self._found.absent)}; it has "
                f"{listed(self._table.column_names)}."
            )
            + " Pair them with --map THEIRS=OURS"
            + (f", perhaps: {flags}" if flags else ".")
        )

    def _aligned(self) -> Alignment:
        return align(self._fields, self._table.column_names, self.mapping, self._name, self._keys)

    def _adopt(self, guesses: Mapping[str, str], basis: str) -> None:
        if guesses:
            notice(f"Pairing columns of {self._name} by {basis}, as if by: {_flags(guesses)}")
            self.mapping |= guesses
            self._found = self._aligned()

    def _open(self) -> list[int]:
        return [at for at, field in enumerate(self._fields) if field.name in self._found.absent]

    def _by_title(self) -> dict[str, str]:
        """Only where one column and one field have a meaning."""
        if not (self._found.unused and self._found.absent):
            return {}
        sides = (
            {title: read_title(title) for title in self._found.unused},
            {self._fields[at].name: meaning_of(self._fields[at]) for at in self._open()},
        )
        counts = Counter(meaning for side in sides for meaning in side.values())
        return {
            column: field
            for column, meaning in sides[0].items()
            for field, other in sides[1].items()
            if meaning.topic not in _VAGUE and meaning == other and counts[meaning] == 2
        }

    def _theirs(self, at: int, found: Alignment) -> list[bytes]:
        column = found.sources[at]
        return cleaned_cells(
            self._fields[at], self._table[column] if column else found.table(self._table)[at]
        )

    def _paired(self, at: int) -> _Option:
        overlay = Overlay.of(self._theirs(at, self._found), self._ours(at, self._n_ours))
        return _Option(self._found.used[at][0], self._fields[at].name, (at,), overlay)

    def _is_foreign(self, at: int) -> bool:
        """Whether a paired category has other codes than the registry, and the user did not pair them."""
        if not _guesses_codes(self._fields[at]) or codes_for(self._found.used[at][0], self.mapping):
            return False
        theirs, ours = list(filter(None, self._theirs(at, self._found))), set(self._ours(at, self._n_few))
        return sum(code not in ours for code in theirs) > FOREIGN_SHARE * len(theirs)

    def _options(self) -> list[_Option]:
        options, columns, open_fields = [], self._found.unused, self._open()
        for column in columns[: _MOST_TRIED // max(len(open_fields), 1)]:
            cells = self._table[column]
            if _counts_rows(cells):
                continue
            for at in open_fields:
                overlay = Overlay.of(cleaned_cells(self._fields[at], cells), self._ours(at, self._n_ours))
                if overlay.holders().any() or self._may_be_coded(at, overlay):
                    options.append(_Option(column, self._fields[at].name, (at,), overlay))
            spaced = np.mean(
                [" " in (cell or "").strip() or "," in (cell or "") for cell in cells.to_pylist()]
            )
            for order in (_FULL_NAME, FAMILY_FIRST) if spaced > 0.5 else ():
                split = align(self._fields, [column], {column: order}, self._name)
                parts = [at for at, used in enumerate(split.used) if used]
                family = [at for at in parts if self._fields[at].role == Role.FAMILY_NAME]
                if family and set(parts) <= set(open_fields):
                    overlay = Overlay.of(self._theirs(family[0], split), self._ours(family[0], self._n_ours))
                    options.append(_Option(column, order, (*parts, *family), overlay))
        return options

    def _may_be_coded(self, at: int, overlay: Overlay) -> bool:
        return _guesses_codes(self._fields[at]) and len(np.unique(overlay.theirs)) <= MOST_CODES

    def _judge(self, option: _Option, theirs: np.ndarray, ours: np.ndarray) -> tuple[float, dict[str, str]]:
        """How well the two agree in the anchors, and the mapping of codes under which they do."""
        at, overlay = option.filled[-1], option.overlay
        plain = agreement(theirs, ours)
        if self._may_be_coded(at, overlay):
            codes = {old: new for old, new in translation(theirs, ours).items() if old != new}
            coded = agreement(np.array([codes.get(code, code) for code in theirs.tolist()], np.int64), ours)
            if coded >= max(plain + FOREIGN_SHARE, _LEAST_FOR_CODES):
                cells = zip(overlay.theirs.tolist(), self._table[option.column].to_pylist(), strict=True)
                spellings = sorted({(cell.strip(), codes[code]) for code, cell in cells if code in codes})
                return coded, {
                    f"{option.column}:{cell}": overlay.values[new].decode() for cell, new in spellings
                }
        if len(theirs) < _LEAST_ROWS and self._fields[at].is_words:
            return max(plain, _shared_words(overlay)), {}
        return plain, {}

    def _can_identify(self) -> bool:
        """Whether the paired fields hold a name or the like, or together leave few records alike."""
        n_alike = float(self._n_few)
        for at in (at for at, used in enumerate(self._found.used) if used):
            field = self._fields[at]
            if field.role.identifies or field.kind in ("vector", "point"):
                return True
            counts = np.array([*Counter(filter(None, self._ours(at, self._n_few))).values()], float)
            chance = (counts**2).sum() / max(counts.sum(), 1) ** 2 if len(counts) else 1.0
            n_alike *= max(chance, 0.1) if field.kind == "number" else chance  # Near numbers count as alike.
        return n_alike <= 2 and any(self._found.used)

    def _by_shape(self) -> dict[str, str]:
        """The leftovers that look most alike, which is ground to propose them, but not to take them."""
        likeness = {}
        for column in self._found.unused[: _MOST_TRIED // len(self._open())]:
            for at in () if _counts_rows(self._table[column]) else self._open():
                theirs = _shapes(cleaned_cells(self._fields[at], self._table[column][:300]))
                ours = _shapes(self._ours(at, self._n_few))
                likeness[column, self._fields[at].name] = sum((theirs & ours).values())
        proposed: dict[str, str] = {}
        for (column, field), share in sorted(likeness.items(), key=lambda each: -each[1]):
            if share >= 40 and column not in proposed and field not in proposed.values():
                proposed[column] = field
        return proposed


def _shared_words(overlay: Overlay) -> float:
    """With too few people in common, names and places still show by their vocabulary. Anchors count more."""
    theirs, ours = (
        np.bincount(side[side >= 0], minlength=len(overlay.values)).astype(float) for side in overlay[:2]
    )
    if np.count_nonzero(theirs * ours) < _LEAST_ROWS:
        return 0.0
    return 0.6 * float(theirs @ ours / np.sqrt((theirs @ theirs) * (ours @ ours)))


def _guesses_codes(field: Field) -> bool:
    return isinstance(field, CategoryField) and field.guesses_codes


def _counts_rows(cells: pa.ChunkedArray) -> bool:
    """Whether the cells are running numbers such as T001 and T002, which agree for no reason."""
    digits = ["".join(filter(str.isdecimal, cell or ""))[-9:] for cell in cells[:50].to_pylist()]
    return len(digits) > 2 and all(digits) and bool((np.diff(list(map(int, digits))) == 1).all())


def _shapes(values: Sequence[bytes]) -> Counter[tuple[int, bool, bool]]:
    """The percentage of the values with each length and sort of characters."""
    shapes = Counter(
        (len(value) if value.isdigit() else len(value) // 4, value[:1].isdigit(), b" " in value)
        for value in values
        if value
    )
    return Counter({shape: 100 * count // shapes.total() for shape, count in shapes.items()})


def _flags(mapping: Mapping[str, str]) -> str:
    return " ".join(f"--map {shlex.quote(f'{theirs}={ours}')}" for theirs, ours in mapping.items())
