"""What to use in place of the large parts of TensorFlow and TFDS that Feedline leaves out."""

_BY_ADVICE = {
    "Train with Keras 3, PyTorch or JAX, fed by ds.to_keras(), ds.to_torch() or ds.to_jax().": [
        "tf.GradientTape",
        "tf.Module",
        "tf.contrib.layers",
        "tf.contrib.rnn",
        "tf.contrib.seq2seq",
        "tf.contrib.slim",
        "tf.estimator.*",
        "tf.layers",
        "tf.losses",
        "tf.metrics",
        "tf.optimizers",
    ],
    "Give each process its rows of every batch with ds.distribute().": [
        "tf.contrib.tpu",
        "tf.data.experimental.service",
        "tf.distribute.*",
        "tf.tpu",
    ],
    "Save an iterator with it.state_dict(), and a model with its own framework.": [
        "tf.data.experimental.make_saveable_from_iterator",
        "tf.saved_model",
    ],
    "Keep computed elements with ds.cache(filename), or with ds.save(path) and Dataset.load.": [
        "tf.data.experimental.snapshot"
    ],
    "Use tf.lookup, tf.strings.to_hash_bucket_fast and tf.one_hot in a map.": ["tf.feature_column"],
    "Use tf.compat.v1.train.Supervisor, or a Session and a Saver.": [
        "tf.train.MonitoredSession",
        "tf.train.MonitoredTrainingSession",
    ],
    "Measure a pipeline with ds.profile().": ["tf.profiler"],
    "TensorFlow's private modules have no counterpart: use the public names.": [
        "tf.core",
        "tf.python.*",
    ],
    "Load its datasets with tfds.load, as in tfds.load('mnist').": ["tf.examples"],
    "Its input functions are now in tf.data.experimental and tf.lookup.": [
        "tf.contrib",
        "tf.contrib.lookup",
    ],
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

_KERAS_BY_ADVICE = {
    "Read a folder of class folders with feedline.read(directory), and resize and batch it: "
    "ds.map(lambda x: (tf.image.resize(x['image'], size), x['label'])).batch(32).": [
        "preprocessing.image_dataset_from_directory",
        "utils.image_dataset_from_directory",
    ],
    "List the files with tf.data.Dataset.list_files(f'{directory}/*/*.txt'), and call "
    "tf.io.read_file in a map.": [
        "preprocessing.text_dataset_from_directory",
        "utils.text_dataset_from_directory",
    ],
    "List the files with tf.data.Dataset.list_files(f'{directory}/*/*.wav'), and call "
    "tf.audio.decode_wav(tf.io.read_file(path)) in a map.": ["utils.audio_dataset_from_directory"],
    "Cut windows of n rows with tf.data.Dataset.from_tensor_slices(data)"
    ".window(n, shift=1, drop_remainder=True).flat_map(lambda rows: rows.batch(n)).": [
        "preprocessing.timeseries_dataset_from_array",
        "utils.timeseries_dataset_from_array",
    ],
    "In a map, cut text with tf.strings.split and number the words with "
    "feedline.pipeline.Vocabulary, or call any tokenizer in ds.numpy_map(fn).": [
        "layers.TextVectorization.__init__"
    ],
    "Use tf.lookup.StaticVocabularyTable or tf.lookup.StaticHashTable in a map.": [
        "layers.IntegerLookup.__init__",
        "layers.StringLookup.__init__",
    ],
    "Use tf.strings.join and tf.strings.to_hash_bucket_fast in a map.": [
        "layers.HashedCrossing.__init__",
        "layers.Hashing.__init__",
    ],
    "Pass it one NumPy array, as in np.concatenate(list(batches.take(100).as_numpy_iterator())).": [
        "layers.Normalization.adapt"
    ],
    "Pass it one NumPy array, or call update_state(batch) for each batch and then "
    "finalize_state().": ["layers.Discretization.adapt"],
}
KERAS_ADVICE = {name: advice for advice, names in _KERAS_BY_ADVICE.items() for name in names}
"""For the parts of Keras that run only on TensorFlow."""
