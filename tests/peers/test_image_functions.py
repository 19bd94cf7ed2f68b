"""Every image function against TensorFlow's: values, dtypes and static shapes, in each mode."""

import inspect

import numpy as np
import pytest
import tensorflow as tf
from image_calls import CLOSE, EXACT, RANDOM, SINGLE
from image_files import picture

from feedline import engine
from feedline.engine import image
from feedline.engine.image.resizing import resize_images
from feedline.pipeline import Dataset

PHOTOS = np.stack([picture(seed=seed) for seed in range(3)])
PHOTOS[:, 0, :3] = [[0, 0, 0], [255, 255, 255], [255, 0, 255]]
FLOATS = (PHOTOS / 255).astype(np.float32)
CALLS = EXACT | CLOSE | SINGLE


def assert_agree(name, ours, theirs):
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    if name in CLOSE:
        step = 1 if theirs.dtype == np.uint8 else 5e-5 * np.abs(theirs).max()
        np.testing.assert_allclose(ours, theirs, rtol=0, atol=step, strict=True)
    else:
        np.testing.assert_array_equal(ours, theirs, strict=True)


@pytest.mark.parametrize("name", CALLS)
def test_values_eagerly_in_a_session_and_in_map(name):
    call = CALLS[name]
    for images in (PHOTOS, FLOATS):
        wanted = [call(tf, tf.constant(x)).numpy() for x in images]
        assert_agree(name, call(engine, engine.constant(images[0])), wanted[0])
        with engine.Graph().as_default(), engine.Session() as session:
            x = engine.placeholder(images.dtype, [None, None, 3])
            assert_agree(name, session.run(call(engine, x), {x: images[0]}), wanted[0])
        mapped = Dataset.from_tensor_slices(images).map(lambda x: call(engine, x))
        assert_agree(name, list(mapped.as_numpy_iterator()), wanted)
        if name not in SINGLE:
            assert_agree(name, call(engine, engine.constant(images)), call(tf, tf.constant(images)))


def static_spec(library, placeholder, call, shape, dtype="uint8"):
    with library.Graph().as_default():
        result = call(library, placeholder(dtype, shape))
    return result.dtype.name, result.shape.as_list() if result.shape else None


def assert_knows_as_much(call, shape, dtype="uint8", *, or_more=False):
    ours = static_spec(engine, engine.placeholder, call, shape, dtype)
    theirs = static_spec(tf, tf.compat.v1.placeholder, call, shape, dtype)
    if or_more:
        ours = ours[0], [size and known for known, size in zip(ours[1], theirs[1], strict=True)]
    assert ours == theirs, shape


@pytest.mark.parametrize("name", CALLS | RANDOM)
def test_static_shapes(name):
    shapes = [[24, 40, 3], [None, None, 3]]
    if name == "stateless_sample_distorted_bounding_box":
        del shapes[0]  # There, the shape is itself a random draw.
    for shape in shapes if name in SINGLE | RANDOM else [*shapes, [None, 24, 40, 3]]:
        or_more = name.startswith(("rot90", "resize to a tensor"))
        assert_knows_as_much((CALLS | RANDOM)[name], shape, or_more=or_more)


@pytest.mark.parametrize(
    ("name", "args"),
    [
        *[
            (f"decode_{kind}", args)
            for kind in ("image", "jpeg", "png", "bmp", "webp")
            for args in ([], [3])
        ],
        ("decode_image", [1, "float32", None, False]),
        ("decode_gif", []),
        ("decode_and_crop_jpeg", [[1, 2, 3, 4], 3]),
    ],
)
def test_static_shapes_of_decoders(name, args):
    assert_knows_as_much(lambda tf, x: getattr(tf.image, name)(x, *args), [], "string")


OWN = ["decode_png_indices", "normalize", "projective_transform"]
OWN += ["random_resized_crop", "resize_and_center_crop"]


@pytest.mark.parametrize("name", [n for n in image.__all__ if n.islower() and n not in OWN])
def test_arguments_have_tensorflows_names_and_order(name):
    ours, theirs = (inspect.signature(getattr(m, name)).parameters for m in (image, tf.image))
    assert list(ours) == list(theirs)


@pytest.mark.parametrize("align_corners", [False, True])
@pytest.mark.parametrize("method", range(4))
@pytest.mark.parametrize("size", [(1, 1), (7, 9), (47, 81), (24, 40)])
def test_the_older_resize(size, method, align_corners):
    ours = resize_images(PHOTOS, size, method, align_corners)
    theirs = tf.compat.v1.image.resize_images(PHOTOS, size, method, align_corners)
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=0.01 if method > 1 else 0, strict=True)


def test_distorted_boxes_are_distributed_as_tensorflows():
    def quartiles(module):
        arguments = [120, 200, 3], [[[0.2, 0.1, 0.7, 0.5]]]
        sample = module.stateless_sample_distorted_bounding_box
        boxes = [sample(*arguments, (seed, 1), 0.5)[2].numpy().ravel() for seed in range(1000)]
        return np.percentile(boxes, [25, 50, 75], axis=0)

    np.testing.assert_allclose(quartiles(image), quartiles(tf.image), atol=0.04)
