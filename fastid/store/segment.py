"""An immutable part of a registry, as named arrays that can be mapped from a file."""

from __future__ import annotations

import mmap
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from fastid.fields.schema import Schema
from fastid.store.raw import pack_raw, unpack_raw
from fastid.threads import map_chunks
from fastid_ext.index.encoding import encode, listed_under
from fastid_ext.index.postings import make_postings
from fastid_ext.index.segment import SegmentView, make_sketches
from fastid_ext.index.shortcuts import columns_to_print, make_planes, make_shortcuts
from fastid_ext.text.records import Records

if TYPE_CHECKING:
    import pyarrow as pa

# A query probes every segment, and a build holds about 700 bytes for each row of one.
SEGMENT_ROWS = 5 * 2**20

_DICTIONARY = ("offsets", "data", "starts", "rows", "buckets", "entries", "several", "bits")
_SHORTCUTS = ("prints", "printed", "near_starts", "near", "planes", "plane_codes", "plane_sizes", "lacking")
_POSTINGS = ("gram_starts", "gram_rows", "masses")
_RAW_JOB, _SKETCH_JOB = -2, -1
_THREADED_ROWS = 20_000
_SPARSE_SIZE = 65_536


class Segment:
    """`arrays` hold the records. `removed` lists, in order, the rows that no longer count."""

    def __init__(self, arrays: Mapping[str, np.ndarray], removed: np.ndarray | None = None) -> None:
        self.arrays = arrays
        self.removed = np.zeros(0, np.int64) if removed is None else removed
        codes = arrays["codes"]
        self.n_rows, width = codes.shape
        self.n_records = self.n_rows - len(self.removed)
        self.shard = int(arrays["shard"][0]) if "shard" in arrays else None
        dictionaries = [
            {
                part: arrays[name]
                for part in _DICTIONARY + _SHORTCUTS + _POSTINGS
                if (name := f"{column}.{part}") in arrays
            }
            for column in range(width)
        ]
        tombstones = prototypes = None
        if len(self.removed):
            flags = _sparse_zeros(self.n_rows, np.uint8)
            flags[self.removed] = 1
            counts = [_sparse_zeros(len(each["offsets"]) - 1, np.uint32) for each in dictionaries]
            for count, gone, each in zip(counts, codes[self.removed].T, dictionaries, strict=True):
                np.add.at(
                    count, listed_under(gone, each["several"])[1] if "several" in each else gone, np.uint32(1)
                )
            tombstones = flags, counts
        if "prototypes.rows" in arrays:
            prototypes = arrays["prototypes.rows"], arrays["prototypes.table"], arrays["prototypes.step"][0]
        self.view = SegmentView(codes, arrays["sketches"], dictionaries, tombstones, prototypes)

    @classmethod
    def build(
        cls, fields: Schema, records: Records, raw: pa.Table | None = None, threads: int | None = None
    ) -> Segment:
        """`raw` holds the same rows as the user wrote them. Nothing here depends on learned weights."""
        comparisons = [field.comparison for field in fields]
        codes = np.empty((len(records), records.width), np.uint32)

        def part(column: int) -> dict[str, np.ndarray]:
            """A column's dictionary, or one of the two other jobs that the threads share."""
            if column == _RAW_JOB:
                return {} if raw is None else pack_raw(raw)
            if column == _SKETCH_JOB:
                return {"sketches": make_sketches(comparisons, records if fields else records.span(slice(0)))}
            codes[:, column], dictionary = encode(records, column, [*comparisons, None, None][column])
            dictionary |= make_planes(dictionary, len(records)) if "bits" in dictionary else {}
            if column < len(fields) and comparisons[column].weighed:
                dictionary |= make_postings(records, column)
            return {f"{column}.{name}": array for name, array in dictionary.items()}

        def shortcuts(column: int) -> dict[str, np.ndarray]:
            made = make_shortcuts(plain.view, column, printed, comparisons[column])
            return {f"{column}.{name}": array for name, array in made.items()}

        arrays, threads = {"codes": codes}, threads if len(records) > _THREADED_ROWS else 1
        for made in map_chunks(part, range(_RAW_JOB, records.width), threads):
            arrays.update(made)
        plain = cls(arrays)
        if not (printed := columns_to_print(plain.view)):
            return plain
        for made in map_chunks(shortcuts, printed, threads):
            arrays.update(made)
        return cls(arrays)

    def __reduce__(self) -> tuple[Any, ...]:
        return Segment, (dict(self.arrays), self.removed)

    def without(self, rows: np.ndarray) -> Segment:
        return Segment(self.arrays, np.union1d(self.removed, rows).astype(np.int64))

    def live_rows(self) -> np.ndarray:
        return np.delete(np.arange(self.n_rows), self.removed)

    def take(self, rows: np.ndarray) -> Records:
        return self.view.take(np.ascontiguousarray(rows, np.int64))

    def raw(self, rows: np.ndarray) -> pa.Table:
        """The rows as the user wrote them."""
        return unpack_raw(self.arrays, rows)


def _sparse_zeros(size: int, dtype: type[np.generic]) -> np.ndarray:
    """Zeros that cost only the pages written to, so a removal takes no longer in a large segment."""
    if size < _SPARSE_SIZE:
        return np.zeros(size, dtype)
    return np.frombuffer(mmap.mmap(-1, size * np.dtype(dtype).itemsize, access=mmap.ACCESS_COPY), dtype)
