"""Brings text in any script down to the ASCII bytes that the kernels compare."""

from __future__ import annotations

import string
import unicodedata
from collections.abc import Callable
from functools import lru_cache
from itertools import groupby
from typing import TYPE_CHECKING

import numpy as np

from fastid.fields.bytewise import rows_at
from fastid.fields.placeholders import IN_OTHER_SCRIPTS, NO_ANSWER
from fastid_ext.index.encoding import distinct
from fastid_ext.text.records import Records

if TYPE_CHECKING:
    import pyarrow as pa

# How programs spell a missing value. Case matters: Nan, Null and Na are surnames.
MISSING_MARKS = ("NULL", "null", "NaN", "NaT", "None", "N/A", "n/a", "#N/A", "<NA>", "\\N")
# From version 2 on, a spreadsheet's errors too, in its main languages.
NO_CELL = (
    *MISSING_MARKS,
    *"""#DIV/0! #VALUE! #REF! #NAME? #NUM! #NULL! #SPILL! #CALC! #ERROR! #NV #WERT! #BEZUG! #ZAHL!
    #VALEUR! #NOM? #NOMBRE! #N/D #VALOR! #NOME? #VALORE! #RIF! #N/B #WAARDE! #NAAM? #VERW!""".split(),
)
# How clerks spell it, once tidied.
MISSING_WORDS = ("unknown", "not known", "not given", "not stated", "not available", "missing", "xxx", "xxxx")
# These are no surname, so a field that is not a name reads them as missing in any case.
MISSING_UNLESS_NAME = ("null", "nan", "unk", "na")

NO_VALUE = frozenset(["", "n.a.", *map(str.lower, MISSING_MARKS + MISSING_WORDS + MISSING_UNLESS_NAME)])
_NOTHING = NO_VALUE | IN_OTHER_SCRIPTS | {*NO_ANSWER, *map(str.lower, NO_CELL), "[]"}
_FEW_LETTERS = 500


def says_nothing(cell: str) -> bool:
    """Whether a cell, of whatever kind, is a usual way to write no value, such as UNKNOWN or 0000-00-00."""
    text = cell.strip().lower()
    return text in _NOTHING or (not text.strip("0-/.? ") and not 0 < text.count("0") < 5)


def symbol_table(*, dropped: str = "", kept: str = "") -> bytes:
    """Letters in lower case, digits and `kept` stay; `dropped` vanish; anything else parts two words."""
    table = bytearray(b" " * 256)
    for symbol in string.ascii_letters + string.digits + kept:
        table[ord(symbol)] = ord(symbol.lower())
    for symbol in dropped + "\0":
        table[ord(symbol)] = 0
    return bytes(table)


def fold(text: str) -> str:
    """`text` in Latin letters without accents."""
    if text.isascii():
        return text
    # Normalising sorts a run of accents in quadratic time, unless it is in order.
    if len(text) > _FEW_LETTERS:
        apart = "".join([unicodedata.normalize("NFKD", char) for char in text])
        runs = groupby(apart, lambda char: unicodedata.combining(char) > 0)
        text = "".join([char for _, run in runs for char in sorted(run, key=unicodedata.combining)])
    return "".join(map(_latin, unicodedata.normalize("NFKC", text)))


def fold_value(text: str) -> str:
    """As `fold`, but a placeholder in another script is nothing."""
    return text if text.isascii() else "" if text.strip().lower() in IN_OTHER_SCRIPTS else fold(text)


@lru_cache(maxsize=1 << 15)
def _latin(char: str) -> str:
    from anyascii import anyascii

    if char.isdecimal():
        return str(int(char))
    if char == "\ufffd":  # It stands for one lost letter, and parts no words.
        return ""
    latin = anyascii(char)
    # Many Chinese characters share a sound. One more letter keeps most of them a slip apart.
    if unicodedata.name(char, "").startswith("CJK UNIFIED") or (
        char.isalpha() and not latin and char > "\u2e80"
    ):
        latin += string.ascii_lowercase[ord(char) % 26]
    return latin


def as_records(column: pa.ChunkedArray | pa.Array) -> Records:
    """The UTF-8 of a column of text as a batch of width 1, in which a null is empty."""
    from fastid.tables.arrays import bytes_of, offsets_of

    parts = []
    for chunk in getattr(column, "chunks", [column]):
        offsets = offsets_of(chunk).astype(np.int64)
        if chunk.null_count:  # Arrow lets a null keep bytes of its own.
            valid = np.unpackbits(np.frombuffer(chunk.buffers()[0], np.uint8), bitorder="little")
            if np.diff(offsets)[valid[chunk.offset : chunk.offset + len(chunk)] == 0].any():
                parts.append(as_records(chunk.fill_null("")))
                continue
        parts.append(Records(offsets - offsets[0], bytes_of(chunk)[offsets[0] : offsets[-1]], 1))
    return Records.concatenate(parts or [Records.from_cells([], 1)])


def distinct_cells(cells: Records) -> tuple[list[str], np.ndarray]:
    """The distinct cells, and the position among them of each row's."""
    codes, offsets, data = distinct(cells, 0)
    return [cell.decode() for cell in Records(offsets.astype(np.int64), data, 1).column(0)], codes


def fold_column(column: pa.ChunkedArray) -> Records:
    """What `fold` gives for every cell."""
    cells = as_records(column)
    if cells.data.max(initial=0) < 128:
        return cells
    return rewritten(cells, np.flatnonzero(cells.data >= 128), fold)


def rewritten(cells: Records, bytes_at: np.ndarray, rewrite: Callable[[str], str]) -> Records:
    """`cells`, with `rewrite` applied to those that hold any of the positions `bytes_at` of their data."""
    rows = np.flatnonzero(rows_at(cells, bytes_at))
    return replaced(cells, rows, cells, lambda text: rewrite(text).encode())


def replaced(cells: Records, rows: np.ndarray, raw: Records, make: Callable[[str], bytes]) -> Records:
    """`cells`, with these `rows` made anew from those of `raw`, once for each distinct text."""
    if not len(rows):
        return cells
    texts, positions = distinct_cells(raw.take(rows))
    order = np.arange(len(cells))
    order[rows] = len(cells) + positions.astype(np.int64)
    new = Records.from_cells([make(text) for text in texts], 1)
    return Records.concatenate([cells, new]).take(order)
