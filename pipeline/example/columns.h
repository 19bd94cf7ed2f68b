/* Gathering the features of Examples into columns. Nothing here needs the GIL. */

#include "wire.h"

/* A kind is the number of its list in a Feature. */
enum { BYTES = 1, FLOAT = 2, INT64 = 3 };
enum { SHORT_STRING = 48, RECENT_STRINGS = 256 };

/* Columns */

typedef struct {
    uint8_t *items, *destination;
    size_t count, capacity, itemsize, bytes_to_copy;
    bool exhausted;
} Vector;

static bool grow(Vector *vector, size_t more) {
    size_t capacity = Py_MAX(vector->count + more, 2 * vector->capacity);
    void *items = capacity > PY_SSIZE_T_MAX / vector->itemsize
                      ? NULL
                      : realloc(vector->items, capacity * vector->itemsize);
    vector->exhausted = !items;
    if (items) vector->items = items, vector->capacity = capacity;
    return items;
}

static inline bool reserve(Vector *vector, size_t more) {
    return more <= vector->capacity - vector->count || grow(vector, more);
}

#define APPEND(vector, type, item) (((type *)(vector)->items)[(vector)->count++] = (item))
#define PUSH(vector, type, item) (reserve(vector, 1) && (APPEND(vector, type, item), true))

typedef struct {
    Span text;
    Py_ssize_t same_as; /* An earlier, equal string, whose object this one can share; or -1. */
    char *destination;
} String;

typedef struct {
    Span key;
    int kind;
    Py_ssize_t size;         /* Values in each row, or -1 for any number. */
    const uint8_t *fallback; /* The `size` values of a row that lacks the key. */
    Vector fallback_strings;
    Span entry; /* The last one with this key in the current row. */
    Vector values, counts, steps;
} Column;

static inline bool read_list(Span list, int kind, Vector *values) {
    for (Field field = {0}; list.at < list.end;) {
        if (!read_field(&list, &field)) return false;
        Span packed = field.content;
        if (kind == BYTES && field.tag == TAG(1, DELIMITED)) {
            if (values && !PUSH(values, String, ((String){packed, -1}))) return false;
        } else if (kind == FLOAT && (field.tag == TAG(1, DELIMITED) || field.tag == TAG(1, FIXED32))) {
            if (span_size(packed) % 4 || (values && !reserve(values, span_size(packed) / 4)))
                return false;
            for (; values && packed.at < packed.end; packed.at += 4)
                APPEND(values, uint32_t, load32(packed.at));
        } else if (kind == INT64 && field.tag == TAG(1, DELIMITED)) {
            for (uint64_t number; packed.at < packed.end;)
                if (!read_varint(&packed, 10, &number) || (values && !PUSH(values, uint64_t, number)))
                    return false;
        } else if (kind == INT64 && field.tag == TAG(1, VARINT)) {
            if (values && !PUSH(values, uint64_t, field.number)) return false;
        }
    }
    return true;
}

/* Adds a Feature's values to those from `first` on. As in protobuf, lists of one kind merge and
   a list of another kind replaces them. `kind` is that of the latest list. */
static inline bool read_feature(Span feature, Column *column, size_t first, int *kind) {
    for (Field field = {0}; feature.at < feature.end;) {
        if (!read_field(&feature, &field)) return false;
        if ((field.tag & 7) != DELIMITED || field.tag >> 3 > INT64) continue;
        *kind = field.tag >> 3;
        if (*kind != column->kind) column->values.count = first;
        if (!read_list(field.content, *kind, *kind == column->kind ? &column->values : NULL))
            return false;
    }
    return true;
}

static inline bool finish_feature(Column *column, size_t first, int kind) {
    Vector *values = &column->values;
    int64_t count = values->count - first;
    if (kind && kind != column->kind) return false;
    if (column->size < 0) return PUSH(&column->counts, int64_t, kind ? count : -1);
    if (kind) return count == column->size;
    if (!column->fallback || !reserve(values, column->size + 1)) return false;
    memcpy(values->items + first * values->itemsize, column->fallback, column->size * values->itemsize);
    values->count += column->size;
    return true;
}

static inline bool read_row(Column *column) {
    size_t first = column->values.count;
    int kind = 0;
    Span entry = column->entry, list = entry;
    if (entry.at && enter_sole_field(&list, 2) && enter_sole_field(&list, column->kind))
        return read_list(list, column->kind, &column->values) &&
               finish_feature(column, first, column->kind);
    for (Field field = {0}; entry.at != entry.end;) {
        if (!read_field(&entry, &field)) return false;
        if (field.tag == TAG(2, DELIMITED) && !read_feature(field.content, column, first, &kind))
            return false;
    }
    return finish_feature(column, first, kind);
}

static bool read_steps(Column *column) {
    int64_t steps = column->entry.at ? 0 : -1;
    Span entry = column->entry;
    for (Field list = {0}, step = {0}; entry.at != entry.end;) {
        if (!read_field(&entry, &list)) return false;
        while (list.tag == TAG(2, DELIMITED) && list.content.at < list.content.end) {
            if (!read_field(&list.content, &step)) return false;
            if (step.tag != TAG(1, DELIMITED)) continue;
            size_t first = column->values.count;
            int kind = 0;
            if (!read_feature(step.content, column, first, &kind) ||
                !finish_feature(column, first, kind))
                return false;
            steps++;
        }
    }
    return PUSH(&column->steps, int64_t, steps);
}

/* Examples */

typedef struct {
    Column *columns, **slots; /* The slots are a hash table by key. */
    size_t count, slot_mask;
    bool sequences;
} Parser;

static inline size_t hash(Span text) {
    size_t size = span_size(text);
    uint64_t mixed = size;
    if (size >= 8) mixed += load64(text.at) * 31 + load64(text.end - 8);
    else while (text.at < text.end) mixed = mixed << 8 | *text.at++;
    return (mixed ^ mixed >> 32) * 0x9E3779B97F4A7C15u >> 40;
}

static inline bool equal(Span a, Span b) {
    size_t size = span_size(a);
    if (size != span_size(b)) return false;
    if (size < 8 || size > 32) return memcmp(a.at, b.at, size) == 0;
    uint64_t difference = 0; /* Keys come in any order, so branching on their size is slow. */
    for (size_t at = 0; at < 32; at += 8)
        difference |= load64(a.at + Py_MIN(at, size - 8)) ^ load64(b.at + Py_MIN(at, size - 8));
    return !difference;
}

static inline Column **slot_for(const Parser *parser, Span key) {
    size_t slot = hash(key) & parser->slot_mask;
    while (parser->slots[slot] && !equal(parser->slots[slot]->key, key))
        slot = (slot + 1) & parser->slot_mask;
    return parser->slots + slot;
}

/* Nearly every entry is its key and then its value. Such an entry is cut down to the value. */
static inline bool read_key(Span *entry, Span *key) {
    Field field = {0};
    Span rest = *entry;
    if (read_field(&rest, &field) && field.tag == TAG(1, DELIMITED)) {
        Span value = rest;
        if (enter_sole_field(&value, 2)) return *key = field.content, *entry = rest, true;
    }
    *key = (Span){entry->at, entry->at};
    for (rest = *entry; rest.at < rest.end;) {
        if (!read_field(&rest, &field)) return false;
        if (field.tag == TAG(1, DELIMITED)) *key = field.content;
    }
    return true;
}

static inline bool find_entries(const Parser *parser, Span map) {
    for (Field entry = {0}; map.at < map.end;) {
        Span key;
        if (!read_field(&map, &entry)) return false;
        if (entry.tag != TAG(1, DELIMITED)) continue;
        if (!read_key(&entry.content, &key)) return false;
        Column *column = *slot_for(parser, key);
        if (column) column->entry = entry.content;
    }
    return true;
}

static bool read_example(const Parser *parser, Span example) {
    for (Field field = {0}; example.at < example.end;) {
        if (!read_field(&example, &field)) return false;
        if (field.tag == TAG(parser->sequences ? 2 : 1, DELIMITED) &&
            !find_entries(parser, field.content))
            return false;
    }
    for (Column *column = parser->columns; column < parser->columns + parser->count; column++) {
        if (!(parser->sequences ? read_steps(column) : read_row(column))) return false;
        column->entry = (Span){NULL, NULL};
    }
    return true;
}

/* Labels and categories repeat. Finding that out here saves making objects under the GIL. */
static void find_repeats(Vector *values) {
    String *strings = (String *)values->items, *recent[RECENT_STRINGS] = {0};
    for (size_t i = 0; values->count > 1 && i < values->count; i++) {
        if (span_size(strings[i].text) > SHORT_STRING) continue;
        String **seen = recent + hash(strings[i].text) % RECENT_STRINGS;
        if (*seen && equal((*seen)->text, strings[i].text)) strings[i].same_as = *seen - strings;
        else *seen = strings + i;
    }
}
