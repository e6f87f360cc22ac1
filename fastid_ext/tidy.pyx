"""Reduces ASCII text to the form in which it is compared."""

from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy

from fastid_ext.records cimport Cells, Records, Text, cell, same_text

import numpy as np


cdef inline bint is_digit(uint8_t symbol) noexcept nogil:
    return c"0" <= symbol <= c"9"


cdef inline Py_ssize_t position_in(const Cells* table, Text text) noexcept nogil:
    # The row of `text` in a table sorted by length; -1 if it is absent.
    cdef Py_ssize_t low = 0, high = table.n_rows, middle
    cdef Text key
    while low < high:
        middle = (low + high) // 2
        key = cell(table, middle, 0)
        if key.size < text.size or (key.size == text.size and key.data[0] < text.data[0]):
            low = middle + 1
        else:
            high = middle
    while low < table.n_rows:
        key = cell(table, low, 0)
        if key.size != text.size or key.data[0] != text.data[0]:
            break
        if same_text(key, text):
            return low
        low += 1
    return -1


cdef Records sorted_table(dict pairs):
    if not all(0 < len(key) >= len(value) for key, value in pairs.items()):
        raise ValueError("a replacement must not be longer than what it replaces")
    keys = sorted(pairs, key=lambda key: (len(key), key))
    return Records.from_cells([text.encode() for key in keys for text in (key, pairs[key])], 2)


cdef class Tidier:
    """One field's rules.

    `symbols` maps each byte to its stand-in, to a space, or to zero to drop it. `words` shortens whole words.
    A value in `absent_as_given`, or in `absent` once tidied, is missing. `numerals` drops a spreadsheet's
    ".0" from a whole number, and `unpadded` the zeros that a spreadsheet would have dropped.
    """

    cdef uint8_t symbols[256]
    cdef Records words, absent, absent_as_given
    cdef bint numerals, unpadded

    def __init__(self, bytes symbols, *, words=(), absent=(), absent_as_given=(), numerals=False,
                 unpadded=False):
        if len(symbols) != 256:
            raise ValueError("symbols needs an entry for every byte")
        memcpy(self.symbols, <const char*>symbols, 256)
        self.words = sorted_table(dict(words))
        self.absent = sorted_table(dict.fromkeys(absent, ""))
        self.absent_as_given = sorted_table(dict.fromkeys(absent_as_given, ""))
        self.numerals, self.unpadded = numerals, unpadded

    cdef Py_ssize_t tidy(self, Text text, uint8_t* out) noexcept nogil:
        # Writes at most text.size bytes, and returns how many.
        cdef Py_ssize_t i, found, size = 0, word_start = 0
        cdef uint8_t symbol
        cdef Text short_word
        while text.size and text.data[0] <= c" ":
            text = Text(text.data + 1, text.size - 1)
        while text.size and text.data[text.size - 1] <= c" ":
            text.size -= 1
        if text.size == 0 or position_in(&self.absent_as_given.cells, text) >= 0:
            return 0
        if self.numerals and text.size > 2 and text.data[text.size - 1] == c"0":
            i = 0
            while i < text.size and is_digit(text.data[i]):
                i += 1
            if i == text.size - 2 and text.data[i] == c".":
                text.size = i
        for i in range(text.size + 1):
            symbol = self.symbols[text.data[i]] if i < text.size else c" "
            if symbol > c" ":
                if size or symbol != c"0" or not self.unpadded:
                    out[size] = symbol
                    size += 1
            elif symbol and size > word_start:
                found = position_in(&self.words.cells, Text(out + word_start, size - word_start))
                if found >= 0:
                    short_word = cell(&self.words.cells, found, 1)
                    memcpy(out + word_start, short_word.data, short_word.size)
                    size = word_start + short_word.size
                if i < text.size and size > word_start:
                    out[size] = c" "
                    size += 1
                word_start = size
        if size and out[size - 1] == c" ":
            size -= 1
        return 0 if size and position_in(&self.absent.cells, Text(out, size)) >= 0 else size

    def one(self, bytes value not None):
        """One value, tidied."""
        cdef uint8_t[64] little
        cdef uint8_t* out = little
        if len(value) >= sizeof(little):
            space = bytearray(len(value) + 1)
            out = space
        return out[:self.tidy(Text(value, len(value)), out)]

    def column(self, Records values not None):
        """A batch of width 1, tidied."""
        cdef Py_ssize_t row, n_rows = len(values)
        offsets = np.zeros(n_rows + 1, np.int64)
        data = np.empty(values.cells.offsets[n_rows * values.width] - values.cells.offsets[0] + 1, np.uint8)
        cdef int64_t[::1] starts = offsets
        cdef uint8_t[::1] out = data
        with nogil:
            for row in range(n_rows):
                starts[row + 1] = starts[row] + self.tidy(cell(&values.cells, row, 0), &out[starts[row]])
        cdef Records tidied = Records.__new__(Records)
        tidied.adopt(offsets, data, 1)
        return tidied
