"""`to_keras`, in one process and under a distribution of two."""

import functools
import threading

import numpy as np
import pytest
from jax_processes import in_two_processes
from recipes import recipe

from feedline.compat import tf
from feedline.pipeline import Dataset

jax = pytest.importorskip("jax")
keras = pytest.importorskip("keras")

pytestmark = pytest.mark.filterwarnings("ignore:.*(trainable weights|no gradients|shuffle=True)")


@pytest.fixture
def model():
    class Recorder(keras.Model):
        seen = []

        def call(self, x):
            return x

        def compute_loss(self, x=None, y=None, y_pred=None, sample_weight=None, training=True):
            if training:
                jax.debug.callback(lambda x: self.seen.extend(x.tolist()), x, ordered=True)
            return 0.0

        def rows_of_fit(self, data, **options):
            self.seen.clear()
            self.fit(data, verbose=0, **options)
            jax.effects_barrier()
            return list(self.seen)

    recorder = Recorder()
    recorder.compile(optimizer="sgd")
    return recorder


def numbers(rows, stream=False):
    return Dataset.range(rows).filter(lambda x: x >= 0) if stream else Dataset.range(rows)


def paired(ds):
    return ds.map(lambda x: (x, x))


either_kind = pytest.mark.parametrize("stream", [False, True])


@either_kind
def test_keras_sees_each_example_once_an_epoch_and_predicts_in_order(model, stream):
    data = paired(numbers(24, stream).shuffle().batch(4)).to_keras()
    for options, epochs in [({"epochs": 2}, 2), ({"epochs": 2, "steps_per_epoch": 3}, 1)]:
        orders = np.reshape(model.rows_of_fit(data, **options), (epochs, 24))
        assert np.array_equal(np.sort(orders), [range(24)] * epochs)
        assert len({order.tobytes() for order in orders}) == epochs
    ordered = numbers(24, stream).batch(4).to_keras()
    for _ in range(2):
        assert model.predict(ordered, verbose=0).tolist() == list(range(24))


@either_kind
@pytest.mark.parametrize("shuffle", [False, True])
@pytest.mark.parametrize(("steps", "epochs"), [(5, 1), (1, 4), (5, 5)])
def test_steps_move_on_and_predict_starts_again(model, stream, shuffle, steps, epochs):
    data = paired(numbers(20, stream).batch(1)).to_keras()
    rows = model.rows_of_fit(data, steps_per_epoch=steps, epochs=epochs, shuffle=shuffle)
    assert rows == [step % 20 for step in range(steps * epochs)]
    assert model.predict(data, verbose=0).tolist() == list(range(20))


@pytest.mark.parametrize("repeats", [1, None])
def test_validation_and_looks_at_the_same_object_take_nothing_from_training(model, repeats):
    data = paired(numbers(12).repeat(repeats).batch(1)).to_keras()
    look = keras.callbacks.LambdaCallback(on_train_batch_end=lambda step, logs: data[7])
    options = {"validation_data": data, "validation_steps": 2, "callbacks": [look]}
    assert model.rows_of_fit(data, steps_per_epoch=4, epochs=3, **options) == list(range(12))


@either_kind
def test_an_index_gives_its_batch_of_the_epoch(stream):
    ds = numbers(23, stream).shuffle(seed=0).batch(3)
    data = ds.to_keras()
    for epoch in range(2):
        batches = [batch.tolist() for batch in ds.iterator(epoch=epoch, as_numpy=True)]
        indices = [5, 5, 6, 0, 2, -1, 1]
        assert [data[i].tolist() for i in indices] == [batches[i] for i in indices]
        data.on_epoch_end()
    with pytest.raises(IndexError, match="no batch 8"):
        data[8]


def test_the_workers_of_keras_get_each_batch_once(model):
    data = paired(numbers(24).shuffle().batch(4)).to_keras()
    model.rows_of_fit(data)  # Keras would serve what its workers read to build the model.
    data.workers = 2
    assert sorted(model.rows_of_fit(data)) == list(range(24))


def test_threads_work_ahead_of_a_fit_that_shuffles(model):
    third = threading.Event()

    def note(x):
        if x == 2:
            third.set()
        return x

    def wait(step, logs):
        assert third.wait(30)

    ds = paired(numbers(9).numpy_map(note).batch(1)).prefetch(4)
    model.rows_of_fit(ds.to_keras(), steps_per_epoch=1)  # Keras builds the model on a look.
    third.clear()
    waiting = keras.callbacks.LambdaCallback(on_train_batch_end=wait)
    assert model.rows_of_fit(ds.to_keras(), steps_per_epoch=1, callbacks=[waiting]) == [0]


def test_fit_on_a_bare_dataset_names_to_keras(model):
    with pytest.raises((AttributeError, TypeError), match=r"to_keras\(\)"):
        model.fit(Dataset.range(4).batch(2), verbose=0)


def test_keras_loses_nothing_of_epochs_that_differ_in_length(model):
    ds = Dataset.range(60).shuffle(seed=0).map(lambda x: tf.fill([x % 9 + 1], x)).pack(12)
    ds = ds.map(lambda tokens, *_: tokens)
    data = ds.to_keras()
    model.build(None)
    taken = np.concatenate([model.predict(data, verbose=0) for _ in range(4)]).tolist()
    epochs = [np.concatenate(list(ds.iterator(epoch=n, as_numpy=True))) for n in range(5)]
    assert len(set(map(len, epochs))) > 1
    assert taken == np.concatenate(epochs)[: len(taken)].tolist()


ROWS = 24  # Three batches of eight, an odd number.


class Tally(keras.metrics.Metric):
    """The weight that each target has had, on all processes together."""

    def __init__(self):
        super().__init__(name="tally")
        self.counts = self.add_variable([ROWS], "zeros")

    def update_state(self, y_true, y_pred, sample_weight=None):
        rows = jax.nn.one_hot(y_true.ravel().astype(int), ROWS)
        weights = 1 if sample_weight is None else sample_weight.reshape(-1, 1)
        self.counts.assign_add((rows * weights).sum(0))

    def result(self):
        return self.counts.value


def examples(ds):
    return ds.map(lambda x: (tf.cast([x], tf.float32), tf.cast([x], tf.float32)))


@functools.cache
def tallying_model(auto_shard):
    """It predicts its input, on every process."""
    distribution = keras.distribution.DataParallel(auto_shard_dataset=auto_shard)
    everywhere = keras.distribution.TensorLayout([None, None], distribution.device_mesh)
    gather = keras.layers.Lambda(lambda x: keras.distribution.distribute_tensor(x, everywhere))
    with distribution.scope():
        model = keras.Sequential([keras.Input([1]), gather])
        model.compile("sgd", "mse", weighted_metrics=[Tally()])
    return distribution, model


def tallies(ds, auto_shard=True):
    """How often each row came in two epochs of `fit`, in `evaluate` and in `predict`."""
    distribution, model = tallying_model(auto_shard)
    with distribution.scope():
        data = ds.to_keras()
        if jax.process_index() == 0:
            next(iter(data))  # A look must not put one process out of step.
        counts = model.fit(data, epochs=2, verbose=0).history["tally"]
        counts.append(model.evaluate(data, verbose=0, return_dict=True)["tally"])
        counts.append(np.bincount(model.predict(data, verbose=0).ravel().astype(int)))
    return np.array(counts).tolist()


def shuffled(rows=ROWS, stream=False):
    return examples(numbers(rows, stream).shuffle(seed=0))


def with_a_seed_for_each_rank():
    tf.random.set_seed(42 + jax.process_index())
    ds = shuffled().batch(8)
    tf.random.set_seed(None)
    return tallies(ds)


def predictions():
    distribution, model = tallying_model(True)
    with distribution.scope():
        return model.predict(examples(numbers(20)).batch(8).to_keras(), verbose=0).ravel().tolist()


def a_wrapper_around_divided_batches():
    with tallying_model(True)[0].scope():
        shuffled().batch(8).distribute().to_keras()[0]


def the_recipe():
    def build_model():
        zero = keras.layers.Dense(1, kernel_initializer="zeros", trainable=False)
        return keras.Sequential([keras.Input([1]), zero])

    names = {"keras": keras, "build_model": build_model}
    names |= {"train": examples(numbers(ROWS)), "test": examples(numbers(19))}
    exec(recipe("keras_train.py"), names)
    keras.distribution.set_distribution(None)
    return names["history"].history


def own_half():
    return examples(numbers(ROWS).shard(2, jax.process_index())).batch(4)


def own_half_with_auto_sharding():
    with tallying_model(True)[0].scope():
        return len(list(own_half().to_keras()))


def endless():
    distribution, model = tallying_model(True)
    with distribution.scope():
        data = shuffled().repeat().batch(8).to_keras()
        history = model.fit(data, steps_per_epoch=3, epochs=4, verbose=0).history
    return np.array(history["tally"]).tolist()


RIGHT = {
    "an odd number of batches": lambda: tallies(shuffled().batch(8)),
    "a short last batch": lambda: tallies(shuffled().batch(20)),
    "a map of whole batches": lambda: tallies(shuffled().batch(8).map(lambda x, y: (x, y))),
    "a stream": lambda: tallies(shuffled(stream=True).batch(8, drop_remainder=True)),
    "endless": endless,
    "a seed for each rank": with_a_seed_for_each_rank,
    "distributed": lambda: tallies(shuffled().batch(8).distribute()),
    "distributed, without auto-sharding": lambda: tallies(shuffled().batch(8).distribute(), False),
    "sharded, without auto-sharding": lambda: tallies(own_half(), False),
}
REFUSED = {
    "one has 6 rows": lambda: tallies(shuffled(22).batch(8)),
    "one has 3 rows": lambda: tallies(shuffled(19).batch(8).distribute(), False),
    "not known in advance": lambda: tallies(shuffled(stream=True).batch(8)),
    "has no seed": lambda: tallies(examples(numbers(ROWS).shuffle()).batch(8)),
    "Leave out distribute()": lambda: tallies(shuffled().batch(8).distribute(1, 0)),
    "has already divided": a_wrapper_around_divided_batches,
}
CASES = {"recipe": the_recipe, "predictions": predictions, "own": own_half_with_auto_sharding}
CASES |= RIGHT | REFUSED


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return in_two_processes(__file__, tmp_path_factory.mktemp("keras"))


def test_the_recipe_averages_over_every_row(results):
    for history in results["recipe"]:
        assert (history["mae"], history["val_mae"]) == ([11.5] * 2, [9] * 2)


def test_two_processes_predict_in_order(results):
    assert results["predictions"] == [list(range(20))] * 2


@pytest.mark.parametrize("case", RIGHT)
def test_two_processes_count_each_row_once(results, case):
    assert results[case] == [[[1] * ROWS] * 4] * 2


@pytest.mark.parametrize("words", REFUSED)
def test_both_processes_refuse_what_would_lose_rows_or_hang(results, words):
    assert all(words in error for error in results[words]), results[words]


def test_data_of_each_process_is_not_divided_again(results):
    assert any("auto_shard_dataset=False" in str(outcome) for outcome in results["own"])
