# One column of a segment: its distinct values, the rows that hold each, and keys to find them by.
# The arrays may come from a damaged file, so every stored position is checked before it is followed.

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t

from fastid_ext.text.records cimport Text, hash_bytes, hash_step, same_text


cdef struct Dictionary:
    uint32_t n_values  # code 0 is the missing value
    uint32_t n_bytes
    uint32_t n_rows
    uint32_t n_buckets
    uint32_t n_entries
    int code_bits  # an entry holds a code in its lowest bits, and above them part of its key, or a print
    uint32_t code_mask
    const uint32_t* offsets
    const uint8_t* data
    const uint32_t* starts
    const uint32_t* rows
    const uint32_t* buckets
    const uint32_t* entries
    const uint64_t* bits  # for each code, if the comparison spreads its values over bits; else NULL
    bint has_several  # Some cell is listed under other values than itself.


cdef struct Span:
    const uint32_t* items
    Py_ssize_t size


cdef inline Span checked_span(const uint32_t* bounds, const uint32_t* items, uint32_t n_items) noexcept nogil:
    if bounds[0] <= bounds[1] <= n_items:
        return Span(items + bounds[0], bounds[1] - bounds[0])
    return Span(items, 0)


cdef inline Text value_of(const Dictionary* column, uint32_t code) noexcept nogil:
    if code < column.n_values and column.offsets[code] <= column.offsets[code + 1] <= column.n_bytes:
        return Text(column.data + column.offsets[code], column.offsets[code + 1] - column.offsets[code])
    return Text(column.data, 0)


cdef inline Span rows_of(const Dictionary* column, uint32_t code) noexcept nogil:
    if 0 < code < column.n_values:
        return checked_span(column.starts + code, column.rows, column.n_rows)
    return Span(column.rows, 0)


cdef inline const uint32_t* bucket_bounds(const Dictionary* column, uint64_t key) noexcept nogil:
    return column.buckets + ((key >> 32) * column.n_buckets >> 32)


cdef inline Span bucket_of(const Dictionary* column, uint64_t key) noexcept nogil:
    return checked_span(bucket_bounds(column, key), column.entries, column.n_entries)


cdef inline uint32_t code_under(const Dictionary* column, uint32_t entry, uint64_t key) noexcept nogil:
    # The entry's code, or 0 if it is certainly filed under another key.
    entry ^= <uint32_t>key & ~column.code_mask
    return entry if entry < column.n_values else 0


cdef inline uint64_t whole_key(Text text) noexcept nogil:
    return hash_bytes(0, text.data, text.size)


cdef inline uint32_t find_code(const Dictionary* column, Text text, uint64_t key) noexcept nogil:
    # The code of `text`, whose whole_key is `key`; 0 if the column lacks it.
    cdef Span bucket = bucket_of(column, key)
    cdef Py_ssize_t i
    cdef uint32_t code
    for i in range(bucket.size):
        code = code_under(column, bucket.items[i], key)
        if code and same_text(value_of(column, code), text):
            return code
    return 0


cdef inline uint32_t likely_code(const Dictionary* column, uint64_t key) noexcept nogil:
    # What `find_code` nearly always gives, without fetching the value.
    cdef Span bucket = bucket_of(column, key)
    cdef Py_ssize_t i
    cdef uint32_t code = 0
    for i in range(bucket.size):
        code = code or code_under(column, bucket.items[i], key)
    return code


cdef inline Py_ssize_t add_filed_under(const Dictionary* column, uint64_t key, Text text, uint32_t* codes,
                                       Py_ssize_t n, Py_ssize_t room) noexcept nogil:
    # Appends to `n` codes those of the other values that `key` files and marks. -1 once they exceed `room`.
    cdef Span bucket = bucket_of(column, key)
    cdef Py_ssize_t i
    if n < 0 or n + bucket.size > room:
        return -1
    for i in range(bucket.size):
        codes[n] = code_under(column, bucket.items[i], key)
        n += codes[n] != 0 and not same_text(value_of(column, codes[n]), text)
    return n
