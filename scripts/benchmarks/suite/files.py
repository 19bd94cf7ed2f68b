"""Makes the files that only the suite reads, once."""

import gzip
import shutil

import numpy as np
from PIL import Image

from feedline.pipeline import TFRecordDataset, io

PHOTOS, TRIPS, SHARDS, TINY_FILES = 32, 8_000, 8, 200


def ensure(inputs, samples):
    folder = inputs / "suite"
    if (folder / "done").exists():
        return
    shutil.rmtree(folder, ignore_errors=True)
    for name in "photos", "masks", "shards", "tiny":
        (folder / name).mkdir(parents=True)
    _images(folder, samples / "pets")
    _text(folder, (samples / "ptb/ptb.train.txt").read_bytes())
    _records(folder, inputs)
    (folder / "done").touch()


def _images(folder, source):
    photos = sorted((source / "images").glob("*.jpg"))
    photos = [path for path in photos if path.read_bytes().startswith(b"\xff\xd8")][:PHOTOS]
    for path in photos:
        shutil.copyfile(path, folder / "photos" / path.name)
    for path in sorted((source / "annotations/trimaps").glob("[!.]*.png"))[:PHOTOS]:
        shutil.copyfile(path, folder / "masks" / path.name)
    # Tiles keep a photo's detail, which enlarging one would not.
    large = Image.new("RGB", (4000, 3000))
    for number, (row, column) in enumerate(np.ndindex(8, 8)):
        with Image.open(photos[number % len(photos)]) as photo:
            large.paste(photo.resize((500, 375)), (column * 500, row * 375))
    large.save(folder / "large.jpg", quality=90)


def _text(folder, text):
    (folder / "text.txt").write_bytes(text)
    (folder / "text.txt.gz").write_bytes(gzip.compress(text, 6))
    lines = text.splitlines(keepends=True)
    for number in range(TINY_FILES):
        (folder / f"tiny/{number:03}.txt").write_bytes(b"".join(lines[number::TINY_FILES][:5]))
    rng = np.random.default_rng(0)
    rows = zip(rng.integers(1000, size=20_000), rng.random((20_000, 2)), text.decode().split())
    table = "".join(f"{count},{x:.4f},{y:.4f},{word}\n" for count, (x, y), word in rows)
    (folder / "table.csv").write_text(f"count,x,y,word\n{table}")


def _records(folder, inputs):
    def write(name, records, compression=None):
        with io.TFRecordWriter(folder / name, compression) as writer:
            for record in records:
                writer.write(record)

    trips = list(TFRecordDataset(inputs / "taxi.tfrecord").take(TRIPS).as_numpy_iterator())
    write("trips.tfrecord.gz", trips, "GZIP")
    for number in range(SHARDS):
        write(f"shards/{number}.tfrecord", trips[number::SHARDS])
    images, labels = (np.load(inputs / f"{name}.npy")[:10_000] for name in ("images", "labels"))
    np.column_stack([labels.astype(np.uint8), images.reshape(len(images), -1)]).tofile(
        folder / "digits.bin"
    )
