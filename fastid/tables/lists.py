"""Keeps a list in a cell of text.

A list is JSON with a space before its last bracket. Other programs write no such space, so a cell that was
given as a list can be told from one that was given as text, and comes back as it was given.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    import pyarrow as pa

MOST_VALUES = 8  # of a cell, that are searched and compared

_encode = json.JSONEncoder(ensure_ascii=False).encode
_ITEM = r"""'([^']*)'|"([^"]*)"|None|nan|null"""
_PRINTED = re.compile(rf"\[\s*+(?:(?:{_ITEM})[,\s]*+)*+\]")


def list_text(items: Sequence[str | None]) -> str:
    return _encode(items)[:-1] + " ]"


def one_or_list(values: Sequence[str]) -> str:
    distinct = list(dict.fromkeys(filter(None, values)))
    return list_text(distinct) if len(distinct) > 1 else "".join(distinct)


def list_items(text: str) -> list[str | None] | None:
    """The items of a cell that was given as a list, or None for any other cell."""
    items = _json_list(text) if text.endswith(" ]") else None
    is_ours = items and all(item is None or type(item) is str for item in items) and list_text(items) == text
    return items if is_ours else None


def spaced(text: str) -> str:
    """A cell that was given as a list, as one value. Any other cell stays as it is."""
    if not text.endswith(" ]") or not (items := list_items(text)):
        return text
    return " ".join(["nan" if item is None else spaced(item) for item in items])


def items_in(text: str) -> list[str]:
    """The filled items of any list in a cell: in JSON, or as Python and NumPy print one. Else the cell."""
    if not (bare := text.strip()).startswith("["):
        return [text]
    if (items := _json_list(bare)) is not None:
        return [item if type(item) is str else _encode(item).replace('"', "") for item in items if item]
    if _PRINTED.fullmatch(bare):
        return [single or double for single, double in re.findall(_ITEM, bare) if single or double]
    return [text]


def lists_in(column: pa.ChunkedArray) -> Iterator[tuple[int, list[str | None]]]:
    """The row and the items of each cell that was given as a list."""
    from fastid.tables.arrays import bytes_of, offsets_of

    first_row = 0
    for chunk in column.chunks:
        if len(data := bytes_of(chunk)):
            for row in np.flatnonzero(data.take(offsets_of(chunk)[:-1], mode="clip") == ord("[")).tolist():
                if items := list_items(chunk[row].as_py() or ""):
                    yield first_row + row, items
        first_row += len(chunk)


def _json_list(text: str) -> list | None:
    try:
        items = _DECODER.decode(text)
    except (ValueError, RecursionError):
        return None
    return items if type(items) is list else None


_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)
