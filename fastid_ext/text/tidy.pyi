from collections.abc import Iterable, Sequence
from typing import Any

from fastid_ext.text.records import Records

class Tidier:
    def __init__(
        self,
        symbols: bytes,
        *,
        words: Iterable[Sequence[str]] = (),
        absent: Iterable[str] = (),
        absent_as_given: Iterable[str] = (),
        absent_endings: Sequence[str] = (),
        numerals: bool = False,
        unpadded: bool = False,
    ) -> None: ...
    def one(self, value: bytes) -> bytes: ...
    def column(self, values: Records) -> Records: ...

class PlainCells:
    def __init__(
        self,
        shapes: Sequence[Sequence[str]],
        tidiers: Sequence[Tidier],
        *,
        sizes: range = ...,
        phrase: str = ...,
    ) -> None: ...
    def column(self, values: Records) -> Records: ...

def clean_plain(fields: tuple[PlainCells | None, ...], texts: list[str]) -> tuple[list[Any], bool]: ...
def clean_record(
    fields: tuple[PlainCells | None, ...], keys: tuple[str | None, ...], record: object
) -> tuple[list[str], list[bytes]] | None: ...
