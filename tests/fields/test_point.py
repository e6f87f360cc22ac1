"""Places are read from one column or two, compared in kilometres, and searched exactly."""

import math
import random

import numpy as np
import pytest

import fastid
from fastid.fields.point import PointField, parse_point
from fastid.fields.schema import Schema
from fastid.search.metric import Metric
from fastid_ext.text.records import Records


@pytest.mark.parametrize(
    "text",
    [
        "-33.9, 18.4",
        "-33.9 18.4",
        "-33,9 18,4",
        "(-33.9;18.4)",
        "33.9°S 18.4°E",
        "18.4E, 33.9S",
        "POINT(18.4 -33.9)",
    ],
)
def test_the_usual_ways_to_write_a_place_read_alike(text):
    assert parse_point(text) == (-33.9, 18.4)


@pytest.mark.parametrize("text", ["", "0, 0", "52.5", "52,5", "91 10", "10 400", "1 2 3", "12 Oak Street"])
def test_anything_else_is_missing(text):
    assert parse_point(text) is None


def haversine_km(a, b):
    north, east, other_north, other_east = map(math.radians, (*a, *b))
    across = math.cos(north) * math.cos(other_north) * math.sin((east - other_east) / 2) ** 2
    return 2 * 6371 * math.asin(math.sqrt(math.sin((north - other_north) / 2) ** 2 + across))


def around(rng, centre, count, weights=None):
    spreads = rng.choices([3e-4, 1e-3, 3e-3, 0.03, 1], weights, k=count)
    return [
        (90 - abs(90 - rng.gauss(centre[0], s)), (rng.gauss(centre[1], s) + 180) % 360 - 180) for s in spreads
    ]


@pytest.mark.parametrize("centre", [(48.2, 16.4), (-16.8, 180), (89, 0)])
def test_levels_follow_the_distance_and_are_a_metric(centre):
    places, field = around(random.Random(0), centre, 40), PointField("home")
    records = Records.from_cells([field.clean(f"{north:.7f} {east:.7f}") for north, east in places], 1)
    left, right = np.divmod(np.arange(1600), 40)
    kernel = Metric.untrained(Schema([field])).kernel
    levels = kernel.levels(records, left, records, right).reshape(40, 40)
    wanted = [[max(math.log2(1 + 10 * haversine_km(a, b)), a != b) for b in places] for a in places]
    assert levels == pytest.approx(np.array(wanted), abs=0.1)
    assert (levels[:, None, :] <= levels[:, :, None] + levels[None, :, :] + 1e-9).all()


@pytest.fixture(scope="module")
def placed(sample):
    rng = random.Random(1)
    rows = sample["registry"].select(["id", "last_name"]).to_pylist()
    homes = zip(rows, around(rng, (48.2, 16.4), len(rows), [0, 1, 2, 10, 40]), strict=True)
    rows = [row | {"Lat": f"{north:.5f}", "Lng": f"{east:.5f}"} for row, (north, east) in homes]
    with fastid.listen(lambda event: None):
        return rows, fastid.Index.build(rows, trees=2)


def test_two_columns_make_one_field_that_one_column_can_ask(placed):
    rows, index = placed
    assert index.model.fields == {"last_name": "name", "location": "point"}
    row = max(rows, key=lambda row: float(row["Lat"]) * bool(row["last_name"]))
    north, east, name = float(row["Lat"]) + 0.0009, float(row["Lng"]), {"last_name": row["last_name"]}
    one = index.identify(name | {"location": [north, east]})
    assert one.id == row["id"] and "0.10 km apart" in one.explain()
    assert index.identify(name | {"latitude": north, "longitude": east}) == one
    assert index.identify(name | {"y": north, "x": east}, mapping={"y": "Lat", "x": "Lng"}) == one


def test_every_engine_finds_the_same_places(placed):
    rows, index = placed
    for row in rows[:150]:
        query = {"Lat": float(row["Lat"]) + 0.0015, "Lng": row["Lng"], "last_name": row["last_name"][1:]}
        wanted = index.neighbors(query, 3, engine="exhaustive")
        assert index.neighbors(query, 3) == index.neighbors(query, 3, engine="prototypes") == wanted


def test_the_user_may_join_any_two_columns_or_keep_them_apart(placed):
    rows = placed[0][:320]
    retitled = [{"id": row["id"], "y": row["Lat"], "x": row["Lng"]} for row in rows]
    with fastid.listen(lambda event: None):
        joined = fastid.Index.build(retitled, fields={"y": "point", "x": "point"}, trees=0)
        apart = fastid.Index.build(rows, fields={"Lat": "number"}, trees=0)
    assert list(joined.model.fields.values()) == ["point"]
    assert joined.neighbors(retitled[7], 1)[0] == (rows[7]["id"], 0)
    assert apart.model.fields["Lat"] == "number"
