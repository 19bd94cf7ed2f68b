"""How frames and tables lie in their bytes.

A *frame* is a header with the length of a record and that length's checksum, the record, and a
footer with its checksum.

A *table* is little-endian 64-bit entries: a zero, then one for each record. An entry holds the
offset where its record ends, above a *tag*: the low 16 bits of the record's stored checksum.
"""

import struct

HEADER = struct.Struct("<QI")
FOOTER = struct.Struct("<I")
FRAMING = HEADER.size + FOOTER.size

ENTRY = struct.Struct("<Q")
TAG_BITS = 16
EMPTY_TABLE = bytes(ENTRY.size)


def offset_of(table: bytes | bytearray, record: int) -> int:
    """Where a record starts. Record -1 is the end of the last one."""
    return ENTRY.unpack_from(table, ENTRY.size * record)[0] >> TAG_BITS


def count_of(table: bytes | bytearray) -> int:
    return len(table) // ENTRY.size - 1
