"""The report on a match, where the truth is not known and the errors are those expected."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from fastid.events import Event
from fastid.index.review import Closest, result_gaps
from fastid.model.calibration import RIGHT, STRANGER, ErrorRates
from fastid.model.decision import Judge
from fastid.model.learned import Learned
from fastid.report import charts
from fastid.report.answers import AnswerLists
from fastid.report.examples import N_EACH_SIDE, Pairing, examples_section
from fastid.report.fields import fields_section
from fastid.report.markup import Markup, document, section, tag, tiles
from fastid.report.numbers import between, counted, percent
from fastid.store.snapshot import Snapshot


class MatchReport:
    """Takes results with explanations and both records, and keeps only a few of them."""

    def __init__(self, snapshot: Snapshot[Learned], judge: Judge) -> None:
        self._snapshot = snapshot
        self._answers = AnswerLists(judge.rates.threshold)
        self._judge = judge
        self._closest = {accepted: Closest(N_EACH_SIDE) for accepted in (True, False)}

    def add(self, results: pa.Table) -> None:
        self._answers.add(results)
        gaps = result_gaps(results, self._judge.rates.threshold)
        matched = np.array([status == "match" for status in results["status"].to_pylist()], bool)
        for accepted, closest in self._closest.items():
            closest.add(results, np.where(matched == accepted, gaps, np.inf))

    def page(
        self,
        registry: str,
        queries: str,
        counts: Mapping[str, int],
        rates: ErrorRates,
        messages: Sequence[Event],
        mapping: Mapping[str, str],
    ) -> str:
        """`registry` and `queries` are their names, and `counts` is by status. `mapping` is the queries'."""
        learned, stored = self._judge.learned, dict(self._snapshot.mapping)
        pairing = Pairing(learned.fields, (stored | dict(mapping), stored))
        examples = [row for side in self._closest.values() if side.rows for row in side.rows.to_pylist()]
        return document(
            f"{queries} matched against {registry}",
            tag(
                "p",
                f"{counted(sum(counts.values()), 'query', 'queries')}, one for each row of {queries}, looked "
                f"up among the {counted(self._snapshot.registry.n_records, 'record')} of {registry}.",
            ),
            self._answers.tiles(counts),
            *(
                tag("p", tag("b", "Warning: ", class_="stranger"), m.text)
                for m in messages
                if m.kind == "warning"
            ),
            *self._answers.sections(pairing),
            examples_section(examples, pairing),
            self._reading([message.text for message in messages if message.kind == "notice"]),
            self._errors(rates),
            fields_section(learned, self._snapshot.registry),
        )

    def _reading(self, notices: list[str]) -> Markup:
        kinds = ", ".join(
            f"{field.name} ({field.kind})" for field in self._judge.learned.fields if not field.derived
        )
        others = [tag("li", text) for text in notices if not text.startswith("Fields: ")]
        return section("How the columns were read", tag("p", f"Compared: {kinds}."), tag("ul", *others))

    def _errors(self, rates: ErrorRates) -> Markup:
        learned, curves = self._judge.learned, self._judge.curves()
        calibration = learned.calibration
        frr, far = (between(*rates.intervals[name]) for name in ("frr", "far"))
        basis = (
            "labelled people, each looked up once as a member and once as a stranger"
            if learned.labelled
            else "pairs that fastid found or simulated by itself, so the real errors may be higher"
        )
        members, strangers = (
            calibration.held_out.distances[calibration.held_out.truths == truth]
            for truth in (RIGHT, STRANGER)
        )
        return section(
            "The errors to expect",
            tag("p", "A member is a query who is in the registry, and a stranger one who is not."),
            tiles(
                (percent(rates.frr), f"of members likely missed (FRR), {frr}"),
                (percent(rates.far), f"of strangers likely accepted (FAR), {far}"),
                (percent(min(rates.threshold, 1)), "probability needed for a match"),
            ),
            tag(
                "p",
                f"These rates are for these queries, with 95% intervals. The charts are for "
                f"queries like those learned from, and come from {basis}. "
                "The right person was among the candidates "
                f"{percent(calibration.recall)} of the time. The probabilities assume that "
                f"{self._judge.stranger_share:.0%} of the queries are strangers.",
            ),
            tag(
                "div",
                charts.densities(members, strangers, calibration.n_members, calibration.n_strangers),
                charts.error_rates(curves.threshold, curves.frr, curves.far, self._judge.rates.threshold),
                class_="pair",
            ),
        )
