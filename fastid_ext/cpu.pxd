# The variant that kernels should run: 0 portable, 1 AVX2, 2 AVX-512. Read it once a chunk.
cdef int cpu_level() noexcept nogil
