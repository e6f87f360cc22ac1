"""Levenshtein through fastid.distances, against the textbook table and against rapidfuzz."""

import random
import signal
import sys
import time

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from rapidfuzz import process
from rapidfuzz.distance import Levenshtein

from fastid.distances import _edits, cdist, distance, paired
from fastid.errors import InputError
from fastid_ext.compare.paired import edits_of_pairs
from fastid_ext.text.cdist import Columns
from fastid_ext.text.codepoints import CodePoints
from tests.reference import edit_distance

FAR = 2**31 - 1
LENGTHS = [0, 1, 2, 3, 4, 5, *(edge + step for edge in (8, 16, 32, 64, 128) for step in (-1, 0, 1)), 200]
# The third has letters that differ in a single byte, and surrogates.
ALPHABETS = ["ab", "abcdeé\0ÿ", "aš\U00010061\U0010ffff\ud83d\ude00😀", "李王张刘ab"]


def damaged(rng, text, alphabet):
    for _ in range(rng.randrange(6)):
        at = rng.randint(0, len(text))
        text = text[:at] + rng.choice(["", *alphabet]) + text[at + rng.randrange(2) :]
    return text


def strings(rng, count, alphabet, lengths=LENGTHS):
    return ["".join(rng.choices(alphabet, k=rng.choice(lengths))) for _ in range(count)]


def by_rapidfuzz(a, b, cutoff=None):
    return process.cdist(a, b, scorer=Levenshtein.distance, score_cutoff=cutoff)


@st.composite
def pairs(draw):
    rng, alphabet = random.Random(draw(st.integers(0, 2**32))), draw(st.sampled_from(ALPHABETS))
    a, b = strings(rng, 2, alphabet)
    return a, damaged(rng, a, alphabet) if draw(st.booleans()) else b


@settings(derandomize=True, deadline=None, max_examples=300)
@given(pairs() | st.tuples(st.text(), st.text()))
def test_every_call_equals_the_textbook_with_cutoffs_around_the_distance(pair):
    a, b = pair
    edits = edit_distance(a, b)
    for cutoff in None, 0, max(edits - 1, 0), edits, edits + 1:
        expected = edits if cutoff is None else min(edits, cutoff + 1)
        assert distance(a, b, cutoff=cutoff) == expected
        assert paired([a, b], [b, a], cutoff=cutoff).tolist() == [expected] * 2
        assert cdist([a, b], [a, b], cutoff=cutoff).tolist() == [[0, expected], [expected, 0]]


@pytest.mark.parametrize("alphabet", range(len(ALPHABETS)))
def test_every_variant_equals_the_edit_distance(cpu_variant, alphabet):
    rng = random.Random(alphabet)
    b = ["".join(rng.choices(ALPHABETS[alphabet], k=length)) for length in LENGTHS] * 2
    a = [damaged(rng, text, ALPHABETS[alphabet]) for text in rng.sample(b[:19], 4)]
    assert cdist(a, b).tolist() == [[edit_distance(x, y) for y in b[: len(LENGTHS)]] * 2 for x in a]


@pytest.mark.parametrize("cutoff", [None, 0, 2, 17, 70])
@pytest.mark.parametrize("threads", [1, 2, 3])
def test_variants_threads_and_chunks_equal_rapidfuzz(cpu_variant, threads, cutoff, monkeypatch):
    monkeypatch.setattr(_edits, "STEPS_A_CHUNK", 50_000)
    monkeypatch.setattr(_edits, "COLUMNS_A_BLOCK", 301)
    monkeypatch.setattr(_edits, "PAIRS_A_CHUNK", 97)
    rng = random.Random(f"{threads} {cutoff}")
    for alphabet in ALPHABETS:
        b = strings(rng, 400, alphabet)
        a = [damaged(rng, text, alphabet) for text in b]
        options = {"cutoff": cutoff, "threads": threads}
        np.testing.assert_array_equal(cdist(a[:20], b, **options), by_rapidfuzz(a[:20], b, cutoff))
        expected = process.cpdist(a, b, scorer=Levenshtein.distance, score_cutoff=cutoff)
        np.testing.assert_array_equal(paired(a, b, **options), expected)


@pytest.mark.parametrize("lengths", [[3, 16], [17, 32], [33, 64]])
def test_any_number_of_columns_fills_its_lanes(cpu_variant, lengths):
    rng = random.Random(1)
    a, b = strings(rng, 3, "abc"), strings(rng, 258, "abc", lengths)
    expected = by_rapidfuzz(a, b)
    for count in 1, 7, 8, 9, 31, 32, 33, 63, 64, 65, 127, 128, 129, 256, 257:
        np.testing.assert_array_equal(cdist(a, b[:count]), expected[:, :count])


def test_thousands_of_letters_and_many_rows_against_few_columns():
    rng = random.Random(2)
    names = strings(rng, 3000, [chr(0x4E00 + i) for i in range(20_000)], [2, 3, 60])
    np.testing.assert_array_equal(cdist(names[:5], names), by_rapidfuzz(names[:5], names))
    tall = cdist(names, names[:5])
    np.testing.assert_array_equal(tall, by_rapidfuzz(names, names[:5]))
    assert tall.flags.c_contiguous


@pytest.mark.parametrize("alphabet", ["abcd", "ab😀"])
def test_strings_too_long_for_the_stack(alphabet):
    rng = random.Random(3)
    a, other = strings(rng, 2, alphabet, [9000])
    b = "x" + damaged(rng, a, alphabet) + "y"
    for cutoff in None, 1, 8:
        expected = by_rapidfuzz([a], [b, other, "ab"], cutoff)
        np.testing.assert_array_equal(cdist([a], [b, other, "ab"], cutoff=cutoff), expected)
        assert distance(a, b, cutoff=cutoff) == expected[0, 0]


def test_a_row_longer_than_a_lane_can_count(cpu_variant):
    assert cdist(["a" * 70_000], ["ab", "b" * 20, ""]).tolist() == [[69_999, 70_000, 70_000]]


CONTAINERS = {
    "tuple": tuple,
    "iterator": iter,
    "numpy objects": lambda values: np.array(values, object),
    "arrow": pa.array,
    "arrow large": lambda values: pa.array(values, pa.large_string()),
    "arrow view": lambda values: pa.array(values, pa.string_view()),
    "arrow slice": lambda values: pa.array(["é", *values, "z"], pa.large_string())[1:-1],
    "arrow chunks": lambda values: pa.chunked_array([values[:2], [], values[2:]], pa.string()),
    "arrow dictionary": lambda values: pa.array(values).dictionary_encode(),
    "pandas": lambda values: pd.Series(values, index=range(len(values), 0, -1)),
    "pandas arrow": lambda values: pd.Series(values, dtype="string[pyarrow]"),
    "pandas NA": lambda values: pd.Series(values, dtype="string[python]"),
    "pandas category": lambda values: pd.Series(values, dtype="category"),
    "pandas index": pd.Index,
    "polars": pl.Series,
}


@pytest.mark.parametrize("container", CONTAINERS.values(), ids=CONTAINERS)
@pytest.mark.parametrize("name", ["Zoe", "Zoë", "Zo😀李"])
def test_every_container_gives_the_same_answer(container, name, monkeypatch):
    monkeypatch.setattr(_edits, "PAIRS_A_CHUNK", 3)
    values, others = [name, None, "", name + "y", "Jon"], ["Zoe", "Ann", "Al", "Zoey", None]
    expected = [[FAR if None in (x, y) else edit_distance(x, y) for y in others] for x in values]
    assert cdist(container(values), others).tolist() == expected
    found = paired(container(values), container(others))
    is_arrow = isinstance(container(values), pa.Array | pa.ChunkedArray | pl.Series)
    assert found.tolist() == [None if is_arrow and each == FAR else each for each in np.diag(expected)]


def test_numpy_strings():
    assert paired(np.array(["Zoë", "x", "Jon"])[::2], np.array(["Zoe", "John"])).tolist() == [1, 1]


def test_bytes_under_an_arrow_null_are_ignored():
    offsets = np.array([0, 2, 3], np.int32)
    for hidden in b"\xff", b"x":
        buffers = [pa.py_buffer(part) for part in (b"\x01", offsets, b"Al" + hidden)]
        assert paired(pa.Array.from_buffers(pa.string(), 2, buffers), ["Ali", "x"]).tolist() == [1, None]


@pytest.mark.parametrize("missing", [None, float("nan"), pd.NA])
def test_a_missing_string_is_beyond_any_cutoff(cpu_variant, missing):
    assert distance(missing, missing) == FAR
    assert distance("", missing, cutoff=2) == 3
    assert paired([missing, ""], ["a", ""], cutoff=2).tolist() == [3, 0]
    assert cdist([missing, "a"], [missing, "", "a" * 20], cutoff=30).tolist() == [[31] * 3, [31, 1, 19]]


def test_results_are_int32_even_when_empty():
    for result, shape in (cdist([], ["a"]), (0, 1)), (cdist(["a"], []), (1, 0)), (paired([], []), (0,)):
        assert (result.shape, result.dtype) == (shape, np.int32)
    assert cdist(pa.array([], pa.string()), pa.array([""])).shape == (0, 1)


@pytest.mark.parametrize(("cutoff", "expected"), [(1.9, 2), (np.int64(0), 1), (np.inf, 4), (10**400, 4)])
def test_a_cutoff_may_be_any_number(cutoff, expected):
    assert paired(["abcd"], ["wxyz"], cutoff=cutoff).tolist() == [expected]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cdist("Secret", ["a"]), "a is of type str.*distance"),
        (lambda: cdist(["a"], {"Secret"}), "b is of type set"),
        (lambda: cdist(pd.DataFrame({"x": ["Secret"]}), ["a"]), "one column"),
        (lambda: cdist(["a"], ["a", b"Secret"]), r"b\[1\] is of type bytes"),
        (lambda: cdist(pa.array([1]), ["a"]), r"a\[0\] is of type int"),
        (lambda: paired(["a"] * 20_000 + [7], ["a"] * 20_001), r"a\[20000\] is of type int"),
        (lambda: paired(["a"], ["a", "b"]), "a has 1 values and b has 2"),
        (lambda: distance("a", 7), "b is of type int"),
        (lambda: distance("a", "b", kind="jaro"), "kind is 'jaro'.*levenshtein"),
        (lambda: distance("a", "b", cutoff=-1), "cutoff is -1"),
        (lambda: distance("a", "b", cutoff=float("nan")), "cutoff is nan"),
        (lambda: cdist(["a"], ["b"], threads=0), "threads is 0"),
    ],
)
def test_bad_input_is_named_without_its_data(call, message):
    with pytest.raises(InputError, match=message) as raised:
        call()
    assert "Secret" not in str(raised.value)


def test_kernels_refuse_sizes_that_do_not_fit():
    for starts in [0, 3, 2], [0, 1, 3], [1, 1, 2]:
        with pytest.raises(ValueError, match="starts"):
            CodePoints("ab", np.array(starts, np.int64), np.zeros(2))
    two = CodePoints("ab", np.array([0, 1, 2], np.int64), np.zeros(2))
    with pytest.raises(ValueError, match="a pair for each slot"):
        edits_of_pairs(two, two, 1, 5, np.empty(2, np.int32))
    with pytest.raises(ValueError, match="one slot per pair"):
        Columns(two, two, 0, 2).compare(0, 2, 5, np.empty((2, 1), np.int32))


@pytest.mark.skipif(sys.platform == "win32", reason="needs an interval timer")
@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize(("call", "count"), [(cdist, 150), (paired, 16_000)])
def test_ctrl_c_is_answered_in_a_job_of_half_a_minute(call, count, threads):
    length = 6000
    a, b = strings(random.Random(4), 2, "abcd", [length])
    handler = signal.signal(signal.SIGVTALRM, signal.default_int_handler)
    start = time.process_time()
    try:
        with pytest.raises(KeyboardInterrupt):
            signal.setitimer(signal.ITIMER_VIRTUAL, 0.2)
            call([a] * count, [b] * count, threads=threads)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, handler)
    assert time.process_time() - start < 5
