"""Dates as YYYYMMDD: the digits that differ, where swapping day and month costs one."""

from libc.stdint cimport int64_t, uint8_t, uint32_t

from fastid_ext.compare.comparison cimport CLOSE, DAY_MONTH_SWAPPED, DIFFERENT, NEAR, NEIGHBOURS_SWAPPED
from fastid_ext.compare.comparison cimport PARTS_AGREE, SAME_BIRTHDAY, SAME_MONTH, SAME_YEAR, SLIP
from fastid_ext.compare.comparison cimport START_OF_YEAR, TWO_SLIPS, YEAR_SLIP, Comparison, Measures
from fastid_ext.compare.comparison cimport Nicknames, Outcome
from fastid_ext.compare.edits cimport MAX_WINDOWS, find_slips, one_slip, window_keys
from fastid_ext.compare.numbers cimport leading_integer
from fastid_ext.index.dictionary cimport Dictionary, find_code, whole_key
from fastid_ext.text.records cimport Text, same_text


cdef double level(Text a, Text b, int cap) noexcept nogil:
    cdef int i, year = 0, straight = 0, crossed = 1
    if a.size != 8 or b.size != 8:
        return 8
    for i in range(4):
        year += a.data[i] != b.data[i]
        straight += a.data[4 + i] != b.data[4 + i]
        crossed += a.data[4 + i] != b.data[4 + (i ^ 2)]
    return year + min(straight, crossed)


cdef uint32_t signature(Text text) noexcept nogil:
    # One feature a digit. Day and month share theirs, so swapping them changes nothing.
    if text.size != 8:
        return 1
    cdef uint32_t bits = 1u << (text.data[1] & 1) | 4u << (text.data[2] & 7) | 1024u << (text.data[3] & 7)
    cdef int i
    for i in range(4, 8, 2):
        bits |= 1u << (18 + (text.data[i] & 3)) | 1u << (22 + text.data[i + 1] % 10)
    return bits


cdef Py_ssize_t find_near(const Dictionary* column, Text text, uint32_t* codes,
                          Py_ssize_t room) noexcept nogil:
    cdef Py_ssize_t i, n_found = find_slips(column, text, 0, codes, room - 1)
    cdef uint8_t crossed[8]
    if n_found < 0 or text.size != 8:
        return n_found
    for i in range(4):
        crossed[i], crossed[4 + i] = text.data[i], text.data[4 + (i ^ 2)]
    codes[n_found] = find_code(column, Text(&crossed[0], 8), whole_key(Text(&crossed[0], 8)))
    return n_found + (codes[n_found] != 0)


cdef Outcome describe(Text a, Text b, Nicknames known, Measures* out) noexcept nogil:
    if a.size != 8 or b.size != 8:
        return DIFFERENT
    cdef int i, n_unknown = 0, n_crossed = 0
    cdef int wrong[3]  # digits of the year, the month and the day
    wrong[0] = wrong[1] = wrong[2] = 0
    for i in range(8):
        if a.data[i] == c"?" or b.data[i] == c"?":
            n_unknown += 1
        else:
            wrong[max(i // 2 - 1, 0)] += a.data[i] != b.data[i]
        n_crossed += i >= 4 and a.data[i] != b.data[i ^ 2]
    cdef int n_wrong = wrong[0] + wrong[1] + wrong[2]
    cdef int64_t years = leading_integer(Text(a.data, 4)) - leading_integer(Text(b.data, 4))
    years = 0 if a.data[0] == c"?" or b.data[0] == c"?" else max(years, -years)
    out.likeness, out.gap = <float>(8 - n_wrong - n_unknown) / 8, years
    out.overlap = <float>((wrong[1] == 0) + 2 * (wrong[2] == 0)) / 3
    if n_wrong == 0:
        return PARTS_AGREE
    if wrong[0] == 0:
        if n_crossed == 0:
            return DAY_MONTH_SWAPPED
        if n_wrong == 1 and not n_unknown:
            return SLIP
        if same_text(Text(a.data + 4, 4), Text(<const uint8_t*>"0101", 4)) or same_text(
                Text(b.data + 4, 4), Text(<const uint8_t*>"0101", 4)):
            return START_OF_YEAR
    if one_slip(a, b) and n_wrong == 2:
        return NEIGHBOURS_SWAPPED
    if wrong[0] == 0:
        return SAME_MONTH if wrong[1] == 0 else SAME_YEAR
    if n_wrong == wrong[0] and not n_unknown:
        return YEAR_SLIP if n_wrong == 1 or years == 1 else SAME_BIRTHDAY
    if n_wrong == 2 and not n_unknown:
        return TWO_SLIPS
    return CLOSE if years <= 2 else NEAR if years <= 10 else DIFFERENT


cdef Comparison dates = Comparison(depth=2, is_metric=True)
DATES = dates.using(level, signature, describe, window_keys, find_near, MAX_WINDOWS)
