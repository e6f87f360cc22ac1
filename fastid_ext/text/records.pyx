"""Cleaned records, packed so that kernels can read them without the GIL."""

from libc.string cimport memcpy

from fastid_ext.index.sketch cimport prefetch

import numpy as np

cdef enum:
    AHEAD = 8


cdef class Records:
    """An immutable batch of records. Each holds its fields, then its id, then its entity."""

    def __init__(self, offsets, data, Py_ssize_t width):
        if width < 1 or (len(offsets) - 1) % width or offsets[0] < 0 or offsets[len(offsets) - 1] > len(data):
            raise ValueError("the offsets do not describe whole records inside the data")
        if (np.diff(offsets) < 0).any():
            raise ValueError("the offsets must not fall")
        self.adopt(offsets, data, width)

    cdef int adopt(self, offsets, data, Py_ssize_t width) except -1:
        cdef const int64_t[::1] starts = offsets
        cdef const uint8_t[::1] text = data
        self.offsets, self.data = offsets, data
        self.cells = Cells(&starts[0], <const uint8_t*>"", (starts.shape[0] - 1) // width, width)
        if text.shape[0]:
            self.cells.data = &text[0]
        return 0

    def __len__(self):
        return self.cells.n_rows

    def __reduce__(self):
        return Records, (self.offsets, self.data, self.cells.width)

    @property
    def width(self):
        return self.cells.width

    @staticmethod
    def from_cells(list cells, Py_ssize_t width):
        """Records from their values as bytes, row after row."""
        cdef Py_ssize_t i
        cdef bytes value
        if width < 1 or len(cells) % width:
            raise ValueError("the cells do not fill whole records")
        offsets = np.zeros(len(cells) + 1, np.int64)
        cdef int64_t[::1] starts = offsets
        for i, value in enumerate(cells):
            starts[i + 1] = starts[i] + len(value)
        cdef Records records = Records.__new__(Records)
        records.adopt(offsets, np.frombuffer(b"".join(cells), np.uint8), width)
        return records

    @staticmethod
    def from_columns(list columns):
        """Records from one batch of width 1 for each column."""
        cdef Py_ssize_t row, j, width = len(columns), n_rows = len(columns[0]), size = 0
        cdef Records column
        cdef uint8_t[::1] space = np.empty(width * sizeof(Cells), np.uint8)
        cdef Cells* sources = <Cells*>&space[0]
        for j, column in enumerate(columns):
            if column is None or column.cells.width != 1 or column.cells.n_rows != n_rows:
                raise ValueError("the columns must have one width and one length")
            sources[j] = column.cells
            size += column.cells.offsets[n_rows] - column.cells.offsets[0]
        offsets, data = np.zeros(n_rows * width + 1, np.int64), np.empty(size + 1, np.uint8)
        cdef int64_t[::1] starts = offsets
        cdef uint8_t[::1] out = data
        cdef Text text
        with nogil:
            for row in range(n_rows):
                for j in range(width):
                    text = cell(sources + j, row, 0)
                    memcpy(&out[starts[row * width + j]], text.data, text.size)
                    starts[row * width + j + 1] = starts[row * width + j] + text.size
        cdef Records records = Records.__new__(Records)
        records.adopt(offsets, data, width)
        return records

    @staticmethod
    def concatenate(list parts):
        """The records of several batches of one width, in order."""
        if len(parts) == 1:
            return parts[0]
        if len({part.width for part in parts}) != 1:
            raise ValueError("the batches must have one width")
        offsets, data, at = np.zeros(sum([len(part.offsets) - 1 for part in parts]) + 1, np.int64), [], 0
        for part in parts:
            first, n = part.offsets[0], len(part.offsets) - 1
            np.add(part.offsets[1:], offsets[at] - first, out=offsets[at + 1:at + 1 + n])
            data.append(part.data[first:part.offsets[n]])
            at += n
        return Records(offsets, np.concatenate(data), parts[0].width)

    def take(self, rows, columns=None):
        """The given rows, with all their columns or the given ones."""
        cdef const int64_t[::1] picked = np.ascontiguousarray(rows, np.int64)
        check_rows(picked, self.cells.n_rows)
        if columns is None:
            return whole_rows(&self.cells, picked)
        cdef const int64_t[::1] kept = np.array(columns, np.int64)
        check_rows(kept, self.cells.width)
        cdef Py_ssize_t i, j, width = kept.shape[0]
        cdef uint8_t[::1] space = np.empty(picked.shape[0] * width * sizeof(Text) + 1, np.uint8)
        cdef Text* texts = <Text*>&space[0]
        with nogil:
            for i in range(picked.shape[0]):
                for j in range(width):
                    texts[i * width + j] = cell(&self.cells, picked[i], kept[j])
        return records_of(texts, picked.shape[0], width)

    def span(self, rows):
        """A slice of the rows, without copying."""
        start, stop, _ = rows.indices(self.cells.n_rows)
        cdef Records records = Records.__new__(Records)
        width = self.cells.width
        records.adopt(self.offsets[start * width:max(start, stop) * width + 1], self.data, width)
        return records

    def row(self, Py_ssize_t row):
        """The values of one record."""
        if not 0 <= row < self.cells.n_rows:
            raise IndexError("no such row")
        return [as_bytes(cell(&self.cells, row, j)) for j in range(self.cells.width)]

    def column(self, Py_ssize_t column):
        """The values of one column; a negative one counts from the end."""
        if not -self.cells.width <= column < self.cells.width:
            raise IndexError("no such column")
        column += self.cells.width * (column < 0)
        return [as_bytes(cell(&self.cells, row, column)) for row in range(self.cells.n_rows)]

    def sizes(self):
        """The length of every value, by row and column."""
        return np.diff(self.offsets).reshape(self.cells.n_rows, self.cells.width)


cdef Records whole_rows(const Cells* cells, const int64_t[::1] rows):
    # A row's values lie together, so each is one copy. The rows are far apart, so they are fetched ahead.
    cdef Py_ssize_t i, j, n = rows.shape[0], width = cells.width
    cdef int64_t[::1] starts = np.empty(n * width + 1, np.int64)
    cdef const int64_t* source
    with nogil:
        starts[0] = 0
        for i in range(n):
            source = cells.offsets + rows[min(i + AHEAD, n - 1)] * width
            prefetch(source)
            prefetch(source + width)
            source = cells.offsets + rows[i] * width
            for j in range(1, width + 1):
                starts[i * width + j] = starts[i * width] + source[j] - source[0]
    cdef uint8_t[::1] data = np.empty(starts[n * width] + 1, np.uint8)
    with nogil:
        for i in range(n):
            source = cells.offsets + rows[min(i + AHEAD, n - 1)] * width
            prefetch(cells.data + source[0])
            prefetch(cells.data + source[width])
            source = cells.offsets + rows[i] * width
            memcpy(&data[starts[i * width]], cells.data + source[0], source[width] - source[0])
    cdef Records records = Records.__new__(Records)
    records.adopt(starts.base, data.base, width)
    return records


cdef bytes as_bytes(Text text):
    return text.data[:text.size]


cdef int check_rows(const int64_t[::1] rows, Py_ssize_t n_rows) except -1:
    cdef Py_ssize_t i
    for i in range(rows.shape[0]):
        if not 0 <= rows[i] < n_rows:
            raise IndexError("a position lies outside the records")
    return 0


cdef Records records_of(const Text* texts, Py_ssize_t n_rows, Py_ssize_t width):
    cdef Py_ssize_t i, n_cells = n_rows * width
    offsets = np.zeros(n_cells + 1, np.int64)
    cdef int64_t[::1] starts = offsets
    with nogil:
        for i in range(n_cells):
            starts[i + 1] = starts[i] + texts[i].size
    data = np.empty(starts[n_cells] + 1, np.uint8)
    cdef uint8_t[::1] out = data
    with nogil:
        for i in range(n_cells):
            prefetch(texts[min(i + 2 * AHEAD, n_cells - 1)].data)
            memcpy(&out[starts[i]], texts[i].data, texts[i].size)
    cdef Records records = Records.__new__(Records)
    records.adopt(offsets, data, width)
    return records


cdef int check_pairs(Records a, const int64_t[::1] a_rows, Records b, const int64_t[::1] b_rows,
                     Py_ssize_t n_fields) except -1:
    if a_rows.shape[0] != b_rows.shape[0] or min(a.cells.width, b.cells.width) < n_fields:
        raise ValueError("each pair needs two records that hold every field")
    check_rows(a_rows, a.cells.n_rows)
    return check_rows(b_rows, b.cells.n_rows)
