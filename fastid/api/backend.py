"""What another Cython module needs from Python in order to call fastid_ext/api.pxd."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Unpack

import fastid_ext

if TYPE_CHECKING:
    from fastid.api.index import Index
    from fastid.tables import Source
    from fastid.tables.source import Reading
    from fastid_ext.api import Queries


def get_include() -> str:
    """The folder to put in `cythonize`'s `include_path`, so that `cimport fastid_ext.api` works."""
    return str(Path(fastid_ext.__file__).resolve().parent.parent)


def prepare(index: Index, queries: Source, **reading: Unpack[Reading]) -> Queries:
    """Clean `queries` for searches without the GIL. Later changes to `index` do not reach the result."""
    from fastid.api.index import snapshot_of
    from fastid.index.batch import read_queries
    from fastid.tables.source import Input
    from fastid_ext.api import _prepare
    from fastid_ext.text.records import Records

    snapshot, table = snapshot_of(index), Input.of(queries, reading, "the queries")
    parts = [batch.records for batch in read_queries(snapshot, table, None)]
    return _prepare(snapshot.learned.metric.kernel, snapshot.registry.kernel, Records.concatenate(parts))
