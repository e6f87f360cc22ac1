"""Turns one Python value into the text of a cell, without loss."""

import json
from collections.abc import Mapping
from datetime import date, datetime, time
from typing import Any

_MISSING_TYPES = ("NoneType", "NAType", "NaTType", "MaskedConstant")


def cell_text(value: Any) -> str:
    """`value` as text: 4217.0 is "4217", a date is ISO, a list is spaced out, and a missing value is ""."""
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
        return " ".join([cell_text(item) or _gap(item) for item in value])
    if isinstance(value, bytes | bytearray):
        return _bytes_text(value)
    if isinstance(value, Mapping):
        return json.dumps(dict(value), ensure_ascii=False, default=cell_text)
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


def _gap(item: Any) -> str:
    """A missing number keeps its place, so that the rest of an embedding does not shift."""
    return "" if isinstance(item, str) else "nan"


def _bytes_text(value: bytes | bytearray) -> str:
    try:
        return value.decode()
    except UnicodeDecodeError:
        return value.hex()
