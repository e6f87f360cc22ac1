"""The two synthetic tables of Clémençon & Vogel."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from fastid.estimators.treerank import SimilarityTreeRank

TRUE_DEPTH = 3
DELTA = 0.01
N_TRAIN = int(150 * 1.25 ** (TRUE_DEPTH**2))  # the poster drops the square
TOLERANCE = (0.02, 0.04)

# (share of same pairs, depth) -> the poster's (D₁, D∞)
ASYMMETRY = {(0.5, 3): (0.07, 0.30), (0.1, 3): (0.08, 0.31), (1e-3, 3): (0.42, 0.75), (2e-4, 3): (0.45, 0.81)}
BIAS = {(0.5, 1): (0.21, 0.65), (0.5, 2): (0.11, 0.43), (0.5, 3): (0.07, 0.30), (0.5, 8): (0.06, 0.28)}

Curve = tuple[np.ndarray, np.ndarray]  # false- and true-positive rates at the corners


class Truth(NamedTuple):
    """Boxes over (u, v), with the mass of different (row 0) and of same pairs (row 1) in each."""

    low: np.ndarray
    high: np.ndarray
    masses: np.ndarray

    def draw(self, same: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The symmetric features of a pair for each label: first a box, then a point in it."""
        different_box, same_box = (rng.choice(len(self.low), len(same), p=mass) for mass in self.masses)
        box = np.where(same, same_box, different_box)
        return self.low[box] + (self.high - self.low)[box] * rng.random((len(same), self.low.shape[1]))

    def optimal_curve(self) -> Curve:
        return _curve(self.masses[:, np.argsort(self.masses[0] / self.masses[1])])


def random_truth(rng: np.random.Generator) -> Truth:
    """A full tree whose every node cuts a random coordinate at a random point of its box."""
    low, high = np.array([[0.0, 0, 0, -1, -1, -1]]), np.ones((1, 6))
    for _ in range(TRUE_DEPTH):
        boxes, axes = np.arange(len(low)), rng.integers(6, size=len(low))
        cuts = rng.uniform(low[boxes, axes], high[boxes, axes])
        low, high = low.repeat(2, axis=0), high.repeat(2, axis=0)
        high[2 * boxes, axes] = low[2 * boxes + 1, axes] = cuts
    masses = DELTA ** np.outer([1, -1], rng.permutation(len(low)) / len(low))
    return Truth(low, high, masses / masses.sum(axis=1, keepdims=True))


def _curve(masses: np.ndarray) -> Curve:
    fpr, tpr = np.pad(masses.cumsum(axis=1), ((0, 0), (1, 0)))
    return fpr / fpr[-1], tpr / tpr[-1]


def roc_curve(scores: np.ndarray, same: np.ndarray) -> Curve:
    """Tied scores give a straight segment."""
    values = np.unique(-scores)
    level = np.searchsorted(values, -scores)
    return _curve(np.bincount(2 * level + same, minlength=2 * len(values)).reshape(-1, 2).T)


def area(curve: Curve) -> float:
    fpr, tpr = curve
    return float(np.diff(fpr) @ (tpr[1:] + tpr[:-1]) / 2)


def distances(optimal: Curve, found: Curve) -> tuple[float, float]:
    """D₁, the difference in area, and D∞, the largest gap, which lies at a corner of one of the curves."""
    gaps = np.append(np.interp(found[0], *optimal) - found[1], optimal[1] - np.interp(optimal[0], *found))
    return area(optimal) - area(found), float(np.abs(gaps).max())


def measure(n_runs: int, n_test: int, seed: int) -> dict[tuple[float, int], np.ndarray]:
    """Each row's (D₁, D∞) in every run. The rows of one run share its truth and its test pairs."""
    results: dict[tuple[float, int], list[tuple[float, float]]] = {row: [] for row in ASYMMETRY | BIAS}
    test_same = np.arange(n_test) % 2 == 0  # a ROC curve does not depend on the share of same pairs
    for rng in np.random.default_rng(seed).spawn(n_runs):
        truth = random_truth(rng)
        test = truth.draw(test_same, rng)
        for share, depth in results:
            same = rng.random(N_TRAIN) < share
            scores = np.zeros(n_test)  # with one class there is nothing to learn: the diagonal
            if same.any():
                scores = (
                    SimilarityTreeRank(depth=depth).fit(truth.draw(same, rng), same).decision_function(test)
                )
            results[share, depth].append(distances(truth.optimal_curve(), roc_curve(scores, test_same)))
    return {row: np.array(runs) for row, runs in results.items()}


def run(
    out: Path, *, n_runs: int = 400, n_test: int = 100_000, seed: int = 0
) -> dict[tuple[float, int], np.ndarray]:
    """Write treerank_tables.md into `out`. Return the mean (D₁, D∞) for each (share of same pairs, depth)."""
    results = measure(n_runs, n_test, seed)
    lines = [f"Means of {n_runs} runs, ± two standard errors.", ""]
    for title, heading, varied, poster in (
        ("Class asymmetry", "p₊", 0, ASYMMETRY),
        ("Model bias", "D", 1, BIAS),
    ):
        lines += [f"**{title}**", ""]
        lines += [
            f"| {heading} | D₁, poster | D₁, ours | D∞, poster | D∞, ours | Within .02 and .04 |",
            "|---" * 6 + "|",
        ]
        for row, printed in poster.items():
            means, errors = results[row].mean(axis=0), 2 * results[row].std(axis=0) / n_runs**0.5
            cells = [f"{printed[i]:.2f} | {means[i]:.3f} ± {errors[i]:.3f}" for i in range(2)]
            verdict = "yes" if (np.abs(means - printed) <= TOLERANCE).all() else "no"
            lines.append(f"| {row[varied]:g} | {cells[0]} | {cells[1]} | {verdict} |")
        lines.append("")
    out.mkdir(parents=True, exist_ok=True)
    (out / "treerank_tables.md").write_text("\n".join(lines), encoding="utf-8")
    return {row: runs.mean(axis=0) for row, runs in results.items()}
