"""The figures of `fastid evaluate` equal their definitions, and the review file picks the doubtful rows."""

from collections import Counter

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import fastid
from fastid import InputError
from fastid.evaluation import MEANINGS, evaluate
from fastid.index.review import NEAR, Review

people = st.sampled_from(["", "a", "b"])
chances = st.sampled_from([0.0, 0.1, 0.35, 0.5, 0.99, 1.0]) | st.floats(0, 1)
# The truth, the candidate, whether it was accepted, and its probability
rows = st.lists(st.tuples(people, people, st.booleans(), chances), max_size=25)


def tables(cases):
    results = {
        "query_id": [f"q{at}" for at in range(len(cases))],
        "registry_id": [candidate if accepted else "" for _, candidate, accepted, _ in cases],
        "candidate_id": [case[1] or None for case in cases],
        "probability": [repr(case[3]) for case in cases],
    }
    truth = {"query_id": results["query_id"][::-1], "registry_id": [case[0] for case in cases][::-1]}
    return pa.table(results), pa.table(truth)


def by_definition(cases):
    members, strangers = [case for case in cases if case[0]], [case for case in cases if not case[0]]

    def rates(accepts):
        found = sum(accepts(case) and case[1] == case[0] for case in members) / len(members)
        return found, sum(accepts(case) and case[1] != "" for case in strangers) / len(strangers)

    def f1(found, far):
        return 2 * found * (1 - far) / (found + 1 - far) if found else 0

    found, far = rates(lambda case: case[2])
    sweep = [rates(lambda case, cut=cut: case[3] >= cut) for cut in [2, *(case[3] for case in cases)]]
    bins = [[c for c in cases if c[1] and min(int(c[3] * 10), 9) == tenth] for tenth in range(10)]
    return {
        "f1": f1(found, far),
        "frr": 1 - found,
        "far": far,
        "fcr": sum(case[2] and case[1] not in ("", case[0]) for case in members) / len(members),
        "best_f1": max(f1(*point) for point in sweep),
        "found_at_1%": max(found for found, far in sweep if far <= 0.01),
        "found_at_0.1%": max(found for found, far in sweep if far <= 0.001),
        "top1": rates(lambda case: True)[0],
        "ece": sum(abs(sum(c[3] - (c[0] == c[1]) for c in tenth)) for tenth in bins) / len(cases),
    }


@settings(derandomize=True, deadline=None)
@given(rows, st.sampled_from([1, 150]))
def test_figures_equal_their_definitions(cases, n_strangers):
    cases = [*cases, ("a", "a", True, 0.5), *[("", "", False, 0.0)] * n_strangers]
    figures = evaluate(*tables(cases)).figures()
    assert list(figures) == list(MEANINGS)
    assert figures == pytest.approx(by_definition(cases))


def test_a_figure_without_its_population_is_none():
    figures = evaluate(*tables([("a", "a", True, 0.9)])).figures()
    assert (figures["frr"], figures["far"], figures["f1"]) == (0, None, None)
    assert set(evaluate(*tables([])).figures().values()) == {None}


def test_tables_that_do_not_line_up_are_refused_by_row():
    results, truth = tables([("a", "a", True, 0.9), ("", "b", False, 0.1), ("b", "b", True, 0.8)])
    unlikely = results.set_column(3, "probability", [["0.9", "high", "0.8"]])
    for pair, message in [
        ((results, truth.slice(1)), "row 3 of the results is not in the truth"),
        ((results.slice(2), truth), "row 2 of the truth is not in the results, nor are those of 1 more"),
        ((pa.concat_tables([results, results]), truth), "rows 1 and 4 of the results"),
        ((truth, results), "no column 'candidate_id' in the results.*first"),
        ((results, truth.drop_columns("registry_id")), "no column 'registry_id' in the truth"),
        ((unlikely, truth), "Row 2 of the results has a candidate but no probability"),
    ]:
        with pytest.raises(InputError, match=message):
            evaluate(*pair)


def test_registry_ids_of_another_kind_get_a_warning():
    with pytest.warns(UserWarning, match="same ids"):
        evaluate(*tables([("a", "1", True, 0.9)]))


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.tuples(st.sampled_from([0.001, 0.1, 0.3, 0.45, 0.8, 0.999]), st.integers(0, 3)), max_size=30),
    st.integers(1, 8),
    st.integers(1, 8),
)
def test_review_keeps_the_doubtful_whatever_the_batches(cases, batch_rows, limit):
    lone, contested = 0, 1
    results = pa.table(
        {
            "query_id": list(map(str, range(len(cases)))),
            "candidate_id": [None if kind == lone else "r" for _, kind in cases],
            "probability": [chance for chance, _ in cases],
            "status": ["ambiguous" if kind == contested else "unknown" for _, kind in cases],
            "explanation": [""] * len(cases),
            "query_name": ["Ann"] * len(cases),
        }
    )
    review = Review(0.5, limit)
    for start in range(0, len(cases) or 1, batch_rows):
        review.add(results.slice(start, batch_rows))
    doubtful = {
        str(at)
        for at, (chance, kind) in enumerate(cases)
        if kind == contested or (kind != lone and 1 / NEAR <= chance / (1 - chance) <= NEAR)
    }
    at_once = Review(0.5, limit)
    at_once.add(results)
    rows = review.table()["query_id"].to_pylist()
    assert review.table() == at_once.table() and review.n_doubtful == len(doubtful)
    assert set(rows) <= doubtful and len(set(rows)) == len(rows) == min(limit, len(doubtful))
    assert review.table().column_names[:3] == ["query_id", "candidate_id", "same"]
    assert review.table().column_names[-1] == "query_name"


def test_review_draws_most_from_near_the_threshold_and_some_from_further_off():
    chances = [0.5, 0.27, 0.88] * 2000  # 0, 1 and 2 in log-odds from the threshold
    columns = {"query_id": list(map(str, range(len(chances)))), "probability": chances}
    review = Review(0.5)
    review.add(
        pa.table(columns | dict.fromkeys(["candidate_id", "status", "explanation"], [""] * len(chances)))
    )
    drawn = Counter(review.table()["probability"].to_pylist())
    assert drawn[0.5] > 4 * drawn[0.27] > 16 * drawn[0.88] > 0


@pytest.mark.parametrize(
    ("title", "keywords"), [("entity", {}), ("cluster_id", {}), ("who", {"entity": "who"})]
)
def test_by_person_any_record_of_the_right_person_is_right(title, keywords):
    pair = tables(
        [("a", "b", True, 0.9), ("c", "d", True, 0.9), ("a", "e", True, 0.9), ("c", "c", True, 0.9)]
    )
    people = pa.table({"id": list("abcde"), title: ["c", "c", "", None, "other"]})
    assert fastid.evaluate(*pair)["fcr"] == 0.75
    assert fastid.evaluate(*pair, people=people, **keywords)["fcr"] == 0.5
    unknown = people.set_column(1, title, [["c", "c", "NULL", "NULL", "other"]])
    assert fastid.evaluate(*pair, people=unknown, **keywords)["fcr"] == 0.5
    with pytest.raises(InputError, match="Row 3 of the results names a record that people"):
        fastid.evaluate(*pair, people=people.slice(0, 4), **keywords)


def test_a_group_has_the_figures_of_its_queries_alone(tmp_path):
    north = [("a", "a", True, 0.9), ("", "b", True, 0.7), ("", "b", False, 0.2)]
    south = [("a", "b", True, 0.8), ("", "", False, 0.0)]
    results, truth = tables(north + south)
    truth = truth.append_column("Region", [["south"] * 2 + ["north"] * 3])
    groups = fastid.evaluate(results, truth, by="region", report=tmp_path / "page.html")["by"]
    for name, cases in (("north", north), ("south", south)):
        assert groups[name] == pytest.approx(by_definition(cases) | {"n_queries": len(cases)})
    assert "<td>south</td>" in (tmp_path / "page.html").read_text(encoding="utf-8")


@pytest.mark.parametrize("nobody", ["NA", "#N/A", "NULL", " "])
def test_another_programs_mark_for_nobody_is_no_id(nobody):
    plain = tables(
        [("a", "a", True, 0.9), ("", "b", False, 0.2), ("", "a", True, 0.7), ("b", "", False, 0.0)]
    )
    resaved = (
        pa.table({name: [cell or nobody for cell in cells] for name, cells in table.to_pydict().items()})
        for table in plain
    )
    assert fastid.evaluate(*resaved) == fastid.evaluate(*plain)
