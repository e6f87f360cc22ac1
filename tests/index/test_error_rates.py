"""The stated rates hold for any subset of the fields, or there is a warning that says why not."""

import random
from pathlib import Path

import numpy as np
import pytest
from scipy.stats import binomtest

import fastid
from fastid.evaluation import evaluate
from fastid.model.calibration import ErrorRates
from fastid.sample import make_sample

OLD_MODEL = Path(__file__).parents[1] / "fixtures" / "index1_model1" / "tiny.model"
SUBSETS = [["first_name", "last_name"], ["last_name", "birth_date"], ["first_name", "last_name", "postcode"]]


def heard(action, kind="warning"):
    events = []
    with fastid.listen(events.append):
        result = action()
    return result, [event.text for event in events if event.kind == kind]


def measured(index, sample, fields, **options):
    results, _ = heard(lambda: index.match(sample["queries"].select(["id", *fields]), **options))
    return evaluate(results, sample["truth"]).figures()


@pytest.fixture(scope="module")
def crowd(model):
    """An index and a thousand strangers. Among the sample's 133, one or two by luck would break a cap."""
    tables = make_sample(queries=3000, train=0)
    return fastid.Index.build(tables["registry"], model=model), tables


@pytest.mark.parametrize("fields", SUBSETS, ids="-".join)
def test_a_subset_of_the_fields_is_served_capped_and_foretold(index, sample, crowd, fields):
    stated, _ = heard(lambda: index.error_rates(queries=sample["queries"].select(fields)))
    real = measured(index, sample, fields)
    assert real["f1"] > 0.8 and stated.frr > 2 * index.error_rates().frr
    assert stated.frr == pytest.approx(real["frr"], abs=0.075)  # three standard errors of 267 members
    assert stated.far == pytest.approx(real["far"], abs=0.06)
    assert measured(*crowd, fields, max_far=0.01)["far"] <= 0.01 < measured(*crowd, fields)["far"]


def test_a_query_too_weak_for_the_cap_is_refused_even_by_its_perfect_copy(index, sample):
    """Twins share a surname and a birth date, and they are far more than one stranger in a thousand."""
    copies = sample["registry"].select(["last_name", "birth_date"]).slice(0, 300)
    found = [index.match(copies, max_far=cap)["status"].to_pylist().count("match") for cap in (0.1, 0.001)]
    assert found[0] > 200 and found[1] < 10


def test_a_sparse_query_has_one_answer_alone_in_a_batch_and_on_every_engine(index, sample):
    rng = random.Random(0)
    queries = [{k: v for k, v in q.items() if rng.random() < 0.4} for q in sample["queries"][:80].to_pylist()]
    queries = [dict.fromkeys(index.model.fields) | query | {"id": str(n)} for n, query in enumerate(queries)]
    rows = index.match(queries, max_far=0.01)
    assert rows == index.match(queries, max_far=0.01, engine="exhaustive")
    pairs = index.candidate_pairs(queries).to_pylist()
    for query, row in zip(queries, rows.to_pylist(), strict=True):
        match = index.identify(query, max_far=0.01)
        assert (match.id, match.probability) == (row["registry_id"], row["probability"])
        assert {c.id for c in match.candidates} == {
            p["registry_id"] for p in pairs if p["query_id"] == query["id"]
        }


def test_a_lone_identifier_finds_its_person_and_an_amount_is_left_out(sample, tmp_path):
    rng = random.Random(0)

    def extended(table, key):
        return [
            row
            | {
                "ssn": f"{random.Random(row[key]).randrange(10**9):09}",
                "amount": f"{rng.uniform(1, 900):.2f}",
            }
            for row in table.to_pylist()
        ]

    registry, train = extended(sample["registry"], "id"), extended(sample["train"], "entity")
    index, notices = heard(
        lambda: fastid.Index.build(registry, train=train, path=tmp_path / "i", trees=4), "notice"
    )
    assert "amount" not in index.model.fields and any("Not using 'amount'" in text for text in notices)
    index.check()
    assert [index.identify({"ssn": row["ssn"]}).id for row in registry[:30]] == [
        row["id"] for row in registry[:30]
    ]
    assert index.identify({"sex": "F"}).status == "unknown"
    # The labels never get this number wrong.
    slipped = [row | {"ssn": row["ssn"][:-1] + str((int(row["ssn"][-1]) + 5) % 10)} for row in registry[:30]]
    assert index.match(slipped)["status"].to_pylist().count("match") > 24


def test_the_three_ways_to_set_the_threshold(index, sample):
    def accepted(**options):
        rows = index.match(sample["queries"], **options).to_pylist()
        return [row["probability"] for row in rows if row["registry_id"]]

    assert min(accepted(threshold=0.999)) >= 0.999 and len(accepted(threshold=0.999)) < len(accepted())
    assert min(accepted(stranger_share=0.99)) >= 0.5
    assert len(accepted(min_precision=0.9995)) < len(accepted(min_precision=0.9))
    with pytest.raises(fastid.InputError, match="Pass one of them"):
        index.error_rates(threshold=0.9, max_far=0.01)


def test_no_rate_is_zero(index):
    assert min(index.error_rates(threshold=0.999999)) > 0


@pytest.mark.parametrize(("errors", "size"), [(1, 40), (30, 1000), (39, 40)])
def test_the_intervals_are_wilsons(errors, size):
    stated = ErrorRates.of(0.5, [errors / size, errors / (2 * size), errors / size], size, 2 * size)
    for name, n in (("frr", size), ("far", 2 * size), ("fcr", size)):
        expected = binomtest(errors, n).proportion_ci(method="wilson")
        assert stated.intervals[name] == pytest.approx(tuple(expected), abs=1e-4)


def test_all_is_quiet_on_the_people_learned_from(index, sample):
    assert heard(lambda: index.match(sample["queries"]))[1] == []


def test_another_population_is_warned_of_once(sample, model):
    names = ["Tran", "Pham", "Hoang"]
    few = [row | {"last_name": names[n % 3]} for n, row in enumerate(sample["registry"].to_pylist())]
    index, warnings = heard(lambda: fastid.Index.build(few, model=model))
    assert len(warnings) == 1 and "'last_name' far more often the same" in warnings[0]
    assert heard(lambda: index.identify(few[0]))[1] == []


def test_an_index_that_outgrows_its_model_says_so(sample):
    index, _ = heard(lambda: fastid.Index.build(sample["registry"][:20], trees=0))
    assert "outgrown" in heard(lambda: index.add(sample["registry"][20:]))[1][0]


def test_many_ambiguous_answers_are_put_down_to_their_cause(sample, model, index):
    rows = sample["registry"].to_pylist()
    rows += [row | {"id": "again" + row["id"]} for row in rows[::4]]
    twice = fastid.Index.build([row | {"entity": row["id"]} for row in rows], model=model)
    assert "fastid resolve" in heard(lambda: twice.match(sample["queries"]))[1][0]
    sparse = sample["queries"].select(["last_name", "street", "postcode"])
    (warning,) = heard(lambda: index.match(sparse))[1]
    assert "'first_name'" in warning and "resolve" not in warning


def test_values_that_the_registry_writes_differently_are_warned_of(index, sample):
    rows = sample["queries"].select(["first_name", "last_name"]).to_pylist()
    reversed_ = [{key: (cell or "")[::-1] for key, cell in row.items()} for row in rows]
    assert "cannot be trusted" in heard(lambda: index.match(reversed_))[1][0]


def test_a_model_of_names_alone_without_labels_warns_wherever_it_is_used(sample, tmp_path):
    registry = sample["registry"].select(["first_name", "last_name"]).slice(0, 300)
    index, warnings = heard(lambda: fastid.Index.build(registry, queries=registry.slice(0, 50), trees=2))
    assert "cannot be trusted" in warnings[-1]
    index.model.save(tmp_path / "model")
    assert warnings[-1] in heard(fastid.Index.build(registry, model=tmp_path / "model").error_rates)[1]


def test_an_old_model_warns_of_a_sparse_query_once(sample):
    index, _ = heard(lambda: fastid.Index.build(sample["registry"][:100], model=OLD_MODEL))
    full = next(row for row in sample["registry"].to_pylist() if all(row.values()))
    assert heard(lambda: index.identify(full))[1] == []
    _, warnings = heard(lambda: [index.identify({"last_name": name}) for name in ("Quarrel", "Belton")])
    assert len(warnings) == 1 and "older fastid" in warnings[0]


def test_input_that_is_dropped_is_named(sample, model):
    index = fastid.Index.build(sample["registry"], model=model)
    name = {"first_name": "Ines", "last_name": "Quarrel"}
    for extra in ({"xq7": "1990-04-17"}, {"birth_date": "ask her son"}):
        match, warnings = heard(lambda: index.identify(name | extra))  # noqa: B023
        assert match.unused == tuple(extra) and repr(*extra) in warnings[0] and "Not used" in match.explain()
    assert index.identify(name).unused == ()


def test_the_review_file_and_the_report_come_from_python(index, sample, tmp_path):
    results = index.match(sample["queries"], review=tmp_path / "r.csv", report=tmp_path / "r.html")
    assert results == index.match(sample["queries"])
    assert (tmp_path / "r.csv").read_text("utf-8-sig").startswith("query_id,candidate_id,same")
    assert f"{np.isin(results['status'].to_pylist(), 'match').sum():,}" in (tmp_path / "r.html").read_text(
        "utf-8"
    )
