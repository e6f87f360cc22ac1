import json
import os
import subprocess
import sys

import pytest

from fastid.errors import InputError
from fastid.sample import make_sample


def test_the_seed_alone_decides_the_sample():
    script = (
        "import json, fastid.sample as s; tables = s.make_sample(people=50, queries=20, train=30, seed=3); "
        "print(json.dumps({name: table.to_pydict() for name, table in tables.items()}))"
    )
    environment = {**os.environ, "PYTHONHASHSEED": "1"}
    theirs = json.loads(subprocess.check_output([sys.executable, "-c", script], env=environment))
    ours = make_sample(people=50, queries=20, train=30, seed=3)
    assert theirs == {name: table.to_pydict() for name, table in ours.items()}
    assert ours["registry"] != make_sample(people=50, queries=20, train=30, seed=4)["registry"]


@pytest.mark.parametrize(("people", "queries", "train"), [(0, 0, 0), (0, 5, 1), (2, 30, 7)])
def test_tables_have_the_sizes_asked_for(people, queries, train):
    sizes = {
        name: len(table) for name, table in make_sample(people=people, queries=queries, train=train).items()
    }
    assert sizes == {"registry": people, "queries": queries, "truth": queries, "train": train}


def test_the_truth_points_to_noisy_records_of_the_same_people():
    sample = make_sample(people=600, queries=300, train=0)
    registry = {record["id"]: record for record in sample["registry"].to_pylist()}
    answers = zip(sample["queries"].to_pylist(), sample["truth"]["registry_id"].to_pylist(), strict=True)
    pairs = [(query, registry[answer]) for query, answer in answers if answer]
    assert len(pairs) == 200
    for field in ("last_name", "birth_date", "postcode"):
        assert 100 < sum(query[field] == record[field] for query, record in pairs) < 200


def test_impossible_requests_are_refused():
    with pytest.raises(InputError, match="fewer than 0"):
        make_sample(people=-1)
