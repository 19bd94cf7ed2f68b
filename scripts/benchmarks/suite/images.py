"""The ops on images: on photos, and on many small ones."""

import numpy as np
from library import tf
from PIL import Image

from .case import Check, case

Dataset, AUTOTUNE = tf.data.Dataset, tf.data.AUTOTUNE


def _mapped(values, function):
    return Dataset.from_tensor_slices(values).map(function, num_parallel_calls=AUTOTUNE)


def _pixels(data, size, count):
    """Decoded photos of one size, so that an op is timed without the decoder."""
    photos = []
    for path in data.paths("suite/photos/*")[:count]:
        with Image.open(path) as photo:
            photos.append(np.asarray(photo.convert("RGB").resize(size)))
    return np.stack(photos)


def _photos(data, function, count=32):
    return _mapped(_pixels(data, (500, 375), count), function).batch(8)


def _thumbnails(data, function):
    return _mapped(np.tile(_pixels(data, (32, 32), 32), (32, 1, 1, 1)), function).batch(64)


@case
def decode_jpeg(data):
    return _mapped(data.contents("suite/photos/*"), lambda x: tf.io.decode_jpeg(x, 3))


@case
def decode_png(data):
    return _mapped(data.contents("suite/masks/*") * 2, tf.io.decode_png)


@case(tolerance=1e-3)
def read_decode_and_resize(data):
    def load(path):
        photo = tf.io.decode_image(tf.io.read_file(path), 3, expand_animations=False)
        return tf.image.resize(photo, (180, 180))

    return _mapped(data.paths("suite/photos/*"), load).batch(8)


def _cropped(photo, window):
    """Less the last column, where TensorFlow's colours are not those of the whole photo."""
    return tf.io.decode_and_crop_jpeg(photo, window, 3)[:, :-1]


@case
def decode_and_crop_jpeg(data):
    return _mapped(data.contents("suite/photos/*"), lambda x: _cropped(x, [20, 20, 64, 64]))


@case
def decode_and_crop_12_megapixels(data):
    photo = tf.constant(data.contents("suite/large.jpg")[0])
    windows = np.array([[top, 1500, 512, 512] for top in (0, 800, 1600, 2400)], np.int32)
    return _mapped(windows, lambda window: _cropped(photo, window))


@case
def encode_and_decode_jpeg(data):
    return _photos(data, lambda x: tf.io.decode_jpeg(tf.io.encode_jpeg(x), 3), 16)


@case
def encode_and_decode_png(data):
    return _thumbnails(data, lambda x: tf.io.decode_png(tf.io.encode_png(x)))


@case(tolerance=1)
def adjust_jpeg_quality(data):
    return _photos(data, lambda x: tf.image.adjust_jpeg_quality(x, 60), 16)


def _resized(data, method, count=32, **options):
    return _photos(data, lambda x: tf.image.resize(x, (224, 224), method, **options), count)


@case(tolerance=1e-3)
def resize_bilinear(data):
    return _resized(data, "bilinear")


@case(tolerance=1e-2)
def resize_antialiased(data):
    return _resized(data, "bilinear", 16, antialias=True)


@case
def resize_nearest(data):
    return _resized(data, "nearest")


@case(tolerance=1e-2)
def resize_bicubic(data):
    return _resized(data, "bicubic", 16)


@case(tolerance=1e-2)
def resize_area(data):
    return _resized(data, "area", 16)


@case(tolerance=1e-2)
def resize_lanczos(data):
    return _resized(data, "lanczos3", 16)


@case(tolerance=1e-3)
def resize_thumbnails(data):
    return _thumbnails(data, lambda x: tf.image.resize(x, (48, 48)))


@case(tolerance=1e-3)
def resize_with_pad(data):
    return _photos(data, lambda x: tf.image.resize_with_pad(x, 224, 224))


@case(tolerance=1e-2)
def crop_and_resize(data):
    boxes = [[0.1, 0.1, 0.6, 0.7], [0.3, 0.2, 0.9, 0.9]]
    return _photos(data, lambda x: tf.image.crop_and_resize(x[None], boxes, [0, 0], (112, 112)))


@case
def crop_flip_and_rotate(data):
    return _photos(
        data, lambda x: tf.image.rot90(tf.image.flip_left_right(tf.image.central_crop(x, 0.8)))
    )


@case(tolerance=1)
def grayscale(data):
    return _photos(data, tf.image.rgb_to_grayscale)


@case(tolerance=1e-4)
def standardize_thumbnails(data):
    return _thumbnails(data, tf.image.per_image_standardization)


@case(tolerance=1e-4)
def brightness_and_contrast(data):
    def adjust(x):
        x = tf.image.convert_image_dtype(x, tf.float32)
        return tf.image.adjust_contrast(tf.image.adjust_brightness(x, 0.1), 1.2)

    return _photos(data, adjust, 16)


@case(tolerance=2)
def hue_and_saturation(data):
    return _photos(data, lambda x: tf.image.adjust_saturation(tf.image.adjust_hue(x, 0.1), 1.3), 8)


@case(check=Check.SHAPES)
def augment_thumbnails(data):
    def augment(x):
        x = tf.image.random_crop(tf.image.resize_with_crop_or_pad(x, 40, 40), (32, 32, 3))
        return tf.cast(tf.image.random_flip_left_right(x), tf.float32) / 255

    return _thumbnails(data, augment)
