"""Takes a caller's values as they come (lists, NumPy, Arrow, pandas, polars) and packs strings."""

import sys
from collections.abc import Mapping, Set
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastid.errors import InputError
from fastid_ext.text.codepoints import CodePoints, from_list

MAX_CHARACTERS = 1 << 30  # Distances are int32.


def is_missing(value: object) -> bool:
    """None, or the mark that NumPy, pandas or Arrow puts in its place."""
    if isinstance(value, float | np.floating | np.datetime64):
        return bool(value != value)
    pandas = sys.modules.get("pandas")
    return value is None or (pandas is not None and (value is pandas.NA or value is pandas.NaT))


def is_arrow(column: object) -> bool:
    """A column of pandas is not, however it is stored."""
    return type(column).__module__.startswith(("pyarrow", "polars"))


def not_text(place: str, value: object) -> InputError:
    return InputError(
        f"{place} is of type {type(value).__name__}. This distance compares strings: "
        "convert it to str, or pass None if it is missing."
    )


@dataclass(frozen=True)
class Values:
    """One argument, under the name that errors give it. `items` is a list, or a NumPy or Arrow array."""

    name: str
    items: Any

    @classmethod
    def of(cls, name: str, given: Any) -> "Values":
        if type(given) is list:
            return cls(name, given)
        if isinstance(given, str | bytes | Mapping | Set) or not hasattr(given, "__iter__"):
            raise InputError(
                f"{name} is of type {type(given).__name__}. Pass a list or an array of values, "
                "or call distance() for one pair."
            )
        if hasattr(given, "columns") or (isinstance(given, np.ndarray) and given.ndim == 0):
            raise InputError(f"{name} is a whole {type(given).__name__}. Pass one column of values.")
        if isinstance(given, np.ndarray):
            return cls(name, given)
        if type(given).__module__.startswith("pandas"):
            # Only Arrow's own columns are sure to convert: a column of objects may mix types.
            if getattr(given.dtype, "storage", None) != "pyarrow":
                return cls(name, given.tolist())
            given = getattr(given, "array", given).__arrow_array__()
        if hasattr(given, "__arrow_c_array__") or hasattr(given, "__arrow_c_stream__"):
            import pyarrow as pa

            is_whole = hasattr(given, "__arrow_c_array__")
            return cls(name, pa.chunked_array([pa.array(given)] if is_whole else given))
        return cls(name, list(given))

    def __len__(self) -> int:
        return len(self.items)

    def missing(self) -> np.ndarray:
        if isinstance(self.items, list | np.ndarray):
            return np.array([type(value) is not str and is_missing(value) for value in self.as_list()], bool)
        return np.asarray(self.items.is_null(), bool)

    def as_list(self, span: slice = slice(None)) -> list:
        part = self.items[span]
        if isinstance(part, list):
            return part
        if isinstance(part, np.ndarray):
            return list(part) if part.dtype.kind == "M" else part.tolist()
        return part.to_pylist()

    def pack(self, span: slice = slice(None)) -> CodePoints:
        """The strings of `span`, for the kernels."""

        def check_missing(position: int, value: object) -> None:
            if not is_missing(value):
                raise not_text(f"{self.name}[{(span.start or 0) + position}]", value)

        is_arrow = not isinstance(self.items, list | np.ndarray)
        packed = _pack_arrow(self.items[span]) if is_arrow else None
        if packed is None:
            packed = from_list(self.as_list(span), check_missing)
        if packed.lengths.max(initial=0) > MAX_CHARACTERS:
            position = (span.start or 0) + packed.lengths.argmax()
            raise InputError(f"{self.name}[{position}] has over {MAX_CHARACTERS:,} characters. Shorten it.")
        return packed


def _pack_arrow(strings: Any) -> CodePoints | None:
    """Decodes the whole buffer at once, making no Python string a value. None if it is not text."""
    import pyarrow as pa

    stored = strings.type.value_type if pa.types.is_dictionary(strings.type) else strings.type
    if stored not in (pa.string(), pa.large_string()) or not len(strings):
        return None
    array = strings.cast(pa.large_string()).combine_chunks()
    _, offsets, data = array.buffers()
    starts = np.frombuffer(offsets, np.int64, len(array) + 1, 8 * array.offset)
    utf8 = np.frombuffer(data or b"", np.uint8)[starts[0] : starts[-1]]
    starts, missing = starts - starts[0], array.is_null().to_numpy(zero_copy_only=False)
    try:
        text = str(utf8.data, "utf-8")
    except UnicodeDecodeError:  # Arrow allows any bytes under a null.
        return None
    if len(text) < len(utf8):
        continuations = np.flatnonzero(utf8 & 0xC0 == 0x80)
        starts -= np.searchsorted(continuations, starts)
    return CodePoints(text, starts, missing)
