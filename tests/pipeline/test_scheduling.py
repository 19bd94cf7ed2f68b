"""Threads stay busy, memory stays bounded and Ctrl-C arrives. Nothing here asserts on a clock."""

import io
import random
import select
import signal
import statistics
import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import Image
from thread_counts import on_threads

from feedline import datasets
from feedline.compat import tf
from feedline.pipeline import AUTOTUNE, Dataset

needs_linux = pytest.mark.skipif(sys.platform != "linux", reason="uses signals, limits and /proc")


def output_of(program, *arguments, cwd):
    command = [sys.executable, "-c", program, *map(str, arguments)]
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


def waiting(seconds, result):
    """A function that only waits, and how many calls each element saw under way halfway through."""
    running, seen = set(), {}

    def wait(x):
        running.add(int(x))
        time.sleep(seconds / 2)
        seen[int(x)] = len(running)
        time.sleep(seconds / 2)
        running.remove(int(x))
        return result

    return wait, seen


@pytest.mark.parametrize("batch_size", [32, 128])
def test_64_threads_keep_60_calls_under_way_for_batches_of_float_images(batch_size):
    wait, seen = waiting(0.1, np.zeros((224, 224, 3), np.float32))
    spec = tf.TensorSpec((224, 224, 3), tf.float32)
    ds = Dataset.range(1536).numpy_map(wait, AUTOTUNE, output_signature=spec).batch(batch_size)
    assert sum(len(batch) for batch in on_threads(ds, 64).as_numpy_iterator()) == 1536
    assert statistics.median(seen[x] for x in range(384, 1152)) >= 60


def test_32_parallel_calls_do_not_fall_back_in_mid_run():
    wait, seen = waiting(0.05, np.int64(0))
    ds = Dataset.range(3000).numpy_map(wait, 32, output_signature=tf.TensorSpec([], tf.int64))
    assert len(list(ds)) == 3000
    steady = [seen[x] for x in range(100, 2900)]
    assert max(steady) == 32
    assert statistics.median(steady) >= 28
    assert sum(count < 4 for count in steady) < 32  # A busy machine may stall a few.


INTERRUPTED = """
import gc, os, signal, sys, time
from feedline.compat import tf

def interrupt(*arguments):
    blocked.clear()  # So that closing the iterator need not wait for the generator.
    signal.default_int_handler(*arguments)

def generate(blocked):
    while blocked:
        time.sleep(0.001)
    yield 0

signal.signal(signal.SIGINT, interrupt)
gc.disable()  # Python drops what is raised in a finalizer, so earlier loops are collected apart.
for trial in range(int(sys.argv[1])):
    blocked = [True]
    ds = tf.data.Dataset.from_generator(lambda own=blocked: generate(own), tf.int64, [])
    ds = ds.prefetch(1) if trial % 2 else ds.map(lambda x: x + 1).batch(2).prefetch(2)
    try:
        os.write(1, b"ready\\n")
        for _ in ds:
            pass
        os.write(1, b"swallowed\\n")
    except BaseException as error:
        os.write(1, f"{type(error).__name__}\\n".encode())
    gc.collect(0)
"""


@needs_linux
def test_5000_ctrl_cs_early_in_a_loop_over_a_blocked_generator_all_arrive():
    trials, moments = 5000, random.Random(0)

    def said():
        return child.stdout.readline() if select.select([child.stdout], [], [], 30)[0] else "hung"

    command = [sys.executable, "-c", INTERRUPTED, str(trials)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, bufsize=0) as child:
        try:
            for trial in range(trials):
                assert said() == b"ready\n"
                time.sleep(moments.uniform(0, 0.003) * moments.random())
                child.send_signal(signal.SIGINT)
                assert said() == b"KeyboardInterrupt\n", f"in trial {trial}"
            assert child.wait(30) == 0
        finally:
            child.kill()


def jpeg(width, height):
    content = io.BytesIO()
    Image.linear_gradient("L").resize((width, height)).convert("RGB").save(content, "JPEG")
    return content.getvalue()


class Photos(datasets.core.GeneratorBasedBuilder, skip_registration=True):
    VERSION = "1.0.0"

    def _info(self):
        return datasets.core.DatasetInfo(
            builder=self, features={"image": datasets.features.Image()}
        )

    def _split_generators(self, dl_manager):
        return {
            "small": self._generate_examples(jpeg(64, 48), 2000),
            "large": self._generate_examples(jpeg(4000, 3000), 40),
        }

    def _generate_examples(self, content, count):
        for key in range(count):
            yield key, {"image": io.BytesIO(content)}


@pytest.fixture(scope="module")
def photos(tmp_path_factory):
    Photos(data_dir=(folder := tmp_path_factory.mktemp("photos"))).download_and_prepare()
    return folder


SHRINKING = """
import re, sys
from pathlib import Path
from feedline import datasets
from feedline.compat import tf

way, how, split, count, batch_size = sys.argv[1:]
shrink = {
    "crop": lambda photo: tf.image.random_crop(photo, (224, 224, 3)),
    "resize": lambda photo: tf.image.resize(photo, (64, 64)),
}[how]

def load(**options):
    return datasets.load("photos", split=split, data_dir=".", **options).repeat().take(int(count))

def decode(example):
    return tf.io.decode_jpeg(example["image"], 3)

encoded = load(decoders={"image": datasets.decode.SkipDecoding()})
ds = {
    "one map": lambda: encoded.map(lambda example: shrink(decode(example)), -1),
    "two maps": lambda: encoded.map(decode, -1).map(shrink, -1),
    "load and shuffle": lambda: load().shuffle(16, 0).map(lambda x: shrink(x["image"]), -1),
}[way]()
options = tf.data.Options()
options.threading.private_threadpool_size = 2  # Each thread may hold a photo.
assert sum(len(batch) for batch in ds.batch(int(batch_size)).with_options(options)) == int(count)
print(re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1])
"""
WAYS = ["one map", "two maps", "load and shuffle"]


def peak_mib(folder, *arguments):
    return int(output_of(SHRINKING, *arguments, cwd=folder)) // 1024


@needs_linux
@pytest.mark.parametrize(("way", "batch_size"), [*((way, 32) for way in WAYS), ("two maps", 128)])
def test_a_crop_does_not_keep_its_12_megapixel_photo(way, batch_size, photos):
    assert peak_mib(photos, way, "crop", "large", batch_size, batch_size) < 400


@needs_linux
@pytest.mark.parametrize("way", WAYS)
def test_memory_stays_bounded_when_12_megapixel_photos_follow_thumbnails(way, photos):
    assert peak_mib(photos, way, "resize", "small+large", 2040, 32) < 400


FULL_DISK = """
import resource, sys
from feedline.compat import tf

ds = tf.data.Dataset.range(2000).map(lambda x: tf.fill([500], x)).cache(sys.argv[1])
limits = resource.getrlimit(resource.RLIMIT_FSIZE)
resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
try:
    list(ds)
except (OSError, tf.errors.OpError) as error:
    print(error)
resource.setrlimit(resource.RLIMIT_FSIZE, limits)
assert [int(x[0]) for x in ds] == list(range(2000))
"""


@needs_linux
def test_a_full_disk_under_a_cache_gives_its_path_and_the_next_loop_is_whole(tmp_path):
    assert str(tmp_path / "numbers") in output_of(FULL_DISK, tmp_path / "numbers", cwd=tmp_path)


def test_a_thousand_chained_maps_run():
    ds = Dataset.range(5)
    for _ in range(1000):
        ds = ds.map(lambda x: x + 1)
    iterator = ds.batch(2).as_numpy_iterator()
    next(iterator)
    iterator.load_state_dict(iterator.state_dict())
    assert [batch.tolist() for batch in iterator] == [[1002, 1003], [1004]]
