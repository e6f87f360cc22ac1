"""The time budget: it is kept, and what it costs is told."""

from dataclasses import replace

import numpy as np
import pytest

from fastid.errors import InputError
from fastid.events import listen
from fastid.index.batch import Matcher
from fastid.model import pack_model, unpack_model
from fastid.search.budget import K_DS, Tradeoff, choose_metric, max_radius, within_budget
from fastid.search.metric import Limits, Metric
from fastid.store.registry import Registry
from fastid.training.noise import damage, guess_outcomes
from fastid.training.pairs import LabelledPairs


@pytest.fixture(scope="module")
def state(index):
    return index._now()


def cost(registry, limits, engine):
    """On other records than the budget's own probes."""
    probes = registry.sample(150, np.random.default_rng(5))
    return registry.ready_for(engine).search(probes, limits, engine, hide_self=True).n_compared / len(probes)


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


@pytest.mark.parametrize("engine", ["auto", "prototypes"])
def test_the_radius_keeps_within_the_budget_and_uses_it(state, engine):
    wide = Limits(32, 3 * state.learned.limits.radius, np.inf)
    budget = cost(state.registry, wide, engine) / 2
    radius = max_radius(state.registry, wide, budget, engine)
    assert cost(state.registry, wide._replace(radius=radius), engine) < 1.2 * budget
    assert cost(state.registry, wide._replace(radius=1.4 * radius), engine) > budget


def test_an_ample_budget_changes_nothing_and_says_nothing(state):
    events = []
    with listen(events.append):
        for budget in (None, 1e9, np.inf):
            assert within_budget(state.learned, state.registry, budget) is state.learned
    assert not events


def test_a_tight_budget_warns_and_its_error_rates_come_true(state, sample):
    limits, events = state.learned.limits, []
    budget = cost(state.registry, limits._replace(radius=0.3 * limits.radius), "prototypes")
    with listen(events.append):
        learned = within_budget(state.learned, state.registry, budget, "prototypes")
        assert within_budget(state.learned, state.registry, budget, "prototypes") is learned
    narrow = replace(state, learned=learned)
    expected = narrow.judge().rates
    assert [event.kind for event in events] == ["warning"] * 2
    assert (
        f"miss {expected.frr:.2%} of the members instead of {state.judge().rates.frr:.2%}" in events[0].text
    )
    assert learned.calibration.recall < state.learned.calibration.recall
    assert unpack_model(pack_model(learned), "it").limits == learned.limits

    answers = next(Matcher(narrow, narrow.judge()).run(sample["queries"], {})).to_pydict()
    truth = {row["query_id"]: row["registry_id"] for row in sample["truth"].to_pylist()}
    pairs = zip(answers["query_id"], answers["registry_id"], strict=True)
    missed = np.mean([answer != truth[query] for query, answer in pairs if truth[query]])
    assert expected.frr > state.judge().rates.frr + 0.08
    assert 0.6 * expected.frr < missed < 1.2 * expected.frr


def test_a_budget_that_cannot_be_kept_is_refused(state):
    for engine in ("exhaustive", "prototypes"):
        with pytest.raises(InputError, match=r"too small.*'auto'"):
            within_budget(state.learned, state.registry, 5, engine)
    for budget in (0, -1, np.nan, "7", True):
        with pytest.raises(InputError, match="1 or more"):
            within_budget(state.learned, state.registry, budget)
    assert within_budget(state.learned, Registry(state.learned.metric, []), 1) is state.learned


def test_training_takes_the_metric_that_does_best_within_the_budget(state):
    rng, good = np.random.default_rng(0), state.learned.metric
    own = state.registry.sample(200, rng)
    trial = LabelledPairs.of(damage(own, good.fields, guess_outcomes(good.fields, len(own), rng), 0), own)
    lone = np.diag([float(field.name == "city") for field in good.fields])  # It cannot tell people apart.
    poor, asked, events = Metric(good.fields, good.tables, lone), [], []

    def fit(k_d):
        asked.append(k_d)
        return good if k_d == 2.5 else poor

    def choose(budget):
        return choose_metric(fit, lambda _: state.learned.limits, state.registry, trial, budget, 1)

    assert choose(None) is choose(1e9) is poor
    assert asked == [K_DS[0]] * 2
    with listen(events.append):
        assert choose(8) is good
    assert "k_d = 2.5 does best" in events[-1].text
