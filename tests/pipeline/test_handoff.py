import numpy as np
import pytest

from feedline.compat import tf
from feedline.pipeline import Dataset

torch = pytest.importorskip("torch")
pytest.importorskip("jax")

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create", "ignore:os.fork")


def augmented(stream=False):
    ds = Dataset.range(23).shuffle(seed=0)
    ds = ds.filter(lambda x: x != 5) if stream else ds
    ds = ds.map(lambda x: x * 100 + tf.random.uniform([], 0, 10, tf.int64, seed=1))
    return ds.random_map(lambda x, rng: x + 10 * rng.integers(10), seed=2).batch(3).prefetch(1)


def epoch_of(ds, epoch):
    return [batch.tolist() for batch in ds.iterator(epoch=epoch, as_numpy=True)]


@pytest.mark.parametrize(
    ("workers", "method", "persistent", "stream"),
    [
        (0, None, False, False),
        (1, "fork", False, True),
        (3, "fork", False, False),
        (3, "fork", True, True),
        (2, "spawn", True, False),
    ],
)
def test_a_data_loader_gives_the_same_batches_on_any_workers(workers, method, persistent, stream):
    data = augmented(stream).to_torch()
    loader = torch.utils.data.DataLoader(
        data,
        None,
        num_workers=workers,
        multiprocessing_context=method,
        persistent_workers=persistent,
    )

    def loop():
        return [batch.tolist() for batch in loader]

    next(iter(loader))
    data.set_epoch(0)
    assert [loop(), loop()] == [epoch_of(augmented(stream), epoch) for epoch in (0, 1)]
    data.set_epoch(5, start=4)
    assert loop() == epoch_of(augmented(stream), 5)[4:]
    assert loop() == epoch_of(augmented(stream), 6)


def test_epochs_go_on_when_the_number_of_workers_changes():
    data = augmented().to_torch()
    for epoch, workers in enumerate([1, 0, 3, 2]):
        loader = torch.utils.data.DataLoader(data, None, num_workers=workers)
        assert [batch.tolist() for batch in loader] == epoch_of(augmented(), epoch)
    assert len(loader) == 8


@pytest.mark.parametrize("hand_over", [Dataset.to_torch, Dataset.to_jax])
def test_the_iterator_of_a_hand_off_resumes_and_later_epochs_follow(hand_over):
    original = hand_over(augmented())
    iter(original)
    iterator = iter(original)
    next(iterator)
    restarted = hand_over(augmented())
    resumed = iter(restarted)
    resumed.load_state_dict(iterator.state_dict())
    assert [batch.tolist() for batch in resumed] == epoch_of(augmented(), 1)[1:]
    assert [batch.tolist() for batch in restarted] == epoch_of(augmented(), 2)


def test_torch_gets_a_batch_without_a_copy_and_never_the_sources_memory():
    made = np.zeros((4, 3), np.float32)
    ds = Dataset.from_tensor_slices({"x": made, "name": list("abcd")}).batch(4).cache()
    for _ in range(2):
        (batch,) = ds.to_torch()
        assert (batch["x"].sum(), batch["name"]) == (0, [b"a", b"b", b"c", b"d"])
        assert not batch["x"].untyped_storage().resizable()  # The memory is NumPy's.
        batch["x"] += 1
    (half,) = Dataset.from_tensors(tf.cast([1.5], tf.bfloat16)).to_torch()
    assert (half.dtype, half.tolist()) == (torch.bfloat16, [1.5])


def test_a_ragged_element_names_the_way_out():
    with pytest.raises(TypeError, match="padded_batch"):
        next(iter(Dataset.range(3).map(tf.range).ragged_batch(2).to_torch()))


def test_resuming_an_unseeded_order_by_number_is_refused():
    with pytest.raises(ValueError, match="has no seed"):
        Dataset.range(4).shuffle().to_torch().set_epoch(0, start=1)


def test_workers_run_a_probed_generator_from_its_start(tmp_path):
    (tmp_path / "numbers").write_text("\n".join(map(str, range(5000))))

    def numbers():
        with open(tmp_path / "numbers") as lines:
            yield from map(int, lines)

    ds = Dataset.from_generator(numbers, tf.int32, []).numpy_map(abs).map(tf.negative).batch(500)
    loader = torch.utils.data.DataLoader(ds.to_torch(), None, num_workers=2)
    assert torch.cat(list(loader)).tolist() == [-x for x in range(5000)]
