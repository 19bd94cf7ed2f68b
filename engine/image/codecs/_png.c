/* The framing and row filters of plain PNG files: 8 bits, no palette, no interlacing.
 *
 * Inflating is a library's job. Whatever is unusual or damaged is declined, and left to libpng.
 * png_twin.py is the plain twin. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { SIGNATURE_BYTES = 8, CHUNK_FRAME_BYTES = 12 };
enum { NONE, SUB, UP, AVERAGE, PAETH };

/* Below this many bytes, handing the GIL over costs more than the work. */
enum { WORTH_RELEASING = 16384 };

typedef struct {
    Py_ssize_t height, row_bytes, channels;
} Shape;

static uint32_t crc_tables[8][256];

static void fill_crc_tables(void) {
    for (int table = 0; table < 8; table++)
        for (uint32_t byte = 0; byte < 256; byte++) {
            uint32_t crc = table ? crc_tables[table - 1][byte] : byte;
            for (int bit = 0; bit < 8; bit++) crc = (crc >> 1) ^ (crc & 1 ? 0xEDB88320u : 0);
            crc_tables[table][byte] = crc;
        }
}

static uint32_t checksum(const uint8_t *data, size_t size) {
    uint32_t crc = 0xFFFFFFFFu;
    for (; size >= 8; size -= 8, data += 8) {
        uint32_t next = 0;
        for (int i = 0; i < 4; i++)
            next ^= crc_tables[7 - i][data[i] ^ (uint8_t)(crc >> 8 * i)] ^
                    crc_tables[3 - i][data[4 + i]];
        crc = next;
    }
    while (size--) crc = (crc >> 8) ^ crc_tables[0][(uint8_t)crc ^ *data++];
    return ~crc;
}

static uint32_t big_endian(const uint8_t *bytes) {
    return (uint32_t)bytes[0] << 24 | bytes[1] << 16 | bytes[2] << 8 | bytes[3];
}

/* Joins the IDAT chunks in `stream`, which has room for `size` bytes. Returns their size, or -1. */
static Py_ssize_t join_image_data(const uint8_t *file, Py_ssize_t size, char *stream) {
    Py_ssize_t joined = 0;
    int data_has_ended = 0;
    for (Py_ssize_t offset = SIGNATURE_BYTES; size - offset >= CHUNK_FRAME_BYTES;) {
        const size_t length = big_endian(file + offset);
        const uint8_t *kind = file + offset + 4;
        if (length > (size_t)(size - offset - CHUNK_FRAME_BYTES)) return -1;
        if (checksum(kind, 4 + length) != big_endian(kind + 4 + length)) return -1;
        if (!memcmp(kind, "IEND", 4)) return joined;
        if (!memcmp(kind, "IDAT", 4) && !data_has_ended) {
            memcpy(stream + joined, kind + 4, length);
            joined += length;
        } else {
            const int optional = kind[0] & 0x20;
            if (!optional && offset != SIGNATURE_BYTES) return -1;
            data_has_ended = joined > 0;
        }
        offset += CHUNK_FRAME_BYTES + length;
    }
    return -1;
}

static inline int paeth(int left, int up, int corner) {
    const int to_left = abs(up - corner), to_up = abs(left - corner);
    const int to_corner = abs(left + up - 2 * corner);
    const int other = to_up <= to_corner ? up : corner;
    return (to_left <= to_up) & (to_left <= to_corner) ? left : other;
}

/* Each byte waits for its left neighbour, so that is kept in a register, for each channel. */
static inline void predict_row(int filter, const uint8_t *in, const uint8_t *above, uint8_t *out,
                               Py_ssize_t size, int channels) {
    uint8_t left[4] = {0}, corner[4] = {0};
    for (Py_ssize_t i = 0; i < size; i += channels)
        for (int c = 0; c < channels; c++) {
            const uint8_t up = above[i + c];
            int guess = left[c];
            if (filter == AVERAGE) guess = (left[c] + up) / 2;
            /* Masks are mostly flat, and there the answer is the left neighbour. */
            if (filter == PAETH && (channels > 1 || up != corner[c]))
                guess = paeth(left[c], up, corner[c]);
            out[i + c] = left[c] = (uint8_t)(in[i + c] + guess);
            corner[c] = up;
        }
}

static inline int unfilter_rows(const uint8_t *in, uint8_t *out, Shape shape, int channels) {
    const Py_ssize_t size = shape.row_bytes;
    const uint8_t *above = memset(out, 0, size); /* Each byte is read before it is overwritten. */
    for (Py_ssize_t y = 0; y < shape.height; y++, in += size, above = out, out += size) {
        switch (*in++) {
        case NONE: memcpy(out, in, size); break;
        case SUB: predict_row(SUB, in, above, out, size, channels); break;
        case UP:
            for (Py_ssize_t i = 0; i < size; i++) out[i] = (uint8_t)(in[i] + above[i]);
            break;
        case AVERAGE: predict_row(AVERAGE, in, above, out, size, channels); break;
        case PAETH: predict_row(PAETH, in, above, out, size, channels); break;
        default: return 0;
        }
    }
    return 1;
}

static int unfilter(const uint8_t *in, uint8_t *out, Shape shape) {
    switch (shape.channels) { /* A constant lets the compiler unroll the channels. */
    case 1: return unfilter_rows(in, out, shape, 1);
    case 2: return unfilter_rows(in, out, shape, 2);
    case 3: return unfilter_rows(in, out, shape, 3);
    default: return unfilter_rows(in, out, shape, 4);
    }
}

static PyThreadState *release_for(Py_ssize_t bytes) {
    return bytes >= WORTH_RELEASING ? PyEval_SaveThread() : NULL;
}

static void reacquire(PyThreadState *thread) {
    if (thread) PyEval_RestoreThread(thread);
}

/* The filtered rows of a file; None if it is declined; NULL on an exception. */
static PyObject *inflate_file(PyObject *file, PyObject *inflate) {
    char *data;
    Py_ssize_t size;
    if (PyBytes_AsStringAndSize(file, &data, &size) < 0) return NULL;
    char *stream = PyMem_Malloc(size);
    if (!stream) return PyErr_NoMemory();
    PyThreadState *thread = release_for(size);
    const Py_ssize_t joined = join_image_data((const uint8_t *)data, size, stream);
    reacquire(thread);
    PyObject *rows =
        joined < 0 ? Py_NewRef(Py_None) : PyObject_CallFunction(inflate, "y#", stream, joined);
    PyMem_Free(stream);
    return rows;
}

/* 1 if the file is decoded, 0 if it is declined, -1 on an exception. */
static int decode_file(PyObject *file, PyObject *inflate, uint8_t *out, Shape shape) {
    PyObject *rows = inflate_file(file, inflate);
    if (!rows) return -1;
    int decoded = PyBytes_Check(rows) && PyBytes_Size(rows) == shape.height * (1 + shape.row_bytes);
    if (decoded) {
        const uint8_t *in = (const uint8_t *)PyBytes_AsString(rows);
        PyThreadState *thread = release_for(shape.height * shape.row_bytes);
        decoded = unfilter(in, out, shape);
        reacquire(thread);
    }
    Py_DECREF(rows);
    return decoded;
}

static PyObject *decode_plain(PyObject *module, PyObject *args) {
    PyObject *files, *array, *inflate;
    Py_buffer out;
    if (!PyArg_ParseTuple(args, "OOO", &files, &array, &inflate)) return NULL;
    if (PyObject_GetBuffer(array, &out, PyBUF_C_CONTIGUOUS | PyBUF_WRITABLE) < 0) return NULL;
    int status = -1;
    if (out.ndim != 4 || out.itemsize != 1 || out.shape[3] > 4) {
        PyErr_SetString(PyExc_ValueError, "out must be uint8, of rank 4, with up to 4 channels");
    } else {
        const Shape shape = {out.shape[1], out.shape[2] * out.shape[3], out.shape[3]};
        status = out.len > 0;
        for (Py_ssize_t i = 0; i < out.shape[0] && status > 0; i++) {
            uint8_t *pixels = (uint8_t *)out.buf + i * shape.height * shape.row_bytes;
            PyObject *file = PySequence_GetItem(files, i);
            status = file ? decode_file(file, inflate, pixels, shape) : -1;
            Py_XDECREF(file);
        }
    }
    PyBuffer_Release(&out);
    return status < 0 ? NULL : PyBool_FromLong(status);
}

static PyMethodDef methods[] = {
    {"decode_plain", decode_plain, METH_VARARGS, "decode_plain(files, out, inflate) -> bool"},
    {NULL},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_png", NULL, 0, methods};

PyMODINIT_FUNC PyInit__png(void) {
    fill_crc_tables();
    return PyModuleDef_Init(&definition);
}
