"""The costs of letters between scripts, learned by expectation maximisation as Ristad and Yianilos did.

letters.npz holds the counts to start from. `python -m bench.letters` makes it, and says from which data.
"""

from functools import cache
from importlib.resources import files

import numpy as np

from fastid_ext.compare.names import expected_edits
from fastid_ext.text.letters import SCRIPT_LIMIT, SYMBOLS
from fastid_ext.text.records import Records

_ALIKE = "a e i o u y, u w v o, b p f v, c k q g kh h, c s z sh ch zh j x, d t th, l r, m n, g j y"
_OFTEN_LOST = "a e i o u y h w"
_GUESSED_EDITS = 600  # what the guess counts for, against the edits of real pairs
_ROUNDS = 2


def guessed_counts() -> np.ndarray:
    """How often each edit is made between any two scripts, before any pair is seen."""
    counts = np.full((len(SYMBOLS),) * 2, 0.02)
    counts[0, :] = counts[:, 0] = 0.6
    for group in _ALIKE.split(","):
        rows = [SYMBOLS.index(symbol) for symbol in group.split()]
        counts[np.ix_(rows, rows)] += 0.8
    lost = [SYMBOLS.index(symbol) for symbol in _OFTEN_LOST.split()]
    counts[0, lost] = counts[lost, 0] = 3
    vowels = [SYMBOLS.index(symbol) for symbol in "aeiou"]
    counts += 12 * np.eye(len(SYMBOLS))
    counts[vowels, vowels] += 12
    counts[0, 0] = counts.sum() / 8
    return np.tile(counts * _GUESSED_EDITS / counts.sum(), (SCRIPT_LIMIT, 1, 1))


@cache
def starting_counts() -> np.ndarray:
    with (files("fastid.fields.names") / "letters.npz").open("rb") as file:
        return guessed_counts() + np.load(file)["counts"]


def tables_of(counts: np.ndarray) -> np.ndarray:
    """The tables that letters.pxd describes."""
    counts = counts.astype(float)
    counts[0] = (counts[0] + counts[0].T) / 2  # Of two Latin spellings, neither is the foreign one.
    chances = counts / counts.sum(axis=(1, 2), keepdims=True)
    foreign, latin = counts.sum(axis=2), counts.sum(axis=1)
    for side in (foreign, latin):
        side[:, 0] = counts[:, 0, 0]
        side /= side.sum(axis=1, keepdims=True)
    ends = foreign[:, 0] * latin[:, 0]
    foreign[:, 0] = latin[:, 0] = 1
    tables = chances / foreign[:, :, None] / latin[:, None, :]
    tables[:, 0, 0] /= ends
    return tables


def learn_letters(a: Records, b: Records, start: np.ndarray, n_rounds: int = _ROUNDS) -> np.ndarray:
    """The edits that the pairs add to the `start` counts, where row i of each column names one person."""
    seen = np.zeros_like(start)
    for _ in range(n_rounds):
        seen = expected_edits(a, b, tables_of(start + seen))
    return seen
