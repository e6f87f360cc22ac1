from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastid.errors import InputError
from fastid.fields.dates.kind import DateField
from fastid.fields.dates.parsing import date_share, infer_order, is_whole, parse_date


@pytest.mark.parametrize(
    "text",
    [
        *("1984-03-07", "19840307", "19840307.0", "1984/3/7", " 1984-03-07 ", "07.03.1984", "7/3/84"),
        *("07031984", "7031984", "7 Mar 1984", "07-MAR-84", "07MAR1984", "March 7th, 1984", "7. März 1984"),
        *("Wednesday, 7 March 1984", "7 de marzo de 1984", "1984年3月7日", "١٩٨٤-٠٣-٠٧", "30748", "30748.5"),
        *("1984-03-07T00:00:00Z", "1984-03-07 23:30:00.5-05:00", "7/3/1984 12:00 AM", "19840307120000"),
        "Wed Mar 07 00:00:00 UTC 1984",
    ],
)
def test_every_spelling_is_one_date(text):
    assert parse_date(text, "dmy") == "19840307"


@settings(derandomize=True, deadline=None)
@given(st.dates(date(date.today().year - 99, 1, 1), date(date.today().year, 12, 31)))
def test_a_formatted_date_reads_back(day):
    forms = {
        None: ["%Y-%m-%d", "%Y%m%d", "%d %b %Y", "%B %d, %Y"],
        "dmy": ["%d.%m.%y", "%d%m%Y"],
        "mdy": ["%m/%d/%Y"],
    }
    for order, patterns in forms.items():
        for pattern in patterns:
            assert parse_date(day.strftime(pattern), order) == f"{day:%Y%m%d}"
    if (serial := (day - date(1899, 12, 30)).days) > 2100:
        assert parse_date(str(serial), None) == f"{day:%Y%m%d}"


def test_a_short_year_is_in_the_past():
    assert parse_date("09-03-61", "dmy") == "19610309"
    assert parse_date("09-03-05", "mdy") == "20050903"


@pytest.mark.parametrize(
    ("text", "parsed"),
    [
        *(
            ("1991-02-30", "19910230"),
            ("1975-00-00", "1975????"),
            ("1975", "1975????"),
            ("1975.0", "1975????"),
        ),
        *(
            ("1975-06", "197506??"),
            ("June 1975", "197506??"),
            ("??/06/1975", "197506??"),
            ("7 June", "????0607"),
        ),
        *(
            ("", ""),
            ("N/A", ""),
            ("0000-00-00", ""),
            ("00/00/00", ""),
            ("12 Oak Road", ""),
            ("555-010-2288", ""),
        ),
    ],
)
def test_the_known_parts_are_kept(text, parsed):
    assert parse_date(text, "dmy") == parsed
    assert not is_whole(parsed)


def test_a_lone_date_needs_an_order_only_if_it_fits_both():
    assert parse_date("25/03/1984", None) == parse_date("03/25/1984", None) == "19840325"
    assert is_whole(parse_date("03/03/1984", None))
    for order in (None, "ymd"):
        with pytest.raises(InputError, match="--date-order"):
            parse_date("07/03/1984", order)


def test_a_column_shows_its_order_despite_a_typo():
    assert infer_order(["07/03/1984", "25/03/1984", ""], "born") == "dmy"
    assert infer_order([f"03/{day}/1984" for day in range(1, 29)] + ["25/03/1984"], "born") == "mdy"
    assert infer_order(["1984-03-07", "7 Mar 1984", "03/03/1984", "1975"], "born") is None


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["07/03/1984", "01/02/1990"], "fit both.*--date-order"),
        (["07/03/1984", "25/03/1984", "03/25/1984"], "mixes.*--date-order"),
        (["84-03-07", "61-11-02", "75-01-30"], "years in full"),
    ],
)
def test_a_doubtful_column_is_named(values, message):
    with pytest.raises(InputError, match=message) as error:
        infer_order(values, "born")
    assert "'born'" in str(error.value)


def test_codes_do_not_look_like_dates():
    assert date_share(["30748", "04217", "5550102288", "1975", "Ann", "55501022"]) == date_share([]) == 0
    assert date_share(["1984-03-07", "03/25/1984", "19840307", " ", "soon"]) == 0.75


def test_a_model_keeps_the_century_of_the_year_it_was_trained_in():
    kept = DateField(**DateField("born", "dmy", last_year=2030).settings())
    assert [kept.clean(f"07.03.{year}") for year in ("30", "31")] == [b"20300307", b"19310307"]
    assert DateField("born").last_year == date.today().year
