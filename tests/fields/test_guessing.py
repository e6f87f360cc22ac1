"""Columns and codes pair themselves, and give the answers that the right flags would."""

import json
import shlex

import numpy as np
import pyarrow as pa
import pytest

from fastid import InputError, listen
from fastid.mapping.pairing import pair_titles
from fastid.tables.source import Input
from fastid.training.inputs import TrainingInputs

OPAQUE = {"first_name": "a", "middle_name": "b", "last_name": "c", "birth_date": "d", "sex": "e"}
OPAQUE |= {"street": "f", "city": "g", "postcode": "h", "phone": "i"}


def replaced(table, title, cells):
    return table.set_column(table.column_names.index(title), title, [list(cells)])


def coded(table, codes):
    return replaced(table, "sex", (codes.get(cell, cell) for cell in table["sex"].to_pylist()))


def matched(index, queries, **options):
    """The results, and the mapping that was reported."""
    said = []
    with listen(said.append):
        results = index.match(queries, **options)
    flags = [word for event in said for word in shlex.split(event.text.partition("as if by: ")[2])[1::2]]
    return results, dict(flag.split("=") for flag in flags)


def test_columns_and_codes_pair_by_their_values_whatever_the_titles(index, sample):
    queries = coded(sample["queries"], {"M": "1", "F": "2"}).rename_columns(OPAQUE)
    results, guessed = matched(index, queries.select(queries.column_names[::-1]))
    assert guessed == {new: old for old, new in OPAQUE.items()} | {"e:1": "m", "e:2": "f"}
    assert results == index.match(sample["queries"])
    alone = index.identify(queries.to_pylist()[0], mapping=guessed)
    assert alone.probability == pytest.approx(results["probability"][0].as_py())


def test_a_code_that_means_something_else_in_the_registry_is_turned(index, sample):
    results, guessed = matched(index, coded(sample["queries"], {"M": "H", "F": "M"}))
    assert guessed == {"sex:H": "m", "sex:M": "f"} and results == index.match(sample["queries"])


def test_usual_titles_pair_even_for_one_row(index, sample):
    titles = {"first_name": "Vorname", "last_name": "Name", "street": "Straße", "postcode": "PLZ"}
    row = sample["queries"].slice(0, 1)
    results, guessed = matched(index, row.rename_columns(titles))
    assert guessed == {"Straße": "street", "PLZ": "postcode"} and results == index.match(row)


def test_a_column_of_other_peoples_values_is_left_alone(index, sample):
    queries = sample["queries"]
    for title in ("middle_name", "birth_date", "sex", "city", "phone"):
        queries = replaced(queries, title, np.roll(queries[title].to_pylist(), 7).tolist())
        queries = queries.rename_columns({title: OPAQUE[title]})
    assert matched(index, queries)[1] == {}


def test_map_overrides_a_guess(index, sample):
    queries = coded(sample["queries"], {"M": "1", "F": "2"}).rename_columns({"phone": "i"})
    results, guessed = matched(index, queries, mapping={"i": "ignore", "sex:1": "F", "sex:2": "M"})
    turned = coded(sample["queries"], {"M": "F", "F": "M"}).drop_columns("phone")
    assert guessed == {} and results == index.match(turned)


def test_a_whole_name_is_found_under_any_title_and_in_an_object(index, sample):
    parts = ["first_name", "middle_name", "last_name"]
    names, rest = sample["queries"].select(parts).to_pylist(), sample["queries"].drop_columns(parts)
    whole = rest.append_column("Kunde", [[" ".join(filter(None, name.values())) for name in names]])
    assert matched(index, whole)[1] == {"Kunde": "full_name"}
    nested = [json.dumps({key.removesuffix("_name"): cell for key, cell in name.items()}) for name in names]
    assert index.match(rest.append_column("name", [nested])) == index.match(sample["queries"])


@pytest.mark.parametrize("title", ["full_name", "Kunde"])
def test_full_names_that_start_with_the_family_name_are_read_so(index, sample, title):
    names = [name for name in sample["queries"].to_pylist() if name["first_name"] and name["last_name"]]

    def written(form):
        cells = [form.format(name["first_name"].split()[0], name["last_name"].split()[-1]) for name in names]
        return pa.table({title: cells, "birth_date": [name["birth_date"] for name in names]})

    results, guessed = matched(index, written("{1} {0}"))
    assert guessed == {title: "family_name_first"}
    assert results == index.match(written("{1}, {0}"))
    assert matched(index, written("{1} {0}"), mapping={title: "full_name"})[1] == {}
    assert "family_name_first" not in matched(index, written("{0} {1}"))[1].values()


def test_a_particle_stays_with_a_family_name_that_comes_first():
    found = pair_titles(
        ["Client"], ["first_name", "middle_name", "last_name"], mapping={"Client": "family_name_first"}
    )
    assert found.record({"Client": "van der Roe Ana Lee"}) == ["Ana", "Lee", "van der Roe"]


@pytest.mark.parametrize("fields", [["Vorname", "Nachname"], ["Nombre", "Apellidos"], ["Prénom", "Nom"]])
def test_a_full_name_fills_the_parts_in_any_language(fields):
    found = pair_titles(["Client"], fields, mapping={"Client": "full_name"})
    assert found.record({"Client": "Ana Roe"}) == ["Ana", "Roe"]


def test_guesses_are_made_before_the_fields_are_chosen(sample):
    queries = Input(coded(sample["queries"], {"M": "1", "F": "2"}).rename_columns(OPAQUE), {})
    fields = TrainingInputs([], queries, {}).choose_fields(sample["registry"], None)
    assert set(fields.names) == set(OPAQUE) and queries.reading["mapping"]["e:2"] == "f"


def test_it_stops_and_proposes_flags_where_what_paired_identifies_nobody():
    def table(title, first):
        numbers = range(first, first + 200)
        return pa.table({"Weight": [f"{n % 97}.50" for n in numbers], title: [f"{n**3}" for n in numbers]})

    inputs = TrainingInputs([], Input(table("Kaart", 1300), {}), {})
    with pytest.raises(InputError, match=r"Only 'Weight'.*perhaps: --map Kaart=Card$"):
        inputs.choose_fields(table("Card", 1000), None)
