"""Embeddings as a field: alone and beside others, with labels and without, however they are written."""

import csv
import os
import subprocess
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import fastid
from fastid.errors import InputError
from fastid.fields.samples import ColumnSample
from fastid.fields.vector import VectorField, parse_vector

N_PEOPLE, N_MEMBERS, N_STRANGERS = 320, 60, 40

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def faces(length, *, lighting=0.0, noise=0.35):
    """The registry, the queries and labelled couples. `lighting` moves a photograph along four directions."""
    rng = np.random.default_rng(length)
    light = rng.normal(size=(4, length)) * lighting

    def photographs(people):
        seen = people + rng.normal(0, noise, people.shape) + rng.normal(size=(len(people), 4)) @ light
        return (seen / np.sqrt(length)).astype(np.float32)

    people, others = rng.normal(size=(N_PEOPLE + N_STRANGERS, length)), rng.normal(size=(250, length))
    asked = np.concatenate([people[:N_MEMBERS], people[N_PEOPLE:]])
    return photographs(people[:N_PEOPLE]), photographs(asked), photographs(others.repeat(2, axis=0))


def labelled(vectors):
    return {"entity": [f"e{n // 2}" for n in range(len(vectors))], "face": list(vectors)}


def share_right(index, queries):
    answers = index.match(queries)
    assert answers == index.match(queries, engine="exhaustive") == index.match(queries, engine="prototypes")
    expected = [f"r{n}" for n in range(N_MEMBERS)] + [None] * N_STRANGERS
    return np.mean(np.array(answers["registry_id"].to_pylist()) == np.array(expected))


def registry_of(vectors, **columns):
    return {"id": [f"r{n}" for n in range(len(vectors))], "face": list(vectors), **columns}


def text_of(vector):
    return " ".join(map(str, vector))


@pytest.fixture(scope="module")
def plain_index():
    return fastid.Index.build(registry_of(faces(128)[0]), trees=4)


def test_faces_alone_are_identified_without_labels(plain_index):
    assert plain_index.model.fields == {"face": "vector"}
    assert share_right(plain_index, {"face": list(faces(128)[1])}) >= 0.98


def test_long_vectors_are_identified_without_labels():
    stored, asked, _ = faces(512)
    queries = {"face": list(asked)}
    assert share_right(fastid.Index.build(registry_of(stored), queries=queries, trees=4), queries) >= 0.98


def test_labels_give_a_low_rank_metric_that_ignores_the_lighting(tmp_path):
    stored, asked, couples = faces(128, lighting=1.5)
    index = fastid.Index.build(registry_of(stored), train=labelled(couples), trees=4)
    nearest = np.linalg.norm(asked[:N_MEMBERS, None] - stored, axis=2).argmin(axis=1)
    assert np.mean(nearest == np.arange(N_MEMBERS)) < 0.5
    assert index.model._learned.fields[0].projection.shape == (64, 128)
    index.model.save(tmp_path / "faces.model")
    reloaded = fastid.Index.build(registry_of(stored), model=tmp_path / "faces.model")
    assert reloaded.match({"face": list(asked)}) == index.match({"face": list(asked)})
    assert share_right(index, {"face": list(asked)}) >= 0.98


def test_vectors_keep_their_length_when_a_projection_would_do_harm():
    stored, _, couples = faces(256, noise=0.9)
    same = [(text_of(a), text_of(b)) for a, b in couples.reshape(-1, 2, 256)]
    assert VectorField.fit(ColumnSample("face", list(map(text_of, stored)), same)).projection.shape == (256,)


def test_a_face_tells_namesakes_apart_and_a_name_stands_in_for_a_lost_face():
    (stored, asked, _), rng = faces(128), np.random.default_rng(0)
    words = ["".join(rng.choice(list("abdegiklmnoprstu"), 7)) for _ in range(2 * (N_PEOPLE + N_STRANGERS))]
    first, last = words[::2], words[1::2]
    first[100:120], last[100:120] = first[:20], last[:20]
    registry = registry_of(stored, first_name=first[:N_PEOPLE], last_name=last[:N_PEOPLE])
    queries = {
        "face": [None if 40 <= n < N_MEMBERS else vector for n, vector in enumerate(asked)],
        "first_name": first[:N_MEMBERS] + first[N_PEOPLE:],
        "last_name": last[:N_MEMBERS] + last[N_PEOPLE:],
    }
    assert share_right(fastid.Index.build(registry, trees=4), queries) >= 0.97


def test_every_way_to_write_a_vector_gives_one_answer(plain_index, tmp_path):
    vectors = faces(128)[1][50:70]
    expected = plain_index.match({"face": list(vectors)})
    sources = [{"face": vectors}, {"face": vectors.tolist()}, [{"face": tuple(vector)} for vector in vectors]]
    for number, kind in enumerate(
        (pa.list_(pa.float32()), pa.list_(pa.float32(), 128), pa.list_(pa.float64()))
    ):
        sources.append(tmp_path / f"{number}.parquet")
        pq.write_table(pa.table({"face": pa.array(vectors.tolist(), kind)}), sources[-1])
    for number, write in enumerate((text_of, str)):
        sources.append(tmp_path / f"{number}.csv")
        with open(sources[-1], "w", newline="") as file:
            rows = [(key, write(v)) for key, v in zip(expected["query_id"], vectors.tolist(), strict=True)]
            csv.writer(file).writerows([("id", "face"), *rows])
    for source in sources:
        assert plain_index.match(source) == expected
    assert plain_index.identify({"face": vectors[0]}).distance == expected["distance"][0].as_py()


@pytest.mark.parametrize(
    "text", ["", "[]", "0 0.0 -0", "1 nan 2", "1 inf 2", "1e40 2 3", "[1. 2. ... 3.]", "none"]
)
def test_what_is_no_embedding_is_missing(text):
    assert parse_vector(text) is None


def test_a_vector_of_another_length_is_refused_by_its_row(plain_index):
    with pytest.raises(InputError, match=r"row 2, column 'face'.* 3 numbers, not 128"):
        plain_index.match({"face": [faces(128)[1][0], [0.1, 0.2, 0.3]]})


def test_a_projection_is_the_same_on_any_number_of_threads():
    script = (
        "import sys, numpy as np; from fastid.estimators.lowrank import fit_projection;"
        "same = np.arange(200) < 100; x = np.random.default_rng(0).normal(size=(200, 260));"
        "x[same] *= np.linspace(0, 1, 260);"
        "sys.stdout.buffer.write(fit_projection(x, same, rank=16, max_steps=3).tobytes())"
    )
    one, two = (
        subprocess.check_output([sys.executable, "-c", script], env={**os.environ, "OPENBLAS_NUM_THREADS": n})
        for n in "12"
    )
    assert one == two != b""
