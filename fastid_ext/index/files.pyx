"""Looks at a small file. `holds` keeps the GIL, as handing it over costs more than the look."""

from libc.stdio cimport _IONBF, FILE, fclose, fopen, fread, setvbuf
from libc.string cimport memcmp

cdef enum:
    MOST_BYTES = 64


cdef bint starts_with(const char* path, Text content) noexcept nogil:
    cdef char found[MOST_BYTES]
    cdef FILE* file = fopen(path, "rb")
    if not file:
        return False
    setvbuf(file, NULL, _IONBF, 0)
    cdef size_t size = fread(found, 1, min(content.size, <Py_ssize_t>MOST_BYTES), file)
    fclose(file)
    return size == <size_t>content.size and memcmp(found, content.data, size) == 0


def holds(bytes path not None, bytes content not None):
    """Whether the file starts with this content, of at most 64 bytes. False too if it cannot be read."""
    return starts_with(path, Text(content, len(content)))
