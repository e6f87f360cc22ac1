"""Text files as people have them give the clean table, or an error that names the place."""

import bz2
import gzip
import io
import json
import lzma
import re
import sys
from contextlib import closing

import pyarrow as pa
import pytest

from fastid.errors import InputError
from fastid.events import listen
from fastid.tables import ReadOptions, decoding, read_batches, read_table
from fastid.tables.options import MAX_CELL_BYTES, MAX_COLUMNS, MAX_ROW_BYTES

CLEAN = (
    "id,name,born,postcode\n007,Zoé Marwick,1984-03-07,04217\n7,Nan O'Neil,,\n"
    "9007199254740993,Ida Müller,1975,NULL\n"
)
TABLE = {
    "id": ["007", "7", "9007199254740993"],
    "name": ["Zoé Marwick", "Nan O'Neil", "Ida Müller"],
    "born": ["1984-03-07", "", "1975"],
    "postcode": ["04217", "", "NULL"],
}
RECORDS = [dict(zip(TABLE, row, strict=True)) for row in zip(*TABLE.values(), strict=True)]
JSON_LINES = "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in RECORDS)


@pytest.fixture
def said():
    texts = []
    with listen(lambda event: texts.append(event.text)):
        yield texts


@pytest.fixture
def read(tmp_path, said):
    def read(content, name="people.csv", **options):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(tmp_path / name, ReadOptions(**options)).to_pydict()

    return read


FORMS = {
    "semicolons": (CLEAN.replace(",", ";"), "semicolons"),
    "tabs": (CLEAN.replace(",", "\t"), "tabs"),
    "bars": (CLEAN.replace(",", "|"), "bars"),
    "declared separator": ("sep=;\n" + CLEAN.replace(",", ";"), "semicolons"),
    "cp1252": (CLEAN.encode("cp1252"), "cp1252"),
    "utf-16": (CLEAN.encode("utf-16"), "utf-16"),
    "utf-16 without a mark": (CLEAN.encode("utf-16-le"), "utf-16"),
    "utf-32": (CLEAN.encode("utf-32"), "utf-32"),
    "title": ("Members\n\n" + CLEAN, "line 3"),
    "padded title": ("Members,,,\nPrinted,2024-01-05,,\n,,,\n" + CLEAN, "line 4"),
    "title with commas": ("Members, north, all years\n" + CLEAN, "line 2"),
    "title over semicolons": ("Members, north\n" + CLEAN.replace(",", ";"), "line 2"),
    "row labels": (
        "".join(f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
        "row numbers",
    ),
    "header again": (CLEAN.replace("\n7,", "\nid,name,born,postcode\n7,"), "repeats the column names"),
    "joined files": (CLEAN + '\ufeff"id","name","born","postcode"\n' * 2, "2 rows of"),
    "units": (CLEAN.replace("postcode\n", "postcode\n,(in full),dd/mm/yyyy,-\n"), "line 2 of"),
    "units below a title": ("Members\n" + CLEAN.replace("postcode\n", "postcode\n,,years,\n"), "units"),
    "clean": (CLEAN, None),
    "a space after each separator": (CLEAN.replace(",", ", "), None),
    "byte-order mark": (CLEAN.encode("utf-8-sig"), None),
    "crlf": (CLEAN.replace("\n", "\r\n"), None),
    "cr": (CLEAN.replace("\n", "\r"), None),
    "no last line end": (CLEAN.rstrip(), None),
    "blank rows": ("\n" + CLEAN.replace("\n", "\n\n,,,\n  \n"), None),
    "trailing separators": (CLEAN.replace("\n", ",\n"), None),
    "all quoted": ('"' + CLEAN.replace(",", '","').replace("\n", '"\n"')[:-1], None),
    "gzip": (gzip.compress(CLEAN.encode(), mtime=0), None),
    "bzip2": (bz2.compress(CLEAN.encode()), None),
    "xz": (lzma.compress(CLEAN.encode()), None),
    "zstd": (pa.compress(CLEAN.encode(), "zstd", asbytes=True), None),
    "json lines": (JSON_LINES, None),
    "json lines from windows": (JSON_LINES.replace("\n", "\r\n\r\n").encode("utf-16"), "utf-16"),
    "json list": (json.dumps(RECORDS, indent=2), None),
}


@pytest.mark.parametrize("block_bytes", [7, 1 << 20])
@pytest.mark.parametrize("form", FORMS)
def test_every_usual_form_gives_the_clean_table_and_reports_its_guess(
    read, said, monkeypatch, form, block_bytes
):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", block_bytes)
    content, guess = FORMS[form]
    assert read(content) == TABLE
    assert guess in " ".join(said) if guess else not said


@pytest.mark.parametrize("form", ["clean", "utf-16", "gzip", "json lines"])
def test_standard_input_is_read_like_a_file(monkeypatch, form):
    content = FORMS[form][0]
    content = content.encode() if isinstance(content, str) else content
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert read_table("-").to_pydict() == TABLE


class Trickle(io.RawIOBase):
    """A pipe that gives one byte at a time."""

    def __init__(self, content):
        self.source = io.BytesIO(content)

    def readable(self):
        return True

    def readinto(self, buffer):
        return self.source.readinto(memoryview(buffer)[:1])


@pytest.mark.parametrize("form", ["utf-16 without a mark", "utf-32", "gzip", "bzip2", "xz", "zstd"])
def test_a_slow_pipe_is_recognised_and_left_open(monkeypatch, form):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BufferedReader(Trickle(FORMS[form][0]))))
    assert read_table("-").to_pydict() == TABLE
    assert not sys.stdin.closed


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8"])
def test_the_encoding_may_first_show_far_into_the_file(read, monkeypatch, encoding):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 1024)
    names = ["Ann Roe"] * 3000 + ["Zoé Marwick"]
    assert read("\n".join(["name", *names]).encode(encoding))["name"] == names


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "utf-32"])
@pytest.mark.parametrize("shift", range(12))
def test_a_sample_that_ends_inside_a_character_does_not_mislead(read, monkeypatch, encoding, shift):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 1024)
    names = ["A" * (shift + 1)] + ["𠮷田 Zoé"] * 700
    assert read("\n".join(["name", *names]).encode(encoding))["name"] == names


@pytest.mark.parametrize("n_before", [1, 3000])
@pytest.mark.parametrize("encodings", [("utf-8", "cp1252"), ("cp1252", "utf-8")])
def test_a_file_that_mixes_encodings_is_refused_with_a_line(read, monkeypatch, encodings, n_before):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 1024)
    first = ("id,name\r\n" + "1,Ann Roe\r\n" * 500 + "2,Zoé Marwick\r\n" * n_before).encode(encodings[0])
    line = 502 if n_before == 1 and encodings[0] == "utf-8" else 502 + n_before
    with pytest.raises(InputError, match=rf"[Ll]ine {line:,} .*--encoding") as error:
        read(first + "3,Ida Müller\r\n".encode(encodings[1]))
    assert re.search("mix(es)? encodings", str(error.value)) and "ller" not in str(error.value)


def test_a_named_encoding_is_taken_at_its_word(read):
    assert read(b"name\nREN\xc9\xa0\nZo\xe9\n", encoding="cp1252")["name"] == ["RENÉ\xa0", "Zoé"]
    with pytest.raises(InputError, match=r"Line 4 .* not utf-16"):
        read(CLEAN.encode("utf-16")[:-1], encoding="utf-16")


@pytest.mark.parametrize("form", ["gzip", "bzip2", "xz", "zstd"])
def test_a_damaged_archive_is_refused(read, form):
    packed = FORMS[form][0]
    for content in (packed[:-12], packed[:6] + b"\xff" * 20 + packed[26:]):
        with pytest.raises(InputError, match="damaged or cut short"):
            read(content)


def test_the_content_counts_and_not_the_name(read):
    assert read(CLEAN, "people.csv.gz") == read(FORMS["bzip2"][0], "people.csv.gz") == TABLE


@pytest.mark.parametrize("pack", [bytes, gzip.compress], ids=["plain", "gzip"])
@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_pipe_gives_rows_long_before_its_end(monkeypatch, encoding, pack):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 1024)
    rows = "".join(f"{n**5 % 10**15},Zoé Marwick\n" for n in range(150_000))
    pipe = io.BytesIO(content := pack(f"id,name\n{rows}".encode(encoding)))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(pipe))
    with closing(read_batches("-", batch_rows=10)) as batches:
        assert next(batches)["name"][0].as_py() == "Zoé Marwick"
        assert pipe.tell() < len(content) / 2


def test_options_override_detection(read):
    assert read("a:b\n1:2\n", separator=":") == {"a": ["1"], "b": ["2"]}
    assert read("a\tb\n1\t2\n", separator="tab") == {"a": ["1"], "b": ["2"]}
    assert read("имя\nОля\n".encode("cp1251"), encoding="cp1251") == {"имя": ["Оля"]}
    assert read("x,y\na,b\n1,2\n", header_row=2) == {"a": ["1"], "b": ["2"]}


@pytest.mark.parametrize("content", ["1;2\n", "sep=;\n1;2\n"])
def test_a_file_may_have_no_header(read, content):
    assert read(content, header_row=0) == {"column_1": ["1"], "column_2": ["2"]}


@pytest.mark.parametrize(
    "options", [{"separator": ";;"}, {"separator": '"'}, {"encoding": "elvish"}, {"header_row": -1}]
)
def test_impossible_options_are_refused(options):
    with pytest.raises(InputError):
        ReadOptions(**options)


@pytest.mark.parametrize("name", ["A\ufffdn", "A\0n", "𠮷田", "x" * 200, "Zoe\u0301", "محمد", "A\u2028n"])
def test_odd_text_comes_through_whole(read, name):
    assert read(f"id,name\n1,{name}\n")["name"] == [name]


def test_commas_in_the_cells_of_a_semicolon_file_do_not_mislead(read):
    assert read("id;name\n1;Roe, Ann, Dr\n2;Lee, Bo, Mr\n")["name"] == ["Roe, Ann, Dr", "Lee, Bo, Mr"]


def test_quotes_inside_a_cell_are_plain_characters(read):
    assert read('id,name\n1,"Bo" Lee\n2,Al 5\'11"\n')["name"] == ['"Bo" Lee', "Al 5'11\""]


def test_spaces_are_dropped_around_quotes_only(read):
    assert read('name,town\n "Roe, Ann" , Ely\n') == {"name": ["Roe, Ann"], "town": [" Ely"]}


def test_a_header_with_gaps_is_no_title(read):
    assert list(read("id,name,,\nP1,Ann,x,y\nP2,Bo,z,w\n")) == ["id", "name", "column_3", "column_4"]


@pytest.mark.parametrize("end", ["Total,,,3", "Printed by the clerk,,,\nConfidential,,,", "3 rows,,,"])
def test_a_closing_note_is_kept_with_a_warning(read, said, end):
    assert read(CLEAN + end)["id"][:4] == [*TABLE["id"], end.split(",")[0]]
    assert len(said) == 1 and said[0].startswith("Row 4 of") and "a total or a note" in said[0]


@pytest.mark.parametrize("end", ["8,,,", ",Ann Roe,,", "id,name,born,12345678", "id,,,"])
def test_a_thin_or_odd_last_record_is_no_note_and_no_header(read, said, end):
    assert len(read(CLEAN + end)["id"]) == 4 and not said


@pytest.mark.parametrize("first", ["8,(none),,-", ',"[""Ann"", ""Anna""]",,', ',"(51.5, 0.1)",,', ",Kim,,"])
def test_a_thin_first_record_is_no_row_of_units(read, said, first):
    assert len(read(CLEAN.replace("postcode\n", f"postcode\n{first}\n"))["id"]) == 4 and not said


def test_naming_the_header_keeps_a_record_that_looks_like_units(read):
    assert read("a,b\n-,-\nx,y\n", header_row=1)["a"] == ["-", "x"]


def test_a_header_alone_is_an_empty_table(read):
    assert read("id,name\n") == {"id": [], "name": []}


def test_repeated_and_unnamed_columns_are_kept_under_new_names(read, said):
    assert list(read("a,a,,a_2\n1,2,3,4\n")) == ["a", "a_3", "column_3", "a_2"]
    assert len(said) == 2


@pytest.mark.parametrize("n_before", [0, 3, 500])
@pytest.mark.parametrize(
    "fault", ["9,Secret,x", "9,Secret,x,y,z", "Secret", '9,"Secret', '9,"Secret\n10,"Bo"']
)
def test_a_faulty_row_is_an_error_with_its_line_and_without_its_data(read, monkeypatch, n_before, fault):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 256)
    content = "id,name\r\n" + '1,"Ann\r\nRoe"\r\n' * n_before + fault + "\n"
    with pytest.raises(InputError, match=rf"[Ll]ine {2 + 2 * n_before:,} of .*people.csv") as error:
        read(content)
    assert "Secret" not in str(error.value)


def test_two_stray_quotes_that_swallow_records_get_a_warning(read, said):
    read('id,name\n1,"Ann\n2,Bo\n3,Cy"\n4,Di\n')
    assert "from line 2 to line 4" in said[0]


DEPTH = 700 if sys.version_info < (3, 12) else 200_000  # Later Pythons can nest further.
REFUSED = {
    "empty": ("", "nothing in"),
    "blank": ("\n \n", "nothing in"),
    "no header": ("1,Ann,1984-03-07\n2,Bo,1990-01-01\n", "--header-row"),
    "records wider than the header": ("id,name\nP1,Ann\nP2,a,b,c\nP3,d,e,f\n", "Line 3 .* 4 cells"),
    "unquoted names": ("name\nRoe, Ann\nLee, Bo\n", "Line 2 .* quotes"),
    "record below a title": ("Members\n1,Ann,Roe\n2,Bo,Lee\n", "Line 2 .* looks like a record"),
    "7z": (b"7z\xbc\xaf\x27\x1c", "Unpack"),
    "cp1252 after a mark": (b"\xef\xbb\xbf" + CLEAN.encode("cp1252"), "mix encodings.* line 1 "),
    "big-endian without a mark": (CLEAN.encode("utf-16-be"), "--encoding"),
    "binary": (bytes(500), "not text"),
    "cut utf-16": (CLEAN.encode("utf-16")[:-1], "--encoding"),
    "cut parquet": (b"PAR1\x15\x00", "Parquet"),
    "bad json": ('{"a": 1}\n\n{"a": \n', "Line 3 .* not valid JSON"),
    "json number": ('{"a": 1}\n5\n', "Line 2 .* not a JSON object"),
    "json key twice": ('{"a": 1, "a": 2}', "same key twice"),
    "json nested": ('{"a": ' + "[" * DEPTH + "]" * DEPTH + "}", "too deeply"),
    "json bottomless": ('{"a": ' + "[" * 100_000, "too deeply"),
    "long cell": ("a,b\n1," + "x" * (MAX_CELL_BYTES + 1), "column 2 on line 2 .* limit"),
    "long json cell": ('{"a": "' + "x" * (MAX_CELL_BYTES + 1) + '"}', "'a', row 1 .* limit"),
    "wide": (",".join(f"c{n}" for n in range(MAX_COLUMNS + 1)), "10,001 columns"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_what_cannot_be_read_is_refused_with_the_cause(read, case):
    content, message = REFUSED[case]
    with pytest.raises(InputError, match=message):
        read(content)


def test_an_endless_line_is_refused(read):
    with pytest.raises(InputError, match=r"line .* longer than the limit"):
        read(b"a,b\n" + b"x" * (MAX_ROW_BYTES + 1))


def test_the_limits_themselves_are_allowed(read):
    assert read("a,b\n1," + "x" * MAX_CELL_BYTES)["b"] == ["x" * MAX_CELL_BYTES]
    assert len(read(",".join(f"c{n}" for n in range(MAX_COLUMNS)))) == MAX_COLUMNS


def test_a_wrong_path_is_explained(tmp_path):
    with pytest.raises(InputError, match="no file"):
        read_table(tmp_path / "absent.csv")
    with pytest.raises(InputError, match=r"is a folder|may not read"):
        read_table(tmp_path)


@pytest.mark.parametrize("document", [{"people": RECORDS}, TABLE])
def test_a_table_inside_one_json_object_gets_a_warning(read, said, document):
    read(json.dumps(document))
    assert "whole table" in said[0]


def test_json_values_become_text_without_loss(read):
    content = '{"id": 9007199254740993, "zip": 4217.0, "v": [1, 0.5]}\n{"id": null, "\\ud800": true}\n'
    assert read(content) == {
        "id": ["9007199254740993", ""],
        "zip": ["4217", ""],
        "v": ["1 0.5", ""],
        "\ufffd": ["", "true"],
    }


@pytest.mark.parametrize(("n_rows", "sizes"), [(0, [0]), (40, [40]), (80, [40, 40]), (201, [40] * 5 + [1])])
def test_batches_add_up_to_the_table(tmp_path, monkeypatch, n_rows, sizes):
    monkeypatch.setattr(decoding, "BLOCK_BYTES", 64)
    path = tmp_path / "people.csv"
    path.write_text("id,name\n" + "".join(f"{n},Ann\n" for n in range(n_rows)))
    batches = list(read_batches(path, batch_rows=40))
    assert [batch.num_rows for batch in batches] == sizes
    assert [row for batch in batches for row in batch.to_pylist()] == read_table(path).to_pylist()


def test_a_late_key_widens_a_table_but_stops_a_stream(tmp_path):
    path = tmp_path / "people.jsonl"
    path.write_text('{"a": 1}\n' * 5000 + '{"b": 2}\n')
    assert read_table(path).slice(5000).to_pylist() == [{"a": "", "b": "2"}]
    with pytest.raises(InputError, match=r"'b' first appears .*people\.jsonl"):
        list(read_batches(path, batch_rows=1000))
