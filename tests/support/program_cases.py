"""Pieces of public programs. Each takes `tf` and a folder, and has the result beside it."""

import collections
import os

import numpy as np

Pair = collections.namedtuple("Pair", "left right")
PROGRAMS = {}


def gives(expected):
    def register(program):
        PROGRAMS[program.__name__] = program, expected
        return program

    return register


def plain(value):
    """Lists, tuples and dicts of Python's values."""
    if isinstance(value, dict):
        return {key: plain(part) for key, part in value.items()}
    if isinstance(value, list | tuple):
        return [plain(part) for part in value]
    if hasattr(value, "dense_shape"):
        return plain([value.indices, value.values, value.dense_shape])
    if hasattr(value, "to_list"):
        return value.to_list()
    return np.asarray(value).tolist()


def fails(call, *arguments, error=AssertionError):
    try:
        call(*arguments)
    except error:
        return True
    return False


def _case(tf):
    return type("Case", (tf.test.TestCase,), {"runTest": lambda self: None})()


@gives([])
def assertions_that_hold(tf, folder):
    case, ragged, nan = _case(tf), tf.ragged.constant([[1.0], [2.0, 3.0]]), float("nan")
    calls = [
        ("assertAllEqual", tf.constant([["a", "é"]]), [["a", "é"]]),
        ("assertAllEqual", "a", tf.constant(b"a")),
        ("assertAllEqual", [nan, 1], tf.constant([nan, 1])),
        ("assertAllEqual", ragged, [[1], [2, 3]]),
        ("assertAllEqual", tf.Variable([1]), [1.0]),
        ("assertAllClose", ragged, [[1.0], [2.0, 3.0000001]]),
        ("assertAllClose", {"a": (1.0, [2, 3])}, {"a": (1.0000001, tf.constant([2, 3]))}),
        ("assertAllClose", Pair(1, [2]), Pair(1, [2])),
        ("assertAllClose", tf.constant([1], tf.bfloat16), [1]),
        ("assertAllCloseAccordingToType", np.float16([1]), [1.001]),
        ("assertDictEqual", {"a": tf.constant([0.1]), "b": b"x"}, {"a": [0.1], "b": "x"}),
        ("assertNotAllEqual", [1], [[1]]),
        ("assertNotAllClose", [1], [1.1]),
        ("assertNear", 1.0, 1.05, 0.1),
        ("assertArrayNear", [1.0], [1.05], 0.1),
        ("assertNDArrayNear", np.zeros(2), np.ones(2), 1.5),
        ("assertAllGreater", tf.constant([2, 3]), 1),
        ("assertAllGreaterEqual", [2, 3], 2),
        ("assertAllLess", [2, 3], 4),
        ("assertAllLessEqual", [2, 3], 3),
        ("assertAllInRange", tf.constant([2, 3]), 2, 3),
        ("assertAllInSet", [[2, 3]], {1, 2, 3}),
        ("assertDTypeEqual", tf.constant([1]), np.int32),
        ("assertShapeEqual", np.zeros((2, 1)), tf.ones([2, 1])),
        ("assertProtoEquals", "value: 1", tf.train.Int64List(value=[1])),
        ("assertLen", [1], 1),
    ]
    with case.assertRaisesOpError("ot in"):
        raise tf.errors.NotFoundError(None, None, "not in here")
    return [str(call) for call in calls if fails(getattr(case, call[0]), *call[1:])]


@gives([])
def assertions_that_fail(tf, folder):
    case, ragged = _case(tf), tf.ragged.constant([[1.0], [2.0, 3.0]])
    calls = [
        ("assertAllEqual", tf.constant(["a"]), ["b"]),
        ("assertAllEqual", [1, 1], 1),
        ("assertAllEqual", ragged, [[1, 2], [3]]),
        ("assertAllEqual", tf.ragged.constant([[1]]), np.array([[1]])),
        ("assertAllClose", ragged, [[1.0], [2.0, 3.1]]),
        ("assertAllClose", {"a": 1}, {"a": 1, "b": 1}),
        ("assertAllClose", {"a": (1, [2])}, {"a": (1, [2.1])}),
        ("assertAllCloseAccordingToType", np.float32([1]), [1.001]),
        ("assertDictEqual", {"a": tf.constant([1, 2])}, {"a": [1, 3]}),
        ("assertNotAllEqual", [1], [1]),
        ("assertNotAllClose", [1], [1]),
        ("assertNear", 1.0, 1.2, 0.1),
        ("assertArrayNear", [1.0], [1.2], 0.1),
        ("assertNDArrayNear", np.zeros(2), np.ones(2), 1.4),
        ("assertAllGreater", [2, 3], 2),
        ("assertAllGreaterEqual", [2, 3], 3),
        ("assertAllLess", [2, 3], 3),
        ("assertAllLessEqual", [2, 3], 2),
        ("assertAllInRange", [2, 3], 2, 3, True),
        ("assertAllInRange", [float("nan")], 2, 3),
        ("assertAllInSet", [2, 4], {2, 3}),
        ("assertDTypeEqual", tf.constant([1]), np.int64),
        ("assertShapeEqual", np.zeros(2), tf.ones([2, 1])),
    ]
    return [str(call) for call in calls if not fails(getattr(case, call[0]), *call[1:])]


@gives([{"a": [[1], []], "b": [[[1]], [7], [2]], "c": None}, 3, False, ""])
def evaluating(tf, folder):
    case = _case(tf)
    values = {"a": tf.ragged.constant([[1], []]), "b": tf.sparse.from_dense([0, 7]), "c": None}
    with case.cached_session() as session:
        number = session.run(tf.constant(3))
    return case.evaluate(values), number, tf.test.is_gpu_available(), tf.test.gpu_device_name()


@gives([True, [[1, 2]], "float32", [1, 3], 5])
def jax_input_code(tf, folder):
    spec = tf.data.Dataset.from_tensors({"a": 1}).element_spec
    lent = np.asarray(memoryview(tf.constant([[1.0, 2.0]])))
    strided = np.asarray(memoryview(tf.constant([1, 2, 3])[::2]))
    return type(spec) is dict, lent, lent.dtype.name, strided, tf.constant(5)._numpy()


@gives([True] * 5)
def value_types(tf, folder):
    return [
        tf.TensorSpec([]).value_type is tf.Tensor,
        tf.RaggedTensorSpec([2, None]).value_type is tf.RaggedTensor,
        tf.RaggedTensorSpec([None]).value_type is tf.Tensor,
        tf.SparseTensorSpec([2]).value_type is tf.SparseTensor,
        tf.data.DatasetSpec(tf.TensorSpec([])).value_type is tf.data.Dataset,
    ]


@gives([[0.5, 0.2, 0.3]] * 3)
def rejection_resample(tf, folder):
    ds = tf.data.Dataset.range(20).map(lambda x: (x, tf.gather([0] * 4 + [1] * 12 + [2] * 4, x)))
    ds, target = ds.repeat(), [0.5, 0.2, 0.3]
    older = tf.data.experimental.rejection_resample
    shares = []
    for resampled in (
        ds.rejection_resample(lambda x, label: label, target, [0.2, 0.6, 0.2], seed=1),
        ds.rejection_resample(lambda x, label: label, target, seed=1),
        ds.apply(older(lambda x, label: label, target, [0.2, 0.6, 0.2], seed=2)),
    ):
        classes, (_, labels) = next(resampled.batch(3000).as_numpy_iterator())
        assert classes.tolist() == labels.tolist()
        shares.append(np.round(np.bincount(classes) / len(classes), 1))
    return shares


def _varied(tf):
    def element(x):
        rows = tf.RaggedTensor.from_row_lengths(tf.range(x), [x, 0])
        sparse = tf.SparseTensor([[1]], [x], [3])
        return {"pair": Pair(tf.range(x), tf.strings.as_string(x)), "rest": (rows, sparse)}

    return tf.data.Dataset.range(3).map(element)


@gives([True, True, 3, True, [0, 2, 4, 1, 3], [0, 1, 2, 3, 4], []])
def saving_and_loading(tf, folder):
    datasets, ds = tf.data.Dataset, _varied(tf)
    ds.save(f"{folder}/a")
    loaded = datasets.load(f"{folder}/a")
    tf.data.experimental.save(ds, f"{folder}/b", "GZIP")
    packed = tf.data.experimental.load(f"{folder}/b", ds.element_spec, "GZIP")
    datasets.range(5).save(f"{folder}/c", shard_func=lambda x: x % 2)
    datasets.range(0).save(f"{folder}/d")
    return (
        plain(list(loaded)) == plain(list(ds)),
        loaded.element_spec == ds.element_spec,
        len(loaded),
        plain(list(packed)) == plain(list(ds)),
        list(datasets.load(f"{folder}/c", reader_func=lambda parts: parts.flat_map(lambda x: x))),
        list(datasets.load(f"{folder}/c")),
        list(datasets.load(f"{folder}/d")),
    )


@gives([[b"a", b"b"], [b"a", b"b"], False, True])
def writing_a_dataset_of_records(tf, folder):
    writer, datasets = tf.data.experimental.TFRecordWriter, tf.data.Dataset
    writer(f"{folder}/a", "GZIP").write(datasets.from_tensor_slices(["a", "b"]))
    with tf.compat.v1.Session(graph=tf.Graph()) as session:
        name = tf.compat.v1.placeholder(tf.string, [])
        node = writer(name).write(datasets.from_tensor_slices(["a", "b"]))
        is_early = os.path.exists(f"{folder}/b")
        session.run(node, {name: f"{folder}/b"})
    return (
        list(tf.data.TFRecordDataset(f"{folder}/a", "GZIP")),
        list(tf.data.TFRecordDataset(f"{folder}/b")),
        is_early,
        fails(writer(f"{folder}/c").write, datasets.range(1), error=TypeError),
    )


@gives([None, ["ckpt-2", "ckpt-3"], "ckpt-3", [3, 4], 3, 3, ["ckpt-3", "ckpt-4"], 5])
def an_iterator_in_a_checkpoint(tf, folder):
    def start():
        numbers = iter(tf.data.Dataset.range(20))
        checkpoint = tf.train.Checkpoint(step=tf.Variable(0), iterator=numbers)
        return checkpoint, tf.train.CheckpointManager(checkpoint, folder, max_to_keep=2)

    def names(manager):
        return [os.path.basename(path) for path in manager.checkpoints]

    checkpoint, manager = start()
    first = manager.restore_or_initialize()
    for _ in range(3):
        next(checkpoint.iterator)
        checkpoint.step.assign_add(1)
        manager.save()
    kept = names(manager)
    checkpoint, manager = start()
    checkpoint.restore(latest := tf.train.latest_checkpoint(folder)).assert_consumed()
    following = [next(checkpoint.iterator) for _ in range(2)]
    stored = tf.train.load_variable(folder, "step/.ATTRIBUTES/VARIABLE_VALUE")
    manager.save()
    restored = [os.path.basename(latest), following, checkpoint.step, stored]
    return first, kept, *restored, names(manager), next(checkpoint.iterator)


@gives(["a-1", [1, 7], 2, True, False, True, ["ckpt-0", None, None, "ckpt-3"]])
def parts_of_a_checkpoint(tf, folder):
    whole = tf.train.Checkpoint(values=[tf.Variable(1)], late=tf.Variable(2))
    path = whole.save(f"{folder}/a")
    part = tf.train.Checkpoint(values=[tf.Variable(0), tf.Variable(7)])
    status = part.restore(path).expect_partial()
    part.late = tf.Variable(0)
    checks = status.assert_existing_objects_matched, status.assert_nontrivial_match
    refusals = [*map(fails, checks), fails(part.restore(None).assert_consumed)]
    step, saves = tf.Variable(0), []
    manager = tf.train.CheckpointManager(
        whole, f"{folder}/b", None, step_counter=step, checkpoint_interval=3
    )
    for _ in range(4):
        saves.append((saved := manager.save(step)) and os.path.basename(saved))
        step.assign_add(1)
    return os.path.basename(path), list(part.values), part.late, *refusals, saves


@gives([[[1, 2], 2], [[1, 2], 4], True, True])
def a_supervisor(tf, folder):
    v1 = tf.compat.v1

    def train():
        with tf.Graph().as_default():
            (number,) = v1.train.slice_input_producer([[1, 2]], shuffle=False)
            nothing = v1.data.make_one_shot_iterator(tf.data.Dataset.range(0)).get_next()
            count = v1.assign_add(v1.train.get_or_create_global_step(), 1)
            v1.summary.scalar("Count", 1.0)
            supervisor = v1.train.Supervisor(
                logdir=folder, save_model_secs=0, save_summaries_secs=0
            )
            seen = []
            with supervisor.managed_session() as session:
                for _ in range(2):
                    seen.append(session.run(number))
                    step = session.run(count)
                supervisor.saver.save(session, supervisor.save_path, supervisor.global_step)
                session.run(nothing)
            return [seen, step], fails(v1.constant, 1, error=RuntimeError), supervisor.should_stop()

    return train()[0], *train()


@gives([None, 2, True, "loss", "text", [1, -1, 0]])
def summaries_and_settings(tf, folder):
    v1 = tf.compat.v1
    with v1.Session(graph=tf.Graph()) as session:
        before = v1.summary.merge_all()
        v1.summary.scalar("a", 1.0)
        v1.summary.histogram("b", [1.0])
        summary = v1.Summary.FromString(session.run(v1.summary.merge_all()))
        summary.value.add(tag="loss", simple_value=0.5)
        with v1.summary.FileWriter(f"{folder}/logs", session.graph) as writer:
            writer.add_summary(summary, 1)
        count = len(v1.get_collection(v1.GraphKeys.SUMMARIES))
    metadata = v1.SummaryMetadata.FromString(b"\n\x06\n\x04text \x02")
    assert metadata == v1.SummaryMetadata(plugin_data={"plugin_name": "text"}, data_class=2)
    levels = [getattr(v1.OptimizerOptions, name) for name in ("ON_1", "L0", "L1")]
    is_made = os.path.isdir(writer.get_logdir())
    return before, count, is_made, summary.value[-1].tag, metadata.plugin_data.plugin_name, levels


@gives([[[1.0, 2.5], [3.0, 1.0]], "float32"])
def a_list_of_mixed_tensors(tf, folder):
    whole, real = tf.constant(1), tf.constant(2.5)
    result = tf.convert_to_tensor([[whole, real], [3, whole]], tf.float32)
    return result, result.dtype.name


@gives([[[[[[4.0]]]]], [[[[4.0]]]]])
def older_convolutions(tf, folder):
    nn, video, photo = tf.compat.v1.nn, tf.ones([1, 1, 2, 2, 1]), tf.ones([1, 2, 2, 1])
    return (
        nn.conv3d(video, filter=tf.ones([1, 2, 2, 1, 1]), strides=[1] * 5, padding="VALID"),
        nn.depthwise_conv2d(photo, tf.ones([2, 2, 1, 1]), [1] * 4, "VALID", rate=[1, 1]),
    )


@gives([0, 1, 3])
def loop_options(tf, folder):
    def total(count):
        result = tf.zeros([], tf.int64)
        for number in tf.range(count + 1):
            tf.autograph.experimental.set_loop_options(maximum_iterations=9)
            result += number
        return result

    return list(tf.data.Dataset.range(3).map(total))


@gives([[[[1]], [7], [2]], [[1, 2], [3]], "int64", [[[1, 2]], []]])
def composite_values(tf, folder):
    v1, datasets = tf.compat.v1, tf.data.Dataset
    sparse = v1.SparseTensorValue(np.array([[1]]), np.array([7]), np.array([2]))
    ragged = v1.ragged.constant_value([[1, 2], [3]])
    uniform = v1.ragged.constant_value([[[1, 2]], []], ragged_rank=1)
    (element,) = datasets.from_tensors(sparse)
    assert isinstance(element, tf.SparseTensor)
    assert isinstance(tf.type_spec_from_value(sparse), tf.SparseTensorSpec)
    assert isinstance(tf.type_spec_from_value(ragged), tf.RaggedTensorSpec)
    rows = list(datasets.from_tensor_slices(ragged))
    return element, rows, ragged.dtype.name, datasets.from_tensors(uniform).get_single_element()


@gives([[[-1], [0]], {"a": [[0], [0]], "b": [[b""], [b"x"]]}])
def none_as_the_padding_of_a_dict(tf, folder):
    ds = tf.data.Dataset.range(2)
    ds = ds.map(lambda x: (tf.range(x), {"a": tf.range(x), "b": tf.fill([x], "x")}))
    return ds.padded_batch(2, padding_values=(np.int64(-1), None)).get_single_element()
