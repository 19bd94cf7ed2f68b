"""What to use in place of the large parts of TensorFlow and TFDS that Feedline leaves out."""

_BY_ADVICE = {
    "Train with Keras 3, PyTorch or JAX, fed by ds.to_keras(), ds.to_torch() or ds.to_jax().": [
        "tf.GradientTape",
        "tf.Module",
        "tf.estimator",
        "tf.layers",
        "tf.losses",
        "tf.metrics",
        "tf.optimizers",
    ],
    "Give each process its rows of every batch with ds.distribute().": [
        "tf.data.experimental.service",
        "tf.distribute",
        "tf.tpu",
    ],
    "Save an iterator with it.state_dict(), and a model with its own framework.": [
        "tf.data.experimental.make_saveable_from_iterator",
        "tf.saved_model",
        "tf.train.Checkpoint",
        "tf.train.CheckpointManager",
    ],
    "Keep computed elements with ds.cache(filename).": [
        "tf.data.experimental.load",
        "tf.data.experimental.save",
        "tf.data.experimental.snapshot",
    ],
    "Use tf.lookup, tf.strings.to_hash_bucket_fast and tf.one_hot in a map.": ["tf.feature_column"],
    "Write summaries with torch.utils.tensorboard or tensorboardX.": ["tf.summary"],
    "Measure a pipeline with ds.profile().": ["tf.profiler"],
    "TensorFlow's private modules have no counterpart: use the public names.": [
        "tf.core",
        "tf.python",
    ],
    "Load its datasets with tfds.load, as in tfds.load('mnist').": ["tf.examples"],
    "Its input functions are now in tf.data.experimental and tf.lookup.": ["tf.contrib"],
    "Tokenize with tf.strings and tf.lookup, or with any tokenizer in ds.numpy_map(fn).": [
        "tfds.deprecated",
        "tfds.features.text",
    ],
    "Use tfds.core.GeneratorBasedBuilder, which prepares on all cores or on a Dask cluster.": [
        "tfds.beam",
        "tfds.core.BeamBasedBuilder",
    ],
}
ADVICE = {name: advice for advice, names in _BY_ADVICE.items() for name in names}
