import io

import numpy as np
import pytest
from image_files import UNUSUAL_SAMPLINGS, grey_png, sampled_jpeg, saved
from own_data import column, write_tree
from PIL import Image, ImageOps
from real_data import DATA, needs_real_data

from feedline import datasets
from feedline.engine.errors import InvalidArgumentError, UnimplementedError

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

# No turn or flip leaves it as it is.
PIXELS = np.zeros((16, 32, 3), np.uint8)
PIXELS[:8, :16] = 220


def photo(file_format="JPEG", orientation=None, mode="RGB", **options):
    if orientation:
        options["exif"] = exif = Image.Exif()
        exif[0x0112] = orientation
    Image.fromarray(PIXELS).convert(mode).save(file := io.BytesIO(), file_format, **options)
    return file.getvalue()


def assert_shows(pixels, content):
    expected = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(content))).convert("RGB"))
    assert pixels.shape == expected.shape
    assert np.abs(pixels.astype(int) - expected).mean() < 3


def prepared(root):
    return datasets.prepare_from_files("photos", root)


@pytest.fixture(params=[prepared, datasets.ImageFolder])
def open_folder(request, tmp_path):
    return lambda files: request.param(write_tree(tmp_path / "my [photos]", files))


def by_name(builder, split="train"):
    examples = builder.as_dataset(split).as_numpy_iterator()
    return {e["image/filename"].decode().rpartition("/")[2]: e for e in examples}


def test_every_photo_is_upright_in_train_and_the_rest_is_reported(open_folder):
    photos = {
        "cat/A.JPG": photo(),
        "cat/b [1].jpeg": photo(mode="L"),
        "cat/deeper/c.webp": photo("WEBP"),
        "cat/really_a.png.jpg": photo("PNG", mode="RGBA"),
        "cat/d.gif": photo("GIF"),
        "cat/e.bmp": photo("BMP"),
        "cat/f.jpg": photo(mode="CMYK"),
        "dog [old]/turned.png": photo("PNG", 6),
        "dog [old]/turned.webp": photo("WEBP", 8),
        **{f"dog [old]/{number}.jpg": photo("JPEG", number) for number in range(1, 9)},
    }
    litter = {".DS_Store": b"\0", "cat/._A.JPG": b"\0", "cat/Thumbs.db": b"\0", ".cache/a.jpg": b""}
    with pytest.warns(UserWarning, match=r"\.DS_Store, \.cache, cat/\._A\.JPG, cat/Thumbs\.db"):
        builder = open_folder(photos | litter)
    classes = builder.info.features["label"].names
    assert (list(builder.info.splits), classes) == (["train"], ["cat", "dog [old]"])
    examples = by_name(builder)
    assert len(examples) == len(photos)
    for name, content in photos.items():
        example = examples[name.rpartition("/")[2]]
        assert name.startswith(classes[example["label"]])
        assert_shows(example["image"], content)


def test_broken_exif_spoils_no_photo(open_folder):
    builder = open_folder({"cat/a.jpg": photo(exif=b"Exif\0\0junk")})
    assert_shows(by_name(builder)["a.jpg"]["image"], photo())


def test_16_bit_photos_keep_their_values(open_folder):
    values, exif = [0, 200, 1000, 4095], Image.Exif()
    exif[0x0112] = 2
    mirrored = saved(Image.fromarray(np.uint16([values[::-1]])), "PNG", exif=exif)
    examples = by_name(open_folder({"a/1.png": grey_png(values, 16), "a/2.png": mirrored}))
    assert [e["image"][0, :, 0].tolist() for e in examples.values()] == [values] * 2


def test_photos_of_two_depths_are_scaled_only_on_request(prepare, tmp_path):
    files = {"a/1.png": grey_png([2], 8), "a/2.png": grey_png([4095], 16)}
    with pytest.raises(ValueError, match=r"uint8 at .*1\.png, but uint16 at .*image=image16"):
        prepare(files)
    with pytest.raises(InvalidArgumentError, match=r"holds uint16.*dtype=np\.uint16"):
        by_name(datasets.ImageFolder(tmp_path / "my [files]"))
    for bits, values in ((8, [2, 15]), (16, [514, 4095])):
        in_place = datasets.ImageFolder(tmp_path / "my [files]", dtype=f"uint{bits}")
        for builder in (in_place, prepare(files, features={"image": f"image{bits}"})):
            assert sorted(e["image"][0, 0, 0] for e in by_name(builder).values()) == values


def test_a_16_bit_pillow_image_keeps_its_values():
    examples = [{"scan": Image.fromarray(np.uint16([[4095]]))}]
    [example] = datasets.prepare_from_examples("scans", examples).as_data_source("train")
    assert example["scan"].tolist() == [[[4095] * 3]]


def test_jpegs_of_unusual_sampling_are_photos(open_folder):
    file = sampled_jpeg(UNUSUAL_SAMPLINGS["4:1:0"])
    assert_shows(by_name(open_folder({"a/1.jpg": file}))["1.jpg"]["image"], file)


def test_an_image_folder_turns_a_jpeg_without_loss(tmp_path):
    files = {"a/plain.jpg": photo(quality=50), "a/turned.jpg": photo("JPEG", 6, quality=50)}
    examples = by_name(datasets.ImageFolder(write_tree(tmp_path / "photos", files)))
    turned = np.rot90(examples["plain.jpg"]["image"], -1)
    np.testing.assert_array_equal(examples["turned.jpg"]["image"], turned)


def test_split_folders_share_their_classes(open_folder):
    builder = open_folder(dict.fromkeys(["train/a/1.jpg", "train/b/2.jpg", "val/b/3.jpg"], photo()))
    assert [split.num_examples for split in builder.info.splits.values()] == [2, 1]
    [(image, label)] = builder.as_dataset("val", as_supervised=True)
    assert (image.shape, label) == (PIXELS.shape, 1)
    assert len(by_name(builder, "train[:50%]+val")) == 2


def test_train_may_be_a_class(open_folder):
    builder = open_folder(dict.fromkeys(["car/1.jpg", "train/2.jpg"], photo()))
    assert builder.info.features["label"].names == ["car", "train"]


def test_a_test_split_may_have_no_classes(prepare):
    with pytest.warns(UserWarning, match="'label' is -1 where it has no value"):
        builder = prepare(dict.fromkeys(["train/a/1.jpg", "test/2.jpg"], photo()))
    assert column(builder, "label", "test") == [-1]


def test_folders_that_could_be_splits_or_classes_are_asked_about(prepare):
    files = dict.fromkeys(["may/cat/1.jpg", "june/dog/2.jpg"], photo())
    with pytest.raises(ValueError, match="--split-folders or --no-split-folders"):
        prepare(files)
    assert list(prepare(files, split_folders=True).info.splits) == ["june", "may"]
    assert list(prepare(files, split_folders=False).info.splits) == ["train"]


def test_a_photo_that_needs_no_turn_is_stored_as_it_is(prepare):
    decoders = {"image": datasets.decode.SkipDecoding()}
    source = prepare({"cat/a.jpg": photo()}).as_data_source("train", decoders=decoders)
    assert source[0]["image"] == photo()


@pytest.mark.parametrize(
    "content", [b"", b"<html>", photo()[:-30], photo("PNG")[:-30]], ids=range(4)
)
def test_a_bad_photo_is_named_and_skipped_only_on_request(prepare, tmp_path, content):
    files = {"cat/bad.jpg": content, "cat/good.jpg": photo()}
    with pytest.raises(ValueError, match=r"(?s)cat/bad\.jpg: .*--skip-bad"):
        prepare(files)
    with pytest.warns(UserWarning, match=r"Skipped (.*bad\.jpg|1 of the 2)"):
        assert column(prepare(files, skip_bad=True), "image/filename") == ["cat/good.jpg"]
    with pytest.raises(InvalidArgumentError, match=r"cat/bad\.jpg"):
        by_name(datasets.ImageFolder(tmp_path / "my [files]"))


def test_a_table_may_name_photos_beside_it(prepare, tmp_path):
    write_tree(tmp_path / "my [files]", {"images/a.jpg": photo(orientation=6)})
    declared = {"features": {"path": "image"}, "label": "kind"}
    [example] = prepare("path,kind\nimages/a.jpg,cat\n", **declared).as_data_source("train")
    assert_shows(example["path"], photo(orientation=6))
    with pytest.raises(ValueError, match=r"line 2: in 'path', .*absent\.jpg: No such file"):
        prepare("path,kind\nabsent.jpg,cat\n", **declared)


def test_links_are_followed_but_not_in_circles(open_folder, tmp_path):
    write_tree(tmp_path, {"elsewhere/a.jpg": photo(), "my [photos]/cat/b.jpg": photo()})
    (tmp_path / "my [photos]/dog").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "elsewhere/again").symlink_to(tmp_path / "elsewhere")
    assert by_name(open_folder({})).keys() == {"a.jpg", "b.jpg"}


def test_an_image_folder_writes_nothing_and_takes_the_usual_options(tmp_path):
    root = write_tree(tmp_path / "photos", {f"cat/{n}.png": photo("PNG") for n in range(12)})
    before = sorted(tmp_path.rglob("*"))
    builder = datasets.ImageFolder(root, shape=(16, 32, 1))
    builder.download_and_prepare()
    batch = next(iter(builder.as_dataset("train", batch_size=5)))
    assert batch["image"].shape == (5, 16, 32, 1)
    raw = builder.as_dataset("train", decoders={"image": datasets.decode.SkipDecoding()})
    assert (len(raw), raw[3]["image"].numpy()) == (12, photo("PNG"))
    labels = builder.as_dataset("train", decoders=datasets.decode.PartialDecoding({"label"}))
    assert labels[0] == {"label": 0}
    config = datasets.ReadConfig(shuffle_seed=0)
    shuffled = builder.as_dataset("train", shuffle_files=True, read_config=config)
    first, second = ([e["image/filename"].numpy() for e in shuffled] for _ in range(2))
    assert first != second
    assert sorted(first) == sorted(second)
    assert sorted(tmp_path.rglob("*")) == before
    with pytest.raises(UnimplementedError, match="add_tfds_id does not apply"):
        builder.as_dataset("train", read_config=datasets.ReadConfig(add_tfds_id=True))


def test_an_image_folder_names_the_file_of_any_error(tmp_path):
    root = write_tree(tmp_path / "photos", {"cat/only.png": photo("PNG")})
    builder = datasets.ImageFolder(root)
    with pytest.raises(InvalidArgumentError, match=r"cat/only\.png"):
        builder.as_dataset("train", shuffle_files=True).map(lambda e: 1 // e["label"])[0]
    (root / "cat/only.png").unlink()
    with pytest.raises(FileNotFoundError, match=r"cat/only\.png"):
        builder.as_dataset("train")[0]


def test_an_image_folder_keeps_the_fingerprint_of_stored_states(tmp_path):
    def source(folder, *names):
        builder = datasets.ImageFolder(write_tree(tmp_path / folder, dict.fromkeys(names, photo())))
        return builder.as_dataset("train")._node.upstream[0]

    one, moved = source("one", "a/1.jpg", "b/2.jpg"), source("moved", "a/1.jpg", "b/2.jpg")
    assert one.signature() == "from_tensor_slices(2 elements of () ())"
    assert one.checksum() == moved.checksum() != source("other", "a/2.jpg", "b/1.jpg").checksum()


@needs_real_data
def test_real_photos(open_folder):
    paths = [*(DATA / "images").glob("jpeg/hopper*"), *(DATA / "images").glob("[gw]*/video*")]
    examples = by_name(open_folder({f"any/{path.name}": path.read_bytes() for path in paths}))
    assert len(examples) == len(paths) > 10
    for path in paths:
        assert_shows(examples[path.name]["image"], path.read_bytes())
