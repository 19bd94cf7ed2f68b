"""The pieces of small models, as in `tf.nn`."""

from .image.filtering import conv3d, depthwise_conv2d
from .ops.activations import (
    batch_normalization,
    bias_add,
    dropout,
    elu,
    embedding_lookup,
    gelu,
    leaky_relu,
    local_response_normalization,
    log_softmax,
    moments,
    relu,
    relu6,
    selu,
    silu,
    softmax,
    softplus,
    softsign,
    xw_plus_b,
    zero_fraction,
)
from .ops.activations import local_response_normalization as lrn
from .ops.activations import silu as swish
from .ops.arithmetic import sigmoid, tanh
from .ops.convolution import avg_pool2d, conv1d, conv2d, max_pool2d
from .ops.convolution import avg_pool2d as avg_pool
from .ops.convolution import max_pool2d as max_pool
from .ops.losses import (
    in_top_k,
    l2_loss,
    sigmoid_cross_entropy_with_logits,
    softmax_cross_entropy_with_logits,
    sparse_softmax_cross_entropy_with_logits,
    weighted_cross_entropy_with_logits,
)
from .ops.norms import l2_normalize
from .ops.sorting import top_k

__all__ = [
    "avg_pool",
    "avg_pool2d",
    "batch_normalization",
    "bias_add",
    "conv1d",
    "conv2d",
    "conv3d",
    "depthwise_conv2d",
    "dropout",
    "elu",
    "embedding_lookup",
    "gelu",
    "in_top_k",
    "l2_loss",
    "l2_normalize",
    "leaky_relu",
    "local_response_normalization",
    "log_softmax",
    "lrn",
    "max_pool",
    "max_pool2d",
    "moments",
    "relu",
    "relu6",
    "selu",
    "sigmoid",
    "sigmoid_cross_entropy_with_logits",
    "silu",
    "softmax",
    "softmax_cross_entropy_with_logits",
    "softplus",
    "softsign",
    "sparse_softmax_cross_entropy_with_logits",
    "swish",
    "tanh",
    "top_k",
    "weighted_cross_entropy_with_logits",
    "xw_plus_b",
    "zero_fraction",
]
