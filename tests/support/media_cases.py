"""Calls of the names that augmentation, detection and speech programs use."""

import io
import wave

import numpy as np
from op_cases import below, each, within
from op_runs import Values, case

from feedline.compat import tf, tf1

FEEDLINE = {"tf": tf, "v1": tf1}

PHOTOS = within(0, 256, [(2, 9, 11, 3), (2, 1, 1, 1), (2, 12, 5, 4)])
TRANSFORMS = [
    "[[0.8, -0.6, 3, 0.6, 0.8, -2, 0, 0]]",
    "[[1, 0, 0.5, 0, 1, -1.5, 0, 0], [-7.3, 0.4, 30, 1, 6.1, -40, 0, 0]]",
    "[[1, 0.2, 0, 0.1, 1, 0, -0.25, 0], [1, 0, 0, 0, 1, 0, 0.03, -0.02]]",  # Through a horizon.
]
WARP = (
    "tf.raw_ops.ImageProjectiveTransformV{}(images=x, transforms={}, output_shape={}, "
    "interpolation='{}', {})"
)
PATCHES = [
    "[1, 3, 3, 1], [1, 3, 3, 1], [1, 1, 1, 1], 'VALID'",
    "[1, 2, 4, 1], [1, 1, 2, 1], [1, 2, 1, 1], 'SAME'",
]
F, N = "tf.constant(2.5)", "tf.shape(x)[0]"

# These give TensorFlow's values to the bit.
EXACT = [
    *[
        case(
            ", ".join(
                WARP.format(3, transforms, [10, 13], way, f"fill_mode='{mode}', fill_value=7.5")
                for transforms in TRANSFORMS
            ),
            "uint8 float32 int32 float64 float16",
            x=PHOTOS,
        )
        for way in ("NEAREST", "BILINEAR")
        for mode in ("CONSTANT", "REFLECT", "WRAP", "NEAREST")
    ],
    case(WARP.format(2, TRANSFORMS[0], "tf.shape(x)[1:3]", "BILINEAR", ""), "uint8", x=PHOTOS),
    *each(
        "tf.image.extract_patches(x, $)",
        PATCHES,
        "uint8 float32 int64",
        x=[(2, 7, 9, 3), (1, 6, 6, 1), (0, 6, 6, 2)],
    ),
    case("tf.histogram_fixed_width(x, [0, 255], 256)", "int32 int64", x=within(-9, 300, (40, 30))),
    case("tf.histogram_fixed_width(x, [-3, 2.5], 7)", "float32 float64", x=[(99,), (0, 2), ()]),
    case("tf.histogram_fixed_width(x, [-1, 1])", x=(99,)),
    case("tf.dynamic_stitch([[3, 0], 1, [[2]]], [x, y, y[None, None]])", x=(2, 3), y=(3,)),
    case(
        "tf.dynamic_stitch([tf.range(6), at], [x, y])",
        "float32 int64 string",
        x=(6,),
        at=below(6, (4,)),
        y=(4,),
    ),
    *each(
        "tf.image.non_max_suppression(x, tf.round(y), $)",
        ["50", "3, 0.1", "50, 0.0", "50, 1.0, 0.0", "0"],
        x=within(0, 1, [(40, 4), (0, 4)]),
        y=[(40,), (0,)],
    ),
    case("tf.image.non_max_suppression(tf.round(x), y, 99, 0.25)", x=(60, 4), y=(60,)),
    *each(
        "$",
        [
            "tf.image.draw_bounding_boxes(x, y, None)",
            "tf.image.draw_bounding_boxes(x, y, [[1.0, 2, 3, 4], [5, 6, 7, 8]])",
            "v1.image.draw_bounding_boxes(x, y, 'drawn')",
        ],
        "float32 float16",
        x=[(2, 19, 23, 3), (1, 9, 7, 1), (1, 12, 12, 4)],
        y=[Values((n, 45, 4), -0.4, 1.4, "float32") for n in (2, 1, 1)],
    ),
    case("v1.sparse_to_dense([3, 0], [5], x, validate_indices=False)", x=[(), (2,)]),
    case("v1.sparse_to_dense([[0, 1], [1, 2]], [2, 3], x, 7)", "int64 float32", x=(2,)),
    case("v1.sparse_to_dense(at, [4], x)", at=below(4), x=()),
    case(
        "x - [y[0], y[1]], [y[1], 2] * x, x < [y[0], 1]", x=(3, 2), y=Values((2,), dtype="float64")
    ),
    case("x + [y, y]", "int32 float32", x=(2,), y=Values((), dtype="int64")),
    case("tf.scalar_mul(-2, x)", "float32 int32", x=(2, 3)),
    case("tf.constant(tf.get_static_value(tf.shape(np.ones((2, 5, 1))))) + x", "int32", x=(3,)),
    case(f"tf.zeros([1, {F}, {N}]), tf.ones([{F}], tf.uint8)", x=(3,)),
    case(f"tf.convert_to_tensor([{N}, {F}, 1], tf.float32)", x=(3,)),
    case(f"tf.image.resize(x, [{F}, {N}])", x=(3, 4, 1)),
    *each(
        "tf.signal.frame(x, $)",
        ["4, 2", "3, 5, True", "5, 2, True, 9", "2, 1, axis=0", "3, 2, True, axis=-1"],
        "float32 int32",
        x=[(2, 11), (3,), (2, 3, 10)],
    ),
    case("tf.signal.frame(x, n + 1, n + 2, True, axis=1)", x=(2, 9, 2), n=below(4)),
    case("tf.audio.encode_wav(x, 8000)", x=within(-1.2, 1.2, [(50, 2), (7, 1)])),
    case("tf.audio.encode_wav(tf.round(x) / 65536, 44100)", x=(50, 1)),
    *each(
        "tf.audio.decode_wav(tf.audio.encode_wav(x, 8000)$)",
        ["", ", 1", ", 3, 20", ", desired_samples=60"],
        x=within(-1, 1, [(50, 2), (7, 1)]),
    ),
]

LENGTHS = "(1, 2, 7, 16, 400)"
SOUNDS = within(-1, 1, [(2, 100), (64,), (5,)])

# These sum in another order, or round at another step.
CLOSE = [
    *each(
        "v1.image.resize_bicubic(x, [7, 4]$)", ["", ", True", ", half_pixel_centers=True"], x=PHOTOS
    ),
    *each(
        "tf.nn.depthwise_conv2d(x, tf.reshape(w, [3, 2, 3, 2]), $)",
        [
            "[1, 1, 1, 1], 'VALID', dilations=[1, 1]",
            "(1, 2, 2, 1), 'SAME'",
            "[1, 1, 1, 1], 'SAME', dilations=[2, 1]",
            "[1, 1, 1, 1], [[0, 0], [1, 2], [0, 1], [0, 0]]",
        ],
        "float32 float64",
        x=within(-1, 1, [(2, 7, 8, 3), (1, 6, 5, 3)]),
        w=within(-1, 1, (36,)),
    ),
    case(
        "tf.nn.depthwise_conv2d(x, w, [1] * 4, 'SAME')",
        x=(1, 6, 7, 3),
        w=within(0, 1, (5, 1, 3, 1)),
    ),
    *each(
        "tf.nn.conv3d(x, tf.reshape(w, [3, 2, 3, 2, 4]), $)",
        [
            "[1] * 5, 'VALID'",
            "[1] * 5, 'SAME'",
            "[1, 2, 1, 3, 1], 'SAME'",
            "[1, 3, 2, 1, 1], 'VALID'",
        ],
        x=within(-1, 1, [(2, 5, 6, 7, 2), (1, 4, 4, 4, 2)]),
        w=within(-1, 1, (144,)),
    ),
    case(
        "v1.nn.depthwise_conv2d(x, np.ones((2, 2, 3, 1), 'f'), [1] * 4, 'VALID', rate=[2, 2]), "
        "v1.nn.conv3d(x[None], filter=np.ones((1, 2, 2, 3, 1), 'f'), strides=[1] * 5, "
        "padding='SAME')",
        x=within(-1, 1, (1, 6, 7, 3)),
    ),
    *each(
        f"[tf.signal.$ for n in {LENGTHS}]",
        [
            "hann_window(n)",
            "hann_window(n, False, tf.float64)",
            "hamming_window(n)",
            "hamming_window(n, periodic=False)",
            "vorbis_window(n)",
            "kaiser_window(n)",
            "kaiser_window(n, 3, tf.float64)",
            "kaiser_bessel_derived_window(n + 1, 4.0)",
        ],
    ),
    case("tf.signal.hann_window(n + 1)", n=below(9)),
    *each("tf.signal.rfft(x$)", ["", ", [16]", ", [129]"], "float32 float64", x=SOUNDS),
    *each(
        "tf.signal.stft(x, $)",
        [
            "16, 8",
            "25, 10, pad_end=True",
            "5, 7, 24, tf.signal.hamming_window",
            "20, 7, 16, None",
        ],
        "float32 float64",
        x=SOUNDS,
    ),
    case("tf.abs(tf.signal.stft(x, n + 14, 8))", x=within(-1, 1, (70,)), n=below(5)),
    *each(
        "tf.signal.linear_to_mel_weight_matrix($)",
        ["", "8, 65, 16000, 0.0, 8000.0", "80, 257, tf.constant(16000), 80, 7600, tf.float64"],
    ),
    case("tf.signal.mfccs_from_log_mel_spectrograms(x)", "float32 float64", x=[(3, 20), (7,)]),
]

# Each with the shapes of `x` and `y`, and whether they fit.
SHAPE_CLAIMS = [
    ("[(x, ('N', 3)), (y, ('N',))]", (2, 3), (2,), True),
    ("[(x, ('N', 3)), (y, ('N',))]", (2, 3), (4,), False),
    ("[(x, ('N', 3)), (y, ('N',))]", (2, 4), (2,), False),
    ("[(x, ('N', 3)), (y, ('N',))]", (2, 3, 1), (2,), False),
    ("[(x, ('N', 3)), (y, ('N',))]", (1, 3), (), True),
    ("[(x, 'NN'), (y, None)]", (2, 3), (), False),
    ("[(x, (..., 'C')), (y, ('*', None, 'C'))]", (5, 2, 3), (4, 3), True),
    ("[(x, (..., 'C')), (y, ('*', None, 'C'))]", (5, 2, 3), (3,), False),
    ("[(x, '.2'), (y, ())]", (5, 2), (), True),
    ("[(x, '.2'), (y, ())]", (5, 2), (1, 1), False),
    ("[(x, ('N', ...))]", (5, 2), (), False),
]


def shapes_outcome(library, claim, shapes, mode):
    """The name of the error of `assert_shapes`, or None. `mode` says what placeholders know."""
    tf, v1 = library["tf"], library["v1"]
    arrays = [np.zeros(shape, np.float32) for shape in shapes]
    try:
        if mode == "eager":
            return tf.debugging.assert_shapes(eval(claim, dict(zip("xy", arrays))))
        with tf.Graph().as_default(), v1.Session() as session:
            known = {"all": shapes, "rank": [[None] * len(s) for s in shapes], "none": [None] * 2}
            inputs = [v1.placeholder(tf.float32, shape) for shape in known[mode]]
            check = v1.debugging.assert_shapes(eval(claim, dict(zip("xy", inputs))))
            return session.run(check, dict(zip(inputs, arrays)))
    except (ValueError, tf.errors.InvalidArgumentError) as error:
        return type(error).__name__


def wav_file(samples, width=2, rate=16_000):
    with wave.open(contents := io.BytesIO(), "wb") as file:
        file.setparams((1, width, rate, 0, "NONE", ""))
        file.writeframes(np.array(samples, f"i{width}").tobytes())
    return contents.getvalue()


# Each with words of its error.
BAD_WAVS = {
    "empty": (b"", "header is cut short"),
    "another format": (b"OggS" + bytes(60), "start with b'OggS"),
    "a cut header": (wav_file([1, 2])[:30], "Expected a WAV file"),
    "cut samples": (wav_file(range(9))[:-5], "6 of its 9 samples"),
    "8 bits": (wav_file([1, 2], 1), "16 bits, got 8"),
}
