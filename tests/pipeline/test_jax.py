"""`to_jax`, in one process and in two."""

import threading

import numpy as np
import pytest
from jax_processes import in_two_processes
from recipes import recipe

from feedline.compat import tf
from feedline.pipeline import Dataset
from feedline.pipeline.handoff import for_jax

jax = pytest.importorskip("jax")


def shuffled(rows=24):
    return Dataset.range(rows).shuffle(seed=0)


def epoch_of(ds, epoch=0):
    return [batch.tolist() for batch in ds.iterator(epoch=epoch, as_numpy=True)]


def test_jax_gets_its_own_arrays_and_a_length():
    data = (
        Dataset.from_tensor_slices((np.ones((5, 2), np.float32), list("abcde"))).batch(2).to_jax()
    )
    numbers, names = next(iter(data))
    assert (isinstance(numbers, jax.Array), names.tolist(), len(data)) == (True, [b"a", b"b"], 3)


def test_batches_wait_on_the_device_and_a_state_counts_those_handed_out(monkeypatch):
    arrived, device = threading.Semaphore(0), jax.devices()[0]

    def device_put(array, device, put=jax.device_put):
        arrived.release()
        return put(array, device)

    monkeypatch.setattr(for_jax.jax, "device_put", device_put)
    batches = iter(shuffled().batch(4).to_jax(device))
    assert next(batches).committed
    assert all(arrived.acquire(timeout=30) for _ in range(3))
    resumed = iter(shuffled().batch(4).to_jax(device))
    resumed.load_state_dict(batches.state_dict())
    assert [batch.tolist() for batch in resumed] == epoch_of(shuffled().batch(4))[1:]


def sharding(*axes, shape=(4, 1)):
    mesh = jax.sharding.Mesh(np.reshape(jax.devices(), shape), ["data", "model"])
    return jax.sharding.NamedSharding(mesh, jax.sharding.PartitionSpec(*axes))


def whole(array):
    return jax.jit(lambda x: x, out_shardings=sharding())(array).tolist()


def seen(ds, *axes, **mesh):
    return [whole(batch) for batch in ds.to_jax(sharding(*axes, **mesh))]


def the_recipe():
    names = {
        "jax": jax,
        "train": Dataset.range(24).map(lambda x: (x, -x)),
        "state": [],
        "train_step": lambda state, x, y: [*state, whole(x)],
    }
    exec(recipe("jax_train.py"), names)
    return names["state"]


def with_a_seed_for_each_rank():
    tf.random.set_seed(42 + jax.process_index())
    ds = shuffled().batch(8)
    tf.random.set_seed(None)
    return seen(ds, "data")


def resumed():
    first, second = (iter(shuffled().batch(8).distribute().to_jax(sharding("data"))) for _ in "12")
    taken = whole(next(first))
    second.load_state_dict(first.state_dict())
    return [taken, *map(whole, second)]


RIGHT = {
    "distributed": lambda: seen(shuffled().batch(8).distribute(), "data"),
    "with a model axis": lambda: seen(shuffled().batch(8).distribute(), "data", shape=(2, 2)),
    "undivided": lambda: seen(shuffled().batch(8), "data"),
    "undivided and replicated": lambda: seen(shuffled().batch(8)),
    "every rank wants every row": lambda: seen(shuffled().batch(8).distribute(1, 0), "data"),
    "with a seed for each rank": with_a_seed_for_each_rank,
    "resumed": resumed,
}
REFUSED = {
    "PartitionSpec('data')": lambda: seen(shuffled().batch(8).distribute()),
    "one has 3 rows": lambda: seen(shuffled(19).batch(8).distribute(), "data"),
    "not known in advance": lambda: seen(shuffled().unique().batch(8).distribute(), "data"),
}
CASES = {"recipe": the_recipe, **RIGHT, **REFUSED}


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    return in_two_processes(__file__, tmp_path_factory.mktemp("jax"))


def test_the_recipe_trains_on_the_batches_of_one_process(results):
    ds = shuffled().batch(8)
    assert results["recipe"] == [epoch_of(ds, 0) + epoch_of(ds, 1)] * 2


@pytest.mark.parametrize("case", RIGHT)
def test_two_processes_hold_the_global_batches(results, case):
    assert results[case] == [epoch_of(shuffled().batch(8))] * 2


@pytest.mark.parametrize("words", REFUSED)
def test_both_processes_refuse_shares_that_make_no_global_array(results, words):
    assert all(words in error for error in results[words]), results[words]
