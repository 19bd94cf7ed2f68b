"""Small source files in the layout of each catalogue dataset's real downloads.

`write_sources(name, folder)` saves them under the downloads' base names. It gives the examples that
they hold as `{split: {key: example}}`, with classes by name. An example may leave features out.
"""

import csv
import io
import json
import struct
import tarfile
import wave
import zipfile
import zlib

import numpy as np
from PIL import Image
from small_datasets import write_idx_files

from feedline import datasets
from feedline.datasets.catalog.oxford_iiit_pet.generated import write_archives, write_tar
from feedline.datasets.registry import catalog_names


def _full_names(name):
    builder = datasets.builder_cls(name)
    configs = [f"{name}/{config}" for config in builder.builder_configs] or [name]
    return configs + [f"{name}:{version}" for version in builder.PREPARABLE_VERSIONS]


NAMES = [full_name for name in catalog_names() for full_name in _full_names(name)]


def write_sources(full_name, folder):
    name, _, config = full_name.partition(":")[0].partition("/")
    folder.mkdir(parents=True, exist_ok=True)
    return globals()[f"_{name}"](folder, np.random.default_rng(0), *filter(None, [config]))


def write_zip(path, members):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def _photo(rng, height=None, width=None, mode="RGB", **options):
    """A JPEG of one colour, which survives compression, and its pixels."""
    size = width or int(rng.integers(8, 40)), height or int(rng.integers(8, 40))
    photo = Image.new("RGB", size, tuple(rng.integers(30, 226, 3).tolist())).convert(mode)
    photo.save(file := io.BytesIO(), "JPEG", quality=95, **options)
    return file.getvalue(), np.asarray(photo.convert("RGB"))


def _csv(rows, **dialect):
    csv.writer(text := io.StringIO(), lineterminator="\n", **dialect).writerows(rows)
    return text.getvalue().encode()


def _oxford_iiit_pet(folder, rng):
    write_archives(folder, train=1, test=1)
    splits = {}
    with tarfile.open(folder / "annotations.tar.gz") as archive:
        for split, listing in (("train", "trainval"), ("test", "test")):
            stems = archive.extractfile(f"annotations/{listing}.txt").read().decode().split()[::4]
            splits[split] = {
                f"{stem}.jpg": {"file_name": f"{stem}.jpg", "label": stem.rpartition("_")[0]}
                for stem in stems
            }
    return splits


def _mnist(folder, rng):
    return {
        split: {i: {"image": images[i, ..., None], "label": labels[i]} for i in range(len(labels))}
        for split, (images, labels) in write_idx_files(folder, train=24, test=8).items()
    }


_fashion_mnist = _kmnist = _mnist


def _cifar(path, rng, top, files, labels):
    members, splits = {f"{top}/readme.html": b"<p>"}, {"train": {}, "test": {}}
    for key, (count, names_file) in labels.items():
        names = "".join(f"{key}_{number}\n" for number in range(count))
        members[f"{top}/{names_file}"] = f"{names}\n".encode()
    for name in files:
        split, content = "test" if "test" in name else "train", b""
        for _ in range(4):
            pixels = rng.integers(0, 256, (32, 32, 3), np.uint8)
            numbers = {key: int(rng.integers(count)) for key, (count, _) in labels.items()}
            content += bytes(numbers.values()) + pixels.transpose(2, 0, 1).tobytes()
            index = len(splits[split])
            classes = {key: f"{key}_{number}" for key, number in numbers.items()}
            splits[split][index] = {"id": f"{split}_{index:05}", "image": pixels, **classes}
        members[f"{top}/{name}"] = content
    write_tar(path, members)
    return splits


def _cifar10(folder, rng):
    files = [*(f"data_batch_{number}.bin" for number in range(1, 6)), "test_batch.bin"]
    labels = {"label": (10, "batches.meta.txt")}
    return _cifar(folder / "cifar-10-binary.tar.gz", rng, "cifar-10-batches-bin", files, labels)


def _cifar100(folder, rng):
    labels = {
        "coarse_label": (20, "coarse_label_names.txt"),
        "label": (100, "fine_label_names.txt"),
    }
    path = folder / "cifar-100-binary.tar.gz"
    return _cifar(path, rng, "cifar-100-binary", ["train.bin", "test.bin"], labels)


def _tf_flowers(folder, rng):
    members, examples = {"flower_photos/LICENSE.txt": b"CC", "flower_photos/roses/._1.jpg": b""}, {}
    for label in ("daisy", "dandelion", "roses", "sunflowers", "tulips"):
        for key in (f"{label}/1.jpg", f"{label}/2_n.jpg"):
            members[f"flower_photos/{key}"], pixels = _photo(rng)
            examples[key] = {"image": pixels, "label": label}
    write_tar(folder / "flower_photos.tgz", members)
    return {"train": examples}


def _imagenette(folder, rng, config):
    size = config.removesuffix("-v2").removesuffix("px")
    stem = f"imagenette{'2' * config.endswith('-v2')}{'' if size == 'full-size' else f'-{size}'}"
    members, splits = {f"{stem}/noisy_imagenette.csv": b"path\n"}, {"train": {}, "validation": {}}
    for split, place in (("train", "train"), ("validation", "val")):
        for label in ("n01440764", "n03028079", "n03888257"):
            for key in (f"{label}_{place}.JPEG", f"ILSVRC2012_{place}_{label[-4:]}.JPEG"):
                mode = "L" if key.startswith("n03") else "RGB"
                members[f"{stem}/{place}/{label}/{key}"], pixels = _photo(rng, mode=mode)
                splits[split][key] = {"image": pixels, "label": label}
    write_tar(folder / f"{stem}.tgz", members)
    return splits


def _mat_file(variables):
    """MATLAB's level 5 format as MATLAB saves it: compressed doubles, stored as small integers."""

    def element(kind, data):
        return struct.pack("<II", kind, len(data)) + data + bytes(-len(data) % 8)

    content = b"MATLAB 5.0 MAT-file".ljust(116) + bytes(8) + b"\0\1IM"
    for name, numbers in variables.items():
        kind, dtype = (2, "u1") if max(numbers) < 256 else (4, "<u2")
        head = element(6, struct.pack("<II", 6, 0)) + element(
            5, struct.pack("<ii", 1, len(numbers))
        )
        body = element(1, name.encode()) + element(kind, np.array(numbers, dtype).tobytes())
        packed = zlib.compress(element(14, head + body))
        content += struct.pack("<II", 15, len(packed)) + packed
    return content


def _oxford_flowers102(folder, rng):
    labels = [1, 102, *rng.integers(1, 103, 298).tolist()]
    ids = {"train": [1, 300, 7, 12], "test": [2, 256, 299, 5, 90], "validation": [3, 4, 200]}
    members, splits = {}, {split: {} for split in ids}
    for split, numbers in ids.items():
        for number in numbers:
            key = f"image_{number:05}.jpg"
            members[f"jpg/{key}"], pixels = _photo(rng)
            splits[split][key] = {
                "image": pixels,
                "label": labels[number - 1] - 1,
                "file_name": key,
            }
    write_tar(folder / "102flowers.tgz", members)
    (folder / "imagelabels.mat").write_bytes(_mat_file({"labels": labels}))
    lists = dict(zip(("trnid", "tstid", "valid"), ids.values()))
    (folder / "setid.mat").write_bytes(_mat_file(lists))
    return splits


def _beans(folder, rng):
    splits = {"train": {}, "validation": {}, "test": {}}
    for split, examples in splits.items():
        members = {f"{split}/": b"", f"{split}/healthy/healthy_{split}.120tore": b"\0\0\0\1Bud1"}
        for label in ("angular_leaf_spot", "bean_rust", "healthy"):
            key = f"{split}/{label}/{label}_{split}.0.jpg"
            members[key], pixels = _photo(rng, 500, 500)
            examples[key] = {"image": pixels, "label": label}
        write_zip(folder / f"{split}.zip", members)
    return splits


def _cats_vs_dogs(folder, rng):
    members, examples = {"readme[1].txt": b"", "PetImages/Cat/Thumbs.db": b"JFIF"}, {}
    for number in range(8):
        label = ("Cat", "Dog")[number % 2]
        key = f"PetImages/{label}/{number}.jpg"
        members[key], pixels = _photo(rng, mode="L" if number == 3 else "RGB")
        examples[key] = {"image": pixels, "image/filename": key, "label": label.lower()}

    def with_late_header(content, size):
        return content[:2] + b"\xff\xfe" + struct.pack(">H", size + 2) + bytes(size) + content[2:]

    first = "PetImages/Cat/0.jpg"
    members["PetImages/Dog/100.jpg"] = with_late_header(members[first], 499)
    members[first] = with_late_header(members[first], 498)  # `JFIF` ends with byte 512.
    members |= {f"PetImages/Cat/{1000 + number}.jpg": b"" for number in range(1737)}
    write_zip(folder / "kagglecatsanddogs_5340.zip", members)
    return {"train": examples}


_VOC_OBJECT = (
    "<object><name>{}</name><pose>{}</pose><truncated>{}</truncated><difficult>{}</difficult>"
    "<part><name>head</name><bndbox><xmin>1</xmin><ymin>1</ymin><xmax>2</xmax><ymax>2</ymax>"
    "</bndbox></part><bndbox><xmin>{}</xmin><ymin>2</ymin><xmax>20</xmax><ymax>8</ymax></bndbox>"
    "</object>"
)


def _voc(folder, rng, year):
    top, splits = f"VOCdevkit/VOC{year}", {}
    archives = {"test": {}, "trainval": {}}
    things = [("tvmonitor", "Left", 0, 0, 4), ("Person", "Unspecified", 1, 1, 5)] * 2
    things.append(("aeroplane", "Frontal", 1, 0, 10))
    for split, listing in (("test", "test"), ("train", "train"), ("validation", "val")):
        members = archives["test" if split == "test" else "trainval"]
        keys = [f"{10 * len(splits) + number:06}" for number in range(5)]
        members[f"{top}/ImageSets/Main/{listing}.txt"] = "".join(f"{k}\n" for k in keys).encode()
        splits[split] = {}
        for start, key in enumerate(keys):
            shown = things[start:]
            members[f"{top}/JPEGImages/{key}.jpg"], pixels = _photo(rng, 10, 20)
            members[f"{top}/Annotations/{key}.xml"] = (
                "<annotation><size><width>20</width><height>10</height></size>"
                f"{''.join(_VOC_OBJECT.format(*thing) for thing in shown)}</annotation>"
            ).encode()
            names, poses, truncated, difficult, lefts = zip(*shown)
            names = [name.lower() for name in names]
            splits[split][key] = {
                "image": pixels,
                "image/filename": f"{key}.jpg",
                "objects": {
                    "label": names,
                    "pose": [pose.lower() for pose in poses],
                    "is_truncated": truncated,
                    "is_difficult": difficult,
                    "bbox": [(0.2, left / 20, 0.8, 1) for left in lefts],
                },
                "labels": sorted(set(names)),
                "labels_no_difficult": sorted(set(names) - {"person"}),
            }
    for part, members in archives.items():
        write_tar(folder / f"VOC{part}_06-Nov-2007.tar", members)
    return splits


def _imdb_reviews(folder, rng, config):
    members = {
        "aclImdb/README": b"",
        "aclImdb/train/urls_pos.txt": b"",
        "aclImdb/train/unsupBow.feat": b"",
    }
    splits = {"train": {}, "test": {}, "unsupervised": {}}
    for place in ("test/neg", "test/pos", "train/neg", "train/pos", "train/unsup"):
        split, label = ("unsupervised", -1) if "unsup" in place else place.split("/")
        for number in range(3):
            key, text = f"aclImdb/{place}/{number}_7.txt", f"Café {place}<br />\x85 {number}\xa0"
            members[key] = f" {text}\n".encode()
            splits[split][key] = {"text": text, "label": label}
    write_tar(folder / "aclImdb_v1.tar.gz", members)
    return splits


def _ag_news_subset(folder, rng):
    members, splits = {"ag_news_csv/classes.txt": b"World\n"}, {}
    topics = ["World", "Sports", "Business", "Sci/Tech"]
    for split in ("train", "test"):
        rows = [(i % 4 + 1, f'A "{split}", {i}', f" Up\\nby #36;{i} ") for i in range(7)]
        members[f"ag_news_csv/{split}.csv"] = _csv(rows, quoting=csv.QUOTE_ALL)
        splits[split] = {
            index: {"label": topics[topic - 1], "title": title, "description": description}
            for index, (topic, title, description) in enumerate(rows)
        }
    write_tar(folder / "ag_news_csv.tar.gz", members)
    return splits


def _tiny_shakespeare(folder, rng):
    text = "".join(rng.choice(list("abc é\n"), 1005))
    (folder / "input.txt").write_bytes(text.encode())
    parts = {"train": text[:904], "validation": text[904:954], "test": text[954:]}
    return {split: {split: {"text": part}} for split, part in parts.items()}


def _ptb(folder, rng):
    splits = {}
    for split, stem in (("train", "train"), ("validation", "valid"), ("test", "test")):
        lines = [f"{stem} <unk> N {number}" for number in range(12)]
        (folder / f"ptb.{stem}.txt").write_text("".join(f" {line} \n" for line in lines))
        splits[split] = {number: {"text": line} for number, line in enumerate(lines)}
    return splits


def _squad(folder, rng, config):
    splits = {}
    for split, stem in (("train", "train"), ("validation", "dev")):
        passage = {"title": "Zürich", "context": f" The {stem} lake is long. "}
        answers = [{"answer_start": 5, "text": stem}, {"answer_start": 1, "text": "The "}]
        asked = [
            {"id": f"{stem}{number % 5:03x}", "question": f"Why {number % 5}? ", "answers": answers}
            for number in range(6)
        ]
        paragraphs = [{"context": passage["context"], "qas": qas} for qas in (asked[:2], asked[2:])]
        document = {"data": [{"title": passage["title"], "paragraphs": paragraphs}]}
        (folder / f"{stem}-{config}.json").write_text(json.dumps(document))
        splits[split] = {}
        for each, times in zip(asked, (2, 1, 1, 1, 1)):
            columns = {key: [answer[key] for answer in answers] * times for key in answers[0]}
            splits[split][each["id"]] = each | passage | {"answers": columns}
    return splits


def _iris(folder, rng):
    species = ["Iris-setosa", "Iris-versicolor", "Iris-virginica"] * 3
    rows = [(*rng.uniform(0.1, 8, 4).round(1), name) for name in species]
    write_zip(folder / "iris.zip", {"Index": b"", "iris.data": _csv(rows) + b"\n"})
    return {"train": {i: {"features": row[:4], "label": row[4]} for i, row in enumerate(rows)}}


def _penguins(folder, rng, config):
    sizes = ["culmen_length_mm", "culmen_depth_mm", "flipper_length_mm", "body_mass_g"]
    rows, examples = [], {}
    for index in range(6):
        numbers = rng.uniform(0, 1, 6).tolist()
        cells = [*numbers[:3], *["NA" if config == "simple" else ""] * 3] if index == 3 else numbers
        values = [np.nan if isinstance(cell, str) else cell for cell in cells]
        if config == "processed":
            row = {"species": index % 3, **dict(zip(sizes, numbers))}
            example = {"species": index % 3, "features": numbers[:4]}
        elif config == "simple":
            sex = ["MALE", "FEMALE", ".", "NA"][index % 4]
            row = {"species": "Gentoo", "island": "Dream", **dict(zip(sizes, cells)), "sex": sex}
            example = row | dict(zip(sizes, values)) | {"sex": sex.replace(".", "NA")}
        else:
            measured = [
                f"{part} (mm)" for part in ("Culmen Length", "Culmen Depth", "Flipper Length")
            ]
            measured += ["Body Mass (g)", "Delta 15 N (o/oo)", "Delta 13 C (o/oo)"]
            texts = ["studyName", "Species", "Region", "Island", "Stage", "Individual ID"]
            texts += ["Clutch Completion", "Date Egg", "Sex"]
            row = {name: f"{name}, {index}" for name in texts} | dict(zip(measured, cells))
            row |= {"Sample Number": index + 1, "Comments": ""}
            example = row | dict(zip(measured, values))
        rows.append(row)
        examples[index] = example
    stem = {"processed": "processed", "simple": "size", "raw": "lter"}[config]
    (folder / f"penguins_{stem}.csv").write_bytes(_csv([rows[0], *map(dict.values, rows)]))
    return {"train": examples}


def _titanic(folder, rng):
    (folder / "phpMYEkMl").write_text(
        '"pclass","survived","name","sex","age","sibsp","parch","ticket","fare","cabin",'
        '"embarked","boat","body","home.dest"\n'
        '1,1,"First, Miss. A","female",0.9167,0,2,"24160",211.3375,"B5","S","2",?,"A, B"\n'
        '2,0,"Second, Mr. B","male",?,1,0,"PC 1",?,?,?,?,135,?\n'
        '3,0,"Third, Mr. C","male",30,0,0,"007",7.25,?,"C",?,?,?\n'
        '3,1,"Fourth, Mrs. D","female",41,0,0,"9",8,?,"Q","C D",?,?\n'
    )
    columns = {
        "pclass": ["1st_class", "2nd_class", "3rd_class", "3rd_class"],
        "survived": ["survived", "died", "died", "survived"],
        "sex": ["female", "male", "male", "female"],
        "age": [0.9167, -1, 30, 41],
        "ticket": ["24160", "PC 1", "007", "9"],
        "embarked": ["Southampton", "Unknown", "Cherbourg", "Queenstown"],
        "body": [-1, 135, -1, -1],
        "home.dest": ["A, B", "Unknown", "Unknown", "Unknown"],
    }
    return {"train": {i: {name: cells[i] for name, cells in columns.items()} for i in range(4)}}


def _speech_commands(folder, rng):
    splits = {"train": {}, "validation": {}, "test": {}}
    main = {
        "./README.md": b"Words",
        "./validation_list.txt": b"yes/b_nohash_0.wav\ncat/b_nohash_0.wav\n",
        "./testing_list.txt": b"yes/c_nohash_0.wav\n",
        "./no/cut_nohash_0.wav": b"RIFF",
        "./_background_noise_/README.md": b"Noise",
    }
    test = {"./LICENSE": b"CC"}

    def record(members, name, length):
        samples = rng.integers(-(2**15), 2**15, length, np.int16)
        with wave.open(file := io.BytesIO(), "wb") as sound:
            sound.setparams((1, 2, 16_000, 0, "NONE", ""))
            sound.writeframes(samples.astype("<i2").tobytes())
        members[f"./{name}"] = file.getvalue()
        return name.replace("/", "_"), samples

    for members, split, name, label in [
        (main, "train", "yes/a_nohash_0.wav", "yes"),
        (main, "train", "down/a_nohash_0.wav", "down"),
        (main, "train", "cat/a_nohash_0.wav", "_unknown_"),
        (main, "validation", "yes/b_nohash_0.wav", "yes"),
        (main, "validation", "cat/b_nohash_0.wav", "_unknown_"),
        (test, "test", "yes/c_nohash_0.wav", "yes"),
        (test, "test", "_silence_/1.wav", "_silence_"),
        (test, "test", "_unknown_/dog_c_nohash_0.wav", "_unknown_"),
    ]:
        key, samples = record(members, name, int(rng.integers(100, 400)))
        splits[split][key] = {"audio": samples, "label": label}
    record(main, "yes/c_nohash_0.wav", 100)
    for split, stem, length, clips in (
        ("train", "pink_noise", 32_001, 3),
        ("validation", "running_tap", 32_000, 2),
    ):
        key, samples = record(main, f"_background_noise_/{stem}.wav", length)
        for start in range(0, clips * 8000, 8000):
            splits[split][f"{key}_{start}"] = {
                "audio": samples[start:][:16_000],
                "label": "_silence_",
            }
    write_tar(folder / "speech_commands_v0.02.tar.gz", main)
    write_tar(folder / "speech_commands_test_set_v0.02.tar.gz", test)
    return splits
