"""TensorFlow 2's names: `from feedline.compat import tf`."""

# Type checkers and editors see the modules for which the namespaces stand.
# mypy: disable-error-code="assignment"
# ruff: noqa: F821

from ..engine import *
from ..engine import initializers as _initializers
from ..engine.debugging import Assert as Assert
from ..engine.debugging import assert_equal as assert_equal
from ..engine.debugging import assert_greater as assert_greater
from ..engine.debugging import assert_less as assert_less
from ..engine.debugging import assert_rank as assert_rank
from ..engine.dtypes import *
from ..engine.ops import *
from ..engine.strings import as_string as as_string
from ..engine.strings import kernels as _text
from . import forwarding as _forwarding
from . import inert as _inert
from . import namespaces as _namespaces
from .composed import *
from .inert import device as device
from .inert import get_logger as get_logger
from .namespaces import Later as _Later
from .namespaces import Namespace as _Namespace

__version__ = "2.22.0+feedline"  # The release whose behaviour the tests compare with.

constant_initializer = _initializers.Constant
ones_initializer = _initializers.Ones
random_normal_initializer = _initializers.RandomNormalV2
random_uniform_initializer = _initializers.RandomUniformV2
zeros_initializer = _initializers.Zeros

data = _Namespace(
    "tf.data",
    "pipeline",
    without="Profile StageProfile Vocabulary causal_lm io ptb_dataset ptb_producer tokenize",
    experimental=_Namespace("tf.data.experimental", "compat.data_experimental"),
)
audio = _Namespace("tf.audio", "engine.audio")
bitwise = _Namespace("tf.bitwise", "engine.bitwise")
debugging = _Namespace("tf.debugging", "engine.debugging")
distribute = _Namespace("tf.distribute", "compat.distribute")
dtypes = _Namespace("tf.dtypes", "engine.dtypes", cast=cast, saturate_cast=saturate_cast)
errors = _Namespace("tf.errors", "engine.errors")
image = _Namespace(
    "tf.image",
    "engine.image",
    without="decode_png_indices normalize projective_transform random_resized_crop "
    "resize_and_center_crop",
)
io = _Namespace(
    "tf.io",
    "pipeline.io",
    without="BytesList Example Feature FeatureList FeatureLists Features FloatList Int64List "
    "SequenceExample",
    gfile=_Namespace("tf.io.gfile", "engine.files.gfile"),
)
linalg = _Namespace("tf.linalg", "engine.linalg")
lookup = _Namespace("tf.lookup", "engine.lookup")
math = _Namespace("tf.math", "engine.math")
nest = _Namespace("tf.nest", "engine.nest")
nn = _Namespace("tf.nn", "engine.nn", without="xw_plus_b")
queue = _Namespace(
    "tf.queue",
    FIFOQueue=FIFOQueue,
    PaddingFIFOQueue=PaddingFIFOQueue,
    RandomShuffleQueue=RandomShuffleQueue,
)
ragged = _Namespace("tf.ragged", "engine.ragged", without="RaggedTensorValue")
random = _Namespace(
    "tf.random",
    "engine.random",
    without="stateless_shuffle",
    experimental=_Namespace(
        "tf.random.experimental",
        stateless_fold_in=_Later("engine.random", "fold_in"),
        stateless_shuffle=_Later("engine.random", "stateless_shuffle"),
        stateless_split=_Later("engine.random", "split"),
    ),
)
raw_ops = _Namespace("tf.raw_ops", "compat.raw_ops")
signal = _Namespace("tf.signal", "engine.signal")
sparse = _Namespace("tf.sparse", "engine.sparse")
strings = _Namespace("tf.strings", "engine.strings")
summary = _Namespace("tf.summary", "compat.summary")
test = _Namespace("tf.test", "compat.testing")
train = _Namespace(
    "tf.train",
    "pipeline.example.messages",
    "compat.checkpoints",
    Coordinator=_Later("engine.train", "Coordinator"),
)
version = _Namespace("tf.version", VERSION=__version__)

compat = _Namespace(
    "tf.compat",
    v1=_Later("compat.tf1"),
    v2=_Later("compat.tf"),
    as_bytes=_text.as_bytes,
    as_str=_text.as_text,
    as_text=_text.as_text,
    forward_compatible=_inert.forward_compatible,
)
autograph = _Namespace(
    "tf.autograph",
    set_verbosity=_inert.accept,
    to_graph=_inert.to_graph,
    experimental=_Namespace(
        "tf.autograph.experimental",
        do_not_convert=_inert.do_not_convert,
        set_loop_options=_inert.accept,
    ),
)
_devices = {
    "get_visible_devices": _inert.list_devices,
    "list_logical_devices": _inert.list_devices,
    "list_physical_devices": _inert.list_devices,
    "set_visible_devices": _inert.accept,
}
config = _Namespace(
    "tf.config",
    **_devices,
    run_functions_eagerly=_inert.accept,
    experimental=_Namespace(
        "tf.config.experimental",
        **_devices,
        enable_op_determinism=_inert.accept,
        set_memory_growth=_inert.accept,
    ),
    threading=_Namespace(
        "tf.config.threading",
        set_inter_op_parallelism_threads=_inert.accept,
        set_intra_op_parallelism_threads=_inert.accept,
    ),
)

__internal__ = _Namespace("tf.__internal__", EagerTensor=EagerTensor)  # seqio reads it.

# TensorFlow 2 lacks these. Programs test for them to tell the versions apart.
del AUTO_REUSE, EagerTensor, FIFOQueue, GraphKeys, InteractiveSession, PaddingFIFOQueue
del RandomShuffleQueue, Session, get_default_graph, get_default_session, get_variable
del get_variable_scope, global_variables, global_variables_initializer, local_variables
del local_variables_initializer, placeholder, placeholder_with_default, py_func, reset_default_graph
del tables_initializer, trainable_variables, variable_scope, variables_initializer

__all__ = _namespaces.public_names(globals())
__getattr__ = _namespaces.module_getattr(
    "tf",
    # This module is also `tf.compat.v2`, the only place where TensorFlow has this name.
    enable_v2_behavior=_Later("engine.core.graph", "enable_eager_execution").load,
    keras=_forwarding.keras,
    python=_Later("compat.private", "python").load,
)
