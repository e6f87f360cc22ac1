"""Untidy input, from the table to the answer: it gives what tidy input gives, or says why it cannot."""

import csv
import gzip
import json
import math
import subprocess
import sys
import unicodedata
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import xlsxwriter
from scipy.special import logit

import fastid
from fastid import InputError, StoreError
from fastid.events import listen
from fastid.model import modelfile
from fastid.tables import write_table
from tests.command import rows_of, run

ZOE = {
    "id": "zoe",
    "first_name": "Zoé",
    "middle_name": "Ida",
    "last_name": "O'Neil",
    "birth_date": "1984-03-07",
    "sex": "F",
    "street": "12 Oak Street",
    "city": "Müllerbury",
    "postcode": "04217",
    "phone": "(555) 010-2288",
}
MATCH = ("match", "registry.csv", "queries.csv", "--model", "model")


@pytest.fixture
def said():
    texts = []
    with listen(lambda event: event.kind == "progress" or texts.append(event.text)):
        yield texts


@pytest.fixture
def queries(sample):
    return sample["queries"].slice(0, 60)


@pytest.fixture
def compare(model, sample):
    """The distance and probability of a query to a stored record. Each is Zoé, with some cells changed."""

    def compare(stored, asked, **options):
        index = fastid.Index.build([ZOE | stored, *sample["registry"].slice(0, 50).to_pylist()], model=model)
        match = index.identify(ZOE | asked, **options)
        (row,) = index.match([ZOE | asked], **options).to_pylist()
        assert (match.candidate_id, match.distance) == ("zoe", row["distance"]) and match.explain()
        return match.distance, match.probability

    return compare


def changed(table, name, change):
    cells = [cell and change(cell) for cell in table[name].to_pylist()]
    return table.set_column(table.column_names.index(name), name, [cells])


def dated(table, layout):
    """Impossible dates, which are typos, become missing."""

    def write(cell):
        try:
            return date.fromisoformat(cell).strftime(layout)
        except ValueError:
            return ""

    return changed(table, "birth_date", write)


@pytest.mark.parametrize("field", ["middle_name", "birth_date", "sex", "city", "phone"])
def test_a_missing_value_is_neither_agreement_nor_an_error(compare, field):
    missing = compare({field: ""}, {field: ""})
    full = compare({}, {})
    assert missing[0] >= full[0] and missing != full and missing[1] > 0.99
    # The rivals are relatives, who share a town and a phone, and a first name shows the sex. Agreeing there
    # proves next to nothing, so the trees may rank a blank a little higher. Elsewhere it must rank lower.
    most_gain = 1 if field in ("sex", "city", "phone") else 0
    assert logit(missing[1]) < logit(full[1]) + most_gain
    for mark in ("  ", None, math.nan, pd.NA, pd.NaT, "NULL", "N/A", "UNKNOWN"):
        assert compare({field: mark}, {field: mark}) == missing


@pytest.mark.parametrize("surname", ["Nan", "Null", "Na"])
def test_a_surname_that_looks_like_a_mark_is_a_name(compare, surname):
    assert (
        compare(*[{"last_name": surname}] * 2)[0] == compare({}, {})[0] < compare(*[{"last_name": ""}] * 2)[0]
    )


@pytest.mark.parametrize(
    ("field", "filler"), [("birth_date", "1900-01-01"), ("phone", "0000000000"), ("last_name", "UNKNOWN")]
)
def test_agreeing_on_a_placeholder_proves_nothing(sample, model, queries, field, filler):
    def answers(cell):
        registry, asked = (
            changed(table, field, lambda value: cell if sum(value.encode()) % 2 else value)
            for table in (sample["registry"], queries)
        )
        return fastid.Index.build(registry, model=model).match(asked)

    assert answers(filler).equals(answers(""))


@pytest.mark.parametrize(
    ("field", "spellings"),
    [
        ("postcode", ["4217", "4217.0", 4217, 4217.0]),
        ("phone", ["5550102288", 5550102288]),
        (
            "birth_date",
            ["19840307", "07.03.1984", "7 Mar 1984", "1984-03-07T00:00:00Z", date(1984, 3, 7), 30748],
        ),
        ("first_name", [unicodedata.normalize("NFD", "Zoé"), "ZOE"]),
        ("last_name", ["ONEIL", "O’Neil"]),
    ],
)
def test_spellings_of_one_value_agree(compare, field, spellings):
    assert {compare({}, {field: text}, date_order="dmy") for text in spellings} == {compare({}, {})}


def test_mueller_is_close_to_muller(compare):
    same, close, far = (
        compare({"last_name": "Müller"}, {"last_name": n})[0] for n in ("Muller", "Mueller", "Oakwick")
    )
    assert same < close < far


@pytest.mark.parametrize("name", ["Ro\ufffde", "Ro\0e", "𠮷田", "Ro😀e", "Иванова", "محمد", "Roe-" * 50])
def test_any_name_is_compared_to_its_end(compare, name):
    stored = {"last_name": name + "x"}
    assert compare({}, {})[0] == compare(stored, stored)[0] < compare(stored, {"last_name": name + "y"})[0]


def test_ids_come_back_unchanged_and_may_not_repeat(sample, model):
    ids = ["007", "7", "9007199254740993"]
    people = sample["registry"].slice(0, 3).set_column(0, "id", [ids])
    index = fastid.Index.build(people, model=model)
    answers = index.match(people)
    assert answers["query_id"].to_pylist() == answers["registry_id"].to_pylist() == ids
    twice = people.set_column(0, "id", [["P7", "P8", "P7"]])
    for use in (index.add, index.match, lambda table: fastid.Index.build(table, model=model)):
        with pytest.raises(InputError, match="rows 1 and 3"):
            use(twice)
    assert index.export().equals(people)


@pytest.mark.parametrize("layout", ["%Y%m%d", "%d.%m.%Y", "%m/%d/%Y", "%d %b %Y", "%Y-%m-%dT00:00:00Z"])
def test_each_table_may_have_its_own_dates(sample, index, model, queries, layout):
    other = fastid.Index.build(dated(sample["registry"], "%d/%m/%Y"), model=model)
    assert other.match(dated(queries, layout)).equals(index.match(dated(queries, "%Y-%m-%d")))


def test_excel_dates_and_numbers_are_read_as_meant(index, queries, tmp_path):
    tidy = dated(queries, "%Y-%m-%d")
    with xlsxwriter.Workbook(tmp_path / "queries.xlsx", {"default_date_format": "mm/dd/yy"}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, tidy.column_names)
        for number, row in enumerate(tidy.to_pylist(), 1):
            row["birth_date"] = row["birth_date"] and date.fromisoformat(row["birth_date"])
            sheet.write_row(number, 0, [int(c) if str(c).isdigit() else c for c in row.values()])
    assert index.match(tmp_path / "queries.xlsx").equals(index.match(tidy))


def test_dates_that_fit_both_orders_ask_for_the_option(index, queries):
    doubtful = changed(queries, "birth_date", lambda cell: f"03/04/{cell[:4]}")
    with pytest.raises(InputError, match=r"'birth_date'.*--date-order"):
        index.match(doubtful)
    tidy = changed(queries, "birth_date", lambda cell: f"{cell[:4]}-03-04")
    assert index.match(doubtful, date_order="mdy").equals(index.match(tidy))


def test_a_short_birth_year_is_in_the_past(compare):
    stored = {"birth_date": "1961-03-09"}
    assert compare(stored, {"birth_date": "09-03-61"}, date_order="dmy") == compare(stored, stored)


def test_the_known_parts_of_a_date_count(compare, index, said):
    stored = {"birth_date": "1975-02-20"}
    for near, far in [("1975-02-30", "1991-02-30"), ("1975-00-00", "1991-00-00"), ("1975", "1991")]:
        assert compare(stored, {"birth_date": near})[1] > compare(stored, {"birth_date": far})[1]
    said.clear()
    dates = ["1991-02-30", "1975-00-00", "1975", "1975-02-20"]
    assert len(index.match([ZOE | {"id": cell, "birth_date": cell} for cell in dates])) == 4
    assert len(said) == 1 and "3 dates are partial or impossible" in said[0]


def test_columns_are_paired_whatever_their_spelling_and_order(index, queries):
    titles = [name.replace("_", " ").title() for name in queries.column_names]
    assert index.match(queries.rename_columns(titles).select(titles[::-1])).equals(index.match(queries))


def test_a_column_that_one_table_lacks_is_named_and_can_be_mapped(index, queries, said):
    renamed = queries.rename_columns({"postcode": "zip"})
    unrelated = renamed.drop_columns("zip").append_column("note", [["paid"] * len(queries)])
    assert index.match(unrelated).equals(index.match(queries.drop_columns("postcode")))
    assert all(word in said[0] for word in ("'postcode'", "'note'", "--map"))
    assert index.match(renamed, mapping={"zip": "postcode"}).equals(index.match(queries))


@pytest.mark.parametrize("layout", ["{first_name} {last_name}", "{last_name}, Dr {first_name}"])
def test_a_full_name_meets_first_and_last_names(sample, index, model, layout):
    def joined(table, title):
        names = [layout.format(**row) for row in table.to_pylist()]
        return table.drop_columns(["first_name", "last_name"]).append_column(title, [names])

    plain = [name != "" for name in sample["registry"]["last_name"].to_pylist()]  # One word is a last name.
    parted = sample["registry"].filter(plain).drop_columns("middle_name")
    asked = parted.slice(0, 60)
    assert index.match(joined(asked, "Full Name")).equals(index.match(asked))
    assert index.match(joined(asked, "Client"), mapping={"Client": "full_name"}).equals(index.match(asked))
    whole, apart = (fastid.Index.build(table, model=model) for table in (joined(parted, "name"), parted))
    assert whole.match(asked).equals(apart.match(asked))


def test_useless_columns_are_named_and_the_model_stays_finite(sample, said):
    def padded(table):
        extras = {"site": ["A"] * len(table), "fax": [""] * len(table), "tel": table["phone"]}
        return pa.table(table.to_pydict() | extras)

    registry = padded(sample["registry"].slice(0, 400))
    index = fastid.Index.build(registry, train=padded(sample["train"]), trees=0, fields={"sex": "ignore"})
    assert all(f"Not using the column {name!r}" in " ".join(said) for name in ("site", "fax"))
    assert "Reading 'phone', 'tel' as one field" in " ".join(said)
    assert list(index.model.fields) == [name for name in ZOE if name not in ("id", "sex")]
    assert np.isfinite(index.match(registry)["probability"].to_pylist()).all()
    assert index.match(registry)["candidate_id"].equals(registry["id"])


FORMS = {
    "semicolons": lambda text: text.replace(",", ";").encode(),
    "tabs": lambda text: text.replace(",", "\t").encode(),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "cp1252": lambda text: text.encode("cp1252"),
    "utf-16": lambda text: text.encode("utf-16"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "blank rows": lambda text: text.replace("\n", "\n\n").encode(),
    "title rows": lambda text: f"Members\nPrinted 2024-01-05\n\n{text}".encode(),
    "header again": lambda text: (text + text[: text.index("\n")]).encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.usefixtures("desk")
@pytest.mark.parametrize("form", FORMS)
def test_any_usual_form_of_the_files_gives_the_same_answers(form):
    tidy = run(*MATCH).stdout
    for path in map(Path, MATCH[1:3]):
        path.write_bytes(FORMS[form](path.read_text("utf-8")))
    assert run(*MATCH).stdout == tidy


@pytest.mark.usefixtures("desk")
@pytest.mark.parametrize("fault", [",,", ',"'])
def test_a_faulty_row_stops_the_run_at_its_line(fault):
    lines = Path("queries.csv").read_text("utf-8").split("\n")
    lines[6] = lines[6].replace(",", fault, 1)
    Path("queries.csv").write_text("\n".join(lines), "utf-8")
    assert "line 7 " in run(*MATCH, "-o", "out.csv", status=1).stderr.lower()
    assert not Path("out.csv").exists()


@pytest.mark.parametrize("n_pairs", [0, 1, 3])
def test_too_few_labels_fall_back_to_none_and_say_so(sample, said, n_pairs):
    registry, strangers = sample["registry"].slice(0, 320), sample["registry"].slice(320, 10).to_pylist()
    labels = [row | {"id": "", "entity": row["id"]} for row in strangers + strangers[:n_pairs]]
    index = fastid.Index.build(registry, train=labels, trees=0)
    assert any(f"give {n_pairs} matching" in text and "without labels" in text for text in said)
    assert not index.model.labelled and index.identify(registry.to_pylist()[0]).id == "r0"


def test_nothing_to_ask_nobody_to_find_and_too_few_neighbours(sample, index, model, queries):
    for nothing in ([], queries.slice(0, 0)):
        assert index.match(nothing).equals(index.match(queries).slice(0, 0))
        assert set(fastid.Index.build(nothing, model=model).match(queries)["status"].to_pylist()) == {
            "unknown"
        }
    assert len(fastid.Index.build(sample["registry"].slice(0, 3), model=model).neighbors(ZOE, k=10)) == 3


def test_a_common_first_name_alone_is_nobody(index):
    for name in ("Mary", "James", "John"):
        assert index.identify({"first_name": name}).status in ("unknown", "ambiguous")


@pytest.mark.parametrize("engine", ["auto", "exhaustive", "prototypes"])
def test_a_radius_equal_to_a_distance_keeps_its_record(index, queries, engine):
    for query in queries.to_pylist()[:10]:
        near = index.neighbors(query, k=4)
        for last in near:
            assert last in index.neighbors(query, k=4, radius=last.distance, engine=engine)


def test_a_model_with_every_option_scores_alike_in_a_new_process(sample, queries, tmp_path):
    kinds = {"city": "category", "postcode": "number", "street": "name"}
    options = {"fields": kinds, "stranger_share": 0.7, "max_far": 0.002, "trees": 2, "seed": 5, "threads": 1}
    model = fastid.train(dated(sample["train"], "%m/%d/%Y"), date_order="mdy", **options)
    model.save(tmp_path / "model")
    write_table(sample["registry"], tmp_path / "registry.csv")
    asked = dated(queries, "%m/%d/%Y").to_pylist()
    code = (
        "import fastid, json, sys; index = fastid.Index.build('registry.csv', model='model');"
        "print([index.identify(query) for query in json.load(sys.stdin)], index.error_rates())"
    )
    root = f"import sys; sys.path.insert(0, {str(Path(fastid.__file__).parent.parent)!r}); "
    printed = subprocess.check_output(
        [sys.executable, "-c", root + code], input=json.dumps(asked), cwd=tmp_path, text=True
    )
    index = fastid.Index.build(sample["registry"], model=model)
    assert printed.strip() == f"{[index.identify(query) for query in asked]} {index.error_rates()}"


def test_a_model_in_a_newer_format_asks_for_an_upgrade(model, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(modelfile, "FORMAT", modelfile.FORMAT + 1)
        model.save(tmp_path / "model")
    with pytest.raises(StoreError, match="Upgrade fastid"):
        fastid.Model.load(tmp_path / "model")


@pytest.mark.usefixtures("desk")
def test_formulas_and_markup_stay_text_and_ids_can_be_joined_on(sample):
    people = changed(sample["registry"].slice(0, 40), "id", lambda key: f"=A1+{key}<script>")
    people = changed(people, "last_name", lambda name: f"={name}<script>")
    write_table(people, "registry.xlsx")
    write_table(people, "queries.xlsx")
    run(
        "match",
        "registry.xlsx",
        "queries.xlsx",
        *MATCH[3:],
        "-o",
        "out.csv",
        "--side-by-side",
        "--report",
        "r.html",
    )
    with open("out.csv", newline="", encoding="utf-8") as file:
        assert not [cell for row in csv.reader(file) for cell in row if cell.startswith("=")]
    assert [row["registry_id"] for row in rows_of("out.csv")] == people["id"].to_pylist()
    page = Path("r.html").read_text("utf-8")
    assert "<script>" not in page and "&lt;script&gt;" in page
