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
from fastid.fields.cells import as_records, replaced
from fastid.fields.placeholders import IN_OTHER_SCRIPTS
from fastid_ext.text.records import Records

if TYPE_CHECKING:
    import pyarrow as pa

_FEW_LETTERS = 500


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


def fold_column(column: pa.ChunkedArray) -> Records:
    """What `fold` gives for every cell."""
    cells = as_records(column)
    if cells.data.max(initial=0) < 128:
        return cells
    return rewritten(cells, np.flatnonzero(cells.data >= 128), fold)


def rewritten(cells: Records, bytes_at: np.ndarray, rewrite: Callable[[str], str]) -> Records:
    rows = np.flatnonzero(rows_at(cells, bytes_at))
    return replaced(cells, rows, cells, lambda text: rewrite(text).encode())
