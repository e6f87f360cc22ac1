from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp


cdef struct Text:
    # One cleaned value. A missing one has size 0.
    const uint8_t* data
    Py_ssize_t size


cdef inline uint64_t four_bytes(const uint8_t* data) noexcept nogil:
    return <uint32_t>data[0] << 24 | <uint32_t>data[1] << 16 | <uint32_t>data[2] << 8 | data[3]


cdef inline uint64_t as_number(const uint8_t* data, Py_ssize_t size) noexcept nogil:
    # Of up to eight bytes, the first highest. The loads overlap, as a loop's end is hard to predict.
    if size >= 4:
        return four_bytes(data) << 8 * (size - 4) | four_bytes(data + size - 4)
    if size <= 0:
        return 0
    return data[0] << 8 * (size - 1) | data[size >> 1] << 8 * ((size - 1) >> 1) | data[size - 1]


cdef inline bint same_text(Text a, Text b) noexcept nogil:
    cdef Py_ssize_t at = 0
    if a.size != b.size:
        return False
    while a.size - at > 8:
        if as_number(a.data + at, 8) != as_number(b.data + at, 8):
            return False
        at += 8
    return as_number(a.data + at, a.size - at) == as_number(b.data + at, a.size - at)


cdef inline bint text_before(Text a, Text b) noexcept nogil:
    cdef Py_ssize_t shared = min(a.size, b.size)
    if shared <= 0:
        return a.size < b.size
    cdef int order = a.data[0] - b.data[0] if a.data[0] != b.data[0] else memcmp(a.data, b.data, shared)
    return order < 0 or (order == 0 and a.size < b.size)


# Saved indexes and models hold these hashes: changing them changes the format.
cdef inline uint64_t hash_step(uint64_t state, uint64_t item) noexcept nogil:
    state = (state ^ item) * 0x9E3779B97F4A7C15ULL
    return state ^ (state >> 29)


cdef inline uint64_t hash_bytes(uint64_t state, const uint8_t* data, Py_ssize_t size) noexcept nogil:
    cdef Py_ssize_t at = 0
    while size - at >= 8:
        state = hash_step(state, as_number(data + at, 8))
        at += 8
    return hash_step(hash_step(state, as_number(data + at, size - at)), size)


cdef struct Cells:
    # Row after row, each of `width` values: the fields, then the id, then the entity.
    const int64_t* offsets
    const uint8_t* data
    Py_ssize_t n_rows
    Py_ssize_t width


cdef inline Text cell(const Cells* cells, Py_ssize_t row, Py_ssize_t column) noexcept nogil:
    cdef const int64_t* at = cells.offsets + row * cells.width + column
    return Text(cells.data + at[0], at[1] - at[0])


cdef class Records:
    cdef Cells cells
    cdef readonly object offsets
    cdef readonly object data

    cdef int adopt(self, offsets, data, Py_ssize_t width) except -1


cdef Records records_of(const Text* texts, Py_ssize_t n_rows, Py_ssize_t width)
cdef int check_rows(const int64_t[::1] rows, Py_ssize_t n_rows) except -1
cdef int check_pairs(Records a, const int64_t[::1] a_rows, Records b, const int64_t[::1] b_rows,
                     Py_ssize_t n_fields) except -1
