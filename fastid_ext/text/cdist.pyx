"""Distances of all pairs of strings: the columns' strings are put in lanes once, for every row."""

from libc.stdint cimport INT32_MAX, int32_t, uint8_t, uint16_t, uint32_t, uint64_t, uintptr_t

from fastid_ext.cpu cimport cpu_level
from fastid_ext.text.codepoints cimport MISSING, CodePoints, edits_between

import numpy as np


cdef extern from "text/cdist.h":
    enum: ROW_ALIGNMENT "FASTID_ROW_ALIGNMENT"
    ctypedef struct Lanes "fastid_lanes":
        Py_ssize_t count, stride
        uint8_t* matches
        uint8_t* used
        uint8_t* lengths
        uint8_t* halves
        int32_t* least
    ctypedef void (*Kernel "fastid_lane_kernel")(
        const Lanes*, const uint16_t*, const uint32_t*, Py_ssize_t, int32_t, int32_t*
    ) noexcept nogil
    Kernel kernel_for "fastid_lane_kernel_for" (int level, int tier) noexcept nogil

cdef extern from "text/jaro.h":
    enum: JARO_LONGEST "FASTID_JARO_LONGEST"
    ctypedef void (*JaroKernel "fastid_jaro_kernel")(
        const Lanes*, const uint16_t*, const uint32_t*, Py_ssize_t, double*
    ) noexcept nogil
    JaroKernel jaro_for "fastid_jaro_kernel_for" (int level, int tier) noexcept nogil
    double jaro_of_pair "fastid_jaro_of_pair" (
        const uint32_t*, Py_ssize_t, const uint32_t*, Py_ssize_t
    ) noexcept nogil

cdef enum:
    # Tiers 0, 1 and 2 have lanes of 16, 32 and 64 bits. Longer strings are compared one by one.
    LONG = 3
    # Bounds symbols times columns, which keeps the tables small in scripts with thousands of letters.
    # A column brings at most 64 symbols, so it also keeps their number within uint16.
    MAX_CELLS = 1 << 21


cdef inline int tier_of(Py_ssize_t length) noexcept nogil:
    return (length > 16) + (length > 32) + (length > 64)


cdef class Columns:
    """The strings `b[start:stop]`, ready to be compared with those of `a`, from any thread.

    It takes at least one string and at most `max_columns`: read `stop` to learn how many.
    Tier 0 has a lane for every column, so that the usual case is written straight to the result.
    The other tiers hold only their own strings, and overwrite those columns afterwards.
    """

    cdef readonly Py_ssize_t start, stop
    cdef CodePoints a, b
    cdef uint16_t[::1] symbols  # By code point. Symbol 0 is in no column.
    cdef Py_ssize_t n_symbols
    cdef Py_ssize_t[LONG + 1] n_members
    cdef int32_t[:, ::1] members  # The columns of each tier.
    cdef Lanes[LONG] lanes
    cdef list arrays  # Owns the memory behind `lanes`.

    def __cinit__(self, CodePoints a not None, CodePoints b not None, Py_ssize_t start, int32_t max_columns):
        if not 0 <= start < b.size or max_columns < 1:
            raise ValueError("start must be a position in b, and max_columns must be positive")
        a.widen()
        b.widen()
        self.a, self.b, self.start, self.arrays = a, b, start, []
        self.take_columns(min(b.size - start, max_columns))
        for tier in range(LONG):
            if self.n_members[tier]:
                self.fill_lanes(tier)

    cdef take_columns(self, Py_ssize_t max_columns):
        cdef Py_ssize_t column = 0, at
        cdef int tier
        self.symbols, self.n_symbols = np.zeros(max(self.a.highest, self.b.highest) + 1, np.uint16), 1
        self.members = np.empty((LONG + 1, max_columns), np.int32)
        while column < max_columns and column * self.n_symbols < MAX_CELLS:
            starts = self.b.starts + self.start + column
            tier = tier_of(starts[1] - starts[0])
            self.members[tier, self.n_members[tier]] = <int32_t>column
            self.n_members[tier] += 1
            if tier != LONG:
                for at in range(starts[0], starts[1]):
                    if not self.symbols[self.b.wide[at]]:
                        self.symbols[self.b.wide[at]] = <uint16_t>self.n_symbols
                        self.n_symbols += 1
            column += 1
        self.stop = self.start + column

    cdef uint8_t* zeros(self, Py_ssize_t n_bytes) except NULL:
        """Memory that starts on a cache line."""
        cdef uint8_t[::1] array = np.zeros(n_bytes + 64, np.uint8)
        self.arrays.append(array)
        return &array[0] + (-<uintptr_t>&array[0] & 63)

    cdef fill_lanes(self, int tier):
        cdef Lanes* lanes = &self.lanes[tier]
        cdef Py_ssize_t width = 2 << tier, member, lane, string, at
        cdef uint64_t bit
        lanes.count = self.n_members[tier] if tier else self.stop - self.start
        # One more cache line keeps the rows from all falling into the same sets of the cache.
        lanes.stride = (lanes.count * width + ROW_ALIGNMENT - 1) // ROW_ALIGNMENT * ROW_ALIGNMENT + 64
        lanes.matches, lanes.used = self.zeros(self.n_symbols * lanes.stride), self.zeros(lanes.stride)
        lanes.lengths, lanes.halves = self.zeros(lanes.stride), self.zeros(lanes.stride)
        lanes.least = <int32_t*>self.zeros(lanes.stride // width * sizeof(int32_t))
        for member in range(self.n_members[tier]):
            lane = member if tier else self.members[tier, member]
            string, bit = self.start + self.members[tier, member], 1
            for at in range(self.b.starts[string], self.b.starts[string + 1]):
                set_bits(lanes.matches + self.symbols[self.b.wide[at]] * lanes.stride, tier, lane, bit)
                bit <<= 1
            set_bits(lanes.used, tier, lane, bit - 1)
            at = self.b.starts[string + 1] - self.b.starts[string]
            set_bits(lanes.lengths, tier, lane, at)
            set_bits(lanes.halves, tier, lane, (1ULL << at // 2) - 1)
            if self.b.forms[string] & MISSING:
                lanes.least[lane] = INT32_MAX

    def compare(self, Py_ssize_t first, Py_ssize_t end, int32_t max_edits, int32_t[:, ::1] out):
        """Write min(distance, max_edits + 1) to `out[first:end, start:stop]`."""
        cdef int32_t[::1] scratch = np.empty(self.stop - self.start, np.int32)
        cdef Py_ssize_t row
        cdef int level = cpu_level()
        if out.shape[0] != self.a.size or out.shape[1] != self.b.size:
            raise ValueError("out needs one slot per pair")
        if not (0 <= first <= end <= self.a.size and 0 <= max_edits < INT32_MAX):
            raise ValueError("the rows must lie in a, and max_edits + 1 must be a positive int32")
        with nogil:
            for row in range(first, end):
                self.compare_row(row, level, max_edits, &scratch[0], &out[row, self.start])

    cdef int compare_row(
        self, Py_ssize_t row, int level, int32_t max_edits, int32_t* scratch, int32_t* out
    ) except -1 nogil:
        cdef const uint32_t* text = self.a.wide + self.a.starts[row]
        cdef Py_ssize_t length = self.a.starts[row + 1] - self.a.starts[row], i, column
        cdef const int32_t* columns
        cdef int tier
        if self.a.forms[row] & MISSING:
            for i in range(self.stop - self.start):
                out[i] = max_edits + 1
            return 0
        if self.n_members[0]:
            kernel_for(level, 0)(&self.lanes[0], &self.symbols[0], text, length, max_edits + 1, out)
        for tier in range(1, LONG):
            if self.n_members[tier]:
                kernel_for(level, tier)(
                    &self.lanes[tier], &self.symbols[0], text, length, max_edits + 1, scratch
                )
                columns = &self.members[tier, 0]
                for i in range(self.n_members[tier]):
                    out[columns[i]] = scratch[i]
        for i in range(self.n_members[LONG]):
            column = self.members[LONG, i]
            out[column] = <int32_t>edits_between(self.a, row, self.b, self.start + column, max_edits)
        return 0

    def jaro_winkler(self, Py_ssize_t first, Py_ssize_t end, double[:, ::1] out):
        """Write the distances to `out[first:end, start:stop]`. A missing string counts as empty."""
        cdef double[::1] scratch = np.empty(self.stop - self.start)
        cdef Py_ssize_t row, length, i, column
        cdef int tier, level = cpu_level()
        cdef const uint32_t* text
        if out.shape[0] != self.a.size or out.shape[1] != self.b.size or not 0 <= first <= end <= self.a.size:
            raise ValueError("out needs one slot per pair, and the rows must lie in a")
        with nogil:
            for row in range(first, end):
                text, length = self.a.wide + self.a.starts[row], self.a.starts[row + 1] - self.a.starts[row]
                for tier in range(LONG + 1):
                    if tier == LONG or length > JARO_LONGEST:
                        for i in range(self.n_members[tier]):
                            column = self.start + self.members[tier, i]
                            out[row, column] = jaro_between(self.a, row, self.b, column)
                    elif self.n_members[tier]:
                        jaro_for(level, tier)(&self.lanes[tier], &self.symbols[0], text, length,
                                              &scratch[0] if tier else &out[row, self.start])
                        for i in range(self.n_members[tier] if tier else 0):
                            out[row, self.start + self.members[tier, i]] = scratch[i]


def jaro_winkler_of_pairs(CodePoints a not None, CodePoints b not None, double[::1] out):
    """Write the distance of each aligned pair to `out`. A missing string counts as empty."""
    cdef Py_ssize_t i
    if not a.size == b.size == out.shape[0]:
        raise ValueError("out needs a pair for each slot")
    a.widen()
    b.widen()
    with nogil:
        for i in range(a.size):
            out[i] = jaro_between(a, i, b, i)


cdef double jaro_between(CodePoints a, Py_ssize_t i, CodePoints b, Py_ssize_t j) except -1 nogil:
    cdef double distance = jaro_of_pair(a.wide + a.starts[i], a.starts[i + 1] - a.starts[i],
                                        b.wide + b.starts[j], b.starts[j + 1] - b.starts[j])
    if distance == -1:
        with gil:
            raise MemoryError()
    return distance


cdef inline void set_bits(uint8_t* row, int tier, Py_ssize_t lane, uint64_t bits) noexcept nogil:
    if tier == 0:
        (<uint16_t*>row)[lane] |= <uint16_t>bits
    elif tier == 1:
        (<uint32_t*>row)[lane] |= <uint32_t>bits
    else:
        (<uint64_t*>row)[lane] |= bits
