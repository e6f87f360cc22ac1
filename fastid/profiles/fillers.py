"""Finds the stand-in names that are a registry's own: one name on people born on many days.

A shared number or mailbox is somebody's, so no model holds it. It counts for less as it is common.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from fastid.events import notice
from fastid.fields.field import Field
from fastid.fields.schema import Schema

_LEAST_BIRTHS = 12
_DISTINCT_SHARE = 0.6  # of the holders' births. One person's many records have few.
_EXCLUSIVE_SHARE = 0.8  # A common name's words are common in other names too, and a placeholder's are not.
_MOST_FILLED_SHARE = 0.25  # Beyond this share of the rows, the values are what the column is for.


def with_fillers(fields: Schema, samples: Mapping[str, Sequence[str]]) -> Schema:
    """`samples` holds the same rows of each field's column, as given."""
    fixed = (field for field in fields if field.role.single and field.role.tells_namesakes_apart)
    births = next((samples[field.name] for field in fixed), None)
    if not births:
        return fields
    result = list(fields)
    for group in fields.filled_together:
        found = _fillers([fields[at] for at in group], samples, births)
        for at, values in zip(group, zip(*found, strict=True), strict=False):
            result[at] = replace(fields[at], fillers=values)
        if found:
            titles = " and ".join(repr(fields[at].name) for at in group)
            notice(
                f"In {titles}, {len(found)} of the values are each held by many people with different "
                "births, so they count as placeholders."
            )
    return fields.with_fields(result)


def _fillers(
    group: list[Field], samples: Mapping[str, Sequence[str]], births: Sequence[str]
) -> list[tuple[str, ...]]:
    holders = defaultdict[tuple[str, ...], list[str]](list)
    for birth, *row in zip(births, *(samples[field.name] for field in group), strict=True):
        holders[tuple(cell.casefold() for cell in row)].append(birth)
    words = Counter[str]()
    for cells, held in holders.items():
        words.update(dict.fromkeys(" ".join(cells).split(), len(held)))
    found: dict[tuple[str, ...], int] = {}
    for cells, held in holders.items():
        n_births = len(set(held) - {""})
        if n_births < max(_LEAST_BIRTHS, _DISTINCT_SHARE * (len(held) - held.count(""))):
            continue
        cleaned = tuple(field.clean(cell).decode() for field, cell in zip(group, cells, strict=True))
        if all(cleaned) and len(held) >= _EXCLUSIVE_SHARE * min(
            map(words.__getitem__, " ".join(cells).split())
        ):
            found[cleaned] = len(held)
    return sorted(found) if sum(found.values()) <= _MOST_FILLED_SHARE * len(births) else []
