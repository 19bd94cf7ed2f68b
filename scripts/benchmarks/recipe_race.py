"""The ImageNet recipe on Pet's photos, beside a DataLoader with Pillow, tf.data and DALI.

Each loader shuffles, takes a random crop, resizes it to 224 with antialiasing, flips half of the
crops, normalizes them to float32 and makes batches. DALI joins in where it is installed.
"""

import importlib.util
import math
import os
import random
import sys
from pathlib import Path

import numpy as np
import PIL.Image
import torch
from contestants import Loop, paired_ratio, rates_in_turns, require_equal
from front_door import BATCH, MEAN, SIZE, STD, augmented_batches
from tables import table, with_spread
from torch.utils.data import DataLoader
from work import PETS

import feedline as fl

SPLIT = "train[:50%]"
SCALE, RATIO = (0.08, 1.0), (3 / 4, 4 / 3)
CORES = len(os.sched_getaffinity(0))


def shrink(photo, label):
    return fl.image.resize_and_center_crop(photo, 256, fraction=1), label


def with_feedline(photos):
    return augmented_batches(photos).to_torch().__iter__


class PillowPhotos:
    """What torchvision's transforms ask of Pillow, on a file for each photo."""

    def __init__(self, paths, labels):
        self.paths, self.labels = paths, labels

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        photo = PIL.Image.open(self.paths[index])
        photo = photo if photo.mode == "RGB" else photo.convert("RGB")
        photo = photo.crop(random_box(*photo.size)).resize((SIZE, SIZE), PIL.Image.BILINEAR)
        if random.random() < 0.5:
            photo = photo.transpose(PIL.Image.FLIP_LEFT_RIGHT)
        return np.array(photo), self.labels[index]


def random_box(columns, rows):
    for _ in range(10):
        area = columns * rows * random.uniform(*SCALE)
        aspect = math.exp(random.uniform(*map(math.log, RATIO)))
        width, height = round(math.sqrt(area * aspect)), round(math.sqrt(area / aspect))
        if 0 < width <= columns and 0 < height <= rows:
            left, top = random.randint(0, columns - width), random.randint(0, rows - height)
            break
    else:
        width, height = min(columns, round(rows * RATIO[1])), min(rows, round(columns / RATIO[0]))
        left, top = (columns - width) // 2, (rows - height) // 2
    return left, top, left + width, top + height


def with_data_loader(paths, labels):
    """Workers hand over uint8, a quarter of the bytes, and whole batches are normalized here."""
    torch.set_num_threads(1)  # More would spin on the workers' cores.
    workers = {"num_workers": CORES, "persistent_workers": True, "prefetch_factor": 4}
    loader = DataLoader(PillowPhotos(paths, labels), BATCH, shuffle=True, **workers)
    mean, std = (torch.from_numpy(255 * x)[:, None, None] for x in (MEAN, STD))

    def epoch():
        for photos, labels in loader:
            planes = photos.permute(0, 3, 1, 2).contiguous()
            yield planes.float().sub_(mean).div_(std), labels

    return epoch


def with_tensorflow(data_dir):
    """It decodes only the crop, and keeps the channels last, as its models take them."""
    tf, tfds = map(importlib.import_module, ["tensorflow", "tensorflow_datasets"])

    def augment(file, label):
        begin, size, _ = tf.image.sample_distorted_bounding_box(
            tf.io.extract_jpeg_shape(file),
            tf.zeros([1, 0, 4]),
            min_object_covered=0,
            aspect_ratio_range=RATIO,
            area_range=SCALE,
            max_attempts=10,
            use_image_if_no_bounding_boxes=True,
        )
        photo = tf.io.decode_and_crop_jpeg(file, tf.concat([begin[:2], size[:2]], 0), channels=3)
        photo = tf.image.random_flip_left_right(photo)
        photo = tf.image.resize(photo, (SIZE, SIZE), antialias=True)
        return (photo - 255 * MEAN) / (255 * STD), label

    tfds.core.utils.gcs_utils._is_gcs_disabled = True
    wanted = {"image": tfds.decode.SkipDecoding()}
    pets = tfds.builder_from_directory(Path(data_dir, *PETS.split(":"))).as_dataset(
        SPLIT,
        as_supervised=True,
        decoders=tfds.decode.PartialDecoding({"image", "label"}, wanted),
        read_config=tfds.ReadConfig(try_autocache=False),
    )
    pets = pets.shuffle(1000).map(augment, num_parallel_calls=tf.data.AUTOTUNE)
    return pets.batch(BATCH).prefetch(tf.data.AUTOTUNE).__iter__


def with_dali(paths, labels):
    dali = importlib.import_module("nvidia.dali")
    fn, types = dali.fn, dali.types

    @dali.pipeline_def(batch_size=BATCH, num_threads=CORES, device_id=None)
    def recipe():
        names = list(map(str, paths))
        files, classes = fn.readers.file(
            files=names, labels=labels, shuffle_after_epoch=True, pad_last_batch=True
        )
        crops = fn.decoders.image_random_crop(files, random_area=SCALE, random_aspect_ratio=RATIO)
        crops = fn.resize(crops, size=(SIZE, SIZE), interp_type=types.INTERP_LINEAR, antialias=True)
        moments = {"mean": (255 * MEAN).tolist(), "std": (255 * STD).tolist()}
        return fn.crop_mirror_normalize(crops, mirror=fn.random.coin_flip(), **moments), classes

    pipeline = recipe()

    def epoch():
        for left in range(len(paths), 0, -BATCH):
            yield [np.asarray(batch.as_tensor())[:left] for batch in pipeline.run()]

    return epoch


def outcome(batches):
    """The loaders draw other crops, so only what all crops of these photos share is compared."""
    labels, moments, kinds = [], [], set()
    for photos, own in batches:
        photos = np.asarray(photos)
        labels += np.ravel(own).tolist()
        moments.append((photos[0].mean(), photos[0].std()))
        kinds.add((photos.dtype.name, *sorted(photos.shape[1:])))
    mean, deviation = np.mean(moments, axis=0)
    is_normalized = bool(abs(mean) < 1 and 0.3 < deviation < 2)
    return {"count": len(labels), "labels": sum(labels), "kinds": kinds, "normal": is_normalized}


def main(folder, data_dir, rounds):
    def load(**options):
        return fl.load(PETS, split=SPLIT, as_supervised=True, data_dir=data_dir, **options)

    files, labels = zip(*load(decoders={"image": fl.decode.SkipDecoding()}).as_numpy_iterator())
    paths, labels = [folder / f"{row}.jpg" for row in range(len(files))], list(map(int, labels))
    for path, file in zip(paths, files):
        path.write_bytes(file)

    # The DataLoader forks its workers in its first epoch, before the others have threads.
    epochs = {"DataLoader": with_data_loader(paths, labels)}
    outcomes = {"DataLoader": outcome(epochs["DataLoader"]())}
    cached = load().map(shrink).cache(str(folder / "cache"))
    for _ in cached:
        pass
    ours = {"Feedline": with_feedline(load()), "Feedline, from the cache": with_feedline(cached)}
    epochs["tf.data"] = with_tensorflow(data_dir)
    if importlib.util.find_spec("nvidia") and importlib.util.find_spec("nvidia.dali"):
        epochs["DALI"] = with_dali(paths, labels)
    peers, epochs = list(epochs), ours | epochs
    outcomes |= {who: outcome(epoch()) for who, epoch in epochs.items() if who not in outcomes}
    require_equal("recipe", outcomes)

    rates = rates_in_turns({who: Loop(x) for who, x in epochs.items()}, len(paths), rounds, 1)
    rows = [
        [who, with_spread(own), *(f"{paired_ratio(own, rates[peer]):.2f}×" for peer in peers)]
        for who, own in rates.items()
    ]
    print(
        f"Photos a second through the ImageNet recipe, in batches of {BATCH}, on {CORES} cores. "
        "The cache is a file of the photos at 256 × 256; all others decode the JPEGs.\n"
    )
    print(table(["Loader", "Rate", *(f"Over {peer}" for peer in peers)], rows))


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
