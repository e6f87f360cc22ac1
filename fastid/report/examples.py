"""The section that shows the results nearest to the threshold, with both records and the reasons."""

import re
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from fastid.fields.schema import Schema
from fastid.index.review import record_columns
from fastid.mapping.alignment import Alignment
from fastid.mapping.pairing import align, pair_titles
from fastid.report.markup import Markup, section, table, tag
from fastid.report.numbers import percent
from fastid.training.pairfile import QUERY_PREFIX, REGISTRY_PREFIX

N_EACH_SIDE = 4
ANSWERS = {"match": "Matched", "ambiguous": "Several fit", "unknown": "Not matched"}

_MOST_CHARS = 120
_SIDES = re.compile(r"(?:^| )(For|Against|Missing): ")


class Line(NamedTuple):
    """One field of a query and of its candidate, as they were written."""

    name: str
    asked: str
    held: str
    differs: bool = False


class Pairing:
    """Sets the two records of a result side by side, each under its own table's mapping.

    Without `fields`, the registry's columns stand for them, and the query's other columns follow.
    """

    def __init__(
        self, fields: Schema | None = None, mappings: Sequence[Mapping[str, str]] = ({}, {})
    ) -> None:
        self.fields, self._mappings = fields, mappings
        self._alignments: list[Alignment] = []

    def lines(self, result: Mapping[str, Any]) -> list[Line]:
        """Every result has the columns of the first."""
        if not (shown := record_columns(list(result))):
            return []
        query, stored = records = [
            {name.removeprefix(prefix): result[name] or "" for name in shown if name.startswith(prefix)}
            for prefix in (QUERY_PREFIX, REGISTRY_PREFIX)
        ]
        if not self._alignments:
            self._alignments = [
                pair_titles(list(record), list(stored))
                if self.fields is None
                else align(self.fields, list(record), mapping, "the results")
                for record, mapping in zip(records, self._mappings, strict=True)
            ]
            self._alignments.append(self._alignments[0].with_codes(self._mappings[0]))
        theirs, ours, recoded = self._alignments
        cells = zip(
            ours.fields, theirs.record(query), ours.record(stored), recoded.record(query), strict=True
        )
        lines = [
            Line(name, asked, held, bool(asked and held) and _plain(meant) != _plain(held))
            for at, (name, asked, held, meant) in enumerate(cells)
            if theirs.used[at] or ours.used[at]
        ]
        return lines + [Line(name, query[name], "") for name in theirs.unused if self.fields is None]


def examples_section(results: Sequence[Mapping[str, Any]], pairing: Pairing) -> Markup:
    """A result may carry a sentence under "truth"."""
    ordered = sorted(results, key=lambda result: -float(result["probability"]))
    text = "The closest on each side of the threshold. Most answers are far clearer than these."
    if not ordered:
        text = "No query had a candidate."
    elif "explanation" not in ordered[0] or not record_columns(list(ordered[0])):
        text += " To see the reasons and the records here, match with --explain and --side-by-side."
    else:
        text += " Values that are written differently are in bold."
    cards = [_card(result, pairing) for result in ordered]
    return section("Close calls", tag("p", text), tag("div", *cards, class_="pair"))


def _card(result: Mapping[str, Any], pairing: Pairing) -> Markup:
    status = result.get("status") or ("match" if result["registry_id"] else "unknown")
    chance = percent(float(result["probability"]))
    parts = [tag("h3", f"{ANSWERS.get(status, status)}: the chance that these are the same is {chance}")]
    if "truth" in result:
        parts.append(tag("p", result["truth"]))
    rows = [["id", short(result["query_id"]), short(result["candidate_id"])]]
    for name, asked, held, differs in pairing.lines(result):
        if asked or held:
            rows.append([name, *(tag("b" if differs else "bdi", short(cell)) for cell in (asked, held))])
    parts.append(table(["", "Query", "Candidate"], rows))
    _, *sides = _SIDES.split(result.get("explanation") or "")
    parts += [
        tag("p", tag("b", f"{side}: "), text) for side, text in zip(sides[::2], sides[1::2], strict=True)
    ]
    return tag("article", *parts)


def _plain(cell: str) -> str:
    return "".join(filter(str.isalnum, cell.casefold())).lstrip("0")


def short(cell: str) -> str:
    return cell if len(cell) <= _MOST_CHARS else cell[: _MOST_CHARS - 1] + "…"
