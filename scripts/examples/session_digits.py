"""Trains a classifier of digits in a session, fed by a dataset iterator.

    python scripts/examples/session_digits.py FOLDER

FOLDER holds MNIST's t10k-images-idx3-ubyte.gz and t10k-labels-idx1-ubyte.gz. The last tenth of
these images is held out for the test.
"""

import argparse
import gzip
from pathlib import Path

import numpy as np

from feedline.compat import tf1 as tf


def read_idx(path: Path, header_bytes: int) -> np.ndarray:
    return np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=header_bytes)


def dense(inputs: tf.Tensor, units: int, name: str) -> tf.Tensor:
    with tf.variable_scope(name):
        weights = tf.get_variable("weights", [inputs.shape[1], units])
        bias = tf.get_variable("bias", [units], initializer=tf.zeros_initializer())
        return tf.matmul(inputs, weights) + bias


def main(folder: Path, epochs: int) -> None:
    images = read_idx(folder / "t10k-images-idx3-ubyte.gz", 16).reshape(-1, 28 * 28)
    labels = read_idx(folder / "t10k-labels-idx1-ubyte.gz", 8)
    held_out = len(labels) // 10

    tf.set_random_seed(0)
    digits = tf.data.Dataset.from_tensor_slices((images, labels))
    digits = digits.map(lambda image, label: (tf.to_float(image) / 255, tf.to_int64(label)))
    train = digits.take(len(labels) - held_out).shuffle(len(labels), seed=0).batch(64).prefetch(2)
    test = digits.skip(len(labels) - held_out).batch(held_out)
    iterator = tf.data.Iterator.from_structure(train.output_types, train.output_shapes)
    start_training, start_testing = map(iterator.make_initializer, (train, test))

    x, y = iterator.get_next()
    logits = dense(tf.nn.relu(dense(x, 128, "hidden")), 10, "output")
    loss = tf.reduce_mean(tf.nn.sparse_softmax_cross_entropy_with_logits(labels=y, logits=logits))
    step = tf.train.AdamOptimizer(0.002).minimize(loss)
    accuracy = tf.reduce_mean(tf.to_float(tf.equal(tf.argmax(logits, 1), y)))

    with tf.Session() as session:
        session.run(tf.global_variables_initializer())
        for epoch in range(1, epochs + 1):
            session.run(start_training)
            try:
                while True:
                    session.run(step)
            except tf.errors.OutOfRangeError:
                session.run(start_testing)
            print(f"epoch {epoch}: {session.run(accuracy):.1%} of {held_out:,} test digits")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--epochs", type=int, default=4)
    main(**vars(parser.parse_args()))
