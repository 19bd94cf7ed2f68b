"""The names that programs use resolve, and any other name says what to use."""

import pathlib
import pickle
import subprocess
import sys

import pytest

from feedline.compat import tf, tfds
from feedline.compat.advice import ADVICE
from feedline.compat.namespaces import resolve

ROOT = pathlib.Path(__file__).parents[2]

USED = {
    "tf": """Graph Operation RaggedTensor SparseTensor Tensor TensorArray TensorShape TensorSpec
        Variable bfloat16 bitcast cast cond constant ensure_shape function int64.max newaxis
        numpy_function py_function repeat string unique while_loop zeros_like compat.as_bytes
        compat.v1.Session compat.v2.data errors.NotFoundError errors.OutOfRangeError
        lookup.StaticHashTable lookup.StaticVocabularyTable nest.map_structure random.split
        random.stateless_uniform random.experimental.stateless_shuffle sparse.to_dense
        strings.split config.experimental.set_visible_devices""",
    "tf.Tensor": "numpy set_shape shape eval",
    "tf.RaggedTensor": "flat_values row_lengths to_list to_tensor",
    "tf.data": """AUTOTUNE FixedLengthRecordDataset INFINITE_CARDINALITY Options TFRecordDataset
        TextLineDataset UNKNOWN_CARDINALITY""",
    "tf.data.Dataset": """apply as_numpy_iterator batch batch_by_tokens bucket_by_sequence_length
        cache cardinality choose_from_datasets concatenate counter distribute element_spec
        enumerate filter flat_map from_generator from_tensor_slices from_tensors get_single_element
        group_by_window ignore_errors interleave list_files map numpy_map pack padded_batch prefetch
        profile ragged_batch random_map range rebatch reduce repeat sample_from_datasets scan shard
        shuffle skip take take_while to_jax to_keras to_torch unbatch unique window with_options
        zip""",
    "tf.data.experimental": """AUTOTUNE Counter CsvDataset bucket_by_sequence_length
        group_by_window make_csv_dataset map_and_batch parallel_interleave sample_from_datasets""",
    "tf.image": """adjust_brightness adjust_contrast adjust_hue adjust_saturation central_crop
        convert_image_dtype crop_to_bounding_box decode_and_crop_jpeg extract_jpeg_shape
        flip_left_right flip_up_down pad_to_bounding_box per_image_standardization
        random_brightness random_crop random_flip_left_right resize resize_with_crop_or_pad
        resize_with_pad rgb_to_grayscale rot90 sample_distorted_bounding_box stateless_random_crop
        stateless_random_flip_left_right""",
    "tf.io": """FixedLenFeature FixedLenSequenceFeature RaggedFeature TFRecordWriter VarLenFeature
        decode_csv decode_gif decode_image decode_jpeg decode_png decode_raw encode_jpeg encode_png
        gfile.GFile parse_example parse_single_example parse_single_sequence_example parse_tensor
        read_file serialize_tensor""",
    "tf.train": """BytesList Example Feature FeatureList FeatureLists Features FloatList Int64List
        SequenceExample""",
    "tf1": """ConfigProto FIFOQueue FixedLenFeature FixedLengthRecordReader InteractiveSession
        Session TFRecordReader app.run assert_positive assign assign_add clip_by_global_norm
        control_dependencies convert_to_tensor data.Iterator.from_structure
        data.make_initializable_iterator data.make_one_shot_iterator decode_raw device
        disable_v2_behavior enable_v2_behavior flags.FLAGS get_variable gfile.GFile
        global_variables_initializer gradients group image.resize_image_with_crop_or_pad
        image.resize_images import_graph_def local_variables_initializer logging.info name_scope
        parse_single_example placeholder placeholder_with_default py_func random_crop
        random_uniform strided_slice string_split tables_initializer test.TestCase.test_session
        to_float to_int32 to_int64 truncated_normal""",
    "tf1.train": """Coordinator batch get_or_create_global_step range_input_producer shuffle_batch
        slice_input_producer start_queue_runners string_input_producer""",
    "tfds": """ImageFolder ReadConfig Split.TRAIN as_dataframe as_numpy benchmark builder
        builder_from_directories builder_from_directory core.BuilderConfig core.DatasetInfo
        core.GeneratorBasedBuilder core.ReadInstruction core.Version data_source
        decode.PartialDecoding decode.SkipDecoding disable_progress_bar download.DownloadManager
        even_splits features.ClassLabel features.Dataset features.Image list_builders load
        show_examples split_for_jax_process typing.PathLike""",
}


def resolves(path):
    try:
        resolve(path)
    except AttributeError:
        return False
    return True


@pytest.mark.parametrize("place", USED)
def test_the_names_that_programs_use(place):
    assert [name for name in USED[place].split() if not resolves(f"{place}.{name}")] == []


@pytest.mark.parametrize(
    ("path", "advice"),
    [
        ("tf.image.resise", "The nearest name is tf.image.resize."),
        ("tf.log", "The nearest name is tf.math.log."),
        ("tf.Session", "The nearest name is tf.compat.v1.Session."),
        ("tf.strings.utf16", "See dir(tf.strings) for its names."),
        ("tf.to_float", "The nearest name is tf.compat.v1.to_float."),
        ("tf.data.experimental.TextLineDataset", "The nearest name is tf.data.TextLineDataset."),
        ("tf.contrib", "Its input functions are now in tf.data.experimental"),
        ("tfds.features.Imgae", "The nearest name is tfds.features.Image."),
        ("tf.nest.qqq", "See dir(tf.nest) for its names."),
    ],
)
def test_a_missing_name_says_what_to_use(path, advice):
    with pytest.raises(AttributeError) as raised:
        resolve(path)
    assert str(raised.value).startswith(f"Feedline lacks {path}. {advice}")


def test_advice_is_only_for_names_that_are_missing():
    assert list(filter(resolves, ADVICE)) == []


def test_namespaces_hide_modules_and_survive_pickling():
    assert not hasattr(tf.strings, "kernels")
    assert pickle.loads(pickle.dumps([tf.io.gfile, tfds.core])) == [tf.io.gfile, tfds.core]


def run(*arguments):
    command = [sys.executable, *map(str, arguments)]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def test_importing_loads_no_heavy_library():
    loaded = run("-c", "from feedline.compat import tf, tfds; import sys; print(*sys.modules)")
    heavy = "PIL absl fsspec imagecodecs jax keras pandas requests tensorflow torch tqdm"
    assert set(loaded.split()) & set(heavy.split()) == set()
    assert "google.protobuf.message" not in loaded.split()


def test_the_page_of_names_is_current():
    page = (ROOT / "docs/supported-names.md").read_text()
    assert page == run(ROOT / "scripts/list-names"), "Run scripts/list-names into the page."
