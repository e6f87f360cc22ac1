"""A place, as latitude and longitude in one column or two, compared in kilometres."""

import math
import re
from collections.abc import Sequence
from random import Random

from fastid.fields.field import NEARNESS, Recipe, by_outcome
from fastid.fields.folding import fold
from fastid.fields.samples import ColumnSample
from fastid.fields.several import SeveralValues
from fastid.tables.columns import column_key, find_column
from fastid.tables.lists import items_in, spaced
from fastid_ext.compare import POINTS, Outcome
from fastid_ext.compare.points import EARTH_RADIUS_M

_POINT_WORDS = frozenset("location coordinates coords coord position geo gps point latlon latlng lat".split())
_LATITUDE = re.compile(r"(.*?)(?:latitude|latitud|breitengrad|lat)(.*)")
_LONGITUDES = ("longitude", "longitud", "langengrad", "long", "lng", "lon")
_ANGLE = r"([-+]?\d{1,3}(?:[.,]\d+)?(?:e-\d+)?)\s*(?:deg)?\s*([nsew])?"
_PAIR = re.compile(rf"(point)?[\s(\[]*{_ANGLE}(?:\s*[,;/]\s*|\s+){_ANGLE}[\s)\]]*")
_ERRORS_M = (10, 20, 50, 100, 300, 1000)


def parse_point(text: str) -> tuple[float, float] | None:
    """Reads "52.52, 13.4", "52,52 13,4", "33.9°S 18.4°E" and "POINT(13.4 52.52)".

    Zero and zero is what many programs write for a place that they did not find.
    """
    if len(text) > 100 or not (found := _PAIR.fullmatch(fold(spaced(text)).strip().lower())):
        return None
    known_text, first, first_side, second, second_side = found.groups()
    latitude, longitude = (
        float(angle.replace(",", ".")) * (-1 if side in ("s", "w") else 1)
        for angle, side in ((first, first_side), (second, second_side))
    )
    if known_text or first_side in ("e", "w"):
        latitude, longitude = longitude, latitude
    is_lone_number = re.fullmatch(r"[-+]?\d+,\d+", text.strip())
    is_place = abs(latitude) <= 90 and -180 <= longitude <= 360 and (latitude or longitude)
    return (latitude, longitude) if is_place and not is_lone_number else None


class PointField(SeveralValues):
    kind = "point"
    comparison = POINTS
    outcomes = NEARNESS
    mistakes = by_outcome(SLIP=0.4, DIFFERENT=0.12)
    n_parts = 2

    def values_in(self, text: str) -> list[str]:
        if parse_point(text):  # A list of two numbers is one place, and so is "52.5; 13.4".
            return [text]
        return [
            value for item in items_in(text) for value in ([item] if parse_point(item) else self.split(item))
        ]

    @classmethod
    def suits(cls, sample: ColumnSample) -> bool:
        def is_point(value: str) -> bool:
            point = parse_point(value)
            return point is not None and bool(sample.words & _POINT_WORDS or (point[0] % 1 and point[1] % 1))

        return sample.share(is_point) >= 0.6

    @classmethod
    def parts_among(cls, titles: Sequence[str]) -> dict[str, tuple[str, ...]]:
        by_key, found = {column_key(title): title for title in titles}, dict[str, tuple[str, ...]]()
        for key, title in by_key.items():
            if around := _LATITUDE.fullmatch(key):
                name = "_".join(filter(None, (around[1], "location", around[2])))
                keys = (f"{around[1]}{word}{around[2]}" for word in _LONGITUDES)
                if other := next(filter(None, map(by_key.get, keys)), None):
                    found[name] = title, other
        return found

    def recipe(self, titles: Sequence[str], alone: bool) -> Recipe | None:
        usual = self.parts_among(titles)
        own = tuple(title for part in self.columns if (title := find_column(titles, part)))
        other = usual.get(self.name) or (next(iter(usual.values()), ()) if alone else ())
        return Recipe(own) if len(own) == self.n_parts else Recipe(other) if other else None

    def clean_value(self, text: str) -> bytes:
        if (point := parse_point(text)) is None:
            return b""
        north, east = map(math.radians, point)
        axes = math.cos(north) * math.cos(east), math.cos(north) * math.sin(east), math.sin(north)
        return b"%d %d %d" % tuple(round(EARTH_RADIUS_M * axis) for axis in axes)

    def finding(self, outcome: Outcome, gap: float) -> str:
        if outcome in (Outcome.MISSING, Outcome.SAME):
            return super().finding(outcome, gap)
        return f"{gap:,.{2 if gap < 1 else 1 if gap < 10 else 0}f} km apart"

    def mistype(self, value: bytes, rng: Random) -> bytes:
        spread_m = rng.choice(_ERRORS_M)
        return b"%d %d %d" % tuple(round(rng.gauss(int(axis), spread_m)) for axis in value.split())

    def invent(self, rng: Random) -> bytes:
        return self.clean(f"{rng.uniform(48, 49):.5f} {rng.uniform(2, 3):.5f}")
