"""The functions whose arguments had other names, places or meanings in TensorFlow 1."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from ... import engine
from ...engine import debugging, image, math, nn, random, strings
from ...engine.image import resizing
from ...engine.ops import arithmetic, logic, losses, printing
from ...engine.sparse import conversion
from ...engine.strings import splitting
from ...pipeline import io


def older(function: Callable[..., Any], parameters: str) -> Callable[..., Any]:
    """`function` with these parameters. `old:new` renames one, and `old:` changes no result."""
    targets = {word.partition(":")[0]: word.rpartition(":")[2] for word in parameters.split()}
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD
    signature = inspect.Signature([inspect.Parameter(name, kind, default=None) for name in targets])

    @functools.wraps(function)
    def mapped(*args: Any, **kwargs: Any) -> Any:
        arguments = {}
        for name, value in signature.bind(*args, **kwargs).arguments.items():
            if value is not None and (target := targets[name]):
                if target in arguments:
                    raise ValueError(f"{name} is another name of {target}. Pass only one of them.")
                arguments[target] = value
        return function(**arguments)

    mapped.__signature__ = signature  # type: ignore[attr-defined]
    return mapped


def _unpacking(function: Callable[..., Any], flag: str) -> Callable[..., Any]:
    """A result that is a list of one stands for its item, unless the argument `flag` is set."""

    @functools.wraps(function)
    def unpacked(**arguments: Any) -> Any:
        keep = arguments.pop(flag, False)
        result = function(**arguments)
        is_single = type(result) in (list, tuple) and len(result) == 1
        return result[0] if is_single and not keep else result

    return unpacked


def _dropout(
    x: Any,
    keep_prob: Any = None,
    noise_shape: Any = None,
    seed: int | None = None,
    name: str | None = None,
    rate: Any = None,
) -> Any:
    """`dropout`, whose second argument is the share that is kept."""
    if (keep_prob is None) == (rate is None):
        raise ValueError("Pass either keep_prob or rate, which is 1 - keep_prob.")
    return nn.dropout(x, 1 - keep_prob if rate is None else rate, noise_shape, seed, name)


def _sparse_to_dense(
    sparse_indices: Any,
    output_shape: Any,
    sparse_values: Any,
    default_value: Any = 0,
    validate_indices: bool = True,
    name: str | None = None,
) -> Any:
    """`sparse.to_dense` from a sparse tensor's parts. One value may serve all the indices."""
    parts = sparse_indices, output_shape, sparse_values, default_value
    return conversion.TO_DENSE(*parts, validate_indices=validate_indices, name=name)


def _cast_to(dtype: engine.DType) -> Callable[..., Any]:
    return older(functools.partial(engine.cast, dtype=dtype), "x name")


_REDUCING = "input_tensor axis keepdims name reduction_indices:axis keep_dims:keepdims"
_PICKING = "input axis name dimension:axis output_type"
_NORMALIZING = "logits axis name dim:axis"

# MATH, DEBUGGING, IO and RANDOM hold top-level names as well.
MATH = {
    **{
        f"reduce_{kind}": older(getattr(math, f"reduce_{kind}"), _REDUCING)
        for kind in ("all", "any", "logsumexp", "max", "mean", "min", "prod", "sum")
    },
    "argmax": older(math.argmax, _PICKING),
    "argmin": older(math.argmin, _PICKING),
    "confusion_matrix": older(
        math.confusion_matrix, "labels predictions num_classes dtype name weights"
    ),
    "count_nonzero": older(
        math.count_nonzero,
        "input_tensor:input axis keepdims dtype name reduction_indices:axis keep_dims:keepdims",
    ),
}
DEBUGGING = {
    **{
        f"assert_{kind}": older(
            getattr(debugging, f"assert_{kind}"), f"{x} data summarize message name"
        )
        for x, kinds in {
            "x": "negative non_negative non_positive positive",
            "x y": "equal greater greater_equal less less_equal none_equal",
            "x rank": "rank rank_at_least",
        }.items()
        for kind in kinds.split()
    },
    "assert_scalar": older(debugging.assert_scalar, "tensor name message"),
    "assert_near": older(debugging.assert_near, "x y rtol atol data summarize message name"),
}
all_finite = older(debugging.assert_all_finite, "t:x msg:message name x message")

IO = {
    "decode_csv": older(
        io.decode_csv,
        "records record_defaults field_delim use_quote_delim name na_value select_cols",
    ),
    "decode_raw": older(io.decode_raw, "input_bytes out_type little_endian name bytes:input_bytes"),
    "parse_example": older(io.parse_example, "serialized features name example_names"),
    "parse_single_example": older(
        io.parse_single_example, "serialized features name example_names"
    ),
}
MATH_AND_NN = {
    "in_top_k": older(nn.in_top_k, "predictions targets k name"),
    "l2_normalize": older(nn.l2_normalize, "x axis epsilon name dim:axis"),
    "log_softmax": older(nn.log_softmax, _NORMALIZING),
    "softmax": older(nn.softmax, _NORMALIZING),
}
NN = {
    "avg_pool": older(nn.avg_pool, "value:input ksize strides padding data_format name input"),
    "conv1d": older(nn.conv1d, "value:input filters stride padding"),
    "conv2d": older(
        nn.conv2d,
        "input filter:filters strides padding use_cudnn_on_gpu: data_format dilations name filters",
    ),
    "conv3d": older(
        nn.conv3d, "input filter:filters strides padding data_format dilations name filters"
    ),
    "depthwise_conv2d": older(
        nn.depthwise_conv2d,
        "input filter strides padding rate:dilations name data_format dilations",
    ),
    "dropout": _dropout,
    "embedding_lookup": older(
        nn.embedding_lookup, "params ids partition_strategy: name validate_indices: max_norm"
    ),
    "max_pool": older(nn.max_pool, "value:input ksize strides padding data_format name input"),
    "moments": older(nn.moments, "x axes shift name keep_dims:keepdims keepdims"),
    "softmax_cross_entropy_with_logits": older(
        losses.softmax_cross_entropy_v1, "labels logits dim:axis name axis"
    ),
    "softmax_cross_entropy_with_logits_v2": older(
        nn.softmax_cross_entropy_with_logits, "labels logits axis name dim:axis"
    ),
    "xw_plus_b": nn.xw_plus_b,
}
NN["avg_pool2d"] = NN["avg_pool"]
IMAGE = {
    "crop_and_resize": older(
        image.crop_and_resize,
        "image boxes box_ind:box_indices crop_size method extrapolation_value name box_indices",
    ),
    "draw_bounding_boxes": older(image.draw_bounding_boxes, "images boxes name colors"),
    "resize": resizing.resize_images,
    "resize_bicubic": resizing.resize_bicubic,
    "resize_bilinear": resizing.resize_bilinear,
    "resize_image_with_crop_or_pad": image.resize_with_crop_or_pad,
    "resize_images": resizing.resize_images,
    "resize_nearest_neighbor": resizing.resize_nearest_neighbor,
    "sample_distorted_bounding_box": older(
        image.sample_distorted_bounding_box,
        "image_size bounding_boxes seed seed2:seed min_object_covered aspect_ratio_range "
        "area_range max_attempts use_image_if_no_bounding_boxes name",
    ),
}
RANDOM = {
    "multinomial": older(random.categorical, "logits num_samples seed name output_dtype:dtype"),
    "set_random_seed": random.set_seed,
}
STRINGS = {
    "length": older(strings.length, "input name unit"),
    "reduce_join": older(
        strings.reduce_join,
        "inputs axis keep_dims:keepdims separator name reduction_indices:axis keepdims",
    ),
    "split": older(splitting.split_v1, "input sep maxsplit result_type source:input name"),
    "substr": older(strings.substr, "input pos len name unit"),
    "to_number": older(strings.to_number, "string_tensor:input out_type name input"),
}

variable = older(
    engine.Variable,
    "initial_value trainable collections validate_shape caching_device: name "
    "dtype use_resource: constraint shape",
)
TOP_LEVEL = {
    **MATH,
    **DEBUGGING,
    **IO,
    **RANDOM,
    "Print": printing.print_v1,
    "boolean_mask": older(engine.boolean_mask, "tensor mask name axis"),
    "cond": older(
        _unpacking(engine.cond, "strict"),
        "pred true_fn false_fn strict name fn1:true_fn fn2:false_fn",
    ),
    "convert_to_tensor": older(
        engine.convert_to_tensor, "value dtype name preferred_dtype:dtype_hint dtype_hint"
    ),
    "div": arithmetic.div,
    "expand_dims": older(engine.expand_dims, "input axis name dim:axis"),
    "gather": older(engine.gather, "params indices validate_indices name axis batch_dims"),
    "gather_nd": older(engine.gather_nd, "params indices name batch_dims"),
    "gradients": older(
        engine.gradients,
        "ys xs grad_ys name colocate_gradients_with_ops: gate_gradients: aggregation_method: "
        "stop_gradients unconnected_gradients",
    ),
    "norm": older(engine.norm, "tensor ord axis keepdims name keep_dims:keepdims"),
    "ones_like": older(engine.ones_like, "tensor:input dtype name optimize:"),
    "pad": older(engine.pad, "tensor paddings mode name constant_values"),
    "random_crop": image.random_crop,
    "random_normal": random.normal,
    "random_shuffle": random.shuffle,
    "random_uniform": random.uniform,
    "reduce_join": STRINGS["reduce_join"],
    "reverse_v2": engine.reverse,
    "shape": older(engine.shape, "input name out_type"),
    "size": older(engine.size, "input name out_type"),
    "sparse_tensor_to_dense": engine.sparse.to_dense,
    "squeeze": older(engine.squeeze, "input axis name squeeze_dims:axis"),
    "string_join": strings.join,
    "sparse_to_dense": _sparse_to_dense,
    "string_split": older(
        splitting.string_split, "source sep skip_empty delimiter:sep result_type name:"
    ),
    "string_strip": strings.strip,
    "string_to_hash_bucket_fast": strings.to_hash_bucket_fast,
    "string_to_hash_bucket_strong": strings.to_hash_bucket_strong,
    "string_to_number": STRINGS["to_number"],
    "substr": STRINGS["substr"],
    "to_double": _cast_to(engine.float64),
    "to_float": _cast_to(engine.float32),
    "to_int32": _cast_to(engine.int32),
    "to_int64": _cast_to(engine.int64),
    "transpose": older(engine.transpose, "a perm name conjugate"),
    "truncated_normal": random.truncated_normal,
    "verify_tensor_all_finite": all_finite,
    "where": logic.where_v1,
    "where_v2": engine.where,
    "while_loop": older(
        _unpacking(engine.while_loop, "return_same_structure"),
        "cond body loop_vars shape_invariants parallel_iterations back_prop swap_memory name "
        "maximum_iterations return_same_structure",
    ),
    "zeros_like": older(engine.zeros_like, "tensor:input dtype name optimize:"),
}
