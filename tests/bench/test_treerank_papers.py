"""Small, seeded versions of the TreeRank reproductions in bench/papers."""

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from bench.papers import lmnn, mnist, treerank_tables


def test_the_synthetic_tables_are_near_the_posters(tmp_path):
    means = treerank_tables.run(tmp_path, n_runs=60, n_test=4000)
    for row, printed in (treerank_tables.ASYMMETRY | treerank_tables.BIAS).items():
        assert (np.abs(means[row] - printed) < (0.035, 0.06)).all(), row  # 60 runs are noisier than 400
    assert f"{means[0.5, 8][0]:.3f}" in (tmp_path / "treerank_tables.md").read_text(encoding="utf-8")


def test_the_true_likelihood_ratio_attains_the_optimal_curve():
    rng = np.random.default_rng(0)
    truth, same = treerank_tables.random_truth(rng), np.arange(40_000) % 2 == 0
    points = truth.draw(same, rng)[:, None]
    inside = ((points >= truth.low) & (points < truth.high)).all(axis=2)
    assert (inside.sum(axis=1) == 1).all()
    scores = (truth.masses[1] / truth.masses[0])[inside.argmax(axis=1)]
    curve = treerank_tables.roc_curve(scores, same)
    assert treerank_tables.area(curve) == pytest.approx(roc_auc_score(same, scores))
    assert treerank_tables.area(truth.optimal_curve()) == pytest.approx(0.9605, abs=1e-4)
    assert treerank_tables.distances(truth.optimal_curve(), curve) == pytest.approx((0, 0), abs=0.04)


def test_lmnn_equals_its_definition(monkeypatch):
    monkeypatch.setattr(lmnn, "_BLOCK", 7)
    rng = np.random.default_rng(0)
    points, labels, start = rng.normal(size=(18, 3)), np.arange(18) % 3, rng.normal(size=(3, 3))
    targets = lmnn.target_neighbours(points, labels, 2)
    assert (labels[targets] == labels[:, None]).all()

    def plain(projection):
        d = np.square((points[:, None] - points) @ projection.T).sum(axis=2)
        links = [(i, j) for i in range(18) for j in targets[i]]
        return sum(d[i, j] + np.maximum(1 + d[i, j] - d[i, labels != labels[i]], 0).sum() for i, j in links)

    loss, gradient = lmnn.loss_and_gradient(start, points, labels, targets)
    assert loss == pytest.approx(plain(start))
    slopes = [(plain(start + 1e-7 * step) - loss) / 1e-7 for step in np.eye(9).reshape(9, 3, 3)]
    assert gradient.ravel() == pytest.approx(slopes, rel=1e-3)


def test_every_method_learns_invented_digits(tmp_path):
    rng = np.random.default_rng(0)
    labels = np.arange(300) % 3
    pixels = np.hstack([60 + 110 * np.eye(3)[labels], np.full((300, 3), 128)])
    pixels += rng.normal(size=pixels.shape) * [22, 22, 22, 90, 90, 90]
    np.savetxt(tmp_path / "digits.csv.gz", np.column_stack([pixels.clip(0, 255), labels]), "%d", ",")
    figures = mnist.run(tmp_path, tmp_path / "digits.csv.gz", n_splits=1, n_components=6, n_pairs=3000)
    euclidean = figures.pop("Euclidean")
    assert all(row[0] > euclidean[0] + 0.1 for row in figures.values()), figures
    assert all(name in (tmp_path / "mnist.md").read_text(encoding="utf-8") for name in figures)
    assert (tmp_path / "mnist_roc.png").read_bytes().startswith(b"\x89PNG")
