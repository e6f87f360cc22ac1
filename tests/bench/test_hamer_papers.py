"""Small, seeded versions of the Hamer & Dupont reproductions in bench/papers."""

import csv
from functools import partial
from random import Random
from types import SimpleNamespace

import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein

from bench.papers import hamer, hamer_tables, households
from bench.papers.__main__ import MORE_ERRORS, main
from bench.papers.__main__ import SMALL as SIZES
from bench.papers.profiles import CATEGORIES, COLUMNS, NUMBERS, STRINGS, Profiles
from bench.papers.tradeoff import Tradeoff
from fastid.search.metric import Limits
from fastid.search.prototypes import with_prototypes
from fastid_ext.text.records import Records
from tests.invented import write_sample

N_PEOPLE, N_MEMBERS, N_STRANGERS = 4000, 2000, 300

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    rng, folder = Random(0), tmp_path_factory.mktemp("profile15")

    def person():
        words = ["".join(rng.choices("abcde", k=rng.randint(3, 8))) for _ in STRINGS]
        return words + [str(rng.randint(1, 20)) for _ in NUMBERS] + rng.choices("xyz", k=len(CATEGORIES))

    def seen(row):
        return [other if rng.random() < 0.06 else own for own, other in zip(row, person(), strict=True)]

    people = [person() for _ in range(N_PEOPLE + N_STRANGERS)]
    asked = rng.sample([*range(N_MEMBERS), *range(N_PEOPLE, len(people))], N_MEMBERS + N_STRANGERS)
    taught = [(f"e{n}", row) for n in range(700) for row in [person()] * 3]
    tables = {
        "train": [["id", "entity", *COLUMNS], *([f"t{n}", e, *seen(p)] for n, (e, p) in enumerate(taught))],
        "registry": [["id", *COLUMNS], *([f"r{n}", *seen(people[n])] for n in range(N_PEOPLE))],
        "queries": [["id", *COLUMNS], *([f"q{n}", *seen(people[n])] for n in asked)],
        "truth": [["query_id", "registry_id"], *([f"q{n}", f"r{n}" * (n < N_PEOPLE)] for n in asked)],
    }
    for name, rows in tables.items():
        with open(folder / f"{name}.csv", "w", newline="") as file:
            csv.writer(file).writerows(rows)
    return folder


@pytest.fixture(scope="module")
def ran(folder, tmp_path_factory):
    """The one command, run once. It gives its folder, and the arguments and results of its steps."""
    out, calls = tmp_path_factory.mktemp("out"), []

    def recorded(step, *args):
        calls.append((args, step(*args)))
        return calls[-1][1]

    with pytest.MonkeyPatch.context() as patch:
        for name in ("measure", "search"):
            patch.setattr(hamer, name, partial(recorded, getattr(hamer, name)))
        main([str(out), "--only", "profile15", "treerank", "--profile15", str(folder), "--small"])
    ((profiles, _), results), (_, searched), ((noisier, _), heavy) = calls
    return SimpleNamespace(
        out=out, profiles=profiles, results=results, searched=searched, noisier=noisier, heavy=heavy
    )


@pytest.fixture
def profiles(ran):
    return ran.profiles


@pytest.fixture
def results(ran):
    return ran.results


def plain_distances(left, right):
    a, b = ([cell.decode().rstrip(":") for cell in row] for row in (left, right))
    return [
        Levenshtein.distance(x, y) if name in STRINGS else abs(int(x) - int(y)) if name in NUMBERS else x != y
        for name, x, y in zip(COLUMNS, a, b, strict=False)
    ]


def test_pairs_hold_the_raw_field_distances(profiles):
    assert profiles.members.column(-2) == profiles.stored.column(-2)[:N_MEMBERS]
    assert (len(profiles.stored), len(profiles.strangers)) == (N_PEOPLE, N_STRANGERS)
    expected = [plain_distances(profiles.members.row(n), profiles.stored.row(n)) for n in range(300)]
    assert (profiles.test_pairs(300)[:300] == np.minimum(expected, 14)).all()


def test_heavy_noise_is_in_every_record_and_makes_the_budget_bind_sooner(ran):
    for pairs in (Profiles.training_pairs, Profiles.test_pairs):
        usual, heavy = (
            (pairs(each, 300)[:300] > 0).sum(axis=1).mean() for each in (ran.profiles, ran.noisier)
        )
        assert 3 < heavy - usual < 2 * MORE_ERRORS
    usual, heavy = (
        each["k_d = 20"].tradeoff.plan(N_PEOPLE, SIZES.budget) for each in (ran.results, ran.heavy)
    )
    assert heavy.max_radius < usual.max_radius


@pytest.mark.parametrize("radius", [0.8, 1.2])
def test_the_predicted_pruning_is_the_engines_on_the_same_pairs(profiles, results, radius):
    metric, asked = results["k_d = 5"].metric, profiles.strangers.span(slice(50))
    # `_unfiltered` passes over as many stored records as there are queries.
    stored = Records.concatenate([asked, profiles.stored])
    shares = hamer._unfiltered(
        metric, profiles.segment, stored, asked, SIZES._replace(filtered=(50, N_PEOPLE))
    )
    filtered = hamer._retriever(metric, with_prototypes(profiles.segment, metric, 20), "prototypes")
    n_compared = filtered.search(asked, Limits(N_PEOPLE, radius, np.inf)).n_compared / 50
    assert n_compared > 21
    assert 20 + N_PEOPLE * np.interp(radius, hamer.RADII, shares[20]) == pytest.approx(n_compared)


def test_a_lower_k_d_prunes_better_and_learning_beats_the_identity(results):
    sharp, flat, identity = (results[name] for name in ("k_d = 20", "k_d = 1", "identity"))
    assert flat.different.std() > sharp.different.std()
    assert flat.pruning[20] < sharp.pruning[20] < sharp.pruning[5]
    assert sharp.tradeoff.plan(N_PEOPLE, 100).best_f1 > identity.tradeoff.plan(N_PEOPLE, 100).best_f1
    for each in results.values():
        assert np.mean(each.same > hamer.THETA) == pytest.approx(hamer.FRR_AT_THETA, abs=1e-3)


def test_rare_false_matches_are_counted_over_more_pairs(profiles, results):
    metric, asked = results["k_d = 5"].metric, profiles.members.span(slice(1900, 2000))
    query, row = np.divmod(np.arange(100 * N_PEOPLE), N_PEOPLE)
    distances = metric.kernel.distances(asked, query, profiles.stored, row)[row != query + 1900]
    edge = np.sort(distances)[200]
    rough = 0.01 * (edge < hamer.RADII)
    expected = np.searchsorted(np.sort(distances), hamer.RADII[rough == 0], "right") / len(row)
    counted = hamer._recounted(rough, metric, profiles.stored, asked, np.inf)
    assert expected[-1] > 0
    assert counted[rough == 0] == pytest.approx(expected)
    assert counted[rough > 0] == pytest.approx(expected[-1] + 0.01)


def test_the_real_search_equals_a_plain_one_and_bears_out_the_pairs(profiles, results, ran):
    searched = ran.searched
    metric, tradeoff = results[searched.name].metric, results[searched.name].tradeoff
    shown, n = searched.reach >= hamer.RADII, searched.populations[1]
    query, row = np.divmod(np.arange(SIZES.queries * n), n)
    members, strangers = (
        metric.kernel.distances(asked, query, profiles.stored, row).reshape(-1, n)
        for asked in (profiles.members, profiles.strangers)
    )
    accepted, fooled = (each.min(axis=1)[:, None] <= hamer.RADII[shown] for each in (members, strangers))
    wrong = members.argmin(axis=1) != np.arange(SIZES.queries)
    assert searched.frr[1, shown] == pytest.approx(1 - accepted.mean(axis=0))
    assert searched.far[1, shown] == pytest.approx(fooled.mean(axis=0))
    assert searched.fcr[1, shown] == pytest.approx((accepted & wrong[:, None]).mean(axis=0))

    # The formula takes all strangers to be alike, so it overshoots once false accepts are common.
    predicted = tradeoff.far(N_PEOPLE)
    assert searched.far[-1, predicted < 0.25].max() > 0.1
    assert searched.far[-1, predicted < 0.25] == pytest.approx(predicted[predicted < 0.25], abs=0.08)
    assert searched.n_compared == pytest.approx(SIZES.budget, rel=0.5)


def test_the_household_form_predicts_a_larger_registry_better(tmp_path):
    for people in (1200, 12_000):
        write_sample(tmp_path / str(people), people=people, queries=900, train=2000)
    clinic = households.measure([tmp_path / "12000", tmp_path / "1200"])
    assert clinic.populations.tolist() == [1200, 12_000]
    household, paper = (
        np.abs(form - clinic.far)[1] for form in (clinic.household_form(), clinic.paper_form())
    )
    assert household.mean() < paper.mean() / 2
    assert (clinic.recalls[:, -1] > 0.97).all()
    assert f"| 12,000 | {clinic.recalls[1, 0]:.4f} |" in hamer_tables.clinic(clinic)


def test_one_command_writes_the_parts_asked_for(ran):
    pictures = {f"hamer_{n}.png" for n in range(1, 5)} | {"rates_profile15.png"}
    assert {path.name for path in ran.out.iterdir()} == pictures | {"profile15.md", "treerank_tables.md"}
    assert "A real search of 4,000 records" in (ran.out / "profile15.md").read_text(encoding="utf-8")


def test_lacking_data_is_named_before_any_work(folder, profiles, tmp_path, capsys):
    for options, message in (
        ([], "needs --profile15"),
        (["--only", "profile15", "--profile15", str(tmp_path)], "There is no file"),
        (["--only", "clinic", "--clinic", str(folder)], "two folders or more"),
    ):
        with pytest.raises(SystemExit):
            main([str(tmp_path / "out"), *options])
        assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()
    with pytest.raises(SystemExit, match="2,100 pairs of one person, and 250,000 are needed"):
        profiles.training_pairs(250_000)


def test_a_plan_is_the_best_threshold_that_can_be_afforded():
    radii = np.linspace(0, 2, 81)
    frr, matches, unfiltered = np.exp(-4 * radii**2), 1e-9 * np.exp(6 * radii), (radii / 2) ** 6
    tradeoff = Tradeoff(radii, frr, matches, unfiltered, 50)
    for n in (100, 10_000, 1_000_000):
        f1 = [2 / (1 / (1 - r + 1e-300) + (1 - p) ** -n) for r, p in zip(frr, matches, strict=True)]
        last = max(i for i in range(81) if 50 + n * unfiltered[i] <= 500)
        expected = radii[np.argmax(f1)], max(f1), radii[last], max(f1[: last + 1])
        assert tradeoff.plan(n, 500) == pytest.approx(expected)
    assert np.isnan(tradeoff.plan(100, 49).max_radius)
    assert tradeoff.plan(100, 49).effective_f1 == 0
