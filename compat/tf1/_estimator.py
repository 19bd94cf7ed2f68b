"""`tf.estimator`, as far as an `input_fn` uses it."""

from ..namespaces import Namespace


class ModeKeys:
    """What the input is for."""

    TRAIN = "train"
    EVAL = "eval"
    PREDICT = "infer"


estimator = Namespace("tf1.estimator", ModeKeys=ModeKeys)
