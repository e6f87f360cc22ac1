"""The bytes of a segment: a header that lists its arrays, then each array at a multiple of 64 bytes."""

import json
import math
import mmap
import os
import re
import struct
import zlib
from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np

from fastid.store.faults import FORMAT, check_format, damaged, trying_to
from fastid.store.segment import Segment
from fastid_ext.text.records import Records

_MAGIC = b"fastid segment\n\0"
START = struct.Struct("<16sIII")  # the magic, the format, and the header's size and checksum
_ALIGNMENT = 64

PIECE_BYTES = 32_768
# A repair starts from these arrays, so the header has a checksum for each piece of them.
_ESSENTIAL = re.compile(r"given\..*|origins\..*|codes|\d+\.(offsets|data)")


class Part(NamedTuple):
    """A file, or a blob in the database. One name never stands for two contents."""

    name: str
    size: int
    checksum: int

    @classmethod
    def of(cls, pieces: Iterable[bytes | memoryview], kind: str) -> "Part":
        size = checksum = 0
        for piece in pieces:
            size, checksum = size + len(piece), zlib.crc32(piece, checksum)
        return cls(f"{os.urandom(12).hex()}.{kind}", size, checksum)


class StoredArrays(dict[str, np.ndarray]):
    """Views of `content`, which is `part` and lies in the file at `path`."""

    def __init__(self, content: np.ndarray, part: Part, path: str) -> None:
        self.content, self.part, self.path = content, part, path
        self.checksums: dict[str, list[int]] = {}
        start = content[: START.size].tobytes()
        if len(start) < START.size or not start.startswith(_MAGIC):
            raise damaged(path, "it does not start as a segment does")
        _, version, header_size, checksum = START.unpack(start)
        check_format(version, path)
        header = content[START.size : START.size + header_size].tobytes()
        if zlib.crc32(header) != checksum:
            raise damaged(path, "its header fails its checksum")
        at = START.size + header_size
        for name, code, shape, *checksums in json.loads(header):
            dtype, at = np.dtype(code), at + -at % _ALIGNMENT
            if dtype.kind not in "biuf":
                raise damaged(path, "an array does not hold numbers")
            self[name] = np.frombuffer(content, dtype, math.prod(shape), at).reshape(shape)
            at, self.checksums[name] = at + self[name].nbytes, checksums

    def verify(self) -> None:
        """Reads every byte."""
        if zlib.crc32(self.content.data) != self.part.checksum:
            raise damaged(self.path, "it fails its checksum")


def pack(arrays: Mapping[str, np.ndarray]) -> list[bytes | memoryview]:
    """The pieces to write one after another. The arrays are not copied."""
    header = json.dumps(
        [(name, a.dtype.str, a.shape, *_checksums(name, a)) for name, a in arrays.items()]
    ).encode()
    pieces: list[bytes | memoryview] = [start_of(header)]
    at = len(pieces[0])
    for array in arrays.values():
        padding = bytes(-at % _ALIGNMENT)
        pieces += [padding, bytes_in(array).data]
        at += len(padding) + array.nbytes
    return pieces


def start_of(header: bytes) -> bytes:
    return START.pack(_MAGIC, FORMAT, len(header), zlib.crc32(header)) + header


def dictionary_column(arrays: Mapping[str, np.ndarray], column: int, rows: np.ndarray) -> Records:
    """The ids or the entities of some rows, of a segment that cannot be searched."""
    at = arrays["codes"].shape[1] + column
    values = Records(arrays[f"{at}.offsets"].astype(np.int64), arrays[f"{at}.data"], 1)
    return values.take(arrays["codes"][rows, at].astype(np.int64))


def bytes_in(array: np.ndarray) -> np.ndarray:
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


def _checksums(name: str, array: np.ndarray) -> list[int]:
    if not _ESSENTIAL.fullmatch(name):
        return []
    content = bytes_in(array).data
    return [zlib.crc32(content[at : at + PIECE_BYTES]) for at in range(0, len(content), PIECE_BYTES)]


def map_file(path: str, part: Part) -> StoredArrays:
    """Checks the size and the header, and reads nothing else."""
    with trying_to("read", path):
        if not os.path.exists(path):
            raise damaged(os.path.dirname(path), f"the file {part.name} is missing")
        with open(path, "rb", buffering=0) as file:
            if (size := os.fstat(file.fileno()).st_size) != part.size:
                raise damaged(path, f"it has {size:,} bytes, not {part.size:,}")
            mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    return StoredArrays(np.frombuffer(mapped, np.uint8), part, path)


def from_blob(blob: bytes, part: Part, path: str) -> StoredArrays:
    space = np.empty(len(blob) + _ALIGNMENT, np.uint8)
    content = space[-space.ctypes.data % _ALIGNMENT :][: len(blob)]
    content[:] = np.frombuffer(blob, np.uint8)
    return StoredArrays(content, part, path)


def verify(segment: Segment) -> None:
    """Call it before copying a segment, or damage would get a fresh checksum."""
    if isinstance(segment.arrays, StoredArrays):
        segment.arrays.verify()
