"""Tar shards, written by `tarfile`."""

import io
import tarfile


def write_tar(path, members, format=tarfile.PAX_FORMAT):
    """`members` are pairs of a name and its content, or a `TarInfo` of something with none."""
    with tarfile.open(path, "w", format=format) as tar:
        for member in members:
            if isinstance(member, tarfile.TarInfo):
                tar.addfile(member)
            else:
                info = tarfile.TarInfo(member[0])
                info.size, info.mtime = len(member[1]), 0.5  # In pax, a fraction takes a header.
                tar.addfile(info, io.BytesIO(member[1]))
    return str(path)


def numbered(numbers):
    for number in numbers:
        yield f"{number:04}.cls", b"%d" % number
        yield f"{number:04}.txt", b"x" * (number * 128 % 1100)
