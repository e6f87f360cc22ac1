"""Firms and things: their profiles, the user's synonyms, and explanations that name words."""

import pytest

import fastid
from fastid.evaluation import evaluate
from fastid.firms import make_firms
from fastid.mapping.planning import plan_fields
from fastid.tables import read_table, write_table
from tests.command import run

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

FIRMS = make_firms(400, 150, 300)
SYNONYMS = [{"usual": "Logistics", "short": "LGX"}, {"usual": "Freight", "short": "road and rail"}]


@pytest.fixture(scope="module")
def suppliers():
    return fastid.Index.build(FIRMS["registry"], train=FIRMS["train"], synonyms={"company": SYNONYMS})


def test_firms_are_found_and_the_words_are_named(suppliers):
    assert evaluate(suppliers.match(FIRMS["queries"]), FIRMS["truth"]).figures()["f1"] > 0.95
    text = suppliers.identify({"company": "Globex Marine Corp"}).explain(
        {"company": "Globex Timber Corporation"}
    )
    assert "both have globex; only one has" in text and "timber" in text.split("only one has")[1]
    text = suppliers.identify({"company": "Globex Marine"}).explain({"company": "Globbex Marine"})
    assert "both have marine; written otherwise: globex, globbex" in text and "only one has" not in text


def test_synonyms_are_kept_in_the_model_and_leave_the_records_as_given(suppliers, tmp_path):
    suppliers.model.save(tmp_path / "model")
    names = ["Zenbright Logistics Ltd", "Quillon Road and Rail Inc"]
    index = fastid.Index.build([{"company": name} for name in names], model=tmp_path / "model")
    asked = [{"company": "ZENBRIGHT LGX Limited"}, {"company": "Quillon Freight Inc"}]
    assert index.candidate_pairs(asked, k=1)["distance"].to_pylist() == [
        index.identify({"company": name}).distance for name in names
    ]
    assert [index.identify(query).id for query in asked] == ["1", "2"]
    assert index.export()["company"].to_pylist() == names
    with pytest.raises(fastid.InputError, match="field of words: 'company', 'city'"):
        fastid.Index.build(FIRMS["registry"], synonyms={"firm": SYNONYMS})


def test_the_profile_comes_from_the_values(sample):
    people = [f"{row['first_name']} {row['last_name']}" for row in sample["registry"].to_pylist()[:300]]
    firms = FIRMS["registry"]["company"].to_pylist()
    things = [f"Steel kettle {n % 7}.5 litres black KT-{1000 + 13 * n}" for n in range(300)]
    for columns, profile in [
        ({"name": people}, "person"),
        ({"name": people, "employer": firms[:300]}, "person"),
        ({"name": firms}, "organisation"),
        ({"V1": firms}, "organisation"),
        ({"name": people + firms[:100]}, "organisation"),
        ({"name": things}, "thing"),
        ({"author": people, "title": things}, "thing"),
    ]:
        assert plan_fields(read_table(columns), {}).profile == profile, list(columns)


def test_sister_firms_stay_apart_and_the_summary_says_organisations(tmp_path):
    funds = [f"Halvern Growth Fund {numeral} LP" for numeral in ("I", "II", "III")]
    names = [*FIRMS["registry"]["company"].to_pylist()[:30], *funds, "Globex Corp", "GLOBEX CORPORATION"]
    write_table(read_table({"supplier": names}), tmp_path / "firms.csv")
    assert "34 organisations, 1 with more" in run("dedupe", tmp_path / "firms.csv").stderr
