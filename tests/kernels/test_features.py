"""The features of a pair: equal to plain twins and to rapidfuzz, and symmetric in the two records."""

import math
import random
from itertools import product

import numpy as np
import pytest
from rapidfuzz.distance import OSA, JaroWinkler, Levenshtein, Prefix

from fastid.fields.names.letters import starting_counts, tables_of
from fastid_ext.compare import Outcome
from fastid_ext.score.features import PairDescriber, nickname_keys
from fastid_ext.score.rivals import rank_lists
from tests import reference
from tests.invented import KINDS, cluster, damaged, packed, people

LIKENESS, OVERLAP, GAP, COMMON, RARE = range(5)
LETTERS = tables_of(starting_counts())
FAMILIES = {b"robert": [b"bob", b"rob"], b"margaret": [b"peggy", b"meg"]}


def describe(kinds, a, b, *, parts=(-1, -1, -1), query_counts=None, counts=None, scale=1.0):
    comparisons, is_name = [KINDS[kind].comparison for kind in kinds], [kind == "name" for kind in kinds]
    describer = PairDescriber(comparisons, is_name, nickname_keys(FAMILIES), parts, LETTERS)
    rows, zeros = np.arange(len(a)), np.zeros((len(a), describer.n_counts), np.int64)
    held = [zeros if side is None else np.array(side, np.int64) for side in (query_counts, counts)]
    return describer.describe(packed(a, len(a[0])), rows, packed(b, len(b[0])), rows, *held, scale)[:3]


def differing_pairs(kind):
    """Each with its outcome and its measures."""
    for seed in range(6):
        values = {
            value.strip() if kind != "vector" else value for value in cluster(random.Random(seed), kind, 30)
        }
        pairs = [(a, b) for a, b in product(sorted(values - {b""}), repeat=2) if a != b]
        outcomes, measures, _ = describe([kind], [[a] for a, _ in pairs], [[b] for _, b in pairs])
        for (a, b), outcome, measured in zip(pairs, outcomes[:, 0], measures[:, 0].tolist(), strict=True):
            yield a, b, outcome, measured


def edits(a, b):
    return 1 if OSA.distance(a, b) == 1 else min(Levenshtein.distance(a, b), reference.TOP)


def unedited(a, b):
    return 1 - edits(a, b) / max(len(a), len(b)) if edits(a, b) < reference.TOP else 0


def close(found, expected):
    return all(math.isclose(x, y, rel_tol=1e-6, abs_tol=1e-6) for x, y in zip(found, expected, strict=True))


@pytest.mark.parametrize("kind", ["name", "text"])
def test_words_are_measured_as_rapidfuzz_measures_them(kind):
    for a, b, _, measured in differing_pairs(kind):
        likeness = JaroWinkler.similarity(min(a, b)[:64], max(a, b)[:64])
        overlap = measured[OVERLAP] if b" " in a + b else unedited(a, b)
        assert close(measured[:COMMON], [likeness, overlap, edits(a, b)]), (a, b)


def test_codes_equal_the_plain_twin():
    for a, b, outcome, measured in differing_pairs("code"):
        longest = max(len(a), len(b))
        assert close(measured[:COMMON], [unedited(a, b), Prefix.similarity(a, b) / longest, edits(a, b)])
        assert (outcome == Outcome.NEIGHBOURS_SWAPPED) == reference.neighbours_swapped(a, b)
        assert (outcome == Outcome.SLIP) == (Levenshtein.distance(a, b) == 1 < longest)


def test_dates_equal_the_plain_twin():
    for a, b, outcome, measured in differing_pairs("date"):
        known = [(x, y) for x, y in zip(a, b, strict=True) if ord("?") not in (x, y)]
        assert close([measured[LIKENESS]], [sum(x == y for x, y in known) / 8])
        assert (outcome == Outcome.PARTS_AGREE) == all(x == y for x, y in known)
        if len(known) == 8:
            assert measured[GAP] == abs(int(a[:4]) - int(b[:4]))
            assert (outcome == Outcome.DAY_MONTH_SWAPPED) == (a == b[:4] + b[6:] + b[4:6])


@pytest.mark.parametrize("kind", ["number", "vector"])
def test_quantities_equal_the_plain_twin(kind):
    for a, b, _, measured in differing_pairs(kind):
        if kind == "vector":
            gap = math.dist(reference.vector(a), reference.vector(b))
        else:
            gap = min(max(abs(int(a.split(b":")[0]) - int(b.split(b":")[0])), 1), 1e9)
        assert close(measured[:COMMON], [1 / (1 + gap), max(1 - gap / reference.TOP, 0), gap])


@pytest.mark.parametrize(
    ("kind", "a", "b", "outcome"),
    [
        ("name", "ann", "", "MISSING"),
        ("name", "ann", "ann", "SAME"),
        ("name", "martha", "marta", "SLIP"),
        ("name", "de la cruz", "delacruz", "SLIP"),
        ("name", "martha", "marhta", "NEIGHBOURS_SWAPPED"),
        ("name", "martha", "mertho", "TWO_SLIPS"),
        ("name", "margaret", "peggy", "NICKNAME"),
        ("text", "margaret", "peggy", "DIFFERENT"),
        ("name", "meg", "peggy", "SIBLING_NICKNAMES"),
        ("name", "m", "martha", "INITIAL"),
        ("name", "k", "martha", "OTHER_INITIAL"),
        ("name", "chris", "christabel", "SHORTENED"),
        ("name", "lopez", "garcia lopez", "WORDS_WITHIN"),
        ("name", "lopes", "garcia lopez", "WORDS_ALIKE"),
        ("text", "12 orchard rd", "98 orchard ave", "SHARED_WORD"),
        ("code", "5550123", "5559876", "SAME_START"),
        ("code", "5550123", "4155550123", "SHORTENED"),
        ("date", "19840307", "19840101", "START_OF_YEAR"),
        ("date", "19840307", "19850307", "YEAR_SLIP"),
        ("date", "19840307", "19610307", "SAME_BIRTHDAY"),
        ("date", "19840307", "19840329", "SAME_MONTH"),
        ("date", "19840307", "19841129", "SAME_YEAR"),
        ("date", "19840307", "19480307", "NEIGHBOURS_SWAPPED"),
        ("category", "3", "4", "CLOSE"),
        ("category", "m", "f", "DIFFERENT"),
        ("number", "3:3", "6:6", "NEAR"),
    ],
)
def test_outcomes_mean_what_they_are_called(kind, a, b, outcome):
    pair = [[a.encode()], [b.encode()]]
    assert describe([kind], pair, pair[::-1])[0].tolist() == [[Outcome[outcome]]] * 2
    assert outcome in ("MISSING", "SAME", "DIFFERENT") or Outcome[outcome] in KINDS[kind].outcomes


@pytest.mark.parametrize("kind", KINDS)
def test_a_comparison_gives_only_outcomes_that_its_kind_has_words_for(kind):
    found = {Outcome(outcome) for _, _, outcome, _ in differing_pairs(kind)} - {Outcome.DIFFERENT}
    assert found and found <= KINDS[kind].outcomes.keys()


def test_names_in_the_wrong_field_are_noticed():
    queries = [[b"okafor", b"robert"], [b"bob", b"okafor"], [b"okafor", b"lindqvist"]]
    outcomes, _, swapped = describe(["name", "name"], queries, [[b"robert", b"okafor"]] * 3, parts=(0, -1, 1))
    assert swapped[:2].tolist() == [1, 0]
    assert outcomes[:2].tolist() == [[Outcome.SAME] * 2, [Outcome.NICKNAME, Outcome.SAME]]
    assert describe(["name", "name"], queries[2:], [[b"robert", b"okafor"]])[0][0, 0] == Outcome.ELSEWHERE


def test_a_twin_has_another_given_name_whichever_record_has_the_names_swapped():
    sides = [[b"robert", b"okafor"], [b"okafor", b"jane"]]
    counts = [[40, 9], [1, 1]]
    outcomes, measures, swapped = describe(
        ["name", "name"], sides, sides[::-1], query_counts=counts, counts=counts[::-1], parts=(0, -1, 1)
    )
    assert swapped.all() and outcomes.tolist() == [[Outcome.DIFFERENT, Outcome.SAME]] * 2
    np.testing.assert_allclose(measures[:, 1, COMMON], np.log1p([9, 8]), rtol=1e-6)  # as a family name


def test_a_frequency_leaves_out_the_candidate_itself():
    a, b = [[b"ann"], [b"ann"], [b""]], [[b"ann"], [b"eve"], [b"eve"]]
    _, measures, _ = describe(["name"], a, b, query_counts=[[9], [9], [0]], counts=[[9], [4], [4]], scale=0.5)
    np.testing.assert_allclose(
        measures[:, 0, [COMMON, RARE]], np.log1p([[4, 4], [4.5, 1.5], [0, 0]]), rtol=1e-6
    )


@pytest.mark.parametrize("seed", range(8))
def test_features_are_finite_and_symmetric(seed):
    rng, kinds = random.Random(seed), ["name", "name", *KINDS]
    a = people(rng, kinds, 500, variety=40)
    for record in a[:100]:
        record[0] = b" ".join(
            rng.choices([b"robert", b"bob", b"meg", b"r", record[1]], k=rng.choice([1, 2, 14]))
        )
    b = [damaged(rng, kinds, rng.choice([record, rng.choice(a)]), 0.4) for record in a]
    outcomes, measures, _ = describe(kinds, a, b)
    back_outcomes, back_measures, _ = describe(kinds, b, a)
    assert np.array_equal(outcomes, back_outcomes) and np.array_equal(measures, back_measures)
    # The parts of a name are paired word by word, starting from the query's, which is not symmetric.
    _, of_parts, swapped = describe(kinds, a, b, parts=(0, -1, 1))
    assert 0 < swapped.sum() < len(a)
    for each in measures, of_parts:
        assert np.isfinite(each).all() and each[..., :GAP].min() >= 0 and each[..., :GAP].max() <= 1


def test_each_list_gets_its_first_best_candidate_and_the_sum_of_its_rivals():
    rng = np.random.default_rng(0)
    starts = np.cumsum([0, *rng.integers(0, 5, 100)])
    odds, winners, table = rng.integers(0, 4, starts[-1]) / 2, np.empty(100, np.int64), np.empty((3, 100))
    rank_lists(odds, starts, winners, table)
    for at, part in enumerate(np.split(odds, starts[1:-1])):
        best, second, *rest = [*sorted(part, reverse=True), 0, 0]
        assert winners[at] == (starts[at] + part.argmax() if len(part) else -1)
        assert table[:, at].tolist() == [best, second, second + sum(rest)]
