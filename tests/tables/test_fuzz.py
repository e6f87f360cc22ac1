"""Only InputError escapes our parsers, and they agree with Python's own on well-formed input.

The examples are few and fixed. For a long random run, set FASTID_FUZZ to the number for each test.
"""

import csv
import io
import json
import os
import re
from contextlib import suppress
from unittest.mock import patch

import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fastid.errors import InputError
from fastid.events import listen
from fastid.fields.dates.parsing import date_share, infer_order, parse_date
from fastid.fields.names.words import NAME_WORDS
from fastid.tables import ReadOptions, decoding, delimited, read_table, write_table

N_EXAMPLES = int(os.environ.get("FASTID_FUZZ", "0"))
fuzz = settings(max_examples=N_EXAMPLES or 60, derandomize=not N_EXAMPLES, deadline=None, database=None)


def joined(pieces, max_size):
    return st.lists(st.sampled_from(pieces), max_size=max_size).map(pieces[0][:0].join)


CSV_PIECES = [*"\",;\t|\r\n '=#\0aé1\ufeff𠮷\x1a", '""', "\r\n", "a,b\n", '"a"', "sep=;\n", "1984-03-07"]
JSON_PIECES = [*'{}[]:,\n"1', '{"a":', '"b"', "null", "NaN", "1e999", '"\\ud800"', '{"":1}\n', '{"\\udc00":']
DATE_PIECES = [*"0123456789-/.:?T Z+,'²٣年", "00", "12", "31", "1984", "mar", "Juin", "xx", "th", "pm", "İ"]
NAME_PIECES = ["Ann", "Roe", "van", "Jr.", "II", "Dr", ",", " ", " ", "\t", "林", "."]

cells = joined(CSV_PIECES, 4)
tables = st.integers(2, 4).flatmap(
    lambda width: st.lists(st.lists(cells, min_size=width, max_size=width), min_size=1, max_size=8)
)
noise = joined([*(piece.encode() for piece in CSV_PIECES), b"\xff", b"\xfe", b"\xe9", b"\x1f\x8b"], 40)
block_sizes = st.sampled_from([1, 5, 32, 1 << 20])


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    with listen(lambda _: None):
        yield tmp_path_factory.mktemp("fuzz") / "table.csv"


def read(path, content, block_bytes=1 << 20, encoding="utf-8", **options):
    """Random characters are no language, so their encoding is named unless its detection is under test."""
    path.write_bytes(content)
    with patch.object(decoding, "BLOCK_BYTES", block_bytes):
        table = read_table(path, ReadOptions(encoding=encoding, **options))
    table.validate(full=True)
    assert len(set(table.column_names)) == table.num_columns
    return [list(record.values()) for record in table.to_pylist()]


def filled(rows):
    return [row for row in rows if "".join(row).strip(" \t\r\n\x1a")]


def titles(rows):
    return [f"c{position}" for position in range(len(rows[0]))]


@fuzz
@given(
    noise | st.binary(), block_sizes, st.sampled_from([None, None, 0, 2]), st.sampled_from([None, None, " "])
)
def test_any_bytes_give_a_table_or_an_input_error(path, content, block_bytes, header_row, separator):
    with suppress(InputError):
        read(path, content, block_bytes, None, header_row=header_row, separator=separator)


@fuzz
@given(tables, st.sampled_from(",;\t|"), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), block_sizes)
def test_well_formed_files_read_as_the_csv_module_reads_them(path, rows, separator, quoting, block_bytes):
    text = io.StringIO(newline="")
    # Plain rows first, so that the rest falls beyond the head and is cut into blocks.
    padding = [titles(rows)] + [["x"] * len(rows[0])] * (109 if block_bytes == 32 else 1)
    csv.writer(text, delimiter=separator, quoting=quoting).writerows(padding + rows)
    expected = list(csv.reader(io.StringIO(text.getvalue(), newline=""), delimiter=separator))[1:]
    if text.getvalue().count("\0") <= 8:  # More may be taken for a binary file.
        assert read(path, text.getvalue().encode(), block_bytes, verbatim=True) == filled(expected)


@fuzz
@given(st.text(st.characters(codec="utf-8", min_codepoint=0xA1), min_size=1), block_sizes)
def test_utf8_is_never_garbled_in_silence(path, text, block_bytes):
    content = f"id,name\n1,Ann Roe\n2,A{text}n\n".encode()
    try:
        assert read(path, content, block_bytes * 32, None) == [["1", "Ann Roe"], ["2", f"A{text}n"]]
    except InputError as error:
        assert "--encoding" in str(error)


@fuzz
@given(joined(CSV_PIECES, 20), st.sampled_from([16, 64, 1 << 20]))
def test_the_quick_reader_agrees_with_the_careful_one_on_any_text(path, text, block_bytes):
    def outcome(size):
        try:
            return read(path, ("a,b\n" * 101 + text).encode(), size, separator=",", header_row=1)
        except InputError as error:
            return str(error)

    quick = outcome(block_bytes)
    with patch.object(delimited._Parser, "_parse_quickly", lambda _, block: (block, None, 0)):
        assert quick == outcome(1 << 20)


@fuzz
@given(tables)
def test_written_csv_reads_back_and_starts_no_formula(path, rows):
    plain = ["x"] * len(rows[0])  # A first row of signs alone would be one of units.
    rows = [plain, *([cell.replace("\0", "") for cell in row] for row in rows)]
    write_table(pa.table(list(map(list, zip(*rows, strict=True))), names=titles(rows)), path)
    content = path.read_bytes()
    written = csv.reader(io.StringIO(content.decode(), newline=""))
    assert not any(cell.lstrip(" \t\r\n").startswith("=") for row in written for cell in row)
    assert read(path, content) == filled(rows)


@fuzz
@given(
    st.sampled_from(['{"a":', '[{"a":', '{"a":1}\n']),
    joined(JSON_PIECES, 8),
    st.sampled_from(["", "}", "}]"]),
)
def test_broken_json_gives_a_table_or_an_input_error(path, start, middle, end):
    with suppress(InputError):
        read(path, (start + middle + end).encode())


@fuzz
@given(st.lists(st.tuples(st.text(), st.integers()), min_size=1, max_size=5), st.booleans(), block_sizes)
def test_json_lines_read_back(path, rows, escaped, block_bytes):
    lines = [json.dumps({"a": text, "b": number}, ensure_ascii=escaped) for text, number in rows]
    assert read(path, "\n".join(lines).encode(), block_bytes) == [
        [text, str(number)] for text, number in rows
    ]


@fuzz
@given(st.lists(joined(DATE_PIECES, 10) | st.text(), max_size=6))
def test_any_text_is_a_date_or_nothing(values):
    for value in values:
        assert re.fullmatch(r"(([0-9]{4}|\?{4})([0-9]{2}|\?\?){2})?", parse_date(value, "mdy"))
    assert 0 <= date_share(values) <= 1
    with suppress(InputError):
        assert infer_order(values, "born") in ("dmy", "mdy", None)


@fuzz
@given(joined(NAME_PIECES, 12))
def test_splitting_a_name_loses_only_titles(text):
    def words(name):
        return sorted(word for word in name.replace(",", " ").split() if word not in ("Dr", "Dr."))

    assert words(" ".join(NAME_WORDS.split_name(text))) == words(text)
