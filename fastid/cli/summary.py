"""The sentences that sum a command up."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

from fastid.cli.paths import STANDARD
from fastid.report.numbers import between, counted, percent

if TYPE_CHECKING:
    from fastid import ErrorRates, Model


def tally(counts: Mapping[str, int], seconds: float) -> str:
    total = sum(counts.values())
    return (
        f"{counted(total, 'query', 'queries')} in {seconds:.1f} s: {counts['match']:,} matched, "
        f"{counts['ambiguous']:,} ambiguous, {counts['unknown']:,} unknown."
    )


def outlook(rates: ErrorRates, model: Model, queries: str = "queries like those learned from") -> list[str]:
    """What to expect of the model at this threshold."""
    basis = "" if model.labelled else ", estimated without labels"
    frr, far = (between(*rates.intervals[name]) for name in ("frr", "far"))
    return [
        f"A match needs a probability of at least {percent(rates.threshold)}."
        if rates.threshold <= 1
        else "No probability is high enough for so few false accepts, so nobody is matched.",
        f"Expected errors for {queries}{basis}, with 95% intervals:",
        f"  {percent(rates.frr)} of members missed (FRR), {frr}",
        f"  {percent(rates.far)} of strangers accepted (FAR), {far}",
        f"In training, the right person was among the candidates {percent(model.recall)} of the time."
        if model.labelled
        else "The real errors are likely higher: only labels can show the matches that fastid overlooks.",
    ]


def written(*paths: str | None) -> list[str]:
    files = [path for path in paths if path not in (None, STANDARD)]
    return [f"Wrote {', '.join(map(str, files))}."] if files else []
