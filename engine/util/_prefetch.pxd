cdef extern from "_prefetch.h" nogil:
    void prefetch(const void *address)
