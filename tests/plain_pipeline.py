"""What the pipeline's kernel does, one query at a time, in plain steps."""

from itertools import combinations

import numpy as np

from fastid.fields.roles import Role
from fastid.model.weights import _STATES, SLOPED
from fastid_ext.compare import Outcome
from fastid_ext.text.records import Records


def summed(weights, pair):
    """Each field's weight, and the total."""
    by_field = [
        weights.levels[at, outcome] + weights.slopes[at, outcome] @ pair.measures[at, SLOPED]
        for at, outcome in enumerate(pair.outcomes)
    ]
    couples = enumerate(combinations(_STATES[pair.outcomes[:16]], 2))
    total = sum(by_field) + sum(weights.couples[at, 4 * a + b] for at, (a, b) in couples)
    return by_field, total + weights.constants[pair.swapped] + weights.extras @ pair.extras[
        : len(weights.extras)
    ]


def blended(scorer, pair):
    constant, by_distance, by_total, by_rank = scorer.blend
    by_field, total = summed(scorer.weights, pair)
    if scorer.forest is None:
        return total if pair.sparse else constant + by_distance * pair.distances
    compared = [(at, each) for at, each in enumerate(pair.outcomes) if each != Outcome.MISSING]
    if scorer.few is not None and pair.sparse and len(compared) <= len(scorer.few):
        constant += sum(scorer.few[len(compared) - 1, at, outcome] for at, outcome in compared)
    of_pair = total, pair.distances, pair.swapped, pair.sparse
    features = [*of_pair, *by_field, *pair.measures.ravel(), *pair.extras]
    return (
        total if total <= -9 else constant + by_total * total + by_rank * scorer.forest.score([features])[0]
    )


def constrained(log_odds, fields, pair):
    agreeing = {
        field.role for field, outcome in zip(fields, pair.outcomes, strict=True) if outcome == Outcome.SAME
    }
    junior = Outcome.OTHER_GENERATION in pair.outcomes and not agreeing & {Role.BIRTH, Role.IDENTIFIER}
    return min(log_odds, -2.5) if junior or Outcome.OTHER_BIRTH_ORDER in pair.outcomes else log_odds


def sparse_radius(searcher, filled, counts):
    metric, size = searcher.retriever.metric, searcher.retriever.registry.n_records + 1
    ends = (np.where(filled, level, metric.tables[:, -1]) for level in (0, metric.tables.max(axis=1)))
    least, most = (np.sqrt(parts @ metric.matrix @ parts) for parts in ends)
    share = searcher.reach.shares[min(int(10 * least / most), 9)]
    commonest = np.argsort(-counts * filled, kind="stable")
    shared = commonest[size * np.cumprod((counts * filled)[commonest] / size) > 300]
    parts = np.where(filled, metric.tables.max(axis=1), metric.tables[:, -1])
    parts[shared] = 0
    widened = min(least + share * (most - least), np.sqrt(parts @ metric.matrix @ parts) - 1e-9)
    return max(widened * (share > 0), searcher.limits.radius)


def candidates(searcher, query, filled, counts, is_sparse, stored):
    """The distance and the record of each."""
    k, radius, margin = searcher.limits
    radius = sparse_radius(searcher, filled, counts) if is_sparse else radius
    rows = np.arange(len(stored))
    distances = searcher.retriever.metric.kernel.distances(query, 0 * rows, stored, rows)
    near = np.flatnonzero(distances <= min(radius, distances.min() + margin))
    ranked = sorted(((distances[row], stored.row(row)) for row in near), key=lambda hit: (hit[0], hit[1][-2]))

    def each_person_once(hits):
        people = [record[-1] or (record[-2],) for _, record in hits]
        return [hit for at, hit in enumerate(hits) if people[at] not in people[:at]]

    first = each_person_once(ranked)[:k]
    rarest = min(np.flatnonzero(filled & (counts > 0)), key=counts.__getitem__, default=None)
    if not is_sparse or filled.sum() > 3 or len(first) < k or rarest is None or counts[rarest] > 50:
        return first
    registry = searcher.retriever.registry
    holders = registry.take(registry.find(rarest, query.take([0], [rarest]))[1]).column(-2)
    return each_person_once([hit for hit in ranked if hit in first or hit[1][-2] in holders])


def pooled(metric, query, record, stored):
    """The record, with each cell in which only another of its person's records equals the query."""

    def same(cells):
        zero = np.zeros(1, np.int64)
        return metric.kernel.levels(query, zero, Records.from_cells(cells, len(cells)), zero)[0] == 0

    cells = list(record)
    for row, entity in enumerate(stored.column(-1) if record[-1] else []):
        for at in np.flatnonzero(same(stored.row(row)) & ~same(record)) if entity == record[-1] else []:
            cells[at] = stored.row(row)[at]
    return Records.from_cells(cells, len(cells))


def as_copy(searcher, record, fellows):
    """The odds that a stored record is the person of these others."""
    registry, zero, scores = searcher.retriever.registry, np.zeros(1, np.int64), []
    ours = Records.from_cells(record, len(record))
    for fellow in fellows[:4]:
        theirs = Records.from_cells(fellow, len(fellow))
        counts = [  # as if the record were not stored
            registry.count(side)
            - [bool(a) and a == b for a, b in zip(record[:-2], side.row(0), strict=False)]
            for side in (ours, theirs)
        ]
        pair = searcher.describe(ours, zero, theirs, counts=counts).take(0)
        if constrained(0, registry.fields, pair) < 0:
            return 0
        scores.append(blended(searcher.scorer, pair))
    return searcher.copy_odds * np.exp(0.75 * np.mean(scores) + 0.25 * max(scores))


def claims(searcher, records, odds):
    """Each candidate's odds, less the part in which it is a copy of likelier ones."""
    best, people, left = max(odds, default=0), [], list(odds)
    contenders = [at for at, each in enumerate(odds) if best >= 0.1 and each >= 0.002 * (1 + best)]
    for at in sorted(contenders, key=lambda at: -odds[at])[:32]:
        record = records[at]
        free = [person for person in people if not (record[-1] and any(other[-1] for other in person))]
        likely = [as_copy(searcher, record, person) for person in free]
        if max(likely, default=0) > 1:
            free[np.argmax(likely)].append(record)
            left[at] /= 1 + max(likely)
        else:
            people.append([record])
    return left


def status(odds, threshold, lead):
    best, second, *_ = [*sorted(odds, reverse=True), 0, 0]
    if not best or best / (1 + best) < threshold:
        return "unknown"
    if best > lead * second and best / (1 + sum(odds)) >= threshold:
        return "match"
    return "ambiguous" if sum(odds) - best > best / 20 else "unknown"


def answer(searcher, query, stored):
    """The ids of the candidates, their odds and claims, and the status. `stored` holds every record."""
    metric, reach, scorer = searcher.retriever.metric, searcher.reach, searcher.scorer
    filled = query.sizes()[0, :-2] > 0
    counts = searcher.retriever.registry.count(query)[0]
    zero = np.zeros(1, np.int64)
    is_sparse = reach.surprises[~filled].sum() > reach.usual
    _, strength = summed(scorer.weights, searcher.describe(query, zero, query, np.zeros(1)).take(0))
    threshold, lead, prior = searcher.policy.at((searcher.edges > strength).sum())
    found, odds = candidates(searcher, query, filled, counts, is_sparse, stored), []
    for distance, record in found:
        pair = searcher.describe(
            query, zero, pooled(metric, query, record, stored), np.array([distance])
        ).take(0)
        odds.append(prior * np.exp(constrained(blended(scorer, pair), metric.fields, pair)))
    records = [record for _, record in found]
    left = claims(searcher, records, odds)
    return [record[-2] for record in records], odds, left, status(left, threshold, lead)
