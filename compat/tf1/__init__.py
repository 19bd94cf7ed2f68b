"""TensorFlow 1's names: `from feedline.compat import tf1 as tf`. Ops build in the default graph."""

# mypy: disable-error-code="assignment,misc"
from typing import Any as _Any

from ... import engine as _engine
from ...engine import *
from ...engine import initializers as _initializers
from ...engine.core import graph as _graphs
from ...engine.files import gfile as _gfile
from ...engine.image.resizing import ResizeMethodV1 as _ResizeMethodV1
from ...engine.sessions import assignments as _assignments
from ...engine.sessions import iterators as _iterators
from ...engine.sessions import variable_lists as _variable_lists
from ...engine.sessions import variable_scopes as _variable_scopes
from ...pipeline import io as _io
from .. import forwarding as _forwarding
from .. import inert as _inert
from .. import namespaces as _namespaces
from .. import tf as _tf
from .. import version1 as _version1
from ..namespaces import GraphNamespace as _GraphNamespace
from ..namespaces import Later as _Later
from ..namespaces import Namespace as _Namespace
from ..tf import *
from . import _arguments, _readers, _settings

__version__ = VERSION = _tf.__version__


def _take(source: _Any, names: str = "") -> dict[str, object]:
    return {name: getattr(source, name) for name in names.split() or source.__all__}


def _on_default_graph(method: str) -> object:
    return lambda *args, **kwargs: getattr(_graphs.get_default_graph(), method)(*args, **kwargs)


_functions = {
    **_take(_engine),
    **_take(_tf),
    **_take(_tf.debugging, "Assert assert_integer assert_type check_numerics"),
    **_take(_tf.linalg, "diag global_norm matrix_transpose"),
    **_take(
        _tf.math,
        "ceil cumprod erf expm1 floordiv floormod is_finite is_inf is_nan log "
        "log1p logical_xor mod reciprocal rsqrt segment_max segment_mean segment_min segment_prod "
        "segment_sum squared_difference unsorted_segment_max unsorted_segment_mean "
        "unsorted_segment_min unsorted_segment_prod unsorted_segment_sqrt_n unsorted_segment_sum",
    ),
    **_take(
        _io,
        "FixedLenFeature FixedLenSequenceFeature SparseFeature VarLenFeature "
        "parse_single_sequence_example parse_tensor read_file serialize_tensor write_file",
    ),
    **_take(_assignments, "assign assign_add assign_sub scatter_add scatter_sub scatter_update"),
    **_take(_variable_lists, "is_variable_initialized report_uninitialized_variables"),
    **_take(_readers),
    **_arguments.TOP_LEVEL,
}
del _functions["variable_scope"]  # It is a context, and finds its own graph.
globals().update({name: _version1.in_graph(value) for name, value in _functions.items()})

Variable = _version1.made_in_graph(_engine.Variable, _arguments.variable)
FIFOQueue = _version1.made_in_graph(_engine.FIFOQueue)
PaddingFIFOQueue = _version1.made_in_graph(_engine.PaddingFIFOQueue)
RandomShuffleQueue = _version1.made_in_graph(_engine.RandomShuffleQueue)
control_dependencies = _version1.control_dependencies
name_scope = _version1.name_scope
VariableScope = _variable_scopes.VariableScope
OpError = _engine.errors.OpError
GraphDef = _graphs.GraphDef
ConfigProto = GPUOptions = GraphOptions = _settings.Settings
OptimizerOptions = _settings.OptimizerOptions
SparseTensorValue = _engine.sparse.SparseTensorValue

add_to_collection = _on_default_graph("add_to_collection")
add_to_collections = _on_default_graph("add_to_collections")
get_collection = _on_default_graph("get_collection")
get_collection_ref = _on_default_graph("get_collection_ref")
initialize_all_variables = _engine.global_variables_initializer

disable_eager_execution = disable_v2_behavior = _graphs.disable_eager_execution
enable_eager_execution = enable_v2_behavior = _graphs.enable_eager_execution
disable_resource_variables = enable_resource_variables = _inert.accept

initializers = _Namespace(
    "tf1.initializers",
    constant=(constant_initializer := _initializers.Constant),
    glorot_normal=(glorot_normal_initializer := _initializers.GlorotNormal),
    glorot_uniform=(glorot_uniform_initializer := _initializers.GlorotUniform),
    he_normal=_initializers.HeNormal,
    he_uniform=_initializers.HeUniform,
    ones=(ones_initializer := _initializers.Ones),
    random_normal=(random_normal_initializer := _initializers.RandomNormal),
    random_uniform=(random_uniform_initializer := _initializers.RandomUniform),
    truncated_normal=(truncated_normal_initializer := _initializers.TruncatedNormal),
    variance_scaling=(variance_scaling_initializer := _initializers.VarianceScaling),
    zeros=(zeros_initializer := _initializers.Zeros),
    global_variables=_engine.global_variables_initializer,
    local_variables=_engine.local_variables_initializer,
    tables_initializer=_engine.tables_initializer,
    variables=_engine.variables_initializer,
)

audio = _GraphNamespace("tf1.audio", _tf.audio)
bitwise = _GraphNamespace("tf1.bitwise", _tf.bitwise)
data = _Namespace("tf1.data", _tf.data, _iterators)
debugging = _GraphNamespace(
    "tf1.debugging", _tf.debugging, **_arguments.DEBUGGING, assert_all_finite=_arguments.all_finite
)
dtypes = _GraphNamespace("tf1.dtypes", _tf.dtypes)
image = _GraphNamespace("tf1.image", _tf.image, **_arguments.IMAGE, ResizeMethod=_ResizeMethodV1)
io = _GraphNamespace(
    "tf1.io", _tf.io, **_arguments.IO, tf_record_iterator=_readers.tf_record_iterator
)
linalg = _GraphNamespace("tf1.linalg", _tf.linalg, norm=_arguments.TOP_LEVEL["norm"])
lookup = _Namespace(
    "tf1.lookup",
    _tf.lookup,
    StaticHashTable=_version1.made_in_graph(_engine.lookup.StaticHashTable),
    StaticVocabularyTable=_version1.made_in_graph(_engine.lookup.StaticVocabularyTable),
)
math = _GraphNamespace("tf1.math", _tf.math, **_arguments.MATH, **_arguments.MATH_AND_NN)
nn = _GraphNamespace("tf1.nn", _tf.nn, **_arguments.NN, **_arguments.MATH_AND_NN)
queue = _Namespace(
    "tf1.queue",
    FIFOQueue=FIFOQueue,
    PaddingFIFOQueue=PaddingFIFOQueue,
    RandomShuffleQueue=RandomShuffleQueue,
)
ragged = _GraphNamespace(
    "tf1.ragged", "engine.ragged", constant_value=_Later("compat.tf1._values", "constant_value")
)
random = _GraphNamespace("tf1.random", _tf.random, **_arguments.RANDOM)
raw_ops = _GraphNamespace("tf1.raw_ops", _tf.raw_ops)
signal = _GraphNamespace("tf1.signal", _tf.signal)
sparse = _GraphNamespace("tf1.sparse", _tf.sparse)
strings = _GraphNamespace("tf1.strings", _tf.strings, **_arguments.STRINGS)
summary = _GraphNamespace("tf1.summary", "compat.tf1._summary")
train = _GraphNamespace(
    "tf1.train",
    _tf.train,
    "engine.train",
    Supervisor=_Later("compat.tf1._supervisor", "Supervisor"),
)

gfile = _Namespace(
    "tf1.gfile",
    Copy=_arguments.older(_gfile.copy, "oldpath:src newpath:dst overwrite"),
    DeleteRecursively=_gfile.rmtree,
    Exists=_gfile.exists,
    FastGFile=_gfile.GFile,
    GFile=_gfile.GFile,
    Glob=_gfile.glob,
    IsDirectory=_gfile.isdir,
    ListDirectory=_gfile.listdir,
    MakeDirs=_gfile.makedirs,
    MkDir=_gfile.mkdir,
    Open=_gfile.GFile,
    Remove=_gfile.remove,
    Rename=_arguments.older(_gfile.rename, "oldname:src newname:dst overwrite"),
    Stat=_gfile.stat,
    Walk=_gfile.walk,
)
python_io = _Namespace(
    "tf1.python_io",
    TFRecordOptions=_io.TFRecordOptions,
    TFRecordWriter=_io.TFRecordWriter,
    tf_record_iterator=_readers.tf_record_iterator,
)
_flags, _logging = (_Later("compat.tf1._programs", name) for name in ("flags", "logging"))
app = _Namespace("tf1.app", flags=_flags, run=_Later("compat.tf1._programs", "run"))
test = _Namespace("tf1.test", _tf.test, get_temp_dir=_Later("compat.testing", "get_temp_dir"))

del EagerTensor  # noqa: F821

__all__ = _namespaces.public_names(globals())
__getattr__ = _namespaces.module_getattr(
    "tf1",
    Summary=_Later("compat.tf1._summary", "Summary").load,
    SummaryMetadata=_Later("compat.tf1._summary", "SummaryMetadata").load,
    contrib=_Later("compat.tf1._contrib", "contrib").load,
    estimator=_Later("compat.tf1._estimator", "estimator").load,
    flags=_flags.load,
    keras=_forwarding.keras,
    logging=_logging.load,
    python=_Later("compat.private", "python").load,
)
