"""Who in this registry is this record, if anyone? Exact, fast identification of people.

Each public name is imported when it is first used, so that `import fastid` costs next to nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from fastid import distances
    from fastid.backend import get_include, prepare
    from fastid.errors import FastidError, InputError, StoreError
    from fastid.estimators.mahalanobis import MahalanobisLearner
    from fastid.estimators.treerank import SimilarityTreeRank
    from fastid.evaluation.sampling import draw_sample
    from fastid.events import Event, listen
    from fastid.index.answer import Candidate, Match
    from fastid.index.founding import resolve
    from fastid.index.index import Index, train
    from fastid.index.lookup import Neighbor
    from fastid.model import Model
    from fastid.people.dedupe import dedupe
    from fastid.people.reading import Person
    from fastid.report.evaluating import evaluate
    from fastid.score.calibration import ErrorRates

__version__ = "0.1.0"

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
    "Person",
    "SimilarityTreeRank",
    "StoreError",
    "dedupe",
    "distances",
    "draw_sample",
    "evaluate",
    "get_include",
    "listen",
    "prepare",
    "resolve",
    "train",
]

_HOMES = {
    "Candidate": "index.answer",
    "ErrorRates": "score.calibration",
    "Event": "events",
    "FastidError": "errors",
    "Index": "index.index",
    "InputError": "errors",
    "MahalanobisLearner": "estimators.mahalanobis",
    "Match": "index.answer",
    "Model": "model",
    "Neighbor": "index.lookup",
    "Person": "people.reading",
    "SimilarityTreeRank": "estimators.treerank",
    "StoreError": "errors",
    "dedupe": "people.dedupe",
    "draw_sample": "evaluation.sampling",
    "evaluate": "report.evaluating",
    "get_include": "backend",
    "listen": "events",
    "prepare": "backend",
    "resolve": "index.founding",
    "train": "index.index",
}


def __getattr__(name: str) -> Any:
    if name == "distances":
        return import_module("fastid.distances")
    if name not in _HOMES:
        raise AttributeError(f"module 'fastid' has no attribute {name!r}")
    return getattr(import_module(f"fastid.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*__all__, "__version__"])
