"""Comparisons with real TensorFlow and TFDS, imported here beside Feedline."""

import tensorflow_datasets as tfds

tfds.core.utils.gcs_utils._is_gcs_disabled = True
tfds.disable_progress_bar()
