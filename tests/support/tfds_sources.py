"""Small source files for some of TFDS's builders, in the layouts of the real ones."""

import gzip
import io
import json
import tarfile
import zipfile

import h5py
import numpy as np
from feature_cases import pixels, wav
from PIL import Image

ROWS = range(12)
MANUAL = ("samsum", "media_sum")


def write_sources(name, folder):
    """Writes what a mirror, or for `MANUAL` a user, would have for `name[/config]`."""
    folder.mkdir(exist_ok=True)
    for filename, content in SOURCES[name]().items():
        (folder / filename).write_bytes(_bytes(content))


def _bytes(content):
    return content.encode() if isinstance(content, str) else content


def _zip(members):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return file.getvalue()


def _tar(members):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w:gz") as archive:
        for name, content in members.items():
            member = tarfile.TarInfo(name)
            member.size = len(_bytes(content))
            archive.addfile(member, io.BytesIO(_bytes(content)))
    return file.getvalue()


def _image(seed, size, kind="JPEG"):
    Image.fromarray(pixels(seed, (size, size, 3))).save(file := io.BytesIO(), kind)
    return file.getvalue()


def _npy(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()


def _lines(line):
    return "".join(f"{line(n)}\n" for n in ROWS)


def _horses_or_humans():
    def photos(count):
        kinds = ["horses", "humans"]
        return _zip({f"{kinds[n % 2]}/p-{n}.png": _image(n, 300, "PNG") for n in range(count)})

    return {"horse-or-human.zip": photos(3), "validation-horse-or-human.zip": photos(1)}


def _eurosat():
    kinds = ["Forest", "River", "Highway"] * 4
    photos = {f"2750/{kinds[n]}/{kinds[n]}_{n}.jpg": _image(n, 64) for n in ROWS}
    return {"EuroSAT.zip": _zip(photos)}


def _cifar10_1():
    return {
        "cifar10.1_v6_data.npy": _npy(pixels(0, (12, 32, 32, 3))),
        "cifar10.1_v6_labels.npy": _npy(np.arange(12) % 10),
    }


def _wider_face():
    def faces(n):
        boxes = [f"{k} {n} 5 6 {k % 3} 1 0 0 2 1 \n" for k in range(n % 3 + 1)]
        return f"a/{n}.jpg\n{len(boxes)}\n{''.join(boxes)}"

    notes = {f"wider_face_{s}_bbx_gt.txt": "".join(map(faces, ROWS)) for s in ("train", "val")}
    notes["wider_face_test_filelist.txt"] = _lines("a/{}.jpg".format)
    return {
        f"WIDER_{s}.zip": _zip({f"WIDER_{s}/images/a/{n}.jpg": _image(n, 20) for n in ROWS})
        for s in ("train", "val", "test")
    } | {"wider_face_split.zip": _zip({f"wider_face_split/{k}": v for k, v in notes.items()})}


def _spoken_digit():
    folder = "free-spoken-digit-dataset-1.0.9/recordings"
    clips = {f"{folder}/{n % 10}_ann_{n}.wav": wav([n, -300, 7] * (n + 1)) for n in ROWS}
    return {"v1.0.9.tar.gz": _tar(clips)}


def _snli():
    labels = ["neutral", "entailment", "-"]
    table = "gold_label\tsentence1\tsentence2\n" + _lines(lambda n: f"{labels[n % 3]}\tÀ {n}\tb")
    tables = {f"snli_1.0/snli_1.0_{split}.txt": table for split in ("train", "dev", "test")}
    return {"snli_1.0.zip": _zip(tables)}


def _lambada():
    texts = {
        f"lambada_{split}_plain_text.txt": _lines(f"{split} passage {{}}".format)
        for split in ("development", "test")
    }
    return {"lambada-dataset.tar.gz": _tar(texts)}


def _librispeech_lm():
    return {"librispeech-lm-norm.txt.gz": gzip.compress(_lines("LINE {}".format).encode())}


def _gsm8k():
    text = _lines(lambda n: json.dumps({"question": f"{n}+1?", "answer": f"Add.\n#### {n + 1}"}))
    return {
        f"{split}{kind}.jsonl": text for split in ("train", "test") for kind in ("", "_socratic")
    }


def _coqa():
    def story(n):
        answers = [{"input_text": f"a{k}", "span_start": k, "span_end": n} for k in range(n % 4)]
        questions = [{"input_text": f"q{k}"} for k in range(n % 4)]
        about = {"id": f"s{n}", "story": f"Story {n}", "source": "race"}
        return about | {"questions": questions, "answers": answers}

    text = json.dumps({"data": list(map(story, ROWS))})
    return {"coqa-train-v1.0.json": text, "coqa-dev-v1.0.json": text}


def _squad():
    def question(n):
        answers = [{"text": "Rome", "answer_start": n}]
        about = {"id": f"q{n}", "question": f"Where {n}?", "is_impossible": n % 2 == 1}
        return about | {"answers": answers * (1 - n % 2), "plausible_answers": answers * (n % 2)}

    paragraphs = [{"context": "In Rome.", "qas": list(map(question, ROWS))}]
    text = json.dumps({"data": [{"title": "Rome", "paragraphs": paragraphs}]})
    return {"train-v2.0.json": text, "dev-v2.0.json": text}


def _forest_fires():
    rows = _lines(lambda n: f"{n},4,mar,fri,86.2,26.2,94.3,5.1,{n / 3},51,6.7,0,{n}.5")
    return {"forestfires.csv": "X,Y,month,day,FFMC,DMC,DC,ISI,temp,RH,wind,rain,area\n" + rows}


def _german_credit_numeric():
    rows = _lines(lambda n: " ".join(map(str, [*range(n, n + 24), n % 2 + 1])))
    return {"german.data-numeric": rows}


def _ted_hrlr_translate():
    texts = {
        f"datasets/pt_to_en/{language}.{split}": _lines(f"{language} {split} {{}}".format)
        for language in ("pt", "en")
        for split in ("train", "dev", "test")
    }
    return {"qi18naacl-dataset.tar.gz": _tar(texts)}


def _ted_multi_translate():
    rows = _lines(lambda n: f"talk{n}\tHello {n}\t{'Hallo' if n % 2 else '__NULL__'}\tSalut")
    table = "talk_name\ten\tde\tfr\n" + rows
    tables = {f"all_talks_{split}.tsv": table for split in ("train", "dev", "test")}
    return {"ted_talks.tar.gz": _tar(tables)}


def _hdf5(**arrays):
    with h5py.File(file := io.BytesIO(), "w") as stored:
        stored.update(arrays)
    return file.getvalue()


def _glove100_angular():
    rng = np.random.default_rng(0)
    train, test = rng.random((2, 12, 100), np.float32)
    near = {"neighbors": rng.integers(0, 12, (12, 3)), "distances": rng.random((12, 3), np.float32)}
    return {"glove-100-angular.hdf5": _hdf5(train=train, test=test, **near)}


def _d4rl_mujoco_hopper():
    rng, steps = np.random.default_rng(0), np.arange(30)
    episodes = _hdf5(
        observations=rng.random((30, 11), np.float32),
        actions=rng.random((30, 3), np.float32),
        rewards=rng.random(30, np.float32),
        terminals=steps % 10 == 3,
        timeouts=steps % 10 == 9,
    )
    return {"hopper_expert.hdf5": episodes}


def _libritts():
    members = {
        "LibriTTS/speakers.tsv": "READER\tGENDER\tSUBSET\tNAME\n1\tF\tdev\tAnn\n",
        "LibriTTS/1_2.trans.tsv": _lines(lambda n: f"1_2_{n}\tNo. {n}\tnumber {n}"),
    }
    archive = _tar(members | {f"LibriTTS/1_2_{n}.wav": wav([n, -300, 7]) for n in ROWS})
    parts = "dev-clean dev-other test-clean test-other train-clean-100 train-clean-360"
    return {f"{part}.tar.gz": archive for part in [*parts.split(), "train-other-500"]}


def _samsum():
    talks = [{"id": str(n), "dialogue": f"A: {n}\nB: ok", "summary": "Fine."} for n in ROWS]
    return {f"{split}.json": json.dumps(talks) for split in ("train", "val", "test")}


def _media_sum():
    talks = [{"id": f"t{n}", "utt": ["Hi"] * n, "speaker": ["A"] * n} for n in range(36)]
    ids = [talk["id"] for talk in talks]
    splits = {"train": ids[:20], "val": ids[20:28], "test": ids[28:]}
    return {
        "news_dialogue.json": json.dumps(talks),
        "train_val_test_split.json": json.dumps(splits),
    }


SOURCES = {
    "cifar10_1/v6": _cifar10_1,
    "coqa": _coqa,
    "d4rl_mujoco_hopper": _d4rl_mujoco_hopper,
    "eurosat": _eurosat,
    "forest_fires": _forest_fires,
    "german_credit_numeric": _german_credit_numeric,
    "glove100_angular": _glove100_angular,
    "gsm8k": _gsm8k,
    "horses_or_humans": _horses_or_humans,
    "lambada": _lambada,
    "librispeech_lm": _librispeech_lm,
    "libritts": _libritts,  # On Beam, as is the next.
    "media_sum": _media_sum,
    "samsum": _samsum,
    "snli": _snli,
    "spoken_digit": _spoken_digit,
    "squad/v2.0": _squad,
    "ted_hrlr_translate/pt_to_en": _ted_hrlr_translate,
    "ted_multi_translate": _ted_multi_translate,
    "wider_face": _wider_face,
}
