"""Levenshtein on raw strings, cut into chunks of a few milliseconds for the threads."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from fastid.distances._values import Values, is_missing, not_text
from fastid.threads import map_chunks, spans
from fastid_ext.compare.paired import edits_of_pair, edits_of_pairs
from fastid_ext.text.cdist import Columns
from fastid_ext.text.codepoints import CodePoints

NO_CUTOFF = np.iinfo(np.int32).max - 1
# Larger scratch arrays come as fresh pages each time, which doubles the cost of packing.
PAIRS_A_CHUNK = 8_000
COLUMNS_A_BLOCK = 8_192
STEPS_A_CHUNK = 4_000_000  # A step moves 64 rows, or one vector of lanes, by one character.

Task = Callable[[], None]


def max_edits_for(cutoff: float | None) -> int:
    return NO_CUTOFF if cutoff is None or cutoff >= NO_CUTOFF else math.floor(cutoff)


def distance(a: object, b: object, max_edits: int) -> int:
    if isinstance(a, str) and isinstance(b, str):
        return edits_of_pair(a, b, max_edits)
    for name, value in ("a", a), ("b", b):
        if not isinstance(value, str) and not is_missing(value):
            raise not_text(name, value)
    return max_edits + 1


@dataclass(frozen=True)
class Edits:
    a: Values
    b: Values

    def paired(self, cutoff: float | None, threads: int) -> np.ndarray:
        out, max_edits = np.empty(len(self.a), np.int32), max_edits_for(cutoff)

        def tasks() -> Iterator[Task]:
            for span in spans(len(out), PAIRS_A_CHUNK):
                left, right = self.a.pack(span), self.b.pack(span)
                for first, end in _split(((left.lengths >> 6) + 1) * right.lengths):
                    yield partial(edits_of_pairs, left, right, first, max_edits, out[span][first:end])

        run(tasks(), threads)
        return out

    def cdist(self, cutoff: float | None, threads: int) -> np.ndarray:
        rows, columns, max_edits = self.a.pack(), self.b.pack(), max_edits_for(cutoff)
        if columns.size < min(rows.size, 32):  # So few columns would leave most lanes idle.
            return np.ascontiguousarray(_all_pairs(columns, rows, max_edits, threads).T)
        return _all_pairs(rows, columns, max_edits, threads)


def _all_pairs(rows: CodePoints, columns: CodePoints, max_edits: int, threads: int) -> np.ndarray:
    out = np.empty((rows.size, columns.size), np.int32)
    blocks = in_blocks(rows, columns)
    run((partial(block.compare, first, end, max_edits, out) for block, first, end in blocks), threads)
    return out


def in_blocks(rows: CodePoints, columns: CodePoints) -> Iterator[tuple[Columns, int, int]]:
    """Some columns in lanes, and a range of rows to compare them with."""
    # Long strings are compared one by one, so the longest row limits the width of a block.
    words = np.where(columns.lengths > 64, columns.lengths / 64 + 1, 1 / 16)
    for start, end in _split(words * rows.lengths.max()) if rows.size else ():
        while start < end:
            block = Columns(rows, columns, start, min(end - start, COLUMNS_A_BLOCK))
            for first, last in _split((rows.lengths + 8) * words[start : block.stop].sum()):
                yield block, first, last
            start = block.stop


def _split(steps: np.ndarray) -> Iterator[tuple[int, int]]:
    """Consecutive ranges of items, each of about STEPS_A_CHUNK steps or else a single item."""
    if steps.sum() <= STEPS_A_CHUNK:
        return iter([(0, len(steps))])
    chunk_of = np.cumsum(steps) // STEPS_A_CHUNK
    return pairwise([0, *(np.flatnonzero(np.diff(chunk_of)) + 1).tolist(), len(steps)])


def run(tasks: Iterator[Task], threads: int) -> None:
    for _ in map_chunks(lambda task: task(), tasks, threads):
        pass
