"""One TreeRank tree (Clémençon & Vogel): cells of pairs, each divided into a better and a worse part.

In a cell that holds the shares Δα of all different pairs and Δβ of all same pairs, the better part C should
maximise Λ = Δα·F₊(C) − Δβ·F₋(C). That is Δα·Δβ times (C's share of the cell's same pairs less its share of
the cell's different pairs), so a LeafRank needs to know nothing beyond its own cell.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

import numpy as np

Rule = TypeVar("Rule")

_SMOOTHING = 0.5  # pairs added to each leaf


class Part(NamedTuple):
    """Some training pairs, with the total weight of each kind."""

    rows: np.ndarray
    different: float
    same: float


class Division(NamedTuple, Generic[Rule]):
    """What a LeafRank finds. Pruning charges for `size`, the number of tests in the rule."""

    rule: Rule
    size: int
    better: Part
    worse: Part


@dataclass
class Cell(Generic[Rule]):
    """A leaf, or a rule and the (better, worse) cells that it chooses between."""

    different: float
    same: float
    rule: Rule | None = None
    children: tuple["Cell[Rule]", ...] = ()
    score: float = 0.0

    def leaves(self) -> Iterator["Cell[Rule]"]:
        """From the best to the worst."""
        if not self.children:
            yield self
        for child in self.children:
            yield from child.leaves()


def grow_tree(
    pairs: Part, leafrank: Callable[[Part], Division[Rule] | None], *, depth: int, prune: float
) -> Cell[Rule]:
    """Divide `pairs` `depth` times over. A subtree stays if it gains `prune` in log-likelihood a test."""

    def grow(part: Part, levels: int) -> tuple[Cell[Rule], float]:
        leaf: Cell[Rule] = Cell(part.different, part.same)
        leaf_cost = _log_loss(part.different, part.same)
        division = leafrank(part) if levels and leaf_cost > prune else None
        if division is None:
            return leaf, leaf_cost
        better, better_cost = grow(division.better, levels - 1)
        worse, worse_cost = grow(division.worse, levels - 1)
        cost = better_cost + worse_cost + prune * division.size
        if prune and cost >= leaf_cost:
            return leaf, leaf_cost
        return Cell(part.different, part.same, division.rule, (better, worse)), cost

    return grow(pairs, depth)[0]


def _log_loss(different: float, same: float) -> float:
    return sum(mass * math.log((different + same) / mass) for mass in (different, same) if mass > 0)


def score_by_rank(cell: Cell[Rule], score: float = 0.0, step: float = 0.5) -> None:
    """The paper's score, the order of the leaves, shifted so that the root's better part is positive."""
    cell.score = score
    for sign, child in zip((1, -1), cell.children, strict=False):
        score_by_rank(child, score + sign * step, step / 2)


def score_by_log_odds(root: Cell[Rule]) -> None:
    """Give each leaf its log likelihood ratio, after adding a little of the root's mixture to it."""
    if not root.children:
        return
    total = root.same + root.different
    for leaf in root.leaves():
        same, different = leaf.same / root.same, leaf.different / root.different
        leaf.score = math.log((same + _SMOOTHING / total) / (different + _SMOOTHING / total))
