"""A small neural network as LeafRank: the better part of a cell is where its output exceeds a threshold.

An input has the shape (sides, pairs, d). With two sides, one layer encodes both members of a pair and the
next sees only |h − h′| and h + h′, so the output is symmetric. With one side, the features already are.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import expit

from fastid.estimators.cells import Cell, Division, Part, grow_tree, score_by_log_odds, score_by_rank
from fastid.estimators.forest import bagged_pairs, draw_bags
from fastid.threads import map_chunks

_HALF_BATCH = 128  # pairs of each kind in a step
_MIN_STEPS, _MAX_STEPS = 150, 1000
_LEARNING_RATE = 0.01
_WEIGHT_DECAY = 0.1
# Input noise, in standard deviations. A network that memorises its cell leaves the children nothing to rank.
_NOISE = 0.3


class Network:
    """Two hidden layers of rectifiers, with one output."""

    def __init__(self, n_sides: int, n_inputs: int, hidden: int, rng: np.random.Generator) -> None:
        self.parameters: list[np.ndarray] = []  # weights, then biases, for each layer
        for n_in, n_out in ((n_inputs, hidden), (n_sides * hidden, hidden), (hidden, 1)):
            self.parameters += [rng.standard_normal((n_in, n_out), np.float32) / n_in**0.5]
            self.parameters += [np.zeros(n_out, np.float32)]

    def _layers(self, inputs: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        w1, b1, w2, b2, w3, b3 = self.parameters
        codes = np.maximum(inputs @ w1 + b1, 0)
        joint = codes[0] if len(codes) == 1 else np.hstack([np.abs(codes[0] - codes[1]), codes[0] + codes[1]])
        top = np.maximum(joint @ w2 + b2, 0)
        return codes, joint, top, (top @ w3 + b3)[:, 0]

    def output(self, inputs: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The log-odds of each of `rows`, computed in blocks that stay in the cache."""
        blocks = np.array_split(rows, len(rows) // 2048 + 1)
        return np.concatenate([self._layers(inputs[:, block])[-1] for block in blocks])

    def gradients(self, inputs: np.ndarray, same: np.ndarray) -> list[np.ndarray]:
        """Of the mean logistic loss, in the order of `parameters`."""
        codes, joint, top, output = self._layers(inputs)
        d_output = ((expit(output) - same) / len(same))[:, None]
        d_top = d_output * self.parameters[4].T * (top > 0)
        d_joint = d_top @ self.parameters[2].T
        if len(codes) == 1:
            d_codes = d_joint[None] * (codes > 0)
        else:
            d_gap, d_sum = np.hsplit(d_joint, 2)
            d_gap = d_gap * np.sign(codes[0] - codes[1])
            d_codes = np.stack([d_sum + d_gap, d_sum - d_gap]) * (codes > 0)
        return [
            (inputs.transpose(0, 2, 1) @ d_codes).sum(axis=0), d_codes.sum(axis=(0, 1)),
            joint.T @ d_top, d_top.sum(axis=0),
            top.T @ d_output, d_output.sum(axis=0),
        ]  # fmt: skip

    def train(self, inputs: np.ndarray, rows: np.ndarray, same: np.ndarray, rng: np.random.Generator) -> None:
        """AdamW on batches with equally many pairs of each kind, which is how Λ weights a cell."""
        kinds = rows[~same], rows[same]
        labels = np.repeat(np.array([0, 1], np.float32), _HALF_BATCH)
        means, squares = ([np.zeros_like(each) for each in self.parameters] for _ in range(2))
        n_steps = min(max(len(rows) // 25, _MIN_STEPS), _MAX_STEPS)
        for step in range(1, n_steps + 1):
            batch = inputs[
                :, np.concatenate([kind[rng.integers(len(kind), size=_HALF_BATCH)] for kind in kinds])
            ]
            batch += _NOISE * rng.standard_normal(batch.shape, np.float32)
            rate = _LEARNING_RATE * (1 - (step - 1) / n_steps)
            unbias = (1 - 0.99**step) ** 0.5 / (1 - 0.9**step)
            gradients = self.gradients(batch, labels)
            for parameter, gradient, mean, square in zip(
                self.parameters, gradients, means, squares, strict=True
            ):
                mean += 0.1 * (gradient - mean)
                square += 0.01 * (gradient * gradient - square)
                parameter -= rate * (unbias * mean / (np.sqrt(square) + 1e-8) + _WEIGHT_DECAY * parameter)


@dataclass
class NetworkRule:
    network: Network
    threshold: float


def divide_by_network(
    cell: Part, *, inputs: np.ndarray, same: np.ndarray, hidden: int, min_leaf: int, rng: np.random.Generator
) -> Division[NetworkRule] | None:
    """Train a network on the cell's pairs, each of weight 1, and cut its output where Λ is largest."""
    network = Network(len(inputs), inputs.shape[2], hidden, rng)
    network.train(inputs, cell.rows, same[cell.rows], rng)
    output = network.output(inputs, cell.rows).astype(np.float64)
    order = np.argsort(-output, kind="stable")
    rows, output = cell.rows[order], output[order]
    n_above = np.arange(1, len(rows))
    n_same = np.cumsum(same[rows])[:-1]
    gains = n_same / cell.same - (n_above - n_same) / cell.different
    gains[(output[:-1] == output[1:]) | (np.minimum(n_above, len(rows) - n_above) < min_leaf)] = 0
    cut = int(gains.argmax())
    if gains[cut] <= 0:
        return None
    better = Part(rows[: cut + 1], float(n_above[cut] - n_same[cut]), float(n_same[cut]))
    worse = Part(rows[cut + 1 :], cell.different - better.different, cell.same - better.same)
    return Division(NetworkRule(network, (output[cut] + output[cut + 1]) / 2), 1, better, worse)


class NetworkForest:
    """Bagged TreeRank trees whose rules are networks, for pairs of shape (n, 2, d) or (n, f)."""

    def __init__(
        self,
        pairs: np.ndarray,
        same: np.ndarray,
        *,
        depth: int,
        n_trees: int,
        hidden: int,
        min_leaf: int,
        prune: float,
        bag: float,
        by_rank: bool,
        seed: int,
        threads: int | None,
    ) -> None:
        members = pairs.reshape(-1, pairs.shape[-1])
        self._centre, spread = members.mean(axis=0), members.std(axis=0)
        # The axes of a vector share one unit, which keeps its geometry; features each have their own.
        spread = np.sqrt(np.mean(spread**2)) if pairs.ndim == 3 else spread
        self._unit = np.where(spread > 0, spread, 1)
        inputs = self._standardise(pairs)

        def grow(job: tuple[np.ndarray, np.random.Generator]) -> Cell[NetworkRule]:
            in_bag, tree_rng = job
            leafrank = partial(
                divide_by_network, inputs=inputs, same=same, hidden=hidden, min_leaf=min_leaf, rng=tree_rng
            )
            root = grow_tree(
                bagged_pairs(in_bag, same, np.ones(len(same))), leafrank, depth=depth, prune=prune
            )
            (score_by_rank if by_rank else score_by_log_odds)(root)
            return root

        rng = np.random.default_rng(seed)
        bags = draw_bags(np.arange(len(same)), n_trees, bag, rng)
        self.trees = list(map_chunks(grow, zip(bags, rng.spawn(n_trees), strict=True), threads))

    def _standardise(self, pairs: np.ndarray) -> np.ndarray:
        scaled = ((pairs - self._centre) / self._unit).reshape(len(pairs), -1, pairs.shape[-1])
        return np.ascontiguousarray(scaled.transpose(1, 0, 2), np.float32)

    def score(self, pairs: np.ndarray) -> np.ndarray:
        """The mean over the trees of each pair's leaf score."""
        inputs = self._standardise(pairs)
        totals = np.zeros(inputs.shape[1])
        pending = [(tree, np.arange(len(totals))) for tree in self.trees]
        while pending:
            cell, rows = pending.pop()
            if cell.rule is None:
                totals[rows] += cell.score
            elif len(rows):
                is_better = cell.rule.network.output(inputs, rows).astype(np.float64) > cell.rule.threshold
                pending += zip(cell.children, (rows[is_better], rows[~is_better]), strict=True)
        return totals / len(self.trees)
