"""The opening of a report on a match: what to check, who matched and who did not."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from fastid.index.review import NEAR, Closest, result_gaps
from fastid.report.examples import ANSWERS, Pairing, short
from fastid.report.markup import Markup, section, table, tag, tiles
from fastid.report.numbers import counted, percent

_MOST_LISTED = 300
_OPEN_UP_TO = 30  # A longer list starts folded.


class AnswerLists:
    """Takes results with both records, and keeps the first few hundred of each list."""

    def __init__(self, threshold: float) -> None:
        self._threshold = threshold
        self._doubtful, self._matched, self._unknown = (Closest(_MOST_LISTED) for _ in range(3))

    def add(self, results: pa.Table) -> None:
        statuses, gaps = np.array(results["status"].to_pylist(), str), result_gaps(results, self._threshold)
        near = np.where(gaps <= np.log(NEAR), gaps, np.inf)
        self._doubtful.add(results, np.where(statuses == "ambiguous", -1.0, near))
        self._matched.add(results, np.where(statuses == "match", 0.0, np.inf))
        self._unknown.add(results, np.where(statuses == "unknown", 0.0, np.inf))

    def tiles(self, counts: Mapping[str, int]) -> Markup:
        return tiles(
            (f"{counts['match']:,}", "matched"),
            (f"{counts['unknown']:,}", "not matched"),
            (f"{counts['ambiguous']:,}", "undecided, as two people fit alike"),
            (f"{self._doubtful.n_seen:,}", "of all these are worth a check"),
        )

    def sections(self, pairing: Pairing) -> list[Markup]:
        doubtful, matched, unknown = (
            [(result, *self._who(result, pairing)) for result in (kept.rows.to_pylist() if kept.rows else [])]
            for kept in (self._doubtful, self._matched, self._unknown)
        )
        return [
            _listing(
                "What to check",
                "The closest calls come first. To mark them and have fastid learn from you, pass --review.",
                ["Query", "Best candidate", "Answer", "Chance of being one person"],
                [
                    [asked, held, ANSWERS[r["status"]], percent(r["probability"])]
                    for r, asked, held in doubtful
                ],
                self._doubtful.n_seen,
            ),
            _listing(
                "Who matched",
                "Each is taken to be the person beside it.",
                ["Query", "In the registry", "Chance of being one person"],
                [[asked, held, percent(r["probability"])] for r, asked, held in matched],
                self._matched.n_seen,
            ),
            _listing(
                "Who did not match",
                "Nobody in the registry fits well enough: they are new, or their details differ too much.",
                ["Query"],
                [[asked] for _, asked, _ in unknown],
                self._unknown.n_seen,
            ),
        ]

    def _who(self, result: Mapping[str, Any], pairing: Pairing) -> tuple[Markup, Markup]:
        """Each side's id, with its name and birth, or else its first fields."""
        lines = pairing.lines(result)
        personal = {field.name for field in pairing.fields or () if field.role.describes}
        lines = [line for line in lines if line.name in personal] or lines[:3]
        asked, held = (
            tag("span", tag("b", short(result[key] or "")), " ", tag("bdi", short(" ".join(cells))))
            for key, cells in (
                ("query_id", [line.asked for line in lines]),
                ("candidate_id", [line.held for line in lines]),
            )
        )
        return asked, held


def _listing(title: str, text: str, titles: list[str], rows: Sequence[Sequence[str]], n_all: int) -> Markup:
    if not rows:
        return section(title, tag("p", "None."))
    label = counted(n_all, "query", "queries")
    if n_all > len(rows):
        label = f"The first {len(rows):,} of {label}; the results have them all"
    opened = {"open": ""} if len(rows) <= _OPEN_UP_TO else {}
    return section(
        title, tag("p", text), tag("details", tag("summary", label), table(titles, rows), **opened)
    )
