import contextlib
import copy
import functools
import gc
import itertools
import random
import threading
import types

import numpy as np
import pytest
from tar_files import write_tar

from feedline.compat import tf
from feedline.pipeline import Dataset
from feedline.pipeline.handoff import torch_tensors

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


def lists(batches):
    return [batch.tolist() for batch in batches]


@pytest.mark.parametrize("device", [None, "cpu"])
@pytest.mark.parametrize("stream", [False, True])
def test_a_loader_goes_on_from_any_step_and_later_epochs_follow(stream, device):
    loader = augmented(stream).to_torch(device)
    states = [loader.state_dict()]
    states += [loader.state_dict() for _ in range(2) for _ in loader]
    whole = [batch for epoch in range(3) for batch in epoch_of(augmented(stream), epoch)]
    for step, state in enumerate(states):
        restarted = augmented(stream).to_torch(device)
        restarted.load_state_dict(state)
        assert restarted.state_dict() == state
        assert lists(x for _ in range(state["epoch"], 3) for x in restarted) == whole[step:]


def test_a_loop_that_was_left_frees_its_threads_and_can_still_be_saved():
    before = set(threading.enumerate())
    loader = augmented(stream=True).to_torch("cpu")
    gc.disable()
    try:
        next(iter(loader))
        for thread in set(threading.enumerate()) - before:
            thread.join(30)
            assert not thread.is_alive()
    finally:
        gc.enable()
    assert loader.state_dict()["position"] == 1


@pytest.mark.parametrize(("workers", "persistent"), [(0, False), (2, False), (2, True)])
@pytest.mark.parametrize("step", [3, 8, None])
@pytest.mark.filterwarnings("ignore:'set_vital'")
def test_a_stateful_data_loader_goes_on_and_later_epochs_follow(workers, persistent, step):
    kind = pytest.importorskip("torchdata.stateful_dataloader").StatefulDataLoader

    def loader():
        return kind(
            augmented().to_torch(), None, num_workers=workers, persistent_workers=persistent
        )

    first, second = loader(), loader()
    for steps in None, step:
        taken = list(itertools.islice(first, steps))
    second.load_state_dict(first.state_dict())
    whole = [batch for epoch in range(1, 4) for batch in epoch_of(augmented(), epoch)]
    rest = lists(batch for _ in range(3 if step else 2) for batch in second)
    assert rest == whole[len(taken) :]


def test_a_state_behind_plain_workers_is_refused_and_a_loaded_one_reaches_them():
    saver, data = augmented().to_torch(), augmented().to_torch()
    next(iter(saver))
    data.load_state_dict(saver.state_dict())
    loader = torch.utils.data.DataLoader(data, None, num_workers=2)
    assert lists(loader) == epoch_of(augmented(), 0)[1:]
    with pytest.raises(RuntimeError, match="StatefulDataLoader"):
        data.state_dict()


@pytest.mark.parametrize("kind", ["shuffling", "WebDataset", "Hugging Face"])
def test_a_generator_that_differs_between_workers_is_refused(kind, tmp_path):
    generator = functools.partial(random.sample, range(99), 99)
    if kind == "WebDataset":
        shards = [write_tar(tmp_path / f"{n}.tar", [(f"{n}.cls", b"%d" % n)]) for n in range(4)]
        samples = pytest.importorskip("webdataset").WebDataset(shards, shardshuffle=False)
        generator = lambda: (int(sample["cls"]) for sample in samples)  # noqa: E731
    if kind == "Hugging Face":
        table = pytest.importorskip("datasets").Dataset.from_dict({"x": range(8)})
        generator = lambda: (row["x"] for row in table.to_iterable_dataset(4))  # noqa: E731
    data = Dataset.from_generator(generator, tf.int64, []).to_torch()
    with pytest.raises(ValueError, match=r"would lose rows.*num_workers=0"):
        list(torch.utils.data.DataLoader(data, None, num_workers=2))


def test_batches_are_ahead_on_the_device_and_an_error_keeps_its_place():
    made = []
    ds = Dataset.range(6).numpy_map(lambda x: made.append(x) or np.float32(1 / int(x - 2)))
    batches = iter(ds.to_torch("meta"))
    assert (next(batches).device.type, len(made), batches.state_dict()["position"]) == (
        "meta",
        3,
        1,
    )
    next(batches)
    with pytest.raises(ZeroDivisionError):
        next(batches)
    assert len(list(batches)) == 3
    with pytest.raises(ValueError, match="processes="):
        list(torch.utils.data.DataLoader(ds.to_torch("cpu"), None, num_workers=1))


def test_a_gpu_gets_pinned_copies_on_a_side_stream_for_which_the_step_waits(monkeypatch):
    log, active = [], threading.local()
    gpu = torch.device("cuda:1")
    side = types.SimpleNamespace(device=gpu, record_event=lambda: log.append("record") or "event")
    training = types.SimpleNamespace(wait_event=lambda event: log.append(f"wait for {event}"))

    @contextlib.contextmanager
    def stream(chosen):
        active.stream = chosen
        yield

    def to(tensor, device, non_blocking):
        assert (device, non_blocking, active.stream) == (gpu, True, side)
        assert threading.current_thread() is not threading.main_thread()
        return log.append("copy") or tensor

    monkeypatch.setattr(torch.cuda, "Stream", lambda device: side)
    monkeypatch.setattr(torch.cuda, "stream", stream)
    monkeypatch.setattr(torch.cuda, "device", contextlib.nullcontext)
    monkeypatch.setattr(torch.cuda, "current_stream", {gpu: training}.get)
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda x: log.append("pin") or x)
    monkeypatch.setattr(torch.Tensor, "to", to)
    monkeypatch.setattr(torch.Tensor, "record_stream", lambda x, user: log.append(user))
    (batch,) = Dataset.from_tensors({"x": [1], "names": ["a"]}).to_torch("cuda")
    assert (batch["x"].tolist(), batch["names"]) == ([1], [b"a"])
    assert log == ["pin", "copy", "record", "wait for event", training]


def test_ranks_that_cannot_compare_notes_warn(monkeypatch):
    monkeypatch.setenv("SLURM_STEP_NUM_TASKS", "2")
    monkeypatch.setenv("SLURM_PROCID", "1")
    with pytest.warns(UserWarning, match="distribute"):
        iter(Dataset.range(4).to_torch())


def test_a_copy_counts_its_epochs_and_set_epoch_keeps_a_loaded_place():
    data = copy.deepcopy(augmented().to_torch())
    loader = torch.utils.data.DataLoader(data, None, num_workers=1)
    assert [lists(loader), lists(loader)] == [epoch_of(augmented(), epoch) for epoch in (0, 1)]
    next(iter(data))
    data.load_state_dict(data.state_dict())
    data.set_epoch(2)
    assert lists(data) == epoch_of(augmented(), 2)[1:]


@pytest.mark.filterwarnings("ignore")
def test_lightning_has_the_right_epochs_after_a_checkpoint_between_two(tmp_path):
    lightning, seen = pytest.importorskip("lightning"), []

    class Module(lightning.LightningModule):
        def training_step(self, batch):
            seen.append(batch.tolist())

        def configure_optimizers(self):
            return torch.optim.SGD([torch.ones(1, requires_grad=True)])

    quiet = {"logger": False, "enable_progress_bar": False, "enable_model_summary": False}
    for epochs in 2, 4:
        trainer = lightning.Trainer(
            max_epochs=epochs, limit_train_batches=3, default_root_dir=tmp_path, **quiet
        )
        loader = augmented().distribute().to_torch()
        trainer.fit(Module(), loader, ckpt_path=next(tmp_path.rglob("*.ckpt"), None))
    assert seen == [batch for epoch in range(4) for batch in epoch_of(augmented(), epoch)[:3]]


def test_a_reversed_axis_of_one_value_reaches_pytorch():
    pytest.importorskip("torch")
    grey = np.arange(4.0).reshape(2, 2, 1)[..., ::-1]  # NumPy calls this contiguous.
    assert torch_tensors.as_tensor(grey).tolist() == grey.tolist()
