# A cleaned cell: its values, parted by NEXT_VALUE, and then perhaps MARKS and bytes that the search ignores.

from libc.stdint cimport uint64_t

from fastid_ext.text.records cimport Text, as_number, same_text


cdef enum:
    MARKS = 0x1E
    NEXT_VALUE = 0x1F
    MAX_VALUES = 8
    MAX_LISTED_WORDS = 16


cdef inline bint is_plain(Text cell) noexcept nogil:
    # Whether the cell is just one value.
    cdef uint64_t word, found = 0, ones = 0x0101010101010101ULL
    cdef Py_ssize_t at = 0
    while at < cell.size:
        word = (as_number(cell.data + at, min(cell.size - at, 8)) | ones) ^ ones * NEXT_VALUE
        found |= (word - ones) & ~word  # A top bit stays only if some byte is zero.
        at += 8
    return not found & ones << 7


cdef inline int split_values(Text cell, Text* values) noexcept nogil:
    cdef Py_ssize_t i, start = 0
    cdef int n = 0
    if is_plain(cell):
        values[0] = cell
        return cell.size > 0
    for i in range(cell.size + 1):
        if i == cell.size or cell.data[i] >> 1 == MARKS >> 1:
            if i > start:
                values[n] = Text(cell.data + start, i - start)
                n += 1
            if i == cell.size or cell.data[i] == MARKS or n == MAX_VALUES:
                break
            start = i + 1
    return n


cdef inline Text marks_of(Text cell) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(0 if is_plain(cell) else cell.size):
        if cell.data[i] == MARKS:
            return Text(cell.data + i + 1, cell.size - i - 1)
    return Text(cell.data, 0)


cdef inline bint is_among(Text text, const Text* texts, int n) noexcept nogil:
    cdef int i
    for i in range(n):
        if same_text(text, texts[i]):
            return True
    return False


cdef inline int listed_words(Text cell, Text* words) noexcept nogil:
    # The words that a cell can be found by: those of three letters or more, or of two if they stand alone.
    cdef Text values[MAX_VALUES]
    cdef Text value
    cdef Py_ssize_t i, start
    cdef int v, n = 0
    for v in range(split_values(cell, values)):
        value, start = values[v], 0
        for i in range(value.size + 1):
            if i == value.size or value.data[i] == c" ":
                if i - start >= 3 - (i - start == value.size) and n < MAX_LISTED_WORDS:
                    words[n] = Text(value.data + start, i - start)
                    n += not is_among(words[n], words, n)
                start = i + 1
    return n
