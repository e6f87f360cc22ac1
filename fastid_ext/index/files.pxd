from fastid_ext.text.records cimport Text


cdef bint starts_with(const char* path, Text content) noexcept nogil
