"""Measures clusters against the truth: by pairs of records, and record by record (B-cubed)."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable
from typing import Any

import pyarrow as pa

from fastid.errors import InputError
from fastid.fields.placeholders import says_nothing
from fastid.tables import check_unique
from fastid.tables.columns import find_column, listed
from fastid.tables.source import Input

MEANINGS = {
    "pair_precision": "of the pairs that were joined belong together",
    "pair_recall": "of the pairs that belong together were joined",
    "pair_f1": "the harmonic mean of the two",
    "bcubed_precision": "of a record's cluster belongs with it, on average",
    "bcubed_recall": "of those that belong with a record are in its cluster, on average",
    "bcubed_f1": "the harmonic mean of the two",
}
_N_WORST = 10
_N_SHOWN = 12  # of a cluster's ids


def cluster_column(table: pa.Table) -> str | None:
    """That of `dedupe` or of `resolve`. The results of a match have none."""
    names = table.column_names
    return (
        None
        if find_column(names, "query_id")
        else find_column(names, "cluster_id") or find_column(names, "person_id")
    )


def figures(results: Input, truth: Input, id_title: str | None, entity_title: str | None) -> dict[str, Any]:
    """A record whose entity is empty belongs with no other."""
    found = _column(
        results,
        id_title if find_column(results.whole().column_names, id_title or "id") else None,
        cluster_column(results.whole()) or "",
    )
    known = _column(truth, id_title, entity_title or "entity")
    for ours, theirs, lacking in ((found, known, truth), (known, found, results)):
        if lost := [row for row, key in enumerate(ours, 1) if key not in theirs]:
            other = results if lacking is truth else truth
            raise InputError(
                f"{len(lost):,} ids of {other.name} are not in {lacking.name}, the first in row {lost[0]:,}. "
                "Give both the same records."
            )
    if not found:
        raise InputError(f"There are no records in {results.name}. Pass what 'fastid dedupe' wrote.")
    entities = {key: (key,) if says_nothing(entity) else entity for key, entity in known.items()}
    parts: Counter[tuple[Any, Any]] = Counter((found[key], entities[key]) for key in found)
    clusters, people = Counter[Any](found.values()), Counter[Any](entities.values())
    right = _n_pairs(parts.values())
    by_pairs = [right / total if (total := _n_pairs(each.values())) else 1.0 for each in (clusters, people)]
    by_records = [
        sum(size**2 / sizes[part[side]] for part, size in parts.items()) / len(found)
        for side, sizes in enumerate([clusters, people])
    ]
    shares = [value for a, b in (by_pairs, by_records) for value in (a, b, 2 * a * b / (a + b or 1))]
    counts = {"n_records": len(found), "n_clusters": len(clusters), "n_entities": len(people)}
    return counts | dict(zip(MEANINGS, shares, strict=True)) | {"worst": _worst(found, parts, people)}


def _worst(
    found: dict[str, str], parts: Counter[tuple[str, Any]], people: Counter[Any]
) -> list[dict[str, Any]]:
    """The clusters with the most pairs that are wrongly joined or wrongly apart."""
    held, members = defaultdict[str, dict[Hashable, int]](dict), defaultdict(list)
    for (cluster, entity), size in parts.items():
        held[cluster][entity] = size
    for key, cluster in found.items():
        members[cluster].append(key)
    rows: list[dict[str, Any]] = [
        {
            "cluster_id": cluster,
            "n_records": len(members[cluster]),
            "n_entities": len(sizes),
            "wrong_pairs": _n_pairs([len(members[cluster])]) - _n_pairs(sizes.values()),
            "missed_pairs": sum(size * (people[entity] - size) for entity, size in sizes.items()),
            "ids": members[cluster][:_N_SHOWN],
        }
        for cluster, sizes in held.items()
    ]
    rows = [row for row in rows if row["wrong_pairs"] or row["missed_pairs"]]
    # A missed pair stands in two clusters.
    return sorted(rows, key=lambda row: -2 * row["wrong_pairs"] - row["missed_pairs"])[:_N_WORST]


def worst_rows(worst: list[dict[str, Any]]) -> list[list[str]]:
    """With the titles first."""
    counts = "n_records", "n_entities", "wrong_pairs", "missed_pairs"
    rows = [
        [row["cluster_id"], *(f"{row[name]:,}" for name in counts), ", ".join(row["ids"])] for row in worst
    ]
    return [["Cluster", "Records", "Entities", "Wrong pairs", "Missed pairs", "Ids"], *rows]


def _column(source: Input, id_title: str | None, title: str) -> dict[str, str]:
    table = source.whole()
    wanted = id_title or "id", title
    columns = [find_column(table.column_names, name) for name in wanted]
    if None in columns:
        raise InputError(
            f"There is no column {wanted[columns.index(None)]!r} in {source.name}; it has "
            f"{listed(table.column_names)}. Name the truth's columns with --id and --entity."
        )
    check_unique(table[columns[0]].fill_null(""), name=source.name)
    return dict(zip(*(table[column].fill_null("").to_pylist() for column in columns), strict=True))


def _n_pairs(sizes: Iterable[int]) -> int:
    return sum(size * (size - 1) // 2 for size in sizes)
