import pickle

import numpy as np
import pytest
from image_files import picture
from pages import Page
from PIL import Image
from viewed_datasets import MARKUP, prepare_hostile, prepare_scenes

from feedline import datasets
from feedline.datasets.viewing.pictures import color_of
from feedline.engine import image
from feedline.pipeline import Dataset

CORNER = 14  # Of the first picture in a grid.


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    return prepare_scenes(tmp_path_factory.mktemp("scenes"))


def first_photo(ds, info, **options):
    """The 100 × 200 pixels of the grid that show it."""
    grid = datasets.show_examples(ds, info, plot_scale=2, **options)
    return np.asarray(grid.image)[CORNER + 50 : CORNER + 150, CORNER : CORNER + 200]


@pytest.mark.parametrize(
    ("box_format", "box"),
    [
        ("REL_YXYX", (0.2, 0.1, 0.6, 0.4)),
        ("REL_XYXY", (0.1, 0.2, 0.4, 0.6)),
        ("YXYX", (20, 20, 60, 80)),
        ("XYXY", (20, 20, 80, 60)),
        ("XYWH", (20, 20, 60, 40)),
    ],
)
def test_the_box_and_the_mask_are_drawn_where_they_are(box_format, box, tmp_path):
    builder = prepare_scenes(tmp_path, box_format, box)
    photo = first_photo(builder.as_data_source("train"), builder.info)
    ys, xs = np.nonzero((photo == color_of(2)).all(axis=2))
    np.testing.assert_allclose([ys.min(), xs.min(), ys.max(), xs.max()], [20, 20, 60, 80], atol=1)
    ys, xs = np.nonzero(photo[:, 100:].any(axis=2))
    assert [ys.min(), 100 + xs.min(), ys.max(), 100 + xs.max()] == [70, 120, 89, 179]


def test_each_picture_has_its_own_label(scenes):
    grid = datasets.show_examples(scenes.as_dataset("train"), scenes.info, plot_scale=1)
    pixels = np.asarray(grid.image)
    sun, rain, sun_again = (pixels[115:135, 14 + 114 * n :][:, :100] for n in range(3))
    assert (sun == sun_again).all()
    assert (sun != rain).any()


def test_tuples_batches_floats_and_the_older_order_draw_alike(scenes):
    ds, info = scenes.as_dataset("train", as_supervised=True), scenes.info
    ds = ds.map(lambda photo, label: (photo + 200, label))
    wanted = datasets.show_examples(ds, info).image
    assert wanted.getpixel((150, 150)) == (200, 200, 200)
    floats = ds.map(lambda photo, label: (image.convert_image_dtype(photo, "float32"), label))
    for arguments in ((ds.batch(2), info, True), (floats, info), (info, ds)):
        assert datasets.show_examples(*arguments).image == wanted


@pytest.mark.parametrize("channels", [1, 3])
def test_channels_first_draw_as_channels_last(scenes, channels):
    def grid(arrange):
        examples = [
            {"photo": arrange(picture(100, 200, channels)), "regions": arrange(example["regions"])}
            for example in scenes.as_data_source("train")
        ]
        return datasets.show_examples(examples, scenes.info).image

    assert grid(lambda pixels: pixels.transpose(2, 0, 1)) == grid(lambda pixels: pixels)


def test_an_array_that_is_no_picture_is_refused(scenes):
    with pytest.raises(ValueError, match="up to 4 channels"):
        datasets.show_examples([{"photo": np.zeros((8, 28, 28))}], scenes.info)


def test_a_grid_is_saved(scenes, tmp_path):
    grid = datasets.show_examples(scenes.as_dataset("train"), scenes.info, image_key="regions")
    grid.savefig(tmp_path / "grid.png")
    assert Image.open(tmp_path / "grid.png").getpixel((150, 150)) == color_of(2)


@pytest.mark.parametrize(
    ("change", "options", "words"),
    [
        (lambda ds: ds.batch(2), {}, "is_batched=True"),
        (lambda ds: ds.take(0), {}, "no examples"),
        (lambda ds: ds.map(lambda e: {"weather": e["weather"]}), {}, "no image to draw"),
        (lambda ds: ds, {"image_key": "foto"}, "Did you mean 'photo'"),
        (lambda ds: ds, {"label_key": "wether"}, "Did you mean 'weather'"),
        (lambda ds: ds, {"rows": 0}, "at least 1"),
    ],
)
def test_mistakes_are_named(scenes, change, options, words):
    with pytest.raises(ValueError, match=words):
        datasets.show_examples(change(scenes.as_dataset("train")), scenes.info, **options)


@pytest.mark.parametrize("cell", ["fig = {}", "{}"])
def test_a_notebook_shows_the_grid_once(scenes, cell, monkeypatch):
    interactive = pytest.importorskip("IPython.core.interactiveshell")
    shell, shown = interactive.InteractiveShell.instance(), []
    monkeypatch.setattr(shell, "kernel", object(), raising=False)
    monkeypatch.setattr(shell.display_pub, "publish", lambda data, **_: shown.append(data))
    monkeypatch.setattr(shell.display_formatter, "active_types", ["text/plain", "image/png"])
    shell.display_formatter.ipython_display_formatter.enabled = True
    shell.push({"datasets": datasets, "ds": scenes.as_dataset("train"), "info": scenes.info})
    try:
        shell.run_cell(cell.format("datasets.show_examples(ds, info)")).raise_error()
    finally:
        interactive.InteractiveShell.clear_instance()
    assert ["image/png" in data for data in shown] == [True]


def test_a_dataframe_holds_plain_values_and_shows_pictures(scenes):
    pytest.importorskip("pandas")
    frame = datasets.as_dataframe(scenes.as_dataset("train"), scenes.info)
    assert list(frame) == ["objects/bbox", "objects/label", "photo", "regions", "weather"]
    assert frame["weather"].tolist() == [0, 1, 0, 1, 0]
    assert frame["photo"][0].shape == (100, 200, 3)
    rainy = pickle.loads(pickle.dumps(frame[frame["weather"] == 1]))
    page = Page(rainy._repr_html_())
    assert page.rows[1] == ["1", "[[0.2, 0.1, 0.6, 0.4]]", "[boat (1)]", "", "", "rain (1)"]
    assert len(page.all("img")) == 4
    supervised = scenes.as_dataset("train", as_supervised=True)
    assert list(datasets.as_dataframe(supervised, scenes.info)) == ["photo", "weather"]
    assert list(datasets.as_dataframe(supervised)) == ["0", "1"]
    assert list(datasets.as_dataframe(supervised.take(0), scenes.info)) == ["photo", "weather"]


def test_the_views_keep_text_as_text(tmp_path):
    pytest.importorskip("pandas")
    builder = prepare_hostile(tmp_path)
    ds = builder.as_dataset("train")
    for view in (builder.info, ds, datasets.as_dataframe(ds, builder.info)):
        page = Page(view._repr_html_())
        page.assert_inert()
        assert MARKUP[:15] in page.text


def test_the_view_of_an_info(scenes):
    page = Page(scenes.info._repr_html_())
    assert page.rows[1][:3] == ["train", "5", "1"]
    assert ["objects/label", "Sequence of ClassLabel", "int64", "2 classes"] in page.rows
    assert "void, sand, sky" in page.text
    assert "Not prepared" in datasets.builder("voc").info._repr_html_()


def test_the_view_of_a_dataset_names_its_stages_and_runs_none():
    calls = []
    left = Dataset.range(5).numpy_map(calls.append)
    page = Page(Dataset.zip(left, Dataset.range(3).repeat()).batch(2)._repr_html_())
    assert len(page.all("rect")) == 6
    assert len(page.all("path")) == 5
    assert page.text.count("test_notebook.py:") >= 6
    assert not calls
