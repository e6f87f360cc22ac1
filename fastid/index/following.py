"""Gives a page of the feed as a table. It imports little, as a follower's command starts again and again."""

import numpy as np
import pyarrow as pa

from fastid.resolve.feed import COLUMNS, Page
from fastid.tables.arrays import as_arrow, text_or_nulls


def page_table(page: Page) -> pa.Table:
    events, *ids = list(zip(*page.rows, strict=True)) or [()] * len(COLUMNS)
    return pa.Table.from_arrays(
        [as_arrow(np.array(events, np.int64)), *map(text_or_nulls, ids)], list(COLUMNS)
    )
