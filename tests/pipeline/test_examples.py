"""The training scripts, run as users run them, on generated data."""

import json
import re
import signal

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from launching import launch
from real_data import ROOT
from small_datasets import prepare_small_datasets

from feedline.pipeline import Dataset

EXAMPLES = ROOT / "scripts" / "examples"
# 74 drawings make 9 steps an epoch, and the 37 of the test leave 3 rows of padding.
SMALL = "--epochs=2", "--size=16", "--batch-size=8", "--save-every=4"
KILLED_IN_STEP_14 = """
import itertools, os, runpy, signal, sys
from torch.optim.optimizer import register_optimizer_step_post_hook

steps = itertools.count(1)

@register_optimizer_step_post_hook
def die(*_):
    if next(steps) == 14:
        os.kill(os.getpid(), signal.SIGKILL)

del sys.argv[0]
runpy.run_path(sys.argv[0], run_name="__main__")
"""

torch = pytest.importorskip("torch")


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    data_dir = tmp_path_factory.mktemp("prepared")
    prepare_small_datasets(data_dir)
    env = {
        "FEEDLINE_DATA_DIR": str(data_dir),
        "OMP_NUM_THREADS": "1",
        "JAX_DISABLE_MOST_OPTIMIZATIONS": "1",
        "HF_HUB_OFFLINE": "1",
    }

    def run(script, *arguments, through=None, ranks=1, status=0):
        command = [*[through] * bool(through), EXAMPLES / f"{script}.py", *arguments]
        done = launch(*command, ranks=ranks, torchrun=ranks > 1, **env)
        assert done.returncode == status, done.stderr
        return done.stdout.splitlines()

    return run


@pytest.fixture
def killer(tmp_path):
    (tmp_path / "killer.py").write_text(KILLED_IN_STEP_14)
    return tmp_path / "killer.py"


@pytest.fixture(scope="module")
def left_alone(run, tmp_path_factory):
    """The lines and the weights of an unbroken run."""
    checkpoint = tmp_path_factory.mktemp("alone") / "pets.pt"
    return run("torch_pets", checkpoint, *SMALL), torch.load(checkpoint)["model"]


def pixels_and_photos(line):
    pixels, photos = re.fullmatch(
        r"epoch \d: (.*)% of pixels, .*, (\d+) test photos", line
    ).groups()
    return float(pixels), int(photos)


def test_a_run_killed_in_mid_epoch_ends_with_the_same_weights(run, left_alone, killer, tmp_path):
    (first, second), weights = left_alone
    assert pixels_and_photos(second)[0] > 85

    arguments = "torch_pets", tmp_path / "pets.pt", *SMALL
    assert run(*arguments, through=killer, status=-signal.SIGKILL) == [first]
    assert run(*arguments) == ["resuming after step 12", second]
    torch.testing.assert_close(torch.load(tmp_path / "pets.pt")["model"], weights, rtol=0, atol=0)


def test_two_ranks_learn_the_same_and_count_each_test_example_once(run, left_alone, tmp_path):
    lines = run("torch_pets", tmp_path / "pets.pt", *SMALL, ranks=2)
    for line, alone in zip(lines, left_alone[0], strict=True):
        assert pixels_and_photos(line) == (pytest.approx(pixels_and_photos(alone)[0], abs=0.2), 37)


def test_the_mask_follows_the_photo_through_the_augmentation(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    script = pytest.importorskip("torch_pets")
    mask = np.random.default_rng(0).integers(1, 4, (18, 18, 1), np.uint8)
    example = {"image": np.repeat(mask * 85, 3, axis=2), "segmentation_mask": mask}
    pairs = Dataset.from_tensors(example).repeat(200).map(lambda each: script.augment(each, 16))
    photos, masks = next(pairs.batch(200).as_numpy_iterator())
    assert np.array_equal(np.rint(photos[..., :1] * 3) - 1, masks)
    assert len(np.unique(masks, axis=0)) == 3 * 3 * 2


@pytest.mark.parametrize(("framework", "batch_size"), [("jax", 24), ("keras", 32)])
def test_the_digits_are_learned(run, framework, batch_size):
    pytest.importorskip(framework)
    last = run(f"{framework}_digits", "--epochs=3", f"--batch-size={batch_size}")[-1]
    assert float(re.search(r"([\d.]+)% of 64 test digits", last)[1]) > 90


def test_each_batching_keeps_every_token_and_the_better_ones_pad_less(run, tmp_path):
    lengths = np.random.default_rng(0).integers(1, 45, 1500)
    (tmp_path / "text").write_text("".join("word " * length + "\n" for length in lengths))
    padding = {}
    for line in run("ptb_batches", tmp_path / "text"):
        name, tokens, share = re.match(r"(\D+?) +\d+ batches +(\S+) tokens +(.*)%", line).groups()
        assert tokens == f"{sum(lengths + 1):,}"
        padding[name] = float(share)
    assert padding["padded"] > 2 * padding["bucketed"]
    assert padding["token budget"] > 2 * padding["token budget, by length"]
    assert padding["padded"] > 2 * padding["packed"] > 1 > padding["packed, split"]


def test_a_language_model_killed_on_two_ranks_goes_on_with_its_batches_on_one(
    run, killer, tmp_path
):
    tokenizers, transformers = map(pytest.importorskip, ["tokenizers", "transformers"])
    rng = np.random.default_rng(0)
    web, code, books = (
        [" ".join(rng.choice(words.split(), n)) for n in rng.integers(1, longest, 200)]
        for words, longest in [
            ("a link to click", 9),
            ("def f ( ) :", 30),
            ("once upon a time", 99),
        ]
    )
    pq.write_table(pa.table({"text": web}), tmp_path / "web.parquet", 50)
    pq.write_table(pa.table({"text": books}), tmp_path / "books.parquet", 50)
    (tmp_path / "code.jsonl").write_text("".join(json.dumps({"text": x}) + "\n" for x in code))
    trained = tokenizers.ByteLevelBPETokenizer()
    trained.train_from_iterator(
        web + code + books, 300, special_tokens=["<end>"], show_progress=False
    )
    backend = tokenizers.Tokenizer.from_str(trained.to_str())
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=backend, eos_token="<end>")
    tokenizer.save_pretrained(tmp_path / "tokenizer")

    corpora = [tmp_path / x for x in ("web.parquet=0.6", "code.jsonl=0.3", "books.parquet=0.1")]
    sizes = "--steps=100", "--length=8", "--batch-size=192", "--save-every=10"
    arguments = *corpora, f"--tokenizer={tmp_path / 'tokenizer'}", *sizes
    *alone, shares = run("language_model", tmp_path / "alone.pt", *arguments)
    killed = run(
        "language_model", tmp_path / "lm.pt", *arguments, through=killer, ranks=2, status=1
    )
    *resumed, same_shares = run("language_model", tmp_path / "lm.pt", *arguments)

    def batches(lines):
        return [line.partition(",")[0] for line in lines]

    assert (batches(killed), batches(resumed)) == (batches(alone[:13]), batches(alone[10:]))
    assert shares == same_shares
    assert list(map(float, shares.split()[2:])) == pytest.approx([0.6, 0.3, 0.1], abs=0.01)
    assert float(resumed[-1].split()[-1]) < float(killed[0].split()[-1]) / 2
