"""Shows what `dedupe` found: the reasons, the doubtful pairs for a clerk, and the report."""

import os
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import pyarrow as pa

from fastid.index.queue import MOST_PAIRS, pairs_to_mark
from fastid.index.sources import Stacked
from fastid.model.explain import in_one_line
from fastid.model.learned import Learned
from fastid.profiles.known import profile_of
from fastid.report.fields import fields_section
from fastid.report.markup import Markup, document, section, table, tag, tiles, write_page
from fastid.report.numbers import counted, percent
from fastid.resolve.groups import inverse
from fastid.resolve.pool import Pool
from fastid.resolve.resolver import Resolution
from fastid.tables.arrays import as_arrow, text_column
from fastid.tables.writing import write_table
from fastid.threads import spans

_SURE = 0.95  # A record that is likelier than this to belong where it is needs no review.
_N_SHOWN = 6
_SIZES = (1, 2, 3, 4, 5, 10, 50)


@dataclass(frozen=True)
class Findings:
    rows: Stacked
    resolution: Resolution
    pool: Pool
    learned: Learned

    def explained(self, result: pa.Table) -> pa.Table:
        """With the record of its cluster that each one is most like, and why."""
        partners = self.resolution.partners
        linked = np.flatnonzero(partners >= 0)
        lines = text_column(self._reasons(linked, partners[linked]))
        slots = pa.array(np.cumsum(partners >= 0) - 1, mask=partners < 0)
        result = result.append_column("linked_id", self.rows.ids.take(as_arrow(partners[linked])).take(slots))
        return result.append_column("explanation", lines.take(slots))

    def write_review(self, path: str | os.PathLike[str], *, verbatim: bool) -> None:
        write_table(self._doubtful(MOST_PAIRS), path, verbatim=verbatim)

    def write_report(
        self, path: str | os.PathLike[str], names: list[str], rules: list[str], expected: str
    ) -> None:
        sizes = np.bincount(self.resolution.clusters)
        sizes, n_unsure = sizes[sizes > 0], (self.resolution.probabilities < _SURE).sum()
        counts = np.bincount(np.searchsorted(_SIZES, sizes), minlength=len(_SIZES) + 1).tolist()
        titles = [f"{low + 1} to {top}" if top > low + 1 else str(top) for low, top in pairwise((0, *_SIZES))]
        by_size = [
            (title, f"{n:,}") for title, n in zip([*titles, f"over {_SIZES[-1]}"], counts, strict=True) if n
        ]
        profile = profile_of(self.rows.fields)
        kinds = ", ".join(f"{field.name} ({field.kind})" for field in self.rows.fields)
        cards = [self._card(pair) for pair in self._doubtful(_N_SHOWN).to_pylist()]
        page = document(
            f"The {profile.plural} in {', '.join(names)}",
            tiles(
                (f"{len(self.rows.ids):,}", "records"),
                (f"{len(sizes):,}", profile.plural),
                (f"{(sizes > 1).sum():,}", "with more than one record"),
                (f"{n_unsure:,}", f"records under {_SURE:.0%} sure of their place"),
            ),
            tag("p", expected),
            section(
                "How the records were compared",
                tag("p", f"Compared: {kinds}."),
                *(tag("p", f"Rule: {rule}.") for rule in rules),
            ),
            section(
                f"Records to each {profile.singular}",
                tag("p", f"The largest cluster has {counted(int(sizes.max()), 'record')}."),
                table(["Records", profile.plural.capitalize()], by_size),
            ),
            fields_section(self.learned, self.pool.registry),
            section(
                "Close calls",
                tag(
                    "p",
                    "Values that are written differently are in bold." if cards else "No pair is in doubt.",
                ),
                tag("div", *cards, class_="pair"),
            ),
        )
        write_page(page, path)

    def _card(self, pair: dict) -> Markup:
        rows = [["id", pair["query_id"], pair["candidate_id"]]]
        for name in self.rows.raw.column_names:
            cells = [(pair[f"{name}_{number}"] or "")[:120] for number in (1, 2)]
            differ = all(cells) and cells[0].casefold() != cells[1].casefold()
            rows += [[name, *(tag("b" if differ else "bdi", cell) for cell in cells)]] * any(cells)
        title = tag("h3", f"{pair['status'].capitalize()}: {percent(pair['probability'])} likely the same")
        return tag(
            "article", title, table(["", "One record", "The other"], rows), tag("p", pair["explanation"])
        )

    def _doubtful(self, limit: int) -> pa.Table:
        """The least sure first, whether they were joined or not. No marked pair is among them."""
        clusters, (left, right), chances = (
            self.resolution.clusters,
            self.resolution.doubts,
            self.resolution.chances,
        )
        order = np.argsort(np.abs(chances - 0.5), kind="stable")
        tied = self.pool.facts.tied[inverse(self.pool.order)]
        order = order[tied[left[order]] != tied[right[order]]][:limit]
        sides = [as_arrow(side[order]) for side in (left, right)]
        ids, raws = [self.rows.ids.take(side) for side in sides], [self.rows.raw.take(side) for side in sides]
        joined = (clusters[left[order]] == clusters[right[order]]).tolist()
        return pairs_to_mark(ids, chances[order], joined, self._reasons(left[order], right[order]), raws)

    def _reasons(self, left: np.ndarray, right: np.ndarray) -> list[str]:
        reasons = self.resolution.reasons
        parts = (reasons(left[span], right[span]) for span in spans(len(left), 4096))
        return [in_one_line(found) for part in parts for found in part]
