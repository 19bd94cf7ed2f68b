"""Describes many of TFDS's builders in one process, and prints JSON. No socket may be opened.

python tfds_sweep.py feedline            # Every builder, as `feedline info` does it.
python tfds_sweep.py tfds NAME...        # The same from real TFDS, with TensorFlow.
"""

# ruff: noqa: PLC0415
import contextlib
import io
import json
import os
import sys
import tempfile
from pathlib import Path


def refuse_sockets(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo"):
        raise RuntimeError(f"The sweep may not use the network: {arguments}")


def through_feedline():
    from feedline import datasets
    from feedline.datasets import cli, tfds_files
    from feedline.datasets.download.checksums import KnownFiles
    from feedline.datasets.tfds_catalog.child import describing

    results = {}
    with describing():
        for name in sorted(tfds_files.entries()):
            output, error = io.StringIO(), io.StringIO()
            with contextlib.redirect_stdout(output), contextlib.redirect_stderr(error):
                failed = cli.main(["info", name])
            if failed:
                results[name] = error.getvalue()
            else:
                builder = datasets.builder(name)
                KnownFiles(builder._checksums_path())
                results[name] = facts(builder.info, builder.info.features.to_json())
    assert "tensorflow_datasets" not in sys.modules
    return results


def through_tfds(names):
    os.environ["EPATH_USE_TF"] = "0"  # TensorFlow would open a bucket without Python's sockets.
    import tensorflow_datasets as tfds
    from google.protobuf.json_format import MessageToDict

    tfds.core.utils.gcs_utils._is_gcs_disabled = True
    infos = {name: tfds.builder_cls(name)(data_dir="unprepared").info for name in names}
    return {
        name: facts(info, MessageToDict(info.features.to_proto())) for name, info in infos.items()
    }


def facts(info, features):
    with tempfile.TemporaryDirectory() as folder:
        info.features.save_metadata(folder, None)
        names = {path.name: path.read_text() for path in Path(folder).iterdir()}
    return {
        "name": info.full_name,
        "features": features,
        "class_names": names,
        "supervised_keys": info.supervised_keys,
        "disable_shuffling": info.disable_shuffling,
    }


if __name__ == "__main__":
    sys.addaudithook(refuse_sockets)
    library, *names = sys.argv[1:]
    print(json.dumps(through_tfds(names) if library == "tfds" else through_feedline()))
