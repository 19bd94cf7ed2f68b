/* Parsing Examples into columns. examples_twin.py says what each function does. */

#include "columns.h"

enum { LONG_STRING = 16 << 10 };

static bool span_of(PyObject *bytes, Span *span) {
    char *text;
    Py_ssize_t size;
    if (PyBytes_AsStringAndSize(bytes ? bytes : Py_None, &text, &size) < 0) return false;
    *span = (Span){(uint8_t *)text, (uint8_t *)text + size};
    return true;
}

static bool fail(const char *message) {
    PyErr_SetString(PyExc_TypeError, message);
    return false;
}

static bool describe_column(Column *column, PyObject *request) {
    PyObject *key, *fallback;
    if (!PyTuple_Check(request)) return fail("a request must be a tuple");
    if (!PyArg_ParseTuple(request, "SinO", &key, &column->kind, &column->size, &fallback)) return false;
    if (column->kind < BYTES || column->kind > INT64) return fail("unknown kind");
    size_t itemsize = column->kind == BYTES ? sizeof(String) : column->kind == FLOAT ? 4 : 8;
    column->values.itemsize = column->fallback_strings.itemsize = itemsize;
    column->counts.itemsize = column->steps.itemsize = sizeof(int64_t);
    span_of(key, &column->key);
    if (fallback == Py_None) return true;
    if (column->kind != BYTES) {
        Span numbers;
        if (!span_of(fallback, &numbers)) return false;
        column->fallback = numbers.at;
        return (span_size(numbers) % itemsize == 0 && span_size(numbers) / itemsize == (size_t)column->size) ||
               fail("a default must have `size` values");
    }
    if (!PyTuple_Check(fallback) || PyTuple_Size(fallback) != column->size)
        return fail("a default must have `size` values");
    if (!reserve(&column->fallback_strings, column->size + 1)) return PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < column->size; i++) {
        String string = {.same_as = -1};
        if (!span_of(PyTuple_GetItem(fallback, i), &string.text)) return false;
        APPEND(&column->fallback_strings, String, string);
    }
    column->fallback = column->fallback_strings.items;
    return true;
}

/* A long string, such as a photo, gets its object now and its bytes in copy_values. */
static bool fill_strings(PyObject *array, Vector *values) {
    Py_buffer view;
    if (!view_vector(array, OBJECTS, PyBUF_WRITABLE, &view)) return false;
    bool sound = (size_t)view.shape[0] == values->count || fail("an array has the wrong size");
    for (size_t i = 0; sound && i < values->count; i++) {
        String *string = (String *)values->items + i;
        size_t size = span_size(string->text);
        const char *text = size > LONG_STRING ? NULL : (const char *)string->text.at;
        PyObject *item = string->same_as >= 0 ? Py_NewRef(((PyObject **)view.buf)[string->same_as])
                                              : PyBytes_FromStringAndSize(text, size);
        if (!(sound = item)) break;
        if (size > LONG_STRING) {
            string->destination = PyBytes_AsString(item);
            values->bytes_to_copy += size;
        }
        store_object(&view, i, item);
    }
    PyBuffer_Release(&view);
    return sound;
}

static bool plan_copy(PyObject *array, Vector *values) {
    Py_buffer view;
    if (PyObject_GetBuffer(array, &view, PyBUF_WRITABLE) < 0) return false;
    bool sound = (size_t)view.len == values->count * values->itemsize;
    if (sound) values->destination = view.buf, values->bytes_to_copy = view.len;
    PyBuffer_Release(&view);
    return sound || fail("an array has the wrong size");
}

static void copy_vector(const Vector *values) {
    if (!values->bytes_to_copy) return;
    if (values->destination) {
        memcpy(values->destination, values->items, values->bytes_to_copy);
        return;
    }
    for (const String *each = (String *)values->items; each < (String *)values->items + values->count; each++)
        if (each->destination) memcpy(each->destination, each->text.at, span_size(each->text));
}

/* Fills the new arrays, which nobody else has yet. Much to copy is worth handing the GIL over. */
static void copy_values(const Parser *parser) {
    size_t size = 0;
    for (size_t i = 0; i < parser->count; i++) size += parser->columns[i].values.bytes_to_copy;
    PyThreadState *state = size > LONG_STRING ? PyEval_SaveThread() : NULL;
    for (Column *column = parser->columns; column < parser->columns + parser->count; column++)
        copy_vector(&column->values), copy_vector(&column->counts), copy_vector(&column->steps);
    if (state) PyEval_RestoreThread(state);
}

static PyObject *new_array; /* numpy.empty */

static PyObject *to_array(Vector *values, int kind) {
    const char *dtype = kind == BYTES ? "O" : kind == FLOAT ? "f" : sizeof(long) == 8 ? "l" : "q";
    PyObject *array = PyObject_CallFunction(new_array, "ns", (Py_ssize_t)values->count, dtype);
    if (array && !(kind == BYTES ? fill_strings(array, values) : plan_copy(array, values))) Py_CLEAR(array);
    return array;
}

static PyObject *to_columns(const Parser *parser) {
    PyObject *columns = PyList_New(parser->count);
    for (size_t i = 0; columns && i < parser->count; i++) {
        Column *column = parser->columns + i;
        PyObject *values = to_array(&column->values, column->kind), *counts = NULL, *steps = NULL;
        if (values) counts = column->size < 0 ? to_array(&column->counts, INT64) : Py_NewRef(Py_None);
        if (counts) steps = parser->sequences ? to_array(&column->steps, INT64) : Py_NewRef(Py_None);
        PyObject *triple = steps ? PyTuple_Pack(3, values, counts, steps) : NULL;
        if (!triple || PyList_SetItem(columns, i, triple) < 0) Py_CLEAR(columns);
        Py_XDECREF(values), Py_XDECREF(counts), Py_XDECREF(steps);
    }
    return columns;
}

static bool build_parser(Parser *parser, PyObject *requests) {
    size_t count = PyTuple_Size(requests);
    for (parser->slot_mask = 7; parser->slot_mask < 16 * count;) parser->slot_mask += parser->slot_mask + 1;
    parser->columns = calloc(count + 1, sizeof(Column));
    parser->slots = calloc(parser->slot_mask + 1, sizeof(Column *));
    if (!parser->columns || !parser->slots) return PyErr_NoMemory();
    while (parser->count < count) {
        Column *column = parser->columns + parser->count;
        if (!describe_column(column, PyTuple_GetItem(requests, parser->count++))) return false;
        Column **slot = slot_for(parser, column->key);
        if (*slot) return fail("a key may be requested only once");
        *slot = column;
    }
    return true;
}

/* Returns whether memory ran out. */
static bool free_parser(Parser *parser) {
    bool exhausted = false;
    for (size_t i = 0; i < parser->count; i++) {
        Column *column = parser->columns + i;
        Vector vectors[] = {column->values, column->counts, column->steps, column->fallback_strings};
        for (int each = 0; each < 4; each++) {
            exhausted |= vectors[each].exhausted;
            free(vectors[each].items);
        }
    }
    free(parser->columns);
    free(parser->slots);
    return exhausted;
}

static inline void prefetch(Span bytes) {
#ifdef __GNUC__
    for (size_t at = 0; at < span_size(bytes) && at < 1024; at += 64) __builtin_prefetch(bytes.at + at);
#endif
}

/* Returns the number of rows that were read before one failed. A blank record follows the last. */
static Py_ssize_t read_examples(Parser *parser, const Span *records, Py_ssize_t count) {
    for (size_t i = 0; i < parser->count; i++) reserve(&parser->columns[i].values, count);
    for (Py_ssize_t row = 0; row < count; row++) {
        prefetch(records[row + 1]);
        if (!read_example(parser, records[row])) return row;
    }
    for (size_t i = 0; i < parser->count; i++)
        if (parser->columns[i].kind == BYTES) find_repeats(&parser->columns[i].values);
    return count;
}

static PyObject *parse_records(const Span *records, Py_ssize_t count, PyObject *requests, bool sequences) {
    Parser parser = {.sequences = sequences};
    PyObject *result = NULL;
    if (build_parser(&parser, requests)) {
        Py_ssize_t read;
        Py_BEGIN_ALLOW_THREADS
        read = read_examples(&parser, records, count);
        Py_END_ALLOW_THREADS
        result = read < count ? PyLong_FromSsize_t(read) : to_columns(&parser);
        if (result) copy_values(&parser);
    }
    if (free_parser(&parser)) {
        Py_CLEAR(result);
        PyErr_NoMemory();
    }
    return result;
}

static PyObject *parse_packed(PyObject *module, PyObject *args) {
    PyObject *data, *array, *requests;
    int sequences;
    Span bytes;
    Py_buffer view;
    if (!PyArg_ParseTuple(args, "SOO!p", &data, &array, &PyTuple_Type, &requests, &sequences) ||
        !span_of(data, &bytes) || !view_vector(array, INT64S, 0, &view))
        return NULL;
    Py_ssize_t count = view.shape[0] / 2;
    Span *records = calloc(count + 1, sizeof(Span));
    if (!records) PyErr_NoMemory();
    for (Py_ssize_t row = 0; records && row < count; row++) {
        uint64_t start = ((uint64_t *)view.buf)[2 * row], end = ((uint64_t *)view.buf)[2 * row + 1];
        if (start > end || end > span_size(bytes)) {
            PyErr_SetString(PyExc_ValueError, "a span lies outside the data");
            break;
        }
        records[row] = (Span){bytes.at + start, bytes.at + end};
    }
    PyBuffer_Release(&view);
    PyObject *result = PyErr_Occurred() ? NULL : parse_records(records, count, requests, sequences);
    free(records);
    return result;
}

static PyObject *pack_varints(PyObject *module, PyObject *array) {
    Py_buffer view;
    if (!view_vector(array, INT64S, 0, &view)) return NULL;
    uint8_t *packed = calloc(view.shape[0] + 1, 10), *next = packed;
    for (Py_ssize_t i = 0; packed && i < view.shape[0]; i++) {
        uint64_t number = ((uint64_t *)view.buf)[i];
        for (; number >= 0x80; number >>= 7) *next++ = (uint8_t)(number | 0x80);
        *next++ = (uint8_t)number;
    }
    PyObject *result =
        packed ? PyBytes_FromStringAndSize((char *)packed, next - packed) : PyErr_NoMemory();
    free(packed);
    PyBuffer_Release(&view);
    return result;
}

static PyMethodDef methods[] = {
    {"pack_varints", pack_varints, METH_O, NULL},
    {"parse_packed", parse_packed, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_examples", .m_methods = methods};

PyMODINIT_FUNC PyInit__examples(void) {
    PyObject *numpy = PyImport_ImportModule("numpy");
    new_array = numpy ? PyObject_GetAttrString(numpy, "empty") : NULL;
    Py_XDECREF(numpy);
    return new_array ? PyModule_Create(&definition) : NULL;
}
