"""Passes objects between workers. Large arrays go through a shared folder, where they are mapped."""

import mmap
import os
import pickle
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np

from fastid.errors import StoreError

LEAST_BYTES = 65_536  # A smaller array travels with its task.

_ALIGNMENT = 64


class Place(NamedTuple):
    path: str
    start: int
    size: int


class Parcel(NamedTuple):
    """Dask carries this. The files hold nothing but the bytes of arrays."""

    pickled: bytes
    places: list[Place]

    def __repr__(self) -> str:
        return "Parcel()"  # Dask logs the arguments of a task that fails, and these may hold records.


class Depot:
    """One process's use of the folder. It writes one file, and refers to what it has mapped of the others."""

    def __init__(
        self, folder: str, mapped: weakref.WeakValueDictionary[str, np.ndarray] | None = None
    ) -> None:
        self._folder, self._path = folder, os.path.join(folder, os.urandom(12).hex())
        self.mapped = weakref.WeakValueDictionary[str, np.ndarray]() if mapped is None else mapped
        self._written: dict[tuple[int, int], tuple[Place, weakref.ref[Any]]] = {}

    def pack(self, value: Any) -> Parcel:
        places: list[Place] = []

        def is_small(buffer: pickle.PickleBuffer) -> bool:
            content = buffer.raw()
            if content.nbytes >= LEAST_BYTES:
                places.append(self._place_of(np.frombuffer(content, np.uint8), memoryview(buffer).obj))
            return content.nbytes < LEAST_BYTES

        return Parcel(pickle.dumps(value, 5, buffer_callback=is_small), places)

    def unpack(self, parcel: Parcel, *, copy: bool = False) -> Any:
        """Its arrays are read-only, unless they are copied."""
        buffers = [self._map(path, start + size)[start : start + size] for path, start, size in parcel.places]
        return pickle.loads(parcel.pickled, buffers=[each.copy() for each in buffers] if copy else buffers)

    def discard(self) -> None:
        """Delete what was written."""
        with suppress(OSError):
            os.remove(self._path)

    def _place_of(self, content: np.ndarray, owner: Any) -> Place:
        key = address, size = content.ctypes.data, content.nbytes
        for path, whole in list(self.mapped.items()):
            if 0 <= address - whole.ctypes.data <= whole.nbytes - size:
                return Place(path, address - whole.ctypes.data, size)
        # An address names the same bytes only for as long as their owner lives.
        if key not in self._written or self._written[key][1]() is None:
            with self._explained("write to"), open(self._path, "ab") as file:
                file.write(bytes(-file.tell() % _ALIGNMENT))
                self._written[key] = Place(self._path, file.tell(), size), weakref.ref(owner)
                file.write(content.data)
        return self._written[key][0]

    def _map(self, path: str, least: int) -> np.ndarray:
        if (whole := self.mapped.get(path)) is None or len(whole) < least:
            with self._explained("read"), open(path, "rb") as file:
                whole = np.frombuffer(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ), np.uint8)
            self.mapped[path] = whole
        return whole

    @contextmanager
    def _explained(self, verb: str) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StoreError(
                f"Cannot {verb} {self._folder}: {error.strerror}. The workers pass their work through that "
                "folder, so it needs room, and each must see it at that path as the same user."
            ) from None
