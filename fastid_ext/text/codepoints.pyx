"""Strings laid end to end as code points, so that kernels can read them without the GIL."""

from cpython.mem cimport PyMem_Free
from libc.stdint cimport int64_t, uint8_t, uint32_t

import numpy as np


# All are in Python's limited API. Raw pointers spare the loop over a list two counts of references.
cdef extern from "Python.h":
    ctypedef struct PyObject
    PyObject* PyList_GetItem(list values, Py_ssize_t index) except NULL
    bint PyUnicode_CheckExact(PyObject* value)
    bint PyUnicode_Check(PyObject* value)
    Py_ssize_t PyUnicode_GetLength(PyObject* value) except -1
    Py_UCS4* PyUnicode_AsUCS4Copy(str value) except NULL


cdef class CodePoints:
    """String i is `text[starts[i]:starts[i + 1]]`, or is missing if `missing[i]`."""

    def __cinit__(self, str text not None, starts, missing):
        cdef const int64_t[::1] offsets = starts
        cdef uint8_t[::1] forms = np.array(missing, dtype=bool).view(np.uint8)
        self.text, self.size, self.lengths = text, forms.shape[0], starts[1:] - starts[:forms.shape[0]]
        if (
            offsets.shape[0] != self.size + 1
            or offsets[0] != 0
            or offsets[self.size] != len(text)
            or self.lengths.min(initial=0) < 0
        ):
            raise ValueError("starts must rise from 0 to len(text), with one more slot than missing")
        self.starts, self.forms, self.highest = &offsets[0], &forms[0] if self.size else NULL, 255
        try:
            narrow = text.encode("latin-1")
        except UnicodeEncodeError:
            narrow = self.mark_wide_strings()
        self.narrow, self.arrays = narrow, (offsets, narrow, forms)

    def __dealloc__(self):
        PyMem_Free(self.wide)

    cdef widen(self):
        # The GIL is held throughout, so threads cannot both make the copy.
        if self.wide == NULL:
            self.wide = <uint32_t*>PyUnicode_AsUCS4Copy(self.text)

    cdef bytes mark_wide_strings(self):
        """Also returns the low byte of every code point."""
        cdef Py_ssize_t i, at
        cdef uint32_t highest
        cdef bytes narrow = bytes(len(self.text) + 2)  # Python shares its shorter bytes objects.
        cdef uint8_t* low = narrow
        self.widen()
        for i in range(self.size):
            highest = 0
            for at in range(self.starts[i], self.starts[i + 1]):
                low[at], highest = <uint8_t>self.wide[at], max(highest, self.wide[at])
            if highest > 255:
                self.forms[i] |= WIDE
                self.highest = max(self.highest, highest)
        return narrow


def from_list(list values not None, check_missing):
    """Pack `values`. `check_missing(position, value)` must raise unless a non-string means missing."""
    cdef Py_ssize_t size = len(values), end = 0, i
    cdef PyObject* value
    cdef list strings = values
    starts, missing = np.empty(size + 1, np.int64), np.zeros(size, np.uint8)
    cdef int64_t[::1] offsets = starts
    cdef uint8_t[::1] flags = missing
    offsets[0] = 0
    for i in range(size):
        value = PyList_GetItem(values, i)
        if PyUnicode_CheckExact(value) or PyUnicode_Check(value):
            end += PyUnicode_GetLength(value)
        else:
            if <object>value is not None:
                check_missing(i, <object>value)
            if strings is values:
                strings = values.copy()
            strings[i], flags[i] = "", True
        offsets[i + 1] = end
    return CodePoints("".join(strings), starts, missing)
