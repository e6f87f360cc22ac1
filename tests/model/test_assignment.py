"""One-to-one assignment, against a list of every assignment there is."""

import itertools
import math

import numpy as np
import pytest

from fastid.model import assignment
from fastid.model.assignment import assign
from fastid.model.rivals import AMBIGUOUS, MATCH, UNKNOWN, Policy, hold_contest


def run(lists, threshold=0.6):
    """Each list maps people to odds. Gives each query's person, probability and status."""
    starts = np.cumsum([0, *map(len, lists)])
    people = np.array([person for odds in lists for person in odds], np.int64)
    odds = np.array([value for odds in lists for value in odds.values()], float)
    winners, probabilities, statuses = assign(starts, people, odds, Policy(threshold, 1.25))
    return [None if at < 0 else int(people[at]) for at in winners], probabilities, statuses.tolist()


def every_assignment(lists):
    for choice in itertools.product(*([None, *odds] for odds in lists)):
        given = [person for person in choice if person is not None]
        if len(set(given)) == len(given):
            yield choice, math.prod(odds.get(person, 1) for odds, person in zip(lists, choice, strict=True))


def random_lists(rng, n_queries, n_people, spread):
    return [
        {int(p): math.exp(rng.normal(2, spread)) for p in rng.permutation(n_people)[: rng.integers(4)]}
        for _ in range(n_queries)
    ]


@pytest.mark.parametrize("spread", [0.5, 4, 25])
def test_the_assignment_and_its_probabilities_are_those_of_brute_force(spread):
    rng = np.random.default_rng(0)
    for _ in range(60):
        lists = random_lists(rng, rng.integers(1, 7), rng.integers(1, 7), spread)
        people, probabilities, statuses = run(lists, rng.uniform(0, 1))
        ways = dict(every_assignment(lists))
        for query, person in enumerate(people):
            share = sum(w for way, w in ways.items() if way[query] == person) / sum(ways.values())
            assert probabilities[query] == pytest.approx(share * bool(lists[query]), abs=1e-5)
        likeliest = [way for way, weight in ways.items() if weight > 0.99 * max(ways.values())]
        assert any(all(p in (None, ours) for p, ours in zip(way, people, strict=True)) for way in likeliest)
        matched = [person for person, status in zip(people, statuses, strict=True) if status == MATCH]
        assert len(set(matched)) == len(matched)


def test_without_competition_the_answers_are_the_usual_ones():
    rng = np.random.default_rng(1)
    starts = np.cumsum([0, *rng.integers(4, size=500)])
    odds = np.exp(rng.normal(0, 3, starts[-1]))
    usual, contest = hold_contest(odds, starts)
    for threshold in (0.2, 0.5, 0.9):
        winners, probabilities, statuses = assign(starts, np.arange(len(odds)), odds, Policy(threshold, 1.25))
        assert winners.tolist() == usual.tolist()
        assert probabilities == pytest.approx(contest.probability())
        expected = contest.statuses(Policy(threshold, 1.25), contest.best, contest.probability())
        assert statuses.tolist() == expected.tolist()


@pytest.mark.parametrize("n_queries", [2, 3, 5000])
def test_queries_that_fit_one_person_alike_are_ambiguous(n_queries):
    _, probabilities, statuses = run([{7: 1e30}] * n_queries, threshold=0.3)
    assert statuses == [AMBIGUOUS] * n_queries
    assert probabilities == pytest.approx(1 / n_queries)


def test_a_query_that_loses_its_best_candidate_gets_its_second_or_nobody():
    people, probabilities, statuses = run([{1: 1e9}, {1: 1e5, 2: 1e3}, {1: 1e4}, {}])
    assert (people, statuses) == ([1, 2, 1, None], [MATCH, MATCH, UNKNOWN, UNKNOWN])
    assert probabilities[1] > 0.99 > 0.01 > probabilities[2]


@pytest.mark.parametrize("exact_queries", [6, 0])
def test_twins_whose_queries_could_be_swapped_are_ambiguous(monkeypatch, exact_queries):
    monkeypatch.setattr(assignment, "_EXACT_QUERIES", exact_queries)
    people, probabilities, statuses = run([{1: 1e6, 2: 8e5}, {1: 8e5, 2: 1e6}], threshold=0.7)
    assert (people, statuses) == ([1, 2], [AMBIGUOUS] * 2)
    assert probabilities == pytest.approx(1 / 1.64, abs=0.01)


def test_propagation_is_exact_along_a_chain(monkeypatch):
    rng = np.random.default_rng(2)
    lists = [{n: math.exp(rng.normal(3, 3)), n + 1: math.exp(rng.normal(3, 3))} for n in range(6)]
    exact = run(lists)[1]
    monkeypatch.setattr(assignment, "_EXACT_QUERIES", 0)
    assert run(lists)[1] == pytest.approx(exact, abs=1e-3)


def test_groups_that_do_not_compete_get_the_answers_they_would_get_alone(monkeypatch):
    monkeypatch.setattr(assignment, "_SOLVED_AT_ONCE", 20)
    monkeypatch.setattr(assignment, "_EXACT_CELLS", 200)
    rng = np.random.default_rng(3)
    groups = [
        [{10 * n + p: value for p, value in odds.items()} for odds in random_lists(rng, 4, 4, 4)]
        for n in range(50)
    ]
    together = run([odds for group in groups for odds in group])
    for ours, theirs in zip(together, zip(*map(run, groups), strict=True), strict=True):
        assert list(ours) == pytest.approx([value for part in theirs for value in part])


def test_no_queries_and_no_candidates():
    assert run([])[0] == []
    assert run([{}, {}])[::2] == ([None, None], [UNKNOWN, UNKNOWN])
