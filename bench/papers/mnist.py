"""ROC curves for "are these two images the same digit?"

The table has a row an image: its pixels from 0 to 255, then its label. Needs scikit-learn and matplotlib.
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.neural_network import MLPClassifier

from bench.papers.lmnn import fit_lmnn
from bench.papers.treerank_tables import Curve, area, roc_curve
from fastid.estimators.mahalanobis import MahalanobisLearner
from fastid.estimators.treerank import SimilarityTreeRank

RATES = (0.01, 0.001)
TREERANKS = {
    "TreeRank, stumps": SimilarityTreeRank(depth=10, min_leaf=10),
    "TreeRank, forest": SimilarityTreeRank(depth=8, leaf_depth=4, n_trees=40, prune=1),
    "TreeRank, neural splits": SimilarityTreeRank(depth=4, leafrank="network", prune=1),
    "TreeRank, neural splits, 8 trees": SimilarityTreeRank(depth=4, leafrank="network", prune=1, n_trees=8),
}
_STYLES = [
    ("0.55", ":"), ("tab:blue", "--"), ("tab:blue", "-"), ("tab:green", "--"), ("tab:green", "-"),
    ("tab:orange", "--"), ("tab:orange", "-"), ("tab:purple", "--"), ("tab:purple", "-"),
]  # fmt: skip


def draw_pairs(labels: np.ndarray, n_each: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Distinct pairs of row numbers, at most `n_each` of each kind, and whether each shares a label."""
    pairs = np.column_stack(np.triu_indices(len(labels), 1))
    same = labels[pairs[:, 0]] == labels[pairs[:, 1]]
    chosen = np.concatenate(
        [rng.permutation(np.flatnonzero(same == kind))[:n_each] for kind in (False, True)]
    )
    return pairs[chosen], same[chosen]


def similarities(
    train: np.ndarray, labels: np.ndarray, test: np.ndarray, test_pairs: np.ndarray, n_pairs: int, seed: int
) -> Iterator[tuple[str, np.ndarray]]:
    """Fit each method, and yield its name and its score for each of `test_pairs`."""
    blocks = np.array_split(test_pairs, len(test_pairs) // 20_000 + 1)

    def nearness(images: np.ndarray) -> np.ndarray:
        return np.concatenate(
            [-np.square(images[i] - images[j]).sum(axis=1) for i, j in map(np.transpose, blocks)]
        )

    pairs, same = draw_pairs(labels, n_pairs // 2, np.random.default_rng(seed))
    yield "Euclidean", nearness(test)
    yield "LMNN", nearness(test @ fit_lmnn(train, labels).T)
    metric = MahalanobisLearner(rank=min(20, train.shape[1]), loss="logistic", k_s=10, seed=seed)
    yield "Low-rank metric", nearness(test @ metric.fit(train[pairs], same).components_.T)

    network = MLPClassifier((128, 64), alpha=0.1, learning_rate_init=0.003, max_iter=1000, random_state=seed)
    network.fit(train, labels)
    codes = test
    for weights, biases in zip(network.coefs_[:-1], network.intercepts_[:-1], strict=True):
        codes = np.maximum(codes @ weights + biases, 0)
    yield "Neural encoding, cosine", nearness(codes / np.linalg.norm(codes, axis=1, keepdims=True))
    classes = network.predict_proba(test)
    yield "Neural encoding, class probabilities", np.einsum("ic,ic->i", *classes[test_pairs.T])

    for name, template in TREERANKS.items():
        learner = clone(template).set_params(seed=seed).fit(train[pairs], same)
        yield name, np.concatenate([learner.decision_function(test[block]) for block in blocks])


def measure(table: np.ndarray, n_components: int, n_pairs: int, seed: int) -> dict[str, Curve]:
    """Train on seven images in ten, and test on pairs of the others."""
    rng = np.random.default_rng(seed)
    train, test = np.split(rng.permutation(table), [len(table) * 7 // 10])
    pca = PCA(n_components, svd_solver="full").fit(train[:, :-1] / 255)
    train_points, test_points = (pca.transform(part[:, :-1] / 255) for part in (train, test))
    test_pairs, same = draw_pairs(test[:, -1], 2 * n_pairs, rng)
    scored = similarities(train_points, train[:, -1], test_points, test_pairs, n_pairs, seed)
    return {name: roc_curve(scores, same) for name, scores in scored}


def draw(curves: dict[str, list[Curve]], path: Path) -> None:
    figure = Figure(figsize=(8.6, 4), layout="constrained")
    axes, rates = figure.subplots(), np.geomspace(1e-4, 1, 300)
    for (name, splits), (colour, dashes) in zip(curves.items(), _STYLES, strict=True):
        found = np.mean([np.interp(rates, *curve) for curve in splits], axis=0)
        axes.plot(rates, found, dashes, color=colour, label=name)
    axes.set(xscale="log", xlim=(1e-4, 1), ylim=(0, 1), title="MNIST after PCA: the same digit or not")
    axes.set(xlabel="False-positive rate", ylabel="True-positive rate")
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right center", frameon=False, fontsize=9)
    figure.savefig(path, dpi=90)


def run(
    out: Path,
    mnist: Path,
    *,
    n_splits: int = 3,
    n_components: int = 50,
    n_pairs: int = 100_000,
    seed: int = 0,
) -> dict[str, np.ndarray]:
    """Write mnist.md and mnist_roc.png into `out`. Return each method's mean (AUC, TPR at 1%, at 0.1%)."""
    table = np.loadtxt(mnist, delimiter=",")
    splits = [measure(table, n_components, n_pairs, seed + split) for split in range(n_splits)]
    curves = {name: [split[name] for split in splits] for name in splits[0]}
    figures = {
        name: np.array([[area(curve), *np.interp(RATES, *curve)] for curve in each])
        for name, each in curves.items()
    }
    lines = [f"Means of {n_splits} random splits, with their range.", ""]
    lines += ["| Method | AUC | TPR at FPR 1% | TPR at FPR 0.1% |", "|---|---|---|---|"]
    for name, rows in figures.items():
        cells = (f"{column.mean():.3f} ({column.min():.3f} to {column.max():.3f})" for column in rows.T)
        lines.append(f"| {name} | {' | '.join(cells)} |")
    out.mkdir(parents=True, exist_ok=True)
    (out / "mnist.md").write_text("\n".join(lines) + "\n", encoding="utf-8")
    draw(curves, out / "mnist_roc.png")
    return {name: rows.mean(axis=0) for name, rows in figures.items()}
