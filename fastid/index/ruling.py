"""Makes the answers keep to the rules: nobody is matched whose records would break one beside the query."""

import numpy as np
import pyarrow as pa

from fastid.index.rules import RuleOptions
from fastid.model.rivals import hold_contest
from fastid.model.searcher import Answers
from fastid.resolve.groups import given_clusters
from fastid.resolve.rules import bounds_of, raw_columns
from fastid.search.candidates import Candidates
from fastid.store.ledger import Rules
from fastid.store.raw import stack_raw
from fastid.store.registry import place_keys
from fastid.store.snapshot import Snapshot
from fastid.tables.columns import find_column
from fastid_ext.text.records import Records


def rules_for(snapshot: Snapshot, asked: RuleOptions) -> Rules | None:
    """The index's own and the caller's. A query is of no source."""
    own = snapshot.head.rules._replace(one_per=()) if snapshot.head else Rules()
    rules = asked.added_to(own, snapshot.learned.fields, snapshot.columns)
    return rules if any(rules) else None


def ruled(snapshot: Snapshot, rules: Rules, answers: Answers, given: pa.Table) -> Answers:
    """`given` holds the queries as they were written."""
    found, registry, n_queries = answers.candidates, snapshot.registry, len(answers.queries)
    if not len(found.places):
        return answers
    places, raw = registry.with_fellows(found.places), pa.table({})
    if wanted := raw_columns(rules, registry.fields):
        titles = {column: name for name in wanted if (column := find_column(given.column_names, name))}
        ours = given.select(list(titles)).rename_columns(titles)
        ours = ours if titles else pa.table({wanted[0]: pa.nulls(n_queries, pa.string())})
        raw = stack_raw([ours, registry.raw(places)])
    stored = registry.take(places)
    bounds = bounds_of(rules, registry.fields, Records.concatenate([answers.queries, stored]), raw)
    people = np.append(np.arange(n_queries), n_queries + given_clusters(stored))
    theirs = people[n_queries + place_keys(places).searchsorted(place_keys(found.places))]
    broken = bounds.crossed(found.query_rows, bounds.by_cluster(people), theirs).sum(axis=1) > 0
    return _without(answers, broken) if broken.any() else answers


def _without(answers: Answers, gone: np.ndarray) -> Answers:
    found, kept = answers.candidates, np.flatnonzero(~gone)
    starts = np.append(0, np.cumsum(~gone))[found.starts]
    candidates = Candidates(starts, found.distances[kept], found.places[kept], found.records.take(kept))
    # A copy of the likeliest candidate claims little, until that one goes.
    lost_best = np.append(gone, False)[answers.winners][found.query_rows]
    claims = np.where(lost_best, answers.odds, answers.claims)[kept]
    winners, contest = hold_contest(claims, starts)
    chances = contest.probability()
    return answers._replace(
        candidates=candidates,
        evidence=answers.evidence.take(kept),
        odds=answers.odds[kept],
        claims=claims,
        winners=winners,
        contest=contest,
        probabilities=chances,
        statuses=contest.statuses(answers.policy, contest.best, chances),
    )
