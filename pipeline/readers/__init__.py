"""tf.data's classes and functions that make a Dataset of files."""
