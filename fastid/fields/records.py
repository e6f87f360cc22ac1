"""A batch of cleaned records has a column for each field, and then the id and the entity."""

import numpy as np

from fastid_ext.text.records import Records

ID, ENTITY = -2, -1


def column_of(records: Records, column: int) -> Records:
    """One column as a batch of width 1. A negative one, such as ID, counts from the end."""
    return records.take(np.arange(len(records)), [column % records.width])


def lone_record(cells: list[bytes]) -> Records:
    """Without id or entity."""
    return Records.from_cells([*cells, b"", b""], len(cells) + 2)


def with_keys(records: Records, ids: Records, entities: Records) -> Records:
    fields = [column_of(records, at) for at in range(records.width + ID)]
    return Records.from_columns([*fields, ids, entities])
