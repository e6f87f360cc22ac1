"""Reads what a clerk wrote beside a pair of records: same, different or undecided."""

import os
import re
import unicodedata
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pyarrow as pa

from fastid.errors import InputError
from fastid.events import listen
from fastid.tables.columns import SAME, find_column
from fastid.tables.reading import read_table
from fastid.tables.targets import check_target

SPLINKS_SCORE = "clerical_match_score"

_VERDICT_COLUMNS = (SAME, "is_same", "is_match", "match", "label", SPLINKS_SCORE)
# Each ends with what Excel calls TRUE or FALSE in its other languages.
_YES = """same yes y true 1 1.0 1,0 match x ja j oui sí sim tak ano áno da igen kyllä evet ya có ndiyo да так
    ναι כן نعم بله हाँ हां হ্যাঁ ใช่ 是 はい 예 네
    wahr vrai verdadero verdadeiro vero waar sant sand sann tosi prawda pravda igaz doğru истина"""
_NO = """different no n false 0 0.0 0,0 -1 nein non não nee nej nei nie ne nu nem ei hayır hayir tidak không
    hapana нет не ні όχι לא لا نه خیر नहीं না ไม่ ไม่ใช่ 否 不是 いいえ 아니요 아니오
    falsch faux falso onwaar falskt falsk usann epätosi fałsz nepravda hamis yanlış ложь"""
_UNDECIDED = "? unsure maybe unsicher vielleicht incertain peut-être quizás talvez forse misschien"


def _plain(mark: str) -> str:
    """Without case, accents and the spaces around it."""
    letters = unicodedata.normalize("NFKD", mark).casefold().strip()
    return "".join(c for c in letters if not "\u0300" <= c <= "\u036f")


_VERDICTS = {"": None} | {
    _plain(word): verdict
    for verdict, words in ((True, _YES), (False, _NO), (None, _UNDECIDED))
    for word in words.split()
}


def verdict_column(columns: Sequence[str]) -> str | None:
    return next(filter(None, (find_column(columns, name) for name in _VERDICT_COLUMNS)), None)


def read_marks(table: pa.Table, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The rows that are decided, and whether each is marked the same. `table` has a `verdict_column`."""
    column = verdict_column(table.column_names)
    marks = [_plain(cell or "") for cell in table[column].to_pylist()]
    if find_column([column or ""], SPLINKS_SCORE):  # Only 0 and 1 are decided.
        marks = ["?" if re.fullmatch(r"0?[.,]\d*[1-9]\d*", mark) else mark for mark in marks]
    for row, mark in enumerate(marks, 1):
        if mark not in _VERDICTS:
            raise InputError(
                f"Row {row:,} of {name} has an unknown mark in the column {column!r}. "
                "Write yes or no, or nothing."
            )
    rows = np.flatnonzero([_VERDICTS[mark] is not None for mark in marks])
    return rows, np.array([_VERDICTS[marks[row]] for row in rows], bool)


def refuse_marked(path: str | os.PathLike[str]) -> None:
    """Check, before the long work, that a file to mark can be written there and destroys no clerk's work."""
    check_target(path)
    if _holds_marks(path):
        raise InputError(f"{path} holds marks, which would be lost. Choose another name.")


def _holds_marks(path: str | os.PathLike[str]) -> bool:
    if os.path.isfile(os.path.expanduser(path)):
        with suppress(InputError), listen(lambda _: None):
            table = read_table(path)
            if column := find_column(table.column_names, SAME):
                return any(cell and cell.strip() for cell in table[column].to_pylist())
    return False
