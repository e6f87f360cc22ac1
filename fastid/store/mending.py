"""Reads what is whole in a damaged segment."""

import zlib
from functools import lru_cache

import numpy as np

from fastid.errors import StoreError
from fastid.store.packing import PIECE_BYTES, START, Part, StoredArrays, bytes_in, start_of
from fastid.store.raw import BLOCK_ROWS

_POLYNOMIAL = 0xEDB88320  # of CRC-32


def mended(content: bytes, checksum: object) -> bytes | None:
    """The content that has this checksum, if it is at most one bit from `content`."""
    if not isinstance(checksum, int):
        return None
    if (difference := zlib.crc32(content) ^ checksum).bit_count() <= 1:  # One bit is the checksum's own.
        return content
    for from_the_end in np.flatnonzero(_differences(len(content)) == difference).tolist():
        at, changed = 8 * len(content) - 1 - from_the_end, bytearray(content)
        changed[at // 8] ^= 1 << at % 8
        return bytes(changed)
    return None


@lru_cache(maxsize=2)
def _differences(n_bytes: int) -> np.ndarray:
    """What each flipped bit does to the checksum, from the last bit back. No two do the same."""
    found, difference = np.empty(8 * n_bytes, np.uint32), 1
    for at in range(len(found)):
        found[at] = difference = difference >> 1 ^ _POLYNOMIAL * (difference & 1)
    return found


def whole_parts(content: bytes, part: Part) -> tuple[dict[str, np.ndarray], np.ndarray] | None:
    """The essential arrays that are whole, and the rows whose raw records are not. None without a header."""
    space = np.frombuffer(bytearray(content[: part.size].ljust(part.size, b"\0")), np.uint8)
    if (arrays := _with_header(space, part)) is None:
        return None
    whole, lost = {}, np.zeros(len(arrays["codes"]), bool)
    pieces = {name: _mend(bytes_in(arrays[name]), sums) for name, sums in arrays.checksums.items()}
    for name, array in arrays.items():
        if (arrays.checksums[name] or not array.size) and (not pieces[name] or name == "given.data"):
            whole[name] = array
    for piece in pieces["given.data"] if "given.offsets" in whole else ():
        first, last = np.searchsorted(whole["given.offsets"], [piece + 1, piece + PIECE_BYTES])
        lost[(first - 1) * BLOCK_ROWS : last * BLOCK_ROWS] = True
    return whole, lost


def _with_header(space: np.ndarray, part: Part) -> StoredArrays | None:
    """The header is JSON, so it shows its own end if its size is what is damaged."""
    *_, size, checksum = START.unpack(space[: START.size].tobytes())
    head = space[START.size :][: 1 << 24].tobytes()
    for length in (head.find(b"]]") + 2, size, head.find(b"]]]") + 3):
        if length <= min(len(head), 1 << 20) and (header := mended(head[:length], checksum)):
            space[: START.size + length] = np.frombuffer(start_of(header), np.uint8)
            try:
                return StoredArrays(space, part, part.name)
            except (StoreError, ValueError):
                return None
    return None


def _mend(content: np.ndarray, checksums: list[int]) -> list[int]:
    """In place. Returns where the pieces start that stay damaged."""
    damaged = []
    for at, checksum in zip(range(0, len(content), PIECE_BYTES), checksums, strict=False):
        if (piece := mended(content[at : at + PIECE_BYTES].tobytes(), checksum)) is None:
            damaged.append(at)
        else:
            content[at : at + PIECE_BYTES] = np.frombuffer(piece, np.uint8)
    return damaged
