"""The tables of labels that an index keeps as they were given, so that it can learn again without options."""

import json
from collections.abc import Mapping
from dataclasses import replace
from typing import cast

import numpy as np
import pyarrow as pa

from fastid.store.origins import usable
from fastid.store.packing import verify
from fastid.store.registry import NO_FIELDS
from fastid.store.segment import Segment
from fastid.store.snapshot import Snapshot
from fastid.tables.source import Input, Reading
from fastid.training.inputs import TrainingInputs
from fastid.training.pairfile import QUERY_PREFIX, shown_side
from fastid_ext.text.records import Records

_READING = "origins.reading"


def with_labels(snapshot: Snapshot, inputs: TrainingInputs) -> Snapshot:
    """Pairs that only name some queries mean nothing without those, and are left out."""
    pairs = [each for each in inputs.pairs if not inputs.queries or shown_side(each.whole(), QUERY_PREFIX)]
    kept = [label_segment(each.whole(), each.reading) for each in inputs.people]
    kept += [label_segment(each.whole(), _like(inputs.queries, each.reading)) for each in pairs]
    return replace(snapshot, labels=tuple(kept))


def _like(queries: Input | None, reading: Reading) -> Reading:
    """A review file shows each query as its own table gave it."""
    theirs = queries.reading if queries else Reading()
    mapping = {**(theirs.get("mapping") or {}), **(reading.get("mapping") or {})}
    return reading | {"mapping": mapping, "date_order": theirs.get("date_order") or reading.get("date_order")}


def kept_labels(snapshot: Snapshot) -> list[Input]:
    return [labels_in(snapshot, segment) for segment in snapshot.labels]


def labels_in(snapshot: Snapshot, segment: Segment) -> Input:
    verify(segment)
    reading = reading_of(segment.arrays)
    mapping = dict(reading.get("mapping") or {})
    codes = {theirs: ours for theirs, ours in mapping.items() if ":" in theirs}
    reading["mapping"] = usable(tuple(mapping.items()), snapshot.learned.fields) | codes
    return Input(segment.raw(segment.live_rows()), reading, "the index's labels")


def label_segment(table: pa.Table, reading: Reading) -> Segment:
    nobody = Records(np.zeros(2 * len(table) + 1, np.int64), np.zeros(0, np.uint8), 2)
    options = {key: reading.get(key) for key in ("id", "entity", "date_order")}
    text = json.dumps(options | {"mapping": dict(reading.get("mapping") or {})}).encode()
    return Segment(
        {**Segment.build(NO_FIELDS, nobody, table).arrays, _READING: np.frombuffer(text, np.uint8)}
    )


def reading_of(arrays: Mapping[str, np.ndarray]) -> Reading:
    return cast(Reading, json.loads(arrays[_READING].tobytes()))
