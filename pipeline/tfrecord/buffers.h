/* Little-endian numbers, and NumPy vectors seen through the buffer protocol. */

#pragma once

#include <Python.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static inline uint32_t load32(const uint8_t *p) {
    return (uint32_t)p[0] | (uint32_t)p[1] << 8 | (uint32_t)p[2] << 16 | (uint32_t)p[3] << 24;
}

static inline uint64_t load64(const uint8_t *p) {
    return load32(p) | (uint64_t)load32(p + 4) << 32;
}

typedef struct {
    const char *formats;
    Py_ssize_t itemsize;
    const char *name;
} ItemType;

static const ItemType INT64S = {"lq", sizeof(int64_t), "int64"};
static const ItemType OBJECTS = {"O", sizeof(PyObject *), "object"};

/* Views a contiguous, aligned vector. After a failure, releasing the view does nothing. */
static inline bool view_vector(PyObject *array, ItemType type, int flags, Py_buffer *view) {
    view->obj = NULL;
    if (PyObject_GetBuffer(array, view, PyBUF_C_CONTIGUOUS | PyBUF_FORMAT | flags) < 0) return false;
    if (view->ndim == 1 && view->itemsize == type.itemsize && strlen(view->format) == 1 &&
        strchr(type.formats, view->format[0]) && (uintptr_t)view->buf % type.itemsize == 0)
        return true;
    PyBuffer_Release(view);
    PyErr_Format(PyExc_TypeError, "expected a contiguous vector of dtype %s", type.name);
    return false;
}

/* Stores `item` in a vector of objects, taking over the reference. */
static inline void store_object(Py_buffer *vector, Py_ssize_t row, PyObject *item) {
    PyObject **slot = (PyObject **)vector->buf + row, *old = *slot;
    *slot = item;
    Py_XDECREF(old);
}
