"""The time budget: it is kept, and what it costs is told."""

from dataclasses import replace

import numpy as np
import pytest

from fastid.errors import InputError
from fastid.events import listen
from fastid.fields.noise import damage
from fastid.index.batch import Matcher
from fastid.index.loading import unpack_model
from fastid.index.searching import judge_for, searcher_for
from fastid.model.modelfile import pack_model
from fastid.search.budget import max_radius
from fastid.search.metric import Limits, Metric
from fastid.search.prototypes import retriever_for
from fastid.store.registry import Registry
from fastid.tables.source import Input
from fastid.training.budget import K_DS, choose_metric, within_budget
from fastid.training.pairs import LabelledPairs


def retriever_of(snapshot, engine):
    return retriever_for(snapshot.learned.metric, snapshot.registry, engine)


def cost(snapshot, limits, engine):
    """On other records than the budget's own probes."""
    probes = snapshot.registry.sample(150, np.random.default_rng(5))
    return retriever_of(snapshot, engine).search(probes, limits, hide_self=True).n_compared / len(probes)


@pytest.mark.parametrize("engine", ["auto", "prototypes"])
def test_the_radius_keeps_within_the_budget_and_uses_it(snapshot, engine):
    wide = Limits(32, 3 * snapshot.learned.limits.radius, np.inf)
    budget = cost(snapshot, wide, engine) / 2
    radius = max_radius(retriever_of(snapshot, engine), wide, budget)
    assert cost(snapshot, wide._replace(radius=radius), engine) < 1.2 * budget
    assert cost(snapshot, wide._replace(radius=1.4 * radius), engine) > budget


def test_an_ample_budget_changes_nothing_and_says_nothing(snapshot):
    events = []
    with listen(events.append):
        for budget in (None, 1e9, np.inf):
            assert within_budget(snapshot.learned, snapshot.registry, budget) is snapshot.learned
    assert not events


def test_a_tight_budget_warns_and_its_error_rates_come_true(snapshot, sample):
    limits, events = snapshot.learned.limits, []
    budget = cost(snapshot, limits._replace(radius=0.3 * limits.radius), "prototypes")
    with listen(events.append):
        learned = within_budget(snapshot.learned, snapshot.registry, budget, "prototypes")
        assert within_budget(snapshot.learned, snapshot.registry, budget, "prototypes") is learned
    narrow = replace(snapshot, learned=learned)
    expected = judge_for(narrow).rates
    assert [event.kind for event in events] == ["warning"] * 2
    assert (
        f"miss {expected.frr:.2%} of the members instead of {judge_for(snapshot).rates.frr:.2%}"
        in events[0].text
    )
    assert learned.calibration.recall < snapshot.learned.calibration.recall
    assert unpack_model(pack_model(learned), "it").limits == learned.limits

    answers = next(Matcher(narrow, searcher_for(narrow)).run(Input(sample["queries"], {}))).to_pydict()
    truth = {row["query_id"]: row["registry_id"] for row in sample["truth"].to_pylist()}
    pairs = zip(answers["query_id"], answers["registry_id"], strict=True)
    missed = np.mean([answer != truth[query] for query, answer in pairs if truth[query]])
    assert expected.frr > judge_for(snapshot).rates.frr + 0.08
    assert 0.6 * expected.frr < missed < 1.2 * expected.frr


def test_a_budget_that_cannot_be_kept_is_refused(snapshot):
    for engine in ("exhaustive", "prototypes"):
        with pytest.raises(InputError, match=r"too small.*'auto'"):
            within_budget(snapshot.learned, snapshot.registry, 5, engine)
    for budget in (0, -1, np.nan, "7", True):
        with pytest.raises(InputError, match="1 or more"):
            within_budget(snapshot.learned, snapshot.registry, budget)
    assert within_budget(snapshot.learned, Registry(snapshot.learned.fields, []), 1) is snapshot.learned


def test_training_takes_the_metric_that_does_best_within_the_budget(snapshot):
    rng, good = np.random.default_rng(0), snapshot.learned.metric
    own = snapshot.registry.sample(200, rng)
    pairs = LabelledPairs.of(damage(own, good.fields, rng), own)
    lone = np.diag([float(field.name == "city") for field in good.fields])  # It cannot tell people apart.
    poor, asked, events = Metric(good.fields, good.tables, lone), [], []

    def fit(k_d):
        asked.append(k_d)
        return good if k_d == 2.5 else poor

    def choose(budget):
        return choose_metric(fit, lambda _: snapshot.learned.limits, snapshot.registry, pairs, budget, 1)

    assert choose(None) is choose(1e9) is poor
    assert asked == [K_DS[0]] * 2
    with listen(events.append):
        assert choose(8) is good
    assert "k_d = 2.5 does best" in events[-1].text
