"""The usual short forms of given names."""

from functools import cache

from fastid.fields.folding import fold, symbol_table
from fastid_ext.text.tidy import Tidier


@cache
def nickname_families() -> dict[bytes, list[bytes]]:
    """Each formal name with its nicknames, tidied."""
    from nicknames import NickNamer

    tidier = Tidier(symbol_table(dropped="'`"))

    def tidied(name: str) -> bytes:
        return tidier.one(fold(name).encode())

    return {
        tidied(name): sorted(filter(None, map(tidied, short)))
        for name, short in sorted(NickNamer().nickname_lookup.items())
    }
