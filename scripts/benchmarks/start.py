"""The `start` workload, which is timed from outside: import, load Pet and take one example."""

import sys
import zlib

from library import import_tfds

tfds = import_tfds()
config = tfds.ReadConfig(try_autocache=False)
name, data_dir = sys.argv[1:]
dataset = tfds.load(name, split="train", data_dir=data_dir, download=False, read_config=config)
photo = next(iter(dataset))["image"].numpy()
print(zlib.crc32(photo.tobytes()), flush=True)
sys.stdin.read()  # It stays until its memory has been read, and its exit is not timed.
