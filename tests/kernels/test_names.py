"""How two names are described, and the edits between scripts against a plain sum over all alignments."""

import math
import random
from functools import cache

import numpy as np
import pytest

from fastid.fields.kinds import KINDS
from fastid.fields.names.letters import guessed_counts, learn_letters, starting_counts, tables_of
from fastid.fields.schema import Schema
from fastid.model.evidence import describer_for
from fastid.profiles.person import with_roles
from fastid_ext.compare import Outcome
from fastid_ext.text.letters import SYMBOLS
from tests.invented import packed

FIELDS = Schema(with_roles([KINDS["name"](f"{part}_name") for part in ("first", "middle", "last")]))
STEM, INITIALS, JOINED = 9, 10, 11  # among the extras: see wholenames.pxd
CYRILLIC = b"\x1eB.."


def cells_of(name):
    cells = [field.clean(part) for field, part in zip(FIELDS, [*name.split("|"), ""], strict=True)]
    FIELDS.complete(cells)
    return cells


def describe(a, b, letters=None):
    describer = describer_for(FIELDS, np.zeros(0), starting_counts() if letters is None else letters)
    row, counts = np.zeros(1, np.int64), np.zeros((1, describer.n_counts), np.int64)
    outcomes, _, swapped, extras = describer.describe(
        packed([a], 4), row, packed([b], 4), row, counts, counts, 1
    )
    return [Outcome(outcome).name for outcome in outcomes[0]], swapped[0], extras[0]


@pytest.mark.parametrize(
    ("ours", "theirs", "expected"),
    [
        ("Ann|Lee|Roe", "Ann|Lee|Roe", "SAME SAME SAME SAME"),
        ("Roe|Ann|Lee", "Ann|Lee|Roe", "SAME SAME SAME WORDS_WITHIN"),
        ("Roe|Anne|L", "Ann|L|Roe", "SLIP SAME SAME WORDS_ALIKE"),
        ("Blatt|Ann|L", "Ann|L|Roe", "SAME SAME DIFFERENT SHARED_WORD"),
        ("Lee||Roe", "Ann|Lee|Roe", "MOVED SAME SAME WORDS_WITHIN"),
        ("Ann|Roe|Marsh", "Ann||Roe Marsh", "SAME MISSING SAME SAME"),
        ("Tom||Roe Jr", "Tom||Roe", "SAME MISSING SAME SAME"),
        ("Tom||Roe Jr", "Tom||Roe Sr", "SAME MISSING OTHER_GENERATION OTHER_GENERATION"),
        ("Twin A||Roe", "Twin B||Roe", "OTHER_BIRTH_ORDER MISSING SAME OTHER_BIRTH_ORDER"),
        ("Twin A|Joy|Roe", "Ida|Ann|Roe", "OTHER_BIRTH_ORDER DIFFERENT SAME SHARED_WORD"),
        ("Youssef||Roe", "Iusef||Roe", "SOUNDS_SAME MISSING SAME WORDS_ALIKE"),
        ("Ann||Fairweather", "Hugo||Fairweather", "DIFFERENT MISSING SAME SHARED_WORD"),
        ("Ann||Roe", "Hugo||Blatt", "DIFFERENT MISSING DIFFERENT DIFFERENT"),
    ],
)
def test_the_outcomes_say_what_happened(ours, theirs, expected):
    assert describe(cells_of(ours), cells_of(theirs))[0] == expected.split()


def test_swapped_names_are_told():
    assert [describe(cells_of(name), cells_of("Ann||Roe"))[1] for name in ("Roe||Ann", "Ann||Rowe")] == [1, 0]


@pytest.mark.parametrize(
    ("given", "stem", "initials"),
    [("Nellie", 3, 0), ("Gabe", 3, 0), ("JN", 1, 1), ("NJ", 1, 0), ("Bud", 0, 0)],
)
def test_a_word_left_over_may_be_a_short_form_of_the_other_name(given, stem, initials):
    names = cells_of(f"{given}||Gabler"), cells_of("Jacob|Nelson|Gabler")
    for ours, theirs in (names, names[::-1]):
        assert describe(ours, theirs)[2][[STEM, INITIALS]].tolist() == [stem, initials]


def plain_log_odds(table, foreign, latin):
    foreign, latin = ([SYMBOLS.index(letter) for letter in word] for word in (foreign, latin))

    @cache
    def ways(i, j):
        total = float(i == j == 0)
        total += ways(i - 1, j) * table[foreign[i - 1], 0] if i else 0
        total += ways(i, j - 1) * table[0, latin[j - 1]] if j else 0
        return total + (ways(i - 1, j - 1) * table[foreign[i - 1], latin[j - 1]] if i and j else 0)

    return math.log(ways(len(foreign), len(latin)) * table[0, 0])


def word(rng):
    return "".join(rng.choice("bdgklmnprv") + rng.choice("aeiou") for _ in range(rng.randint(1, 5)))


def test_the_log_odds_of_two_spellings_equal_the_plain_sum():
    rng, table = random.Random(0), tables_of(starting_counts())[1]
    for _ in range(100):
        foreign = word(rng)
        latin = rng.choice([word(rng), foreign[1:] + "s", foreign])
        a, b = [b""] * 3 + [foreign.encode() + CYRILLIC], [b""] * 3 + [latin.encode()]
        expected = max(plain_log_odds(table, foreign, latin), -20)
        assert describe(a, b)[2][JOINED] == describe(b, a)[2][JOINED] == pytest.approx(expected, abs=1e-4)


def test_letters_are_learned_from_pairs():
    """In this invented script, what the tables romanise as m stands for a z."""
    rng = random.Random(0)
    words = [word(rng) + word(rng) for _ in range(300)]
    foreign = packed([[each.encode() + CYRILLIC] for each in words], 1)
    latin = packed([[each.replace("m", "z").encode()] for each in words], 1)
    learned = guessed_counts() + learn_letters(foreign, latin, guessed_counts())
    a, b = [b""] * 3 + [b"momima" + CYRILLIC], [b""] * 3 + [b"zoziza"]
    assert describe(a, b, guessed_counts())[2][JOINED] + 4 < describe(a, b, learned)[2][JOINED]
