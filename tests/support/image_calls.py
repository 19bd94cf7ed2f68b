"""A call of every image function, on an image `x` of about 24 × 40 × 3, for the laws to share.

`tf` is TensorFlow, or anything that has its `image`, `shape`, `slice` and `stack`.
"""

import functools

BOXES = [[0.1, 0.2, 0.8, 0.9], [0.7, 1.2, -0.1, 0.3], [0.0, 0.0, 1.0, 1.0]]
METHODS = [
    "bilinear",
    "nearest",
    "bicubic",
    "area",
    "lanczos3",
    "lanczos5",
    "gaussian",
    "mitchellcubic",
]


def call(name, *args, **options):
    return lambda tf, x: getattr(tf.image, name)(x, *args, **options)


def after(first, second):
    return lambda tf, x: second(tf, first(tf, x))


def named(*calls):
    return {f"{name}{args}".replace(" ", ""): call(name, *args) for name, *args in calls}


def crop_and_resize(tf, x, size, method):
    batch = tf.stack([x, x[::-1]])
    return tf.image.crop_and_resize(batch, BOXES, [0, 1, 1], size, method, extrapolation_value=3)


def distorted_crop(tf, x, name, seed):
    begin, size, _ = getattr(tf.image, name)(tf.shape(x), [BOXES[:1]], seed=seed)
    return tf.slice(x, begin, size)


floats, octets = call("convert_image_dtype", "float32"), call("convert_image_dtype", "uint8")

# These give TensorFlow's values to the bit, on images and on batches.
EXACT = named(
    ("flip_left_right",),
    ("flip_up_down",),
    ("transpose",),
    *[("rot90", k) for k in range(-1, 4)],
    *[("central_crop", fraction) for fraction in (0.3, 0.5, 0.875, 1.0)],
    ("crop_to_bounding_box", 1, 2, 10, 20),
    ("pad_to_bounding_box", 1, 2, 33, 47),
    *[("resize_with_crop_or_pad", *size) for size in ((11, 51), (35, 9), (24, 40))],
    *[("resize_with_pad", *size) for size in ((17, 17), (30, 91))],
    ("resize_with_pad", 17, 17, "nearest"),
    *[("resize", size, method) for size in ((7, 9), (31, 57)) for method in METHODS[:2]],
    ("resize", (17, 17), "bilinear", True),
    *[
        ("convert_image_dtype", to)
        for to in ("uint8", "uint16", "int8", "int16", "float32", "float64")
    ],
    ("convert_image_dtype", "uint8", True),
    ("adjust_brightness", 0.3),
    ("adjust_brightness", -0.3),
) | {
    "rot90 by a tensor": lambda tf, x: tf.image.rot90(x, tf.shape(x)[-1]),
    "resize to a tensor": lambda tf, x: tf.image.resize(x, tf.shape(x)[-3:-1] // 2),
    "resize to a mix": lambda tf, x: tf.image.resize(x, [5, tf.shape(x)[-2] // 2]),
    "crop by a tensor": lambda tf, x: tf.image.crop_to_bounding_box(x, 1, tf.shape(x)[-1], 4, 5),
    "grayscale_to_rgb": lambda tf, x: tf.image.grayscale_to_rgb(x[..., :1]),
}

# These sum in another order, or round at another step.
CLOSE = named(
    *[
        ("resize", size, method, False, antialias)
        for method in METHODS
        for size, antialias in (((7, 9), True), ((11, 57), False))
    ],
    ("adjust_contrast", 1.7),
    ("adjust_gamma", 0.6, 1.1),
    ("adjust_hue", 0.2),
    ("adjust_hue", -0.45),
    ("adjust_saturation", 0.4),
    ("adjust_saturation", 3),
    ("rgb_to_grayscale",),
    ("per_image_standardization",),
) | {
    "rgb_to_hsv": after(floats, call("rgb_to_hsv")),
    "hsv_to_rgb": after(floats, call("hsv_to_rgb")),
}

# Exact, and for one image only.
SINGLE = {
    **named(("adjust_jpeg_quality", 40)),
    **{
        f"crop_and_resize {method} {size}": functools.partial(
            crop_and_resize, size=size, method=method
        )
        for method in METHODS[:2]
        for size in ((1, 1), (6, 9))
    },
    "png round trip": after(after(octets, call("encode_png")), call("decode_png", 3)),
    "jpeg round trip": after(after(octets, call("encode_jpeg")), call("decode_jpeg")),
    "jpeg shape": after(after(octets, call("encode_jpeg")), call("extract_jpeg_shape")),
    "is_jpeg": after(after(octets, call("encode_jpeg")), call("is_jpeg")),
}

_RANDOM_ARGUMENTS = {
    "random_flip_left_right": (),
    "random_flip_up_down": (),
    "random_crop": ([10, 12, 3],),
    "random_brightness": (0.3,),
    "random_contrast": (0.5, 1.5),
    "random_hue": (0.3,),
    "random_saturation": (0.5, 1.5),
    "random_jpeg_quality": (20, 90),
}


def random_calls(prefix, seed):
    """The seeded calls, or with the prefix "stateless_" the stateless ones."""
    calls = {
        prefix + name: call(prefix + name, *args, seed=seed)
        for name, args in _RANDOM_ARGUMENTS.items()
    }
    box = f"{prefix}sample_distorted_bounding_box"
    return {**calls, box: functools.partial(distorted_crop, name=box, seed=seed)}


RANDOM = random_calls("", 7) | random_calls("stateless_", (1, 2))
