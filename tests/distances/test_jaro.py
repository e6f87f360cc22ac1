"""Jaro-Winkler, beside rapidfuzz."""

import math

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from rapidfuzz.distance import JaroWinkler

from fastid.distances import cdist, distance, paired

# Of every width of lane, and longer
STRINGS = st.lists(
    st.one_of(*(st.text("abcé李 ", min_size=n // 2, max_size=n) for n in (1, 6, 16, 34, 70, 300)))
)


@given(STRINGS, STRINGS)
@settings(max_examples=60, deadline=None, derandomize=True, suppress_health_check=list(HealthCheck))
def test_all_pairs_and_aligned_pairs_equal_rapidfuzz(cpu_variant, a, b):
    expected = np.array([[JaroWinkler.distance(x, y) for y in b] for x in a]).reshape(len(a), len(b))
    np.testing.assert_allclose(cdist(a, b, kind="jaro_winkler"), expected, atol=1e-12)
    n_pairs = min(len(a), len(b))
    np.testing.assert_allclose(
        paired(a[:n_pairs], b[:n_pairs], kind="jaro_winkler"), np.diag(expected), atol=1e-12
    )


def test_what_is_missing_or_beyond_the_cutoff_is_infinitely_far():
    found = cdist(["Martha", None], ["Marhta", "Zoe", None], kind="jaro_winkler", cutoff=0.2)
    assert found.tolist() == [[pytest.approx(0.0389, abs=1e-4), math.inf, math.inf], [math.inf] * 3]
    assert distance("Martha", None, kind="jaro_winkler") == math.inf
