/* Finding, reading and checking TFRecord frames. frames_twin.py says what each function does. */

#define _FILE_OFFSET_BITS 64
#include "crc32c.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

enum {
    HEADER = 12,
    FOOTER = 4,
    FRAMING = HEADER + FOOTER,
    TAG_BITS = 16,
    MERGE_GAP = 4 << 10,     /* Copying this much costs about as much as one more system call. */
    RUN_BYTES = 128 << 10,   /* Merged reads stay in the processor's cache. */
    ADVICE_BYTES = 64 << 10, /* A disk gives this much about as soon as one page. */
    SLOW_NANOSECONDS = 30000,
};

typedef struct {
    int64_t number, start, end;
    Py_ssize_t row;
    PyObject *record; /* Owned. */
    const char *path;
    uint8_t *payload; /* Where the record goes. A request without one has failed already. */
    uint16_t tag;
    bool done;
} Request;

/* Checking */

static bool header_is_sound(const uint8_t *header) {
    return mask_crc(crc32c(header, 8)) == load32(header + 8);
}

static void check(Request *request, const uint8_t *header, const uint8_t *payload,
                  const uint8_t *footer) {
    size_t length = request->end - request->start - FRAMING;
    request->done = load64(header) == length && header_is_sound(header) &&
                    (uint16_t)load32(footer) == request->tag &&
                    mask_crc(crc32c(payload, length)) == load32(footer);
}

/* Serves a request from the `size` bytes that lie at `base` in its file. */
static void serve(Request *request, const uint8_t *bytes, int64_t base, int64_t size) {
    if (!request->payload || request->start < base || request->end - base > size) return;
    const uint8_t *frame = bytes + (request->start - base);
    size_t length = request->end - request->start - FRAMING;
    memcpy(request->payload, frame + HEADER, length);
    check(request, frame, frame + HEADER, frame + HEADER + length);
}

/* Reading, without the GIL. Files are never mapped, so one that shrinks gives a short read. */

static int64_t read_at(int file, uint8_t *into, int64_t size, int64_t offset) {
    int64_t done = 0;
    while (done < size) {
        ssize_t got = pread(file, into + done, Py_MIN(size - done, 1 << 30), offset + done);
        if (got < 0 && errno == EINTR) continue;
        if (got <= 0) break;
        done += got;
    }
    return done;
}

static void read_large(int file, Request *request) {
    uint8_t header[HEADER], footer[FOOTER];
    int64_t length = request->end - request->start - FRAMING;
    if (read_at(file, header, HEADER, request->start) == HEADER &&
        read_at(file, request->payload, length, request->start + HEADER) == length &&
        read_at(file, footer, FOOTER, request->end - FOOTER) == FOOTER)
        check(request, header, request->payload, footer);
}

/* Finds the requests from `first` on that one read can serve, and the offset where they end. */
static Request *end_of_run(Request *first, Request *last, int64_t gap, int64_t most, int64_t *end) {
    Request *next = first + 1;
    *end = first->end;
    for (; next < last && next->number == first->number; next++) {
        if (next->start - *end > gap || Py_MAX(*end, next->end) - first->start > most) break;
        *end = Py_MAX(*end, next->end);
    }
    return next;
}

typedef struct {
    int64_t number;
    int descriptor;
} OpenFile;

static void close_file(OpenFile *file) {
    if (file->descriptor >= 0) close(file->descriptor);
}

static int file_for(OpenFile *file, const Request *request) {
    if (file->number != request->number) {
        close_file(file);
        *file = (OpenFile){request->number, open(request->path, O_RDONLY | O_CLOEXEC)};
    }
    return file->descriptor;
}

/* Has the system fetch all these records at once, in the background. */
static void advise_requests(Request *first, Request *last) {
#ifdef POSIX_FADV_WILLNEED
    OpenFile file = {-1, -1};
    while (first < last) {
        int64_t start = first->start - first->start % ADVICE_BYTES, end;
        Request *next = end_of_run(first, last, ADVICE_BYTES, RUN_BYTES, &end);
        end += (ADVICE_BYTES - end % ADVICE_BYTES) % ADVICE_BYTES;
        posix_fadvise(file_for(&file, first), start, end - start, POSIX_FADV_WILLNEED);
        first = next;
    }
    close_file(&file);
#endif
}

static int64_t nanoseconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

/* How often this thread has slept, as opposed to being pushed aside by another. */
static long sleeps(void) {
#ifdef RUSAGE_THREAD
    struct rusage usage;
    if (getrusage(RUSAGE_THREAD, &usage) == 0) return usage.ru_nvcsw;
#endif
    return 0;
}

/* Returns whether the page cache lacked a record. On any file system, such a read sleeps. */
static bool read_requests(Request *first, Request *last, uint8_t *scratch) {
    OpenFile file = {-1, -1};
    bool cold = false;
    long sleeps_before = sleeps();
    int64_t before = nanoseconds();
    while (first < last) {
        int64_t start = first->start, end;
        Request *next = end_of_run(first, last, MERGE_GAP, RUN_BYTES, &end);
        if (end - start > RUN_BYTES) {
            read_large(file_for(&file, first), first);
        } else {
            int64_t got = read_at(file_for(&file, first), scratch, end - start, start);
            for (; first < next; first++) serve(first, scratch, start, got);
        }
        first = next;
        int64_t after = nanoseconds(); /* The clock is far cheaper to ask. */
        if (!cold && after - before > SLOW_NANOSECONDS && (cold = sleeps() > sleeps_before))
            advise_requests(first, last);
        before = after;
    }
    close_file(&file);
    return cold;
}

static int compare_places(const void *left, const void *right) {
    const Request *a = left, *b = right;
    if (a->number != b->number) return a->number < b->number ? -1 : 1;
    return (a->start > b->start) - (a->start < b->start);
}

/* Puts the requests in file order, and returns their end. */
static Request *sort_requests(Request *requests, Py_ssize_t count) {
    Py_ssize_t sorted = 1;
    while (sorted < count && compare_places(requests + sorted - 1, requests + sorted) <= 0) sorted++;
    if (sorted < count) qsort(requests, count, sizeof(Request), compare_places);
    return requests + count;
}

/* Finding records, which needs no GIL either */

typedef struct {
    const char *path;
    char *entries; /* As its index stores them. */
    Py_ssize_t size;
} Table;

typedef struct {
    PyObject *owner; /* Keeps paths and tables alive, whatever another thread does to the list. */
    Table *tables;
    Py_ssize_t count;
    Py_buffer starts;
} Files;

/* A record that is not in the table keeps an empty span. */
static void look_up(Request *request, const Table *index, int64_t record) {
    if (record < 0 || record >= index->size / 8 - 1) return;
    uint64_t entry = load64((uint8_t *)index->entries + 8 * (record + 1));
    request->start = load64((uint8_t *)index->entries + 8 * record) >> TAG_BITS;
    request->end = entry >> TAG_BITS;
    request->tag = (uint16_t)entry;
    request->path = index->path;
}

static void look_up_in_files(Request *request, const Files *files, int64_t position) {
    const int64_t *first = files->starts.buf;
    Py_ssize_t low = 0, high = files->starts.shape[0];
    while (low < high) {
        Py_ssize_t middle = low + (high - low) / 2;
        if (first[middle] <= position) low = middle + 1;
        else high = middle;
    }
    request->number = low - 1;
    if (low > 0 && low <= files->count && first[low - 1] >= 0)
        look_up(request, files->tables + low - 1, position - first[low - 1]);
}

/* Before and after, with the GIL */

static bool view_files(Files *files, PyObject *list, PyObject *starts) {
    if (!(files->owner = PyList_AsTuple(list)) || !view_vector(starts, INT64S, 0, &files->starts))
        return false;
    files->count = PyTuple_Size(files->owner);
    if (!(files->tables = calloc(files->count + 1, sizeof(Table)))) return PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < files->count; i++) {
        PyObject *pair = PyTuple_GetItem(files->owner, i), *table;
        Table *index = files->tables + i;
        if (pair == Py_None) continue;
        if (!(table = PyTuple_GetItem(pair, 1)) ||
            !(index->path = PyBytes_AsString(PyTuple_GetItem(pair, 0))) ||
            PyBytes_AsStringAndSize(table, &index->entries, &index->size) < 0)
            return false;
    }
    return true;
}

static void release_files(Files *files) {
    Py_XDECREF(files->owner);
    PyBuffer_Release(&files->starts);
    free(files->tables);
}

/* Makes the bytes objects to fill. As a pass of its own, it lets the look-ups' cache misses overlap. */
static bool allocate(Request *first, Request *last, int64_t limit) {
    for (Request *request = first; request < last; request++) {
        int64_t length = request->end - request->start - FRAMING;
        if (length < 0 || length > limit || length > PY_SSIZE_T_MAX) continue;
        request->record = PyBytes_FromStringAndSize(NULL, length);
        if (!request->record) return false;
        request->payload = (uint8_t *)PyBytes_AsString(request->record);
    }
    return true;
}

/* Frees the requests, stores their records in `out` and lists the rows that failed. */
static PyObject *finish(Request *requests, Py_ssize_t count, Py_buffer *out) {
    PyObject *failed = PyErr_Occurred() ? NULL : PyList_New(0);
    for (Request *request = requests; requests && request < requests + count; request++) {
        if (request->done) {
            store_object(out, request->row, request->record);
            continue;
        }
        Py_XDECREF(request->record);
        if (!failed) continue;
        PyObject *row = PyLong_FromSsize_t(request->row);
        if (!row || PyList_Append(failed, row) < 0) Py_CLEAR(failed);
        Py_XDECREF(row);
    }
    free(requests);
    PyBuffer_Release(out);
    return failed;
}

/* Views `wanted` and `out`, and makes a blank request for each row. */
static Request *begin(PyObject *wanted, Py_buffer *wanted_view, PyObject *out, Py_buffer *out_view) {
    if (!view_vector(wanted, INT64S, 0, wanted_view)) return NULL;
    Py_ssize_t count = wanted_view->shape[0];
    if (!view_vector(out, OBJECTS, PyBUF_WRITABLE, out_view)) return NULL;
    if (out_view->shape[0] != count) {
        PyErr_SetString(PyExc_ValueError, "out must have one row for each record");
        return NULL;
    }
    Request *requests = calloc(count + 1, sizeof(Request));
    if (!requests) PyErr_NoMemory();
    for (Py_ssize_t row = 0; requests && row < count; row++) requests[row].row = row;
    return requests;
}

/* The module */

static PyObject *advise(PyObject *module, PyObject *args) {
    PyObject *tables, *starts, *positions;
    if (!PyArg_ParseTuple(args, "O!OO", &PyList_Type, &tables, &starts, &positions)) return NULL;
    Files files = {0};
    Py_buffer wanted = {0};
    if (view_files(&files, tables, starts) && view_vector(positions, INT64S, 0, &wanted)) {
        Py_BEGIN_ALLOW_THREADS
        Request *requests = calloc(wanted.shape[0] + 1, sizeof(Request)), *last = requests;
        for (Py_ssize_t row = 0; requests && row < wanted.shape[0]; row++) {
            *last = (Request){0};
            look_up_in_files(last, &files, ((int64_t *)wanted.buf)[row]);
            last += last->start < last->end;
        }
        if (requests) advise_requests(requests, sort_requests(requests, last - requests));
        free(requests);
        Py_END_ALLOW_THREADS
    }
    release_files(&files);
    PyBuffer_Release(&wanted);
    return PyErr_Occurred() ? NULL : Py_NewRef(Py_None);
}

/* Sets where each record ends when they are laid end to end. Returns the last end, or -1. */
static int64_t lay_out(Request *requests, const Files *files, const int64_t *positions, int64_t *ends,
                       Py_ssize_t count, int64_t limit) {
    int64_t total = 0;
    for (Py_ssize_t row = 0; row < count; row++) {
        look_up_in_files(requests + row, files, positions[row]);
        int64_t length = requests[row].end - requests[row].start - FRAMING;
        if (length < 0 || length > limit - total) return -1;
        ends[row] = total += length;
    }
    return total;
}

static bool fill(Request *requests, Py_ssize_t count, uint8_t *next, bool *cold) {
    uint8_t *scratch = malloc(RUN_BYTES);
    for (Request *request = requests; request < requests + count; request++) {
        request->payload = next;
        next += request->end - request->start - FRAMING;
    }
    if (scratch) *cold = read_requests(requests, sort_requests(requests, count), scratch);
    free(scratch);
    while (count && requests[count - 1].done) count--;
    return !count;
}

static PyObject *read_files(PyObject *module, PyObject *args) {
    PyObject *tables, *starts, *positions, *out, *data = NULL;
    Py_ssize_t limit;
    if (!PyArg_ParseTuple(args, "O!OOnO", &PyList_Type, &tables, &starts, &positions, &limit, &out))
        return NULL;
    Files files = {0};
    Py_buffer wanted = {0}, ends = {0};
    bool whole = false, cold = false;
    if (view_files(&files, tables, starts) && view_vector(positions, INT64S, 0, &wanted) &&
        view_vector(out, INT64S, PyBUF_WRITABLE, &ends)) {
        Py_ssize_t count = wanted.shape[0];
        Request *requests = NULL;
        int64_t total = -1;
        if (ends.shape[0] != count || limit < 0) {
            PyErr_SetString(PyExc_ValueError, "needs a limit, and one end for each record");
        } else {
            Py_BEGIN_ALLOW_THREADS
            if ((requests = calloc(count + 1, sizeof(Request))))
                total = lay_out(requests, &files, wanted.buf, ends.buf, count, limit);
            Py_END_ALLOW_THREADS
        }
        if (total >= 0 && (data = PyBytes_FromStringAndSize(NULL, total))) {
            uint8_t *bytes = (uint8_t *)PyBytes_AsString(data);
            Py_BEGIN_ALLOW_THREADS
            whole = fill(requests, count, bytes, &cold);
            Py_END_ALLOW_THREADS
        }
        free(requests);
    }
    release_files(&files);
    PyBuffer_Release(&wanted);
    PyBuffer_Release(&ends);
    PyObject *result = PyErr_Occurred() ? NULL
                                        : PyTuple_Pack(2, whole ? data : Py_None, cold ? Py_True : Py_False);
    Py_XDECREF(data);
    return result;
}

static PyObject *read_block(PyObject *module, PyObject *args) {
    PyObject *table, *records, *out;
    Py_buffer block, wanted = {0}, out_view = {0};
    long long base;
    if (!PyArg_ParseTuple(args, "y*LOOO", &block, &base, &table, &records, &out)) return NULL;
    Request *requests = NULL;
    if (base < 0) PyErr_SetString(PyExc_ValueError, "needs an offset");
    else requests = begin(records, &wanted, out, &out_view);
    Py_ssize_t count = requests ? wanted.shape[0] : 0;
    Table index = {0};
    bool ready = requests && PyBytes_AsStringAndSize(table, &index.entries, &index.size) == 0;
    for (Py_ssize_t row = 0; ready && row < count; row++)
        look_up(requests + row, &index, ((int64_t *)wanted.buf)[row]);
    if (ready && allocate(requests, requests + count, block.len)) {
        Py_BEGIN_ALLOW_THREADS
        for (Py_ssize_t row = 0; row < count; row++) serve(requests + row, block.buf, base, block.len);
        Py_END_ALLOW_THREADS
    }
    PyBuffer_Release(&block);
    PyBuffer_Release(&wanted);
    return finish(requests, count, &out_view);
}

static PyObject *scan(PyObject *module, PyObject *args) {
    Py_buffer block;
    unsigned long long base;
    if (!PyArg_ParseTuple(args, "y*K", &block, &base)) return NULL;
    uint8_t *entries = malloc(block.len / FRAMING * 8 + 1), *next = entries;
    if (entries) {
        Py_BEGIN_ALLOW_THREADS
        const uint8_t *bytes = block.buf;
        for (size_t offset = 0, size = block.len; size - offset >= FRAMING;) {
            uint64_t length = load64(bytes + offset);
            if (length > size - offset - FRAMING || !header_is_sound(bytes + offset)) break;
            offset += length + FRAMING;
            uint64_t entry = (base + offset) << TAG_BITS | (uint16_t)load32(bytes + offset - FOOTER);
            for (int i = 0; i < 8; i++) *next++ = (uint8_t)(entry >> 8 * i);
        }
        Py_END_ALLOW_THREADS
    }
    PyObject *found =
        entries ? PyBytes_FromStringAndSize((char *)entries, next - entries) : PyErr_NoMemory();
    free(entries);
    PyBuffer_Release(&block);
    return found;
}

static PyObject *masked_crc(PyObject *module, PyObject *args) {
    Py_buffer data;
    int portable = false;
    if (!PyArg_ParseTuple(args, "y*|p", &data, &portable)) return NULL;
    /* Handing the GIL over would take longer than a short checksum does. */
    PyThreadState *state = data.len > 16 << 10 ? PyEval_SaveThread() : NULL;
    uint32_t crc = (portable ? crc_portable : crc32c)(data.buf, data.len);
    if (state) PyEval_RestoreThread(state);
    PyBuffer_Release(&data);
    return PyLong_FromUnsignedLong(mask_crc(crc));
}

static PyMethodDef methods[] = {
    {"advise", advise, METH_VARARGS, NULL},
    {"masked_crc", masked_crc, METH_VARARGS, NULL},
    {"read_block", read_block, METH_VARARGS, NULL},
    {"read_files", read_files, METH_VARARGS, NULL},
    {"scan", scan, METH_VARARGS, NULL},
    {NULL, NULL, 0, NULL},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "_frames", .m_methods = methods};

PyMODINIT_FUNC PyInit__frames(void) {
    crc_init();
    return PyModule_Create(&definition);
}
