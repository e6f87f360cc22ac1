from libc.stdint cimport uint32_t, uint64_t


cdef extern from "index/sketch.h" nogil:
    ctypedef struct SketchProbe:
        uint32_t signatures[2][16]
        uint32_t words[2][16]
        uint32_t costs[16]
        uint32_t missing[16]
        int n_lanes
        int n_varied

    void prefetch "fastid_prefetch"(const void* address)
    int sketch_lacking(uint32_t a, uint32_t b)
    Py_ssize_t sketch_filter(int cpu, const SketchProbe* probe, const uint32_t* sketches, uint32_t n_rows,
                             const uint32_t* rows, uint32_t first, Py_ssize_t n, uint32_t limit,
                             uint32_t* kept, uint32_t* sums)
    int popcount64 "fastid_popcount64"(uint64_t bits)
    int shared_bits(const uint64_t* a, const uint64_t* b)
