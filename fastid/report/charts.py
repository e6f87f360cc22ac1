"""The report's charts, as inline SVG."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from fastid.evaluation import Reliability
from fastid.report.markup import Markup, tag
from fastid.report.numbers import counted, percent

_WIDTH, _HEIGHT = 420, 290
_LEFT, _RIGHT, _TOP, _BOTTOM = 52, 396, 50, 246
_DENSITY_BINS = 30
_CURVE_POINTS = 170


class _Axis(NamedTuple):
    """It runs from its first tick to its last."""

    ticks: Sequence[float]
    label: Callable[[float], str]
    warp: Callable[[np.ndarray], np.ndarray] = np.asarray

    def place(self, values: ArrayLike, start: float, stop: float) -> np.ndarray:
        low, high = self.warp(np.array([self.ticks[0], self.ticks[-1]]))
        warped = self.warp(np.clip(np.asarray(values, float), self.ticks[0], self.ticks[-1]))
        return np.round(start + (warped - low) / (high - low) * (stop - start), 1)


class _Chart:
    def __init__(self, x: _Axis, y: _Axis, x_title: str) -> None:
        self._x, self._y, self._n_keys = x, y, 0
        self._parts = [tag("text", x_title, x=(_LEFT + _RIGHT) / 2, y=_HEIGHT - 6, text_anchor="middle")]
        for tick, at in zip(x.ticks, x.place(x.ticks, _LEFT, _RIGHT), strict=True):
            self._parts.append(tag("line", x1=at, x2=at, y1=_TOP, y2=_BOTTOM, class_="grid"))
            self._parts.append(tag("text", x.label(tick), x=at, y=_BOTTOM + 18, text_anchor="middle"))
        for tick, at in zip(y.ticks, y.place(y.ticks, _BOTTOM, _TOP), strict=True):
            self._parts.append(tag("line", x1=_LEFT, x2=_RIGHT, y1=at, y2=at, class_="grid"))
            self._parts.append(tag("text", y.label(tick), x=_LEFT - 6, y=at + 4, text_anchor="end"))

    def curve(self, xs: ArrayLike, ys: ArrayLike, side: str, name: str, *, filled: bool = False) -> None:
        points = " ".join(f"{x},{y}" for x, y in self._points(xs, ys))
        if filled:
            self._parts.append(tag("polygon", points=points, class_=side))
        level = 10 + 19 * self._n_keys
        self._n_keys += 1
        self._parts += [
            tag("polyline", points=points, class_=side),
            tag("polyline", points=f"{_LEFT},{level} {_LEFT + 24},{level}", class_=side),
            tag("text", name, x=_LEFT + 30, y=level + 4),
        ]

    def mark(self, xs: ArrayLike, ys: ArrayLike) -> None:
        (x1, y1), (x2, y2) = self._points(xs, ys)
        self._parts.append(tag("line", x1=x1, y1=y1, x2=x2, y2=y2, class_="mark"))

    def dot(self, x: float, y: float, radius: float, name: str) -> None:
        ((cx, cy),) = self._points([x], [y])
        self._parts.append(
            tag("circle", tag("title", name), cx=cx, cy=cy, r=f"{radius:.1f}", class_="member")
        )

    def figure(self, title: str, caption: str) -> Markup:
        drawing = tag("svg", *self._parts, viewBox=f"0 0 {_WIDTH} {_HEIGHT}", role="img", aria_label=title)
        return tag("figure", tag("h3", title), drawing, tag("figcaption", caption))

    def _points(self, xs: ArrayLike, ys: ArrayLike) -> list[tuple[float, float]]:
        return list(zip(self._x.place(xs, _LEFT, _RIGHT), self._y.place(ys, _BOTTOM, _TOP), strict=True))


def _share(value: float) -> str:
    return f"{100 * value:g}%"


def _round_ticks(most: float) -> list[float]:
    """About five, from 0 to `most` or just beyond."""
    most = most or 1.0
    unit = 10.0 ** np.floor(np.log10(most / 5))
    step = next(unit * size for size in (1, 2, 5, 10, 20) if unit * size * 6 >= most)
    return [step * count for count in range(int(np.ceil(most / step)) + 1)]


def densities(members: np.ndarray, strangers: np.ndarray, n_members: int, n_strangers: int) -> Markup:
    """From the distances of the right candidates, and of the strangers' best ones."""
    x = _Axis(_round_ticks(max(members.max(initial=0), strangers.max(initial=0))), "{:g}".format)
    edges = np.linspace(0, x.ticks[-1], _DENSITY_BINS + 1)
    shares = [np.histogram(side, edges)[0] / max(len(side), 1) for side in (members, strangers)]
    chart = _Chart(x, _Axis(_round_ticks(float(np.max(shares))), _share), "distance to the best candidate")
    for side, name, heights in zip(("member", "stranger"), ("One person", "Strangers"), shares, strict=True):
        chart.curve(np.repeat(edges, 2), np.pad(np.repeat(heights, 2), 1), side, name, filled=True)
    return chart.figure(
        "Distances",
        f"Each curve sums to 100%. Drawn are the members whose best candidate was right "
        f"({percent(len(members) / max(n_members, 1))}), and the strangers who had a look-alike "
        f"({percent(len(strangers) / max(n_strangers, 1))}). Where the curves overlap, "
        "distance alone cannot decide.",
    )


def error_rates(thresholds: np.ndarray, frr: np.ndarray, far: np.ndarray, chosen: float | None) -> Markup:
    """`thresholds` fall from one that accepts nobody. Each pair of rates holds down to the next threshold."""
    x = _Axis([0.001, 0.01, 0.1, 0.5, 0.9, 0.99, 0.999], _share, lambda p: np.log(p / (1 - p)))
    y = _Axis([0.0001, 0.001, 0.01, 0.1, 1], lambda v: _share(v) if v > 0.0001 else "≤.01%", np.log)
    grid = 1 / (1 + np.exp(-np.linspace(-1, 1, _CURVE_POINTS) * np.log(999)))
    points = np.maximum(np.searchsorted(-thresholds, -grid, side="right") - 1, 0)
    chart = _Chart(x, y, "threshold on the probability")
    chart.curve(grid, frr[points], "member", "Members missed (FRR)")
    chart.curve(grid, far[points], "stranger", "Strangers accepted (FAR)")
    caption = "A higher threshold accepts fewer strangers and misses more members. --max-far moves it."
    if chosen is not None and x.ticks[0] <= chosen <= x.ticks[-1]:
        chart.mark([chosen, chosen], [0, 1])
        caption += f" The dotted line is at {percent(chosen)}, where matches start."
    return chart.figure("Errors at each threshold", caption)


def calibration(bins: Reliability) -> Markup:
    axis = _Axis([0, 0.2, 0.4, 0.6, 0.8, 1], _share)
    chart = _Chart(axis, axis, "stated probability")
    chart.mark([0, 1], [0, 1])
    for count, stated, right in zip(*bins, strict=True):
        name = f"{counted(count, 'candidate')}: {percent(stated)} stated, {percent(right)} right"
        chart.dot(stated, right, 2.5 + 2 * np.log10(count), name)
    return chart.figure(
        "Calibration",
        "The share of candidates that were right, for each tenth of the stated probability. Honest "
        "probabilities lie on the dotted line. A small dot stands for few candidates, and strays by chance.",
    )
