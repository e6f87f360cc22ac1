"""Answers all the queries together, so that a person is given to at most one of them.

An assignment is as likely as the product of the odds of its pairs, and a query left unknown counts 1.
"""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, min_weight_full_bipartite_matching

from fastid.model.rivals import Contest, Policy, hold_contest

_NEGLIGIBLE = 1e-7  # A pair is never likelier than its odds, so one with less takes nothing from the others.
_EXACT_QUERIES, _EXACT_PEOPLE = 6, 12  # the largest group whose assignments are all summed
_EXACT_CELLS = 2**20
_PASSES = 100
_STEPS = 1024  # to one unit of log-odds. The solver may never end on fractions.
_SOLVED_AT_ONCE = 500  # The solver's time grows with the square of the queries that it is given.


def assign(
    starts: np.ndarray, people: np.ndarray, odds: np.ndarray, policy: Policy
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """For each query: the position of its candidate or -1, that candidate's probability, and the status.

    Query i's candidates lie at starts[i] to starts[i + 1], and name no person twice. The candidate is the one
    in the likeliest assignment, or else the query's likeliest. No two matches share a person.
    """
    n_queries = len(starts) - 1
    if not len(odds):
        return np.full(n_queries, -1), np.zeros(n_queries), np.zeros(n_queries, np.int64)
    asked = np.repeat(np.arange(n_queries), np.diff(starts))
    people = np.unique(people, return_inverse=True)[1]
    chances = _chances(starts, asked, people, odds)
    winners, _ = hold_contest(chances, starts)
    chosen = _likeliest(asked, people, odds)
    winners[asked[chosen]] = chosen

    best, found = np.maximum(winners, 0), winners >= 0
    chance = chances[best] * found
    rival = np.maximum(_greatest_other(chances, asked), _greatest_other(chances, people))[best]
    rivals = (_sum_of_others(chances, asked) + _sum_of_others(chances, people))[best]
    return winners, chance, Contest(chance, rival, rivals).statuses(policy, odds[best] * found, chance)


def _groups(asked: np.ndarray, people: np.ndarray) -> np.ndarray:
    """For each pair, a number shared by the pairs that compete with it, however indirectly."""
    first = asked.max() + 1
    links = csr_array((np.ones(len(asked), bool), (asked, first + people)), (first + people.max() + 1,) * 2)
    return connected_components(links, directed=False)[1][asked].astype(np.int64)


def _likeliest(asked: np.ndarray, people: np.ndarray, odds: np.ndarray) -> np.ndarray:
    """The pairs of the likeliest assignment."""
    pairs = np.flatnonzero(odds > 1)
    # A query that alone claims its best candidate needs no other, and nobody needs the runners-up for a
    # person among the queries that have no other choice.
    claims, choices = np.bincount(people[pairs])[people[pairs]], np.bincount(asked[pairs])[asked[pairs]]
    settled = pairs[_is_first_greatest(odds[pairs], asked[pairs]) & (claims == 1)]
    outbid = (choices == 1) & ~_is_first_greatest(odds[pairs] * (choices == 1), people[pairs])
    pairs = pairs[~outbid & ~np.isin(asked[pairs], asked[settled])]
    if not len(pairs):
        return settled
    groups = _groups(asked[pairs], people[pairs])
    lots = (np.cumsum(np.bincount(groups)) // _SOLVED_AT_ONCE)[groups]
    order, chosen = np.argsort(lots, kind="stable"), [settled]
    for lot in np.split(pairs[order], np.flatnonzero(np.diff(lots[order])) + 1):
        rows, columns = (np.unique(side[lot], return_inverse=True)[1] for side in (asked, people))
        everyone = np.arange(rows.max() + 1)  # Each query has a column of its own for staying unknown.
        gains = np.append(np.ceil(np.log(odds[lot]) * _STEPS) + 1, np.ones(len(everyone)))
        cells = np.append(rows, everyone), np.append(columns, columns.max() + 1 + everyone)
        graph = csr_array((gains, tuple(side.astype(np.int32) for side in cells)))
        chosen.append(lot[min_weight_full_bipartite_matching(graph, maximize=True)[1][rows] == columns])
    return np.concatenate(chosen)


def _chances(starts: np.ndarray, asked: np.ndarray, people: np.ndarray, odds: np.ndarray) -> np.ndarray:
    """Each pair's probability over all the assignments."""
    n_queries, real = len(starts) - 1, odds > _NEGLIGIBLE
    shared = real & (np.bincount(people, real)[people] > 1)
    # The ways in which a query takes nothing that another wants, and the chance that it goes one of them.
    apart = 1 + np.bincount(asked, odds * ~shared, n_queries)
    chance_apart, chances = np.ones(n_queries), np.zeros(len(odds))
    if shared.any():
        rivals, wanted = asked[shared], people[shared]
        chances[shared], left = _share_out(rivals, wanted, odds[shared] / apart[rivals])
        chance_apart[rivals] = left
    return np.where(shared, chances, odds / apart[asked] * chance_apart[asked])


def _share_out(asked: np.ndarray, people: np.ndarray, odds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each pair: its probability, and the probability that its query gets nobody."""
    groups = _groups(asked, people)
    (rows, heights), (columns, widths) = _ranks(groups, asked), _ranks(groups, people)
    exact = (heights <= _EXACT_QUERIES) & (widths <= _EXACT_PEOPLE)
    chances, left = np.empty(len(odds)), np.empty(len(odds))
    if not exact.all():
        chances[~exact], left[~exact] = _propagate(asked[~exact], people[~exact], odds[~exact])
    shapes = (heights * (_EXACT_PEOPLE + 1) + widths) * exact
    for shape in np.unique(shapes[exact]).tolist():
        height, width = divmod(shape, _EXACT_PEOPLE + 1)
        pairs = np.flatnonzero(shapes == shape)
        slots = np.unique(groups[pairs], return_inverse=True)[1]
        logs = np.full((width, height, slots.max() + 1), -np.inf)
        logs[columns[pairs], rows[pairs], slots] = np.log(odds[pairs])
        parts = np.array_split(logs, 1 + (logs[:, 0].size << height) // _EXACT_CELLS, axis=2)
        table = np.concatenate([_sum_assignments(part) for part in parts], axis=2)
        chances[pairs], left[pairs] = table[columns[pairs], rows[pairs], slots], table[-1, rows[pairs], slots]
    return chances, left


def _ranks(groups: np.ndarray, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each member's number within its group, and how many members that group has."""
    span = members.max() + 1
    keys, numbers = np.unique(groups * span + members, return_inverse=True)
    sizes = np.bincount(keys // span)
    return numbers - (np.cumsum(sizes) - sizes)[groups], sizes[groups]


def _sum_assignments(logs: np.ndarray) -> np.ndarray:
    """From log-odds by person, query and group to probabilities, with one more person who is nobody."""
    width, height, n_groups = logs.shape
    sets = np.arange(1 << height)
    lacking = [sets[sets >> query & 1 == 0] for query in range(height)]
    # before[p][s] sums the ways to give the people before p to exactly the set s of queries.
    before = [np.where(sets == 0, 0, -np.inf)[:, None].repeat(n_groups, axis=1)]
    for person in range(width):
        ways = before[-1].copy()
        for query, free in enumerate(lacking):
            taken = free | 1 << query
            ways[taken] = np.logaddexp(ways[taken], before[-1][free] + logs[person, query])
        before.append(ways)
    total, table = np.logaddexp.reduce(before[-1]), np.empty((width + 1, height, n_groups))
    table[-1] = [np.exp(before[-1][free] - total).sum(axis=0) for free in lacking]
    after = np.zeros((len(sets), n_groups))  # the ways to give the later people to queries outside a set
    for person in reversed(range(width)):
        ways = after.copy()
        for query, free in enumerate(lacking):
            given = logs[person, query] + after[free | 1 << query]
            table[person, query] = np.exp(before[person][free] + given - total).sum(axis=0)
            ways[free] = np.logaddexp(ways[free], given)
        after = ways
    return np.minimum(table, 1)


def _propagate(asked: np.ndarray, people: np.ndarray, odds: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """What `_share_out` gives, by belief propagation (Williams and Lau): exact where pairs form no loop."""
    asked, people = (np.unique(side, return_inverse=True)[1] for side in (asked, people))
    free = np.ones(len(odds))  # the chance that the other queries leave the person to this one
    for _ in range(_PASSES):
        claims = odds / (1 + _sum_of_others(odds * free, asked))
        free, earlier = 1 / (1 + _sum_of_others(claims, people)), free
        if np.allclose(free, earlier, rtol=1e-4, atol=0):
            break
    left = 1 / (1 + np.bincount(asked, odds * free))[asked]
    return _allow_for_swaps(odds * free * left, asked, people, odds), left


def _allow_for_swaps(
    chances: np.ndarray, asked: np.ndarray, people: np.ndarray, odds: np.ndarray
) -> np.ndarray:
    """Propagation grows too sure of one way to give two people to two queries. This corrects it."""
    held = np.flatnonzero(chances > 0.5)
    own, holder = np.full(asked.max() + 1, -1), np.full(people.max() + 1, -1)
    own[asked[held]], holder[people[held]] = held, held
    ours, theirs = own[asked], holder[people]
    pairs = np.flatnonzero((ours >= 0) & (theirs >= 0) & (ours != theirs))
    if not len(pairs):
        return chances
    ours, theirs = ours[pairs], theirs[pairs]
    gains = csr_array((odds[pairs] / odds[ours], (asked[pairs], asked[theirs])), (len(own),) * 2)
    swaps = gains[asked[theirs], asked[pairs]] * odds[pairs] / odds[ours]
    kept = 1 / (1 + np.bincount(asked[pairs], swaps, len(own)))
    chances = chances.copy()
    moved = np.maximum(chances[ours] - kept[asked[pairs]], 0) * swaps
    chances[pairs] += moved / np.maximum(np.bincount(asked[pairs], swaps)[asked[pairs]], 1e-300)
    chances[held] = np.minimum(chances[held], kept[asked[held]])
    return chances


def _is_first_greatest(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Flags one greatest value in each group."""
    n_groups = groups.max(initial=0) + 1
    greatest, first = np.zeros(n_groups), np.full(n_groups, len(values))
    np.maximum.at(greatest, groups, values)
    tops = np.flatnonzero(values == greatest[groups])
    np.minimum.at(first, groups[tops], tops)
    return first[groups] == np.arange(len(values))


def _greatest_other(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    top, table = _is_first_greatest(values, groups), np.zeros((2, groups.max() + 1))
    np.maximum.at(table, (top.astype(int), groups), values)
    return table[1 - top, groups]


def _sum_of_others(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """A value that dwarfs the others is never subtracted from their sum, which would lose them."""
    total = np.bincount(groups, values)[groups]
    large = values > 0.75 * total
    return np.where(large, np.bincount(groups, values * ~large)[groups], total - values)
