"""What training promises: with labels, with a few, with wrong ones and with none."""

import io
import json
import subprocess
import sys
import zipfile

import numpy as np
import pyarrow as pa
import pytest

import fastid
from fastid.api.model import pack_model
from fastid.evaluation import evaluate
from fastid.sample import make_sample
from fastid.search.exact import Retriever


def built(registry, **options):
    """The index, and the warnings and notices that building it gave."""
    events = []
    with fastid.listen(events.append):
        index = fastid.Index.build(registry, **options)
    return index, {kind: " ".join(e.text for e in events if e.kind == kind) for kind in ("warning", "notice")}


def figures(index, sample):
    return evaluate(index.match(sample["queries"]), sample["truth"]).figures()


def complete(sample):
    return [record for record in sample["registry"].to_pylist() if all(record.values())]


def test_one_seed_gives_one_model_on_any_number_of_threads(sample, model):
    def trained(**options):
        return pack_model(fastid.train(sample["train"], registry=sample["registry"], **options)._learned)

    assert trained(threads=1) == trained(threads=3) == pack_model(model._learned) != trained(seed=1)


def test_a_saved_model_answers_alike_in_a_new_process(index, sample_folder, tmp_path):
    index.model.save(tmp_path / "model")
    script = (
        "import fastid, sys; index = fastid.Index.build('registry.csv', model=sys.argv[1]);"
        "print(index.match('queries.csv')['probability'].to_pylist())"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, tmp_path / "model"], cwd=sample_folder)
    assert json.loads(printed) == index.match(sample_folder / "queries.csv")["probability"].to_pylist()


def test_a_damaged_or_newer_model_is_refused(model, tmp_path):
    packed, path = pack_model(model._learned), tmp_path / "model"
    largest = max(zipfile.ZipFile(io.BytesIO(packed)).infolist(), key=lambda member: member.compress_size)
    at = largest.header_offset + largest.compress_size // 2
    for content in (
        b"",
        b"id,name\n",
        packed[:-30],
        packed[:at] + bytes([packed[at] ^ 1]) + packed[at + 1 :],
    ):
        path.write_bytes(content)
        with pytest.raises(fastid.StoreError, match="not a fastid model, or it is damaged"):
            fastid.Model.load(path)
    with zipfile.ZipFile(io.BytesIO(packed)) as old, zipfile.ZipFile(path, "w") as new:
        new.writestr("model.json", json.dumps(json.loads(old.read("model.json")) | {"format": 99}))
    with pytest.raises(fastid.StoreError, match="Upgrade fastid"):
        fastid.Model.load(path)


def test_without_labels_it_says_so_and_does_nearly_as_well(sample, index):
    learned, said = built(sample["registry"], queries=sample["queries"])
    assert "without labels" in said["notice"] and not said["warning"] and not learned.model.labelled
    assert figures(learned, sample)["best_f1"] > figures(index, sample)["best_f1"] - 0.02


@pytest.mark.parametrize(("n_members", "n_strangers"), [(180, 20), (40, 120)])
def test_the_share_of_strangers_is_estimated_from_the_queries(sample, n_members, n_strangers):
    """Both shares are far from the third that is assumed without an estimate."""
    pairs = list(zip(sample["queries"].to_pylist(), sample["truth"]["registry_id"].to_pylist(), strict=True))
    queries = [query for query, member in pairs if member][:n_members]
    queries += [query for query, member in pairs if not member][:n_strangers]
    share = n_strangers / len(queries)
    index, _ = built(sample["registry"], queries=queries, trees=2)

    def total_probability(**options):  # It falls as the share of strangers rises.
        return sum(index.match(sample["queries"], **options)["probability"].to_pylist())

    most, least = (total_probability(stranger_share=share + error) for error in (-0.06, 0.06))
    assert most > total_probability() > least


def test_the_metric_alone_decides_without_trees(sample):
    index, _ = built(sample["registry"], train=sample["train"], trees=0)
    assert index._now().learned.scorer.forest is None
    assert figures(index, sample)["best_f1"] > 0.93


def test_a_few_wrong_labels_do_little_harm(sample, index):
    rng, entities = np.random.default_rng(0), np.array(sample["train"]["entity"].to_pylist())
    entities[rng.choice(len(entities), 30, replace=False)] = rng.choice(entities, 30)
    learned, _ = built(sample["registry"], train=sample["train"].set_column(1, "entity", pa.array(entities)))
    assert figures(learned, sample)["best_f1"] > figures(index, sample)["best_f1"] - 0.01


@pytest.mark.parametrize("n_records", [0, 1, 200])
def test_too_few_labels_fall_back_with_a_warning(sample, n_records):
    index, said = built(sample["registry"], train=sample["train"][:n_records])
    assert "Falling back to learning without labels" in said["warning"]
    assert figures(index, sample)["best_f1"] > 0.93


def test_labelled_people_who_are_in_the_registry_do_not_pass_for_strangers(sample):
    firsts = {record.pop("entity"): record for record in sample["train"].to_pylist()}
    registry = sample["registry"].to_pylist() + [r | {"id": f"copy{r['id']}"} for r in firsts.values()]
    index, said = built(registry, train=sample["train"])
    assert "in the registry too" in said["notice"]
    assert figures(index, sample)["f1"] > 0.95


def test_fields_that_cannot_tell_people_apart_get_a_warning():
    weak = make_sample(people=500)["registry"].select(["id", "sex", "city"])
    assert "cannot tell people apart" in built(weak)[1]["warning"]


@pytest.mark.parametrize("size", [15, None])
def test_a_twin_or_a_junior_is_not_confidently_taken_for_a_member(sample, index, size):
    members = complete(sample)[: size or 100]
    if size:  # too few to hold a relative to learn from
        index, _ = built(members)
    twins = [member | {"first_name": "Zephyr", "middle_name": "Quill"} for member in members]
    juniors = [m | {"birth_date": f"{int(m['birth_date'][:4]) - 27}-02-17"} for m in members]
    mistyped = [member | {"last_name": member["last_name"] + "e", "phone": ""} for member in members]
    for relatives in (twins, juniors):
        assert np.mean(np.array(index.match(relatives)["probability"]) > 0.9) < 0.08
    assert index.match(mistyped)["registry_id"].to_pylist() == [member["id"] for member in members]


@pytest.mark.parametrize("n_records", [0, 1, 3])
def test_a_registry_of_next_to_nobody_works(sample, n_records):
    members = pa.Table.from_pylist(complete(sample)[:3])
    index, _ = built(members[:n_records], train=None if n_records else sample["train"])
    expected = members["id"].to_pylist()[:n_records] + [None] * (3 - n_records)
    assert index.match(members)["registry_id"].to_pylist() == expected


def test_a_budget_is_kept_in_training_and_says_what_it_costs(sample, model):
    index, said = built(sample["registry"], train=sample["train"], budget=12)
    assert "k_d =" in said["notice"] and "cuts the radius" in said["warning"]
    snapshot = index._now()
    retriever = Retriever(snapshot.learned.metric, snapshot.registry)
    probes = snapshot.registry.sample(500, np.random.default_rng(3))
    assert retriever.search(probes, snapshot.learned.limits, hide_self=True).n_compared < 1.2 * 12 * 500


def test_a_flood_of_one_record_is_learned_from_and_is_ambiguous(sample):
    record = complete(sample)[0]
    flood = pa.table({name: [cell] * 20_000 for name, cell in record.items() if name != "id"})
    index, said = built(flood)
    assert index._now().learned.calibration.n_records < 1000 and "cannot be trusted" in said["warning"]
    assert [near.id for near in index.neighbors(record, k=3)] == ["1", "10", "100"]
    assert index.identify(record).id is None


def test_numpy_numbers_are_saved_and_fractions_of_things_are_refused(sample, model, tmp_path):
    few = sample["registry"][:50]
    options = {"max_far": np.float32(0.25), "stranger_share": np.float32(0.5)}
    index = fastid.Index.build(few, model=model, path=tmp_path / "index", **options)
    assert index.error_rates() == index.error_rates(max_far=0.25, stranger_share=0.5)
    assert len(index.candidate_pairs(few[:1], k=10**30, radius=np.inf)) == 50
    for wrong in ({"trees": 2.5}, {"seed": 0.5}, {"threads": 1.5}):
        with pytest.raises(fastid.InputError, match="Pass"):
            fastid.Index.build(few, **wrong)
    with pytest.raises(fastid.InputError, match="Choose from"):
        index.error_rates(engine="fast")
