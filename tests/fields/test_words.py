"""How texts and the names of organisations are cleaned, and what their comparison finds."""

import random

import numpy as np
import pyarrow as pa
import pytest

import fastid
from fastid.fields.samples import ColumnSample
from fastid.fields.words.kind import LONGEST, WordsField
from fastid.fields.words.organisation import OrganisationField
from fastid_ext.compare import Outcome
from fastid_ext.score.features import PairDescriber
from fastid_ext.text.records import Records
from tests.invented import cluster

FIRM, TEXT = OrganisationField("company"), WordsField("title")


def described(field, ours, theirs, *, is_name=True):
    describer = PairDescriber([field.comparison], [is_name], np.zeros(0, np.uint32))
    rows, counts = np.arange(len(ours)), np.ones((len(ours), describer.n_counts), np.int64)
    a, b = Records.from_cells(ours, 1), Records.from_cells(theirs, 1)
    return describer.describe(a, rows, b, rows, counts, counts, 1.0)


def outcome_of(field, a, b, **options):
    return Outcome(described(field, [field.clean(a)], [field.clean(b)], **options)[0][0, 0])


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("Globex Corp", "GLOBEX CORPORATION"),
        ("Quillon Marine L.L.C.", "Limited Liability Company Quillon Marine"),
        ("Drummel GmbH", "Drummel Gesellschaft mit beschränkter Haftung"),
        ("ООО «Лазурит»", "Общество с ограниченной ответственностью Лазурит"),
        ("Lazurit LLC", "ООО Лазурит"),
        ("Pellam, S.A. de C.V.", "Pellam Sociedad Anónima"),
        ("Orsted & Co.", "Orsted and Company"),
        ("A.B.C. Intl Fund II", "ABC International Fund 2"),
        ("華信有限公司", "華信有限責任公司"),
    ],
)
def test_two_ways_to_write_a_firm_are_one(a, b):
    assert FIRM.clean(a) == FIRM.clean(b) != b""


def test_a_form_that_may_be_a_word_counts_only_at_the_end():
    assert FIRM.words_in("AG Terminal AG") == ["ag", "terminal", "!ag"]
    assert FIRM.words_in("Limited Company") == ["limited", "company"]


@pytest.mark.parametrize(
    ("field", "a", "b", "outcome"),
    [
        (FIRM, "Bank of Vellodar", "Vellodar Bank Ltd", Outcome.SAME_WORDS),
        (FIRM, "Al Mahdor Zinc", "Almahdor Zinc", Outcome.SAME_WORDS),
        (FIRM, "Korvex Shpg", "Korvex Shipping", Outcome.WORDS_ALIKE),
        (FIRM, "Tekhnopromeksport", "Technopromexport", Outcome.WORDS_ALIKE),
        (FIRM, "Halvern Oil", "Halvern Oil Services", Outcome.WORDS_WITHIN),
        (FIRM, "QMR Ltd", "Quillon Marine and Rail", Outcome.INITIAL),
        (FIRM, "Occipapel", "Occidental de Papeles", Outcome.INITIAL),
        (FIRM, "Aldwick Growth Fund II LP", "Aldwick Growth Fund III LP", Outcome.OTHER_NUMBER),
        (FIRM, "Aldwick Growth Fund I", "Aldwick Growth Fund 2", Outcome.OTHER_NUMBER),
        (FIRM, "East Marlow Water", "West Marlow Water", Outcome.OTHER_NUMBER),
        (FIRM, "Quillon Limited Liability Company", "Drummel Limited Liability Company", Outcome.DIFFERENT),
        (FIRM, "Brennock Ltd d/b/a Zenbright", "Zenbright Ltd", Outcome.SAME_WORDS),
        (TEXT, "Vexo headset KX-TCA86", "Vexo hands-free kit - KXTCA86", Outcome.SAME_CODE),
        (TEXT, "Vexo cordless phone KX-TG9391", "Vexo cordless phone KX-TG9392", Outcome.OTHER_CODE),
    ],
)
def test_a_pair_is_described(field, a, b, outcome):
    assert outcome_of(field, a, b) == outcome_of(field, b, a) == outcome


def test_a_numeral_tells_two_apart_only_in_a_name():
    assert outcome_of(TEXT, "4th annual meeting", "fifth annual meeting", is_name=False) == Outcome.OTHER_CODE


@pytest.mark.parametrize("seed", range(3))
def test_a_description_is_finite_and_the_same_either_way(seed):
    values = cluster(random.Random(seed), "words", 60)
    ours, theirs = [a for a in values for _ in values], values * len(values)
    for one, other in zip(described(TEXT, ours, theirs), described(TEXT, theirs, ours), strict=True):
        assert np.isfinite(one).all()
        np.testing.assert_allclose(one, other, atol=1e-6)


def test_a_model_keeps_common_words_and_nobodys_name():
    rng = random.Random(0)
    own = [WordsField("").invent(rng).decode().lower().split() for _ in range(600)]
    texts = [f"{words[0]}{n} trading {words[1]}x{n}" for n, words in enumerate(own)]
    texts += [f"call {n} Anna Zeller 5024417726 on {n} May" for n in range(14)]
    common = dict(TEXT.fit(ColumnSample("notes", texts)).common)
    assert common["trading"] == 2
    assert not common.keys() & {"anna", "zeller", "5024417726"}


def test_a_long_text_is_cut_with_a_notice():
    text, events = "word " * LONGEST, []
    with fastid.listen(events.append):
        cleaned = TEXT.clean_column(pa.chunked_array([[text + "more", None]])).column(0)
    assert cleaned == [TEXT.clean(text[:LONGEST]), b""]
    assert "first 1,000 characters" in events[0].text


@pytest.mark.parametrize("field", [FIRM, TEXT])
def test_a_simulated_mistake_leaves_a_cleaned_value(field):
    rng = random.Random(0)
    for text in ("X", "7", "Ltd", "East Marlow Water Company II GmbH", "Vexo KX-TG9391 Ltd"):
        for mistake in [*field.mistakes, Outcome.SLIP, Outcome.TWO_SLIPS] * 20:
            spoiled = field.spoil_cell(field.clean(text), mistake, rng)
            assert spoiled == field.weighed(field.plain_words(spoiled)) != b""
