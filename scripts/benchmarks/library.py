"""The imports: all that differs between a workload's run on Feedline and on TensorFlow."""

import importlib
import os

__all__ = ["import_tfds", "tf"]

# TFDS loads on request, so that a workload without it is not charged for its memory.
if os.environ.get("CONTESTANT") == "TensorFlow":
    import tensorflow as tf

    def import_tfds():
        tfds = importlib.import_module("tensorflow_datasets")
        tfds.core.utils.gcs_utils._is_gcs_disabled = True
        return tfds

else:
    from feedline.compat import tf

    def import_tfds():
        return importlib.import_module("feedline.compat.tfds")
