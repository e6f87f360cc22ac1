"""Finds the best threshold for a set of pairs, from histograms of their binned features."""

from libc.math cimport fabs
from libc.stdint cimport int32_t, uint8_t, uint64_t
from libc.string cimport memcpy, memset

from fastid_ext.index.sketch cimport prefetch

cdef enum:
    N_BINS = 256
    # Two masses a bin. The padding keeps the features' first bins out of one cache set.
    STRIDE = 2 * N_BINS + 8
    AHEAD = 8

HISTOGRAM_SIZE = STRIDE


cdef struct Search:
    double scale[2]  # of different and of same pairs
    double min_leaf
    bint last
    uint64_t max_cuts
    uint64_t random


cdef struct Cut:
    double gain
    int32_t feature
    int32_t bin
    double low[2]  # the mass of different and of same pairs up to the bin
    double high[2]


def bin_values(const float[:, ::1] features, const float[:, ::1] edges, uint8_t[:, ::1] out):
    """Write how many of its feature's `edges`, which are sorted and end in infinity, each value exceeds."""
    cdef Py_ssize_t row, feature, at, step, _
    if edges.shape[0] != features.shape[1] or edges.shape[1] != N_BINS:
        raise ValueError("edges needs a row of 256 for each feature")
    if out.shape[0] != features.shape[0] or out.shape[1] != features.shape[1]:
        raise ValueError("out needs the shape of features")
    with nogil:
        for row in range(features.shape[0]):
            for feature in range(features.shape[1]):
                at, step = 0, N_BINS // 2
                for _ in range(8):
                    at += step & -<Py_ssize_t>(features[row, feature] > edges[feature, at + step - 1])
                    step >>= 1
                out[row, feature] = <uint8_t>at


cdef inline double merit(double different, double same, const Search* search) noexcept nogil:
    # A side's Λ is its scaled mass of same pairs less that of different ones. The positive Λs sum to half
    # of sum |Λ| plus a constant, and sum Λ² / mass is Gini's criterion.
    different *= search.scale[0]
    same *= search.scale[1]
    if search.last:
        return fabs(same - different)
    return (same - different) * (same - different) / (same + different)


cdef inline uint64_t draw_below(uint64_t limit, Search* search) noexcept nogil:
    search.random = search.random * 6364136223846793005ULL + 1442695040888963407ULL  # Knuth's MMIX
    return (search.random >> 32) * limit >> 32


cdef void scan(
    const double* histogram, int32_t feature, int32_t n_bins, Search* search, Cut* best
) noexcept nogil:
    cdef int32_t filled[N_BINS]
    cdef double above[2 * N_BINS]
    cdef int32_t at, n_filled = 0
    cdef double different = 0, same = 0, whole, gain
    for at in range(n_bins):
        filled[n_filled] = at
        n_filled += histogram[2 * at] + histogram[2 * at + 1] > 0
    if n_filled < 2:
        return
    # Summed from both ends, not subtracted, so that a pure side has a mass of exactly zero.
    for at in range(n_filled - 1, -1, -1):
        above[2 * at], above[2 * at + 1] = different, same
        different += histogram[2 * filled[at]]
        same += histogram[2 * filled[at] + 1]
    whole = merit(different, same, search)
    different = same = 0
    for at in range(n_filled - 1):
        different += histogram[2 * filled[at]]
        same += histogram[2 * filled[at] + 1]
        if draw_below(n_filled - 1, search) >= search.max_cuts:
            continue
        if min(different + same, above[2 * at] + above[2 * at + 1]) < search.min_leaf:
            continue
        gain = merit(different, same, search) + merit(above[2 * at], above[2 * at + 1], search)
        gain -= whole
        if gain > best.gain + 1e-12:  # rounding breaks no tie: the first cut wins
            best.gain, best.feature = gain, feature
            best.bin = (filled[at] + filled[at + 1] - 1) // 2  # the middle of the empty stretch
            best.low[0], best.low[1] = different, same
            best.high[0], best.high[1] = above[2 * at], above[2 * at + 1]


def split_rows(
    const uint8_t[:, ::1] bins,
    const int32_t[::1] n_bins,
    const uint8_t[::1] same,
    const double[::1] weights,
    const int32_t[::1] features,
    int32_t[::1] rows,
    double different_scale,
    double same_scale,
    double min_leaf,
    bint last,
    uint64_t max_cuts,
    uint64_t seed,
    double[:, ::1] histograms,
    int32_t[::1] spare,
):
    """Cut `rows` on the best of `features`: by Λ if this is a LeafRank's `last` level, else by Gini.

    Where a feature has more than `max_cuts` cuts, about that many are tried, at random.
    Returns None if no cut gains. Otherwise moves the rows up to the cut to the front, keeping their order,
    and returns (feature, bin, their number, their (different, same) masses, the others' masses).
    `rows` and `features` must lie inside `bins`. `histograms` and `spare` are scratch space.
    """
    cdef Py_ssize_t at, slot, row, n_low = 0, n_high = 0
    cdef Py_ssize_t n_rows = rows.shape[0], n_features = features.shape[0]
    cdef const uint8_t* pair
    cdef double* histogram
    cdef double weight
    cdef Search search
    cdef bint high
    cdef Cut best
    if not bins.shape[0] == same.shape[0] == weights.shape[0] or n_bins.shape[0] != bins.shape[1]:
        raise ValueError("same and weights need one value per pair, and n_bins one per feature")
    if histograms.shape[0] < n_features or histograms.shape[1] != STRIDE or spare.shape[0] < n_rows:
        raise ValueError("the scratch space is too small")
    search.scale[0], search.scale[1], search.min_leaf = different_scale, same_scale, min_leaf
    search.last, search.max_cuts, search.random = last, max_cuts, seed
    memset(&best, 0, sizeof(Cut))
    best.feature = -1
    with nogil:
        for slot in range(n_features):
            memset(&histograms[slot, 0], 0, 2 * n_bins[features[slot]] * sizeof(double))
        for at in range(n_rows):
            row = rows[min(at + AHEAD, n_rows - 1)]
            prefetch(&bins[row, 0])
            prefetch(&bins[row, bins.shape[1] - 1])
            row = rows[at]
            pair, weight, histogram = &bins[row, 0], weights[row], &histograms[0, same[row] != 0]
            for slot in range(n_features):
                histogram[slot * STRIDE + 2 * pair[features[slot]]] += weight
        for slot in range(n_features):
            scan(&histograms[slot, 0], features[slot], n_bins[features[slot]], &search, &best)
        if best.feature >= 0:
            for at in range(n_rows):
                row = rows[at]
                high = bins[row, best.feature] > best.bin
                rows[n_low] = spare[n_high] = <int32_t>row
                n_low += not high
                n_high += high
            memcpy(&rows[n_low], &spare[0], n_high * sizeof(int32_t))
    if best.feature < 0:
        return None
    return best.feature, best.bin, n_low, (best.low[0], best.low[1]), (best.high[0], best.high[1])
