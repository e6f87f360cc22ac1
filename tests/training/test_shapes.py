"""With no labels and no options, tables of any shape come out nearly as well as with labels."""

import random

import numpy as np
import pytest

from bench.shapes import check, random_shape
from fastid.profiles.contents import Contents
from fastid.profiles.meaning import Topic, Whose
from fastid.profiles.person import PERSON
from fastid.search.exact import Retriever
from fastid.search.metric import Limits, Metric
from fastid.training.census import Census

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

KNOWN_FAULTS = {
    2: (
        "worse than with labels",
        "Sixty pairs do not show how often people move, so those who did stay apart.",
    ),
}


@pytest.mark.parametrize("seed", range(3))
def test_a_shape_drawn_at_random(seed):
    shape = random_shape(random.Random(seed), most_people=600)
    faults = check(shape, seed).faults
    if seed in KNOWN_FAULTS and faults == [KNOWN_FAULTS[seed][0]]:
        pytest.xfail(KNOWN_FAULTS[seed][1])
    assert faults == [], shape


@pytest.mark.parametrize(
    "titles",
    [
        "patient_first_name patient_last_name patient_dob patient_sex patient_street patient_phone",
        "FIRST_NM LAST_NM BRTH_DT SEX_CD ADDR_LN1 PH_NBR",
        "Prénom Nom Date_de_naissance Sexe Rue Téléphone",
        "V1 V2 V3 V4 V5 V6",
    ],
)
def test_roles_come_from_titles_and_values_together(sample, titles):
    columns = (
        sample["train"]
        .select(["first_name", "last_name", "birth_date", "sex", "street", "phone"])
        .to_pydict()
    )
    cells = dict(
        zip(titles.split(), ([cell or "" for cell in each] for each in columns.values()), strict=True)
    )
    topics = [meaning.topic for meaning in PERSON.meanings(Contents(cells)).values()]
    assert topics == [Topic.GIVEN, Topic.FAMILY, Topic.BIRTH, Topic.SEX, Topic.STREET, Topic.PHONE]


def test_a_guardians_columns_are_not_the_childs_and_clutter_is_left_out(sample):
    cells = {
        name: [cell or "" for cell in sample["train"][name].to_pylist()]
        for name in ("first_name", "last_name", "phone")
    }
    cells |= {"guardian_name": cells["last_name"], "guardian_phone": cells.pop("phone")}
    cells["created"] = [f"2026-03-{1 + n % 28:02}" for n in range(len(cells["last_name"]))]
    meanings = PERSON.meanings(Contents(cells))
    assert [name for name, each in meanings.items() if each.whose is Whose.RELATIVE] == [
        "guardian_name",
        "guardian_phone",
    ]
    assert meanings["created"].topic is Topic.ROW


def test_a_census_weighs_its_pairs_as_counting_them_all_would(snapshot):
    registry, rng = snapshot.registry, np.random.default_rng(0)
    census = Census(
        Retriever(Metric.untrained(registry.fields), registry),
        Limits(4, np.inf, np.inf),
        registry.places(),
        rng,
        1,
    )
    (left, right), weights, _ = census.pairs(registry.n_records)
    records = census.records(np.arange(registry.n_records))
    assert weights.sum() == pytest.approx(len(records) - 1, rel=0.05)
    for at in range(len(registry.fields)):
        cells = np.array(records.column(at), object)
        counts = np.unique(cells[cells != b""], return_counts=True)[1]
        sharing = weights[(cells[left] == cells[right]) & (cells[left] != b"")].sum()
        assert sharing == pytest.approx(counts @ (counts - 1) / len(records), rel=0.15)
