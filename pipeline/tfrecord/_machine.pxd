from libc.stdint cimport int64_t, uint8_t, uint32_t
from posix.resource cimport rusage

cdef extern from "_machine.h" nogil:
    bint has_crc_instruction()
    uint32_t crc_by_instruction(uint32_t crc, const uint8_t *words, size_t count)
    void will_need(int file, int64_t offset, int64_t size)
    int usage_of_thread(rusage *usage)
