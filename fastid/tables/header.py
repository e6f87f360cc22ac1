"""Finds the header among the first rows of a file or sheet, and gives every column a name of its own."""

import re
from collections.abc import Sequence
from statistics import median_high

from fastid.errors import InputError
from fastid.events import notice
from fastid.tables.arrays import utf8
from fastid.tables.columns import column_key, name_role
from fastid.tables.options import check_width
from fastid.tables.rows import Row

HEAD_ROWS = 100
HEADER_OPTION = "header_row= (--header-row)"

_DATE = re.compile(r"\d{4}-\d\d-\d\d|\d\d?[./-]\d\d?[./-]\d{4}")
# A sign, a usual unit, a word in brackets or the pattern of a date.
_UNIT = re.compile(
    r"[-–%$€£]|cm|kg|lbs?|years|yrs|months|days|jahre|eur|usd|gbp|[(\[][^\d'\"]{1,30}[)\]]"
    r"|[dmyjta]{2,4}([-./ ][dmyjta]{2,4}){2}|yyyy(mmdd)?",
    re.IGNORECASE,
)


def find_header(rows: Sequence[Row], header_row: int | None, name: str) -> tuple[list[str], int]:
    """The header's cells, and how many of `rows`, of which none is blank, come before the records."""
    if not rows:
        raise InputError(f"There is nothing in {name}. It needs at least a row of column names.")
    if header_row == 0:
        return [f"column_{number}" for number in range(1, len(rows[0].cells) + 1)], 0
    if header_row is not None:
        for position, row in enumerate(rows):
            if row.line == header_row:
                return row.cells, position + 1
        raise InputError(f"Line {header_row:,} of {name} has no column names. Check {HEADER_OPTION}.")
    position = count_titles(rows)
    header = rows[position]
    cells = [cell.strip() for cell in header.cells]
    # Numbers may name the columns of a first line, but are no ground for skipping the lines above.
    if any(_DATE.match(cell) or (position and cell.isdigit()) for cell in cells):
        raise InputError(
            f"Line {header.line:,} of {name} holds a date or a number, so it looks like a record and not "
            f"like column names. Add a row of names, or pass {HEADER_OPTION}: the line of the names, "
            "or 0 for none."
        )
    if position:
        notice(
            f"Taking line {header.line:,} of {name} as the column names, and what is above as a title. "
            f"If wrong, pass {HEADER_OPTION}."
        )
    if len(cells) > 1 and len(rows) > position + 2 and _holds_units(units := rows[position + 1], len(cells)):
        notice(
            f"Leaving out line {units.line:,} of {name}, which holds units or formats. If it is a record, "
            f"pass {HEADER_OPTION}."
        )
        position += 1
    return header.cells, position + 1


def _holds_units(row: Row, width: int) -> bool:
    return len(row.cells) == width and all(map(_UNIT.fullmatch, filter(None, map(str.strip, row.cells))))


def count_titles(rows: Sequence[Row]) -> int:
    """How many rows come before the first that is wide and full enough to name the columns."""
    width = median_high([len(row.cells) for row in rows[len(rows) // 2 :]])
    filled = [sum(1 for cell in row.cells if cell.strip()) for row in rows]
    fullest = min(max(filled), width)
    for position, row in enumerate(rows):
        cells = row.cells
        if all(_is_usual_title(cell) for cell in cells if cell.strip()):
            return position
        is_sparse = 2 * filled[position] <= fullest and (len(cells) != 2 or bool(cells[0].strip()))
        is_comment = cells[0].startswith("#") and filled[position] < fullest
        is_prose = 1 < filled[position] < fullest and _is_prose(cells) and not _is_prose(rows[-1].cells)
        is_dated = filled[position] < fullest and any(_DATE.search(cell) for cell in cells)
        if not (is_sparse or is_comment or is_prose or is_dated):
            # A lone last row that is wider than all above it is a faulty record, not a header.
            is_lone = position == len(rows) - 1 and filled[0] > 1
            return 0 if is_lone else position
    return 0


def _is_usual_title(cell: str) -> bool:
    return len(cell) < 40 and (column_key(cell) == "id" or name_role(cell) is not None)


def _is_prose(cells: list[str]) -> bool:
    """Whether the cells are the pieces of a sentence with commas in it."""
    return all(cell.startswith(" ") for cell in cells[1:] if cell)


class Columns:
    """The names for a header's columns, and which of them are left out.

    An unnamed column is left out if the first `records` show it empty (`empty`) or hold the row
    labels of a data frame in it.
    """

    def __init__(self, header: Sequence[str], records: Sequence[Row], name: str) -> None:
        check_width(len(header), name)
        self.width = len(header)
        self.kept: list[int] = []
        self.empty: list[int] = []
        for position, title in enumerate(header):
            if not title.strip():
                cells = [row.cells[position].strip() for row in records if position < len(row.cells)]
                if not any(cells):
                    self.empty.append(position)
                    continue
                if position == 0 and all(map(str.isdigit, cells)) and len(set(cells)) == len(cells):
                    notice(f"Leaving out the unnamed row numbers that start {name}. Name them to keep them.")
                    continue
            self.kept.append(position)
        self.titles = [header[position] for position in self.kept]  # as written
        names = [header[position].strip() or _name_unnamed(position, name) for position in self.kept]
        self.names = distinct_names(names, name)


def _name_unnamed(position: int, name: str) -> str:
    notice(f"Column {position + 1} of {name} has no name; calling it 'column_{position + 1}'.")
    return f"column_{position + 1}"


def distinct_names(titles: Sequence[str], name: str) -> list[str]:
    """`titles`, with a number after each one that repeats an earlier one."""
    check_width(len(titles), name)
    titles = [utf8(title).decode() for title in titles]
    taken, last_number, names = set(titles), dict[str, int](), []
    for position, title in enumerate(titles):
        title = new = title if title.strip() else _name_unnamed(position, name)
        number = last_number.get(title, 0) + 1
        if number > 1 or (title in taken and title != titles[position]):
            number = max(number, 2)
            while (new := f"{title}_{number}") in taken:
                number += 1
            notice(f"There is more than one column {title!r} in {name}; calling the later one {new!r}.")
        last_number[title] = number
        taken.add(new)
        names.append(new)
    return names
