"""A registry that holds people more than once, and does not say so."""

import pytest

import fastid

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

HOME = {"street": "418 Quillon Road", "city": "Marlowfield", "postcode": "40317", "phone": "5024417726"}
MAN = {"first_name": "Corwin", "last_name": "Haldane", "birth_date": "1951-06-23", "sex": "M"} | HOME
UNDATED = MAN | {"birth_date": ""}


def holding(sample, model, *records):
    index = fastid.Index.build(sample["registry"], model=model)
    index.add([record | {"id": f"x{at}"} for at, record in enumerate(records)])
    return index


def test_the_copies_of_one_person_are_not_rivals(sample, model):
    index = holding(sample, model, MAN, MAN, MAN | {"first_name": "Corwyn", "phone": ""})
    match = index.identify(MAN)
    # As rivals, each would have about a third. So small a model leaves a doubt of 1% to 7%, by its seed.
    assert match.id in ("x0", "x1", "x2") and match.probability > 0.9
    assert sum(each.probability for each in match.candidates) > 1.5  # Each copy is likely the person.
    assert index.match([MAN])["probability"].to_pylist() == [match.probability]


@pytest.mark.parametrize(
    ("records", "query"),
    [
        ([MAN, MAN | {"birth_date": "1979-11-02"}], UNDATED),
        ([UNDATED | {"last_name": f"Haldane {suffix}"} for suffix in ("", "Sr", "Jr")], UNDATED),
        ([{"last_name": "Haldane", "sex": "M"}] * 2, MAN),
    ],
    ids=["father and son", "a vague record between them", "too little to be one"],
)
def test_namesakes_stay_rivals(sample, model, records, query):
    match = holding(sample, model, *records).identify(query)
    assert match.candidate_id.startswith("x") and match.probability < 0.75


def test_copies_that_a_clerk_has_parted_are_rivals(sample, model):
    index = holding(sample, model, MAN, MAN)
    assert index.identify(MAN).status == "match"
    index.unlink("x0", "x1")
    assert index.identify(MAN).status == "ambiguous"


def test_a_registry_with_duplicates_is_matched_about_as_well_as_if_it_named_them(sample):
    rows = sample["train"].to_pylist()
    people = sorted({row["entity"] for row in rows})
    taught = set(people[: len(people) // 2])
    train, rest = ([row for row in rows if (row["entity"] in taught) == side] for side in (True, False))
    owner, stored, asked = {row["id"]: row["entity"] for row in rest}, rest[::3] + rest[1::3], rest[2::3]
    unnamed = fastid.Index.build([row | {"entity": ""} for row in stored], train=train, trees=0)

    def n_right(index):
        found = index.match([row | {"entity": ""} for row in asked]).to_pylist()
        return sum(owner.get(row["registry_id"]) == owner[row["query_id"]] for row in found)

    assert n_right(unnamed) >= 0.98 * n_right(fastid.Index.build(stored, model=unnamed.model)) > 100
