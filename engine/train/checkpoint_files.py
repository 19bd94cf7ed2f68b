"""The file that holds the values of variables: a zip archive of TensorProtos and their names."""

import io
import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from .. import files
from ..core.protos import TensorProto, protobuf_message
from ..core.tensor_protos import array_to_proto, make_ndarray
from ..errors import DataLossError, NotFoundError, UnimplementedError
from ..util.lazy import lazy_import

zipfile = lazy_import("zipfile")

SUFFIX = ".variables"
VERSION = 1
_CONTENTS = "contents.json"


def write(prefix: str, values: Mapping[str, np.ndarray]) -> None:
    members = {_CONTENTS: json.dumps({"version": VERSION, "names": list(values)}).encode()}
    for number, value in enumerate(values.values()):
        members[f"{number}.pb"] = array_to_proto(value).SerializeToString()
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for name, content in members.items():
            archive.writestr(zipfile.ZipInfo(name), content)  # With no date, so the bytes repeat.
    with files.op_errors():
        files.makedirs(files.dirname(prefix) or ".")
        files.publish_bytes(prefix + SUFFIX, buffer.getvalue())


def read(prefix: str) -> dict[str, np.ndarray]:
    path = prefix.removesuffix(SUFFIX) + SUFFIX
    shown = files.redact(path)
    if not files.exists(path):
        if files.exists(f"{prefix}.index"):
            raise UnimplementedError(
                f"{files.redact(prefix)} is a checkpoint of TensorFlow's, which Feedline does not "
                "read. Export its arrays with TensorFlow, and set them with Variable.load."
            )
        raise NotFoundError(
            f"There is no checkpoint {shown}. Pass the path that Saver.save gave, "
            "or latest_checkpoint(folder)."
        )
    with files.op_errors():
        content = files.read_bytes(path)
    damage = (ValueError, LookupError, TypeError, EOFError, RuntimeError, OverflowError)
    try:
        return _unpacked(zipfile.ZipFile(io.BytesIO(content)), shown)
    except (zipfile.BadZipFile, protobuf_message.DecodeError, *damage) as error:
        raise DataLossError(
            f"The checkpoint {shown} is damaged ({error}). Restore an earlier one."
        ) from error


def _unpacked(archive: Any, shown: str) -> dict[str, np.ndarray]:
    for member in archive.infolist():
        if member.compress_type != zipfile.ZIP_STORED:
            raise ValueError(f"{member.filename} is compressed")
    contents = json.loads(archive.read(_CONTENTS))
    if contents["version"] > VERSION:
        raise UnimplementedError(
            f"The checkpoint {shown} has format version {contents['version']}, and this release "
            f"reads up to {VERSION}. Upgrade Feedline."
        )
    return {
        name: make_ndarray(TensorProto.FromString(archive.read(f"{number}.pb")))
        for number, name in enumerate(contents["names"])
    }
