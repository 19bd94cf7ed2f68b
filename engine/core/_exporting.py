# cython: freethreading_compatible=True, auto_pickle=False
# mypy: ignore-errors
"""The buffer protocol, which a class written in Python can offer only from version 3.12 on."""

import cython
from cython.cimports.cpython.buffer import PyBUF_WRITABLE, PyObject_GetBuffer


@cython.cclass
class Exporter:
    """Lends the memory of `_array` for reading, as to `memoryview`."""

    def __getbuffer__(self, buffer: cython.pointer[Py_buffer], flags: cython.int):  # noqa: F821
        array = self._array
        if flags & PyBUF_WRITABLE or array.dtype.hasobject:
            raise BufferError("A tensor lends only numbers, and only for reading. Call numpy().")
        PyObject_GetBuffer(array, buffer, flags)
        buffer.readonly = True
