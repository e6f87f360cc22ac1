"""Finds the records whose hash codes are nearest to a query's."""

from libc.stdint cimport int64_t, uint16_t, uint64_t
from libc.string cimport memset

from fastid_ext.cpu cimport cpu_level
from fastid_ext.index.segment cimport Rows, SegmentView

import numpy as np


cdef extern from *:
    """
    #include <stdint.h>
    #include "cpu.h"

    /* Compilers know this idiom, and emit one instruction where the target has it. */
    FASTID_INLINE int count_bits(uint64_t x) {
        x -= (x >> 1) & 0x5555555555555555ULL;
        x = (x & 0x3333333333333333ULL) + ((x >> 2) & 0x3333333333333333ULL);
        return (int)((((x + (x >> 4)) & 0x0F0F0F0F0F0F0F0FULL) * 0x0101010101010101ULL) >> 56);
    }

    /* Word w of row r lies at codes[w * stride + r]. Returns the least of the distances. */
    #define HAMMING(name, target) \\
        target static int name(const uint64_t* query, const uint64_t* codes, size_t stride, int n, \\
                               uint16_t* out) { \\
            uint16_t least = 0xFFFF; \\
            for (int row = 0; row < n; row++) { \\
                uint16_t bits = 0; \\
                for (int w = 0; w < 4; w++) bits += count_bits(query[w] ^ codes[w * stride + row]); \\
                out[row] = bits; \\
                least = bits < least ? bits : least; \\
            } \\
            return least; \\
        }
    HAMMING(hamming_portable, )
    HAMMING(hamming_avx2, FASTID_AVX2)
    HAMMING(hamming_avx512, FASTID_AVX512)
    #define hamming(cpu, ...) \\
        ((cpu) == 2 ? hamming_avx512 : (cpu) == 1 ? hamming_avx2 : hamming_portable)(__VA_ARGS__)
    """
    int hamming(int cpu, const uint64_t* query, const uint64_t* codes, size_t stride, int n,
                uint16_t* out) nogil


cdef enum:
    WORDS = 4
    BITS = 64 * WORDS
    BLOCK = 64

CODE_BITS = BITS


cdef Py_ssize_t nearest_codes(int cpu, const Rows* segment, const uint64_t* codes, const uint64_t* query,
                              Py_ssize_t wanted, int64_t* seen, int64_t* out) noexcept nogil:
    # The first `wanted` live rows by (Hamming distance, row), in order of row. Only rows nearer than `limit`
    # are noted, and it falls as soon as enough of them are.
    cdef uint16_t bits[BLOCK]
    cdef Py_ssize_t counts[BITS + 1]
    cdef Py_ssize_t i, block, first, n_seen = 0, n_nearer = 0, n_out = 0
    cdef int n, gap, limit = BITS + 1
    memset(counts, 0, sizeof(counts))
    for block in range((segment.n_rows + BLOCK - 1) // BLOCK):
        first = block * BLOCK
        n = <int>min(BLOCK, segment.n_rows - first)
        if hamming(cpu, query, codes + first, segment.n_rows, n, bits) >= limit:
            continue
        for i in range(n):
            if bits[i] < limit and not (segment.removed and segment.removed[first + i]):
                seen[n_seen] = <int64_t>(first + i) << 16 | bits[i]
                n_seen += 1
                counts[bits[i]] += 1
                n_nearer += 1
                while n_nearer >= wanted:
                    limit -= 1
                    n_nearer -= counts[limit]
    for i in range(n_seen):
        gap = seen[i] & 0xFFFF
        if gap < limit or (gap == limit and n_nearer < wanted):
            n_nearer += gap == limit
            out[n_out] = seen[i] >> 16
            n_out += 1
    return n_out


def nearest_rows(SegmentView view not None, const uint64_t[:, ::1] codes, const uint64_t[:, ::1] query_codes,
                 Py_ssize_t wanted):
    """For each query, the `wanted` live rows with the nearest codes. Spare places hold -1.

    `codes` is by word, then row, and `query_codes` by query, then word.
    """
    cdef const Rows* segment = &view.rows
    cdef Py_ssize_t query
    if not codes.shape[0] == query_codes.shape[1] == WORDS or not 0 < codes.shape[1] == segment.n_rows:
        raise ValueError("the segment needs rows, and each row and query a code")
    if wanted < 1:
        raise ValueError("some rows must be wanted")
    rows = np.full((query_codes.shape[0], wanted), -1, np.int64)
    cdef int64_t[:, ::1] row_of = rows
    cdef int64_t[::1] seen = np.empty(min(segment.n_rows, wanted * (BITS + 1)), np.int64)
    with nogil:
        for query in range(query_codes.shape[0]):
            nearest_codes(cpu_level(), segment, &codes[0, 0], &query_codes[query, 0], wanted, &seen[0],
                          &row_of[query, 0])
    return rows
