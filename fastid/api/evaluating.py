"""The public `evaluate`, which stands here because it may write a report."""

import os
from functools import partial
from typing import Any

from fastid.api.model import Model, learned_of
from fastid.errors import InputError
from fastid.evaluation import clusters, marked, truth
from fastid.evaluation.results import read_results
from fastid.report.compared import compared_page
from fastid.report.estimated import estimated_page
from fastid.report.markup import write_page
from fastid.report.measured import measured_page
from fastid.tables.source import Input, Reading


def evaluate(
    results: Any,
    against: Any,
    *,
    by: str | None = None,
    people: Any = None,
    id: str | None = None,
    entity: str | None = None,
    report: str | os.PathLike[str] | None = None,
    model: Model | str | os.PathLike[str] | None = None,
    verbatim: bool = False,
) -> dict[str, Any]:
    """The figures of `results`, measured `against` the truth or a marked sample from `draw_sample`.

    `by` names a column, for whose values the figures are also given. With `people`, a table whose columns
    `id` and `entity` say whose each record is, any record of the right person counts as right. `report` is
    the path of a page to write, which describes `model` too.

    Clusters from `dedupe` or `resolve` are measured against a table with the columns `id` and `entity`.
    """
    reading: Reading = {"verbatim": verbatim}
    answers = Input.of(results, reading, "the results")
    known = Input.of(against, reading, "the truth or sample")
    if clusters.cluster_column(answers.whole()):
        if by or people is not None or model is not None:
            raise InputError("Clusters are measured by themselves. Leave out by=, people= and model=.")
        found = clusters.figures(answers, known, id, entity)
        if report:
            write_page(compared_page(found, answers.name, known.name), report)
        return found
    if people is None and (id or entity):
        raise InputError("An id or entity column is one of the table people= (--people). Pass that too.")
    learned = None if model is None else learned_of(model)
    if marked.is_sample(known.whole()):
        if people is not None:
            raise InputError(
                f"The marks in {known.name} are about people already. Leave out people= (--people)."
            )
        figures = marked.estimate(read_results(answers.whole(), answers.name), known.whole(), known.name, by)
        page = partial(estimated_page, figures)
    else:
        person_of = None
        if people is not None:
            registry = Input.of(people, reading, "the people")
            person_of = truth.read_people(registry.whole(), id, entity, registry.name)
        measured = truth.evaluate(
            answers.whole(), known.whole(), answers.name, known.name, by=by, people=person_of
        )
        figures = measured.figures() | ({} if by is None else {"by": measured.figures_by_group()})
        page = partial(measured_page, measured, answers.whole())
    if report:
        write_page(page(by, learned, answers.name, known.name), report)
    return figures
