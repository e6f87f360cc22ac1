"""A query that is written another way scores as it does written plainly."""

import pytest

from tests.resolve.kit import ANN

HOME = {"street": "418 Quillon Road", "phone": "5024417726"}


def log_odds(index, left, right=ANN | HOME):
    return index.score(left, right)["log_odds"][0].as_py()


def without(record, *names):
    return {name: value for name, value in record.items() if name not in names}


@pytest.mark.parametrize(
    ("written", "plain"),
    [
        ({"home_phone": "", "mobile": HOME["phone"]}, {"phone": HOME["phone"]}),
        ({"Home phone": "8593302184", "Cell": HOME["phone"]}, {"phone": "8593302184; 5024417726"}),
        ({"street": "Quillon Road", "house_number": "418"}, {"street": HOME["street"]}),
        ({"birth_date": "1970-01-01"}, {"birth_date": ""}),
        ({"birth_date": "--0419"}, {"birth_date": "0000-04-19"}),
        ({"birth_date": "197104191230+0100"}, {}),
        ({"birth_date": "1971-04-18T23:00:00Z"}, {"birth_date": "1971-04-18; 1971-04-19"}),
        ({"last_name": "VellacoÃ¼rt"}, {"last_name": "Vellacoürt"}),
    ],
)
def test_columns_and_values(index, written, plain):
    assert log_odds(index, ANN | written) == log_odds(index, ANN | plain)


@pytest.mark.parametrize(
    ("written", "first", "middle"),
    [
        ("VELLACOURT^ANNIKA^J^^DR", "Annika", "J"),
        *(
            (name, "A", "J")
            for name in ("Vellacourt AJ", "VELLACOURT A. J.", "A.J.Vellacourt", "Vellacourt, A.J.")
        ),
        *((name, "J", "R") for name in ("Vellacourt JR", "Vellacourt, J.R.", "JR Vellacourt")),
    ],
)
def test_whole_names(index, written, first, middle):
    rest = without(ANN, "first_name", "last_name")
    assert log_odds(index, rest | {"name": written}) == log_odds(
        index, ANN | {"first_name": first, "middle_name": middle}
    )


def test_a_clerks_abbreviation_is_a_nickname(index):
    assert "nickname" in index.identify(ANN | {"first_name": "Thos"}).explain(ANN | {"first_name": "Thomas"})


def test_a_post_box_is_a_box(index):
    boxes = [ANN | {"street": street} for street in ("P.O. Box 71", "Box 71", "PO BOX 71")]
    assert len({log_odds(index, box, boxes[1]) for box in boxes}) == 1


def test_two_countries_numbers_differ_but_each_fits_its_national_form(index):
    def weight(ours, theirs):
        return index.score({"phone": ours}, {"phone": theirs})["weight_phone"][0].as_py()

    london, maine = "+44 20 7946 0958", "+1 207 946 0958"
    assert weight(london, maine) < 0 < weight(london, "020 7946 0958") == weight(london, "+442079460958")
