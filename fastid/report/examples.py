"""The section that shows the results nearest to the threshold, with both records and the reasons."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from fastid.index.review import record_columns
from fastid.report.markup import Markup, section, table, tag
from fastid.report.numbers import percent
from fastid.schema.pairing import align
from fastid.training.pairfile import QUERY_PREFIX, REGISTRY_PREFIX

N_EACH_SIDE = 4

_MOST_CHARS = 120
_SIDES = re.compile(r"(?:^| )(For|Against|Missing): ")


def examples_section(
    results: Sequence[Mapping[str, Any]],
    fields: Sequence[str] | None = None,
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


def _card(
    result: Mapping[str, Any], fields: Sequence[str] | None, mapping: Mapping[str, str] | None
) -> Markup:
    status = result.get("status") or ("match" if result["registry_id"] else "unknown")
    parts = [tag("h3", f"{status.capitalize()}: {percent(float(result['probability']))} likely")]
    if "truth" in result:
        parts.append(tag("p", result["truth"]))
    rows = [["id", _short(result["query_id"]), _short(result["candidate_id"])]]
    for name, asked, held in _lined_up(result, fields, mapping):
        differ = asked and held and _plain(asked) != _plain(held)
        rows.append([name, *(tag("b" if differ else "bdi", _short(cell)) for cell in (asked, held))])
    parts.append(table(["", "Query", "Candidate"], rows))
    _, *sides = _SIDES.split(result.get("explanation") or "")
    parts += [
        tag("p", tag("b", f"{side}: "), text) for side, text in zip(sides[::2], sides[1::2], strict=True)
    ]
    return tag("article", *parts)


def _lined_up(
    result: Mapping[str, Any], fields: Sequence[str] | None, mapping: Mapping[str, str] | None
) -> list[tuple[str, str, str]]:
    shown = record_columns(list(result))
    if not shown:
        return []
    query, held = (
        {column.removeprefix(prefix): result[column] or "" for column in shown if column.startswith(prefix)}
        for prefix in (QUERY_PREFIX, REGISTRY_PREFIX)
    )
    names = list(fields or held)
    asked, stored = (align(list(record), names, mapping=mapping) for record in (query, held))
    rows = list(zip(names, asked.record(query), stored.record(held), strict=True))
    return rows if mapping is not None else rows + [(name, query[name], "") for name in asked.unused]


def _plain(cell: str) -> str:
    return "".join(filter(str.isalnum, cell.casefold())).lstrip("0")


def _short(cell: str) -> str:
    return cell if len(cell) <= _MOST_CHARS else cell[: _MOST_CHARS - 1] + "…"
