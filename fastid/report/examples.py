"""The section that shows the results nearest to the threshold, with both records and the reasons."""

import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from fastid.index.review import record_columns
from fastid.report.markup import Markup, section, table, tag
from fastid.report.numbers import percent
from fastid.schema.pairing import Alignment, align
from fastid.schema.schema import Schema
from fastid.training.pairfile import QUERY_PREFIX, REGISTRY_PREFIX

N_EACH_SIDE = 4
ANSWERS = {"match": "Matched", "ambiguous": "Two people fit", "unknown": "Not matched"}

_MOST_CHARS = 120
_SIDES = re.compile(r"(?:^| )(For|Against|Missing): ")


def examples_section(
    results: Sequence[Mapping[str, Any]],
    fields: Schema | None = None,
    mapping: Mapping[str, str] | None = None,
) -> Markup:
    """A result may carry a sentence under "truth". Without `fields`, the registry's columns are shown."""
    ordered = sorted(results, key=lambda result: -float(result["probability"]))
    text = "The closest on each side of the threshold. Most answers are far clearer than these."
    if not ordered:
        text = "No query had a candidate."
    elif "explanation" not in ordered[0] or not record_columns(list(ordered[0])):
        text += " To see the reasons and the records here, match with --explain and --side-by-side."
    else:
        text += " Values that are written differently are in bold."
    cards = [_card(result, fields, mapping) for result in ordered]
    return section("Close calls", tag("p", text), tag("div", *cards, class_="pair"))


def _card(result: Mapping[str, Any], fields: Schema | None, mapping: Mapping[str, str] | None) -> Markup:
    status = result.get("status") or ("match" if result["registry_id"] else "unknown")
    chance = percent(float(result["probability"]))
    parts = [tag("h3", f"{ANSWERS.get(status, status)}: the chance that these are one person is {chance}")]
    if "truth" in result:
        parts.append(tag("p", result["truth"]))
    rows = [["id", short(result["query_id"]), short(result["candidate_id"])]]
    for name, asked, held in lined_up(result, fields, mapping):
        differ = asked and held and _plain(asked) != _plain(held)
        rows.append([name, *(tag("b" if differ else "bdi", short(cell)) for cell in (asked, held))])
    parts.append(table(["", "Query", "Candidate"], rows))
    _, *sides = _SIDES.split(result.get("explanation") or "")
    parts += [
        tag("p", tag("b", f"{side}: "), text) for side, text in zip(sides[::2], sides[1::2], strict=True)
    ]
    return tag("article", *parts)


def lined_up(
    result: Mapping[str, Any], fields: Schema | None, mapping: Mapping[str, str] | None
) -> list[tuple[str, str, str]]:
    shown = record_columns(list(result))
    if not shown:
        return []
    query, held = (
        {column.removeprefix(prefix): result[column] or "" for column in shown if column.startswith(prefix)}
        for prefix in (QUERY_PREFIX, REGISTRY_PREFIX)
    )
    pairs = tuple((mapping or {}).items())
    asked, stored = (_aligned(tuple(record), fields, tuple(held), pairs) for record in (query, held))
    rows = list(zip(asked.fields, asked.record(query), stored.record(held), strict=True))
    rows = [row for at, row in enumerate(rows) if asked.used[at] or stored.used[at]]
    return rows if mapping is not None else rows + [(name, query[name], "") for name in asked.unused]


@lru_cache(maxsize=4)
def _aligned(
    columns: tuple[str, ...],
    fields: Schema | None,
    held: tuple[str, ...],
    mapping: tuple[tuple[str, str], ...],
) -> Alignment:
    if fields is None:
        return align(columns, held, mapping=dict(mapping))
    return fields.align(columns, dict(mapping), "the results")


def _plain(cell: str) -> str:
    return "".join(filter(str.isalnum, cell.casefold())).lstrip("0")


def short(cell: str) -> str:
    return cell if len(cell) <= _MOST_CHARS else cell[: _MOST_CHARS - 1] + "…"
