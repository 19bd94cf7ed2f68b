"""Datasets with planted flaws and hostile text, and the `feedline` command run in this process."""

import contextlib
import io
import json
from typing import NamedTuple

import numpy as np
from feature_cases import prepare
from image_files import picture, saved

from feedline import datasets
from feedline.datasets import cli, features

MARKUP = (
    "<img src=x onerror=\"document.title='run'\"></td></style><script>document.title='run'</script>"
)
CONTROLS = "\x1b[2J\x1b]0;title\x07\r\x9b31m\u202egnp.exe\u2066\u2028"
HOSTILE = MARKUP + CONTROLS


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


def run(*arguments):
    out, err = io.StringIO(), io.StringIO()
    with contextlib.redirect_stdout(out), contextlib.redirect_stderr(err):
        try:
            status = cli.main(list(map(str, arguments)))
        except SystemExit as stop:
            status = stop.code
    return Outcome(status, out.getvalue(), err.getvalue())


def prepare_in_order(folder, name, declared, splits, **info):
    return prepare(datasets, folder, declared, splits, name=name, disable_shuffling=True, **info)


def prepare_flawed(folder):
    """In train, 1 and 2 copy photo 0, 3 is cut short, 4 and 5 have gaps. test[0] is train[6]."""

    def example(number):
        return {
            "image": picture(24 + number, 40, seed=number),
            "label": number % 2,
            "name": f"photo {number}",
            "weight": number / 2,
            "age": number,
            "tokens": list(range(number % 4)),
        }

    train, test = ([example(n) for n in numbers] for numbers in (range(10), (6, 20, 21)))
    train[1]["image"] = train[0]["image"]
    train[2]["image"] = saved(train[0]["image"], "BMP")
    train[3]["image"] = saved(picture(), "JPEG")[:-200]
    train[4] |= {"label": -1, "name": "", "weight": np.nan}
    train[5] |= {"age": None, "weight": np.nan}
    declared = {
        "image": features.Image(),
        "label": features.ClassLabel(names=["cat", "dog", "unseen"]),
        "name": features.Text(),
        "weight": features.Tensor(shape=(), dtype=np.float64, encoding="bytes"),
        "age": features.Scalar(np.int64, optional=True),
        "tokens": features.Sequence(np.int64),
    }
    splits = {"train": train, "test": test}
    return prepare_in_order(folder, "flawed", declared, splits, supervised_keys=("image", "label"))


def prepare_hostile(folder, *, with_image=True):
    """Every text that a dataset can hold is HOSTILE."""
    declared = {
        HOSTILE: features.Text(doc=HOSTILE),
        "label": features.ClassLabel(names=[f"{HOSTILE}!", "plain"]),
        "words": features.Sequence(features.Text()),
    }
    example = {HOSTILE: HOSTILE.encode() + b"\xff", "label": 0, "words": [CONTROLS, MARKUP]}
    if with_image:
        declared["image"], example["image"] = features.Image(), picture()
    texts = dict.fromkeys(["description", "homepage", "citation", "license"], HOSTILE)
    splits = {"train": [example] * 2}
    return prepare_in_order(folder, "hostile", declared, splits, **texts)


def prepare_scenes(folder, box_format="REL_YXYX", box=(0.2, 0.1, 0.6, 0.4)):
    """Black photos of 100 × 200, each with one box, and with a mask over its lower right."""
    mask = np.full((100, 200, 1), 2, np.uint8)
    mask[70:90, 120:180] = 1
    thing = {
        "bbox": features.BBoxFeature(bbox_format=box_format),
        "label": features.ClassLabel(names=["kite", "boat"]),
    }
    declared = {
        "photo": features.Image(),
        "regions": features.LabeledImage(labels=["void", "sand", "sky"]),
        "objects": features.Sequence(thing),
        "weather": features.ClassLabel(names=["sun", "rain"]),
    }
    scene = {"photo": np.zeros((100, 200, 3), np.uint8), "regions": mask}
    scenes = [scene | {"objects": [{"bbox": box, "label": 1}], "weather": n % 2} for n in range(5)]
    keys = ("photo", "weather")
    return prepare_in_order(folder, "scenes", declared, {"train": scenes}, supervised_keys=keys)
