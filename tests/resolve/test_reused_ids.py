"""An id that is stored updates its record, and never hands it to a stranger unasked."""

import pytest

import fastid
from fastid import InputError
from tests.resolve.kit import ANN, BOB, persons

HOME = {"street": "88 Alder Close", "city": "Eastby", "postcode": "77031", "phone": "5550196604"}
AWAY = {"street": "3 Weir Road", "city": "Harwick", "postcode": "52290", "phone": "5550142871"}


@pytest.fixture
def empty(model):
    return fastid.Index.build([], model=model)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (ANN | HOME, ANN | AWAY | {"last_name": "Marsh"}),
        (ANN | HOME, ANN | AWAY | {"birth_date": "1965-12-02"}),
        (ANN, ANN | {"first_name": "Vellacourt", "last_name": "Annika"}),
        (HOME | {"sex": "F"}, ANN | AWAY),
        (ANN | HOME | {"birth_date": ""}, ANN | HOME | {"birth_date": "", "last_name": "Marsh"}),
    ],
)
def test_an_honest_update_keeps_its_person(empty, old, new):
    ids = [empty.resolve(record | {"id": 1})["person_id"] for record in (old, new)]
    assert ids[0] == ids[1] and empty.person(1).values["first_name"] == new["first_name"]


@pytest.mark.parametrize(
    "stranger",
    [
        BOB | AWAY,
        BOB | HOME | {"last_name": ANN["last_name"]},
        BOB | AWAY | {"first_name": ANN["first_name"], "birth_date": ""},
    ],
)
def test_a_strangers_record_is_refused_and_nothing_is_written(empty, stranger):
    empty.resolve(ANN | HOME | {"id": 1})
    before = empty._now()
    with pytest.raises(InputError, match=r"row 2 of .* another person.*--replace"):
        empty.resolve([BOB | {"id": 2}, stranger | {"id": 1}])
    assert empty._now() is before


@pytest.mark.parametrize("method", ["resolve", "add"])
def test_with_replace_the_stranger_inherits_nothing(empty, method):
    empty.resolve([ANN | {"id": 1}, HOME | {"id": 2}])
    last, hers = empty.link(1, 2), empty.person(1).id
    getattr(empty, method)(BOB | {"id": 1}, replace=True)
    now = persons(empty)
    assert now["1"] != hers and now["1"] != now["2"]
    assert empty.history(1)["action"].to_pylist()[-2:] == [
        "replaced",
        "new" if method == "resolve" else "added",
    ]
    assert empty.changes(last)["person_id"].to_pylist() == [None, now["1"]]
    empty.resolve()
    assert persons(empty) == now


def test_few_updates_are_doubted_and_hardly_a_stranger_passes(sample, model):
    from fastid.resolve.strangers import are_strangers

    snapshot = fastid.Index.build(sample["train"], model=model)._now()
    records = snapshot.registry.take(snapshot.registry.places())
    entities = records.column(-1)
    order = sorted(range(len(records)), key=entities.__getitem__)
    for same, least, most in ((True, 0, 0.03), (False, 0.97, 1)):
        pairs = [
            (a, b)
            for a, b in zip(order, order[1 if same else 97 :], strict=False)
            if (entities[a] == entities[b]) == same
        ]
        sides = (records.take(side) for side in zip(*pairs, strict=True))
        assert least <= are_strangers(snapshot.learned, snapshot.registry, *sides).mean() <= most
