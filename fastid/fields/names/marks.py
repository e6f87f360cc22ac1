"""A cleaned name's cell: its values, and then the marks of its script, generation and order of birth."""

from collections.abc import Sequence

from fastid.fields.several import BETWEEN, joined

MARKS = b"\x1e"  # They follow a cell's values: see names.pxd.
NO_MARKS = b"A.."


def marked(value: bytes, marks: bytes) -> bytes:
    return value if marks == NO_MARKS or not (value or marks[1:3] != b"..") else value + MARKS + marks


def script_of(cell: bytes) -> bytes:
    return (cell.partition(MARKS)[2] or NO_MARKS)[:1]


def with_order(marks: bytes, order: str) -> bytes:
    return marks[:2] + order.encode() + marks[3:] if order else marks


def one_cell(cells: Sequence[bytes]) -> bytes:
    """Several cleaned cells as one."""
    if len(cells) == 1:
        return cells[0]
    return marked(joined(cell.partition(MARKS)[0] for cell in cells), _marks_of(cells))


def whole_name(parts: Sequence[bytes]) -> bytes:
    """The cleaned parts in one cell. Of several values, the first ones go together, and so on."""
    whole = b" ".join(filter(None, parts))
    if MARKS not in whole and BETWEEN not in whole:
        return whole
    lists = [values.split(BETWEEN) for part in parts if (values := part.partition(MARKS)[0])]
    longest = max(map(len, lists), default=0)
    names = (b" ".join(values[min(at, len(values) - 1)] for values in lists) for at in range(longest))
    return marked(joined(names), _marks_of(parts))


def _marks_of(cells: Sequence[bytes]) -> bytes:
    marks = [cell.partition(MARKS)[2] or NO_MARKS for cell in cells] or [NO_MARKS]
    return bytes(max(each[at] for each in marks) for at in range(3)) + b"".join(each[3:] for each in marks)
