"""scikit-learn's conventions for a classifier of pairs, without depending on scikit-learn."""

import inspect
import math
from numbers import Integral
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from fastid.errors import InputError


class NotFittedError(InputError, AttributeError):
    """A learner was used before `fit`. An AttributeError too, so that `hasattr` answers False."""


class Estimator:
    """A learner whose `__init__` only stores its arguments, and whose `fit` sets names ending in `_`.

    `fit` must set `classes_`, as `check_labels` returns it: scikit-learn's scorers read it.
    """

    classes_: NDArray[Any]

    def decision_function(self, pairs: ArrayLike) -> NDArray[np.float64]:
        """A score that rises as records agree, and is positive where they seem to be of one person."""
        raise NotImplementedError

    def predict(self, pairs: ArrayLike) -> NDArray[Any]:
        """Same or different, in the labels given to `fit`, as if both kinds were equally likely."""
        is_same = self.decision_function(pairs) > 0
        return self.classes_[is_same.astype(np.intp)]

    def score(self, pairs: ArrayLike, same: ArrayLike) -> float:
        """The area under the ROC curve: how often one person's pair scores higher. A tie counts a half."""
        scores = self.decision_function(pairs)
        is_same, _ = check_labels(same, len(scores))
        different = np.sort(scores[~is_same])
        below, up_to = (np.searchsorted(different, scores[is_same], side) for side in ("left", "right"))
        return float((below + up_to).mean() / (2 * len(different)))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The constructor's arguments. `deep` changes nothing, as no learner holds another."""
        return {name: getattr(self, name) for name in inspect.signature(type(self)).parameters}

    def set_params(self, **params: Any) -> Self:
        """Change some of the constructor's arguments, for the next `fit`."""
        known = self.get_params()
        if unknown := sorted(params.keys() - known.keys()):
            raise InputError(
                f"{type(self).__name__} has no parameter {unknown[0]!r}. Choose from {', '.join(known)}."
            )
        for name, value in params.items():
            setattr(self, name, value)
        return self

    def __repr__(self) -> str:
        declared = inspect.signature(type(self)).parameters
        changed = (
            f"{name}={value!r}"
            for name, value in self.get_params().items()
            if repr(value) != repr(declared[name].default)
        )
        return f"{type(self).__name__}({', '.join(changed)})"

    def __sklearn_is_fitted__(self) -> bool:
        return any(name.endswith("_") and not name.startswith("_") for name in vars(self))

    def __sklearn_tags__(self) -> Any:
        # Only scikit-learn calls this, so it is installed.
        from sklearn.utils import ClassifierTags, InputTags, Tags, TargetTags

        return Tags(
            estimator_type="classifier",
            target_tags=TargetTags(required=True),
            classifier_tags=ClassifierTags(multi_class=False),
            input_tags=InputTags(three_d_array=True),
        )

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")


def check_count(name: str, value: int, least: int, most: float = math.inf) -> None:
    if not (isinstance(value, Integral) and least <= value <= most):
        upper = "up" if most == math.inf else f"to {most}"
        raise InputError(f"{name} is {value!r}. Pass a whole number from {least} {upper}.")


def check_labels(same: ArrayLike, n_pairs: int) -> tuple[NDArray[np.bool_], NDArray[Any]]:
    """Read True/False, 1/0 or +1/-1. Return booleans, and the caller's labels for (different, same)."""
    labels = np.asarray(same)
    if labels.shape != (n_pairs,):
        raise InputError(f"`same` has the shape {labels.shape}. Give one label for each of {n_pairs} pairs.")
    advice = "Label the pairs True/False, 1/0 or +1/-1."
    if labels.dtype.kind not in "biuf":
        raise InputError(f"`same` holds values of type {labels.dtype}. {advice}")
    different = -1 if (labels == -1).any() else 0
    is_same = labels == 1
    if (odd := np.flatnonzero(~is_same & (labels != different))).size:
        raise InputError(f"Row {odd[0]} of `same` is neither 1 nor {different}. {advice}")
    if is_same.all() or not is_same.any():
        raise InputError("`same` holds only one class. Give pairs of one person and pairs of two people.")
    return is_same, np.array([different, 1]).astype(labels.dtype)


def check_numbers(values: ArrayLike, name: str) -> NDArray[np.float64]:
    """Read an array of finite numbers that has one row a pair."""
    try:
        array = np.asarray(values)
        if array.dtype.kind not in "biufO":
            raise TypeError
        array = array.astype(np.float64, copy=False)
    except (TypeError, ValueError):
        raise InputError(f"`{name}` must be an array of real numbers, with rows of one length.") from None
    if array.ndim < 2 or not array.size:
        raise InputError(f"`{name}` has the shape {array.shape}. Give one row of numbers for each pair.")
    if not (finite := np.isfinite(array)).all():
        place = np.unravel_index(np.argmin(finite), array.shape)
        raise InputError(
            f"Row {place[0]}, column {place[-1]} of `{name}` is missing or infinite. Put a number there."
        )
    return array
