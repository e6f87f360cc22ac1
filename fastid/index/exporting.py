"""Carries people and decisions out of an index, in two columns of its export."""

import json
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from fastid.fields.dates.kind import DateField
from fastid.resolve.ids import people_of
from fastid.store.base import Store
from fastid.store.export import export_batches, in_order
from fastid.store.origins import Origins, unused_name
from fastid.store.snapshot import Snapshot
from fastid.tables.arrays import text_column

PERSON, DECISIONS = "person_id", "person_decisions"


def export_with_people(store: Store) -> Iterator[pa.Table]:
    """Each record's person, and as JSON how it was read and what the ledger holds in force about it.

    The first record also carries what holds for the whole index.
    """
    notes: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    formers: dict[str, list[str]] = defaultdict(list)
    store.verify()
    with store.reading() as (snapshot, ledger):
        for record, other, same, event, _ in ledger.judgements():
            time, by, note = ledger.signature_of(event)[1:4] if event else (None, None, None)
            notes[record]["decisions"].append(
                {"id": other, "same": same, "time": time, "by": by, "note": note}
            )
        for record, other, chance in ledger.doubts():
            notes[record]["doubts"].append({"id": other, "probability": chance})
        for former, person in ledger.aliases().items():
            formers[person].append(former)
    for query, marks in snapshot.verdicts.marked.items():
        for record, same in marks.items():
            notes[record]["marks"].append({"query": query.hex(), "same": same})
    registry, title, n_done = snapshot.registry, unused_name(PERSON, snapshot.columns), 0
    origins = Origins.concatenate([Origins.of(each.arrays, each.live_rows()) for each in registry.segments])
    places, numbers = in_order(registry), origins.numbers[np.argsort(origins.arrivals, kind="stable")]
    whole = {"index": _of_the_index(snapshot) | {"origins": origins.distinct}}
    plain = [json.dumps({"origin": number}) if number else "" for number in range(len(origins.distinct))]
    for table in export_batches(snapshot):
        rows, cells = slice(n_done, n_done := n_done + len(table)), []
        ids, people = table[snapshot.id_column].to_pylist(), people_of(registry.take(places[rows]))
        for key, person, number in zip(ids, people, numbers[rows].tolist(), strict=True):
            found = {**notes.get(key, {}), **whole} | (
                {"former_ids": formers.pop(person)} if person in formers else {}
            )
            cells.append(
                json.dumps(found | {"origin": number}, ensure_ascii=False) if found else plain[number]
            )
            whole = {}
        yield table.append_column(title, text_column(people)).append_column(DECISIONS, text_column(cells))


def _of_the_index(snapshot: Snapshot) -> dict[str, Any]:
    return {
        "people": snapshot.head and snapshot.head._asdict(),
        "id": snapshot.id_column,
        "entity": snapshot.entity_column,
        "mapping": snapshot.mapping,
        "layouts": snapshot.layouts,
        "orders": {
            field.name: field.order for field in snapshot.learned.fields if isinstance(field, DateField)
        },
    }
