"""An index learns again from its own records, and swaps its model whole."""

import pytest
from click.testing import CliRunner

import fastid
from fastid.cli import commands
from fastid.index import retraining

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def found(index, sample):
    pairs = zip(
        *(t["registry_id"].to_pylist() for t in (index.match(sample["queries"]), sample["truth"])),
        strict=True,
    )
    return sum((answer or "") == wanted for answer, wanted in pairs) / len(sample["truth"])


def test_labels_replace_a_model_for_every_reader(sample, tmp_path):
    index = fastid.Index.build(
        sample["registry"][:20], path=tmp_path / "i", fields={"city": "ignore"}, max_far=0.02, trees=0
    )
    index.add(sample["registry"][20:])
    reader, records = fastid.Index.open(tmp_path / "i"), index.export()
    index.retrain([sample["train"][:700], sample["train"][700:]], trees=4)
    assert reader.model.labelled and "city" not in reader.model.fields
    assert reader.export() == records and found(reader, sample) > 0.96
    assert reader.error_rates() == reader.error_rates(max_far=0.02) != reader.error_rates(max_far=0.001)
    reader.check()


def test_the_entities_of_the_index_are_labels(sample, model):
    index = fastid.Index.build(sample["train"], model=model)
    index.retrain(trees=0)
    assert index.model.labelled and index.model.radius != model.radius


def test_labels_are_not_lost_unasked(sample, sample_folder, model, tmp_path):
    index = fastid.Index.build(sample["registry"], model=model, path=tmp_path / "i")
    for options in ({}, {"train": sample["train"][:30]}, {"queries": sample["queries"], "force": False}):
        with pytest.raises(fastid.InputError, match="--force"):
            index.retrain(trees=0, **options)
    words = ["retrain", str(tmp_path / "i"), "--queries", str(sample_folder / "queries.csv"), "--trees", "0"]
    assert "--force" in CliRunner().invoke(commands, words).output and index.model.labelled
    assert CliRunner().invoke(commands, [*words, "--force"]).exit_code == 0 and not index.model.labelled


def test_a_column_that_was_empty_is_taken_up_and_a_change_meanwhile_is_kept(sample, monkeypatch):
    rows = sample["registry"].to_pylist()
    index = fastid.Index.build(
        [row | {"phone": ""} for row in rows[:60]], fields={"postcode": "text"}, trees=0
    )
    index.add(rows[60:400])
    learn = retraining.learn
    monkeypatch.setattr(retraining, "learn", lambda *inputs: (index.add(rows[400]), learn(*inputs))[1])
    assert "phone" not in index.model.fields
    index.retrain()
    assert "phone" in index.model.fields and index.model.fields["postcode"] == "text"
    assert index.identify(rows[400]).id == rows[400]["id"]
