"""Tables unlike a patient index: measurements, a lone full name, numbers of one's own."""

import numpy as np
import pytest

import fastid


def found_share(index, queries):
    results = index.match(queries)
    return np.mean(np.array(results["registry_id"].to_pylist()) == results["query_id"].to_pylist())


def test_measurements_that_always_differ_a_little_identify_people():
    def table(values):
        return [
            {"id": at} | {f"m{n}": round(v, 2) for n, v in enumerate(row)} for at, row in enumerate(values)
        ]

    rng = np.random.default_rng(0)
    people = rng.normal(100, 15, (600, 8))
    queries = table(people[:200] + rng.normal(0, 1.5, (200, 8)))
    assert found_share(fastid.Index.build(table(people), queries=queries), queries) > 0.95


def test_a_full_name_is_compared_by_its_parts(sample):
    people = [record for record in sample["registry"].to_pylist() if all(record.values())][:400]

    def written(form):
        return [{"id": p["id"], "Name": form.format(**p), "born": p["birth_date"]} for p in people]

    registry = written("{first_name} {middle_name} {last_name}")
    index = fastid.Index.build(registry)
    assert list(index.model.fields) == ["first_name", "middle_name", "last_name", "born"]
    for form in ("{last_name}, {first_name} {middle_name}", "Dr {first_name} {last_name}"):
        assert found_share(index, written(form)) > 0.97
    assert index.export().to_pylist() == registry
    assert people[0]["last_name"] in index.identify(registry[0]).explain()
    whole = fastid.Index.build(registry, fields={"name": "name"})
    assert found_share(whole, written("{last_name} {first_name}")) > 0.9
    assert list(whole.model.fields) == ["Name", "born"]


@pytest.mark.parametrize(
    ("abroad", "at_home"),
    [
        ("+1 (555) 010-2288", "555 010 2288"),
        ("+44 (0)20 7946 0018", "020 7946 0018"),
        ("+353 1 555 0199", "015550199"),
    ],
)
def test_a_calling_code_does_not_count(abroad, at_home):
    assert fastid.distances.paired([abroad, "+34"], [at_home, "34"], kind="code").tolist() == [0, 0]
    assert fastid.distances.distance(abroad, at_home, kind="code") == 0
