"""Each column gets the right kind, and spellings of one value are cleaned alike."""

import random
import unicodedata
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from fastid import InputError
from fastid.events import listen
from fastid.fields.dates.parsing import is_whole
from fastid.fields.folding import fold
from fastid.fields.kinds import KINDS
from fastid.fields.number import parse_number
from fastid.fields.records import ENTITY
from fastid.mapping.reader import Reader, _n_partial
from fastid.training.inputs import TrainingInputs
from fastid_ext.text.tidy import clean_plain
from tests.invented import schema_of

FIELDS = {kind: KINDS[kind]("f") for kind in ("name", "text", "code", "category", "number")}
FIELDS |= {kind: KINDS[kind]("f") for kind in ("phone", "identifier", "address")}
FIELDS["email"] = KINDS["email"]("f", domains=("example.org",))
FIELDS["date"] = KINDS["date"]("f", order="dmy")
N_ROWS = 400


@pytest.fixture
def said():
    texts = []
    with listen(lambda event: texts.append(event.text)):
        yield texts


def column(make):
    rng = random.Random(0)
    return pa.chunked_array([[make(rng) for _ in range(N_ROWS)]], pa.string())


def word(rng, letters="abcdefghij"):
    return "".join(rng.choices(letters, k=6)).title()


def day(rng):
    return f"19{rng.randint(30, 99)}-{rng.randint(1, 12):02}-{rng.randint(1, 28):02}"


def phone(rng):
    return f"(555) 01{rng.randrange(10)}-{rng.randrange(10_000):04}"


def digits(rng):
    return str(rng.randrange(10**9, 10**10))


def choose_fields(columns, asked=None):
    return TrainingInputs([], None, {}).choose_fields(pa.table(columns), asked)


def kinds_of(columns, asked=None):
    return {field.name: field.kind for field in choose_fields(columns, asked)}


@pytest.mark.parametrize(
    ("title", "make", "kind"),
    [
        *((title, word, "name") for title in ("First Name", "SURNAME", "Prénom", "LASTNAME2", "mothersname")),
        ("Фамилия", lambda rng: word(rng, "абвгдежзик"), "name"),
        *((title, word, "text") for title in ("street_name", "streetname", "username", "town")),
        ("email", lambda rng: f"{word(rng)}{rng.randrange(99)}@example.org", "email"),
        ("x", day, "date"),
        ("x", lambda rng: day(rng).replace("-", ""), "date"),
        ("dob", lambda rng: str(rng.randrange(10_000, 40_000)), "date"),
        ("x", lambda rng: str(rng.randrange(10_000, 40_000)), "code"),
        ("x", phone, "phone"),
        *((title, digits, "phone") for title in ("Telefonnummer", "cell", "Телефон", "電話番号", "home_tel")),
        ("x", lambda rng: f"{phone(rng)}; {phone(rng)}", "phone"),
        *((title, digits, "identifier") for title in ("ssn", "NHS number", "x")),
        ("national_id", lambda rng: f"XXX-XX-{rng.randrange(10_000):04}", "identifier"),
        ("postcode", digits, "code"),
        ("x", lambda rng: f"{rng.randrange(999)} {word(rng)} Road", "address"),
        ("Anschrift", lambda rng: f"{word(rng)}gasse {rng.randrange(99)}", "address"),
        ("x", lambda rng: str(86_400_000 * rng.randrange(-9000, 9000)), "date"),
        ("x", lambda rng: f"25{day(rng)[2:]}", "date"),
        ("x", lambda rng: f'["{day(rng)}", "{day(rng)}"]', "date"),
        ("Alter", lambda rng: str(rng.randrange(99)), "number"),
        ("zip", lambda rng: f"{rng.randrange(99_999)}.0", "code"),
        ("postcode", lambda rng: f"{word(rng)[:2]}{rng.randrange(9)} 1{word(rng)[:2]}", "code"),
        ("birth_year", lambda rng: str(rng.randint(1930, 2020)), "number"),
        ("x", lambda rng: f"1,{rng.randint(40, 99)}", "number"),
        ("x", lambda rng: rng.choice(["A+", "A-", "O+"]), "category"),
    ],
)
def test_a_kind_is_detected_and_reported_however_many_cells_say_nothing(said, title, make, kind):
    assert kinds_of({title: column(make)}) == {title: kind}
    assert said == [f"Fields: {title} ({kind})."]
    for filler in ("", "NULL", "UNKNOWN", "NA", "-", "0000-00-00", None):
        sparse = column(lambda rng: make(rng) if rng.random() < 0.4 else filler)  # noqa: B023
        assert kinds_of({title: sparse}) == {title: kind}, filler


def test_a_kind_can_be_overridden():
    columns = {"Phone": column(phone), "town": column(word), "site": column(lambda _: "A")}
    asked = {"phone": "text", "town": "ignore", "site": "category"}
    assert kinds_of(columns, asked) == {"Phone": "text", "site": "category"}
    for wrong, message in [
        ({"fax": "code"}, "'fax', but the columns are"),
        ({"town": "place"}, "Choose from 'name'"),
        ({"phone": "ignore", "town": "ignore", "site": "ignore"}, "No column is left"),
    ]:
        with pytest.raises(InputError, match=message):
            choose_fields(columns, wrong)


def test_a_column_that_tells_nothing_is_named_and_left_out(said):
    useless = {
        "site": (column(lambda _: "A"), "one value only"),
        "fax": (column(lambda _: None), "is empty"),
        "job": (column(lambda rng: rng.choice(["UNKNOWN", "n/a"])), "only placeholders"),
        "again": (column(word), "repeats 'town'"),
    }
    assert kinds_of({"town": column(word)} | {name: cells for name, (cells, _) in useless.items()}) == {
        "town": "text"
    }
    for text, (name, (_, reason)) in zip(said, useless.items(), strict=False):
        assert repr(name) in text and reason in text


@pytest.mark.parametrize("titles", [("Surname", "forename"), ("Nachname", "Vorname"), ("Фамилия", "Имя")])
def test_first_and_last_names_are_found_among_other_names(titles):
    assert schema_of(map(KINDS["name"], ("alias", *titles))).swappable == (2, 1)


@pytest.mark.parametrize("kind", FIELDS)
def test_the_marks_of_a_missing_value_are_alike(kind):
    marks = ["", "  ", "\xa0", "NULL", "NaN", "NaT", "None", "N/A", "#N/A", "<NA>", "UNKNOWN", "?", "--"]
    marks += ["Unbekannt", "inconnu", "DECLINED", "not recorded", "不明", "неизвестно", "[]", "[null, null]"]
    marks += ["NA", "nan", "n.a."] * (kind != "name")
    assert [mark for mark in marks if FIELDS[kind].clean(mark)] == []


def test_surnames_that_look_like_marks_stay():
    assert [FIELDS["name"].clean(name) for name in ("Nan", "Null", "Na", "NA")] == b"nan null na na".split()


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        *(("code", text) for text in ("0000000000", "999-99-9999", "555-555-5555", "123456789", "5.55E+09")),
        *(("date", text) for text in ("1900-01-01", "01/01/1900", "0000-00-00", "31.12.9999")),
        *(("phone", text) for text in ("000-000-0000", "+1 999 999 9999", "123-456-7890", "no phone")),
        *(("email", text) for text in ("noemail@example.org", "NONE@none.com", "ann@noemail.com", "none")),
        *(("identifier", text) for text in ("XXX-XX-XXXX", "*****", "***-**-0000", "999-99-9999", "test")),
        *((kind, text) for kind in ("address", "text") for text in ("No Fixed Abode", "homeless", "S.D.F.")),
        ("code", "ZZ99 3VZ"),
    ],
)
def test_a_placeholder_is_missing(kind, text):
    assert FIELDS[kind].clean(text) == b""


@pytest.mark.parametrize(("filler", "found"), [("1/1/1970", "19700101"), ("12/31/1969", "19691231")])
def test_a_round_date_that_fills_a_column_is_its_placeholder(filler, found):
    (field,) = choose_fields({"born": column(lambda rng: filler if rng.random() < 0.2 else day(rng))})
    assert field.placeholders == (found,) and field.clean(filler) == b""
    assert field.clean("1971-01-01") == b"19710101"


@pytest.mark.parametrize(
    ("kind", "spellings"),
    [
        ("name", ["Zoé", unicodedata.normalize("NFD", "Zoé"), "ZOE", "Ｚｏｅ", "Zo\u200be", " zoe\t"]),
        ("name", ["O'Neil", "ONEIL", "O’Neil", "O`Neil", "O\ufffdNeil"]),
        ("name", ["Roe-Lee", "Roe  Lee", "Roe–Lee"]),
        ("name", ["Strauß", "STRAUSS"]),
        ("name", ["Иван", "ИВАН"]),
        ("name", ["Γιώργος", "ΓΙΩΡΓΟΣ"]),
        ("name", ["김민준", unicodedata.normalize("NFD", "김민준")]),
        ("text", ["12 North Oak Street", "12 N. Oak St."]),
        ("code", ["04217", "4217", "4217.0", "4217,0", "4217.00", "٠٤٢١٧"]),
        ("code", ["(555) 010-2288", "5550102288", "555.010.2288", "5.550102288E+09"]),
        ("code", ["ZZ1 9QX", "zz19qx"]),
        ("phone", ["(502) 441-7726", "1-502-441-7726", "+1 502 441 7726 x12", "502.441.7726 ext. 12"]),
        ("phone", ["5024417726", "5024417726.0", "5024417726,0", "5.024417726E+09", "cell: 502/441-7726"]),
        ("phone", ["07700 900418", "0044 7700 900418", "+44 (0)7700 900418", "011 44 7700 900418"]),
        ("phone", ["030/1234567", "+49 30 1234567", "0049 (0)30 1234567", "tel:+49-30-1234567;ext=2"]),
        ("phone", ["8 912 555-01-02", "+7 912 5550102", "79125550102"]),
        ("phone", ["06 12 34 56 78", "+33 6 12 34 56 78", "0033612345678", "Tél. 0612345678 poste 4"]),
        ("email", ["ann.roe@gmail.com", "AnnRoe+news@googlemail.com", "Ann Roe <a.nnroe@GMAIL.com>"]),
        ("email", ["ann.roe@outlook.com", "mailto:Ann.Roe+a@outlook.com", " ann.roe @ outlook.com"]),
        ("identifier", ["417-26-3958", "417263958", "0417 263 958", "#417263958", "417263958?"]),
        ("identifier", ["XXX-XX-3958", "***3958", "•••-••-3958", "#####3958", "*3958"]),
        ("address", ["418 Oak Road Apt 12", "418 Oak Rd #12", "Flat 12, 418 Oak Rd", "12/418 Oak Road"]),
        ("address", ["418 Oak Rd, Unit #12", "#12 - 418 Oak Rd", "418 Oak Rd; Apt 12", "Oak Rd 418/12"]),
        ("address", ["Lindenstraße 5", "Lindenstr. 5", "5 Lindenstrasse", "Lindenstr. Nr. 5"]),
        ("date", ["1984", "ABT 1984", "circa 1984", "~1984", "ca. 1984", "c1984", "1984?", "2527"]),
        ("date", ["1984-03-07", "2527-03-07", "07.03.2527", "25270307", "7 มี.ค. 2527", "about 7 Mar 1984"]),
        ("date", ["1984-03-07", "447465600000", "447462000000", "447465600", "/Date(447465600000)/"]),
        ("date", ["1984-03-07", "198403071530", "447465600000000000", "7 Marhc 1984", "7 de Marso de 1984"]),
        ("date", ["1941-02-03", "3rd Febuary 41", "-912297600000"]),
        ("category", ["F", "female", "Woman"]),
        ("category", ["1", "01", "1.0"]),
        ("number", ["1234.5", "1,234.5", "1.234,5", "1 234,50", "1\u202f234,5", "1'234.5", "1234,5"]),
        ("date", ["1984-03-07", "19840307", "07.03.1984", "7 Mar 1984", "1984-03-07T00:00:00Z", "30748"]),
    ],
)
def test_spellings_of_one_value_agree(kind, spellings):
    cells = [FIELDS[kind].clean(text) for text in spellings]
    (cleaned,) = {
        cell.partition(b"\x1e")[0] if kind == "phone" else cell for cell in cells
    }  # but for its country
    assert cleaned and FIELDS[kind].clean_column(pa.chunked_array([spellings])).column(0) == cells


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("name", ["李明", "李铭", "黎明", "محمد", "أحمد", "दीपक", "สมชาย", "ゆき", "𠮷田", "𠮷川"]),
        ("name", ["a" * 200, "a" * 199 + "b", "a" * 201]),
        ("code", ["4217", "42170", "421700", "22222", "4217.5"]),
        (
            "email",
            ["ann.roe@example.org", "annroe@example.org", "annroe+a@example.org", "annroe@example.net"],
        ),
        ("phone", ["5024417726", "6024417726", "4417726"]),
        ("identifier", ["X1234567", "1234567X", "*1234567", "1234567"]),
        ("category", ["A+", "A-", "0", "none"]),
        ("number", ["0", "1.234", "1,234", "1.234.000", "-1.234"]),
    ],
)
def test_different_values_stay_different(kind, values):
    cleaned = {FIELDS[kind].clean(text) for text in values}
    assert len(cleaned) == len(values) and b"" not in cleaned


def test_what_is_no_number_is_not_read_as_one():
    assert [parse_number(text) for text in ("tall", "inf", "1-2", "1 23", "1.2.3", "1e999")] == [None] * 6


PIECES = [*"015.,+eE -/'\0é李𝒳\ufffd", "00", ".0", "E+0", "1984", "NULL", "street", "\u0301"]


PIECES += [
    *'#;|[]"*@x\n\t&(?',
    " or ",
    " AND ",
    " und ",
    "Apt ",
    "oak ",
    "strasse",
    "nr ",
    "XXX",
    "011",
    "44",
]
PIECES += ["5024417726", "417 ", "ann", "@gmail.com", "@example.org", "none", "12 ", "1984-03-07", "，"]


@pytest.mark.parametrize("kind", FIELDS)
def test_a_column_is_cleaned_as_its_cells_are(kind):
    rng, field = random.Random(0), FIELDS[kind]
    for size in (0, 1, 5, 4000):
        cells = [None, *("".join(rng.choices(PIECES, k=rng.randrange(7))) for _ in range(size))]
        chunks = pa.chunked_array([pa.array(["x", *cells[:3]], pa.string())[1:], cells[3:]], pa.string())
        cleaned = field.clean_column(chunks).column(0)
        assert [c for c, value in zip(cells, cleaned, strict=True) if value != field.clean(c or "")] == []


PLAIN_PIECES = [
    *"0123456789" * 2,
    *"  -().,'",
    *"Ann X oak No Apt Street STRASSE Male woman unknown na Jr Dr".split(),
]
PLAIN_PIECES += ["1984-", "2000-", "2999-", "03-", "00-", "00", "07", "1900-01-01", "502441", ".0", " or "]


@pytest.mark.parametrize("kind", [kind for kind in KINDS if KINDS[kind]("f").plain_cells()])
def test_a_plain_cell_is_cleaned_by_the_kernel_as_by_its_kind(kind):
    rng, field, n_plain = random.Random(0), KINDS[kind]("f"), 0
    field = replace(field, order="dmy", placeholders=("19840307",)) if kind == "date" else field
    plain = (field.plain_cells(),)
    texts = ["".join(rng.choices(PLAIN_PIECES, k=rng.randrange(1, 6))) for _ in range(20_000)]
    texts += ["{:04}-{:02}-{:02}".format(*map(rng.randrange, (3000, 14, 33))) for _ in range(2000)]
    for text in [*texts, "1984-03-07", "a" * 500, "é", "\ud800"]:
        (cell,), is_plain = clean_plain(plain, [text])
        assert cell == (field.clean(text) if is_plain else None), text
        n_plain += is_plain
    assert n_plain > 200


@pytest.mark.parametrize(
    ("kind", "text"), [("text", "Oak Falls"), ("phone", "(502) 441-7726"), ("code", "417 26")]
)
def test_a_space_does_not_keep_a_cell_from_being_plain(kind, text):
    field = KINDS[kind]("f")
    assert clean_plain((field.plain_cells(),), [text]) == ([field.clean(text)], True)


def test_dates_are_counted_as_partial_just_where_the_calendar_lacks_them():
    rng = random.Random(0)
    dates = ["".join(rng.choices("00011239?", k=8)) for _ in range(20_000)]
    rows = np.frombuffer("".join(dates).encode(), np.uint8).reshape(-1, 8)
    assert _n_partial(rows) == sum(not is_whole(date) for date in dates) < len(dates) - 100


def test_a_long_run_of_accents_is_folded_as_a_short_one_is():
    letters = "e\u0301\u0323क\u094d\u093cก\u0e48\u0e38김ﬁ "
    assert fold(letters * 100) == fold(letters) * 100
    assert fold("Zo" + "\u0301\u0323" * 20_000 + "e") == "Zoe"


def test_cells_that_cannot_be_read_are_counted(said):
    table = pa.table(
        {
            "born": ["1991-02-30", "1975-00-00", "1975", "soon", "1984-03-07", "N/A"],
            "phone": ["5.55E+09", "5.56E+09", "", "UNKNOWN", "5550102288", None],
            "height": ["tall", "170", "", "NULL", "1,70", "0"],
        }
    )
    fields = [KINDS["date"]("born"), KINDS["code"]("phone"), KINDS["number"]("height")]
    reader = Reader(schema_of(fields), table.column_names, {}, "the table")
    assert reader.records(table).column(0)[:4] == [b"19910230", b"1975????", b"1975????", b""]
    reader.finish()
    counts = [(text.split("'")[1], text.split(": ")[1][:7]) for text in said]
    assert counts == [("born", "1 cells"), ("born", "3 dates"), ("phone", "2 cells"), ("height", "1 cells")]


def test_a_missing_entity_groups_nobody():
    table = pa.table({"f": ["x"] * 8, "entity": ["NA", "nan", "NULL", " ", None, "Unknown", "007", "7"]})
    records = Reader(schema_of([FIELDS["name"]]), table.column_names, {}, "the table").records(table)
    assert records.column(ENTITY) == [b""] * 6 + [b"007", b"7"]
