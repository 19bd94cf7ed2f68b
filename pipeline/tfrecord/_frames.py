# cython: boundscheck=True, wraparound=False, infer_types=True
# cython: freethreading_compatible=True, auto_pickle=False, show_performance_hints=False
# mypy: ignore-errors
"""Finding, reading and checking TFRecord frames, without the GIL."""

import cython
import numpy as np
from cython.cimports._machine import (
    crc_by_instruction,
    has_crc_instruction,
    read_at,
    usage_of_thread,
    will_need,
)
from cython.cimports.cpython.buffer import PyBUF_SIMPLE, PyBuffer_Release, PyObject_GetBuffer
from cython.cimports.cpython.bytes import PyBytes_AsString, PyBytes_FromStringAndSize
from cython.cimports.libc.stdint import int64_t, uint8_t, uint32_t, uint64_t
from cython.cimports.libc.stdlib import calloc, free
from cython.cimports.libc.string import memcpy
from cython.cimports.posix import fcntl, unistd
from cython.cimports.posix.resource import rusage
from cython.cimports.posix.time import CLOCK_MONOTONIC, clock_gettime, timespec

from . import layout

Block = cython.typedef(cython.const[uint8_t][::1])
Numbers = cython.typedef(cython.const[int64_t][::1])
Address = cython.typedef(cython.pointer[cython.const[uint8_t]])

HEADER = cython.declare(int64_t, layout.HEADER.size)
FOOTER = cython.declare(int64_t, layout.FOOTER.size)
FRAMING = cython.declare(int64_t, layout.FRAMING)
ENTRY = cython.declare(int64_t, layout.ENTRY.size)
TAG_BITS = cython.declare(int64_t, layout.TAG_BITS)

MERGE_GAP = cython.declare(int64_t, 4 << 10)  # Copying this much costs as much as a system call.
RUN_BYTES = cython.declare(int64_t, 128 << 10)  # Merged reads stay in the processor's cache.
ADVICE_BYTES = cython.declare(int64_t, 64 << 10)  # A disk gives this much as soon as one page.
SHORT_BYTES = cython.declare(int64_t, 16 << 10)  # Summed sooner than the GIL is handed over.
SLOW_NANOSECONDS = cython.declare(int64_t, 30_000)


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _load32(at: Address) -> uint32_t:
    return at[0] | at[1] << 8 | at[2] << 16 | cython.cast(uint32_t, at[3]) << 24


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _load64(at: Address) -> uint64_t:
    return _load32(at) | cython.cast(uint64_t, _load32(at + 4)) << 32


# Checksums

HAS_CRC_INSTRUCTION = cython.declare(cython.bint, has_crc_instruction())
CRC_TABLES = cython.declare(uint32_t[2048])  # What a byte adds, when 0 to 7 bytes follow it.


@cython.cfunc
def _fill_crc_tables() -> cython.void:
    crc: uint32_t
    for byte in range(256):
        crc = byte
        for following in range(8):
            for _ in range(8):
                crc = crc >> 1 ^ (0x82F63B78 if crc & 1 else 0)
            CRC_TABLES[following << 8 | byte] = crc


_fill_crc_tables()


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _checksum(data: Address, size: cython.size_t, by_tables: cython.bint) -> uint32_t:
    crc: uint32_t = 0xFFFFFFFF
    i: cython.int
    if HAS_CRC_INSTRUCTION and not by_tables:
        crc = crc_by_instruction(crc, data, size // 8)
    else:
        for at in range(size // 8):
            word: uint64_t = _load64(data + 8 * at) ^ crc
            crc = 0
            for i in range(8):
                crc ^= CRC_TABLES[(7 - i) << 8 | word >> 8 * i & 0xFF]
    for at in range(size - size % 8, size):
        crc = crc >> 8 ^ CRC_TABLES[(crc ^ data[at]) & 0xFF]
    crc = ~crc
    return (crc >> 15 | crc << 17) + cython.cast(uint32_t, 0xA282EAD8)


def masked_crc(data, by_tables: cython.bint = False) -> int:
    """CRC-32C, masked as TFRecord stores it. `by_tables` does without the processor's help."""
    view = cython.declare(cython.Py_buffer)  # A memoryview takes longer than a short checksum.
    PyObject_GetBuffer(data, cython.address(view), PyBUF_SIMPLE)
    if view.len <= SHORT_BYTES:
        crc = _checksum(cython.cast(Address, view.buf), view.len, by_tables)
    else:
        with cython.nogil:
            crc = _checksum(cython.cast(Address, view.buf), view.len, by_tables)
    PyBuffer_Release(cython.address(view))
    return crc


# Frames


@cython.cfunc
@cython.inline
@cython.nogil
def _part(block: Block, at: int64_t, size: int64_t) -> Address:
    """The address of `size` bytes, at least one. Indexing both ends checks the bounds of all."""
    _last = block[at + size - 1]
    return cython.address(block[at])


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _is_sound(header: Address) -> cython.bint:
    return _checksum(header, 8, False) == _load32(header + 8)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _entry(end: uint64_t, checksum: uint32_t) -> uint64_t:
    return end << TAG_BITS | checksum & ((1 << TAG_BITS) - 1)


def entry(end: uint64_t, checksum: uint32_t) -> bytes:
    """What a table holds for a record."""
    return layout.ENTRY.pack(_entry(end, checksum))


def scan(block: Block, base: uint64_t) -> bytes:
    """The entries of the whole frames with sound headers that begin a block found at `base`."""
    entries: uint64_t[::1] = np.empty(len(block) // FRAMING, np.uint64)
    at: int64_t = 0
    count: int64_t = 0
    with cython.nogil:
        while len(block) - at >= FRAMING:
            header = _part(block, at, HEADER)
            room: uint64_t = len(block) - at - FRAMING
            if _load64(header) > room or not _is_sound(header):
                break
            at += FRAMING + _load64(header)
            entries[count] = _entry(base + at, _load32(_part(block, at - FOOTER, FOOTER)))
            count += 1
    return entries.base[:count].astype(layout.ENTRY.format, copy=False).tobytes()


# Requests

Table = cython.struct(path=cython.p_const_char, entries=Address, count=int64_t)
Request = cython.struct(
    path=cython.p_const_char,
    start=int64_t,
    end=int64_t,
    entry=uint64_t,
    record=cython.p_char,  # Where the record goes. A request without one has failed already.
    done=cython.bint,
)


@cython.cfunc
def _table(path: bytes, entries: bytes) -> Table:
    start = cython.cast(Address, PyBytes_AsString(entries))
    return Table(PyBytes_AsString(path), start, len(entries) // ENTRY - 1)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _look_up(request: cython.pointer[Request], table: Table, record: int64_t) -> cython.void:
    """A record that is not in the table keeps its empty span."""
    if 0 <= record < table.count:
        request.path = table.path
        request.entry = _load64(table.entries + ENTRY * (record + 1))
        request.start = _load64(table.entries + ENTRY * record) >> TAG_BITS
        request.end = request.entry >> TAG_BITS


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _length(request: cython.pointer[Request]) -> int64_t:
    return request.end - request.start - FRAMING


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(check=False)
def _check(
    request: cython.pointer[Request], header: Address, record: Address, footer: Address
) -> cython.void:
    length: uint64_t = _length(request)
    request.done = (
        _load64(header) == length
        and _is_sound(header)
        and _entry(request.end, _load32(footer)) == request.entry
        and _checksum(record, length, False) == _load32(footer)
    )


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(-1, check=False)
def _serve(
    request: cython.pointer[Request], block: Block, base: int64_t, size: int64_t
) -> cython.int:
    """Serves a request from the first `size` bytes of a block found at `base`, if it is there."""
    if request.record and base <= request.start and request.end - base <= size:
        frame = _part(block, request.start - base, request.end - request.start)
        memcpy(request.record, frame + HEADER, _length(request))
        _check(request, frame, frame + HEADER, frame + HEADER + _length(request))
    return 0


@cython.cfunc
def _zeroed(count: cython.size_t, size: cython.size_t) -> cython.p_void:
    memory = calloc(count + 1, size)
    if not memory:
        raise MemoryError
    return memory


def read_block(block: Block, base: int64_t, table: bytes, records: Numbers, out: object[::1]):
    """Copies records into `out` from a block found at `base`. Returns the rows that failed."""
    if base < 0 or len(out) != len(records):
        raise ValueError("needs an offset, and one row for each record")
    index = _table(b"", table)
    count: cython.Py_ssize_t = len(records)
    row: cython.Py_ssize_t
    requests = cython.cast(cython.pointer[Request], _zeroed(count, cython.sizeof(Request)))
    try:
        for row in range(count):
            _look_up(requests + row, index, records[row])
            if 0 <= _length(requests + row) <= len(block):
                out[row] = record = PyBytes_FromStringAndSize(cython.NULL, _length(requests + row))
                requests[row].record = PyBytes_AsString(record)
        with cython.nogil:
            for row in range(count):
                _serve(requests + row, block, base, len(block))
        failed = [row for row in range(count) if not requests[row].done]
        for row in failed:
            out[row] = None
        return failed
    finally:
        free(requests)


# Files. They are never mapped, so one that shrinks gives a short read.

OpenFile = cython.struct(path=cython.p_const_char, descriptor=cython.int)
Run = cython.struct(start=int64_t, end=int64_t, next_row=cython.Py_ssize_t)


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _switch(file: cython.pointer[OpenFile], path: cython.p_const_char) -> cython.int:
    """The descriptor of `path`, which becomes the one open file. No path closes it."""
    if path != file.path:
        if file.descriptor >= 0:
            unistd.close(file.descriptor)
        file.path = path
        file.descriptor = fcntl.open(path, fcntl.O_RDONLY | fcntl.O_CLOEXEC) if path else -1
    return file.descriptor


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _read_large(
    file: cython.int, request: cython.pointer[Request], header: cython.p_char
) -> cython.void:
    """Reads a record straight into its place, and its framing into `header`."""
    length, footer = _length(request), header + HEADER
    if (
        read_at(file, header, HEADER, request.start) == HEADER
        and read_at(file, request.record, length, request.start + HEADER) == length
        and read_at(file, footer, FOOTER, request.end - FOOTER) == FOOTER
    ):
        record = cython.cast(Address, request.record)
        _check(request, cython.cast(Address, header), record, cython.cast(Address, footer))


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _nanoseconds() -> int64_t:
    now = cython.declare(timespec)
    clock_gettime(CLOCK_MONOTONIC, cython.address(now))
    return cython.cast(int64_t, now.tv_sec) * 1_000_000_000 + now.tv_nsec


@cython.cfunc
@cython.nogil
@cython.exceptval(check=False)
def _sleeps() -> cython.long:
    """How often this thread has slept, as opposed to being pushed aside by another."""
    usage = cython.declare(rusage)
    return usage.ru_nvcsw if usage_of_thread(cython.address(usage)) == 0 else 0


@cython.final
@cython.cclass
class Requests:
    """Records in local files. Ascending `positions` take the fewest reads.

    Each of `files` is a path and its table; `starts` are the positions of their first records.
    """

    files: tuple  # Keeps paths and tables alive, whatever another thread does to the list.
    tables: cython.pointer[Table]
    requests: cython.pointer[Request]
    count: cython.Py_ssize_t

    def __init__(self, files: list, starts: Numbers, positions: Numbers):
        self.files, self.count = tuple(files), len(positions)
        tables = _zeroed(len(self.files), cython.sizeof(Table))
        self.tables = cython.cast(cython.pointer[Table], tables)
        requests = _zeroed(self.count, cython.sizeof(Request))
        self.requests = cython.cast(cython.pointer[Request], requests)
        number: cython.Py_ssize_t
        for number, file in enumerate(self.files):
            if file is not None:
                path, table = cython.cast(tuple, file, typecheck=True)
                self.tables[number] = _table(path, table)
        known: cython.Py_ssize_t = len(self.files)
        with cython.nogil:
            for row in range(self.count):
                number = _bisect(starts, positions[row]) - 1
                if 0 <= number < known and starts[number] >= 0:
                    record = positions[row] - starts[number]
                    _look_up(self.requests + row, self.tables[number], record)

    def __dealloc__(self):
        free(self.tables)
        free(self.requests)

    def advise(self) -> None:
        """Has the system fetch the records in the background, all at once."""
        with cython.nogil:
            self._advise(0)

    def read(self, limit: int64_t, ends: int64_t[::1]) -> tuple:
        """The records end to end, and whether they had to wait for the disk.

        Sets `ends` to where each ends. Gives None if one fails, or past `limit` bytes in all.
        """
        if limit < 0 or len(ends) != self.count:
            raise ValueError("needs a limit, and one end for each record")
        with cython.nogil:
            total = self._lay_out(limit, ends)
        if total < 0:
            return None, False
        data = PyBytes_FromStringAndSize(cython.NULL, total)
        place = PyBytes_AsString(data)
        scratch: Block = np.empty(RUN_BYTES, np.uint8)
        whole: cython.bint = True
        with cython.nogil:
            for row in range(self.count):
                self.requests[row].record = place
                place += _length(self.requests + row)
            waited = self._read(scratch)
            for row in range(self.count):
                whole &= self.requests[row].done
        return data if whole else None, waited

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-2, check=False)
    def _lay_out(self, limit: int64_t, ends: int64_t[::1]) -> int64_t:
        """The size of all records, or -1 if one is unknown or they pass the limit."""
        total: int64_t = 0
        for row in range(self.count):
            if not 0 <= _length(self.requests + row) <= limit - total:
                return -1
            total += _length(self.requests + row)
            ends[row] = total
        return total

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _run(self, row: cython.Py_ssize_t, gap: int64_t) -> Run:
        """The requests from `row` on that one read can serve."""
        first = self.requests + row
        run = Run(first.start, first.end, row + 1)
        while run.next_row < self.count:
            other = self.requests + run.next_row
            end = max(run.end, other.end)
            if other.path != first.path or end - run.start > RUN_BYTES:
                break
            if not run.start <= other.start <= run.end + gap:
                break
            run.end = end
            run.next_row += 1
        return run

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(check=False)
    def _advise(self, row: cython.Py_ssize_t) -> cython.void:
        file = OpenFile(cython.NULL, -1)
        while row < self.count:
            run = self._run(row, ADVICE_BYTES)
            if run.start < run.end:
                start, end = run.start & -ADVICE_BYTES, (run.end + ADVICE_BYTES - 1) & -ADVICE_BYTES
                descriptor = _switch(cython.address(file), self.requests[row].path)
                will_need(descriptor, start, end - start)
            row = run.next_row
        _switch(cython.address(file), cython.NULL)

    @cython.cfunc
    @cython.nogil
    @cython.exceptval(-1, check=False)
    def _read(self, scratch: Block) -> cython.bint:
        """Returns whether the page cache lacked a record. On any file system, that read sleeps."""
        into = cython.cast(cython.p_char, _part(scratch, 0, RUN_BYTES))
        file = OpenFile(cython.NULL, -1)
        sleeps, before = _sleeps(), _nanoseconds()
        waited: cython.bint = False
        row: cython.Py_ssize_t = 0
        while row < self.count:
            run = self._run(row, MERGE_GAP)
            descriptor = _switch(cython.address(file), self.requests[row].path)
            if run.end - run.start > RUN_BYTES:
                _read_large(descriptor, self.requests + row, into)
            else:
                got = read_at(descriptor, into, run.end - run.start, run.start)
                for each in range(row, run.next_row):
                    _serve(self.requests + each, scratch, run.start, got)
            row, after = run.next_row, _nanoseconds()  # The clock is far cheaper to ask.
            if not waited and after - before > SLOW_NANOSECONDS and _sleeps() > sleeps:
                waited = True
                self._advise(row)
            before = after
        _switch(cython.address(file), cython.NULL)
        return waited


@cython.cfunc
@cython.inline
@cython.nogil
@cython.exceptval(-1, check=False)
def _bisect(ascending: Numbers, number: int64_t) -> cython.Py_ssize_t:
    low: cython.Py_ssize_t = 0
    high: cython.Py_ssize_t = len(ascending)
    while low < high:
        middle: cython.Py_ssize_t = (low + high) >> 1
        if ascending[middle] <= number:
            low = middle + 1
        else:
            high = middle
    return low
