"""The commands, run in this process as a user would type them."""

import json
import os
import re
from pathlib import Path

import pyarrow as pa
import pytest

import fastid
from fastid.tables import read_table, write_table
from tests.command import mark, rows_of, run

pytestmark = pytest.mark.usefixtures("desk")

MATCH = ("match", "registry.csv", "queries.csv", "--model", "model")
COLUMNS = ["query_id", "registry_id", "candidate_id", "probability", "distance", "status"]


def figures(results="out.csv"):
    return json.loads(run("evaluate", results, "truth.csv", "--json").stdout)


def shortened(sample):
    """Fewer records on the desk, where what is learned does not matter."""
    tables = {name: sample[name].slice(0, 300) for name in ("registry", "queries")}
    tables["train"] = sample["train"].sort_by("entity").slice(0, 400)
    for name, table in tables.items():
        write_table(table, f"{name}.csv")
    return tables


def test_match_writes_the_librarys_answers_and_sums_them_up(index, sample):
    result = run(*MATCH, "-o", "out.csv")
    expected = index.match(sample["queries"]).to_pylist()
    rows = rows_of("out.csv")
    assert list(rows[0]) == COLUMNS
    assert [(row["registry_id"], float(row["probability"])) for row in rows] == [
        (row["registry_id"] or "", row["probability"]) for row in expected
    ]
    assert f"{sum(row['status'] == 'match' for row in rows)} matched" in result.stderr
    assert "FRR" in result.stderr and "\x1b" not in result.stderr and not result.stdout
    assert figures()["f1"] > 0.95
    assert "best_f1" in run("evaluate", "out.csv", "truth.csv").stdout


def test_standard_streams_carry_only_the_tables():
    run(*MATCH, "-o", "out.csv")
    result = run(
        "match", "registry.csv", "-", "--model", "model", "-q", stdin=Path("queries.csv").read_bytes()
    )
    assert (result.stdout, result.stderr) == (Path("out.csv").read_text(), "")


def test_extra_outputs_leave_the_results_as_they_are():
    plain = run(*MATCH).stdout
    extras = ("--review", "review.csv", "--report", "report.html", "--save-model", "copy")
    assert run(*MATCH, *extras, "--engine", "exhaustive", "--threads", 1).stdout == plain
    assert Path("copy").read_bytes() == Path("model").read_bytes()
    header = run(*MATCH, *extras, "--explain", "--side-by-side").stdout.split("\n")[0].split(",")
    assert header[:9] == [*COLUMNS, "explanation", "query_first_name", "registry_first_name"]


def test_the_decision_can_be_moved(sample):
    def n_matched(*flags):
        return run(*MATCH, *flags).stdout.count(",match\n")

    assert n_matched("--max-far", 0.0001) < n_matched("--max-far", 0.3)
    assert run(*MATCH, "--stranger-share", 0.9).stdout != run(*MATCH).stdout
    twice = pa.concat_tables([sample["registry"].slice(0, 5)] * 2).drop_columns("id")
    write_table(twice, "queries.csv")
    assert n_matched() == 10
    assert n_matched("--one-to-one") == 0  # Equal claims to one person cannot be settled.
    write_table(twice.slice(0, 6), "queries.csv")
    assert n_matched("--one-to-one") == 4


def test_no_queries_give_empty_tables(sample):
    write_table(sample["queries"].slice(0, 0), "queries.csv")
    result = run(*MATCH, "--review", "review.csv", "--report", "report.html")
    assert result.stdout == ",".join(COLUMNS) + "\n"
    assert re.search(r"(?<![\d,])0 queries", result.stderr) and not rows_of("review.csv")


def test_a_marked_review_file_is_labels():
    name = "review.xlsx"  # The tutorial's is a CSV file.
    run(*MATCH, "--review", name)
    run(*MATCH, "--review", name)  # With no marks, nothing is lost.
    assert not any(row["same"] for row in rows_of(name))
    n_marks = mark(name, "truth.csv")
    assert n_marks > 0
    assert "holds marks" in run(*MATCH, "--review", name, status=1).stderr
    result = run(*MATCH[:3], "--train", name, "--trees", 0, "-o", "out.csv")
    assert f"{n_marks} marked pairs" in result.stderr
    assert figures()["f1"] > 0.85


def test_piped_queries_with_a_layout_of_their_own_are_learned_from(sample, tmp_path, monkeypatch):
    def dated(table, *parts):
        dates = [date and "/".join(date.split("-")[at] for at in parts) for date in table[4].to_pylist()]
        return table.set_column(4, "birth_date", [dates])

    monkeypatch.setattr("tempfile.tempdir", str(scratch := tmp_path / "scratch"))
    scratch.mkdir()
    sample = shortened(sample)
    tidy = run(*MATCH[:3], "--train", "train.csv", "--trees", 0).stdout
    assert tidy.count(",match\n") > 10
    write_table(dated(sample["registry"], 2, 1, 0).rename_columns({"id": "member"}), "registry.csv")
    write_table(dated(sample["queries"], 1, 2, 0).rename_columns({"id": "ticket", "city": "town"}), "q.tsv")
    write_table(sample["train"].rename_columns({"id": "member"}), "train.csv")
    result = run(
        *("match", "registry.csv", "-", "--train", "train.csv", "--trees", 0, "--map", "town=city"),
        *"--id member --query-id ticket --header-row queries:2 --separator queries:tab".split(),
        *("--date-order", "dmy", "--date-order", "queries:mdy"),
        stdin=b"Visits\n" + Path("q.tsv").read_bytes(),
    )
    assert result.stdout == tidy
    assert result.stderr.count("from 'town' in standard input") == 1
    assert str(scratch) not in result.stderr and not os.listdir(scratch)


def test_two_sheets_of_one_workbook(sample):
    import xlsxwriter

    with xlsxwriter.Workbook("book.xlsx") as book:
        for name in ("queries", "registry"):
            sheet, table = book.add_worksheet(name.title()), sample[name]
            for at, row in enumerate([table.column_names, *(row.values() for row in table.to_pylist())]):
                sheet.write_row(at, 0, row)
    sheets = ("--sheet", "registry:Registry", "--sheet", "queries:1")
    assert run("match", "book.xlsx", "book.xlsx", "--model", "model", *sheets).stdout == run(*MATCH).stdout


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("match registry.csv lost.csv -o out.csv", 1, "no file lost.csv"),
        ("match registry.csv queries.csv -o ./queries.csv", 1, "overwrite the input queries.csv"),
        ("match registry.csv queries.csv --train train.csv --review train.csv", 1, "overwrite the input"),
        ("match registry.csv queries.csv -o out.csv --report out.csv", 1, "both name out.csv"),
        ("match registry.csv queries.csv --report lost/report.html", 1, "folder does not exist"),
        ("match registry.csv queries.csv --save-model .", 1, "names a folder"),
        ("match registry.csv queries.csv --review -", 1, "--review needs the name"),
        ("match registry.csv queries.csv -o out.csv --review review.ods", 1, "in that format"),
        ("match registry.csv either.csv --model model", 1, "Pass --date-order dmy or --date-order mdy."),
        ("match - -", 1, "Only one table"),
        ("match registry.csv queries.csv -o out.csv --query-id key", 1, "ids with --query-id."),
        ("match registry.csv queries.csv -o out.csv --id key", 1, "no column 'key' in registry.csv"),
        ("match registry.csv queries.csv -o out.csv --train registry.csv", 1, "--entity"),
        ("match registry.csv queries.csv -o out.csv --field sex=colour", 1, "'colour'"),
        ("match registry.csv queries.csv -o out.csv --model train.csv", 1, "not a fastid model"),
        (
            "match registry.csv twice.csv -o out.csv --model model --review r.csv",
            1,
            "rows 1 and 401 of twice",
        ),
        ("match registry.csv queries.csv --model model --train train.csv", 2, "--train cannot"),
        ("match registry.csv queries.csv --model model --trees 0", 2, "--trees cannot"),
        ("match . queries.csv --model model", 1, "is no CSV, Parquet or JSON Lines file"),
        ("resolve . --field sex=code", 2, "--field cannot"),
        ("resolve . --source lab", 2, "--source needs a TABLE"),
        ("match registry.csv queries.csv --map zip", 2, "THEIRS=OURS"),
        ("match registry.csv queries.csv --sheet query:2", 2, "registry, queries, train"),
        ("match registry.csv queries.csv --max-far 5", 2, "--max-far"),
        ("train train.csv -o train.csv", 1, "overwrite the input"),
        ("evaluate truth.csv truth.csv", 1, "no column 'candidate_id'"),
        ("dedupe registry.csv -o registry.csv", 1, "overwrite the input"),
        ("check lost", 1, "lost"),
        ("demo .", 1, "already there"),
        ("demo out.csv", 1, "Cannot make the folder"),
        ("demo --untidy", 2, "FOLDER"),
    ],
)
def test_a_mistake_gets_one_message_and_changes_no_file(words, status, message, sample):
    write_table(pa.concat_tables([sample["queries"]] * 2), "twice.csv")
    Path("either.csv").write_text("id,last_name,birth_date\n1,Roe,01/02/1990\n2,Poe,03/04/1990\n")
    Path("out.csv").write_text("older results")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = run(*words.split(), status=status)
    assert message in result.stderr.splitlines()[-1] and result.stderr.count("Error:") == 1
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_an_index_takes_no_other_model_for_one_match():
    run("build", "registry.csv", "--model", "model", "-o", "index")
    assert "is an index" in run("match", "index", "queries.csv", "--model", "model", status=2).stderr


def test_train_saves_a_model_with_the_options_given(sample):
    labelled = shortened(sample)["train"]
    for name, start in (("a.csv", 0), ("b.csv", 190)):  # Either alone has too few pairs to count as labels.
        write_table(labelled.slice(start, 190), name)
    flags = "--registry registry.csv --queries queries.csv --field phone=ignore --trees 0".split()
    assert "FRR" in run("train", "a.csv", "b.csv", "-o", "new", *flags).stderr
    model = fastid.Model.load("new")
    assert model.labelled and "phone" not in model.fields and "city" in model.fields


def test_an_index_through_its_life(sample):
    write_table(sample["registry"].slice(0, 1900), "most.csv")
    write_table(sample["registry"].slice(1900), "rest.csv")
    build = ("build", "most.csv", "-o", "people", "--model", "model")
    run(*build)
    assert "overwrite" in run(*build, status=1).stderr
    run(*build, "--overwrite")
    assert "2,000 records" in run("add", "people", "rest.csv").stderr
    run("add", "people", "rest.csv", status=1)
    run("add", "people", "rest.csv", "--replace")
    assert run("match", "people", "queries.csv", "--report", "report.html").stdout == run(*MATCH).stdout
    assert run("export", "people").stdout == Path("registry.csv").read_text()
    assert "inside people" in run("export", "people", "-o", "people/all.csv", status=1).stderr
    assert "1,998 records" in run("remove", "people", "r0", "r1").stderr
    run("remove", "people", "r0", "--person", status=1)
    run("compact", "people")
    run("compact", "people", "--model", "model")
    assert "sound" in run("check", "people").stderr
    run("export", "people", "-o", "all.parquet")
    assert read_table("all.parquet")["id"].to_pylist() == sample["registry"]["id"].to_pylist()[2:]


def test_dedupe_groups_the_records_of_one_person(sample):
    write_table(sample["train"].drop_columns("entity"), "list.csv")
    result = run("dedupe", "list.csv", "--model", "model", "-o", "out.csv")
    clusters = [row["cluster_id"] for row in rows_of("out.csv")]
    entities = sample["train"]["entity"].to_pylist()
    assert len(set(zip(clusters, entities, strict=True))) < 1.1 * min(len(set(entities)), len(set(clusters)))
    assert f"{len(set(clusters)):,} people" in result.stderr


def test_demo_explains_measures_and_keeps_its_files():
    shown = run("demo", "kept").stdout
    assert "Match: " in shown and "frr " in shown
    assert Path("kept/registry.csv").read_bytes() == Path("registry.csv").read_bytes()
