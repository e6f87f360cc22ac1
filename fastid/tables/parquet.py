"""Reads Parquet files."""

import os
from collections.abc import Iterator
from typing import IO

import pyarrow as pa
from pyarrow.parquet import ParquetFile

from fastid.errors import InputError
from fastid.tables.typed import STEP_ROWS, from_batches


def read_parquet(stream: IO[bytes], name: str, typed: bool) -> Iterator[pa.Table]:
    try:
        # In nanoseconds, Spark's timestamps would wrap around outside the years 1677 to 2262.
        file = ParquetFile(stream, pre_buffer=False, coerce_int96_timestamp_unit="us")
        batches = file.iter_batches(STEP_ROWS, use_threads=False)
        for table in from_batches(file.schema_arrow, batches, name, typed):
            table.validate(full=True)  # Parquet's reader does not check that text is UTF-8.
            yield table
    except (pa.ArrowException, UnicodeDecodeError, OSError):
        stream.seek(-4, os.SEEK_END)
        if stream.read() != b"PAR1":
            raise InputError(
                f"Cannot read {name} as Parquet: it is damaged or cut short. Get a fresh copy."
            ) from None
        raise InputError(
            f"Cannot read {name} as Parquet: either it uses something that pyarrow {pa.__version__} lacks, "
            "or it is damaged. Run pip install --upgrade pyarrow, or get a fresh copy."
        ) from None
