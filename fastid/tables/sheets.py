"""Reads from a sheet's XML what calamine loses: where the cells lie, and the dates before 1900."""

import re
import zipfile
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import IO
from xml.etree import ElementTree

from fastid.errors import InputError

# calamine holds the whole rectangle around a sheet's cells, at about 50 bytes a place.
_FREE_PLACES, _MOST_PLACES_A_CELL = 1_000_000, 100
_STEP_BYTES = 1 << 20
_WORKBOOK, _RELATIONS = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"
_DIMENSION = re.compile(rb'dimension ref="[A-Z]+\d+:([A-Z]+)(\d+)"')
_CELL = rb'<(?:\w+:)?c [^>]*?\br="([A-Z]{1,3})(\d+)"[^>]*(?<!/)>'
_FILLED = re.compile(_CELL + rb"(?!</)")
_NEGATIVE = re.compile(_CELL + rb"(?:<(?:\w+:)?f\b[^>]*>(?:[^<]*</(?:\w+:)?f>)?)?<(?:\w+:)?v>(-\d+\.?\d*)<")


class Sheets:
    """Those of an .xlsx file. A workbook of another kind has none."""

    def __init__(self, stream: IO[bytes], name: str) -> None:
        self._name, self._members = name, dict[str, str]()
        if not zipfile.is_zipfile(stream):
            return
        self._archive = archive = zipfile.ZipFile(stream)
        if not {_WORKBOOK, _RELATIONS} <= (members := set(archive.namelist())):
            return
        book, relations = (ElementTree.fromstring(archive.read(part)) for part in (_WORKBOOK, _RELATIONS))
        targets = {each.get("Id"): each.get("Target", "") for each in relations}
        for sheet in book.iterfind(".//{*}sheet"):
            target = targets.get(next((key for title, key in sheet.items() if title.endswith("}id")), ""), "")
            if (member := target[1:] if target.startswith("/") else f"xl/{target}") in members:
                self._members[sheet.get("name", "")] = member
        is_of_1904 = any(each.get("date1904") in ("1", "true") for each in book.iterfind("{*}workbookPr"))
        self._day_zero = datetime(1904, 1, 1) if is_of_1904 else datetime(1899, 12, 30)

    def __contains__(self, title: str) -> bool:
        return title in self._members

    def check_extent(self, title: str) -> None:
        n_cells, lowest, rightmost = 0, (0, b"A"), (0, b"A", 0)
        for number, piece in enumerate(self._pieces(title)):
            # A long sheet's stated extent is taken on trust, if its bytes could fill it.
            if number == 0 and len(piece) > _STEP_BYTES // 2 and (stated := _DIMENSION.search(piece)):
                n_places = _column_number(stated[1]) * int(stated[2])
                if n_places <= self._archive.getinfo(self._members[title]).file_size:
                    return
            if cells := [(letters, int(row)) for letters, row in _FILLED.findall(piece)]:
                n_cells += len(cells)
                lowest = max(lowest, *((row, letters) for letters, row in cells))
                rightmost = max(rightmost, *((len(letters), letters, row) for letters, row in cells))
        if lowest[0] * _column_number(rightmost[1]) > max(_FREE_PLACES, _MOST_PLACES_A_CELL * n_cells):
            corners = dict.fromkeys(
                [f"{lowest[1].decode()}{lowest[0]}", f"{rightmost[1].decode()}{rightmost[2]}"]
            )
            raise InputError(
                f"Sheet {title!r} of {self._name} has only {n_cells:,} cells, but reaches as far as "
                f"{' and '.join(corners)}. Clear what lies outside the table, or save the table as CSV."
            )

    def early_dates(self, title: str) -> Iterator[tuple[int, int, datetime]]:
        """The row, the column and the moment of each negative number, if it is taken for a date."""
        most_days = (self._day_zero - datetime.min).days
        for piece in self._pieces(title):
            for letters, row, days in _NEGATIVE.findall(piece):
                if -float(days) < most_days:
                    moment = self._day_zero + timedelta(seconds=round(float(days) * 86_400))
                    yield int(row) - 1, _column_number(letters) - 1, moment

    def _pieces(self, title: str) -> Iterator[bytes]:
        """Each ends with a row."""
        if title in self:
            with self._archive.open(self._members[title]) as member:
                rest = b""
                while more := member.read(_STEP_BYTES):
                    rows, _, rest = (rest + more).rpartition(b"row>")
                    yield rows


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters)))
