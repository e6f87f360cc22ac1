from libc.stdint cimport uint8_t

from fastid_ext.text.records cimport Text


cdef enum:
    SOUND_ROOM = 128


cdef Text fold_sounds(Text text, uint8_t* out) noexcept nogil
