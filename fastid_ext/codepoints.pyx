"""Strings laid end to end as code points, so that kernels can read them without the GIL."""

from libc.stdint cimport int64_t, uint8_t, uint32_t

import numpy as np


# All are in Python's limited API.
cdef extern from "Python.h":
    ctypedef struct PyObject
    PyObject* PyList_GetItem(list values, Py_ssize_t index) except NULL
    bint PyUnicode_CheckExact(PyObject* value)
    bint PyUnicode_Check(PyObject* value)
    Py_ssize_t PyUnicode_GetLength(PyObject* value) except -1
    Py_UCS4* PyUnicode_AsUCS4(PyObject* value, Py_UCS4* out, Py_ssize_t room, int terminate) except NULL


cdef class CodePoints:
    """String i is `points[starts[i]:starts[i + 1]]`, or is missing if `missing[i]`."""

    def __cinit__(self, points, starts, missing):
        cdef const uint32_t[::1] wide = points
        cdef const int64_t[::1] offsets = starts
        cdef uint8_t[::1] forms = np.array(missing, dtype=bool).view(np.uint8)
        cdef uint8_t[::1] narrow = np.empty(wide.shape[0], np.uint8)
        cdef uint32_t bits = 0
        cdef Py_ssize_t i, at
        self.size, self.lengths = forms.shape[0], np.diff(starts)
        if (
            offsets.shape[0] != self.size + 1
            or offsets[0] != 0
            or offsets[self.size] != wide.shape[0]
            or self.lengths.min(initial=0) < 0
        ):
            raise ValueError("starts must rise from 0 to len(points), with one more slot than missing")
        self.arrays = wide, offsets, narrow, forms
        self.starts = &offsets[0]
        self.wide = &wide[0] if wide.shape[0] else NULL
        self.narrow = &narrow[0] if wide.shape[0] else NULL
        self.forms = &forms[0] if self.size else NULL
        self.highest = low_bytes(self.wide, wide.shape[0], <uint8_t*>self.narrow)
        if self.highest > 0x10FFFF:
            raise ValueError("points must be Unicode code points")
        if self.highest > 255:
            for i in range(self.size):
                bits = 0
                for at in range(offsets[i], offsets[i + 1]):
                    bits |= wide[at]
                if bits > 255:
                    forms[i] |= WIDE


cdef uint32_t low_bytes(const uint32_t* wide, Py_ssize_t n, uint8_t* narrow) noexcept nogil:
    """Copy each code point's low byte, and return the highest code point."""
    cdef uint32_t highest = 0
    cdef Py_ssize_t at
    for at in range(n):
        narrow[at] = <uint8_t>wide[at]
        highest = max(highest, wide[at])
    return highest


def from_list(list values not None, check_missing):
    """Pack `values`. `check_missing(position, value)` must raise unless a non-string means missing."""
    cdef Py_ssize_t size = len(values), end = 0, i, length
    cdef PyObject* value
    points = np.empty(16 * size + 1, np.uint32)
    starts, missing = np.zeros(size + 1, np.int64), np.zeros(size, np.uint8)
    cdef uint32_t[::1] out = points
    cdef int64_t[::1] offsets = starts
    cdef uint8_t[::1] flags = missing
    for i in range(size):
        value = PyList_GetItem(values, i)
        if PyUnicode_CheckExact(value) or PyUnicode_Check(value):
            length = PyUnicode_GetLength(value)
            if end + length >= out.shape[0]:
                held = <object>value  # NumPy lets other threads run, and they may change the list.
                out = points = np.concatenate([points[:end], np.empty(end + 2 * length + 1, np.uint32)])
                PyUnicode_AsUCS4(<PyObject*>held, <Py_UCS4*>&out[end], length, 0)
            else:
                PyUnicode_AsUCS4(value, <Py_UCS4*>&out[end], length, 0)
            end += length
        else:
            if <object>value is not None:
                check_missing(i, <object>value)
            flags[i] = True
        offsets[i + 1] = end
    return CodePoints(points[:end], starts, missing)
