"""Media files: reading them, and running ffmpeg, which decodes video and rare kinds of sound."""

import os
from collections.abc import Sequence
from typing import Any

from ...engine import files
from ...engine.util.lazy import lazy_import

subprocess = lazy_import("subprocess")
tempfile = lazy_import("tempfile")


def is_file(source: Any) -> bool:
    return isinstance(source, str | bytes | os.PathLike) or hasattr(source, "read")


def read_file(source: Any) -> bytes:
    """The content of a file that is given as bytes, by its path, or open."""
    if isinstance(source, bytes):
        return source
    if isinstance(source, str | os.PathLike):
        return files.read_bytes(source)
    if not hasattr(source, "read"):
        raise TypeError(
            f"Expected an array, a path, bytes or an open file, and got {type(source).__name__}."
        )
    return source.read()


def convert(content: bytes, options: Sequence[str], output: str) -> list[bytes]:
    """The files that ffmpeg makes of `content`. `output` is their name, or its pattern."""
    with tempfile.TemporaryDirectory() as folder:
        source, results = files.join(folder, "source"), files.join(folder, "results")
        files.write_bytes(source, content)
        files.makedirs(results)
        command = ["ffmpeg", "-nostdin", "-v", "error", "-protocol_whitelist", "file", "-i", source]
        try:
            run = subprocess.run(
                [*command, *options, files.join(results, output)], capture_output=True
            )
        except FileNotFoundError:
            raise FileNotFoundError(
                "Decoding video, and sound that is not WAV, FLAC, Ogg, MP3 or AIFF, needs the "
                "program ffmpeg on the PATH."
            ) from None
        if run.returncode:
            raise ValueError(f"ffmpeg failed: {run.stderr.decode(errors='replace')[-500:]}")
        return [files.read_bytes(files.join(results, name)) for name in files.listdir(results)]
