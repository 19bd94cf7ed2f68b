/* Bilinear and nearest resizing with TensorFlow's arithmetic, from images of any strides.
 *
 * Each output row gathers the source pixels that it needs into dense rows, which the compiler can
 * then blend with vector instructions. resize_twin.py is the plain twin. */
#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <math.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#if defined(__GNUC__) && defined(__x86_64__)
#include <immintrin.h>
#define MAY_HAVE_AVX2
#define INLINE static inline __attribute__((always_inline))
#else
#define INLINE static inline
#endif

enum { HALF_PIXEL, LEGACY, ALIGN_CORNERS };

typedef struct {
    int nearest, rule;
    Py_ssize_t height, width, channels; /* Of the output. */
    /* Scratch rows, each with room for width * channels items. */
    Py_ssize_t *left, *right;
    float *weights, *corners[4];
} Job;

/* An output coordinate lies `weight` of the way from source pixel `low` to `high`. */
typedef struct {
    Py_ssize_t low, high;
    float weight;
} Sample;

INLINE Py_ssize_t clamp(float index, Py_ssize_t size) {
    const Py_ssize_t whole = index > 0 ? (Py_ssize_t)index : 0;
    return whole < size ? whole : size - 1;
}

INLINE Sample locate(const Job *job, Py_ssize_t index, Py_ssize_t from, Py_ssize_t to) {
    const int aligned = job->rule == ALIGN_CORNERS && to > 1;
    const float scale = (float)(from - aligned) / (float)(to - aligned);
    const float shift = job->rule == HALF_PIXEL ? 0.5f : 0.0f;
    const float center = ((float)index + shift) * scale;
    if (job->nearest) {
        const Py_ssize_t pixel = clamp(aligned ? roundf(center) : center, from);
        return (Sample){pixel, pixel, 0};
    }
    const float at = center - shift;
    return (Sample){clamp(at, from), clamp(ceilf(at), from), at - floorf(at)};
}

INLINE void gather_sized(char *out, const char *row, const Py_ssize_t *offsets, Py_ssize_t count,
                         size_t size) {
    for (Py_ssize_t i = 0; i < count; i++) memcpy(out + i * size, row + offsets[i], size);
}

/* Three values take two moves, and four take one. This counts the first pixels for which that is
   safe: the next overwrites the spare value, and one further right shows that the source goes on. */
INLINE Py_ssize_t count_wide(const Py_ssize_t *offsets, Py_ssize_t count) {
    Py_ssize_t wide = count - 1;
    while (wide > 0 && offsets[wide - 1] + 3 > offsets[count - 1]) wide--;
    return wide;
}

INLINE void gather_triples(char *out, const char *row, const Py_ssize_t *offsets, Py_ssize_t count) {
    const Py_ssize_t wide = count_wide(offsets, count);
    for (Py_ssize_t i = 0; i < wide; i++) memcpy(out + i * 3, row + offsets[i], 4);
    gather_sized(out + wide * 3, row, offsets + wide, count - wide, 3);
}

static void gather(void *out, const char *row, const Py_ssize_t *offsets, Py_ssize_t count,
                   size_t size) {
    switch (size) { /* A constant size turns memcpy into moves. */
    case 1: gather_sized(out, row, offsets, count, 1); break;
    case 3: gather_triples(out, row, offsets, count); break;
    case 4: gather_sized(out, row, offsets, count, 4); break;
    case 12: gather_sized(out, row, offsets, count, 12); break;
    default: gather_sized(out, row, offsets, count, size);
    }
}

/* Shrinking skips rows, which the processor does not foresee. */
INLINE void prefetch_row(const Py_buffer *image, Py_ssize_t row) {
#ifdef __GNUC__
    const char *start = (const char *)image->buf + row * image->strides[0];
    const Py_ssize_t size = Py_MIN(image->shape[1] * image->strides[1], 4096);
    for (Py_ssize_t at = 0; at < size; at += 64) __builtin_prefetch(start + at);
#endif
}

INLINE float lerp(float from, float to, float weight) { return from + (to - from) * weight; }

#define BLEND(type)                                                                           \
    do {                                                                                      \
        const type *a = (type *)job->corners[0], *b = (type *)job->corners[1];                \
        const type *c = (type *)job->corners[2], *d = (type *)job->corners[3];                \
        for (Py_ssize_t i = 0; i < items; i++)                                                \
            values[i] = lerp(lerp(a[i], b[i], across[i]), lerp(c[i], d[i], across[i]), down); \
    } while (0)

/* Blends a whole row of 8-bit RGB pixels straight from the source, with no gathering. */
typedef void RgbBlender(const Job *job, const char *top, const char *bottom, float down, float *out);

#ifdef MAY_HAVE_AVX2
#define AVX2 __attribute__((target("avx2")))

AVX2 INLINE __m128 load_pixel(const char *pixel, size_t size) {
    int32_t bytes = 0;
    memcpy(&bytes, pixel, size);
    return _mm_cvtepi32_ps(_mm_cvtepu8_epi32(_mm_cvtsi32_si128(bytes)));
}

AVX2 INLINE void blend_pixel(const Job *job, const char *top, const char *bottom, float down,
                             float *out, Py_ssize_t x, size_t size) {
    const float across = job->weights[3 * x];
    const __m128 a = load_pixel(top + job->left[x], size), b = load_pixel(top + job->right[x], size);
    const __m128 c = load_pixel(bottom + job->left[x], size), d = load_pixel(bottom + job->right[x], size);
    const __m128 upper = a + (b - a) * across, lower = c + (d - c) * across;
    const __m128 pixel = upper + (lower - upper) * down;
    memcpy(out + 3 * x, &pixel, size * sizeof(float));
}

AVX2 static void blend_rgb(const Job *job, const char *top, const char *bottom, float down, float *out) {
    const Job own = *job; /* A copy that the stores cannot alias. */
    const Py_ssize_t wide = count_wide(own.right, own.width);
    for (Py_ssize_t x = 0; x < wide; x++) blend_pixel(&own, top, bottom, down, out, x, 4);
    for (Py_ssize_t x = wide; x < own.width; x++) blend_pixel(&own, top, bottom, down, out, x, 3);
}
#endif

INLINE void resize_image(const Job *job, const Py_buffer *image, char *out, RgbBlender *blend_rgb) {
    const Py_ssize_t *strides = image->strides, items = job->width * job->channels;
    /* Whole pixels are copied where their channels lie side by side, and single values if not. */
    const Py_ssize_t pieces = strides[2] == image->itemsize ? 1 : job->channels;
    const Py_ssize_t count = job->width * pieces, size = image->itemsize * job->channels / pieces;
    float *across = job->weights;
    for (Py_ssize_t x = 0; x < job->width; x++) {
        const Sample column = locate(job, x, image->shape[1], job->width);
        for (Py_ssize_t c = 0; c < job->channels; c++) across[x * job->channels + c] = column.weight;
        for (Py_ssize_t c = 0; c < pieces; c++) {
            job->left[x * pieces + c] = column.low * strides[1] + c * strides[2];
            job->right[x * pieces + c] = column.high * strides[1] + c * strides[2];
        }
    }
    for (Py_ssize_t y = 0; y < job->height; y++) {
        const Sample row = locate(job, y, image->shape[0], job->height);
        const char *top = (const char *)image->buf + row.low * strides[0];
        const char *bottom = (const char *)image->buf + row.high * strides[0];
        const Sample later = locate(job, y + 2, image->shape[0], job->height);
        prefetch_row(image, later.low);
        if (later.high != later.low) prefetch_row(image, later.high);
        if (job->nearest) {
            gather(out + y * count * size, top, job->left, count, size);
            continue;
        }
        float *values = (float *)out + y * items;
        const float down = row.weight;
        if (blend_rgb && size == 3 && strides[1] > 0) {
            blend_rgb(job, top, bottom, down, values);
            continue;
        }
        for (int k = 0; k < 4; k++)
            gather(job->corners[k], k < 2 ? top : bottom, k % 2 ? job->right : job->left, count, size);
        if (image->itemsize == 1) BLEND(uint8_t);
        else BLEND(float);
    }
}

#ifdef MAY_HAVE_AVX2
AVX2 static void resize_with_avx2(const Job *job, const Py_buffer *image, char *out) {
    resize_image(job, image, out, blend_rgb);
}
#endif

/* Returns 0 if there is no memory for the scratch rows. */
static int resize_images(Job *job, const Py_buffer *images, const Py_buffer *out) {
    const Py_ssize_t items = job->width * job->channels;
    job->left = calloc(items, 2 * sizeof(Py_ssize_t) + 5 * sizeof(float));
    if (!job->left) return 0;
    job->right = job->left + items;
    job->weights = (float *)(job->right + items);
    for (int k = 0; k < 4; k++) job->corners[k] = job->weights + (k + 1) * items;
    for (Py_ssize_t i = 0; i < out->shape[0]; i++) {
        char *target = (char *)out->buf + i * job->height * items * out->itemsize;
#ifdef MAY_HAVE_AVX2
        if (__builtin_cpu_supports("avx2")) resize_with_avx2(job, images + i, target);
        else
#endif
            resize_image(job, images + i, target, NULL);
    }
    free(job->left);
    return 1;
}

static int refuse(const char *message) {
    PyErr_SetString(PyExc_ValueError, message);
    return 0;
}

/* Takes the buffer of images[index], or returns 0 with an exception and nothing taken. */
static int take_image(PyObject *images, Py_ssize_t index, const Py_buffer *out, int nearest,
                      Py_buffer *image) {
    PyObject *array = PySequence_GetItem(images, index);
    const int taken = array && PyObject_GetBuffer(array, image, PyBUF_STRIDES) == 0;
    Py_XDECREF(array);
    if (!taken) return 0;
    const int readable = image->itemsize == out->itemsize || (!nearest && image->itemsize == 1);
    if (readable && image->ndim == 3 && image->len > 0 && image->shape[2] == out->shape[3]) return 1;
    PyBuffer_Release(image);
    return refuse("each image must be non-empty, of rank 3, and agree with out");
}

static int resize_into(PyObject *arrays, const Py_buffer *out, int nearest, int rule) {
    if (out->ndim != 4 || (!nearest && (out->itemsize != 4 || (uintptr_t)out->buf % 4)))
        return refuse("out must be of rank 4, and float32 for bilinear resizing");
    if (out->len == 0) return 1;
    Job job = {nearest, rule, out->shape[1], out->shape[2], out->shape[3]};
    Py_buffer *images = PyMem_Calloc(out->shape[0], sizeof(Py_buffer));
    Py_ssize_t taken = 0;
    while (images && taken < out->shape[0] && take_image(arrays, taken, out, nearest, images + taken))
        taken++;
    int done = 0;
    if (taken == out->shape[0]) {
        Py_BEGIN_ALLOW_THREADS
        done = resize_images(&job, images, out);
        Py_END_ALLOW_THREADS
    }
    if (!done && !PyErr_Occurred()) PyErr_NoMemory();
    while (taken--) PyBuffer_Release(images + taken);
    PyMem_Free(images);
    return done;
}

static PyObject *resize(PyObject *module, PyObject *args) {
    PyObject *images, *array;
    int nearest, rule;
    Py_buffer out;
    if (!PyArg_ParseTuple(args, "OOpi", &images, &array, &nearest, &rule)) return NULL;
    if (PyObject_GetBuffer(array, &out, PyBUF_C_CONTIGUOUS | PyBUF_WRITABLE) < 0) return NULL;
    const int done = resize_into(images, &out, nearest, rule);
    PyBuffer_Release(&out);
    return done ? Py_NewRef(Py_None) : NULL;
}

static PyMethodDef methods[] = {
    {"resize", resize, METH_VARARGS, "resize(images, out, nearest, rule)"},
    {NULL},
};

static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_resize", NULL, 0, methods};

PyMODINIT_FUNC PyInit__resize(void) { return PyModuleDef_Init(&definition); }
