import gzip
import shutil
import subprocess
import sys

import numpy as np
import pytest
from command_line import feedline
from http_server import serve
from PIL import Image
from real_data import DATA, ROOT, needs_real_data
from small_datasets import prepare_small_datasets, write_idx_files, write_real_pet_archives

from feedline import datasets
from feedline.datasets.catalog.oxford_iiit_pet import BREEDS
from feedline.engine.errors import DataLossError


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    prepare_small_datasets(folder := tmp_path_factory.mktemp("small"))
    return folder


def by_name(dataset):
    return {example["file_name"].decode(): example for example in dataset.as_numpy_iterator()}


@pytest.mark.parametrize("version", ["3.2.0", "4.0.0"])
def test_pet_has_the_features_of_its_version(small, version):
    name = f"oxford_iiit_pet:{version[0]}.*.*"
    splits, info = datasets.load(name, data_dir=small, download=False, with_info=True)
    assert (str(info.version), list(info.splits)) == (version, ["train", "test"])
    assert info.features["image"].encoding_format == ("jpeg" if version == "4.0.0" else None)
    assert "Parkhi" in info.citation
    for split, count in (("train", 74), ("test", 37)):
        examples = by_name(splits[split])
        assert len(examples) == count
        for name, example in examples.items():
            assert BREEDS[example["label"]] == name.rpartition("_")[0]
            assert example["species"] == name[0].islower()
            mask = example["segmentation_mask"][..., 0]
            assert (mask.shape, set(mask.flat)) == (example["image"].shape[:2], {1, 2, 3})
            assert ("head_bbox" in example) == (version == "4.0.0")
            if version == "4.0.0":
                spots = np.argwhere(mask == 1) / mask.shape
                box = [*spots.min(0), *spots.max(0)] if split == "train" else [0] * 4
                np.testing.assert_allclose(example["head_bbox"], box, rtol=1e-6)


@needs_real_data
@pytest.mark.parametrize("version", ["3.2.0", "4.0.0"])
def test_real_photos_go_from_a_mirror_to_examples(tmp_path, version):
    # No real list has the GIF, so one is given it.
    listing = (DATA / "pets/annotations/test.txt").read_bytes() + b"Abyssinian_34 1 1 1\n"
    mask = (DATA / "pets/annotations/trimaps/Abyssinian_5.png").read_bytes()
    write_real_pet_archives(
        tmp_path, {"annotations/test.txt": listing, "annotations/trimaps/Abyssinian_34.png": mask}
    )
    name = f"oxford_iiit_pet:{version}"
    with serve(tmp_path) as server:
        done = feedline(
            "prepare", name, "--data-dir", tmp_path, "--mirror", server.url, "--no-verify"
        )
    assert (done.returncode, done.stderr) == (0, "")
    splits = datasets.load(name, data_dir=tmp_path, download=False)
    examples = by_name(splits["test"])
    assert (len(by_name(splits["train"])), len(examples)) == (127, 137)
    for disguised in ("Abyssinian_5.jpg", "Abyssinian_34.jpg"):
        with Image.open(DATA / "pets/images" / disguised) as photo:
            assert photo.format != "JPEG"
            error = np.abs(examples[disguised]["image"] - np.array(photo.convert("RGB"), int))
        assert error.max() == 0 if version == "3.2.0" else 0 < error.mean() < 6


def digits(source, split):
    dataset = datasets.load(
        "mnist", split=split, as_supervised=True, data_dir=source, manual_dir=source, verify=False
    )
    return sorted((image.tobytes(), label) for image, label in dataset.as_numpy_iterator())


def test_mnist_gives_each_image_with_its_label(tmp_path):
    for split, (images, labels) in write_idx_files(tmp_path).items():
        assert digits(tmp_path, split) == sorted(zip(map(bytes, images), labels))


@needs_real_data
def test_the_real_test_digits(tmp_path):
    write_idx_files(tmp_path, train=1)
    for path in (DATA / "mnist").glob("t10k-*"):
        shutil.copyfile(path, tmp_path / path.name)
    counts = np.bincount([label for _, label in digits(tmp_path, "test")])
    assert counts.tolist() == [980, 1135, 1032, 1010, 982, 892, 958, 1028, 974, 1009]


@pytest.mark.parametrize("kept", [0, 20, -784])
def test_a_cut_idx_file_is_named(tmp_path, kept):
    write_idx_files(tmp_path)
    path = tmp_path / "t10k-images-idx3-ubyte.gz"
    path.write_bytes(gzip.compress(gzip.decompress(path.read_bytes())[:kept]))
    with pytest.raises(DataLossError, match="t10k-images-idx3-ubyte is no whole IDX file"):
        digits(tmp_path, "test")


def test_the_demo_needs_no_download():
    text = subprocess.check_output([sys.executable, ROOT / "scripts/demo.py"], text=True)
    for part in ("generated_pets", "not photos", "TensorSpec", "296 examples in 10 batches"):
        assert part in text
