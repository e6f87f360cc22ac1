from collections.abc import Iterable, Sequence

from fastid_ext.records import Records

class Tidier:
    def __init__(
        self,
        symbols: bytes,
        *,
        words: Iterable[Sequence[str]] = (),
        absent: Iterable[str] = (),
        absent_as_given: Iterable[str] = (),
        numerals: bool = False,
        unpadded: bool = False,
    ) -> None: ...
    def one(self, value: bytes) -> bytes: ...
    def column(self, values: Records) -> Records: ...
