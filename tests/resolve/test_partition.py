"""The partition and its confidence, beside slow twins, on made-up scores."""

from itertools import combinations

import numpy as np
import pytest

from fastid.resolve import partition as partitioning
from fastid.resolve.confidence import confidence
from fastid.resolve.constraints import Bounds, Constraints
from fastid.resolve.groups import NO_LINKS, joined
from fastid.resolve.partition import BEST_SHARE, MOST_LOG_ODDS, REPRESENTATIVES, partition
from fastid.resolve.scoring import CachedScores

LEAST_LINK = -4


def only(n_rows, apart=NO_LINKS, bounds=()):
    return Constraints(Bounds.of(bounds, n_rows), apart)


def merge(clusters, links, scores, constraints=None, least=0):
    return partition(clusters, links, scores, constraints or only(len(clusters)), least)


def scores_of(matrix):
    return lambda left, right: matrix[left, right]


def every_pair(n_rows):
    return np.triu_indices(n_rows, 1)


def random_scores(seed, n_rows=30):
    rng = np.random.default_rng(seed)
    people = rng.integers(n_rows // 3, size=n_rows)
    noise = np.triu(rng.normal(0, 4, (n_rows, n_rows)))
    return np.where(people[:, None] == people, 5.0, -8.0) + noise + noise.T


def pooled(matrix, ours, theirs):
    values = np.clip(matrix[np.ix_(ours, theirs)], -MOST_LOG_ODDS, MOST_LOG_ODDS)
    return (1 - BEST_SHARE) * values.mean() + BEST_SHARE * values.max()


def groups_of(clusters):
    return [np.flatnonzero(clusters == name).tolist() for name in np.unique(clusters)]


def slow_merge(matrix, least):
    """In each round, every two clusters that are each other's best are merged."""
    groups = [[row] for row in range(len(matrix))]
    while True:
        likely = [(pooled(matrix, a, b), a, b) for a, b in combinations(groups, 2)]
        likely = sorted((entry for entry in likely if entry[0] > least), key=lambda entry: -entry[0])
        if not likely:
            return groups
        seen = []
        for _, a, b in likely:
            if a not in seen and b not in seen:
                groups = sorted([sorted(a + b), *(group for group in groups if group not in (a, b))])
            seen += [a, b]


@pytest.mark.parametrize("seed", range(8))
def test_merging_and_confidence_equal_their_slow_twins(seed, monkeypatch):
    monkeypatch.setattr(partitioning, "_PAIRS_AT_ONCE", 7)
    matrix = random_scores(seed)
    links, scores = every_pair(len(matrix)), CachedScores(scores_of(matrix), 1)
    clusters = merge(np.arange(len(matrix)), links, scores, least=seed % 3)
    groups = slow_merge(matrix, seed % 3)
    assert groups_of(clusters) == groups

    near = scores(*links) >= LEAST_LINK
    found = confidence(clusters, (links[0][near], links[1][near]), scores, only(len(matrix)))
    for own in groups:
        for row in own:
            mates = [other for other in own if other != row]
            rivals = [g for g in groups if g != own and matrix[row, g].max() >= LEAST_LINK]
            odds = [np.exp(pooled(matrix, [row], mates))] if mates else []
            for rival in rivals:  # only as far as it is not the same person
                apart = 1 / (1 + np.exp(pooled(matrix, own, rival))) if mates else 1
                odds.append(apart * np.exp(pooled(matrix, [row], rival)))
            assert found[row] == pytest.approx((odds[0] if mates else 1) / (1 + sum(odds)))


@pytest.mark.parametrize("seed", range(4))
def test_a_component_solved_alone_equals_its_part_of_the_whole(seed):
    matrix, rows = random_scores(seed, 60), np.arange(60)
    links = np.nonzero(np.triu(matrix, 1) > 6)
    whole, components = merge(rows, links, scores_of(matrix)), groups_of(joined(rows, links))
    assert len(components) > 3
    for part in map(np.array, components):
        within = matrix[np.ix_(part, part)]
        alone = merge(np.arange(len(part)), np.nonzero(np.triu(within, 1) > 6), scores_of(within))
        assert part[alone].tolist() == whole[part].tolist()


def test_a_chain_of_weak_links_does_not_fuse_its_ends():
    matrix = np.full((9, 9), -10.0)
    for row in range(8):
        matrix[row, row + 1] = matrix[row + 1, row] = 2.0
    assert max(map(len, groups_of(merge(np.arange(9), every_pair(9), scores_of(matrix))))) == 2


def test_a_record_that_fits_two_people_joins_one_and_says_so():
    people = np.array([0, 0, 0, 1, 1, 1, 2])
    matrix = np.where(people[:, None] == people, 12.0, -9.0)
    matrix[6], matrix[:, 6] = 8.0, 8.0
    clusters = merge(np.arange(7), every_pair(7), scores_of(matrix))
    assert groups_of(clusters) == [[0, 1, 2, 6], [3, 4, 5]]
    assert confidence(clusters, every_pair(7), scores_of(matrix), only(7))[6] == pytest.approx(0.55, abs=0.01)


@pytest.mark.parametrize("n_rows", [3, 3 * REPRESENTATIVES])
def test_records_marked_apart_never_meet(n_rows):
    apart = np.array([n_rows - 2]), np.array([n_rows - 1])
    clusters = merge(
        np.arange(n_rows), every_pair(n_rows), scores_of(np.full((n_rows,) * 2, 9.0)), only(n_rows, apart)
    )
    assert len(set(clusters)) == 2 and clusters[-1] != clusters[-2]


@pytest.mark.parametrize("seed", range(6))
def test_bounds_are_never_crossed_and_broken_ones_are_found(seed):
    rng, n_rows = np.random.default_rng(seed), 3 * REPRESENTATIVES
    floors, ceilings = (
        np.where(rng.random(n_rows) < 0.2, rng.random(n_rows), end) for end in (-np.inf, np.inf)
    )
    bounds = Bounds.of([(floors, ceilings)], n_rows)
    crossed = (floors[:, None] > ceilings) & ~np.eye(n_rows, dtype=bool)
    alike = scores_of(9 + rng.random((n_rows, n_rows)))
    merged = merge(np.arange(n_rows), every_pair(n_rows), alike, Constraints(bounds))
    assert not (crossed & (merged[:, None] == merged)).any() and len(set(merged)) < REPRESENTATIVES
    chance = joined(np.arange(n_rows), tuple(rng.integers(n_rows, size=(2, n_rows // 2))))
    assert bounds.broken(chance)[:, 0].tolist() == (crossed & (chance[:, None] == chance)).any(1).tolist()


def test_a_huge_cluster_costs_a_bounded_number_of_pairs_a_record():
    n_rows, asked = 5000, []

    def scores(left, right):
        asked.append(len(left))
        return np.full(len(left), 9.0)

    star = np.zeros(n_rows - 1, np.int64), np.arange(1, n_rows)
    assert not merge(np.arange(n_rows), star, scores).any()
    assert sum(asked) < n_rows * REPRESENTATIVES**2
