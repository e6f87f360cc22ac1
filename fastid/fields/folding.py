"""Brings text in any script down to the ASCII bytes that the kernels compare."""

import string
import unicodedata
from functools import lru_cache
from itertools import groupby

_FEW_LETTERS = 500


def symbol_table(*, dropped: str = "", kept: str = "") -> bytes:
    """Letters in lower case, digits and `kept` stay; `dropped` vanish; anything else parts two words."""
    table = bytearray(b" " * 256)
    for symbol in string.ascii_letters + string.digits + kept:
        table[ord(symbol)] = ord(symbol.lower())
    for symbol in dropped + "\0":
        table[ord(symbol)] = 0
    return bytes(table)


def mended(text: str) -> str:
    """As it was before a program read it in the wrong encoding, if one did."""
    if text.isascii():
        return text
    from ftfy import fix_encoding

    return fix_encoding(text)


def fold(text: str) -> str:
    """`text` in Latin letters without accents."""
    if text.isascii():
        return text
    text = mended(text)
    # Normalising sorts a run of accents in quadratic time, unless it is in order.
    if len(text) > _FEW_LETTERS:
        apart = "".join([unicodedata.normalize("NFKD", char) for char in text])
        runs = groupby(apart, lambda char: unicodedata.combining(char) > 0)
        text = "".join([char for _, run in runs for char in sorted(run, key=unicodedata.combining)])
    return "".join(map(_latin, unicodedata.normalize("NFKC", text)))


@lru_cache(maxsize=1 << 15)
def _latin(char: str) -> str:
    from anyascii import anyascii

    if char.isdecimal():
        return str(int(char))
    if char == "\ufffd":  # It stands for one lost letter, and parts no words.
        return ""
    latin = anyascii(char)
    # Many Chinese characters share a sound. One more letter keeps most of them a slip apart.
    if unicodedata.name(char, "").startswith("CJK UNIFIED") or (
        char.isalpha() and not latin and char > "\u2e80"
    ):
        latin += string.ascii_lowercase[ord(char) % 26]
    return latin
