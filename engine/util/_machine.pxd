from libc cimport errno
from libc.stdint cimport int64_t, uint8_t, uint32_t
from posix.resource cimport rusage
from posix.stat cimport struct_stat
from posix.unistd cimport pread

cdef extern from "_machine.h" nogil:
    bint has_crc_instruction()
    uint32_t crc_by_instruction(uint32_t crc, const uint8_t *words, size_t count)
    void will_need(int file, int64_t offset, int64_t size)
    int usage_of_thread(rusage *usage)
    int64_t modified_ns(struct_stat *status)
    void prefetch(const void *address)

cdef inline int64_t read_at(int file, char *into, int64_t size, int64_t offset) noexcept nogil:
    """How many bytes it got. One call gives less than 2 GiB, and a signal may cut it short."""
    cdef int64_t done = 0, got
    while done < size:
        got = pread(file, into + done, min(size - done, 1 << 30), offset + done)
        if got > 0:
            done += got
        elif got == 0 or errno.errno != errno.EINTR:
            break
    return done
