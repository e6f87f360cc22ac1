"""Who in this registry is this record, if anyone? Exact, fast identification of people.

Each public name is imported when it is first used, so that `import fastid` costs next to nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fastid.version import __version__ as __version__

if TYPE_CHECKING:
    from fastid import distances
    from fastid.api.backend import get_include, prepare
    from fastid.api.dedupe import dedupe
    from fastid.api.evaluating import evaluate
    from fastid.api.index import Index, train
    from fastid.api.model import Model
    from fastid.errors import FastidError, InputError, StoreError
    from fastid.estimators.mahalanobis import MahalanobisLearner
    from fastid.estimators.treerank import SimilarityTreeRank
    from fastid.evaluation.sampling import draw_sample
    from fastid.events import Event, listen
    from fastid.index.answer import Candidate, Match
    from fastid.index.lookup import Neighbor
    from fastid.model.calibration import ErrorRates

__all__ = [
    "Candidate",
    "ErrorRates",
    "Event",
    "FastidError",
    "Index",
    "InputError",
    "MahalanobisLearner",
    "Match",
    "Model",
    "Neighbor",
    "SimilarityTreeRank",
    "StoreError",
    "dedupe",
    "distances",
    "draw_sample",
    "evaluate",
    "get_include",
    "listen",
    "prepare",
    "train",
]

_HOMES = {
    "api.backend": "get_include prepare",
    "errors": "FastidError InputError StoreError",
    "estimators.mahalanobis": "MahalanobisLearner",
    "estimators.treerank": "SimilarityTreeRank",
    "evaluation.sampling": "draw_sample",
    "events": "Event listen",
    "index.answer": "Candidate Match",
    "api.index": "Index train",
    "index.lookup": "Neighbor",
    "api.model": "Model",
    "api.dedupe": "dedupe",
    "api.evaluating": "evaluate",
    "model.calibration": "ErrorRates",
}


def __getattr__(name: str) -> Any:
    if name == "distances":
        return import_module("fastid.distances")
    for home, names in _HOMES.items():
        if name in names.split():
            return getattr(import_module(f"fastid.{home}"), name)
    raise AttributeError(f"module 'fastid' has no attribute {name!r}")


def __dir__() -> list[str]:
    return sorted([*__all__, "__version__"])
