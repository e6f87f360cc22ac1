"""A telephone number is the same with its plus, without it, and as it is dialled at home."""

import random

import phonenumbers as pn
import pyarrow as pa
import pytest

from fastid import distances
from fastid.fields.phone import PhoneField
from fastid.fields.samples import ColumnSample
from fastid_ext.text.tidy import clean_plain

EXAMPLES = [
    number
    for region in sorted(pn.SUPPORTED_REGIONS)
    for kind in (pn.PhoneNumberType.FIXED_LINE, pn.PhoneNumberType.MOBILE)
    if (number := pn.example_number_for_type(region, kind))
]
FULL = [pn.format_number(number, pn.PhoneNumberFormat.E164) for number in EXAMPLES]


def digits(field, text):
    return field.clean(text).partition(b"\x1e")[0]


def test_every_country_agrees_with_and_without_its_plus():
    for full in FULL:
        field = PhoneField.fit(ColumnSample("phone", [full]))
        assert digits(field, full) == digits(field, full[1:]), full
    assert not distances.paired(
        ["+45 32 12 34 56", "+33612345678"], ["4532123456", "33612345678"], kind="phone"
    ).any()


def test_national_forms_agree_but_where_they_are_other_digits():
    unlike = set()
    for number, full in zip(EXAMPLES, FULL, strict=True):
        field = PhoneField.fit(ColumnSample("phone", [full]))
        if digits(field, full) != digits(field, pn.format_number(number, pn.PhoneNumberFormat.NATIONAL)):
            unlike.add(pn.region_code_for_number(number))
    assert unlike == {"AR"}  # A mobile has a 15 inside it at home, and a 9 before it from abroad.


def test_a_column_that_lost_every_plus_finds_the_numbers_that_have_one():
    field = PhoneField.fit(ColumnSample("phone", [f"45321234{n:02}" for n in range(30)]))
    assert digits(field, "4532123407") == digits(field, "+45 32 12 34 07") == b"32123407"


def test_an_area_code_is_not_taken_for_a_country_that_the_column_lacks():
    field = PhoneField.fit(ColumnSample("phone", ["(502) 441-7726", "651-234-5678", "+1 859 330 2184"]))
    assert digits(field, "651-234-5678") == b"6512345678"
    assert digits(field, "8 495 123-45-67") == digits(field, "+7 495 1234567")


@pytest.mark.parametrize("shown", [["5024417726"], ["+4532123456", "+3612345678"], FULL])
def test_the_quick_ways_to_clean_equal_the_plain_one(shown):
    rng, field = random.Random(0), PhoneField.fit(ColumnSample("phone", shown))
    starts = ["", "0", "00", "1", "45", "06", "(0", "8"]
    texts = [rng.choice(starts) + str(rng.randrange(10 ** rng.randint(5, 12))) for _ in range(3000)]
    expected = [field.clean(text) for text in texts]
    assert field.clean_column(pa.chunked_array([texts])).column(0) == expected
    for text, cell in zip(texts, expected, strict=True):
        assert clean_plain((field.plain_cells(),), [text])[0][0] in (None, cell)
