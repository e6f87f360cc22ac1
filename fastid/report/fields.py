"""The section on the model: each field's kind, and how much it counts."""

import numpy as np

from fastid.model.explain import field_weights
from fastid.model.learned import Learned
from fastid.model.rivals import Policy
from fastid.model.searcher import Searcher
from fastid.report.markup import Markup, section, table, tag
from fastid.search.exact import Retriever
from fastid.store.registry import Registry
from fastid_ext.compare import Outcome

_SAMPLE_RECORDS = 1000


def fields_section(learned: Learned, registry: Registry | None = None) -> Markup:
    """A value's weight depends on how common it is, so only a registry can show the weights."""
    metric = learned.metric
    alone = np.sqrt(np.diag(metric.matrix)) * metric.tables[:, :-1].max(axis=1)
    titles, columns = ["Distance"], [_bars(alone, "{:.2f}", "", alone.max())]
    order = np.argsort(-alone, kind="stable")
    text = "Distance, which picks the candidates, is that of two records that differ in this field alone."
    if registry is not None and registry.n_records > 1:
        same, different = weights = _typical_weights(learned, registry)
        most = np.nan_to_num(np.abs(weights)).max()
        titles = ["If the same", "If different", *titles]
        columns = [
            _bars(same, "{:+.1f}", "member", most),
            _bars(different, "{:+.1f}", "stranger", most),
            *columns,
        ]
        order = np.argsort(np.nan_to_num(different) - np.nan_to_num(same), kind="stable")
        text = (
            "The first two figures say how strongly a field speaks for or against a candidate, on average "
            f"over this registry. They are log-odds: 2.3 is a factor of ten. {text}"
        )
    if learned.scorer.forest is None:
        text += " This model has no trees, so the distance alone decides."
    names = [Markup(tag("span", f.name) + tag("div", f.kind, class_="soft")) for f in learned.fields]
    rows = [[names[at], *(bars[at] for bars in columns)] for at in order]
    return section(
        "What the model relies on",
        tag("p", text),
        table(["Field and kind", *titles], rows, style="table-layout:fixed"),
    )


def _bars(values: np.ndarray, form: str, side: str, most: float) -> list[str]:
    def bar(value: float) -> Markup:
        drawn = tag("span", class_=f"bar {side}", style=f"width:{abs(value) / (most or 1):.0%}")
        return tag("div", form.format(value), drawn)

    return ["not seen" if np.isnan(value) else bar(value) for value in values]


def _typical_weights(learned: Learned, registry: Registry) -> np.ndarray:
    """Each field's mean weight between a record and itself, and between two records that differ in it."""
    records = registry.sample(_SAMPLE_RECORDS, np.random.default_rng(0))
    searcher = Searcher.of(learned, Retriever(learned.metric, registry), Policy())
    rows = np.arange(len(records))
    means = []
    for others, passed_over in (
        (rows, [Outcome.MISSING]),
        (np.roll(rows, 1), [Outcome.MISSING, Outcome.SAME]),
    ):
        evidence = searcher.describe(records, rows, records.take(others))
        weights = field_weights(learned, evidence)
        counted = ~np.isin(evidence.outcomes, passed_over)
        with np.errstate(invalid="ignore"):
            means.append((weights * counted).sum(axis=0) / counted.sum(axis=0))
    return np.array(means)
