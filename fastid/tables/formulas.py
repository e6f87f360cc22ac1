"""Keeps a spreadsheet from running a CSV cell as a formula, in a way that reading undoes.

A cell that a spreadsheet would run gets a leading apostrophe. So does one that already looks guarded,
which makes the step reversible. Signed numbers and phone numbers can call nothing and stay as they are.
"""

import re

import pyarrow as pa

from fastid.tables.arrays import bytes_of, offsets_of

_NUMERIC = "-+0-9 ().,/eE"
# An E is an exponent only after a digit. Anywhere else it names a cell, as in -E2.
_FORMULA = rf"'*[\t\r\n ]*(?:[=@]|[+-](?:[{_NUMERIC}]*[^{_NUMERIC}]|(?:[{_NUMERIC}]*[-+ (),/eE])?\.?[eE]))"
_STARTS = list(b"'\t\r\n =@+-")
MAY_HOLD_GUARD = re.compile(rb"'[\t\r\n ]*[=@+-]")


def guard(column: pa.ChunkedArray) -> tuple[pa.ChunkedArray, int]:
    """The column made safe to open, and how many cells that changed."""
    return _replace(column, f"^({_FORMULA})", r"'\1")


def unguard(column: pa.ChunkedArray) -> tuple[pa.ChunkedArray, int]:
    """The inverse of `guard`."""
    return _replace(column, f"^'({_FORMULA})", r"\1")


def _replace(column: pa.ChunkedArray, pattern: str, replacement: str) -> tuple[pa.ChunkedArray, int]:
    if not any(map(_may_start_formula, column.chunks)):
        return column, 0
    import pyarrow.compute as pc

    n_cells = pc.sum(pc.match_substring_regex(column, pattern)).as_py() or 0
    if n_cells:
        column = pc.replace_substring_regex(column, pattern, replacement)
    return column, n_cells


def _may_start_formula(chunk: pa.StringArray) -> bool:
    data = bytes_of(chunk)
    firsts = data.take(offsets_of(chunk)[:-1], mode="clip").tobytes() if len(data) else b""
    return any(start in firsts for start in _STARTS)
