/* Reading protobuf's wire format. Every function fails rather than pass the end of its span. */

#include "../tfrecord/buffers.h"

enum { VARINT = 0, FIXED64 = 1, DELIMITED = 2, START_GROUP = 3, END_GROUP = 4, FIXED32 = 5 };
enum { MAX_DEPTH = 64 };

#define TAG(number, wire_type) ((uint32_t)(number) << 3 | (wire_type))

typedef struct {
    const uint8_t *at, *end;
} Span;

typedef struct {
    uint32_t tag;
    uint64_t number; /* Of a varint field. */
    Span content;    /* Of any other. */
} Field;

static inline size_t span_size(Span span) { return span.end - span.at; }

static inline bool read_varint(Span *span, int most_bytes, uint64_t *number) {
    if (span->at < span->end && *span->at < 0x80) {
        *number = *span->at++;
        return true;
    }
    *number = 0;
    for (int i = 0; i < most_bytes && span->at < span->end; i++) {
        uint8_t byte = *span->at++;
        *number |= (uint64_t)(byte & 0x7F) << 7 * i;
        if (byte < 0x80) return true;
    }
    return false;
}

static inline bool read_content(Span *span, uint64_t size, Span *content) {
    if (size > span_size(*span)) return false;
    *content = (Span){span->at, span->at + size};
    span->at += size;
    return true;
}

static bool read_any_field(Span *span, Field *field, int depth) {
    uint64_t tag, size;
    if (!read_varint(span, 5, &tag) || tag > UINT32_MAX || tag >> 3 == 0) return false;
    field->tag = (uint32_t)tag;
    switch (tag & 7) {
    case VARINT: return read_varint(span, 10, &field->number);
    case FIXED64: return read_content(span, 8, &field->content);
    case FIXED32: return read_content(span, 4, &field->content);
    case DELIMITED: return read_varint(span, 5, &size) && read_content(span, size, &field->content);
    case END_GROUP: return depth > 0;
    case START_GROUP:
        for (Field inner; depth < MAX_DEPTH && read_any_field(span, &inner, depth + 1);)
            if ((inner.tag & 7) == END_GROUP) return inner.tag >> 3 == tag >> 3;
    }
    return false;
}

/* Nearly every field is delimited, with a tag and a size of one byte each. */
static inline bool read_field(Span *span, Field *field) {
    const uint8_t *at = span->at;
    if (span_size(*span) >= 2 && (at[0] & 0x87) == DELIMITED && at[0] > 7 && at[1] < 0x80) {
        field->tag = at[0];
        span->at += 2;
        return read_content(span, at[1], &field->content);
    }
    Span rest = *span; /* Copies, so that the caller's stay in registers. */
    Field other = {0};
    bool sound = read_any_field(&rest, &other, 0);
    *span = rest;
    *field = other;
    return sound;
}

/* Steps into a span that is one short, delimited field with this number, and nothing else. */
static inline bool enter_sole_field(Span *span, int number) {
    size_t size = span_size(*span) - 2;
    if (size >= 0x80 || span->at[0] != TAG(number, DELIMITED) || span->at[1] != size) return false;
    span->at += 2;
    return true;
}
