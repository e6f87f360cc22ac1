"""The time budget of Hamer & Dupont: at most so many distance computations a query, on average."""

from numbers import Real

import numpy as np

from fastid.errors import InputError
from fastid.search.exact import Retriever
from fastid.search.metric import Limits
from fastid.threads import spans

_PROBES = 256
_HALVINGS = 10


def check_budget(budget: float | None) -> None:
    if budget is not None and (isinstance(budget, bool) or not isinstance(budget, Real) or not budget >= 1):
        raise InputError(f"The budget is {budget!r}. Pass the distances to compute for a query, 1 or more.")


def max_radius(retriever: Retriever, limits: Limits, budget: float) -> float:
    """The greatest radius up to the limits' that keeps within the budget, or NaN if none does.

    The probes are the registry's own records, each hidden from its search. So they are strangers, who cost
    more than members, and the radius does not depend on any query.
    """
    probes = retriever.registry.sample(_PROBES, np.random.default_rng(0))

    def affordable(radius: float) -> bool:
        left = budget * len(probes)
        for rows in spans(len(probes), 4):  # Stopping early bounds the cost of asking, too.
            found = retriever.search(probes.span(rows), limits._replace(radius=radius), hide_self=True)
            if (left := left - found.n_compared) < 0:
                return False
        return True

    if affordable(limits.radius):
        return limits.radius
    if not affordable(0.0):
        return np.nan
    low, high = 0.0, limits.radius
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = (middle, high) if affordable(middle) else (low, middle)
    return low
