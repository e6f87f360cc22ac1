"""A marked sample gives the figures that marking everything would, within its intervals."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pytest
from scipy.stats import beta

import fastid
from fastid import InputError
from fastid.evaluation import intervals
from fastid.tables import read_table, write_table
from tests.command import mark, rows_of, run

pytestmark = pytest.mark.filterwarnings("ignore:No mark stands for")


def invented(n_queries=3000, overconfidence=0.0):
    """Results, and whether each query's candidate is right. The south has all the errors not foreseen."""
    rng = np.random.default_rng(0)
    chances = 1 / (1 + np.exp(-rng.normal(3, 7, n_queries)))
    south = rng.random(n_queries) < 0.4
    right = (rng.random(n_queries) < chances) & ~(south & (rng.random(n_queries) < overconfidence))
    candidates = [f"{at:06}" if at % 50 else "" for at in range(n_queries)]
    results = {
        "query_id": [f"{at:05}" for at in range(n_queries)],
        "registry_id": [key if chance > 0.6 else "" for key, chance in zip(candidates, chances, strict=True)],
        "candidate_id": candidates,
        "probability": chances,
        "query_region": np.where(south, "south", "north"),
    }
    return pa.table(results), right & (np.array(candidates) != "")


def marked(sample, right):
    return with_column(
        sample, "same", ["yes" if right[int(key)] else "no" for key in column(sample, "query_id")]
    )


def column(table, name):
    return table[name].to_pylist()


def with_column(table, name, values):
    return pa.table(table.to_pydict() | {name: values})


def by_definition(results, right, region=None):
    chosen = np.array([region in (None, value) for value in column(results, "query_region")])
    matched, right = chosen & (np.array(column(results, "registry_id")) != ""), chosen & right
    precision, recall = right[matched].mean(), matched[right].mean()
    return {"precision": precision, "recall": recall, "f1": 2 / (1 / precision + 1 / recall)}


def test_a_sample_of_everything_gives_the_exact_figures():
    results, right = invented(400, 0.2)
    sample = fastid.draw_sample(results, 10_000)
    figures = fastid.evaluate(results, marked(sample, right), by="region")
    assert len(sample) == figures["n_marked"] == 392 and "8 here" in figures["limits"][1]
    for region, found in [(None, figures), *figures["by"].items()]:
        for name, value in by_definition(results, right, region).items():
            assert [found[name], *found[f"{name}_interval"]] == pytest.approx([value] * 3)


@pytest.mark.parametrize(("overconfidence", "by"), [(0, "region"), (0.3, "region"), (0.3, "noted")])
def test_intervals_cover_the_truth_even_if_the_model_is_wrong(overconfidence, by, monkeypatch):
    monkeypatch.setattr(intervals, "_N_DRAWS", 400)
    results, right = invented(2000, overconfidence)
    runs = []
    for seed in range(30):
        sample = marked(fastid.draw_sample(results, seed=seed), right)
        runs.append(fastid.evaluate(results, sample.append_column("noted", sample["query_region"]), by=by))
    for region, widest in ((None, 0.13), ("south", 0.3)):
        found = [figures["by"][region] if region else figures for figures in runs]
        for name, value in by_definition(results, right, region).items():
            low, high = np.transpose([figures[f"{name}_interval"] for figures in found])
            assert np.mean((low <= value) & (value <= high)) >= 0.9 and np.mean(high - low) < widest
            assert np.mean([figures[name] for figures in found]) == pytest.approx(value, abs=0.02)


@pytest.mark.parametrize("n_wrong", [0, 1, 20])
def test_a_lone_stratum_has_the_exact_binomial_interval(n_wrong):
    size, yes, no, zero = np.zeros((4, len(intervals.MATCHED)), int)
    size[-1], yes[-1], no[-1] = 10**7, 100 - n_wrong, n_wrong
    exact = [beta.ppf(0.025, yes[-1], n_wrong + 1), beta.ppf(0.975, yes[-1] + 1, n_wrong) if n_wrong else 1]
    found = intervals.estimates(intervals.Tally(size, zero, yes, no, zero))
    assert found["precision_interval"] == pytest.approx(exact, abs=0.003)


def test_a_draw_is_seeded_blind_and_part_of_any_larger_one():
    results, _ = invented()
    small, large = (fastid.draw_sample(results, n, seed=1) for n in (20, 300))
    assert small.column_names == ["query_id", "candidate_id", "same", "query_region", "stratum"]
    assert small == fastid.draw_sample(results, 20, seed=1) != fastid.draw_sample(results, 20, seed=2)
    assert set(column(small, "query_id")) < set(column(large, "query_id"))
    assert len(set(column(large, "query_id"))) == 300 and all(column(large, "candidate_id"))
    assert set(column(small, "stratum")) == set(column(fastid.draw_sample(results, 3000), "stratum"))
    assert column(large, "stratum") != sorted(column(large, "stratum"))


def test_a_sample_sorted_and_saved_by_a_spreadsheet_gives_the_same(tmp_path):
    results, right = invented()
    sample = marked(fastid.draw_sample(results), right)
    lines = [
        f"{int(row['query_id'])};{int(row['candidate_id'])};{'Ja' if row['same'] == 'yes' else 'FALSCH'};"
        f"{row['stratum']}\r\n"
        for row in sample.sort_by("query_id").to_pylist()
    ]
    (tmp_path / "saved.csv").write_text(
        "".join(["query_id;candidate_id;same;stratum\r\n", *lines]), "utf-8-sig"
    )
    commas = [str(chance).replace(".", ",") for chance in column(results, "probability")]
    resaved = with_column(results, "probability", commas).sort_by("query_region")
    assert fastid.evaluate(resaved, tmp_path / "saved.csv") == fastid.evaluate(results, sample)


def test_fewer_marks_give_wider_intervals():
    results, right = invented()
    sample = marked(fastid.draw_sample(results), right)
    whole = fastid.evaluate(results, sample)
    part = fastid.evaluate(
        results, with_column(sample, "same", column(sample, "same")[:100] + ["?", ""] * 100)
    )
    assert part["n_marked"] == 100 and "200 here" in part["limits"][-1]
    assert np.ptp(part["precision_interval"]) > 1.5 * np.ptp(whole["precision_interval"])
    twice = fastid.evaluate(results, pa.concat_tables([sample, sample]))
    assert twice["precision_interval"] == whole["precision_interval"]
    with pytest.warns(UserWarning, match="No mark stands for"):
        surest = fastid.evaluate(
            results, pa.Table.from_pylist([r for r in sample.to_pylist() if r["stratum"] == 12])
        )
    assert surest["recall"] is surest["recall_interval"] is None and surest["precision_interval"][0] < 0.85


def test_marks_that_do_not_belong_to_the_results_are_refused():
    results, right = invented(200)
    blank = fastid.draw_sample(results, 30)
    sample = marked(blank, right)
    opposed = pa.concat_tables([sample, marked(blank, ~right)])
    for against, keywords, message in [
        (blank, {}, "No pair in .* is marked"),
        (with_column(sample, "query_id", ["1.2E+15"] * 30), {}, "row 1 of .* is not in the results.*xlsx"),
        (with_column(sample, "candidate_id", ["x"] * 30), {}, "row 1 of .* is not in the results"),
        (with_column(sample, "stratum", [99] * 30), {}, "another answer or probability"),
        (opposed, {}, "Rows 1 and 31 of .* disagree"),
        (sample, {"by": "town"}, "no column 'town' to group by"),
        (sample, {"by": "query_id"}, "200 different values"),
        (sample, {"people": results}, "about people already"),
        (sample.drop_columns("same"), {}, "A marked sample has query_id, candidate_id and same"),
    ]:
        with pytest.raises(InputError, match=message):
            fastid.evaluate(results, against, **keywords)
    with pytest.warns(UserWarning, match="drawn at random"):
        fastid.evaluate(results, sample.drop_columns("stratum"))
    with pytest.raises(InputError, match="no pair to mark"):
        fastid.draw_sample(results.slice(0, 1))
    with pytest.raises(InputError, match="n is 0"):
        fastid.draw_sample(results, 0)


@pytest.mark.usefixtures("desk")
def test_from_a_match_to_figures_a_report_and_labels():
    match = ("match", "registry.csv", "queries.csv", "-o")
    run(*match, "out.csv", "--model", "model", "--side-by-side")
    run("sample", "out.csv", "-n", 150, "-o", "sample.xlsx")
    assert {"query_last_name", "registry_last_name"} < set(rows_of("sample.xlsx")[0])
    assert mark("sample.xlsx", "truth.csv") == 150
    assert "holds marks" in run("sample", "out.csv", "-o", "sample.xlsx", status=1).stderr
    sample = read_table("sample.xlsx")
    write_table(sample.append_column("clerk", [["<b>Al", "\x1b[2J"] * 75]), "sample.xlsx")
    shown = run("evaluate", "out.csv", "sample.xlsx", "--by", "clerk", "--report", "page.html").stdout
    figures = json.loads(run("evaluate", "out.csv", "sample.xlsx", "--json").stdout)
    page = Path("page.html").read_text(encoding="utf-8")
    for text in (shown, page):
        assert f"({figures['precision_interval'][0]:.4f} to " in text and "cannot see" in text
    assert "\x1b" not in shown + page and "&lt;b&gt;Al" in page
    assert "150 marked pairs" in run(*match, "again.csv", "--train", "sample.xlsx", "--trees", 0).stderr
    assert len(rows_of("again.csv")) == len(rows_of("out.csv"))
    write_table(read_table("out.csv").select(range(6)), "bare.csv")
    bare = run("sample", "bare.csv", "-n", 5)
    assert len(bare.stdout.splitlines()) == 6 and "--side-by-side" in bare.stderr
