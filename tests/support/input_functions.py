"""Input functions as people write them for tf.data. Each takes `tf` and a folder of files."""

import json
import string

import numpy as np
from image_files import picture
from PIL import Image

_WORDS = ["the", "a", "film", "plot", "was", "not", "very", "good", "dull", "café", "and", "I"]


def write_files(folder):
    rng = np.random.default_rng(0)

    def sentence():
        words = rng.choice(_WORDS, rng.integers(1, 14))
        return " ".join(words).capitalize() + rng.choice([".", "!", ", really.", "<br />"])

    for name in ("pos", "neg", "source", "target"):
        lines = [sentence() for _ in range(40)]
        (folder / f"{name}.txt").write_text("\n".join(lines) + "\n", "utf-8")
    (folder / "vocabulary.txt").write_text("\n".join(["<s>", "</s>", *_WORDS[:10]]), "utf-8")

    rows = ["survived,sex,age,fare,class,name"]
    for number in range(70):
        age = rng.choice(["", rng.integers(1, 80)])
        sex, rank = rng.choice(["male", "female"]), rng.choice(["First", "Second", "Third"])
        rows.append(f'{number % 2},{sex},{age},{rng.random() * 90:.4f},{rank},"No. {number}, Jr"')
    (folder / "passengers.csv").write_text("\n".join(rows) + "\n")

    for part in range(2):
        (folder / f"batch_{part}.bin").write_bytes(rng.bytes(9 * (1 + 3 * 8 * 8)))
    for number in range(8):
        path = folder / "photos" / ("daisy", "rose", "tulip")[number % 3] / f"{number}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(picture(seed=number)).resize((30 + number, 40 - number)).save(path)


def photo_folder(tf, folder):
    class_names = np.array(["daisy", "rose", "tulip"])

    def load(path):
        parts = tf.strings.split(path, "/")
        label = tf.argmax(parts[-2] == class_names)
        image = tf.io.decode_jpeg(tf.io.read_file(path), channels=3)
        image = tf.image.resize_with_crop_or_pad(image, 32, 32)
        return tf.cast(image, tf.float32) / 255, label

    files = tf.data.Dataset.list_files(str(folder / "photos/*/*.jpg"), shuffle=False)
    return files.skip(1).map(load, num_parallel_calls=tf.data.AUTOTUNE).cache().batch(3).prefetch(2)


def review_classifier(tf, folder):
    words = tf.lookup.TextFileInitializer(
        str(folder / "vocabulary.txt"),
        tf.string,
        tf.lookup.TextFileIndex.WHOLE_LINE,
        tf.int64,
        tf.lookup.TextFileIndex.LINE_NUMBER,
    )
    table = tf.lookup.StaticVocabularyTable(words, num_oov_buckets=5)

    def encode(text, label):
        text = tf.strings.regex_replace(tf.strings.lower(text), "<br />", " ")
        text = tf.strings.regex_replace(text, f"[{string.punctuation[:20]}]", "")
        return table.lookup(tf.strings.split(text)), label

    labelled = [
        tf.data.TextLineDataset(str(folder / f"{name}.txt")).map(
            lambda line, index=index: (line, tf.cast(index, tf.int64))
        )
        for index, name in enumerate(["neg", "pos"])
    ]
    dataset = labelled[0].concatenate(labelled[1]).map(encode)
    return dataset.filter(lambda ids, label: tf.size(ids) > 2).padded_batch(8)


def translation_pairs(tf, folder):
    def words(name):
        lines = tf.data.TextLineDataset(str(folder / name))
        return lines.map(lambda line: tf.strings.to_hash_bucket_fast(tf.strings.split(line), 50))

    def shifted(source, target):
        target = tf.cast(target[:10], tf.int32)
        return {
            "source": tf.reverse(source, [0]),
            "target_in": tf.concat([[51], target], 0),
            "target_out": tf.concat([target, [52]], 0),
            "length": tf.size(source),
        }

    pairs = tf.data.Dataset.zip((words("source.txt"), words("target.txt"))).shard(2, 1).map(shifted)
    return pairs.bucket_by_sequence_length(lambda pair: pair["length"], [5, 10], [4, 3, 2])


def ragged_tokens(tf, folder):
    def tokenize(lines):
        ids = tf.strings.length(tf.strings.split(lines))[:, :6]
        ends = tf.fill([ids.nrows(), 1], -1)
        ids = tf.concat([ends, ids, ends], axis=1)
        return ids[:, :-1].to_tensor(), ids[:, 1:], tf.reduce_sum(ids, axis=1)

    files = tf.data.Dataset.from_tensor_slices([str(folder / "pos.txt"), str(folder / "neg.txt")])
    lines = files.interleave(lambda name: tf.data.TextLineDataset(name).skip(1), 2, block_length=3)
    return lines.batch(16).map(tokenize)


def next_character(tf, folder):
    text = (folder / "source.txt").read_text("utf-8")
    characters = sorted(set(text))
    entries = tf.lookup.KeyValueTensorInitializer(characters, tf.range(len(characters)))
    ids = tf.lookup.StaticHashTable(entries, -1)[tf.strings.unicode_split(text, "UTF-8")]
    sequences = tf.data.Dataset.from_tensor_slices(ids).batch(21, drop_remainder=True)
    return sequences.map(lambda x: (x[:-1], x[1:])).batch(4, drop_remainder=True)


def passengers(tf, folder):
    classes = tf.constant(["First", "Second", "Third"])

    def pack(features, label):
        numbers = [tf.cast(features[name], tf.float32) for name in ("age", "fare")]
        is_class = tf.cast(features["class"][:, tf.newaxis] == classes, tf.float32)
        return tf.concat([tf.stack(numbers, axis=-1), is_class], 1), features["name"], label

    rows = tf.data.experimental.make_csv_dataset(
        str(folder / "passengers.csv"), 16, label_name="survived", num_epochs=2, shuffle=False
    )
    return rows.map(pack)


def csv_by_hand(tf, folder):
    def parse(line):
        label, *fields = tf.io.decode_csv(line, [[0], [""], [30.0], [0.0], [""], [""]])
        features = dict(zip(["sex", "age", "fare", "class", "name"], fields))
        if features["age"] < 18:
            features["sex"] = tf.constant("child")
        return features, tf.equal(label, 1)

    lines = tf.data.TextLineDataset(str(folder / "passengers.csv")).skip(1)
    return lines.map(parse).repeat(2).batch(32)


def binary_images(tf, folder):
    def parse(record):
        values = tf.io.decode_raw(record, tf.uint8)
        image = tf.transpose(tf.reshape(values[1:], [3, 8, 8]), [1, 2, 0])
        image = tf.image.flip_left_right(tf.image.pad_to_bounding_box(image, 1, 1, 10, 10))
        return image, tf.one_hot(tf.cast(values[0], tf.int32) % 10, 10)

    names = tf.io.gfile.glob(str(folder / "batch_*.bin"))
    return tf.data.FixedLengthRecordDataset(sorted(names), 1 + 3 * 8 * 8).map(parse).batch(4)


def written_examples(tf, folder):
    path = str(folder / f"examples-{tf.__version__}.tfrecord")
    with tf.io.TFRecordWriter(path, "GZIP") as writer:
        for number, line in tf.data.TextLineDataset(str(folder / "pos.txt")).enumerate():
            words = tf.train.BytesList(value=tf.strings.split(line).numpy())
            notes = tf.train.BytesList(value=[tf.compat.as_bytes(json.dumps(int(number)))])
            features = {
                "words": tf.train.Feature(bytes_list=words),
                "notes": tf.train.Feature(bytes_list=notes),
                "number": tf.train.Feature(int64_list=tf.train.Int64List(value=[number])),
            }
            example = tf.train.Example(features=tf.train.Features(feature=features))
            writer.write(example.SerializeToString())

    description = {
        "words": tf.io.VarLenFeature(tf.string),
        "notes": tf.io.RaggedFeature(tf.string),
        "number": tf.io.FixedLenFeature([], tf.int64),
        "weight": tf.io.FixedLenFeature([], tf.float32, default_value=1.0),
    }

    @tf.function
    def parse(records):
        parsed = tf.io.parse_example(records, description)
        return parsed | {"dense": tf.sparse.to_dense(parsed["words"], "<pad>")}

    return tf.data.TFRecordDataset(path, "GZIP").batch(7).map(parse)


def forecast_windows(tf, folder):
    fares = tf.data.experimental.CsvDataset(
        str(folder / "passengers.csv"), [tf.float32], header=True, select_cols=[3]
    )
    windows = fares.map(lambda fare: fare).window(6, shift=2, drop_remainder=True)
    series = windows.flat_map(lambda window: window.batch(6))
    return series.map(lambda values: (values[:-1, tf.newaxis], values[-1])).batch(5)


FUNCTIONS = [
    photo_folder,
    review_classifier,
    translation_pairs,
    ragged_tokens,
    next_character,
    passengers,
    csv_by_hand,
    binary_images,
    written_examples,
    forecast_windows,
]
