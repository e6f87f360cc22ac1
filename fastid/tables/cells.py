"""Turns one Python value into the text of a cell, without loss."""

import json
from collections.abc import Mapping
from datetime import date, datetime, time
from typing import Any

from fastid.tables.lists import MOST_VALUES, list_text, spaced

_MISSING_TYPES = ("NoneType", "NAType", "NaTType", "MaskedConstant")


def cell_text(value: Any) -> str:
    """`value` as text: 4217.0 is "4217", a date is ISO, a list is JSON, and a missing value is ""."""
    if type(value) is str:
        return value
    if value is None:
        return ""
    if isinstance(value, float):
        return _float_text(value)
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, str):
        return str.__str__(value)
    if type(value) is int:
        return str(value)
    kind = type(value).__name__
    if kind in _MISSING_TYPES:
        return ""
    if isinstance(value, datetime):
        return value.date().isoformat() if value.time() == time() else value.replace(tzinfo=None).isoformat()
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, list | tuple):
        return _list_text(value)
    if isinstance(value, bytes | bytearray):
        return _bytes_text(value)
    if isinstance(value, Mapping):
        return json.dumps(dict(value), ensure_ascii=False, default=lambda item: spaced(cell_text(item)))
    if kind == "Decimal":
        return "" if value.is_nan() else _decimal_text(value)
    if kind == "datetime64":
        return cell_text(value.astype("datetime64[us]").item())
    for method in ("as_py", "tolist", "to_list"):  # Arrow, NumPy and polars
        if hasattr(value, method):
            plain = getattr(value, method)()
            return str(value) if type(plain) is type(value) else cell_text(plain)
    return str(value)


def _float_text(value: float) -> str:
    if value != value:
        return ""
    return str(int(value)) if value.is_integer() and abs(value) < 2.0**63 else float.__repr__(value)


def _decimal_text(value: Any) -> str:
    if abs(value.adjusted()) > 100:
        return str(value)
    text = f"{value:f}"
    return text.rstrip("0").rstrip(".") if "." in text else text


def _list_text(values: list[Any] | tuple[Any, ...]) -> str:
    """A vector is one value, with spaces between its numbers. A missing one keeps its place."""
    items = [cell_text(value) or ("" if isinstance(value, str) else None) for value in values]
    if not items or _is_vector(values, items):
        return " ".join(["nan" if item is None else spaced(item) for item in items])
    return list_text(items)


def _is_vector(values: list[Any] | tuple[Any, ...], items: list[str | None]) -> bool:
    # A data frame makes floats of phone numbers and years too, but those are whole and large.
    if any(isinstance(value, float) and (abs(value) < 1000 or value % 1 > 0) for value in values):
        return True
    return len(items) >= MOST_VALUES and all(
        item and len(item) < 5 and item.lstrip("-").isdigit() for item in items
    )


def _bytes_text(value: bytes | bytearray) -> str:
    try:
        return value.decode()
    except UnicodeDecodeError:
        return value.hex()
