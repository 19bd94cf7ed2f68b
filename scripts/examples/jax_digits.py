"""Trains a classifier of MNIST's digits in plain JAX.

python scripts/examples/jax_digits.py
"""

import argparse
import itertools

import jax
import jax.numpy as jnp

import feedline as fl

WIDTHS = 28 * 28, 128, 10
LEARNING_RATE = 0.3


def flatten(image, label):
    return fl.ops.reshape(fl.ops.cast(image, "float32"), [-1]) / 255, label


def initial_layers(key):
    initializer = jax.nn.initializers.glorot_uniform()
    return [
        (initializer(jax.random.fold_in(key, number), shape), jnp.zeros(shape[1]))
        for number, shape in enumerate(itertools.pairwise(WIDTHS))
    ]


def logits(layers, x):
    *hidden, (weights, bias) = layers
    for hidden_weights, hidden_bias in hidden:
        x = jax.nn.relu(x @ hidden_weights + hidden_bias)
    return x @ weights + bias


def loss(layers, images, labels):
    log_probabilities = jax.nn.log_softmax(logits(layers, images))
    return -jnp.take_along_axis(log_probabilities, labels[:, None], axis=1).mean()


@jax.jit
def train_step(layers, images, labels):
    gradients = jax.grad(loss)(layers, images, labels)
    return jax.tree.map(lambda value, slope: value - LEARNING_RATE * slope, layers, gradients)


@jax.jit
def right_and_seen(layers, batch, real):
    images, labels = batch
    return jnp.stack([(logits(layers, images).argmax(1) == labels) & real, real]).sum(1)


def main(data_dir, epochs, batch_size):
    splits = fl.load("mnist", split=["train", "test"], as_supervised=True, data_dir=data_dir)
    train, test = (split.map(flatten, fl.AUTOTUNE) for split in splits)
    # Every batch has the same shape, so each function is compiled once.
    train = train.shuffle(seed=0).batch(batch_size, drop_remainder=True)
    test = test.batch(batch_size, pad_remainder=True)
    device = jax.local_devices()[0]
    train, test = (split.prefetch(fl.AUTOTUNE).to_jax(device) for split in (train, test))

    layers = initial_layers(jax.random.key(0))
    for epoch in range(1, epochs + 1):
        for images, labels in train:
            layers = train_step(layers, images, labels)
        right, seen = sum(right_and_seen(layers, batch, real) for batch, real in test).tolist()
        print(f"epoch {epoch}: {right / seen:.1%} of {seen:,} test digits")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data-dir")
    parser.add_argument("--epochs", type=int, default=5)
    parser.add_argument("--batch-size", type=int, default=64)
    main(**vars(parser.parse_args()))
