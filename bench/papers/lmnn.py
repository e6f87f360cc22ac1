"""Large-margin nearest neighbours (Weinberger & Saul), as a baseline."""

import numpy as np
from scipy.optimize import minimize

_BLOCK = 256


def _squared_distances(some: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.square(some).sum(axis=1)[:, None] + np.square(others).sum(axis=1) - 2 * some @ others.T


def target_neighbours(points: np.ndarray, labels: np.ndarray, k: int) -> np.ndarray:
    """The k nearest other points of each point's own class."""
    targets = np.empty((len(points), k), np.intp)
    for label in np.unique(labels):
        rows = np.flatnonzero(labels == label)
        distances = _squared_distances(points[rows], points[rows])
        np.fill_diagonal(distances, np.inf)
        targets[rows] = rows[np.argsort(distances, axis=1)[:, :k]]
    return targets


def loss_and_gradient(
    projection: np.ndarray, points: np.ndarray, labels: np.ndarray, targets: np.ndarray
) -> tuple[float, np.ndarray]:
    """The targets' squared distances, plus a hinge for each point of another class within 1 of a target's."""
    images = points @ projection.T
    loss, scatter = 0.0, np.zeros((points.shape[1],) * 2)
    for start in range(0, len(points), _BLOCK):
        rows = np.arange(start, min(start + _BLOCK, len(points)))
        distances = _squared_distances(images[rows], images)
        near = np.take_along_axis(distances, targets[rows], axis=1)
        inside = (distances < near.max(axis=1, keepdims=True) + 1) & (labels[rows, None] != labels)
        anchor, impostor = np.nonzero(inside)
        hinges = np.maximum(near[anchor] + 1 - distances[anchor, impostor, None], 0)
        loss += near.sum() + hinges.sum()
        slopes = np.zeros_like(distances)  # of the loss, in each squared distance
        slopes[anchor, impostor] = -np.count_nonzero(hinges, axis=1)
        pulls = [1 + np.bincount(anchor, hinge > 0, len(rows)) for hinge in hinges.T]
        np.put_along_axis(slopes, targets[rows], np.transpose(pulls), axis=1)
        cross = points[rows].T @ (slopes @ points)
        scatter += (points[rows].T * slopes.sum(axis=1)) @ points[rows] - cross - cross.T
        scatter += (points.T * slopes.sum(axis=0)) @ points
    return loss, 2 * projection @ scatter


def fit_lmnn(points: np.ndarray, labels: np.ndarray, *, k: int = 3, max_steps: int = 60) -> np.ndarray:
    """L, such that |L(x − x′)| is the learned distance. L-BFGS from the identity."""
    targets, size = target_neighbours(points, labels, k), points.shape[1]

    def objective(flat: np.ndarray) -> tuple[float, np.ndarray]:
        loss, gradient = loss_and_gradient(flat.reshape(size, size), points, labels, targets)
        return loss, gradient.ravel()

    fit = minimize(
        objective, np.eye(size).ravel(), jac=True, method="L-BFGS-B", options={"maxiter": max_steps}
    )
    return fit.x.reshape(size, size)
