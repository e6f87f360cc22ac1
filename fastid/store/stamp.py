"""Records in each segment what derived its arrays from the raw records, so that a change is noticed."""

from __future__ import annotations

import json
import zlib
from typing import TYPE_CHECKING

import numpy as np

from fastid.fields.cells import as_records
from fastid.fields.folding import fold
from fastid.fields.schema import Schema
from fastid.store.segment import Segment

if TYPE_CHECKING:
    import pyarrow as pa

STAMP = "stamp"  # the array
DERIVATION = 2  # Raise it with any change to the hashes, the signatures or the layout of the derived arrays.


def stamp_for(fields: Schema, raw: pa.Table) -> np.ndarray:
    letters: set[str] = set()
    for column in raw.columns:
        data = as_records(column).data
        if data.max(initial=0) >= 128:
            letters.update(data[data >= 128].tobytes().decode())
    return np.frombuffer(_stamp(fields, "".join(sorted(letters))), np.uint8)


def is_stale(segment: Segment, fields: Schema) -> bool:
    stamp = segment.arrays[STAMP].tobytes()
    return stamp != _stamp(fields, stamp.partition(b"\n")[2].decode(errors="replace"))


def _stamp(fields: Schema, letters: str) -> bytes:
    """The transliteration tables count by what they make of the segment's own letters."""
    header = {
        "derivation": DERIVATION,
        "cleaning": fields.fingerprint,
        "transliteration": zlib.crc32("\0".join(map(fold, letters)).encode()),
    }
    return f"{json.dumps(header)}\n{letters}".encode()
