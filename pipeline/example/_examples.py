# cython: boundscheck=True, wraparound=False, initializedcheck=False, infer_types=True
# cython: freethreading_compatible=True, auto_pickle=False, show_performance_hints=False
# distutils: include_dirs = engine/image
# mypy: ignore-errors
"""Protobuf's wire format, as Examples use it: parsing them into columns, without the GIL.

A function that can raise has an `exceptval`, or each call would take the GIL to ask whether it did.
"""

import cython
import numpy as np
from cython.cimports._machine import prefetch
from cython.cimports.cpython.buffer import PyBUF_WRITABLE, PyBuffer_Release, PyObject_GetBuffer
from cython.cimports.cpython.bytes import PyBytes_AsString, PyBytes_FromStringAndSize
from cython.cimports.libc.stdint import int64_t, uint8_t, uint32_t, uint64_t
from cython.cimports.libc.stdlib import calloc, free, realloc
from cython.cimports.libc.string import memcmp, memcpy, memset

Size = cython.typedef(cython.Py_ssize_t)
Numbers = cython.typedef(cython.const[int64_t][::1])

# The low three bits of a tag.
VARINT = cython.declare(cython.const[cython.int], 0)
FIXED64 = cython.declare(cython.const[cython.int], 1)
DELIMITED = cython.declare(cython.const[cython.int], 2)
START_GROUP = cython.declare(cython.const[cython.int], 3)
END_GROUP = cython.declare(cython.const[cython.int], 4)
FIXED32 = cython.declare(cython.const[cython.int], 5)

# A kind is the number of its list in a Feature.
BYTES = cython.declare(cython.const[cython.int], 1)
FLOAT = cython.declare(cython.const[cython.int], 2)
INT64 = cython.declare(cython.const[cython.int], 3)
KINDS = {"bytes": BYTES, "float": FLOAT, "int64": INT64}
DTYPES = {BYTES: np.dtype(object), FLOAT: np.dtype("<f4"), INT64: np.dtype(np.int64)}

MAX_DEPTH = cython.declare(cython.const[cython.int], 64)
LONGEST_VARINT = cython.declare(cython.const[cython.int], 10)
SHORT_STRING = cython.declare(cython.const[cython.int], 48)
LONG_COPY = cython.declare(cython.const[cython.int], 16 << 10)  # Worth handing the GIL over.


class MalformedError(Exception):
    """The record in `row` is no message."""

    row: int


class UnfitError(Exception):
    """The record in `row` has `count` values of a `kind`, or 0 for none, against a `request`."""

    row: int

    def __init__(self, request: int, kind: int, count: int) -> None:
        self.request, self.kind, self.count = request, kind, count


# Writing


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _tag(number: uint32_t, wire_type: cython.int) -> uint32_t:
    return number << 3 | wire_type


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _write_varint(at: cython.p_char, number: uint64_t) -> cython.p_char:
    while number >= 0x80:
        at[0] = number & 0x7F | 0x80
        at, number = at + 1, number >> 7
    at[0] = number
    return at + 1


def field_head(number: uint32_t, size: uint64_t) -> bytes:
    """What stands before `size` bytes of content in a message."""
    head = cython.declare(cython.char[16])
    return head[: _write_varint(_write_varint(head, _tag(number, DELIMITED)), size) - head]


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def _write_varints(start: cython.p_char, numbers: Numbers) -> Size:
    end = start
    for i in range(len(numbers)):
        end = _write_varint(end, numbers[i])
    return end - start


def pack_varints(numbers: Numbers) -> bytes:
    """The content of a packed int64 field."""
    room = PyBytes_FromStringAndSize(cython.NULL, LONGEST_VARINT * len(numbers))
    start = PyBytes_AsString(room)
    if len(numbers) <= LONG_COPY:
        return start[: _write_varints(start, numbers)]
    with cython.nogil:
        size = _write_varints(start, numbers)
    return start[:size]


# Strings

Text = cython.struct(start=cython.p_const_char, size=Size)
String = cython.struct(text=Text, same_as=Size)  # An earlier one whose object it shares, or -1.


@cython.cfunc
def _text_of(content) -> Text:
    return Text(PyBytes_AsString(content), len(content))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _word(text: Text, at: Size) -> uint64_t:
    word: uint64_t = 0
    memcpy(cython.address(word), text.start + at, 8)
    return word


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _hash(text: Text) -> cython.size_t:
    mixed: uint64_t = text.size
    if text.size >= 8:
        mixed += _word(text, 0) * 31 + _word(text, text.size - 8)
    else:
        for at in range(text.size):
            mixed = mixed << 8 | text.start[at] & 0xFF
    spread: uint64_t = 0x9E3779B97F4A7C15
    return (mixed ^ mixed >> 32) * spread >> 40


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _equal(a: Text, b: Text) -> cython.bint:
    if a.size != b.size:
        return False
    if not 8 <= a.size <= 32:
        return memcmp(a.start, b.start, a.size) == 0
    difference: uint64_t = 0  # Keys come in any order, so branching on their size is slow.
    last: cython.size_t = a.size - 8
    step: cython.size_t
    for step in range(4):
        at = last * step // 3
        difference |= _word(a, at) ^ _word(b, at)
    return difference == 0


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _find_repeats(strings: cython.pointer[String], count: Size) -> cython.void:
    """Labels and categories repeat. Finding that out here saves making objects under the GIL."""
    recent = cython.declare(cython.pointer[String][256])
    memset(recent, 0, cython.sizeof(recent))
    for i in range(count):
        if strings[i].text.size <= SHORT_STRING:
            slot = _hash(strings[i].text) & 255
            if recent[slot] and _equal(recent[slot].text, strings[i].text):
                strings[i].same_as = recent[slot] - strings
            else:
                recent[slot] = strings + i


# Vectors

Vector = cython.struct(items=cython.p_char, itemsize=Size, count=Size, capacity=Size)


@cython.cfunc
@cython.nogil
@cython.exceptval(-1, check=False)
def _grow(vector: cython.pointer[Vector], more: Size) -> cython.int:
    capacity = max(vector.count + more, 2 * vector.capacity) + 1
    items = realloc(vector.items, capacity * vector.itemsize)
    if not items:
        raise MemoryError
    vector.items, vector.capacity = cython.cast(cython.p_char, items), capacity
    return 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(-1, check=False)
def _extend(
    vector: cython.pointer[Vector], items: cython.p_const_void, count: Size, itemsize: Size
) -> cython.int:
    if count >= vector.capacity - vector.count:
        _grow(vector, count)
    memcpy(vector.items + vector.count * itemsize, items, count * itemsize)
    vector.count += count
    return 0


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(-1, check=False)
def _add_number(vector: cython.pointer[Vector], number: int64_t) -> cython.int:
    return _extend(vector, cython.address(number), 1, cython.sizeof(number))


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(-1, check=False)
def _add_string(vector: cython.pointer[Vector], text: Text) -> cython.int:
    string = String(text, -1)
    return _extend(vector, cython.address(string), 1, cython.sizeof(string))


# Reading fields

Span = cython.struct(at=cython.size_t, end=cython.size_t)
Field = cython.struct(tag=uint32_t, number=uint64_t, content=Span)  # A varint has no content.


@cython.cclass
class _Wire:
    """Reads from the front of spans of `data`, and moves them on. None is read past its end."""

    data: cython.const[uint8_t][::1]

    @cython.final
    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def varint(
        self, span: cython.pointer[Span], longest: cython.size_t, number: cython.pointer[uint64_t]
    ) -> cython.int:
        found: uint64_t = 0
        for i in range(min(longest, span.end - span.at)):
            byte: uint64_t = self.data[span.at + i]
            found |= (byte & 0x7F) << 7 * i
            if byte < 0x80:
                span.at += i + 1
                number[0] = found
                return 0
        raise MalformedError

    @cython.final
    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def content(
        self, span: cython.pointer[Span], size: uint64_t, field: cython.pointer[Field]
    ) -> cython.int:
        if size > span.end - span.at:
            raise MalformedError
        field.content = Span(span.at, span.at + size)
        span.at += size
        return 0

    @cython.final
    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def any_field(
        self, span: cython.pointer[Span], field: cython.pointer[Field], depth: cython.int
    ) -> cython.int:
        tag: uint64_t = 0
        self.varint(span, 5, cython.address(tag))
        if tag >> 32 or not tag >> 3:
            raise MalformedError
        field.tag, wire_type = tag, tag & 7
        if wire_type == VARINT:
            return self.varint(span, LONGEST_VARINT, cython.address(field.number))
        if wire_type == DELIMITED:
            self.varint(span, 5, cython.address(field.number))
            return self.content(span, field.number, field)
        if wire_type in (FIXED32, FIXED64):
            return self.content(span, 4 if wire_type == FIXED32 else 8, field)
        if wire_type == END_GROUP and depth > 0:
            return 0
        if wire_type == START_GROUP and depth < MAX_DEPTH:
            inner = Field(0, 0, Span(0, 0))
            while inner.tag & 7 != END_GROUP:
                self.any_field(span, cython.address(inner), depth + 1)
            if inner.tag >> 3 == tag >> 3:
                return 0
        raise MalformedError

    @cython.final
    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def field(self, span: cython.pointer[Span], field: cython.pointer[Field]) -> cython.bint:
        """Reads the next field, if there is one."""
        if span.at == span.end:
            return False
        # Nearly every field is delimited, with a tag and a size of one byte each.
        if span.end - span.at >= 2:
            tag, size = self.data[span.at], self.data[span.at + 1]
            end: cython.size_t = span.at + 2 + size
            if tag & 0x87 == DELIMITED and tag > 7 and size < 0x80 and end <= span.end:
                field.tag, field.content, span.at = tag, Span(span.at + 2, end), end
                return True
        rest, other = span[0], field[0]  # Copies, so that the caller's stay in registers.
        self.any_field(cython.address(rest), cython.address(other), 0)
        span[0], field[0] = rest, other
        return True

    @cython.final
    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def enter(self, span: cython.pointer[Span], number: cython.int) -> cython.bint:
        """Steps into a span if it is one short, delimited field with this number, and no more."""
        size: cython.size_t = span.end - span.at - 2  # Too short a span wraps round.
        if size >= 0x80 or self.data[span.at] != _tag(number, DELIMITED):
            return False
        if self.data[span.at + 1] != size:
            return False
        span.at += 2
        return True

    @cython.final
    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def text(self, span: Span, text: cython.pointer[Text]) -> cython.int:
        """Indexing both ends checks the bounds of all that lies between."""
        text.start, text.size = b"", span.end - span.at
        if text.size:
            _last = self.data[span.end - 1]
            text.start = cython.cast(cython.p_const_char, cython.address(self.data[span.at]))
        return 0


# Gathering columns

Column = cython.struct(
    key=Text,
    kind=cython.int,
    size=Size,  # Values in each row, or -1 for any number.
    fallback=Vector,  # The values of a row that lacks the key. It has no items if none may.
    entry=Span,  # The last one with this key in the current row. It ends at 0 if there is none.
    values=Vector,
    counts=Vector,
    steps=Vector,
)
Copy = cython.struct(destination=cython.p_void, source=Text)


@cython.final
@cython.cclass
class _Parser(_Wire):
    """An Example is a map of entries, each a key (field 1) and a Feature or FeatureList (2)."""

    sequences: cython.bint
    row: Size
    columns: cython.pointer[Column]
    count: Size
    slots: cython.pointer[cython.pointer[Column]]  # A hash table by key.
    slot_mask: cython.size_t
    copies: Vector  # What is left to fill in of the arrays and the long strings.

    def __cinit__(self, data, requests: tuple, sequences: cython.bint):
        self.data, self.sequences = data, sequences
        self.copies.itemsize = cython.sizeof(Copy)
        self.slot_mask = 7
        while self.slot_mask < 16 * cython.cast(cython.size_t, len(requests)):
            self.slot_mask = 2 * self.slot_mask + 1
        slots = calloc(self.slot_mask + 1, cython.sizeof(cython.p_void))
        self.slots = cython.cast(cython.pointer[cython.pointer[Column]], slots)
        columns = calloc(len(requests) + 1, cython.sizeof(Column))
        self.columns = cython.cast(cython.pointer[Column], columns)
        if not slots or not columns:
            raise MemoryError
        for request in requests:
            self.add_column(request)

    def __dealloc__(self):
        for column in self.columns[: self.count]:
            free(column.fallback.items)
            free(column.values.items)
            free(column.counts.items)
            free(column.steps.items)
        free(self.columns)
        free(self.slots)
        free(self.copies.items)

    @cython.cfunc
    def add_column(self, request: tuple) -> cython.void:
        column = self.columns + self.count
        self.count += 1
        key, column.kind, column.size, default = request
        column.key = _text_of(key)
        slot = self.slot_for(column.key)
        if slot[0] or not BYTES <= column.kind <= INT64:
            raise ValueError("needs a known kind, and each key only once")
        slot[0] = column
        itemsize = cython.sizeof(String) if column.kind == BYTES else DTYPES[column.kind].itemsize
        column.values.itemsize = column.fallback.itemsize = itemsize
        column.counts.itemsize = column.steps.itemsize = cython.sizeof(int64_t)
        if default is None:
            return
        fallback = cython.address(column.fallback)
        _grow(fallback, 0)
        if column.kind == BYTES:
            for string in cython.cast(tuple, default, typecheck=True):
                _add_string(fallback, _text_of(string))
        else:
            numbers = _text_of(default)
            _extend(fallback, numbers.start, numbers.size // fallback.itemsize, fallback.itemsize)
        if fallback.count != column.size:
            raise ValueError("a default must have `size` values")

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(check=False)
    def slot_for(self, key: Text) -> cython.pointer[cython.pointer[Column]]:
        slot = _hash(key) & self.slot_mask
        while self.slots[slot] and not _equal(self.slots[slot].key, key):
            slot = (slot + 1) & self.slot_mask
        return self.slots + slot

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def read_examples(self, spans: Numbers) -> cython.int:
        rows: Size = len(spans) // 2
        for row in range(rows):
            if not 0 <= spans[2 * row] <= spans[2 * row + 1] <= self.data.shape[0]:
                raise ValueError("a span lies outside the data")
        for i in range(self.count):
            _grow(cython.address(self.columns[i].values), rows)
        for row in range(rows):
            if row + 1 < rows:  # After a shuffle, the next record is in no cache.
                start, end = spans[2 * row + 2], spans[2 * row + 3]
                for at in range(start, min(end, start + 1024), 64):
                    prefetch(cython.address(self.data[at]))
            self.row = row
            self.read_example(Span(spans[2 * row], spans[2 * row + 1]))
        for column in self.columns[: self.count]:
            if column.kind == BYTES:
                strings = cython.cast(cython.pointer[String], column.values.items)
                _find_repeats(strings, column.values.count)
        return 0

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def read_example(self, example: Span) -> cython.int:
        field = Field(0, 0, Span(0, 0))
        while self.field(cython.address(example), cython.address(field)):
            if field.tag == _tag(2 if self.sequences else 1, DELIMITED):
                self.find_entries(field.content)
        for i in range(self.count):
            if self.sequences:
                self.read_steps(self.columns + i)
            else:
                self.read_row(self.columns + i)
            self.columns[i].entry = Span(0, 0)
        return 0

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def find_entries(self, entries: Span) -> cython.int:
        entry = Field(0, 0, Span(0, 0))
        key, text = Span(0, 0), Text(b"", 0)
        while self.field(cython.address(entries), cython.address(entry)):
            if entry.tag != _tag(1, DELIMITED):
                continue
            self.read_key(cython.address(entry.content), cython.address(key))
            self.text(key, cython.address(text))
            column = self.slot_for(text)[0]
            if column:
                column.entry = entry.content
        return 0

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def read_key(self, entry: cython.pointer[Span], key: cython.pointer[Span]) -> cython.int:
        """Nearly every entry is its key and then its value. Such a one is cut down to the value."""
        rest, field, key[0] = entry[0], Field(0, 0, Span(0, 0)), Span(0, 0)
        if self.field(cython.address(rest), cython.address(field)):
            value = rest
            if field.tag == _tag(1, DELIMITED) and self.enter(cython.address(value), 2):
                key[0], entry[0] = field.content, rest
                return 0
        rest = entry[0]
        while self.field(cython.address(rest), cython.address(field)):
            if field.tag == _tag(1, DELIMITED):
                key[0] = field.content
        return 0

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def read_row(self, column: cython.pointer[Column]) -> cython.int:
        first, entry, items = column.values.count, column.entry, column.entry
        if self.enter(cython.address(items), 2) and self.enter(cython.address(items), column.kind):
            if self.enter(cython.address(items), 1):
                self.read_values(items, column.kind, cython.address(column.values))
            else:
                self.read_list(items, column.kind, cython.address(column.values))
            return self.finish_feature(column, first, column.kind)
        kind: cython.int = 0
        field = Field(0, 0, Span(0, 0))
        while self.field(cython.address(entry), cython.address(field)):
            if field.tag == _tag(2, DELIMITED):
                kind = self.read_feature(field.content, column, first, kind)
        return self.finish_feature(column, first, kind)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def read_steps(self, column: cython.pointer[Column]) -> cython.int:
        count: int64_t = 0 if column.entry.end else -1
        steps = step = Field(0, 0, Span(0, 0))
        while self.field(cython.address(column.entry), cython.address(steps)):
            if steps.tag != _tag(2, DELIMITED):
                continue
            while self.field(cython.address(steps.content), cython.address(step)):
                if step.tag == _tag(1, DELIMITED):
                    first = column.values.count
                    kind = self.read_feature(step.content, column, first, 0)
                    self.finish_feature(column, first, kind)
                    count += 1
        return _add_number(cython.address(column.steps), count)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def read_feature(
        self, feature: Span, column: cython.pointer[Column], first: Size, kind: cython.int
    ) -> cython.int:
        """Adds to the values from `first` on, and returns the `kind` of the latest list.

        As in protobuf, lists of one kind merge and a list of another kind replaces them.
        """
        field = Field(0, 0, Span(0, 0))
        while self.field(cython.address(feature), cython.address(field)):
            if field.tag & 7 != DELIMITED or field.tag >> 3 > INT64:
                continue
            kind = field.tag >> 3
            if kind == column.kind:
                self.read_list(field.content, kind, cython.address(column.values))
            else:
                column.values.count = first
                self.read_list(field.content, kind, cython.NULL)
        return kind

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def read_list(
        self, items: Span, kind: cython.int, values: cython.pointer[Vector]
    ) -> cython.int:
        """Without `values` to add to, it only checks the list."""
        field = Field(0, 0, Span(0, 0))
        while self.field(cython.address(items), cython.address(field)):
            if field.tag == _tag(1, DELIMITED) or (kind == FLOAT and field.tag == _tag(1, FIXED32)):
                self.read_values(field.content, kind, values)
            elif kind == INT64 and field.tag == _tag(1, VARINT) and values:
                _add_number(values, field.number)
        return 0

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def read_values(
        self, content: Span, kind: cython.int, values: cython.pointer[Vector]
    ) -> cython.int:
        """Reads packed numbers, or one string."""
        if kind == INT64:
            number: uint64_t = 0
            while content.at < content.end:
                self.varint(cython.address(content), LONGEST_VARINT, cython.address(number))
                if values:
                    _add_number(values, number)
            return 0
        text = cython.declare(Text)
        self.text(content, cython.address(text))
        if kind == FLOAT and text.size & 3:
            raise MalformedError
        if not values:
            return 0
        if kind == BYTES:
            return _add_string(values, text)
        if text.size == 4:  # A copy of a known size is one instruction.
            return _extend(values, text.start, 1, 4)
        return _extend(values, text.start, text.size >> 2, 4)

    @cython.cfunc
    @cython.inline
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def finish_feature(
        self, column: cython.pointer[Column], first: Size, kind: cython.int
    ) -> cython.int:
        count = column.values.count - first
        if kind == column.kind and count == column.size:
            return 0
        return self.finish_other(column, count, kind)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def finish_other(
        self, column: cython.pointer[Column], count: Size, kind: cython.int
    ) -> cython.int:
        """For a feature that may have any size, is missing or does not fit. Apart, for inlining."""
        if column.size < 0 and kind in (0, column.kind):
            return _add_number(cython.address(column.counts), count if kind else -1)
        if not kind and column.fallback.items:
            values = cython.address(column.values)
            return _extend(values, column.fallback.items, column.size, values.itemsize)
        with cython.gil:
            raise UnfitError(column - self.columns, kind, count)

    # Handing the columns over

    @cython.cfunc
    def arrays(self) -> list:
        found = []
        for i in range(self.count):
            column = self.columns + i
            is_text = column.kind == BYTES
            values = (
                self.strings(column.values) if is_text else self.numbers(column.values, column.kind)
            )
            counts = self.numbers(column.counts, INT64) if column.size < 0 else None
            steps = self.numbers(column.steps, INT64) if self.sequences else None
            found.append((values, counts, steps))
        if self.copies.count:
            with cython.nogil:
                for copy in cython.cast(cython.pointer[Copy], self.copies.items)[
                    : self.copies.count
                ]:
                    memcpy(copy.destination, copy.source.start, copy.source.size)
        return found

    @cython.cfunc
    def numbers(self, vector: Vector, kind: cython.int):
        array = np.empty(vector.count, DTYPES[kind])
        view = cython.declare(cython.Py_buffer)
        PyObject_GetBuffer(array, cython.address(view), PyBUF_WRITABLE)
        copy = Copy(view.buf, Text(vector.items, view.len))
        PyBuffer_Release(cython.address(view))
        self.copy(copy)
        return array

    @cython.cfunc
    def strings(self, vector: Vector):
        array = np.empty(vector.count, object)
        objects: object[::1] = array
        strings = cython.cast(cython.pointer[String], vector.items)
        for i in range(vector.count):
            if strings[i].same_as >= 0:
                objects[i] = objects[strings[i].same_as]
            else:
                objects[i] = string = PyBytes_FromStringAndSize(cython.NULL, strings[i].text.size)
                self.copy(Copy(PyBytes_AsString(string), strings[i].text))
        return array

    @cython.cfunc
    def copy(self, copy: Copy) -> cython.int:
        """Much, such as a photo, is left for when the GIL can be handed over."""
        if copy.source.size > LONG_COPY:
            _extend(cython.address(self.copies), cython.address(copy), 1, cython.sizeof(Copy))
        elif copy.source.size:
            memcpy(copy.destination, copy.source.start, copy.source.size)
        return 0


def parse_packed(data, spans: Numbers, requests: tuple, sequences: cython.bint) -> list:
    """`(values, counts, steps)` for each request. Raises MalformedError or UnfitError.

    The records lie in `data`, and `spans` holds each one's start and stop. A request is a key, a
    kind, the number of values or -1 for any, and the default: raw numbers, strings, or None.

    `counts` is None for a fixed size, else the number of values in each Feature. `steps` is None
    unless the feature lists of SequenceExamples are read; then it is the number of Features in
    each row. Both hold -1 for what is missing.
    """
    parser: _Parser = _Parser(data, requests, sequences)
    try:
        with cython.nogil:
            parser.read_examples(spans)
    except (MalformedError, UnfitError) as error:
        error.row = parser.row
        raise
    return parser.arrays()
