"""The public `dedupe`: reads tables and their labels, and writes a cluster for each row."""

import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Unpack

import numpy as np
import pyarrow as pa

from fastid.api.model import Model, learned_of
from fastid.cluster.jobs import run_on_cluster
from fastid.errors import InputError
from fastid.events import notice, progress, warn
from fastid.index.id_types import integer_ids, typed
from fastid.index.learning import Supervision, learn_from, read_for_learning
from fastid.index.rules import Names, Orders, RuleOptions
from fastid.index.sources import Sources, Stacked, sources_of, stack
from fastid.report.clusters import Findings
from fastid.resolve.constraints import Bounds, Facts
from fastid.resolve.groups import NO_LINKS, Links, given_clusters, joined
from fastid.resolve.pool import Pool
from fastid.resolve.resolver import EVEN, check_threshold, resolve
from fastid.resolve.rules import bounds_of, wordings
from fastid.resolve.scoring import Outside
from fastid.store.ledger import Rules
from fastid.store.origins import unused_name
from fastid.store.raw import stack_raw
from fastid.tables import Source
from fastid.tables.arrays import as_arrow
from fastid.tables.columns import listed
from fastid.tables.marks import refuse_marked
from fastid.tables.own import like
from fastid.tables.source import Input, Reading
from fastid.training.inputs import TrainingInputs
from fastid.training.recipe import Settings
from fastid_ext.text.records import Records

if TYPE_CHECKING:
    from distributed import Client


def dedupe(
    table: Source | Sequence[Source] | Mapping[str, Source],
    *,
    train: Source | Sequence[Source] | None = None,
    model: Model | str | os.PathLike[str] | None = None,
    threshold: float | None = None,
    must_agree: Names = None,
    one_per: Names = None,
    in_order: Orders = None,
    explain: bool = False,
    join: bool = False,
    save_model: str | os.PathLike[str] | None = None,
    review: str | os.PathLike[str] | None = None,
    report: str | os.PathLike[str] | None = None,
    fields: Mapping[str, str] | None = None,
    synonyms: Mapping[str, Source] | None = None,
    seed: int = 0,
    threads: int | None = None,
    scheduler: "str | Client | None" = None,
    **reading: Unpack[Reading],
) -> pa.Table:
    """Find the records of one person. Gives `id`, `cluster_id` and `probability` for each row, in order.

    `cluster_id` is the id of the cluster's first record, and `probability` is that the record belongs where
    it was put. `table` may be a list of tables, or a dict of them by source. `train` holds records with an
    `entity` column, or pairs of ids marked in a column `same`; with neither it nor `model`, the table alone
    is learned from. `threshold` and the rules are those of `Index.resolve`. `explain` adds the reasons.
    `join` gives the table or frame itself, with the clusters beside it. `model` may be an index, and
    `save_model` names a file for the one that is learned.
    `review` and `report` name files to write: the doubtful pairs, and a page that shows how it went.
    With `scheduler`, the workers of that Dask cluster do it all, and the clusters are the same.
    """
    if scheduler is not None:
        return run_on_cluster(scheduler, dedupe, locals())
    settings = Settings(seed=seed, threads=threads)
    check_threshold(threshold)
    if model is not None and (train is not None or fields or synonyms):
        raise InputError("A model is already trained, and fixes the fields. Pass a model or train, not both.")
    if review is not None:
        refuse_marked(review)
    learned = None if model is None else learned_of(model)
    progress("Reading")
    sources = sources_of(table, reading)
    first = next(iter(sources.values()))
    for source in sources.values() if join else ():
        source.keep_own()
    inputs = TrainingInputs(
        Input.several(train, reading, "the labelled records"), None, first.reading, synonyms
    )
    if not any(len(source.whole()) for source in sources.values()):
        return _result(pa.nulls(0, pa.string()), np.zeros(0, np.int64), np.zeros(0))
    if learned:
        rows = stack(sources, learned.fields, threads, chosen=False)
    else:
        rows = read_for_learning(sources, inputs, fields, threads)
    rules = _rules(RuleOptions(must_agree, one_per, in_order), rows, sources)
    bounds = bounds_of(rules, rows.fields, rows.records, rows.raw) if any(rules) else None
    pool = Pool(rows.fields, rows.records, _facts(rows.records, rules, bounds), threads)
    # The pool has all that the search needs, and a large table should not be held thrice.
    named, rows = rows.records if inputs.pairs else None, rows._replace(records=rows.records.take([]))
    if not (join or review or report):
        rows = rows._replace(raw=pa.table({}))
        for source in sources.values():
            source.release()
    supervision = Supervision(learned) if learned else learn_from(pool, inputs, settings, named)
    if named is not None:
        pool = Pool(rows.fields, named, _facts(named, rules, bounds, *supervision[1:]), threads)
    resolution = resolve(pool, supervision.learned, Outside(), threshold or EVEN)
    notice(expected := resolution.expected().in_words(supervision.learned))
    result = _result(rows.ids, resolution.clusters, resolution.probabilities)
    findings = Findings(rows, resolution, pool, supervision.learned)
    if review is not None:
        findings.write_review(review, verbatim=reading.get("verbatim", False))
    if report is not None:
        findings.write_report(report, [source.name for source in sources.values()], wordings(rules), expected)
    if save_model is not None:
        Model(supervision.learned).save(save_model)
    result = findings.explained(result) if explain else result
    result = typed(result, ["id", "cluster_id", "linked_id"], integer_ids(first) if None in sources else None)
    result = _beside_own(sources, result) if join else result
    result = result.replace_schema_metadata({"profile": rows.fields.profile})
    return like(table, result, first.own.num_columns) if first.own is not None else result


def _beside_own(sources: Sources, result: pa.Table) -> pa.Table:
    own = [source.own for source in sources.values() if source.own is not None]
    try:
        rows = pa.concat_tables(own, promote_options="permissive")
    except pa.ArrowException:  # The tables give one column different types.
        rows = stack_raw([source.whole() for source in sources.values()])
    for title in result.column_names[None in sources :]:
        name = f"dedupe_{title}" if title in rows.column_names else title
        rows = rows.append_column(unused_name(name, rows.column_names), result[title])
    return rows


def _rules(asked: RuleOptions, rows: Stacked, sources: Sources) -> Rules:
    rules = asked.added_to(Rules(), rows.fields, rows.raw.column_names)
    for name in rules.one_per:
        # The ids of a lone table may name their sources already, as those of an index's export do.
        if name not in sources and not any(key.startswith(f"{name}:") for key in rows.ids.to_pylist()):
            named = listed([name for name in sources if name]) or "not named, as there is one table"
            raise InputError(f"A rule names the source {name!r}, but the sources are {named}. Correct it.")
    return rules


def _facts(
    records: Records, rules: Rules, bounds: Bounds | None, together: Links = NO_LINKS, apart: Links = NO_LINKS
) -> Facts:
    prior, (left, right) = joined(given_clusters(records), together), apart
    if len(clashes := np.flatnonzero(prior[left] == prior[right])):
        warn(
            f"The records in rows {left[clashes[0]] + 1:,} and {right[clashes[0]] + 1:,} are marked as "
            "different, but share an entity or are joined by other marks. They stay together, as do all "
            f"{len(clashes):,} such pairs. Correct the marks or the entities."
        )
    if bounds is not None and len(broken := np.argwhere(bounds.broken(prior))):
        raise InputError(
            f"The record in row {broken[0, 0] + 1:,} is tied to another by its entity or by marks, against "
            f"the rule that {wordings(rules)[broken[0, 1]]}. Correct the records or the marks."
        )
    return Facts.of(prior, bounds, apart)


def _result(ids: pa.Array, clusters: np.ndarray, probabilities: np.ndarray) -> pa.Table:
    columns = [ids, ids.take(as_arrow(clusters)), as_arrow(probabilities)]
    return pa.Table.from_arrays(columns, names=["id", "cluster_id", "probability"])
