"""Reduces ASCII text to the form in which it is compared."""

cimport cython
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

from fastid_ext.text.records cimport Records, Text, cell, hash_bytes, same_text

import numpy as np

cdef enum:
    N_PLACES = 12
    LONGEST_PLAIN = 120


cdef inline bint is_digit(uint8_t symbol) noexcept nogil:
    return c"0" <= symbol <= c"9"


@cython.final
cdef class WordTable:
    """Texts by their hash, each with a replacement."""

    cdef Records pairs
    cdef int32_t[::1] slots  # each a row of `pairs`, or -1
    cdef uint64_t mask

    def __init__(self, dict pairs):
        if not all(0 < len(key) >= len(value) for key, value in pairs.items()):
            raise ValueError("a replacement must not be longer than what it replaces")
        self.pairs = Records.from_cells([text.encode() for pair in pairs.items() for text in pair], 2)
        self.mask = (1 << (4 * len(pairs)).bit_length()) - 1
        self.slots = np.full(self.mask + 1, -1, np.int32)
        cdef Py_ssize_t row
        for row in range(len(pairs)):
            self.slots[self.slot_of(cell(&self.pairs.cells, row, 0))] = row

    cdef inline Py_ssize_t slot_of(self, Text text) noexcept nogil:
        cdef uint64_t slot = hash_bytes(0, text.data, text.size) >> 32 & self.mask if self.mask else 0
        while self.slots[slot] >= 0 and not same_text(cell(&self.pairs.cells, self.slots[slot], 0), text):
            slot = (slot + 1) & self.mask
        return slot

    cdef inline Py_ssize_t find(self, Text text) noexcept nogil:
        # Its row, or -1.
        return self.slots[self.slot_of(text)]


cdef class Cleaner:
    """Cleans a column by what a subclass does to one cell."""

    cdef Py_ssize_t tidy(self, Text text, uint8_t* out) noexcept nogil:
        # Writes at most text.size bytes, and returns how many.
        return 0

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


cdef class Tidier(Cleaner):
    """One field's rules.

    `symbols` maps each byte to its stand-in, to a space, or to zero to drop it. `words` shortens whole words.
    A value in `absent_as_given`, or once tidied in `absent` or with one of the `absent_endings`, is missing.
    `numerals` drops a spreadsheet's ".0" from a whole number, and `unpadded` the zeros that a spreadsheet
    would have dropped.
    """

    cdef uint8_t symbols[256]
    cdef WordTable words, absent, absent_as_given, endings
    cdef Py_ssize_t shortest_ending, longest_ending
    cdef bint numerals, unpadded

    def __init__(self, bytes symbols, *, words=(), absent=(), absent_as_given=(), absent_endings=(),
                 numerals=False, unpadded=False):
        if len(symbols) != 256:
            raise ValueError("symbols needs an entry for every byte")
        memcpy(self.symbols, <const char*>symbols, 256)
        self.words = WordTable(dict(words))
        self.absent = WordTable(dict.fromkeys(absent, ""))
        self.absent_as_given = WordTable(dict.fromkeys(absent_as_given, ""))
        self.endings, sizes = WordTable(dict.fromkeys(absent_endings, "")), list(map(len, absent_endings))
        self.shortest_ending, self.longest_ending = min(sizes, default=1), max(sizes, default=0)
        self.numerals, self.unpadded = numerals, unpadded

    cdef Py_ssize_t tidy(self, Text text, uint8_t* out) noexcept nogil:
        cdef Py_ssize_t i, found, size = 0, word_start = 0
        cdef uint8_t symbol
        cdef Text short_word
        while text.size and text.data[0] <= c" ":
            text = Text(text.data + 1, text.size - 1)
        while text.size and text.data[text.size - 1] <= c" ":
            text.size -= 1
        if text.size == 0 or self.absent_as_given.find(text) >= 0:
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
                found = self.words.find(Text(out + word_start, size - word_start))
                if found >= 0:
                    short_word = cell(&self.words.pairs.cells, found, 1)
                    memcpy(out + word_start, short_word.data, short_word.size)
                    size = word_start + short_word.size
                if i < text.size and size > word_start:
                    out[size] = c" "
                    size += 1
                word_start = size
        if size and out[size - 1] == c" ":
            size -= 1
        for i in range(self.shortest_ending, min(self.longest_ending, size) + 1):
            if self.endings.find(Text(out + size - i, i)) >= 0:
                return 0
        return 0 if size and self.absent.find(Text(out, size)) >= 0 else size

    def one(self, bytes value not None):
        """One value, tidied."""
        cdef uint8_t[64] little
        cdef uint8_t* out = little
        if len(value) >= sizeof(little):
            space = bytearray(len(value) + 1)
            out = space
        return out[:self.tidy(Text(value, len(value)), out)]


cdef inline bint has_phrase(Text text, Text phrase) noexcept nogil:
    # In either case.
    cdef Py_ssize_t at, i
    for at in range(text.size - phrase.size + 1):
        i = 0
        while i < phrase.size and (text.data[at + i] | 32) == (phrase.data[i] | 32):
            i += 1
        if i == phrase.size:
            return True
    return False


cdef class PlainCells(Cleaner):
    """The cells of a field that tidying alone cleans, so that no Python code need see them.

    A plain cell has one of the `shapes` and lacks `phrase`. One or two `tidiers`, in turn, leave it with a
    number of bytes in `sizes`. A shape gives the symbols of each position, and its last entry holds for the
    rest. Any other cell comes out empty.
    """

    cdef uint8_t shapes[N_PLACES][256]  # a bit for each shape that allows the symbol there
    cdef Tidier first, second
    cdef Records phrase
    cdef Py_ssize_t least, most

    def __init__(self, shapes, tidiers, *, sizes=range(1, LONGEST_PLAIN), phrase=""):
        if len(shapes) > 8 or max(map(len, shapes)) > N_PLACES:
            raise ValueError("there are too many shapes, or one is too long")
        for number, shape in enumerate(shapes):
            for place in range(N_PLACES):
                for symbol in shape[min(place, len(shape) - 1)].encode("ascii"):
                    self.shapes[place][symbol] |= 1 << number
        self.first, self.second = tidiers if len(tidiers) > 1 else (*tidiers, None)
        self.phrase, self.least, self.most = Records.from_cells([phrase.encode()], 1), min(sizes), max(sizes)

    cdef Py_ssize_t tidy(self, Text text, uint8_t* out) noexcept nogil:
        cdef uint8_t between[LONGEST_PLAIN]
        cdef uint8_t fitting = 255
        cdef Text phrase = cell(&self.phrase.cells, 0, 0)
        cdef Py_ssize_t i, size
        if text.size > LONGEST_PLAIN:
            return 0
        for i in range(text.size):
            fitting &= self.shapes[min(i, N_PLACES - 1)][text.data[i]]
        if not fitting or (phrase.size and has_phrase(text, phrase)):
            return 0
        if self.second is None:
            size = self.first.tidy(text, out)
        else:
            size = self.second.tidy(Text(&between[0], self.first.tidy(text, between)), out)
        return size if self.least <= size <= self.most else 0


cpdef tuple clean_plain(tuple fields, list texts):
    """Each text cleaned by its field's `PlainCells`, or else None; and whether none is None."""
    cdef uint8_t out[LONGEST_PLAIN]
    cdef Text text
    cdef Py_ssize_t at, size
    cdef bint is_whole = True
    cdef list cells = [b""] * len(texts)
    if len(fields) != len(texts):
        raise ValueError("each field needs a text")
    for at in range(len(texts)):
        size = -1 if texts[at] else 0
        if size and fields[at] is not None:
            try:
                text.data = <const uint8_t*>PyUnicode_AsUTF8AndSize(texts[at], &text.size)
                size = (<PlainCells?>fields[at]).tidy(text, out) or -1
            except UnicodeEncodeError:
                pass
        if size:
            cells[at] = out[:size] if size > 0 else None
            is_whole &= size > 0
    return cells, is_whole


def clean_record(tuple fields not None, tuple keys not None, record):
    """The texts under these keys, and the same cleaned. None unless the record is a dict of plain cells."""
    if type(record) is not dict:
        return None
    cdef list texts = [(<dict>record).get(key, "") for key in keys]
    for text in texts:
        if type(text) is not str:
            return None
    cells, is_whole = clean_plain(fields, texts)
    return (texts, cells) if is_whole else None
