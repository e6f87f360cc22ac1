from libc.stdint cimport uint8_t, uint16_t, uint32_t, uint64_t

from fastid_ext.index.dictionary cimport Span


cdef extern from "index/prints.h" nogil:
    enum:
        PRINT_ROWS
        PRINT_LANES

    ctypedef struct PrintLane:
        int at
        bint is_varied
        uint16_t values[2]
        uint16_t words[2]
        uint16_t near, far, missing

    ctypedef struct PrintProbe:
        PrintLane lanes[PRINT_LANES]
        int n_lanes
        int block_lanes
        uint16_t limit

    ctypedef struct PrintBlock:
        uint32_t number
        uint32_t wanted

    uint16_t print_of_signature(uint32_t signature)
    Py_ssize_t print_filter(int cpu, const PrintProbe* probe, const uint16_t* prints, const uint32_t* rows,
                            const PrintBlock* blocks, Py_ssize_t n, uint32_t* kept)


cdef extern from "index/planes.h" nogil:
    enum:
        PLANE_SETS

    Py_ssize_t plane_filter(int cpu, const uint64_t** planes, int n_planes, int least, size_t first, size_t n,
                            uint32_t* kept)


cdef struct Shortcuts:
    # Of one column. A pointer is NULL where the column lacks that shortcut.
    const uint16_t* prints  # by block of the listed rows, then printed field: see prints.h
    const uint8_t* printed
    int n_printed
    const uint32_t* near_starts  # by code
    const uint32_t* near  # the codes of the values one slip away
    uint32_t n_near
    const uint64_t* planes  # the values' bits: see planes.h
    const uint32_t* plane_codes  # of the values in the planes' order, which is by how many bits they have
    const uint16_t* plane_sizes  # the fewest bits that a value has, for each block of PLANE_SETS
    Py_ssize_t n_blocks
    const uint32_t* gram_starts  # by a gram's hash, scaled to `n_grams`: see bags.pxd
    const uint32_t* gram_rows  # rising within each list
    uint32_t n_grams, n_gram_rows
    const uint16_t* masses  # by row, of its lightest value
    Span lacking  # the rows that hold none of the planes' values, or no gram
