import numpy as np
import pytest

from feedline.compat import tf
from feedline.pipeline import Dataset

jax = pytest.importorskip("jax")
keras = pytest.importorskip("keras")


@pytest.fixture(scope="module")
def model():
    class Recorder(keras.Model):
        seen = []

        def call(self, x):
            return x

        def compute_loss(self, x=None, y=None, y_pred=None, sample_weight=None, training=True):
            jax.debug.callback(lambda x: self.seen.extend(x.tolist()), x, ordered=True)
            return 0.0

    recorder = Recorder()
    recorder.compile(optimizer="sgd")
    return recorder


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.filterwarnings("ignore:.*(trainable weights|no gradients)")
def test_keras_sees_each_example_once_an_epoch_and_predicts_in_order(model, stream):
    source = Dataset.range(24).filter(lambda x: x >= 0) if stream else Dataset.range(24)
    data = source.shuffle().batch(4).map(lambda x: (x, x)).to_keras()
    for options, epochs in [({"epochs": 2}, 2), ({"epochs": 2, "steps_per_epoch": 3}, 1)]:
        model.seen.clear()
        model.fit(data, verbose=0, **options)
        jax.effects_barrier()
        orders = np.reshape(model.seen, (epochs, 24))
        assert np.array_equal(np.sort(orders), [range(24)] * epochs)
        assert len({order.tobytes() for order in orders}) == epochs
    ordered = source.batch(4).to_keras()
    for _ in range(2):
        assert model.predict(ordered, verbose=0).tolist() == list(range(24))


def test_fit_on_a_bare_dataset_names_to_keras(model):
    with pytest.raises((AttributeError, TypeError), match=r"to_keras\(\)"):
        model.fit(Dataset.range(4).batch(2), verbose=0)


def test_keras_loses_nothing_of_epochs_that_differ_in_length():
    def pipeline():
        return Dataset.range(60).shuffle(seed=0).map(lambda x: tf.fill([x % 9 + 1], x)).pack(12)

    data, taken = pipeline().to_keras(), []
    for _ in range(4):
        taken += [data[index][0].tolist() for index in range(len(data))]
        data.on_epoch_end()
    assert (
        taken
        == [row.tolist() for row, *_ in pipeline().repeat(5).as_numpy_iterator()][: len(taken)]
    )
