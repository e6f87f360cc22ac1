"""Error rates by registry size where people have relatives, and the recall of the approximate search."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa

import fastid
from bench.papers.profiles import read_rows
from fastid.tables import read_table

SHORTLISTS = (50, 200, 1000)


class Clinic(NamedTuple):
    """The rates are by registry, smallest first, then by radius. `recalls` go by registry, then shortlist."""

    populations: np.ndarray
    radii: np.ndarray
    frr: np.ndarray
    far: np.ndarray
    fcr: np.ndarray
    unrelated: np.ndarray  # the FAR, in the smallest registry, of people with no relative there
    recalls: np.ndarray

    def paper_form(self) -> np.ndarray:
        """FAR(n) = 1 - (1 - p)ⁿ, with p from all the false accepts in the smallest registry."""
        return 1 - (1 - self.far[0]) ** self._growth()

    def household_share(self) -> np.ndarray:
        return (1 - (1 - self.far[0]) / (1 - self.unrelated).clip(1e-12)).clip(0)

    def household_form(self) -> np.ndarray:
        """FAR(n) = 1 - (1 - h)(1 - p)ⁿ, with h and p from the smallest registry."""
        return 1 - (1 - self.household_share()) * (1 - self.unrelated) ** self._growth()

    def _growth(self) -> np.ndarray:
        return self.populations[:, None] / self.populations[0]


def measure(folders: Sequence[Path]) -> Clinic:
    """Under one metric of the product's, learned on the smallest folder. The distance alone decides."""
    folders = sorted(folders, key=lambda folder: (folder / "registry.csv").stat().st_size)
    labelled = read_table(folders[0] / "train.csv")
    # Half of the labelled people train. The others have no relative in any registry.
    held_out = np.unique(labelled["entity"].to_pylist(), return_inverse=True)[1] % 2 == 1
    model = fastid.train(labelled.filter(~held_out), registry=folders[0] / "registry.csv", trees=0)
    radii = np.linspace(0, model._learned.limits.radius, 401)

    def share(distances: np.ndarray, among: np.ndarray) -> np.ndarray:
        return np.searchsorted(np.sort(distances[among]), radii, "right") / among.sum()

    rows: list[tuple[object, ...]] = []
    for folder in folders:
        with fastid.Index.build(folder / "registry.csv", model=model) as index:
            if not rows:
                distances, _ = _nearest(index.match(labelled.filter(held_out).drop_columns("entity")))
                unrelated = share(distances, np.ones(len(distances), bool))
            answers = index.match(folder / "queries.csv")
            truth = {query: key for query, key in read_rows(folder / "truth.csv", "query_id", "registry_id")}
            wanted = np.array([truth[query] for query in answers["query_id"].to_pylist()])
            (distances, found), member = _nearest(answers), wanted != ""
            right = member & (found == wanted)
            shortlisted = (
                _nearest(index.match(folder / "queries.csv", approximate=n))[1] for n in SHORTLISTS
            )
            kept = [np.mean(each[right] == wanted[right]) for each in shortlisted]
            frr, far = 1 - share(distances, member), share(distances, ~member)
            rows.append((len(index), frr, far, share(np.where(right, np.inf, distances), member), kept))
    populations, frr, far, fcr, recalls = map(np.array, zip(*rows, strict=True))
    return Clinic(populations, radii, frr, far, fcr, unrelated, recalls)


def _nearest(answers: pa.Table) -> tuple[np.ndarray, np.ndarray]:
    """Each query's distance to its best candidate, and that candidate's id."""
    distances, ids = answers["distance"].fill_null(np.inf), answers["candidate_id"].fill_null("")
    return distances.to_numpy(), np.array(ids.to_pylist())
