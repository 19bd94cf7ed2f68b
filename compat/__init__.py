"""TensorFlow's and TFDS's spellings of Feedline: `from feedline.compat import tf, tf1, tfds`."""

__all__ = ["tf", "tf1", "tfds"]
